/* A window whose calls all aggregate whole partitions needs no sort: its rows are stored, grouped, and joined
 * to their groups. Small inputs are left alone, and so keep Hive's order of rows. */
#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

#define FEWEST_ROWS 200000

static bool only_groups(SkepPlan *node) {
    const SkepWindow *window = &node->window;
    bool does = window->n_order_keys == 0 && !skep_node_is_pinned(node);
    for (const SkepWindowCall *call = window->calls; call < window->calls + window->n_calls; call++)
        does &= call->aggregate && !call->distinct &&
                (call->frame.is_range || (call->frame.start.is_unbounded && call->frame.end.is_unbounded));
    for (uint32_t k = 0; k < window->n_partition_keys; k++)
        does &= !skep_type_is_nested(window->partition_keys[k]->type);
    return does;
}

static SkepPlan *refer_to(SkepOptimizer *optimizer, SkepPlan *shared, SkepExprList *columns) {
    SkepPlan *reference = skep_reference_new(optimizer, shared);
    *columns = skep_columns_of(optimizer, reference);
    skep_estimate_node(optimizer, reference);
    return reference;
}

static SkepPlan *group_window(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind != SKEP_PLAN_WINDOW || node->estimated_rows < FEWEST_ROWS || !only_groups(node))
        return node;
    const SkepWindow *window = &node->window;
    SkepPlan *input = node->children[0];
    SkepColumnIndex inputs = skep_index_outputs(optimizer, input);
    SkepPlan *shared = skep_plan_new(optimizer->query, SKEP_PLAN_SHARED, 1, &input);
    SkepExprList kept, grouped, results = {0}, condition = {0};
    SkepPlan *rows = refer_to(optimizer, shared, &kept), *to_group = refer_to(optimizer, shared, &grouped);
    for (uint32_t i = 0; i < kept.n; i++)
        skep_exprs_add(optimizer, &results, kept.items[i]);

    SkepAggregation groups = {.optimizer = optimizer};
    for (uint32_t k = 0; k < window->n_partition_keys; k++) {
        const SkepExpr *key = window->partition_keys[k];
        skep_exprs_add(
            optimizer, &condition,
            skep_expr_compare(optimizer->arena, SKEP_COMPARE_NOT_DISTINCT,
                              skep_expr_inline(optimizer, key, &inputs, kept.items),
                              skep_aggregation_add_new_key(
                                  &groups, skep_expr_inline(optimizer, key, &inputs, grouped.items))));
    }
    for (uint32_t c = 0; c < window->n_calls; c++) {
        const SkepWindowCall *call = &window->calls[c];
        SkepAggregateCall whole = {.function = call->aggregate,
                                   .result_type = skep_plan_output_type(optimizer->query, node, kept.n + c)};
        if (call->n_args) {
            whole.arg = skep_expr_inline(optimizer, call->args[0], &inputs, grouped.items);
            whole.input_type = whole.arg->type;
        }
        skep_exprs_add(optimizer, &results, skep_aggregation_add_call(&groups, whole));
    }
    SkepPlan *sides[] = {rows, skep_aggregation_finish(&groups, to_group)};
    SkepPlan *join = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2, sides);
    skep_join_set_condition(optimizer, join, condition);
    skep_node_refresh_outputs(optimizer, join);
    skep_estimate_node(optimizer, sides[1]);
    SkepPlan *project = skep_project_new(optimizer, join, node->n_outputs, node->outputs, results.items);
    project->estimated_rows = join->estimated_rows = node->estimated_rows;
    return project;
}

void skep_group_windows(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, group_window, NULL);
}
