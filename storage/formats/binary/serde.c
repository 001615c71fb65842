/* A record is a struct of the row's fields. A window's records are split when a column is first read, and
 * only as far as the last that is wanted. */
#include "storage/formats/binary/serde.h"

#include "storage/formats/binary/decode.h"
#include "storage/formats/binary/encode.h"
#include "storage/formats/text/text.h"

typedef struct {
    const SkepReadSpec *spec;
    uint32_t n_fields; /* up to the last that is wanted */
    const SkepType **types;
    SkepSpan **fields; /* in `spans`; NULL for those that are not wanted */
    SkepBuffer spans;
    SkepRecords records;
    bool is_split;
} Decoder;

static const SkepType **types_of(const SkepLayout *layout) {
    const SkepType **types = g_new(const SkepType *, layout->n_fields + 1);
    for (uint32_t i = 0; i < layout->n_fields; i++)
        types[i] = layout->fields[i].type;
    return types;
}

static void *decoder_open(const SkepReadSpec *spec, GError **error) {
    g_autofree Decoder *decoder = g_new0(Decoder, 1);
    if (!skep_buffer_reserve(&decoder->spans, spec->budget,
                             (size_t)spec->n_wanted * spec->window_rows * sizeof(SkepSpan), error))
        return NULL;
    decoder->spec = spec;
    decoder->n_fields = spec->n_wanted ? spec->wanted[spec->n_wanted - 1] + 1 : 0;
    decoder->types = types_of(spec->layout);
    decoder->fields = g_new0(SkepSpan *, spec->layout->n_fields);
    for (uint32_t i = 0; i < spec->n_wanted; i++)
        decoder->fields[spec->wanted[i]] = (SkepSpan *)decoder->spans.data + (size_t)i * spec->window_rows;
    return g_steal_pointer(&decoder);
}

static bool decoder_load(void *state, const SkepRecords *records, GError **error G_GNUC_UNUSED) {
    Decoder *decoder = state;
    decoder->records = *records;
    decoder->is_split = false;
    return true;
}

static const SkepVector *decoder_read(void *state, uint32_t field, const SkepSelection *selection,
                                      SkepArena *arena, GError **error) {
    Decoder *decoder = state;
    const SkepField *column = &decoder->spec->layout->fields[field];
    const SkepRecords *records = &decoder->records;
    SkepBinaryValues values = {(const uint8_t *)records->bytes, (SkepSpan *)records->spans,
                               records->n_records};
    if (!decoder->is_split &&
        !skep_binary_split(values, decoder->types, decoder->n_fields, decoder->fields)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
                       "%s is damaged, or was not written by LazyBinarySerDe with the table's types",
                       decoder->spec->file->path);
        return NULL;
    }
    decoder->is_split = true;
    values.n_values = selection ? selection->n_rows : records->n_records;
    values.spans = skep_arena_array(arena, SkepSpan, values.n_values);
    for (uint32_t i = 0; i < values.n_values; i++)
        values.spans[i] = decoder->fields[field][selection ? selection->rows[i] : i];
    const SkepVector *vector = skep_binary_decode(values, column->type, arena);
    return vector ? vector : skep_binary_fail(decoder->spec->file->path, column->name, column->type, error);
}

static void decoder_close(void *state) {
    Decoder *decoder = state;
    skep_buffer_clear(&decoder->spans);
    g_free((void *)decoder->types);
    g_free((void *)decoder->fields);
    g_free(decoder);
}

typedef struct {
    const SkepType **types;
    bool makes_lines;
} Encoder;

static void *encoder_open(const SkepWriteSpec *spec, GError **error G_GNUC_UNUSED) {
    Encoder *encoder = g_new(Encoder, 1);
    *encoder = (Encoder){types_of(spec->layout), spec->layout->format == &skep_text_format};
    return encoder;
}

/* Hive lets a text file hold these records, and corrupts those that have a byte that ends a line. */
static bool make_lines(SkepCells *rows, SkepSpan *spans, SkepArena *arena, GError **error) {
    uint32_t n_bytes = skep_cells_size(rows);
    if (memchr(rows->bytes, '\n', n_bytes) || memchr(rows->bytes, '\r', n_bytes))
        return skep_fail(error, SKEP_ERROR_DATA,
                         "A record of LazyBinarySerDe holds a byte that ends a line, which would corrupt it "
                         "in a text file: store the table as a SequenceFile");
    uint8_t *lines = skep_arena_buffer(arena, (size_t)n_bytes + rows->n_cells), *at = lines;
    for (uint32_t i = 0; i < rows->n_cells; i++) {
        spans[i].start = (uint32_t)(at - lines);
        at = skep_copy_cells(at, rows, i, 1);
        *at++ = '\n';
    }
    rows->bytes = lines;
    return true;
}

static bool encode(void *state, SkepBatch *batch, SkepRecords *out, GError **error) {
    const Encoder *encoder = state;
    SkepCells rows;
    if (!skep_batch_load_all(batch, error) ||
        !skep_binary_encode_rows(batch->columns, encoder->types, batch->n_columns, batch->n_rows,
                                 batch->arena, &rows, error))
        return false;
    SkepSpan *spans = skep_arena_array(batch->arena, SkepSpan, rows.n_cells);
    for (uint32_t i = 0; i < rows.n_cells; i++)
        spans[i] = (SkepSpan){rows.offsets[i], rows.offsets[i + 1] - rows.offsets[i]};
    if (encoder->makes_lines && !make_lines(&rows, spans, batch->arena, error))
        return false;
    *out = (SkepRecords){(const char *)rows.bytes, spans, rows.n_cells};
    return true;
}

static void encoder_close(void *state) {
    Encoder *encoder = state;
    g_free((void *)encoder->types);
    g_free(encoder);
}

const SkepSerde skep_binary_serde = {
    .class_name = "org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe",
    .property_keys = (const char *const[]){NULL},
    .is_binary = true,
    .decoder_open = decoder_open,
    .decoder_load = decoder_load,
    .decoder_read = decoder_read,
    .decoder_close = decoder_close,
    .encoder_open = encoder_open,
    .encode = encode,
    .encoder_close = encoder_close,
};
