/* Drops the files of a scan whose bucket or skewed value shows that no row of theirs passes its condition. A
 * file without the right seal is always read. */
#include "common/value_text.h"
#include "exec/expr/evaluator.h"
#include "exec/plan/equalities.h"
#include "planner/optimizer/arrangement.h"
#include "planner/optimizer/passes.h"
#include "storage/table/buckets.h"

#define MAX_COMBINATIONS SKEP_BATCH_ROWS

typedef struct {
    uint32_t n;
    SkepValue *items;
} Values;

/* Adds what `column` may be where `expr` is true. False if that is not a list. */
static bool add_possible_values(const SkepExpr *expr, const SkepExpr *column, Values *values) {
    if (expr->kind == SKEP_EXPR_OR || expr->kind == SKEP_EXPR_AND) {
        for (uint32_t i = 0, n_before = values->n; i < expr->n_args; i++) {
            bool is_list = add_possible_values(expr->args[i], column, values);
            if (is_list == (expr->kind == SKEP_EXPR_AND))
                return is_list;
            if (!is_list)
                values->n = n_before;
        }
        return expr->kind == SKEP_EXPR_OR;
    }
    SkepEqualities equalities;
    if (!skep_expr_equalities(expr, &equalities) || equalities.column->column != column->column ||
        equalities.n_constants > MAX_COMBINATIONS - values->n)
        return false;
    values->n += skep_equalities_values(&equalities, values->items + values->n);
    return true;
}

/* Every combination of values that the condition allows the columns, or NULL if it does not list them. */
static SkepBatch *possible_rows(SkepOptimizer *optimizer, const SkepPlan *scan, SkepExprList columns) {
    SkepArena *arena = optimizer->arena;
    const SkepCondition *condition = &scan->scan.condition;
    const SkepExpr *all = skep_expr_logic(optimizer, SKEP_EXPR_AND,
                                          (SkepExprList){condition->n_conjuncts, condition->conjuncts});
    Values *lists = skep_arena_new0(arena, Values, columns.n);
    uint32_t n_rows = 1;
    for (uint32_t c = 0; c < columns.n; c++) {
        lists[c].items = skep_arena_array(arena, SkepValue, MAX_COMBINATIONS);
        if (!add_possible_values(all, columns.items[c], &lists[c]) ||
            (n_rows *= lists[c].n) > MAX_COMBINATIONS)
            return NULL;
    }
    SkepBatch *rows = skep_batch_new(arena, columns.n, n_rows);
    SkepValue *values = skep_arena_new0(arena, SkepValue, n_rows);
    for (uint32_t c = 0, period = 1; c < columns.n && n_rows > 0; period *= lists[c++].n) {
        for (uint32_t row = 0; row < n_rows; row++)
            values[row] = lists[c].items[row / period % lists[c].n];
        rows->columns[c] = skep_vector_from_values(arena, columns.items[c]->type, values, n_rows);
    }
    return rows;
}

/* Empty unless the scan gives them all. */
static SkepExprList columns_named(SkepOptimizer *optimizer, const SkepPlan *scan, SkepNameList names) {
    SkepExprList columns = {0};
    for (uint32_t i = 0; i < names.n_names; i++) {
        const SkepExpr *column = skep_scan_column(optimizer, scan, names.names[i]);
        if (!column || !skep_type_hashes_reliably(column->type))
            return (SkepExprList){0};
        skep_exprs_add(optimizer, &columns, column);
    }
    return columns;
}

/* NULL if it fails. */
static const SkepVector *evaluate(SkepOptimizer *optimizer, const SkepExpr *expr, SkepExprList columns,
                                  SkepBatch *rows) {
    SkepColumnId *ids = skep_arena_new0(optimizer->arena, SkepColumnId, columns.n);
    for (uint32_t c = 0; c < columns.n; c++)
        ids[c] = columns.items[c]->column;
    g_autoptr(SkepEvaluator) evaluator =
        skep_evaluator_new(1, &expr, columns.n, ids, optimizer->context->environment);
    const SkepVector *result;
    if (!skep_evaluator_run(evaluator, rows, &result, NULL))
        return NULL;
    SkepValue *values = skep_arena_new0(optimizer->arena, SkepValue, rows->n_rows);
    for (uint32_t row = 0; row < rows->n_rows; row++)
        values[row] = skep_vector_value(result, row);
    return skep_vector_from_values(optimizer->arena, expr->type, values, rows->n_rows);
}

static void drop_files(SkepOptimizer *optimizer, SkepScanPartition *partition,
                       bool (*is_unwanted)(const char *path, const void *data), const void *data) {
    SkepFileStatus *kept = skep_arena_new0(optimizer->arena, SkepFileStatus, partition->n_files);
    uint32_t n_kept = 0;
    for (uint32_t f = 0; f < partition->n_files; f++)
        if (!is_unwanted(partition->files[f].path, data))
            kept[n_kept++] = partition->files[f];
    partition->files = kept;
    partition->n_files = n_kept;
}

/* Buckets */

typedef struct {
    uint32_t n_buckets;
    bool *is_wanted;
    const char *seal;
} Buckets;

static bool is_unwanted_bucket(const char *path, const void *data) {
    const Buckets *buckets = data;
    uint32_t bucket = skep_file_bucket(path);
    return skep_file_has_seal(path, buckets->seal) && bucket < buckets->n_buckets &&
           !buckets->is_wanted[bucket];
}

/* The first operand of `expr`, if that applies the operator to it and an integer. */
static const SkepExpr *operand_of(const SkepExpr *expr, const char *symbol, int64_t *number) {
    bool is_comparison = expr && expr->kind == SKEP_EXPR_COMPARE && expr->comparison == SKEP_COMPARE_EQ;
    const char *name = is_comparison ? "=" : expr && expr->kind == SKEP_EXPR_CALL ? expr->function->name : "";
    if (!g_str_equal(name, symbol) || expr->args[1]->kind != SKEP_EXPR_CONSTANT ||
        !skep_type_is_integral(expr->args[1]->type) || expr->args[1]->value.is_null)
        return NULL;
    *number = (int64_t)expr->args[1]->value.integer;
    return expr->args[0];
}

/* TABLESAMPLE (BUCKET x OUT OF y) is (hash & INT32_MAX) % y = x - 1. */
static bool want_sampled_buckets(const SkepCondition *condition, const SkepExpr *hash, Buckets *buckets) {
    for (uint32_t i = 0; i < condition->n_conjuncts; i++) {
        int64_t sample = 0, n_samples = 0, mask = 0;
        const SkepExpr *hashed = operand_of(
            operand_of(operand_of(condition->conjuncts[i], "=", &sample), "%", &n_samples), "&", &mask);
        if (!hashed || mask != INT32_MAX || sample < 0 || n_samples <= 0 || n_samples > INT32_MAX ||
            !skep_expr_equal(hashed, hash))
            continue;
        uint32_t period = skep_common_buckets(buckets->n_buckets, n_samples);
        for (uint32_t bucket = sample % period; bucket < buckets->n_buckets; bucket += period)
            buckets->is_wanted[bucket] = true;
        return true;
    }
    return false;
}

static bool want_listed_buckets(SkepOptimizer *optimizer, const SkepPlan *scan, const SkepExpr *hash,
                                SkepExprList columns, Buckets *buckets) {
    SkepBatch *rows = possible_rows(optimizer, scan, columns);
    const SkepVector *hashes = rows && rows->n_rows ? evaluate(optimizer, hash, columns, rows) : NULL;
    for (uint32_t row = 0; hashes && row < rows->n_rows; row++)
        buckets->is_wanted[(skep_vector_value(hashes, row).integer & INT32_MAX) % buckets->n_buckets] = true;
    return hashes != NULL;
}

static void prune_buckets(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepScan *scan = &node->scan;
    SkepExprList columns = columns_named(optimizer, node, scan->table->bucket_columns);
    if (scan->table->storage.n_buckets < 2 || scan->table->storage.n_buckets > SKEP_MAX_USED_BUCKETS ||
        !columns.n)
        return;
    const SkepExpr *hash =
        skep_expr_call(optimizer->arena,
                       skep_function_find(skep_bucketing_version(scan->table) == 2 ? "murmur_hash" : "hash"),
                       skep_type(SKEP_TYPE_INT), columns.n, columns.items);
    Buckets buckets = {.n_buckets = scan->table->storage.n_buckets};
    buckets.is_wanted = skep_arena_new0(optimizer->arena, bool, buckets.n_buckets);
    if (!want_listed_buckets(optimizer, node, hash, columns, &buckets) &&
        !want_sampled_buckets(&scan->condition, hash, &buckets))
        return;
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        if (p == 0 || scan->declared[p] != scan->declared[p - 1])
            buckets.seal = skep_partition_bucket_seal(optimizer, scan, p);
        if (buckets.seal)
            drop_files(optimizer, &scan->partitions[p], is_unwanted_bucket, &buckets);
    }
}

/* Skewed values */

static SkepBatch *skewed_rows(SkepOptimizer *optimizer, const SkepSkew *skew, SkepExprList columns) {
    SkepBatch *rows = skep_batch_new(optimizer->arena, columns.n, skew->n_values);
    SkepValue *values = skep_arena_new0(optimizer->arena, SkepValue, skew->n_values);
    for (uint32_t c = 0; c < columns.n; c++) {
        for (uint32_t v = 0; v < skew->n_values; v++) {
            const char *text = skew->values[v].texts[c];
            values[v] =
                skep_parse_value(text, strlen(text), columns.items[c]->type, optimizer->context->environment);
            if (values[v].is_null)
                return NULL;
        }
        rows->columns[c] =
            skep_vector_from_values(optimizer->arena, columns.items[c]->type, values, skew->n_values);
    }
    return rows;
}

/* Those of the conjuncts that use the columns and no other. */
static const SkepExpr *condition_on(SkepOptimizer *optimizer, const SkepCondition *condition,
                                    SkepExprList columns) {
    SkepPlan only = {0};
    for (uint32_t c = 0; c < columns.n; c++)
        skep_arena_append(optimizer->arena, only.outputs, only.n_outputs, columns.items[c]->column);
    SkepColumnIndex index = skep_index_outputs(optimizer, &only);
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < condition->n_conjuncts; i++)
        if (!condition->conjuncts[i]->flags &&
            skep_expr_uses(condition->conjuncts[i], &index) == SKEP_USES_INSIDE)
            skep_exprs_add(optimizer, &conjuncts, condition->conjuncts[i]);
    return skep_expr_logic(optimizer, SKEP_EXPR_AND, conjuncts);
}

static bool has_row(const SkepBatch *rows, const SkepBatch *others, uint32_t other) {
    for (uint32_t row = 0; row < rows->n_rows; row++) {
        uint32_t c = 0;
        while (c < rows->n_columns && skep_row_order(rows->columns[c], row, others->columns[c], other) == 0)
            c++;
        if (c == rows->n_columns)
            return true;
    }
    return false;
}

/* The numbers of the values whose files no row can pass, perhaps with SKEP_SKEW_OTHERS. */
static GArray *unwanted_values(SkepOptimizer *optimizer, const SkepPlan *scan, SkepExprList columns,
                               SkepBatch *skewed) {
    GArray *unwanted = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const SkepVector *passes =
        evaluate(optimizer, condition_on(optimizer, &scan->scan.condition, columns), columns, skewed);
    for (uint32_t v = 0; passes && v < skewed->n_rows; v++)
        if (skep_vector_is_null(passes, v) || !skep_vector_value(passes, v).integer)
            g_array_append_val(unwanted, v);
    const SkepBatch *possible = possible_rows(optimizer, scan, columns);
    bool wants_others = !possible;
    for (uint32_t row = 0; !wants_others && row < possible->n_rows; row++)
        wants_others = !has_row(skewed, possible, row);
    if (!wants_others)
        g_array_append_vals(unwanted, &(uint32_t){SKEP_SKEW_OTHERS}, 1);
    return unwanted;
}

static bool has_any_seal(const char *path, const void *seals) {
    for (const char *const *seal = seals; *seal; seal++)
        if (skep_file_has_seal(path, *seal))
            return true;
    return false;
}

static void prune_skewed(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepScan *scan = &node->scan;
    const SkepSkew *skew = scan->table->storage.skew;
    if (!skew || !skew->as_directories || skew->n_values == 0 || skew->n_values > MAX_COMBINATIONS)
        return;
    SkepExprList columns = columns_named(optimizer, node, skew->columns);
    SkepBatch *skewed = columns.n ? skewed_rows(optimizer, skew, columns) : NULL;
    if (!skewed)
        return;
    g_autoptr(GArray) unwanted = unwanted_values(optimizer, node, columns, skewed);
    const char **seals = skep_arena_new0(optimizer->arena, const char *, unwanted->len + 1);
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        const SkepLayout *layout = scan->declared[p];
        for (uint32_t i = 0; (p == 0 || layout != scan->declared[p - 1]) && i < unwanted->len; i++)
            seals[i] =
                skep_skew_seal(scan->table, layout, g_array_index(unwanted, uint32_t, i), optimizer->arena);
        if (skep_layout_keeps_values(layout))
            drop_files(optimizer, &scan->partitions[p], has_any_seal, seals);
    }
}

void skep_prune_files(SkepOptimizer *optimizer) {
    SkepPlanList scans = skep_nodes_of_kind(optimizer, SKEP_PLAN_SCAN);
    for (uint32_t i = 0; i < scans.n; i++) {
        if (scans.items[i]->scan.condition.n_conjuncts == 0)
            continue;
        prune_buckets(optimizer, scans.items[i]);
        prune_skewed(optimizer, scans.items[i]);
    }
}
