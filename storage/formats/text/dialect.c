/* The properties of LazySimpleSerDe. */
#include "storage/formats/text/dialect.h"

#include <string.h>

#define ESCAPE "escape.delim"
#define DELIMITER "field.delim"
#define EXTENDED_BOOLEANS "hive.lazysimple.extended_boolean_literal"
#define BASE64 "hive.serialization.decode.binary.as.base64"
#define LINE_END "line.delim"
#define ENCODING "serialization.encoding"
#define DEFAULT_DELIMITER "serialization.format"
#define LAST_TAKES_REST "serialization.last.column.takes.rest"
#define NULL_TEXT "serialization.null.format"
#define FOOTER_LINES "skip.footer.line.count"
#define HEADER_LINES "skip.header.line.count"
#define RECORD_END "textinputformat.record.delimiter"
#define TIMESTAMP_FORMATS "timestamp.formats"

#define MAX_SKIPPED_LINES 1000000

const char *const skep_text_property_keys[] = {
    ESCAPE,       DELIMITER,         EXTENDED_BOOLEANS, BASE64,    LINE_END,
    ENCODING,     DEFAULT_DELIMITER, LAST_TAKES_REST,   NULL_TEXT, FOOTER_LINES,
    HEADER_LINES, RECORD_END,        TIMESTAMP_FORMATS, NULL,
};

/* A number is a byte's code; otherwise Hive takes the low byte of the first character. */
static char parse_byte(const char *text, char otherwise) {
    gint64 code;
    if (!text || !*text)
        return otherwise;
    if (g_ascii_string_to_signed(text, 10, INT8_MIN, INT8_MAX, &code, NULL))
        return (char)code;
    return (char)(g_utf8_validate(text, -1, NULL) ? g_utf8_get_char(text) : (gunichar)*text);
}

static bool parse_flag(const SkepLayout *layout, const char *key, bool otherwise) {
    const char *value = skep_layout_property(layout, key);
    return value ? g_ascii_strcasecmp(value, "true") == 0 : otherwise;
}

static bool parse_count(const SkepLayout *layout, const char *key, uint32_t *count, GError **error) {
    const char *value = skep_layout_property(layout, key);
    guint64 number = 0;
    if (value && !g_ascii_string_to_unsigned(value, 10, 0, MAX_SKIPPED_LINES, &number, NULL))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The table property %s is '%s', not a number from 0 to %d", key, value,
                         MAX_SKIPPED_LINES);
    *count = (uint32_t)number;
    return true;
}

/* Accepts only the spellings of the default. */
static bool require_default(const SkepLayout *layout, const char *key, const char *usual, const char *other,
                            GError **error) {
    const char *value = skep_layout_property(layout, key);
    if (!value || g_ascii_strcasecmp(value, usual) == 0 || g_ascii_strcasecmp(value, other) == 0)
        return true;
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The table property '%s'='%s' is not supported", key,
                     value);
}

bool skep_text_dialect_init(SkepTextDialect *dialect, const SkepLayout *layout, GError **error) {
    const char *delimiter = skep_layout_property(layout, DELIMITER),
               *escape = skep_layout_property(layout, ESCAPE);
    const char *null_text = skep_layout_property(layout, NULL_TEXT);
    *dialect = (SkepTextDialect){
        .delimiter =
            parse_byte(delimiter ? delimiter : skep_layout_property(layout, DEFAULT_DELIMITER), '\001'),
        .escape = parse_byte(escape, '\\'),
        .has_escape = escape != NULL,
        .last_takes_rest = parse_flag(layout, LAST_TAKES_REST, false),
        .has_base64 = parse_flag(layout, BASE64, true),
        .null_text = null_text ? null_text : "\\N",
    };
    dialect->null_length = strlen(dialect->null_text);
    if (dialect->has_escape && dialect->escape == dialect->delimiter)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The table's escape character is also its field delimiter");
    return parse_count(layout, HEADER_LINES, &dialect->n_header_lines, error) &&
           parse_count(layout, FOOTER_LINES, &dialect->n_footer_lines, error) &&
           require_default(layout, ENCODING, "UTF-8", "UTF8", error) &&
           require_default(layout, LINE_END, "\n", "10", error) &&
           require_default(layout, RECORD_END, "\n", "\r\n", error) &&
           require_default(layout, EXTENDED_BOOLEANS, "false", "", error) &&
           require_default(layout, TIMESTAMP_FORMATS, "", "", error);
}
