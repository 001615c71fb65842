/* The output formats. They are beeline's to the byte, except where its XML is not well-formed. */
#include "client/shell/printer.h"
#include "client/shell/terminal.h"

#include <math.h>

#define BEELINE_COLUMN_WIDTH 50
#define REPLACEMENT "\xEF\xBF\xBD"

static inline void put(SkepPrinter *printer, const char *text) {
    skep_put(printer->out, skep_text_of(text));
}

static SkepText label_of(const SkepPrinter *printer, size_t column) {
    return skep_text_of(printer->labels->pdata[column]);
}

static void repeat(GString *out, char c, size_t n) {
    size_t start = out->len;
    memset(g_string_set_size(out, start + n)->str + start, c, n);
}

static size_t room_left(size_t width, SkepText text) {
    size_t taken = skep_text_width(text);
    return width - MIN(width, taken);
}

/* table: a value that is wider than its column pushes the rest of its line aside, and is never cut. */

static void measure_table(SkepPrinter *printer, const SkepFetch *rows) {
    size_t limit = (size_t)printer->preferences->max_column_width;
    if (!limit)
        limit = (size_t)MAX(printer->terminal_width - (int)strlen("|  |"), BEELINE_COLUMN_WIDTH);
    for (size_t i = 0; i < printer->n_columns; i++) {
        size_t widest = skep_text_width(label_of(printer, i));
        for (size_t row = 0; row < rows->n_rows; row++) {
            SkepText cell = skep_printer_cell(printer, rows->columns, i, row);
            size_t width = cell.length > widest ? skep_text_width(cell) : 0;
            widest = MAX(widest, width);
        }
        printer->widths[i] = MIN(MAX(printer->widths[i], widest + 1), limit);
    }
}

static void put_rule(SkepPrinter *printer) {
    for (size_t i = 0; i < printer->n_columns; i++) {
        put(printer, "+");
        repeat(printer->out, '-', printer->widths[i] + 2);
    }
    put(printer, "+\n");
}

static void begin_table(SkepPrinter *printer) {
    put_rule(printer);
    if (!printer->preferences->shows_header)
        return;
    for (size_t i = 0; i < printer->n_columns; i++) {
        size_t room = room_left(printer->widths[i], label_of(printer, i));
        put(printer, "| ");
        repeat(printer->out, ' ', room / 2);
        skep_put(printer->out, label_of(printer, i));
        repeat(printer->out, ' ', room - room / 2 + 1);
    }
    put(printer, "|\n");
    put_rule(printer);
}

static void table_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    uint64_t interval =
        printer->preferences->shows_header ? (uint64_t)printer->preferences->header_interval : 0;
    if (interval && printer->n_rows && printer->n_rows % interval == 0)
        begin_table(printer);
    for (size_t i = 0; i < printer->n_columns; i++) {
        SkepText cell = skep_printer_cell(printer, columns, i, row);
        put(printer, "| ");
        skep_put(printer->out, cell);
        repeat(printer->out, ' ', room_left(printer->widths[i], cell) + 1);
    }
    put(printer, "|\n");
}

/* vertical */

static void begin_vertical(SkepPrinter *printer) {
    size_t widest = 0;
    for (size_t i = 0; i < printer->n_columns; i++)
        widest = MAX(widest, skep_text_width(label_of(printer, i)));
    for (size_t i = 0; i < printer->n_columns; i++)
        printer->widths[i] = room_left(widest + 2, label_of(printer, i));
}

static void vertical_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    for (size_t i = 0; i < printer->n_columns; i++) {
        skep_put(printer->out, label_of(printer, i));
        repeat(printer->out, ' ', printer->widths[i]);
        skep_put(printer->out, skep_printer_cell(printer, columns, i, row));
        put(printer, "\n");
    }
    put(printer, "\n");
}

/* csv2, tsv2 and dsv; csv and tsv */

static SkepText separator_of(const SkepPrinter *printer) {
    return skep_text_of(printer->format->separator ? printer->format->separator
                                                   : printer->preferences->delimiter);
}

static bool needs_quotes(SkepText text, SkepText separator) {
    for (const char *special = "\"\r\n"; *special; special++)
        if (memchr(text.bytes, *special, text.length))
            return true;
    return memmem(text.bytes, text.length, separator.bytes, separator.length) != NULL;
}

static inline void put_field(SkepPrinter *printer, size_t column, SkepText text, SkepText separator) {
    GString *out = printer->out;
    if (column)
        skep_put(out, separator);
    if (printer->format->always_quotes) {
        put(printer, "'");
        skep_put(out, text);
        put(printer, "'");
    } else if (printer->preferences->never_quotes || !needs_quotes(text, separator)) {
        skep_put(out, text);
    } else {
        put(printer, "\"");
        for (size_t i = 0; i < text.length; i++)
            skep_put(out, text.bytes[i] == '"' ? skep_text_of("\"\"") : (SkepText){text.bytes + i, 1});
        put(printer, "\"");
    }
}

static void begin_separated(SkepPrinter *printer) {
    if (!printer->preferences->shows_header)
        return;
    for (size_t i = 0; i < printer->n_columns; i++)
        put_field(printer, i, label_of(printer, i), separator_of(printer));
    put(printer, "\n");
}

static void separated_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    SkepText separator = separator_of(printer);
    for (size_t i = 0; i < printer->n_columns; i++)
        put_field(printer, i, skep_printer_cell(printer, columns, i, row), separator);
    put(printer, "\n");
}

/* json and jsonfile */

static void put_json_string(GString *out, SkepText text) {
    size_t length = 0;
    g_string_append_c(out, '"');
    for (const char *at = text.bytes, *end = at + text.length; at < end; at += length) {
        gunichar c = skep_read_character(at, end, &length);
        if (c == '"' || c == '\\')
            g_string_append_c(out, '\\');
        if (c == '\n' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : "\\t");
        else if (skep_is_control(c))
            g_string_append_printf(out, "\\u%04X", c);
        else
            skep_put(out, c == SKEP_BAD_CHARACTER ? skep_text_of(REPLACEMENT) : (SkepText){at, length});
    }
    g_string_append_c(out, '"');
}

static bool is_json_literal(const SkepHeading *heading, const SkepSeries *series, size_t row) {
    if (series->kind == SKEP_SERIES_DOUBLES)
        return isfinite(series->doubles[row]);
    if (series->kind < SKEP_SERIES_TEXTS || heading->type != SKEP_HIVE_DECIMAL)
        return series->kind < SKEP_SERIES_TEXTS;
    SkepText text = series->texts[row];
    for (size_t i = 0; i < text.length; i++)
        if (!g_ascii_isdigit(text.bytes[i]) && text.bytes[i] != '-' && text.bytes[i] != '.')
            return false;
    return text.length > 0;
}

static void put_json_object(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    for (size_t i = 0; i < printer->n_columns; i++) {
        put(printer, i ? "," : "{");
        skep_put(printer->out, label_of(printer, i));
        put(printer, ":");
        if (skep_series_is_null(&columns[i], row))
            put(printer, "null");
        else if (is_json_literal(&printer->headings[i], &columns[i], row))
            skep_put(printer->out, skep_printer_cell(printer, columns, i, row));
        else
            put_json_string(printer->out, skep_printer_cell(printer, columns, i, row));
    }
    put(printer, "}");
}

static void begin_json(SkepPrinter *printer) {
    put(printer, "{\"resultset\":[");
}

static void json_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    put(printer, printer->n_rows ? "," : "");
    put_json_object(printer, columns, row);
}

static void end_json(SkepPrinter *printer) {
    put(printer, "]}\n");
}

static void json_line(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    put_json_object(printer, columns, row);
    put(printer, "\n");
}

/* xmlattr and xmlelements */

static void put_xml_name(GString *out, SkepText name) {
    if (!g_ascii_isalpha(*name.bytes) && *name.bytes != '_' && !(*name.bytes & 0x80))
        g_string_append_c(out, '_');
    size_t length = 0;
    for (const char *at = name.bytes, *end = at + name.length; at < end; at += length) {
        gunichar c = skep_read_character(at, end, &length);
        bool is_legal = c == '.' || c == '-' || (g_unichar_isalnum(c) && (c < 0x80 || c >= 0xC0));
        skep_put(out, is_legal ? (SkepText){at, length} : skep_text_of("_"));
    }
}

/* In an attribute, a parser would turn a line end or a tab into a space. */
static void put_xml_text(GString *out, SkepText text, bool is_attribute) {
    size_t length = 0;
    for (const char *at = text.bytes, *end = at + text.length; at < end; at += length) {
        gunichar c = skep_read_character(at, end, &length);
        bool ends_section = c == '>' && at > text.bytes && at[-1] == ']';
        if (c == '<' || c == '&' || c == '"' || ends_section)
            g_string_append(out, c == '<' ? "&lt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : "&gt;");
        else if (c == SKEP_BAD_CHARACTER || c == 0xFFFE || c == 0xFFFF ||
                 (c < ' ' && c != '\t' && c != '\n' && c != '\r'))
            g_string_append(out, REPLACEMENT); /* XML has no way to write these */
        else if (skep_is_control(c) && (is_attribute || (c != '\n' && c != '\t')))
            g_string_append_printf(out, "&#%u;", c);
        else
            skep_put(out, (SkepText){at, length});
    }
}

static void begin_xml(SkepPrinter *printer) {
    put(printer, "<resultset>\n");
}

static void attributes_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    put(printer, "  <result");
    for (size_t i = 0; i < printer->n_columns; i++) {
        put(printer, " ");
        skep_put(printer->out, label_of(printer, i));
        put(printer, "=\"");
        put_xml_text(printer->out, skep_printer_cell(printer, columns, i, row), true);
        put(printer, "\"");
    }
    put(printer, "/>\n");
}

static void elements_row(SkepPrinter *printer, const SkepSeries *columns, size_t row) {
    put(printer, "  <result>\n");
    for (size_t i = 0; i < printer->n_columns; i++) {
        put(printer, "    <");
        skep_put(printer->out, label_of(printer, i));
        put(printer, ">");
        put_xml_text(printer->out, skep_printer_cell(printer, columns, i, row), false);
        put(printer, "</");
        skep_put(printer->out, label_of(printer, i));
        put(printer, ">\n");
    }
    put(printer, "  </result>\n");
}

static void end_xml(SkepPrinter *printer) {
    put(printer, "</resultset>\n");
}

// clang-format off
static const SkepOutputFormat formats[] = {
    {.name = "table", .measure = measure_table, .begin = begin_table, .row = table_row, .end = put_rule},
    {.name = "vertical", .begin = begin_vertical, .row = vertical_row},
    {.name = "csv2", .begin = begin_separated, .row = separated_row, .separator = ","},
    {.name = "tsv2", .begin = begin_separated, .row = separated_row, .separator = "\t"},
    {.name = "dsv", .begin = begin_separated, .row = separated_row},
    {.name = "csv", .begin = begin_separated, .row = separated_row, .separator = ",", .always_quotes = true},
    {.name = "tsv", .begin = begin_separated, .row = separated_row, .separator = "\t", .always_quotes = true},
    {.name = "json", .label = put_json_string, .begin = begin_json, .row = json_row, .end = end_json,
     .escapes_itself = true},
    {.name = "jsonfile", .label = put_json_string, .row = json_line, .escapes_itself = true},
    {.name = "xmlattr", .label = put_xml_name, .begin = begin_xml, .row = attributes_row, .end = end_xml,
     .escapes_itself = true},
    {.name = "xmlelements", .label = put_xml_name, .begin = begin_xml, .row = elements_row, .end = end_xml,
     .escapes_itself = true},
};
// clang-format on

const SkepOutputFormat *skep_output_format_find(const char *name, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    }
    skep_set_error(error, SKEP_ERROR_SYNTAX, SKEP_NO_POS, "The output format is one of %s, not '%s'",
                   names->str, name);
    return NULL;
}
