/* Rows held as columns in memory, and the permutation that sorts them. One thread. */
#pragma once

#include "common/batch.h"
#include "common/builder.h"
#include "common/compare.h"

typedef struct {
    uint32_t n_columns, n_keys;
    const SkepType *const *types;
    const uint32_t *key_columns;
    const SkepDirection *directions;
} SkepSortSchema;

typedef struct {
    const SkepSortSchema *schema;
    SkepBudget *budget;
    SkepBuilder **columns;
    SkepBuffer order;
} SkepSorter;

/* What sorting takes for each row, beside the columns. */
#define SKEP_SORT_ROW_BYTES 28

SkepSorter *skep_sorter_new(const SkepSortSchema *schema, SkepBudget *budget);
void skep_sorter_free(SkepSorter *sorter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepSorter, skep_sorter_free)

bool skep_sorter_append(SkepSorter *sorter, SkepBatch *batch, GError **error);
uint32_t skep_sorter_count(const SkepSorter *sorter);
size_t skep_sorter_size(const SkepSorter *sorter);
/* All its rows as they were appended, and their sorted order, both valid until it next changes. */
SkepBatch *skep_sorter_rows(const SkepSorter *sorter, SkepArena *arena);
bool skep_sorter_sort(SkepSorter *sorter, SkepSelection *order, GError **error);
