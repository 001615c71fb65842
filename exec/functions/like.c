/* LIKE. A pattern is the segments between its '%' signs. The first must match at the start and the last at
 * the end; each of the others takes its leftmost match, which is always as good as any, so nothing
 * backtracks. */
#include "exec/functions/scalar.h"

#if SKEP_X86
#include <immintrin.h>
#endif

/* Stands for '_' in a segment. UTF-8 never has this byte. */
#define ANY_CHARACTER '\xFF'

typedef struct {
    const char *bytes;
    size_t length;
    uint64_t head, head_mask; /* its first eight bytes */
} Segment;

typedef struct {
    bool has_wildcards;
    size_t n_segments, least_bytes;
    Segment segments[]; /* followed by their bytes; only the first and last may be empty */
} Pattern;

/* Returns where the leftmost match in [text, end) stops, or NULL. */
typedef const char *(*Finder)(const char *text, const char *end, const Segment *segment);

/* A backslash escapes only '%' and '_'. */
static void *compile_pattern(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    size_t max_segments = 1;
    for (size_t i = 0; i < length; i++)
        max_segments += text[i] == '%';
    Pattern *pattern = g_malloc0(sizeof *pattern + max_segments * sizeof(Segment) + length);
    char *out = (char *)(pattern->segments + max_segments);
    Segment *segment = pattern->segments;
    segment->bytes = out;
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '%') {
            if (segment == pattern->segments || segment->length > 0)
                (++segment)->bytes = out;
            continue;
        }
        bool is_wildcard = text[i] == '_';
        i += text[i] == '\\' && i + 1 < length && (text[i + 1] == '%' || text[i + 1] == '_');
        pattern->has_wildcards |= is_wildcard;
        *out++ = (char)(is_wildcard ? ANY_CHARACTER : text[i]);
        segment->length++;
        pattern->least_bytes++;
    }
    pattern->n_segments = segment - pattern->segments + 1;
    for (size_t i = 0; i < pattern->n_segments; i++) {
        segment = &pattern->segments[i];
        memcpy(&segment->head, segment->bytes, MIN(segment->length, sizeof segment->head));
        memset(&segment->head_mask, 0xFF, MIN(segment->length, sizeof segment->head));
    }
    return pattern;
}

static const SkepCompiler like_compiler = {compile_pattern, g_free};

/* Patterns without '_' */

SKEP_INLINE bool is_at(const char *text, const Segment *segment) {
    uint64_t head;
    memcpy(&head, text, sizeof head);
    return (head & segment->head_mask) == segment->head &&
           (segment->length <= sizeof head || memcmp(text, segment->bytes, segment->length) == 0);
}

static inline const char *find_base(const char *text, const char *end, const Segment *segment) {
    const char *found = memmem(text, end - text, segment->bytes, segment->length);
    return found ? found + segment->length : NULL;
}

#if SKEP_X86
/* A bit for each place in a block where the text has `byte`. */
typedef uint64_t (*BlockMatcher)(const char *text, char byte);

/* Tests a block of starting places at once against the segment's first, middle and last bytes. In prose, two
 * bytes leave enough false starts for their branches to cost more than the third test does. */
SKEP_INLINE const char *find_by_blocks(const char *text, const char *end, const Segment *segment,
                                       BlockMatcher matches, ptrdiff_t block_bytes) {
    size_t last = segment->length - 1, middle = last / 2;
    for (ptrdiff_t n_starts = end - text - (ptrdiff_t)last; n_starts > 0;
         n_starts -= block_bytes, text += block_bytes) {
        uint64_t starts = matches(text, segment->bytes[0]) & matches(text + middle, segment->bytes[middle]) &
                          matches(text + last, segment->bytes[last]);
        for (starts &= UINT64_MAX >> (64 - MIN(n_starts, 64)); starts; starts &= starts - 1) {
            const char *start = text + __builtin_ctzll(starts);
            if (is_at(start, segment))
                return start + segment->length;
        }
    }
    return NULL;
}

SKEP_AVX2 static inline uint64_t matches_avx2(const char *text, char byte) {
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)text), _mm256_set1_epi8(byte)));
}

SKEP_AVX512 static inline uint64_t matches_avx512(const char *text, char byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8(byte));
}

SKEP_AVX2 static inline const char *find_avx2(const char *text, const char *end, const Segment *segment) {
    return find_by_blocks(text, end, segment, matches_avx2, 32);
}

SKEP_AVX512 static inline const char *find_avx512(const char *text, const char *end, const Segment *segment) {
    return find_by_blocks(text, end, segment, matches_avx512, 64);
}
#endif

SKEP_INLINE bool matches_literally(const Pattern *pattern, const char *text, size_t length, Finder find) {
    const Segment *first = pattern->segments, *last = first + pattern->n_segments - 1;
    if (length < pattern->least_bytes || (first->length > 0 && !is_at(text, first)))
        return false;
    if (first == last)
        return length == first->length;
    const char *end = text + length - last->length;
    if (last->length > 0 && !is_at(end, last))
        return false;
    text += first->length;
    for (const Segment *segment = first + 1; text && segment < last; segment++)
        text = find(text, end, segment);
    return text != NULL;
}

SKEP_INLINE void match_rows(int8_t *restrict out, const Pattern *restrict pattern,
                            const SkepString *restrict strings, size_t n_rows, Finder find) {
    for (size_t i = 0; i < n_rows; i++)
        out[i] = (int8_t)matches_literally(pattern, skep_string_bytes(&strings[i]), strings[i].length, find);
}

#if SKEP_X86
SKEP_AVX2 __attribute__((flatten)) static void match_rows_avx2(int8_t *out, const Pattern *pattern,
                                                               const SkepString *strings, size_t n_rows) {
    match_rows(out, pattern, strings, n_rows, find_avx2);
}

SKEP_AVX512 __attribute__((flatten)) static void match_rows_avx512(int8_t *out, const Pattern *pattern,
                                                                   const SkepString *strings, size_t n_rows) {
    match_rows(out, pattern, strings, n_rows, find_avx512);
}
#endif

/* Patterns with '_' */

/* Returns where a match that starts at `text` stops, or NULL. */
static const char *match_segment(const char *text, const char *end, const Segment *segment) {
    for (size_t i = 0; i < segment->length; i++) {
        if (text == end || (segment->bytes[i] != ANY_CHARACTER && segment->bytes[i] != *text))
            return NULL;
        text += segment->bytes[i] == ANY_CHARACTER ? skep_character_bytes(text, end) : 1;
    }
    return text;
}

static bool matches_with_wildcards(const Pattern *pattern, const char *text, size_t length) {
    const Segment *first = pattern->segments, *last = first + pattern->n_segments - 1;
    const char *end = text + length;
    text = match_segment(text, end, first);
    if (first == last)
        return text == end;
    for (const Segment *segment = first + 1; text && segment < last; segment++) {
        const char *stop = NULL;
        for (; text < end && (stop = match_segment(text, end, segment)) == NULL;)
            text += skep_character_bytes(text, end);
        text = stop;
    }
    if (!text)
        return false;
    const char *start = end;
    for (size_t n = skep_utf8_length(last->bytes, last->length); n > 0 && start > text;)
        n -= (*--start & 0xC0) != 0x80;
    return match_segment(start, end, last) == end;
}

static bool like_row(SkepRow *row) {
    const Pattern *pattern = skep_compiled(row->call, &row->args[1], &like_compiler, NULL);
    const SkepValue *text = &row->args[0];
    return skep_return_integer(row, pattern->has_wildcards
                                        ? matches_with_wildcards(pattern, text->bytes, text->length)
                                        : matches_literally(pattern, text->bytes, text->length, find_base));
}

static const SkepVector *run_like(const SkepCall *call, GError **error) {
    if (!skep_stride(call->args[0]) || skep_stride(call->args[1]))
        return skep_map_rows(call, like_row, error);
    SkepValue source = skep_vector_value(call->args[1], 0);
    const Pattern *pattern = skep_compiled(call, &source, &like_compiler, NULL);
    const SkepString *strings = call->args[0]->data;
    SkepVector *result = skep_ranged_vector(call, 0, 1);
    int8_t *out = result->data;
    if (pattern->has_wildcards)
        for (size_t i = 0; i < call->n_rows; i++)
            out[i] =
                (int8_t)matches_with_wildcards(pattern, skep_string_bytes(&strings[i]), strings[i].length);
#if SKEP_X86
    else if (skep_isa() == SKEP_ISA_AVX512)
        match_rows_avx512(out, pattern, strings, call->n_rows);
    else if (skep_isa() == SKEP_ISA_AVX2)
        match_rows_avx2(out, pattern, strings, call->n_rows);
#endif
    else
        match_rows(out, pattern, strings, call->n_rows, find_base);
    return result;
}

// clang-format off
const SkepFunction skep_like_functions[] = {
    {.name = "like", .flags = SKEP_STRICT, .run = run_like,
     .usage = "like(string text, string pattern) -> boolean",
     .summary = "Whether the whole text matches. In the pattern, % is any text and _ is any one character.",
     .example = "'forest green' LIKE 'f_r%n'", .result = "true"},
    {0}};
// clang-format on
