/* Puts a SHARED subtree that has only one reference in that reference's place, where predicates and join
 * filters can reach it and its rows need not be stored. */
#include "planner/optimizer/passes.h"

void skep_inline_shared(SkepOptimizer *optimizer) {
    SkepPlanList references = skep_nodes_of_kind(optimizer, SKEP_PLAN_REFERENCE);
    uint32_t *n_references = skep_arena_new0(optimizer->arena, uint32_t, optimizer->query->n_nodes);
    for (uint32_t i = 0; i < references.n; i++)
        n_references[references.items[i]->children[0]->id]++;
    for (uint32_t i = 0; i < references.n; i++) {
        SkepPlan *node = references.items[i], *shared = node->children[0];
        if (n_references[shared->id] > 1)
            continue;
        node->project.exprs = skep_node_definitions(optimizer, node, 0);
        node->kind = SKEP_PLAN_PROJECT;
        node->children[0] = shared->children[0];
    }
}
