/* Grouping sets copy each row once for each set. Where rows repeat their keys, it is cheaper to group by all
 * the keys together first, copy those groups, and roll them up. */
#include "planner/optimizer/roll_up_groups.h"

#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/passes.h"

#define MIN_ROWS_PER_GROUP 1.5

/* An aggregate's keys and calls over the outputs of some node below it. */
typedef struct {
    SkepExprList keys;
    uint32_t n_calls;
    SkepAggregateCall *calls;
    bool is_costed;
} Grouping;

static void estimate(SkepOptimizer *optimizer, const Grouping *grouping, SkepPlan *node) {
    if (grouping->is_costed)
        skep_estimate_node(optimizer, node);
}

static SkepExprList restate_keys(SkepOptimizer *optimizer, SkepExprList keys, const SkepColumnIndex *outputs,
                                 const SkepExpr *const *definitions) {
    SkepExprList restated = {0};
    for (uint32_t i = 0; i < keys.n; i++)
        skep_exprs_add(optimizer, &restated,
                       skep_expr_inline(optimizer, keys.items[i], outputs, definitions));
    return restated;
}

/* False if an argument has no definition. */
static bool restate_calls(SkepOptimizer *optimizer, Grouping *grouping, const SkepColumnIndex *outputs,
                          const SkepExpr *const *definitions) {
    grouping->calls =
        skep_arena_copy(optimizer->arena, grouping->calls, grouping->n_calls * sizeof *grouping->calls);
    for (SkepAggregateCall *call = grouping->calls; call < grouping->calls + grouping->n_calls; call++) {
        if (!call->arg)
            continue;
        call->arg = skep_expr_inline(optimizer, call->arg, outputs, definitions);
        if (!call->arg)
            return false;
    }
    return true;
}

/* Groups `input`, and adds to `cells` the keys of each set and the calls' results, over the groups. */
static SkepPlan *group_once(SkepOptimizer *optimizer, SkepPlan *input, const Grouping *grouping,
                            uint32_t n_sets, const SkepExprList *sets, SkepExprList *cells) {
    SkepAggregation lower = {.optimizer = optimizer};
    g_autoptr(GHashTable) columns = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    for (const SkepExprList *set = sets; set < sets + n_sets; set++) {
        for (uint32_t i = 0; i < set->n; i++) {
            const SkepExpr *key = set->items[i];
            const SkepExpr *column =
                key->kind == SKEP_EXPR_CONSTANT ? key : g_hash_table_lookup(columns, key);
            if (!column) {
                column = skep_aggregation_add_new_key(&lower, key);
                g_hash_table_insert(columns, (void *)key, (void *)column);
            }
            skep_exprs_add(optimizer, cells, column);
        }
        for (uint32_t i = 0; i < grouping->n_calls; i++)
            skep_exprs_add(optimizer, cells, skep_aggregation_add_call(&lower, grouping->calls[i]));
    }
    SkepPlan *groups = skep_aggregation_finish(&lower, input);
    estimate(optimizer, grouping, groups);
    return groups;
}

/* Stands for an EXPAND, or for VALUES as one set. Its outputs are the keys, and then each call's result for a
 * part of a group. NULL if that cannot be done or does not pay. */
static SkepPlan *group_branch(SkepOptimizer *optimizer, SkepPlan *node, Grouping grouping) {
    node = skep_skip_selections(node);
    bool is_expand = node->kind == SKEP_PLAN_EXPAND;
    if ((!is_expand && node->kind != SKEP_PLAN_VALUES) || skep_node_is_pinned(node))
        return NULL;
    uint32_t n_sets = is_expand ? node->expand.n_projections : 1;
    SkepExprList *sets = &grouping.keys;
    if (is_expand) {
        SkepColumnIndex outputs = skep_index_outputs(optimizer, node);
        if (!restate_calls(optimizer, &grouping, &outputs, skep_node_definitions(optimizer, node, 0)))
            return NULL;
        sets = skep_arena_new0(optimizer->arena, SkepExprList, n_sets);
        for (size_t i = 0; i < n_sets; i++)
            sets[i] =
                restate_keys(optimizer, grouping.keys, &outputs, &node->expand.exprs[i * node->n_outputs]);
    }
    SkepPlan *input = is_expand ? node->children[0] : node;
    SkepExprList cells = {0};
    SkepPlan *groups = group_once(optimizer, input, &grouping, n_sets, sets, &cells);
    /* Without keys, it would make a row out of none. */
    if (groups->aggregate.n_keys == 0 ||
        (is_expand && grouping.is_costed &&
         input->estimated_rows < MIN_ROWS_PER_GROUP * groups->estimated_rows))
        return NULL;

    SkepPlan *expand = skep_node_like(optimizer, SKEP_PLAN_EXPAND, (SkepPlanList){1, &groups},
                                      (SkepExprList){grouping.keys.n + grouping.n_calls, cells.items});
    for (uint32_t i = 0; i < cells.n; i++)
        cells.items[i] =
            skep_expr_cast(optimizer->arena, cells.items[i],
                           skep_plan_output_type(optimizer->query, expand, i % expand->n_outputs));
    expand->expand.n_projections = n_sets;
    expand->expand.exprs = cells.items;
    estimate(optimizer, &grouping, expand);
    return expand;
}

/* The same for an EXPAND beside VALUES, which is how a grand total gets its row even from no input. */
static SkepPlan *group_union(SkepOptimizer *optimizer, SkepPlan *node, Grouping grouping) {
    if (skep_skip_selections(node->children[0])->kind != SKEP_PLAN_EXPAND)
        return NULL;
    SkepColumnIndex outputs = skep_index_outputs(optimizer, node);
    SkepPlanList branches = {node->n_children,
                             skep_arena_new0(optimizer->arena, SkepPlan *, node->n_children)};
    for (uint32_t i = 0; i < node->n_children; i++) {
        const SkepExpr **definitions = skep_node_definitions(optimizer, node, i);
        Grouping below = grouping;
        below.keys = restate_keys(optimizer, grouping.keys, &outputs, definitions);
        restate_calls(optimizer, &below, &outputs, definitions);
        SkepPlan *branch = group_branch(optimizer, node->children[i], below);
        if (!branch)
            return NULL;
        branches.items[i] = branch;
    }
    SkepPlan *whole =
        skep_node_like(optimizer, SKEP_PLAN_UNION, branches, skep_columns_of(optimizer, branches.items[0]));
    estimate(optimizer, &grouping, whole);
    return whole;
}

static SkepPlan *roll_up(SkepOptimizer *optimizer, SkepPlan *node, void *is_costed) {
    const SkepAggregate *aggregate = &node->aggregate;
    if (node->kind != SKEP_PLAN_AGGREGATE || skep_node_is_pinned(node))
        return node;
    /* Only a view's groups are not costed, and it records whether a sum of theirs overflowed. */
    for (const SkepAggregateCall *call = aggregate->calls; call < aggregate->calls + aggregate->n_calls;
         call++)
        if (!skep_call_rolls_up(call) && (*(bool *)is_costed || !skep_is_tight_sum(call)))
            return node;
    SkepPlan *input = skep_skip_selections(node->children[0]);
    Grouping grouping = {
        {aggregate->n_keys, aggregate->keys}, aggregate->n_calls, aggregate->calls, *(bool *)is_costed};
    SkepPlan *parts = input->kind == SKEP_PLAN_UNION    ? group_union(optimizer, input, grouping)
                      : input->kind == SKEP_PLAN_EXPAND ? group_branch(optimizer, input, grouping)
                                                        : NULL;
    if (!parts)
        return node;

    SkepExprList columns = skep_columns_of(optimizer, parts);
    SkepAggregation upper = {.optimizer = optimizer};
    for (uint32_t i = 0; i < aggregate->n_keys; i++) {
        const SkepType *type = skep_plan_output_type(optimizer->query, node, i);
        skep_aggregation_add_key(&upper, skep_expr_cast(optimizer->arena, columns.items[i], type),
                                 node->outputs[i]);
    }
    const SkepExpr **results = skep_arena_new0(optimizer->arena, const SkepExpr *, aggregate->n_calls);
    for (uint32_t i = 0; i < aggregate->n_calls; i++)
        results[i] =
            skep_aggregation_roll_up(&upper, &aggregate->calls[i], columns.items[aggregate->n_keys + i]);
    SkepPlan *project = skep_aggregation_replace(&upper, parts, node, results);
    estimate(optimizer, &grouping, project->children[0]);
    estimate(optimizer, &grouping, project);
    return project;
}

SkepPlan *skep_roll_up_sets(SkepOptimizer *optimizer, SkepPlan *node, SkepPlan **groups) {
    SkepPlan *rolled = roll_up(optimizer, node, &(bool){false}), *expand = rolled;
    if (rolled == node)
        return NULL;
    while (expand->kind != SKEP_PLAN_EXPAND)
        expand = expand->children[0];
    *groups = expand->children[0];
    return rolled;
}

void skep_roll_up_groups(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, roll_up, &(bool){true});
}
