/* Mathematical functions other than rounding. Outside its domain, a function is NULL. */
#include "exec/functions/scalar.h"

#include <math.h>

enum { MAX_FACTORIAL = 20 };

/* Defines the kernel `run_name` for a DOUBLE `x`. */
#define REAL_FUNCTION(name, is_outside, value)                                                               \
    SKEP_ROW_FUNCTION(name) {                                                                                \
        double x = row->args[0].real;                                                                        \
        return !(is_outside) && skep_return_real(row, value);                                                \
    }

// clang-format off
REAL_FUNCTION(sqrt, x < 0, sqrt(x))
REAL_FUNCTION(cbrt, false, (double)cbrtl(x)) /* cbrt() misses some perfect cubes */
REAL_FUNCTION(exp, false, exp(x))
REAL_FUNCTION(ln, x <= 0, log(x))
REAL_FUNCTION(log2, x <= 0, log(x) / M_LN2)
REAL_FUNCTION(log10, x <= 0, log10(x))
REAL_FUNCTION(sin, false, sin(x))
REAL_FUNCTION(cos, false, cos(x))
REAL_FUNCTION(tan, false, tan(x))
REAL_FUNCTION(asin, fabs(x) > 1, asin(x))
REAL_FUNCTION(acos, fabs(x) > 1, acos(x))
REAL_FUNCTION(atan, false, atan(x))
REAL_FUNCTION(sinh, false, sinh(x))
REAL_FUNCTION(cosh, false, cosh(x))
REAL_FUNCTION(tanh, false, tanh(x))
REAL_FUNCTION(degrees, false, x * (180 / M_PI))
REAL_FUNCTION(radians, false, x * (M_PI / 180))
// clang-format on

SKEP_ROW_FUNCTION(log) {
    if (row->call->n_args == 1)
        return ln_row(row);
    double base = row->args[0].real, x = row->args[1].real;
    return !(base <= 1 || x <= 0) && skep_return_real(row, log(x) / log(base));
}

/* C makes these 1, and Java NaN. */
SKEP_ROW_FUNCTION(pow) {
    double base = row->args[0].real, exponent = row->args[1].real;
    return skep_return_real(row, fabs(base) == 1 && !isfinite(exponent) ? NAN : pow(base, exponent));
}

SKEP_ROW_FUNCTION(pi) {
    return skep_return_real(row, M_PI);
}

SKEP_ROW_FUNCTION(e) {
    return skep_return_real(row, M_E);
}

SKEP_ROW_FUNCTION(factorial) {
    SkepInt128 n = row->args[0].integer, product = 1;
    if (n < 0 || n > MAX_FACTORIAL)
        return false;
    for (; n > 1; n--)
        product *= n;
    return skep_return_integer(row, product);
}

static bool resolve_abs(SkepSignature *signature, GError **error) {
    if (!skep_want_number(signature, 0, error))
        return false;
    if (signature->args[0]->kind < SKEP_TYPE_INT)
        signature->args[0] = skep_type(SKEP_TYPE_INT);
    if (signature->args[0]->kind == SKEP_TYPE_FLOAT)
        signature->args[0] = skep_type(SKEP_TYPE_DOUBLE);
    signature->result = signature->args[0];
    return true;
}

static bool abs_row(SkepRow *row) {
    return row->call->result_type->phys == SKEP_PHYS_F64
               ? skep_return_real(row, fabs(row->args[0].real))
               : skep_return_integer(row, (SkepInt128)skep_magnitude(row->args[0].integer));
}

static const SkepVector *run_abs(const SkepCall *call, GError **error) {
    const SkepVector *input = call->args[0];
    return input->phys <= SKEP_PHYS_I64 && input->min >= 0 ? input : skep_map_rows(call, abs_row, error);
}

static bool resolve_sign(SkepSignature *signature, GError **error) {
    if (signature->args[0]->kind != SKEP_TYPE_DECIMAL)
        return skep_resolve_usage(signature, error);
    signature->result = skep_type(SKEP_TYPE_INT);
    return true;
}

SKEP_ROW_FUNCTION(sign) {
    const SkepValue *x = &row->args[0];
    return row->call->result_type->phys == SKEP_PHYS_F64
               ? skep_return_real(row, (x->real > 0) - (x->real < 0))
               : skep_return_integer(row, (x->integer > 0) - (x->integer < 0));
}

static bool has_number(const SkepType *type) {
    return skep_type_is_numeric(type) || skep_type_is_text(type) || type->kind == SKEP_TYPE_BOOLEAN ||
           type->kind == SKEP_TYPE_TIMESTAMP;
}

/* NULL if there is none. Hive takes here some pairs that it refuses to compare. */
static const SkepType *extreme_type(const SkepType *a, const SkepType *b) {
    const SkepType *common = skep_common_type_for_union(a, b);
    common = common ? common : skep_common_type_for_comparison(a, b);
    if (common)
        return common;
    if ((a->kind == SKEP_TYPE_DATE && skep_type_is_numeric(b)) ||
        (b->kind == SKEP_TYPE_DATE && skep_type_is_numeric(a)))
        return skep_type(SKEP_TYPE_STRING);
    return has_number(a) && has_number(b) ? skep_type(SKEP_TYPE_DOUBLE) : NULL;
}

static bool resolve_extreme(SkepSignature *signature, GError **error) {
    const SkepType *common = signature->args[0];
    for (uint32_t i = 0; i < signature->n_args; i++) {
        const SkepType *next = extreme_type(common, signature->args[i]);
        if (!next || skep_type_is_nested(next))
            return skep_wrong_argument(signature, i, "a primitive value comparable with the others", error);
        common = next;
    }
    for (uint32_t i = 0; i < signature->n_args; i++)
        signature->args[i] = common;
    signature->result = common;
    return true;
}

static bool return_extreme(SkepRow *row, int direction) {
    const SkepValue *best = row->args;
    for (uint32_t i = 1; i < row->call->n_args; i++)
        if (skep_value_compare(row->call->result_type, &row->args[i], best) * (int64_t)direction > 0)
            best = &row->args[i];
    row->result = *best;
    return true;
}

SKEP_ROW_FUNCTION(greatest) {
    return return_extreme(row, 1);
}

SKEP_ROW_FUNCTION(least) {
    return return_extreme(row, -1);
}

SKEP_ROW_FUNCTION(width_bucket) {
    double x = row->args[0].real, from = row->args[1].real, to = row->args[2].real;
    double n_buckets = (double)row->args[3].integer;
    if (n_buckets <= 0 || from == to)
        return skep_fail(&row->error, SKEP_ERROR_DATA,
                         "width_bucket needs bounds that differ and at least one bucket");
    double bucket = floor(n_buckets * (x - from) / (to - from)) + 1;
    return !isnan(bucket) && skep_return_integer(row, (int64_t)CLAMP(bucket, 0, n_buckets + 1));
}

/* It starts again with each morsel, so that a task that is retried draws the same numbers. */
typedef struct {
    uint64_t morsel_seed, state;
} Generator;

/* The generator of java.util.Random, whose documentation fixes it, so that a seed gives Hive's numbers. */
#define JAVA_MULTIPLIER UINT64_C(0x5DEECE66D)

static uint64_t next_bits(Generator *generator, int n_bits) {
    generator->state = (generator->state * JAVA_MULTIPLIER + 11) & ((UINT64_C(1) << 48) - 1);
    return generator->state >> (48 - n_bits);
}

static const SkepVector *run_rand(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    Generator *generator = *call->state;
    if (call->n_rows > 0 && (!generator || generator->morsel_seed != call->seed)) {
        SkepValue seed =
            call->n_args > 0 ? skep_vector_value(call->args[0], 0) : (SkepValue){.integer = call->seed};
        *call->state = generator = g_renew(Generator, generator, 1);
        *generator = (Generator){call->seed, (seed.is_null ? 0 : (uint64_t)seed.integer) ^ JAVA_MULTIPLIER};
    }
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_F64, call->n_rows);
    for (uint32_t i = 0; i < call->n_rows; i++) {
        uint64_t high = next_bits(generator, 26);
        ((double *)result->data)[i] = (double)(high << 27 | next_bits(generator, 27)) * 0x1p-53;
    }
    return result;
}

// clang-format off
#define OF_DOUBLE(function) \
    .name = #function, .flags = SKEP_STRICT, .run = run_##function, .usage = #function "(double x) -> double"
const SkepFunction skep_math_functions[] = {
    {OF_DOUBLE(sqrt), .summary = "The square root.", .example = "sqrt(2.25)", .result = "1.5"},
    {OF_DOUBLE(cbrt), .summary = "The cube root.", .example = "cbrt(27)", .result = "3.0"},
    {OF_DOUBLE(exp), .summary = "e to the power x.", .example = "exp(0)", .result = "1.0"},
    {OF_DOUBLE(ln), .summary = "The natural logarithm.", .example = "ln(1)", .result = "0.0"},
    {OF_DOUBLE(log2), .summary = "The logarithm to base 2.", .example = "log2(8)", .result = "3.0"},
    {OF_DOUBLE(log10), .summary = "The logarithm to base 10.", .example = "log10(100)", .result = "2.0"},
    {OF_DOUBLE(sin), .summary = "The sine of x radians.", .example = "sin(pi() / 2)", .result = "1.0"},
    {OF_DOUBLE(cos), .summary = "The cosine of x radians.", .example = "cos(0)", .result = "1.0"},
    {OF_DOUBLE(tan), .summary = "The tangent of x radians.", .example = "tan(0)", .result = "0.0"},
    {OF_DOUBLE(asin), .summary = "The arc sine, in radians.",
     .example = "asin(1)", .result = "1.5707963267948966"},
    {OF_DOUBLE(acos), .summary = "The arc cosine, in radians.", .example = "acos(1)", .result = "0.0"},
    {OF_DOUBLE(atan), .summary = "The arc tangent, in radians.",
     .example = "atan(1)", .result = "0.7853981633974483"},
    {OF_DOUBLE(sinh), .summary = "The hyperbolic sine.", .example = "sinh(0)", .result = "0.0"},
    {OF_DOUBLE(cosh), .summary = "The hyperbolic cosine.", .example = "cosh(0)", .result = "1.0"},
    {OF_DOUBLE(tanh), .summary = "The hyperbolic tangent.", .example = "tanh(100)", .result = "1.0"},
    {OF_DOUBLE(degrees), .summary = "Radians in degrees.", .example = "degrees(pi())", .result = "180.0"},
    {OF_DOUBLE(radians), .summary = "Degrees in radians.",
     .example = "radians(180)", .result = "3.141592653589793"},
    {OF_DOUBLE(sign), .resolve = resolve_sign,
     .summary = "-1, 0 or 1 by the sign of x; an int for a decimal.",
     .example = "sign(-4)", .result = "-1.0"},
    {.name = "log", .flags = SKEP_STRICT, .run = run_log, .usage = "log(double base[, double x]) -> double",
     .summary = "The logarithm of x to a base above 1. With one argument, its natural logarithm.",
     .example = "log(2, 8)", .result = "3.0"},
    {.name = "pow", .flags = SKEP_STRICT, .run = run_pow, .usage = "pow(double x, double power) -> double",
     .summary = "x raised to a power.", .example = "pow(2, 10)", .result = "1024.0"},
    {.name = "pi", .run = run_pi, .usage = "pi() -> double",
     .summary = "The number pi.", .example = "pi()", .result = "3.141592653589793"},
    {.name = "e", .run = run_e, .usage = "e() -> double",
     .summary = "The base of natural logarithms.", .example = "e()", .result = "2.718281828459045"},
    {.name = "factorial", .flags = SKEP_STRICT, .run = run_factorial, .usage = "factorial(int n) -> bigint",
     .summary = "The product of 1 to n, for n from 0 to 20.", .example = "factorial(5)", .result = "120"},
    {.name = "abs", .flags = SKEP_STRICT, .resolve = resolve_abs, .run = run_abs,
     .usage = "abs(number x) -> number", .summary = "x without its sign.",
     .example = "abs(-1.5)", .result = "1.5"},
    {.name = "greatest", .flags = SKEP_STRICT, .resolve = resolve_extreme, .run = run_greatest,
     .usage = "greatest(any a, any b, ...) -> any",
     .summary = "The greatest argument. NULL if any is NULL.", .example = "greatest(1, 3, 2)", .result = "3"},
    {.name = "least", .flags = SKEP_STRICT, .resolve = resolve_extreme, .run = run_least,
     .usage = "least(any a, any b, ...) -> any",
     .summary = "The least argument. NULL if any is NULL.", .example = "least('b', 'a')", .result = "a"},
    {.name = "width_bucket", .flags = SKEP_CHECKS_PARAMETERS, .run = run_width_bucket,
     .usage = "width_bucket(double x, double from, double to, int n) -> int",
     .summary = "Which of n equal buckets holds x: 0 is before the first and n + 1 after the last.",
     .example = "width_bucket(5, 0, 10, 4)", .result = "3"},
    {.name = "rand", .flags = SKEP_FN_VOLATILE, .run = run_rand, .free_state = g_free,
     .usage = "rand([bigint seed]) -> double",
     .summary = "A random number from 0 up to 1. A seed repeats its sequence in each split of the input.",
     .example = "rand(1)", .result = "0.7308781907032909"},
    {0}};
// clang-format on
