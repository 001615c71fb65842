/* The view's relations are paired with the query's, and its expressions restated over the query's columns.
 * From then on, expressions are compared in a canonical form, in which one column stands for all that are
 * known to equal it. */
#include "planner/optimizer/view_answer.h"

#include "planner/optimizer/aggregation.h"
#include "planner/optimizer/implication.h"
#include "planner/optimizer/join.h"

/* A table that is joined to itself can be paired in many ways. */
#define MAX_PAIRINGS 120
/* Plus its own id, it names a column of the view's block that the query does not have. */
#define FOREIGN_COLUMN (UINT32_MAX / 2)
/* What a sum adds to the precision of a DECIMAL, if there is room. */

typedef struct {
    SkepOptimizer *optimizer;
    SkepArena *arena;
    const SkepSelectBlock *query, *view;
    SkepPlan *rows;
    bool has_parts;
    uint32_t *partners; /* for each relation of the view, the query's */
    uint32_t n_pairings;
    SkepViewAnswer *answer;

    /* For one pairing. The first three are keyed by a column's id. */
    GHashTable *translation;  /* from the view's block to the query's */
    GHashTable *query_equals; /* towards the column that stands for it, in the rows that the query keeps */
    GHashTable *view_equals;  /* the same in the rows that the view keeps */
    GHashTable *available;    /* from a canonical expression to the column that holds it */
    GHashTable *used;         /* the columns of that table that have been needed */
} Matcher;

/* Canonical forms */

static const SkepExpr *translated_column(const SkepExpr *column, void *data) {
    const Matcher *matcher = data;
    const SkepColumnId *own = g_hash_table_lookup(matcher->translation, GUINT_TO_POINTER(column->column));
    return skep_expr_column(matcher->arena, own ? *own : FOREIGN_COLUMN + column->column, column->type);
}

static const SkepExpr *translate(Matcher *matcher, const SkepExpr *expr) {
    return skep_expr_substitute(matcher->arena, expr, translated_column, matcher);
}

static void pair_columns(Matcher *matcher, const SkepBlockRelation *of_view,
                         const SkepBlockRelation *of_query) {
    g_autoptr(GHashTable) by_digest = g_hash_table_new(skep_digest_hash, skep_digest_equal);
    for (uint32_t i = 0; i < of_query->node->n_outputs; i++)
        g_hash_table_insert(by_digest, &of_query->columns[i], &of_query->node->outputs[i]);
    for (uint32_t i = 0; i < of_view->node->n_outputs; i++) {
        SkepColumnId *column = g_hash_table_lookup(by_digest, &of_view->columns[i]);
        if (column)
            g_hash_table_insert(matcher->translation, GUINT_TO_POINTER(of_view->node->outputs[i]), column);
    }
}

static const SkepExpr *representative(GHashTable *equals, const SkepExpr *column) {
    for (const SkepExpr *next; (next = g_hash_table_lookup(equals, GUINT_TO_POINTER(column->column)));)
        column = next;
    return column;
}

static void make_equal(GHashTable *equals, const SkepExpr *a, const SkepExpr *b) {
    a = representative(equals, a);
    b = representative(equals, b);
    if (a->column != b->column)
        g_hash_table_insert(equals, GUINT_TO_POINTER(a->column), (void *)b);
}

/* Only where equal values are the same in every way, which the two zeros of a double are not. */
static void find_equals(GHashTable *equals, SkepExprList conjuncts) {
    g_autoptr(GHashTable) by_constant = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    for (uint32_t i = 0; i < conjuncts.n; i++) {
        const SkepExpr *expr = conjuncts.items[i];
        if (expr->kind != SKEP_EXPR_COMPARE || expr->comparison != SKEP_COMPARE_EQ)
            continue;
        const SkepExpr *left = expr->args[0], *right = expr->args[1];
        if (left->kind != SKEP_EXPR_COLUMN || left->type->phys == SKEP_PHYS_F64 ||
            skep_type_is_nested(left->type))
            continue;
        if (right->kind == SKEP_EXPR_CONSTANT) {
            const SkepExpr *earlier = g_hash_table_lookup(by_constant, right);
            g_hash_table_insert(by_constant, (void *)right, (void *)left);
            right = earlier;
        }
        if (right && right->kind == SKEP_EXPR_COLUMN && right->type == left->type)
            make_equal(equals, left, right);
    }
}

static bool commutes(const SkepExpr *expr) {
    return expr->kind == SKEP_EXPR_CALL && expr->n_args == 2 &&
           (g_str_equal(expr->function->name, "+") || g_str_equal(expr->function->name, "*")) &&
           skep_type_is_numeric(expr->type);
}

static const SkepExpr *canonical(const Matcher *matcher, GHashTable *equals, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_COLUMN)
        return representative(equals, expr);
    const SkepExpr **args = skep_arena_new0(matcher->arena, const SkepExpr *, expr->n_args);
    for (uint32_t i = 0; i < expr->n_args; i++)
        args[i] = canonical(matcher, equals, expr->args[i]);
    if (expr->kind == SKEP_EXPR_COMPARE && args[1]->kind != SKEP_EXPR_CONSTANT &&
        args[0]->hash > args[1]->hash)
        return skep_expr_compare(matcher->arena, skep_comparison_mirror(expr->comparison), args[1], args[0]);
    if (commutes(expr) && args[0]->hash > args[1]->hash)
        return skep_expr_with_args(matcher->arena, expr, (const SkepExpr *[]){args[1], args[0]});
    return expr->n_args ? skep_expr_with_args(matcher->arena, expr, args) : expr;
}

static SkepExprList all_canonical(const Matcher *matcher, GHashTable *equals, SkepExprList exprs) {
    SkepExprList list = {0};
    for (uint32_t i = 0; i < exprs.n; i++)
        skep_exprs_add(matcher->optimizer, &list, canonical(matcher, equals, exprs.items[i]));
    return list;
}

static const SkepExpr *in_view(Matcher *matcher, const SkepExpr *of_view) {
    return canonical(matcher, matcher->view_equals, translate(matcher, of_view));
}

/* A canonical expression over the columns that `available` offers, or NULL. */
static const SkepExpr *compute(Matcher *matcher, GHashTable *available, const SkepExpr *expr) {
    const SkepExpr *column = expr->kind == SKEP_EXPR_CONSTANT ? expr : g_hash_table_lookup(available, expr);
    if (column && column->kind == SKEP_EXPR_COLUMN)
        g_hash_table_add(matcher->used, GUINT_TO_POINTER(column->column));
    if (column || expr->kind == SKEP_EXPR_COLUMN)
        return column;
    const SkepExpr **args = skep_arena_new0(matcher->arena, const SkepExpr *, expr->n_args);
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (!(args[i] = compute(matcher, available, expr->args[i])))
            return NULL;
    return skep_expr_with_args(matcher->arena, expr, args);
}

static const SkepExpr *restate(Matcher *matcher, GHashTable *available, const SkepExpr *of_query) {
    return compute(matcher, available, canonical(matcher, matcher->view_equals, of_query));
}

static bool holds_doubles(const SkepType *type) {
    bool found = type->phys == SKEP_PHYS_F64;
    for (uint32_t i = 0; !found && skep_type_is_nested(type) && i < type->n_children; i++)
        found = holds_doubles(type->children[i]);
    return found;
}

static bool is_view_key(Matcher *matcher, const SkepExpr *expr) {
    for (uint32_t i = 0; i < matcher->view->keys.n; i++)
        if (skep_expr_equal(expr, in_view(matcher, matcher->view->keys.items[i])))
            return true;
    return false;
}

/* The two zeros of a double are one group of the view, but a function of that key may tell them apart. */
static bool splits_groups(Matcher *matcher, const SkepExpr *expr) {
    bool only_compares =
        expr->kind == SKEP_EXPR_COMPARE || expr->kind == SKEP_EXPR_IN || expr->kind == SKEP_EXPR_IS_NULL;
    bool splits = false;
    for (uint32_t i = 0; !splits && i < expr->n_args; i++)
        splits =
            (!only_compares && holds_doubles(expr->args[i]->type) && is_view_key(matcher, expr->args[i])) ||
            splits_groups(matcher, expr->args[i]);
    return splits && !is_view_key(matcher, expr);
}

/* For a canonical expression over the rows that the query groups: the same over the view's, or NULL. */
static const SkepExpr *compute_per_row(Matcher *matcher, const SkepExpr *expr) {
    return splits_groups(matcher, expr) ? NULL : compute(matcher, matcher->available, expr);
}

/* Rows */

static void offer_columns(Matcher *matcher) {
    SkepOptimizer *optimizer = matcher->optimizer;
    SkepExprList stored = skep_columns_of(optimizer, matcher->rows);
    for (uint32_t i = stored.n; i-- > 0;)
        g_hash_table_insert(matcher->available, (void *)in_view(matcher, matcher->view->outputs.items[i]),
                            (void *)stored.items[i]);
    for (uint32_t r = 0; r < matcher->query->n_relations; r++) {
        if (matcher->answer->is_replaced[r])
            continue;
        SkepExprList columns = skep_columns_of(optimizer, matcher->query->relations[r].node);
        for (uint32_t i = 0; i < columns.n; i++)
            g_hash_table_add(matcher->available, (void *)columns.items[i]);
    }
}

/* Whether a scan that stays in the plan tests it already. */
static bool is_still_tested(const Matcher *matcher, const SkepExpr *conjunct) {
    for (uint32_t r = 0; r < matcher->query->n_relations; r++) {
        const SkepPlan *node = matcher->query->relations[r].node;
        for (uint32_t i = 0; !matcher->answer->is_replaced[r] && node->kind == SKEP_PLAN_SCAN &&
                             i < node->scan.condition.n_conjuncts;
             i++)
            if (node->scan.condition.conjuncts[i] == conjunct)
                return true;
    }
    return false;
}

/* Finds the query's conjuncts that the view has not applied. One that its columns cannot express must follow
 * from the others, as do those that the optimizer has derived. */
static bool find_residue(Matcher *matcher, SkepExprList applied, SkepExprList *residue) {
    SkepExprList own = all_canonical(matcher, matcher->view_equals, applied), lost = {0};
    for (uint32_t i = 0; i < matcher->query->conjuncts.n; i++) {
        const SkepExpr *conjunct = matcher->query->conjuncts.items[i];
        const SkepExpr *wanted = canonical(matcher, matcher->view_equals, conjunct);
        if (skep_exprs_imply(own, wanted))
            continue;
        const SkepExpr *computed = compute_per_row(matcher, wanted);
        if (computed && !is_still_tested(matcher, conjunct))
            skep_exprs_add(matcher->optimizer, residue, computed);
        skep_exprs_add(matcher->optimizer, computed ? &applied : &lost, conjunct);
    }
    g_autoptr(GHashTable) equals = g_hash_table_new(NULL, NULL);
    find_equals(equals, applied);
    applied = all_canonical(matcher, equals, applied);
    for (uint32_t i = 0; i < lost.n; i++)
        if (!skep_exprs_imply(applied, canonical(matcher, equals, lost.items[i])))
            return false;
    return true;
}

/* Joins the other relations on. Pushing predicates will give the joins their keys. */
static SkepPlan *join_rest(const Matcher *matcher, SkepExprList residue) {
    SkepOptimizer *optimizer = matcher->optimizer;
    SkepPlan *plan = matcher->rows;
    SkepColumnIndex stored = skep_index_outputs(optimizer, plan);
    SkepExprList own = {0}, rest = {0};
    for (uint32_t i = 0; i < residue.n; i++) {
        bool is_own =
            plan->kind == SKEP_PLAN_SCAN && skep_expr_uses(residue.items[i], &stored) == SKEP_USES_INSIDE;
        skep_exprs_add(optimizer, is_own ? &own : &rest, residue.items[i]);
    }
    if (plan->kind == SKEP_PLAN_SCAN)
        plan->scan.condition = (SkepCondition){.n_conjuncts = own.n, .conjuncts = own.items};
    for (uint32_t r = 0; r < matcher->query->n_relations; r++) {
        if (matcher->answer->is_replaced[r])
            continue;
        plan = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2,
                             (SkepPlan *[]){plan, matcher->query->relations[r].node});
        skep_node_refresh_outputs(optimizer, plan);
    }
    return skep_filter_new(optimizer, plan, rest);
}

/* Ends the answer with the query's HAVING and outputs. */
static bool finish(Matcher *matcher, GHashTable *available, SkepPlan *plan) {
    const SkepSelectBlock *query = matcher->query;
    SkepExprList having = {0};
    for (uint32_t i = 0; i < query->having.n; i++) {
        skep_exprs_add(matcher->optimizer, &having, restate(matcher, available, query->having.items[i]));
        if (!having.items[i])
            return false;
    }
    for (uint32_t i = 0; i < query->outputs.n; i++)
        if (!(matcher->answer->outputs[i] = restate(matcher, available, query->outputs.items[i])))
            return false;
    matcher->answer->plan = skep_filter_new(matcher->optimizer, plan, having);
    return true;
}

/* Groups */

/* The column of the view's block that has the result of the same call, or NULL. */
static const SkepExpr *same_call(Matcher *matcher, const SkepAggregateCall *call) {
    const SkepExpr *arg = call->arg ? canonical(matcher, matcher->view_equals, call->arg) : NULL;
    for (uint32_t i = 0; i < matcher->view->results.n; i++) {
        const SkepAggregateCall *own = &matcher->view->calls[i];
        if (own->function == call->function && own->distinct == call->distinct &&
            own->result_type == call->result_type &&
            (arg && own->arg ? skep_expr_equal(arg, in_view(matcher, own->arg)) : !arg && !own->arg))
            return translate(matcher, matcher->view->results.items[i]);
    }
    return NULL;
}

static bool has_same_groups(Matcher *matcher) {
    const SkepSelectBlock *query = matcher->query, *view = matcher->view;
    g_autoptr(GHashTable) asked = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    g_autoptr(GHashTable) stored = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    for (uint32_t i = 0; i < query->keys.n; i++)
        g_hash_table_add(asked, (void *)canonical(matcher, matcher->view_equals, query->keys.items[i]));
    for (uint32_t i = 0; i < view->keys.n; i++) {
        const SkepExpr *key = in_view(matcher, view->keys.items[i]);
        if (!g_hash_table_contains(asked, key))
            return false;
        g_hash_table_add(stored, (void *)key);
    }
    return g_hash_table_size(asked) == g_hash_table_size(stored) && !matcher->has_parts &&
           query->n_relations == view->n_relations;
}

/* Each row of the view is a group of the query. */
static bool answer_by_rows(Matcher *matcher, SkepPlan *plan) {
    const SkepSelectBlock *query = matcher->query;
    for (uint32_t i = 0; i < query->results.n; i++) {
        const SkepExpr *own = same_call(matcher, &query->calls[i]);
        if (own)
            make_equal(matcher->view_equals, query->results.items[i], own);
    }
    bool is_answered = finish(matcher, matcher->available, plan);
    for (uint32_t i = 0; i < query->results.n; i++)
        g_hash_table_remove(matcher->view_equals, GUINT_TO_POINTER(query->results.items[i]->column));
    return is_answered;
}

static const SkepExpr *stored_part(Matcher *matcher, const SkepAggregateCall *call) {
    const SkepExpr *own = (skep_call_rolls_up(call) || skep_is_tight_sum(call)) && !call->distinct
                              ? same_call(matcher, call)
                              : NULL;
    return own ? compute(matcher, matcher->available, own) : NULL;
}

/* count(x), where x is the same throughout each of the view's groups. */
static const SkepExpr *count_of_key(Matcher *matcher, const SkepExpr *key) {
    SkepAggregateCall all = skep_aggregate_call(matcher->optimizer, "count", NULL);
    const SkepExpr *n_rows = stored_part(matcher, &all);
    if (!n_rows)
        return NULL;
    const SkepExpr *args[] = {
        skep_expr_new(matcher->arena, SKEP_EXPR_IS_NULL, skep_type(SKEP_TYPE_BOOLEAN), 1, &key),
        skep_expr_null(matcher->arena, n_rows->type), n_rows};
    return skep_expr_new(matcher->arena, SKEP_EXPR_CASE, n_rows->type, G_N_ELEMENTS(args), args);
}

static const SkepExpr *add_call(Matcher *matcher, SkepAggregation *aggregation, SkepAggregateCall call) {
    const SkepSelectBlock *view = matcher->view;
    const SkepExpr *part = stored_part(matcher, &call);
    const SkepExpr *arg = !part && call.arg
                              ? compute_per_row(matcher, canonical(matcher, matcher->view_equals, call.arg))
                              : NULL;
    matcher->answer->adds_tight_sums |= part && skep_is_tight_sum(&call);
    if (view->is_grouped && arg && skep_call_is(&call, "count") && !call.distinct)
        part = count_of_key(matcher, arg);
    if (part)
        return skep_aggregation_roll_up(aggregation, &call, part);
    /* A view without keys has a row even if its tables have none. */
    bool sees_enough = !view->is_grouped || (call.function->ignores_duplicates && view->keys.n);
    if (!sees_enough || (call.arg && !arg))
        return NULL;
    call.arg = arg;
    return skep_aggregation_add_call(aggregation, call);
}

static bool answer_by_grouping(Matcher *matcher, SkepPlan *plan) {
    const SkepSelectBlock *query = matcher->query;
    g_autoptr(GHashTable) grouped = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    SkepAggregation aggregation = {.optimizer = matcher->optimizer};
    for (uint32_t i = 0; i < query->keys.n; i++) {
        const SkepExpr *key = canonical(matcher, matcher->view_equals, query->keys.items[i]);
        const SkepExpr *computed = compute_per_row(matcher, key);
        if (!computed)
            return false;
        if (!g_hash_table_contains(grouped, key))
            g_hash_table_insert(grouped, (void *)key,
                                (void *)skep_aggregation_add_new_key(&aggregation, computed));
    }
    for (uint32_t i = 0; i < query->results.n; i++) {
        const SkepExpr *result = add_call(matcher, &aggregation, query->calls[i]);
        if (!result)
            return false;
        g_hash_table_insert(grouped, (void *)query->results.items[i], (void *)result);
    }
    return finish(matcher, grouped, skep_aggregation_finish(&aggregation, plan));
}

/* Pairings */

static bool answer(Matcher *matcher) {
    const SkepSelectBlock *query = matcher->query, *view = matcher->view;
    SkepExprList applied = {0}, residue = {0};
    for (uint32_t i = 0; i < view->conjuncts.n; i++)
        skep_exprs_add(matcher->optimizer, &applied, translate(matcher, view->conjuncts.items[i]));
    find_equals(matcher->query_equals, query->conjuncts);
    SkepExprList premises = all_canonical(matcher, matcher->query_equals, query->conjuncts);
    for (uint32_t i = 0; i < applied.n; i++)
        if (!skep_exprs_imply(premises, canonical(matcher, matcher->query_equals, applied.items[i])))
            return false;
    find_equals(matcher->view_equals, applied);
    offer_columns(matcher);
    if (!find_residue(matcher, applied, &residue))
        return false;
    if (view->is_grouped && !view->keys.n &&
        (query->keys.n || residue.n || query->n_relations > view->n_relations))
        return false;
    SkepPlan *plan = join_rest(matcher, residue);
    if (!query->is_grouped)
        return finish(matcher, matcher->available, plan);
    return (view->is_grouped && has_same_groups(matcher) && answer_by_rows(matcher, plan)) ||
           answer_by_grouping(matcher, plan);
}

static bool try_pairing(Matcher *matcher) {
    g_autoptr(GHashTable) translation = matcher->translation = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) query_equals = matcher->query_equals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) view_equals = matcher->view_equals = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) available = matcher->available = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    g_autoptr(GHashTable) used = matcher->used = g_hash_table_new(NULL, NULL);
    for (uint32_t r = 0; r < matcher->view->n_relations; r++)
        pair_columns(matcher, &matcher->view->relations[r], &matcher->query->relations[matcher->partners[r]]);
    if (!answer(matcher))
        return false;
    for (uint32_t i = 0; i < matcher->rows->n_outputs; i++)
        matcher->answer->n_columns_used +=
            g_hash_table_contains(used, GUINT_TO_POINTER(matcher->rows->outputs[i]));
    return true;
}

static bool pair_from(Matcher *matcher, uint32_t next) {
    if (next == matcher->view->n_relations)
        return ++matcher->n_pairings <= MAX_PAIRINGS && try_pairing(matcher);
    const SkepBlockRelation *own = &matcher->view->relations[next];
    bool *is_replaced = matcher->answer->is_replaced, has_partner = false;
    for (uint32_t r = 0; r < matcher->query->n_relations && matcher->n_pairings < MAX_PAIRINGS; r++) {
        const SkepBlockRelation *other = &matcher->query->relations[r];
        if (is_replaced[r] || !own->has_digest || !other->has_digest ||
            !skep_digest_equal(&own->digest, &other->digest))
            continue;
        matcher->partners[next] = r;
        is_replaced[r] = has_partner = true;
        if (pair_from(matcher, next + 1))
            return true;
        is_replaced[r] = false;
    }
    if (!has_partner) /* nor will it have in any other pairing */
        matcher->n_pairings = MAX_PAIRINGS;
    return false;
}

bool skep_answer_from_view(SkepOptimizer *optimizer, const SkepSelectBlock *query,
                           const SkepSelectBlock *view, SkepPlan *rows, bool has_parts, SkepViewAnswer *out) {
    SkepArena *arena = optimizer->arena;
    *out = (SkepViewAnswer){.outputs = skep_arena_new0(arena, const SkepExpr *, query->outputs.n),
                            .is_replaced = skep_arena_new0(arena, bool, query->n_relations)};
    Matcher matcher = {.optimizer = optimizer,
                       .arena = arena,
                       .query = query,
                       .view = view,
                       .rows = rows,
                       .has_parts = has_parts,
                       .partners = skep_arena_new0(arena, uint32_t, view->n_relations),
                       .answer = out};
    return (query->is_grouped || !view->is_grouped) && !view->having.n && pair_from(&matcher, 0);
}
