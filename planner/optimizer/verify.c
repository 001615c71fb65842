/* Checks a plan against the rules of exec/plan/plan.h, so that a faulty pass is named and no worker runs its
 * work. */
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

typedef struct {
    SkepOptimizer *optimizer;
    bool is_physical;
    bool *seen;      /* by node */
    uint32_t *marks; /* by column: the last `round` in which it was offered */
    uint32_t round;
    const char *fault; /* the first */
    const SkepPlan *node, *faulty_node;
} Verifier;

static void require(Verifier *verifier, bool holds, const char *fault) {
    if (holds || verifier->fault)
        return;
    verifier->fault = fault;
    verifier->faulty_node = verifier->node;
}

static void offer(Verifier *verifier, const SkepPlan *node) {
    for (uint32_t i = 0; i < node->n_outputs; i++)
        verifier->marks[node->outputs[i]] = verifier->round;
}

static void offer_only(Verifier *verifier, const SkepPlan *node) {
    verifier->round++;
    offer(verifier, node);
}

static void check_offered(Verifier *verifier, uint32_t n_columns, const SkepColumnId *columns) {
    for (uint32_t i = 0; i < n_columns; i++)
        require(verifier, verifier->marks[columns[i]] == verifier->round,
                "uses a column that its input lacks");
}

static void check_column(const SkepExpr *column, void *data) {
    Verifier *verifier = data;
    check_offered(verifier, 1, &column->column);
    require(verifier, column->type == verifier->optimizer->query->columns[column->column].type,
            "reads a column as another type");
}

static void check_slot(const SkepExpr **slot, void *verifier) {
    skep_expr_visit_columns(*slot, check_column, verifier);
}

static void check_join(Verifier *verifier, SkepPlan *node) {
    SkepJoin *join = &node->join;
    for (uint32_t side = 0; side < 2; side++) {
        offer_only(verifier, node->children[side]);
        for (uint32_t k = 0; k < join->n_keys; k++)
            skep_expr_visit_columns(skep_join_key_side(&join->keys[k], side), check_column, verifier);
    }
    verifier->round++;
    for (uint32_t side = 0; side < 2; side++)
        if (skep_join_traits(node)->gives_columns[side])
            offer(verifier, node->children[side]);
    if (join->kind == SKEP_JOIN_MARK)
        verifier->marks[join->mark] = verifier->round;
    check_offered(verifier, node->n_outputs, node->outputs);
    require(verifier, !join->null_aware || (join->n_keys == 1 && join->n_conjuncts == 0),
            "is null-aware with more than one key");
    if (!verifier->is_physical || join->n_buckets)
        return;
    const SkepPlan *right = node->children[1];
    require(verifier, right->kind == SKEP_PLAN_EXCHANGE, "has no exchange on its right");
    require(verifier, right->exchange.kind != SKEP_EXCHANGE_BROADCAST || !skep_join_tracks_right(node),
            "would give a broadcast row once for each task");
}

static void check_outputs(Verifier *verifier, SkepPlan *node) {
    verifier->round++;
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        require(verifier, verifier->marks[node->outputs[i]] != verifier->round, "repeats an output");
        verifier->marks[node->outputs[i]] = verifier->round;
    }
    uint32_t n_added = skep_node_added_columns(node);
    if (skep_plan_passes_columns(node) || n_added)
        require(verifier,
                node->n_outputs >= n_added &&
                    skep_node_has_outputs(node->children[0], node->n_outputs - n_added, node->outputs),
                "does not have its child's outputs");
    for (uint32_t i = 0; node->kind == SKEP_PLAN_UNION && i < node->n_children; i++)
        require(verifier, node->children[i]->n_outputs == node->n_outputs, "has a branch of another width");
}

static void check_node(Verifier *verifier, SkepPlan *node) {
    verifier->node = node;
    require(verifier, !verifier->seen[node->id] || node->kind == SKEP_PLAN_SHARED, "has two parents");
    if (verifier->seen[node->id])
        return;
    verifier->seen[node->id] = true;
    check_outputs(verifier, node);
    verifier->round++;
    if (node->kind == SKEP_PLAN_SCAN)
        offer(verifier, node);
    for (uint32_t i = 0; i < node->n_children; i++)
        offer(verifier, node->children[i]);
    skep_node_visit_exprs(node, check_slot, verifier);
    if (node->kind == SKEP_PLAN_REFERENCE)
        check_offered(verifier, node->n_outputs, node->reference.columns);
    if (node->kind == SKEP_PLAN_JOIN)
        check_join(verifier, node);
    if (node->kind == SKEP_PLAN_AGGREGATE) {
        const SkepAggregate *aggregate = &node->aggregate;
        require(verifier, node->n_outputs == aggregate->n_keys + aggregate->n_calls, "has the wrong width");
        for (uint32_t i = 0; verifier->is_physical && i < aggregate->n_calls; i++)
            require(verifier, !aggregate->calls[i].distinct && aggregate->calls[i].function->update,
                    "has a call that cannot run");
    }
    for (uint32_t i = 0; i < node->n_children; i++)
        check_node(verifier, node->children[i]);
}

bool skep_verify_plan(SkepOptimizer *optimizer, bool is_physical, GError **error) {
    bool *seen = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_nodes);
    uint32_t *marks = skep_arena_new0(optimizer->arena, uint32_t, optimizer->query->n_columns + 1);
    Verifier verifier = {.optimizer = optimizer, .is_physical = is_physical, .seen = seen, .marks = marks};
    check_node(&verifier, optimizer->query->root);
    return !verifier.fault || skep_fail(error, SKEP_ERROR_INTERNAL, "node %u, of kind %d, %s",
                                        verifier.faulty_node->id, verifier.faulty_node->kind, verifier.fault);
}
