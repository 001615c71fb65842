/* Comparing vectors row by row. Both sides are held alike, at any widths and in any shapes. Text is ordered
 * by its bytes. Among doubles NaN is greatest and equals itself, and the two zeros are equal. */
#pragma once

#include "common/vector.h"

typedef enum {
    SKEP_COMPARE_EQ,
    SKEP_COMPARE_NE,
    SKEP_COMPARE_LT,
    SKEP_COMPARE_LE,
    SKEP_COMPARE_GT,
    SKEP_COMPARE_GE,
    SKEP_COMPARE_NOT_DISTINCT, /* <=> */
} SkepComparison;

/* What `b OP a` must use to mean `a comparison b`. */
SkepComparison skep_comparison_mirror(SkepComparison comparison);

/* The rows where the comparison holds. But for NOT_DISTINCT, a row with a NULL gives either answer. */
uint64_t *skep_compare(SkepArena *arena, SkepComparison comparison, const SkepVector *a, const SkepVector *b);

/* The rows of FLAT integers that lie in [min, max]; a NULL gives either answer. */
uint64_t *skep_between(SkepArena *arena, const SkepVector *vector, int64_t min, int64_t max);

typedef struct {
    bool descending, nulls_first;
} SkepDirection;

/* The rows where `a` sorts before `b` over several keys. If `tied` is set, it gets the rows where neither
 * does. */
uint64_t *skep_sorts_before(SkepArena *arena, uint32_t n_keys, const SkepDirection *directions,
                            const SkepVector *const *a, const SkepVector *const *b, uint64_t **tied);

/* Orders one row of a vector, of any type, against one of another. NULL is least. */
int skep_row_order(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row);

/* The same, but that NULL is greatest, at any depth. */
int skep_row_order_nulls_last(const SkepVector *a, uint32_t a_row, const SkepVector *b, uint32_t b_row);

/* An integer that is ordered and equal as the double is. */
SKEP_INLINE int64_t skep_double_as_ordered(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int64_t magnitude = bits & INT64_MAX;
    return magnitude > 0x7ff0000000000000 ? INT64_MAX : bits < 0 ? -magnitude : magnitude;
}

/* The same for a FLAT or CONSTANT vector. */
const SkepVector *skep_doubles_as_ordered(SkepArena *arena, const SkepVector *vector);
