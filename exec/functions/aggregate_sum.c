/* count, sum and avg. Integers and decimals are summed exactly, in 128 bits, and checked against the result's
 * type only at the end, so the answer does not depend on the order of the rows. */
#include "common/decimal.h"
#include "exec/functions/aggregate_family.h"

#if SKEP_X86
#include <immintrin.h>
#endif

/* Stands for a total that no decimal can hold, from when it is reached until it is reported. */
#define OVERFLOWED ((SkepInt128)(~(SkepUInt128)0 >> 1))

typedef struct __attribute__((packed, aligned(8))) {
    union __attribute__((packed)) {
        SkepInt128 exact;
        double real;
    };
    bool has_value;
} Sum;

static bool resolve_count(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = skep_type(SKEP_TYPE_BIGINT);
    return true;
}

static size_t count_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(int64_t);
}

static bool update_count(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                         SkepArena *arena, GError **error G_GNUC_UNUSED) {
    int64_t *counts = accumulator->states.data;
    const uint64_t *valid = input ? input->valid : NULL;
    const uint32_t *groups = grouping->groups;
    size_t n = grouping->n_rows;
    if (grouping->n_masks) {
        for (uint32_t m = 0; m < grouping->n_masks; m++)
            counts[grouping->mask_groups[m]] +=
                (int64_t)skep_bits_count(skep_bits_and(arena, grouping->masks[m], valid, n), n);
    } else if (valid) {
        for (size_t i = 0; i < n; i++)
            counts[groups[i]] += skep_bit_get(valid, i);
    } else {
        for (size_t i = 0; i < n; i++)
            counts[groups[i]]++;
    }
    return true;
}

static bool merge_count(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                        SkepArena *arena, GError **error G_GNUC_UNUSED) {
    int64_t *counts = accumulator->states.data;
    const int64_t *partial = skep_vector_resize(arena, input, SKEP_PHYS_I64)->data;
    for (size_t i = 0, n = grouping->n_rows; i < n; i++)
        counts[grouping->groups[i]] += partial[i];
    return true;
}

static const SkepVector *emit_count(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                    SkepArena *arena, GError **error G_GNUC_UNUSED) {
    const SkepVector *counts =
        skep_vector_wrap(arena, SKEP_PHYS_I64, accumulator->n_groups, accumulator->states.data);
    return skep_vector_narrow(arena, skep_vector_take(arena, counts, groups));
}

static bool resolve_sum(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    if (skep_type_is_integral(type))
        signature->result = skep_type(SKEP_TYPE_BIGINT);
    else if (type->kind == SKEP_TYPE_DECIMAL)
        signature->result = skep_type_decimal(MIN(type->precision + 10, SKEP_MAX_PRECISION), type->scale);
    else
        return skep_aggregate_wants_double(signature, error);
    return true;
}

static bool resolve_avg(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    int n_added = MIN(4, SKEP_MAX_PRECISION - type->precision);
    if (skep_type_is_integral(type))
        signature->result = skep_type(SKEP_TYPE_DOUBLE);
    else if (type->kind == SKEP_TYPE_DECIMAL)
        signature->result = skep_type_decimal(type->precision + n_added, type->scale + n_added);
    else
        return skep_aggregate_wants_double(signature, error);
    return true;
}

static const SkepType *sum_state_type(const SkepType *input_type G_GNUC_UNUSED, const SkepType *result_type) {
    return result_type->kind == SKEP_TYPE_DOUBLE ? result_type
                                                 : skep_type_decimal(SKEP_MAX_PRECISION, result_type->scale);
}

static size_t sum_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(Sum);
}

SKEP_INLINE void add_checked(Sum *sum, SkepInt128 value) {
    SkepInt128 total;
    bool overflows = __builtin_add_overflow(sum->exact, value, &total) | (sum->exact == OVERFLOWED) |
                     (value == OVERFLOWED);
    sum->exact = overflows ? OVERFLOWED : total;
    sum->has_value = true;
}

SKEP_INLINE void add_value(Sum *sum, const void *values, SkepPhys phys, bool checks, size_t i) {
    if (checks) {
        add_checked(sum, skep_load_wide(values, phys, i));
        return;
    }
    if (phys == SKEP_PHYS_F64)
        sum->real += ((const double *)values)[i];
    else
        sum->exact += skep_load(values, phys, i);
    sum->has_value = true;
}

SKEP_INLINE void add_rows(Sum *restrict sums, const uint32_t *groups, const SkepVector *input, SkepPhys phys,
                          bool checks) {
    const void *values = input->data;
    size_t n = input->n_rows;
    if (!input->valid) {
        for (size_t i = 0; i < n; i++)
            add_value(&sums[groups[i]], values, phys, checks, i);
        return;
    }
    for (size_t w = 0; w < skep_bits_words(n); w++) {
        for (uint64_t word = skep_known_rows(input, w); word; word &= word - 1) {
            size_t i = w * 64 + __builtin_ctzll(word);
            add_value(&sums[groups[i]], values, phys, checks, i);
        }
    }
}

SKEP_INLINE int64_t masked_total(const void *values, SkepPhys phys, const uint64_t *mask, size_t n) {
    int64_t total = 0;
    for (size_t w = 0; w < skep_bits_words(n); w++) {
        if (mask[w] == UINT64_MAX)
            for (size_t i = 0; i < 64; i++)
                total += skep_load(values, phys, w * 64 + i);
        else
            for (uint64_t word = mask[w]; word; word &= word - 1)
                total += skep_load(values, phys, w * 64 + __builtin_ctzll(word));
    }
    return total;
}

#if SKEP_X86
/* Each width is summed in its own lanes. Bytes are biased to unsigned and 32-bit values split in halves, so
 * that no lane overflows within a batch. */
SKEP_AVX512 SKEP_INLINE int64_t masked_total_lanes(const char *values, SkepPhys phys, const uint64_t *mask,
                                                   size_t n) {
    size_t lanes = 64 / skep_phys_size(phys);
    __m512i low = _mm512_setzero_si512(), high = low, zero = low;
#pragma GCC unroll 2
    for (size_t i = 0; i * lanes < n; i++) {
        uint64_t keep = 0;
        memcpy(&keep, (const char *)mask + i * lanes / 8, lanes / 8);
        const char *block = values + i * 64;
        if (phys == SKEP_PHYS_I8) {
            __m512i biased =
                _mm512_xor_si512(_mm512_maskz_loadu_epi8(keep, block), _mm512_set1_epi8(INT8_MIN));
            low = _mm512_add_epi64(low, _mm512_sad_epu8(biased, zero));
        } else if (phys == SKEP_PHYS_I16) {
            low = _mm512_add_epi32(
                low, _mm512_madd_epi16(_mm512_maskz_loadu_epi16(keep, block), _mm512_set1_epi16(1)));
        } else if (phys == SKEP_PHYS_I32) {
            __m512i kept = _mm512_maskz_loadu_epi32(keep, block);
            low = _mm512_add_epi32(low, kept);
            high = _mm512_add_epi32(high, _mm512_srai_epi32(kept, 16));
        } else {
            low = _mm512_add_epi64(low, _mm512_maskz_loadu_epi64(keep, block));
        }
    }
    if (phys == SKEP_PHYS_I8)
        return _mm512_reduce_add_epi64(low) + INT8_MIN * (int64_t)skep_bits_words(n) * 64;
    if (phys == SKEP_PHYS_I16)
        return _mm512_reduce_add_epi32(low);
    if (phys == SKEP_PHYS_I32)
        return (int64_t)_mm512_reduce_add_epi32(high) * 65536 +
               _mm512_reduce_add_epi32(_mm512_sub_epi32(low, _mm512_slli_epi32(high, 16)));
    return _mm512_reduce_add_epi64(low);
}

SKEP_AVX512 static int64_t masked_total_avx512(const SkepVector *input, const uint64_t *mask) {
    SKEP_WITH_WIDTH(input->phys, width, return masked_total_lanes(input->data, width, mask, input->n_rows));
    return 0;
}
#endif

static void add_masked(Sum *sum, const SkepVector *input, const uint64_t *mask) {
    if (skep_bits_count(mask, input->n_rows) == 0)
        return;
    sum->has_value = true;
    if (input->phys == SKEP_PHYS_F64) {
        double total = sum->real; /* in the order of the rows, to round as Hive does */
        for (size_t w = 0; w < skep_bits_words(input->n_rows); w++)
            for (uint64_t word = mask[w]; word; word &= word - 1)
                total += ((const double *)input->data)[w * 64 + __builtin_ctzll(word)];
        sum->real = total;
        return;
    }
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512) {
        add_checked(sum, masked_total_avx512(input, mask));
        return;
    }
#endif
    SKEP_WITH_WIDTH(input->phys, width,
                    add_checked(sum, masked_total(input->data, width, mask, input->n_rows)));
}

static bool batch_total_fits(const SkepVector *input) {
    return input->n_rows <= SKEP_BATCH_ROWS && input->phys <= SKEP_PHYS_I64 &&
           input->min > INT64_MIN / SKEP_BATCH_ROWS && input->max < INT64_MAX / SKEP_BATCH_ROWS;
}

static bool update_sum(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                       SkepArena *arena, GError **error G_GNUC_UNUSED) {
    Sum *sums = accumulator->states.data;
    if (grouping->n_masks && input->phys != SKEP_PHYS_F64 && !batch_total_fits(input))
        input = skep_vector_narrow(arena, input);
    if (grouping->n_masks && (input->phys == SKEP_PHYS_F64 || batch_total_fits(input))) {
        for (uint32_t m = 0; m < grouping->n_masks; m++)
            add_masked(&sums[grouping->mask_groups[m]], input,
                       skep_bits_and(arena, grouping->masks[m], input->valid, input->n_rows));
    } else if (input->phys == SKEP_PHYS_F64) {
        add_rows(sums, grouping->groups, input, SKEP_PHYS_F64, false);
    } else if (input->phys == SKEP_PHYS_I128) {
        add_rows(sums, grouping->groups, input, SKEP_PHYS_I128, true);
    } else if (accumulator->input_type->phys == SKEP_PHYS_I128) {
        SKEP_WITH_WIDTH(input->phys, width, add_rows(sums, grouping->groups, input, width, true));
    } else {
        /* 2^64 rows of 64-bit values cannot overflow. */
        SKEP_WITH_WIDTH(input->phys, width, add_rows(sums, grouping->groups, input, width, false));
    }
    return true;
}

static const SkepVector *export_sum(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                    SkepArena *arena, GError **error G_GNUC_UNUSED) {
    const Sum *sums = accumulator->states.data;
    size_t n = groups->n_rows;
    bool is_real = accumulator->result_type->kind == SKEP_TYPE_DOUBLE, fits = true;
    SkepVector *out = skep_vector_new(arena, is_real ? SKEP_PHYS_F64 : SKEP_PHYS_I64, n);
    int8_t *has_value = skep_arena_array(arena, int8_t, n);
    for (size_t i = 0; i < n; i++) {
        const Sum *sum = &sums[groups->rows[i]];
        ((int64_t *)out->data)[i] = (int64_t)sum->exact; /* or a double's bits */
        fits &= sum->exact == (int64_t)sum->exact;
        has_value[i] = (int8_t)sum->has_value;
    }
    if (!is_real && !fits) {
        out = skep_vector_new(arena, SKEP_PHYS_I128, n);
        for (size_t i = 0; i < n; i++)
            ((SkepInt128 *)out->data)[i] = sums[groups->rows[i]].exact;
    }
    uint64_t *valid = skep_bits_new(arena, n, false);
    skep_bits_from_bytes(valid, has_value, n);
    out->valid = skep_bits_count(valid, n) < n ? valid : NULL;
    return skep_vector_narrow(arena, out);
}

static const SkepVector *finish_sum(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                    SkepArena *arena, GError **error) {
    const SkepType *type = accumulator->result_type;
    const SkepVector *sums = export_sum(accumulator, groups, arena, error);
    if (type->kind == SKEP_TYPE_BIGINT && sums->phys == SKEP_PHYS_I128) {
        skep_set_error(error, SKEP_ERROR_OVERFLOW, SKEP_NO_POS,
                       "A sum does not fit in BIGINT: cast its argument to DECIMAL(38,0) or DOUBLE");
        return NULL;
    }
    if (type->kind != SKEP_TYPE_DECIMAL || (sums->phys < SKEP_PHYS_I128 && type->precision > 18))
        return sums;
    uint64_t *fits = skep_bits_new(arena, sums->n_rows, true);
    for (uint32_t i = 0; i < sums->n_rows; i++)
        if (!skep_decimal_fits(skep_load_wide(sums->data, sums->phys, i), type->precision))
            skep_bit_clear(fits, i);
    return skep_bits_count(fits, sums->n_rows) < sums->n_rows
               ? skep_vector_narrow(arena, skep_vector_mask(arena, sums, fits))
               : sums;
}

// clang-format off
const SkepAggregateFunction skep_sum_aggregates[] = {
    {.name = "count", .min_args = 0, .max_args = 1, .resolve = resolve_count, .state_type = skep_state_is_result,
     .state_size = count_size, .update = update_count, .merge = merge_count, .export = emit_count,
     .finish = emit_count, .is_never_null = true, .usage = "count(*), count(x)",
     .summary = "Counts rows, or those where x is not NULL.",
     .example = "count(NULL)", .result = "0"},
    {.name = "sum", .min_args = 1, .max_args = 1, .resolve = resolve_sum, .state_type = sum_state_type,
     .state_size = sum_size, .update = update_sum, .merge = update_sum, .export = export_sum, .finish = finish_sum,
     .usage = "sum(x)", .summary = "Adds up x. Too large a BIGINT is an error, and too large a DECIMAL is NULL.",
     .example = "sum(1.50)", .result = "1.5"},
    {.name = "avg", .min_args = 1, .max_args = 1, .resolve = resolve_avg, .usage = "avg(x)",
     .summary = "The mean of x. A DECIMAL gains four digits of scale.", .example = "avg(3)", .result = "3.0"},
    {0},
};
// clang-format on
