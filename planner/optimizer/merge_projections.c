/* Dissolves PROJECT nodes into the expressions above them, so that the joins of a subquery can be ordered
 * with those around it, and values are computed for the rows that survive.
 *
 * The columns of a dissolved node are pending: each ancestor substitutes their definitions, up to the first
 * that makes its own outputs. */
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

/* Keeps a chain of projections that each use a column twice from growing without bound. */
#define MAX_DEFINITION_NODES 200

typedef enum {
    LIFT_NAMES,      /* below an outer join's padding, a sort and the like: only another name for a column */
    LIFT_FROM_JOINS, /* also values that are computed above a join */
    LIFT_ALL,        /* directly below a node that computes its outputs */
} Lift;

typedef struct {
    SkepOptimizer *optimizer;
    const SkepExpr **pending; /* by column id */
} Merger;

static const SkepExpr *pending_definition(const SkepExpr *column, void *merger) {
    return ((Merger *)merger)->pending[column->column];
}

static void substitute_slot(const SkepExpr **slot, void *merger) {
    *slot = skep_expr_substitute(((Merger *)merger)->optimizer->arena, *slot, pending_definition, merger);
}

static bool can_dissolve(const SkepPlan *project, Lift lift) {
    const SkepPlan *source = project->children[0];
    while (source->kind == SKEP_PLAN_FILTER)
        source = source->children[0];
    bool lifts_values = lift == LIFT_ALL || (lift == LIFT_FROM_JOINS && source->kind == SKEP_PLAN_JOIN);
    for (uint32_t i = 0; i < project->n_outputs; i++) {
        const SkepExpr *expr = project->project.exprs[i];
        if (expr->kind == SKEP_EXPR_COLUMN || (expr->kind == SKEP_EXPR_CONSTANT && lift != LIFT_NAMES))
            continue;
        if (!lifts_values || skep_expr_is_pinned(expr) || !skep_expr_fits(expr, MAX_DEFINITION_NODES))
            return false;
    }
    return true;
}

static SkepPlan *merge(Merger *merger, SkepPlan *node, Lift lift);

/* Merges a subtree whose columns must stay as they are. */
static SkepPlan *settle(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    Merger *merger = data;
    uint32_t n_outputs = node->n_outputs;
    const SkepColumnId *outputs = node->outputs;
    node = merge(merger, node, LIFT_ALL);
    const SkepExpr **exprs = skep_arena_new0(optimizer->arena, const SkepExpr *, n_outputs);
    for (uint32_t i = 0; i < n_outputs; i++) {
        const SkepExpr *definition = g_steal_pointer(&merger->pending[outputs[i]]);
        exprs[i] = definition ? definition : skep_query_column(optimizer->query, outputs[i]);
    }
    return skep_select(optimizer,
                       skep_skip_selections(skep_project_new(optimizer, node, n_outputs, outputs, exprs)),
                       n_outputs, outputs);
}

static SkepPlan *merge(Merger *merger, SkepPlan *node, Lift lift) {
    SkepOptimizer *optimizer = merger->optimizer;
    Lift through = MIN(lift, LIFT_FROM_JOINS);
    bool makes_outputs = false;
    switch (node->kind) {
    case SKEP_PLAN_FILTER:
        node->children[0] = merge(merger, node->children[0], through);
        break;
    case SKEP_PLAN_JOIN:
        for (uint32_t side = 0; side < 2; side++) {
            bool lifts = skep_join_traits(node)->gives_columns[side] && !skep_join_pads(node, side);
            node->children[side] = merge(merger, node->children[side], lifts ? through : LIFT_NAMES);
        }
        break;
    case SKEP_PLAN_SORT:
    case SKEP_PLAN_LIMIT:
    case SKEP_PLAN_WINDOW:
    case SKEP_PLAN_GENERATE:
        node->children[0] = merge(merger, node->children[0], LIFT_NAMES);
        break;
    case SKEP_PLAN_PROJECT:
    case SKEP_PLAN_AGGREGATE:
    case SKEP_PLAN_EXPAND:
        node->children[0] =
            merge(merger, node->children[0], node->kind == SKEP_PLAN_EXPAND ? LIFT_NAMES : LIFT_ALL);
        makes_outputs = true;
        break;
    default:
        return skep_rewrite_children(optimizer, node, settle, merger);
    }
    skep_node_visit_exprs(node, substitute_slot, merger);
    skep_node_refresh_outputs(optimizer, node);
    if (!makes_outputs)
        return node;

    bool dissolves = node->kind == SKEP_PLAN_PROJECT && can_dissolve(node, lift);
    for (uint32_t i = 0; dissolves && i < node->n_outputs; i++)
        dissolves = node->project.exprs[i]->type == skep_plan_output_type(optimizer->query, node, i);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        merger->pending[node->outputs[i]] = dissolves ? node->project.exprs[i] : NULL;
    return dissolves ? node->children[0] : node;
}

void skep_merge_projections(SkepOptimizer *optimizer) {
    const SkepExpr **pending =
        skep_arena_new0(optimizer->arena, const SkepExpr *, optimizer->query->n_columns);
    skep_rewrite_trees(optimizer, settle, &(Merger){optimizer, pending});
}
