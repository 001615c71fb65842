/* Choosing rows of a vector: by a selection, by a range, or by dictionary codes. */
#include "common/vector.h"

#if SKEP_X86
#include <immintrin.h>
#endif

SKEP_INLINE void gather_rows(char *restrict out, const char *restrict in, size_t width, const void *rows,
                             SkepPhys row_phys, size_t n) {
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++)
        memcpy(out + i * width, in + (uint32_t)skep_load(rows, row_phys, i) * width, width);
}

SKEP_INLINE void gather_any_width(void *out, const SkepVector *in, const void *rows, SkepPhys row_phys,
                                  size_t n) {
    switch (skep_phys_size(in->phys)) {
    case 1:
        gather_rows(out, in->data, 1, rows, row_phys, n);
        break;
    case 2:
        gather_rows(out, in->data, 2, rows, row_phys, n);
        break;
    case 4:
        gather_rows(out, in->data, 4, rows, row_phys, n);
        break;
    case 8:
        gather_rows(out, in->data, 8, rows, row_phys, n);
        break;
    case 16:
        gather_rows(out, in->data, 16, rows, row_phys, n);
        break;
    default:
        break;
    }
}

#if SKEP_X86
SKEP_AVX512 SKEP_INLINE void compress_rows(char *out, const char *in, size_t width, const uint64_t *mask,
                                           size_t n) {
    size_t lanes = 64 / width;
    for (size_t i = 0; i * lanes < n; i++) {
        __m512i values = _mm512_loadu_si512(in + i * 64);
        uint64_t keep = 0;
        memcpy(&keep, (const char *)mask + i * lanes / 8, lanes / 8);
        values = width == 1   ? _mm512_maskz_compress_epi8(keep, values)
                 : width == 2 ? _mm512_maskz_compress_epi16(keep, values)
                 : width == 4 ? _mm512_maskz_compress_epi32(keep, values)
                              : _mm512_maskz_compress_epi64(keep, values);
        _mm512_storeu_si512(out, values);
        out += __builtin_popcountll(keep) * width;
    }
}

SKEP_AVX512 static void compress_avx512(void *out, const SkepVector *in, const uint64_t *mask) {
    SKEP_WITH_WIDTH(in->phys, width, compress_rows(out, in->data, skep_phys_size(width), mask, in->n_rows));
}

/* One-byte codes into a dictionary that fits in two registers. */
SKEP_AVX512 static void permute_avx512(char *out, const SkepVector *table, const int8_t *codes, size_t n) {
    const char *entries = table->data;
    size_t width = skep_phys_size(table->phys);
    __m512i low = _mm512_loadu_si512(entries),
            high = table->n_rows * width > 64 ? _mm512_loadu_si512(entries + 64) : low;
    for (size_t i = 0; i < n; i += 64 / width) {
        __m512i block = _mm512_loadu_si512(codes + i);
        if (width == 1)
            block = _mm512_permutex2var_epi8(low, block, high);
        else if (width == 2)
            block = _mm512_permutex2var_epi16(low, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(block)), high);
        else
            block = _mm512_permutex2var_epi32(low, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(block)), high);
        _mm512_storeu_si512(out + i * width, block);
    }
}
#endif

static void take_values(void *out, const SkepVector *in, const SkepSelection *selection) {
#if SKEP_X86
    /* Compressing costs about two gathered values for each 64 bytes of input. */
    size_t width = skep_phys_size(in->phys);
    if (skep_isa() == SKEP_ISA_AVX512 && selection->mask && width > 0 && width <= 8 &&
        (size_t)selection->n_rows * 32 > in->n_rows * width) {
        compress_avx512(out, in, selection->mask);
        return;
    }
#endif
    gather_any_width(out, in, selection->rows, SKEP_PHYS_I32, selection->n_rows);
}

static const uint64_t *take_bits(SkepArena *arena, const uint64_t *bits, const SkepSelection *selection) {
    uint64_t *out = skep_arena_array(arena, uint64_t, skep_bits_words(selection->n_rows));
    uint64_t any_null = 0;
    for (size_t w = 0; w < skep_bits_words(selection->n_rows); w++) {
        uint64_t word = 0;
        for (size_t i = 0, n = MIN(64, selection->n_rows - w * 64); i < n; i++)
            word |= (uint64_t)skep_bit_get(bits, selection->rows[w * 64 + i]) << i;
        out[w] = word;
        any_null |= word ^ skep_bits_live(w, selection->n_rows);
    }
    return any_null ? out : NULL;
}

const SkepVector *skep_vector_take(SkepArena *arena, const SkepVector *vector,
                                   const SkepSelection *selection) {
    if (!selection)
        return vector;
    SkepVector *out = skep_vector_alias(arena, vector);
    out->n_rows = selection->n_rows;
    if (vector->shape == SKEP_SHAPE_CONSTANT)
        return out;
    out->data = skep_arena_buffer(arena, skep_phys_size(vector->phys) * selection->n_rows);
    take_values(out->data, vector, selection);
    if (vector->valid)
        out->valid = take_bits(arena, vector->valid, selection);
    if (vector->phys == SKEP_PHYS_STRUCT) {
        out->children = skep_arena_new0(arena, const SkepVector *, vector->n_children);
        for (uint32_t i = 0; i < vector->n_children; i++)
            out->children[i] = skep_vector_take(arena, vector->children[i], selection);
    }
    return out;
}

const SkepVector *skep_vector_slice(SkepArena *arena, const SkepVector *vector, uint32_t start,
                                    uint32_t n_rows) {
    SkepVector *out = skep_vector_alias(arena, vector);
    out->n_rows = n_rows;
    if (vector->shape == SKEP_SHAPE_CONSTANT)
        return out;
    if (vector->valid)
        out->valid = skep_bits_slice(arena, vector->valid, start, n_rows);
    if (vector->phys != SKEP_PHYS_STRUCT) {
        out->data = (char *)vector->data + start * skep_phys_size(vector->phys);
        return out;
    }
    out->children = skep_arena_new0(arena, const SkepVector *, vector->n_children);
    for (uint32_t i = 0; i < vector->n_children; i++)
        out->children[i] = skep_vector_slice(arena, vector->children[i], start, n_rows);
    return out;
}

static void look_up(void *out, const SkepVector *vector) {
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512 && vector->phys == SKEP_PHYS_I8 &&
        vector->dictionary->phys <= SKEP_PHYS_I32 &&
        vector->dictionary->n_rows * skep_phys_size(vector->dictionary->phys) <= 128) {
        permute_avx512(out, vector->dictionary, vector->data, vector->n_rows);
        return;
    }
#endif
    SKEP_WITH_WIDTH(vector->phys, codes,
                    gather_any_width(out, vector->dictionary, vector->data, codes, vector->n_rows));
}

static void repeat(char *out, const void *value, size_t width, size_t n_rows) {
    memcpy(out, value, width);
    for (size_t done = 1; done < n_rows; done *= 2)
        memcpy(out + done * width, out, MIN(done, n_rows - done) * width);
}

const SkepVector *skep_vector_flatten(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape == SKEP_SHAPE_FLAT)
        return vector;
    const SkepVector *values = vector->shape == SKEP_SHAPE_DICTIONARY ? vector->dictionary : vector;
    SkepVector *out = skep_vector_new(arena, values->phys, vector->n_rows);
    out->min = values->min;
    out->max = values->max;
    out->valid = skep_vector_validity(arena, vector);
    if (vector->shape == SKEP_SHAPE_DICTIONARY)
        look_up(out->data, vector);
    else
        repeat(out->data, vector->data, skep_phys_size(vector->phys), vector->n_rows);
    return out;
}

static bool is_packed(const SkepVector *list) {
    const SkepSpan *spans = list->data;
    uint32_t end = 0;
    for (uint32_t i = 0; i < list->n_rows; end += spans[i++].length)
        if (spans[i].start != end || (spans[i].length > 0 && skep_vector_is_null(list, i)))
            return false;
    return end == list->children[0]->n_rows;
}

const SkepVector *skep_vector_pack_list(SkepArena *arena, const SkepVector *vector) {
    if (vector->phys != SKEP_PHYS_LIST || is_packed(vector))
        return vector;
    const SkepSpan *spans = vector->data;
    SkepSpan *packed = skep_arena_array(arena, SkepSpan, vector->n_rows);
    uint32_t n_elements = 0;
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        packed[i] = (SkepSpan){n_elements, skep_vector_is_null(vector, i) ? 0 : spans[i].length};
        n_elements += packed[i].length;
    }
    uint32_t *elements = skep_arena_array(arena, uint32_t, n_elements);
    for (uint32_t i = 0; i < vector->n_rows; i++)
        for (uint32_t j = 0; j < packed[i].length; j++)
            elements[packed[i].start + j] = spans[i].start + j;
    SkepVector *out = skep_vector_alias(arena, vector);
    out->data = packed;
    out->children = skep_arena_new0(arena, const SkepVector *, vector->n_children);
    for (uint32_t i = 0; i < vector->n_children; i++)
        out->children[i] = skep_vector_take(arena, vector->children[i],
                                            &(SkepSelection){.rows = elements, .n_rows = n_elements});
    return out;
}

const SkepVector *skep_vector_repeat(SkepArena *arena, const SkepVector *vector, uint32_t row,
                                     uint32_t n_rows) {
    const SkepVector *one = skep_vector_slice(arena, vector, row, 1);
    if (vector->phys >= SKEP_PHYS_LIST)
        return skep_vector_take(
            arena, one, &(SkepSelection){.rows = skep_arena_new0(arena, uint32_t, n_rows), .n_rows = n_rows});
    SkepVector *constant = skep_vector_alias(arena, one);
    constant->shape = SKEP_SHAPE_CONSTANT;
    constant->n_rows = n_rows;
    return constant;
}
