/* Looking for bytes in short pieces of padded text, where a call to memchr() would cost more than the search.
 */
#pragma once

#include "storage/formats/simd.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SKEP_SEARCH_BYTES 16

/* A bit for each of the next 16 bytes that is `byte`. */
SKEP_INLINE uint32_t skep_match_byte(const char *at, char byte) {
#if SKEP_X86
    return (uint32_t)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8(byte)));
#else
    uint32_t found = 0;
    for (int i = 0; i < SKEP_SEARCH_BYTES; i++)
        found |= (uint32_t)(at[i] == byte) << i;
    return found;
#endif
}

/* The same for those below a space. */
SKEP_INLINE uint32_t skep_match_controls(const char *at) {
    char high_bits[SKEP_SEARCH_BYTES];
    for (int i = 0; i < SKEP_SEARCH_BYTES; i++)
        high_bits[i] = (char)(at[i] & 0xE0);
    return skep_match_byte(high_bits, 0);
}

/* The first byte that is any of the four, which may repeat; or else `end`. */
SKEP_INLINE const char *skep_find_any(const char *at, const char *end, char a, char b, char c, char d) {
    for (; at < end; at += SKEP_SEARCH_BYTES) {
        uint32_t found =
            skep_match_byte(at, a) | skep_match_byte(at, b) | skep_match_byte(at, c) | skep_match_byte(at, d);
        if (found) {
            at += __builtin_ctz(found);
            break;
        }
    }
    return at < end ? at : end;
}

SKEP_INLINE const char *skep_find_either(const char *at, const char *end, char a, char b) {
    return skep_find_any(at, end, a, b, a, b);
}

SKEP_INLINE bool skep_starts_with(const char *at, const char *end, const char *word, size_t length) {
    return (size_t)(end - at) >= length && *at == *word &&
           (length == 1 || __builtin_memcmp(at, word, length) == 0);
}

/* Where a word that is not empty starts, or else `end`. */
SKEP_INLINE const char *skep_find_word(const char *at, const char *end, const char *word, size_t length) {
    while ((at = skep_find_either(at, end, *word, *word)) < end && !skep_starts_with(at, end, word, length))
        at++;
    return at;
}
