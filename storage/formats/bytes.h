/* Numbers as files store them, and a growing run of bytes to write them to. skep runs on little-endian
 * processors. */
#pragma once

#include "common/isa.h"
#include "common/memory.h"

#include <string.h>

#define SKEP_VARINT_BYTES 10

SKEP_INLINE uint32_t skep_read_u32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

SKEP_INLINE uint64_t skep_read_u64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Seven bits a byte, least significant first. Moves `at` past it. */
SKEP_INLINE bool skep_read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    *value = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Returns the end of what it wrote. */
SKEP_INLINE uint8_t *skep_write_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

SKEP_INLINE int64_t skep_unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* All zeros is empty. */
typedef struct {
    SkepBuffer buffer;
    size_t size;
} SkepBytes;

/* Makes room for `n_bytes` more and returns where they go. The caller adds what it uses to `size`. */
SKEP_INLINE uint8_t *skep_bytes_room(SkepBytes *bytes, SkepBudget *budget, size_t n_bytes, GError **error) {
    size_t needed = bytes->size + n_bytes;
    if (needed >= bytes->buffer.capacity &&
        !skep_buffer_grow(&bytes->buffer, budget, needed + 1, bytes->size, error))
        return NULL;
    return (uint8_t *)bytes->buffer.data + bytes->size;
}

SKEP_INLINE bool skep_bytes_append(SkepBytes *bytes, SkepBudget *budget, const void *data, size_t n_bytes,
                                   GError **error) {
    if (n_bytes == 0)
        return true;
    uint8_t *room = skep_bytes_room(bytes, budget, n_bytes, error);
    if (!room)
        return false;
    memcpy(room, data, n_bytes);
    bytes->size += n_bytes;
    return true;
}

SKEP_INLINE void skep_bytes_clear(SkepBytes *bytes) {
    skep_buffer_clear(&bytes->buffer);
    bytes->size = 0;
}
