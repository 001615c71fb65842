/* Gathers each column's cells and their lengths, and writes a row group when a batch has filled it. */
#include "storage/formats/rcfile/writer.h"

#include "storage/formats/binary/encode.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/rcfile/rcfile.h"
#include "storage/formats/sequence/header.h"
#include "storage/formats/text/cells.h"

#define DEFAULT_GROUP_BYTES ((uint64_t)4 << 20)
#define MAX_GROUP_BYTES ((uint64_t)512 << 20)
#define MAX_GROUP_ROWS (1U << 22)

typedef struct {
    SkepBytes cells, lengths;
    int64_t last_length; /* -1 at the start of a group */
    uint32_t n_repeats;  /* of it, that are not yet in `lengths` */
} Column;

typedef struct {
    SkepWriteSpec spec;
    SkepCellWriter *text; /* NULL for the binary serde */
    SkepSequenceHeader header;
    uint64_t group_bytes;
    SkepBytes key, compressed, head;
    uint32_t n_rows;
    uint64_t n_bytes;
    bool has_written;
    Column columns[];
} Writer;

static void release_buffers(Writer *writer) {
    for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++) {
        skep_bytes_clear(&writer->columns[i].cells);
        skep_bytes_clear(&writer->columns[i].lengths);
    }
    skep_bytes_clear(&writer->key);
    skep_bytes_clear(&writer->compressed);
    skep_bytes_clear(&writer->head);
}

void skep_rcfile_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    release_buffers(writer);
    g_clear_pointer(&writer->text, skep_cell_writer_free);
    g_free(writer);
}

static bool choose_group_bytes(Writer *writer, GError **error) {
    const char *text = skep_layout_property(writer->spec.layout, SKEP_RCFILE_GROUP_BYTES_KEY);
    guint64 n_bytes = DEFAULT_GROUP_BYTES;
    if (text && !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &n_bytes, NULL))
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         SKEP_RCFILE_GROUP_BYTES_KEY " is a number of bytes, not '%s'", text);
    writer->group_bytes = MIN(n_bytes, MAX_GROUP_BYTES);
    return true;
}

static bool choose_codec(Writer *writer, GError **error) {
    if (!skep_output_codec(writer->spec.layout, &writer->header.codec, error))
        return false;
    return !writer->header.codec || writer->header.codec->compression != SKEP_COMPRESSION_BZIP2 ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "Writing an RCFile with BZip2Codec is not supported, because Hive finds no rows in one");
}

void *skep_rcfile_writer_open(const SkepWriteSpec *spec, GError **error) {
    const SkepLayout *layout = spec->layout;
    Writer *writer = g_malloc0(sizeof(Writer) + layout->n_fields * sizeof(Column));
    writer->spec = *spec;
    writer->header.contents = SKEP_HOLDS_ROW_GROUPS;
    if ((layout->format == &skep_rcfile_text_format &&
         !(writer->text = skep_cell_writer_new(&writer->spec, false, error))) ||
        !choose_group_bytes(writer, error) || !choose_codec(writer, error) ||
        !skep_sequence_header_write(&writer->header, layout->n_fields, spec->output, error))
        g_clear_pointer(&writer, skep_rcfile_writer_close);
    return writer;
}

/* A length that repeats is followed by the complement of how many more times. */
SKEP_INLINE uint8_t *end_run(uint8_t *at, uint32_t n_repeats) {
    return n_repeats ? skep_write_vint(at, ~(int64_t)n_repeats) : at;
}

static bool append_cells(Writer *writer, Column *column, const SkepCells *cells, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    uint8_t *start =
        skep_bytes_room(&column->lengths, budget, ((size_t)cells->n_cells + 2) * SKEP_VINT_BYTES, error);
    if (!start)
        return false;
    uint8_t *at = start;
    const uint32_t *offsets = cells->offsets;
    int64_t last_length = writer->n_rows ? column->last_length : -1;
    uint32_t n_repeats = column->n_repeats;
    for (size_t i = 0, n = cells->n_cells; i < n; i++) {
        uint32_t length = offsets[i + 1] - offsets[i];
        if (G_LIKELY((length | n_repeats) <
                     100)) { /* each is one byte, so it needs no unpredictable branch */
            uint32_t is_new = length != last_length;
            *at = (uint8_t)~n_repeats;
            at += is_new & (n_repeats > 0);
            *at = (uint8_t)length;
            at += is_new;
            n_repeats = (n_repeats + 1) & (is_new - 1);
        } else if (length == last_length) {
            n_repeats++;
        } else {
            at = skep_write_vint(end_run(at, n_repeats), length);
            n_repeats = 0;
        }
        last_length = length;
    }
    column->last_length = last_length;
    column->n_repeats = n_repeats;
    column->lengths.size += (size_t)(at - start);
    writer->n_bytes += skep_cells_size(cells);
    return skep_bytes_append(&column->cells, budget, cells->bytes, skep_cells_size(cells), error);
}

static bool encode_column(const Writer *writer, uint32_t field, const SkepVector *vector, SkepArena *arena,
                          SkepCells *cells, GError **error) {
    const SkepField *column = &writer->spec.layout->fields[field];
    if (!writer->text) {
        if (skep_binary_encode_column(vector, column->type, arena, cells, error))
            return true;
        g_prefix_error(error, "Column %s: ", column->name);
        return false;
    }
    const SkepString *strings = skep_cell_writer_render(writer->text, field, vector, arena, error);
    if (!strings || !skep_cells_init(cells, vector->n_rows,
                                     skep_strings_total(
                                         skep_vector_wrap(arena, SKEP_PHYS_STRING, vector->n_rows, strings)),
                                     arena, error))
        return false;
    uint8_t *at = cells->bytes;
    for (uint32_t row = 0; row < cells->n_cells; row++) {
        skep_cells_start(cells, row, at);
        at = skep_copy_string(at, &strings[row]);
    }
    return skep_cells_finish(cells, at);
}

/* Compresses a column if need be, and describes it in the key. */
static bool finish_column(Writer *writer, Column *column, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    size_t before = writer->compressed.size;
    if (writer->header.codec && !skep_codec_compress(writer->header.codec, column->cells.buffer.data,
                                                     column->cells.size, &writer->compressed, budget, error))
        return false;
    uint8_t *lengths = column->lengths.buffer.data;
    size_t n_lengths = (size_t)(end_run(lengths + column->lengths.size, column->n_repeats) - lengths);
    uint8_t *start = skep_bytes_room(&writer->key, budget, (size_t)3 * SKEP_VINT_BYTES + n_lengths, error);
    if (!start)
        return false;
    uint8_t *at = skep_write_vint(
        start, (int64_t)(writer->header.codec ? writer->compressed.size - before : column->cells.size));
    at = skep_write_vint(skep_write_vint(at, (int64_t)column->cells.size), (int64_t)n_lengths);
    writer->key.size += (size_t)((uint8_t *)mempcpy(at, lengths, n_lengths) - start);
    column->lengths.size = column->n_repeats = 0;
    return true;
}

/* All before the columns: a sync mark, three lengths and the key. */
static bool make_head(Writer *writer, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    SkepBytes *head = &writer->head, *key = &writer->key;
    const SkepHadoopCodec *codec = writer->header.codec;
    uint64_t n_bytes = key->size + (codec ? writer->compressed.size : writer->n_bytes);
    if (n_bytes > INT32_MAX)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "A row group of an RCFile takes over 2 GB: lower skep.exec.batch.rows");
    uint32_t lengths[] = {GUINT32_TO_BE((uint32_t)n_bytes), GUINT32_TO_BE((uint32_t)key->size), 0};
    if ((writer->has_written && !skep_sequence_append_sync(&writer->header, head, budget, error)) ||
        !skep_bytes_append(head, budget, lengths, sizeof lengths, error))
        return false;
    size_t key_start = head->size;
    if (codec ? !skep_codec_compress(codec, key->buffer.data, key->size, head, budget, error)
              : !skep_bytes_append(head, budget, key->buffer.data, key->size, error))
        return false;
    lengths[2] = GUINT32_TO_BE((uint32_t)(head->size - key_start));
    memcpy((uint8_t *)head->buffer.data + key_start - sizeof lengths, lengths, sizeof lengths);
    return true;
}

static bool write_bytes(const Writer *writer, SkepBytes *bytes, GError **error) {
    size_t n_bytes = bytes->size;
    bytes->size = 0;
    return n_bytes == 0 || skep_output_write(writer->spec.output, bytes->buffer.data, n_bytes, error);
}

static bool write_group(Writer *writer, GError **error) {
    if (writer->n_rows == 0)
        return true;
    uint32_t n_columns = writer->spec.layout->n_fields;
    uint8_t count[SKEP_VINT_BYTES];
    writer->key.size = 0;
    bool ok = skep_bytes_append(&writer->key, writer->spec.budget, count,
                                (size_t)(skep_write_vint(count, writer->n_rows) - count), error);
    for (uint32_t i = 0; ok && i < n_columns; i++)
        ok = finish_column(writer, &writer->columns[i], error);
    ok = ok && make_head(writer, error) && write_bytes(writer, &writer->head, error) &&
         write_bytes(writer, &writer->compressed, error);
    for (uint32_t i = 0; ok && i < n_columns; i++) {
        ok = writer->header.codec || write_bytes(writer, &writer->columns[i].cells, error);
        writer->columns[i].cells.size = 0;
    }
    writer->n_bytes = writer->n_rows = 0;
    writer->has_written = true;
    return ok;
}

bool skep_rcfile_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    for (uint32_t i = 0; i < writer->spec.layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        SkepArenaMark mark = skep_arena_mark(batch->arena);
        SkepCells cells;
        if (!vector || !encode_column(writer, i, vector, batch->arena, &cells, error) ||
            !append_cells(writer, &writer->columns[i], &cells, error))
            return false;
        skep_arena_release(batch->arena, mark);
    }
    writer->n_rows += batch->n_rows;
    return (writer->n_bytes < writer->group_bytes && writer->n_rows < MAX_GROUP_ROWS) ||
           write_group(writer, error);
}

bool skep_rcfile_writer_flush(void *state, GError **error) {
    bool ok = write_group(state, error);
    release_buffers(state);
    return ok;
}
