/* Seeded properties of vectors: whatever their width, shape and instruction set, each operation agrees with
 * the same one done on single values. */
#include "common/codec.h"
#include "common/compare.h"
#include "common/hash.h"
#include "common/key_table.h"
#include "tests/unit/unit.h"

#include <math.h>

enum { N_ROUNDS = 600 };

typedef struct {
    GRand *random;
    SkepArena *arena;
    const SkepType *type;
    uint32_t n_rows;
} Round;

static uint32_t below(const Round *round, uint32_t n) {
    return g_rand_int_range(round->random, 0, (int32_t)n);
}

static SkepValue random_value(const Round *round, unsigned n_bits) {
    static const double reals[] = {0.0, -0.0, NAN, INFINITY, -INFINITY, 1.5, -1.5, 1e300};
    if (round->type->phys == SKEP_PHYS_F64)
        return (SkepValue){.real = reals[below(round, G_N_ELEMENTS(reals))]};
    if (round->type->phys != SKEP_PHYS_STRING)
        return (SkepValue){.integer = ((SkepInt128)below(round, 15) - 7) * ((SkepInt128)1 << n_bits)};
    uint32_t length = below(round, 16);
    char *bytes = memset(skep_arena_alloc(round->arena, 16), 'a', 16);
    bytes[below(round, 16)] = "\0b\xff"[below(round, 3)];
    return (SkepValue){.bytes = bytes, .length = length};
}

static const SkepVector *random_flat(const Round *round, uint32_t n_rows, bool has_nulls) {
    unsigned n_bits = (unsigned[]){0, 10, 25, 59, 100}[below(round, 5)];
    SkepValue *values = skep_arena_new0(round->arena, SkepValue, n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        values[i] =
            has_nulls && below(round, 4) == 0 ? (SkepValue){.is_null = true} : random_value(round, n_bits);
    return skep_vector_from_values(round->arena, round->type, values, n_rows);
}

static const SkepVector *random_vector(const Round *round) {
    const SkepVector *flat = random_flat(round, round->n_rows, below(round, 2));
    if (below(round, 6) == 0) {
        SkepValue value = skep_vector_value(flat, 0);
        return skep_vector_constant(round->arena, round->type, &value, round->n_rows);
    }
    if (below(round, 3))
        return flat;
    const SkepVector *dictionary = random_flat(round, 1 + below(round, 127), false);
    SkepVector *codes = skep_vector_new(round->arena, (SkepPhys)below(round, 3), round->n_rows);
    for (uint32_t i = 0; i < round->n_rows; i++)
        skep_store(codes->data, codes->phys, i, below(round, dictionary->n_rows));
    codes->valid = flat->valid;
    return skep_vector_encode(round->arena, codes, dictionary, skep_dictionary_id_new());
}

static void for_each_round(void (*check)(const Round *round)) {
    const SkepType *types[] = {skep_type_decimal(38, 0), skep_type(SKEP_TYPE_STRING),
                               skep_type_decimal(38, 0), skep_type(SKEP_TYPE_DOUBLE)};
    for (uint32_t seed = 0; seed < N_ROUNDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(SkepArena) arena = skep_arena_new();
        skep_isa_cap((SkepIsa)(seed % 3));
        check(&(Round){random, arena, types[seed % G_N_ELEMENTS(types)], 1 + g_rand_int(random) % 300});
    }
}

static bool same_rows(const SkepVector *got, const SkepVector *source, const SkepSelection *rows,
                      uint32_t start) {
    bool same = true;
    for (uint32_t i = 0; i < (rows ? rows->n_rows : source->n_rows); i++)
        same &= skep_row_order(got, start + i, source, rows ? rows->rows[i] : i) == 0;
    return same;
}

static void check_take_and_codec(const Round *round) {
    SkepArena *arena = round->arena;
    const SkepVector *vector = random_vector(round), *prepared = skep_codec_prepare(arena, vector);
    uint64_t *mask = skep_bits_new(arena, round->n_rows, false);
    for (uint32_t i = 0, odds = 1 + below(round, 20); i < round->n_rows; i++)
        if (below(round, odds) == 0)
            skep_bit_set(mask, i);
    SkepSelection rows = skep_selection_from_mask(arena, mask, round->n_rows);
    void *encoded = skep_arena_buffer(arena, skep_codec_size(prepared));
    CU_ASSERT_EQUAL(skep_codec_write(prepared, encoded), skep_codec_size(prepared));
    CU_ASSERT(same_rows(skep_vector_flatten(arena, vector), vector, NULL, 0));
    CU_ASSERT(same_rows(skep_vector_take(arena, vector, &rows), vector, &rows, 0));
    CU_ASSERT(same_rows(skep_codec_read(arena, encoded, NULL), vector, NULL, 0));
    CU_ASSERT(same_rows(skep_codec_read(arena, encoded, &rows), vector, &rows, 0));
    uint32_t start = below(round, round->n_rows);
    rows = skep_selection_range(arena, start, round->n_rows - start);
    CU_ASSERT(same_rows(skep_vector_slice(arena, vector, start, rows.n_rows), vector, &rows, 0));
}

static void check_compare_and_hash(const Round *round) {
    const SkepVector *a = random_vector(round), *b = random_vector(round);
    const uint64_t *a_hashes = skep_hash_rows(round->arena, 1, &a, round->n_rows, 0);
    const uint64_t *b_hashes = skep_hash_rows(round->arena, 1, &b, round->n_rows, 0);
    bool right = true;
    for (SkepComparison comparison = 0; comparison <= SKEP_COMPARE_NOT_DISTINCT; comparison++) {
        const uint64_t *holds = skep_compare(round->arena, comparison, a, b);
        for (uint32_t i = 0; i < round->n_rows; i++) {
            int order = skep_row_order(a, i, b, i);
            bool expected[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0, order == 0};
            if (comparison == SKEP_COMPARE_NOT_DISTINCT ||
                (!skep_vector_is_null(a, i) && !skep_vector_is_null(b, i)))
                right &= skep_bit_get(holds, i) == expected[comparison];
            right &= (a_hashes[i] == b_hashes[i]) == (order == 0);
        }
    }
    CU_ASSERT(right);
}

static void check_builder(const Round *round) {
    SkepBudget budget = {.limit_bytes = SIZE_MAX};
    SkepBuilder *builder = skep_builder_new(round->type, &budget);
    const SkepVector *parts[4];
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        CU_ASSERT(skep_builder_append(builder, parts[i] = random_vector(round), round->arena, NULL));
    for (uint32_t i = 0; i < G_N_ELEMENTS(parts); i++)
        CU_ASSERT(same_rows(skep_builder_vector(builder), parts[i], NULL, i * round->n_rows));
    skep_builder_free(builder);
    CU_ASSERT_EQUAL(budget.used_bytes, 0);
}

static void test_take_and_codec(void) {
    for_each_round(check_take_and_codec);
}

static void test_compare_and_hash(void) {
    for_each_round(check_compare_and_hash);
}

static void test_builder(void) {
    for_each_round(check_builder);
}

/* Half a million keys are enough for some to share their 32 bits of hash. The first batches ascend. */
static void check_key_table(void) {
    enum { N_KEYS = 1 << 19 };
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepBudget budget = {.limit_bytes = SIZE_MAX};
    const SkepType *type = skep_type(SKEP_TYPE_BIGINT);
    g_autoptr(SkepKeyTable) table = skep_key_table_new(1, &type, &budget);
    const SkepVector *keys = skep_vector_new(arena, SKEP_PHYS_I64, SKEP_BATCH_ROWS);
    uint32_t *numbers = skep_arena_array(arena, uint32_t, SKEP_BATCH_ROWS);
    bool right = true;
    for (uint64_t start = 0; start < (uint64_t)2 * N_KEYS; start += SKEP_BATCH_ROWS) {
        int64_t *values = keys->data;
        for (uint64_t i = 0; i < SKEP_BATCH_ROWS; i++) {
            uint64_t key = (start + i) % N_KEYS;
            values[i] = (int64_t)(key < 10000 ? key : skep_hash_mix(key));
        }
        right &= skep_key_table_add(table, &keys, numbers, arena, NULL);
        for (uint32_t i = 0; i < SKEP_BATCH_ROWS; i++)
            right &= skep_load(skep_key_table_column(table, 0)->data, skep_key_table_column(table, 0)->phys,
                               numbers[i]) == values[i];
    }
    CU_ASSERT(right);
    CU_ASSERT_EQUAL(skep_key_table_count(table), N_KEYS);
}

static void test_key_table(void) {
    for (SkepIsa isa = SKEP_ISA_BASE; isa <= SKEP_ISA_AVX512; isa++) {
        skep_isa_cap(isa);
        check_key_table();
    }
}

static void test_budget_refuses(void) {
    SkepBudget budget = {.limit_bytes = 1 << 20};
    g_auto(SkepBuffer) buffer = {0};
    g_autoptr(GError) error = NULL;
    CU_ASSERT(skep_buffer_zeroed(&buffer, &budget, 1 << 19, NULL));
    CU_ASSERT_FALSE(skep_buffer_grow(&buffer, &budget, 1 << 20, 1 << 19, &error));
    CU_ASSERT(g_error_matches(error, SKEP_ERROR, SKEP_ERROR_MEMORY));
    skep_buffer_clear(&buffer);
    CU_ASSERT_EQUAL(budget.used_bytes, 0);
}

static void test_nested_values(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepType *type = skep_type_parse("ARRAY< int >", NULL);
    CU_ASSERT_STRING_EQUAL(type->name, "array<int>");
    SkepVector *lists = skep_vector_new(arena, SKEP_PHYS_LIST, 3);
    memcpy(lists->data, (SkepSpan[]){{2, 2}, {0, 0}, {1, 1}}, 3 * sizeof(SkepSpan));
    const SkepVector *elements = skep_vector_from_values(
        arena, type->children[0],
        (SkepValue[]){{.integer = 5}, {.is_null = true}, {.integer = 70000}, {.integer = 8}}, 4);
    lists->n_children = 1;
    lists->children = &elements;
    const SkepVector *prepared = skep_codec_prepare(arena, lists);
    void *encoded = skep_arena_buffer(arena, skep_codec_size(prepared));
    skep_codec_write(prepared, encoded);
    SkepBudget budget = {.limit_bytes = SIZE_MAX};
    g_autoptr(SkepBuilder) builder = skep_builder_new(type, &budget);
    CU_ASSERT(skep_builder_append(builder, skep_vector_nulls(arena, type, 1), arena, NULL));
    CU_ASSERT(skep_builder_append(builder, skep_codec_read(arena, encoded, NULL), arena, NULL));
    CU_ASSERT(skep_vector_is_null(skep_builder_vector(builder), 0));
    CU_ASSERT(same_rows(skep_builder_vector(builder), lists, NULL, 1));
    CU_ASSERT(skep_row_order(lists, 0, lists, 2) > 0);
}

SKEP_UNIT_MAIN(SKEP_TEST(test_take_and_codec), SKEP_TEST(test_compare_and_hash), SKEP_TEST(test_builder),
               SKEP_TEST(test_key_table), SKEP_TEST(test_budget_refuses), SKEP_TEST(test_nested_values))
