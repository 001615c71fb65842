/* The registry of aggregate functions, and the life of their states. */
#include "exec/functions/aggregate_family.h"
#include "exec/functions/value_lists.h"

static int compare_names(gconstpointer a, gconstpointer b) {
    return strcmp((*(const SkepAggregateFunction *const *)a)->name,
                  (*(const SkepAggregateFunction *const *)b)->name);
}

static void *list_all(void *unused G_GNUC_UNUSED) {
    const SkepAggregateFunction *families[] = {skep_sum_aggregates,        skep_extreme_aggregates,
                                               skep_variance_aggregates,   skep_collect_aggregates,
                                               skep_percentile_aggregates, skep_ngram_aggregates,
                                               skep_summary_aggregates};
    GPtrArray *all = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const SkepAggregateFunction *function = families[i]; function->name; function++)
            g_ptr_array_add(all, (void *)function);
    g_ptr_array_sort(all, compare_names);
    return all;
}

const SkepAggregateFunction *const *skep_aggregate_list(size_t *n_functions) {
    static GOnce once = G_ONCE_INIT;
    const GPtrArray *all = g_once(&once, list_all, NULL);
    *n_functions = all->len;
    return (const SkepAggregateFunction *const *)all->pdata;
}

const SkepAggregateFunction *skep_aggregate_find(const char *name) {
    size_t n_functions;
    const SkepAggregateFunction *const *all = skep_aggregate_list(&n_functions),
                                       *wanted = &(SkepAggregateFunction){.name = name};
    const SkepAggregateFunction *const *found =
        bsearch(&wanted, all, n_functions, sizeof(void *), compare_names);
    return found ? *found : NULL;
}

static bool take_as_double(SkepSignature *signature, uint32_t arg, GError **error) {
    const SkepType *type = signature->args[arg];
    if (!skep_type_is_numeric(type) && !skep_type_is_text(type) && type->kind != SKEP_TYPE_TIMESTAMP &&
        type->kind != SKEP_TYPE_VOID)
        return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE,
                         "Only numeric or string type arguments are accepted by %s but %s is passed",
                         signature->name, type->name);
    signature->args[arg] = signature->result = skep_type(SKEP_TYPE_DOUBLE);
    return true;
}

bool skep_aggregate_wants_double(SkepSignature *signature, GError **error) {
    for (uint32_t i = 0; i < signature->n_args; i++)
        if (!take_as_double(signature, i, error))
            return false;
    return true;
}

const SkepType *skep_state_is_result(const SkepType *input_type G_GNUC_UNUSED, const SkepType *result_type) {
    return result_type;
}

const SkepType *skep_aggregate_state_type(const SkepAggregateFunction *function, const SkepType *input_type,
                                          const SkepType *result_type) {
    return function->user ? function->foreign.type : function->state_type(input_type, result_type);
}

SkepAccumulator skep_accumulator(const SkepAggregateFunction *function, const SkepType *input_type,
                                 const SkepType *result_type, SkepBudget *budget) {
    return (SkepAccumulator){.function = function,
                             .input_type = input_type,
                             .state_type = skep_aggregate_state_type(function, input_type, result_type),
                             .result_type = result_type,
                             .heap = {.budget = budget}};
}

static bool grow_states(SkepAccumulator *accumulator, uint32_t n_groups, GError **error) {
    size_t size = accumulator->function->state_size(accumulator->input_type),
           n_kept = accumulator->n_groups * size;
    if (!skep_buffer_grow(&accumulator->states, accumulator->heap.budget, n_groups * size, n_kept, error))
        return false;
    memset((char *)accumulator->states.data + n_kept, 0, n_groups * size - n_kept);
    return true;
}

bool skep_accumulator_grow(SkepAccumulator *accumulator, uint32_t n_groups, GError **error) {
    const SkepAggregateFunction *function = accumulator->function;
    if (n_groups <= accumulator->n_groups)
        return true;
    if (!(function->user ? function->foreign.grow : grow_states)(accumulator, n_groups, error))
        return false;
    accumulator->n_groups = n_groups;
    return true;
}

size_t skep_accumulator_size(const SkepAccumulator *accumulator) {
    if (accumulator->function->user)
        return accumulator->foreign ? accumulator->function->foreign.size(accumulator->foreign) : 0;
    return accumulator->n_groups * accumulator->function->state_size(accumulator->input_type) +
           accumulator->heap.total_bytes + skep_value_lists_size(accumulator->values);
}

void skep_accumulator_reset(SkepAccumulator *accumulator) {
    if (accumulator->foreign && accumulator->n_groups)
        accumulator->function->foreign.reset(accumulator->foreign);
    skep_value_lists_free(g_steal_pointer(&accumulator->values));
    skep_heap_clear(&accumulator->heap);
    accumulator->n_groups = 0;
}

void skep_accumulator_clear(SkepAccumulator *accumulator) {
    if (accumulator->foreign)
        accumulator->function->foreign.free(g_steal_pointer(&accumulator->foreign));
    skep_accumulator_reset(accumulator);
    skep_buffer_clear(&accumulator->states);
}
