/* Numbers the groups of an aggregation, by the cheapest way that each batch's keys allow. One thread. */
#pragma once

#include "common/key_table.h"
#include "exec/functions/aggregate.h"

typedef struct SkepGrouper SkepGrouper;

/* `memo_limit_bytes` bounds the array that it may keep to find groups without hashing. */
SkepGrouper *skep_grouper_new(uint32_t n_keys, const SkepType *const *types, SkepBudget *budget,
                              size_t memo_limit_bytes);
void skep_grouper_free(SkepGrouper *grouper);

/* With `hashes`, as for skep_key_table_add_hashed(), it tries no shortcut. */
bool skep_grouper_assign(SkepGrouper *grouper, const SkepVector *const *keys, const uint64_t *hashes,
                         uint32_t n_rows, SkepGrouping *out, SkepArena *arena, GError **error);

/* Makes each of the next rows a group of its own, without looking for its keys; or stops doing so. */
void skep_grouper_set_blind(SkepGrouper *grouper, bool is_blind);

/* With no keys, there is always one group. */
uint32_t skep_grouper_count(const SkepGrouper *grouper);
const SkepKeyTable *skep_grouper_keys(const SkepGrouper *grouper);
/* How many groups it can find without hashing, for keys like those of the last batch. */
size_t skep_grouper_direct_capacity(const SkepGrouper *grouper);
void skep_grouper_reset(SkepGrouper *grouper);
