/* Records are found one by one. The text only grows while a window is cut, so places in it stay good. */
#include "storage/formats/text/records.h"

#include "storage/formats/text/quotes.h"

#define SMALLEST_PIECE_BYTES ((size_t)8 << 10)
#define LARGEST_PIECE_BYTES ((size_t)64 << 10)
#define MAX_WINDOW_BYTES ((size_t)1 << 30)
#define MAX_QUOTED_BYTES ((size_t)64 << 20)
#define SHOWN_CHARACTERS 40

static bool read_piece(SkepTextRecords *records, GError **error) {
    if (records->text.size > MAX_WINDOW_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "The lines of %s are too long: %d of them take over 1 GB",
                         records->source.path, SKEP_BATCH_ROWS);
    size_t n_wanted = CLAMP(records->text.size, SMALLEST_PIECE_BYTES, LARGEST_PIECE_BYTES), n_read = n_wanted;
    char *room = (char *)skep_bytes_room(&records->text, records->budget, n_wanted, error);
    if (!room || !skep_text_source_read(&records->source, room, &n_read, records->budget, error))
        return false;
    records->text.size += n_read;
    records->is_exhausted = n_read < n_wanted;
    return true;
}

static bool start_window(SkepTextRecords *records, GError **error) {
    records->n_records = 0;
    if (!records->is_started) {
        records->is_started = true;
        records->text_offset = records->source.offset;
        return read_piece(records, error);
    }
    char *text = records->text.buffer.data;
    records->text.size -= records->position;
    records->text_offset += records->position;
    memmove(text, text + records->position, records->text.size);
    records->position = 0;
    return true;
}

/* Moves past the next line, and says where it stops. It gives up on one that reaches `most` bytes of text. */
SKEP_INLINE bool pass_line(SkepTextRecords *records, size_t most, size_t *stop, GError **error) {
    const char *word = records->source.framing->record_end;
    size_t length = word ? strlen(word) : 2; /* that must be at hand to know a line end */
    for (size_t from = records->position;;) {
        const char *text = records->text.buffer.data, *end = text + records->text.size;
        const char *at = word ? skep_find_word(text + from, end, word, length)
                              : skep_find_either(text + from, end, '\n', '\r');
        *stop = (size_t)(at - text);
        if ((size_t)(end - at) >= length || records->is_exhausted || *stop > most) {
            if (!word && !skep_starts_with(at, end, "\r\n", 2))
                length = 1;
            records->position = MIN(*stop + length, records->text.size);
            return true;
        }
        from = MAX(from, records->text.size - MIN(records->text.size, length));
        if (!read_piece(records, error))
            return false;
    }
}

static bool fail_unclosed(const SkepTextRecords *records, size_t start, size_t stop, GError **error) {
    const char *line = (const char *)records->text.buffer.data + start;
    g_autofree char *shown = g_utf8_make_valid(line, (gssize)MIN(stop - start, SHOWN_CHARACTERS));
    return skep_fail(
        error, SKEP_ERROR_CORRUPT,
        "In %s, a quote is not closed on the line that starts '%s': close it, or set the table's "
        "quoteChar or escapeChar to a character that the file does not use",
        records->source.path, shown);
}

/* Takes more lines while a quote is open. A field of several lines must be quoted properly, so that one stray
 * quote cannot swallow the rows up to the next. */
static bool pass_quoted_lines(SkepTextRecords *records, size_t start, size_t *stop, GError **error) {
    const SkepLineRules *rules = &records->source.framing->rules;
    size_t first_stop = *stop;
    for (size_t from = start;;) {
        const char *text = records->text.buffer.data, *end = text + *stop;
        SkepCsvField field = from > start ? skep_csv_resume(rules, text + from, end, true)
                                          : skep_csv_field(rules, text + from, end);
        if (from > start && field.has_stray_quote)
            return fail_unclosed(records, start, first_stop, error);
        while (field.end < end)
            field = skep_csv_field(rules, field.end + rules->separator_length, end);
        if (!field.is_open)
            return true;
        from = records->position;
        if (field.has_stray_quote || from == *stop || from - start > MAX_QUOTED_BYTES)
            return fail_unclosed(records, start, first_stop, error);
        if (!pass_line(records, SIZE_MAX, stop, error))
            return false;
    }
}

static bool cut_window(SkepTextRecords *records, uint32_t n_records, bool drops_blank_lines, GError **error) {
    const SkepLineRules *rules = &records->source.framing->rules;
    if (!start_window(records, error))
        return false;
    while (records->n_records < n_records && skep_text_records_offset(records) < records->source.limit) {
        size_t start = records->position, stop;
        if (!pass_line(records, SIZE_MAX, &stop, error))
            return false;
        if (records->position == start)
            break;
        const char *text = records->text.buffer.data;
        if (drops_blank_lines && skep_csv_skip_spaces(rules, text + start, text + stop) == text + stop)
            continue;
        if (rules->has_quotes && !skep_csv_is_plainly_closed(rules, text + start, text + stop) &&
            !pass_quoted_lines(records, start, &stop, error))
            return false;
        records->spans[records->n_records++] = (SkepSpan){(uint32_t)start, (uint32_t)(stop - start)};
    }
    return true;
}

bool skep_text_records_advance(SkepTextRecords *records, uint32_t n_records, GError **error) {
    return cut_window(records, n_records, records->source.framing->rules.drops_blank_lines, error);
}

bool skep_text_records_skip(SkepTextRecords *records, uint32_t n_records, GError **error) {
    for (uint32_t done = 0; done < n_records; done += SKEP_BATCH_ROWS) {
        if (!cut_window(records, MIN(n_records - done, SKEP_BATCH_ROWS), false, error))
            return false;
    }
    return true;
}

bool skep_text_records_skip_fragment(SkepTextRecords *records, GError **error) {
    size_t stop;
    return start_window(records, error) &&
           pass_line(records, records->source.limit - records->text_offset, &stop, error);
}

void skep_text_records_clear(SkepTextRecords *records) {
    skep_text_source_clear(&records->source);
    skep_bytes_clear(&records->text);
}
