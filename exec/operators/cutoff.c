/* Only for keys that are held as integers: writers leave NaN out of ranges, and may cut strings short. */
#include "exec/operators/cutoff.h"

#include "exec/operators/projector.h"

struct SkepCutoff {
    SkepExecution *execution;
    SkepCutoff *outer;
    const SkepPlan *scan;
    uint32_t output;
    bool descending, nulls_first;

    GMutex lock; /* guards the rest */
    bool is_set;
    SkepInt128 value;
};

/* Whether each row that the node gives comes from one row of its first child, whatever the others are. */
static bool streams_rows(const SkepPlan *node) {
    if (node->kind != SKEP_PLAN_JOIN)
        return node->kind == SKEP_PLAN_FILTER || node->kind == SKEP_PLAN_PROJECT ||
               node->kind == SKEP_PLAN_GENERATE;
    SkepJoinKind kind = node->join.kind;
    return kind != SKEP_JOIN_RIGHT && kind != SKEP_JOIN_FULL && kind != SKEP_JOIN_RIGHT_SEMI &&
           kind != SKEP_JOIN_RIGHT_ANTI;
}

SkepCutoff *skep_cutoff_new(SkepExecution *execution, const SkepPlan *sort) {
    const SkepSortKey *key = &sort->sort.keys[0];
    const SkepExpr *expr = key->expr;
    const SkepPlan *node = sort->children[0];
    for (; expr->kind == SKEP_EXPR_COLUMN && skep_phys_is_integer(expr->type->phys);
         node = node->children[0]) {
        uint32_t output = skep_column_position(node->n_outputs, node->outputs, expr->column);
        if (output == SKEP_NO_COLUMN || (node->kind != SKEP_PLAN_SCAN && !streams_rows(node)))
            break;
        if (node->kind == SKEP_PLAN_PROJECT)
            expr = node->project.exprs[output];
        if (node->kind != SKEP_PLAN_SCAN)
            continue;
        SkepCutoff cutoff = {.execution = execution,
                             .outer = execution->cutoff,
                             .scan = node,
                             .output = output,
                             .descending = key->descending,
                             .nulls_first = key->nulls_first};
        return execution->cutoff = g_memdup2(&cutoff, sizeof cutoff);
    }
    return NULL;
}

void skep_cutoff_free(SkepCutoff *cutoff) {
    if (cutoff)
        cutoff->execution->cutoff = cutoff->outer;
    g_free(cutoff);
}

static bool is_worse(const SkepCutoff *cutoff, SkepInt128 a, SkepInt128 b) {
    return cutoff->descending ? a < b : a > b;
}

void skep_cutoff_raise(SkepCutoff *cutoff, const SkepValue *value) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cutoff->lock);
    if (!value->is_null && (!cutoff->is_set || is_worse(cutoff, cutoff->value, value->integer))) {
        cutoff->is_set = true;
        cutoff->value = value->integer;
    }
}

SkepCutoff *skep_cutoff_find(const SkepExecution *execution, const SkepPlan *scan, uint32_t *output) {
    SkepCutoff *cutoff = execution->cutoff;
    while (cutoff && cutoff->scan != scan)
        cutoff = cutoff->outer;
    *output = cutoff ? cutoff->output : 0;
    return cutoff;
}

static bool has_best(const SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    return block->has_range && !(cutoff->nulls_first && block->n_nulls != 0);
}

static SkepInt128 best_of(const SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    return cutoff->descending ? block->max.integer : block->min.integer;
}

bool skep_cutoff_excludes(SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cutoff->lock);
    return cutoff->is_set && has_best(cutoff, block) &&
           is_worse(cutoff, best_of(cutoff, block), cutoff->value);
}

int skep_cutoff_compare(const SkepCutoff *cutoff, const SkepBlockStatistics *a,
                        const SkepBlockStatistics *b) {
    if (!has_best(cutoff, a) || !has_best(cutoff, b))
        return has_best(cutoff, a) - has_best(cutoff, b);
    return is_worse(cutoff, best_of(cutoff, a), best_of(cutoff, b)) -
           is_worse(cutoff, best_of(cutoff, b), best_of(cutoff, a));
}
