/* Every write pays for this, so values are hashed a vector at a time, and those that must repeat, because
 * their range or dictionary is small, are hashed once for each batch. Hive hashes a number as the big-endian
 * bytes of a BIGINT or, if it may have a fraction, of a DOUBLE. */
#include "storage/metastore/summary.h"

#include "common/value_text.h"

#include <math.h>
#if SKEP_X86
#include <immintrin.h>
#endif

#define HIGH_BITS UINT64_C(0x8080808080808080)
/* A range or a dictionary is small if the batch has this many rows for each of its values. */
#define MIN_REPEATS 4
/* In lanes, every string takes as long as the longest. */
#define MAX_LANE_BYTES 128

bool skep_type_has_summary(const SkepType *type) {
    return type->kind >= SKEP_TYPE_BOOLEAN && type->kind <= SKEP_TYPE_TIMESTAMP;
}

bool skep_type_has_sketch(const SkepType *type) {
    return skep_type_has_summary(type) && type->kind != SKEP_TYPE_BOOLEAN && type->kind != SKEP_TYPE_BINARY;
}

static void widen_range(SkepSummary *summary, const SkepType *type, SkepValue min, SkepValue max) {
    if (!summary->has_range || skep_value_compare(type, &min, &summary->min) < 0)
        summary->min = min;
    if (!summary->has_range || skep_value_compare(type, &max, &summary->max) > 0)
        summary->max = max;
    summary->has_range = true;
}

/* The numbers in [first, first + n_values) that occur in FLAT integers, less `first`. */
static SkepSelection find_used(const SkepVector *values, int64_t first, uint32_t n_values, SkepArena *arena) {
    int8_t *is_used = memset(skep_arena_array(arena, int8_t, n_values), 0, n_values);
    const void *data = values->data;
    size_t n_rows = values->n_rows;
    SKEP_WITH_WIDTH(values->phys, width,
                    for (size_t i = 0; i < n_rows; i++) is_used[skep_load(data, width, i) - first] = 1);
    uint64_t *mask = skep_bits_new(arena, n_values, false);
    skep_bits_from_bytes(mask, is_used, n_values);
    return skep_selection_from_mask(arena, mask, n_values);
}

/* Numbers */

SKEP_INLINE uint64_t hash_word(uint64_t word) {
    return skep_sketch_end(skep_sketch_step(SKEP_SKETCH_SEED, __builtin_bswap64(word)), 0, sizeof word);
}

SKEP_INLINE uint64_t hash_real(double real) {
    uint64_t word;
    memcpy(&word, &real, sizeof word);
    return hash_word(word);
}

/* With a divisor they are decimals. */
SKEP_INLINE void hash_at_width(uint64_t *restrict hashes, const void *values, SkepPhys width, size_t n,
                               double divisor) {
    for (size_t i = 0; divisor == 0 && i < n; i++)
        hashes[i] = hash_word(skep_load(values, width, i));
    for (size_t i = 0; divisor != 0 && i < n; i++)
        hashes[i] = hash_real((double)skep_load(values, width, i) / divisor);
}

SKEP_INLINE void hash_integers_body(uint64_t *restrict hashes, const SkepVector *values, double divisor) {
    SKEP_WITH_WIDTH(values->phys, width, hash_at_width(hashes, values->data, width, values->n_rows, divisor));
}
SKEP_DEFINE_KERNEL(hash_integers, (uint64_t *restrict hashes, const SkepVector *values, double divisor),
                   (hashes, values, divisor))

/* An integer that is ordered as the DOUBLE with these bits is; and back again. */
SKEP_INLINE int64_t flip_real(int64_t bits) {
    return bits ^ (int64_t)((uint64_t)(bits >> 63) >> 1);
}

SKEP_INLINE void hash_reals_body(uint64_t *restrict hashes, const int64_t *bits, size_t n, int64_t *range) {
    const int64_t infinity = INT64_C(0x7ff) << 52, nan = INT64_C(0xfff) << 51;
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (size_t i = 0; i < n; i++) {
        int64_t word = (bits[i] & INT64_MAX) > infinity ? nan : bits[i];
        hashes[i] = hash_word(word);
        min = MIN(min, flip_real(word));
        max = MAX(max, flip_real(word));
    }
    range[0] = flip_real(min);
    range[1] = flip_real(max);
}
SKEP_DEFINE_KERNEL(hash_reals, (uint64_t *restrict hashes, const int64_t *bits, size_t n, int64_t *range),
                   (hashes, bits, n, range))

static void add_reals(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                      uint64_t *hashes) {
    union {
        int64_t bits[2];
        double reals[2];
    } range;
    hash_reals(hashes, values->data, values->n_rows, range.bits);
    widen_range(summary, type, (SkepValue){.real = range.reals[0]}, (SkepValue){.real = range.reals[1]});
    skep_sketch_add(&summary->sketch, hashes, values->n_rows);
}

static void add_wide_decimals(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                              uint64_t *hashes) {
    const SkepInt128 *unscaled = values->data;
    SkepInt128 min = *unscaled, max = *unscaled;
    double divisor = (double)skep_pow10(type->scale);
    for (size_t i = 0; i < values->n_rows; i++) {
        hashes[i] = hash_real((double)unscaled[i] / divisor);
        min = MIN(min, unscaled[i]);
        max = MAX(max, unscaled[i]);
    }
    widen_range(summary, type, (SkepValue){.integer = min}, (SkepValue){.integer = max});
    skep_sketch_add(&summary->sketch, hashes, values->n_rows);
}

static const SkepVector *whole_seconds(const SkepVector *timestamps, SkepArena *arena) {
    SkepVector *seconds = skep_vector_new(arena, SKEP_PHYS_I64, timestamps->n_rows);
    for (size_t i = 0; i < timestamps->n_rows; i++)
        ((int64_t *)seconds->data)[i] =
            skep_timestamp_seconds(skep_load_wide(timestamps->data, timestamps->phys, i));
    return seconds;
}

static void add_numbers(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                        SkepArena *arena) {
    uint64_t *hashes = skep_arena_array(arena, uint64_t, values->n_rows);
    if (type->kind == SKEP_TYPE_TIMESTAMP)
        values = whole_seconds(values, arena);
    int64_t min = values->min, max = values->max;
    bool is_within = values->phys <= SKEP_PHYS_I64 && summary->has_range && min >= summary->min.integer &&
                     max <= summary->max.integer;
    if (values->phys == SKEP_PHYS_F64 || (!is_within && !skep_vector_range(values, &min, &max))) {
        (values->phys == SKEP_PHYS_F64 ? add_reals : add_wide_decimals)(summary, type, values, hashes);
        return;
    }
    widen_range(summary, type, (SkepValue){.integer = min}, (SkepValue){.integer = max});
    if (values->phys == SKEP_PHYS_I128) {
        values = skep_vector_resize(arena, values, SKEP_PHYS_I64);
    } else if ((uint64_t)max - (uint64_t)min < values->n_rows / MIN_REPEATS) {
        SkepSelection used = find_used(values, min, (uint32_t)(max - min + 1), arena);
        values = skep_vector_new(arena, SKEP_PHYS_I64, used.n_rows);
        for (size_t i = 0; i < used.n_rows; i++)
            ((int64_t *)values->data)[i] = min + used.rows[i];
    }
    hash_integers(hashes, values, type->kind == SKEP_TYPE_DECIMAL ? (double)skep_pow10(type->scale) : 0);
    skep_sketch_add(&summary->sketch, hashes, values->n_rows);
}

/* Text */

/* All are inline. */
SKEP_INLINE void hash_short_strings_body(uint64_t *restrict hashes, const uint64_t *words, size_t n,
                                         uint64_t *high_bits) {
    uint64_t all = 0;
    for (size_t i = 0; i < n; i++) {
        uint64_t length = words[2 * i] & UINT32_MAX, head = words[2 * i] >> 32 | words[2 * i + 1] << 32;
        uint64_t tail = words[2 * i + 1] >> 32, has_word = -(uint64_t)(length >= 8);
        hashes[i] = skep_sketch_end((skep_sketch_step(SKEP_SKETCH_SEED, head) & has_word) |
                                        (SKEP_SKETCH_SEED & ~has_word),
                                    tail | (head & ~has_word), length);
        all |= head | tail;
    }
    *high_bits = all & HIGH_BITS;
}
SKEP_DEFINE_KERNEL(hash_short_strings,
                   (uint64_t *restrict hashes, const uint64_t *words, size_t n, uint64_t *high_bits),
                   (hashes, words, n, high_bits))

/* The two that follow hash strings of any length, and return the union of their bytes. */

static uint64_t hash_one_by_one(uint64_t *hashes, const SkepString *strings, size_t n_strings) {
    uint64_t all = 0;
    for (size_t i = 0; i < n_strings; i++) {
        uint32_t length = strings[i].length;
        const char *at = skep_string_bytes(&strings[i]), *last = at + (length & ~7U);
        uint64_t hash = SKEP_SKETCH_SEED, tail = skep_read_u64(last) & ((UINT64_C(1) << length % 8 * 8) - 1);
        for (all |= tail; at < last; at += 8) {
            all |= skep_read_u64(at);
            hash = skep_sketch_step(hash, skep_read_u64(at));
        }
        hashes[i] = skep_sketch_end(hash, tail, length);
    }
    return all;
}

#if SKEP_X86
typedef uint64_t Lanes __attribute__((vector_size(64)));

#define WORD Lanes
#define K(name) name##_lanes
#define ATTRIBUTES SKEP_AVX512
#include "storage/metastore/murmur.inc"

/* Unequal lengths then cost no mispredicted branch for each string. */
SKEP_AVX512 static uint64_t hash_by_eights(uint64_t *hashes, const SkepString *strings, size_t n_strings,
                                           uint32_t longest) {
    Lanes all = {0}, evens = {0, 2, 4, 6, 8, 10, 12, 14};
    size_t i = 0;
    for (; i + 8 <= n_strings; i += 8) {
        Lanes first = (Lanes)_mm512_loadu_si512(&strings[i]),
              second = (Lanes)_mm512_loadu_si512(&strings[i + 4]);
        Lanes lengths =
            (Lanes)_mm512_permutex2var_epi64((__m512i)first, (__m512i)evens, (__m512i)second) & UINT32_MAX;
        Lanes is_inline = (Lanes)(lengths <= SKEP_STRING_INLINE_BYTES);
        Lanes at = (is_inline & ((uintptr_t)strings[i].inline_bytes + evens * 8)) |
                   (~is_inline &
                    (Lanes)_mm512_permutex2var_epi64((__m512i)first, (__m512i)(evens + 1), (__m512i)second));
        Lanes hash = (Lanes){0} + SKEP_SKETCH_SEED, last = at + (lengths & ~UINT64_C(7));
        for (uint32_t k = 0; k < longest / 8; k++, at += 8) {
            __mmask8 has_word = _mm512_cmplt_epu64_mask((__m512i)at, (__m512i)last);
            Lanes word =
                (Lanes)_mm512_mask_i64gather_epi64(_mm512_setzero_si512(), has_word, (__m512i)at, NULL, 1);
            all |= word;
            hash = (Lanes)_mm512_mask_mov_epi64((__m512i)hash, has_word,
                                                (__m512i)skep_sketch_step_lanes(hash, word));
        }
        Lanes tail = (Lanes)_mm512_i64gather_epi64((__m512i)last, NULL, 1) &
                     ((((Lanes){0} + 1) << (lengths % 8 * 8)) - 1);
        all |= tail;
        _mm512_storeu_si512(hashes + i, (__m512i)skep_sketch_end_lanes(hash, tail, lengths));
    }
    return (uint64_t)_mm512_reduce_or_epi64((__m512i)all) |
           hash_one_by_one(hashes + i, strings + i, n_strings - i);
}
#endif

/* Returns whether all are ASCII. */
static bool hash_strings(uint64_t *hashes, const SkepString *strings, uint32_t n_strings, uint32_t longest) {
    uint64_t all;
    if (longest <= SKEP_STRING_INLINE_BYTES)
        hash_short_strings(hashes, strings->words, n_strings, &all);
#if SKEP_X86
    else if (skep_isa() == SKEP_ISA_AVX512 && longest <= MAX_LANE_BYTES)
        all = hash_by_eights(hashes, strings, n_strings, longest);
#endif
    else
        all = hash_one_by_one(hashes, strings, n_strings);
    return !(all & HIGH_BITS);
}

SKEP_INLINE void measure_body(uint32_t *restrict lengths, const uint64_t *words, size_t n,
                              uint32_t *longest) {
    uint32_t most = 0;
    for (size_t i = 0; i < n; i++) {
        lengths[i] = (uint32_t)words[2 * i];
        most = MAX(most, lengths[i]);
    }
    *longest = most;
}
SKEP_DEFINE_KERNEL(measure, (uint32_t *restrict lengths, const uint64_t *words, size_t n, uint32_t *longest),
                   (lengths, words, n, longest))

/* Adds FLAT strings to all but the total length, and returns the length of each. */
static const uint32_t *add_entries(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                                   SkepArena *arena) {
    const SkepString *strings = values->data;
    uint32_t n_strings = values->n_rows, *lengths = skep_arena_array(arena, uint32_t, n_strings), longest = 0;
    measure(lengths, strings->words, n_strings, &longest);
    bool counts_bytes = true;
    if (type->kind != SKEP_TYPE_BINARY) {
        uint64_t *hashes = skep_arena_array(arena, uint64_t, n_strings);
        counts_bytes = hash_strings(hashes, strings, n_strings, longest);
        skep_sketch_add(&summary->sketch, hashes, n_strings);
    }
    for (size_t i = 0; !counts_bytes && i < n_strings; i++) {
        lengths[i] = (uint32_t)skep_utf8_length(skep_string_bytes(&strings[i]), strings[i].length);
        longest = MAX(i > 0 ? longest : 0, lengths[i]);
    }
    summary->max_length = MAX(summary->max_length, longest);
    return lengths;
}

static void add_strings(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                        SkepArena *arena) {
    const uint32_t *lengths = add_entries(summary, type, values, arena);
    int64_t total = 0;
    for (size_t i = 0; i < values->n_rows; i++)
        total += lengths[i];
    summary->total_length += total;
}

static void add_dictionary(SkepSummary *summary, const SkepType *type, const SkepVector *codes,
                           SkepArena *arena) {
    SkepSelection used = find_used(codes, 0, codes->dictionary->n_rows, arena);
    const SkepVector *entries = skep_vector_take(arena, codes->dictionary, &used);
    if (type->phys != SKEP_PHYS_STRING) {
        add_numbers(summary, type, entries, arena);
        return;
    }
    const uint32_t *lengths = add_entries(summary, type, entries, arena);
    uint32_t *by_code = skep_arena_array(arena, uint32_t, codes->dictionary->n_rows);
    for (uint32_t i = 0; i < used.n_rows; i++)
        by_code[used.rows[i]] = lengths[i];
    int64_t total = 0;
    SKEP_WITH_WIDTH(codes->phys, width,
                    for (size_t i = 0; i < codes->n_rows; i++) total +=
                    by_code[skep_load(codes->data, width, i)]);
    summary->total_length += total;
}

/* Summaries */

static void add_booleans(SkepSummary *summary, const SkepVector *values, SkepArena *arena) {
    const int8_t *truths = skep_vector_resize(arena, values, SKEP_PHYS_I8)->data;
    uint32_t n_trues = 0;
    for (size_t i = 0; i < values->n_rows; i++)
        n_trues += truths[i] != 0;
    summary->n_trues += n_trues;
    summary->n_falses += values->n_rows - n_trues;
}

void skep_summary_add(SkepSummary *summary, const SkepType *type, const SkepVector *values,
                      SkepArena *scratch) {
    if (!skep_type_has_summary(type))
        return;
    SkepArenaMark mark = skep_arena_mark(scratch);
    uint32_t n_rows = values->n_rows;
    const uint64_t *valid = skep_vector_validity(scratch, values);
    SkepSelection known = {.n_rows = n_rows};
    if (valid)
        known = skep_selection_from_mask(scratch, skep_bits_copy(scratch, valid, n_rows), n_rows);
    summary->is_known = true;
    summary->n_rows += n_rows;
    summary->n_nulls += n_rows - known.n_rows;
    if (known.n_rows > 0) {
        values = known.n_rows < n_rows ? skep_vector_take(scratch, values, &known) : values;
        if (type->kind == SKEP_TYPE_BOOLEAN)
            add_booleans(summary, skep_vector_flatten(scratch, values), scratch);
        else if (values->shape == SKEP_SHAPE_DICTIONARY &&
                 values->dictionary->n_rows <= known.n_rows / MIN_REPEATS)
            add_dictionary(summary, type, values, scratch);
        else if (type->phys == SKEP_PHYS_STRING)
            add_strings(summary, type, skep_vector_flatten(scratch, values), scratch);
        else
            add_numbers(summary, type, skep_vector_flatten(scratch, values), scratch);
    }
    skep_arena_release(scratch, mark);
}

void skep_summary_merge(SkepSummary *summary, const SkepType *type, const SkepSummary *other) {
    summary->is_known |= other->is_known;
    summary->lacks_sketch |= other->lacks_sketch;
    if (other->has_range)
        widen_range(summary, type, other->min, other->max);
    /* Stored counts may be any numbers. */
    (void)__builtin_add_overflow(summary->n_nulls, other->n_nulls, &summary->n_nulls);
    (void)__builtin_add_overflow(summary->n_trues, other->n_trues, &summary->n_trues);
    (void)__builtin_add_overflow(summary->n_falses, other->n_falses, &summary->n_falses);
    summary->n_rows += other->n_rows;
    summary->total_length += other->total_length;
    summary->max_length = MAX(summary->max_length, other->max_length);
    summary->stored_distinct = MAX(summary->stored_distinct, other->stored_distinct);
    summary->stored_average_length = MAX(summary->stored_average_length, other->stored_average_length);
    skep_sketch_merge(&summary->sketch, &other->sketch);
}

/* Hive counts one value in a column of NULLs. */
int64_t skep_summary_distinct(const SkepSummary *summary) {
    int64_t count = skep_sketch_count(&summary->sketch);
    return MAX(MAX(count, summary->stored_distinct), summary->n_rows > 0);
}

double skep_summary_average_length(const SkepSummary *summary) {
    return fmax(summary->stored_average_length,
                (double)summary->total_length / (double)MAX(summary->n_rows, 1));
}

char *skep_summary_write(const SkepSummary *summary, char *out) {
    out = mempcpy(out, summary, offsetof(SkepSummary, sketch));
    uint32_t n_bytes = (uint32_t)skep_sketch_write(&summary->sketch, (uint8_t *)out + sizeof n_bytes);
    return (char *)mempcpy(out, &n_bytes, sizeof n_bytes) + n_bytes;
}

const char *skep_summary_read(SkepSummary *summary, const SkepType *type, const char *bytes) {
    SkepSummary other;
    memcpy(&other, bytes, offsetof(SkepSummary, sketch));
    bytes += offsetof(SkepSummary, sketch);
    uint32_t n_bytes = skep_read_u32(bytes);
    skep_sketch_read(&other.sketch, (const uint8_t *)bytes + sizeof n_bytes, n_bytes);
    skep_summary_merge(summary, type, &other);
    return bytes + sizeof n_bytes + n_bytes;
}

/* Files */

struct SkepSummarizer {
    uint32_t n_fields;
    const SkepField *fields;
    SkepBudget *budget;
    SkepSummary summaries[];
};

SkepSummarizer *skep_summarizer_new(uint32_t n_fields, const SkepField *fields, SkepBudget *budget) {
    if (!skep_budget_charge(budget, n_fields * sizeof(SkepSummary), NULL))
        return NULL;
    SkepSummarizer *summarizer = g_malloc0(sizeof *summarizer + n_fields * sizeof(SkepSummary));
    *summarizer = (SkepSummarizer){n_fields, fields, budget};
    return summarizer;
}

void skep_summarizer_add(SkepSummarizer *summarizer, const SkepBatch *batch, SkepArena *scratch) {
    for (uint32_t i = 0; summarizer && i < summarizer->n_fields; i++)
        skep_summary_add(&summarizer->summaries[i], summarizer->fields[i].type, batch->columns[i], scratch);
}

GBytes *skep_summarizer_finish(SkepSummarizer *summarizer) {
    if (!summarizer)
        return g_bytes_new_static("", 0);
    char *bytes = g_malloc_n(summarizer->n_fields, SKEP_SUMMARY_MAX_BYTES), *end = bytes;
    for (uint32_t i = 0; i < summarizer->n_fields; i++)
        end = skep_summary_write(&summarizer->summaries[i], end);
    skep_summarizer_free(summarizer);
    size_t n_bytes = end - bytes;
    return g_bytes_new_take(g_realloc(bytes, n_bytes + SKEP_PADDING_BYTES), n_bytes);
}

void skep_summarizer_free(SkepSummarizer *summarizer) {
    if (summarizer)
        skep_budget_refund(summarizer->budget, summarizer->n_fields * sizeof(SkepSummary));
    g_free(summarizer);
}
