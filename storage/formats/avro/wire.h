/* Avro's binary encoding of one value. Bytes are padded, and are checked once, by skipping over them. */
#pragma once

#include "storage/formats/avro/schema.h"
#include "storage/formats/bytes.h"

/* Values are named by their offsets in bytes that start with this many zeros. Offset 0 stands for NULL, and
 * reads as a zero, an empty string or an empty list, so that loops need no test for it. */
#define SKEP_AVRO_ZEROS 8

#define SKEP_AVRO_STOP_BITS UINT64_C(0x8080808080808080)

/* Reads at most 10 bytes, and moves `at` past them. */
SKEP_INLINE int64_t skep_avro_read_long(const uint8_t **at) {
    uint64_t word = skep_read_u64(*at), stops = ~word & SKEP_AVRO_STOP_BITS;
    uint64_t bits = word & (stops ^ (stops - 1)) & ~SKEP_AVRO_STOP_BITS;
    bits = (bits & UINT64_C(0x007F007F007F007F)) | (bits & UINT64_C(0x7F007F007F007F00)) >> 1;
    bits = (bits & UINT64_C(0x00003FFF00003FFF)) | (bits & UINT64_C(0x3FFF00003FFF0000)) >> 2;
    bits = (bits & UINT64_C(0x000000000FFFFFFF)) | (bits & UINT64_C(0x0FFFFFFF00000000)) >> 4;
    if (G_LIKELY(stops)) {
        *at += (unsigned)__builtin_ctzll(stops) / 8 + 1;
    } else {
        uint64_t ninth = (*at)[8], has_tenth = ninth >> 7;
        bits |= (ninth & 0x7F) << 56 | ((*at)[9] & has_tenth) << 63;
        *at += 9 + has_tenth;
    }
    return skep_unzigzag(bits);
}

/* The same for a length or a branch, which is nearly always one byte. A negative one is huge. */
SKEP_INLINE uint64_t skep_avro_read_count(const uint8_t **at) {
    if (G_LIKELY(!(**at & 0x81)))
        return *(*at)++ >> 1;
    return (uint64_t)skep_avro_read_long(at);
}

/* How many items the next run of an array or map has; 0 at its end. */
SKEP_INLINE uint64_t skep_avro_read_run(const uint8_t **at) {
    int64_t count = skep_avro_read_long(at);
    if (count >= 0)
        return (uint64_t)count;
    skep_avro_read_long(at); /* its bytes */
    return 0 - (uint64_t)count;
}

SKEP_INLINE uint8_t *skep_avro_write_long(uint8_t *at, int64_t value) {
    return skep_write_varint(at, (uint64_t)value << 1 ^ (0 - (uint64_t)(value < 0)));
}

const uint8_t *skep_avro_skip_nested(const SkepAvroSchema *schema, const uint8_t *at, const uint8_t *end,
                                     uint32_t depth);

SKEP_INLINE const uint8_t *skep_avro_skip_bytes(const uint8_t *at, const uint8_t *end) {
    uint64_t length = skep_avro_read_count(&at);
    return at <= end && length <= (uint64_t)(end - at) ? at + length : NULL;
}

/* Where the value ends, or NULL if it is malformed or ends after `end`. `kind` is the schema's. */
SKEP_INLINE const uint8_t *skep_avro_skip(SkepAvroKind kind, const SkepAvroSchema *schema, const uint8_t *at,
                                          const uint8_t *end, uint32_t depth) {
    if (kind == SKEP_AVRO_STRING || kind == SKEP_AVRO_BYTES)
        return skep_avro_skip_bytes(at, end);
    if (kind == SKEP_AVRO_INT || kind == SKEP_AVRO_LONG)
        skep_avro_read_long(&at);
    else if (kind == SKEP_AVRO_DOUBLE)
        at += sizeof(double);
    else if (kind == SKEP_AVRO_FLOAT)
        at += sizeof(float);
    else if (kind == SKEP_AVRO_BOOLEAN)
        at++;
    else
        return skep_avro_skip_nested(schema, at, end, depth);
    return at <= end ? at : NULL;
}

/* A field's default as a value after SKEP_AVRO_ZEROS, or NULL if it has none that suits its type. */
const uint8_t *skep_avro_encode_default(const SkepAvroMember *field, SkepArena *arena, size_t *n_bytes);
