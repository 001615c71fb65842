/* Rewrites the aggregates that the executor does not run: avg becomes a sum over a count, and DISTINCT
 * becomes a grouping of its own below. Equal calls are computed once. */
#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/passes.h"

static const SkepExpr *add_part(SkepAggregation *aggregation, const char *name, const SkepExpr *arg,
                                bool distinct) {
    SkepAggregateCall call = skep_aggregate_call(aggregation->optimizer, name, arg);
    call.distinct = distinct;
    return skep_aggregation_add_call(aggregation, call);
}

static const SkepExpr *add_average(SkepAggregation *aggregation, const SkepAggregateCall *call) {
    SkepArena *arena = aggregation->optimizer->arena;
    const SkepType *real = skep_type(SKEP_TYPE_DOUBLE);
    bool is_decimal = call->result_type->kind == SKEP_TYPE_DECIMAL;
    /* A sum of narrow integers is exact and fast. One of BIGINTs could overflow where their mean cannot. */
    const SkepExpr *term = call->arg;
    if (term->kind == SKEP_EXPR_CAST && term->type == real && skep_type_is_integral(term->args[0]->type))
        term = term->args[0];
    if (!is_decimal && !(skep_type_is_integral(term->type) && term->type->kind != SKEP_TYPE_BIGINT))
        term = skep_expr_cast(arena, call->arg, real);

    const SkepExpr *sum = add_part(aggregation, "sum", term, call->distinct);
    const SkepExpr *count = add_part(aggregation, "count", term, call->distinct);
    const SkepExpr *args[] = {is_decimal ? sum : skep_expr_cast(arena, sum, real),
                              skep_expr_cast(arena, count, is_decimal ? skep_type_decimal(19, 0) : real)};
    return skep_expr_call(arena, skep_function_find("/"), call->result_type, 2, args);
}

/* One column of the EXPAND: `value` in projection number `projection`, and NULL in the others. */
typedef struct {
    const SkepExpr *value, *column;
    uint32_t projection;
} Spread;

#define EVERY_PROJECTION UINT32_MAX

typedef struct {
    SkepOptimizer *optimizer;
    uint32_t n_projections;
    uint32_t n_columns;
    Spread *columns;
} Expansion;

/* How the lower aggregate reads `value`. With one projection there is no EXPAND. */
static const SkepExpr *spread(Expansion *expansion, const SkepExpr *value, uint32_t projection) {
    if (expansion->n_projections == 1)
        return value;
    SkepQuery *query = expansion->optimizer->query;
    const char *name = skep_expr_name(query, value);
    Spread column = {value, skep_query_column(query, skep_query_add_column(query, name, value->type)),
                     projection};
    skep_arena_append(query->arena, expansion->columns, expansion->n_columns, column);
    return column.column;
}

static SkepPlan *finish_expansion(const Expansion *expansion, SkepPlan *child) {
    if (expansion->n_projections == 1)
        return child;
    SkepArena *arena = expansion->optimizer->arena;
    size_t n_columns = expansion->n_columns;
    SkepPlan *node = skep_plan_new(expansion->optimizer->query, SKEP_PLAN_EXPAND, 1, &child);
    node->n_outputs = n_columns;
    node->outputs = skep_arena_new0(arena, SkepColumnId, n_columns);
    node->expand.n_projections = expansion->n_projections;
    node->expand.exprs = skep_arena_new0(arena, const SkepExpr *, n_columns * expansion->n_projections);
    for (size_t i = 0; i < n_columns; i++) {
        const Spread *column = &expansion->columns[i];
        const SkepExpr *null = skep_expr_null(arena, column->value->type);
        node->outputs[i] = column->column->column;
        for (uint32_t p = 0; p < expansion->n_projections; p++)
            node->expand.exprs[p * n_columns + i] =
                column->projection == p || column->projection == EVERY_PROJECTION ? column->value : null;
    }
    return node;
}

/* The lower aggregate groups by the keys and the DISTINCT arguments; the upper one then sees each value once.
 *
 * Several arguments get a copy of each row apiece, in which the others are NULL and so are ignored. Plain
 * calls roll up from the lower groups if they can. Otherwise they get a copy too: it falls into one lower
 * group for each upper one, whose result is therefore the greatest. */
static SkepPlan *split_distinct(SkepOptimizer *optimizer, SkepPlan *node) {
    const SkepAggregate *aggregate = &node->aggregate;
    SkepExprList arguments = {0};
    bool has_plain = false, all_roll_up = true;
    for (uint32_t i = 0; i < aggregate->n_calls; i++) {
        const SkepAggregateCall *call = &aggregate->calls[i];
        if (call->distinct)
            skep_exprs_add(optimizer, &arguments, call->arg);
        has_plain |= !call->distinct;
        all_roll_up &= call->distinct || skep_call_rolls_up(call);
    }
    skep_exprs_drop_repeats(&arguments);
    if (arguments.n == 0)
        return node;

    bool copies_for_plain = has_plain && (arguments.n > 1 || !all_roll_up);
    Expansion expansion = {.optimizer = optimizer, .n_projections = arguments.n + copies_for_plain};
    SkepAggregation lower = {.optimizer = optimizer}, upper = {.optimizer = optimizer};
    for (uint32_t i = 0; i < aggregate->n_keys; i++) {
        const SkepExpr *key =
            skep_aggregation_add_new_key(&lower, spread(&expansion, aggregate->keys[i], EVERY_PROJECTION));
        skep_aggregation_add_key(&upper, key, node->outputs[i]);
    }
    g_autoptr(GHashTable) argument_columns = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    for (uint32_t i = 0; i < arguments.n; i++)
        g_hash_table_insert(
            argument_columns, (void *)arguments.items[i],
            (void *)skep_aggregation_add_new_key(&lower, spread(&expansion, arguments.items[i], i)));

    const SkepExpr **results = skep_arena_new0(optimizer->arena, const SkepExpr *, aggregate->n_calls);
    for (uint32_t i = 0; i < aggregate->n_calls; i++) {
        SkepAggregateCall call = aggregate->calls[i];
        if (call.distinct) {
            call.arg = g_hash_table_lookup(argument_columns, call.arg);
            call.distinct = false;
            results[i] = skep_aggregation_add_call(&upper, call);
        } else if (copies_for_plain) {
            call.arg = spread(&expansion, call.arg ? call.arg : skep_expr_boolean(optimizer->arena, true),
                              arguments.n);
            call.input_type = call.arg->type;
            results[i] =
                skep_aggregation_combine(&upper, &call, "max", skep_aggregation_add_call(&lower, call));
        } else {
            results[i] = skep_aggregation_roll_up(&upper, &call, skep_aggregation_add_call(&lower, call));
        }
    }
    SkepPlan *groups = skep_aggregation_finish(&lower, finish_expansion(&expansion, node->children[0]));
    return skep_aggregation_replace(&upper, groups, node, results);
}

/* An EXPAND would draw a volatile key again for each copy of a row. */
static void compute_volatile_keys(SkepOptimizer *optimizer, SkepPlan *node) {
    for (uint32_t i = 0; i < node->aggregate.n_keys; i++)
        if (node->aggregate.keys[i]->flags & SKEP_FN_VOLATILE)
            node->aggregate.keys[i] =
                skep_compute_below(optimizer, &node->children[0], node->aggregate.keys[i]);
}

static SkepPlan *split(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind != SKEP_PLAN_AGGREGATE || node->aggregate.n_calls == 0)
        return node;
    compute_volatile_keys(optimizer, node);
    SkepAggregation merged = {.optimizer = optimizer};
    for (uint32_t i = 0; i < node->aggregate.n_keys; i++)
        skep_aggregation_add_key(&merged, node->aggregate.keys[i], node->outputs[i]);
    const SkepExpr **results = skep_arena_new0(optimizer->arena, const SkepExpr *, node->aggregate.n_calls);
    for (uint32_t i = 0; i < node->aggregate.n_calls; i++) {
        SkepAggregateCall call = node->aggregate.calls[i];
        call.distinct &= call.arg && !call.function->ignores_duplicates;
        if (!skep_call_is(&call, "avg")) {
            results[i] = skep_aggregation_add_call(&merged, call);
            continue;
        }
        if (call.arg->flags & SKEP_FN_VOLATILE)
            call.arg = skep_compute_below(optimizer, &node->children[0], call.arg);
        results[i] = add_average(&merged, &call);
    }
    SkepPlan *project = skep_aggregation_replace(&merged, node->children[0], node, results);
    project->children[0] = split_distinct(optimizer, project->children[0]);
    return project;
}

void skep_split_aggregates(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, split, NULL);
}
