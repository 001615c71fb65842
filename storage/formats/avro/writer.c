/* Writes container files: encodes each column, and joins the cells row by row into blocks. */
#include "common/cast.h"
#include "storage/formats/avro/container.h"
#include "storage/formats/avro/encode.h"
#include "storage/formats/avro/types.h"
#include "storage/formats/avro/wire.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/serde.h"

#include <libdeflate.h>

#define BLOCK_BYTES ((size_t)256 << 10)

typedef struct {
    SkepWriteSpec spec;
    SkepArena *arena;
    const SkepAvroSchema *record;
    const SkepType *type; /* of the record */
    bool is_schema_given;
    SkepCompression compression;
    uint8_t sync[SKEP_SYNC_BYTES];
    SkepBytes block, compressed;
    uint32_t n_rows; /* in the block */
} Writer;

static void append_text(GByteArray *header, const char *text) {
    uint8_t length[SKEP_VARINT_BYTES];
    g_byte_array_append(header, length,
                        (guint)(skep_avro_write_long(length, (int64_t)strlen(text)) - length));
    g_byte_array_append(header, (const uint8_t *)text, (guint)strlen(text));
}

/* The last three keys stop Hive from shifting dates to another calendar, and timestamps to its own zone. */
static bool write_header(const Writer *writer, const char *schema, const char *codec, GError **error) {
    const char *metadata[][2] = {{SKEP_AVRO_SCHEMA_KEY, schema},
                                 {SKEP_AVRO_CODEC_KEY, codec},
                                 {SKEP_AVRO_ZONE_KEY, "UTC"},
                                 {SKEP_AVRO_PROLEPTIC_KEY, "true"},
                                 {SKEP_AVRO_LEGACY_ZONE_KEY, "false"}};
    g_autoptr(GByteArray) header = g_byte_array_new();
    g_byte_array_append(header, (const uint8_t *)SKEP_AVRO_MAGIC, SKEP_AVRO_MAGIC_BYTES);
    g_byte_array_append(header, &(uint8_t){2 * G_N_ELEMENTS(metadata)}, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(metadata); i++) {
        append_text(header, metadata[i][0]);
        append_text(header, metadata[i][1]);
    }
    g_byte_array_append(header, &(uint8_t){0}, 1);
    g_byte_array_append(header, writer->sync, SKEP_SYNC_BYTES);
    return skep_output_write(writer->spec.output, header->data, header->len, error);
}

static bool start_file(Writer *writer, GError **error) {
    const SkepLayout *layout = writer->spec.layout;
    const char *codec = skep_layout_property(layout, SKEP_AVRO_OUTPUT_CODEC_KEY), *schema;
    if (!skep_layout_flag(layout, SKEP_COMPRESS_OUTPUT_KEY, false))
        codec = "null";
    else if (!codec || !*codec)
        codec = "deflate";
    if (!skep_avro_given_schema(layout, writer->arena, &schema, error))
        return false;
    writer->is_schema_given = schema != NULL;
    writer->record = skep_avro_table_schema(layout, schema, writer->arena, &schema, error);
    if (!writer->record || !(writer->type = skep_avro_hive_type(writer->record, error)))
        return false;
    if (writer->record->n_members != layout->n_fields)
        return skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "The Avro schema has %u fields, but there are %u columns", writer->record->n_members,
                         layout->n_fields);
    skep_sync_generate(writer->sync);
    return skep_avro_find_codec(codec, &writer->compression, error) &&
           write_header(writer, schema, codec, error);
}

void skep_avro_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    skep_bytes_clear(&writer->block);
    skep_bytes_clear(&writer->compressed);
    skep_arena_free(writer->arena);
    g_free(writer);
}

void *skep_avro_writer_open(const SkepWriteSpec *spec, GError **error) {
    Writer *writer = g_new0(Writer, 1);
    writer->spec = *spec;
    writer->arena = skep_arena_new();
    if (!start_file(writer, error))
        g_clear_pointer(&writer, skep_avro_writer_close);
    return writer;
}

static bool write_block(Writer *writer, GError **error) {
    if (writer->n_rows == 0)
        return true;
    SkepBytes *block = &writer->block, *body = block;
    SkepBudget *budget = writer->spec.budget;
    if (writer->compression != SKEP_COMPRESSION_NONE) {
        body = &writer->compressed;
        if (!skep_compress(writer->compression, block->buffer.data, block->size, body, budget, error))
            return false;
    }
    if (writer->compression == SKEP_COMPRESSION_SNAPPY) {
        uint32_t checksum = GUINT32_TO_BE(libdeflate_crc32(0, block->buffer.data, block->size));
        if (!skep_bytes_append(body, budget, &checksum, sizeof checksum, error))
            return false;
    }
    uint8_t head[2 * SKEP_VARINT_BYTES];
    uint8_t *head_end = skep_avro_write_long(skep_avro_write_long(head, writer->n_rows), (int64_t)body->size);
    bool ok = skep_bytes_append(body, budget, writer->sync, SKEP_SYNC_BYTES, error) &&
              skep_output_write(writer->spec.output, head, (size_t)(head_end - head), error) &&
              skep_output_write(writer->spec.output, body->buffer.data, body->size, error);
    writer->n_rows = 0;
    block->size = 0;
    return ok;
}

static bool encode_column(const Writer *writer, SkepBatch *batch, uint32_t field, SkepCells *cells,
                          GError **error) {
    const SkepField *column = &writer->spec.layout->fields[field];
    const SkepType *type = writer->is_schema_given ? writer->type->children[field] : column->type;
    const SkepVector *vector = skep_batch_column(batch, field, error);
    if (!vector)
        return false;
    if (type != column->type)
        vector = skep_cast(batch->arena, skep_vector_flatten(batch->arena, vector), column->type, type,
                           writer->spec.environment, error);
    if (vector &&
        skep_avro_encode(writer->record->members[field].schema, type, vector, batch->arena, cells, error))
        return true;
    g_prefix_error(error, "Column %s cannot be written as Avro: ", column->name);
    return false;
}

bool skep_avro_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    uint32_t n_fields = writer->record->n_members;
    SkepCells *columns = skep_arena_new0(batch->arena, SkepCells, n_fields);
    for (uint32_t i = 0; i < n_fields; i++) {
        if (!encode_column(writer, batch, i, &columns[i], error))
            return false;
    }
    SkepBytes *block = &writer->block;
    uint8_t *at = skep_bytes_room(block, writer->spec.budget, skep_cells_total(columns, n_fields), error);
    if (!at)
        return false;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        for (uint32_t i = 0; i < n_fields; i++)
            at = skep_copy_cells(at, &columns[i], row, 1);
        block->size = (size_t)(at - (uint8_t *)block->buffer.data);
        if (++writer->n_rows >= BLOCK_BYTES || block->size >= BLOCK_BYTES) {
            if (!write_block(writer, error))
                return false;
            at = block->buffer.data;
        }
    }
    return true;
}

bool skep_avro_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    bool ok = write_block(writer, error);
    skep_bytes_clear(&writer->block);
    skep_bytes_clear(&writer->compressed);
    return ok;
}
