/* What a top-n sort tells the scan under it: the value of its first key that a row must reach to be kept. The
 * scan reads its most promising blocks first, and skips the blocks and rows that fall short. Safe from all
 * threads. */
#pragma once

#include "exec/operators/operator.h"

typedef struct SkepCutoff SkepCutoff;

/* Announces one in the execution for as long as it lives. NULL if the sort's first key comes from no scan. */
SkepCutoff *skep_cutoff_new(SkepExecution *execution, const SkepPlan *sort);
void skep_cutoff_free(SkepCutoff *cutoff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepCutoff, skep_cutoff_free)

/* As many rows as the sort keeps are at least as good as this value. */
void skep_cutoff_raise(SkepCutoff *cutoff, const SkepValue *value);

/* The one for a scan, and the output that it is about; or NULL. */
SkepCutoff *skep_cutoff_find(const SkepExecution *execution, const SkepPlan *scan, uint32_t *output);
/* Whether it has a value yet; and then, the rows that reach it. */
bool skep_cutoff_is_set(const SkepCutoff *cutoff);
uint64_t *skep_cutoff_test(SkepCutoff *cutoff, const SkepVector *keys, SkepArena *arena);
bool skep_cutoff_excludes(SkepCutoff *cutoff, const SkepBlockStatistics *block);
/* Negative if the first block should be read first, and 0 if there is no telling. */
int skep_cutoff_compare(const SkepCutoff *cutoff, const SkepBlockStatistics *a, const SkepBlockStatistics *b);
