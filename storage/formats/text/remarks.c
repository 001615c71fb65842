/* Only a sample is looked at, so that it costs nothing beside the reading. */
#include "storage/formats/text/remarks.h"

#include "storage/formats/serdes/serdes.h"

#define SAMPLE_BYTES ((size_t)8 << 10)
#define LONGEST_CHARACTER 4

static bool has_pair(const char *text, size_t n_bytes, char first, char second) {
    return memmem(text, n_bytes, (char[]){first, second}, 2) != NULL;
}

static const char *find_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *text,
                               size_t n_bytes) {
    const char *stop;
    char separator = *rules->separator;
    if (!g_utf8_validate_len(text, n_bytes, &stop) &&
        (n_bytes < SAMPLE_BYTES || text + n_bytes - stop >= LONGEST_CHARACTER))
        return "a file is not UTF-8 text; if it has another encoding, set " SKEP_ENCODING_KEY;
    if (layout->n_fields == 1 || rules->separator_length == 0)
        return NULL;
    if (!memchr(text, separator, n_bytes))
        return "a file's lines do not have the table's field delimiter, so only the first column has values";
    if (rules->has_quotes)
        return NULL;
    if (layout->serde == &skep_lazy_simple_serde && strchr(",;\t|", separator) &&
        (*text == '"' || has_pair(text, n_bytes, separator, '"') || has_pair(text, n_bytes, '\n', '"')))
        return "a file has fields in quotes, which are read as part of the values; OpenCSVSerde reads quoted "
               "fields";
    if (*text == '\n' || *text == '\r' || has_pair(text, n_bytes, '\n', '\n') ||
        has_pair(text, n_bytes, '\n', '\r'))
        return "a file has blank lines among its rows, and each is read as a row";
    return NULL;
}

void skep_text_remark(const SkepReadSpec *spec, const SkepTextFraming *framing, const char *text,
                      size_t n_bytes) {
    if (spec->n_wanted > 0 && !framing->is_verbatim && !spec->bad_values[spec->wanted[0]].remark)
        spec->bad_values[spec->wanted[0]].remark =
            find_remark(spec->layout, &framing->rules, text, MIN(n_bytes, SAMPLE_BYTES));
}
