/* A NULL reads a neighbouring value and is then masked, so spreading is a selection and serves every type. */
#include "storage/formats/dense.h"

SKEP_INLINE void rank_rows_body(const uint64_t *valid, size_t n_rows, uint32_t last, uint32_t *ranks) {
    uint32_t n_before = 0;
    for (size_t word = 0; word < skep_bits_words(n_rows); word++) {
        uint64_t bits = valid[word];
        for (size_t i = 0; i < 64; i++) {
            uint32_t rank = n_before + (uint32_t)__builtin_popcountll(bits & ~(UINT64_MAX << i));
            ranks[word * 64 + i] = MIN(rank, last);
        }
        n_before += (uint32_t)__builtin_popcountll(bits);
    }
}
SKEP_DEFINE_KERNEL(rank_rows, (const uint64_t *valid, size_t n_rows, uint32_t last, uint32_t *ranks),
                   (valid, n_rows, last, ranks))

void skep_rank_rows(const uint64_t *valid, size_t n_rows, uint32_t last, uint32_t *ranks) {
    rank_rows(valid, n_rows, last, ranks);
}

const SkepVector *skep_vector_spread(SkepArena *arena, const SkepVector *values, const SkepType *type,
                                     const uint64_t *valid, uint32_t n_rows) {
    if (values->n_rows == n_rows)
        return values;
    if (values->n_rows == 0)
        return skep_vector_nulls(arena, type, n_rows);
    uint32_t *ranks = skep_arena_array(arena, uint32_t, skep_bits_words(n_rows) * 64);
    rank_rows(valid, n_rows, values->n_rows - 1, ranks);
    return skep_vector_mask(arena, skep_vector_take(arena, values, &(SkepSelection){ranks, n_rows, NULL}),
                            valid);
}

const SkepVector *skep_reals_from_bytes(const uint8_t *bytes, size_t value_bytes, uint32_t n_values,
                                        SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_F64, n_values);
    double *restrict out = vector->data;
    if (value_bytes == sizeof(double))
        memcpy(out, bytes, n_values * value_bytes);
    for (size_t i = 0; value_bytes == sizeof(float) && i < n_values; i++) {
        float value;
        memcpy(&value, bytes + i * sizeof value, sizeof value);
        out[i] = value;
    }
    return vector;
}
