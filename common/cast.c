/* CAST. Where the input's range proves that every value converts, a vectorized kernel does it with no checks;
 * otherwise a checked conversion runs on each value. */
#include "common/cast.h"

#include "common/value_text.h"

#include <float.h>
#include <math.h>

/* About 300,000 years, which the calendar can handle. */
#define MAX_TIMESTAMP_NANOS skep_pow10(22)

typedef struct {
    SkepArena *arena;
    const SkepVector *input; /* FLAT */
    const SkepType *from, *to;
    const SkepEnvironment *environment;
} Cast;

/* Converts a value in place; false makes it NULL. */
typedef bool (*Conversion)(const Cast *cast, SkepValue *value);

/* BOOLEAN, the integrals and DECIMAL, whose `scale` is 0 unless they are DECIMAL. */
static bool is_exact(const SkepType *type) {
    return type->kind >= SKEP_TYPE_BOOLEAN && type->kind <= SKEP_TYPE_DECIMAL;
}

static GTimeZone *zone_of(const Cast *cast) {
    return cast->environment ? cast->environment->time_zone : NULL;
}

static SkepVector *new_result(const Cast *cast, SkepPhys phys) {
    SkepVector *result = skep_vector_new(cast->arena, phys, cast->input->n_rows);
    result->valid = cast->input->valid;
    return result;
}

SKEP_INLINE const SkepVector *convert_each(const Cast *cast, Conversion convert) {
    const SkepVector *input = cast->input;
    SkepPhys phys = cast->to->phys;
    SkepVector *result = new_result(cast, phys);
    uint64_t *valid = NULL;
    for (uint32_t row = 0; row < input->n_rows; row++) {
        SkepValue value = skep_vector_value(input, row);
        if (!value.is_null && !convert(cast, &value)) {
            if (!valid)
                result->valid = valid = skep_bits_copy(cast->arena, input->valid, input->n_rows);
            skep_bit_clear(valid, row);
            value.is_null = true;
        }
        if (phys == SKEP_PHYS_STRING)
            ((SkepString *)result->data)[row] =
                value.is_null ? (SkepString){.words = {0, 0}} : skep_string(value.bytes, value.length);
        else if (phys == SKEP_PHYS_F64)
            ((double *)result->data)[row] = value.is_null ? 0 : value.real;
        else if (phys == SKEP_PHYS_I128)
            ((SkepInt128 *)result->data)[row] = value.is_null ? 0 : value.integer;
        else
            skep_store(result->data, phys, row, value.is_null ? 0 : (int64_t)value.integer);
    }
    return skep_vector_narrow(cast->arena, result);
}

static void set_real(const Cast *cast, SkepValue *value, double real) {
    value->real = cast->to->kind == SKEP_TYPE_FLOAT ? (float)real : real;
}

static bool fits_integral(SkepInt128 number, const SkepType *type) {
    return (number < 0 ? ~number : number) >> ((8 << type->phys) - 1) == 0;
}

/* What is finer than a nanosecond is cut off, not rounded. */
static bool number_to_timestamp(SkepDecimal seconds, SkepValue *value) {
    if (seconds.scale > SKEP_NANO_DIGITS)
        seconds = (SkepDecimal){seconds.unscaled /
                                    skep_pow10(MIN(seconds.scale - SKEP_NANO_DIGITS, SKEP_MAX_PRECISION)),
                                SKEP_NANO_DIGITS};
    return skep_decimal_at_scale(seconds, SKEP_NANO_DIGITS, &value->integer) &&
           skep_magnitude(value->integer) < (SkepUInt128)MAX_TIMESTAMP_NANOS;
}

/* Storing an integral keeps its low bits, which is Java's narrowing. */
static bool from_exact(const Cast *cast, SkepValue *value) {
    SkepDecimal number = {value->integer, cast->from->scale};
    bool is_decimal = cast->from->kind == SKEP_TYPE_DECIMAL;
    switch (cast->to->kind) {
    case SKEP_TYPE_BOOLEAN:
        value->integer = number.unscaled != 0;
        return true;
    case SKEP_TYPE_DECIMAL:
        return skep_decimal_rescale(number, cast->to, &value->integer);
    case SKEP_TYPE_FLOAT:
        value->real = is_decimal ? (float)skep_decimal_to_double(number) : (float)(int64_t)number.unscaled;
        return true;
    case SKEP_TYPE_DOUBLE:
        value->real = skep_decimal_to_double(number);
        return true;
    case SKEP_TYPE_TIMESTAMP: /* an integral counts milliseconds */
        return number_to_timestamp(is_decimal ? number : (SkepDecimal){number.unscaled, 3}, value);
    default:
        if (!is_decimal)
            return true;
        value->integer /= skep_pow10(number.scale);
        return fits_integral(value->integer, cast->to);
    }
}

/* Java's conversion: NaN is zero, and what is out of range becomes the nearest bound. */
static int64_t saturate(double real, int64_t max) {
    if (isnan(real))
        return 0;
    return real >= (double)max ? max : real <= (double)(-max - 1) ? -max - 1 : (int64_t)real;
}

static bool from_real(const Cast *cast, SkepValue *value) {
    double real = value->real;
    switch (cast->to->kind) {
    case SKEP_TYPE_BOOLEAN:
        value->integer = real != 0;
        return true;
    case SKEP_TYPE_DECIMAL:
        return isfinite(real) &&
               skep_decimal_rescale(skep_decimal_from_double(real, cast->from->kind == SKEP_TYPE_FLOAT),
                                    cast->to, &value->integer);
    case SKEP_TYPE_FLOAT:
        set_real(cast, value, real);
        return true;
    case SKEP_TYPE_TIMESTAMP:
        return isfinite(real) && number_to_timestamp(skep_decimal_from_double(real, false), value);
    default:
        value->integer = saturate(real, cast->to->kind == SKEP_TYPE_BIGINT ? INT64_MAX : INT32_MAX);
        return true;
    }
}

static double real_seconds(SkepInt128 nanos) {
    return (double)skep_timestamp_seconds(nanos) + skep_moment(nanos).nanos / 1e9;
}

static bool from_time(const Cast *cast, SkepValue *value) {
    SkepInt128 nanos = value->integer;
    if (cast->from->kind == SKEP_TYPE_DATE) {
        if (cast->to->kind < SKEP_TYPE_DATE)
            return false;
        nanos *= SKEP_NANOS_PER_DAY;
    } else if (cast->from->kind == SKEP_TYPE_TIMESTAMP_LOCAL) {
        nanos = skep_utc_to_local(zone_of(cast), nanos);
    }
    switch (cast->to->kind) {
    case SKEP_TYPE_BOOLEAN:
        value->integer = nanos != 0;
        break;
    case SKEP_TYPE_DECIMAL: /* through a double, as in Hive */
        return skep_decimal_rescale(skep_decimal_from_double(real_seconds(nanos), false), cast->to,
                                    &value->integer);
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        set_real(cast, value, real_seconds(nanos));
        break;
    case SKEP_TYPE_DATE:
        value->integer = skep_moment(nanos).days;
        break;
    case SKEP_TYPE_TIMESTAMP:
        value->integer = nanos;
        break;
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        value->integer = skep_local_to_utc(zone_of(cast), nanos);
        break;
    default:
        value->integer = skep_timestamp_seconds(nanos);
        return fits_integral(value->integer, cast->to);
    }
    return true;
}

static bool text_is_true(const char *text, size_t length) {
    static const char *const falsehoods[] = {"", "false", "0", "no", "off"};
    for (size_t i = 0; i < G_N_ELEMENTS(falsehoods); i++)
        if (length == strlen(falsehoods[i]) && g_ascii_strncasecmp(text, falsehoods[i], length) == 0)
            return false;
    return true;
}

static bool from_text(const Cast *cast, SkepValue *value) {
    const char *text = value->bytes;
    size_t length = value->length;
    if (cast->to->kind == SKEP_TYPE_BOOLEAN) {
        value->integer = text_is_true(text, length);
        return true;
    }
    if (cast->to->kind == SKEP_TYPE_TIMESTAMP)
        return skep_parse_timestamp_leniently(text, length, &value->integer);
    if (skep_type_is_integral(cast->to))
        skep_trim_blanks(&text, &length);
    *value = skep_parse_value(text, length, cast->to, cast->environment);
    return !value->is_null;
}

static bool boolean_to_text(const Cast *cast, SkepValue *value) {
    static const char words[2][SKEP_STRING_INLINE_BYTES] = {"FALSE", "TRUE"};
    const char *word = words[value->integer != 0];
    *value = skep_parse_value(word, strlen(word), cast->to, NULL);
    return true;
}

static const SkepVector *to_text(Cast cast) {
    if (cast.from->kind == SKEP_TYPE_BOOLEAN)
        return convert_each(&cast, boolean_to_text);
    if (cast.from->phys != SKEP_PHYS_STRING ||
        cast.to->kind == SKEP_TYPE_BINARY) /* a CHAR's bytes are padded */
        cast.input = skep_format_vector(cast.arena, cast.input, cast.from, cast.environment);
    bool is_unchanged =
        cast.to->length == 0 ||
        (cast.from->length > 0 && cast.from->length <= cast.to->length && cast.from->kind >= cast.to->kind);
    return is_unchanged ? cast.input : convert_each(&cast, from_text);
}

/* Unsigned, because the slot of a NULL may overflow. */
SKEP_INLINE void scale_rows(void *restrict out, SkepPhys out_phys, const void *restrict in, SkepPhys in_phys,
                            int64_t factor, size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++)
        skep_store(out, out_phys, i, (int64_t)((uint64_t)skep_load(in, in_phys, i) * (uint64_t)factor));
}

SKEP_INLINE void scale_body(const SkepVector *out, const SkepVector *in, int64_t factor) {
    SKEP_WITH_WIDTH(out->phys, out_phys,
                    SKEP_WITH_WIDTH(in->phys, in_phys,
                                    scale_rows(out->data, out_phys, in->data, in_phys, factor, in->n_rows)));
}
SKEP_DEFINE_KERNEL(scale, (const SkepVector *out, const SkepVector *in, int64_t factor), (out, in, factor))

SKEP_INLINE void unscale_rows(double *restrict out, const void *restrict in, SkepPhys phys, double divisor,
                              size_t n_rows) {
    if (divisor == 1)
        for (size_t i = 0; i < n_rows; i++)
            out[i] = (double)skep_load(in, phys, i);
    else
        for (size_t i = 0; i < n_rows; i++)
            out[i] = (double)skep_load(in, phys, i) / divisor;
}

SKEP_INLINE void unscale_body(double *out, const SkepVector *in, double divisor) {
    SKEP_WITH_WIDTH(in->phys, phys, unscale_rows(out, in->data, phys, divisor, in->n_rows));
}
SKEP_DEFINE_KERNEL(unscale, (double *out, const SkepVector *in, double divisor), (out, in, divisor))

/* The input times `factor`, if every product has at most `n_digits` digits and fits 64 bits. */
static const SkepVector *try_scaling(const Cast *cast, SkepInt128 factor, int n_digits) {
    const SkepVector *input = cast->input;
    int64_t min, max;
    if (!skep_fits_int64(factor) || __builtin_mul_overflow(input->min, (int64_t)factor, &min) ||
        __builtin_mul_overflow(input->max, (int64_t)factor, &max) || !skep_decimal_fits(min, n_digits) ||
        !skep_decimal_fits(max, n_digits))
        return NULL;
    if (factor == 1)
        return input;
    SkepVector *result = new_result(cast, skep_phys_for_range(min, max));
    result->min = min;
    result->max = max;
    scale(result, input, (int64_t)factor);
    return result;
}

/* Dropping digits keeps order, so the bounds of the input round to the bounds of the result. */
static const SkepVector *try_rounding(const Cast *cast, SkepInt128 unit) {
    SkepInt128 min = skep_divide_half_up(cast->input->min, unit),
               max = skep_divide_half_up(cast->input->max, unit);
    if (!skep_fits_int64(unit) || !skep_decimal_fits(min, cast->to->precision) ||
        !skep_decimal_fits(max, cast->to->precision))
        return NULL;
    const int64_t *in = skep_vector_resize(cast->arena, cast->input, SKEP_PHYS_I64)->data;
    SkepVector *result = new_result(cast, SKEP_PHYS_I64);
    int64_t *out = result->data;
    for (size_t i = 0, n_rows = result->n_rows; i < n_rows; i++)
        out[i] = skep_divide_half_up_64(in[i], (int64_t)unit);
    result->min = (int64_t)min;
    result->max = (int64_t)max;
    return skep_vector_resize(cast->arena, result, skep_phys_for_range(result->min, result->max));
}

static const SkepVector *days_of_timestamps(const Cast *cast) {
    const int64_t *nanos = skep_vector_resize(cast->arena, cast->input, SKEP_PHYS_I64)->data;
    SkepVector *result = new_result(cast, SKEP_PHYS_I32);
    int32_t *days = result->data;
    for (size_t i = 0, n_rows = result->n_rows; i < n_rows; i++)
        days[i] = (int32_t)skep_floor_divide(nanos[i], SKEP_NANOS_PER_DAY);
    result->min = skep_floor_divide(cast->input->min, SKEP_NANOS_PER_DAY);
    result->max = skep_floor_divide(cast->input->max, SKEP_NANOS_PER_DAY);
    return result;
}

/* NULL unless the types or the input's range show that no value needs a check. */
static const SkepVector *try_unchecked(const Cast *cast) {
    const SkepVector *input = cast->input;
    const SkepType *from = cast->from, *to = cast->to;
    if (from->kind == SKEP_TYPE_DECIMAL && to->kind == SKEP_TYPE_DECIMAL && from->scale == to->scale &&
        from->precision <= to->precision)
        return input;
    if (input->phys > SKEP_PHYS_I64)
        return NULL;
    if (from->kind == SKEP_TYPE_DATE && to->kind == SKEP_TYPE_TIMESTAMP)
        return try_scaling(cast, SKEP_NANOS_PER_DAY, SKEP_MAX_PRECISION);
    if (from->kind == SKEP_TYPE_TIMESTAMP && to->kind == SKEP_TYPE_DATE)
        return days_of_timestamps(cast);
    if (!is_exact(from))
        return NULL;
    if (to->kind == SKEP_TYPE_DECIMAL && to->scale >= from->scale)
        return try_scaling(cast, skep_pow10(to->scale - from->scale), to->precision);
    if (to->kind == SKEP_TYPE_DECIMAL)
        return try_rounding(cast, skep_pow10(from->scale - to->scale));
    if (skep_type_is_integral(to) && from->scale == 0 &&
        skep_phys_for_range(input->min, input->max) <= to->phys)
        return input->phys <= to->phys ? input : skep_vector_resize(cast->arena, input, to->phys);
    /* A quotient of two exact doubles is correctly rounded. */
    bool is_exact_in_double = skep_magnitude(input->min) >> DBL_MANT_DIG == 0 &&
                              skep_magnitude(input->max) >> DBL_MANT_DIG == 0 && from->scale <= 22;
    if (to->kind == SKEP_TYPE_DOUBLE && (from->scale == 0 || is_exact_in_double)) {
        SkepVector *result = new_result(cast, SKEP_PHYS_F64);
        unscale(result->data, input, (double)skep_pow10(from->scale));
        return result;
    }
    return NULL;
}

static const SkepVector *cast_children(const Cast *cast) {
    SkepVector *result = skep_vector_alias(cast->arena, cast->input);
    result->children = skep_arena_copy(cast->arena, result->children, result->n_children * sizeof(void *));
    for (uint32_t i = 0; i < cast->to->n_children; i++)
        result->children[i] = skep_cast(cast->arena, result->children[i], cast->from->children[i],
                                        cast->to->children[i], cast->environment, NULL);
    return result;
}

static const SkepVector *cast_flat(Cast cast) {
    if (skep_type_is_nested(cast.to))
        return cast_children(&cast);
    if (cast.to->phys == SKEP_PHYS_STRING)
        return to_text(cast);
    if (cast.from->phys == SKEP_PHYS_STRING)
        return convert_each(&cast, from_text);
    if (cast.from->phys == SKEP_PHYS_F64)
        return cast.to->kind == SKEP_TYPE_DOUBLE ? cast.input : convert_each(&cast, from_real);
    const SkepVector *result = try_unchecked(&cast);
    if (!result) { /* the range may only have been loose */
        cast.input = skep_vector_narrow(cast.arena, cast.input);
        result = try_unchecked(&cast);
    }
    if (result)
        return result;
    return is_exact(cast.from) ? convert_each(&cast, from_exact) : convert_each(&cast, from_time);
}

const SkepVector *skep_cast(SkepArena *arena, const SkepVector *input, const SkepType *from,
                            const SkepType *to, const SkepEnvironment *environment, GError **error) {
    if (from == to)
        return input;
    if (!skep_cast_is_allowed(from, to)) {
        skep_set_error(error, SKEP_ERROR_ARGUMENT_TYPE, SKEP_NO_POS, "Cannot cast %s to %s", from->name,
                       to->name);
        return NULL;
    }
    if (from->kind == SKEP_TYPE_VOID)
        return skep_vector_nulls(arena, to, input->n_rows);
    if (input->shape != SKEP_SHAPE_CONSTANT)
        return cast_flat((Cast){arena, skep_vector_flatten(arena, input), from, to, environment});
    SkepVector *one_row = skep_vector_alias(arena, input);
    one_row->shape = SKEP_SHAPE_FLAT;
    one_row->n_rows = 1;
    const SkepVector *converted = cast_flat((Cast){arena, one_row, from, to, environment});
    if (converted == one_row)
        return input;
    SkepVector *result = skep_vector_alias(arena, converted);
    result->shape = SKEP_SHAPE_CONSTANT;
    result->n_rows = input->n_rows;
    return result;
}
