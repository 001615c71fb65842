/* Removes the columns that nothing reads. Going down, a column is needed if some node above has used it.
 * Nodes that store their input get a selection below them, so that they store nothing more. */
#include "planner/optimizer/passes.h"

static void flag_all(uint32_t n_columns, const SkepColumnId *columns, bool *needed) {
    for (uint32_t i = 0; i < n_columns; i++)
        needed[columns[i]] = true;
}

/* Keeps the needed columns of a table that has one item for each output of `node` in each row. */
static void *keep_items(SkepArena *arena, const SkepPlan *node, const bool *needed, const void *items,
                        size_t item_bytes, size_t n_rows) {
    char *kept = skep_arena_alloc(arena, n_rows * node->n_outputs * item_bytes), *at = kept;
    for (size_t i = 0; i < n_rows * node->n_outputs; i++)
        if (needed[node->outputs[i % node->n_outputs]])
            at = mempcpy(at, (const char *)items + i * item_bytes, item_bytes);
    return kept;
}

static void keep_outputs(SkepArena *arena, SkepPlan *node, const bool *needed) {
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        n_kept += needed[node->outputs[i]];
    node->outputs = keep_items(arena, node, needed, node->outputs, sizeof(SkepColumnId), 1);
    node->n_outputs = n_kept;
}

static SkepPlan *prune(SkepOptimizer *optimizer, SkepPlan *node, bool *needed);

static SkepPlan *prune_to(SkepOptimizer *optimizer, SkepPlan *node, uint32_t n_outputs,
                          const SkepColumnId *outputs, bool *needed) {
    flag_all(n_outputs, outputs, needed);
    return skep_select(optimizer, prune(optimizer, node, needed), n_outputs, outputs);
}

/* Leaves `node` with no output but those needed so far. */
static SkepPlan *prune_exactly(SkepOptimizer *optimizer, SkepPlan *node, bool *needed) {
    SkepPlan wanted = *node;
    keep_outputs(optimizer->arena, &wanted, needed);
    return prune_to(optimizer, node, wanted.n_outputs, wanted.outputs, needed);
}

static SkepPlan *prune_union(SkepOptimizer *optimizer, SkepPlan *node, bool *needed) {
    const SkepColumnId **kept = skep_arena_new0(optimizer->arena, const SkepColumnId *, node->n_children);
    for (uint32_t i = 0; i < node->n_children; i++)
        kept[i] =
            keep_items(optimizer->arena, node, needed, node->children[i]->outputs, sizeof(SkepColumnId), 1);
    keep_outputs(optimizer->arena, node, needed);
    for (uint32_t i = 0; i < node->n_children; i++)
        node->children[i] = prune_to(optimizer, node->children[i], node->n_outputs, kept[i], needed);
    return node;
}

/* Returns false if nothing is left of it but its one row. */
static bool prune_calls(SkepPlan *node, bool *needed) {
    SkepAggregate *aggregate = &node->aggregate;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < aggregate->n_calls; i++)
        if (needed[node->outputs[aggregate->n_keys + i]])
            aggregate->calls[n_kept++] = aggregate->calls[i];
    aggregate->n_calls = n_kept;
    flag_all(aggregate->n_keys, node->outputs, needed);
    return aggregate->n_keys + n_kept > 0;
}

/* Returns false if none is left. */
static bool prune_window_calls(SkepPlan *node, const bool *needed) {
    SkepWindow *window = &node->window;
    const SkepColumnId *results = node->outputs + node->n_outputs - window->n_calls;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < window->n_calls; i++)
        if (needed[results[i]])
            window->calls[n_kept++] = window->calls[i];
    window->n_calls = n_kept;
    return n_kept > 0;
}

static SkepPlan *prune(SkepOptimizer *optimizer, SkepPlan *node, bool *needed) {
    SkepArena *arena = optimizer->arena;
    node = skep_skip_selections(node);
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        skep_node_flag_columns(node, needed);
        node->scan.fields = keep_items(arena, node, needed, node->scan.fields, sizeof(uint32_t), 1);
        break;
    case SKEP_PLAN_VALUES:
        node->values.cells =
            keep_items(arena, node, needed, node->values.cells, sizeof(void *), node->values.n_rows);
        break;
    case SKEP_PLAN_PROJECT:
        node->project.exprs = keep_items(arena, node, needed, node->project.exprs, sizeof(void *), 1);
        break;
    case SKEP_PLAN_EXPAND:
        node->expand.exprs =
            keep_items(arena, node, needed, node->expand.exprs, sizeof(void *), node->expand.n_projections);
        break;
    case SKEP_PLAN_REFERENCE:
        node->reference.columns =
            keep_items(arena, node, needed, node->reference.columns, sizeof(SkepColumnId), 1);
        keep_outputs(arena, node, needed);
        flag_all(node->n_outputs, node->reference.columns, needed);
        return node;
    case SKEP_PLAN_AGGREGATE:
        if (!prune_calls(node, needed)) {
            node = skep_empty_new(optimizer, node);
            node->values.n_rows = 1;
            node->estimated_rows = 1;
        }
        break;
    case SKEP_PLAN_JOIN:
        /* It gives each left row once, whatever the right holds. */
        if (node->join.kind == SKEP_JOIN_MARK && !needed[node->join.mark])
            return prune(optimizer, node->children[0], needed);
        break;
    case SKEP_PLAN_UNION:
        return prune_union(optimizer, node, needed);
    case SKEP_PLAN_WINDOW:
        if (!prune_window_calls(node, needed))
            return prune(optimizer, node->children[0], needed);
        break;
    case SKEP_PLAN_GENERATE:
        flag_all(skep_node_added_columns(node), node->outputs + node->children[0]->n_outputs, needed);
        break;
    case SKEP_PLAN_TRANSFORM:
    case SKEP_PLAN_FILE_SINK:
        node->children[0] = prune_to(optimizer, node->children[0], node->children[0]->n_outputs,
                                     node->children[0]->outputs, needed);
        return node;
    default:
        break;
    }
    keep_outputs(arena, node, needed);
    skep_node_flag_columns(node, needed);

    bool stores_input = node->kind == SKEP_PLAN_JOIN || node->kind == SKEP_PLAN_SORT ||
                        node->kind == SKEP_PLAN_LIMIT || node->kind == SKEP_PLAN_SHARED ||
                        node->kind == SKEP_PLAN_WINDOW;
    for (uint32_t i = 0; i < node->n_children; i++)
        node->children[i] = (stores_input ? prune_exactly : prune)(optimizer, node->children[i], needed);
    if (node->kind != SKEP_PLAN_JOIN)
        skep_node_refresh_outputs(optimizer, node);
    return skep_skip_selections(node);
}

void skep_prune_columns(SkepOptimizer *optimizer) {
    SkepQuery *query = optimizer->query;
    SkepPlanList shared = skep_nodes_of_kind(optimizer, SKEP_PLAN_SHARED);
    bool *needed = skep_arena_new0(optimizer->arena, bool, query->n_columns + 1);
    query->root = prune_to(optimizer, query->root, query->root->n_outputs, query->root->outputs, needed);
    for (uint32_t i = shared.n; i-- > 0;)
        prune(optimizer, shared.items[i], needed);
}
