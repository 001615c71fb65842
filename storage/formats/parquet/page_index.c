/* Reads OffsetIndex, ColumnIndex and BloomFilterHeader. Field ids are those of the specification's
 * parquet.thrift. */
#include "storage/formats/parquet/page_index.h"

#include "storage/formats/parquet/statistics.h"

#include <xxhash.h>

#define FILTER_HEADER_BYTES 64
#define FILTER_BLOCK_BYTES 32
/* A larger filter is not worth reading unless the chunk is larger still. */
#define SMALL_FILTER_BYTES (1 << 20)

static bool fail_damaged(const char *what, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "its %s is damaged", what);
}

static bool read_extent(const SkepParquetPageIndex *index, SkepParquetExtent extent, const char *what,
                        SkepBuffer *buffer, SkepCompactReader *reader, GError **error) {
    const SkepReadSpec *spec = index->spec;
    *reader = (SkepCompactReader){0};
    if (extent.offset > spec->file->size || extent.n_bytes > spec->file->size - extent.offset)
        return fail_damaged(what, error);
    if (!skep_buffer_reserve(buffer, spec->budget, MAX(extent.n_bytes, 1), error))
        return false;
    reader->at = buffer->data;
    reader->end = reader->at + extent.n_bytes;
    return skep_input_read(spec->input, extent.offset, buffer->data, extent.n_bytes, error);
}

/* The offset index */

static void read_locations(const SkepParquetChunk *chunk, SkepParquetPageEntry *pages, uint32_t n_pages,
                           SkepCompactReader *reader) {
    for (uint32_t i = 0; i < n_pages && !reader->failed; i++) {
        int64_t offset = -1, first_row = -1;
        for (int id = 0; skep_compact_next(reader, &id);) {
            if (id == 1 || id == 3)
                *(id == 1 ? &offset : &first_row) = skep_compact_i64(reader);
            else
                skep_compact_skip(reader);
        }
        pages[i] = (SkepParquetPageEntry){.offset = (uint64_t)offset,
                                          .first_row = (uint32_t)first_row,
                                          .n_rows = chunk->n_levels - (uint32_t)first_row,
                                          .n_nulls = -1};
        skep_compact_require(reader, pages[i].offset - chunk->offset < chunk->n_bytes &&
                                         first_row <= chunk->n_levels &&
                                         (i == 0 ? first_row == 0
                                                 : first_row >= pages[i - 1].first_row &&
                                                       pages[i].offset > pages[i - 1].offset));
        if (i > 0)
            pages[i - 1].n_rows = pages[i].first_row - pages[i - 1].first_row;
    }
}

static bool load_offset_index(SkepParquetPageIndex *index, GError **error) {
    g_auto(SkepBuffer) bytes = {0};
    SkepCompactReader reader;
    if (!read_extent(index, index->chunk->offset_index, "offset index", &bytes, &reader, error))
        return false;
    uint32_t n_pages = 0;
    for (int id = 0; skep_compact_next(&reader, &id);) {
        if (id != 1) {
            skep_compact_skip(&reader);
            continue;
        }
        n_pages = skep_compact_structs(&reader);
        if (!skep_buffer_reserve(&index->pages, index->spec->budget, n_pages * sizeof(SkepParquetPageEntry),
                                 error))
            return false;
        read_locations(index->chunk, index->pages.data, n_pages, &reader);
    }
    index->n_pages = reader.failed ? 0 : n_pages;
    return index->n_pages > 0 || fail_damaged("offset index", error);
}

bool skep_parquet_find_page(SkepParquetPageIndex *index, uint32_t row, const SkepParquetPageEntry **page,
                            GError **error) {
    *page = NULL;
    if (index->chunk->offset_index.n_bytes == 0)
        return true;
    if (index->n_pages == 0 && !load_offset_index(index, error))
        return false;
    const SkepParquetPageEntry *pages = index->pages.data;
    uint32_t low = 0;
    for (uint32_t high = index->n_pages; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(pages[middle].first_row <= row ? &low : &high) = middle;
    }
    *page = &pages[low];
    return true;
}

/* The column index */

static bool load_column_index(SkepParquetPageIndex *index, GError **error) {
    SkepCompactReader reader;
    if (!read_extent(index, index->chunk->column_index, "column index", &index->column_index, &reader, error))
        return false;
    SkepParquetPageEntry *pages = index->pages.data;
    SkepCompactBinary null_flags = {0};
    for (int id = 0; skep_compact_next(&reader, &id);) {
        if (id == 1) {
            null_flags = skep_compact_bools(&reader);
        } else if (id == 2 || id == 3 || id == 5) {
            skep_compact_require(&reader, skep_compact_list(&reader) == index->n_pages);
            for (uint32_t i = 0; i < index->n_pages; i++) {
                if (id == 5)
                    pages[i].n_nulls = skep_compact_i64(&reader);
                else
                    *(id == 2 ? &pages[i].min : &pages[i].max) = skep_compact_binary(&reader);
            }
        } else {
            skep_compact_skip(&reader);
        }
    }
    if (reader.failed || null_flags.length != index->n_pages)
        return fail_damaged("column index", error);
    for (uint32_t i = 0; i < index->n_pages; i++) {
        if (null_flags.bytes[i] == SKEP_COMPACT_TRUE)
            pages[i].min = pages[i].max = (SkepCompactBinary){0};
    }
    return true;
}

/* A page is believed to hold only NULLs if it counts them too: the Java library once said so of any page
 * whose bounds it had not kept. */
bool skep_parquet_bound_rows(SkepParquetPageIndex *index, uint32_t first_row, uint32_t n_rows,
                             SkepBlockStatistics *out, GError **error) {
    const SkepParquetColumn *column = index->column;
    const SkepParquetPageEntry *page = NULL;
    if (index->chunk->column_index.n_bytes == 0 || !skep_parquet_has_true_bounds(column, false))
        return true;
    if (!skep_parquet_find_page(index, first_row, &page, error))
        return false;
    if (!page)
        return true;
    if (!index->column_index.data && !load_column_index(index, error))
        return false;
    SkepBlockStatistics known = *out;
    bool has_nulls = false;
    const SkepParquetPageEntry *end = (const SkepParquetPageEntry *)index->pages.data + index->n_pages;
    for (; page < end && page->first_row < first_row + n_rows; page++) {
        has_nulls |= page->n_nulls != 0 && column->max_definition > 0;
        if (!page->min.bytes && page->n_nulls == page->n_rows)
            continue;
        SkepValue min, max;
        if (!skep_parquet_read_range(column, page->min, page->max, &min, &max))
            return true;
        if (!known.has_range || skep_value_compare(column->field_type, &min, &known.min) < 0)
            known.min = min;
        if (!known.has_range || skep_value_compare(column->field_type, &max, &known.max) > 0)
            known.max = max;
        known.has_range = true;
    }
    known.n_nulls = has_nulls ? -1 : 0;
    *out = known;
    return true;
}

/* The Bloom filter */

static bool load_filter(SkepParquetPageIndex *index, GError **error) {
    uint64_t offset = index->chunk->filter_offset, size = index->spec->file->size;
    SkepParquetExtent extent = {offset, (uint32_t)MIN(FILTER_HEADER_BYTES, size - MIN(offset, size))};
    SkepCompactReader reader;
    if (!read_extent(index, extent, "Bloom filter", &index->filter, &reader, error))
        return false;
    int32_t n_bytes = 0, n_usual = 0; /* of the algorithm, the hash and the compression, each has one kind */
    for (int id = 0; skep_compact_next(&reader, &id);) {
        if (id == 1)
            n_bytes = skep_compact_i32(&reader);
        else if (id >= 2 && id <= 4)
            n_usual += skep_compact_choice(&reader) == 1;
        else
            skep_compact_skip(&reader);
    }
    /* Drafts of the format had other headers. */
    if (reader.failed || n_usual != 3 || (uint64_t)n_bytes > MAX(index->chunk->n_bytes, SMALL_FILTER_BYTES))
        return true;
    if (n_bytes == 0 || n_bytes % FILTER_BLOCK_BYTES != 0)
        return fail_damaged("Bloom filter", error);
    extent = (SkepParquetExtent){offset + (uint64_t)(reader.at - (const uint8_t *)index->filter.data),
                                 (uint32_t)n_bytes};
    if (!read_extent(index, extent, "Bloom filter", &index->filter, &reader, error))
        return false;
    index->filter_blocks = index->filter.data;
    index->n_filter_blocks = (size_t)n_bytes / FILTER_BLOCK_BYTES;
    return true;
}

/* The top of the hash picks a block, and the bottom one bit in each of its words. */
static bool filter_holds(const SkepParquetPageIndex *index, uint64_t hash) {
    static const uint32_t salts[] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                     0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    const uint8_t *block =
        index->filter_blocks + ((hash >> 32) * index->n_filter_blocks >> 32) * FILTER_BLOCK_BYTES;
    uint32_t holds = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(salts); i++)
        holds &= skep_read_u32(block + i * sizeof *salts) >> ((uint32_t)hash * salts[i] >> 27);
    return holds;
}

bool skep_parquet_may_hold(SkepParquetPageIndex *index, uint32_t n_values, const SkepValue *values,
                           bool *may_hold, GError **error) {
    if (index->chunk->filter_offset == 0)
        return true;
    for (uint32_t i = 0; i < n_values; i++) {
        uint8_t room[sizeof(SkepInt128)];
        SkepCompactBinary stored;
        if (!skep_parquet_spell(index->column, &values[i], room, &stored))
            return true;
        if (!index->filter.data && !load_filter(index, error))
            return false;
        if (!index->filter_blocks || filter_holds(index, XXH64(stored.bytes, stored.length, 0)))
            return true;
    }
    *may_hold = false;
    return true;
}

void skep_parquet_page_index_clear(SkepParquetPageIndex *index) {
    skep_buffer_clear(&index->pages);
    skep_buffer_clear(&index->column_index);
    skep_buffer_clear(&index->filter);
}
