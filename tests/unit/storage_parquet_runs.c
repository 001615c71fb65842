/* Parquet's hybrid runs: the specification's example, and every bit width at every instruction set. */
#include "storage/formats/parquet/runs.h"
#include "tests/unit/unit.h"

static void example_from_the_specification(void) {
    /* 0 to 7 packed in three bits, then 5 nine times. */
    static const uint8_t bytes[6 + SKEP_PADDING_BYTES] = {0x03, 0x88, 0xC6, 0xFA, 0x12, 0x05};
    SkepUnpacker unpacker;
    skep_unpacker_init(&unpacker, 3, SKEP_PHYS_I8);
    SkepRuns runs = {.at = bytes, .end = bytes + 6};
    uint8_t values[17 + SKEP_PADDING_BYTES];
    CU_ASSERT(skep_runs_read(&runs, &unpacker, values, 17));
    CU_ASSERT(memcmp(values, "\0\1\2\3\4\5\6\7\5\5\5\5\5\5\5\5\5", 17) == 0);
    CU_ASSERT_FALSE(skep_runs_read(&runs, &unpacker, values, 1));
}

static void check_width(unsigned bit_width, SkepPhys min_lanes, GRand *random) {
    enum { N = 3000 };
    uint32_t values[N], mask = (uint32_t)(((uint64_t)1 << bit_width) - 1);
    for (size_t i = 0; i < N; i++)
        values[i] = i % 700 > 600 ? values[i - 1] : g_rand_int(random) & mask;
    g_autofree uint8_t *bytes = g_malloc0(skep_runs_bound(N, bit_width) + SKEP_PADDING_BYTES);
    size_t size = skep_runs_write(values, SKEP_PHYS_I32, N, bit_width, bytes);
    CU_ASSERT(size <= skep_runs_bound(N, bit_width));

    SkepUnpacker unpacker;
    skep_unpacker_init(&unpacker, bit_width, min_lanes);
    SkepRuns runs = {.at = bytes, .end = bytes + size};
    uint32_t out[N + SKEP_PADDING_BYTES];
    size_t n_wrong = 0;
    for (uint32_t done = 0, n; done < N; done += n) {
        n = (uint32_t)g_rand_int_range(random, 1, MIN(N - (int)done, 200) + 1);
        bool is_skipped = g_rand_int(random) % 4 == 0;
        CU_ASSERT(skep_runs_read(&runs, &unpacker, is_skipped ? NULL : out, n));
        for (uint32_t i = 0; !is_skipped && i < n; i++) {
            uint32_t value = 0;
            memcpy(&value, (const char *)out + i * skep_phys_size(unpacker.lanes),
                   skep_phys_size(unpacker.lanes));
            n_wrong += value != values[done + i];
        }
    }
    CU_ASSERT_EQUAL(n_wrong, 0);
}

static void every_width_in_any_steps(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa++) {
        skep_isa_cap(isa);
        for (unsigned bit_width = 0; bit_width <= 32; bit_width++) {
            for (SkepPhys lanes = SKEP_PHYS_I8; lanes <= SKEP_PHYS_I32; lanes++)
                check_width(bit_width, lanes, random);
        }
    }
}

SKEP_UNIT_MAIN(SKEP_TEST(example_from_the_specification), SKEP_TEST(every_width_in_any_steps))
