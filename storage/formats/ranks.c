/* Counts bits a word at a time, in a loop that vectorizes. */
#include "storage/formats/ranks.h"

/* For each row, the number of values before it; a NULL at the end gets the last value's. */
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

const SkepVector *skep_rank_rows(SkepArena *arena, const uint64_t *valid, uint32_t n_rows,
                                 uint32_t n_values) {
    uint32_t *ranks = skep_arena_array(arena, uint32_t, skep_bits_words(n_rows) * 64);
    rank_rows(valid, n_rows, n_values - 1, ranks);
    SkepVector *ranked = skep_vector_wrap(arena, SKEP_PHYS_I32, n_rows, ranks);
    ranked->valid = valid;
    return ranked;
}
