/* Exact arithmetic, at the cost that the values need rather than the cost that their types allow.
 *
 * The operands' ranges give the result's. If that fits 64 bits, a vectorized kernel runs at the narrowest
 * width that holds it, with no checks. Failing that, 64-bit operands make a 128-bit result, still unchecked.
 * Only wider operands, or a result that must be rounded, take the checked path through common/decimal.h.
 *
 * Kernels use unsigned arithmetic: it wraps as Java does, and the slot of a NULL may overflow freely. */
#include "exec/functions/exact.h"

#include "exec/functions/scalar.h"

/* An operand, and what to multiply it by to bring it to the result's scale and sign. */
typedef struct {
    const SkepVector *vector;
    int64_t factor;
} Term;

typedef struct {
    SkepInt128 min, max;
} Range;

/* What the kernel computes from each row of `a` and `b`. Signs are masks: x ^ -1 is -x - 1. */
typedef enum {
    FORM_SCALE,  /* a * p + q */
    FORM_OFFSET, /* (a ^ p) + q */
    FORM_SUM,    /* (a ^ p) + (b ^ q) - p - q */
    FORM_PRODUCT /* a * b */
} Form;

/* `out` is at least as wide as `a`, and `a` as `b`, which leaves 20 combinations of the 64. */
typedef struct {
    Form form;
    const SkepVector *out, *a, *b;
    uint64_t p, q;
} Work;

/* Narrow lanes are chosen only if the compiler sees narrow arithmetic. */
SKEP_INLINE uint64_t multiply_at(SkepPhys width, uint64_t a, uint64_t b) {
    return width == SKEP_PHYS_I64 ? a * b : (uint64_t)(uint32_t)((uint32_t)a * (uint32_t)b);
}

SKEP_INLINE void compute_rows(Form form, void *restrict out, SkepPhys width, const void *restrict a,
                              SkepPhys a_width, const void *restrict b, SkepPhys b_width, uint64_t p,
                              uint64_t q, size_t n_rows) {
    uint64_t carry = -p - q;
    for (size_t i = 0; i < n_rows; i++) {
        uint64_t left = skep_load(a, a_width, i), right = form >= FORM_SUM ? skep_load(b, b_width, i) : 0;
        uint64_t value = form == FORM_SCALE    ? multiply_at(width, left, p) + q
                         : form == FORM_OFFSET ? (left ^ p) + q
                         : form == FORM_SUM    ? (left ^ p) + (right ^ q) + carry
                                               : multiply_at(width, left, right);
        skep_store(out, width, i, (int64_t)value);
    }
}

SKEP_INLINE void compute_at(const Work *work, Form form, SkepPhys width, SkepPhys a_width, SkepPhys b_width) {
    if (a_width <= width && b_width <= a_width)
        compute_rows(form, work->out->data, width, work->a->data, a_width, work->b->data, b_width, work->p,
                     work->q, work->out->n_rows);
}

SKEP_INLINE void compute_form(const Work *work, Form form) {
    SkepPhys b_phys = form >= FORM_SUM ? work->b->phys : SKEP_PHYS_I8;
    SKEP_WITH_WIDTH(
        work->out->phys, width,
        SKEP_WITH_WIDTH(work->a->phys, a_width,
                        SKEP_WITH_WIDTH(b_phys, b_width, compute_at(work, form, width, a_width, b_width))));
}

SKEP_INLINE void compute_body(const Work *work) {
    if (work->form == FORM_SCALE)
        compute_form(work, FORM_SCALE);
    else if (work->form == FORM_OFFSET)
        compute_form(work, FORM_OFFSET);
    else if (work->form == FORM_SUM)
        compute_form(work, FORM_SUM);
    else
        compute_form(work, FORM_PRODUCT);
}
SKEP_DEFINE_KERNEL(compute, (const Work *work), (work))

static Range range_of_product(Range a, Range b) {
    SkepInt128 corners[] = {a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max};
    return (Range){MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                   MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3]))};
}

static uint64_t constant_of(const SkepVector *vector) {
    return skep_load(vector->data, vector->phys, 0);
}

static Range range_of(Term term) {
    Range range = {term.vector->min, term.vector->max};
    if (!skep_stride(term.vector))
        range.min = range.max = (int64_t)constant_of(term.vector);
    return range_of_product(range, (Range){term.factor, term.factor});
}

static bool fits(Range range, SkepPhys phys) {
    return skep_fits_int64(range.min) && skep_fits_int64(range.max) &&
           skep_phys_for_range((int64_t)range.min, (int64_t)range.max) <= phys;
}

static bool wraps(const SkepType *type) {
    return type->kind != SKEP_TYPE_DECIMAL && type->phys != SKEP_PHYS_I128;
}

static Work affine(const SkepVector *out, const SkepVector *a, uint64_t factor, uint64_t addend) {
    if (factor == 1 || factor == UINT64_MAX) {
        uint64_t mask = factor == 1 ? 0 : UINT64_MAX;
        return (Work){FORM_OFFSET, out, a, a, mask, addend - mask};
    }
    return (Work){FORM_SCALE, out, a, a, factor, addend};
}

/* Leaves a factor of 1 or -1. Modulo 2^width, which is enough for a sum that fits that width. */
static Term apply_factor(const SkepCall *call, Term term, SkepPhys width) {
    if (term.factor == 1 || term.factor == -1)
        return term;
    const SkepVector *scaled = skep_vector_new(call->arena, width, call->n_rows);
    Work work = affine(scaled, term.vector, term.factor, 0);
    compute(&work);
    return (Term){scaled, 1};
}

static Work plan_work(const SkepCall *call, const SkepVector *out, bool is_product, Term a, Term b) {
    if (!skep_stride(b.vector)) {
        uint64_t constant = constant_of(b.vector) * (uint64_t)b.factor;
        return is_product ? affine(out, a.vector, constant, 0) : affine(out, a.vector, a.factor, constant);
    }
    a = apply_factor(call, a, out->phys);
    b = apply_factor(call, b, out->phys);
    Term wide = a.vector->phys >= b.vector->phys ? a : b, narrow = a.vector->phys >= b.vector->phys ? b : a;
    return (Work){.form = is_product ? FORM_PRODUCT : FORM_SUM,
                  .out = out,
                  .a = wide.vector,
                  .b = narrow.vector,
                  .p = wide.factor < 0 ? UINT64_MAX : 0,
                  .q = narrow.factor < 0 ? UINT64_MAX : 0};
}

/* NULL if the result may need more than 64 bits. `a` is FLAT. */
static const SkepVector *try_narrow(const SkepCall *call, bool is_product, Term a, Term b) {
    if (a.vector->phys > SKEP_PHYS_I64 || b.vector->phys > SKEP_PHYS_I64)
        return NULL;
    Range left = range_of(a), right = range_of(b);
    Range range =
        is_product ? range_of_product(left, right) : (Range){left.min + right.min, left.max + right.max};
    SkepPhys widest = MIN(call->result_type->phys, SKEP_PHYS_I64), width = widest;
    bool is_bounded = fits(range, widest);
    if (is_bounded) {
        SkepPhys operands = skep_stride(b.vector) ? MAX(a.vector->phys, b.vector->phys) : a.vector->phys;
        width = skep_phys_for_range((int64_t)range.min, (int64_t)range.max);
        width = MAX(width, operands);
    } else if (!wraps(call->result_type)) {
        return NULL;
    }
    SkepVector *result = skep_vector_new(call->arena, width, call->n_rows);
    if (is_bounded) {
        result->min = (int64_t)range.min;
        result->max = (int64_t)range.max;
    }
    Work work = plan_work(call, result, is_product, a, b);
    compute(&work);
    return result;
}

/* Two 64-bit values, or their factors' products with them, stay within 38 digits. */
static const SkepVector *compute_wide(const SkepCall *call, bool is_product, Term a, Term b) {
    const int64_t *left = skep_vector_resize(call->arena, a.vector, SKEP_PHYS_I64)->data;
    const int64_t *right = skep_vector_resize(call->arena, b.vector, SKEP_PHYS_I64)->data;
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_I128, call->n_rows);
    SkepInt128 *out = result->data;
    size_t stride = skep_stride(b.vector), n_rows = call->n_rows;
    for (size_t i = 0; i < n_rows; i++)
        out[i] = is_product ? (SkepInt128)left[i] * right[i * stride]
                            : (SkepInt128)left[i] * a.factor + (SkepInt128)right[i * stride] * b.factor;
    return result;
}

typedef bool (*DecimalOperator)(SkepDecimal a, SkepDecimal b, const SkepType *to, SkepInt128 *out);

SKEP_INLINE bool apply_checked(SkepRow *row, DecimalOperator op, int b_sign) {
    static const SkepType nanoseconds = {.precision = SKEP_MAX_PRECISION};
    const SkepCall *call = row->call;
    return op((SkepDecimal){row->args[0].integer, call->arg_types[0]->scale},
              (SkepDecimal){b_sign * row->args[1].integer, call->arg_types[1]->scale},
              call->result_type->kind == SKEP_TYPE_DECIMAL ? call->result_type : &nanoseconds,
              &row->result.integer);
}

static bool add_checked(SkepRow *row) {
    return apply_checked(row, skep_decimal_add, 1);
}

static bool subtract_checked(SkepRow *row) {
    return apply_checked(row, skep_decimal_add, -1);
}

static bool multiply_checked(SkepRow *row) {
    return apply_checked(row, skep_decimal_multiply, 1);
}

static bool divide_checked(SkepRow *row) {
    return apply_checked(row, skep_decimal_divide, 1);
}

static const SkepVector *narrowed(const SkepCall *call, const SkepVector *vector) {
    if (skep_stride(vector))
        return skep_vector_narrow(call->arena, vector);
    SkepValue value = skep_vector_value(vector, 0);
    return skep_vector_constant(call->arena, skep_type(SKEP_TYPE_INTERVAL_DAY_TIME), &value, vector->n_rows);
}

/* False if a factor is past 64 bits, or the result must be rounded. */
static bool find_factors(const SkepCall *call, SkepExactOperator op, Term *a, Term *b) {
    int a_scale = call->arg_types[0]->scale, b_scale = call->arg_types[1]->scale;
    int scale = call->result_type->scale;
    if (op == SKEP_EXACT_MULTIPLY)
        return scale == a_scale + b_scale;
    if (scale != MAX(a_scale, b_scale) || scale - MIN(a_scale, b_scale) > 18)
        return false;
    a->factor = (int64_t)skep_pow10(scale - a_scale);
    b->factor = (int64_t)skep_pow10(scale - b_scale) * (op == SKEP_EXACT_SUBTRACT ? -1 : 1);
    return true;
}

const SkepVector *skep_exact_arithmetic(const SkepCall *call, SkepExactOperator op) {
    static const SkepRowFunction checked[] = {add_checked, subtract_checked, multiply_checked};
    Term a = {call->args[0], 1}, b = {call->args[1], 1};
    if (!find_factors(call, op, &a, &b))
        return skep_map_rows(call, checked[op], NULL);
    if (!skep_stride(a.vector)) {
        Term constant = a;
        a = (Term){skep_vector_flatten(call->arena, b.vector), b.factor};
        b = constant;
    }
    bool is_product = op == SKEP_EXACT_MULTIPLY;
    const SkepVector *result = NULL;
    if (MAX(a.vector->phys, b.vector->phys) <= call->result_type->phys)
        result = try_narrow(call, is_product, a, b);
    if (result)
        return result;
    a.vector = narrowed(call, a.vector); /* the ranges may only have been loose */
    b.vector = narrowed(call, b.vector);
    result = try_narrow(call, is_product, a, b);
    if (result)
        return result;
    if (call->result_type->phys == SKEP_PHYS_I128 && MAX(a.vector->phys, b.vector->phys) <= SKEP_PHYS_I64)
        return compute_wide(call, is_product, a, b);
    return skep_map_rows(call, checked[op], NULL);
}

/* The caller has shown that every scaled dividend fits 63 bits and every quotient the result's type. */
static const SkepVector *divide_narrow(const SkepCall *call, Term a, const SkepVector *b) {
    const int64_t *dividends = skep_vector_resize(call->arena, a.vector, SKEP_PHYS_I64)->data;
    const int64_t *divisors = skep_vector_resize(call->arena, b, SKEP_PHYS_I64)->data;
    SkepVector *result = skep_vector_new(call->arena, SKEP_PHYS_I64, call->n_rows);
    uint64_t *valid = skep_bits_copy(call->arena, call->valid, call->n_rows);
    int64_t *out = result->data;
    size_t a_stride = skep_stride(a.vector), b_stride = skep_stride(b);
    result->valid = call->valid;
    for (size_t i = 0; i < call->n_rows; i++) {
        int64_t dividend = (int64_t)((uint64_t)dividends[i * a_stride] * (uint64_t)a.factor);
        int64_t divisor = divisors[i * b_stride];
        if (divisor == 0) {
            skep_bit_clear(valid, i);
            result->valid = valid;
        }
        out[i] = divisor == 0 ? 0 : skep_divide_half_up_64(dividend, divisor);
    }
    return skep_vector_narrow(call->arena, result);
}

const SkepVector *skep_exact_divide(const SkepCall *call) {
    const SkepType *type = call->result_type;
    int shift = type->scale + call->arg_types[1]->scale - call->arg_types[0]->scale;
    /* With a longer fraction, rounding once could differ from rounding twice; see skep_decimal_divide(). */
    if (shift >= 0 && shift <= 18 && type->scale <= 18) {
        Term a = {narrowed(call, call->args[0]), (int64_t)skep_pow10(shift)};
        const SkepVector *b = narrowed(call, call->args[1]);
        if (MAX(a.vector->phys, b->phys) <= SKEP_PHYS_I64) {
            Range range = range_of(a);
            int n_digits = MIN(type->precision, 18);
            if (skep_decimal_fits(range.min, n_digits) && skep_decimal_fits(range.max, n_digits))
                return divide_narrow(call, a, b);
        }
    }
    return skep_map_rows(call, divide_checked, NULL);
}
