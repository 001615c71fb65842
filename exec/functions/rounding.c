/* Rounding. As in Hive, a DOUBLE is rounded as the decimal that it prints as, so round(2.55d, 1) is 2.6. */
#include "exec/functions/rounding.h"

#include <math.h>

SkepDecimal skep_round_decimal(SkepDecimal value, int scale, SkepRounding mode) {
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
    bool moves_away = mode == SKEP_ROUND_HALF_UP     ? twice_rest >= (SkepUInt128)unit
                      : mode == SKEP_ROUND_HALF_EVEN ? twice_rest + (kept & 1) > (SkepUInt128)unit
                      : mode == SKEP_ROUND_FLOOR     ? rest < 0
                                                     : mode == SKEP_ROUND_CEILING && rest > 0;
    return (SkepDecimal){kept + (!moves_away ? 0 : rest < 0 ? -1 : 1), scale};
}

static bool round_number(SkepRow *row, SkepRounding mode) {
    const SkepType *from = row->call->arg_types[0], *to = row->call->result_type;
    int scale = row->call->n_args > 1 && !row->args[1].is_null ? (int)row->args[1].integer : 0;
    if (from->phys == SKEP_PHYS_F64) {
        double x = row->args[0].real;
        if (isfinite(x))
            x = skep_decimal_to_double(skep_round_decimal(skep_decimal_from_double(x, false), scale, mode));
        return skep_return_real(row, to->kind == SKEP_TYPE_FLOAT ? (float)x : x);
    }
    SkepDecimal rounded = skep_round_decimal((SkepDecimal){row->args[0].integer, from->scale}, scale, mode);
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
    return round_number(row, SKEP_ROUND_HALF_UP);
}

/* Rounding a decimal to its result's scale is what a cast does. */
static const SkepVector *run_round(const SkepCall *call, GError **error) {
    const SkepType *type = call->result_type;
    if (type->kind == SKEP_TYPE_DECIMAL && (call->n_args == 1 || type->scale > 0))
        return skep_cast(call->arena, call->args[0], call->arg_types[0], type, call->environment, error);
    return skep_map_rows(call, round_row, error);
}

SKEP_ROW_FUNCTION(bround) {
    return round_number(row, SKEP_ROUND_HALF_EVEN);
}

bool skep_trunc_number(SkepRow *row) {
    return round_number(row, SKEP_ROUND_TOWARD_ZERO);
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
    return round_number(row, SKEP_ROUND_FLOOR);
}

static bool ceil_row(SkepRow *row) {
    return round_number(row, SKEP_ROUND_CEILING);
}

SKEP_INLINE const SkepVector *make_whole(const SkepCall *call, SkepRounding mode, GError **error) {
    const SkepType *type = call->arg_types[0];
    if (type->phys != SKEP_PHYS_F64)
        return type->scale == 0 ? call->args[0]
                                : skep_map_rows(call, mode == SKEP_ROUND_FLOOR ? floor_row : ceil_row, error);
    const double *in = skep_vector_flatten(call->arena, call->args[0])->data;
    SkepVector *whole = skep_vector_new(call->arena, SKEP_PHYS_F64, call->n_rows);
    for (uint32_t i = 0; i < call->n_rows; i++)
        ((double *)whole->data)[i] = mode == SKEP_ROUND_FLOOR ? floor(in[i]) : ceil(in[i]);
    return skep_cast(call->arena, whole, type, call->result_type, call->environment, error);
}

static const SkepVector *run_floor(const SkepCall *call, GError **error) {
    return make_whole(call, SKEP_ROUND_FLOOR, error);
}

static const SkepVector *run_ceil(const SkepCall *call, GError **error) {
    return make_whole(call, SKEP_ROUND_CEILING, error);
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
    {0}};
// clang-format on
