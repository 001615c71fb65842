/* Aggregates one input of the joins under an aggregate beforehand, by the columns that the joins and the
 * grouping need of it. The aggregate above then rolls the parts up.
 *
 * It is done only where it clearly pays: the input shrinks, and the aggregate above has so many groups that
 * the new one is no dearer for each row. */
#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

#define MIN_INPUT_ROWS 10000
#define MIN_ROWS_PER_GROUP 2.0
#define MAX_GROUPS_RATIO 4.0
/* Grouping by an id is so much cheaper than by the texts that it is joined to, that any repeats pay for it.
 */
#define NARROW_KEY_RATIO 8
#define MIN_ROWS_PER_NARROW_GROUP 1.1

typedef struct {
    SkepOptimizer *optimizer;
    const SkepPlan *aggregate;
    bool *is_used; /* by column: in the grouping, or in a join between the aggregate and the input in hand */
    SkepAggregation upper;
    const SkepExpr **results;
} Attempt;

static bool can_split(const SkepAggregate *aggregate) {
    for (uint32_t i = 0; i < aggregate->n_calls; i++) {
        const SkepAggregateCall *call = &aggregate->calls[i];
        /* A sum of BIGINTs could overflow in rows that the joins would have dropped. */
        if (!skep_call_rolls_up(call) ||
            (skep_call_is(call, "sum") && call->input_type->kind == SKEP_TYPE_BIGINT))
            return false;
    }
    return aggregate->n_keys > 0;
}

/* Whether `input` has all that the calls read. A padded input's NULLs must give NULL arguments. */
static bool feeds_calls(const Attempt *attempt, const SkepPlan *input, bool is_padded) {
    SkepColumnIndex columns = skep_index_outputs(attempt->optimizer, input);
    for (uint32_t i = 0; i < attempt->aggregate->aggregate.n_calls; i++) {
        const SkepExpr *arg = attempt->aggregate->aggregate.calls[i].arg;
        if (arg && ((skep_expr_uses(arg, &columns) & SKEP_USES_OUTSIDE) ||
                    (is_padded && !skep_expr_is_strict(arg, &columns))))
            return false;
    }
    return true;
}

static double key_bytes(const SkepOptimizer *optimizer, uint32_t n_keys, const SkepExpr *const *keys) {
    double bytes = 0;
    for (uint32_t i = 0; i < n_keys; i++)
        bytes += skep_profile_of(optimizer, keys[i]).bytes;
    return bytes;
}

static bool pays(const Attempt *attempt, const SkepPlan *input, SkepExprList keys) {
    SkepOptimizer *optimizer = attempt->optimizer;
    const SkepAggregate *upper = &attempt->aggregate->aggregate;
    if (keys.n == 0 || keys.n > upper->n_keys || input->estimated_rows < MIN_INPUT_ROWS)
        return false;
    double n_groups = skep_estimate_groups(optimizer, input, keys);
    bool is_far_cheaper = NARROW_KEY_RATIO * key_bytes(optimizer, keys.n, keys.items) <=
                          key_bytes(optimizer, upper->n_keys, upper->keys);
    return input->estimated_rows >=
               (is_far_cheaper ? MIN_ROWS_PER_NARROW_GROUP : MIN_ROWS_PER_GROUP) * n_groups &&
           n_groups <= MAX_GROUPS_RATIO * attempt->aggregate->estimated_rows;
}

/* NULL if it does not pay. */
static SkepPlan *aggregate_input(Attempt *attempt, SkepPlan *input, bool is_padded) {
    SkepOptimizer *optimizer = attempt->optimizer;
    SkepAggregation lower = {.optimizer = optimizer};
    for (uint32_t i = 0; i < input->n_outputs; i++)
        if (attempt->is_used[input->outputs[i]])
            skep_aggregation_add_key(&lower, skep_query_column(optimizer->query, input->outputs[i]),
                                     input->outputs[i]);
    if (!pays(attempt, input, lower.keys))
        return NULL;
    for (uint32_t i = 0; i < attempt->aggregate->aggregate.n_calls; i++) {
        const SkepAggregateCall *call = &attempt->aggregate->aggregate.calls[i];
        const SkepExpr *part = skep_aggregation_add_call(&lower, *call);
        if (is_padded && !call->arg)
            part = skep_count_or(optimizer, part, 1);
        attempt->results[i] = skep_aggregation_roll_up(&attempt->upper, call, part);
    }
    return skep_aggregation_finish(&lower, input);
}

/* Aggregates the lowest input under `node` for which it pays, and returns the join over it; NULL if none. */
static SkepPlan *aggregate_under(Attempt *attempt, SkepPlan *node, bool is_padded) {
    node = skep_skip_selections(node);
    if (node->kind != SKEP_PLAN_JOIN || node->join.kind > SKEP_JOIN_RIGHT || skep_node_is_pinned(node))
        return NULL;
    for (uint32_t side = 0; side < 2; side++) {
        bool pads = is_padded || skep_join_pads(node, side);
        if (!feeds_calls(attempt, node->children[side], pads))
            continue;
        skep_node_flag_columns(node, attempt->is_used);
        /* A failed attempt further down must not leave its joins' columns flagged. */
        g_autofree bool *used_here = g_memdup2(attempt->is_used, attempt->optimizer->query->n_columns);
        SkepPlan *input = aggregate_under(attempt, node->children[side], pads);
        if (!input) {
            memcpy(attempt->is_used, used_here, attempt->optimizer->query->n_columns);
            input = aggregate_input(attempt, node->children[side], pads);
        }
        if (input) {
            node->children[side] = input;
            skep_node_refresh_outputs(attempt->optimizer, node);
            return node;
        }
    }
    return NULL;
}

static SkepPlan *try_aggregate(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind != SKEP_PLAN_AGGREGATE ||
        skep_skip_selections(node->children[0])->kind != SKEP_PLAN_JOIN || !can_split(&node->aggregate) ||
        skep_node_is_pinned(node))
        return node;
    bool *is_used = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_columns);
    Attempt attempt = {optimizer,
                       node,
                       is_used,
                       {.optimizer = optimizer},
                       skep_arena_new0(optimizer->arena, const SkepExpr *, node->aggregate.n_calls)};
    for (uint32_t i = 0; i < node->aggregate.n_keys; i++) {
        skep_expr_flag_columns(node->aggregate.keys[i], is_used);
        skep_aggregation_add_key(&attempt.upper, node->aggregate.keys[i], node->outputs[i]);
    }
    SkepPlan *joins = aggregate_under(&attempt, node->children[0], false);
    if (!joins)
        return node;

    SkepPlan *project = skep_aggregation_replace(&attempt.upper, joins, node, attempt.results);
    SkepPlan *upper = project->children[0];
    bool *is_read = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_columns);
    skep_node_flag_columns(upper, is_read);
    upper->children[0] = skep_select_flagged(optimizer, joins, is_read);
    return skep_order_joins_under(optimizer, project);
}

void skep_aggregate_early(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, try_aggregate, NULL);
}
