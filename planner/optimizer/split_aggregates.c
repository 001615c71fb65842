/* Rewrites the aggregates that the executor does not run: avg becomes a sum over a count, and DISTINCT
 * becomes a grouping of its own below. Equal calls are computed once. */
#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

static const SkepExpr *add_part(SkepAggregation *aggregation, const char *name, const SkepExpr *arg,
                                bool distinct) {
    SkepAggregateCall call = skep_aggregate_call(aggregation->optimizer, name, arg);
    call.distinct = distinct;
    return skep_aggregation_add_call(aggregation, call);
}

/* What to sum and count for an average of type `type`. */
static const SkepExpr *average_term(SkepArena *arena, const SkepExpr *arg, const SkepType *type) {
    if (type->kind == SKEP_TYPE_DECIMAL)
        return arg;
    /* A sum of narrow integers is exact and fast. One of BIGINTs could overflow where their mean cannot. */
    const SkepExpr *term = arg->kind == SKEP_EXPR_CAST && arg->type == type ? arg->args[0] : arg;
    bool is_narrow = skep_type_is_integral(term->type) && term->type->kind != SKEP_TYPE_BIGINT;
    return is_narrow ? term : skep_expr_cast(arena, arg, type);
}

static const SkepExpr *average_of(SkepArena *arena, const SkepExpr *sum, const SkepExpr *count,
                                  const SkepType *type) {
    bool is_decimal = type->kind == SKEP_TYPE_DECIMAL;
    const SkepExpr *args[] = {is_decimal ? sum : skep_expr_cast(arena, sum, type),
                              skep_expr_cast(arena, count, is_decimal ? skep_type_decimal(19, 0) : type)};
    return skep_expr_call(arena, skep_function_find("/"), type, 2, args);
}

/* Has the node's input compute an expression that is about to be used twice, if it is volatile. */
static const SkepExpr *stabilize(SkepOptimizer *optimizer, SkepPlan *node, const SkepExpr *expr) {
    return expr->flags & SKEP_FN_VOLATILE ? skep_compute_below(optimizer, &node->children[0], expr) : expr;
}

/* One column of the EXPAND: `value` in projection number `projection`, and NULL in the others. */
typedef struct {
    const SkepExpr *value, *column;
    uint32_t projection;
} Spread;

#define EVERY_PROJECTION UINT32_MAX
#define NUMBERED_PROJECTIONS (UINT32_MAX - 1) /* each has its own number for a value */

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
                column->projection == NUMBERED_PROJECTIONS
                    ? skep_expr_constant(arena, null->type, (SkepValue){.integer = p})
                : column->projection == p || column->projection == EVERY_PROJECTION ? column->value
                                                                                    : null;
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
    if (expansion.n_projections > 1) /* for separate_sets */
        skep_aggregation_add_new_key(
            &lower, spread(&expansion, skep_expr_null(optimizer->arena, skep_type(SKEP_TYPE_INT)),
                           NUMBERED_PROJECTIONS));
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

/* For plain calls that have no greatest result, or as a user's may have any result for no rows: they and the
 * DISTINCT ones each group the input, which is stored, and their groups are joined. */
static SkepPlan *aggregate_apart(SkepOptimizer *optimizer, SkepPlan *node) {
    const SkepAggregate *aggregate = &node->aggregate;
    uint32_t n_keys = aggregate->n_keys;
    SkepExprList inputs = {0}, condition = {0};
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        const SkepExpr *input = i < n_keys ? aggregate->keys[i] : aggregate->calls[i - n_keys].arg;
        skep_exprs_add(optimizer, &inputs, input ? input : skep_expr_boolean(optimizer->arena, true));
    }
    SkepPlan *project =
        skep_node_like(optimizer, SKEP_PLAN_PROJECT, (SkepPlanList){1, node->children}, inputs);
    project->project.exprs = inputs.items;
    SkepPlan *shared = skep_plan_new(optimizer->query, SKEP_PLAN_SHARED, 1, &project), *sides[2];
    const SkepExpr **results = skep_arena_new0(optimizer->arena, const SkepExpr *, node->n_outputs);
    for (uint32_t is_distinct = 0; is_distinct < 2; is_distinct++) {
        SkepPlan *reference = skep_reference_new(optimizer, shared);
        SkepExprList columns = skep_columns_of(optimizer, reference);
        SkepAggregation side = {.optimizer = optimizer};
        for (uint32_t i = 0; i < columns.n; i++) {
            if (i < n_keys) {
                const SkepExpr *key = skep_aggregation_add_new_key(&side, columns.items[i]);
                if (is_distinct)
                    skep_exprs_add(
                        optimizer, &condition,
                        skep_expr_compare(optimizer->arena, SKEP_COMPARE_NOT_DISTINCT, results[i], key));
                results[i] = key;
            } else if (aggregate->calls[i - n_keys].distinct == is_distinct) {
                SkepAggregateCall call = aggregate->calls[i - n_keys];
                call.arg = call.arg ? columns.items[i] : NULL;
                results[i] = skep_aggregation_add_call(&side, call);
            }
        }
        sides[is_distinct] = split_distinct(optimizer, skep_aggregation_finish(&side, reference));
    }
    SkepPlan *join = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2, sides);
    skep_join_set_condition(optimizer, join, condition);
    skep_node_refresh_outputs(optimizer, join);
    return skep_project_new(optimizer, join, node->n_outputs, node->outputs, results);
}

SkepPlan *skep_split_aggregate(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepAggregation merged = {.optimizer = optimizer};
    for (uint32_t i = 0; i < node->aggregate.n_keys; i++)
        skep_aggregation_add_key(&merged, stabilize(optimizer, node, node->aggregate.keys[i]),
                                 node->outputs[i]);
    const SkepExpr **results = skep_arena_new0(optimizer->arena, const SkepExpr *, node->aggregate.n_calls);
    bool has_distinct = false, has_plain_collection = false;
    for (uint32_t i = 0; i < node->aggregate.n_calls; i++) {
        SkepAggregateCall call = node->aggregate.calls[i];
        call.distinct &= call.arg && !call.function->ignores_duplicates;
        has_distinct |= call.distinct;
        has_plain_collection |=
            !call.distinct && (skep_type_is_nested(call.result_type) || call.function->user);
        if (!call.arg || !skep_call_is(&call, "avg")) {
            results[i] = skep_aggregation_add_call(&merged, call);
            continue;
        }
        const SkepExpr *term =
            average_term(optimizer->arena, stabilize(optimizer, node, call.arg), call.result_type);
        const SkepExpr *sum = add_part(&merged, "sum", term, call.distinct);
        results[i] = average_of(optimizer->arena, sum, add_part(&merged, "count", term, call.distinct),
                                call.result_type);
    }
    SkepPlan *project = skep_aggregation_replace(&merged, node->children[0], node, results);
    project->children[0] = (has_distinct && has_plain_collection ? aggregate_apart : split_distinct)(
        optimizer, project->children[0]);
    return project;
}

/* The calls of a WINDOW that is being rebuilt. */
typedef struct {
    SkepOptimizer *optimizer;
    uint32_t n_calls, n_outputs;
    SkepWindowCall *calls;
    SkepColumnId *outputs;
} WindowCalls;

static const SkepExpr *add_window_call(WindowCalls *window, SkepWindowCall call, SkepColumnId output) {
    skep_arena_append(window->optimizer->arena, window->calls, window->n_calls, call);
    skep_arena_append(window->optimizer->arena, window->outputs, window->n_outputs, output);
    return skep_query_column(window->optimizer->query, output);
}

static const SkepExpr *add_window_part(WindowCalls *window, SkepWindowCall call, const char *name,
                                       const SkepExpr *term) {
    SkepAggregateCall part = skep_aggregate_call(window->optimizer, name, term);
    call.aggregate = part.function;
    call.args = skep_arena_copy(window->optimizer->arena, &part.arg, sizeof(void *));
    return add_window_call(window, call,
                           skep_query_add_column(window->optimizer->query, name, part.result_type));
}

static SkepPlan *split_window(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepWindow *window = &node->window;
    /* The exchange below reads the partition keys too. */
    for (uint32_t i = 0; i < window->n_partition_keys; i++)
        window->partition_keys[i] = stabilize(optimizer, node, window->partition_keys[i]);
    WindowCalls calls = {.optimizer = optimizer};
    SkepExprList results = skep_columns_of(optimizer, node);
    for (uint32_t i = 0; i < window->n_calls; i++) {
        SkepWindowCall call = window->calls[i];
        const SkepExpr **result = &results.items[results.n - window->n_calls + i];
        if (!call.aggregate || !g_str_equal(call.aggregate->name, "avg")) {
            add_window_call(&calls, call, (*result)->column);
            continue;
        }
        const SkepType *type = (*result)->type;
        const SkepExpr *term = average_term(optimizer->arena, stabilize(optimizer, node, call.args[0]), type);
        const SkepExpr *sum = add_window_part(&calls, call, "sum", term);
        *result = average_of(optimizer->arena, sum, add_window_part(&calls, call, "count", term), type);
    }
    SkepPlan *project = skep_project_new(optimizer, node, node->n_outputs, node->outputs, results.items);
    window->n_calls = calls.n_calls;
    window->calls = calls.calls;
    skep_plan_set_outputs(optimizer->query, node, calls.n_outputs, calls.outputs);
    skep_node_refresh_outputs(optimizer, node);
    return project;
}

static SkepPlan *split(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.n_calls > 0)
        return skep_split_aggregate(optimizer, node);
    return node->kind == SKEP_PLAN_WINDOW ? split_window(optimizer, node) : node;
}

void skep_split_aggregates(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, split, NULL);
}
