/* A Parquet file's footer, checked and matched to a table's fields. */
#pragma once

#include "storage/formats/parquet/schema.h"

/* Where a file says that something is; not checked. It is absent if it has no bytes. */
typedef struct {
    uint64_t offset;
    uint32_t n_bytes;
} SkepParquetExtent;

/* One column of one row group. It lies within the file's data. */
typedef struct {
    uint64_t offset, n_bytes;
    uint32_t n_levels; /* values and NULLs */
    int32_t codec;
    bool has_legacy_bounds;
    SkepCompactBinary min, max; /* in the footer */
    int64_t n_nulls, n_distinct;
    SkepParquetExtent offset_index, column_index;
    uint64_t filter_offset; /* of its Bloom filter, or 0 */
} SkepParquetChunk;

/* Row groups without rows are left out. */
typedef struct {
    SkepFileIndex base;
    SkepParquetSchema schema;
    SkepParquetChunk *chunks; /* by block, then slot */
    uint64_t *block_offsets;  /* of each one's first column; not checked */
    GTimeZone *writer_zone;   /* whose clocks Hive's INT96 timestamps were taken from, if it says */
    bool has_legacy_zone;     /* they were taken by Java's old rules */
    uint8_t *footer;
} SkepParquetIndex;

SkepFileIndex *skep_parquet_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                      GError **error);
void skep_parquet_index_free(SkepFileIndex *index);
/* The file's own columns; see skep_parquet_schema_describe(). */
bool skep_parquet_read_fields(const SkepFileStatus *file, SkepInput *input, SkepArena *arena,
                              uint32_t *n_fields, SkepField **fields, GError **error);

static inline const SkepParquetChunk *skep_parquet_chunk(const SkepParquetIndex *index, uint32_t block,
                                                         const SkepParquetColumn *leaf) {
    return &index->chunks[(size_t)block * index->schema.n_slots + leaf->slot];
}
