/* Window calls that give all the rows of a group one value need not sort those rows, or hold them at once:
 * the rows are stored, grouped, and joined to their groups. A group is a partition if the window has no
 * order. Otherwise it is a set of peers, and a window over the groups rolls their results up into RANGE
 * frames. A running DISTINCT, which would also hold its whole partition, is made a plain call first.
 *
 * Small inputs are left alone, and so keep Hive's order of rows. */
#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

#define FEWEST_ROWS 200000
#define FEWEST_PEERS 4 /* on average */

static bool can_group(const SkepWindow *window, const SkepWindowCall *call) {
    if (!call->aggregate ||
        !(call->frame.is_range || (call->frame.start.is_unbounded && call->frame.end.is_unbounded)))
        return false;
    if (window->n_order_keys == 0)
        return true;
    SkepAggregateCall part = {.function = call->aggregate,
                              .input_type = call->n_args ? call->args[0]->type : NULL};
    return !call->distinct && skep_call_rolls_up(&part);
}

/* Whether the window operator must have all the rows of a frame in memory. */
static bool holds_frames(const SkepWindowCall *call) {
    return call->distinct || (!call->frame.start.is_unbounded && call->frame.start.offset) ||
           (!call->frame.end.is_unbounded && call->frame.end.offset);
}

static SkepExprList keys_of(SkepOptimizer *optimizer, const SkepWindow *window) {
    SkepExprList keys = {0};
    for (uint32_t k = 0; k < window->n_partition_keys; k++)
        skep_exprs_add(optimizer, &keys, window->partition_keys[k]);
    for (uint32_t k = 0; k < window->n_order_keys; k++)
        skep_exprs_add(optimizer, &keys, window->order_keys[k].expr);
    return keys;
}

static bool pays_to_group(SkepOptimizer *optimizer, SkepPlan *node) {
    const SkepWindow *window = &node->window;
    SkepExprList keys = keys_of(optimizer, window);
    for (uint32_t k = 0; k < keys.n; k++)
        if (skep_type_is_nested(keys.items[k]->type))
            return false;
    bool groups_all = true, saves_memory = false;
    for (const SkepWindowCall *call = window->calls; call < window->calls + window->n_calls; call++) {
        groups_all &= can_group(window, call);
        saves_memory |= can_group(window, call) && holds_frames(call);
    }
    if (window->n_order_keys == 0)
        return groups_all || saves_memory;
    return saves_memory &&
           skep_estimate_groups(optimizer, node->children[0], keys) * FEWEST_PEERS <= node->estimated_rows;
}

/* Of the new nodes, which end at references. */
static void estimate_from_references(SkepOptimizer *optimizer, SkepPlan *node) {
    for (uint32_t i = 0; node->kind != SKEP_PLAN_REFERENCE && i < node->n_children; i++)
        estimate_from_references(optimizer, node->children[i]);
    skep_estimate_node(optimizer, node);
}

static SkepPlan *window_new(SkepOptimizer *optimizer, SkepPlan *child, SkepWindow window) {
    SkepPlan *node = skep_plan_new(optimizer->query, SKEP_PLAN_WINDOW, 1, &child);
    node->window = window;
    node->window.n_calls = node->n_outputs = 0;
    node->window.calls = NULL;
    node->outputs = NULL;
    for (uint32_t i = 0; i < child->n_outputs; i++)
        skep_arena_append(optimizer->arena, node->outputs, node->n_outputs, child->outputs[i]);
    node->estimated_rows = child->estimated_rows;
    return node;
}

static void add_call(SkepOptimizer *optimizer, SkepPlan *node, SkepWindowCall call, SkepColumnId output) {
    skep_arena_append(optimizer->arena, node->window.calls, node->window.n_calls, call);
    skep_arena_append(optimizer->arena, node->outputs, node->n_outputs, output);
}

/* Puts a window like `original` over `groups`. Each of `results`, one for each call, changes from the value
 * of a group to that of its frame. */
static SkepPlan *roll_up_frames(SkepOptimizer *optimizer, const SkepWindow *original, SkepPlan *groups,
                                const SkepExpr **keys, const SkepExpr **results) {
    SkepPlan *node = window_new(optimizer, groups, *original);
    node->window.partition_keys = keys;
    node->window.order_keys =
        skep_arena_copy(optimizer->arena, original->order_keys, original->n_order_keys * sizeof(SkepSortKey));
    for (uint32_t k = 0; k < original->n_order_keys; k++)
        node->window.order_keys[k].expr = keys[original->n_partition_keys + k];
    for (uint32_t c = 0; c < original->n_calls; c++) {
        SkepWindowCall call = original->calls[c];
        bool counts = skep_call_is(&(SkepAggregateCall){.function = call.aggregate}, "count");
        SkepAggregateCall whole =
            skep_aggregate_call(optimizer, counts ? "sum" : call.aggregate->name, results[c]);
        call.aggregate = whole.function;
        call.n_args = 1;
        call.args = skep_arena_copy(optimizer->arena, &whole.arg, sizeof(void *));
        SkepColumnId output =
            skep_query_add_column(optimizer->query, whole.function->name, whole.result_type);
        add_call(optimizer, node, call, output);
        const SkepExpr *value = skep_query_column(optimizer->query, output);
        results[c] = counts ? skep_count_or(optimizer, value, 0)
                            : skep_expr_cast(optimizer->arena, value, results[c]->type);
    }
    return node;
}

/* For a window whose calls can all be grouped. */
static SkepPlan *join_to_groups(SkepOptimizer *optimizer, const SkepPlan *node) {
    const SkepWindow *window = &node->window;
    SkepPlan *input = node->children[0];
    SkepColumnIndex inputs = skep_index_outputs(optimizer, input);
    SkepPlan *shared = skep_plan_new(optimizer->query, SKEP_PLAN_SHARED, 1, &input);
    SkepPlan *rows = skep_reference_new(optimizer, shared), *to_group = skep_reference_new(optimizer, shared);
    SkepExprList kept = skep_columns_of(optimizer, rows), grouped = skep_columns_of(optimizer, to_group);
    SkepExprList keys = keys_of(optimizer, window), results = {0}, condition = {0};
    for (uint32_t i = 0; i < kept.n; i++)
        skep_exprs_add(optimizer, &results, kept.items[i]);

    SkepAggregation aggregation = {.optimizer = optimizer};
    for (const SkepExpr **key = keys.items; key && key < keys.items + keys.n; key++) {
        const SkepExpr *of_row = skep_expr_inline(optimizer, *key, &inputs, kept.items);
        *key = skep_aggregation_add_new_key(&aggregation,
                                            skep_expr_inline(optimizer, *key, &inputs, grouped.items));
        skep_exprs_add(optimizer, &condition,
                       skep_expr_compare(optimizer->arena, SKEP_COMPARE_NOT_DISTINCT, of_row, *key));
    }
    bool has_distinct = false;
    for (uint32_t c = 0; c < window->n_calls; c++) {
        const SkepWindowCall *call = &window->calls[c];
        SkepAggregateCall whole = {.function = call->aggregate,
                                   .distinct = call->distinct,
                                   .result_type = skep_plan_output_type(optimizer->query, node, kept.n + c)};
        if (call->n_args) {
            whole.arg = skep_expr_inline(optimizer, call->args[0], &inputs, grouped.items);
            whole.input_type = whole.arg->type;
        }
        has_distinct |= call->distinct;
        skep_exprs_add(optimizer, &results, skep_aggregation_add_call(&aggregation, whole));
    }
    SkepPlan *groups = skep_aggregation_finish(&aggregation, to_group);
    if (has_distinct)
        groups = skep_split_aggregate(optimizer, groups);
    if (window->n_order_keys)
        groups = roll_up_frames(optimizer, window, groups, keys.items, results.items + kept.n);
    SkepPlan *join = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2, (SkepPlan *[]){rows, groups});
    skep_join_set_condition(optimizer, join, condition);
    skep_node_refresh_outputs(optimizer, join);
    estimate_from_references(optimizer, rows);
    estimate_from_references(optimizer, groups);
    SkepPlan *project = skep_project_new(optimizer, join, node->n_outputs, node->outputs, results.items);
    project->estimated_rows = join->estimated_rows = node->estimated_rows;
    return project;
}

/* Adds those of a window's calls that can be grouped, or the others, to a new one over `child`. */
static SkepPlan *part_of(SkepOptimizer *optimizer, const SkepPlan *node, bool groups, SkepPlan *child) {
    const SkepWindow *window = &node->window;
    SkepPlan *part = window_new(optimizer, child, *window);
    for (uint32_t c = 0; c < window->n_calls; c++)
        if (can_group(window, &window->calls[c]) == groups)
            add_call(optimizer, part, window->calls[c], node->outputs[node->n_outputs - window->n_calls + c]);
    return part;
}

/* Whether it is DISTINCT, and its frames are whole groups of peers from one end of the partition. */
static bool is_running_distinct(const SkepWindowCall *call, const SkepType *result_type) {
    return call->distinct && call->frame.is_range &&
           (call->frame.start.is_unbounded || call->frame.end.is_unbounded) &&
           !skep_type_is_nested(result_type) && !skep_type_is_nested(call->args[0]->type);
}

/* Such a call needs only the row of each value that is nearest to that end. A window below finds it. */
static void drop_repeats(SkepOptimizer *optimizer, SkepPlan *node, SkepWindowCall *call) {
    SkepArena *arena = optimizer->arena;
    const SkepExpr *value = call->args[0];
    SkepWindow by_value = node->window;
    SkepExprList keys = {0};
    for (uint32_t k = 0; k < by_value.n_partition_keys; k++)
        skep_exprs_add(optimizer, &keys, by_value.partition_keys[k]);
    skep_exprs_add(optimizer, &keys, value);
    by_value.n_partition_keys = keys.n;
    by_value.partition_keys = keys.items;
    by_value.order_keys =
        skep_arena_copy(arena, by_value.order_keys, by_value.n_order_keys * sizeof(SkepSortKey));
    for (uint32_t k = 0; k < by_value.n_order_keys && !call->frame.start.is_unbounded; k++) {
        by_value.order_keys[k].descending ^= true;
        by_value.order_keys[k].nulls_first ^= true;
    }
    const SkepType *type = skep_type(SKEP_TYPE_INT);
    SkepColumnId number = skep_query_add_column(optimizer->query, "row_number", type);
    node->children[0] = window_new(optimizer, node->children[0], by_value);
    add_call(optimizer, node->children[0],
             (SkepWindowCall){.function = skep_window_function_find("row_number"),
                              .frame.start.is_unbounded = true},
             number);
    skep_estimate_node(optimizer, node->children[0]);
    skep_node_refresh_outputs(optimizer, node);
    const SkepExpr *choice[] = {skep_expr_compare(arena, SKEP_COMPARE_EQ,
                                                  skep_query_column(optimizer->query, number),
                                                  skep_expr_constant(arena, type, (SkepValue){.integer = 1})),
                                value, skep_expr_null(arena, value->type)};
    value = skep_expr_new(arena, SKEP_EXPR_CASE, value->type, G_N_ELEMENTS(choice), choice);
    call->args = skep_arena_copy(arena, &value, sizeof(void *));
    call->distinct = false;
}

static SkepPlan *group_window(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind != SKEP_PLAN_WINDOW || node->estimated_rows < FEWEST_ROWS || skep_node_is_pinned(node))
        return node;
    SkepWindow *window = &node->window;
    for (uint32_t c = 0; c < window->n_calls && window->n_order_keys; c++)
        if (is_running_distinct(
                &window->calls[c],
                skep_plan_output_type(optimizer->query, node, node->n_outputs - window->n_calls + c)))
            drop_repeats(optimizer, node, &window->calls[c]);
    if (!pays_to_group(optimizer, node))
        return node;
    SkepPlan *joined = join_to_groups(optimizer, part_of(optimizer, node, true, node->children[0]));
    return joined->n_outputs == node->n_outputs ? joined : part_of(optimizer, node, false, joined);
}

void skep_group_windows(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, group_window, NULL);
}
