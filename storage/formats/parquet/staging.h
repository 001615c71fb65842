/* One column of the row group that is being written: its values as PLAIN bytes, cut into pages, with their
 * bounds. */
#pragma once

#include "storage/formats/format.h"
#include "storage/formats/parquet/spec.h"

/* How much had been staged where a page ends. */
typedef struct {
    size_t n_rows, n_values, n_bytes;
} SkepParquetCut;

typedef struct {
    const SkepField *field;
    SkepBudget *budget;
    SkepParquetPhysical physical;
    uint32_t value_bytes; /* 0 for BYTE_ARRAY; a BOOLEAN is staged as a byte */

    SkepBytes values;
    SkepBytes levels; /* a byte for each row: 0 for NULL, else 1 */
    size_t n_values;
    GArray *cuts; /* of SkepParquetCut */

    bool has_bounds, is_unbounded;
    SkepValue min, max; /* strings are in the two below */
    GString *min_text, *max_text;
} SkepParquetStaging;

/* Fails for a type that Hive does not store in Parquet, or that is not built. */
bool skep_parquet_staging_init(SkepParquetStaging *staging, const SkepField *field, SkepBudget *budget,
                               GError **error);
bool skep_parquet_staging_append(SkepParquetStaging *staging, const SkepVector *vector, SkepArena *arena,
                                 GError **error);
/* Ends the page, unless it is empty. */
void skep_parquet_staging_cut(SkepParquetStaging *staging);
/* Writes a value of a fixed size as PLAIN to 16 bytes of room. */
void skep_parquet_staging_encode(const SkepParquetStaging *staging, const SkepValue *value, uint8_t *out);
/* Empties it and gives its memory back. */
void skep_parquet_staging_reset(SkepParquetStaging *staging);
void skep_parquet_staging_clear(SkepParquetStaging *staging);
