/* Nothing here may fail a query: if a small table cannot be read now, its own scan will say why. */
#include "planner/optimizer/foresee_joins.h"

#include "exec/cache/table_file.h"
#include "exec/plan/equalities.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"
#include "storage/table/listing.h"

#define MANY_PARTITIONS 200
#define SMALL_TABLE_BYTES ((uint64_t)16 << 20)
#define MAX_KEYS 2000

typedef struct {
    SkepOptimizer *optimizer;
    SkepForeseen foreseen;
    SkepPlan **scans; /* by the columns that they give */
    /* Of the join key in hand. */
    const SkepExpr *source_key;
    const SkepPlan *source;
    bool has_read;
    SkepExprList values; /* after a place for what they are compared with; none if they could not be had */
} Seer;

static bool is_plain(const SkepScan *scan) {
    return !scan->listed && scan->sampled_percent == 0 && !scan->sampled_bytes;
}

/* Whatever lies between it and the join, the key has no values but this scan's, and NULL. */
static const SkepPlan *find_source(const Seer *seer, const SkepExpr *key) {
    key = skep_expr_unwiden(key);
    SkepPlan *node = key->kind == SKEP_EXPR_COLUMN ? seer->scans[key->column] : NULL;
    return node && node->scan.condition.n_conjuncts && !skep_node_is_pinned(node) && is_plain(&node->scan) &&
                   !node->scan.table->n_partition_keys && !skep_table_is_transactional(node->scan.table)
               ? node
               : NULL;
}

static SkepPlan **scans_by_column(SkepOptimizer *optimizer) {
    SkepPlan **owners = skep_arena_new0(optimizer->arena, SkepPlan *, optimizer->query->n_columns);
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    for (uint32_t i = 0; i < scans.n; i++)
        for (uint32_t c = 0; c < scans.items[i]->n_outputs; c++)
            owners[scans.items[i]->outputs[c]] = scans.items[i];
    return owners;
}

static void add_value(const SkepValue *row, void *data) {
    Seer *seer = data;
    skep_exprs_add(seer->optimizer, &seer->values,
                   skep_expr_constant(seer->optimizer->arena, seer->source_key->type, *row));
}

static void read_source(Seer *seer) {
    const SkepOptimizerContext *context = seer->optimizer->context;
    SkepQuery query = *seer->optimizer->query;
    SkepOptimizer aside = *seer->optimizer;
    aside.query = &query;
    SkepPlan *scan = query.root = skep_arena_copy(query.arena, seer->source, sizeof *seer->source);
    scan->scan.condition.conjuncts = skep_arena_copy(query.arena, scan->scan.condition.conjuncts,
                                                     scan->scan.condition.n_conjuncts * sizeof(void *));
    if (!skep_list_scans(&aside, (SkepPlanList){1, &scan}, NULL) ||
        skep_scan_stored_bytes(&scan->scan) > SMALL_TABLE_BYTES)
        return;
    const SkepScanPartition *whole = scan->scan.partitions;
    for (uint32_t f = 0; f < whole->n_files; f++)
        if (!skep_file_is_settled(&whole->files[f]))
            return;
    skep_apply_format_settings(&aside);
    SkepColumnId column = skep_expr_unwiden(seer->source_key)->column;
    SkepPlan *keys = skep_select(&aside, scan, 1, &column);
    query.root = skep_plan_new(&query, SKEP_PLAN_LIMIT, 1, &keys);
    query.root->limit.count = MAX_KEYS + 1;
    skep_exprs_add(seer->optimizer, &seer->values, NULL);
    if (context->fetch(&query, add_value, seer, context->sample_data, NULL) && seer->values.n <= MAX_KEYS + 1)
        skep_arena_append(query.arena, seer->foreseen.sources, seer->foreseen.n_sources,
                          ((SkepForesight){seer->source, &scan->scan}));
    else
        seer->values.n = 0;
}

static void narrow_scan(const SkepPlan *node, const SkepExpr *key, void *data) {
    Seer *seer = data;
    SkepOptimizer *optimizer = seer->optimizer;
    const SkepExpr *column = skep_expr_unwiden(key);
    if (column->kind != SKEP_EXPR_COLUMN || !is_plain(&node->scan) ||
        !skep_scan_is_key(&node->scan, skep_output_position(node, column->column)) ||
        !skep_catalog_has_more_partitions(optimizer->context->catalog, node->scan.table, MANY_PARTITIONS,
                                          optimizer->arena))
        return;
    if (!seer->has_read)
        read_source(seer);
    seer->has_read = true;
    if (seer->values.n == 0)
        return;
    seer->values.items[0] = key;
    skep_exprs_add(optimizer, &seer->foreseen.conjuncts[node->id],
                   seer->values.n == 1
                       ? skep_expr_boolean(optimizer->arena, false)
                       : skep_expr_new(optimizer->arena, SKEP_EXPR_IN, skep_type(SKEP_TYPE_BOOLEAN),
                                       seer->values.n, seer->values.items));
}

static void foresee(Seer *seer, SkepPlan *node, uint32_t side) {
    for (const SkepJoinKey *key = node->join.keys; key < node->join.keys + node->join.n_keys; key++) {
        const SkepExpr *own = skep_join_key_side(key, side);
        seer->source_key = skep_join_key_side(key, !side);
        seer->source = find_source(seer, seer->source_key);
        seer->has_read = false;
        seer->values = (SkepExprList){0};
        if (seer->source && !key->nulls_match && !skep_expr_is_pinned(own) && !skep_type_is_nested(own->type))
            skep_trace_join_key(seer->optimizer, node->children[side], own, narrow_scan, seer);
    }
}

SkepForeseen skep_foresee_joins(SkepOptimizer *optimizer) {
    Seer seer = {.optimizer = optimizer, .scans = scans_by_column(optimizer)};
    seer.foreseen.conjuncts = skep_arena_new0(optimizer->arena, SkepExprList, optimizer->query->n_nodes);
    /* A view's freshness is judged by all the files of its tables. */
    if (!optimizer->context->fetch || optimizer->view_matches ||
        !skep_pass_is_enabled(optimizer, "foresee_joins"))
        return seer.foreseen;
    SkepPlanList joins = skep_nodes_of_kind(optimizer, SKEP_PLAN_JOIN);
    for (uint32_t i = 0; i < joins.n; i++)
        for (uint32_t side = 0; side < 2; side++)
            if (!skep_join_traits(joins.items[i])->gives_unmatched[side] && !joins.items[i]->join.null_aware)
                foresee(&seer, joins.items[i], side);
    return seer.foreseen;
}

static SkepDigest digest_files(const SkepScan *scan) {
    SkepDigest digest = {0};
    for (uint32_t f = 0; f < scan->partitions->n_files; f++)
        skep_digest_add_file(&digest, &scan->partitions->files[f]);
    return digest;
}

bool skep_foreseen_holds(const SkepForeseen *foreseen) {
    for (uint32_t i = 0; i < foreseen->n_sources; i++) {
        SkepDigest then = digest_files(foreseen->sources[i].read),
                   now = digest_files(&foreseen->sources[i].source->scan);
        if (!skep_digest_equal(&then, &now))
            return false;
    }
    return true;
}
