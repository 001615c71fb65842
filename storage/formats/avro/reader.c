/* Reads container files. Moving to a window walks its rows once, which checks them and notes where each
 * wanted field starts; a column is then decoded from those offsets, for the selected rows alone. */
#include "storage/formats/avro/container.h"
#include "storage/formats/avro/decode.h"
#include "storage/formats/avro/wire.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/serde.h"

#include <libdeflate.h>

#define FORMAT_NAME "Avro file"
#define AHEAD_BYTES ((size_t)128 << 10)
#define COUNTING_AHEAD_BYTES 512
#define CHECKSUM_BYTES 4

typedef struct {
    SkepFileIndex base;
    SkepArena *arena;
    const SkepAvroSchema *root; /* a record, perhaps in a union with null */
    const SkepAvroPlan *plan;
    SkepCompression compression;
    uint8_t sync[SKEP_SYNC_BYTES];
    uint64_t start;  /* of the header's sync mark */
    GTimeZone *zone; /* NULL for the session's */
    bool is_hybrid, is_legacy_zone;
} Index;

/* One of the writer's fields. */
typedef struct {
    const SkepAvroSchema *schema, *value; /* with and without its null */
    SkepAvroKind kind;                    /* of the value */
    int value_byte;                       /* that says a nullable field is not null; otherwise -1 */
    uint32_t *offsets;                    /* for each row of the window; shared if nobody wants them */
} Step;

typedef struct {
    SkepReadSpec spec;
    const Index *index;
    SkepAvroDecoder decoder;
    SkepFileCursor cursor;
    uint64_t limit; /* of the range */
    Step *steps;
    SkepBuffer offsets;

    SkepBytes data;        /* SKEP_AVRO_ZEROS, and the blocks that the window touches */
    size_t next;           /* where in it the next row is */
    uint64_t n_rows_left;  /* in the last of those blocks */
    uint64_t block_offset; /* of that block in the file */
    uint32_t n_rows;
    uint64_t block_offsets[SKEP_BATCH_ROWS];
} Reader;

static bool read_long(SkepFileCursor *cursor, int64_t *value, GError **error) {
    const uint8_t *start = skep_cursor_peek(cursor, MIN(SKEP_VARINT_BYTES, skep_cursor_left(cursor)), error);
    if (!start)
        return false;
    const uint8_t *at = start;
    *value = skep_avro_read_long(&at);
    return skep_cursor_skip(cursor, (uint64_t)(at - start), error);
}

/* The header */

static char *read_text(SkepFileCursor *cursor, GError **error) {
    int64_t length;
    const uint8_t *bytes =
        read_long(cursor, &length, error) ? skep_cursor_take(cursor, (uint64_t)length, error) : NULL;
    return bytes ? g_strndup((const char *)bytes, (size_t)length) : NULL;
}

static bool read_metadata(SkepFileCursor *cursor, GHashTable *metadata, GError **error) {
    const uint8_t *magic = skep_cursor_take(cursor, SKEP_AVRO_MAGIC_BYTES, error);
    if (!magic)
        return false;
    if (memcmp(magic, SKEP_AVRO_MAGIC, SKEP_AVRO_MAGIC_BYTES) != 0)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "%s is not an Avro file", cursor->file->path);
    for (int64_t count = 1, n_bytes; count != 0;) {
        if (!read_long(cursor, &count, error) || (count < 0 && !read_long(cursor, &n_bytes, error)))
            return false;
        for (uint64_t left = (uint64_t)skep_magnitude(count); left > 0; left--) {
            g_autofree char *key = read_text(cursor, error);
            char *value = key ? read_text(cursor, error) : NULL;
            if (!value)
                return false;
            g_hash_table_replace(metadata, g_steal_pointer(&key), value);
        }
    }
    return true;
}

static bool is_true(const char *text, bool otherwise) {
    return text ? g_ascii_strcasecmp(text, "true") == 0 : otherwise;
}

/* What the file does not say of its dates and times, settings do. */
static bool settle_time(Index *index, const SkepLayout *layout, GHashTable *metadata, GError **error) {
    const char *zone = g_hash_table_lookup(metadata, SKEP_AVRO_ZONE_KEY);
    index->is_hybrid = !is_true(g_hash_table_lookup(metadata, SKEP_AVRO_PROLEPTIC_KEY),
                                skep_layout_flag(layout, SKEP_AVRO_PROLEPTIC_DEFAULT_KEY, false));
    index->is_legacy_zone = is_true(g_hash_table_lookup(metadata, SKEP_AVRO_LEGACY_ZONE_KEY),
                                    !zone && skep_layout_flag(layout, SKEP_AVRO_LEGACY_DEFAULT_KEY, true));
    if (!zone && skep_layout_flag(layout, SKEP_AVRO_SKIP_ZONE_KEY, false))
        zone = "UTC";
    index->zone = zone ? skep_time_zone_find(zone, strlen(zone)) : NULL;
    return !zone || index->zone || skep_fail(error, SKEP_ERROR_CORRUPT, "its time zone is unknown");
}

static bool understand_metadata(Index *index, const SkepLayout *layout, GHashTable *metadata,
                                GError **error) {
    const char *text = g_hash_table_lookup(metadata, SKEP_AVRO_SCHEMA_KEY);
    const char *codec = g_hash_table_lookup(metadata, SKEP_AVRO_CODEC_KEY);
    if (!text)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "it has no schema");
    const SkepAvroSchema *schema = skep_avro_schema_parse(text, strlen(text), index->arena, NULL, error);
    if (!schema)
        return false;
    if (skep_avro_without_null(schema)->kind != SKEP_AVRO_RECORD)
        return skep_fail(error, SKEP_ERROR_DATA, "it holds values of the type %s, not records", schema->name);
    g_autofree char *codec_name = g_utf8_make_valid(codec ? codec : "null", -1);
    index->root = schema;
    return skep_avro_find_codec(codec_name, &index->compression, error) &&
           settle_time(index, layout, metadata, error) &&
           (index->plan = skep_avro_plan_new(layout, skep_avro_without_null(schema), index->arena, error)) !=
               NULL;
}

static bool read_header(Index *index, const SkepLayout *layout, SkepFileCursor *cursor, GError **error) {
    g_autoptr(GHashTable) metadata = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const uint8_t *sync =
        read_metadata(cursor, metadata, error) ? skep_cursor_peek(cursor, SKEP_SYNC_BYTES, error) : NULL;
    if (!sync)
        return false;
    memcpy(index->sync, sync, SKEP_SYNC_BYTES);
    index->start = cursor->offset;
    if (understand_metadata(index, layout, metadata, error))
        return true;
    g_prefix_error(error, FORMAT_NAME " %s: ", cursor->file->path);
    return false;
}

SkepFileIndex *skep_avro_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                   GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    Index *index = skep_arena_new0(arena, Index, 1);
    index->arena = arena;
    SkepBudget budget;
    g_auto(SkepFileCursor) cursor = skep_cursor_for_index(FORMAT_NAME, file, input, &budget);
    if (file->size > 0 && !read_header(index, layout, &cursor, error))
        return NULL;
    skep_index_ranges(&index->base, index->start, file->size, g_steal_pointer(&arena));
    return &index->base;
}

void skep_avro_index_free(SkepFileIndex *index) {
    skep_arena_free(((Index *)index)->arena);
}

/* Rows */

static bool plan_steps(Reader *reader, GError **error) {
    const SkepAvroPlan *plan = reader->index->plan;
    const SkepReadSpec *spec = &reader->spec;
    if (!skep_buffer_reserve(&reader->offsets, spec->budget,
                             ((size_t)spec->n_wanted + 1) * spec->window_rows * sizeof(uint32_t), error))
        return false;
    uint32_t *offsets = reader->offsets.data;
    reader->steps = g_new(Step, plan->writer->n_members);
    for (uint32_t i = 0; i < plan->writer->n_members; i++) {
        const SkepAvroSchema *schema = plan->writer->members[i].schema,
                             *value = skep_avro_without_null(schema);
        reader->steps[i] =
            (Step){schema, value, value->kind, value == schema ? -1 : 2 * !schema->null_branch, offsets};
    }
    for (uint32_t i = 0; i < spec->n_wanted; i++) {
        int source = plan->sources[spec->wanted[i]];
        if (source >= 0)
            reader->steps[source].offsets = offsets + ((size_t)i + 1) * spec->window_rows;
    }
    return true;
}

void skep_avro_reader_close(void *state) {
    Reader *reader = state;
    skep_cursor_clear(&reader->cursor);
    skep_bytes_clear(&reader->data);
    skep_buffer_clear(&reader->offsets);
    g_free(reader->steps);
    g_free(reader);
}

void *skep_avro_reader_open(const SkepReadSpec *spec, GError **error) {
    const Index *index = (const Index *)spec->index;
    Reader *reader = g_new0(Reader, 1);
    reader->spec = *spec;
    reader->index = index;
    reader->decoder.is_hybrid = index->is_hybrid;
    reader->decoder.environment = spec->environment;
    skep_clock_init(&reader->decoder.clock, index->zone ? index->zone : spec->environment->time_zone,
                    index->is_legacy_zone);
    reader->cursor = (SkepFileCursor){FORMAT_NAME,
                                      spec->file,
                                      spec->input,
                                      spec->budget,
                                      .ahead_bytes = spec->n_wanted ? AHEAD_BYTES : COUNTING_AHEAD_BYTES,
                                      .offset = index->start + spec->block * SKEP_RANGE_BYTES};
    reader->limit = reader->cursor.offset + SKEP_RANGE_BYTES;
    reader->next = SKEP_AVRO_ZEROS;
    if (!plan_steps(reader, error) ||
        !skep_bytes_append(&reader->data, spec->budget, (uint8_t[SKEP_AVRO_ZEROS]){0}, SKEP_AVRO_ZEROS,
                           error) ||
        !skep_cursor_find_sync(&reader->cursor, index->sync, reader->limit, error) ||
        (skep_cursor_left(&reader->cursor) > 0 && !skep_cursor_skip(&reader->cursor, SKEP_SYNC_BYTES, error)))
        g_clear_pointer(&reader, skep_avro_reader_close);
    return reader;
}

static bool decompress_block(Reader *reader, uint64_t n_bytes, GError **error) {
    SkepCompression compression = reader->index->compression;
    SkepBytes *data = &reader->data;
    const uint8_t *bytes = skep_cursor_take(&reader->cursor, n_bytes, error);
    if (!bytes)
        return false;
    size_t n_checksum = compression == SKEP_COMPRESSION_SNAPPY ? MIN(CHECKSUM_BYTES, n_bytes) : 0;
    reader->next = data->size;
    if (!skep_decompress_append(compression, bytes, n_bytes - n_checksum, data, reader->spec.budget, error))
        return skep_cursor_blame(&reader->cursor, error);
    if (n_checksum &&
        skep_read_big_u32(bytes + n_bytes - n_checksum) !=
            libdeflate_crc32(0, (uint8_t *)data->buffer.data + reader->next, data->size - reader->next))
        return skep_cursor_fail(&reader->cursor, "a block's checksum is wrong", error);
    return skep_cursor_check_window(&reader->cursor, data->size, error);
}

/* A block with no rows is passed over. To count rows, none is decompressed. */
static bool load_block(Reader *reader, GError **error) {
    SkepFileCursor *cursor = &reader->cursor;
    int64_t n_rows, n_bytes;
    reader->block_offset = cursor->offset;
    if (!read_long(cursor, &n_rows, error) || !read_long(cursor, &n_bytes, error))
        return false;
    bool is_bounded =
        reader->index->compression == SKEP_COMPRESSION_NONE && !reader->index->root->takes_no_bytes;
    if (n_rows < 0 || n_rows > (is_bounded ? n_bytes : INT32_MAX))
        return skep_cursor_fail(cursor, "a block's number of rows is wrong", error);
    reader->n_rows_left = (uint64_t)n_rows;
    return (reader->spec.n_wanted > 0 ? decompress_block(reader, (uint64_t)n_bytes, error)
                                      : skep_cursor_skip(cursor, (uint64_t)n_bytes, error)) &&
           skep_cursor_pass_sync(cursor, reader->index->sync, error);
}

/* Gives where the rows end, or NULL if they are malformed. */
static const uint8_t *walk_rows(const Reader *reader, uint32_t n_rows) {
    const uint8_t *bytes = reader->data.buffer.data, *at = bytes + reader->next,
                  *end = bytes + reader->data.size;
    const Step *steps = reader->steps, *last_step = steps + reader->index->plan->writer->n_members;
    int root_null = reader->index->root->null_branch;
    for (size_t row = reader->n_rows, last_row = row + n_rows; row < last_row; row++) {
        if (root_null >= 0 && (at == end || *at++ != 2 * !root_null))
            return NULL;
        for (const Step *step = steps; step < last_step; step++) {
            step->offsets[row] = (uint32_t)(at - bytes);
            if (*at == step->value_byte)
                at = at < end ? skep_avro_skip(step->kind, step->value, at + 1, end, 0) : NULL;
            else
                at = skep_avro_skip(step->schema->kind, step->schema, at, end, 0);
            if (!at)
                return NULL;
        }
    }
    return at;
}

static bool take_rows(Reader *reader, uint32_t n_rows, GError **error) {
    reader->n_rows_left -= n_rows;
    if (reader->spec.n_wanted > 0) {
        const uint8_t *end = walk_rows(reader, n_rows);
        reader->next = end ? (size_t)(end - (const uint8_t *)reader->data.buffer.data) : 0;
        if (!end || (reader->n_rows_left == 0 && reader->next != reader->data.size))
            return skep_cursor_fail(&reader->cursor, "a block does not hold the rows that it should", error);
    }
    while (n_rows-- > 0)
        reader->block_offsets[reader->n_rows++] = reader->block_offset;
    return true;
}

bool skep_avro_reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    SkepFileCursor *cursor = &reader->cursor;
    if (reader->n_rows_left < reader->spec.window_rows) {
        skep_bytes_drop(&reader->data, SKEP_AVRO_ZEROS, reader->next);
        reader->next = SKEP_AVRO_ZEROS;
    }
    for (reader->n_rows = 0; reader->n_rows < reader->spec.window_rows;) {
        if (reader->n_rows_left == 0) {
            if (skep_cursor_left(cursor) == 0 || cursor->offset - SKEP_SYNC_BYTES >= reader->limit)
                break;
            if (!load_block(reader, error))
                return false;
        }
        if (!take_rows(reader, (uint32_t)MIN(reader->n_rows_left, reader->spec.window_rows - reader->n_rows),
                       error))
            return false;
    }
    *n_rows = reader->n_rows;
    return true;
}

const SkepVector *skep_avro_reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                        SkepArena *arena, GError **error) {
    Reader *reader = state;
    const SkepAvroPlan *plan = reader->index->plan;
    const uint32_t *offsets = plan->sources[field] < 0 ? NULL : reader->steps[plan->sources[field]].offsets;
    const uint8_t *bytes = reader->data.buffer.data;
    uint32_t n_rows = selection ? selection->n_rows : reader->n_rows;
    SkepAvroValues values = {bytes, bytes + reader->data.size, skep_arena_array(arena, uint32_t, n_rows),
                             n_rows};
    for (uint32_t i = 0; i < n_rows; i++)
        values.offsets[i] = offsets ? offsets[selection ? selection->rows[i] : i] : SKEP_AVRO_ZEROS;
    const SkepVector *vector =
        skep_avro_decode(&reader->decoder, plan->children[field], values, arena, error);
    if (!vector)
        g_prefix_error(error, "Column %s cannot be read from the " FORMAT_NAME " %s: ",
                       reader->spec.layout->fields[field].name, reader->spec.file->path);
    return vector;
}

const SkepVector *skep_avro_reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    return skep_vector_take(
        arena, skep_vector_wrap(arena, SKEP_PHYS_I64, reader->n_rows, reader->block_offsets), selection);
}
