/* Bitmaps, and their conversions to row lists and bytes. */
#include "common/bits.h"

#include <string.h>
#if SKEP_X86
#include <immintrin.h>
#endif

uint64_t *skep_bits_new(SkepArena *arena, size_t n_bits, bool value) {
    size_t n_bytes = skep_bits_words(n_bits) * 8;
    return memset(skep_arena_buffer(arena, n_bytes), value ? 0xff : 0, n_bytes);
}

uint64_t *skep_bits_copy(SkepArena *arena, const uint64_t *bits, size_t n_bits) {
    size_t n_bytes = skep_bits_words(n_bits) * 8;
    return bits ? memcpy(skep_arena_buffer(arena, n_bytes), bits, n_bytes)
                : skep_bits_new(arena, n_bits, true);
}

const uint64_t *skep_bits_and(SkepArena *arena, const uint64_t *a, const uint64_t *b, size_t n_bits) {
    if (!a || !b)
        return a ? a : b;
    uint64_t *out = skep_arena_array(arena, uint64_t, skep_bits_words(n_bits));
    for (size_t i = 0; i < skep_bits_words(n_bits); i++)
        out[i] = a[i] & b[i];
    return out;
}

uint64_t *skep_bits_not(SkepArena *arena, const uint64_t *bits, size_t n_bits) {
    uint64_t *out = skep_arena_array(arena, uint64_t, skep_bits_words(n_bits));
    for (size_t i = 0; i < skep_bits_words(n_bits); i++)
        out[i] = ~bits[i];
    return out;
}

const uint64_t *skep_bits_slice(SkepArena *arena, const uint64_t *bits, uint32_t start, uint32_t n_bits) {
    bits += start / 64;
    unsigned shift = start % 64;
    if (shift == 0)
        return bits;
    uint64_t *out = skep_arena_array(arena, uint64_t, skep_bits_words(n_bits));
    for (size_t w = 0; w < skep_bits_words(n_bits); w++)
        out[w] = bits[w] >> shift | (w * 64 + 64 - shift < n_bits ? bits[w + 1] << (64 - shift) : 0);
    return out;
}

SKEP_INLINE void count_body(const uint64_t *bits, size_t n_bits, size_t *out) {
    size_t count = 0;
    for (size_t i = 0; i < n_bits / 64; i++)
        count += __builtin_popcountll(bits[i]);
    if (n_bits % 64)
        count += __builtin_popcountll(bits[n_bits / 64] & skep_bits_live(n_bits / 64, n_bits));
    *out = count;
}
SKEP_DEFINE_KERNEL(count, (const uint64_t *bits, size_t n_bits, size_t *out), (bits, n_bits, out))

size_t skep_bits_count(const uint64_t *bits, size_t n_bits) {
    size_t n_set;
    count(bits, n_bits, &n_set);
    return n_set;
}

#if SKEP_X86
SKEP_AVX512 static uint32_t to_rows_avx512(const uint64_t *bits, uint32_t n_bits, uint32_t *rows) {
    const __m512i positions =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    uint32_t n_rows = 0;
    for (size_t w = 0; w < skep_bits_words(n_bits); w++) {
        uint64_t word = bits[w] & skep_bits_live(w, n_bits);
        int n_set = __builtin_popcountll(word);
        __m512i packed = _mm512_maskz_compress_epi8(word, positions), base = _mm512_set1_epi32((int)(w * 64));
        int done = 0;
        do {
            __m512i widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
            _mm512_storeu_si512(rows + n_rows + done, _mm512_add_epi32(widened, base));
            packed = _mm512_alignr_epi32(packed, packed, 4);
            done += 16;
        } while (done < n_set);
        n_rows += n_set;
    }
    return n_rows;
}

SKEP_AVX512 static void from_bytes_avx512(uint64_t *bits, const int8_t *bytes, size_t n_bits) {
    for (size_t w = 0; w < skep_bits_words(n_bits); w++)
        bits[w] = _mm512_test_epi8_mask(_mm512_loadu_si512(bytes + w * 64), _mm512_set1_epi8(1));
}

SKEP_AVX2 static void from_bytes_avx2(uint64_t *bits, const int8_t *bytes, size_t n_bits) {
    for (size_t i = 0; i < skep_bits_words(n_bits) * 2; i++) {
        __m256i block = _mm256_loadu_si256((const __m256i *)(bytes + i * 32));
        ((uint32_t *)bits)[i] = _mm256_movemask_epi8(_mm256_slli_epi16(block, 7));
    }
}
#endif

uint32_t skep_bits_to_rows(const uint64_t *bits, uint32_t n_bits, uint32_t *rows) {
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512)
        return to_rows_avx512(bits, n_bits, rows);
#endif
    uint32_t n_rows = 0;
    for (size_t w = 0; w < skep_bits_words(n_bits); w++)
        for (uint64_t word = bits[w] & skep_bits_live(w, n_bits); word; word &= word - 1)
            rows[n_rows++] = w * 64 + __builtin_ctzll(word);
    return n_rows;
}

void skep_bits_from_bytes(uint64_t *bits, const int8_t *bytes, size_t n_bits) {
#if SKEP_X86
    if (skep_isa() != SKEP_ISA_BASE) {
        (skep_isa() == SKEP_ISA_AVX512 ? from_bytes_avx512 : from_bytes_avx2)(bits, bytes, n_bits);
        return;
    }
#endif
    /* The multiplication gathers the low bit of each byte into the top byte. */
    for (size_t i = 0; i < skep_bits_words(n_bits) * 8; i++) {
        uint64_t eight;
        memcpy(&eight, bytes + i * 8, 8);
        ((uint8_t *)bits)[i] = (eight & 0x0101010101010101) * 0x0102040810204080 >> 56;
    }
}

void skep_bits_to_bytes(int8_t *bytes, const uint64_t *bits, size_t n_bits) {
    for (size_t i = 0; i < (n_bits + 7) / 8; i++) {
        uint64_t spread = ((const uint8_t *)bits)[i] * UINT64_C(0x0101010101010101) & 0x8040201008040201;
        spread = (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101;
        memcpy(bytes + i * 8, &spread, 8);
    }
}
