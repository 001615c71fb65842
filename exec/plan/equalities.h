/* Conditions that hold a column to a list of constants, for whatever finds rows by a hash of their values:
 * Bloom filters and buckets. */
#pragma once

#include "exec/plan/expr.h"

typedef struct {
    const SkepExpr *column;
    uint32_t n_constants;
    const SkepExpr *const *constants;
} SkepEqualities;

/* Without the casts that only widen an integer. */
const SkepExpr *skep_expr_unwiden(const SkepExpr *expr);

/* Whether equal values of the type are stored alike by every writer. Not so the two zeros of a double, or a
 * timestamp, which a writer may shift by its zone. */
bool skep_type_hashes_reliably(const SkepType *type);

/* Whether it is `column = constant` or `column IN (constant, ...)`, for a column of such a type. */
bool skep_expr_equalities(const SkepExpr *expr, SkepEqualities *out);
/* Gives the constants that the column could equal, as values of its type, and returns how many. */
uint32_t skep_equalities_values(const SkepEqualities *equalities, SkepValue *out);
