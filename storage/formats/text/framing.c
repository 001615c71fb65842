/* The properties of text files, and which blank lines are rows. */
#include "storage/formats/text/framing.h"

#include "storage/formats/codecs/hadoop.h"

#include <fnmatch.h>

#define LINE_END "line.delim"
#define FOOTER_LINES "skip.footer.line.count"
#define HEADER_LINES "skip.header.line.count"
#define RECORD_END "textinputformat.record.delimiter"

#define MAX_SKIPPED_LINES 1000000

const char *const skep_text_format_keys[] = {SKEP_COMPRESS_OUTPUT_KEY,
                                             LINE_END,
                                             SKEP_OUTPUT_CODEC_KEY,
                                             SKEP_ENCODING_KEY,
                                             FOOTER_LINES,
                                             HEADER_LINES,
                                             RECORD_END,
                                             NULL};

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

static bool fail_property(const char *key, const char *value, GError **error) {
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The table property '%s'='%s' is not supported", key,
                     value);
}

/* As skep and Hive name their files. Those end each record with a line feed, and have no spare lines. */
static bool is_warehouse_file(const char *path) {
#define DIGITS "[0-9][0-9][0-9]"
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return fnmatch("0[0-9][0-9]" DIGITS "_[0-9]*", name, 0) == 0 ||
           fnmatch("*-" DIGITS "*_" DIGITS "*_[0-9a-f]???????*", name, 0) == 0;
#undef DIGITS
}

bool skep_text_framing_init(SkepTextFraming *framing, const SkepLayout *layout, const char *path,
                            GError **error) {
    *framing = (SkepTextFraming){.is_verbatim = layout->serde->is_binary ||
                                                skep_layout_flag(layout, SKEP_VERBATIM_KEY, false)};
    if (!framing->is_verbatim && layout->serde->describe_lines &&
        !layout->serde->describe_lines(layout, &framing->rules, error))
        return false;
    const char *line_end = skep_layout_property(layout, LINE_END),
               *record_end = skep_layout_property(layout, RECORD_END);
    if (line_end && !g_str_equal(line_end, "\n") && !g_str_equal(line_end, "10"))
        return fail_property(LINE_END, line_end, error);
    bool is_as_written = !path || framing->is_verbatim || is_warehouse_file(path);
    if (is_as_written)
        framing->rules.drops_blank_lines = false;
    else if (record_end && *record_end && !g_str_equal(record_end, "\n"))
        framing->record_end = record_end;
    else
        framing->trims_end =
            (layout->n_fields > 1 && !framing->rules.keeps_blank_end) || framing->rules.drops_blank_lines;
    if (!skep_layout_encoding(layout, is_as_written, framing->encoding, error))
        return false;
    framing->heeds_mark = !is_as_written || *framing->encoding;
    return parse_count(layout, HEADER_LINES, &framing->n_header_lines, error) &&
           parse_count(layout, FOOTER_LINES, &framing->n_footer_lines, error);
}

const char *skep_text_encoding(const SkepTextFraming *framing, const void *head, size_t n_bytes) {
    static const struct {
        const char *mark;
        size_t length;
        const char *encoding;
    } marks[] = {{SKEP_BYTE_ORDER_MARK, 3, ""},
                 {"\xFF\xFE\0\0", 4, "UTF-32LE"},
                 {"\0\0\xFE\xFF", 4, "UTF-32BE"},
                 {"\xFF\xFE", 2, "UTF-16LE"},
                 {"\xFE\xFF", 2, "UTF-16BE"}};
    for (size_t i = 0; i < G_N_ELEMENTS(marks) && framing->heeds_mark; i++) {
        if (n_bytes >= marks[i].length && memcmp(head, marks[i].mark, marks[i].length) == 0)
            return marks[i].encoding;
    }
    return skep_unmarked_encoding(framing->encoding);
}

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

/* After a line of one field, a blank line may be an empty value from when the table had one column. */
size_t skep_text_trim_end(const SkepTextFraming *framing, const char *tail, size_t n_bytes) {
    const char *separator = framing->rules.separator;
    size_t stop = n_bytes, start;
    while (stop > 0 && (is_line_end(tail[stop - 1]) || (tail[stop - 1] == ' ' && *separator != ' ')))
        stop--;
    for (start = stop; start > 0 && !is_line_end(tail[start - 1]);)
        start--;
    if (!framing->trims_end || stop == 0 ||
        (*separator && framing->n_footer_lines == 0 && !memchr(tail + start, *separator, stop - start)))
        return n_bytes;
    while (stop < n_bytes && !is_line_end(tail[stop]))
        stop++;
    return stop;
}
