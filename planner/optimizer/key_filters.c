/* Equalities and IN lists give a key's values. So do two bounds: the integers or dates between them, or the
 * start that two texts share. */
#include "planner/optimizer/key_filters.h"
#include "common/value_text.h"
#include "storage/metastore/partition_name.h"

#define MAX_VALUES_BETWEEN 1000

typedef struct {
    SkepArena *arena;
    SkepColumnId column;
} Key;

static bool is_key(const Key *key, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_CAST) {
        const SkepType *from = expr->args[0]->type, *to = expr->type;
        bool keeps_value =
            (skep_type_is_text(from) && to->kind == SKEP_TYPE_STRING) ||
            (skep_type_is_integral(from) && skep_type_is_integral(to) && to->kind >= from->kind);
        return keeps_value && is_key(key, expr->args[0]);
    }
    return expr->kind == SKEP_EXPR_COLUMN && expr->column == key->column;
}

static void add_text(const Key *key, SkepKeyFilter *filter, const char *text) {
    skep_arena_append(key->arena, filter->values, filter->n_values, text);
}

static void add_value(const Key *key, SkepKeyFilter *filter, const SkepType *type, SkepValue value) {
    const char *text = skep_format_value(key->arena, &value, type, NULL);
    add_text(key, filter, text ? text : SKEP_DEFAULT_PARTITION);
}

/* The constant that the key is compared with, or NULL. */
static const SkepExpr *compared_with(const Key *key, const SkepExpr *expr, SkepComparison *comparison) {
    for (uint32_t side = 0; expr->kind == SKEP_EXPR_COMPARE && side < 2; side++) {
        *comparison = side ? skep_comparison_mirror(expr->comparison) : expr->comparison;
        const SkepExpr *other = expr->args[1 - side];
        if (is_key(key, expr->args[side]) && other->kind == SKEP_EXPR_CONSTANT && !other->value.is_null)
            return other;
    }
    return NULL;
}

static SkepKeyFilter between(const Key *key, const SkepExpr *low, const SkepExpr *high) {
    SkepKeyFilter filter = {0};
    const SkepType *type = low->type;
    SkepValue value = low->value;
    if (skep_type_is_text(type)) {
        uint32_t n = 0, limit = MIN(value.length, high->value.length);
        while (n < limit && value.bytes[n] == high->value.bytes[n] && g_ascii_isgraph(value.bytes[n]))
            n++;
        value.length = n;
        filter.are_prefixes = true;
        if (n)
            add_value(key, &filter, skep_type(SKEP_TYPE_STRING), value);
    } else if ((skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE) &&
               high->value.integer - value.integer <= MAX_VALUES_BETWEEN) {
        for (; value.integer <= high->value.integer; value.integer++)
            add_value(key, &filter, type, value);
    }
    return filter;
}

static SkepKeyFilter filter_of(const Key *key, const SkepExpr *expr);

static SkepKeyFilter filter_of_all(const Key *key, uint32_t n_conjuncts, const SkepExpr *const *conjuncts) {
    SkepKeyFilter best = {0};
    const SkepExpr *low = NULL, *high = NULL;
    for (uint32_t i = 0; i < n_conjuncts; i++) {
        SkepKeyFilter filter = filter_of(key, conjuncts[i]);
        if (filter.n_values && (!best.n_values || filter.n_values < best.n_values))
            best = filter;
        SkepComparison comparison;
        const SkepExpr *bound = compared_with(key, conjuncts[i], &comparison);
        if (bound && (comparison == SKEP_COMPARE_GT || comparison == SKEP_COMPARE_GE))
            low = bound;
        if (bound && (comparison == SKEP_COMPARE_LT || comparison == SKEP_COMPARE_LE))
            high = bound;
    }
    return best.n_values || !low || !high ? best : between(key, low, high);
}

static SkepKeyFilter filter_of_any(const Key *key, const SkepExpr *expr) {
    SkepKeyFilter all = {0};
    for (uint32_t i = 0; i < expr->n_args; i++) {
        SkepKeyFilter one = filter_of(key, expr->args[i]);
        if (!one.n_values)
            return one;
        all.are_prefixes |= one.are_prefixes;
        for (uint32_t k = 0; k < one.n_values; k++)
            add_text(key, &all, one.values[k]);
    }
    return all;
}

static SkepKeyFilter filter_of(const Key *key, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_AND)
        return filter_of_all(key, expr->n_args, expr->args);
    if (expr->kind == SKEP_EXPR_OR)
        return filter_of_any(key, expr);
    SkepKeyFilter filter = {0};
    SkepComparison comparison;
    const SkepExpr *constant = compared_with(key, expr, &comparison);
    if (constant && (comparison == SKEP_COMPARE_EQ || comparison == SKEP_COMPARE_NOT_DISTINCT))
        add_value(key, &filter, constant->type, constant->value);
    if (expr->kind == SKEP_EXPR_IN && is_key(key, expr->args[0]))
        for (uint32_t i = 1; i < expr->n_args; i++)
            add_value(key, &filter, expr->args[i]->type, expr->args[i]->value);
    return filter;
}

const SkepKeyFilter *skep_key_filters(SkepOptimizer *optimizer, const SkepPlan *scan,
                                      SkepExprList conjuncts) {
    SkepKeyFilter *filters =
        skep_arena_new0(optimizer->arena, SkepKeyFilter, scan->scan.table->n_partition_keys);
    Key key = {.arena = optimizer->arena};
    for (uint32_t i = 0; i < scan->n_outputs; i++) {
        key.column = scan->outputs[i];
        if (skep_scan_is_key(&scan->scan, i))
            filters[scan->scan.fields[i] - scan->scan.n_fields] =
                filter_of_all(&key, conjuncts.n, conjuncts.items);
    }
    return filters;
}
