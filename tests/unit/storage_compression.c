/* The block codecs: round trips, sizes that are not known beforehand, and damage. */
#include "storage/formats/compression.h"
#include "tests/unit/unit.h"

enum { N_PLAIN = 300000 };

static void check_codec(SkepCompression codec, const uint8_t *plain, SkepBudget *budget) {
    SkepBytes packed = {0}, out = {0};
    CU_ASSERT(skep_compress(codec, plain, N_PLAIN, &packed, budget, NULL));
    const uint8_t *in = packed.buffer.data;
    CU_ASSERT(skep_compression_is_plausible(codec, packed.size, N_PLAIN));
    for (size_t turn = 0; turn < 2; turn++) {
        CU_ASSERT(skep_decompress_append(codec, in, packed.size, &out, budget, NULL));
        CU_ASSERT(out.size == (turn + 1) * N_PLAIN &&
                  memcmp((uint8_t *)out.buffer.data + turn * N_PLAIN, plain, N_PLAIN) == 0);
    }
    size_t size;
    CU_ASSERT(skep_decompress_at_most(codec, in, packed.size, out.buffer.data, N_PLAIN + 9, &size));
    CU_ASSERT_EQUAL(size, N_PLAIN);
    CU_ASSERT_FALSE(skep_decompress_at_most(codec, in, packed.size, out.buffer.data, N_PLAIN - 1, &size));
    CU_ASSERT_FALSE(skep_decompress(codec, in, packed.size, out.buffer.data, N_PLAIN + 1));
    CU_ASSERT_FALSE(skep_decompress(codec, in, packed.size / 2, out.buffer.data, N_PLAIN));
    skep_bytes_clear(&packed);
    skep_bytes_clear(&out);
}

static void every_written_codec(void) {
    g_autofree uint8_t *plain = g_malloc0(N_PLAIN + SKEP_PADDING_BYTES);
    for (size_t i = 0; i < N_PLAIN; i++)
        plain[i] = (uint8_t)(i % 1000 * (i % 7));
    SkepBudget budget = {.limit_bytes = 64 << 20};
    for (SkepCompression codec = SKEP_COMPRESSION_NONE; codec <= SKEP_COMPRESSION_XZ; codec++)
        check_codec(codec, plain, &budget);
}

static void lzo_in_a_hadoop_frame(void) {
    /* The sizes; three literals; nine bytes from three back, and one literal; the end. */
    static const uint8_t frame[19 + SKEP_PADDING_BYTES] = {0,   0,   0,    13,   0, 0,   0,    11, 20, 'a',
                                                           'b', 'c', 0x27, 0x09, 0, '!', 0x11, 0,  0};
    uint8_t out[13 + SKEP_PADDING_BYTES];
    CU_ASSERT(skep_decompress(SKEP_COMPRESSION_LZO_HADOOP, frame, 19, out, 13));
    CU_ASSERT(memcmp(out, "abcabcabcabc!", 13) == 0);
    for (size_t length = 0; length < 11; length++)
        CU_ASSERT_FALSE(skep_decompress(SKEP_COMPRESSION_LZO, frame + 8, length, out, 13));
}

SKEP_UNIT_MAIN(SKEP_TEST(every_written_codec), SKEP_TEST(lzo_in_a_hadoop_frame))
