/* A view's query goes through the same first passes as a user's, so that the two come out alike. */
#include "planner/optimizer/view_definition.h"

#include "planner/optimizer/aggregation.h"

#include "exec/plan/json.h"
#include "planner/optimizer/passes.h"
#include "planner/optimizer/view_answer.h"
#include "planner/parser/parser.h"
#include "storage/metastore/derived.h"

/* Each of them is a branch of an incremental build, with a scan of all the others. */
#define MAX_INCREMENTAL_RELATIONS 16

SkepBindContext skep_view_context(const SkepBindContext *statement) {
    SkepBindContext context = {.arena = statement->arena,
                               .catalog = skep_catalog_holding(statement->catalog, false),
                               .conf = statement->conf,
                               .environment = statement->environment,
                               .macros = statement->macros,
                               .host = statement->host};
    /* So that both see one version of each table. */
    for (uint32_t i = 0; i < statement->n_accesses; i++) {
        const SkepTable *table = statement->accesses[i].table;
        SkepAccess access = {
            .table = table,
            .columns = skep_arena_new0(context.arena, bool, table->n_fields + table->n_partition_keys)};
        if (!table->temporary)
            skep_arena_append(context.arena, context.accesses, context.n_accesses, access);
    }
    return context;
}

/* Its query */

typedef struct {
    uint32_t n_scans;
    bool has_shared;
} Census;

static Census find_sources(SkepViewDefinition *view, const SkepQuery *query) {
    Census census = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const SkepPlan **nodes = skep_query_nodes(query->arena, query);
    for (uint32_t id = 0; id < query->n_nodes; id++) {
        if (!nodes[id])
            continue;
        census.has_shared |= nodes[id]->kind == SKEP_PLAN_SHARED;
        census.n_scans += nodes[id]->kind == SKEP_PLAN_SCAN;
        if (nodes[id]->kind == SKEP_PLAN_SCAN && g_hash_table_add(seen, (void *)nodes[id]->scan.table))
            skep_arena_append(query->arena, view->sources, view->n_sources, nodes[id]->scan.table);
    }
    return census;
}

static bool is_stored_exactly(const SkepBindContext *context, const SkepTable *table,
                              const SkepBoundQuery *bound) {
    for (uint32_t i = 0; i < bound->n_columns; i++)
        if (bound->types[i] != table->fields[i].type)
            return false;
    /* A partition's name tells apart neither the zeros of a double nor an hour that a time zone repeats. */
    for (uint32_t i = table->n_fields; i < bound->n_columns; i++)
        if (bound->types[i]->phys == SKEP_PHYS_F64 || bound->types[i]->kind == SKEP_TYPE_TIMESTAMP_LOCAL)
            return false;
    return skep_table_keeps_values(table, table->n_fields, context->conf, context->arena);
}

static SkepOptimizer optimizer_of(SkepQuery *query, const SkepOptimizerContext *context) {
    static const char *const none[] = {NULL};
    return (SkepOptimizer){
        .query = query, .arena = query->arena, .context = context, .disabled_passes = none};
}

static bool merge_groups(SkepOptimizer *optimizer, const SkepSelectBlock *block, SkepPlan **rows) {
    SkepViewAnswer answer;
    if (!skep_answer_from_view(optimizer, block, block, *rows, true, &answer))
        return false;
    *rows = skep_node_like(optimizer, SKEP_PLAN_PROJECT, (SkepPlanList){1, &answer.plan},
                           (SkepExprList){block->outputs.n, answer.outputs});
    (*rows)->project.exprs = answer.outputs;
    return true;
}

static bool is_incremental(SkepOptimizer *optimizer, const SkepSelectBlock *block, Census census) {
    for (uint32_t r = 0; r < block->n_relations; r++)
        if (block->relations[r].node->kind != SKEP_PLAN_SCAN)
            return false;
    SkepPlan *rows = skep_node_like(optimizer, SKEP_PLAN_VALUES, (SkepPlanList){0}, block->outputs);
    return !census.has_shared && census.n_scans == block->n_relations &&
           census.n_scans <= MAX_INCREMENTAL_RELATIONS &&
           (!block->is_grouped || merge_groups(optimizer, block, &rows));
}

const SkepViewDefinition *skep_view_define(SkepBindContext *context, const SkepTable *view, GError **error) {
    uint32_t n_columns = view->n_fields + view->n_partition_keys;
    context->is_unrepeatable = false;
    const SkepAstQuery *text =
        skep_parse_query(context->arena, view->view_text ? view->view_text : "", error);
    const SkepBoundQuery *bound = text ? skep_bind_query(context, text, error) : NULL;
    if (!bound)
        return NULL;
    if (bound->n_columns != n_columns) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "Its query now gives %u columns, not %u",
                       bound->n_columns, n_columns);
        return NULL;
    }
    SkepViewDefinition *definition = skep_arena_new0(context->arena, SkepViewDefinition, 1);
    definition->table = view;
    Census census = find_sources(definition, bound->query);
    if (context->is_unrepeatable || !is_stored_exactly(context, view, bound))
        return definition;
    SkepOptimizerContext settings = {.conf = context->conf, .environment = context->environment};
    SkepOptimizer optimizer = optimizer_of(bound->query, &settings);
    if (!skep_normalize(&optimizer, error))
        return NULL;
    SkepPlan *root = bound->query->root;
    if (!skep_digest_rows(root, &definition->meaning))
        return definition;
    const SkepSelectBlock *block =
        skep_select_block(&optimizer, root, SKEP_BLOCK_GROUPED | SKEP_BLOCK_UNORDERED);
    /* With HAVING, it is a filter over a relation, which is its groups. */
    if (!block || block->having.n)
        block = skep_select_block(&optimizer, root, SKEP_BLOCK_UNORDERED);
    definition->block = block;
    definition->is_incremental = block && is_incremental(&optimizer, block, census);
    return definition;
}

/* Its rows */

SkepPlan *skep_view_scan(SkepQuery *query, const SkepTable *table) {
    SkepPlan *node = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    node->n_outputs = table->n_fields + table->n_partition_keys;
    node->outputs = skep_arena_new0(query->arena, SkepColumnId, node->n_outputs);
    node->scan = (SkepScan){.table = table,
                            .name = skep_arena_printf(query->arena, "%s.%s", table->database, table->name),
                            .alias = table->name,
                            .n_fields = table->n_fields,
                            .fields = skep_arena_new0(query->arena, uint32_t, node->n_outputs),
                            .stands_in = true};
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        node->outputs[i] = skep_query_add_column(query, table->fields[i].name, table->fields[i].type);
        node->scan.fields[i] = i;
    }
    return node;
}

bool skep_view_seek_null_sums(const SkepViewDefinition *view, SkepQuery *query) {
    SkepOptimizer optimizer = optimizer_of(query, NULL);
    const SkepSelectBlock *block = view->block;
    const SkepType *boolean = skep_type(SKEP_TYPE_BOOLEAN);
    SkepExprList columns = skep_columns_of(&optimizer, query->root), tests = {0};
    for (uint32_t c = 0; c < block->results.n; c++)
        for (uint32_t i = 0; skep_is_tight_sum(&block->calls[c]) && i < columns.n; i++)
            if (skep_expr_equal(block->outputs.items[i], block->results.items[c]))
                skep_exprs_add(&optimizer, &tests,
                               skep_expr_new(query->arena, SKEP_EXPR_IS_NULL, boolean, 1, &columns.items[i]));
    if (!tests.n)
        return false;
    SkepExprList condition = {0};
    skep_exprs_add(&optimizer, &condition,
                   skep_expr_new(query->arena, SKEP_EXPR_OR, boolean, tests.n, tests.items));
    SkepPlan *rows = skep_select(&optimizer, skep_filter_new(&optimizer, query->root, condition), 1,
                                 &tests.items[0]->args[0]->column);
    query->root = skep_plan_new(query, SKEP_PLAN_LIMIT, 1, &rows);
    query->root->limit.count = 1;
    return true;
}

void skep_view_merge_groups(const SkepBindContext *context, const SkepViewDefinition *view,
                            SkepQuery *query) {
    SkepOptimizerContext settings = {.conf = context->conf, .environment = context->environment};
    SkepOptimizer optimizer = optimizer_of(query, &settings);
    bool is_merged = merge_groups(&optimizer, view->block, &query->root);
    g_assert(is_merged);
}

/* Its files */

const SkepBuildRecord *skep_view_record(const SkepBindContext *context, const SkepTable *view) {
    SkepTxn txn =
        skep_txn_begin(skep_catalog_holding(context->catalog, false), SKEP_TXN_READ, context->arena);
    const char **texts = skep_read_build_records(&txn, view, (SkepNameList){1, (const char *[]){""}});
    return skep_txn_end(&txn, NULL) ? skep_record_from_text(*texts, context->arena) : NULL;
}

/* NULL and the empty text both go to the default partition, and neither comes back. */
static bool has_lost_keys(const SkepBindContext *context, const SkepListing *listing) {
    const SkepTable *table = listing->table;
    const char *for_null = skep_conf_text(context->conf, "hive.exec.default.partition.name");
    for (uint32_t p = 0; p < listing->n_partitions; p++) {
        const char *const *values = listing->partitions[p].partition->values;
        for (uint32_t k = 0; k < table->n_partition_keys; k++)
            if (table->fields[table->n_fields + k].type->phys == SKEP_PHYS_STRING &&
                (!values[k] || g_str_equal(values[k], for_null)))
                return true;
    }
    return false;
}

static SkepViewFreshness compare_sources(const SkepBuildRecord *built, const SkepBuildRecord *now) {
    uint32_t n_known = 0;
    for (uint32_t i = 0; i < now->n_sources; i++) {
        if (!skep_record_find(built, now->sources[i].identity))
            continue;
        if (n_known == built->n_sources ||
            !skep_digest_equal(&built->sources[n_known++].identity, &now->sources[i].identity))
            return SKEP_VIEW_STALE;
    }
    return n_known < built->n_sources ? SKEP_VIEW_STALE
           : n_known < now->n_sources ? SKEP_VIEW_BEHIND
                                      : SKEP_VIEW_FRESH;
}

bool skep_view_survey(const SkepBindContext *context, const SkepAcidTxn *acid, const SkepViewDefinition *view,
                      const SkepBuildRecord *built, SkepViewState *out, GError **error) {
    SkepListing *listings = skep_arena_new0(context->arena, SkepListing, view->n_sources + 1);
    SkepListing *own = &listings[view->n_sources];
    for (uint32_t i = 0; i <= view->n_sources; i++)
        listings[i] =
            (SkepListing){.table = i < view->n_sources ? view->sources[i] : view->table, .own = acid};
    if (!skep_list_tables(context->catalog, view->n_sources + (built != NULL), listings, context->arena,
                          error))
        return false;
    *out =
        (SkepViewState){.listings = listings, .record.meaning = view->meaning, .freshness = SKEP_VIEW_STALE};
    SkepReading reading = {
        .conf = context->conf, .environment = context->environment, .arena = context->arena};
    for (const SkepListing *listing = listings; listing < own; listing++)
        for (uint32_t p = 0; p < listing->n_partitions; p++)
            skep_record_add_sources(&out->record, &reading, listing->table, &listing->partitions[p]);
    skep_record_sort(&out->record);
    if (built && skep_digest_equal(&built->meaning, &view->meaning) && !has_lost_keys(context, own) &&
        skep_record_owns(built, &reading, view->table, own->n_partitions, own->partitions))
        out->freshness = compare_sources(built, &out->record);
    return true;
}
