/* Numbers take Thomas Wang's 64-bit mix, with Java's signed shifts. Bytes take one lane of MurmurHash3. */
#include "storage/formats/orc/bloom.h"

#include "common/value_text.h"
#include "storage/formats/orc/spec.h"
#include "storage/formats/orc/times.h"

#define MURMUR_SEED 104729
#define CANONICAL_NAN UINT64_C(0x7ff8000000000000)

static uint64_t fold(uint64_t key, int shift) {
    return key ^ (uint64_t)((int64_t)key >> shift);
}

static uint64_t hash_number(uint64_t key) {
    key = fold(~key + (key << 21), 24) * 265;
    key = fold(fold(key, 14) * 21, 28);
    return key + (key << 31);
}

static uint64_t rotate(uint64_t word, int n_bits) {
    return word << n_bits | word >> (64 - n_bits);
}

static uint64_t scramble(uint64_t word) {
    return rotate(word * 0x87c37b91114253d5, 31) * 0x4cf5ad432745937f;
}

static uint64_t hash_bytes(const char *bytes, size_t length) {
    uint64_t hash = MURMUR_SEED, rest = 0;
    for (size_t i = 0; i + 8 <= length; i += 8)
        hash = rotate(hash ^ scramble(skep_read_u64(bytes + i)), 27) * 5 + 0x52dce729;
    if (length % 8)
        memcpy(&rest, bytes + length / 8 * 8, length % 8);
    hash ^= scramble(rest) ^ length;
    hash = (hash ^ hash >> 33) * 0xff51afd7ed558ccd;
    hash = (hash ^ hash >> 33) * 0xc4ceb9fe1a85ec53;
    return hash ^ hash >> 33;
}

size_t skep_orc_spell_decimal(char *out, SkepInt128 unscaled, int scale) {
    size_t length = skep_format_decimal(out, unscaled, scale);
    while (scale > 0 && out[length - 1] == '0')
        length--;
    return length - (out[length - 1] == '.');
}

bool skep_orc_bloom_takes(const SkepType *type) {
    return type->kind >= SKEP_TYPE_TINYINT && type->kind <= SKEP_TYPE_TIMESTAMP_LOCAL;
}

uint64_t skep_orc_bloom_hash(const SkepType *type, const SkepValue *value) {
    if (type->phys == SKEP_PHYS_STRING)
        return hash_bytes(value->bytes, value->length);
    if (type->phys == SKEP_PHYS_F64)
        return hash_number(__builtin_isnan(value->real) ? CANONICAL_NAN : skep_read_u64(&value->real));
    if (type->kind == SKEP_TYPE_DECIMAL) {
        char text[SKEP_VALUE_TEXT_BYTES];
        return hash_bytes(text, skep_orc_spell_decimal(text, value->integer, type->scale));
    }
    if (type->kind == SKEP_TYPE_TIMESTAMP || type->kind == SKEP_TYPE_TIMESTAMP_LOCAL)
        return hash_number((uint64_t)skep_orc_millis(value->integer));
    return hash_number((uint64_t)value->integer);
}
