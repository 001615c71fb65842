/* The merge of a sort-merge join. The right side's keys are put in one sorted list, and each left batch walks
 * along it. Order is used where it is found and never assumed: rows out of order cost time, and lose no
 * match. */
#pragma once

#include "common/memory.h"
#include "common/vector.h"

typedef struct {
    uint32_t n_keys;
    const SkepVector *const *keys;
    SkepBuffer entries; /* one for each distinct key */
    uint32_t n_entries;
    bool has_duplicates;
} SkepMergeList;

/* The keys are FLAT, and borrowed. `next` gets, for each row, the next with its key or UINT32_MAX. */
bool skep_merge_list_build(SkepMergeList *list, uint32_t n_keys, const SkepVector *const *keys,
                           uint32_t *next, SkepBudget *budget, GError **error);
/* Gives the first right row with each of the keys, or UINT32_MAX. */
void skep_merge_list_find(const SkepMergeList *list, const SkepVector *const *keys, uint32_t n_rows,
                          uint32_t *rows, SkepArena *arena);
