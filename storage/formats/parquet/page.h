/* The pages of one column chunk. Finding a page reads only its header; loading reads its bytes and levels;
 * and Snappy pages are decompressed no further than they are used. */
#pragma once

#include "storage/formats/parquet/footer.h"
#include "storage/formats/snappy.h"

typedef struct {
    /* From the header */
    int32_t kind, encoding, definition_encoding, repetition_encoding;
    uint32_t n_levels; /* values and NULLs */
    uint32_t stored_bytes, plain_bytes;
    uint32_t repetition_bytes, definition_bytes; /* that a version 2 page stores ahead of its values */
    bool is_compressed, has_checksum;
    uint32_t checksum;
    uint64_t offset; /* of the stored bytes */

    /* Once it is loaded */
    const uint8_t *values; /* padded; in a dictionary encoding or else PLAIN */
    size_t value_bytes;
    uint32_t n_values;
    const uint64_t *valid; /* NULL if every level has a value */

    SkepBuffer repetitions, definitions; /* a byte for each level, if the column is a child */

    size_t n_ready; /* the bytes of `values` that are decompressed */
    SkepSnappyStream stream;
    SkepBuffer stored, plain;
    SkepBytes levels, transcoded;
} SkepParquetPage;

typedef struct {
    const SkepParquetColumn *column;
    SkepInput *input;
    SkepBudget *budget;
    SkepCompression compression;
    uint64_t next_offset, end_offset;
} SkepParquetPages;

bool skep_parquet_pages_init(SkepParquetPages *pages, const SkepReadSpec *spec,
                             const SkepParquetColumn *column, GError **error);
/* Finds the next page of data or dictionary, which there must be. */
bool skep_parquet_pages_next(SkepParquetPages *pages, SkepParquetPage *page, GError **error);

bool skep_parquet_page_load(const SkepParquetPages *pages, SkepParquetPage *page, GError **error);
/* Makes the first `n_bytes` of a loaded page's values ready, or fails if it has fewer. */
bool skep_parquet_page_need(SkepParquetPage *page, size_t n_bytes, GError **error);
void skep_parquet_page_clear(SkepParquetPage *page);

static inline bool skep_parquet_page_is_coded(const SkepParquetPage *page) {
    return page->kind != SKEP_PARQUET_DICTIONARY_PAGE &&
           (page->encoding == SKEP_PARQUET_PLAIN_DICTIONARY || page->encoding == SKEP_PARQUET_RLE_DICTIONARY);
}
