/* One SELECT, in the order of its meaning: FROM, WHERE, GROUP BY, HAVING, the select list, DISTINCT, ORDER
 * BY. */
#include "conf/conf.h"
#include "planner/binder/binding.h"

/* The select list, with stars expanded. */
typedef struct {
    SkepExprList exprs;
    uint32_t n_names;
    SkepNamedColumn *names;
} Items;

static SkepNamedColumn item_name(SkepBinder *binder, const SkepAstSelectItem *item, const SkepExpr *expr,
                                 uint32_t number) {
    const SkepAstExpr *ast = item->expr;
    if (item->alias.text)
        return (SkepNamedColumn){.name = item->alias.text};
    if (ast->kind == SKEP_AST_NAME)
        return (SkepNamedColumn){.name = ast->name.text};
    if (ast->kind == SKEP_AST_FIELD)
        return (SkepNamedColumn){.table =
                                     expr->kind == SKEP_EXPR_COLUMN ? ast->args.items[0]->name.text : NULL,
                                 .name = ast->name.text};
    /* A view's text must mean the same in every session. */
    const char *label =
        binder->view ? "_c" : skep_conf_text(binder->context->conf, "hive.autogen.columnalias.prefix.label");
    g_autofree char *prefix = g_ascii_strdown(label, -1);
    return (SkepNamedColumn){.name = skep_arena_printf(binder->arena, "%s%u", prefix, number)};
}

static void add_item(SkepBinder *binder, Items *items, const SkepExpr *expr, SkepNamedColumn name) {
    add_expr(binder, &items->exprs, expr);
    skep_arena_append(binder->arena, items->names, items->n_names, name);
}

static Items select_list(SkepBlock *block, const SkepAstSelect *select) {
    SkepBinder *binder = block->binder;
    Items items = {0};
    for (uint32_t i = 0; i < select->n_items; i++) {
        const SkepAstSelectItem *item = &select->items[i];
        block->windows->earlier_names = (SkepScope){.n_columns = items.n_names, .columns = items.names};
        block->windows->earlier_items = items.exprs.items;
        if (item->aliases.n)
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, item->aliases.items[0].pos,
                             "Only a table function takes a list of aliases");
        if (!skep_binder_is_star(binder, item->expr)) {
            const SkepExpr *expr = skep_binder_expr(block, item->expr);
            add_item(binder, &items, expr, item_name(binder, item, expr, i));
            continue;
        }
        SkepRelation star = skep_binder_star(block, item->expr);
        skep_binder_note_shorthand(binder, item->expr->pos, star);
        for (uint32_t k = 0; k < star.n_columns; k++)
            add_item(binder, &items, skep_binder_use_column(binder, &star.columns[k]), star.columns[k]);
    }
    return items;
}

/* The item that a number names, or UINT32_MAX if `ast` is not a position. */
static uint32_t position(SkepBinder *binder, const SkepAstExpr *ast, bool is_group_by, uint32_t n_items) {
    const SkepConf *conf = binder->context->conf;
    guint64 number;
    if (ast->kind != SKEP_AST_LITERAL || ast->type ||
        !g_ascii_string_to_unsigned(ast->text, 10, 0, UINT64_MAX, &number, NULL) ||
        !(skep_conf_bool(conf, "hive.groupby.orderby.position.alias") ||
          skep_conf_bool(conf, is_group_by ? "hive.groupby.position.alias" : "hive.orderby.position.alias")))
        return UINT32_MAX;
    if (number >= 1 && number <= n_items)
        return (uint32_t)number - 1;
    skep_binder_fail(
        binder, is_group_by ? SKEP_ERROR_GROUP_POSITION : SKEP_ERROR_ORDER_POSITION, ast->pos,
        "Invalid position alias in %s By: %s does not exist. The Select List is indexed from 1 to %u",
        is_group_by ? "Group" : "Order", ast->text, n_items);
    return UINT32_MAX;
}

static SkepAstExprs group_keys(SkepBinder *binder, const SkepAstSelect *select) {
    SkepAstExprs keys = {0};
    for (uint32_t i = 0; i < select->group_by.n; i++) {
        uint32_t item = position(binder, select->group_by.items[i], true, select->n_items);
        skep_arena_append(binder->arena, keys.items, keys.n,
                          item == UINT32_MAX ? select->group_by.items[i] : select->items[item].expr);
    }
    return keys;
}

static void use_aliases(SkepBlock *block, const Items *items) {
    block->aliases = (SkepScope){.n_columns = items->n_names, .columns = items->names};
    block->aliased = items->exprs.items;
}

uint32_t skep_n_reducers(const SkepConf *conf) {
    const char *text = skep_conf_text(conf, "mapreduce.job.reduces");
    text = text ? text : skep_conf_text(conf, "mapred.reduce.tasks");
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL) ? (uint32_t)number : 1;
}

static const SkepExpr *order_key(SkepBlock *block, const SkepAstExpr *ast, const Items *items) {
    uint32_t item = position(block->binder, ast, false, items->exprs.n);
    return item < items->exprs.n ? items->exprs.items[item] : skep_binder_expr(block, ast);
}

/* With DISTRIBUTE BY and several reducers, the result is each reducer's rows in turn: the first key is then
 * the reducer's number. */
static SkepExprList order_keys(SkepBlock *block, const SkepAstQuery *query, const Items *items) {
    SkepBinder *binder = block->binder;
    SkepExprList keys = {0};
    block->prefers_aliases = true;
    SkepExprList partition = skep_binder_exprs(block, query->order.partition);
    binder->has_distributed |= partition.n > 0;
    if (partition.n && skep_n_reducers(binder->context->conf) > 1)
        add_expr(binder, &keys,
                 skep_binder_bucket(binder, "murmur_hash", partition, skep_n_reducers(binder->context->conf),
                                    query->pos));
    for (uint32_t i = 0; i < query->order.n_keys; i++)
        add_expr(binder, &keys, order_key(block, query->order.keys[i].expr, items));
    return keys;
}

SkepSortKey skep_binder_sort_key(SkepBinder *binder, const SkepAstSortKey *ast, const SkepExpr *expr) {
    bool nulls_are_greatest = skep_conf_bool(binder->context->conf, "hive.default.nulls.last");
    bool nulls_first = ast->nulls == SKEP_NULLS_DEFAULT ? ast->descending == nulls_are_greatest
                                                        : ast->nulls == SKEP_NULLS_FIRST;
    return (SkepSortKey){expr, ast->descending, nulls_first};
}

static SkepPlan *sort(SkepBinder *binder, SkepPlan *child, const SkepAstOrder *order, SkepExprList keys) {
    static const SkepAstSortKey ascending = {0};
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_SORT, 1, &child);
    node->sort.limit = SKEP_NO_LIMIT;
    for (uint32_t i = 0, n_added = keys.n - order->n_keys; i < keys.n; i++)
        if (i < n_added || keys.items[i]->kind != SKEP_EXPR_CONSTANT)
            skep_arena_append(binder->arena, node->sort.keys, node->sort.n_keys,
                              skep_binder_sort_key(binder,
                                                   i < n_added ? &ascending : &order->keys[i - n_added],
                                                   keys.items[i]));
    return node->sort.n_keys ? node : child;
}

/* Restates sort keys over `columns`, which hold the items. A key that needs more than the items is left NULL,
 * and `*stray` is then a column that it needs. */
static SkepExprList keys_over_items(SkepBinder *binder, const Items *items, SkepExprList columns,
                                    SkepExprList keys, const SkepExpr **stray) {
    g_autoptr(GHashTable) known = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    for (uint32_t i = 0; i < items->exprs.n && keys.n; i++)
        g_hash_table_insert(known, (void *)items->exprs.items[i], (void *)columns.items[i]);
    SkepExprList restated = {0};
    for (uint32_t i = 0; i < keys.n; i++) {
        const SkepExpr *needed = NULL;
        const SkepExpr *key = skep_binder_restate(binder, keys.items[i], known, NULL, &needed);
        add_expr(binder, &restated, needed ? NULL : key);
        *stray = needed ? needed : *stray;
    }
    return restated;
}

/* Projects the items and sorts them. A key that they cannot give is projected too, and dropped afterwards. */
static SkepRelation project_and_sort(SkepBinder *binder, SkepPlan *plan, const SkepAstQuery *query,
                                     const Items *items, SkepExprList keys, const SkepLowering *lowering) {
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < items->exprs.n; i++) {
        const SkepExpr *expr = skep_binder_lower(lowering, items->exprs.items[i]);
        add_expr(binder, &exprs, query->select.distinct ? skep_binder_as_key(binder, expr) : expr);
    }
    if (binder->error)
        return skep_binder_no_relation(binder);
    SkepPlan *top = skep_binder_project(binder, plan, exprs);
    if (query->select.distinct)
        top = skep_binder_distinct(binder, top, skep_binder_outputs(binder, top));
    SkepRelation result = skep_binder_relation(binder, top, items->names);
    SkepExprList columns = skep_binder_outputs(binder, top);
    const SkepExpr *stray = NULL;
    SkepExprList restated = keys_over_items(binder, items, columns, keys, &stray);
    if (stray && query->select.distinct) {
        SkepName name = skep_binder_mention(binder, stray);
        skep_binder_no_such_column(binder, &(SkepScope){.n_columns = items->n_names, .columns = items->names},
                                   &name);
        return result;
    }
    for (uint32_t i = 0; i < keys.n; i++)
        if (!restated.items[i])
            restated.items[i] =
                skep_binder_carry(binder, top, EXPR_LIST(skep_binder_lower(lowering, keys.items[i])))
                    .items[0];
    result.plan = keys.n ? sort(binder, top, &query->order, restated) : top;
    if (query->order.partition.n || (query->order.n_keys && !query->is_order_total))
        skep_arena_append(binder->arena, binder->context->reduced, binder->context->n_reduced,
                          ((SkepReducedQuery){result.plan, query->order.partition.n > 0}));
    return stray
               ? skep_binder_relation(binder, skep_binder_project(binder, result.plan, columns), items->names)
               : result;
}

/* The call, if the select list is one of a table function. */
static const SkepAstExpr *table_call(SkepBinder *binder, const SkepAstSelect *select) {
    const SkepAstExpr *call = skep_binder_unalias(binder, select->items[0].expr);
    bool is_alone = select->n_items == 1 && !select->distinct && !select->transform;
    if (!is_alone || call->kind != SKEP_AST_CALL || call->window)
        return NULL;
    const SkepUserManual *user = skep_binder_user_code(binder, call);
    return (user ? user->shape == SKEP_USER_TABLE : skep_table_function_find(call->name.text) != NULL) ? call
                                                                                                       : NULL;
}

/* The rows that a script or a table function makes from `args`. */
static SkepRelation made_rows(SkepPlan *plan, const SkepAstSelect *select, SkepExprList args,
                              const SkepLowering *lowering) {
    SkepBinder *binder = lowering->binder;
    const SkepAstSelectItem *item = &select->items[0];
    for (uint32_t i = 0; i < args.n; i++)
        args.items[i] = skep_binder_lower(lowering, args.items[i]);
    if (select->transform)
        return skep_binder_transform(binder, plan, select->transform, args);
    if (select->has_group_by)
        skep_binder_fail(binder, SKEP_ERROR_TABLE_FUNCTION_GROUPED, item->expr->pos,
                         "GROUP BY is not supported with a UDTF in the SELECT clause");
    SkepName alias = item->alias;
    SkepRelation made = skep_binder_generate(binder, plan, item->expr, args,
                                             alias.text ? (SkepNames){1, &alias} : item->aliases);
    SkepExprList columns = {0};
    for (uint32_t i = 0; i < made.n_columns; i++)
        add_expr(binder, &columns, column_expr(binder, made.columns[i].id));
    return skep_binder_relation(binder, skep_binder_project(binder, made.plan, columns), made.columns);
}

/* HAVING and subqueries are computed before any window. */
static void check_windows_unread(SkepBlock *block, SkepExprList having, const SkepAstSelect *select) {
    SkepBinder *binder = block->binder;
    for (uint32_t i = 0; i < having.n && !binder->error; i++)
        if (skep_windows_are_read(block->windows, having.items[i]))
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, select->having->pos,
                             "HAVING cannot use a window function; QUALIFY can");
    for (uint32_t i = 0; i < block->subqueries.n && !binder->error; i++) {
        const SkepSubquery *subquery = &block->subqueries.items[i];
        if (skep_windows_are_read(block->windows,
                                  skep_binder_logic(binder, SKEP_EXPR_AND, subquery->operands)))
            skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, subquery->ast->pos,
                             "Looking for a window function's result in a subquery is not supported");
    }
}

SkepRelation skep_binder_select(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query) {
    const SkepAstSelect *select = &query->select;
    g_autoptr(GHashTable) values = column_table_new();
    SkepRelation input = skep_binder_from(binder, outer, select);
    SkepBlock block = new_block(binder, outer, &input);
    SkepExprList where = skep_binder_conjuncts(&block, select->where);
    skep_binder_check_products(binder, input.plan, where, query->pos);
    SkepPlan *plan = skep_binder_join_subqueries(binder, input.plan, block.subqueries, where, values);
    block.subqueries = (SkepSubqueries){0};

    g_autoptr(SkepGroups) groups = skep_groups_new(&block, select, group_keys(binder, select));
    g_auto(SkepWindows) windows = {.select = select};
    block.groups = groups;
    block.windows = &windows;
    const SkepAstExpr *call = table_call(binder, select);
    bool makes_rows = call || select->transform;
    Items items = call ? (Items){.exprs = skep_binder_arguments(&block, call)} : select_list(&block, select);
    use_aliases(&block, &items);
    SkepExprList having = skep_binder_conjuncts(&block, select->having);
    const SkepExpr *qualify = select->qualify ? skep_binder_condition(&block, select->qualify) : NULL;
    SkepExprList keys = makes_rows ? (SkepExprList){0} : order_keys(&block, query, &items);
    check_windows_unread(&block, having, select);

    SkepLowering lowering = {binder, skep_groups_are_needed(groups) ? groups : NULL, values};
    if (lowering.groups)
        plan = skep_groups_plan(groups, plan);
    for (uint32_t i = 0; i < having.n; i++)
        having.items[i] = skep_groups_restate(groups, having.items[i]);
    plan = skep_binder_join_subqueries(binder, plan, block.subqueries, having, values);
    plan = skep_windows_plan(&windows, plan, &lowering);
    if (qualify)
        plan = skep_binder_filter(binder, plan, EXPR_LIST(skep_binder_lower(&lowering, qualify)));
    if (makes_rows)
        return skep_binder_order(binder, made_rows(plan, select, items.exprs, &lowering), query);
    return project_and_sort(binder, plan, query, &items, keys, &lowering);
}

SkepRelation skep_binder_order(SkepBinder *binder, SkepRelation input, const SkepAstQuery *query) {
    if (!query->order.n_keys && !query->order.partition.n)
        return input;
    g_autoptr(GHashTable) values = column_table_new();
    SkepBlock block = new_block(binder, NULL, &input);
    Items items = {skep_binder_outputs(binder, input.plan), input.n_columns, input.columns};
    SkepExprList keys = order_keys(&block, query, &items);
    SkepPlan *plan =
        skep_binder_join_subqueries(binder, input.plan, block.subqueries, (SkepExprList){0}, values);
    return project_and_sort(binder, plan, query, &items, keys, &(SkepLowering){binder, NULL, values});
}
