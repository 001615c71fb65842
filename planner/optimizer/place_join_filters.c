/* Has joins publish filters over their keys, and tests those at every scan under the probe side that the key
 * leads to.
 *
 * A row whose key fails is one that the publishing join would drop, so it may be dropped anywhere below as
 * long as that changes no row with another key. Across a lower join's equality, the rows of the other side
 * with such a key match only doomed rows, and may go too. */
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

#define MAX_KEY_NODES 8
/* An unfiltered build side is worth a filter if it has at most this share of the probe side's keys. */
#define MAX_USEFUL_SHARE 0.75
/* Bounds the probes in a chain of many joins on one key. */
#define MAX_PROBES 8

typedef struct {
    SkepOptimizer *optimizer;
    uint32_t filter;
    bool is_used;
    SkepKeyVisitor visit; /* if set, it hears of the scans, and nothing is placed */
    void *data;
} Placement;

typedef struct {
    const SkepExpr *key;
    bool saves_work; /* more than a projection lies between here and the publisher */
    /* Dropping rows under an outer or anti join can make it give other rows, doomed too. Not under a scalar
     * subquery, which might fail on one. */
    bool allows_doomed_rows;
} Descent;

static SkepPlan *descend(Placement *placement, SkepPlan *node, Descent descent);

static void add_probe(Placement *placement, SkepCondition *condition, const SkepExpr *key) {
    if (condition->n_probes == MAX_PROBES)
        condition->n_probes--; /* the nearest join's is the one to keep */
    skep_arena_append(placement->optimizer->arena, condition->probes, condition->n_probes,
                      ((SkepFilterProbe){placement->filter, key}));
    placement->is_used = true;
}

/* For where the key leads no further. */
static SkepPlan *probe_above(Placement *placement, SkepPlan *node, Descent descent) {
    if (placement->visit || !descent.saves_work || node->kind == SKEP_PLAN_VALUES)
        return node;
    SkepPlan *filter = skep_plan_new(placement->optimizer->query, SKEP_PLAN_FILTER, 1, &node);
    filter->estimated_rows = node->estimated_rows;
    add_probe(placement, &filter->filter, descent.key);
    return filter;
}

static SkepPlan *descend_join(Placement *placement, SkepPlan *node, Descent descent) {
    const SkepJoinTraits *traits = skep_join_traits(node);
    for (uint32_t side = 0; side < 2; side++) {
        SkepColumnIndex columns = skep_index_outputs(placement->optimizer, node->children[side]);
        if (!traits->gives_columns[side] || skep_expr_uses(descent.key, &columns) != SKEP_USES_INSIDE)
            continue;
        if (skep_join_pads(node, side) &&
            !(descent.allows_doomed_rows && skep_expr_is_strict(descent.key, &columns)))
            break;
        Descent below = {descent.key, true,
                         descent.allows_doomed_rows && node->join.kind != SKEP_JOIN_SINGLE};
        node->children[side] = descend(placement, node->children[side], below);
        if (node->join.null_aware || (traits->gives_unmatched[side] && !descent.allows_doomed_rows))
            return node;
        for (uint32_t k = 0; k < node->join.n_keys; k++)
            if (skep_expr_equal(skep_join_key_side(&node->join.keys[k], side), descent.key)) {
                below.key = skep_join_key_side(&node->join.keys[k], !side);
                node->children[!side] = descend(placement, node->children[!side], below);
                break;
            }
        return node;
    }
    return probe_above(placement, node, descent);
}

static SkepPlan *descend_definitions(Placement *placement, SkepPlan *node, Descent descent) {
    SkepOptimizer *optimizer = placement->optimizer;
    SkepColumnIndex outputs = skep_index_outputs(optimizer, node);
    for (uint32_t i = 0; i < node->n_children; i++) {
        Descent below = descent;
        below.key =
            skep_expr_inline(optimizer, descent.key, &outputs, skep_node_definitions(optimizer, node, i));
        below.saves_work |= node->kind != SKEP_PLAN_PROJECT && node->kind != SKEP_PLAN_UNION;
        if (!below.key || (node->kind != SKEP_PLAN_UNION && !skep_expr_fits(below.key, MAX_KEY_NODES)))
            return probe_above(placement, node, descent);
        node->children[i] = descend(placement, node->children[i], below);
    }
    return node;
}

static SkepPlan *descend(Placement *placement, SkepPlan *node, Descent descent) {
    if (descent.key->kind == SKEP_EXPR_CONSTANT)
        return node;
    if (skep_node_is_pinned(node))
        return probe_above(placement, node, descent);
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        if (placement->visit)
            placement->visit(node, descent.key, placement->data);
        else
            add_probe(placement, &node->scan.condition, descent.key);
        return node;
    case SKEP_PLAN_FILTER: {
        SkepPlan *child = descend(placement, node->children[0], descent);
        if (child->kind == SKEP_PLAN_FILTER && child != node->children[0])
            add_probe(placement, &node->filter, descent.key);
        return node;
    }
    case SKEP_PLAN_JOIN:
        return descend_join(placement, node, descent);
    default:
        return (skep_node_defines_outputs(node) ? descend_definitions : probe_above)(placement, node,
                                                                                     descent);
    }
}

void skep_trace_join_key(SkepOptimizer *optimizer, SkepPlan *side, const SkepExpr *key, SkepKeyVisitor visit,
                         void *data) {
    descend(&(Placement){.optimizer = optimizer, .visit = visit, .data = data}, side,
            (Descent){key, false, true});
}

/* Whether something under the node drops rows. */
static bool is_filtered(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return node->scan.condition.n_conjuncts + node->scan.condition.n_probes > 0;
    if (node->kind == SKEP_PLAN_FILTER || node->kind == SKEP_PLAN_LIMIT ||
        (node->kind == SKEP_PLAN_SORT && node->sort.limit != SKEP_NO_LIMIT) ||
        (node->kind == SKEP_PLAN_JOIN && (node->join.kind >= SKEP_JOIN_SEMI || node->join.n_conjuncts > 0)))
        return true;
    for (uint32_t i = 0; i < node->n_children && node->kind != SKEP_PLAN_REFERENCE; i++)
        if (is_filtered(node->children[i]))
            return true;
    return false;
}

static bool has_few_keys(const SkepOptimizer *optimizer, const SkepPlan *join, const SkepJoinKey *key) {
    return skep_estimate_distinct(optimizer, join->children[1], key->right) <=
           MAX_USEFUL_SHARE * skep_profile_of(optimizer, key->left).least_domain;
}

static void publish_filters(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepJoin *join = &node->join;
    bool build_is_filtered = is_filtered(node->children[1]);
    for (uint32_t k = 0; k < join->n_keys; k++) {
        const SkepJoinKey *key = &join->keys[k];
        if (key->nulls_match || skep_expr_is_pinned(key->left) || skep_expr_is_pinned(key->right) ||
            skep_type_is_nested(key->left->type) ||
            !(build_is_filtered || has_few_keys(optimizer, node, key)))
            continue;
        Placement placement = {.optimizer = optimizer, .filter = optimizer->query->n_join_filters};
        node->children[0] = descend(&placement, node->children[0], (Descent){key->left, false, true});
        if (placement.is_used)
            skep_arena_append(optimizer->arena, join->filters, join->n_filters,
                              ((SkepFilterSource){optimizer->query->n_join_filters++, k}));
    }
}

/* From the top, because a join's filter makes the build sides below it worth filters of their own. */
static SkepPlan *place(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    if (node->kind == SKEP_PLAN_JOIN && !skep_join_traits(node)->gives_unmatched[0])
        publish_filters(optimizer, node);
    return skep_rewrite_children(optimizer, node, place, data);
}

void skep_place_join_filters(SkepOptimizer *optimizer) {
    skep_rewrite_trees(optimizer, place, NULL);
}
