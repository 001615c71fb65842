/* Bitmaps of rows, least significant bit first. Bits past the last row hold anything unless a function says
 * otherwise. */
#pragma once

#include "common/arena.h"
#include "common/isa.h"

#include <stdbool.h>

SKEP_INLINE size_t skep_bits_words(size_t n_bits) {
    return (n_bits + 63) / 64;
}

SKEP_INLINE bool skep_bit_get(const uint64_t *bits, size_t i) {
    return bits[i / 64] >> (i % 64) & 1;
}

SKEP_INLINE void skep_bit_set(uint64_t *bits, size_t i) {
    bits[i / 64] |= (uint64_t)1 << (i % 64);
}

SKEP_INLINE void skep_bit_clear(uint64_t *bits, size_t i) {
    bits[i / 64] &= ~((uint64_t)1 << (i % 64));
}

/* The bits of word number `word` that stand for one of `n_bits` rows. */
SKEP_INLINE uint64_t skep_bits_live(size_t word, size_t n_bits) {
    return n_bits - word * 64 >= 64 ? UINT64_MAX : ((uint64_t)1 << (n_bits % 64)) - 1;
}

uint64_t *skep_bits_new(SkepArena *arena, size_t n_bits, bool value);
/* A copy that may be changed. NULL is read as all ones, as in a vector's `valid`. */
uint64_t *skep_bits_copy(SkepArena *arena, const uint64_t *bits, size_t n_bits);
/* Either may be NULL for all ones, and so may the result. */
const uint64_t *skep_bits_and(SkepArena *arena, const uint64_t *a, const uint64_t *b, size_t n_bits);
uint64_t *skep_bits_not(SkepArena *arena, const uint64_t *bits, size_t n_bits);
const uint64_t *skep_bits_slice(SkepArena *arena, const uint64_t *bits, uint32_t start, uint32_t n_bits);
size_t skep_bits_count(const uint64_t *bits, size_t n_bits);

/* Writes the positions of the set bits to a padded buffer, and returns how many there are. */
uint32_t skep_bits_to_rows(const uint64_t *bits, uint32_t n_bits, uint32_t *rows);
/* To and from one byte a row, 0 or 1. The bytes are padded. */
void skep_bits_from_bytes(uint64_t *bits, const int8_t *bytes, size_t n_bits);
void skep_bits_to_bytes(int8_t *bytes, const uint64_t *bits, size_t n_bits);
