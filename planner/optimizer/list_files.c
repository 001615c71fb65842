/* Finds the files of every scan, as of one moment. Conjuncts on partition keys alone are run on the list of
 * partitions, and so never on rows. */
#include "common/value_text.h"
#include "exec/expr/evaluator.h"
#include "planner/optimizer/foresee_joins.h"
#include "planner/optimizer/key_filters.h"
#include "planner/optimizer/passes.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/listing.h"

enum { SKEP_ERROR_NO_PARTITION_FILTER = 10056 };

typedef struct {
    SkepOptimizer *optimizer;
    const SkepPlan *scan;
    SkepExprList conjuncts;
} Pruner;

static SkepValue key_value(const SkepOptimizer *optimizer, const SkepTable *table,
                           const SkepPartition *partition, uint32_t key) {
    const SkepType *type = table->fields[table->n_fields + key].type;
    const char *text = partition->values[key];
    /* Hive reads the default partition of a STRING key back as its name. */
    if (!text && type->kind == SKEP_TYPE_STRING)
        text = SKEP_DEFAULT_PARTITION;
    if (!text)
        return (SkepValue){.is_null = true};
    return skep_parse_value(text, strlen(text), type, optimizer->context->environment);
}

static SkepBatch *key_batch(const Pruner *pruner, SkepArena *arena, uint32_t n_rows,
                            const SkepPartition *partitions) {
    const SkepPlan *scan = pruner->scan;
    SkepBatch *batch = skep_batch_new(arena, scan->n_outputs, n_rows);
    SkepValue *values = skep_arena_new0(arena, SkepValue, n_rows);
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        if (!skep_scan_is_key(&scan->scan, i))
            continue;
        for (uint32_t row = 0; row < n_rows; row++)
            values[row] = key_value(pruner->optimizer, scan->scan.table, &partitions[row],
                                    scan->scan.fields[i] - scan->scan.n_fields);
        batch->columns[i] = skep_vector_from_values(
            arena, skep_plan_output_type(pruner->optimizer->query, scan, i), values, n_rows);
    }
    return batch;
}

static bool prune(void *data, uint32_t n_partitions, const SkepPartition *partitions, bool *keep,
                  GError **error) {
    const Pruner *pruner = data;
    const SkepExpr *condition = skep_expr_logic(pruner->optimizer, SKEP_EXPR_AND, pruner->conjuncts);
    g_autoptr(SkepArena) scratch = skep_arena_new();
    g_autoptr(SkepEvaluator) evaluator =
        skep_evaluator_new(1, &condition, pruner->scan->n_outputs, pruner->scan->outputs,
                           pruner->optimizer->context->environment);
    for (uint32_t start = 0; start < n_partitions; start += SKEP_BATCH_ROWS) {
        uint32_t n_rows = MIN(SKEP_BATCH_ROWS, n_partitions - start);
        const uint64_t *passing =
            skep_evaluator_test(evaluator, 0, key_batch(pruner, scratch, n_rows, partitions + start), error);
        if (!passing)
            return false;
        for (uint32_t i = 0; i < n_rows; i++)
            keep[start + i] &= skep_bit_get(passing, i);
        skep_arena_reset(scratch);
    }
    return true;
}

/* Takes them out of the scan's condition. */
static SkepExprList take_key_conjuncts(SkepOptimizer *optimizer, SkepPlan *scan) {
    SkepPlan keys = {0};
    for (uint32_t i = 0; i < scan->n_outputs; i++)
        if (skep_scan_is_key(&scan->scan, i))
            skep_arena_append(optimizer->arena, keys.outputs, keys.n_outputs, scan->outputs[i]);
    SkepColumnIndex index = skep_index_outputs(optimizer, &keys);
    SkepCondition *condition = &scan->scan.condition;
    SkepExprList taken = {0};
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < condition->n_conjuncts; i++) {
        const SkepExpr *conjunct = condition->conjuncts[i];
        if (!conjunct->flags && skep_expr_uses(conjunct, &index) == SKEP_USES_INSIDE)
            skep_exprs_add(optimizer, &taken, conjunct);
        else
            condition->conjuncts[n_kept++] = conjunct;
    }
    condition->n_conjuncts = n_kept;
    return taken;
}

static void adopt_listing(SkepOptimizer *optimizer, SkepScan *scan, const SkepListing *listing) {
    uint32_t n_keys = scan->table->n_partition_keys;
    scan->n_partitions = listing->n_partitions;
    scan->partitions = skep_arena_new0(optimizer->arena, SkepScanPartition, listing->n_partitions);
    for (uint32_t i = 0; i < listing->n_partitions; i++) {
        const SkepListedPartition *listed = &listing->partitions[i];
        SkepValue *keys = skep_arena_new0(optimizer->arena, SkepValue, n_keys);
        for (uint32_t k = 0; k < n_keys; k++)
            keys[k] = key_value(optimizer, scan->table, listed->partition, k);
        scan->partitions[i] = (SkepScanPartition){.name = listed->partition->name,
                                                  .layout = listed->layout,
                                                  .keys = keys,
                                                  .n_files = listed->n_files,
                                                  .files = listed->files,
                                                  .acid = listed->acid};
    }
}

static bool check_filter(const SkepOptimizer *optimizer, const SkepScan *scan, SkepExprList key_conjuncts,
                         GError **error) {
    static const char key[] = "hive.strict.checks.no.partition.filter";
    if (!scan->table->n_partition_keys || key_conjuncts.n ||
        !skep_conf_is_strict(optimizer->context->conf, key))
        return true;
    return skep_fail(error, SKEP_ERROR_NO_PARTITION_FILTER,
                     "Queries against partitioned tables without a partition filter are disabled for safety "
                     "reasons, by %s or hive.mapred.mode: %s",
                     key, scan->name);
}

/* For a scan whose files were listed beforehand. */
static bool choose_among(SkepOptimizer *optimizer, const SkepListing *all, SkepListing *listing,
                         GError **error) {
    SkepPartition *partitions = skep_arena_new0(optimizer->arena, SkepPartition, all->n_partitions);
    bool *keep = skep_arena_new0(optimizer->arena, bool, all->n_partitions);
    for (uint32_t i = 0; i < all->n_partitions; i++) {
        partitions[i] = *all->partitions[i].partition;
        keep[i] = true;
    }
    if (listing->prune && !listing->prune(listing->prune_data, all->n_partitions, partitions, keep, error))
        return false;
    for (uint32_t i = 0; i < all->n_partitions; i++)
        if (keep[i])
            skep_arena_append(optimizer->arena, listing->partitions, listing->n_partitions,
                              all->partitions[i]);
    return true;
}

/* `foreseen` may be NULL. */
static bool list_scans(SkepOptimizer *optimizer, SkepPlanList scans, const SkepForeseen *foreseen,
                       GError **error) {
    uint32_t n_listings = 0;
    SkepListing *listings = skep_arena_new0(optimizer->arena, SkepListing, scans.n);
    Pruner *pruners = skep_arena_new0(optimizer->arena, Pruner, scans.n);
    bool prunes = skep_pass_is_enabled(optimizer, "prune_partitions");
    for (uint32_t i = 0; i < scans.n; i++) {
        SkepScan *scan = &scans.items[i]->scan;
        pruners[i] = (Pruner){.optimizer = optimizer, .scan = scans.items[i]};
        if (prunes)
            pruners[i].conjuncts = take_key_conjuncts(optimizer, scans.items[i]);
        if (prunes && !scan->listed && !check_filter(optimizer, scan, pruners[i].conjuncts, error))
            return false;
        SkepExprList more = foreseen ? foreseen->conjuncts[scans.items[i]->id] : (SkepExprList){0};
        for (uint32_t m = 0; m < more.n; m++)
            skep_exprs_add(optimizer, &pruners[i].conjuncts, more.items[m]);
        SkepListing listing = {.table = scan->table,
                               .key_filters =
                                   skep_key_filters(optimizer, scans.items[i], pruners[i].conjuncts),
                               .prune = pruners[i].conjuncts.n ? prune : NULL,
                               .own = optimizer->context->own,
                               .prune_data = &pruners[i]};
        if (!scan->listed)
            listings[n_listings++] = listing;
        else if (choose_among(optimizer, scan->listed, &listing, error))
            adopt_listing(optimizer, scan, &listing);
        else
            return false;
    }
    if (n_listings &&
        !skep_list_tables(optimizer->context->catalog, n_listings, listings, optimizer->arena, error))
        return false;
    for (uint32_t i = 0; i < scans.n; i++)
        if (!scans.items[i]->scan.listed)
            adopt_listing(optimizer, &scans.items[i]->scan, listings++);
    return true;
}

bool skep_list_scans(SkepOptimizer *optimizer, SkepPlanList scans, GError **error) {
    return list_scans(optimizer, scans, NULL, error);
}

bool skep_list_files(SkepOptimizer *optimizer, GError **error) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    SkepForeseen foreseen = skep_foresee_joins(optimizer);
    SkepCondition *conditions = skep_arena_new0(optimizer->arena, SkepCondition, scans.n);
    for (uint32_t i = 0; foreseen.n_sources && i < scans.n; i++) {
        conditions[i] = scans.items[i]->scan.condition;
        conditions[i].conjuncts = skep_arena_copy(optimizer->arena, conditions[i].conjuncts,
                                                  conditions[i].n_conjuncts * sizeof(void *));
    }
    if (!list_scans(optimizer, scans, &foreseen, error))
        return false;
    if (skep_foreseen_holds(&foreseen))
        return true;
    for (uint32_t i = 0; i < scans.n; i++)
        scans.items[i]->scan.condition = conditions[i];
    return skep_list_scans(optimizer, scans, error);
}
