/* The Bloom filter sets four bits of one word per key, so a test touches one cache line. */
#include "exec/operators/join_filter.h"

#include "common/hash.h"

#if SKEP_X86
#include <immintrin.h>
#endif

/* A bitmap is chosen if it is quick to clear, or not much sparser than this. */
#define SMALL_BITMAP_BITS ((uint64_t)1 << 26)
enum { SPARSEST_BITS_PER_KEY = 4096, BLOOM_KEYS_PER_WORD = 4 };

struct SkepJoinFilter {
    bool has_range, is_exact;
    int64_t min, max;
    uint32_t n_words;
    SkepBuffer words;
};

typedef struct {
    SkepExecution *execution;
    SkepJoinFilter *filter;
    const SkepSpool *rows;
    uint32_t column;
} Building;

SKEP_INLINE uint64_t bloom_bits(uint64_t hash) {
    return (uint64_t)1 << (hash & 63) | (uint64_t)1 << (hash >> 6 & 63) | (uint64_t)1 << (hash >> 12 & 63) |
           (uint64_t)1 << (hash >> 18 & 63);
}

static const SkepVector *known_keys(const Building *building, SkepBatch *batch, GError **error) {
    const SkepVector *keys = skep_batch_column(batch, building->column, error);
    if (!keys)
        return NULL;
    keys = skep_vector_flatten(batch->arena, keys);
    if (!keys->valid)
        return keys;
    SkepSelection known = skep_selection_from_mask(
        batch->arena, skep_bits_copy(batch->arena, keys->valid, keys->n_rows), keys->n_rows);
    return skep_vector_take(batch->arena, keys, &known);
}

static bool measure(void *data, SkepThread *thread G_GNUC_UNUSED, SkepBatch *batch, GError **error) {
    SkepJoinFilter *filter = ((Building *)data)->filter;
    const SkepVector *keys = filter->has_range ? known_keys(data, batch, error) : NULL;
    if (!keys || keys->n_rows == 0)
        return keys || !filter->has_range;
    filter->has_range = keys->phys <= SKEP_PHYS_I64;
    filter->min = MIN(filter->min, keys->min);
    filter->max = MAX(filter->max, keys->max);
    return true;
}

SKEP_INLINE void set_bits(uint64_t *words, uint64_t min, const void *keys, SkepPhys phys, size_t n) {
    for (size_t i = 0; i < n; i++)
        skep_bit_set(words, (uint64_t)skep_load(keys, phys, i) - min);
}

static bool add_keys(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    SkepJoinFilter *filter = ((Building *)data)->filter;
    uint64_t *words = filter->words.data;
    const SkepVector *keys = known_keys(data, batch, error);
    if (!keys)
        return false;
    if (filter->is_exact) {
        SKEP_WITH_WIDTH(keys->phys, width, set_bits(words, filter->min, keys->data, width, keys->n_rows));
        return true;
    }
    const uint64_t *hashes = skep_hash_rows(thread->scratch, 1, &keys, keys->n_rows, SKEP_SEED_JOIN_FILTER);
    for (size_t i = 0, n = keys->n_rows, n_words = filter->n_words; i < n; i++)
        words[skep_hash_to_range(hashes[i], n_words)] |= bloom_bits(hashes[i]);
    return true;
}

static bool build(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    const Building *building = data;
    SkepJoinFilter *filter = building->filter;
    if (!skep_spool_read(building->rows, 0, thread, measure, data, error))
        return false;
    uint64_t n_keys = skep_spool_size(building->rows, 0).n_rows;
    uint64_t most_words = CLAMP(skep_memory_share(building->execution) / 64, 1, (uint64_t)1 << 25);
    uint64_t span = filter->min > filter->max ? 0 : (uint64_t)filter->max - (uint64_t)filter->min;
    filter->is_exact = filter->has_range && span / 64 < most_words &&
                       span < MAX(SMALL_BITMAP_BITS, n_keys * SPARSEST_BITS_PER_KEY);
    filter->n_words = filter->is_exact ? span / 64 + 1 : MIN(n_keys / BLOOM_KEYS_PER_WORD + 1024, most_words);
    return skep_buffer_zeroed(&filter->words, &building->execution->budget,
                              filter->n_words * sizeof(uint64_t), error) &&
           skep_spool_read(building->rows, 0, thread, add_keys, data, error);
}

bool skep_join_filter_publish(SkepExecution *execution, const SkepPlan *join, uint32_t number,
                              const SkepSpool *rows, uint32_t column, GError **error) {
    SkepJoinFilter *filter = g_new(SkepJoinFilter, 1);
    *filter = (SkepJoinFilter){.has_range = true, .min = INT64_MAX, .max = INT64_MIN};
    skep_join_filter_free(execution->join_filters[number]);
    execution->join_filters[number] = filter;
    return skep_run_morsels(execution, join, NULL, 1, build, &(Building){execution, filter, rows, column},
                            error);
}

void skep_join_filter_free(SkepJoinFilter *filter) {
    if (filter)
        skep_buffer_clear(&filter->words);
    g_free(filter);
}

SKEP_INLINE void test_bit_rows(int8_t *restrict out, const SkepJoinFilter *filter, const void *keys,
                               SkepPhys phys, size_t n) {
    const uint64_t *words = filter->words.data;
    uint64_t min = filter->min, span = (uint64_t)filter->max - min;
    for (size_t i = 0; i < n; i++) {
        uint64_t bit = (uint64_t)skep_load(keys, phys, i) - min;
        out[i] = (int8_t)((bit <= span) & skep_bit_get(words, MIN(bit, span)));
    }
}

#if SKEP_X86
/* Where 16 neighbouring keys fall in one 64-byte stretch of the bitmap, as sorted keys and small sets do, a
 * permute does the work of a gather. */
SKEP_AVX512 static void test_bits_by_permute(uint64_t *out, const SkepJoinFilter *filter, const int32_t *keys,
                                             size_t n) {
    const uint32_t *words = filter->words.data;
    uint32_t span = filter->max - filter->min;
    __m512i min = _mm512_set1_epi32((int32_t)filter->min), last = _mm512_set1_epi32((int32_t)span);
    for (size_t i = 0; i < n; i += 16) {
        __m512i bits = _mm512_sub_epi32(_mm512_loadu_si512(keys + i), min),
                indexes = _mm512_srli_epi32(bits, 5);
        __mmask16 inside = _mm512_cmple_epu32_mask(bits, last);
        uint32_t base = span < 512 ? 0 : MIN((uint32_t)keys[i] - (uint32_t)filter->min, span) / 32;
        __m512i near = _mm512_sub_epi32(indexes, _mm512_set1_epi32((int32_t)base));
        __m512i found = _mm512_mask_cmpge_epu32_mask(inside, near, _mm512_set1_epi32(16))
                            ? _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), inside, indexes, words, 4)
                            : _mm512_permutexvar_epi32(near, _mm512_loadu_si512(words + base));
        ((uint16_t *)out)[i / 16] =
            _mm512_mask_test_epi32_mask(inside, _mm512_rorv_epi32(found, bits), _mm512_set1_epi32(1));
    }
}
#endif

SKEP_INLINE void test_bits_body(int8_t *out, const SkepJoinFilter *filter, const SkepVector *keys) {
    SKEP_WITH_WIDTH(keys->phys, width, test_bit_rows(out, filter, keys->data, width, keys->n_rows));
}
SKEP_DEFINE_KERNEL(test_bits, (int8_t * out, const SkepJoinFilter *filter, const SkepVector *keys),
                   (out, filter, keys))

SKEP_INLINE void test_bloom_body(int8_t *restrict out, const SkepJoinFilter *filter, const uint64_t *hashes,
                                 size_t n) {
    const uint64_t *words = filter->words.data;
    for (size_t i = 0, n_words = filter->n_words; i < n; i++)
        out[i] = (int8_t)((bloom_bits(hashes[i]) & ~words[skep_hash_to_range(hashes[i], n_words)]) == 0);
}
SKEP_DEFINE_KERNEL(test_bloom, (int8_t * out, const SkepJoinFilter *filter, const uint64_t *hashes, size_t n),
                   (out, filter, hashes, n))

static void test_values(uint64_t *mask, const SkepJoinFilter *filter, const SkepVector *keys,
                        SkepArena *arena) {
    size_t n = keys->n_rows;
    int8_t *bytes = skep_arena_array(arena, int8_t, n);
    if (!filter->is_exact) {
        test_bloom(bytes, filter, skep_hash_rows(arena, 1, &keys, n, SKEP_SEED_JOIN_FILTER), n);
        skep_bits_from_bytes(mask, bytes, n);
        return;
    }
    keys = skep_vector_flatten(arena, keys);
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512 &&
        MAX(keys->phys, skep_phys_for_range(filter->min, filter->max)) <= SKEP_PHYS_I32) {
        test_bits_by_permute(mask, filter, skep_vector_resize(arena, keys, SKEP_PHYS_I32)->data, n);
        return;
    }
#endif
    /* Cutting a 128-bit key short can only let more rows pass. */
    test_bits(bytes, filter, skep_vector_resize(arena, keys, MIN(keys->phys, SKEP_PHYS_I64)));
    skep_bits_from_bytes(mask, bytes, n);
}

uint64_t *skep_join_filter_test(const SkepJoinFilter *filter, const SkepVector *keys, SkepArena *arena) {
    uint64_t *mask = skep_bits_new(arena, keys->n_rows, false);
    if (filter->has_range && filter->min > filter->max)
        return mask;
    SkepArenaMark mark = skep_arena_mark(arena);
    test_values(mask, filter, keys, arena);
    const uint64_t *valid = skep_vector_validity(arena, keys);
    for (size_t w = 0; valid && w < skep_bits_words(keys->n_rows); w++)
        mask[w] &= valid[w];
    skep_arena_release(arena, mark);
    return mask;
}

bool skep_join_filter_may_overlap(const SkepJoinFilter *filter, const SkepType *type, const SkepValue *min,
                                  const SkepValue *max) {
    if (filter->has_range &&
        (filter->min > filter->max || max->integer < filter->min || min->integer > filter->max))
        return false;
    if (filter->is_exact) {
        const uint64_t *words = filter->words.data;
        uint64_t first = MAX(min->integer, filter->min) - filter->min,
                 last = MIN(max->integer, filter->max) - filter->min;
        for (uint64_t w = first / 64; w <= last / 64; w++)
            if (words[w] & skep_bits_live(w, last + 1) &
                (w == first / 64 ? UINT64_MAX << first % 64 : UINT64_MAX))
                return true;
        return false;
    }
    if (type->phys == SKEP_PHYS_F64 || skep_value_compare(type, min, max) != 0)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    return skep_bit_get(skep_join_filter_test(filter, skep_vector_constant(arena, type, min, 1), arena), 0);
}
