/* Hashes of rows. Equal values hash alike whatever their width or shape, in every process. They are not
 * stored in files, so they may change between releases. */
#pragma once

#include "common/vector.h"

/* A bijection in which every bit of the input reaches every bit of the result. */
SKEP_INLINE uint64_t skep_hash_mix(uint64_t x) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
    return x ^ x >> 32;
}

/* Scales the top half of a hash to [0, n). */
SKEP_INLINE uint32_t skep_hash_to_range(uint64_t hash, uint32_t n) {
    return (hash >> 32) * n >> 32;
}

/* One hash per row over all the keys. Different seeds give independent hashes. */
uint64_t *skep_hash_rows(SkepArena *arena, uint32_t n_keys, const SkepVector *const *keys, uint32_t n_rows,
                         uint64_t seed);
