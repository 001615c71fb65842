/* Stages a row group, and then writes each column as version 1 pages with checksums, by dictionary if it has
 * few distinct values. Field ids are those of the specification's parquet.thrift. */
#include "storage/formats/parquet/writer.h"

#include "storage/formats/parquet/compact.h"
#include "storage/formats/parquet/runs.h"
#include "storage/formats/parquet/shred.h"

#include <libdeflate.h>
#include <xxhash.h>

#define GROUP_ROWS ((size_t)32 * SKEP_BATCH_ROWS)
#define GROUP_BYTES ((size_t)128 << 20)
#define GROUP_SHARE_OF_BUDGET 32
#define DICTIONARY_BYTES ((size_t)1 << 20)
#define ROWS_PER_ENTRY 4 /* the fewest for which a dictionary pays */
#define DEFAULT_CODEC "SNAPPY"

typedef struct {
    SkepWriteSpec spec;
    int codec;
    GArray *leaves; /* of SkepParquetStaging */
    size_t n_staged_rows;
    uint64_t offset;
    GString *groups; /* the footer's RowGroup structs so far */
    size_t n_groups;
    int64_t n_rows;

    /* For the column that is being written */
    SkepBytes page, compressed, entries;
    SkepBuffer codes, slots;
    uint32_t n_entries; /* 0 if it has no dictionary */
    int64_t plain_bytes;
} Writer;

typedef struct {
    uint32_t offset, code; /* of an entry; the code counts from 1, and 0 is an empty slot */
} Slot;

static SkepParquetStaging *leaf_at(const Writer *writer, uint32_t i) {
    return &g_array_index(writer->leaves, SkepParquetStaging, i);
}

static bool write_bytes(Writer *writer, const void *bytes, size_t n_bytes, GError **error) {
    writer->offset += n_bytes;
    return skep_output_write(writer->spec.output, bytes, n_bytes, error);
}

static bool choose_codec(Writer *writer, GError **error) {
    const char *name = skep_layout_property(writer->spec.layout, SKEP_PARQUET_COMPRESSION);
    for (writer->codec = 0; writer->codec < SKEP_PARQUET_CODECS; writer->codec++) {
        const SkepParquetCodec *codec = &skep_parquet_codecs[writer->codec];
        if (codec->is_written && g_ascii_strcasecmp(name ? name : DEFAULT_CODEC, codec->name) == 0)
            return true;
    }
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "'%s'='%s' is not supported: use UNCOMPRESSED, SNAPPY, GZIP, ZSTD or LZ4_RAW",
                     SKEP_PARQUET_COMPRESSION, name);
}

void *skep_parquet_writer_open(const SkepWriteSpec *spec, GError **error) {
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.spec = *spec,
                       .leaves = g_array_new(false, false, sizeof(SkepParquetStaging)),
                       .groups = g_string_new(NULL)};
    bool ok = choose_codec(writer, error);
    for (uint32_t i = 0; ok && i < spec->layout->n_fields; i++)
        ok = skep_parquet_add_leaves(writer->leaves, &spec->layout->fields[i], spec->budget, error);
    if (!ok || !write_bytes(writer, SKEP_PARQUET_MAGIC, SKEP_PARQUET_MAGIC_BYTES, error))
        g_clear_pointer(&writer, skep_parquet_writer_close);
    return writer;
}

/* Pages */

/* Gives each staged value a code, or leaves no entries if there would be too many. */
static bool build_dictionary(Writer *writer, const SkepParquetStaging *column, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    size_t max_entries = column->n_values / ROWS_PER_ENTRY,
           mask = ((size_t)2 << g_bit_storage(max_entries)) - 1;
    writer->n_entries = 0;
    writer->entries.size = 0;
    if (column->physical == SKEP_PARQUET_BOOLEAN)
        return true;
    if (!skep_buffer_zeroed(&writer->slots, budget, (mask + 1) * sizeof(Slot), error) ||
        !skep_buffer_reserve(&writer->codes, budget, column->n_values * sizeof(uint32_t), error))
        return false;
    Slot *slots = writer->slots.data;
    uint32_t *codes = writer->codes.data, n_entries = 0;
    const uint8_t *value = column->values.buffer.data;
    for (size_t i = 0, size; i < column->n_values; i++, value += size) {
        size = column->value_bytes ? column->value_bytes : sizeof(uint32_t) + skep_read_u32(value);
        const uint8_t *entries = writer->entries.buffer.data;
        size_t at = XXH3_64bits(value, size) & mask;
        while (slots[at].code && (skep_read_u32(entries + slots[at].offset) != skep_read_u32(value) ||
                                  memcmp(entries + slots[at].offset, value, size) != 0))
            at = (at + 1) & mask;
        if (!slots[at].code) {
            if (n_entries == max_entries || writer->entries.size + size > DICTIONARY_BYTES)
                return true;
            slots[at] = (Slot){(uint32_t)writer->entries.size, ++n_entries};
            if (!skep_bytes_append(&writer->entries, budget, value, size, error))
                return false;
        }
        codes[i] = slots[at].code - 1;
    }
    writer->n_entries = n_entries;
    return true;
}

static bool write_page(Writer *writer, int kind, const SkepBytes *plain, size_t n_levels, GError **error) {
    SkepBytes *stored = &writer->compressed;
    if (!skep_compress(skep_parquet_codecs[writer->codec].compression, plain->buffer.data, plain->size,
                       stored, writer->spec.budget, error))
        return false;
    g_autoptr(GString) header = g_string_new(NULL);
    SkepCompactWriter out = {.out = header};
    bool is_data = kind == SKEP_PARQUET_DATA_PAGE;
    skep_compact_put_i32(&out, 1, kind);
    skep_compact_put_i32(&out, 2, (int64_t)plain->size);
    skep_compact_put_i32(&out, 3, (int64_t)stored->size);
    skep_compact_put_i32(&out, 4, (int32_t)libdeflate_crc32(0, stored->buffer.data, stored->size));
    skep_compact_begin(&out, is_data ? 5 : 7);
    skep_compact_put_i32(&out, 1, (int64_t)n_levels);
    skep_compact_put_i32(&out, 2, writer->n_entries ? SKEP_PARQUET_PLAIN_DICTIONARY : SKEP_PARQUET_PLAIN);
    if (is_data) {
        skep_compact_put_i32(&out, 3, SKEP_PARQUET_RLE);
        skep_compact_put_i32(&out, 4, SKEP_PARQUET_RLE);
    }
    skep_compact_end(&out);
    skep_compact_end(&out);
    writer->plain_bytes += (int64_t)(header->len + plain->size);
    return write_bytes(writer, header->str, header->len, error) &&
           write_bytes(writer, stored->buffer.data, stored->size, error);
}

/* Returns the end of what it wrote. */
static uint8_t *write_levels(const SkepBytes *levels, unsigned max_level, size_t first, size_t n_levels,
                             uint8_t *out) {
    if (max_level == 0)
        return out;
    uint32_t size = (uint32_t)skep_runs_write((const uint8_t *)levels->buffer.data + first, SKEP_PHYS_I8,
                                              n_levels, g_bit_storage(max_level), out + sizeof size);
    return (uint8_t *)mempcpy(out, &size, sizeof size) + size;
}

static bool write_data_page(Writer *writer, const SkepParquetStaging *column, SkepParquetCut start,
                            SkepParquetCut end, GError **error) {
    size_t n_levels = end.n_levels - start.n_levels, n_values = end.n_values - start.n_values,
           n_bytes = end.n_bytes - start.n_bytes;
    unsigned bit_width = writer->n_entries ? g_bit_storage(writer->n_entries - 1) : 0;
    size_t level_bytes = sizeof(uint32_t) + skep_runs_bound(n_levels, g_bit_storage(column->max_definition));
    writer->page.size = 0;
    uint8_t *page =
        skep_bytes_room(&writer->page, writer->spec.budget,
                        2 * level_bytes + 1 + skep_runs_bound(n_values, bit_width) + n_bytes, error);
    if (!page)
        return false;
    uint8_t *out = write_levels(&column->repetitions, column->max_repetition, start.n_levels, n_levels, page);
    out = write_levels(&column->definitions, column->max_definition, start.n_levels, n_levels, out);
    const uint8_t *values = column->values.buffer.data;
    if (writer->n_entries) {
        *out++ = (uint8_t)bit_width;
        out += skep_runs_write((const uint32_t *)writer->codes.data + start.n_values, SKEP_PHYS_I32, n_values,
                               bit_width, out);
    } else if (column->physical == SKEP_PARQUET_BOOLEAN) {
        memset(out, 0, (n_values + 7) / 8);
        for (size_t i = 0; i < n_values; i++)
            out[i / 8] |= values[start.n_bytes + i] << i % 8;
        out += (n_values + 7) / 8;
    } else if (n_bytes > 0) {
        out = mempcpy(out, values + start.n_bytes, n_bytes);
    }
    writer->page.size = (size_t)(out - page);
    return write_page(writer, SKEP_PARQUET_DATA_PAGE, &writer->page, n_levels, error);
}

/* Row groups */

static void put_bound(SkepCompactWriter *out, int id, const SkepParquetStaging *column, SkepValue bound,
                      double zero) {
    if (column->physical == SKEP_PARQUET_BYTE_ARRAY) {
        skep_compact_put_binary(out, id, bound.bytes, bound.length);
        return;
    }
    if (column->field.type->phys == SKEP_PHYS_F64 && bound.real == 0)
        bound.real = zero;
    uint8_t bytes[sizeof bound.integer];
    skep_parquet_staging_encode(column, &bound, bytes);
    skep_compact_put_binary(out, id, bytes, column->value_bytes);
}

static void put_chunk(const Writer *writer, const SkepParquetStaging *column, uint64_t start,
                      uint64_t data_start, SkepCompactWriter *out) {
    skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
    skep_compact_put_i64(out, 2, 0);
    skep_compact_begin(out, 3);
    skep_compact_put_i32(out, 1, column->physical);
    skep_compact_put_list(out, 2, SKEP_COMPACT_I32, 2);
    skep_compact_put_i32(out, SKEP_COMPACT_ELEMENT,
                         writer->n_entries ? SKEP_PARQUET_PLAIN_DICTIONARY : SKEP_PARQUET_PLAIN);
    skep_compact_put_i32(out, SKEP_COMPACT_ELEMENT, SKEP_PARQUET_RLE);
    skep_compact_put_list(out, 3, SKEP_COMPACT_BINARY, column->path->len);
    for (guint i = 0; i < column->path->len; i++)
        skep_compact_put_string(out, SKEP_COMPACT_ELEMENT, column->path->pdata[i]);
    skep_compact_put_i32(out, 4, writer->codec);
    skep_compact_put_i64(out, 5, (int64_t)column->definitions.size);
    skep_compact_put_i64(out, 6, writer->plain_bytes);
    skep_compact_put_i64(out, 7, (int64_t)(writer->offset - start));
    skep_compact_put_i64(out, 9, (int64_t)data_start);
    if (writer->n_entries)
        skep_compact_put_i64(out, 11, (int64_t)start);

    skep_compact_begin(out, 12);
    skep_compact_put_i64(out, 3, (int64_t)(column->definitions.size - column->n_values));
    if (writer->n_entries)
        skep_compact_put_i64(out, 4, writer->n_entries);
    if (column->has_bounds && !column->is_unbounded) {
        put_bound(out, 5, column, column->max, 0.0);
        put_bound(out, 6, column, column->min, -0.0);
    }
    skep_compact_end(out);
    skep_compact_end(out);
    skep_compact_end(out);
}

static bool write_chunk(Writer *writer, SkepParquetStaging *column, SkepCompactWriter *footer,
                        GError **error) {
    uint64_t start = writer->offset;
    writer->plain_bytes = 0;
    if (!build_dictionary(writer, column, error) ||
        (writer->n_entries &&
         !write_page(writer, SKEP_PARQUET_DICTIONARY_PAGE, &writer->entries, writer->n_entries, error)))
        return false;
    uint64_t data_start = writer->offset;
    skep_parquet_staging_cut(column);
    const SkepParquetCut *cuts = (const SkepParquetCut *)column->cuts->data;
    for (guint i = 0; i < column->cuts->len; i++) {
        if (!write_data_page(writer, column, i > 0 ? cuts[i - 1] : (SkepParquetCut){0}, cuts[i], error))
            return false;
    }
    put_chunk(writer, column, start, data_start, footer);
    skep_parquet_staging_reset(column);
    return true;
}

static void free_buffers(Writer *writer) {
    skep_bytes_clear(&writer->page);
    skep_bytes_clear(&writer->compressed);
    skep_bytes_clear(&writer->entries);
    skep_buffer_clear(&writer->codes);
    skep_buffer_clear(&writer->slots);
}

bool skep_parquet_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    int64_t n_rows = (int64_t)writer->n_staged_rows, plain_bytes = 0;
    if (n_rows == 0)
        return true;
    SkepCompactWriter group = {.out = writer->groups};
    skep_compact_put_list(&group, 1, SKEP_COMPACT_STRUCT, writer->leaves->len);
    for (uint32_t i = 0; i < writer->leaves->len; i++) {
        if (!write_chunk(writer, leaf_at(writer, i), &group, error))
            return false;
        plain_bytes += writer->plain_bytes;
    }
    skep_compact_put_i64(&group, 2, plain_bytes);
    skep_compact_put_i64(&group, 3, n_rows);
    skep_compact_end(&group);
    writer->n_groups++;
    writer->n_rows += n_rows;
    writer->n_staged_rows = 0;
    free_buffers(writer);
    return true;
}

bool skep_parquet_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    const SkepLayout *layout = writer->spec.layout;
    SkepParquetStaging *leaf = leaf_at(writer, 0);
    for (uint32_t i = 0; i < layout->n_fields; i++) {
        const SkepVector *vector = skep_batch_column(batch, i, error);
        if (!vector || !skep_parquet_shred(&leaf, layout->fields[i].type, vector, batch->arena, error))
            return false;
    }
    size_t n_bytes = 0;
    for (uint32_t i = 0; i < writer->leaves->len; i++)
        n_bytes += leaf_at(writer, i)->values.size + leaf_at(writer, i)->definitions.size;
    writer->n_staged_rows += batch->n_rows;
    bool is_full = writer->n_staged_rows >= GROUP_ROWS ||
                   n_bytes >= MIN(GROUP_BYTES, writer->spec.budget->limit_bytes / GROUP_SHARE_OF_BUDGET);
    return !is_full || skep_parquet_writer_flush(writer, error);
}

/* The footer */

/* Types are described in both the old way and the new. */
static void put_meaning(SkepCompactWriter *out, const SkepType *type) {
    int converted, logical;
    if (skep_type_is_text(type)) {
        converted = SKEP_PARQUET_CONVERTED_UTF8;
        logical = SKEP_PARQUET_LOGICAL_STRING;
    } else if (type->kind == SKEP_TYPE_DECIMAL) {
        converted = SKEP_PARQUET_CONVERTED_DECIMAL;
        logical = SKEP_PARQUET_LOGICAL_DECIMAL;
    } else if (type->kind == SKEP_TYPE_DATE) {
        converted = SKEP_PARQUET_CONVERTED_DATE;
        logical = SKEP_PARQUET_LOGICAL_DATE;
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
    }
    skep_compact_end(out);
    skep_compact_end(out);
}

/* Writes a column's elements, and returns how many there are. Moves `*leaf` past its leaves. */
static size_t put_column(SkepCompactWriter *out, const char *name, const SkepType *type, bool is_required,
                         const SkepParquetStaging **leaf) {
    bool is_list = type->phys == SKEP_PHYS_LIST;
    skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
    if (!skep_type_is_nested(type)) {
        const SkepParquetStaging *column = (*leaf)++;
        skep_compact_put_i32(out, 1, column->physical);
        if (column->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY)
            skep_compact_put_i32(out, 2, column->value_bytes);
    }
    skep_compact_put_i32(out, 3, is_required ? SKEP_PARQUET_REQUIRED : SKEP_PARQUET_OPTIONAL);
    skep_compact_put_string(out, 4, name);
    if (skep_type_is_nested(type))
        skep_compact_put_i32(out, 5, is_list ? 1 : type->n_children);
    put_meaning(out, type);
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
    const SkepLayout *layout = writer->spec.layout;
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

/* These stop Hive from shifting dates to another calendar, and timestamps to its own zone. */
static void put_key_values(SkepCompactWriter *out) {
    static const SkepProperty pairs[] = {{SKEP_PARQUET_PROLEPTIC_KEY, "true"},
                                         {SKEP_PARQUET_TIME_ZONE_KEY, "UTC"},
                                         {"writer.zone.conversion.legacy", "false"}};
    skep_compact_put_list(out, 5, SKEP_COMPACT_STRUCT, G_N_ELEMENTS(pairs));
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        skep_compact_begin(out, SKEP_COMPACT_ELEMENT);
        skep_compact_put_string(out, 1, pairs[i].key);
        skep_compact_put_string(out, 2, pairs[i].value);
        skep_compact_end(out);
    }
}

bool skep_parquet_writer_finish(void *state, GError **error) {
    Writer *writer = state;
    if (!skep_parquet_writer_flush(writer, error))
        return false;
    g_autoptr(GString) footer = g_string_new(NULL);
    SkepCompactWriter out = {.out = footer};
    skep_compact_put_i32(&out, 1, 1);
    put_schema(writer, &out);
    skep_compact_put_i64(&out, 3, writer->n_rows);
    skep_compact_put_list(&out, 4, SKEP_COMPACT_STRUCT, writer->n_groups);
    g_string_append_len(footer, writer->groups->str, (gssize)writer->groups->len);
    put_key_values(&out);
    skep_compact_put_string(&out, 6, "skep version " SKEP_VERSION " (build " SKEP_VERSION ")");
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
    return write_bytes(writer, footer->str, footer->len, error);
}

void skep_parquet_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    for (uint32_t i = 0; i < writer->leaves->len; i++)
        skep_parquet_staging_clear(leaf_at(writer, i));
    free_buffers(writer);
    g_string_free(writer->groups, true);
    g_array_unref(writer->leaves);
    g_free(writer);
}
