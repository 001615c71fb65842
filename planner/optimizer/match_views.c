/* Finds the parts of a query that materialized views could answer, and changes nothing: whether a view is
 * fresh and cheaper is known only once the files are listed. A query none of whose tables has a view costs
 * no look at the metastore. */
#include "planner/optimizer/match_views.h"

#include "planner/optimizer/passes.h"
#include "planner/optimizer/roll_up_groups.h"
#include "storage/metastore/derived.h"

typedef struct {
    uint32_t n_views;
    SkepViewCandidate *views;
} Candidates;

static SkepTableList views_over_query(SkepOptimizer *optimizer, SkepCatalog *catalog) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    for (uint32_t i = 0; i < scans.n; i++) {
        const SkepScan *scan = &scans.items[i]->scan;
        if (scan->table->has_views && !scan->listed && !g_ptr_array_find(tables, scan->table, NULL))
            g_ptr_array_add(tables, (void *)scan->table);
    }
    if (!tables->len || !skep_conf_bool(optimizer->context->conf, "hive.materializedview.rewriting"))
        return (SkepTableList){0};
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, optimizer->arena);
    SkepTableList list = skep_read_rewritable_views(&txn, tables->len, (const SkepTable **)tables->pdata);
    return skep_txn_end(&txn, NULL) ? list : (SkepTableList){0};
}

/* A view that cannot be read or bound is no reason for the query to fail. */
static Candidates find_candidates(SkepOptimizer *optimizer) {
    const SkepBindContext *statement = optimizer->context->binding;
    SkepCatalog *catalog = skep_catalog_holding(statement->catalog, false);
    SkepTableList list = views_over_query(optimizer, catalog);
    SkepBindContext context = list.n_tables ? skep_view_context(statement) : *statement;
    SkepBindGuard *guard = statement->guard;
    Candidates found = {0};
    for (const SkepTableSummary *name = list.tables; name < list.tables + list.n_tables; name++) {
        const SkepTable *table =
            skep_catalog_table(catalog, name->database, name->name, optimizer->arena, NULL);
        if (!table || (guard && !guard->may_read_table(guard, NULL, table, NULL)))
            continue;
        SkepViewCandidate view = {.record = skep_view_record(&context, table)};
        view.definition = view.record ? skep_view_define(&context, table, NULL) : NULL;
        if (view.definition && view.definition->block)
            skep_arena_append(optimizer->arena, found.views, found.n_views, view);
    }
    return found;
}

static void add_scans(SkepArena *arena, SkepPlan *node, SkepPlanList *scans) {
    if (node->kind == SKEP_PLAN_SCAN)
        skep_arena_append(arena, scans->items, scans->n, node);
    for (uint32_t i = 0; i < node->n_children; i++)
        add_scans(arena, node->children[i], scans);
}

static bool try_view(SkepOptimizer *optimizer, SkepPlan *node, const SkepSelectBlock *block,
                     SkepViewCandidate *view) {
    const SkepSelectBlock *own = view->definition->block;
    if (!block || block->n_relations < own->n_relations)
        return false;
    SkepViewMatch match = {
        .view = view, .node = node, .scan = skep_view_scan(optimizer->query, view->definition->table)};
    SkepViewAnswer answer;
    if (!skep_answer_from_view(optimizer, block, own, match.scan, false, &answer))
        return false;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        answer.outputs[i] = skep_expr_cast(optimizer->arena, answer.outputs[i],
                                           skep_plan_output_type(optimizer->query, node, i));
    match.replacement =
        skep_project_new(optimizer, answer.plan, node->n_outputs, node->outputs, answer.outputs);
    match.n_columns_used = answer.n_columns_used;
    match.adds_tight_sums = answer.adds_tight_sums;
    for (uint32_t r = 0; r < block->n_relations; r++)
        if (answer.is_replaced[r])
            add_scans(optimizer->arena, block->relations[r].node, &match.replaced);
    match.next = optimizer->view_matches;
    optimizer->view_matches = skep_arena_copy(optimizer->arena, &match, sizeof match);
    return true;
}

static void match_grouping_sets(SkepOptimizer *optimizer, SkepPlan *sets, const Candidates *candidates) {
    SkepPlan *groups, *rolled_up = skep_roll_up_sets(optimizer, sets, &groups);
    const SkepSelectBlock *block =
        rolled_up ? skep_select_block(optimizer, groups, SKEP_BLOCK_GROUPED) : NULL;
    for (SkepViewCandidate *view = candidates->views; view < candidates->views + candidates->n_views;
         view++) {
        if (view->definition->block->is_grouped && try_view(optimizer, groups, block, view)) {
            optimizer->view_matches->sets = sets;
            optimizer->view_matches->adds_tight_sums = true;
            optimizer->view_matches->rolled_up = rolled_up;
        }
    }
}

static SkepPlan *match_below(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    const Candidates *candidates = data;
    const SkepSelectBlock *grouped = skep_select_block(optimizer, node, SKEP_BLOCK_GROUPED);
    const SkepSelectBlock *plain = skep_select_block(optimizer, node, 0);
    for (SkepViewCandidate *view = candidates->views; view < candidates->views + candidates->n_views; view++)
        if (!try_view(optimizer, node, grouped, view))
            try_view(optimizer, node, plain, view);
    if (grouped)
        match_grouping_sets(optimizer, grouped->aggregate, candidates);
    const SkepSelectBlock *block = grouped ? grouped : plain;
    bool is_whole = !block || block->relations[0].node == node;
    for (uint32_t i = 0; is_whole && node->kind != SKEP_PLAN_REFERENCE && i < node->n_children; i++)
        match_below(optimizer, node->children[i], data);
    for (uint32_t r = 0; !is_whole && r < block->n_relations; r++)
        if (block->relations[r].node->kind != SKEP_PLAN_SCAN)
            match_below(optimizer, block->relations[r].node, data);
    return node;
}

void skep_match_views(SkepOptimizer *optimizer) {
    Candidates candidates = optimizer->context->binding ? find_candidates(optimizer) : (Candidates){0};
    if (!candidates.n_views)
        return;
    skep_prune_columns(optimizer); /* a view need not have what is only tested */
    skep_rewrite_trees(optimizer, match_below, &candidates);
}
