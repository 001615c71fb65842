/* A set of row ids, as bitmaps over runs of the rows of one write and bucket. Ids may come in any order, but
 * both adding and testing are quickest when neighbours are close. One thread adds; then any may test. */
#pragma once

#include "common/memory.h"
#include "common/vector.h"

/* One number for each row of a vector of integers, whatever its shape and width. */
static inline const int64_t *skep_id_numbers(SkepArena *arena, const SkepVector *vector) {
    return skep_vector_resize(arena, skep_vector_flatten(arena, vector), SKEP_PHYS_I64)->data;
}

/* Ids as three columns. */
typedef struct {
    uint32_t n_rows;
    const int64_t *writes, *buckets, *rows;
} SkepIds;

/* Initialise it as {.heap.budget = budget}. */
typedef struct {
    SkepHeap heap;
    GHashTable *runs;
    int64_t first_write, last_write; /* bounds on those in it, if it has any */
} SkepIdSet;

/* Adds those whose bit in `chosen` is set. */
bool skep_id_set_add(SkepIdSet *set, const SkepIds *ids, const uint64_t *chosen, GError **error);
bool skep_id_set_may_have_writes(const SkepIdSet *set, int64_t first, int64_t last);
/* Clears the bit of each that is in the set. */
void skep_id_set_strike(const SkepIdSet *set, const SkepIds *ids, uint64_t *bits);
void skep_id_set_clear(SkepIdSet *set);
