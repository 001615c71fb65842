/* Carries out the matches whose views are fresh, those that save most first.
 *
 * A view's record was read before the query's files were listed, and its sources are listed after. If they
 * are still those of the record, they were so in between: the view and the query's other tables are of one
 * moment. */
#include "exec/cache/table_file.h"
#include "planner/optimizer/match_views.h"
#include "planner/optimizer/passes.h"

#include <math.h>

/* Costs are in the bytes that a scan could read in the time. */
#define OPENED_FILE_BYTES 32768.0
#define LISTED_FILE_BYTES 8192.0
#define JOIN_FACTOR 2
/* Below this difference neither plan is felt to be slower, and the user has asked for the view. */
#define UNFELT_BYTES 1e6

static double scan_cost(const SkepScan *scan, uint32_t n_columns) {
    double cost = 0, share = fmin(1, (double)MAX(n_columns, 1) / MAX(scan->n_fields, 1));
    for (const SkepScanPartition *p = scan->partitions; p < scan->partitions + scan->n_partitions; p++)
        for (uint32_t f = 0; f < p->n_files; f++)
            cost +=
                OPENED_FILE_BYTES + (double)p->files[f].size * (p->layout->format->statistics ? share : 1);
    return cost;
}

static const SkepListing *files_if_fresh(const SkepOptimizer *optimizer, SkepViewCandidate *view) {
    SkepViewState state;
    if (!view->is_surveyed &&
        skep_view_survey(optimizer->context->binding, optimizer->context->own, view->definition, view->record,
                         &state, NULL) &&
        state.freshness == SKEP_VIEW_FRESH)
        view->fresh = &state.listings[view->definition->n_sources];
    view->is_surveyed = true;
    return view->fresh;
}

static void note_row(const SkepValue *row G_GNUC_UNUSED, void *is_found) {
    *(bool *)is_found = true;
}

static bool may_have_overflowed(const SkepOptimizer *optimizer, const SkepViewCandidate *view) {
    const SkepOptimizerContext *own = optimizer->context;
    SkepOptimizerContext context = {
        .catalog = own->catalog, .conf = own->conf, .environment = own->environment};
    SkepQuery *query = skep_query_new(optimizer->arena);
    query->root = skep_view_scan(query, view->definition->table);
    query->root->scan.listed = view->fresh;
    bool is_found = false;
    return skep_view_seek_null_sums(view->definition, query) &&
           (!own->fetch || !skep_optimize(query, &context, NULL) ||
            !own->fetch(query, note_row, &is_found, own->sample_data, NULL) || is_found);
}

static double find_saving(SkepOptimizer *optimizer, const SkepViewMatch *match) {
    double saving = 0;
    for (uint32_t i = 0; i < match->replaced.n; i++)
        saving += scan_cost(&match->replaced.items[i]->scan, match->replaced.items[i]->n_outputs);
    saving = saving * (match->replaced.n > 1 ? JOIN_FACTOR : 1) + UNFELT_BYTES;
    /* A query of a few partitions is over before all of them could be listed. */
    if (saving < LISTED_FILE_BYTES * match->view->record->n_sources)
        return 0;
    match->scan->scan.listed = files_if_fresh(optimizer, match->view);
    if (!match->scan->scan.listed ||
        !skep_list_scans(optimizer, (SkepPlanList){1, (SkepPlan *[]){match->scan}}, NULL))
        return 0;
    saving -= scan_cost(&match->scan->scan, match->n_columns_used);
    return saving > 0 && match->adds_tight_sums && may_have_overflowed(optimizer, match->view) ? 0 : saving;
}

static int by_saving(gconstpointer a, gconstpointer b) {
    double x = (*(SkepViewMatch *const *)a)->saving, y = (*(SkepViewMatch *const *)b)->saving;
    return (x < y) - (x > y);
}

/* Takes the node and the scans, unless another match has one of them. */
static bool claim(const SkepViewMatch *match, bool *is_taken) {
    bool is_free = !is_taken[match->node->id];
    for (uint32_t i = 0; i < match->replaced.n; i++)
        is_free &= !is_taken[match->replaced.items[i]->id];
    for (uint32_t i = 0; is_free && i < match->replaced.n; i++)
        is_taken[match->replaced.items[i]->id] = true;
    is_taken[match->node->id] |= is_free;
    return is_free;
}

/* In place, because the node may also be a relation in another match's replacement. */
static void replace(SkepPlan *node, SkepPlan *replacement) {
    replacement->id = node->id;
    *node = *replacement;
}

void skep_use_views(SkepOptimizer *optimizer) {
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    for (SkepViewMatch *match = optimizer->view_matches; match; match = match->next)
        if ((match->saving = find_saving(optimizer, match)) > 0)
            g_ptr_array_add(matches, match);
    if (!matches->len)
        return;
    g_ptr_array_sort(matches, by_saving);
    bool *is_taken = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_nodes);
    for (uint32_t i = 0; i < matches->len; i++) {
        const SkepViewMatch *match = matches->pdata[i];
        if (!claim(match, is_taken))
            continue;
        replace(match->node, match->replacement);
        if (match->sets)
            replace(match->sets, match->rolled_up);
    }
    skep_push_predicates(optimizer);
    skep_prune_columns(optimizer);
    skep_merge_projections(optimizer);
}
