/* A Parquet file's footer, checked and matched to a table's fields. */
#pragma once

#include "storage/formats/format.h"
#include "storage/formats/parquet/compact.h"
#include "storage/formats/parquet/spec.h"

/* The file's column for one field of the table. */
typedef struct {
    const SkepType *field_type;
    bool is_present;
    bool is_nested; /* then nothing below is known */
    uint32_t slot;  /* among a row group's chunks in the index */
    SkepParquetPhysical physical;
    uint32_t value_bytes;   /* 0 for BOOLEAN and BYTE_ARRAY */
    uint8_t max_definition; /* the level of a value that is not NULL */
    const SkepType *type;   /* what the stored values mean; NULL if no SQL type can hold them */
    bool is_unsigned;
    bool is_ordered; /* its bounds follow its type's order */
    bool is_hybrid;  /* its days before 15 October 1582 are in the Julian calendar */
    bool is_instant; /* its timestamps are in UTC, not on the wall clock */
    int64_t nanos_per_unit;
} SkepParquetColumn;

/* One column of one row group. It lies within the file's data. */
typedef struct {
    uint64_t offset, n_bytes;
    int32_t codec;
    bool has_legacy_bounds;
    SkepCompactBinary min, max; /* in the footer */
    int64_t n_nulls, n_distinct;
} SkepParquetChunk;

/* Row groups without rows are left out. */
typedef struct {
    SkepFileIndex base;
    SkepParquetColumn *columns; /* by field */
    uint32_t n_slots;
    SkepParquetChunk *chunks; /* by block, then slot */
    GTimeZone *writer_zone;   /* whose clocks Hive's INT96 timestamps were taken from, if it says */
    uint8_t *footer;
} SkepParquetIndex;

SkepFileIndex *skep_parquet_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                      GError **error);
void skep_parquet_index_free(SkepFileIndex *index);

static inline const SkepParquetChunk *skep_parquet_chunk(const SkepParquetIndex *index, uint32_t block,
                                                         uint32_t field) {
    return &index->chunks[(size_t)block * index->n_slots + index->columns[field].slot];
}
