/* The arithmetic and bitwise operators: Hive's result types, and the kernels for all but exact numbers, which
 * are in exact.c. */
#include "exec/functions/exact.h"
#include "exec/functions/scalar.h"

#include <math.h>

typedef enum { OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_REMAINDER, OP_POSITIVE_REMAINDER } Operator;

static bool no_such_operator(const SkepSignature *signature, GError **error) {
    return skep_fail(error, SKEP_ERROR_WRONG_ARGUMENTS, "Wrong arguments: '%s' does not take %s%s%s",
                     signature->name, signature->args[0]->name, signature->n_args > 1 ? " and " : "",
                     signature->n_args > 1 ? signature->args[1]->name : "");
}

static bool set_all(SkepSignature *signature, const SkepType *type) {
    for (uint32_t i = 0; i < signature->n_args; i++)
        signature->args[i] = type;
    signature->result = type;
    return true;
}

/* An integral literal counts only the digits that it has. */
static const SkepType *decimal_operand(const SkepSignature *signature, uint32_t i) {
    const SkepValue *literal = signature->constants ? signature->constants[i] : NULL;
    if (!skep_type_is_integral(signature->args[i]) || !literal || literal->is_null)
        return skep_decimal_type_of(signature->args[i]);
    int n_digits = skep_decimal_digits(literal->integer);
    return skep_type_decimal(MAX(n_digits, 1), 0);
}

static const SkepType *decimal_result(Operator op, const SkepType *a, const SkepType *b) {
    int a_whole = a->precision - a->scale, b_whole = b->precision - b->scale, scale = MAX(a->scale, b->scale);
    switch (op) {
    case OP_MULTIPLY:
        return skep_decimal_type_bounded(a->precision + b->precision + 1, a->scale + b->scale);
    case OP_DIVIDE:
        scale = MAX(6, a->scale + b->precision + 1);
        return skep_decimal_type_bounded(a_whole + b->scale + scale, scale);
    case OP_REMAINDER:
        return skep_decimal_type_bounded(MIN(a_whole, b_whole) + scale, scale);
    case OP_POSITIVE_REMAINDER:
        return skep_type_decimal(MIN(MAX(a_whole, b_whole) + scale, SKEP_MAX_PRECISION), scale);
    default:
        return skep_decimal_type_bounded(MAX(a_whole, b_whole) + scale + 1, scale);
    }
}

static bool is_number_or_text(const SkepType *type) {
    return skep_type_is_numeric(type) || skep_type_is_text(type) || type->kind == SKEP_TYPE_VOID;
}

/* Exact operands are left as they are: the kernel aligns their widths and scales for less than a cast costs.
 */
static bool resolve_numbers(SkepSignature *signature, Operator op, GError **error) {
    const SkepType *a = signature->args[0], *b = signature->args[1], *wider = a->kind >= b->kind ? a : b;
    if (!is_number_or_text(a) || !is_number_or_text(b))
        return no_such_operator(signature, error);
    bool has_void = a->kind == SKEP_TYPE_VOID || b->kind == SKEP_TYPE_VOID;
    if (wider->kind == SKEP_TYPE_DECIMAL && !has_void) {
        signature->result = decimal_result(op, decimal_operand(signature, 0), decimal_operand(signature, 1));
        return true;
    }
    if (op == OP_DIVIDE || !(skep_type_is_integral(wider) || wider->kind == SKEP_TYPE_FLOAT))
        return set_all(signature, skep_type(SKEP_TYPE_DOUBLE));
    signature->result = wider;
    return (wider->kind != SKEP_TYPE_FLOAT && !has_void) || set_all(signature, wider);
}

static bool is_instant(const SkepType *type) {
    return type->kind >= SKEP_TYPE_DATE && type->kind <= SKEP_TYPE_TIMESTAMP_LOCAL;
}

static bool is_interval(const SkepType *type) {
    return type->kind == SKEP_TYPE_INTERVAL_YEAR_MONTH || type->kind == SKEP_TYPE_INTERVAL_DAY_TIME;
}

static bool resolve_sum(SkepSignature *signature, Operator op, GError **error) {
    const SkepType **args = signature->args;
    if (is_interval(args[0]) && args[0] == args[1])
        return set_all(signature, args[0]);
    const SkepType *timestamp = skep_type(SKEP_TYPE_TIMESTAMP);
    if (op == OP_SUBTRACT && is_instant(args[0]) && is_instant(args[1])) {
        set_all(signature, skep_common_type_for_case(timestamp, skep_common_type_for_case(args[0], args[1])));
        signature->result = skep_type(SKEP_TYPE_INTERVAL_DAY_TIME);
        return true;
    }
    uint32_t instant = op == OP_ADD && is_instant(args[1]);
    const SkepType *step = args[!instant];
    if (!is_instant(args[instant]))
        return resolve_numbers(signature, op, error);
    bool is_date = args[instant]->kind == SKEP_TYPE_DATE;
    if (is_date && step->kind == SKEP_TYPE_INTERVAL_DAY_TIME)
        args[instant] = timestamp;
    else if (is_date && skep_type_is_integral(step))
        args[!instant] = skep_type(SKEP_TYPE_INT);
    else if (!is_interval(step))
        return no_such_operator(signature, error);
    signature->result = args[instant];
    return true;
}

static bool resolve_add(SkepSignature *signature, GError **error) {
    return resolve_sum(signature, OP_ADD, error);
}

static bool resolve_subtract(SkepSignature *signature, GError **error) {
    return resolve_sum(signature, OP_SUBTRACT, error);
}

static bool resolve_multiply(SkepSignature *signature, GError **error) {
    return resolve_numbers(signature, OP_MULTIPLY, error);
}

static bool resolve_divide(SkepSignature *signature, GError **error) {
    return resolve_numbers(signature, OP_DIVIDE, error);
}

static bool resolve_remainder(SkepSignature *signature, GError **error) {
    return resolve_numbers(signature, OP_REMAINDER, error);
}

static bool resolve_pmod(SkepSignature *signature, GError **error) {
    return resolve_numbers(signature, OP_POSITIVE_REMAINDER, error);
}

static bool resolve_sign_change(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    if (!is_interval(type) && !is_number_or_text(type))
        return no_such_operator(signature, error);
    return set_all(signature, skep_type_is_text(type) ? skep_type(SKEP_TYPE_DOUBLE) : type);
}

static bool resolve_integrals(SkepSignature *signature, SkepTypeKind least, GError **error) {
    for (uint32_t i = 0; i < signature->n_args; i++) {
        if (!skep_type_is_integral(signature->args[i]) && signature->args[i]->kind != SKEP_TYPE_VOID)
            return no_such_operator(signature, error);
        least = MAX(least, signature->args[i]->kind);
    }
    return set_all(signature, skep_type(least));
}

static bool resolve_bitwise(SkepSignature *signature, GError **error) {
    return resolve_integrals(signature, SKEP_TYPE_TINYINT, error);
}

static bool resolve_div(SkepSignature *signature, GError **error) {
    return resolve_integrals(signature, SKEP_TYPE_BIGINT, error);
}

static bool resolve_shift(SkepSignature *signature, GError **error) {
    const SkepType *type =
        skep_type(signature->args[0]->kind == SKEP_TYPE_BIGINT ? SKEP_TYPE_BIGINT : SKEP_TYPE_INT);
    return resolve_integrals(signature, SKEP_TYPE_INT, error) && set_all(signature, type);
}

/* Floating point */

SKEP_INLINE void real_rows(Operator op, double *restrict out, const double *restrict a, size_t a_stride,
                           const double *restrict b, size_t b_stride, size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++) {
        double left = a[i * a_stride], right = b[i * b_stride];
        out[i] = op == OP_ADD        ? left + right
                 : op == OP_SUBTRACT ? left - right
                 : op == OP_MULTIPLY ? left * right
                                     : left / right;
    }
}

SKEP_INLINE void real_shapes(Operator op, double *out, const SkepVector *a, const SkepVector *b,
                             size_t n_rows) {
    if (skep_stride(a) && skep_stride(b))
        real_rows(op, out, a->data, 1, b->data, 1, n_rows);
    else if (skep_stride(a))
        real_rows(op, out, a->data, 1, b->data, 0, n_rows);
    else if (skep_stride(b))
        real_rows(op, out, a->data, 0, b->data, 1, n_rows);
    else
        real_rows(op, out, a->data, 0, b->data, 0, n_rows);
}

SKEP_INLINE void reals_body(Operator op, double *out, const SkepCall *call) {
    const SkepVector *a = call->args[0], *b = call->args[1];
    size_t n_rows = call->n_rows;
    if (op == OP_ADD)
        real_shapes(OP_ADD, out, a, b, n_rows);
    else if (op == OP_SUBTRACT)
        real_shapes(OP_SUBTRACT, out, a, b, n_rows);
    else if (op == OP_MULTIPLY)
        real_shapes(OP_MULTIPLY, out, a, b, n_rows);
    else
        real_shapes(OP_DIVIDE, out, a, b, n_rows);
    /* A double has over twice a float's digits, so rounding again gives what float arithmetic would. */
    if (call->result_type->kind == SKEP_TYPE_FLOAT)
        for (size_t i = 0; i < n_rows; i++)
            out[i] = (float)out[i];
}
SKEP_DEFINE_KERNEL(reals, (Operator op, double *out, const SkepCall *call), (op, out, call))

static SkepVector *real_arithmetic(const SkepCall *call, Operator op) {
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_F64, call->n_rows);
    reals(op, result->data, call);
    return result;
}

SKEP_INLINE void find_nonzero_body(int8_t *restrict out, const double *restrict values, size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++)
        out[i] = (int8_t)(values[i] != 0);
}
SKEP_DEFINE_KERNEL(find_nonzero, (int8_t * out, const double *values, size_t n_rows), (out, values, n_rows))

static const SkepVector *run_divide(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    if (call->result_type->kind == SKEP_TYPE_DECIMAL)
        return skep_exact_divide(call);
    const double *divisors = call->args[1]->data;
    if (!skep_stride(call->args[1]))
        return *divisors == 0 ? skep_vector_nulls(call->arena, call->result_type, call->n_rows)
                              : real_arithmetic(call, OP_DIVIDE);
    SkepVector *result = real_arithmetic(call, OP_DIVIDE);
    int8_t *is_nonzero = skep_arena_array(call->arena, int8_t, call->n_rows);
    find_nonzero(is_nonzero, divisors, call->n_rows);
    if (memchr(is_nonzero, 0, call->n_rows)) {
        uint64_t *valid = skep_bits_new(call->arena, call->n_rows, false);
        skep_bits_from_bytes(valid, is_nonzero, call->n_rows);
        result->valid = valid;
    }
    return result;
}

/* Sums and products */

static bool shift_months(SkepRow *row, int sign) {
    const SkepCall *call = row->call;
    uint32_t instant = call->arg_types[0]->kind == SKEP_TYPE_INTERVAL_YEAR_MONTH;
    int32_t months = (int32_t)(sign * row->args[!instant].integer);
    SkepInt128 value = row->args[instant].integer;
    if (call->result_type->kind == SKEP_TYPE_DATE)
        return skep_return_integer(row, skep_add_months((int32_t)value, months));
    GTimeZone *zone =
        call->result_type->kind == SKEP_TYPE_TIMESTAMP_LOCAL ? call->environment->time_zone : NULL;
    SkepMoment moment = skep_moment(skep_utc_to_local(zone, value));
    moment.days = skep_add_months(moment.days, months);
    return skep_return_integer(row, skep_local_to_utc(zone, skep_timestamp(moment)));
}

static bool add_months_row(SkepRow *row) {
    return shift_months(row, 1);
}

static bool subtract_months_row(SkepRow *row) {
    return shift_months(row, -1);
}

static const SkepVector *run_sum(const SkepCall *call, Operator op) {
    if (call->result_type->phys == SKEP_PHYS_F64)
        return real_arithmetic(call, op);
    if ((call->arg_types[0]->kind == SKEP_TYPE_INTERVAL_YEAR_MONTH) !=
        (call->arg_types[1]->kind == SKEP_TYPE_INTERVAL_YEAR_MONTH))
        return skep_map_rows(call, op == OP_ADD ? add_months_row : subtract_months_row, NULL);
    return skep_exact_arithmetic(call, op == OP_ADD ? SKEP_EXACT_ADD : SKEP_EXACT_SUBTRACT);
}

static const SkepVector *run_add(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return run_sum(call, OP_ADD);
}

static const SkepVector *run_subtract(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return run_sum(call, OP_SUBTRACT);
}

static const SkepVector *run_multiply(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return call->result_type->phys == SKEP_PHYS_F64 ? real_arithmetic(call, OP_MULTIPLY)
                                                    : skep_exact_arithmetic(call, SKEP_EXACT_MULTIPLY);
}

static const SkepVector *run_negative(const SkepCall *call, GError **error) {
    bool is_real = call->result_type->phys == SKEP_PHYS_F64;
    const SkepType *type = skep_type(is_real ? SKEP_TYPE_DOUBLE : SKEP_TYPE_TINYINT);
    SkepValue minus_one = is_real ? (SkepValue){.real = -1} : (SkepValue){.integer = -1};
    SkepCall product = *call;
    product.n_args = 2;
    product.args = (const SkepVector *[]){call->args[0],
                                          skep_vector_constant(call->arena, type, &minus_one, call->n_rows)};
    product.arg_types = (const SkepType *[]){call->arg_types[0], type};
    return run_multiply(&product, error);
}

static const SkepVector *run_positive(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return call->args[0];
}

/* Remainders */

SKEP_INLINE int64_t integer_remainder(int64_t a, int64_t b) {
    return b == -1 ? 0 : a % b;
}

static bool remainder_of(SkepRow *row, bool follows_divisor) {
    const SkepCall *call = row->call;
    const SkepValue *a = &row->args[0], *b = &row->args[1];
    if (call->result_type->phys == SKEP_PHYS_F64) {
        double rest = fmod(a->real, b->real), sum = rest + b->real;
        if (follows_divisor)
            rest = fmod(call->result_type->kind == SKEP_TYPE_FLOAT ? (float)sum : sum, b->real);
        return b->real != 0 && skep_return_real(row, rest);
    }
    SkepDecimal divisor = {b->integer, call->arg_types[1]->scale}, rest = {0, call->result_type->scale};
    bool is_decimal = call->result_type->kind == SKEP_TYPE_DECIMAL;
    if (divisor.unscaled == 0)
        return false;
    if (!is_decimal)
        rest.unscaled = integer_remainder((int64_t)a->integer, (int64_t)b->integer);
    else if (!skep_decimal_remainder((SkepDecimal){a->integer, call->arg_types[0]->scale}, divisor,
                                     call->result_type, &rest.unscaled))
        return false;
    if (!follows_divisor || rest.unscaled == 0 || (rest.unscaled < 0) == (divisor.unscaled < 0))
        return skep_return_integer(row, rest.unscaled);
    return is_decimal ? skep_decimal_add(rest, divisor, call->result_type, &row->result.integer)
                      : skep_return_integer(row, rest.unscaled + divisor.unscaled);
}

static bool remainder_row(SkepRow *row) {
    return remainder_of(row, false);
}

SKEP_ROW_FUNCTION(pmod) {
    return remainder_of(row, true);
}

/* No processor divides integers in vectors, but a quotient of 32-bit values is exact enough in doubles. */
SKEP_INLINE void remainders_body(int32_t *restrict out, const int32_t *restrict values, int32_t divisor,
                                 size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++)
        out[i] = values[i] - (int32_t)((double)values[i] / divisor) * divisor;
}
SKEP_DEFINE_KERNEL(remainders, (int32_t * out, const int32_t *values, int32_t divisor, size_t n_rows),
                   (out, values, divisor, n_rows))

static const SkepVector *run_remainder(const SkepCall *call, GError **error) {
    const SkepVector *a = call->args[0], *b = call->args[1];
    bool is_small = skep_type_is_integral(call->result_type) && MAX(a->phys, b->phys) <= SKEP_PHYS_I32;
    int64_t divisor = is_small && skep_stride(a) && !skep_stride(b) ? skep_load(b->data, b->phys, 0) : 0;
    if (divisor <= 0)
        return skep_map_rows(call, remainder_row, error);
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_I32, call->n_rows);
    remainders(result->data, skep_vector_resize(call->arena, a, SKEP_PHYS_I32)->data, (int32_t)divisor,
               call->n_rows);
    result->min = a->min < 0 ? 1 - divisor : 0;
    result->max = divisor - 1;
    return skep_vector_resize(call->arena, result, skep_phys_for_range(result->min, result->max));
}

SKEP_ROW_FUNCTION(div) {
    int64_t a = (int64_t)row->args[0].integer, b = (int64_t)row->args[1].integer;
    return b != 0 && skep_return_integer(row, b == -1 ? -(SkepInt128)a : a / b);
}

/* Bits. Storing a result keeps as many low bits as its type has. */

SKEP_INLINE void bitwise_rows(char op, uint8_t *restrict out, const uint8_t *restrict a,
                              const uint8_t *restrict b, size_t n_bytes) {
    for (size_t i = 0; i < n_bytes; i++)
        out[i] = op == '&' ? a[i] & b[i] : op == '|' ? a[i] | b[i] : op == '^' ? a[i] ^ b[i] : (uint8_t)~a[i];
}

/* Bytes know nothing of widths, and operands of one width give a result of that width. */
SKEP_INLINE const SkepVector *bitwise(const SkepCall *call, char op) {
    const SkepVector *a = call->args[0], *b = call->args[call->n_args - 1];
    SkepPhys width = MAX(a->phys, b->phys);
    a = skep_vector_flatten(call->arena, skep_vector_resize(call->arena, a, width));
    b = skep_vector_flatten(call->arena, skep_vector_resize(call->arena, b, width));
    SkepVector *result = skep_vector_new(call->arena, width, call->n_rows);
    result->valid = call->valid;
    bitwise_rows(op, result->data, a->data, b->data, call->n_rows * skep_phys_size(width));
    return skep_vector_narrow(call->arena, result);
}

static const SkepVector *run_and(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return bitwise(call, '&');
}

static const SkepVector *run_or(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return bitwise(call, '|');
}

static const SkepVector *run_xor(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return bitwise(call, '^');
}

static const SkepVector *run_not(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return bitwise(call, '~');
}

static int shift_distance(const SkepRow *row) {
    return (int)row->args[1].integer & (row->call->result_type->kind == SKEP_TYPE_BIGINT ? 63 : 31);
}

SKEP_ROW_FUNCTION(shiftleft) {
    return skep_return_integer(row, (int64_t)((uint64_t)row->args[0].integer << shift_distance(row)));
}

SKEP_ROW_FUNCTION(shiftright) {
    return skep_return_integer(row, row->args[0].integer >> shift_distance(row));
}

SKEP_ROW_FUNCTION(shiftrightunsigned) {
    uint64_t mask = row->call->result_type->kind == SKEP_TYPE_BIGINT ? UINT64_MAX : UINT32_MAX;
    return skep_return_integer(row, ((uint64_t)row->args[0].integer & mask) >> shift_distance(row));
}

// clang-format off
#define BINARY_OPERATOR .flags = SKEP_STRICT, .min_args = 2, .max_args = 2
const SkepFunction skep_arithmetic_functions[] = {
    {.name = "+", BINARY_OPERATOR, .resolve = resolve_add, .run = run_add, .usage = "a + b",
     .summary = "Adds numbers, an interval to a date or time, or days to a date. Integers wrap around.",
     .example = "2147483647 + 1", .result = "-2147483648"},
    {.name = "-", BINARY_OPERATOR, .resolve = resolve_subtract, .run = run_subtract, .usage = "a - b",
     .summary = "Subtracts numbers, intervals or days. Two dates or times give an interval.",
     .example = "DATE '2024-03-31' - INTERVAL '1' MONTH", .result = "2024-02-29"},
    {.name = "*", BINARY_OPERATOR, .resolve = resolve_multiply, .run = run_multiply, .usage = "a * b",
     .summary = "Multiplies numbers. A decimal product that needs more than 38 digits is NULL.",
     .example = "1.25 * 0.5", .result = "0.625"},
    {.name = "/", BINARY_OPERATOR, .resolve = resolve_divide, .run = run_divide, .usage = "a / b",
     .summary = "Divides numbers. Integers give a double, and a zero divisor gives NULL.",
     .example = "7 / 2", .result = "3.5"},
    {.name = "%", BINARY_OPERATOR, .resolve = resolve_remainder, .run = run_remainder, .usage = "a % b",
     .summary = "The remainder of a division, with the sign of a.", .example = "-7 % 3", .result = "-1"},
    {.name = "div", BINARY_OPERATOR, .resolve = resolve_div, .run = run_div, .usage = "a DIV b",
     .summary = "Divides integers and drops the fraction.", .example = "7 DIV 2", .result = "3"},
    {.name = "&", BINARY_OPERATOR, .resolve = resolve_bitwise, .run = run_and, .usage = "a & b",
     .summary = "The bits set in both integers.", .example = "6 & 3", .result = "2"},
    {.name = "|", BINARY_OPERATOR, .resolve = resolve_bitwise, .run = run_or, .usage = "a | b",
     .summary = "The bits set in either integer.", .example = "6 | 3", .result = "7"},
    {.name = "^", BINARY_OPERATOR, .resolve = resolve_bitwise, .run = run_xor, .usage = "a ^ b",
     .summary = "The bits set in only one of two integers.", .example = "6 ^ 3", .result = "5"},
    {.name = "~", .flags = SKEP_STRICT, .min_args = 1, .max_args = 1, .resolve = resolve_bitwise,
     .run = run_not, .usage = "~a",
     .summary = "Flips every bit of an integer.", .example = "~6", .result = "-7"},
    {.name = "negative", .flags = SKEP_STRICT, .resolve = resolve_sign_change, .run = run_negative,
     .usage = "negative(number x) -> number",
     .summary = "The same as -x, for a number or an interval.", .example = "negative(3)", .result = "-3"},
    {.name = "positive", .flags = SKEP_STRICT, .resolve = resolve_sign_change, .run = run_positive,
     .usage = "positive(number x) -> number",
     .summary = "The same as +x, which is x.", .example = "positive(-3)", .result = "-3"},
    {.name = "pmod", .flags = SKEP_STRICT, .resolve = resolve_pmod, .run = run_pmod,
     .usage = "pmod(number a, number b) -> number",
     .summary = "The remainder of a division, with the sign of b.", .example = "pmod(-7, 3)", .result = "2"},
    {.name = "shiftleft", .flags = SKEP_STRICT, .resolve = resolve_shift, .run = run_shiftleft,
     .usage = "shiftleft(integer x, int bits) -> integer",
     .summary = "Shifts the bits of an int or bigint left.", .example = "shiftleft(3, 2)", .result = "12"},
    {.name = "shiftright", .flags = SKEP_STRICT, .resolve = resolve_shift, .run = run_shiftright,
     .usage = "shiftright(integer x, int bits) -> integer",
     .summary = "Shifts bits right and keeps the sign.", .example = "shiftright(-8, 1)", .result = "-4"},
    {.name = "shiftrightunsigned", .flags = SKEP_STRICT, .resolve = resolve_shift,
     .run = run_shiftrightunsigned, .usage = "shiftrightunsigned(integer x, int bits) -> integer",
     .summary = "Shifts bits right and fills with zeros.",
     .example = "shiftrightunsigned(-1, 28)", .result = "15"},
    {0}};
// clang-format on
