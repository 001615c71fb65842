/* One pass over each line, with the open quote as the only state. */
#include "client/shell/splitter.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define IN_COMMENT '*'

void skep_piece_clear(SkepPiece *piece) {
    g_clear_pointer(&piece->text, g_free);
}

void skep_splitter_clear(SkepSplitter *splitter) {
    if (splitter->statement)
        g_string_free(splitter->statement, TRUE);
    *splitter = (SkepSplitter){0};
}

void skep_splitter_feed(SkepSplitter *splitter, const char *line) {
    bool has_mark = !splitter->statement && g_str_has_prefix(line, BYTE_ORDER_MARK);
    splitter->rest = line + (has_mark ? strlen(BYTE_ORDER_MARK) : 0);
    splitter->n_lines++;
}

const char *skep_after_word(const char *statement, const char *word) {
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(statement, word, length) != 0 ||
        (statement[length] && !g_ascii_isspace(statement[length])))
        return NULL;
    return statement + length + strspn(statement + length, " \t\n");
}

/* These take the rest as plain text, in which a slash and a star are a pattern of paths. */
static bool is_plain_text(const char *statement) {
    static const char *const words[] = {"set", "dfs", "add", "source"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strncasecmp(statement, words[i], strlen(words[i])) == 0 &&
            g_ascii_isspace(statement[strlen(words[i])]))
            return true;
    return false;
}

static bool starts(const char *at, const char pair[2]) {
    return at[0] == pair[0] && at[1] == pair[1];
}

/* To where a statement or command starts, or else to the end of the line. */
static const char *skip_to_start(SkepSplitter *splitter, const char *at) {
    while (*at) {
        if (splitter->quote == IN_COMMENT) {
            const char *end = strstr(at, "*/");
            splitter->quote = end ? '\0' : IN_COMMENT;
            at = end ? end + 2 : strchr(at, '\0');
        } else if (starts(at, "/*")) {
            splitter->quote = IN_COMMENT;
            splitter->first_line = splitter->n_lines;
            at += 2;
        } else if (starts(at, "--") || *at == '#') {
            at = strchr(at, '\0');
        } else if (g_ascii_isspace(*at) || *at == ';') {
            at++;
        } else {
            break;
        }
    }
    return at;
}

/* No parser reads plain text, so an apostrophe taken for a quote would swallow the statements after it
 * unseen. */
static bool opens_plain_quote(const char *start, const char *at) {
    return (at == start || !g_ascii_isalnum(at[-1])) && strchr(at + 1, *at);
}

/* To the statement's terminator, or else to the end of the line. */
static const char *skip_to_end(SkepSplitter *splitter, const char *start, const char *statement) {
    bool is_plain = is_plain_text(statement), has_paths = skep_after_word(statement, "dfs");
    const char *at = start;
    for (; *at; at++) {
        if (splitter->quote == IN_COMMENT) {
            if (starts(at, "*/")) {
                splitter->quote = '\0';
                at++;
            }
        } else if (!splitter->quote && (*at == ';' || starts(at, "\\G"))) {
            break;
        } else if (*at == '\\' && splitter->quote != '`') {
            at += at[1] != '\0';
        } else if (splitter->quote) {
            if (*at == splitter->quote)
                splitter->quote = '\0';
        } else if (*at == '\'' || *at == '"' || *at == '`') {
            if (!is_plain || opens_plain_quote(start, at))
                splitter->quote = *at;
        } else if (starts(at, "--") && (!has_paths || at == start || g_ascii_isspace(at[-1]))) {
            return strchr(at, '\0');
        } else if (!is_plain && starts(at, "/*")) {
            splitter->quote = IN_COMMENT;
            at++;
        }
    }
    return at;
}

static bool take_command(SkepSplitter *splitter, const char *line, SkepPiece *piece) {
    char *text = g_strchomp(g_strdup(line));
    if (g_str_has_suffix(text, ";"))
        text[strlen(text) - 1] = '\0';
    *piece = (SkepPiece){.text = g_strchomp(text), .line = splitter->n_lines, .is_command = true};
    splitter->rest = "";
    return true;
}

bool skep_splitter_next(SkepSplitter *splitter, SkepPiece *piece) {
    const char *start = splitter->rest;
    if (!splitter->statement) {
        start = skip_to_start(splitter, start);
        if (!*start)
            return false;
        if (*start == '!')
            return take_command(splitter, start + 1, piece);
        splitter->statement = g_string_new(NULL);
        splitter->first_line = splitter->n_lines;
    }
    GString *statement = splitter->statement;
    const char *end = skip_to_end(splitter, start, statement->len ? statement->str : start);
    g_string_append_len(statement, start, end - start);
    if (!*end) {
        g_string_append_c(statement, '\n');
        return false;
    }
    skep_splitter_finish(splitter, piece);
    piece->is_vertical = *end != ';';
    splitter->rest = end + 1 + piece->is_vertical;
    return true;
}

bool skep_splitter_finish(SkepSplitter *splitter, SkepPiece *piece) {
    if (!splitter->statement)
        return false;
    *piece = (SkepPiece){.text = g_strchomp(g_string_free(g_steal_pointer(&splitter->statement), FALSE)),
                         .line = splitter->first_line};
    splitter->quote = '\0';
    return true;
}
