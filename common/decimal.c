/* Decimal arithmetic. Each operation tries 128 bits, and turns to a 384-bit magnitude when that overflows or
 * when rounding twice could differ from rounding once. */
#include "common/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TEN_19 ((SkepInt128)UINT64_C(10000000000000000000))
#define DECADE(first)                                                                                        \
    (first), (first)*10, (first)*100, (first)*1000, (first)*10000, (first)*100000, (first)*1000000,          \
        (first)*10000000, (first)*100000000

const SkepInt128 skep_powers_of_ten[] = {
    DECADE((SkepInt128)1),       DECADE((SkepInt128)1000000000), TEN_19 / 10,   DECADE(TEN_19),
    DECADE(TEN_19 * 1000000000), TEN_19 / 10 * TEN_19,           TEN_19 *TEN_19};

enum {
    N_LIMBS = 6,            /* hold 10^114, a dividend scaled for a quotient with 38 fraction digits */
    LIMB_DIGITS = 19,       /* of the greatest power of ten in a limb */
    EXACT_DOUBLE_POWER = 22 /* the greatest power of ten that a double holds exactly */
};

typedef struct {
    uint64_t limbs[N_LIMBS]; /* least significant first */
} Wide;

static Wide wide_from(SkepInt128 value) {
    SkepUInt128 magnitude = skep_magnitude(value);
    return (Wide){{(uint64_t)magnitude, (uint64_t)(magnitude >> 64)}};
}

static SkepUInt128 wide_low(const Wide *wide) {
    return (SkepUInt128)wide->limbs[1] << 64 | wide->limbs[0];
}

static int wide_bits(const Wide *wide) {
    for (int i = N_LIMBS - 1; i >= 0; i--)
        if (wide->limbs[i])
            return 64 * (i + 1) - __builtin_clzll(wide->limbs[i]);
    return 0;
}

static bool wide_fits(const Wide *wide) {
    return wide_bits(wide) <= 128 && wide_low(wide) < (SkepUInt128)skep_pow10(SKEP_MAX_PRECISION);
}

/* Modulo 2^384, so a difference that is negative has its top bit set. */
static Wide wide_add(Wide a, Wide b, bool subtract) {
    SkepUInt128 carry = subtract;
    for (int i = 0; i < N_LIMBS; i++, carry >>= 64) {
        carry += (SkepUInt128)a.limbs[i] + (subtract ? ~b.limbs[i] : b.limbs[i]);
        a.limbs[i] = (uint64_t)carry;
    }
    return a;
}

static Wide wide_multiply(Wide a, SkepUInt128 factor) {
    Wide product = {0};
    for (int half = 0; factor; half++, factor >>= 64) {
        SkepUInt128 carry = 0;
        for (int i = half; i < N_LIMBS; i++, carry >>= 64) {
            carry += (SkepUInt128)a.limbs[i - half] * (uint64_t)factor + product.limbs[i];
            product.limbs[i] = (uint64_t)carry;
        }
    }
    return product;
}

static Wide wide_scaled(SkepInt128 value, int n_digits) {
    Wide wide = wide_from(value);
    for (; n_digits > 0; n_digits -= SKEP_MAX_PRECISION)
        wide = wide_multiply(wide, skep_pow10(MIN(n_digits, SKEP_MAX_PRECISION)));
    return wide;
}

/* One step of long division: brings `limb` down beside `*rest`, which is less than `divisor`, and returns the
 * quotient's next limb. */
static uint64_t divide_step(SkepUInt128 *rest, uint64_t limb, SkepUInt128 divisor) {
    if (*rest >> 64 == 0) {
        SkepUInt128 dividend = *rest << 64 | limb, quotient = dividend / divisor;
        *rest = dividend - quotient * divisor;
        return (uint64_t)quotient;
    }
    /* Knuth's estimate from the leading limbs, once the divisor's top bit is set, is at most two too great.
     */
    int shift = __builtin_clzll((uint64_t)(divisor >> 64));
    SkepUInt128 top = *rest << shift | (SkepUInt128)limb >> (64 - shift);
    uint64_t bottom = limb << shift;
    uint64_t high = (uint64_t)(divisor << shift >> 64), low = (uint64_t)(divisor << shift);
    SkepUInt128 quotient = MIN(top / high, UINT64_MAX), left = top - quotient * high;
    for (; left >> 64 == 0 && quotient * low > (left << 64 | bottom); left += high)
        quotient--;
    *rest = (*rest << 64 | limb) - quotient * divisor;
    return (uint64_t)quotient;
}

/* Leaves the quotient in `wide` and returns the remainder. */
static SkepUInt128 wide_divide(Wide *wide, SkepUInt128 divisor) {
    SkepUInt128 rest = 0;
    for (int i = (wide_bits(wide) + 63) / 64 - 1; i >= 0; i--)
        wide->limbs[i] = divide_step(&rest, wide->limbs[i], divisor);
    return rest;
}

/* Rounds an exact result to 38 digits, and then to the type. */
static bool wide_finish(Wide wide, int scale, bool is_negative, const SkepType *to, SkepInt128 *out) {
    int least_digits = (wide_bits(&wide) - 1) * 30102 / 100000 + 1;
    /* All but the last of the digits that must go play no part in rounding. */
    for (int n_idle = MAX(scale, least_digits) - SKEP_MAX_PRECISION - 1; n_idle > 0; n_idle -= LIMB_DIGITS) {
        wide_divide(&wide, skep_pow10(MIN(n_idle, LIMB_DIGITS)));
        scale -= MIN(n_idle, LIMB_DIGITS);
    }
    bool rounds_up = false;
    for (; scale > SKEP_MAX_PRECISION || !wide_fits(&wide); scale--)
        rounds_up = wide_divide(&wide, 10) >= 5;
    SkepInt128 magnitude = (SkepInt128)wide_low(&wide) + rounds_up;
    return skep_decimal_rescale((SkepDecimal){is_negative ? -magnitude : magnitude, scale}, to, out);
}

int skep_decimal_digits(SkepInt128 unscaled) {
    Wide wide = wide_from(unscaled);
    int estimate = wide_bits(&wide) * 1233 >> 12;
    return estimate + !skep_decimal_fits(unscaled, estimate);
}

bool skep_decimal_at_scale(SkepDecimal value, int scale, SkepInt128 *out) {
    int64_t shift = (int64_t)scale - value.scale;
    if (value.unscaled == 0 || shift < -SKEP_MAX_PRECISION)
        *out = 0;
    else if (shift < 0)
        *out = skep_divide_half_up(value.unscaled, skep_pow10((int)-shift));
    else if (shift <= SKEP_MAX_PRECISION &&
             skep_decimal_fits(value.unscaled, SKEP_MAX_PRECISION - (int)shift))
        *out = value.unscaled * skep_pow10((int)shift);
    else
        return false;
    return true;
}

SkepDecimal skep_decimal_trim(SkepDecimal value) {
    if (value.unscaled == 0)
        return (SkepDecimal){0, 0};
    for (; !skep_fits_int64(value.unscaled); value.unscaled /= 10, value.scale--)
        if (value.unscaled % 10 != 0)
            return value;
    int64_t narrow = (int64_t)value.unscaled;
    for (; narrow % 10000 == 0; narrow /= 10000)
        value.scale -= 4;
    for (; narrow % 10 == 0; narrow /= 10)
        value.scale--;
    return (SkepDecimal){narrow, value.scale};
}

bool skep_decimal_rescale(SkepDecimal value, const SkepType *to, SkepInt128 *out) {
    return skep_decimal_at_scale(value, to->scale, out) && skep_decimal_fits(*out, to->precision);
}

bool skep_decimal_add(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out) {
    int scale = MAX(a.scale, b.scale);
    SkepInt128 left, right, sum;
    if (skep_decimal_at_scale(a, scale, &left) && skep_decimal_at_scale(b, scale, &right) &&
        !__builtin_add_overflow(left, right, &sum) && skep_decimal_fits(sum, SKEP_MAX_PRECISION))
        return skep_decimal_rescale((SkepDecimal){sum, scale}, to, out);
    Wide wide = wide_add(wide_scaled(a.unscaled, scale - a.scale), wide_scaled(b.unscaled, scale - b.scale),
                         (a.unscaled < 0) != (b.unscaled < 0));
    bool b_outweighs = wide.limbs[N_LIMBS - 1] >> 63;
    if (b_outweighs)
        wide = wide_add(wide_from(0), wide, true);
    return wide_finish(wide, scale, (a.unscaled < 0) != b_outweighs, to, out);
}

bool skep_decimal_multiply(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out) {
    SkepDecimal product = {.scale = a.scale + b.scale};
    if (product.scale <= SKEP_MAX_PRECISION &&
        !__builtin_mul_overflow(a.unscaled, b.unscaled, &product.unscaled) &&
        skep_decimal_fits(product.unscaled, SKEP_MAX_PRECISION))
        return skep_decimal_rescale(product, to, out);
    /* Hive never rounds a product to 38 digits: only zeros may go. */
    Wide wide = wide_multiply(wide_from(a.unscaled), skep_magnitude(b.unscaled));
    for (; product.scale > SKEP_MAX_PRECISION || !wide_fits(&wide); product.scale--)
        if (wide_divide(&wide, 10) != 0)
            return false;
    return wide_finish(wide, product.scale, (a.unscaled < 0) != (b.unscaled < 0), to, out);
}

bool skep_decimal_divide(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out) {
    if (b.unscaled == 0)
        return false;
    /* A quotient is either a tie or at least 1 / (2 * divisor) from one. While the digits between the type's
       scale and the 38th can show that distance, the first rounding changes nothing. */
    SkepInt128 dividend;
    if (to->scale + b.scale >= a.scale && skep_decimal_at_scale(a, to->scale + b.scale, &dividend) &&
        skep_decimal_fits(dividend, SKEP_MAX_PRECISION - 2) &&
        skep_decimal_fits(b.unscaled, MAX(SKEP_MAX_PRECISION - 1 - to->scale, 0))) {
        *out = skep_divide_half_up(dividend, b.unscaled);
        return skep_decimal_fits(*out, to->precision);
    }
    SkepUInt128 divisor = skep_magnitude(b.unscaled);
    Wide wide = wide_scaled(a.unscaled, SKEP_MAX_PRECISION - a.scale + b.scale);
    wide = wide_add(wide, wide_from((SkepInt128)(divisor / 2)), false);
    wide_divide(&wide, divisor);
    return wide_finish(wide, SKEP_MAX_PRECISION, (a.unscaled < 0) != (b.unscaled < 0), to, out);
}

bool skep_decimal_remainder(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out) {
    if (b.unscaled == 0)
        return false;
    int scale = MAX(a.scale, b.scale);
    SkepInt128 divisor;
    if (!skep_decimal_at_scale(b, scale, &divisor))
        return skep_decimal_rescale(a, to, out); /* the divisor is the greater */
    Wide wide = wide_scaled(a.unscaled, scale - a.scale);
    SkepInt128 rest = (SkepInt128)wide_divide(&wide, skep_magnitude(divisor));
    return skep_decimal_rescale((SkepDecimal){a.unscaled < 0 ? -rest : rest, scale}, to, out);
}

/* value * 10^exponent with a single rounding, for an exponent within EXACT_DOUBLE_POWER. */
static double shift_double(double value, int exponent) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    return exponent < 0 ? value / powers[-exponent] : value * powers[exponent];
}

static bool is_exact_in_double(SkepDecimal value) {
    return skep_magnitude(value.unscaled) >> DBL_MANT_DIG == 0 && abs(value.scale) <= EXACT_DOUBLE_POWER;
}

double skep_decimal_to_double(SkepDecimal value) {
    if (!is_exact_in_double(value))
        value = skep_decimal_trim(value);
    if (is_exact_in_double(value))
        return shift_double((double)(int64_t)value.unscaled, -value.scale);
    SkepUInt128 magnitude = skep_magnitude(value.unscaled);
    char text[64];
    g_snprintf(text, sizeof text, "%s%" PRIu64 "%019" PRIu64 "e%d", value.unscaled < 0 ? "-" : "",
               (uint64_t)(magnitude / TEN_19), (uint64_t)(magnitude % TEN_19), -value.scale);
    return g_ascii_strtod(text, NULL);
}

/* `value` is positive. The result may be one off in its last digit, but not if it reads back as `value`. */
static SkepDecimal leading_digits(double value, int n_digits) {
    int scale = n_digits - 1 - (int)floor(log10(value));
    if (n_digits <= DBL_DIG && abs(scale) <= EXACT_DOUBLE_POWER)
        return (SkepDecimal){llrint(shift_double(value, scale)), scale};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_snprintf(text, sizeof text, "%.*e", n_digits - 1, value);
    int64_t digits = 0;
    const char *at = text;
    for (; *at != 'e'; at++)
        if (g_ascii_isdigit(*at))
            digits = digits * 10 + (*at - '0');
    return (SkepDecimal){digits, n_digits - 1 - (int)strtol(at + 1, NULL, 10)};
}

SkepDecimal skep_decimal_from_double(double value, bool is_single) {
    double magnitude = fabs(value);
    if (magnitude == 0)
        return (SkepDecimal){0, 0};
    /* Java 17 shows a 64-bit integer in full, less the digits that are below a quarter of its spacing. */
    int spare_bits = ilogb(magnitude) - (is_single ? FLT_MANT_DIG : DBL_MANT_DIG);
    if (spare_bits >= 0 && magnitude < 0x1p63) {
        int n_dropped = skep_decimal_digits((int64_t)1 << MAX(spare_bits - 1, 0)) - 1;
        return skep_decimal_trim(
            (SkepDecimal){skep_divide_half_up((int64_t)value, skep_pow10(n_dropped)), -n_dropped});
    }
    /* So many digits always survive a round trip, so a shorter answer shows as their trailing zeros.
       Subnormal numbers hold fewer, and Java shows at least two. */
    int n_digits = is_single ? FLT_DIG : DBL_DIG;
    if (magnitude < (is_single ? FLT_MIN : DBL_MIN))
        n_digits = 2;
    SkepDecimal digits;
    for (;; n_digits++) {
        digits = leading_digits(magnitude, n_digits);
        if (n_digits == DBL_DECIMAL_DIG)
            break;
        double back = skep_decimal_to_double(digits);
        if ((is_single ? (float)back : back) == magnitude)
            break;
    }
    return skep_decimal_trim((SkepDecimal){value < 0 ? -digits.unscaled : digits.unscaled, digits.scale});
}
