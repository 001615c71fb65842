/* One leaf of the row group that is being written: its values as PLAIN bytes, cut into pages, with their
 * bounds. */
#pragma once

#include "storage/formats/format.h"
#include "storage/formats/parquet/spec.h"

/* How much had been staged where a page ends. */
typedef struct {
    size_t n_levels, n_values, n_bytes;
} SkepParquetCut;

typedef struct {
    SkepField field; /* the name is of the table's column */
    GPtrArray *path; /* the names down to it */
    uint8_t max_definition, max_repetition;
    SkepBudget *budget;
    SkepParquetPhysical physical;
    uint32_t value_bytes; /* 0 for BYTE_ARRAY; a BOOLEAN is staged as a byte */

    SkepBytes values;
    SkepBytes definitions, repetitions; /* a byte for each value or gap; no repetitions outside a list */
    size_t n_values;
    GArray *cuts; /* of SkepParquetCut */

    bool has_bounds, is_unbounded;
    SkepValue min, max; /* strings are in the two below */
    GString *min_text, *max_text;
} SkepParquetStaging;

/* The first four members and the budget are set. Fails for a type that Hive does not store in Parquet. */
bool skep_parquet_staging_init(SkepParquetStaging *staging, GError **error);
/* Adds the levels of whole rows, and the values among them, of any shape and with no NULLs. */
bool skep_parquet_staging_append(SkepParquetStaging *staging, const SkepParquetLevels *levels,
                                 const SkepVector *values, SkepArena *arena, GError **error);
/* Ends the page, unless it is empty. */
void skep_parquet_staging_cut(SkepParquetStaging *staging);
/* Writes a value of a fixed size as PLAIN to 16 bytes of room. */
void skep_parquet_staging_encode(const SkepParquetStaging *staging, const SkepValue *value, uint8_t *out);
/* Empties it and gives its memory back. */
void skep_parquet_staging_reset(SkepParquetStaging *staging);
void skep_parquet_staging_clear(SkepParquetStaging *staging);
