/* What other families need of rounding. */
#pragma once

#include "exec/functions/scalar.h"

typedef enum {
    SKEP_ROUND_HALF_UP,
    SKEP_ROUND_HALF_EVEN,
    SKEP_ROUND_TOWARD_ZERO,
    SKEP_ROUND_FLOOR,
    SKEP_ROUND_CEILING
} SkepRounding;

/* Leaves at most `scale` fraction digits; a negative scale rounds to tens, hundreds and so on. */
SkepDecimal skep_round_decimal(SkepDecimal value, int scale, SkepRounding mode);

/* trunc() is for both dates and numbers. This is its numeric half. */
bool skep_resolve_trunc_number(SkepSignature *signature, GError **error);
bool skep_trunc_number(SkepRow *row);
