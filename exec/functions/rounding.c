/* Rounding. As in Hive, a DOUBLE is rounded as the decimal that it prints as, so round(2.55d, 1) is 2.6. */
#include "exec/functions/rounding.h"

#include <math.h>

enum { MAX_FORMAT_DIGITS = 340 }; /* Java's DecimalFormat shows no more */

typedef enum { HALF_UP, HALF_EVEN, TOWARD_ZERO, FLOOR, CEILING } Mode;

/* Leaves at most `scale` fraction digits; a negative scale rounds to tens, hundreds and so on. */
static SkepDecimal round_decimal(SkepDecimal value, int scale, Mode mode) {
    int64_t n_dropped = (int64_t)value.scale - scale;
    if (n_dropped <= 0)
        return value;
    if (n_dropped > SKEP_MAX_PRECISION)
        return (SkepDecimal){0, 0};
    SkepInt128 unit = skep_pow10((int)n_dropped);
    SkepInt128 kept = skep_fits_int64(value.unscaled) && skep_fits_int64(unit)
                          ? (int64_t)value.unscaled / (int64_t)unit
                          : value.unscaled / unit;
    SkepInt128 rest = value.unscaled - kept * unit;
    SkepUInt128 twice_rest = 2 * skep_magnitude(rest);
    bool moves_away = mode == HALF_UP     ? twice_rest >= (SkepUInt128)unit
                      : mode == HALF_EVEN ? twice_rest + (kept & 1) > (SkepUInt128)unit
                      : mode == FLOOR     ? rest < 0
                                          : mode == CEILING && rest > 0;
    return (SkepDecimal){kept + (!moves_away ? 0 : rest < 0 ? -1 : 1), scale};
}

static bool round_number(SkepRow *row, Mode mode) {
    const SkepType *from = row->call->arg_types[0], *to = row->call->result_type;
    int scale = row->call->n_args > 1 ? (int)row->args[1].integer : 0;
    if (from->phys == SKEP_PHYS_F64) {
        double x = row->args[0].real;
        if (isfinite(x))
            x = skep_decimal_to_double(round_decimal(skep_decimal_from_double(x, false), scale, mode));
        return skep_return_real(row, to->kind == SKEP_TYPE_FLOAT ? (float)x : x);
    }
    SkepDecimal rounded = round_decimal((SkepDecimal){row->args[0].integer, from->scale}, scale, mode);
    return to->kind == SKEP_TYPE_DECIMAL ? skep_decimal_rescale(rounded, to, &row->result.integer)
                                         : skep_decimal_at_scale(rounded, 0, &row->result.integer);
}

/* A decimal's result type depends on the digits to keep, which must be a literal. */
static bool resolve_digits(SkepSignature *signature, bool may_carry, GError **error) {
    if (!skep_want_number(signature, 0, error))
        return false;
    const SkepType *type = signature->result = signature->args[0];
    int64_t scale = 0;
    if (signature->n_args > 1) {
        const SkepValue *literal = signature->constants[1];
        if (!skep_type_is_integral(signature->args[1]) && signature->args[1]->kind != SKEP_TYPE_VOID)
            return skep_wrong_argument(signature, 1, "an integer", error);
        if (!literal && type->kind == SKEP_TYPE_DECIMAL)
            return !may_carry || skep_wrong_argument(signature, 1, "a constant", error);
        signature->args[1] = skep_type(SKEP_TYPE_INT);
        scale = literal && !literal->is_null ? (int32_t)literal->integer : 0;
    }
    if (type->kind == SKEP_TYPE_DECIMAL) {
        int64_t whole_digits = type->precision - type->scale + (may_carry && scale < type->scale);
        scale = CLAMP(scale, 0, SKEP_MAX_PRECISION);
        signature->result =
            skep_type_decimal((int)CLAMP(whole_digits + scale, 1, SKEP_MAX_PRECISION), (int)scale);
    }
    return true;
}

static bool resolve_round(SkepSignature *signature, GError **error) {
    return resolve_digits(signature, true, error);
}

bool skep_resolve_trunc_number(SkepSignature *signature, GError **error) {
    return resolve_digits(signature, false, error);
}

static bool round_row(SkepRow *row) {
    return round_number(row, HALF_UP);
}

/* Rounding a decimal to its result's scale is what a cast does. */
static const SkepVector *run_round(const SkepCall *call, GError **error) {
    const SkepType *type = call->result_type;
    if (type->kind == SKEP_TYPE_DECIMAL && (call->n_args == 1 || type->scale > 0))
        return skep_cast(call->arena, call->args[0], call->arg_types[0], type, call->environment, error);
    return skep_map_rows(call, round_row, error);
}

SKEP_ROW_FUNCTION(bround) {
    return round_number(row, HALF_EVEN);
}

bool skep_trunc_number(SkepRow *row) {
    return round_number(row, TOWARD_ZERO);
}

static bool resolve_whole(SkepSignature *signature, GError **error) {
    if (!skep_want_number(signature, 0, error))
        return false;
    const SkepType *type = signature->args[0];
    signature->result = type->kind == SKEP_TYPE_DECIMAL
                            ? skep_type_decimal(MIN(type->precision - type->scale + 1, SKEP_MAX_PRECISION), 0)
                            : skep_type(SKEP_TYPE_BIGINT);
    return true;
}

static bool floor_row(SkepRow *row) {
    return round_number(row, FLOOR);
}

static bool ceil_row(SkepRow *row) {
    return round_number(row, CEILING);
}

SKEP_INLINE const SkepVector *make_whole(const SkepCall *call, Mode mode, GError **error) {
    const SkepType *type = call->arg_types[0];
    if (type->phys != SKEP_PHYS_F64)
        return type->scale == 0 ? call->args[0]
                                : skep_map_rows(call, mode == FLOOR ? floor_row : ceil_row, error);
    const double *in = skep_vector_flatten(call->arena, call->args[0])->data;
    SkepVector *whole = skep_vector_new(call->arena, SKEP_PHYS_F64, call->n_rows);
    for (uint32_t i = 0; i < call->n_rows; i++)
        ((double *)whole->data)[i] = mode == FLOOR ? floor(in[i]) : ceil(in[i]);
    return skep_cast(call->arena, whole, type, call->result_type, call->environment, error);
}

static const SkepVector *run_floor(const SkepCall *call, GError **error) {
    return make_whole(call, FLOOR, error);
}

static const SkepVector *run_ceil(const SkepCall *call, GError **error) {
    return make_whole(call, CEILING, error);
}

static bool resolve_format_number(SkepSignature *signature, GError **error) {
    if (skep_type_is_text(signature->args[1]))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "format_number() with a pattern is not supported");
    return skep_want_number(signature, 0, error) && skep_resolve_usage(signature, error);
}

/* Without its sign. A DOUBLE is rounded by its exact binary value, and shows zeros past its shortest digits.
 */
static SkepDecimal number_to_show(const SkepValue *x, const SkepType *type, int n_digits) {
    if (type->phys != SKEP_PHYS_F64)
        return round_decimal((SkepDecimal){(SkepInt128)skep_magnitude(x->integer), type->scale}, n_digits,
                             HALF_EVEN);
    SkepDecimal shortest = skep_decimal_from_double(fabs(x->real), false);
    if (shortest.scale <= n_digits)
        return shortest;
    g_autofree char *rounded = g_strdup_printf("%.*f", n_digits, fabs(x->real));
    return skep_decimal_from_double(g_ascii_strtod(rounded, NULL), false);
}

SKEP_ROW_FUNCTION(format_number) {
    const SkepValue *x = &row->args[0];
    bool is_real = row->call->arg_types[0]->phys == SKEP_PHYS_F64;
    if (row->args[1].integer < 0)
        return skep_fail(&row->error, SKEP_ERROR_DATA, "Argument 2 of format_number must not be negative");
    if (is_real && isnan(x->real))
        return skep_return_copy(row, "NaN", 3);
    if (is_real ? signbit(x->real) != 0 : x->integer < 0)
        g_string_append_c(row->text, '-');
    if (is_real && isinf(x->real)) {
        g_string_append(row->text, "∞");
        return skep_return_text(row);
    }
    int n_fraction = (int)MIN(row->args[1].integer, MAX_FORMAT_DIGITS);
    SkepDecimal number = number_to_show(x, row->call->arg_types[0], n_fraction);
    char digits[SKEP_VALUE_TEXT_BYTES];
    int n_digits = (int)skep_format_decimal(digits, number.unscaled, 0), n_whole = n_digits - number.scale;
    for (int place = MAX(n_whole - 1, 0); place >= -n_fraction; place--) {
        int i = n_whole - 1 - place;
        g_string_append_c(row->text, i >= 0 && i < n_digits ? digits[i] : '0');
        if (place > 0 ? place % 3 == 0 : place == 0 && n_fraction > 0)
            g_string_append_c(row->text, place > 0 ? ',' : '.');
    }
    return skep_return_text(row);
}

// clang-format off
const SkepFunction skep_rounding_functions[] = {
    {.name = "round", .flags = SKEP_STRICT, .resolve = resolve_round, .run = run_round,
     .usage = "round(number x[, int digits]) -> number",
     .summary = "Rounds to so many fraction digits, by default none. A half goes away from zero.",
     .example = "round(2.345, 2)", .result = "2.35"},
    {.name = "bround", .flags = SKEP_STRICT, .resolve = resolve_round, .run = run_bround,
     .usage = "bround(number x[, int digits]) -> number",
     .summary = "Rounds to so many fraction digits, by default none. A half goes to the even neighbour.",
     .example = "bround(2.345, 2)", .result = "2.34"},
    {.name = "floor", .flags = SKEP_STRICT, .resolve = resolve_whole, .run = run_floor,
     .usage = "floor(number x) -> number",
     .summary = "The greatest integer not above x.", .example = "floor(-1.5)", .result = "-2"},
    {.name = "ceil", .flags = SKEP_STRICT, .resolve = resolve_whole, .run = run_ceil,
     .usage = "ceil(number x) -> number",
     .summary = "The least integer not below x.", .example = "ceil(1.2)", .result = "2"},
    {.name = "format_number", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_format_number,
     .run = run_format_number, .usage = "format_number(number x, int digits) -> string",
     .summary = "x with commas between thousands and so many fraction digits.",
     .example = "format_number(1234567.891, 2)", .result = "1,234,567.89"},
    {0}};
// clang-format on
