/* Finds what the driver must know of a statement: its markers, whether running it changes anything, and where
 * its rows or its LIMIT begin. */
#include "client/odbc/sql.h"

#include <stdlib.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool is_any(OdbcToken token, const char *const *words) {
    while (*words && !odbc_token_is(token, *words))
        words++;
    return *words;
}

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

static OdbcToken next(OdbcToken token) {
    return odbc_token_after_blanks(token.end);
}

/* The token after the bracket that closes this one. */
static OdbcToken past_brackets(OdbcToken token) {
    long n_open = 0;
    do {
        n_open += (*token.start == '(') - (*token.start == ')');
        token = next(token);
    } while (n_open > 0 && token.kind != ODBC_TOKEN_END);
    return token;
}

/* These take the rest as plain text, in which quotes and markers mean nothing. */
static bool is_command(OdbcToken first) {
    return IS_ANY(first, "SET", "RESET", "ADD", "LIST", "DFS", "RELOAD") ||
           (odbc_token_is(first, "DELETE") && !odbc_token_is(next(first), "FROM"));
}

static OdbcSqlKind command_kind(OdbcToken first) {
    if (odbc_token_is(first, "LIST") ||
        (odbc_token_is(first, "SET") && !strchr(first.end, '=') && !odbc_token_is(next(first), "ROLE")))
        return ODBC_SQL_INQUIRY;
    return odbc_token_is(first, "DFS") ? ODBC_SQL_CHANGE : ODBC_SQL_SETTING;
}

/* Copies the translation without the markers' numbers, and without the semicolons and blanks that end it. */
static void take_markers(OdbcSql *sql, const char *translated) {
    size_t length = 0;
    bool is_count = false;
    for (OdbcToken token = odbc_token_at(translated); token.kind != ODBC_TOKEN_END;
         token = odbc_token_at(token.end)) {
        g_string_append_len(sql->text, token.start, token.end - token.start);
        if (*token.start == '?') {
            char *end;
            OdbcMarker marker = {.offset = sql->text->len - 1, .column = -1, .is_count = is_count};
            marker.parameter = (unsigned)strtoul(token.end, &end, 10);
            marker.like_escape = (char)strtol(end + 1, &end, 10);
            g_array_append_val(sql->markers, marker);
            token.end = *end ? end + 1 : end;
        } else if (token.kind != ODBC_TOKEN_BLANK && *token.start != ',' && !g_ascii_isdigit(*token.start)) {
            is_count = token.kind == ODBC_TOKEN_WORD && IS_ANY(token, "LIMIT", "OFFSET");
        }
        if (token.kind != ODBC_TOKEN_BLANK && *token.start != ';')
            length = sql->text->len;
    }
    g_string_truncate(sql->text, length);
}

/* WITH and FROM may also begin a statement that writes. */
static void examine_query(OdbcSql *sql, OdbcToken token) {
    sql->kind = ODBC_SQL_QUERY;
    sql->limit_offset = sql->text->len;
    bool has_select = false; /* after which UPDATE may be a name */
    for (; token.kind != ODBC_TOKEN_END; token = *token.start == '(' ? past_brackets(token) : next(token)) {
        has_select |= odbc_token_is(token, "SELECT");
        if (odbc_token_is(token, "INSERT") || (!has_select && IS_ANY(token, "UPDATE", "DELETE", "MERGE")))
            sql->kind = ODBC_SQL_CHANGE;
        else if (odbc_token_is(token, "LIMIT") &&
                 (g_ascii_isdigit(*next(token).start) || *next(token).start == '?'))
            sql->limit_offset = (size_t)(token.start - sql->text->str);
    }
}

/* Numbers the markers that are whole items of a row. Fails unless only rows follow. */
static bool examine_rows(OdbcSql *sql, OdbcToken token) {
    guint n_seen = 0;
    int column = 0;
    char before = ',';
    for (long n_open = 0; token.kind != ODBC_TOKEN_END; before = *token.start, token = next(token)) {
        char symbol = *token.start;
        if (n_open == 0 && symbol != '(' && symbol != ',')
            return false;
        column = n_open == 0 ? 0 : column + (n_open == 1 && symbol == ',');
        n_open += (symbol == '(') - (symbol == ')');
        if (symbol == '?' && n_seen < sql->markers->len) {
            char after = *next(token).start;
            bool is_item = n_open == 1 && (before == '(' || before == ',') && (after == ')' || after == ',');
            g_array_index(sql->markers, OdbcMarker, n_seen++).column = is_item ? column : -1;
        }
    }
    return n_seen == sql->markers->len;
}

/* INSERT INTO [TABLE] name [PARTITION (...)] [(columns)] VALUES rows */
static void examine_insert(OdbcSql *sql, OdbcToken into) {
    OdbcToken name = odbc_token_is(next(into), "TABLE") ? next(next(into)) : next(into), token = name;
    while (token.kind != ODBC_TOKEN_END && *token.start != '(' &&
           !IS_ANY(token, "PARTITION", "VALUES", "SELECT"))
        token = next(token);
    int name_length = (int)(token.start - name.start);
    bool has_partition = odbc_token_is(token, "PARTITION");
    if (has_partition)
        token = past_brackets(next(token));
    g_autofree char *columns = NULL;
    if (*token.start == '(') {
        const char *start = token.end;
        while (token.kind != ODBC_TOKEN_END && *token.start != ')')
            token = next(token);
        columns = g_strndup(start, (size_t)(token.start - start));
        token = next(token);
    }
    if (!odbc_token_is(token, "VALUES") || !examine_rows(sql, next(token)))
        return;
    sql->rows_offset = (size_t)(token.end - sql->text->str);
    if (columns || !has_partition)
        sql->target_query =
            g_strdup_printf("SELECT %s FROM %.*s LIMIT 0", columns ? columns : "*", name_length, name.start);
}

static void examine(OdbcSql *sql) {
    OdbcToken first = odbc_token_after_blanks(sql->text->str);
    sql->kind = ODBC_SQL_CHANGE;
    sql->is_searched = IS_ANY(first, "UPDATE", "DELETE");
    if (IS_ANY(first, "SELECT", "WITH", "FROM", "VALUES", "("))
        examine_query(sql, first);
    else if (IS_ANY(first, "SHOW", "DESCRIBE", "DESC") ||
             (odbc_token_is(first, "EXPLAIN") && !strcasestr(first.end, "ANALYZE")))
        sql->kind = ODBC_SQL_INQUIRY;
    else if (odbc_token_is(first, "USE"))
        sql->kind = ODBC_SQL_SETTING;
    else if (odbc_token_is(first, "INSERT") && odbc_token_is(next(first), "INTO"))
        examine_insert(sql, next(first));
}

OdbcSql *odbc_sql_new(void *handle, const char *source, bool has_escapes) {
    g_autoptr(OdbcSql) sql = g_new0(OdbcSql, 1);
    sql->text = g_string_new(NULL);
    sql->markers = g_array_new(false, false, sizeof(OdbcMarker));
    source += g_str_has_prefix(source, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    OdbcToken first = odbc_token_after_blanks(source);
    if (is_command(first)) {
        size_t length = strlen(first.start);
        while (g_ascii_isspace(first.start[length - 1]) || first.start[length - 1] == ';')
            length--;
        g_string_append_len(sql->text, first.start, (gssize)length);
        sql->kind = command_kind(first);
        return g_steal_pointer(&sql);
    }
    g_autoptr(GString) translated = g_string_new(NULL);
    if (!odbc_translate(handle, source, has_escapes, translated, &sql->n_parameters))
        return NULL;
    if (sql->n_parameters > INT16_MAX) {
        odbc_post(handle, "54000", "The statement has more than %d parameters", INT16_MAX);
        return NULL;
    }
    take_markers(sql, translated->str);
    examine(sql);
    return g_steal_pointer(&sql);
}

void odbc_sql_free(OdbcSql *sql) {
    g_string_free(sql->text, true);
    g_array_unref(sql->markers);
    g_free(sql->target_query);
    g_free(sql);
}
