/* A format is a SkepDatePattern, or NULL for "millis". */
#include "storage/formats/text/timestamps.h"

#include "common/date_pattern.h"
#include "common/value_text.h"

#define NANOS_PER_MILLI 1000000
#define MILLIS_DIGITS 15

static void free_format(void *format) {
    if (format)
        skep_date_pattern_free(format);
}

GPtrArray *skep_timestamp_formats_new(const char *list, GError **error) {
    g_autoptr(GPtrArray) formats = g_ptr_array_new_with_free_func(free_format);
    g_auto(GStrv) patterns = g_regex_split_simple("(?<!\\\\),", list, G_REGEX_RAW, 0);
    for (char **at = patterns; *at; at++) {
        g_autoptr(GString) pattern = g_string_new(*at);
        g_string_replace(pattern, "\\,", ",", 0);
        SkepDatePattern *format = NULL;
        if (g_ascii_strcasecmp(pattern->str, "millis") != 0 &&
            !(format = skep_date_pattern_new(pattern->str, pattern->len, error)))
            return NULL;
        g_ptr_array_add(formats, format);
    }
    return g_steal_pointer(&formats);
}

static bool parse_millis(const char *text, size_t length, SkepInt128 *nanos) {
    int64_t millis;
    if (!skep_parse_integer(text, length, skep_type(SKEP_TYPE_BIGINT), &millis) ||
        !skep_decimal_fits(millis, MILLIS_DIGITS))
        return false;
    *nanos = (SkepInt128)millis * NANOS_PER_MILLI;
    return true;
}

bool skep_timestamp_formats_parse(const GPtrArray *formats, const char *text, size_t length,
                                  SkepInt128 *nanos) {
    for (guint i = 0; i < formats->len; i++) {
        const SkepDatePattern *pattern = formats->pdata[i];
        if (pattern ? skep_date_pattern_parse(pattern, text, length, NULL, nanos)
                    : parse_millis(text, length, nanos)) {
            *nanos -= skep_moment(*nanos).nanos % NANOS_PER_MILLI;
            return true;
        }
    }
    return false;
}
