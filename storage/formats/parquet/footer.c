/* Reads FileMetaData. The numbers in each `switch` are the field ids of the specification's parquet.thrift.
 */
#include "storage/formats/parquet/footer.h"

#include "common/datetime.h"
#include "storage/formats/parquet/options.h"

#define TAIL_BYTES 8 /* the footer's length, and the magic */
#define MAX_FOOTER_BYTES (1U << 30)
#define MAX_BLOCK_ROWS INT32_MAX

/* The values of the keys that say how times are counted. */
typedef struct {
    SkepCompactBinary zone, legacy_zone, proleptic, spark, spark_hybrid_dates, spark_hybrid_int96;
} TimeKeys;

typedef struct {
    SkepCompactReader reader;
    const SkepLayout *layout;
    SkepParquetIndex *index;
    uint64_t data_end;
    GPtrArray *leaves;
    GArray *chunks, *block_rows, *block_bytes, *block_offsets;
    bool has_schema, has_row_groups, is_external;
    bool is_from_java;
    TimeKeys keys;
} Parser;

static void require(Parser *parser, bool condition) {
    skep_compact_require(&parser->reader, condition);
}

static bool binary_starts(SkepCompactBinary binary, const char *text) {
    return binary.length >= strlen(text) && memcmp(binary.bytes, text, strlen(text)) == 0;
}

static bool binary_is(SkepCompactBinary binary, const char *text) {
    return binary.length == strlen(text) && binary_starts(binary, text);
}

static void read_schema(Parser *parser) {
    require(parser, !parser->has_schema);
    parser->has_schema = true;
    skep_parquet_schema_read(&parser->index->schema, parser->layout, &parser->reader);
}

static void read_statistics(SkepCompactReader *reader, SkepParquetChunk *chunk) {
    SkepCompactBinary bounds[7] = {0};
    for (int id = skep_compact_struct(reader); skep_compact_next(reader, &id);) {
        if (id == 1 || id == 2 || id == 5 || id == 6)
            bounds[id] = skep_compact_binary(reader);
        else if (id == 3 || id == 4)
            *(id == 3 ? &chunk->n_nulls : &chunk->n_distinct) = skep_compact_i64(reader);
        else
            skep_compact_skip(reader);
    }
    chunk->has_legacy_bounds = !bounds[5].bytes || !bounds[6].bytes;
    chunk->max = bounds[chunk->has_legacy_bounds ? 1 : 5];
    chunk->min = bounds[chunk->has_legacy_bounds ? 2 : 6];
}

/* Reads ColumnMetaData, and returns the number of values. `column` is NULL if no field reads it. */
static int64_t read_chunk(Parser *parser, const SkepParquetColumn *column, SkepParquetChunk *chunk) {
    SkepCompactReader *reader = &parser->reader;
    int64_t n_values = -1;
    uint64_t dictionary_offset = 0;
    for (int id = skep_compact_struct(reader); skep_compact_next(reader, &id);) {
        if (id == 1 && column)
            require(parser, skep_compact_i32(reader) == (int32_t)column->physical);
        else if (id == 4)
            chunk->codec = skep_compact_i32(reader);
        else if (id == 5)
            n_values = skep_compact_i64(reader);
        else if (id == 7)
            chunk->n_bytes = (uint64_t)skep_compact_i64(reader);
        else if (id == 9 || id == 11)
            *(id == 9 ? &chunk->offset : &dictionary_offset) = (uint64_t)skep_compact_i64(reader);
        else if (id == 12 && column)
            read_statistics(reader, chunk);
        else if (id == 14)
            chunk->filter_offset = (uint64_t)skep_compact_i64(reader);
        else
            skep_compact_skip(reader);
    }
    if (dictionary_offset > 0 && dictionary_offset < chunk->offset) /* some writers say 0 for none */
        chunk->offset = dictionary_offset;
    return n_values;
}

typedef struct {
    int64_t n_rows;
    int64_t n_values; /* of each flat column; -1 until one is seen */
    uint64_t offset, n_bytes;
    bool has_columns, is_misplaced;
} RowGroup;

static void read_group_columns(Parser *parser, RowGroup *group) {
    SkepCompactReader *reader = &parser->reader;
    require(parser, !group->has_columns && skep_compact_structs(reader) == parser->leaves->len);
    group->has_columns = true;
    for (guint leaf = 0; leaf < parser->leaves->len && !reader->failed; leaf++) {
        const SkepParquetColumn *column = parser->leaves->pdata[leaf];
        SkepParquetChunk chunk = {.n_nulls = -1, .n_distinct = -1};
        int64_t n_values = -1;
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1)
                parser->is_external |= skep_compact_binary(reader).length > 0;
            else if (id == 3)
                n_values = read_chunk(parser, column, &chunk);
            else if (id == 4 || id == 6)
                (id == 4 ? &chunk.offset_index : &chunk.column_index)->offset =
                    (uint64_t)skep_compact_i64(reader);
            else if (id == 5 || id == 7)
                (id == 5 ? &chunk.offset_index : &chunk.column_index)->n_bytes =
                    (uint32_t)skep_compact_i32(reader);
            else
                skep_compact_skip(reader);
        }
        if (leaf == 0)
            group->offset = chunk.offset;
        group->n_bytes += MIN(chunk.n_bytes, parser->data_end);
        if (!column)
            continue;
        require(parser, n_values >= 0 && n_values <= MAX_BLOCK_ROWS);
        chunk.n_levels = (uint32_t)n_values;
        if (column->max_repetition == 0) {
            require(parser, group->n_values < 0 || group->n_values == n_values);
            group->n_values = n_values;
        }
        group->is_misplaced |= chunk.offset < SKEP_PARQUET_MAGIC_BYTES || chunk.offset > parser->data_end ||
                               chunk.n_bytes > parser->data_end - chunk.offset;
        g_array_append_val(parser->chunks, chunk);
    }
}

static void read_row_groups(Parser *parser) {
    SkepCompactReader *reader = &parser->reader;
    require(parser, parser->has_schema);
    parser->has_row_groups = true;
    for (uint32_t n_left = skep_compact_structs(reader); n_left > 0 && !reader->failed; n_left--) {
        RowGroup group = {.n_rows = -1, .n_values = -1};
        guint n_chunks = parser->chunks->len;
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1)
                read_group_columns(parser, &group);
            else if (id == 3)
                group.n_rows = skep_compact_i64(reader);
            else
                skep_compact_skip(reader);
        }
        if (group.n_rows == 0 && group.n_values <= 0) {
            g_array_set_size(parser->chunks, n_chunks);
            continue;
        }
        require(parser, group.has_columns && !group.is_misplaced && group.n_rows > 0 &&
                            group.n_rows <= MAX_BLOCK_ROWS &&
                            (group.n_values < 0 || group.n_values == group.n_rows));
        g_array_append_val(parser->block_rows, group.n_rows);
        g_array_append_val(parser->block_bytes, group.n_bytes);
        g_array_append_val(parser->block_offsets, group.offset);
    }
}

static void read_key_values(Parser *parser) {
    TimeKeys *keys = &parser->keys;
    const struct {
        const char *key;
        SkepCompactBinary *value;
    } wanted[] = {{SKEP_PARQUET_TIME_ZONE_KEY, &keys->zone},
                  {SKEP_PARQUET_LEGACY_ZONE_KEY, &keys->legacy_zone},
                  {SKEP_PARQUET_PROLEPTIC_KEY, &keys->proleptic},
                  {SKEP_PARQUET_SPARK_KEY, &keys->spark},
                  {SKEP_PARQUET_SPARK_HYBRID_DATES_KEY, &keys->spark_hybrid_dates},
                  {SKEP_PARQUET_SPARK_HYBRID_INT96_KEY, &keys->spark_hybrid_int96}};
    SkepCompactReader *reader = &parser->reader;
    for (uint32_t n_left = skep_compact_structs(reader); n_left > 0 && !reader->failed; n_left--) {
        SkepCompactBinary key = {0}, value = {(const uint8_t *)"", 0};
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1 || id == 2)
                *(id == 1 ? &key : &value) = skep_compact_binary(reader);
            else
                skep_compact_skip(reader);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
            if (binary_is(key, wanted[i].key))
                *wanted[i].value = value;
        }
    }
}

static void read_column_orders(Parser *parser) {
    SkepCompactReader *reader = &parser->reader;
    uint32_t n_orders = skep_compact_structs(reader);
    for (uint32_t leaf = 0; leaf < n_orders && !reader->failed; leaf++) {
        reader->type = SKEP_COMPACT_STRUCT;
        bool is_by_type = skep_compact_choice(reader) == 1;
        SkepParquetColumn *column = leaf < parser->leaves->len ? parser->leaves->pdata[leaf] : NULL;
        if (column)
            column->is_ordered = is_by_type;
    }
}

/* Spark compares its versions as text too. */
static bool is_from_spark_since(const Parser *parser, const char *version) {
    SkepCompactBinary spark = parser->keys.spark;
    return spark.length >= strlen(version) && memcmp(spark.bytes, version, strlen(version)) >= 0;
}

/* The Java library's users store INT96 in UTC and count old days in the Julian calendar, unless they say
 * otherwise. Other writers store the wall clock, and never had that calendar. */
static void settle_times(const Parser *parser) {
    const TimeKeys *keys = &parser->keys;
    SkepParquetReadOptions options = skep_parquet_read_options(parser->layout);
    if (keys->zone.length > 0)
        parser->index->writer_zone = skep_time_zone_find((const char *)keys->zone.bytes, keys->zone.length);
    parser->index->has_legacy_zone = keys->legacy_zone.bytes
                                         ? binary_is(keys->legacy_zone, "true")
                                         : !keys->zone.bytes && options.assumes_legacy_zone;
    bool has_hybrid_int96 =
        keys->spark_hybrid_int96.bytes ||
        (parser->is_from_java && !is_from_spark_since(parser, SKEP_PARQUET_SPARK_WITH_KEYS));
    bool has_hybrid_dates =
        keys->spark_hybrid_dates.bytes ||
        (parser->is_from_java && options.assumes_hybrid_dates && !is_from_spark_since(parser, "3"));
    if (keys->proleptic.bytes)
        has_hybrid_dates = !binary_is(keys->proleptic, "true");
    for (guint leaf = 0; leaf < parser->leaves->len; leaf++) {
        SkepParquetColumn *column = parser->leaves->pdata[leaf];
        if (column && column->physical == SKEP_PARQUET_INT96) {
            column->is_instant = parser->is_from_java || options.shifts_all_int96;
            column->is_hybrid = has_hybrid_int96;
        } else if (column && column->type == skep_type(SKEP_TYPE_DATE)) {
            column->is_hybrid = has_hybrid_dates;
        }
    }
}

static bool fail_damaged(const char *path, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "Parquet file %s has a damaged footer", path);
}

static bool parse(const SkepLayout *layout, SkepParquetIndex *index, uint32_t footer_bytes, uint64_t data_end,
                  const char *path, GError **error) {
    Parser parser = {
        .reader = {.at = index->footer, .end = index->footer + footer_bytes},
        .layout = layout,
        .index = index,
        .data_end = data_end,
        .leaves = index->schema.leaves,
        .chunks = g_array_new(false, false, sizeof(SkepParquetChunk)),
        .block_rows = g_array_new(false, false, sizeof(int64_t)),
        .block_bytes = g_array_new(false, false, sizeof(uint64_t)),
        .block_offsets = g_array_new(false, false, sizeof(uint64_t)),
    };
    for (int id = 0; skep_compact_next(&parser.reader, &id);) {
        if (id == 2)
            read_schema(&parser);
        else if (id == 4)
            read_row_groups(&parser);
        else if (id == 5)
            read_key_values(&parser);
        else if (id == 6)
            parser.is_from_java = binary_starts(skep_compact_binary(&parser.reader), SKEP_PARQUET_JAVA);
        else if (id == 7)
            read_column_orders(&parser);
        else
            skep_compact_skip(&parser.reader);
    }
    settle_times(&parser);

    index->base.n_blocks = parser.block_rows->len;
    index->base.memory_bytes += footer_bytes + parser.chunks->len * sizeof(SkepParquetChunk) +
                                parser.block_rows->len * (sizeof(int64_t) + 2 * sizeof(uint64_t));
    index->chunks = (void *)g_array_free(parser.chunks, false);
    index->base.block_bytes = (void *)g_array_free(parser.block_bytes, false);
    index->block_offsets = (void *)g_array_free(parser.block_offsets, false);
    if (index->base.n_blocks > 0) {
        g_free((void *)index->base.block_rows);
        index->base.block_rows = g_array_steal(parser.block_rows, NULL);
    }
    g_array_unref(parser.block_rows);

    if (parser.reader.failed || !parser.has_row_groups)
        return fail_damaged(path, error);
    if (parser.is_external)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Parquet file %s keeps its columns in other files",
                         path);
    return true;
}

/* The caller frees `*footer`, even if it fails. */
static bool load_footer(const SkepFileStatus *file, SkepInput *input, uint8_t **footer, uint32_t *n_bytes,
                        GError **error) {
    uint8_t tail[TAIL_BYTES] = {0};
    if (file->size >= SKEP_PARQUET_MAGIC_BYTES + TAIL_BYTES &&
        !skep_input_read(input, file->size - TAIL_BYTES, tail, TAIL_BYTES, error))
        return false;
    if (memcmp(tail + 4, "PARE", SKEP_PARQUET_MAGIC_BYTES) == 0)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "Parquet file %s is encrypted, which is not supported", file->path);
    if (memcmp(tail + 4, SKEP_PARQUET_MAGIC, SKEP_PARQUET_MAGIC_BYTES) != 0)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "%s is not a Parquet file, or has lost its end",
                         file->path);
    uint32_t footer_bytes = skep_read_u32(tail);
    if (footer_bytes > MIN(file->size - SKEP_PARQUET_MAGIC_BYTES - TAIL_BYTES, MAX_FOOTER_BYTES))
        return skep_fail(error, SKEP_ERROR_CORRUPT, "Parquet file %s claims a footer of %u bytes", file->path,
                         footer_bytes);
    *n_bytes = footer_bytes;
    if (!(*footer = g_try_malloc(footer_bytes + SKEP_PADDING_BYTES)))
        return skep_fail(error, SKEP_ERROR_MEMORY, "No memory for the footer of Parquet file %s", file->path);
    return skep_input_read(input, file->size - TAIL_BYTES - footer_bytes, *footer, footer_bytes, error);
}

static bool read_footer(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                        SkepParquetIndex *index, GError **error) {
    uint32_t n_bytes;
    return load_footer(file, input, &index->footer, &n_bytes, error) &&
           parse(layout, index, n_bytes, file->size - TAIL_BYTES - n_bytes, file->path, error);
}

bool skep_parquet_read_fields(const SkepFileStatus *file, SkepInput *input, SkepArena *arena,
                              uint32_t *n_fields, SkepField **fields, GError **error) {
    g_autofree uint8_t *footer = NULL;
    uint32_t n_bytes;
    if (!load_footer(file, input, &footer, &n_bytes, error))
        return false;
    SkepCompactReader reader = {.at = footer, .end = footer + n_bytes};
    *fields = NULL;
    for (int id = 0; !*fields && skep_compact_next(&reader, &id);) {
        if (id == 2)
            *fields = skep_parquet_schema_describe(&reader, arena, n_fields);
        else
            skep_compact_skip(&reader);
    }
    return *fields || fail_damaged(file->path, error);
}

SkepFileIndex *skep_parquet_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                      GError **error) {
    SkepParquetIndex *index = g_new0(SkepParquetIndex, 1);
    index->base.block_rows = g_new0(int64_t, 1); /* rows can be counted even if there are none */
    skep_parquet_schema_init(&index->schema, layout);
    /* Hadoop jobs leave empty files for tasks with no output. */
    if (file->size > 0 && !read_footer(layout, file, input, index, error)) {
        skep_parquet_index_free(&index->base);
        return NULL;
    }
    index->base.memory_bytes += sizeof *index + index->schema.memory_bytes;
    return &index->base;
}

void skep_parquet_index_free(SkepFileIndex *base) {
    SkepParquetIndex *index = (SkepParquetIndex *)base;
    if (!index)
        return;
    g_free((void *)base->block_rows);
    g_free((void *)base->block_bytes);
    skep_parquet_schema_clear(&index->schema);
    g_free(index->chunks);
    g_free(index->block_offsets);
    g_free(index->footer);
    g_free(index);
}
