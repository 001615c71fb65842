/* Numbers as Java and Hadoop store them: most significant byte first. Buffers are padded, and both reading
 * and writing go past the number's end. */
#pragma once

#include "common/decimal.h"
#include "storage/formats/bytes.h"

#define SKEP_VINT_BYTES 9

SKEP_INLINE uint32_t skep_read_big_u32(const uint8_t *at) {
    return __builtin_bswap32(skep_read_u32(at));
}

SKEP_INLINE uint64_t skep_read_big_u64(const uint8_t *at) {
    return __builtin_bswap64(skep_read_u64(at));
}

/* Its last `n_bytes`, 1 to 8. Each writer returns the end of the number. */
SKEP_INLINE uint8_t *skep_write_big(uint8_t *at, uint64_t value, unsigned n_bytes) {
    uint64_t stored = __builtin_bswap64(value << (64 - 8 * n_bytes));
    memcpy(at, &stored, sizeof stored);
    return at + n_bytes;
}

/* Hadoop's variable-length integer: one byte from -112 to 127, or else a byte for the sign and length, and
 * then the magnitude. */
SKEP_INLINE uint32_t skep_vint_size(const uint8_t *at) {
    int8_t first = (int8_t)*at;
    return first >= -112 ? 1 : 2 + (~(uint32_t)*at & 7);
}

SKEP_INLINE int64_t skep_vint_value(const uint8_t *at) {
    int8_t first = (int8_t)*at;
    uint64_t magnitude = skep_read_big_u64(at + 1) >> (8 * (*at & 7));
    return first >= -112 ? first : (int64_t)(first < -120 ? ~magnitude : magnitude);
}

/* Moves `at` past it. */
SKEP_INLINE bool skep_read_vint(const uint8_t **at, const uint8_t *end, int64_t *value) {
    if (*at >= end || skep_vint_size(*at) > (size_t)(end - *at))
        return false;
    *value = skep_vint_value(*at);
    *at += skep_vint_size(*at);
    return true;
}

SKEP_INLINE uint8_t *skep_write_vint(uint8_t *at, int64_t value) {
    if (value >= -112 && value <= 127) {
        *at = (uint8_t)value;
        return at + 1;
    }
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    unsigned n_bytes = 8 - (unsigned)__builtin_clzll(magnitude) / 8;
    *at = (uint8_t)((value < 0 ? -120 : -112) - (int)n_bytes);
    return skep_write_big(at + 1, magnitude, n_bytes);
}

/* The fewest bytes that hold it in two's complement, as BigInteger writes it. */
SKEP_INLINE unsigned skep_big_integer_size(SkepInt128 value) {
    if (skep_fits_int64(value))
        return 8 - (unsigned)__builtin_clrsbll((int64_t)value) / 8;
    SkepUInt128 doubled = (SkepUInt128)(value < 0 ? ~value : value) << 1;
    return 16 - (unsigned)__builtin_clzll((uint64_t)(doubled >> 64)) / 8;
}

SKEP_INLINE uint8_t *skep_write_big_integer(uint8_t *at, SkepInt128 value, unsigned n_bytes) {
    if (n_bytes > 8)
        at = skep_write_big(at, (uint64_t)(value >> 64), n_bytes - 8);
    return skep_write_big(at, (uint64_t)value, MIN(n_bytes, 8));
}

bool skep_read_big_decimal_general(const uint8_t *at, size_t n_bytes, int scale, const SkepType *type,
                                   SkepInt128 *out);

/* A BigInteger with `scale` decimal places, as a value of a DECIMAL type. False if it does not fit. Hive
 * drops the zeros that end a fraction, so a smaller scale than the type's is usual. */
SKEP_INLINE bool skep_read_big_decimal(const uint8_t *at, size_t n_bytes, int scale, const SkepType *type,
                                       SkepInt128 *out) {
    int64_t value;
    if (G_UNLIKELY(n_bytes - 1 >= 8 || (unsigned)(type->scale - scale) > 18 ||
                   __builtin_mul_overflow((int64_t)skep_read_big_u64(at) >> (64 - 8 * n_bytes),
                                          (int64_t)skep_pow10(type->scale - scale), &value)))
        return skep_read_big_decimal_general(at, n_bytes, scale, type, out);
    *out = value;
    uint64_t largest = (uint64_t)skep_pow10(MIN(type->precision, 18)) - 1;
    return (uint64_t)value + largest <= 2 * largest || type->precision > 18;
}
