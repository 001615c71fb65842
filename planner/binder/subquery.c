/* Subqueries in expressions. Each is bound where it stands, waits in its block behind a stand-in column, and
 * becomes a join once the rows that it serves have a plan. */
#include "planner/binder/binding.h"
#include "planner/parser/parser.h"

#include <math.h>

static const SkepExpr *bind_subquery(SkepBlock *block, const SkepAstExpr *ast, SkepJoinKind use) {
    SkepBinder *binder = block->binder;
    SkepSubquery subquery = {.ast = ast, .use = use};
    if (ast->kind == SKEP_AST_ANY)
        subquery.operands = skep_binder_row(block, ast->args.items[0]);
    subquery.plan = skep_binder_query(binder, block, ast->query, NULL).plan;
    uint32_t n_wanted = MAX(subquery.operands.n, 1);
    if (ast->kind != SKEP_AST_EXISTS && subquery.plan->n_outputs != n_wanted)
        skep_binder_fail(binder, SKEP_ERROR_SEMANTIC, ast->query->pos,
                         "Invalid SubQuery expression: SubQuery can contain only %u item%s in Select List.",
                         n_wanted, n_wanted > 1 ? "s" : "");
    if (block->subqueries.n == SKEP_MAX_CHAIN)
        skep_binder_fail(binder, SKEP_ERROR_LIMIT, ast->pos, "The query has more than %d subqueries",
                         SKEP_MAX_CHAIN);
    if (binder->error)
        return no_expr(binder);
    const SkepType *type = use == SKEP_JOIN_SINGLE ? skep_plan_output_type(binder->query, subquery.plan, 0)
                                                   : skep_type(SKEP_TYPE_BOOLEAN);
    subquery.value = skep_query_add_column(binder->query, "_subquery", type);
    skep_arena_append(binder->arena, block->subqueries.items, block->subqueries.n, subquery);
    return column_expr(binder, subquery.value);
}

const SkepExpr *skep_binder_subquery(SkepBlock *block, const SkepAstExpr *ast) {
    return bind_subquery(block, ast, ast->kind == SKEP_AST_SUBQUERY ? SKEP_JOIN_SINGLE : SKEP_JOIN_MARK);
}

static void add_conjuncts(SkepBlock *block, const SkepAstExpr *ast, SkepExprList *conjuncts) {
    const SkepAstExpr *inner = ast;
    bool is_negated = false;
    for (; inner->kind == SKEP_AST_NOT; inner = inner->args.items[0])
        is_negated = !is_negated;
    if (inner->kind == SKEP_AST_EXISTS || inner->kind == SKEP_AST_ANY) {
        bind_subquery(block, inner, is_negated ? SKEP_JOIN_ANTI : SKEP_JOIN_SEMI);
    } else if (ast->kind == SKEP_AST_AND) {
        for (uint32_t i = 0; i < ast->args.n; i++)
            add_conjuncts(block, ast->args.items[i], conjuncts);
    } else {
        add_expr(block->binder, conjuncts, skep_binder_condition(block, ast));
    }
}

SkepExprList skep_binder_conjuncts(SkepBlock *block, const SkepAstExpr *ast) {
    SkepExprList conjuncts = {0};
    if (ast)
        add_conjuncts(block, ast, &conjuncts);
    return conjuncts;
}

/* One subquery on its way to being a join. */
typedef struct {
    SkepBinder *binder;
    const SkepAstExpr *ast;
    SkepPlan *outer, *inner;
    SkepExprList operands;
    bool is_correlated, is_closed; /* with this outer plan; and reads no enclosing query at all */
    SkepExprList row;              /* what the subquery selects, over `inner` and `outer` */
} Apply;

static bool is_single_row(const SkepPlan *plan) {
    return plan->kind == SKEP_PLAN_AGGREGATE && plan->aggregate.n_keys == 0;
}

/* Restates `exprs` over the child of a PROJECT. */
static void look_through(SkepBinder *binder, const SkepPlan *project, SkepExprList exprs) {
    g_autoptr(GHashTable) definitions = column_table_new();
    for (uint32_t i = 0; i < project->n_outputs; i++)
        g_hash_table_insert(definitions, column_key(project->outputs[i]), (void *)project->project.exprs[i]);
    for (uint32_t i = 0; i < exprs.n; i++)
        exprs.items[i] =
            skep_binder_repeat(binder, skep_binder_substitute(binder, exprs.items[i], definitions));
}

static bool keeps_first_row(const SkepPlan *plan) {
    return plan->kind == SKEP_PLAN_PROJECT || plan->kind == SKEP_PLAN_SORT ||
           (plan->kind == SKEP_PLAN_LIMIT && plan->limit.offset == 0 && plan->limit.count > 0);
}

/* The aggregate without keys that gives the plan's only row, if it has any; else NULL. */
static SkepPlan *only_row_source(SkepPlan *plan, bool *is_filtered) {
    for (; keeps_first_row(plan) || plan->kind == SKEP_PLAN_FILTER; plan = plan->children[0])
        *is_filtered |= plan->kind == SKEP_PLAN_FILTER;
    return is_single_row(plan) ? plan : NULL;
}

static const SkepExpr *matches(Apply *apply) {
    return skep_binder_compare_rows(apply->binder, apply->ast->op, apply->operands, apply->row,
                                    apply->ast->pos);
}

static SkepPlan *join_inner(Apply *apply, SkepJoinKind kind, SkepPlan *inner, const SkepExpr *test) {
    SkepExprList conjuncts = {0};
    inner = skep_binder_decorrelate(apply->binder, &apply->outer, inner, &conjuncts, apply->ast->pos);
    if (test)
        add_expr(apply->binder, &conjuncts, test);
    if (kind != SKEP_JOIN_SINGLE && kind != SKEP_JOIN_INNER && kind != SKEP_JOIN_LEFT && !conjuncts.n &&
        apply->is_closed)
        inner = skep_binder_limit(apply->binder, inner, 0, 1);
    return apply->outer = skep_binder_join(apply->binder, kind, apply->outer, inner, conjuncts);
}

/* An aggregate without keys has a row for every outer row. It is computed for all at once, grouped by what
 * correlates it, and whatever the subquery does with that row is done after the join. */
static const SkepExpr *join_aggregate(Apply *apply, SkepPlan *aggregate) {
    SkepBinder *binder = apply->binder;
    SkepExprList conditions = {0};
    for (const SkepPlan *node = apply->inner; node != aggregate; node = node->children[0]) {
        for (uint32_t i = 0; node->kind == SKEP_PLAN_FILTER && i < node->filter.n_conjuncts; i++)
            add_expr(binder, &conditions, node->filter.conjuncts[i]);
        if (node->kind == SKEP_PLAN_PROJECT) {
            look_through(binder, node, apply->row);
            look_through(binder, node, conditions);
        }
    }
    const SkepExpr *no = skep_expr_boolean(binder->arena, false);
    const SkepExpr *value = apply->ast->kind == SKEP_AST_SUBQUERY ? apply->row.items[0]
                            : apply->ast->kind == SKEP_AST_ANY    ? matches(apply)
                                                                  : skep_expr_boolean(binder->arena, true);
    if (conditions.n) {
        const SkepExpr *passes = skep_binder_logic(binder, SKEP_EXPR_AND, conditions);
        const SkepExpr *otherwise = apply->ast->kind == SKEP_AST_SUBQUERY ? no_expr(binder) : no;
        value =
            skep_binder_choice(binder, SKEP_EXPR_CASE, EXPR_LIST(passes, value, otherwise), apply->ast->pos);
    }
    g_autoptr(GHashTable) results = column_table_new();
    for (uint32_t i = 0; i < aggregate->aggregate.n_calls; i++)
        g_hash_table_insert(
            results, column_key(aggregate->outputs[i]),
            (void *)skep_binder_or_empty(binder, &aggregate->aggregate, i, aggregate->outputs));
    join_inner(apply, SKEP_JOIN_LEFT, aggregate, NULL);
    return skep_binder_substitute(binder, value, results);
}

static const SkepExpr *mark_of(const Apply *apply, const SkepPlan *join) {
    return join->join.kind == SKEP_JOIN_MARK ? column_expr(apply->binder, join->join.mark) : NULL;
}

static const SkepExpr *join_exists(Apply *apply, SkepJoinKind use) {
    SkepPlan *inner = apply->inner;
    while (keeps_first_row(inner) || (inner->kind == SKEP_PLAN_AGGREGATE && !is_single_row(inner)))
        inner = inner->children[0];
    return mark_of(apply, join_inner(apply, use, inner, NULL));
}

/* Hive looks for NULLs before it converts, so text that is no number simply differs from every exact number.
 */
static const SkepExpr *let_text_differ(Apply *apply, const SkepExpr *test) {
    SkepBinder *binder = apply->binder;
    if (apply->operands.n != 1 || apply->row.n != 1 || binder->error || test->kind != SKEP_EXPR_COMPARE ||
        test->comparison != SKEP_COMPARE_EQ)
        return test;
    const SkepExpr *written[] = {apply->operands.items[0], apply->row.items[0]};
    const SkepExpr *args[] = {test->args[0], test->args[1]};
    uint32_t side = skep_type_is_text(written[1]->type);
    if (!skep_type_is_text(written[side]->type) || args[side]->type->kind != SKEP_TYPE_DOUBLE ||
        written[!side]->type->phys == SKEP_PHYS_F64)
        return test;
    const SkepExpr *nan = skep_expr_constant(binder->arena, args[side]->type, (SkepValue){.real = NAN});
    const SkepExpr *is_null =
        skep_binder_test(binder, SKEP_EXPR_IS_NULL, skep_binder_repeat(binder, written[side]));
    const SkepExpr *number =
        skep_binder_choice(binder, SKEP_EXPR_COALESCE, EXPR_LIST(args[side], nan), SKEP_NO_POS);
    args[side] =
        skep_binder_choice(binder, SKEP_EXPR_CASE, EXPR_LIST(is_null, no_expr(binder), number), SKEP_NO_POS);
    return skep_expr_compare(binder->arena, SKEP_COMPARE_EQ, args[0], args[1]);
}

/* IN is TRUE if some row matches, else NULL if some row might, else FALSE. */
static const SkepExpr *join_any(Apply *apply, SkepJoinKind use) {
    SkepBinder *binder = apply->binder;
    for (; apply->is_correlated && apply->inner->kind == SKEP_PLAN_PROJECT;
         apply->inner = apply->inner->children[0])
        look_through(binder, apply->inner, apply->row);
    const SkepExpr *test = matches(apply);
    if (use == SKEP_JOIN_SEMI)
        return mark_of(apply, join_inner(apply, use, apply->inner, test));
    test = let_text_differ(apply, test);
    if (apply->is_closed && test->kind == SKEP_EXPR_COMPARE && test->comparison == SKEP_COMPARE_EQ) {
        SkepPlan *join = apply->outer =
            skep_binder_join(binder, use, apply->outer, apply->inner, (SkepExprList){0});
        join->join.null_aware = true;
        skep_arena_append(binder->arena, join->join.keys, join->join.n_keys,
                          ((SkepJoinKey){test->args[0], test->args[1], false}));
        return mark_of(apply, join);
    }
    const SkepExpr *is_unknown =
        skep_binder_test(binder, SKEP_EXPR_IS_NULL, skep_binder_repeat(binder, test));
    if (use == SKEP_JOIN_ANTI)
        return mark_of(apply,
                       join_inner(apply, use, apply->inner,
                                  skep_binder_logic(binder, SKEP_EXPR_OR, EXPR_LIST(test, is_unknown))));
    g_autoptr(GHashTable) renamed = column_table_new();
    SkepPlan *twin = skep_binder_copy_tree(binder, apply->inner, renamed);
    const SkepExpr *does = mark_of(apply, join_inner(apply, use, apply->inner, test));
    const SkepExpr *might =
        mark_of(apply, join_inner(apply, use, twin, skep_binder_substitute(binder, is_unknown, renamed)));
    const SkepExpr *unknown =
        skep_binder_logic(binder, SKEP_EXPR_AND, EXPR_LIST(might, skep_expr_null(binder->arena, test->type)));
    return skep_binder_logic(binder, SKEP_EXPR_OR, EXPR_LIST(does, unknown));
}

/* Returns the subquery's value, or NULL if the join has done the filtering. */
static const SkepExpr *join_any_kind(Apply *apply, SkepJoinKind use) {
    bool is_filtered = false;
    SkepPlan *aggregate = only_row_source(apply->inner, &is_filtered);
    if (aggregate && apply->is_correlated)
        return join_aggregate(apply, aggregate);
    if (apply->ast->kind == SKEP_AST_EXISTS)
        return join_exists(apply, use);
    if (apply->ast->kind == SKEP_AST_ANY)
        return join_any(apply, use);
    join_inner(apply, aggregate && !is_filtered ? SKEP_JOIN_INNER : SKEP_JOIN_SINGLE, apply->inner, NULL);
    return apply->row.items[0];
}

SkepPlan *skep_binder_join_subquery(SkepBinder *binder, SkepPlan *plan, const SkepSubquery *subquery,
                                    GHashTable *values) {
    if (binder->error)
        return plan;
    Apply apply = {.binder = binder,
                   .ast = subquery->ast,
                   .outer = plan,
                   .inner = subquery->plan,
                   .row = skep_binder_outputs(binder, subquery->plan)};
    for (uint32_t i = 0; i < subquery->operands.n; i++)
        add_expr(binder, &apply.operands,
                 skep_binder_substitute(binder, subquery->operands.items[i], values));
    SkepExprList free_columns = skep_binder_free_columns(binder, subquery->plan);
    g_autoptr(GHashTable) outputs = skep_binder_output_set(plan);
    apply.is_closed = free_columns.n == 0;
    for (uint32_t i = 0; i < free_columns.n; i++)
        apply.is_correlated |= skep_binder_reads(free_columns.items[i], outputs);
    const SkepExpr *value = join_any_kind(&apply, subquery->use);
    if (value && subquery->use == SKEP_JOIN_ANTI)
        value = skep_binder_test(binder, SKEP_EXPR_NOT, value);
    if (value && (subquery->use == SKEP_JOIN_SEMI || subquery->use == SKEP_JOIN_ANTI))
        return skep_binder_filter(binder, apply.outer, EXPR_LIST(value));
    if (value)
        g_hash_table_insert(values, column_key(subquery->value), (void *)value);
    return apply.outer;
}

SkepPlan *skep_binder_join_subqueries(SkepBinder *binder, SkepPlan *plan, SkepSubqueries subqueries,
                                      SkepExprList conjuncts, GHashTable *values) {
    if (subqueries.n == 0)
        return skep_binder_filter(binder, plan, conjuncts);
    g_autoptr(GHashTable) stand_ins = column_table_new();
    for (uint32_t i = 0; i < subqueries.n; i++)
        g_hash_table_add(stand_ins, column_key(subqueries.items[i].value));
    SkepExprList before = {0}, after = {0};
    for (uint32_t i = 0; i < conjuncts.n && !binder->error; i++)
        add_expr(binder, skep_binder_reads(conjuncts.items[i], stand_ins) ? &after : &before,
                 conjuncts.items[i]);
    plan = skep_binder_filter(binder, plan, before);
    for (uint32_t i = 0; i < subqueries.n; i++)
        plan = skep_binder_join_subquery(binder, plan, &subqueries.items[i], values);
    for (uint32_t i = 0; i < after.n; i++)
        after.items[i] = skep_binder_substitute(binder, after.items[i], values);
    return skep_binder_filter(binder, plan, after);
}
