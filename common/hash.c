/* Each key is reduced to one 64-bit word a row, which is mixed into the row's hash. */
#include "common/hash.h"

#include "common/compare.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NULL_WORD UINT64_C(0x6e756c6c6e756c6c)
#define SPREAD UINT64_C(0x9e3779b97f4a7c15)

static uint64_t string_word(const SkepString *string) {
    if (string->length > SKEP_STRING_INLINE_BYTES)
        return XXH3_64bits(string->pointer, string->length);
    return skep_hash_mix(string->words[0]) + string->words[1];
}

static void nested_words(SkepArena *arena, const SkepVector *vector, uint64_t *words) {
    vector = skep_vector_pack_list(arena, vector);
    uint32_t n_child_rows = vector->n_children ? vector->children[0]->n_rows : 0;
    const uint64_t *hashes = skep_hash_rows(arena, vector->n_children, vector->children, n_child_rows, 0);
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        SkepSpan span =
            vector->phys == SKEP_PHYS_LIST ? ((const SkepSpan *)vector->data)[i] : (SkepSpan){i, 1};
        words[i] = 0;
        for (uint32_t j = 0; j < span.length; j++)
            words[i] = words[i] * SPREAD + hashes[span.start + j];
    }
}

/* FLAT integers of at most 64 bits that stand for the values. An integer that fits stands for itself. */
static const SkepVector *words_of(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape == SKEP_SHAPE_DICTIONARY && vector->dictionary->n_rows < vector->n_rows)
        vector = skep_vector_encode(arena, vector, words_of(arena, vector->dictionary), 0);
    vector = skep_vector_flatten(arena, vector);
    if (vector->phys < SKEP_PHYS_I128)
        return vector;
    if (vector->phys == SKEP_PHYS_F64)
        return skep_doubles_as_ordered(arena, vector);
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_I64, vector->n_rows);
    uint64_t *words = out->data;
    out->valid = vector->valid;
    if (vector->phys == SKEP_PHYS_STRING) {
        const SkepString *strings = vector->data;
        for (uint32_t i = 0; i < vector->n_rows; i++)
            words[i] = string_word(&strings[i]);
    } else if (vector->phys == SKEP_PHYS_I128) {
        const uint64_t *halves = vector->data;
        for (size_t i = 0; i < vector->n_rows; i++)
            words[i] = halves[2 * i] + (halves[2 * i + 1] + (halves[2 * i] >> 63)) * SPREAD;
    } else {
        nested_words(arena, vector, words);
    }
    return out;
}

/* The same with NULL_WORD for each NULL. */
static const SkepVector *with_null_words(SkepArena *arena, const SkepVector *words) {
    if (!words->valid)
        return words;
    SkepVector *filled = skep_vector_new(arena, SKEP_PHYS_I64, words->n_rows);
    skep_convert_width(filled->data, SKEP_PHYS_I64, words->data, words->phys, words->n_rows);
    for (size_t w = 0; w < skep_bits_words(words->n_rows); w++)
        for (uint64_t nulls = ~words->valid[w] & skep_bits_live(w, words->n_rows); nulls; nulls &= nulls - 1)
            ((uint64_t *)filled->data)[w * 64 + __builtin_ctzll(nulls)] = NULL_WORD;
    return filled;
}

SKEP_INLINE void mix_rows(uint64_t *restrict hashes, const void *words, SkepPhys phys, size_t n) {
    for (size_t i = 0; i < n; i++)
        hashes[i] = skep_hash_mix(hashes[i] + (uint64_t)skep_load(words, phys, i));
}

SKEP_INLINE void mix_body(uint64_t *hashes, const SkepVector *words) {
    SKEP_WITH_WIDTH(words->phys, width, mix_rows(hashes, words->data, width, words->n_rows));
}
SKEP_DEFINE_KERNEL(mix, (uint64_t * hashes, const SkepVector *words), (hashes, words))

SKEP_INLINE void fill_body(uint64_t *hashes, uint64_t value, size_t n) {
    for (size_t i = 0; i < n; i++)
        hashes[i] = value;
}
SKEP_DEFINE_KERNEL(fill, (uint64_t * hashes, uint64_t value, size_t n), (hashes, value, n))

uint64_t *skep_hash_rows(SkepArena *arena, uint32_t n_keys, const SkepVector *const *keys, uint32_t n_rows,
                         uint64_t seed) {
    uint64_t *hashes = skep_arena_array(arena, uint64_t, n_rows);
    fill(hashes, (seed + 1) * SPREAD, n_rows);
    for (uint32_t i = 0; i < n_keys; i++) {
        SkepArenaMark mark = skep_arena_mark(arena);
        mix(hashes, with_null_words(arena, words_of(arena, keys[i])));
        skep_arena_release(arena, mark);
    }
    return hashes;
}
