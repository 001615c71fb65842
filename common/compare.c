/* Every comparison is "equal" or "less", perhaps with its sides swapped and its answer inverted. Against a
 * constant, an integer comparison is a range test, which the vector's own range often settles without reading
 * it. */
#include "common/compare.h"

#define T int8_t
#define U uint8_t
#define K(name) name##_i8
#include "common/compare.inc"
#define T int16_t
#define U uint16_t
#define K(name) name##_i16
#include "common/compare.inc"
#define T int32_t
#define U uint32_t
#define K(name) name##_i32
#include "common/compare.inc"
#define T int64_t
#define U uint64_t
#define K(name) name##_i64
#include "common/compare.inc"

SkepComparison skep_comparison_mirror(SkepComparison comparison) {
    switch (comparison) {
    case SKEP_COMPARE_LT:
        return SKEP_COMPARE_GT;
    case SKEP_COMPARE_LE:
        return SKEP_COMPARE_GE;
    case SKEP_COMPARE_GT:
        return SKEP_COMPARE_LT;
    case SKEP_COMPARE_GE:
        return SKEP_COMPARE_LE;
    default:
        return comparison;
    }
}

SKEP_INLINE void ordered_body(int64_t *restrict out, const double *values, size_t n) {
    for (size_t i = 0; i < n; i++)
        out[i] = skep_double_as_ordered(values[i]);
}
SKEP_DEFINE_KERNEL(ordered, (int64_t * out, const double *values, size_t n), (out, values, n))

const SkepVector *skep_doubles_as_ordered(SkepArena *arena, const SkepVector *vector) {
    SkepVector *out =
        skep_vector_new(arena, SKEP_PHYS_I64, vector->shape == SKEP_SHAPE_CONSTANT ? 1 : vector->n_rows);
    ordered(out->data, vector->data, out->n_rows);
    out->shape = vector->shape;
    out->n_rows = vector->n_rows;
    out->valid = vector->valid;
    return out;
}

SKEP_INLINE void between_body(int8_t *out, const SkepVector *vector, int64_t min, int64_t max) {
    if (vector->phys == SKEP_PHYS_I8)
        between_i8(out, vector->data, vector->n_rows, min, max);
    else if (vector->phys == SKEP_PHYS_I16)
        between_i16(out, vector->data, vector->n_rows, min, max);
    else if (vector->phys == SKEP_PHYS_I32)
        between_i32(out, vector->data, vector->n_rows, min, max);
    else
        between_i64(out, vector->data, vector->n_rows, min, max);
}
SKEP_DEFINE_KERNEL(between, (int8_t * out, const SkepVector *vector, int64_t min, int64_t max),
                   (out, vector, min, max))

SKEP_INLINE void pairs_body(int8_t *out, const SkepVector *a, const SkepVector *b, bool less) {
    if (a->phys == SKEP_PHYS_I8)
        pairs_i8(out, a->data, b->data, a->n_rows, less);
    else if (a->phys == SKEP_PHYS_I16)
        pairs_i16(out, a->data, b->data, a->n_rows, less);
    else if (a->phys == SKEP_PHYS_I32)
        pairs_i32(out, a->data, b->data, a->n_rows, less);
    else
        pairs_i64(out, a->data, b->data, a->n_rows, less);
}
SKEP_DEFINE_KERNEL(pairs, (int8_t * out, const SkepVector *a, const SkepVector *b, bool less),
                   (out, a, b, less))

uint64_t *skep_between(SkepArena *arena, const SkepVector *vector, int64_t min, int64_t max) {
    size_t n = vector->n_rows;
    bool is_wide = vector->phys == SKEP_PHYS_I128;
    if (!is_wide) {
        min = MAX(min, vector->min);
        max = MIN(max, vector->max);
        if (min > max || (min == vector->min && max == vector->max))
            return skep_bits_new(arena, n, min <= max);
    }
    uint64_t *mask = skep_arena_array(arena, uint64_t, skep_bits_words(n));
    SkepArenaMark mark = skep_arena_mark(arena);
    int8_t *bytes = skep_arena_array(arena, int8_t, n);
    if (is_wide) {
        const SkepInt128 *values = vector->data;
        for (size_t i = 0; i < n; i++)
            bytes[i] = (int8_t)(values[i] >= min && values[i] <= max);
    } else {
        between(bytes, vector, min, max);
    }
    skep_bits_from_bytes(mask, bytes, n);
    skep_arena_release(arena, mark);
    return mask;
}

/* `null_order` is what a NULL gives against a value. */
static int row_order(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row,
                     int null_order);

static int nested_order(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row,
                        int null_order) {
    bool is_list = a->phys == SKEP_PHYS_LIST;
    SkepSpan a_span = is_list ? ((const SkepSpan *)a->data)[a_row] : (SkepSpan){a_row, 1};
    SkepSpan b_span = is_list ? ((const SkepSpan *)b->data)[b_row] : (SkepSpan){b_row, 1};
    for (uint32_t i = 0; i < MIN(a_span.length, b_span.length); i++) {
        for (uint32_t child = 0; child < a->n_children; child++) {
            int order = row_order(a->children[child], a_span.start + i, b->children[child], b_span.start + i,
                                  null_order);
            if (order)
                return order;
        }
    }
    return (a_span.length > b_span.length) - (a_span.length < b_span.length);
}

static int row_order(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row,
                     int null_order) {
    bool a_is_null = skep_vector_is_null(a, a_row), b_is_null = skep_vector_is_null(b, b_row);
    if (a_is_null || b_is_null)
        return (a_is_null - b_is_null) * null_order;
    if (a->phys >= SKEP_PHYS_LIST)
        return nested_order(a, a_row, b, b_row, null_order);
    SkepValue a_value = skep_vector_value(a, a_row), b_value = skep_vector_value(b, b_row);
    SkepType held = {.phys = (a->shape == SKEP_SHAPE_DICTIONARY ? a->dictionary : a)->phys};
    return skep_value_compare(&held, &a_value, &b_value);
}

int skep_row_order(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row) {
    return row_order(a, a_row, b, b_row, -1);
}

int skep_row_order_nulls_last(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row) {
    return row_order(a, a_row, b, b_row, 1);
}

#define STRINGS_AT_ONCE 64

/* The views settle most rows without a branch. The others' bytes are fetched together before they are
 * compared, since the second side is often gathered from a large table. */
static void equal_strings(int8_t *out, const SkepString *x, size_t x_step, const SkepString *y, size_t y_step,
                          size_t n) {
    for (size_t start = 0; start < n; start += STRINGS_AT_ONCE) {
        size_t open[STRINGS_AT_ONCE], n_open = 0;
        for (size_t i = start; i < MIN(start + STRINGS_AT_ONCE, n); i++) {
            const SkepString *a = &x[i * x_step], *b = &y[i * y_step];
            bool same_head = a->words[0] == b->words[0], same_tail = a->words[1] == b->words[1];
            out[i] = (int8_t)(same_head & same_tail);
            open[n_open] = i;
            n_open += same_head & !same_tail & (a->length > SKEP_STRING_INLINE_BYTES);
        }
        for (size_t j = 0; j < n_open; j++) {
            const SkepString *b = &y[open[j] * y_step];
            __builtin_prefetch(b->pointer);
            __builtin_prefetch(b->pointer + b->length - 1);
        }
        for (size_t j = 0; j < n_open; j++) {
            const SkepString *a = &x[open[j] * x_step];
            out[open[j]] = (int8_t)(memcmp(a->pointer, y[open[j] * y_step].pointer, a->length) == 0);
        }
    }
}

/* For what has no narrow kernel: strings, 128-bit integers and nested values. */
static void wide_pairs(int8_t *out, const SkepVector *a, const SkepVector *b, bool less) {
    size_t n = a->n_rows, a_step = a->shape == SKEP_SHAPE_FLAT, b_step = b->shape == SKEP_SHAPE_FLAT;
    if (a->phys == SKEP_PHYS_STRING) {
        const SkepString *x = a->data, *y = b->data;
        if (less)
            for (size_t i = 0; i < n; i++)
                out[i] = (int8_t)(skep_string_compare(&x[i * a_step], &y[i * b_step]) < 0);
        else
            equal_strings(out, x, a_step, y, b_step, n);
    } else if (a->phys == SKEP_PHYS_I128) {
        const SkepInt128 *x = a->data, *y = b->data;
        for (size_t i = 0; i < n; i++)
            out[i] = (int8_t)(less ? x[i * a_step] < y[i * b_step] : x[i * a_step] == y[i * b_step]);
    } else {
        for (size_t i = 0; i < n; i++) {
            int order = skep_row_order(a, i, b, i);
            out[i] = (int8_t)(less ? order < 0 : order == 0);
        }
    }
}

static const SkepVector *comparable(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape == SKEP_SHAPE_DICTIONARY)
        vector = skep_vector_flatten(arena, vector);
    return vector->phys == SKEP_PHYS_F64 ? skep_doubles_as_ordered(arena, vector) : vector;
}

/* `vector` = `constant`, or with a `side` of -1 or 1, less or greater than it. */
static uint64_t *against_constant(SkepArena *arena, const SkepVector *vector, const SkepVector *constant,
                                  int side) {
    int64_t value = skep_load(constant->data, constant->phys, 0);
    if (side != 0 && value == (side < 0 ? INT64_MIN : INT64_MAX))
        return skep_bits_new(arena, vector->n_rows, false);
    return skep_between(arena, skep_vector_flatten(arena, vector), side < 0 ? INT64_MIN : value + side,
                        side > 0 ? INT64_MAX : value + side);
}

static uint64_t *equal_or_less(SkepArena *arena, const SkepVector *a, const SkepVector *b, bool less) {
    SkepPhys phys = MAX(a->phys, b->phys);
    if (phys < SKEP_PHYS_I128 && b->shape == SKEP_SHAPE_CONSTANT)
        return against_constant(arena, a, b, -less);
    if (phys < SKEP_PHYS_I128 && a->shape == SKEP_SHAPE_CONSTANT)
        return against_constant(arena, b, a, less);
    uint64_t *mask = skep_arena_array(arena, uint64_t, skep_bits_words(a->n_rows));
    SkepArenaMark mark = skep_arena_mark(arena);
    int8_t *bytes = skep_arena_array(arena, int8_t, a->n_rows);
    if (skep_phys_is_integer(phys)) {
        a = skep_vector_resize(arena, a, phys);
        b = skep_vector_resize(arena, b, phys);
    }
    (phys < SKEP_PHYS_I128 ? pairs : wide_pairs)(bytes, a, b, less);
    skep_bits_from_bytes(mask, bytes, a->n_rows);
    skep_arena_release(arena, mark);
    return mask;
}

SKEP_INLINE uint64_t valid_word(const uint64_t *valid, size_t w) {
    return valid ? valid[w] : UINT64_MAX;
}

uint64_t *skep_compare(SkepArena *arena, SkepComparison comparison, const SkepVector *a,
                       const SkepVector *b) {
    a = comparable(arena, a);
    b = comparable(arena, b);
    size_t n_words = skep_bits_words(a->n_rows);
    bool swapped = comparison == SKEP_COMPARE_GT || comparison == SKEP_COMPARE_LE;
    bool less = swapped || comparison == SKEP_COMPARE_LT || comparison == SKEP_COMPARE_GE;
    uint64_t *mask = equal_or_less(arena, swapped ? b : a, swapped ? a : b, less);
    if (comparison == SKEP_COMPARE_NE || comparison == SKEP_COMPARE_LE || comparison == SKEP_COMPARE_GE)
        for (size_t w = 0; w < n_words; w++)
            mask[w] = ~mask[w];
    if (comparison == SKEP_COMPARE_NOT_DISTINCT && (a->valid || b->valid)) {
        const uint64_t *a_valid = skep_vector_validity(arena, a), *b_valid = skep_vector_validity(arena, b);
        for (size_t w = 0; w < n_words; w++) {
            uint64_t x = valid_word(a_valid, w), y = valid_word(b_valid, w);
            mask[w] = (mask[w] & x & y) | ~(x | y);
        }
    }
    return mask;
}

uint64_t *skep_sorts_before(SkepArena *arena, uint32_t n_keys, const SkepDirection *directions,
                            const SkepVector *const *a, const SkepVector *const *b, uint64_t **tied) {
    size_t n = a[0]->n_rows;
    uint64_t *before = skep_bits_new(arena, n, false), *open = skep_bits_new(arena, n, true);
    for (uint32_t k = 0; k < n_keys && skep_bits_count(open, n); k++) {
        SkepArenaMark mark = skep_arena_mark(arena);
        const uint64_t *less =
            skep_compare(arena, directions[k].descending ? SKEP_COMPARE_GT : SKEP_COMPARE_LT, a[k], b[k]);
        const uint64_t *same =
            tied || k + 1 < n_keys ? skep_compare(arena, SKEP_COMPARE_NOT_DISTINCT, a[k], b[k]) : less;
        const uint64_t *a_valid = skep_vector_validity(arena, a[k]),
                       *b_valid = skep_vector_validity(arena, b[k]);
        for (size_t w = 0; w < skep_bits_words(n); w++) {
            uint64_t x = valid_word(a_valid, w), y = valid_word(b_valid, w);
            before[w] |= open[w] & ((less[w] & x & y) | (directions[k].nulls_first ? ~x & y : x & ~y));
            open[w] &= same[w];
        }
        skep_arena_release(arena, mark);
    }
    if (tied)
        *tied = open;
    return before;
}
