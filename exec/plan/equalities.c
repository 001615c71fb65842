/* The two sides of a comparison are held alike, so a constant needs no conversion but a check of its range.
 */
#include "exec/plan/equalities.h"

const SkepExpr *skep_expr_unwiden(const SkepExpr *expr) {
    while (expr->kind == SKEP_EXPR_CAST && skep_type_is_integral(expr->type) &&
           skep_type_is_integral(expr->args[0]->type) && expr->type->phys >= expr->args[0]->type->phys)
        expr = expr->args[0];
    return expr;
}

bool skep_type_hashes_reliably(const SkepType *type) {
    return skep_type_is_integral(type) || type->phys == SKEP_PHYS_STRING || type->kind == SKEP_TYPE_DECIMAL ||
           type->kind == SKEP_TYPE_DATE;
}

bool skep_expr_equalities(const SkepExpr *expr, SkepEqualities *out) {
    if (expr->kind == SKEP_EXPR_IN) {
        *out = (SkepEqualities){expr->args[0], expr->n_args - 1, expr->args + 1};
    } else if (expr->kind == SKEP_EXPR_COMPARE && expr->comparison == SKEP_COMPARE_EQ) {
        bool is_mirrored = expr->args[0]->kind == SKEP_EXPR_CONSTANT;
        *out = (SkepEqualities){expr->args[is_mirrored], 1, &expr->args[!is_mirrored]};
        if (out->constants[0]->kind != SKEP_EXPR_CONSTANT)
            return false;
    } else {
        return false;
    }
    out->column = skep_expr_unwiden(out->column);
    return out->column->kind == SKEP_EXPR_COLUMN && skep_type_hashes_reliably(out->column->type);
}

static bool fits(const SkepValue *value, const SkepType *type) {
    if (type->phys >= SKEP_PHYS_I128)
        return true;
    SkepInt128 limit = (SkepInt128)1 << (skep_phys_size(type->phys) * 8 - 1);
    return value->integer >= -limit && value->integer < limit;
}

uint32_t skep_equalities_values(const SkepEqualities *equalities, SkepValue *out) {
    uint32_t n_values = 0;
    for (uint32_t i = 0; i < equalities->n_constants; i++) {
        const SkepValue *value = &equalities->constants[i]->value;
        if (!value->is_null && fits(value, equalities->column->type))
            out[n_values++] = *value;
    }
    return n_values;
}
