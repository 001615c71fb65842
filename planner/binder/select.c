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

static SkepNamedColumn item_name(SkepBinder *binder, const SkepAstSelectItem *item, uint32_t number) {
    const SkepAstExpr *ast = item->expr;
    if (item->alias.text)
        return (SkepNamedColumn){.name = item->alias.text};
    if (ast->kind == SKEP_AST_NAME)
        return (SkepNamedColumn){.name = ast->name.text};
    if (ast->kind == SKEP_AST_FIELD)
        return (SkepNamedColumn){.table = ast->args.items[0]->name.text, .name = ast->name.text};
    return (SkepNamedColumn){.name = skep_arena_printf(binder->arena, "_c%u", number)};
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
        if (item->expr->kind != SKEP_AST_STAR) {
            add_item(binder, &items, skep_binder_expr(block, item->expr), item_name(binder, item, i));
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
    guint64 number;
    if (ast->kind != SKEP_AST_LITERAL || ast->type ||
        !g_ascii_string_to_unsigned(ast->text, 10, 0, UINT64_MAX, &number, NULL) ||
        !skep_conf_bool(binder->context->conf,
                        is_group_by ? "hive.groupby.position.alias" : "hive.orderby.position.alias"))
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

/* One reducer gets all rows, so DISTRIBUTE BY is only checked. */
static SkepExprList order_keys(SkepBlock *block, const SkepAstQuery *query, const Items *items) {
    SkepExprList keys = {0};
    block->prefers_aliases = true;
    skep_binder_exprs(block, query->distribute_by);
    for (uint32_t i = 0; i < query->n_order; i++) {
        const SkepAstExpr *ast = query->order[i].expr;
        uint32_t item = position(block->binder, ast, false, items->exprs.n);
        add_expr(block->binder, &keys,
                 item == UINT32_MAX ? skep_binder_expr(block, ast) : items->exprs.items[item]);
    }
    return keys;
}

static SkepPlan *sort(SkepBinder *binder, SkepPlan *child, const SkepAstQuery *query, SkepExprList keys) {
    bool nulls_are_greatest = skep_conf_bool(binder->context->conf, "hive.default.nulls.last");
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_SORT, 1, &child);
    node->sort.limit = SKEP_NO_LIMIT;
    for (uint32_t i = 0; i < keys.n; i++) {
        const SkepAstSortKey *ast = &query->order[i];
        bool nulls_first = ast->nulls == SKEP_NULLS_DEFAULT ? ast->descending == nulls_are_greatest
                                                            : ast->nulls == SKEP_NULLS_FIRST;
        if (keys.items[i]->kind != SKEP_EXPR_CONSTANT)
            skep_arena_append(binder->arena, node->sort.keys, node->sort.n_keys,
                              ((SkepSortKey){keys.items[i], ast->descending, nulls_first}));
    }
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

/* What an expression of the block has become, after grouping and the joins of its subqueries. */
typedef struct {
    SkepGroups *groups;
    GHashTable *values;
} Lowering;

static const SkepExpr *lower(SkepBinder *binder, const Lowering *lowering, const SkepExpr *expr) {
    return skep_binder_substitute(
        binder, lowering->groups ? skep_groups_restate(lowering->groups, expr) : expr, lowering->values);
}

/* Projects the items and sorts them. A key that they cannot give is projected too, and dropped afterwards. */
static SkepRelation project_and_sort(SkepBinder *binder, SkepPlan *plan, const SkepAstQuery *query,
                                     const Items *items, SkepExprList keys, const Lowering *lowering) {
    SkepExprList exprs = {0};
    for (uint32_t i = 0; i < items->exprs.n; i++)
        add_expr(binder, &exprs, lower(binder, lowering, items->exprs.items[i]));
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
                skep_binder_carry(binder, top, EXPR_LIST(lower(binder, lowering, keys.items[i]))).items[0];
    result.plan = keys.n ? sort(binder, top, query, restated) : top;
    return stray
               ? skep_binder_relation(binder, skep_binder_project(binder, result.plan, columns), items->names)
               : result;
}

SkepRelation skep_binder_select(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query) {
    const SkepAstSelect *select = &query->select;
    g_autoptr(GHashTable) values = column_table_new();
    SkepRelation input = skep_binder_from(binder, outer, select);
    SkepBlock block = new_block(binder, outer, &input);
    SkepExprList where = skep_binder_conjuncts(&block, select->where);
    SkepPlan *plan = skep_binder_join_subqueries(binder, input.plan, block.subqueries, where, values);
    block.subqueries = (SkepSubqueries){0};

    g_autoptr(SkepGroups) groups = skep_groups_new(&block, select, group_keys(binder, select));
    block.groups = groups;
    Items items = select_list(&block, select);
    use_aliases(&block, &items);
    SkepExprList having = skep_binder_conjuncts(&block, select->having);
    SkepExprList keys = order_keys(&block, query, &items);

    Lowering lowering = {skep_groups_are_needed(groups) ? groups : NULL, values};
    if (lowering.groups)
        plan = skep_groups_plan(groups, plan);
    for (uint32_t i = 0; i < having.n; i++)
        having.items[i] = skep_groups_restate(groups, having.items[i]);
    plan = skep_binder_join_subqueries(binder, plan, block.subqueries, having, values);
    return project_and_sort(binder, plan, query, &items, keys, &lowering);
}

SkepRelation skep_binder_order(SkepBinder *binder, SkepRelation input, const SkepAstQuery *query) {
    if (!query->n_order && !query->distribute_by.n)
        return input;
    g_autoptr(GHashTable) values = column_table_new();
    SkepBlock block = new_block(binder, NULL, &input);
    Items items = {skep_binder_outputs(binder, input.plan), input.n_columns, input.columns};
    SkepExprList keys = order_keys(&block, query, &items);
    SkepPlan *plan =
        skep_binder_join_subqueries(binder, input.plan, block.subqueries, (SkepExprList){0}, values);
    return project_and_sort(binder, plan, query, &items, keys, &(Lowering){NULL, values});
}
