/* Moving integers between widths. */
#include "common/vector.h"

#if SKEP_X86
#include <immintrin.h>
#endif

SKEP_INLINE void convert_rows(void *restrict out, SkepPhys to, const void *restrict in, SkepPhys from,
                              size_t n) {
    for (size_t i = 0; i < n; i++)
        skep_store(out, to, i, skep_load(in, from, i));
}

SKEP_INLINE void convert_body(void *out, SkepPhys to, const void *in, SkepPhys from, size_t n) {
    SKEP_WITH_WIDTH(to, out_width,
                    SKEP_WITH_WIDTH(from, in_width, convert_rows(out, out_width, in, in_width, n)));
}
SKEP_DEFINE_KERNEL(convert, (void *out, SkepPhys to, const void *in, SkepPhys from, size_t n),
                   (out, to, in, from, n))

void skep_convert_width(void *out, SkepPhys to, const void *in, SkepPhys from, size_t n_values) {
    if (to == from)
        memcpy(out, in, n_values * skep_phys_size(to));
    else if (to != SKEP_PHYS_I128 && from != SKEP_PHYS_I128)
        convert(out, to, in, from, n_values);
    else
        for (size_t i = 0; i < n_values; i++)
            skep_store(out, to, i, (int64_t)skep_load_wide(in, from, i));
}

const SkepVector *skep_vector_resize(SkepArena *arena, const SkepVector *vector, SkepPhys phys) {
    if (vector->shape == SKEP_SHAPE_DICTIONARY)
        vector = skep_vector_flatten(arena, vector);
    if (vector->phys == phys)
        return vector;
    uint32_t n_values = vector->shape == SKEP_SHAPE_CONSTANT ? 1 : vector->n_rows;
    SkepVector *out = skep_vector_new(arena, phys, n_values);
    skep_convert_width(out->data, phys, vector->data, vector->phys, n_values);
    out->shape = vector->shape;
    out->n_rows = vector->n_rows;
    out->valid = vector->valid;
    if (vector->phys != SKEP_PHYS_I128 && phys != SKEP_PHYS_I128) {
        out->min = MAX(out->min, vector->min);
        out->max = MIN(out->max, vector->max);
    }
    return out;
}

/* The extremes are held at the values' own width, or the loop would widen every lane to 64 bits. */
#define T int8_t
#define K(name) name##_i8
#include "common/vector_range.inc"
#define T int16_t
#define K(name) name##_i16
#include "common/vector_range.inc"
#define T int32_t
#define K(name) name##_i32
#include "common/vector_range.inc"
#define T int64_t
#define K(name) name##_i64
#include "common/vector_range.inc"

SKEP_INLINE void dense_range_body(const SkepVector *vector, int64_t *min, int64_t *max) {
    if (vector->phys == SKEP_PHYS_I8)
        range_i8(vector->data, vector->n_rows, min, max);
    else if (vector->phys == SKEP_PHYS_I16)
        range_i16(vector->data, vector->n_rows, min, max);
    else if (vector->phys == SKEP_PHYS_I32)
        range_i32(vector->data, vector->n_rows, min, max);
    else
        range_i64(vector->data, vector->n_rows, min, max);
}
SKEP_DEFINE_KERNEL(dense_range, (const SkepVector *vector, int64_t *min, int64_t *max), (vector, min, max))

SKEP_INLINE bool sparse_range(const SkepVector *vector, SkepPhys phys, int64_t *min, int64_t *max) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t w = 0; w < skep_bits_words(vector->n_rows); w++) {
        uint64_t word = (vector->valid ? vector->valid[w] : UINT64_MAX) & skep_bits_live(w, vector->n_rows);
        for (; word; word &= word - 1) {
            SkepInt128 value = skep_load_wide(vector->data, phys, w * 64 + __builtin_ctzll(word));
            if (value != (int64_t)value)
                return false;
            low = MIN(low, (int64_t)value);
            high = MAX(high, (int64_t)value);
        }
    }
    *min = low;
    *max = high;
    return low <= high;
}

#if SKEP_X86
SKEP_AVX512 static bool masked_range_avx512(const SkepVector *vector, int64_t *min, int64_t *max) {
    __m512i low = _mm512_set1_epi64(INT64_MAX), high = _mm512_set1_epi64(INT64_MIN);
    for (size_t i = 0, n = vector->n_rows; i < n; i += 8) {
        const void *at = (const char *)vector->data + i * skep_phys_size(vector->phys);
        __m512i values = vector->phys == SKEP_PHYS_I64   ? _mm512_loadu_si512(at)
                         : vector->phys == SKEP_PHYS_I32 ? _mm512_cvtepi32_epi64(_mm256_loadu_si256(at))
                         : vector->phys == SKEP_PHYS_I16 ? _mm512_cvtepi16_epi64(_mm_loadu_si128(at))
                                                         : _mm512_cvtepi8_epi64(_mm_loadu_si128(at));
        __mmask8 known = _bzhi_u32(((const uint8_t *)vector->valid)[i / 8], MIN(n - i, 8));
        low = _mm512_mask_min_epi64(low, known, low, values);
        high = _mm512_mask_max_epi64(high, known, high, values);
    }
    *min = _mm512_reduce_min_epi64(low);
    *max = _mm512_reduce_max_epi64(high);
    return *min <= *max;
}
#endif

bool skep_vector_range(const SkepVector *vector, int64_t *min, int64_t *max) {
    if (vector->phys == SKEP_PHYS_I128)
        return sparse_range(vector, SKEP_PHYS_I128, min, max);
#if SKEP_X86
    if (vector->valid && skep_isa() == SKEP_ISA_AVX512)
        return masked_range_avx512(vector, min, max);
#endif
    if (vector->valid || vector->n_rows == 0) {
        SKEP_WITH_WIDTH(vector->phys, width, return sparse_range(vector, width, min, max));
    }
    dense_range(vector, min, max);
    return true;
}

const SkepVector *skep_vector_narrow(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape != SKEP_SHAPE_FLAT || !skep_phys_is_integer(vector->phys))
        return vector;
    int64_t min, max;
    if (!skep_vector_range(vector, &min, &max)) {
        if (vector->n_rows && (!vector->valid || skep_bits_count(vector->valid, vector->n_rows)))
            return vector;
        min = max = 0;
    }
    SkepVector *out =
        skep_vector_alias(arena, skep_vector_resize(arena, vector, skep_phys_for_range(min, max)));
    out->min = min;
    out->max = max;
    return out;
}
