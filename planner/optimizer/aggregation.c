/* Builds AGGREGATE nodes. */
#include "planner/optimizer/aggregation.h"

const SkepExpr *skep_aggregation_add_key(SkepAggregation *aggregation, const SkepExpr *key,
                                         SkepColumnId output) {
    const SkepExpr *column = skep_query_column(aggregation->optimizer->query, output);
    skep_exprs_add(aggregation->optimizer, &aggregation->keys, key);
    skep_exprs_add(aggregation->optimizer, &aggregation->key_columns, column);
    return column;
}

const SkepExpr *skep_aggregation_add_new_key(SkepAggregation *aggregation, const SkepExpr *key) {
    SkepQuery *query = aggregation->optimizer->query;
    return skep_aggregation_add_key(aggregation, key,
                                    skep_query_add_column(query, skep_expr_name(query, key), key->type));
}

static bool calls_equal(const SkepAggregateCall *a, const SkepAggregateCall *b) {
    return a->function == b->function && a->distinct == b->distinct && a->result_type == b->result_type &&
           (a->arg && b->arg ? skep_expr_equal(a->arg, b->arg) : a->arg == b->arg);
}

const SkepExpr *skep_aggregation_add_call(SkepAggregation *aggregation, SkepAggregateCall call) {
    SkepOptimizer *optimizer = aggregation->optimizer;
    for (uint32_t i = 0; i < aggregation->n_calls; i++)
        if (calls_equal(&aggregation->calls[i], &call))
            return aggregation->call_columns.items[i];
    SkepQuery *query = optimizer->query;
    g_autofree char *name =
        g_strdup_printf("%s(%s)", call.function->name, call.arg ? skep_expr_name(query, call.arg) : "");
    const SkepExpr *column = skep_query_column(query, skep_query_add_column(query, name, call.result_type));
    skep_arena_append(optimizer->arena, aggregation->calls, aggregation->n_calls, call);
    skep_exprs_add(optimizer, &aggregation->call_columns, column);
    return column;
}

SkepAggregateCall skep_aggregate_call(SkepOptimizer *optimizer, const char *name, const SkepExpr *arg) {
    const SkepAggregateFunction *function = skep_aggregate_find(name);
    const SkepType *type = arg ? arg->type : NULL;
    const SkepValue *constant = NULL;
    SkepSignature signature = {.name = name, .n_args = arg != NULL, .args = &type, .constants = &constant};
    if (!function->resolve(&signature, NULL))
        g_assert_not_reached();
    return (SkepAggregateCall){.function = function,
                               .arg = arg ? skep_expr_cast(optimizer->arena, arg, type) : NULL,
                               .input_type = type,
                               .result_type = signature.result};
}

bool skep_call_is(const SkepAggregateCall *call, const char *name) {
    return g_str_equal(call->function->name, name);
}

#define SUM_DIGITS 10

bool skep_is_tight_sum(const SkepAggregateCall *call) {
    return skep_call_is(call, "sum") && call->input_type->kind == SKEP_TYPE_DECIMAL &&
           call->input_type->precision + SUM_DIGITS > SKEP_MAX_PRECISION;
}

bool skep_call_rolls_up(const SkepAggregateCall *call) {
    return skep_call_is(call, "count") || (skep_call_is(call, "sum") && !skep_is_tight_sum(call)) ||
           skep_call_is(call, "min") || skep_call_is(call, "max");
}

const SkepExpr *skep_count_or(SkepOptimizer *optimizer, const SkepExpr *count, int64_t fallback) {
    const SkepExpr *args[] = {
        count, skep_expr_constant(optimizer->arena, count->type, (SkepValue){.integer = fallback})};
    return skep_expr_new(optimizer->arena, SKEP_EXPR_COALESCE, count->type, 2, args);
}

const SkepExpr *skep_aggregation_combine(SkepAggregation *aggregation, const SkepAggregateCall *call,
                                         const char *name, const SkepExpr *part) {
    SkepOptimizer *optimizer = aggregation->optimizer;
    const SkepExpr *whole =
        skep_aggregation_add_call(aggregation, skep_aggregate_call(optimizer, name, part));
    if (skep_call_is(call, "count") || skep_call_is(call, "regr_count"))
        return skep_count_or(optimizer, whole, 0);
    return skep_expr_cast(optimizer->arena, whole, call->result_type);
}

const SkepExpr *skep_aggregation_roll_up(SkepAggregation *aggregation, const SkepAggregateCall *call,
                                         const SkepExpr *part) {
    return skep_aggregation_combine(aggregation, call,
                                    skep_call_is(call, "count") ? "sum" : call->function->name, part);
}

SkepPlan *skep_aggregation_finish(SkepAggregation *aggregation, SkepPlan *child) {
    SkepOptimizer *optimizer = aggregation->optimizer;
    uint32_t n_keys = aggregation->keys.n;
    SkepPlan *node = skep_plan_new(optimizer->query, SKEP_PLAN_AGGREGATE, 1, &child);
    node->aggregate = (SkepAggregate){.n_keys = n_keys,
                                      .keys = aggregation->keys.items,
                                      .n_calls = aggregation->n_calls,
                                      .calls = aggregation->calls};
    node->n_outputs = n_keys + aggregation->n_calls;
    node->outputs = skep_arena_new0(optimizer->arena, SkepColumnId, node->n_outputs);
    for (uint32_t i = 0; i < n_keys; i++)
        node->outputs[i] = aggregation->key_columns.items[i]->column;
    for (uint32_t i = 0; i < aggregation->n_calls; i++)
        node->outputs[n_keys + i] = aggregation->call_columns.items[i]->column;
    return node;
}

SkepPlan *skep_aggregation_replace(SkepAggregation *aggregation, SkepPlan *child, const SkepPlan *original,
                                   const SkepExpr *const *results) {
    SkepOptimizer *optimizer = aggregation->optimizer;
    uint32_t n_keys = original->aggregate.n_keys;
    const SkepExpr **exprs = skep_arena_new0(optimizer->arena, const SkepExpr *, original->n_outputs);
    for (uint32_t i = 0; i < original->n_outputs; i++)
        exprs[i] =
            i < n_keys ? skep_query_column(optimizer->query, original->outputs[i]) : results[i - n_keys];
    return skep_project_new(optimizer, skep_aggregation_finish(aggregation, child), original->n_outputs,
                            original->outputs, exprs);
}
