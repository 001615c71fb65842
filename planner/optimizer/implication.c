/* Logic is taken apart, and tests of one value against constants are compared as sets of values. */
#include "planner/optimizer/implication.h"

#include "exec/plan/equalities.h"

#include <math.h>

/* Taking logic apart may need exponential time. */
#define MAX_STEPS 200000

/* A comparison with a constant, or an IN. */
typedef struct {
    const SkepExpr *subject;
    SkepComparison comparison; /* EQ for an IN, and NE for a NOT IN */
    uint32_t n_constants;
    const SkepExpr *const *constants;
} Test;

static bool as_test(const SkepExpr *expr, Test *test) {
    bool is_negated = expr->kind == SKEP_EXPR_NOT;
    expr = is_negated ? expr->args[0] : expr;
    if (expr->kind != SKEP_EXPR_IN &&
        (is_negated || expr->kind != SKEP_EXPR_COMPARE || expr->comparison == SKEP_COMPARE_NOT_DISTINCT))
        return false;
    *test = (Test){.subject = skep_expr_unwiden(expr->args[0]),
                   .comparison = is_negated                   ? SKEP_COMPARE_NE
                                 : expr->kind == SKEP_EXPR_IN ? SKEP_COMPARE_EQ
                                                              : expr->comparison,
                   .n_constants = expr->n_args - 1,
                   .constants = expr->args + 1};
    for (uint32_t i = 0; i < test->n_constants; i++) {
        const SkepExpr *constant = test->constants[i];
        if (constant->kind != SKEP_EXPR_CONSTANT || constant->value.is_null ||
            (constant->type->phys == SKEP_PHYS_F64 && isnan(constant->value.real)))
            return false;
    }
    return true;
}

static int order_of(const SkepExpr *a, const SkepExpr *b) {
    return skep_value_compare(a->type, &a->value, &b->value);
}

static bool holds(SkepComparison comparison, int order) {
    const bool by_comparison[] = {[SKEP_COMPARE_EQ] = order == 0,
                                  [SKEP_COMPARE_NE] = order != 0,
                                  [SKEP_COMPARE_LT] =
                                      order<0, [SKEP_COMPARE_LE] = order <= 0, [SKEP_COMPARE_GT] = order> 0,
                                  [SKEP_COMPARE_GE] = order >= 0};
    return by_comparison[comparison];
}

static bool passes(const Test *test, const SkepExpr *value, int64_t *n_steps) {
    bool needs_all = test->comparison == SKEP_COMPARE_NE;
    *n_steps += test->n_constants;
    for (uint32_t i = 0; i < test->n_constants; i++)
        if (holds(test->comparison, order_of(value, test->constants[i])) != needs_all)
            return !needs_all;
    return needs_all;
}

/* 1 for a test that large values pass, -1 for one that small values pass, else 0. */
static int direction_of(SkepComparison comparison) {
    return (comparison == SKEP_COMPARE_GT || comparison == SKEP_COMPARE_GE) -
           (comparison == SKEP_COMPARE_LT || comparison == SKEP_COMPARE_LE);
}

static bool is_strict(SkepComparison comparison) {
    return comparison == SKEP_COMPARE_GT || comparison == SKEP_COMPARE_LT;
}

static bool range_implies(const Test *premise, const Test *conclusion) {
    int direction = direction_of(premise->comparison);
    const SkepExpr *own = premise->constants[0], *other = conclusion->constants[0];
    if (!direction || direction != direction_of(conclusion->comparison))
        return false;
    /* Nothing lies between two neighbouring integers. */
    if (is_strict(premise->comparison) && !is_strict(conclusion->comparison) &&
        skep_phys_is_integer(own->type->phys) && own->value.integer + direction == other->value.integer)
        return true;
    int margin = order_of(own, other) * direction;
    return margin > 0 ||
           (margin == 0 && (is_strict(premise->comparison) || !is_strict(conclusion->comparison)));
}

static bool test_implies(const Test *premise, const Test *conclusion, int64_t *n_steps) {
    bool lists_values = premise->comparison == SKEP_COMPARE_EQ;
    if (!lists_values && conclusion->comparison != SKEP_COMPARE_NE)
        return range_implies(premise, conclusion);
    /* All that the one lists must pass the other, or all that the other shuts out must fail the one. */
    const Test *listing = lists_values ? premise : conclusion, *other = lists_values ? conclusion : premise;
    for (uint32_t i = 0; i < listing->n_constants; i++)
        if (*n_steps > MAX_STEPS || passes(other, listing->constants[i], n_steps) != lists_values)
            return false;
    return true;
}

/* The x of `x IS NOT NULL` or `x = x`, or NULL. */
static const SkepExpr *required_value(const SkepExpr *expr) {
    if (expr->kind == SKEP_EXPR_NOT && expr->args[0]->kind == SKEP_EXPR_IS_NULL)
        return expr->args[0]->args[0];
    bool is_reflexive = expr->kind == SKEP_EXPR_COMPARE && expr->comparison == SKEP_COMPARE_EQ &&
                        expr->args[0]->type->phys != SKEP_PHYS_F64 &&
                        !skep_type_is_nested(expr->args[0]->type) &&
                        skep_expr_equal(expr->args[0], expr->args[1]);
    return is_reflexive ? expr->args[0] : NULL;
}

static bool is_null_with(const SkepExpr *expr, const SkepExpr *value) {
    return skep_expr_equal(expr, value) ||
           (expr->kind == SKEP_EXPR_CAST && is_null_with(expr->args[0], value));
}

static bool rejects_null(const SkepExpr *premise, const SkepExpr *value) {
    const SkepExpr *required = required_value(premise);
    if (required)
        return is_null_with(required, value);
    if (premise->kind == SKEP_EXPR_COMPARE && premise->comparison != SKEP_COMPARE_NOT_DISTINCT)
        return is_null_with(premise->args[0], value) || is_null_with(premise->args[1], value);
    Test test;
    return as_test(premise, &test) && is_null_with(test.subject, value);
}

static bool atom_implies(const SkepExpr *premise, const SkepExpr *conclusion, int64_t *n_steps) {
    const SkepExpr *required = required_value(conclusion);
    Test given, wanted;
    if (required)
        return rejects_null(premise, required);
    return as_test(premise, &given) && as_test(conclusion, &wanted) &&
           skep_expr_equal(given.subject, wanted.subject) && test_implies(&given, &wanted, n_steps);
}

static bool implies(const SkepExpr *premise, const SkepExpr *conclusion, int64_t *n_steps) {
    if (++*n_steps > MAX_STEPS)
        return false;
    if (skep_expr_equal(premise, conclusion))
        return true;
    if (conclusion->kind == SKEP_EXPR_AND || premise->kind == SKEP_EXPR_OR) {
        bool splits_conclusion = conclusion->kind == SKEP_EXPR_AND;
        for (uint32_t i = 0; i < (splits_conclusion ? conclusion : premise)->n_args; i++)
            if (!implies(splits_conclusion ? premise : premise->args[i],
                         splits_conclusion ? conclusion->args[i] : conclusion, n_steps))
                return false;
        return true;
    }
    for (uint32_t i = 0; premise->kind == SKEP_EXPR_AND && i < premise->n_args; i++)
        if (implies(premise->args[i], conclusion, n_steps))
            return true;
    for (uint32_t i = 0; conclusion->kind == SKEP_EXPR_OR && i < conclusion->n_args; i++)
        if (implies(premise, conclusion->args[i], n_steps))
            return true;
    return atom_implies(premise, conclusion, n_steps);
}

bool skep_exprs_imply(SkepExprList premises, const SkepExpr *conclusion) {
    SkepExpr all = {.kind = SKEP_EXPR_AND, .n_args = premises.n, .args = premises.items};
    return implies(&all, conclusion, &(int64_t){0});
}
