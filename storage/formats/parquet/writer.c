/* Stages row groups and writes them, and ends the file with its page indexes and its footer. Field ids are
 * those of the specification's parquet.thrift. */
#include "storage/formats/parquet/writer.h"

#include "storage/formats/parquet/chunk.h"
#include "storage/formats/parquet/compact.h"
#include "storage/formats/parquet/shred.h"

#define GROUP_SHARE_OF_BUDGET 32

/* Where a chunk's descriptions end, among those of all chunks. */
typedef struct {
    size_t ends[SKEP_PARQUET_DESCRIPTIONS];
} Chunk;

typedef struct {
    int64_t n_rows, plain_bytes;
} Group;

typedef struct {
    const SkepLayout *layout;
    SkepParquetWriteOptions options;
    SkepParquetTimes times;
    SkepParquetChunkWriter file;
    GArray *leaves; /* of SkepParquetStaging */
    size_t n_staged_rows;
    GArray *chunks, *groups; /* that are written; the first chunk is an empty one before them all */
    int64_t n_rows;
} Writer;

static SkepParquetStaging *leaf_at(const Writer *writer, uint32_t i) {
    return &g_array_index(writer->leaves, SkepParquetStaging, i);
}

void *skep_parquet_writer_open(const SkepWriteSpec *spec, GError **error) {
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.layout = spec->layout,
                       .times = {.options = &writer->options},
                       .file = {.output = spec->output, .budget = spec->budget},
                       .leaves = g_array_new(false, false, sizeof(SkepParquetStaging)),
                       .chunks = g_array_set_size(g_array_new(false, true, sizeof(Chunk)), 1),
                       .groups = g_array_new(false, false, sizeof(Group))};
    for (int i = 0; i < SKEP_PARQUET_DESCRIPTIONS; i++)
        writer->file.descriptions[i] = g_string_new(NULL);
    SkepParquetWriteOptions *options = &writer->options;
    bool ok = skep_parquet_write_options(spec->layout, options, error);
    options->group_bytes = MIN(options->group_bytes, spec->budget->limit_bytes / GROUP_SHARE_OF_BUDGET);
    options->page_bytes = MIN(options->page_bytes, options->group_bytes);
    skep_clock_init(&writer->times.clock, skep_machine_zone(), options->has_legacy_zone);
    for (uint32_t i = 0; ok && i < spec->layout->n_fields; i++)
        ok = skep_parquet_add_leaves(writer->leaves, &spec->layout->fields[i], options, spec->budget, error);
    if (!ok || !skep_parquet_write_bytes(&writer->file, SKEP_PARQUET_MAGIC, SKEP_PARQUET_MAGIC_BYTES, error))
        g_clear_pointer(&writer, skep_parquet_writer_close);
    return writer;
}

/* Row groups */

static void free_buffers(Writer *writer) {
    skep_bytes_clear(&writer->file.page);
    skep_bytes_clear(&writer->file.compressed);
}

static bool write_group(Writer *writer, SkepArena *arena, GError **error) {
    uint64_t plain_start = writer->file.plain_bytes;
    for (uint32_t i = 0; i < writer->leaves->len; i++) {
        SkepParquetStaging *leaf = leaf_at(writer, i);
        if (!skep_parquet_staging_finish(leaf, arena, error) ||
            !skep_parquet_write_chunk(&writer->file, leaf, error))
            return false;
        skep_parquet_staging_reset(leaf);
        Chunk chunk;
        for (int kind = 0; kind < SKEP_PARQUET_DESCRIPTIONS; kind++)
            chunk.ends[kind] = writer->file.descriptions[kind]->len;
        g_array_append_val(writer->chunks, chunk);
    }
    Group group = {(int64_t)writer->n_staged_rows, (int64_t)(writer->file.plain_bytes - plain_start)};
    g_array_append_val(writer->groups, group);
    writer->n_rows += group.n_rows;
    writer->n_staged_rows = 0;
    free_buffers(writer);
    return true;
}

bool skep_parquet_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    g_autoptr(SkepArena) arena = skep_arena_new();
    return writer->n_staged_rows == 0 || write_group(writer, arena, error);
}

static bool is_full(const Writer *writer) {
    size_t n_bytes = 0;
    for (uint32_t i = 0; i < writer->leaves->len; i++)
        n_bytes += leaf_at(writer, i)->total.n_bytes + leaf_at(writer, i)->total.n_levels;
    return writer->n_staged_rows >= writer->options.group_rows || n_bytes >= writer->options.group_bytes;
}

static bool is_too_large(const Writer *writer, const SkepBatch *batch) {
    size_t n_bytes = 0;
    for (uint32_t i = 0; i < batch->n_columns; i++) {
        size_t column_bytes = skep_parquet_measure(batch->columns[i], batch->arena);
        n_bytes += column_bytes;
        if (column_bytes > writer->options.page_bytes || n_bytes > writer->options.group_bytes)
            return true;
    }
    return false;
}

static bool stage_rows(Writer *writer, const SkepBatch *batch, GError **error) {
    SkepParquetStaging *leaf = leaf_at(writer, 0);
    for (uint32_t i = 0; i < batch->n_columns; i++) {
        SkepArenaMark mark = skep_arena_mark(batch->arena);
        if (!skep_parquet_shred(&leaf, &writer->times, writer->layout->fields[i].type, batch->columns[i],
                                batch->arena, error))
            return false;
        skep_arena_release(batch->arena, mark);
    }
    writer->n_staged_rows += batch->n_rows;
    return !is_full(writer) || write_group(writer, batch->arena, error);
}

/* Pages and row groups end between the parts that are staged, so no part may overfill one. */
bool skep_parquet_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    if (!skep_batch_load_all(batch, error))
        return false;
    SkepBatch *part = skep_batch_new(batch->arena, writer->layout->n_fields, 0);
    for (size_t start = 0, n_wanted = batch->n_rows; start < batch->n_rows;) {
        SkepArenaMark mark = skep_arena_mark(batch->arena);
        size_t room = MIN(writer->options.page_rows, writer->options.group_rows - writer->n_staged_rows);
        n_wanted = MIN(n_wanted, batch->n_rows - start);
        part->n_rows = (uint32_t)MIN(n_wanted, room);
        for (uint32_t i = 0; i < part->n_columns; i++)
            part->columns[i] =
                skep_vector_slice(batch->arena, batch->columns[i], (uint32_t)start, part->n_rows);
        if (part->n_rows > 1 && is_too_large(writer, part)) {
            n_wanted = part->n_rows / 2;
        } else if (stage_rows(writer, part, error)) {
            start += part->n_rows;
            n_wanted *= 2;
        } else {
            return false;
        }
        skep_arena_release(batch->arena, mark);
    }
    return true;
}

/* The footer */

/* Types are described in both the old way and the new. */
static void put_meaning(SkepCompactWriter *out, const SkepType *type, int time_unit) {
    int converted = SKEP_PARQUET_CONVERTED_NONE, logical;
    if (skep_type_is_text(type)) {
        converted = SKEP_PARQUET_CONVERTED_UTF8;
        logical = SKEP_PARQUET_LOGICAL_STRING;
    } else if (type->kind == SKEP_TYPE_DECIMAL) {
        converted = SKEP_PARQUET_CONVERTED_DECIMAL;
        logical = SKEP_PARQUET_LOGICAL_DECIMAL;
    } else if (type->kind == SKEP_TYPE_DATE) {
        converted = SKEP_PARQUET_CONVERTED_DATE;
        logical = SKEP_PARQUET_LOGICAL_DATE;
    } else if (type->kind == SKEP_TYPE_TIMESTAMP && time_unit) { /* the old way has only instants */
        logical = SKEP_PARQUET_LOGICAL_TIMESTAMP;
    } else if (type->kind == SKEP_TYPE_TINYINT || type->kind == SKEP_TYPE_SMALLINT) {
        converted =
            type->kind == SKEP_TYPE_TINYINT ? SKEP_PARQUET_CONVERTED_INT_8 : SKEP_PARQUET_CONVERTED_INT_16;
        logical = SKEP_PARQUET_LOGICAL_INTEGER;
    } else if (type->phys == SKEP_PHYS_LIST) {
        converted = type->kind == SKEP_TYPE_MAP ? SKEP_PARQUET_CONVERTED_MAP : SKEP_PARQUET_CONVERTED_LIST;
        logical = type->kind == SKEP_TYPE_MAP ? SKEP_PARQUET_LOGICAL_MAP : SKEP_PARQUET_LOGICAL_LIST;
    } else {
        return;
    }
    if (converted != SKEP_PARQUET_CONVERTED_NONE)
        skep_compact_put_i32(out, 6, converted);
    if (logical == SKEP_PARQUET_LOGICAL_DECIMAL) {
        skep_compact_put_i32(out, 7, type->scale);
        skep_compact_put_i32(out, 8, type->precision);
    }
    skep_compact_begin(out, 10);
    skep_compact_begin(out, logical);
    if (logical == SKEP_PARQUET_LOGICAL_DECIMAL) {
        skep_compact_put_i32(out, 1, type->scale);
        skep_compact_put_i32(out, 2, type->precision);
    } else if (logical == SKEP_PARQUET_LOGICAL_INTEGER) {
        skep_compact_put_i8(out, 1, (int8_t)(8 * skep_phys_size(type->phys)));
        skep_compact_put_bool(out, 2, true);
    } else if (logical == SKEP_PARQUET_LOGICAL_TIMESTAMP) {
        skep_compact_put_bool(out, 1, false);
        skep_compact_begin(out, 2);
        skep_compact_begin(out, time_unit);
        skep_compact_end(out);
        skep_compact_end(out);
    }
    skep_compact_end(out);
    skep_compact_end(out);
}

/* Writes a column's elements, and returns how many there are. Moves `*leaf` past its leaves. */
static size_t put_column(SkepCompactWriter *out, const char *name, const SkepType *type, bool is_required,
                         const SkepParquetStaging **leaf) {
    bool is_list = type->phys == SKEP_PHYS_LIST;
    int time_unit = (*leaf)->options->time_unit;
    skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
    if (!skep_type_is_nested(type)) {
        const SkepParquetStaging *column = (*leaf)++;
        skep_compact_put_i32(out, 1, column->form.physical);
        if (column->form.physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY)
            skep_compact_put_i32(out, 2, column->form.value_bytes);
    }
    skep_compact_put_i32(out, 3, is_required ? SKEP_PARQUET_REQUIRED : SKEP_PARQUET_OPTIONAL);
    skep_compact_put_string(out, 4, name);
    if (skep_type_is_nested(type))
        skep_compact_put_i32(out, 5, is_list ? 1 : type->n_children);
    put_meaning(out, type, time_unit);
    skep_compact_end(out);
    if (is_list) {
        skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
        skep_compact_put_i32(out, 3, SKEP_PARQUET_REPEATED);
        skep_compact_put_string(out, 4, skep_parquet_repeated_name(type));
        skep_compact_put_i32(out, 5, type->n_children);
        skep_compact_end(out);
    }
    size_t n_elements = 1 + is_list;
    for (uint32_t i = 0; i < type->n_children; i++)
        n_elements += put_column(out, skep_parquet_child_name(type, i), type->children[i],
                                 skep_parquet_is_required(type, i), leaf);
    return n_elements;
}

static void put_schema(const Writer *writer, SkepCompactWriter *out) {
    const SkepLayout *layout = writer->layout;
    g_autoptr(GString) bytes = g_string_new(NULL);
    SkepCompactWriter elements = {.out = bytes};
    skep_compact_begin(&elements, SKEP_COMPACT_ELEMENT);
    skep_compact_put_string(&elements, 4, "hive_schema");
    skep_compact_put_i32(&elements, 5, layout->n_fields);
    skep_compact_end(&elements);
    size_t n_elements = 1;
    const SkepParquetStaging *leaf = leaf_at(writer, 0);
    for (uint32_t i = 0; i < layout->n_fields; i++)
        n_elements += put_column(&elements, layout->fields[i].name, layout->fields[i].type, false, &leaf);
    skep_compact_put_list(out, 2, SKEP_COMPACT_STRUCT, n_elements);
    g_string_append_len(out->out, bytes->str, (gssize)bytes->len);
}

/* Spark refuses old dates and timestamps unless the file has its own keys for their calendar. */
static void put_key_values(const Writer *writer, SkepCompactWriter *out) {
    const SkepParquetTimes *times = &writer->times;
    const char *zone = g_time_zone_get_identifier(skep_machine_zone());
    bool is_hybrid = writer->options.has_hybrid_dates, is_old = times->has_old_dates || times->has_old_int96;
    const SkepProperty pairs[] = {
        {SKEP_PARQUET_PROLEPTIC_KEY, is_hybrid ? "false" : "true"},
        {SKEP_PARQUET_TIME_ZONE_KEY, zone},
        {SKEP_PARQUET_LEGACY_ZONE_KEY, writer->options.has_legacy_zone ? "true" : "false"},
        {SKEP_PARQUET_SPARK_KEY, is_old ? SKEP_PARQUET_SPARK_WITH_KEYS : NULL},
        {"org.apache.spark.timeZone", is_old ? zone : NULL},
        {SKEP_PARQUET_SPARK_HYBRID_INT96_KEY, times->has_old_int96 ? "" : NULL},
        {SKEP_PARQUET_SPARK_HYBRID_DATES_KEY, times->has_old_dates && is_hybrid ? "" : NULL},
    };
    size_t n_pairs = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        n_pairs += pairs[i].value != NULL;
    skep_compact_put_list(out, 5, SKEP_COMPACT_STRUCT, n_pairs);
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (!pairs[i].value)
            continue;
        skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
        skep_compact_put_string(out, 1, pairs[i].key);
        skep_compact_put_string(out, 2, pairs[i].value);
        skep_compact_end(out);
    }
}

/* `starts` says where the indexes of each kind are in the file. */
static void put_chunk(const Writer *writer, const Chunk *chunk, const uint64_t *starts,
                      SkepCompactWriter *out) {
    const size_t *from = chunk[-1].ends, *to = chunk->ends;
    skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
    skep_compact_put_i64(out, 2, 0);
    skep_compact_put_struct(
        out, 3, writer->file.descriptions[SKEP_PARQUET_METADATA]->str + from[SKEP_PARQUET_METADATA],
        to[SKEP_PARQUET_METADATA] - from[SKEP_PARQUET_METADATA]);
    for (int kind = SKEP_PARQUET_OFFSET_INDEX, id = 4; kind >= 0 && to[kind] > from[kind]; kind--, id += 2) {
        skep_compact_put_i64(out, id, (int64_t)(starts[kind] + from[kind]));
        skep_compact_put_i32(out, id + 1, (int64_t)(to[kind] - from[kind]));
    }
    skep_compact_end(out);
}

static void put_groups(const Writer *writer, const uint64_t *starts, SkepCompactWriter *out) {
    const Chunk *chunk = (const Chunk *)writer->chunks->data;
    skep_compact_put_list(out, 4, SKEP_COMPACT_STRUCT, writer->groups->len);
    for (guint i = 0; i < writer->groups->len; i++) {
        const Group *group = &g_array_index(writer->groups, Group, i);
        skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
        skep_compact_put_list(out, 1, SKEP_COMPACT_STRUCT, writer->leaves->len);
        for (guint leaf = 0; leaf < writer->leaves->len; leaf++)
            put_chunk(writer, ++chunk, starts, out);
        skep_compact_put_i64(out, 2, group->plain_bytes);
        skep_compact_put_i64(out, 3, group->n_rows);
        skep_compact_end(out);
    }
}

bool skep_parquet_writer_finish(void *state, GError **error) {
    Writer *writer = state;
    if (!skep_parquet_writer_flush(writer, error))
        return false;
    uint64_t starts[SKEP_PARQUET_METADATA];
    for (int kind = 0; kind < SKEP_PARQUET_METADATA; kind++) {
        const GString *indexes = writer->file.descriptions[kind];
        starts[kind] = writer->file.offset;
        if (!skep_parquet_write_bytes(&writer->file, indexes->str, indexes->len, error))
            return false;
    }
    g_autoptr(GString) footer = g_string_new(NULL);
    SkepCompactWriter out = {.out = footer};
    skep_compact_put_i32(&out, 1, 1);
    put_schema(writer, &out);
    skep_compact_put_i64(&out, 3, writer->n_rows);
    put_groups(writer, starts, &out);
    put_key_values(writer, &out);
    skep_compact_put_string(&out, 6,
                            SKEP_PARQUET_JAVA "-skep version " SKEP_VERSION " (build " SKEP_VERSION ")");
    skep_compact_put_list(&out, 7, SKEP_COMPACT_STRUCT, writer->leaves->len);
    for (uint32_t i = 0; i < writer->leaves->len; i++) {
        skep_compact_begin(&out, SKEP_COMPACT_ELEMENT);
        skep_compact_begin(&out, 1); /* bounds follow the type's order */
        skep_compact_end(&out);
        skep_compact_end(&out);
    }
    skep_compact_end(&out);
    uint32_t footer_bytes = (uint32_t)footer->len;
    g_string_append_len(footer, (const char *)&footer_bytes, sizeof footer_bytes);
    g_string_append(footer, SKEP_PARQUET_MAGIC);
    return skep_parquet_write_bytes(&writer->file, footer->str, footer->len, error);
}

void skep_parquet_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    for (uint32_t i = 0; i < writer->leaves->len; i++)
        skep_parquet_staging_clear(leaf_at(writer, i));
    free_buffers(writer);
    for (int i = 0; i < SKEP_PARQUET_DESCRIPTIONS; i++)
        g_string_free(writer->file.descriptions[i], true);
    g_array_unref(writer->chunks);
    g_array_unref(writer->groups);
    g_array_unref(writer->leaves);
    g_free(writer);
}
