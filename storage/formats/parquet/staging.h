/* One leaf of the row group that is being written, cut into pages. Its values are held as dictionary codes
 * for as long as a dictionary may pay, and otherwise as PLAIN bytes. */
#pragma once

#include "storage/formats/parquet/bounds.h"
#include "storage/formats/parquet/dictionary.h"

/* How much has been staged. The bytes are those of PLAIN values, however they are held. */
typedef struct {
    size_t n_rows, n_levels, n_values, n_bytes;
} SkepParquetCut;

typedef struct {
    SkepParquetCut start, end;
    SkepParquetBounds bounds;
} SkepParquetStagedPage;

typedef struct {
    SkepField field; /* the name is of the table's column */
    GPtrArray *path; /* the names down to it */
    uint8_t max_definition, max_repetition;
    const SkepParquetWriteOptions *options;
    SkepBudget *budget;
    SkepParquetForm form;

    SkepParquetCut total;
    GArray *pages;                      /* of SkepParquetStagedPage */
    SkepBytes definitions, repetitions; /* a byte for each value or gap; no repetitions outside a list */
    SkepBytes values;                   /* PLAIN, or 32-bit codes */

    uint32_t n_plain_groups; /* from this one on, for which no dictionary is tried */
    SkepParquetDictionary dictionary;
    SkepBytes entries; /* the dictionary as PLAIN */
} SkepParquetStaging;

/* The members before `form` are set. Fails for a type that Hive does not store in Parquet. */
bool skep_parquet_staging_init(SkepParquetStaging *staging, GError **error);
/* Adds the levels of so many whole rows, and the stored values among them, of any shape and with no NULLs. */
bool skep_parquet_staging_append(SkepParquetStaging *staging, uint32_t n_rows,
                                 const SkepParquetLevels *levels, const SkepVector *values, SkepArena *arena,
                                 GError **error);
/* Settles whether the chunk has a dictionary, and completes the bounds of its pages. */
bool skep_parquet_staging_finish(SkepParquetStaging *staging, SkepArena *arena, GError **error);
/* Empties it and gives its memory back. */
void skep_parquet_staging_reset(SkepParquetStaging *staging);
void skep_parquet_staging_clear(SkepParquetStaging *staging);

static inline SkepParquetStagedPage *skep_parquet_staged_page(const SkepParquetStaging *staging, guint i) {
    return &g_array_index(staging->pages, SkepParquetStagedPage, i);
}
