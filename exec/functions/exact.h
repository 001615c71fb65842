/* Arithmetic on vectors of the types that are integers underneath: integrals, DECIMAL, dates and intervals.
 * The operands of a call may differ in width, and decimals in scale; an integral is a decimal of scale 0. */
#pragma once

#include "exec/functions/function.h"

typedef enum { SKEP_EXACT_ADD, SKEP_EXACT_SUBTRACT, SKEP_EXACT_MULTIPLY } SkepExactOperator;

/* A result of a 64-bit or narrower type other than DECIMAL wraps around; a DECIMAL that overflows is NULL. */
const SkepVector *skep_exact_arithmetic(const SkepCall *call, SkepExactOperator op);
/* For any DECIMAL result type. */
const SkepVector *skep_exact_divide(const SkepCall *call);
