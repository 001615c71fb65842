/* Reads FileMetaData. The numbers in each `switch` are the field ids of the specification's parquet.thrift.
 */
#include "storage/formats/parquet/footer.h"

#include "common/datetime.h"

#define TAIL_BYTES 8 /* the footer's length, and the magic */
#define MAX_FOOTER_BYTES (1U << 30)
#define MAX_BLOCK_ROWS INT32_MAX
#define NO_FIELD UINT32_MAX

typedef struct {
    SkepCompactBinary name;
    int32_t physical, length, repetition, n_children, converted, precision, scale;
    int logical;
    bool is_unsigned, is_instant;
    int64_t nanos_per_unit;
} Element;

typedef struct {
    SkepCompactReader reader;
    const SkepLayout *layout;
    SkepParquetIndex *index;
    uint64_t data_end;
    GArray *leaf_fields; /* for each leaf of the schema, the field that reads it or NO_FIELD */
    GArray *chunks, *block_rows, *block_bytes;
    bool has_schema, has_row_groups, is_external;
    bool is_from_java, has_hybrid_dates, has_hybrid_int96;
} Parser;

static void require(Parser *parser, bool condition) {
    if (!condition)
        parser->reader = (SkepCompactReader){.failed = true};
}

static bool binary_starts(SkepCompactBinary binary, const char *text) {
    return binary.length >= strlen(text) && memcmp(binary.bytes, text, strlen(text)) == 0;
}

static bool binary_is(SkepCompactBinary binary, const char *text) {
    return binary.length == strlen(text) && binary_starts(binary, text);
}

/* The id of the member of a union whose members are empty. */
static int read_choice(SkepCompactReader *reader) {
    int id = skep_compact_struct(reader);
    while (skep_compact_next(reader, &id))
        skep_compact_skip(reader);
    return id;
}

static void read_logical_type(SkepCompactReader *reader, Element *element) {
    static const int64_t nanos_per_unit[] = {0, 1000000, 1000, 1};
    for (int kind = skep_compact_struct(reader); skep_compact_next(reader, &kind);) {
        element->logical = kind;
        for (int id = skep_compact_struct(reader); skep_compact_next(reader, &id);) {
            if (kind == SKEP_PARQUET_LOGICAL_DECIMAL && id <= 2) {
                *(id == 1 ? &element->scale : &element->precision) = skep_compact_i32(reader);
            } else if (kind == SKEP_PARQUET_LOGICAL_TIMESTAMP && id == 1) {
                element->is_instant = skep_compact_bool(reader);
            } else if (kind == SKEP_PARQUET_LOGICAL_TIMESTAMP && id == 2) {
                unsigned unit = (unsigned)read_choice(reader);
                element->nanos_per_unit = unit < G_N_ELEMENTS(nanos_per_unit) ? nanos_per_unit[unit] : 0;
            } else if (kind == SKEP_PARQUET_LOGICAL_INTEGER && id == 2) {
                element->is_unsigned = !skep_compact_bool(reader);
            } else {
                skep_compact_skip(reader);
            }
        }
    }
}

static void adopt_converted_type(Element *element) {
    int converted = element->converted;
    if (converted == SKEP_PARQUET_CONVERTED_DECIMAL) {
        element->logical = SKEP_PARQUET_LOGICAL_DECIMAL;
    } else if (converted == SKEP_PARQUET_CONVERTED_DATE) {
        element->logical = SKEP_PARQUET_LOGICAL_DATE;
    } else if (converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MILLIS ||
               converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MICROS) {
        element->logical = SKEP_PARQUET_LOGICAL_TIMESTAMP;
        element->is_instant = true;
        element->nanos_per_unit = converted == SKEP_PARQUET_CONVERTED_TIMESTAMP_MILLIS ? 1000000 : 1000;
    }
    element->is_unsigned =
        converted >= SKEP_PARQUET_CONVERTED_UINT_8 && converted <= SKEP_PARQUET_CONVERTED_UINT_64;
}

static Element read_element(SkepCompactReader *reader) {
    Element element = {.physical = -1, .converted = SKEP_PARQUET_CONVERTED_NONE};
    int32_t *const numbers[] = {
        [1] = &element.physical,  [2] = &element.length, [3] = &element.repetition, [5] = &element.n_children,
        [6] = &element.converted, [7] = &element.scale,  [8] = &element.precision,
    };
    for (int id = 0; skep_compact_next(reader, &id);) {
        if ((unsigned)id < G_N_ELEMENTS(numbers) && numbers[id])
            *numbers[id] = skep_compact_i32(reader);
        else if (id == 4)
            element.name = skep_compact_binary(reader);
        else if (id == 10)
            read_logical_type(reader, &element);
        else
            skep_compact_skip(reader);
    }
    if (!element.logical)
        adopt_converted_type(&element);
    return element;
}

/* Decimals get the greatest precision, because nothing makes a writer keep to the one that it declares. */
static const SkepType *stored_type(const Element *element, const SkepType *field_type) {
    static const SkepTypeKind plain_kinds[] = {
        SKEP_TYPE_BOOLEAN, SKEP_TYPE_INT,    SKEP_TYPE_BIGINT, SKEP_TYPE_TIMESTAMP,
        SKEP_TYPE_FLOAT,   SKEP_TYPE_DOUBLE, SKEP_TYPE_STRING, SKEP_TYPE_STRING,
    };
    SkepTypeKind kind = plain_kinds[element->physical];
    if (element->logical == SKEP_PARQUET_LOGICAL_UNKNOWN)
        return skep_type(SKEP_TYPE_VOID);
    if (element->logical == SKEP_PARQUET_LOGICAL_DECIMAL) {
        bool is_held = (kind == SKEP_TYPE_INT || kind == SKEP_TYPE_BIGINT || kind == SKEP_TYPE_STRING) &&
                       element->scale >= 0 && MAX(element->scale, element->precision) <= SKEP_MAX_PRECISION;
        return is_held ? skep_type_decimal(SKEP_MAX_PRECISION, element->scale) : NULL;
    }
    if (element->logical == SKEP_PARQUET_LOGICAL_TIMESTAMP)
        return kind == SKEP_TYPE_BIGINT && element->nanos_per_unit ? skep_type(SKEP_TYPE_TIMESTAMP) : NULL;
    if (element->logical == SKEP_PARQUET_LOGICAL_DATE)
        return kind == SKEP_TYPE_INT ? skep_type(SKEP_TYPE_DATE) : NULL;
    if (element->is_unsigned && kind == SKEP_TYPE_INT)
        return skep_type(SKEP_TYPE_BIGINT);
    if (element->is_unsigned && kind == SKEP_TYPE_BIGINT)
        return skep_type_decimal(SKEP_MAX_PRECISION, 0);
    if (kind == SKEP_TYPE_INT && field_type->kind == SKEP_TYPE_DATE)
        return field_type;
    return skep_type(kind);
}

static void describe_column(Parser *parser, SkepParquetColumn *column, const Element *element) {
    static const uint8_t value_bytes[] = {0, 4, 8, 12, 4, 8, 0};
    bool is_fixed = element->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY;
    require(parser, (uint32_t)element->physical <= SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY &&
                        (uint32_t)element->repetition <= SKEP_PARQUET_OPTIONAL &&
                        (!is_fixed || element->length > 0));
    if (parser->reader.failed)
        return;
    column->slot = parser->index->n_slots++;
    column->physical = element->physical;
    column->value_bytes = is_fixed ? (uint32_t)element->length : value_bytes[element->physical];
    column->max_definition = element->repetition == SKEP_PARQUET_OPTIONAL;
    column->type = stored_type(element, column->field_type);
    column->is_unsigned = element->is_unsigned;
    column->is_instant = element->is_instant;
    column->nanos_per_unit = element->nanos_per_unit;
}

static char *fold_name(const char *name, size_t length) {
    return g_utf8_validate_len(name, length, NULL) ? g_utf8_strdown(name, (gssize)length)
                                                   : g_strndup(name, length);
}

/* Fields by name. NULL if they are matched by position. */
static GHashTable *index_fields(const SkepLayout *layout) {
    const char *by_position = skep_layout_property(layout, SKEP_PARQUET_BY_POSITION);
    if (by_position && g_ascii_strcasecmp(by_position, "true") == 0)
        return NULL;
    GHashTable *fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const SkepField *field = layout->fields; field < layout->fields + layout->n_fields; field++)
        g_hash_table_insert(fields, fold_name(field->name, strlen(field->name)), (void *)field);
    return fields;
}

static uint32_t match_field(const SkepLayout *layout, GHashTable *fields, const Element *element,
                            uint32_t position) {
    if (!fields)
        return position < layout->n_fields ? position : NO_FIELD;
    g_autofree char *name =
        fold_name(element->name.length ? (const char *)element->name.bytes : "", element->name.length);
    const SkepField *field = g_hash_table_lookup(fields, name);
    return field ? (uint32_t)(field - layout->fields) : NO_FIELD;
}

static bool is_leaf(const Element *element) {
    return element->n_children == 0 && element->physical >= 0;
}

/* The schema is a tree in depth-first order. Of names that differ only in case, the first is taken. */
static void read_schema(Parser *parser) {
    SkepCompactReader *reader = &parser->reader;
    require(parser, !parser->has_schema);
    parser->has_schema = true;
    g_autoptr(GHashTable) fields = index_fields(parser->layout);
    int64_t n_elements = skep_compact_structs(reader), n_below = 0, position = 0;
    int64_t n_columns = n_elements > 0 ? read_element(reader).n_children : -1;
    for (int64_t i = 1; i < n_elements && !reader->failed; i++) {
        Element element = read_element(reader);
        require(parser, element.n_children >= 0);
        uint32_t field = NO_FIELD;
        if (n_below > 0)
            n_below--;
        else
            field = match_field(parser->layout, fields, &element, (uint32_t)position++);
        n_below += element.n_children;

        uint32_t leaf_field = NO_FIELD;
        SkepParquetColumn *column = field == NO_FIELD ? NULL : &parser->index->columns[field];
        if (column && !column->is_present) {
            column->is_present = true;
            column->is_nested = !is_leaf(&element) || element.repetition == SKEP_PARQUET_REPEATED;
            if (!column->is_nested) {
                describe_column(parser, column, &element);
                leaf_field = field;
            }
        }
        if (is_leaf(&element))
            g_array_append_val(parser->leaf_fields, leaf_field);
    }
    require(parser, n_below == 0 && position == n_columns);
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
    uint64_t n_bytes;
    bool has_columns, is_misplaced;
} RowGroup;

static void read_group_columns(Parser *parser, RowGroup *group) {
    SkepCompactReader *reader = &parser->reader;
    require(parser, !group->has_columns && skep_compact_structs(reader) == parser->leaf_fields->len);
    group->has_columns = true;
    for (guint leaf = 0; leaf < parser->leaf_fields->len && !reader->failed; leaf++) {
        uint32_t field = g_array_index(parser->leaf_fields, uint32_t, leaf);
        const SkepParquetColumn *column = field == NO_FIELD ? NULL : &parser->index->columns[field];
        SkepParquetChunk chunk = {.n_nulls = -1, .n_distinct = -1};
        int64_t n_values = -1;
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1)
                parser->is_external |= skep_compact_binary(reader).length > 0;
            else if (id == 3)
                n_values = read_chunk(parser, column, &chunk);
            else
                skep_compact_skip(reader);
        }
        group->n_bytes += MIN(chunk.n_bytes, parser->data_end);
        if (!column)
            continue;
        require(parser, n_values >= 0 && (group->n_values < 0 || group->n_values == n_values));
        group->n_values = n_values;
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
    }
}

static void read_key_values(Parser *parser) {
    SkepCompactReader *reader = &parser->reader;
    for (uint32_t n_left = skep_compact_structs(reader); n_left > 0 && !reader->failed; n_left--) {
        SkepCompactBinary key = {0}, value = {0};
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1 || id == 2)
                *(id == 1 ? &key : &value) = skep_compact_binary(reader);
            else
                skep_compact_skip(reader);
        }
        if (binary_is(key, SKEP_PARQUET_TIME_ZONE_KEY) && value.length > 0)
            parser->index->writer_zone = skep_time_zone_find((const char *)value.bytes, value.length);
        parser->has_hybrid_dates |=
            (binary_is(key, SKEP_PARQUET_PROLEPTIC_KEY) && binary_is(value, "false")) ||
            binary_is(key, "org.apache.spark.legacyDateTime");
        parser->has_hybrid_int96 |=
            binary_is(key, SKEP_PARQUET_TIME_ZONE_KEY) || binary_is(key, "org.apache.spark.legacyINT96");
    }
}

static void read_column_orders(Parser *parser) {
    SkepCompactReader *reader = &parser->reader;
    uint32_t n_orders = skep_compact_structs(reader);
    for (uint32_t leaf = 0; leaf < n_orders && !reader->failed; leaf++) {
        reader->type = SKEP_COMPACT_STRUCT;
        bool is_by_type = read_choice(reader) == 1;
        uint32_t field =
            leaf < parser->leaf_fields->len ? g_array_index(parser->leaf_fields, uint32_t, leaf) : NO_FIELD;
        if (field != NO_FIELD)
            parser->index->columns[field].is_ordered = is_by_type;
    }
}

/* The Java library's users store INT96 in UTC; other writers store the wall clock. */
static void settle_calendars(const Parser *parser) {
    for (uint32_t field = 0; field < parser->layout->n_fields; field++) {
        SkepParquetColumn *column = &parser->index->columns[field];
        if (column->physical == SKEP_PARQUET_INT96) {
            column->is_instant = parser->is_from_java;
            column->is_hybrid = parser->is_from_java && parser->has_hybrid_int96;
        } else if (column->type == skep_type(SKEP_TYPE_DATE)) {
            column->is_hybrid = parser->has_hybrid_dates;
        }
    }
}

static bool parse(const SkepLayout *layout, SkepParquetIndex *index, uint32_t footer_bytes, uint64_t data_end,
                  const char *path, GError **error) {
    g_autoptr(GArray) leaf_fields = g_array_new(false, false, sizeof(uint32_t));
    Parser parser = {
        .reader = {.at = index->footer, .end = index->footer + footer_bytes},
        .layout = layout,
        .index = index,
        .data_end = data_end,
        .leaf_fields = leaf_fields,
        .chunks = g_array_new(false, false, sizeof(SkepParquetChunk)),
        .block_rows = g_array_new(false, false, sizeof(int64_t)),
        .block_bytes = g_array_new(false, false, sizeof(uint64_t)),
    };
    for (int id = 0; skep_compact_next(&parser.reader, &id);) {
        if (id == 2)
            read_schema(&parser);
        else if (id == 4)
            read_row_groups(&parser);
        else if (id == 5)
            read_key_values(&parser);
        else if (id == 6)
            parser.is_from_java = binary_starts(skep_compact_binary(&parser.reader), "parquet-mr");
        else if (id == 7)
            read_column_orders(&parser);
        else
            skep_compact_skip(&parser.reader);
    }
    settle_calendars(&parser);

    index->base.n_blocks = parser.block_rows->len;
    index->base.memory_bytes += footer_bytes + parser.chunks->len * sizeof(SkepParquetChunk) +
                                parser.block_rows->len * (sizeof(int64_t) + sizeof(uint64_t));
    index->chunks = (void *)g_array_free(parser.chunks, false);
    index->base.block_bytes = (void *)g_array_free(parser.block_bytes, false);
    if (index->base.n_blocks > 0) {
        g_free((void *)index->base.block_rows);
        index->base.block_rows = g_array_steal(parser.block_rows, NULL);
    }
    g_array_unref(parser.block_rows);

    if (parser.reader.failed || !parser.has_row_groups)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "Parquet file %s has a damaged footer", path);
    if (parser.is_external)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Parquet file %s keeps its columns in other files",
                         path);
    return true;
}

static bool read_footer(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                        SkepParquetIndex *index, GError **error) {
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
    index->footer = g_try_malloc(footer_bytes + SKEP_PADDING_BYTES);
    if (!index->footer)
        return skep_fail(error, SKEP_ERROR_MEMORY, "No memory for the footer of Parquet file %s", file->path);
    uint64_t data_end = file->size - TAIL_BYTES - footer_bytes;
    return skep_input_read(input, data_end, index->footer, footer_bytes, error) &&
           parse(layout, index, footer_bytes, data_end, file->path, error);
}

SkepFileIndex *skep_parquet_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                      GError **error) {
    SkepParquetIndex *index = g_new0(SkepParquetIndex, 1);
    index->base.block_rows = g_new0(int64_t, 1); /* rows can be counted even if there are none */
    index->base.memory_bytes = sizeof *index + layout->n_fields * sizeof(SkepParquetColumn);
    index->columns = g_new0(SkepParquetColumn, layout->n_fields);
    for (uint32_t field = 0; field < layout->n_fields; field++)
        index->columns[field].field_type = layout->fields[field].type;
    /* Hadoop jobs leave empty files for tasks with no output. */
    if (file->size > 0 && !read_footer(layout, file, input, index, error)) {
        skep_parquet_index_free(&index->base);
        return NULL;
    }
    return &index->base;
}

void skep_parquet_index_free(SkepFileIndex *base) {
    SkepParquetIndex *index = (SkepParquetIndex *)base;
    if (!index)
        return;
    g_free((void *)base->block_rows);
    g_free((void *)base->block_bytes);
    g_free(index->columns);
    g_free(index->chunks);
    g_free(index->footer);
    g_free(index);
}
