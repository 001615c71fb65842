/* A result as RFC 4180 CSV, sent as it is read. It is meant for spreadsheets: they need a byte order mark to
 * take it for UTF-8, and they run a cell that looks like a formula unless an apostrophe comes first. */
#include "server/web/call.h"
#include "server/web/cells.h"

#include "common/value_text.h"

#define CHUNK_BYTES 65536
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool is_negative_number(const char *text, size_t length) {
    double value = 0;
    return length > 1 && text[0] == '-' && (g_ascii_isdigit(text[1]) || text[1] == '.') &&
           g_ascii_isdigit(text[length - 1]) && skep_parse_double(text, length, &value);
}

/* Some skip blanks first, and some take the full-width signs too. `text` is UTF-8. */
static bool looks_like_formula(const char *text, size_t length) {
    const char *end = text + length, *first = text;
    while (first < end &&
           (g_unichar_isspace(g_utf8_get_char(first)) || !g_unichar_isprint(g_utf8_get_char(first))))
        first = g_utf8_next_char(first);
    gunichar sign = first < end ? g_utf8_get_char(first) : 0;
    if (sign > 0xFF00 && sign < 0xFF5F)
        sign -= 0xFF01 - '!';
    return (sign == '=' || sign == '+' || sign == '-' || sign == '@') && !is_negative_number(text, length);
}

/* Where a semicolon or a tab is taken for the separator, one outside quotes would start a new cell. */
static bool needs_quotes(const char *text, size_t length) {
    bool found = length == 0;
    for (size_t i = 0; i < length; i++)
        found |= (uint8_t)text[i] < ' ' || text[i] == '"' || text[i] == ',' || text[i] == ';';
    return found;
}

static void add_field(GString *out, const char *text, size_t length) {
    g_autofree char *mended =
        g_utf8_validate_len(text, length, NULL) ? NULL : g_utf8_make_valid(text, (gssize)length);
    if (mended) {
        text = mended;
        length = strlen(mended);
    }
    bool is_quoted = needs_quotes(text, length);
    if (is_quoted)
        g_string_append_c(out, '"');
    if (looks_like_formula(text, length))
        g_string_append_c(out, '\'');
    const char *end = text + length;
    for (const char *quote; is_quoted && (quote = memchr(text, '"', end - text)); text = quote + 1)
        g_string_append_c(g_string_append_len(out, text, quote + 1 - text), '"');
    g_string_append_len(out, text, end - text);
    if (is_quoted)
        g_string_append_c(out, '"');
}

static void add_heading(GString *out, const SkepCells *cells) {
    for (uint32_t column = 0; column < cells->n_columns; column++) {
        g_string_append(out, column ? "," : "");
        add_field(out, cells->columns[column].name, strlen(cells->columns[column].name));
    }
    g_string_append(out, "\r\n");
}

/* NULL is an empty field. Alone it is quoted, since readers skip a blank line. */
static void add_row(GString *out, const SkepCells *cells, uint32_t row) {
    for (uint32_t column = 0; column < cells->n_columns; column++) {
        size_t length = 0;
        const char *text = skep_cell(cells, row, column, &length);
        if (column)
            g_string_append_c(out, ',');
        if (text || cells->n_columns == 1)
            add_field(out, text ? text : "", length);
    }
    g_string_append(out, "\r\n");
}

/* A client that keeps reading is not idle, however long it takes. */
static bool flush(const SkepWebCall *call, GString *out, GError **error) {
    skep_visit_allow(call->visit, call->visit->door->http_idle_seconds);
    bool ok = skep_http_send_part(call->http, out->str, out->len, error);
    g_string_truncate(out, 0);
    return ok;
}

/* After a failure the last part never comes, so the browser does not keep half a result as if it were whole.
 */
bool skep_send_csv(SkepWebCall *call, GError **error) {
    g_autoptr(SkepOperation) operation = skep_web_operation(call, error);
    SkepCells cells;
    if (!operation || !skep_cells_read(operation, 0, SKEP_BATCH_ROWS, call->arena, &cells, error))
        return false;
    skep_http_add_header(call->http, "Content-Disposition", "attachment; filename=\"%s.csv\"",
                         skep_operation_request(operation)->query_id);
    call->has_replied = true;
    if (!skep_http_begin_parts(call->http, "text/csv; charset=utf-8", error))
        return false;
    g_autoptr(GString) out = g_string_new(BYTE_ORDER_MARK);
    add_heading(out, &cells);
    for (uint64_t n_sent = 0; cells.n_rows > 0;) {
        for (uint32_t row = 0; row < cells.n_rows; row++, n_sent++) {
            add_row(out, &cells, row);
            if (out->len >= CHUNK_BYTES && !flush(call, out, error))
                return false;
        }
        skep_arena_reset(call->arena);
        if (!skep_cells_read(operation, n_sent, SKEP_BATCH_ROWS, call->arena, &cells, error))
            return false;
    }
    return (out->len == 0 || flush(call, out, error)) && flush(call, out, error);
}
