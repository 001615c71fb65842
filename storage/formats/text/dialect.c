/* The properties of LazySimpleSerDe. */
#include "storage/formats/text/dialect.h"

#include <string.h>

#define OLD_ELEMENT_DELIMITER "colelction.delim" /* as Hive spelt it before version 3 */
#define ELEMENT_DELIMITER "collection.delim"
#define ESCAPE "escape.delim"
#define DELIMITER "field.delim"
#define BASE64 "hive.serialization.decode.binary.as.base64"
#define LINE_END "line.delim"
#define KEY_DELIMITER "mapkey.delim"
#define ENCODING "serialization.encoding"
#define DEFAULT_DELIMITER "serialization.format"
#define LAST_TAKES_REST "serialization.last.column.takes.rest"
#define NULL_TEXT "serialization.null.format"
#define FOOTER_LINES "skip.footer.line.count"
#define HEADER_LINES "skip.header.line.count"
#define RECORD_END "textinputformat.record.delimiter"
#define TIMESTAMP_FORMATS "timestamp.formats"

#define MAX_SKIPPED_LINES 1000000

const char *const skep_text_property_keys[] = {OLD_ELEMENT_DELIMITER,
                                               ELEMENT_DELIMITER,
                                               ESCAPE,
                                               DELIMITER,
                                               BASE64,
                                               LINE_END,
                                               KEY_DELIMITER,
                                               ENCODING,
                                               DEFAULT_DELIMITER,
                                               LAST_TAKES_REST,
                                               NULL_TEXT,
                                               FOOTER_LINES,
                                               HEADER_LINES,
                                               RECORD_END,
                                               TIMESTAMP_FORMATS,
                                               NULL};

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

static const char *either_property(const SkepLayout *layout, const char *key, const char *other_key) {
    const char *value = skep_layout_property(layout, key);
    return value ? value : skep_layout_property(layout, other_key);
}

/* Deeper levels take the control characters that text seldom holds, and then the bytes past ASCII. */
static void choose_separators(char *separators, const SkepLayout *layout) {
    for (unsigned level = 0, byte = 1; level < SKEP_TEXT_LEVELS; level++) {
        separators[level] = (char)byte++;
        while ((byte >= ' ' && byte < 0x80) || strchr("\t\n\f\r\033", (int)byte))
            byte++;
    }
    separators[0] = parse_byte(either_property(layout, DELIMITER, DEFAULT_DELIMITER), separators[0]);
    separators[1] =
        parse_byte(either_property(layout, ELEMENT_DELIMITER, OLD_ELEMENT_DELIMITER), separators[1]);
    separators[2] = parse_byte(skep_layout_property(layout, KEY_DELIMITER), separators[2]);
}

static uint32_t count_levels(const SkepType *type) {
    uint32_t deepest = 0;
    for (uint32_t i = 0; i < type->n_children; i++) {
        uint32_t n_levels = count_levels(type->children[i]);
        deepest = MAX(deepest, n_levels);
    }
    return deepest + skep_type_is_nested(type) + (type->kind == SKEP_TYPE_MAP);
}

static bool check_levels(const SkepLayout *layout, GError **error) {
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        if (count_levels(layout->fields[i].type) >= SKEP_TEXT_LEVELS)
            return skep_fail(error, SKEP_ERROR_LIMIT,
                             "Column %s needs more than the %d separators that text has",
                             layout->fields[i].name, SKEP_TEXT_LEVELS);
    }
    return true;
}

/* As in Hive, lines must end as they do in ASCII. */
static bool choose_encoding(SkepTextDialect *dialect, const char *name, GError **error) {
    if (!name || g_ascii_strcasecmp(name, "UTF-8") == 0 || g_ascii_strcasecmp(name, "UTF8") == 0)
        return true;
    g_strlcpy(dialect->encoding, name, sizeof dialect->encoding);
    g_strdelimit(dialect->encoding, "_", '-'); /* Java's ISO8859_1 */
    gsize n_bytes = 0;
    g_autofree char *line_end = g_convert("\n", 1, dialect->encoding, "UTF-8", NULL, &n_bytes, NULL);
    return (*name && !strchr(name, '/') && line_end && n_bytes == 1 && *line_end == '\n') ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The table property '%s'='%s' is not supported", ENCODING,
                     name);
}

bool skep_text_dialect_init(SkepTextDialect *dialect, const SkepLayout *layout, GError **error) {
    const char *escape = skep_layout_property(layout, ESCAPE),
               *null_text = skep_layout_property(layout, NULL_TEXT);
    *dialect = (SkepTextDialect){
        .escape = parse_byte(escape, '\\'),
        .has_escape = escape != NULL,
        .last_takes_rest = parse_flag(layout, LAST_TAKES_REST, false),
        .has_base64 = parse_flag(layout, BASE64, true),
        .timestamp_formats = skep_layout_property(layout, TIMESTAMP_FORMATS),
        .null_text = null_text ? null_text : "\\N",
    };
    dialect->null_length = strlen(dialect->null_text);
    choose_separators(dialect->separators, layout);
    if (dialect->has_escape && dialect->escape == dialect->separators[0])
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The table's escape character is also its field delimiter");
    return check_levels(layout, error) &&
           choose_encoding(dialect, skep_layout_property(layout, ENCODING), error) &&
           parse_count(layout, HEADER_LINES, &dialect->n_header_lines, error) &&
           parse_count(layout, FOOTER_LINES, &dialect->n_footer_lines, error) &&
           require_default(layout, LINE_END, "\n", "10", error) &&
           require_default(layout, RECORD_END, "\n", "\r\n", error);
}
