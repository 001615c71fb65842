/* Pages are of version 1, with checksums. Field ids are those of the specification's parquet.thrift. */
#include "storage/formats/parquet/chunk.h"

#include "storage/formats/parquet/compact.h"
#include "storage/formats/parquet/runs.h"

#include <libdeflate.h>

#define UNORDERED 0

bool skep_parquet_write_bytes(SkepParquetChunkWriter *writer, const void *bytes, size_t n_bytes,
                              GError **error) {
    writer->offset += n_bytes;
    return skep_output_write(writer->output, bytes, n_bytes, error);
}

static uint32_t count_entries(const SkepParquetStaging *leaf) {
    return skep_parquet_dictionary_count(&leaf->dictionary);
}

static int encoding_of(const SkepParquetStaging *leaf) {
    return count_entries(leaf) ? SKEP_PARQUET_PLAIN_DICTIONARY : SKEP_PARQUET_PLAIN;
}

/* Pages */

static bool write_page(SkepParquetChunkWriter *writer, const SkepParquetStaging *leaf, int kind,
                       const SkepBytes *plain, size_t n_levels, GError **error) {
    SkepBytes *stored = &writer->compressed;
    if (!skep_compress(skep_parquet_codecs[leaf->options->codec].compression, plain->buffer.data, plain->size,
                       stored, writer->budget, error))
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
    skep_compact_put_i32(&out, 2, encoding_of(leaf));
    if (is_data) {
        skep_compact_put_i32(&out, 3, SKEP_PARQUET_RLE);
        skep_compact_put_i32(&out, 4, SKEP_PARQUET_RLE);
    }
    skep_compact_end(&out);
    skep_compact_end(&out);
    writer->plain_bytes += header->len + plain->size;
    return skep_parquet_write_bytes(writer, header->str, header->len, error) &&
           skep_parquet_write_bytes(writer, stored->buffer.data, stored->size, error);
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

static bool write_data_page(SkepParquetChunkWriter *writer, const SkepParquetStaging *leaf,
                            SkepParquetCut start, SkepParquetCut end, GError **error) {
    size_t n_levels = end.n_levels - start.n_levels, n_values = end.n_values - start.n_values;
    uint32_t n_entries = count_entries(leaf);
    unsigned bit_width = n_entries ? g_bit_storage(n_entries - 1) : 0;
    size_t n_bytes = n_entries ? 1 + skep_runs_bound(n_values, bit_width) : end.n_bytes - start.n_bytes;
    size_t level_bytes = sizeof(uint32_t) + skep_runs_bound(n_levels, g_bit_storage(leaf->max_definition));
    writer->page.size = 0;
    uint8_t *page = skep_bytes_room(&writer->page, writer->budget, 2 * level_bytes + n_bytes, error);
    if (!page)
        return false;
    uint8_t *out = write_levels(&leaf->repetitions, leaf->max_repetition, start.n_levels, n_levels, page);
    out = write_levels(&leaf->definitions, leaf->max_definition, start.n_levels, n_levels, out);
    const uint8_t *values = leaf->values.buffer.data;
    if (n_entries) {
        *out++ = (uint8_t)bit_width;
        out += skep_runs_write((const uint32_t *)values + start.n_values, SKEP_PHYS_I32, n_values, bit_width,
                               out);
    } else if (leaf->form.physical == SKEP_PARQUET_BOOLEAN) {
        memset(out, 0, (n_values + 7) / 8);
        for (size_t i = 0; i < n_values; i++)
            out[i / 8] |= values[start.n_bytes + i] << i % 8;
        out += (n_values + 7) / 8;
    } else if (n_bytes > 0) {
        out = mempcpy(out, values + start.n_bytes, n_bytes);
    }
    writer->page.size = (size_t)(out - page);
    return write_page(writer, leaf, SKEP_PARQUET_DATA_PAGE, &writer->page, n_levels, error);
}

/* Writes the OffsetIndex as it goes. */
static bool write_data_pages(SkepParquetChunkWriter *writer, const SkepParquetStaging *leaf, GError **error) {
    SkepCompactWriter index = {.out = writer->descriptions[SKEP_PARQUET_OFFSET_INDEX]};
    skep_compact_put_list(&index, 1, SKEP_COMPACT_STRUCT, leaf->pages->len);
    for (guint i = 0; i < leaf->pages->len; i++) {
        const SkepParquetStagedPage *page = skep_parquet_staged_page(leaf, i);
        uint64_t offset = writer->offset;
        if (!write_data_page(writer, leaf, page->start, page->end, error))
            return false;
        skep_compact_begin(&index, SKEP_COMPACT_ELEMENT);
        skep_compact_put_i64(&index, 1, (int64_t)offset);
        skep_compact_put_i32(&index, 2, (int64_t)(writer->offset - offset));
        skep_compact_put_i64(&index, 3, (int64_t)page->start.n_rows);
        skep_compact_end(&index);
    }
    skep_compact_end(&index);
    return true;
}

/* Descriptions */

static int64_t count_nulls(SkepParquetCut start, SkepParquetCut end) {
    return (int64_t)((end.n_levels - end.n_values) - (start.n_levels - start.n_values));
}

/* A page of NULLs has empty bounds. */
static bool encode_page_bounds(const SkepParquetStaging *leaf, guint i, SkepParquetBound ends[2]) {
    const SkepParquetBounds *bounds = &skep_parquet_staged_page(leaf, i)->bounds;
    ends[0].length = ends[1].length = 0;
    return !bounds->has_values || skep_parquet_bounds_encode(bounds, leaf->form, &ends[0], &ends[1]);
}

static void put_column_index(const SkepParquetStaging *leaf, SkepCompactWriter *out) {
    size_t n_pages = leaf->pages->len;
    SkepParquetBound ends[2];
    for (guint i = 0; i < n_pages; i++) {
        if (!encode_page_bounds(leaf, i, ends))
            return;
    }
    skep_compact_put_list(out, 1, SKEP_COMPACT_TRUE, n_pages);
    for (guint i = 0; i < n_pages; i++)
        skep_compact_put_bool(out, SKEP_COMPACT_ELEMENT,
                              !skep_parquet_staged_page(leaf, i)->bounds.has_values);
    for (int end = 0; end < 2; end++) {
        skep_compact_put_list(out, 2 + end, SKEP_COMPACT_BINARY, n_pages);
        for (guint i = 0; i < n_pages && encode_page_bounds(leaf, i, ends); i++)
            skep_compact_put_binary(out, SKEP_COMPACT_ELEMENT, ends[end].bytes, ends[end].length);
    }
    skep_compact_put_i32(out, 4, UNORDERED);
    skep_compact_put_list(out, 5, SKEP_COMPACT_I64, n_pages);
    for (guint i = 0; i < n_pages; i++) {
        const SkepParquetStagedPage *page = skep_parquet_staged_page(leaf, i);
        skep_compact_put_i64(out, SKEP_COMPACT_ELEMENT, count_nulls(page->start, page->end));
    }
    skep_compact_end(out);
}

static void put_statistics(const SkepParquetStaging *leaf, SkepCompactWriter *out) {
    SkepParquetBounds bounds = {0};
    for (guint i = 0; i < leaf->pages->len; i++)
        skep_parquet_bounds_merge(&bounds, leaf->form, &skep_parquet_staged_page(leaf, i)->bounds);
    skep_compact_put_i64(out, 3, count_nulls((SkepParquetCut){0}, leaf->total));
    if (count_entries(leaf))
        skep_compact_put_i64(out, 4, count_entries(leaf));
    SkepParquetBound min, max;
    if (skep_parquet_bounds_encode(&bounds, leaf->form, &min, &max)) {
        skep_compact_put_binary(out, 5, max.bytes, max.length);
        skep_compact_put_binary(out, 6, min.bytes, min.length);
        skep_compact_put_bool(out, 7, !max.is_cut);
        skep_compact_put_bool(out, 8, !min.is_cut);
    }
}

bool skep_parquet_write_chunk(SkepParquetChunkWriter *writer, const SkepParquetStaging *leaf,
                              GError **error) {
    uint64_t start = writer->offset, plain_start = writer->plain_bytes;
    if (count_entries(leaf) &&
        !write_page(writer, leaf, SKEP_PARQUET_DICTIONARY_PAGE, &leaf->entries, count_entries(leaf), error))
        return false;
    uint64_t data_start = writer->offset;
    if (!write_data_pages(writer, leaf, error))
        return false;
    put_column_index(leaf, &(SkepCompactWriter){.out = writer->descriptions[SKEP_PARQUET_COLUMN_INDEX]});

    SkepCompactWriter out = {.out = writer->descriptions[SKEP_PARQUET_METADATA]};
    skep_compact_put_i32(&out, 1, leaf->form.physical);
    skep_compact_put_list(&out, 2, SKEP_COMPACT_I32, 2);
    skep_compact_put_i32(&out, SKEP_COMPACT_ELEMENT, encoding_of(leaf));
    skep_compact_put_i32(&out, SKEP_COMPACT_ELEMENT, SKEP_PARQUET_RLE);
    skep_compact_put_list(&out, 3, SKEP_COMPACT_BINARY, leaf->path->len);
    for (guint i = 0; i < leaf->path->len; i++)
        skep_compact_put_string(&out, SKEP_COMPACT_ELEMENT, leaf->path->pdata[i]);
    skep_compact_put_i32(&out, 4, leaf->options->codec);
    skep_compact_put_i64(&out, 5, (int64_t)leaf->total.n_levels);
    skep_compact_put_i64(&out, 6, (int64_t)(writer->plain_bytes - plain_start));
    skep_compact_put_i64(&out, 7, (int64_t)(writer->offset - start));
    skep_compact_put_i64(&out, 9, (int64_t)data_start);
    if (count_entries(leaf))
        skep_compact_put_i64(&out, 11, (int64_t)start);
    skep_compact_begin(&out, 12);
    put_statistics(leaf, &out);
    skep_compact_end(&out);
    skep_compact_end(&out);
    return true;
}
