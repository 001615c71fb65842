/* HiveQL's tokens, and the translation of ODBC's {escapes} and markers. */
#include "client/odbc/sql.h"

#define BACKSLASH "\\u005C"
#define NO_PATTERN SIZE_MAX
#define MAX_ESCAPE_DEPTH 100
/* Nested functions that repeat an argument grow exponentially. */
#define MAX_GROWTH_BYTES (16 << 20)

static const char *past(const char *at, const char *closer) {
    const char *found = strstr(at, closer);
    return found ? found + strlen(closer) : at + strlen(at);
}

static bool is_word_byte(char c) {
    return g_ascii_isalnum(c) || c == '_' || (uint8_t)c >= 0x80;
}

OdbcToken odbc_token_at(const char *at) {
    const char *end = at + 1;
    switch (*at) {
    case '\0':
        return (OdbcToken){ODBC_TOKEN_END, at, at};
    case '\'':
    case '"':
        while (*end && *end != *at)
            end += *end == '\\' && end[1] ? 2 : 1;
        return (OdbcToken){ODBC_TOKEN_STRING, at, *end ? end + 1 : end};
    case '`':
        return (OdbcToken){ODBC_TOKEN_OPAQUE, at, past(end, "`")};
    default:
        break;
    }
    if (at[0] == '$' && at[1] == '{')
        return (OdbcToken){ODBC_TOKEN_OPAQUE, at, past(end, "}")};
    if (at[0] == '-' && at[1] == '-')
        return (OdbcToken){ODBC_TOKEN_BLANK, at, at + strcspn(at, "\r\n")};
    if (at[0] == '/' && at[1] == '*')
        return (OdbcToken){ODBC_TOKEN_BLANK, at, past(at + 2, "*/")};
    if (!is_word_byte(*at))
        return (OdbcToken){g_ascii_isspace(*at) ? ODBC_TOKEN_BLANK : ODBC_TOKEN_SYMBOL, at, end};
    while (is_word_byte(*end))
        end++;
    return (OdbcToken){ODBC_TOKEN_WORD, at, end};
}

OdbcToken odbc_token_after_blanks(const char *at) {
    OdbcToken token = odbc_token_at(at);
    while (token.kind == ODBC_TOKEN_BLANK)
        token = odbc_token_at(token.end);
    return token;
}

bool odbc_token_is(OdbcToken token, const char *word) {
    size_t length = strlen(word);
    return (size_t)(token.end - token.start) == length && g_ascii_strncasecmp(token.start, word, length) == 0;
}

static bool is_wildcard(char c) {
    return c == '%' || c == '_';
}

/* Moves past one character of a string literal, and returns it; 0 if it is an escape for another. */
static char read_character(const char **at) {
    const char *start = *at;
    if (g_str_has_prefix(start, "\\u00") && g_ascii_isxdigit(start[4]) && g_ascii_isxdigit(start[5])) {
        *at += strlen(BACKSLASH);
        return (char)(g_ascii_xdigit_value(start[4]) * 16 + g_ascii_xdigit_value(start[5]));
    }
    *at += *start == '\\' && start[1] && !is_wildcard(start[1]) ? 2 : 1;
    return (char)(*at - start != 2 || start[1] == '\\' ? *start : 0);
}

bool odbc_rewrite_like_pattern(GString *text, size_t start, char escape) {
    g_autofree char *literal = g_strdup(text->str + start);
    g_string_truncate(text, start);
    char previous = 0;
    for (const char *at = literal; *at;) {
        const char *spelling = at;
        char character = read_character(&at);
        if (previous == '\\' && character != escape && is_wildcard(character))
            return false;
        const char *after = at;
        char escaped = (char)(character == escape && *at ? read_character(&after) : 0);
        if (is_wildcard(escaped) || escaped == escape) {
            g_string_append(text, is_wildcard(escaped) ? BACKSLASH : "");
            spelling = at;
            at = after;
            character = escaped;
        }
        g_string_append_len(text, character == '\\' ? BACKSLASH : spelling,
                            character == '\\' ? -1 : at - spelling);
        previous = character;
    }
    return true;
}

typedef struct {
    void *handle;
    const char *at;
    bool has_escapes;
    size_t max_bytes;
    unsigned depth, n_parameters;
} Translator;

/* What ends a stretch of text, outside its own brackets. */
typedef enum { UNTIL_END, UNTIL_BRACE, UNTIL_COMMA, UNTIL_IN } Until;

static bool translate(Translator *translator, Until until, GString *out);

static bool accept_token(Translator *translator, const char *word) {
    OdbcToken token = odbc_token_after_blanks(translator->at);
    if (!odbc_token_is(token, word))
        return false;
    translator->at = token.end;
    return true;
}

static bool expect(Translator *translator, const char *symbol) {
    return accept_token(translator, symbol) ||
           odbc_post(translator->handle, "42000", "An ODBC escape lacks its '%s'", symbol);
}

static bool translate_function(Translator *translator, GString *out) {
    OdbcToken word = odbc_token_after_blanks(translator->at);
    if (word.kind != ODBC_TOKEN_WORD)
        return odbc_post(translator->handle, "42000", "{fn} lacks the name of a function");
    translator->at = word.end;
    g_autofree char *name = g_ascii_strup(word.start, word.end - word.start);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    if (accept_token(translator, "(") && !accept_token(translator, ")")) {
        size_t n_bytes = 0;
        do {
            g_autoptr(GString) argument = g_string_new(NULL);
            if (!translate(translator, g_str_equal(name, "POSITION") ? UNTIL_IN : UNTIL_COMMA, argument))
                return false;
            n_bytes += argument->len;
            g_ptr_array_add(arguments, g_strdup(g_strstrip(argument->str)));
        } while (n_bytes <= translator->max_bytes &&
                 (accept_token(translator, ",") || accept_token(translator, "IN")));
        if (!expect(translator, ")"))
            return false;
    }
    return odbc_translate_function(translator->handle, name, arguments, out);
}

/* Hive's LIKE has no ESCAPE clause, so the pattern, which starts at `pattern` in `out`, is rewritten. */
static bool translate_like_escape(Translator *translator, GString *out, size_t pattern) {
    const char *quote = odbc_token_after_blanks(translator->at).start;
    bool is_doubled = g_str_has_prefix(quote, "'\\\\'");
    if (quote[0] != '\'' || !quote[1] || (quote[2] != '\'' && !is_doubled) || quote[1] == '\'' ||
        !g_ascii_ispunct(quote[1]))
        return odbc_post(translator->handle, "22019", "LIKE's escape is one punctuation mark, in quotes");
    char escape = quote[1];
    translator->at = quote + 3 + is_doubled;
    char first = (char)(pattern == NO_PATTERN ? 0 : out->str[pattern]);
    if (first == '?') {
        g_string_truncate(out, (size_t)(strchr(out->str + pattern, ':') - out->str));
        g_string_append_printf(out, ":%d;", escape);
        return true;
    }
    if (escape == '\\')
        return true;
    if (first != '\'')
        return odbc_post(translator->handle, "HYC00",
                         "With the escape '%c', a pattern is one string or parameter", escape);
    g_string_truncate(out, (size_t)(odbc_token_at(out->str + pattern).end - out->str));
    return odbc_rewrite_like_pattern(out, pattern, escape) ||
           odbc_post(translator->handle, "22025", "Hive's LIKE cannot match a backslash before a wildcard");
}

/* These keep their content, behind a prefix. */
static const struct {
    const char *keyword, *prefix;
} plain_escapes[] = {{"d", "DATE"}, {"ts", "TIMESTAMP"},      {"t", ""},         {"guid", ""},
                     {"oj", ""},    {"interval", "INTERVAL"}, {"limit", "LIMIT"}};

static bool translate_escape(Translator *translator, GString *out, size_t pattern) {
    if (accept_token(translator, "escape"))
        return translate_like_escape(translator, out, pattern);
    if (out->len && is_word_byte(out->str[out->len - 1]))
        g_string_append_c(out, ' ');
    if (accept_token(translator, "fn"))
        return translate_function(translator, out);
    for (size_t i = 0; i < G_N_ELEMENTS(plain_escapes); i++)
        if (accept_token(translator, plain_escapes[i].keyword))
            return translate(translator, UNTIL_BRACE, g_string_append(out, plain_escapes[i].prefix));
    if (accept_token(translator, "call") || accept_token(translator, "?"))
        return odbc_post(translator->handle, "HYC00", "Hive has no procedures to {call}");
    OdbcToken word = odbc_token_after_blanks(translator->at);
    return odbc_post(translator->handle, "42000", "There is no ODBC escape {%.*s}",
                     (int)(word.end - word.start), word.start);
}

static bool enter_escape(Translator *translator, GString *out, size_t pattern) {
    if (++translator->depth > MAX_ESCAPE_DEPTH)
        return odbc_post(translator->handle, "54000", "Escapes nest more than %d deep", MAX_ESCAPE_DEPTH);
    if (!translate_escape(translator, out, pattern) || !expect(translator, "}"))
        return false;
    translator->depth--;
    if (is_word_byte(*translator->at))
        g_string_append_c(out, ' ');
    return out->len <= translator->max_bytes ||
           odbc_post(translator->handle, "54000", "Escapes add more than %d MiB to the statement",
                     MAX_GROWTH_BYTES >> 20);
}

/* In ODBC's grammar 'it''s' holds a quote; Hive would join the two strings without one. */
static void copy_string(Translator *translator, OdbcToken token, GString *out) {
    g_string_append_len(out, token.start, token.end - token.start);
    while (translator->has_escapes && *token.start == '\'' && *token.end == '\'') {
        token = odbc_token_at(token.end);
        out->str[out->len - 1] = '\\';
        g_string_append_len(out, token.start, token.end - token.start);
    }
    translator->at = token.end;
}

static bool ends(Until until, OdbcToken token) {
    if (until == UNTIL_END || until == UNTIL_BRACE)
        return until == UNTIL_BRACE && *token.start == '}';
    return *token.start == ',' || *token.start == ')' || *token.start == '}' ||
           (until == UNTIL_IN && odbc_token_is(token, "IN"));
}

static bool translate(Translator *translator, Until until, GString *out) {
    size_t pattern = NO_PATTERN; /* where the latest token starts, if LIKE came just before it */
    bool follows_like = false;
    for (long n_open = 0;;) {
        OdbcToken token = odbc_token_at(translator->at);
        if (token.kind == ODBC_TOKEN_END || (n_open == 0 && ends(until, token)))
            return true;
        translator->at = token.end;
        size_t start = out->len;
        n_open += (*token.start == '(') - (*token.start == ')');
        if (*token.start == '{' && translator->has_escapes) {
            if (!enter_escape(translator, out, pattern))
                return false;
        } else if (pattern != NO_PATTERN && translator->has_escapes && odbc_token_is(token, "ESCAPE") &&
                   *odbc_token_after_blanks(token.end).start == '\'') {
            if (!translate_like_escape(translator, out, pattern))
                return false;
        } else if (*token.start == '?') {
            g_string_append_printf(out, "?%u:0;", translator->n_parameters++);
        } else if (token.kind == ODBC_TOKEN_STRING) {
            copy_string(translator, token, out);
        } else if (token.kind != ODBC_TOKEN_BLANK || *token.start != '-' || until == UNTIL_END) {
            /* Inside an escape, a line's comment could come to cover what follows it. */
            g_string_append_len(out, token.start, token.end - token.start);
        }
        if (token.kind != ODBC_TOKEN_BLANK) {
            pattern = follows_like ? start : NO_PATTERN;
            follows_like = odbc_token_is(token, "LIKE");
        }
    }
}

bool odbc_translate(void *handle, const char *source, bool has_escapes, GString *out,
                    unsigned *n_parameters) {
    Translator translator = {handle, source, has_escapes, .max_bytes = 8 * strlen(source) + MAX_GROWTH_BYTES};
    bool is_ok = translate(&translator, UNTIL_END, out);
    *n_parameters = translator.n_parameters;
    return is_ok;
}
