/* Only for keys that are held as numbers. Writers leave NaN out of ranges, so no block is skipped by a
 * double. */
#include "exec/operators/cutoff.h"

#include "exec/operators/projector.h"

struct SkepCutoff {
    SkepExecution *execution;
    SkepCutoff *outer;
    const SkepPlan *scan;
    uint32_t output;
    const SkepType *type;
    bool descending, nulls_first;

    atomic_bool is_set;
    GMutex lock; /* guards the value */
    SkepValue value;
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
    for (; expr->kind == SKEP_EXPR_COLUMN && expr->type->phys <= SKEP_PHYS_F64; node = node->children[0]) {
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
                             .type = expr->type,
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

static bool is_worse(const SkepCutoff *cutoff, const SkepValue *a, const SkepValue *b) {
    return skep_value_compare(cutoff->type, cutoff->descending ? a : b, cutoff->descending ? b : a) < 0;
}

void skep_cutoff_raise(SkepCutoff *cutoff, const SkepValue *value) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cutoff->lock);
    if (!value->is_null && (!cutoff->is_set || is_worse(cutoff, &cutoff->value, value))) {
        cutoff->value = *value;
        cutoff->is_set = true;
    }
}

bool skep_cutoff_is_set(const SkepCutoff *cutoff) {
    return cutoff->is_set;
}

static SkepValue value_of(SkepCutoff *cutoff) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cutoff->lock);
    return cutoff->value;
}

uint64_t *skep_cutoff_test(SkepCutoff *cutoff, const SkepVector *keys, SkepArena *arena) {
    SkepValue value = value_of(cutoff);
    const SkepVector *bound = skep_vector_constant(arena, cutoff->type, &value, keys->n_rows);
    return skep_bits_not(arena,
                         skep_sorts_before(arena, 1,
                                           &(SkepDirection){cutoff->descending, cutoff->nulls_first}, &bound,
                                           &keys, NULL),
                         keys->n_rows);
}

SkepCutoff *skep_cutoff_find(const SkepExecution *execution, const SkepPlan *scan, uint32_t *output) {
    SkepCutoff *cutoff = execution->cutoff;
    while (cutoff && cutoff->scan != scan)
        cutoff = cutoff->outer;
    *output = cutoff ? cutoff->output : 0;
    return cutoff;
}

static bool has_best(const SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    return block->has_range && cutoff->type->phys != SKEP_PHYS_F64 &&
           !(cutoff->nulls_first && block->n_nulls != 0);
}

static const SkepValue *best_of(const SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    return cutoff->descending ? &block->max : &block->min;
}

bool skep_cutoff_excludes(SkepCutoff *cutoff, const SkepBlockStatistics *block) {
    if (!cutoff->is_set || !has_best(cutoff, block))
        return false;
    SkepValue value = value_of(cutoff);
    return is_worse(cutoff, best_of(cutoff, block), &value);
}

int skep_cutoff_compare(const SkepCutoff *cutoff, const SkepBlockStatistics *a,
                        const SkepBlockStatistics *b) {
    if (!has_best(cutoff, a) || !has_best(cutoff, b))
        return has_best(cutoff, a) - has_best(cutoff, b);
    return is_worse(cutoff, best_of(cutoff, a), best_of(cutoff, b)) -
           is_worse(cutoff, best_of(cutoff, b), best_of(cutoff, a));
}
