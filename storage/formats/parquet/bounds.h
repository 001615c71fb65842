/* The least and greatest of the stored values in a page or a chunk that is being written. */
#pragma once

#include "storage/formats/parquet/plain.h"

/* Longer strings are cut. */
#define SKEP_PARQUET_BOUND_BYTES 64

/* All zeros is empty. */
typedef struct {
    bool has_values;
    bool is_unordered; /* there is a NaN, about whose place readers disagree, or an INT96 */
    SkepValue ends[2]; /* of strings, only the lengths */
    char texts[2][SKEP_PARQUET_BOUND_BYTES + 1]; /* one byte more tells that a string was longer */
} SkepParquetBounds;

/* The vector is FLAT, and has rows and no NULLs. */
void skep_parquet_bounds_add(SkepParquetBounds *bounds, SkepParquetForm form, const SkepVector *vector);
void skep_parquet_bounds_merge(SkepParquetBounds *bounds, SkepParquetForm form,
                               const SkepParquetBounds *other);

/* A bound as a file holds it. */
typedef struct {
    uint8_t bytes[SKEP_PARQUET_BOUND_BYTES];
    uint32_t length;
    bool is_cut;
} SkepParquetBound;

/* False if no bounds can be given. */
bool skep_parquet_bounds_encode(const SkepParquetBounds *bounds, SkepParquetForm form, SkepParquetBound *min,
                                SkepParquetBound *max);
