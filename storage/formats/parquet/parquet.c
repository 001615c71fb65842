/* Reads a row group through one column reader for each field, made when the field is first asked for. */
#include "storage/formats/parquet/parquet.h"

#include "storage/formats/parquet/column.h"
#include "storage/formats/parquet/values.h"
#include "storage/formats/parquet/writer.h"

typedef struct {
    SkepReadSpec spec;
    uint32_t first_row, n_rows; /* of the window */
    SkepParquetColumnReader *columns[];
} Reader;

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return n_bytes == 0 || (n_bytes >= SKEP_PARQUET_MAGIC_BYTES &&
                            memcmp(head, SKEP_PARQUET_MAGIC, SKEP_PARQUET_MAGIC_BYTES) == 0);
}

static void *reader_open(const SkepReadSpec *spec, GError **error G_GNUC_UNUSED) {
    Reader *reader = g_malloc0(sizeof(Reader) + spec->layout->n_fields * sizeof(SkepParquetColumnReader *));
    reader->spec = *spec;
    return reader;
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error G_GNUC_UNUSED) {
    Reader *reader = state;
    const SkepReadSpec *spec = &reader->spec;
    reader->first_row += reader->n_rows;
    *n_rows = reader->n_rows =
        (uint32_t)MIN(spec->window_rows, spec->index->block_rows[spec->block] - reader->first_row);
    return true;
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    Reader *reader = state;
    const SkepReadSpec *spec = &reader->spec;
    uint32_t n_selected = selection ? selection->n_rows : reader->n_rows;
    if (n_selected == 0 || !((const SkepParquetIndex *)spec->index)->columns[field].is_present)
        return skep_vector_nulls(arena, spec->layout->fields[field].type, n_selected);

    if (!reader->columns[field])
        reader->columns[field] = skep_parquet_column_new(spec, field, error);
    const SkepVector *vector = NULL;
    if (reader->columns[field])
        vector = skep_parquet_column_read(reader->columns[field], reader->first_row, reader->n_rows,
                                          selection, arena, error);
    if (!vector)
        g_prefix_error(error, "Cannot read column %s of Parquet file %s: ", spec->layout->fields[field].name,
                       spec->file->path);
    return vector;
}

static void reader_close(void *state) {
    Reader *reader = state;
    for (uint32_t field = 0; reader && field < reader->spec.layout->n_fields; field++)
        skep_parquet_column_free(reader->columns[field]);
    g_free(reader);
}

const SkepFormat skep_parquet_format = {
    .name = "PARQUET",
    .input_format = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    .serde = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
    .property_keys = (const char *const[]){SKEP_PARQUET_BY_POSITION, SKEP_PARQUET_COMPRESSION, NULL},
    .recognises = recognises,
    .index_new = skep_parquet_index_new,
    .index_free = skep_parquet_index_free,
    .statistics = skep_parquet_statistics,
    .reader_open = reader_open,
    .reader_advance = reader_advance,
    .reader_read = reader_read,
    .reader_close = reader_close,
    .writer_open = skep_parquet_writer_open,
    .writer_append = skep_parquet_writer_append,
    .writer_flush = skep_parquet_writer_flush,
    .writer_finish = skep_parquet_writer_finish,
    .writer_close = skep_parquet_writer_close,
};
