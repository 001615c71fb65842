/* Folds constants and puts logic in its plainest form. Every rule holds in three-valued logic, so it applies
 * in a select list as well as in a condition. */
#include "exec/expr/evaluator.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

static bool is_null(const SkepExpr *expr) {
    return expr->kind == SKEP_EXPR_CONSTANT && expr->value.is_null;
}

static bool is_boolean(const SkepExpr *expr, bool value) {
    return expr->kind == SKEP_EXPR_CONSTANT && !expr->value.is_null && (expr->value.integer != 0) == value;
}

/* Simplified arguments that use no columns are constants, unless a constant cannot hold them. */
static bool has_constant_arguments(const SkepExpr *expr) {
    for (uint32_t i = 0; i < expr->n_args; i++) {
        const SkepExpr *arg = expr->args[i];
        if (arg->kind != SKEP_EXPR_CONSTANT &&
            !(skep_type_is_nested(arg->type) && has_constant_arguments(arg)))
            return false;
    }
    return expr->kind != SKEP_EXPR_COLUMN;
}

/* NULL if it is not constant. One that fails is left to fail when, and if, a row reaches it. */
static const SkepExpr *fold(SkepOptimizer *optimizer, const SkepExpr *expr) {
    SkepValue value;
    if ((expr->flags & (SKEP_FN_VOLATILE | SKEP_FN_UNBOUNDED)) || skep_type_is_nested(expr->type) ||
        !has_constant_arguments(expr) ||
        !skep_expr_evaluate(optimizer->arena, expr, optimizer->context->environment, &value, NULL))
        return NULL;
    return skep_expr_constant(optimizer->arena, expr->type, value);
}

static const SkepExpr *simplify_logic(SkepOptimizer *optimizer, SkepExprKind kind, SkepExprList operands);

static const SkepExpr *negate(SkepOptimizer *optimizer, const SkepExpr *expr) {
    static const SkepComparison opposites[] = {
        [SKEP_COMPARE_EQ] = SKEP_COMPARE_NE, [SKEP_COMPARE_NE] = SKEP_COMPARE_EQ,
        [SKEP_COMPARE_LT] = SKEP_COMPARE_GE, [SKEP_COMPARE_LE] = SKEP_COMPARE_GT,
        [SKEP_COMPARE_GT] = SKEP_COMPARE_LE, [SKEP_COMPARE_GE] = SKEP_COMPARE_LT,
    };
    if (expr->kind == SKEP_EXPR_CONSTANT)
        return is_null(expr) ? expr : skep_expr_boolean(optimizer->arena, !expr->value.integer);
    if (expr->kind == SKEP_EXPR_NOT)
        return expr->args[0];
    /* Floating point is left alone, for the sake of NaN. */
    if (expr->kind == SKEP_EXPR_COMPARE && expr->comparison != SKEP_COMPARE_NOT_DISTINCT &&
        expr->args[0]->type->phys != SKEP_PHYS_F64)
        return skep_expr_compare(optimizer->arena, opposites[expr->comparison], expr->args[0], expr->args[1]);
    if (expr->kind != SKEP_EXPR_AND && expr->kind != SKEP_EXPR_OR)
        return skep_expr_new(optimizer->arena, SKEP_EXPR_NOT, skep_type(SKEP_TYPE_BOOLEAN), 1, &expr);
    SkepExprList operands = {0};
    for (uint32_t i = 0; i < expr->n_args; i++)
        skep_exprs_add(optimizer, &operands, negate(optimizer, expr->args[i]));
    return simplify_logic(optimizer, expr->kind == SKEP_EXPR_AND ? SKEP_EXPR_OR : SKEP_EXPR_AND, operands);
}

/* The test `x IN (...)` or `x = constant` that an operand of an OR is, or that one of an AND denies. */
static const SkepExpr *membership_test(SkepExprKind kind, const SkepExpr *expr) {
    if (skep_expr_is_pinned(expr))
        return NULL;
    if (expr->kind == SKEP_EXPR_COMPARE) {
        SkepComparison wanted = kind == SKEP_EXPR_OR ? SKEP_COMPARE_EQ : SKEP_COMPARE_NE;
        bool fits = expr->comparison == wanted && expr->args[1]->kind == SKEP_EXPR_CONSTANT;
        return fits && !skep_type_is_nested(expr->args[0]->type) ? expr : NULL;
    }
    if (kind == SKEP_EXPR_AND)
        expr = expr->kind == SKEP_EXPR_NOT ? expr->args[0] : NULL;
    return expr && expr->kind == SKEP_EXPR_IN ? expr : NULL;
}

/* x = 1 OR x = 2 becomes x IN (1, 2), and x <> 1 AND x <> 2 its negation. */
static void merge_membership_tests(SkepOptimizer *optimizer, SkepExprKind kind, SkepExprList *operands) {
    g_autoptr(GHashTable) by_subject = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    SkepExprList *merged = skep_arena_new0(optimizer->arena, SkepExprList, operands->n);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < operands->n; i++) {
        const SkepExpr *test = membership_test(kind, operands->items[i]);
        SkepExprList *args = test ? g_hash_table_lookup(by_subject, test->args[0]) : NULL;
        if (!args) {
            args = &merged[n_kept];
            operands->items[n_kept++] = operands->items[i];
            if (!test)
                continue;
            g_hash_table_insert(by_subject, (void *)test->args[0], args);
        }
        for (uint32_t a = args->n > 0; a < test->n_args; a++)
            skep_exprs_add(optimizer, args, test->args[a]);
    }
    operands->n = n_kept;
    for (uint32_t i = 0; i < n_kept; i++) {
        if (merged[i].n <= 2)
            continue;
        const SkepExpr *in = skep_expr_new(optimizer->arena, SKEP_EXPR_IN, skep_type(SKEP_TYPE_BOOLEAN),
                                           merged[i].n, merged[i].items);
        operands->items[i] = kind == SKEP_EXPR_OR ? in : negate(optimizer, in);
    }
}

static SkepExprList conjuncts_of(SkepOptimizer *optimizer, const SkepExpr *expr) {
    SkepExprList conjuncts = {0};
    skep_exprs_add_operands(optimizer, &conjuncts, SKEP_EXPR_AND, expr);
    return conjuncts;
}

/* (a AND b) OR (a AND c) becomes a AND (b OR c), which can uncover a join key. NULL if nothing is common. */
static const SkepExpr *factor_disjunction(SkepOptimizer *optimizer, SkepExprList branches) {
    g_autoptr(GHashTable) counts = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    SkepExprList first = conjuncts_of(optimizer, branches.items[0]), common = {0};
    uint32_t *n_branches_with = skep_arena_new0(optimizer->arena, uint32_t, first.n);
    for (uint32_t i = 0; i < first.n; i++)
        g_hash_table_insert(counts, (void *)first.items[i], &n_branches_with[i]);
    for (uint32_t b = 0; b < branches.n; b++) {
        if (skep_expr_is_pinned(branches.items[b]))
            return NULL;
        SkepExprList conjuncts = conjuncts_of(optimizer, branches.items[b]);
        for (uint32_t i = 0; i < conjuncts.n; i++) {
            uint32_t *count = g_hash_table_lookup(counts, conjuncts.items[i]);
            if (count && *count == b)
                ++*count;
        }
    }
    for (uint32_t i = 0; i < first.n; i++)
        if (n_branches_with[i] == branches.n)
            skep_exprs_add(optimizer, &common, first.items[i]);
    if (common.n == 0)
        return NULL;

    for (uint32_t b = 0; b < branches.n; b++) {
        SkepExprList conjuncts = conjuncts_of(optimizer, branches.items[b]), rest = {0};
        for (uint32_t i = 0; i < conjuncts.n; i++) {
            const uint32_t *count = g_hash_table_lookup(counts, conjuncts.items[i]);
            if (!count || *count < branches.n)
                skep_exprs_add(optimizer, &rest, conjuncts.items[i]);
        }
        branches.items[b] = skep_expr_logic(optimizer, SKEP_EXPR_AND, rest);
    }
    skep_exprs_add(optimizer, &common, simplify_logic(optimizer, SKEP_EXPR_OR, branches));
    return simplify_logic(optimizer, SKEP_EXPR_AND, common);
}

/* An AND or OR of operands that are simple already. */
static const SkepExpr *simplify_logic(SkepOptimizer *optimizer, SkepExprKind kind, SkepExprList operands) {
    bool deciding = kind == SKEP_EXPR_OR;
    SkepExprList kept = {0};
    for (uint32_t i = 0; i < operands.n; i++) {
        if (is_boolean(operands.items[i], deciding))
            return operands.items[i];
        if (!is_boolean(operands.items[i], !deciding))
            skep_exprs_add_operands(optimizer, &kept, kind, operands.items[i]);
    }
    skep_exprs_drop_repeats(&kept);
    if (kept.n > 1)
        merge_membership_tests(optimizer, kind, &kept);
    const SkepExpr *factored =
        kind == SKEP_EXPR_OR && kept.n > 1 ? factor_disjunction(optimizer, kept) : NULL;
    return factored ? factored : skep_expr_logic(optimizer, kind, kept);
}

/* A CASE or COALESCE over the arguments that can still matter. */
static const SkepExpr *rebuild_choice(SkepOptimizer *optimizer, const SkepExpr *expr, SkepExprList args) {
    if (args.n == 1)
        return skep_simplify(optimizer, skep_expr_cast(optimizer->arena, args.items[0], expr->type));
    return skep_expr_new(optimizer->arena, expr->kind, expr->type, args.n, args.items);
}

static const SkepExpr *simplify_case(SkepOptimizer *optimizer, const SkepExpr *expr) {
    SkepExprList args = {0};
    uint32_t i = 0;
    for (; i + 1 < expr->n_args && !is_boolean(expr->args[i], true); i += 2)
        if (expr->args[i]->kind != SKEP_EXPR_CONSTANT) {
            skep_exprs_add(optimizer, &args, expr->args[i]);
            skep_exprs_add(optimizer, &args, expr->args[i + 1]);
        }
    skep_exprs_add(optimizer, &args, expr->args[MIN(i + 1, expr->n_args - 1)]);
    return args.n == expr->n_args ? expr : rebuild_choice(optimizer, expr, args);
}

static const SkepExpr *simplify_coalesce(SkepOptimizer *optimizer, const SkepExpr *expr) {
    SkepExprList args = {0};
    for (uint32_t i = 0; i < expr->n_args; i++) {
        if (is_null(expr->args[i]) && i + 1 < expr->n_args)
            continue;
        skep_exprs_add(optimizer, &args, expr->args[i]);
        if (expr->args[i]->kind == SKEP_EXPR_CONSTANT)
            break;
    }
    return args.n == expr->n_args ? expr : rebuild_choice(optimizer, expr, args);
}

static bool has_null_argument(const SkepExpr *expr) {
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (is_null(expr->args[i]))
            return true;
    return false;
}

static const SkepExpr *simplify_comparison(SkepOptimizer *optimizer, const SkepExpr *expr) {
    const SkepExpr *left = expr->args[0], *right = expr->args[1];
    if (has_null_argument(expr) && !skep_expr_is_pinned(expr)) {
        if (expr->comparison != SKEP_COMPARE_NOT_DISTINCT)
            return skep_expr_null(optimizer->arena, expr->type);
        return skep_expr_new(optimizer->arena, SKEP_EXPR_IS_NULL, expr->type, 1,
                             is_null(left) ? &right : &left);
    }
    if (left->kind == SKEP_EXPR_CONSTANT && right->kind != SKEP_EXPR_CONSTANT)
        return skep_expr_compare(optimizer->arena, skep_comparison_mirror(expr->comparison), right, left);
    return expr;
}

const SkepExpr *skep_simplify(SkepOptimizer *optimizer, const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_COLUMN || expr->kind == SKEP_EXPR_CONSTANT)
        return expr;
    SkepExprList args = {0};
    if (expr->kind == SKEP_EXPR_AND || expr->kind == SKEP_EXPR_OR) {
        /* Flattened first, so that a long chain is not rebuilt at each link. */
        skep_exprs_add_operands(optimizer, &args, expr->kind, expr);
        for (uint32_t i = 0; i < args.n; i++)
            args.items[i] = skep_simplify(optimizer, args.items[i]);
        return simplify_logic(optimizer, expr->kind, args);
    }
    for (uint32_t i = 0; i < expr->n_args; i++) {
        const SkepExpr *arg = skep_simplify(optimizer, expr->args[i]);
        if (arg == expr->args[i])
            continue;
        if (!args.items)
            args.items = skep_arena_copy(optimizer->arena, expr->args, expr->n_args * sizeof(void *));
        args.items[i] = arg;
    }
    if (args.items)
        expr = skep_expr_with_args(optimizer->arena, expr, args.items);
    const SkepExpr *constant = fold(optimizer, expr);
    if (constant)
        return constant;

    switch (expr->kind) {
    case SKEP_EXPR_NOT:
        return negate(optimizer, expr->args[0]);
    case SKEP_EXPR_COMPARE:
        return simplify_comparison(optimizer, expr);
    case SKEP_EXPR_IN:
        if (expr->n_args != 2)
            return expr;
        return simplify_comparison(
            optimizer, skep_expr_compare(optimizer->arena, SKEP_COMPARE_EQ, expr->args[0], expr->args[1]));
    case SKEP_EXPR_CASE:
        return simplify_case(optimizer, expr);
    case SKEP_EXPR_COALESCE:
        return simplify_coalesce(optimizer, expr);
    case SKEP_EXPR_CALL:
        if ((expr->function->flags & SKEP_FN_NULL_IF_ANY_NULL) && !skep_expr_is_pinned(expr) &&
            has_null_argument(expr))
            return skep_expr_null(optimizer->arena, expr->type);
        return expr;
    default:
        return expr;
    }
}

static void simplify_slot(const SkepExpr **slot, void *optimizer) {
    *slot = skep_simplify(optimizer, *slot);
}

static SkepExprList split_conjuncts(SkepOptimizer *optimizer, SkepExprList whole) {
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < whole.n; i++)
        if (!is_boolean(whole.items[i], true))
            skep_exprs_add_operands(optimizer, &conjuncts, SKEP_EXPR_AND, whole.items[i]);
    if (conjuncts.n > 1)
        merge_membership_tests(optimizer, SKEP_EXPR_AND, &conjuncts);
    return conjuncts;
}

static SkepPlan *simplify_node(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    skep_node_visit_exprs(node, simplify_slot, optimizer);
    if (node->kind == SKEP_PLAN_FILTER) {
        SkepExprList whole = {node->filter.n_conjuncts, node->filter.conjuncts};
        return skep_filter_new(optimizer, node->children[0], split_conjuncts(optimizer, whole));
    }
    if (node->kind == SKEP_PLAN_JOIN && !node->join.null_aware)
        skep_join_set_condition(optimizer, node,
                                split_conjuncts(optimizer, skep_join_condition(optimizer, node)));
    return node;
}

void skep_simplify_expressions(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, simplify_node, NULL);
}
