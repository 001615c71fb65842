/* What the files of aggregate functions share. */
#pragma once

#include "exec/functions/aggregate.h"

/* Each ends with an entry that has no name. */
extern const SkepAggregateFunction skep_sum_aggregates[], skep_extreme_aggregates[],
    skep_variance_aggregates[], skep_collect_aggregates[], skep_percentile_aggregates[],
    skep_ngram_aggregates[], skep_summary_aggregates[];

/* Makes the arguments and the result DOUBLE, or fails if Hive does not take one as a number. */
bool skep_aggregate_wants_double(SkepSignature *signature, GError **error);
/* For a function whose exported state is its result. */
const SkepType *skep_state_is_result(const SkepType *input_type, const SkepType *result_type);

/* The kernels of collect_list, for any function whose state is the array of its inputs. */
bool skep_collect_update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                         SkepArena *arena, GError **error);
bool skep_collect_merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                        SkepArena *arena, GError **error);
const SkepVector *skep_collect_emit(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                    SkepArena *arena, GError **error);

/* The rows of word `w` of a vector that are not NULL. */
SKEP_INLINE uint64_t skep_known_rows(const SkepVector *vector, size_t w) {
    return (vector->valid ? vector->valid[w] : UINT64_MAX) & skep_bits_live(w, vector->n_rows);
}
