/* Hive's words, numbers, quotes, escapes and comments. */
#include "planner/parser/lexer.h"

#include "planner/parser/parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    SkepArena *arena;
    const char *source, *at;
    const char *counted; /* `pos` is the place of this byte */
    SkepPos pos;
    GArray *tokens;
    bool is_standard; /* double quotes hold a name */
    uint32_t n_open, open[SKEP_MAX_NESTING];
    GError **error;
} Lexer;

/* Fewer than Hive's: only those that would make the grammar ambiguous. */
static const char *const reserved_words[] = {
    "ALL",      "ALTER",  "AND",       "AS",     "BETWEEN",      "BY",
    "CASE",     "CAST",   "CREATE",    "CROSS",  "CURRENT_DATE", "CURRENT_TIMESTAMP",
    "DISTINCT", "DROP",   "ELSE",      "END",    "EXCEPT",       "EXISTS",
    "FALSE",    "FROM",   "FULL",      "GROUP",  "HAVING",       "IN",
    "INNER",    "INSERT", "INTERSECT", "INTO",   "IS",           "JOIN",
    "LATERAL",  "LEFT",   "LIKE",      "MINUS",  "NOT",          "NULL",
    "ON",       "OR",     "ORDER",     "OUTER",  "OVER",         "PARTITION",
    "REGEXP",   "RIGHT",  "RLIKE",     "SELECT", "TABLE",        "TABLESAMPLE",
    "THEN",     "TRUE",   "UNION",     "USING",  "VALUES",       "WHEN",
    "WHERE",    "WINDOW", "WITH",
};

const char *const *skep_reserved_words(size_t *n_words) {
    *n_words = G_N_ELEMENTS(reserved_words);
    return reserved_words;
}

static int compare_word(const void *word, const void *entry) {
    return g_ascii_strcasecmp(word, *(const char *const *)entry);
}

static SkepPos position(Lexer *lexer) {
    for (; lexer->counted < lexer->at; lexer->counted++) {
        if (*lexer->counted == '\n')
            lexer->pos = (SkepPos){lexer->pos.line + 1, 0};
        else if ((*lexer->counted & 0xC0) != 0x80)
            lexer->pos.column++;
    }
    return lexer->pos;
}

static bool fail(Lexer *lexer, const char *message) {
    skep_set_error(lexer->error, SKEP_ERROR_SYNTAX, position(lexer), "%s", message);
    return false;
}

static const SkepToken *last_token(const Lexer *lexer) {
    static const SkepToken none = {.text = ""};
    return lexer->tokens->len ? &g_array_index(lexer->tokens, SkepToken, lexer->tokens->len - 1) : &none;
}

static bool is_word_byte(char c) {
    return g_ascii_isalnum(c) || c == '_';
}

static const char *skip_word(const char *at) {
    while (is_word_byte(*at))
        at++;
    return at;
}

static const char *skip_digits(const char *at) {
    while (g_ascii_isdigit(*at))
        at++;
    return at;
}

static bool at_hint(const Lexer *lexer) {
    const SkepToken *last = last_token(lexer);
    return strncmp(lexer->at, "/*+", 3) == 0 && last->kind == SKEP_TOKEN_WORD &&
           strcmp(last->text, "select") == 0;
}

static const char *find_comment_end(const char *comment) {
    for (const char *at = comment + 2; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at;
    return NULL;
}

static bool skip_blanks(Lexer *lexer) {
    for (;;) {
        const char *at = lexer->at;
        if (g_ascii_isspace(*at)) {
            lexer->at++;
        } else if (strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
            lexer->at += 3;
        } else if (at[0] == '-' && at[1] == '-') {
            lexer->at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = find_comment_end(at);
            if (!end)
                return fail(lexer, "the comment that starts here has no end");
            if (at_hint(lexer))
                return true;
            lexer->at = end + 2;
        } else {
            return true;
        }
    }
}

static char *take_text(Lexer *lexer, SkepToken *token, SkepTokenKind kind, const char *end) {
    token->kind = kind;
    token->length = (uint32_t)(end - lexer->at);
    char *text = skep_arena_strndup(lexer->arena, lexer->at, token->length);
    token->text = text;
    lexer->at = end;
    return text;
}

static void read_word(Lexer *lexer, SkepToken *token) {
    for (char *c = take_text(lexer, token, SKEP_TOKEN_WORD, skip_word(lexer->at)); *c; c++)
        *c = g_ascii_tolower(*c);
    token->is_reserved = bsearch(token->text, reserved_words, G_N_ELEMENTS(reserved_words),
                                 sizeof *reserved_words, compare_word) != NULL;
}

static const SkepType *suffix_type(const char *suffix, size_t length, bool is_whole) {
    if (length == 2 && g_ascii_strncasecmp(suffix, "bd", 2) == 0)
        return skep_type_decimal(38, 18);
    switch (length == 1 ? g_ascii_tolower(*suffix) : 0) {
    case 'd':
        return skep_type(SKEP_TYPE_DOUBLE);
    case 'y':
        return is_whole ? skep_type(SKEP_TYPE_TINYINT) : NULL;
    case 's':
        return is_whole ? skep_type(SKEP_TYPE_SMALLINT) : NULL;
    case 'l':
        return is_whole ? skep_type(SKEP_TYPE_BIGINT) : NULL;
    default:
        return NULL;
    }
}

/* A name may start with digits, as in `1st`. */
static bool read_number(Lexer *lexer, SkepToken *token) {
    const char *whole_end = skip_digits(lexer->at);
    const char *fraction_end = *whole_end == '.' ? skip_digits(whole_end + 1) : whole_end;
    const char *end = fraction_end;
    if (g_ascii_tolower(*end) == 'e') {
        const char *digits = end + 1 + (end[1] == '+' || end[1] == '-');
        if (g_ascii_isdigit(*digits))
            end = skip_digits(digits);
    }
    const char *suffix_end = skip_word(end);
    const SkepType *suffix = suffix_type(end, (size_t)(suffix_end - end), end == whole_end);
    if (!suffix && suffix_end > end && skip_word(lexer->at) == suffix_end) {
        read_word(lexer, token);
        return true;
    }
    if (suffix && suffix->kind != SKEP_TYPE_DOUBLE &&
        (g_ascii_islower(*end) || g_ascii_islower(suffix_end[-1])))
        return skep_set_error(lexer->error, SKEP_ERROR_BAD_NUMBER, token->pos,
                              "Invalid numerical constant '%.*s': its suffix must be in capitals",
                              (int)MIN(suffix_end - lexer->at, 60), lexer->at);
    take_text(lexer, token, SKEP_TOKEN_NUMBER, end);
    token->type = suffix || end == fraction_end ? suffix : skep_type(SKEP_TYPE_DOUBLE);
    if (suffix)
        lexer->at = suffix_end;
    return true;
}

/* The UTF-16 unit of a \uXXXX at `at`, or -1. */
static int32_t unicode_escape(const char *at) {
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(at[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(at[i]);
    }
    return unit;
}

static bool is_octal(char c) {
    return c >= '0' && c <= '7';
}

/* Decodes the escape at `at` onto `*out`, and returns where it ends. */
static const char *decode_escape(const char *at, char **out) {
    int32_t unit = unicode_escape(at);
    if (unit >= 0) {
        at += 6;
        int32_t low = unicode_escape(at);
        if (unit >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
            unit = 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
            at += 6;
        }
        *out += g_unichar_to_utf8(g_unichar_validate((gunichar)unit) ? (gunichar)unit : '?', *out);
        return at;
    }
    if ((at[1] == '0' || at[1] == '1') && is_octal(at[2]) && is_octal(at[3])) {
        *(*out)++ = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
        return at + 4;
    }
    if (at[1] == '%' || at[1] == '_') /* kept for LIKE */
        *(*out)++ = '\\';
    static const char letters[] = "0bnrtZ", bytes[] = "\0\b\n\r\t\x1A";
    const char *letter = strchr(letters, at[1]);
    *(*out)++ = *(letter ? &bytes[letter - letters] : &at[1]);
    return at + 2;
}

static bool read_string(Lexer *lexer, SkepToken *token) {
    const char *end = lexer->at + 1;
    for (; *end != *lexer->at; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return fail(lexer, "the string that starts here has no closing quote");
    char *out = skep_arena_alloc(lexer->arena, (size_t)(end - lexer->at));
    token->kind = SKEP_TOKEN_STRING;
    token->text = out;
    for (const char *at = lexer->at + 1; at < end;) {
        if (*at == '\\')
            at = decode_escape(at, &out);
        else
            *out++ = *at++;
    }
    token->length = (uint32_t)(out - token->text);
    lexer->at = end + 1;
    return true;
}

static bool read_quoted_name(Lexer *lexer, SkepToken *token) {
    const char quote = *lexer->at, *end = lexer->at + 1;
    for (; end[0] != quote || end[1] == quote; end += *end == quote ? 2 : 1)
        if (!*end)
            return fail(lexer, quote == '`' ? "the name that starts here has no closing backtick"
                                            : "the name that starts here has no closing quote");
    if (end == lexer->at + 1)
        return fail(lexer, "a name cannot be empty");
    char *out = skep_arena_alloc(lexer->arena, (size_t)(end - lexer->at));
    token->kind = SKEP_TOKEN_QUOTED;
    token->text = out;
    for (const char *at = lexer->at + 1; at < end; at += *at == quote ? 2 : 1)
        out[token->length++] = *at;
    lexer->at = end + 1;
    return true;
}

static bool read_symbol(Lexer *lexer, SkepToken *token) {
    static const char *const symbols[] = {",",  "$", "(",  ")", ".",  "<=>", "<=", "<>", "<", ">=", ">",
                                          "==", "=", "!=", "!", "||", "|",   "+",  "-",  "*", "/",  "%",
                                          "&",  "^", "~",  "[", "]",  ":",   ";",  "?",  "$"};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols) && !token->text; i++)
        if (*symbols[i] == *lexer->at && strncmp(lexer->at, symbols[i], strlen(symbols[i])) == 0)
            token->text = symbols[i];
    if (!token->text) {
        gunichar c = g_utf8_get_char_validated(lexer->at, -1);
        int length = g_unichar_validate(c) ? (int)(g_utf8_next_char(lexer->at) - lexer->at) : 0;
        return fail(
            lexer, skep_arena_printf(lexer->arena, "character '%.*s' not supported here", length, lexer->at));
    }
    if (*token->text == '(') {
        if (lexer->n_open == SKEP_MAX_NESTING)
            return skep_set_error(lexer->error, SKEP_ERROR_LIMIT, token->pos,
                                  "The statement nests more than %d levels deep", SKEP_MAX_NESTING);
        lexer->open[lexer->n_open++] = lexer->tokens->len;
    } else if (*token->text == ')' && lexer->n_open) {
        g_array_index(lexer->tokens, SkepToken, lexer->open[--lexer->n_open]).closer = lexer->tokens->len;
    }
    token->kind = SKEP_TOKEN_SYMBOL;
    token->length = (uint32_t)strlen(token->text);
    lexer->at += token->length;
    return true;
}

static bool read_token(Lexer *lexer, SkepToken *token) {
    const char *at = lexer->at;
    if (lexer->tokens->len == SKEP_MAX_TOKENS)
        return skep_set_error(lexer->error, SKEP_ERROR_LIMIT, token->pos,
                              "The statement has more than %d words and symbols", SKEP_MAX_TOKENS);
    bool follows_name = at > lexer->source && (is_word_byte(at[-1]) || at[-1] == '`');
    if (*at == '`' || (*at == '"' && lexer->is_standard))
        return read_quoted_name(lexer, token);
    if (*at == '\'' || *at == '"')
        return read_string(lexer, token);
    if (g_ascii_isdigit(*at) || (*at == '.' && g_ascii_isdigit(at[1]) && !follows_name))
        return read_number(lexer, token);
    if (is_word_byte(*at)) {
        read_word(lexer, token);
    } else if (at_hint(lexer)) {
        take_text(lexer, token, SKEP_TOKEN_HINT, find_comment_end(at));
        lexer->at += 2;
    } else {
        return read_symbol(lexer, token);
    }
    return true;
}

static GArray *lex(SkepArena *arena, const char *source, bool is_standard, GError **error) {
    Lexer lexer = {.arena = arena,
                   .source = source,
                   .at = source,
                   .counted = source,
                   .pos = {1, 0},
                   .tokens = g_array_new(false, false, sizeof(SkepToken)),
                   .is_standard = is_standard,
                   .error = error};
    while (skip_blanks(&lexer) && *lexer.at) {
        SkepToken token = {.pos = position(&lexer), .start = (uint32_t)(lexer.at - source)};
        if (!read_token(&lexer, &token))
            break;
        token.end = (uint32_t)(lexer.at - source);
        g_array_append_val(lexer.tokens, token);
    }
    uint32_t offset = (uint32_t)(lexer.at - source);
    SkepToken end = {.pos = position(&lexer), .start = offset, .end = offset, .text = ""};
    return g_array_append_val(lexer.tokens, end);
}

GArray *skep_lex(SkepArena *arena, const char *source, GError **error) {
    return lex(arena, source, false, error);
}

const char *skep_with_backticks(SkepArena *arena, const char *source, GError **error) {
    GError *failure = NULL;
    g_autoptr(GArray) tokens = lex(arena, source, true, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t copied = 0;
    for (const SkepToken *token = (SkepToken *)tokens->data; token->kind != SKEP_TOKEN_END; token++) {
        if (token->kind != SKEP_TOKEN_QUOTED)
            continue;
        g_string_append_len(text, source + copied, token->start - copied);
        /* Two backticks in a row would join two names. */
        g_string_append(text, copied && copied == token->start ? " `" : "`");
        for (uint32_t i = 0; i < token->length; i++)
            g_string_append_len(text, token->text[i] == '`' ? "``" : &token->text[i],
                                token->text[i] == '`' ? 2 : 1);
        g_string_append_c(text, '`');
        copied = token->end;
    }
    return skep_arena_printf(arena, "%s%s", text->str, source + copied);
}
