/* Only a sample is looked at, so that it costs nothing beside the reading. */
#include "storage/formats/text/remarks.h"

#include "storage/formats/text/quotes.h"

#define SAMPLE_BYTES ((size_t)8 << 10)
#define SAMPLE_LINES 12
#define SAMPLE_FIELDS 16
#define LONGEST_CHARACTER 4

static bool has_fields(const SkepLayout *layout, const SkepLineRules *rules) {
    return layout->n_fields > 1 && rules->separator_length > 0;
}

static bool is_name(const SkepField *column, SkepCsvField field) {
    size_t length = (size_t)(field.stop - field.start);
    return strlen(column->name) == length && g_ascii_strncasecmp(column->name, field.start, length) == 0;
}

/* How many of a line's first fields are the names of their own columns; and, if asked, of others. */
static uint32_t count_names(const SkepLayout *layout, const SkepLineRules *rules, const char *at,
                            const char *end, uint32_t *n_misplaced) {
    uint32_t n_columns = MIN(layout->n_fields, SAMPLE_FIELDS), n_in_place = 0;
    for (uint32_t i = 0; i < n_columns && at < end; i++) {
        SkepCsvField field = skep_csv_field(rules, at, end);
        n_in_place += is_name(&layout->fields[i], field);
        for (uint32_t other = 0; n_misplaced && other < n_columns; other++)
            *n_misplaced += other != i && is_name(&layout->fields[other], field);
        at = field.end + rules->separator_length;
    }
    return n_in_place;
}

const char *skep_text_header_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *line,
                                    size_t length) {
    uint32_t n_misplaced = 0;
    if (has_fields(layout, rules))
        count_names(layout, rules, line, line + length, &n_misplaced);
    return n_misplaced > 0 ? "a file's header has the columns in other places than the table's; they are "
                             "read by place, not by name"
                           : NULL;
}

static size_t count_bytes(const char *at, const char *end, char byte) {
    size_t count = 0;
    for (; at < end; at++)
        count += *at == byte;
    return count;
}

/* Whether the table's delimiter is missing, or another gives the line all of its fields where that does not.
 */
static bool has_other_delimiter(const SkepLayout *layout, char separator, const char *at, const char *end) {
    size_t n_ours = count_bytes(at, end, separator);
    for (const char *other = ",;\t|"; *other && n_ours + 1 < layout->n_fields; other++) {
        size_t n_others = count_bytes(at, end, *other);
        if (n_others > 0 && (n_ours == 0 || n_others + 1 == layout->n_fields))
            return true;
    }
    return false;
}

/* Spreadsheets save the rows that were once in use as bare delimiters. */
static const char *remark_on_empty_line(char separator, const char *at, const char *end) {
    size_t n_separators = count_bytes(at, end, separator);
    if (n_separators + (separator == ' ' ? 0 : count_bytes(at, end, ' ')) < (size_t)(end - at))
        return NULL;
    return n_separators > 0 ? "a file has lines of nothing but delimiters, and each is read as a row"
                            : "a file has blank lines among its rows, and each is read as a row";
}

const char *skep_text_tail_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *tail,
                                  size_t n_bytes) {
    const char *end = tail + n_bytes, *start = end;
    while (start > tail && start[-1] != '\n' && start[-1] != '\r')
        start--;
    return has_fields(layout, rules) && start < end ? remark_on_empty_line(*rules->separator, start, end)
                                                    : NULL;
}

static const char *remark_on_line(const SkepLayout *layout, const SkepLineRules *rules, const char *at,
                                  const char *end) {
    char separator = *rules->separator;
    const char *remark = remark_on_empty_line(separator, at, end);
    if (remark)
        return remark;
    if (count_names(layout, rules, at, end, NULL) >= MIN(layout->n_fields, 3))
        return "a file has the names of the columns among its rows; set skip.header.line.count to pass over "
               "them";
    if (has_other_delimiter(layout, separator, at, end))
        return "a file has lines with another field delimiter than the table's, so their columns are cut "
               "wrongly";
    if (!rules->has_quotes && separator && strchr(",;\t|", separator) &&
        (*at == '"' || memmem(at, (size_t)(end - at), (char[]){separator, '"'}, 2)))
        return "a file has fields in quotes, which are read as part of the values; OpenCSVSerde reads quoted "
               "fields";
    return NULL;
}

const char *skep_text_remark(const SkepLayout *layout, const SkepLineRules *rules, const char *text,
                             size_t n_bytes) {
    const char *end = text + MIN(n_bytes, SAMPLE_BYTES), *stop, *remark = NULL;
    if (!g_utf8_validate_len(text, (size_t)(end - text), &stop) &&
        (n_bytes <= SAMPLE_BYTES || end - stop >= LONGEST_CHARACTER))
        return "a file has bytes that are not UTF-8 text; if it has another encoding, set " SKEP_ENCODING_KEY;
    for (int i = 0; i < SAMPLE_LINES && !remark && text < end && has_fields(layout, rules); i++) {
        stop = skep_find_either(text, end, '\n', '\r');
        if (stop == end && n_bytes > SAMPLE_BYTES)
            break;
        remark = remark_on_line(layout, rules, text, stop);
        if (rules->has_quotes && !skep_csv_is_plainly_closed(rules, text, stop))
            break;
        text = stop + 1 + skep_starts_with(stop, end, "\r\n", 2);
    }
    return remark;
}
