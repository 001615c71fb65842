/* Whole queries: WITH, VALUES, set operations and LIMIT. */
#include "common/cast.h"
#include "planner/binder/binding.h"
#include "planner/parser/parser.h"

static bool is_default(const SkepAstExpr *ast) {
    return ast->kind == SKEP_AST_NAME && !ast->is_quoted && strcmp(ast->name.text, "default") == 0;
}

static SkepExprList values_cells(SkepBinder *binder, const SkepAstQuery *query, bool allows_default) {
    SkepBlock block = {.binder = binder};
    SkepExprList cells = {0};
    for (uint32_t i = 0; i < query->n_rows && !binder->error; i++) {
        SkepAstExprs row = query->rows[i];
        if (row.n != query->rows[0].n)
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, row.items[0]->pos,
                             "Row %u of VALUES has %u values, and the first has %u", i + 1, row.n,
                             query->rows[0].n);
        for (uint32_t k = 0; k < row.n; k++)
            add_expr(binder, &cells,
                     allows_default && is_default(row.items[k]) ? no_expr(binder)
                                                                : skep_binder_expr(&block, row.items[k]));
    }
    if (block.subqueries.n)
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, block.subqueries.items[0].ast->pos,
                         "A subquery in VALUES is not supported");
    return cells;
}

static const SkepType *values_type(SkepBinder *binder, const SkepAstQuery *query, SkepExprList cells,
                                   uint32_t column) {
    const SkepType *type = skep_type(SKEP_TYPE_VOID);
    for (size_t row = 0; row < query->n_rows && !binder->error; row++) {
        const SkepType *found = cells.items[row * query->rows[0].n + column]->type;
        const SkepType *common = skep_common_type_for_case(type, found);
        if (!common)
            skep_binder_fail(binder, SKEP_ERROR_ARGUMENT_TYPE, query->rows[row].items[column]->pos,
                             "Argument type mismatch: column %u of VALUES has both %s and %s", column + 1,
                             type->name, found->name);
        type = common ? common : type;
    }
    return type;
}

static SkepRelation values(SkepBinder *binder, const SkepAstQuery *query, const GPtrArray *row_types) {
    SkepExprList cells = values_cells(binder, query, row_types != NULL);
    if (binder->error || !cells.items)
        return skep_binder_no_relation(binder);
    uint32_t n_columns = query->rows[0].n;
    SkepNamedColumn *names = skep_arena_new0(binder->arena, SkepNamedColumn, n_columns);
    for (uint32_t i = 0; i < n_columns && !binder->error; i++) {
        const char *name = query->row_names.items[i].text;
        names[i].name = name ? name : skep_arena_printf(binder->arena, "col%u", i + 1);
        const SkepType *type =
            row_types && i < row_types->len ? row_types->pdata[i] : values_type(binder, query, cells, i);
        for (size_t row = 0; row < query->n_rows && !binder->error; row++) {
            const SkepExpr **cell = &cells.items[row * n_columns + i];
            *cell = skep_binder_cast(binder, *cell, type, query->rows[row].items[i]->pos);
        }
    }
    if (binder->error)
        return skep_binder_no_relation(binder);
    return skep_binder_relation(binder, skep_binder_values(binder, query->n_rows, cells), names);
}

/* Set operations */

static void widen_types(SkepBinder *binder, const SkepType **types, SkepRelation first,
                        const SkepPlan *operand, SkepPos pos) {
    if (operand->n_outputs != first.n_columns)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos,
                         "Schema of both sides of union should match: one has %u columns, and the other %u",
                         first.n_columns, operand->n_outputs);
    for (uint32_t i = 0; i < first.n_columns && !binder->error; i++) {
        const SkepType *found = skep_plan_output_type(binder->query, operand, i);
        const SkepType *so_far = types[i] ? types[i] : found;
        const SkepType *common = skep_common_type_for_union(so_far, found);
        if (!common)
            skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, pos,
                             "Schema of both sides of setop should match: Column %s is of type %s on first "
                             "table and type %s on second table",
                             first.columns[i].name, so_far->name, found->name);
        types[i] = common;
    }
}

static SkepPlan *with_types(SkepBinder *binder, SkepPlan *plan, const SkepType *const *types, bool are_keys) {
    SkepExprList exprs = skep_binder_outputs(binder, plan);
    bool has_changed = false;
    for (uint32_t i = 0; i < exprs.n; i++) {
        const SkepExpr *column = exprs.items[i], *converted = skep_binder_convert(binder, column, types[i]);
        exprs.items[i] = are_keys ? skep_binder_as_key(binder, converted) : converted;
        has_changed |= exprs.items[i] != column;
    }
    return has_changed ? skep_binder_project(binder, plan, exprs) : plan;
}

static SkepPlan *combine(SkepBinder *binder, SkepAstQueryKind kind, SkepPlanList operands) {
    if (kind == SKEP_QUERY_UNION)
        return skep_binder_union(binder, operands);
    SkepPlan *plan = operands.items[0];
    for (uint32_t i = 1; i < operands.n; i++) {
        SkepExprList conjuncts = {0};
        skep_binder_pair_up(binder, &conjuncts, skep_binder_outputs(binder, plan),
                            skep_binder_outputs(binder, operands.items[i]));
        plan = skep_binder_join(binder, kind == SKEP_QUERY_INTERSECT ? SKEP_JOIN_SEMI : SKEP_JOIN_ANTI, plan,
                                operands.items[i], conjuncts);
    }
    return plan;
}

/* INTERSECT ALL and EXCEPT ALL: once the copies of a row are numbered, each is a row of its own. */
static SkepPlan *combine_copies(SkepBinder *binder, SkepAstQueryKind kind, SkepPlanList operands) {
    SkepExprList columns = skep_binder_outputs(binder, operands.items[0]);
    for (uint32_t i = 0; i < operands.n; i++)
        operands.items[i] = skep_binder_number_rows(binder, operands.items[i],
                                                    skep_binder_outputs(binder, operands.items[i]));
    return skep_binder_project(binder, combine(binder, kind, operands), columns);
}

static SkepRelation set_operation(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query) {
    SkepRelation first = skep_binder_query(binder, outer, query->operands[0], NULL);
    const SkepType **types = skep_arena_new0(binder->arena, const SkepType *, first.n_columns);
    SkepPlanList operands = {query->n_operands,
                             skep_arena_new0(binder->arena, SkepPlan *, query->n_operands)};
    for (uint32_t i = 0; i < operands.n && !binder->error; i++) {
        operands.items[i] = i ? skep_binder_query(binder, outer, query->operands[i], NULL).plan : first.plan;
        widen_types(binder, types, first, operands.items[i], query->operands[i]->pos);
    }
    if (binder->error)
        return first;
    for (uint32_t i = 0; i < operands.n; i++)
        operands.items[i] =
            with_types(binder, operands.items[i], types, !query->all || query->kind != SKEP_QUERY_UNION);
    SkepPlan *plan = query->all && query->kind != SKEP_QUERY_UNION
                         ? combine_copies(binder, query->kind, operands)
                         : combine(binder, query->kind, operands);
    if (!query->all)
        plan = skep_binder_distinct(binder, plan, skep_binder_outputs(binder, plan));
    for (uint32_t i = 0; i < first.n_columns; i++)
        first.columns[i].table = NULL;
    return skep_binder_relation(binder, plan, first.columns);
}

static SkepRelation ordered_body(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query,
                                 const GPtrArray *row_types) {
    switch (query->kind) {
    case SKEP_QUERY_SELECT:
        return skep_binder_select(binder, outer, query);
    case SKEP_QUERY_VALUES:
        return skep_binder_order(binder, values(binder, query, row_types), query);
    case SKEP_QUERY_NESTED:
        return skep_binder_order(binder, skep_binder_query(binder, outer, query->operands[0], row_types),
                                 query);
    default:
        return skep_binder_order(binder, set_operation(binder, outer, query), query);
    }
}

SkepRelation skep_binder_query(SkepBinder *binder, SkepBlock *outer, const SkepAstQuery *query,
                               const GPtrArray *row_types) {
    if (binder->depth == SKEP_MAX_CHAIN)
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, query->pos,
                         "Queries build on one another more than %d deep", SKEP_MAX_CHAIN);
    skep_binder_check_order(binder, query);
    if (!skep_binder_spend(binder, 1))
        return skep_binder_no_relation(binder);
    SkepCteScope *ctes = binder->ctes;
    if (query->n_ctes)
        skep_binder_push_ctes(binder, outer, query);
    binder->depth++;
    SkepRelation relation = ordered_body(binder, outer, query, row_types);
    binder->depth--;
    binder->ctes = ctes;
    if (query->has_limit)
        relation.plan = skep_binder_limit(binder, relation.plan, query->offset, query->limit);
    return relation;
}
