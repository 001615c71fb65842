/* Takes a column apart into its leaves and their levels. Everything is optional but a map's keys. */
#pragma once

#include "storage/formats/parquet/staging.h"

/* The names that the specification gives to what a list or map repeats, and to a nested type's children. */
const char *skep_parquet_repeated_name(const SkepType *type);
const char *skep_parquet_child_name(const SkepType *type, uint32_t child);

static inline bool skep_parquet_is_required(const SkepType *parent, uint32_t child) {
    return parent->kind == SKEP_TYPE_MAP && child == 0;
}

/* Adds a SkepParquetStaging for each leaf of a field, even if it then fails. The options are borrowed. */
bool skep_parquet_add_leaves(GArray *leaves, const SkepField *field, const SkepParquetWriteOptions *options,
                             SkepBudget *budget, GError **error);
/* Stages a vector in the leaves from `*leaf` on, and moves that past them. */
bool skep_parquet_shred(SkepParquetStaging **leaf, SkepParquetTimes *times, const SkepType *type,
                        const SkepVector *vector, SkepArena *arena, GError **error);
