/* ORC's Bloom filters: the hash of a value, and the bits that it sets. */
#pragma once

#include "common/vector.h"

/* Every type but BOOLEAN and the nested ones. */
bool skep_orc_bloom_takes(const SkepType *type);
/* A CHAR is hashed as it is given. */
uint64_t skep_orc_bloom_hash(const SkepType *type, const SkepValue *value);

/* The bit for hash function `i`, counted from 1. */
SKEP_INLINE uint32_t skep_orc_bloom_bit(uint64_t hash, uint32_t i, uint32_t n_bits) {
    int32_t mixed = (int32_t)((uint32_t)hash + i * (uint32_t)(hash >> 32));
    return (uint32_t)(mixed < 0 ? ~mixed : mixed) % n_bits;
}

/* A decimal as statistics and filters spell it, with no zeros at the end of its fraction. `out` has room for
 * SKEP_VALUE_TEXT_BYTES. */
size_t skep_orc_spell_decimal(char *out, SkepInt128 unscaled, int scale);
