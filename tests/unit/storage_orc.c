/* ORC's runs at each instruction set: the specification's examples, round trips with seeks, and noise. */
#include "storage/formats/orc/decoder.h"
#include "storage/formats/orc/encoder.h"
#include "storage/formats/orc/packing.h"
#include "tests/unit/unit.h"

#define N_GROUPS 12
#define GROUP_VALUES 1500

static SkepBudget budget = {.limit_bytes = 64 << 20};

/* A decoder over bytes in memory. */
typedef struct {
    SkepFileStatus file;
    SkepOrcSource source;
    SkepOrcDecoder *decoder;
    SkepArena *arena;
} Reading;

static Reading *reading_new(const void *bytes, size_t n_bytes, const SkepOrcSink *sink, SkepOrcCoding coding,
                            bool is_signed) {
    SkepArena *arena = skep_arena_new();
    Reading *reading = skep_arena_new0(arena, Reading, 1);
    reading->file = (SkepFileStatus){.path = "memory", .size = n_bytes};
    reading->source = (SkepOrcSource){skep_input_from_memory(&reading->file, bytes), sink->compression,
                                      sink->chunk_bytes, &budget};
    reading->decoder = skep_orc_decoder_new(&reading->source, (SkepOrcExtent){0, n_bytes}, coding, is_signed);
    reading->arena = arena;
    return reading;
}

static void reading_free(Reading *reading) {
    skep_orc_decoder_free(reading->decoder);
    skep_input_close(reading->source.input);
    skep_arena_free(reading->arena);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reading, reading_free)

static bool reads_next(Reading *reading, const int64_t *expected, uint32_t n_values) {
    const SkepVector *vector = skep_orc_decode_integers(reading->decoder, n_values, reading->arena, NULL);
    for (uint32_t i = 0; vector && i < n_values; i++) {
        if (skep_load_wide(vector->data, vector->phys, i) != expected[i])
            return false;
    }
    return vector != NULL;
}

static void check_example(SkepOrcCoding coding, const char *hex, const char *numbers) {
    g_auto(GStrv) pairs = g_strsplit(hex, " ", -1), words = g_strsplit(numbers, " ", -1);
    uint8_t bytes[64];
    int64_t values[64];
    for (size_t i = 0; pairs[i]; i++)
        bytes[i] = (uint8_t)g_ascii_strtoull(pairs[i], NULL, 16);
    for (size_t i = 0; words[i]; i++)
        values[i] = g_ascii_strtoll(words[i], NULL, 10);
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa++) {
        skep_isa_cap(isa);
        g_autoptr(Reading) reading =
            reading_new(bytes, g_strv_length(pairs), &(SkepOrcSink){0}, coding, false);
        CU_ASSERT(reads_next(reading, values, g_strv_length(words)));
        CU_ASSERT_FALSE(skep_orc_decode_integers(reading->decoder, 1, reading->arena, NULL));
    }
}

static void the_specifications_examples(void) {
    check_example(SKEP_ORC_CODING_BYTES, "fe 44 45", "68 69");
    check_example(SKEP_ORC_CODING_V1, "fb 02 03 06 07 0b", "2 3 6 7 11");
    check_example(SKEP_ORC_CODING_V2, "0a 27 10", "10000 10000 10000 10000 10000");
    check_example(SKEP_ORC_CODING_V2, "5e 03 5c a1 ab 1e de ad be ef", "23713 43806 57005 48879");
    check_example(SKEP_ORC_CODING_V2, "c6 09 02 02 22 42 42 46", "2 3 5 7 11 13 17 19 23 29");
    check_example(
        SKEP_ORC_CODING_V2,
        "8e 13 2b 21 07 d0 1e 00 14 70 28 32 3c 46 50 5a 64 6e 78 82 8c 96 a0 aa b4 be fc e8",
        "2030 2000 2020 1000000 2040 2050 2060 2070 2080 2090 2100 2110 2120 2130 2140 2150 2160 2170 "
        "2180 2190");
}

/* Each group is random, or repeats, or rises, or falls, or takes even steps. */
static void invent(GRand *random, int64_t *values, int n_bits) {
    for (size_t group = 0; group < N_GROUPS; group++, values += GROUP_VALUES) {
        for (size_t i = 0; i < GROUP_VALUES; i++) {
            uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random), kind = i ? group % 6 : 0;
            uint64_t last = i ? (uint64_t)values[i - 1] : 0;
            uint64_t value = kind == 1 && bits % 40 ? last
                             : kind == 2            ? last + bits % 3
                             : kind == 3            ? last - 1 - bits % 1000
                             : kind == 4            ? last + 12345
                                                    : (uint64_t)((int64_t)bits >> (64 - n_bits));
            values[i] = (int64_t)value;
        }
    }
}

static void encode(SkepOrcEncoder *encoder, const int64_t *values, bool is_signed) {
    for (size_t group = 0; group < N_GROUPS; group++, values += GROUP_VALUES) {
        CU_ASSERT(skep_orc_encoder_mark(encoder, NULL));
        if (encoder->coding == SKEP_ORC_CODING_V2) {
            CU_ASSERT(skep_orc_encode_integers(encoder, values, GROUP_VALUES, is_signed, NULL));
            continue;
        }
        SkepVector vector = {.phys = SKEP_PHYS_I64, .n_rows = GROUP_VALUES, .data = (void *)values};
        uint8_t *room =
            skep_orc_encoder_room(encoder, (size_t)GROUP_VALUES * SKEP_ORC_PACKED_VARINT_BYTES, NULL);
        CU_ASSERT(skep_orc_encoder_commit(encoder, skep_orc_pack_varints(room, &vector), NULL));
    }
    CU_ASSERT(skep_orc_encoder_finish(encoder, NULL));
}

static void check_round_trip(GRand *random, const int64_t *values, SkepOrcCoding coding, bool is_signed) {
    SkepOrcSink sink = {.compression =
                            g_rand_boolean(random) ? SKEP_COMPRESSION_SNAPPY : SKEP_COMPRESSION_NONE,
                        .chunk_bytes = g_rand_int_range(random, 64, 20000),
                        .budget = &budget};
    SkepOrcEncoder encoder = {.sink = &sink, .coding = coding};
    encode(&encoder, values, is_signed);
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa++) {
        skep_isa_cap(isa);
        g_autoptr(Reading) reading =
            reading_new(encoder.stored.buffer.data, encoder.stored.size, &sink, coding, is_signed);
        for (uint32_t at = 0, n; at < N_GROUPS * GROUP_VALUES; at += n) {
            size_t group = at / GROUP_VALUES + 1;
            if (group < N_GROUPS && g_rand_int(random) % 8 == 0) {
                uint64_t positions[SKEP_ORC_MAX_POSITIONS];
                skep_orc_encoder_positions(&encoder, group, positions);
                CU_ASSERT(skep_orc_decoder_seek(reading->decoder, positions, NULL));
                at = group * GROUP_VALUES;
            }
            n = g_rand_int_range(random, 1, 1000);
            n = MIN(n, N_GROUPS * GROUP_VALUES - at);
            CU_ASSERT(reads_next(reading, values + at, n));
        }
    }
    skep_orc_encoder_clear(&encoder);
    skep_bytes_clear(&sink.scratch);
}

static void integers_of_every_width_come_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static int64_t values[N_GROUPS * GROUP_VALUES];
    for (int n_bits = 1; n_bits <= 64; n_bits++) {
        invent(random, values, n_bits);
        check_round_trip(random, values, SKEP_ORC_CODING_V2, true);
        check_round_trip(random, values, SKEP_ORC_CODING_VARINTS, true);
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            values[i] = (int64_t)((uint64_t)values[i] & UINT64_MAX >> (64 - n_bits));
        check_round_trip(random, values, SKEP_ORC_CODING_V2, false);
    }
    CU_ASSERT_EQUAL(budget.used_bytes, 0);
}

/* The hash of all that it reads before it fails. */
static uint64_t read_noise(const uint8_t *bytes, size_t n_bytes, SkepOrcCoding coding, bool is_signed) {
    g_autoptr(Reading) reading = reading_new(bytes, n_bytes, &(SkepOrcSink){0}, coding, is_signed);
    g_autoptr(GError) error = NULL;
    uint64_t hash = 0;
    for (const SkepVector *vector;
         (vector = skep_orc_decode_integers(reading->decoder, 7, reading->arena, &error));) {
        for (size_t i = 0; i < vector->n_rows; i++)
            hash = hash * 31 + (uint64_t)skep_load_wide(vector->data, vector->phys, i);
    }
    CU_ASSERT(g_error_matches(error, SKEP_ERROR, SKEP_ERROR_CORRUPT));
    return hash;
}

static void noise_reads_alike_at_each_isa_and_then_fails(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    uint8_t bytes[2000];
    for (int trial = 0; trial < 2000; trial++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        SkepOrcCoding coding = trial % 2 ? SKEP_ORC_CODING_V2 : SKEP_ORC_CODING_BYTES + trial / 2 % 4;
        bool is_signed = g_rand_boolean(random);
        skep_isa_cap(SKEP_ISA_BASE);
        uint64_t hash = read_noise(bytes, sizeof bytes, coding, is_signed);
        skep_isa_cap(SKEP_ISA_AVX512);
        CU_ASSERT_EQUAL(read_noise(bytes, sizeof bytes, coding, is_signed), hash);
    }
}

SKEP_UNIT_MAIN(SKEP_TEST(the_specifications_examples), SKEP_TEST(integers_of_every_width_come_back),
               SKEP_TEST(noise_reads_alike_at_each_isa_and_then_fails))
