/* GROUP BY and aggregates. The select list is first bound over the input, with a stand-in column for each
 * aggregate, and then restated over the groups: whatever input column is left over was not grouped. */
#include "planner/binder/binding.h"

#define MAX_SET_KEYS 63
#define MAX_CUBE_KEYS 12

/* A column that tells which of some keys the row's grouping set leaves out. */
typedef struct {
    SkepColumnId column;
    uint32_t n_keys;
    uint32_t *keys;
} Marker;

struct SkepGroups {
    SkepBlock *block;
    const SkepAstSelect *select;
    SkepAstExprs written;
    SkepExprList written_keys, keys; /* `keys` has no repeats */
    GHashTable *key_numbers;         /* counted from 1 */
    uint32_t n_sets;
    uint64_t *sets; /* bit i is set if the set has key i */
    uint32_t n_markers;
    Marker *markers; /* the first is GROUPING__ID */
    uint32_t n_calls;
    SkepAggregateCall *calls;
    SkepExprList results;      /* of the calls */
    GHashTable *calls_by_arg;  /* to lists of call numbers */
    SkepSubqueries subqueries; /* in keys and arguments */
    GHashTable *inputs, *known;
};

void skep_groups_free(SkepGroups *groups) {
    g_hash_table_unref(groups->key_numbers);
    g_hash_table_unref(groups->calls_by_arg);
    g_hash_table_unref(groups->known);
    g_clear_pointer(&groups->inputs, g_hash_table_unref);
}

/* Keys */

/* UINT32_MAX if it is not a key. */
static uint32_t key_number(const SkepGroups *groups, const SkepExpr *expr) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(groups->key_numbers, expr)) - 1;
}

static uint32_t add_key(SkepGroups *groups, const SkepExpr *key) {
    if (key_number(groups, key) == UINT32_MAX) {
        g_hash_table_insert(groups->key_numbers, (void *)key, column_key(groups->keys.n));
        add_expr(groups->block->binder, &groups->keys, key);
    }
    return key_number(groups, key);
}

bool skep_groups_have_key(const SkepGroups *groups, const SkepExpr *expr) {
    return groups && key_number(groups, expr) != UINT32_MAX;
}

static bool are_written_alike(const SkepAstExpr *a, const SkepAstExpr *b) {
    if (a->kind != b->kind || a->height != b->height || a->args.n != b->args.n || a->type != b->type ||
        a->op != b->op || a->query != b->query || a->window != b->window || a->length != b->length ||
        g_strcmp0(a->name.text, b->name.text) != 0 || g_strcmp0(a->text, b->text) != 0)
        return false;
    for (uint32_t i = 0; i < a->args.n; i++)
        if (!are_written_alike(a->args.items[i], b->args.items[i]))
            return false;
    return a->length == 0 || memcmp(a->text, b->text, a->length) == 0;
}

const SkepExpr *skep_groups_written_key(const SkepGroups *groups, const SkepAstExpr *ast) {
    for (uint32_t i = 0; i < groups->written.n; i++)
        if (are_written_alike(groups->written.items[i], ast))
            return groups->written_keys.items[i];
    return NULL;
}

static void add_set(SkepGroups *groups, uint64_t set) {
    for (uint32_t i = 0; i < groups->n_sets; i++)
        if (groups->sets[i] == set)
            return;
    skep_arena_append(groups->block->binder->arena, groups->sets, groups->n_sets, set);
}

static uint64_t key_bit(uint32_t key) {
    return key < MAX_SET_KEYS ? UINT64_C(1) << key : 0;
}

static void add_listed_set(SkepGroups *groups, SkepAstExprs members) {
    uint64_t set = 0;
    for (uint32_t i = 0; i < members.n; i++) {
        const SkepExpr *key = skep_binder_expr(groups->block, members.items[i]);
        if (groups->written.n && !skep_groups_have_key(groups, key))
            skep_binder_fail(groups->block->binder, SKEP_ERROR_SET_OUTSIDE_GROUP_BY, members.items[i]->pos,
                             "Grouping sets expression is not in GROUP BY key");
        set |= key_bit(add_key(groups, key));
    }
    add_set(groups, set);
}

static const SkepExpr *marker_for(SkepGroups *groups, Marker marker) {
    SkepBinder *binder = groups->block->binder;
    for (uint32_t i = 0; i < groups->n_markers; i++)
        if (groups->markers[i].n_keys == marker.n_keys &&
            (!marker.n_keys ||
             memcmp(groups->markers[i].keys, marker.keys, marker.n_keys * sizeof(uint32_t)) == 0))
            return column_expr(binder, groups->markers[i].column);
    marker.column = skep_query_add_column(binder->query, "grouping__id", skep_type(SKEP_TYPE_BIGINT));
    skep_arena_append(binder->arena, groups->markers, groups->n_markers, marker);
    return column_expr(binder, marker.column);
}

static void add_sets(SkepGroups *groups, const SkepAstSelect *select) {
    SkepBinder *binder = groups->block->binder;
    for (uint32_t i = 0; i < MIN(select->n_sets, 1u << MAX_CUBE_KEYS); i++)
        add_listed_set(groups, select->sets[i]);
    uint32_t n_keys = groups->keys.n;
    if (n_keys > (select->grouping == SKEP_GROUP_CUBE ? MAX_CUBE_KEYS : MAX_SET_KEYS) ||
        select->n_sets > 1u << MAX_CUBE_KEYS) {
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, select->items[0].expr->pos,
                         "GROUP BY has more than %d grouping sets, or more than %d keys in them",
                         1 << MAX_CUBE_KEYS, MAX_SET_KEYS);
        return;
    }
    for (uint32_t n = 0; select->grouping == SKEP_GROUP_ROLLUP && n <= n_keys; n++)
        add_set(groups, (UINT64_C(1) << (n_keys - n)) - 1);
    for (uint64_t set = UINT64_C(1) << n_keys; select->grouping == SKEP_GROUP_CUBE && set > 0; set--)
        add_set(groups, set - 1);
    Marker all = {0};
    for (uint32_t i = 0; i < n_keys; i++)
        skep_arena_append(binder->arena, all.keys, all.n_keys, i);
    marker_for(groups, all);
}

SkepGroups *skep_groups_new(SkepBlock *block, const SkepAstSelect *select, SkepAstExprs keys) {
    SkepGroups *groups = skep_arena_new0(block->binder->arena, SkepGroups, 1);
    *groups = (SkepGroups){.block = block,
                           .select = select,
                           .written = keys,
                           .written_keys = skep_binder_exprs(block, keys),
                           .key_numbers = g_hash_table_new(skep_expr_hash, skep_expr_equal),
                           .calls_by_arg = g_hash_table_new_full(skep_expr_hash, skep_expr_equal, NULL,
                                                                 (GDestroyNotify)g_array_unref),
                           .known = g_hash_table_new(skep_expr_hash, skep_expr_equal)};
    for (uint32_t i = 0; i < keys.n; i++)
        add_key(groups, groups->written_keys.items[i]);
    if (select->grouping != SKEP_GROUP_PLAIN)
        add_sets(groups, select);
    groups->subqueries = block->subqueries;
    block->subqueries = (SkepSubqueries){0};
    return groups;
}

bool skep_groups_are_needed(const SkepGroups *groups) {
    return groups->keys.n || groups->n_sets || groups->n_calls || groups->select->having;
}

const SkepExpr *skep_binder_grouping(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepGroups *groups = block->groups;
    Marker marker = {0};
    const SkepExpr *const *aliased = g_steal_pointer(&block->aliased);
    for (uint32_t i = 0; i < ast->args.n && groups && groups->select->has_group_by; i++) {
        uint32_t key = key_number(groups, skep_binder_expr(block, ast->args.items[i]));
        if (key != UINT32_MAX)
            skep_arena_append(binder->arena, marker.keys, marker.n_keys, key);
    }
    block->aliased = aliased;
    if (!groups || !groups->select->has_group_by || marker.n_keys < ast->args.n) {
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "Expression in GROUPING function not present in GROUP BY");
        return no_expr(binder);
    }
    if (!groups->n_sets)
        return skep_binder_integer(binder, SKEP_TYPE_BIGINT, 0);
    return ast->args.n ? marker_for(groups, marker) : column_expr(binder, groups->markers[0].column);
}

/* Calls */

/* The value, or NULL in a row where any of `others` is. */
static const SkepExpr *unless_null(SkepBinder *binder, const SkepExpr *value, SkepExprList others) {
    SkepExprList tests = {0};
    for (uint32_t i = 0; i < others.n; i++)
        add_expr(binder, &tests,
                 skep_binder_test(binder, SKEP_EXPR_IS_NULL, skep_binder_repeat(binder, others.items[i])));
    const SkepExpr *choices[] = {skep_binder_logic(binder, SKEP_EXPR_OR, tests),
                                 skep_expr_null(binder->arena, value->type), value};
    return skep_expr_new(binder->arena, SKEP_EXPR_CASE, value->type, G_N_ELEMENTS(choices), choices);
}

/* In Hive regr_avgx and regr_avgy are avg over the pairs without NULL, which shows in a DECIMAL's type. */
static void average_decimals(SkepBinder *binder, SkepAggregateCall *call, SkepExprList *args) {
    bool is_x = strcmp(call->function->name, "regr_avgx") == 0;
    if ((!is_x && strcmp(call->function->name, "regr_avgy") != 0) || args->n != 2 || call->distinct ||
        args->items[is_x]->type->kind != SKEP_TYPE_DECIMAL)
        return;
    args->items[0] = unless_null(binder, args->items[is_x], EXPR_LIST(args->items[!is_x]));
    args->n = 1;
    call->function = skep_aggregate_find("avg");
}

/* Returns the column of the call's result. Equal calls share one. */
static const SkepExpr *add_call(SkepGroups *groups, SkepAggregateCall call) {
    SkepBinder *binder = groups->block->binder;
    const SkepExpr *arg = call.arg ? call.arg : no_expr(binder);
    GArray *similar = g_hash_table_lookup(groups->calls_by_arg, arg);
    if (!similar) {
        similar = g_array_new(false, false, sizeof(uint32_t));
        g_hash_table_insert(groups->calls_by_arg, (void *)arg, similar);
    }
    for (uint32_t i = 0; i < similar->len; i++) {
        uint32_t number = g_array_index(similar, uint32_t, i);
        const SkepAggregateCall *other = &groups->calls[number];
        if (other->function == call.function && other->distinct == call.distinct &&
            other->input_type == call.input_type)
            return groups->results.items[number];
    }
    g_array_append_val(similar, groups->n_calls);
    skep_arena_append(binder->arena, groups->calls, groups->n_calls, call);
    const char *name =
        skep_arena_printf(binder->arena, "_%s%u", call.function->name, binder->query->n_columns);
    const SkepExpr *result =
        column_expr(binder, skep_query_add_column(binder->query, name, call.result_type));
    add_expr(binder, &groups->results, result);
    return result;
}

const SkepExpr *skep_binder_mirror(SkepBinder *binder, const SkepAstExpr *call, const SkepExpr *number) {
    if (!call->within_group.n_keys || !call->within_group.keys[0].descending)
        return number;
    if (skep_type_is_nested(number->type))
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, call->pos,
                         "Descending percentiles are supported only for fractions listed in array()");
    return skep_binder_apply(binder, "-", EXPR_LIST(skep_binder_integer(binder, SKEP_TYPE_BIGINT, 0), number),
                             call->pos);
}

/* f(fraction) WITHIN GROUP (ORDER BY x) is f(x, fraction). Descending, it is -f(-x, fraction). */
static SkepExprList ordered_arguments(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepExprList args = {0};
    if (!g_str_has_prefix(ast->name.text, "percentile_") || ast->args.n != 1 ||
        ast->within_group.n_keys != 1) {
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->pos,
                         "WITHIN GROUP is for ranks, and for percentiles with one argument and one key");
        return args;
    }
    add_expr(binder, &args,
             skep_binder_mirror(binder, ast, skep_binder_expr(block, ast->within_group.keys[0].expr)));
    add_expr(binder, &args, skep_binder_expr(block, ast->args.items[0]));
    return args;
}

static SkepExprList call_arguments(SkepBlock *block, const SkepAstExpr *ast) {
    bool is_count = strcmp(ast->name.text, "count") == 0;
    if (is_count && skep_call_is_of_star(ast))
        return (SkepExprList){0};
    if (!skep_binder_check_count(block->binder, ast->name.text, ast->args.n, 1, UINT32_MAX, ast->pos))
        return (SkepExprList){0};
    SkepExprList args =
        ast->within_group.n_keys ? ordered_arguments(block, ast) : skep_binder_arguments(block, ast);
    if (is_count && ast->distinct && args.n > 1) {
        args.items[0] =
            unless_null(block->binder, skep_binder_apply(block->binder, "struct", args, ast->pos), args);
        args.n = 1;
    }
    bool counts_rows = is_count && !ast->distinct && args.n == 1 &&
                       args.items[0]->kind == SKEP_EXPR_CONSTANT && !args.items[0]->value.is_null;
    return counts_rows ? (SkepExprList){0} : args;
}

/* As in Hive, f(*) has no arguments. */
static SkepAggregateCall user_call(SkepBlock *block, const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    if (ast->within_group.n_keys)
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, ast->pos,
                         "WITHIN GROUP is not supported for the function %s", ast->name.text);
    SkepExprList args = skep_call_is_of_star(ast) ? (SkepExprList){0} : skep_binder_arguments(block, ast);
    const SkepUserFunction *function = skep_binder_user_function(binder, ast, args);
    if (!function)
        return (SkepAggregateCall){0};
    const SkepExpr *arg =
        args.n ? skep_binder_apply(binder, "struct", args, ast->pos) : skep_expr_boolean(binder->arena, true);
    arg = ast->distinct ? skep_binder_as_key(binder, arg) : arg;
    return (SkepAggregateCall){&function->aggregate, arg, arg->type, function->signature.result,
                               ast->distinct};
}

SkepAggregateCall skep_binder_aggregate_call(SkepBlock *block, const SkepAggregateFunction *function,
                                             const SkepAstExpr *ast) {
    if (!function)
        return user_call(block, ast);
    SkepBinder *binder = block->binder;
    SkepAggregateCall call = {.function = function,
                              .distinct = ast->distinct && !function->ignores_duplicates};
    SkepExprList args = call_arguments(block, ast);
    if (!skep_binder_check_count(binder, function->name, args.n, function->min_args, function->max_args,
                                 ast->pos))
        return call;
    average_decimals(binder, &call, &args);
    call.result_type = skep_binder_resolve(binder, function->name, call.function->resolve, args, ast->pos);
    call.arg = args.n > 1 ? skep_binder_apply(binder, "struct", args, ast->pos)
               : args.n   ? args.items[0]
                          : NULL;
    if (call.arg && (call.distinct || function->ignores_duplicates))
        call.arg = skep_binder_as_key(binder, call.arg);
    call.input_type = call.arg ? call.arg->type : NULL;
    return call;
}

static uint32_t references_from(const SkepBlock *block) {
    return block ? block->n_references : 0;
}

const SkepExpr *skep_binder_add_aggregate(SkepBlock *block, SkepBlock *inside, SkepAggregateCall call,
                                          const SkepAstExpr *ast) {
    SkepBinder *binder = block->binder;
    SkepGroups *groups = block->groups;
    if (!groups)
        skep_binder_fail(binder, SKEP_ERROR_MISPLACED_AGGREGATE, ast->pos,
                         "Not yet supported place for UDAF '%s'", ast->name.spelling);
    if (!groups || binder->error)
        return no_expr(binder);
    for (uint32_t i = 0; i < inside->subqueries.n; i++)
        skep_arena_append(binder->arena, groups->subqueries.items, groups->subqueries.n,
                          inside->subqueries.items[i]);
    inside->subqueries = (SkepSubqueries){0};
    if (call.function->user && !groups->keys.n) /* for skep_binder_or_empty() */
        add_call(groups, (SkepAggregateCall){.function = skep_aggregate_find("count"),
                                             .result_type = skep_type(SKEP_TYPE_BIGINT)});
    return add_call(groups, call);
}

const SkepExpr *skep_binder_aggregate(SkepBlock *block, const SkepAggregateFunction *function,
                                      const SkepAstExpr *ast) {
    SkepBlock inside = aggregate_block(block);
    uint32_t n_outer_references = references_from(block->outer);
    SkepAggregateCall call = skep_binder_aggregate_call(&inside, function, ast);
    block->scope = inside.scope;
    /* In a subquery's WHERE, an aggregate of nothing but the enclosing query's columns belongs to that query.
     */
    bool is_outer = !block->groups && block->outer && !inside.n_references && !inside.subqueries.n &&
                    references_from(block->outer) > n_outer_references;
    return skep_binder_add_aggregate(is_outer ? block->outer : block, &inside, call, ast);
}

/* The plan */

/* What EXPAND gives for one grouping set: the keys, the markers, and then `args`. */
static void add_projection(const SkepGroups *groups, uint64_t set, SkepExprList keys, SkepExprList args,
                           SkepExprList *cells) {
    SkepBinder *binder = groups->block->binder;
    if (!skep_binder_spend(binder, keys.n + groups->n_markers + args.n) && cells->n)
        return;
    for (uint32_t i = 0; i < keys.n; i++)
        add_expr(binder, cells,
                 set & key_bit(i) ? keys.items[i] : skep_expr_null(binder->arena, keys.items[i]->type));
    for (uint32_t i = 0; i < groups->n_markers; i++) {
        int64_t absent = 0;
        for (uint32_t k = 0; k < groups->markers[i].n_keys; k++)
            absent = absent * 2 + !(set & key_bit(groups->markers[i].keys[k]));
        add_expr(binder, cells, skep_binder_integer(binder, SKEP_TYPE_BIGINT, absent));
    }
    for (uint32_t i = 0; i < args.n; i++)
        add_expr(binder, cells, args.items[i]);
}

/* Repeats each row for each grouping set. `exprs` are the keys and then the calls' arguments. */
static SkepPlan *expand(const SkepGroups *groups, SkepPlan *input, SkepExprList exprs) {
    SkepBinder *binder = groups->block->binder;
    input = skep_binder_project(binder, input, exprs);
    SkepExprList columns = skep_binder_outputs(binder, input), cells = {0}, nulls = {0}, blank = {0};
    SkepExprList keys = {groups->keys.n, columns.items}, args = {0};
    for (uint32_t i = keys.n; i < columns.n; i++) {
        add_expr(binder, &args, columns.items[i]);
        add_expr(binder, &nulls, skep_expr_null(binder->arena, columns.items[i]->type));
    }
    bool has_total = false;
    for (uint32_t i = 0; i < groups->n_sets; i++) {
        add_projection(groups, groups->sets[i], keys, args, &cells);
        has_total |= groups->sets[i] == 0;
    }
    SkepPlan *node =
        skep_binder_project(binder, input, (SkepExprList){columns.n + groups->n_markers, cells.items});
    node->kind = SKEP_PLAN_EXPAND;
    node->expand.n_projections = cells.n / MAX(node->n_outputs, 1);
    node->expand.exprs = cells.items;
    if (!has_total)
        return node;
    /* The grand total has a row even for no input, so it gets one of NULLs, which aggregates ignore. */
    add_projection(groups, 0, keys, nulls, &blank);
    return skep_binder_union(binder,
                             (SkepPlanList){2, (SkepPlan *[]){node, skep_binder_values(binder, 1, blank)}});
}

static SkepPlan *aggregate(SkepGroups *groups, SkepPlan *input, GHashTable *values) {
    SkepBinder *binder = groups->block->binder;
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < groups->keys.n; i++)
        add_expr(binder, &exprs,
                 skep_binder_as_key(binder, skep_binder_substitute(binder, groups->keys.items[i], values)));
    for (uint32_t i = 0; i < groups->n_calls; i++) {
        const SkepExpr *arg = groups->calls[i].arg;
        add_expr(binder, &exprs,
                 arg ? skep_binder_substitute(binder, arg, values) : skep_expr_boolean(binder->arena, true));
    }
    if (groups->n_sets) {
        input = expand(groups, input, exprs);
        exprs = skep_binder_outputs(binder, input);
    }
    uint32_t n_keys = groups->keys.n + groups->n_markers;
    SkepPlan *node = skep_binder_distinct(binder, input, (SkepExprList){n_keys, exprs.items});
    node->n_outputs = n_keys + groups->n_calls;
    SkepColumnId *outputs = skep_arena_new0(binder->arena, SkepColumnId, node->n_outputs);
    for (uint32_t i = 0; i < n_keys; i++)
        outputs[i] = i < groups->keys.n ? node->outputs[i] : groups->markers[i - groups->keys.n].column;
    for (uint32_t i = 0; i < groups->n_calls; i++) {
        SkepAggregateCall *call = &groups->calls[i];
        if (call->arg || groups->n_sets) {
            call->arg = exprs.items[n_keys + i];
            call->input_type = call->arg->type;
        }
        outputs[n_keys + i] = groups->results.items[i]->column;
    }
    node->outputs = outputs;
    node->aggregate.n_calls = groups->n_calls;
    node->aggregate.calls = groups->calls;
    return node;
}

static void restate_in_tree(SkepBinder *binder, SkepPlan *plan, GHashTable *replacements) {
    for (uint32_t i = 0; i < plan->n_children && plan->kind != SKEP_PLAN_REFERENCE; i++)
        restate_in_tree(binder, plan->children[i], replacements);
    skep_binder_substitute_in_node(binder, plan, replacements);
}

static void restate_subquery(SkepGroups *groups, SkepSubquery *subquery) {
    SkepBinder *binder = groups->block->binder;
    for (uint32_t i = 0; i < subquery->operands.n; i++)
        subquery->operands.items[i] = skep_groups_restate(groups, subquery->operands.items[i]);
    g_autoptr(GHashTable) replacements = column_table_new();
    SkepExprList free_columns = skep_binder_free_columns(binder, subquery->plan);
    for (uint32_t i = 0; i < free_columns.n; i++)
        g_hash_table_insert(replacements, column_key(free_columns.items[i]->column),
                            (void *)skep_groups_restate(groups, free_columns.items[i]));
    restate_in_tree(binder, subquery->plan, replacements);
}

SkepPlan *skep_groups_plan(SkepGroups *groups, SkepPlan *input) {
    SkepBinder *binder = groups->block->binder;
    g_autoptr(GHashTable) values = column_table_new();
    groups->inputs = skep_binder_output_set(input);
    input = skep_binder_join_subqueries(binder, input, groups->subqueries, (SkepExprList){0}, values);
    if (binder->error)
        return input;
    /* HAVING alone makes one group, though nothing may be computed for it. */
    SkepPlan *node = groups->keys.n || groups->n_sets || groups->n_calls
                         ? aggregate(groups, input, values)
                         : skep_binder_values(binder, 1, (SkepExprList){0});
    for (uint32_t i = 0; i < groups->keys.n; i++)
        if (groups->keys.items[i]->kind != SKEP_EXPR_CONSTANT || groups->n_sets)
            g_hash_table_insert(groups->known, (void *)groups->keys.items[i],
                                (void *)column_expr(binder, node->outputs[i]));
    for (uint32_t i = 0; i < groups->block->subqueries.n; i++)
        restate_subquery(groups, &groups->block->subqueries.items[i]);
    return node;
}

const SkepExpr *skep_binder_restate(SkepBinder *binder, const SkepExpr *expr, GHashTable *known,
                                    GHashTable *barred, const SkepExpr **stray) {
    const SkepExpr *replacement = g_hash_table_lookup(known, expr);
    if (replacement)
        return replacement;
    if (expr->kind == SKEP_EXPR_COLUMN && !*stray &&
        (!barred || g_hash_table_contains(barred, column_key(expr->column))))
        *stray = expr;
    const SkepExpr **args = skep_arena_copy(binder->arena, expr->args, expr->n_args * sizeof(void *));
    bool has_changed = false;
    for (uint32_t i = 0; i < expr->n_args; i++) {
        /* IN lists and functions rely on their constants staying constant. */
        if (args[i]->kind != SKEP_EXPR_CONSTANT)
            args[i] = skep_binder_restate(binder, args[i], known, barred, stray);
        has_changed |= args[i] != expr->args[i];
    }
    return has_changed ? skep_expr_with_args(binder->arena, expr, args) : expr;
}

SkepName skep_binder_mention(const SkepBinder *binder, const SkepExpr *column) {
    const SkepName *mention = g_hash_table_lookup(binder->mentions, column);
    const char *name = binder->query->columns[column->column].name;
    return mention ? *mention : (SkepName){name, name, SKEP_NO_POS};
}

const SkepExpr *skep_groups_restate(SkepGroups *groups, const SkepExpr *expr) {
    SkepBinder *binder = groups->block->binder;
    const SkepExpr *stray = NULL;
    if (binder->error)
        return expr;
    expr = skep_binder_restate(binder, expr, groups->known, groups->inputs, &stray);
    if (stray) {
        SkepName name = skep_binder_mention(binder, stray);
        skep_binder_fail(binder, SKEP_ERROR_NOT_IN_GROUP_BY, name.pos, "Expression not in GROUP BY key '%s'",
                         name.spelling);
    }
    return expr;
}

const SkepExpr *skep_binder_lower(const SkepLowering *lowering, const SkepExpr *expr) {
    return skep_binder_substitute(lowering->binder,
                                  lowering->groups ? skep_groups_restate(lowering->groups, expr) : expr,
                                  lowering->values);
}
