/* collect_list and collect_set. */
#include "exec/functions/aggregate_family.h"
#include "exec/functions/value_lists.h"

static bool resolve(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = skep_type_nested(SKEP_TYPE_ARRAY, 1, signature->args, NULL);
    return true;
}

bool skep_collect_update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                         SkepArena *arena, GError **error) {
    skep_value_lists(accumulator, accumulator->input_type, accumulator->function->ignores_duplicates);
    return skep_value_lists_add(accumulator, grouping->groups, input, arena, error);
}

bool skep_collect_merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                        SkepArena *arena, GError **error) {
    skep_value_lists(accumulator, accumulator->input_type, accumulator->function->ignores_duplicates);
    return skep_value_lists_merge(accumulator, grouping->groups, input, arena, error);
}

const SkepVector *skep_collect_emit(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                    SkepArena *arena, GError **error G_GNUC_UNUSED) {
    return skep_value_lists_emit(accumulator, accumulator->input_type, groups, arena);
}

// clang-format off
#define KERNELS .min_args = 1, .max_args = 1, .resolve = resolve, .state_type = skep_state_is_result, \
    .state_size = skep_value_list_size, .update = skep_collect_update, .merge = skep_collect_merge, \
    .export = skep_collect_emit, .finish = skep_collect_emit, .is_never_null = true
const SkepAggregateFunction skep_collect_aggregates[] = {
    {.name = "collect_list", KERNELS, .usage = "collect_list(x)", .summary = "An array of every x that is not NULL.",
     .example = "collect_list(1)", .result = "[1]"},
    {.name = "collect_set", KERNELS, .ignores_duplicates = true, .usage = "collect_set(x)",
     .summary = "An array of the distinct values of x.", .example = "collect_set('a')", .result = "[\"a\"]"},
    {0},
};
// clang-format on
