/* Steps are ranked by their time for each row removed. Between steps the batch is narrowed to the surviving
 * rows only when that saves more than it costs; otherwise the masks are just combined. */
#include "exec/operators/sieve.h"

#include "exec/operators/join_filter.h"
#include "exec/operators/projector.h"
#include "exec/plan/equalities.h"

#include <math.h>

enum { BATCHES_PER_REVIEW = 32, BATCHES_PER_RETRIAL = 32 * BATCHES_PER_REVIEW };
#define MAX_LOOKED_UP_VALUES 64
#define USELESS_PASS_RATE 0.9
/* What narrowing costs, for each row looked at and each row kept. */
#define NARROWING_NANOS_PER_ROW 0.04
#define NARROWING_NANOS_PER_SURVIVOR 0.3

typedef struct {
    const SkepExpr *expr;
    const SkepJoinFilter *filter; /* for a probe, whose key is `expr` */
    SkepCutoff *cutoff;           /* or else this, on an input, with no `expr` */
    uint32_t input;
    SkepEvaluator *evaluator;
    double nanos, n_tested, n_open, n_passed; /* `open` rows are those that earlier steps had not removed */
    bool is_paused;
} Step;

struct SkepSieve {
    const SkepExecution *execution;
    uint32_t n_inputs;
    const SkepColumnId *inputs;
    bool keeps_order;
    uint64_t n_batches;
    uint32_t n_steps;
    Step steps[];
};

static void add_step(SkepSieve *sieve, const SkepExpr *expr, const SkepJoinFilter *filter) {
    sieve->steps[sieve->n_steps++] = (Step){.expr = expr, .filter = filter};
    sieve->keeps_order |= (expr->flags & (SKEP_FN_VOLATILE | SKEP_FN_MAY_FAIL)) != 0;
}

SkepSieve *skep_sieve_new(SkepExecution *execution, const SkepCondition *condition, uint32_t n_inputs,
                          const SkepColumnId *inputs) {
    SkepSieve *sieve =
        g_malloc0(sizeof *sieve + (condition->n_conjuncts + condition->n_probes + 1) * sizeof(Step));
    *sieve = (SkepSieve){.execution = execution, .n_inputs = n_inputs, .inputs = inputs};
    for (uint32_t i = 0; i < condition->n_conjuncts; i++)
        add_step(sieve, condition->conjuncts[i], NULL);
    for (uint32_t i = 0; i < condition->n_probes; i++)
        if (execution->join_filters[condition->probes[i].filter])
            add_step(sieve, condition->probes[i].key, execution->join_filters[condition->probes[i].filter]);
    return sieve;
}

void skep_sieve_add_cutoff(SkepSieve *sieve, SkepCutoff *cutoff, uint32_t input) {
    sieve->steps[sieve->n_steps++] = (Step){.cutoff = cutoff, .input = input};
}

void skep_sieve_free(SkepSieve *sieve) {
    for (uint32_t i = 0; sieve && i < sieve->n_steps; i++)
        skep_evaluator_free(sieve->steps[i].evaluator);
    g_free(sieve);
}

static double nanos_per_row(const Step *step) {
    return step->nanos / (step->n_tested + 1);
}

static double rank(const Step *step) {
    /* A step that has never run sorts first, and so gets measured. */
    return nanos_per_row(step) / (1.001 - step->n_passed / (step->n_open + 1));
}

static int compare_ranks(const void *a, const void *b) {
    return (rank(a) > rank(b)) - (rank(a) < rank(b));
}

static void review(SkepSieve *sieve) {
    for (uint32_t i = 0; i < sieve->n_steps; i++) {
        Step *step = &sieve->steps[i];
        step->is_paused = (step->filter || step->cutoff) &&
                          step->n_passed > step->n_open * USELESS_PASS_RATE &&
                          sieve->n_batches % BATCHES_PER_RETRIAL != 0;
        if (step->n_tested > 64 * SKEP_BATCH_ROWS) { /* let the past fade */
            step->nanos /= 2;
            step->n_tested /= 2;
            step->n_open /= 2;
            step->n_passed /= 2;
        }
    }
    if (!sieve->keeps_order)
        qsort(sieve->steps, sieve->n_steps, sizeof(Step), compare_ranks);
}

static uint64_t *run_step(const SkepSieve *sieve, Step *step, const SkepThread *thread, SkepBatch *batch,
                          GError **error) {
    if (step->cutoff) {
        const SkepVector *keys = skep_batch_column(batch, step->input, error);
        return keys ? skep_cutoff_test(step->cutoff, keys, batch->arena) : NULL;
    }
    if (!step->evaluator)
        step->evaluator =
            skep_evaluator_new(1, &step->expr, sieve->n_inputs, sieve->inputs, sieve->execution->environment);
    if (step->expr->flags & SKEP_FN_VOLATILE)
        skep_evaluator_seed(step->evaluator, skep_thread_seed(sieve->execution, thread,
                                                              step->expr->hash + (step - sieve->steps)));
    if (!step->filter)
        return skep_evaluator_test(step->evaluator, 0, batch, error);
    const SkepVector *keys;
    return skep_evaluator_run(step->evaluator, batch, &keys, error)
               ? skep_join_filter_test(step->filter, keys, batch->arena)
               : NULL;
}

static SkepBatch *narrow(SkepBatch *batch, uint64_t *mask) {
    SkepSelection rows = skep_selection_from_mask(batch->arena, mask, batch->n_rows);
    return skep_batch_select(batch, &rows);
}

static bool narrowing_pays(const SkepSieve *sieve, const Step *step, double n_rows, double n_open) {
    return sieve->keeps_order || n_open * 16 < n_rows ||
           nanos_per_row(step) * (n_rows - n_open) >
               NARROWING_NANOS_PER_ROW * n_rows + NARROWING_NANOS_PER_SURVIVOR * n_open;
}

SkepBatch *skep_sieve_apply(SkepSieve *sieve, const SkepThread *thread, SkepBatch *batch, GError **error) {
    return skep_sieve_apply_among(sieve, thread, batch, NULL, error);
}

SkepBatch *skep_sieve_apply_among(SkepSieve *sieve, const SkepThread *thread, SkepBatch *batch,
                                  uint64_t *open, GError **error) {
    if (sieve->n_steps == 0 && !open)
        return batch;
    if (++sieve->n_batches % BATCHES_PER_REVIEW == 0 || sieve->n_batches == 2)
        review(sieve);
    uint32_t n_open = open ? skep_bits_count(open, batch->n_rows) : batch->n_rows;
    for (uint32_t i = 0; i < sieve->n_steps && n_open > 0; i++) {
        Step *step = &sieve->steps[i];
        if (step->is_paused || (step->cutoff && !skep_cutoff_is_set(step->cutoff)))
            continue;
        if (n_open < batch->n_rows && narrowing_pays(sieve, step, batch->n_rows, n_open)) {
            batch = narrow(batch, open);
            open = NULL;
        }
        int64_t start = skep_clock_nanos();
        uint64_t *passed = run_step(sieve, step, thread, batch, error);
        if (!passed)
            return NULL;
        for (size_t w = 0; open && w < skep_bits_words(batch->n_rows); w++)
            passed[w] &= open[w];
        open = passed;
        step->nanos += (double)(skep_clock_nanos() - start);
        step->n_tested += batch->n_rows;
        step->n_open += n_open;
        n_open = skep_bits_count(open, batch->n_rows);
        step->n_passed += n_open;
    }
    return n_open < batch->n_rows ? narrow(batch, open) : batch;
}

typedef struct {
    const SkepSieve *sieve;
    const SkepRowsSummary *rows;
} Block;

static uint32_t input_of(const Block *block, const SkepExpr *expr) {
    expr = skep_expr_unwiden(expr);
    return expr->kind == SKEP_EXPR_COLUMN
               ? skep_column_position(block->sieve->n_inputs, block->sieve->inputs, expr->column)
               : SKEP_NO_COLUMN;
}

static const SkepBlockStatistics *statistics_of(const Block *block, const SkepExpr *expr) {
    uint32_t input = input_of(block, expr);
    return input == SKEP_NO_COLUMN ? NULL : block->rows->statistics(block->rows->data, input);
}

static bool is_all_null(const Block *block, const SkepBlockStatistics *statistics) {
    return block->rows->n_rows >= 0 && statistics->n_nulls == block->rows->n_rows;
}

/* Asks a Bloom filter about an equality or an IN. */
static bool may_hold(const Block *block, const SkepExpr *expr) {
    SkepEqualities equalities;
    if (!block->rows->may_hold || !skep_expr_equalities(expr, &equalities) ||
        equalities.n_constants > MAX_LOOKED_UP_VALUES)
        return true;
    SkepValue values[MAX_LOOKED_UP_VALUES];
    uint32_t n_values = skep_equalities_values(&equalities, values);
    uint32_t input = input_of(block, equalities.column);
    return input == SKEP_NO_COLUMN ||
           (n_values > 0 && block->rows->may_hold(block->rows->data, input, n_values, values));
}

static bool may_compare(const Block *block, const SkepExpr *column, SkepComparison comparison,
                        const SkepExpr *constant) {
    if (constant->kind != SKEP_EXPR_CONSTANT || comparison == SKEP_COMPARE_NOT_DISTINCT)
        return true;
    const SkepBlockStatistics *statistics = statistics_of(block, column);
    if (!statistics)
        return true;
    if (constant->value.is_null || is_all_null(block, statistics))
        return false;
    /* Writers leave NaN out of a range, though it is greater than any of it. */
    bool may_hide_nan = column->type->phys == SKEP_PHYS_F64;
    if (!statistics->has_range || (may_hide_nan && isnan(constant->value.real)))
        return true;
    int low = skep_value_compare(column->type, &statistics->min, &constant->value);
    int high = skep_value_compare(column->type, &statistics->max, &constant->value);
    switch (comparison) {
    case SKEP_COMPARE_EQ:
        return low <= 0 && high >= 0;
    case SKEP_COMPARE_LT:
        return low < 0;
    case SKEP_COMPARE_LE:
        return low <= 0;
    case SKEP_COMPARE_GT:
        return may_hide_nan || high > 0;
    case SKEP_COMPARE_GE:
        return may_hide_nan || high >= 0;
    default:
        return may_hide_nan || low != 0 || high != 0;
    }
}

static bool may_be_true(const Block *block, const SkepExpr *expr) {
    const SkepBlockStatistics *statistics;
    switch (expr->kind) {
    case SKEP_EXPR_AND:
    case SKEP_EXPR_OR:
        for (uint32_t i = 0; i < expr->n_args; i++)
            if (may_be_true(block, expr->args[i]) == (expr->kind == SKEP_EXPR_OR))
                return expr->kind == SKEP_EXPR_OR;
        return expr->kind == SKEP_EXPR_AND;
    case SKEP_EXPR_COMPARE:
        return may_compare(block, expr->args[0], expr->comparison, expr->args[1]) &&
               may_compare(block, expr->args[1], skep_comparison_mirror(expr->comparison), expr->args[0]) &&
               may_hold(block, expr);
    case SKEP_EXPR_IN:
        /* A long list costs more to compare with the bounds of a window than to test its rows. */
        if (block->rows->may_hold && expr->n_args > MAX_LOOKED_UP_VALUES + 1)
            return true;
        for (uint32_t i = 1; i < expr->n_args; i++)
            if (may_compare(block, expr->args[0], SKEP_COMPARE_EQ, expr->args[i]))
                return may_hold(block, expr);
        return false;
    case SKEP_EXPR_IS_NULL:
        statistics = statistics_of(block, expr->args[0]);
        return !statistics || statistics->n_nulls != 0;
    case SKEP_EXPR_NOT:
        statistics =
            expr->args[0]->kind == SKEP_EXPR_IS_NULL ? statistics_of(block, expr->args[0]->args[0]) : NULL;
        return !statistics || !is_all_null(block, statistics);
    default:
        return true;
    }
}

static bool may_match(const Block *block, const Step *probe) {
    const SkepBlockStatistics *statistics = statistics_of(block, probe->expr);
    if (!statistics)
        return true;
    return !is_all_null(block, statistics) &&
           (!statistics->has_range || skep_join_filter_may_overlap(probe->filter, probe->expr->type,
                                                                   &statistics->min, &statistics->max));
}

bool skep_sieve_may_pass(const SkepSieve *sieve, const SkepRowsSummary *rows) {
    Block block = {sieve, rows};
    for (const Step *step = sieve->steps; step < sieve->steps + sieve->n_steps; step++)
        if (!step->cutoff && !(step->filter ? may_match(&block, step) : may_be_true(&block, step->expr)))
            return false;
    return true;
}
