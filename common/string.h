/* A string value in 16 bytes: up to 12 bytes inline and padded with zeros, or else a 4-byte prefix and a
 * pointer to bytes that something else owns. Those bytes may be over-read by SKEP_PADDING_BYTES. */
#pragma once

#include "common/isa.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SKEP_STRING_INLINE_BYTES 12

typedef union {
    struct {
        uint32_t length;
        char prefix[4];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char inline_bytes[SKEP_STRING_INLINE_BYTES];
    };
    uint64_t words[2];
} SkepString;

SKEP_INLINE const char *skep_string_bytes(const SkepString *string) {
    return string->length <= SKEP_STRING_INLINE_BYTES ? string->inline_bytes : string->pointer;
}

/* Reads 12 bytes whatever the length, so `bytes` must be padded. */
SKEP_INLINE SkepString skep_string(const char *bytes, uint32_t length) {
    uint32_t head;
    uint64_t tail;
    memcpy(&head, bytes, 4);
    memcpy(&tail, bytes + 4, 8);
    /* Without a branch, which a mix of short and long strings would often mispredict. */
    static const uint64_t low_bytes[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    uint32_t n_head = length < 4 ? length : 4, n_tail = length - n_head;
    uint64_t is_long = -(uint64_t)(length > SKEP_STRING_INLINE_BYTES);
    head &= (uint32_t)low_bytes[n_head];
    tail = (tail & low_bytes[n_tail & ~is_long]) | ((uintptr_t)bytes & is_long);
    return (SkepString){.words = {length | (uint64_t)head << 32, tail}};
}

SKEP_INLINE bool skep_string_equal(const SkepString *a, const SkepString *b) {
    if (a->words[0] != b->words[0])
        return false;
    return a->words[1] == b->words[1] ||
           (a->length > SKEP_STRING_INLINE_BYTES && memcmp(a->pointer, b->pointer, a->length) == 0);
}

/* By unsigned bytes, as Hive orders text. */
SKEP_INLINE int skep_string_compare(const SkepString *a, const SkepString *b) {
    uint32_t a_prefix = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    uint32_t b_prefix = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    if (a_prefix != b_prefix)
        return a_prefix < b_prefix ? -1 : 1;
    int order =
        memcmp(skep_string_bytes(a), skep_string_bytes(b), a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}
