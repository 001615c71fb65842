/* What a file may say of a chunk besides its footer: where each page is, the bounds of each, and a Bloom
 * filter. Each is read when it is first needed. Only columns whose levels are rows have a use for them. */
#pragma once

#include "storage/formats/parquet/footer.h"

typedef struct {
    uint64_t offset; /* of its header */
    uint32_t first_row, n_rows;
    /* From the column index */
    SkepCompactBinary min, max; /* absent if it claims to hold only NULLs */
    int64_t n_nulls;            /* -1 if unknown */
} SkepParquetPageEntry;

/* Initialise it with its first three members. */
typedef struct {
    const SkepReadSpec *spec;
    const SkepParquetColumn *column;
    const SkepParquetChunk *chunk;
    uint32_t n_pages;
    SkepBuffer pages, column_index, filter;
    const uint8_t *filter_blocks; /* NULL if it is of an unknown kind */
    size_t n_filter_blocks;
} SkepParquetPageIndex;

/* The page that holds a row. Leaves `*page` NULL if the chunk has no offset index. */
bool skep_parquet_find_page(SkepParquetPageIndex *index, uint32_t row, const SkepParquetPageEntry **page,
                            GError **error);
/* As SkepFormat's reader_bounds and reader_may_hold. */
bool skep_parquet_bound_rows(SkepParquetPageIndex *index, uint32_t first_row, uint32_t n_rows,
                             SkepBlockStatistics *out, GError **error);
bool skep_parquet_may_hold(SkepParquetPageIndex *index, uint32_t n_values, const SkepValue *values,
                           bool *may_hold, GError **error);
void skep_parquet_page_index_clear(SkepParquetPageIndex *index);
