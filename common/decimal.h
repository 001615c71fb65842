/* Exact DECIMAL arithmetic on one unscaled value at a time. Operands have at most 38 digits.
 *
 * Rounding is HALF_UP, away from zero. As in Hive, a sum or quotient is rounded to 38 digits first and to its
 * type's scale second, and a product that needs more than 38 has no result. A function that returns false has
 * no result, which SQL shows as NULL. */
#pragma once

#include "common/vector.h"

/* The number `unscaled` / 10^`scale`. */
typedef struct {
    SkepInt128 unscaled;
    int scale;
} SkepDecimal;

extern const SkepInt128 skep_powers_of_ten[SKEP_MAX_PRECISION + 1];

SKEP_INLINE SkepInt128 skep_pow10(int exponent) {
    return skep_powers_of_ten[exponent];
}

SKEP_INLINE SkepUInt128 skep_magnitude(SkepInt128 value) {
    return value < 0 ? -(SkepUInt128)value : (SkepUInt128)value;
}

SKEP_INLINE bool skep_fits_int64(SkepInt128 value) {
    return value == (int64_t)value;
}

SKEP_INLINE bool skep_decimal_fits(SkepInt128 unscaled, int precision) {
    return skep_magnitude(unscaled) < (SkepUInt128)skep_pow10(precision);
}

/* The digits of its magnitude; none for zero. */
int skep_decimal_digits(SkepInt128 unscaled);

/* The rounded quotient. `divisor` is not zero. */
SKEP_INLINE int64_t skep_divide_half_up_64(int64_t dividend, int64_t divisor) {
    uint64_t top = dividend < 0 ? -(uint64_t)dividend : (uint64_t)dividend;
    uint64_t bottom = divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
    uint64_t sign = (uint64_t)((dividend ^ divisor) >> 63);
    return (int64_t)((((top + bottom / 2) / bottom) ^ sign) - sign);
}

SKEP_INLINE SkepInt128 skep_divide_half_up(SkepInt128 dividend, SkepInt128 divisor) {
    SkepUInt128 top = skep_magnitude(dividend), bottom = skep_magnitude(divisor);
    top += bottom / 2;
    SkepUInt128 quotient = (top | bottom) >> 64 ? top / bottom : (uint64_t)top / (uint64_t)bottom;
    return (SkepInt128)((dividend < 0) != (divisor < 0) ? -quotient : quotient);
}

/* The unscaled value at another scale, if that has at most 38 digits. Both scales may be any number. */
bool skep_decimal_at_scale(SkepDecimal value, int scale, SkepInt128 *out);
/* The same number without the zeros that end it, so its scale may be negative. */
SkepDecimal skep_decimal_trim(SkepDecimal value);

/* Each gives an unscaled value of the DECIMAL type `to`. */
bool skep_decimal_rescale(SkepDecimal value, const SkepType *to, SkepInt128 *out);
bool skep_decimal_add(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out);
bool skep_decimal_multiply(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out);
bool skep_decimal_divide(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out);
/* With the sign of `a`. */
bool skep_decimal_remainder(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out);

/* The nearest DOUBLE. */
double skep_decimal_to_double(SkepDecimal value);
/* The digits that Java shows for a finite DOUBLE, or FLOAT if `is_single`: the fewest that read back the
 * same, but for large integers. The scale may be any number. */
SkepDecimal skep_decimal_from_double(double value, bool is_single);
