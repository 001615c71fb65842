/* Finding a run of bytes in padded text, at many places at once. */
#pragma once

#include "common/isa.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if SKEP_X86
#include <immintrin.h>
#endif

typedef struct {
    const char *bytes;
    size_t length;
    uint64_t head, head_mask; /* its first eight bytes */
} SkepNeedle;

/* Returns where the leftmost match in [text, end) starts, or NULL. The needle is not empty. */
typedef const char *(*SkepFinder)(const char *text, const char *end, const SkepNeedle *needle);

/* The same for any needle, in linear time, with the widest instructions at hand. Both are padded. */
const char *skep_find_bytes(const char *text, const char *end, const char *bytes, size_t length);

/* `bytes` is padded. */
SKEP_INLINE SkepNeedle skep_needle(const char *bytes, size_t length) {
    static const uint8_t ones_then_zeros[16] = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF};
    SkepNeedle needle = {.bytes = bytes, .length = length};
    memcpy(&needle.head, bytes, sizeof needle.head);
    memcpy(&needle.head_mask, ones_then_zeros + (length < 8 ? 8 - length : 0), sizeof needle.head_mask);
    needle.head &= needle.head_mask;
    return needle;
}

SKEP_INLINE bool skep_needle_is_at(const char *text, const SkepNeedle *needle) {
    uint64_t head;
    memcpy(&head, text, sizeof head);
    return (head & needle->head_mask) == needle->head &&
           (needle->length <= sizeof head || memcmp(text, needle->bytes, needle->length) == 0);
}

static inline const char *skep_find_base(const char *text, const char *end, const SkepNeedle *needle) {
    return memmem(text, end - text, needle->bytes, needle->length);
}

#if SKEP_X86
/* A bit for each place in a block where the text has `byte`. */
typedef uint64_t (*SkepBlockMatcher)(const char *text, char byte);

/* Tests a block of starting places at once against the needle's first, middle and last bytes. In prose, two
 * bytes leave enough false starts for their branches to cost more than the third test does. */
SKEP_INLINE const char *skep_find_by_blocks(const char *text, const char *end, const SkepNeedle *needle,
                                            SkepBlockMatcher matches, ptrdiff_t block_bytes) {
    size_t last = needle->length - 1, middle = last / 2;
    for (ptrdiff_t n_starts = end - text - (ptrdiff_t)last; n_starts > 0;
         n_starts -= block_bytes, text += block_bytes) {
        uint64_t starts = matches(text, needle->bytes[0]) & matches(text + middle, needle->bytes[middle]) &
                          matches(text + last, needle->bytes[last]);
        for (starts &= UINT64_MAX >> (64 - (n_starts < 64 ? n_starts : 64)); starts; starts &= starts - 1) {
            const char *start = text + __builtin_ctzll(starts);
            if (skep_needle_is_at(start, needle))
                return start;
        }
    }
    return NULL;
}

SKEP_AVX2 static inline uint64_t skep_matches_avx2(const char *text, char byte) {
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)text), _mm256_set1_epi8(byte)));
}

SKEP_AVX512 static inline uint64_t skep_matches_avx512(const char *text, char byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8(byte));
}

SKEP_AVX2 static inline const char *skep_find_avx2(const char *text, const char *end,
                                                   const SkepNeedle *needle) {
    return skep_find_by_blocks(text, end, needle, skep_matches_avx2, 32);
}

SKEP_AVX512 static inline const char *skep_find_avx512(const char *text, const char *end,
                                                       const SkepNeedle *needle) {
    return skep_find_by_blocks(text, end, needle, skep_matches_avx512, 64);
}
#endif
