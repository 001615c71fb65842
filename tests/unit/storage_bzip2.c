/* skep's bzip2 against libbz2, both ways. */
#include "storage/formats/compression.h"
#include "tests/unit/unit.h"

#include <bzlib.h>

enum { MOST_BYTES = 320000, ROOM = 2 * MOST_BYTES };

static SkepBudget budget = {.limit_bytes = 64 << 20};

static bool reads_as(const void *packed, size_t n_packed, const char *plain, size_t n_plain) {
    SkepBytes out = {0};
    bool ok = skep_decompress_append(SKEP_COMPRESSION_BZIP2, packed, n_packed, &out, &budget, NULL) &&
              out.size == n_plain && (n_plain == 0 || memcmp(out.buffer.data, plain, n_plain) == 0);
    skep_bytes_clear(&out);
    return ok;
}

static void check_both_ways(char *plain, unsigned n_plain) {
    g_autofree char *theirs = g_malloc0(ROOM);
    SkepBytes ours = {0};
    unsigned size = ROOM;
    CU_ASSERT(skep_compress(SKEP_COMPRESSION_BZIP2, (uint8_t *)plain, n_plain, &ours, &budget, NULL));
    CU_ASSERT_EQUAL(BZ2_bzBuffToBuffDecompress(theirs, &size, ours.buffer.data, (unsigned)ours.size, 0, 0),
                    BZ_OK);
    CU_ASSERT(size == n_plain && memcmp(theirs, plain, n_plain) == 0);
    CU_ASSERT(reads_as(ours.buffer.data, ours.size, plain, n_plain));
    skep_bytes_clear(&ours);
    size = ROOM;
    CU_ASSERT_EQUAL(BZ2_bzBuffToBuffCompress(theirs, &size, plain, n_plain, 2, 0, 0), BZ_OK);
    CU_ASSERT(reads_as(theirs, size, plain, n_plain));
}

/* Few letters or many, with runs or none, and repeating after a period or never. */
static void texts_of_every_shape(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree char *plain = g_malloc0(ROOM);
    for (int turn = 0; turn < 600; turn++) {
        int size = turn < 30 ? g_rand_int_range(random, 99000, MOST_BYTES) : turn % 200;
        int n_letters = (int[]){1, 2, 3, 20, 256}[turn % 5], longest_run = (int[]){1, 6, 600}[turn % 3];
        int period = turn % 2 ? g_rand_int_range(random, 1, 40) : MOST_BYTES;
        for (int i = 0, n_left = 0, letter = 0; i < size; i++, n_left--) {
            if (n_left == 0) {
                n_left = g_rand_int_range(random, 1, longest_run + 1);
                letter = g_rand_int_range(random, 0, n_letters);
            }
            plain[i] = (char)(i >= period ? plain[i - period] : letter);
        }
        check_both_ways(plain, (unsigned)size);
    }
}

/* Its valleys are as close as they can be at every level, so the sort takes the most room. */
static void the_deepest_sort(void) {
    g_autofree char *plain = g_malloc0(ROOM);
    for (unsigned i = 0; i < MOST_BYTES; i++)
        plain[i] = (char)(100 - __builtin_ctz(i + 1));
    check_both_ways(plain, MOST_BYTES);
}

static void damage_is_noticed(void) {
    char plain[] = "how much wood would a woodchuck chuck, if a woodchuck could chuck wooooooooood";
    char packed[200 + SKEP_PADDING_BYTES] = {0};
    unsigned size = 200;
    CU_ASSERT_EQUAL(BZ2_bzBuffToBuffCompress(packed, &size, plain, sizeof plain, 1, 0, 0), BZ_OK);
    SkepBytes out = {0};
    for (unsigned cut = 1; cut < size; cut++)
        CU_ASSERT_FALSE(
            skep_decompress_append(SKEP_COMPRESSION_BZIP2, (uint8_t *)packed, cut, &out, &budget, NULL));
    for (unsigned bit = 0; bit < 8 * size; bit++) {
        uint8_t *damaged = (uint8_t *)packed;
        damaged[bit / 8] ^= 1 << bit % 8;
        CU_ASSERT(!skep_decompress_append(SKEP_COMPRESSION_BZIP2, damaged, size, &out, &budget, NULL) ||
                  reads_as(packed, size, plain, sizeof plain));
        damaged[bit / 8] ^= 1 << bit % 8;
    }
    skep_bytes_clear(&out);
}

/* Scrambling changes no byte before the 618th, so a short block needs only its flag. */
static void a_scrambled_block(void) {
    char plain[] = "as Hadoop may write", packed[200 + SKEP_PADDING_BYTES] = {0};
    unsigned size = 200;
    CU_ASSERT_EQUAL(BZ2_bzBuffToBuffCompress(packed, &size, plain, sizeof plain, 1, 0, 0), BZ_OK);
    ((uint8_t *)packed)[4 + 6 + 4] |= 0x80;
    CU_ASSERT(reads_as(packed, size, plain, sizeof plain));
}

SKEP_UNIT_MAIN(SKEP_TEST(texts_of_every_shape), SKEP_TEST(the_deepest_sort), SKEP_TEST(damage_is_noticed),
               SKEP_TEST(a_scrambled_block))
