/* The properties of LazySimpleSerDe. */
#include "storage/formats/text/dialect.h"

#include "storage/formats/text/framing.h"
#include "storage/formats/text/text.h"

#define OLD_ELEMENT_DELIMITER "colelction.delim" /* as Hive spelt it before version 3 */
#define ELEMENT_DELIMITER "collection.delim"
#define ESCAPE "escape.delim"
#define BASE64 "hive.serialization.decode.binary.as.base64"
#define KEY_DELIMITER "mapkey.delim"
#define DEFAULT_DELIMITER "serialization.format"
#define LAST_TAKES_REST "serialization.last.column.takes.rest"
#define NULL_TEXT "serialization.null.format"

const char *const skep_lazy_simple_keys[] = {OLD_ELEMENT_DELIMITER,
                                             ELEMENT_DELIMITER,
                                             ESCAPE,
                                             SKEP_DELIMITER_KEY,
                                             BASE64,
                                             KEY_DELIMITER,
                                             SKEP_ENCODING_KEY,
                                             DEFAULT_DELIMITER,
                                             LAST_TAKES_REST,
                                             NULL_TEXT,
                                             SKEP_TIMESTAMP_FORMATS_KEY,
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
    separators[0] = parse_byte(either_property(layout, SKEP_DELIMITER_KEY, DEFAULT_DELIMITER), separators[0]);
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

bool skep_text_dialect_init(SkepTextDialect *dialect, const SkepLayout *layout, GError **error) {
    const char *escape = skep_layout_property(layout, ESCAPE),
               *null_text = skep_layout_property(layout, NULL_TEXT);
    *dialect = (SkepTextDialect){
        .escape = parse_byte(escape, '\\'),
        .has_escape = escape != NULL,
        .last_takes_rest = skep_layout_flag(layout, LAST_TAKES_REST, false),
        .has_base64 = skep_layout_flag(layout, BASE64, true),
        .timestamp_formats = skep_layout_property(layout, SKEP_TIMESTAMP_FORMATS_KEY),
        .null.text = null_text ? null_text : "\\N",
    };
    dialect->null.length = strlen(dialect->null.text);
    dialect->null.first = (uint8_t)dialect->null.text[0];
    dialect->null.first_mask = dialect->null.length > 0 ? UINT8_MAX : 0;
    choose_separators(dialect->separators, layout);
    if (dialect->has_escape && dialect->escape == dialect->separators[0])
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The table's escape character is also its field delimiter");
    return check_levels(layout, error);
}
