/* Reading a block of text. LazySimpleSerDe's lines and fields are found in one pass; for any other serde the
 * text is cut into records, which it decodes. */
#include "storage/formats/text/text.h"

#include "storage/formats/serdes/serdes.h"
#include "storage/formats/text/cells.h"
#include "storage/formats/text/index.h"
#include "storage/formats/text/lines.h"
#include "storage/formats/text/records.h"
#include "storage/formats/text/remarks.h"
#include "storage/formats/text/stretches.h"
#include "storage/formats/text/writer.h"

typedef struct {
    SkepReadSpec spec;
    SkepTextFraming framing;
    uint64_t n_rows_left;
    bool is_started;
    SkepStretches stretches;

    /* Either these... */
    SkepCellReader *cells;
    SkepTextLines lines;
    /* ...or these. */
    void *decoder;
    SkepTextRecords records;
    SkepRecords window;
} Reader;

static void reader_close(void *state) {
    Reader *reader = state;
    if (!reader)
        return;
    if (reader->decoder)
        reader->spec.layout->serde->decoder_close(reader->decoder);
    skep_cell_reader_free(reader->cells);
    skep_text_lines_clear(&reader->lines);
    skep_text_records_clear(&reader->records);
    skep_stretches_clear(&reader->stretches);
    g_free(reader);
}

static uint32_t count_stretches(const SkepTextIndex *index, uint32_t block) {
    return index->stretches ? index->first_stretches[block + 1] - index->first_stretches[block] : 1;
}

static SkepByteRange stretch_of(const SkepTextIndex *index, uint32_t block, uint32_t i) {
    return index->stretches ? index->stretches[index->first_stretches[block] + i]
                            : (SkepByteRange){index->block_starts[block], index->block_bytes[block]};
}

static bool start_block(Reader *reader, GError **error) {
    const SkepReadSpec *spec = &reader->spec;
    const SkepTextIndex *index = (const SkepTextIndex *)spec->index;
    bool is_stream = skep_text_is_stream(index),
         has_fragment = spec->block > 0 && !index->starts_with_records;
    uint64_t start = index->block_starts[spec->block];
    uint32_t n_header_lines = is_stream ? reader->framing.n_header_lines : 0;
    SkepTextSource source = skep_text_source_of(index, spec->file, spec->input, &reader->framing);
    /* The byte before a block shows whether its first byte starts a line. */
    source.offset = start - (has_fragment && !is_stream);
    if (!is_stream)
        source.limit = start + index->block_bytes[spec->block];
    else if (index->base.n_blocks > 1)
        source.range_end = start + index->block_bytes[spec->block];
    reader->n_rows_left = index->block_rows ? (uint64_t)index->block_rows[spec->block] : UINT64_MAX;
    uint32_t n_stretches = count_stretches(index, spec->block);
    if (n_stretches > 1 &&
        !skep_stretches_gather(&reader->stretches, index->stretches + index->first_stretches[spec->block],
                               n_stretches, &source, spec->budget, error))
        return false;

    if (spec->layout->serde != &skep_lazy_simple_serde || reader->framing.record_end) {
        SkepTextRecords *records = &reader->records;
        records->source = source;
        records->budget = spec->budget;
        return (reader->decoder = spec->layout->serde->decoder_open(spec, error)) != NULL &&
               (has_fragment ? skep_text_records_skip_fragment(records, error)
                             : skep_text_records_skip(records, n_header_lines, error));
    }
    if (!(reader->cells = skep_cell_reader_new(spec, error)))
        return false;
    SkepTextLines *lines = &reader->lines;
    lines->source = source;
    lines->dialect = spec->n_wanted > 0 ? &reader->cells->dialect : NULL;
    lines->budget = spec->budget;
    return has_fragment ? skep_text_lines_skip_fragment(lines, error)
                        : skep_text_lines_skip(lines, n_header_lines, error);
}

/* A stream is read from start to end, which needs no announcing. */
static void block_ranges(const SkepReadSpec *spec, GArray *ranges) {
    enum { MARGIN_BYTES = 64 << 10 }; /* for the records that cross its ends */
    const SkepTextIndex *index = (const SkepTextIndex *)spec->index;
    if (skep_text_is_stream(index))
        return;
    for (uint32_t i = 0; i < count_stretches(index, spec->block); i++) {
        SkepByteRange range = stretch_of(index, spec->block, i);
        uint64_t n_before = MIN(range.offset, 1);
        g_array_append_val(
            ranges, ((SkepByteRange){range.offset - n_before, n_before + range.n_bytes + MARGIN_BYTES}));
    }
}

static void *reader_open(const SkepReadSpec *spec, GError **error) {
    Reader *reader = g_new0(Reader, 1);
    reader->spec = *spec;
    if (!skep_text_framing_init(&reader->framing, spec->layout, spec->file->path, error) ||
        !start_block(reader, error))
        g_clear_pointer(&reader, reader_close);
    return reader;
}

/* Looks at the first window of a block, which is not empty. */
static void remark_on_start(const Reader *reader) {
    const SkepReadSpec *spec = &reader->spec;
    if (spec->n_wanted == 0 || reader->framing.is_verbatim || spec->bad_values[spec->wanted[0]].remark)
        return;
    const char *text = reader->decoder ? reader->window.bytes : reader->lines.text.buffer.data;
    const SkepTextLines *lines = &reader->lines;
    size_t start = reader->decoder ? reader->window.spans[0].start : skep_text_line_start(text, 0);
    size_t stop = reader->decoder
                      ? reader->records.position
                      : MIN(lines->text.size, skep_text_lines_offset(lines) - lines->text_offset + 1);
    const char *remark = ((const SkepTextIndex *)spec->index)->remark;
    spec->bad_values[spec->wanted[0]].remark =
        remark ? remark : skep_text_remark(spec->layout, &reader->framing.rules, text + start, stop - start);
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    uint32_t n_wanted = (uint32_t)MIN(reader->spec.window_rows, reader->n_rows_left);
    if (reader->decoder) {
        SkepTextRecords *records = &reader->records;
        if (!skep_text_records_advance(records, n_wanted, error))
            return false;
        reader->window = (SkepRecords){records->text.buffer.data, records->spans, records->n_records};
        if (!reader->spec.layout->serde->decoder_load(reader->decoder, &reader->window, error))
            return false;
    } else {
        skep_cell_reader_advance(reader->cells);
        if (!skep_text_lines_advance(&reader->lines, n_wanted, error))
            return false;
    }
    *n_rows = reader->decoder ? reader->window.n_records : reader->lines.n_lines;
    reader->n_rows_left -= *n_rows;
    if (!reader->is_started && *n_rows > 0)
        remark_on_start(reader);
    reader->is_started = true;
    return true;
}

/* A line that has too few fields is NULL in the rest. */
SKEP_INLINE void locate_rows(const Reader *reader, uint32_t field, bool is_first, const uint32_t *rows,
                             const SkepTextFields *fields, SkepSpan *restrict spans) {
    const SkepTextDialect *dialect = fields->dialect;
    const uint32_t *marks = reader->lines.marks.buffer.data, *ends = reader->lines.ends;
    const char *text = fields->text;
    bool takes_rest = dialect->last_takes_rest && field + 1 == reader->spec.layout->n_fields;
    SkepNullText null = dialect->null;
    for (size_t i = 0, n = fields->n_fields; i < n; i++) {
        size_t row = rows ? rows[i] : i, before = (size_t)ends[row] + field, last = ends[row + 1];
        if (G_LIKELY(before < last)) {
            uint32_t start = is_first ? skep_text_line_start(text, marks[before]) : marks[before] + 1;
            uint32_t length = marks[takes_rest ? last : before + 1] - start;
            spans[i] = (SkepSpan){start, length};
            if (!skep_text_is_null(&null, text + start, length))
                continue;
        }
        spans[i] = (SkepSpan){0, 0};
        skep_bit_clear(fields->valid, i);
    }
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    Reader *reader = state;
    if (reader->decoder)
        return reader->spec.layout->serde->decoder_read(reader->decoder, field, selection, arena, error);
    const uint32_t *rows = selection ? selection->rows : NULL;
    SkepTextFields fields =
        skep_cell_reader_begin(reader->cells, field, reader->lines.text.buffer.data,
                               selection ? selection->n_rows : reader->lines.n_lines, arena);
    if (field == 0)
        locate_rows(reader, field, true, rows, &fields, fields.spans);
    else
        locate_rows(reader, field, false, rows, &fields, fields.spans);
    return skep_cell_reader_parse(reader->cells, field, &fields, rows, arena);
}

static const SkepVector *reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    uint32_t n_rows = reader->decoder ? reader->window.n_records : reader->lines.n_lines;
    SkepVector *offsets = skep_vector_new(arena, SKEP_PHYS_I64, selection ? selection->n_rows : n_rows);
    for (uint32_t i = 0; i < offsets->n_rows; i++) {
        uint32_t row = selection ? selection->rows[i] : i;
        uint64_t offset = reader->decoder ? reader->records.text_offset + reader->window.spans[row].start
                                          : skep_text_line_offset(&reader->lines, row);
        ((uint64_t *)offsets->data)[i] = skep_stretches_file_offset(&reader->stretches, offset);
    }
    return offsets;
}

const SkepFormat skep_text_format = {
    .name = "TEXTFILE",
    .input_format = "org.apache.hadoop.mapred.TextInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    .property_keys = skep_text_format_keys,
    .recognises = skep_text_recognises,
    .index_new = skep_text_index_new,
    .index_free = skep_text_index_free,
    .block_ranges = block_ranges,
    .reader_open = reader_open,
    .reader_advance = reader_advance,
    .reader_read = reader_read,
    .reader_offsets = reader_offsets,
    .reader_close = reader_close,
    .file_suffix = skep_text_file_suffix,
    .writer_open = skep_text_writer_open,
    .writer_append = skep_text_writer_append,
    .writer_flush = skep_text_writer_flush,
    .writer_finish = skep_text_writer_finish,
    .writer_close = skep_text_writer_close,
};
