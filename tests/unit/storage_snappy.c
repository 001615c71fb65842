/* Our Snappy decoder against libsnappy, on what it writes, on any valid elements, and on damage. */
#include "storage/formats/bytes.h"
#include "storage/formats/snappy.h"
#include "tests/unit/unit.h"

#include <snappy-c.h>

/* Both must refuse the input, or both give the same bytes. Returns whether they accepted it. */
static bool check_against_library(const GByteArray *packed, size_t n_out, int word_bytes, GRand *random) {
    uint8_t *in = memcpy(g_malloc0(packed->len + SKEP_PADDING_BYTES), packed->data, packed->len);
    uint8_t *expected = g_malloc(n_out + 1), *out = g_malloc(n_out + SKEP_PADDING_BYTES);
    size_t n_expected = n_out;
    bool is_valid =
        snappy_uncompress((const char *)in, packed->len, (char *)expected, &n_expected) == SNAPPY_OK &&
        n_expected == n_out;

    SkepSnappyStream stream;
    bool ok = skep_snappy_begin(&stream, in, packed->len, out, n_out);
    stream.word_bytes = word_bytes;
    for (size_t done = 0; ok && done < n_out;) {
        size_t start = done;
        done += (size_t)g_rand_int_range(random, 1, 40000);
        done = MIN(done, n_out);
        ok = skep_snappy_fill(&stream, done);
        if (ok && is_valid)
            CU_ASSERT(memcmp(out + start, expected + start, done - start) == 0);
    }
    CU_ASSERT_EQUAL(ok, is_valid);
    if (ok && is_valid)
        CU_ASSERT(memcmp(out, expected, n_out) == 0);
    g_free(in);
    g_free(expected);
    g_free(out);
    return is_valid;
}

static void check_with_damage(GByteArray *packed, size_t n_out, int word_bytes, GRand *random) {
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa += SKEP_ISA_AVX512) {
        skep_isa_cap(isa);
        CU_ASSERT(check_against_library(packed, n_out, word_bytes, random));
    }
    for (int i = 0; i < 20; i++) {
        uint8_t *byte = packed->data + g_rand_int_range(random, 0, (int)packed->len), before = *byte;
        *byte = (uint8_t)g_rand_int(random);
        check_against_library(packed, n_out, word_bytes, random);
        *byte = before;
    }
    g_byte_array_set_size(packed, (guint)g_rand_int_range(random, 1, (int)packed->len));
    CU_ASSERT_FALSE(check_against_library(packed, n_out, word_bytes, random));
}

static uint64_t next_number(GRand *random, int shape, uint64_t previous) {
    switch (shape) {
    case 0:
        return previous + 1;
    case 1:
        return previous + (g_rand_int(random) % 4 == 0);
    case 2:
        return g_rand_int(random) % 2000000;
    case 3:
        return (uint64_t)(int64_t)(int32_t)g_rand_int(random);
    case 4:
        return g_rand_int(random) & 0x03010301;
    default:
        return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    }
}

static void columns_of_numbers(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 60; round++) {
        size_t n = (size_t)g_rand_int_range(random, 1, 20000), n_packed = snappy_max_compressed_length(n * 8);
        g_autofree uint64_t *numbers = g_new(uint64_t, n);
        for (size_t i = 0; i < n; i++)
            numbers[i] = next_number(random, (round + (int)i / 7000) % 6, i ? numbers[i - 1] : 0);
        g_autoptr(GByteArray) packed = g_byte_array_set_size(g_byte_array_new(), (guint)n_packed);
        snappy_compress((const char *)numbers, n * 8, (char *)packed->data, &n_packed);
        check_with_damage(g_byte_array_set_size(packed, (guint)n_packed), n * 8, 8, random);
    }
}

static void put(GByteArray *packed, uint64_t value, guint n_bytes) {
    g_byte_array_append(packed, (const guint8 *)&value, n_bytes);
}

static void put_literal(GByteArray *packed, size_t length, GRand *random) {
    if (length <= 60)
        put(packed, (length - 1) << 2, 1);
    else
        put(packed, 61 << 2 | (length - 1) << 8, 3);
    for (size_t i = 0; i < length; i++)
        put(packed, g_rand_int(random), 1);
}

static void put_copy(GByteArray *packed, size_t length, size_t offset, GRand *random) {
    if (offset > UINT16_MAX || g_rand_int(random) % 300 == 0)
        put(packed, 3 | (length - 1) << 2 | offset << 8, 5);
    else if (length >= 4 && length < 12 && offset < 2048 && g_rand_int(random) % 8)
        put(packed, 1 | (length - 4) << 2 | (offset >> 8) << 5 | (offset & 0xFF) << 8, 2);
    else
        put(packed, 2 | (length - 1) << 2 | offset << 8, 3);
}

/* Other compressors choose elements that libsnappy's never does. */
static void any_elements(void) {
    static const int longest[] = {4, 8, 12, 32, 64}, furthest[] = {3, 16, 70, 3000, 66000};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GByteArray) packed = g_byte_array_new();
        size_t n_out = 1;
        int word_bytes = 5 + round % 4;
        put_literal(packed, 1, random);
        for (int n_left = g_rand_int_range(random, 1, 12000); n_left > 0; n_left--) {
            bool is_word = round % 3 == 0 && g_rand_int(random) % 100;
            size_t n_literal = (size_t)g_rand_int_range(random, 0,
                                                        is_word       ? 5
                                                        : n_left % 97 ? longest[round % 5]
                                                                      : 300);
            size_t n_copied = is_word ? (size_t)word_bytes - n_literal
                                      : (size_t)g_rand_int_range(random, 1, longest[round % 5] + 1);
            n_literal *= is_word || round % 2 == 0 || n_left % 16 == 0;
            if (n_literal > 0)
                put_literal(packed, n_literal, random);
            n_out += n_literal;
            put_copy(packed, n_copied, 1 + g_rand_int(random) % MIN(n_out, (size_t)furthest[round / 5 % 5]),
                     random);
            n_out += n_copied;
        }
        uint8_t length[SKEP_VARINT_BYTES];
        g_byte_array_prepend(packed, length, (guint)(skep_write_varint(length, n_out) - length));
        check_with_damage(packed, n_out, word_bytes, random);
    }
}

SKEP_UNIT_MAIN(SKEP_TEST(columns_of_numbers), SKEP_TEST(any_elements))
