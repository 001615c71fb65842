/* The registry of aggregate functions. */
#include "exec/functions/aggregate_family.h"

static int compare_names(gconstpointer a, gconstpointer b) {
    return strcmp((*(const SkepAggregateFunction *const *)a)->name,
                  (*(const SkepAggregateFunction *const *)b)->name);
}

const SkepAggregateFunction *const *skep_aggregate_list(size_t *n_functions) {
    static const SkepAggregateFunction *const families[] = {skep_sum_aggregates, skep_extreme_aggregates,
                                                            skep_variance_aggregates};
    static GPtrArray *all;
    static gsize is_ready;
    if (g_once_init_enter(&is_ready)) { // NOLINT(performance-no-int-to-ptr): inside GLib's macro
        all = g_ptr_array_new();
        for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
            for (const SkepAggregateFunction *function = families[i]; function->name; function++)
                g_ptr_array_add(all, (void *)function);
        g_ptr_array_sort(all, compare_names);
        g_once_init_leave(&is_ready, 1);
    }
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

bool skep_aggregate_wants_double(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    if (!skep_type_is_numeric(type) && !skep_type_is_text(type) && type->kind != SKEP_TYPE_TIMESTAMP &&
        type->kind != SKEP_TYPE_VOID)
        return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE,
                         "Only numeric or string type arguments are accepted by %s but %s is passed",
                         signature->name, type->name);
    signature->args[0] = signature->result = skep_type(SKEP_TYPE_DOUBLE);
    return true;
}

const SkepType *skep_state_is_result(const SkepType *input_type G_GNUC_UNUSED, const SkepType *result_type) {
    return result_type;
}
