/* Moves a LIMIT below projections, and into the SORT under it, which then keeps only the top rows. */
#include "planner/optimizer/passes.h"

static SkepPlan *push_limit(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    if (node->kind != SKEP_PLAN_LIMIT)
        return node;
    if (node->limit.count == 0)
        return skep_empty_new(optimizer, node);
    SkepPlan *child = node->children[0];
    if (child->kind == SKEP_PLAN_PROJECT) {
        node->children[0] = child->children[0];
        skep_node_refresh_outputs(optimizer, node);
        child->children[0] = push_limit(optimizer, node, data);
        return child;
    }
    if (child->kind != SKEP_PLAN_SORT)
        return node;
    child->sort.limit = MIN(child->sort.limit, skep_limit_reach(node));
    return node->limit.offset == 0 ? child : node;
}

void skep_push_limits(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, push_limit, NULL);
}
