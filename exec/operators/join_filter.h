/* The set of one key of a join's build side, for dropping rows early: exact where the keys are integers that
 * lie close together, and a Bloom filter otherwise. Read-only once built. */
#pragma once

#include "exec/operators/spool.h"

/* Builds it from a column of a spool's only partition, and publishes it as filter `number`. */
bool skep_join_filter_publish(SkepExecution *execution, const SkepPlan *join, uint32_t number,
                              const SkepSpool *rows, uint32_t column, GError **error);
void skep_join_filter_free(SkepJoinFilter *filter);

/* The rows that may be in the set. A NULL is not. */
uint64_t *skep_join_filter_test(const SkepJoinFilter *filter, const SkepVector *keys, SkepArena *arena);
/* Whether any key between two values may be in the set. */
bool skep_join_filter_may_overlap(const SkepJoinFilter *filter, const SkepType *type, const SkepValue *min,
                                  const SkepValue *max);
