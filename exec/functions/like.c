/* LIKE. A pattern is the segments between its '%' signs. The first must match at the start and the last at
 * the end; each of the others takes its leftmost match, which is always as good as any, so nothing
 * backtracks. */
#include "exec/functions/scalar.h"
#include "exec/functions/search.h"

/* Stands for '_' in a segment. UTF-8 never has this byte. */
#define ANY_CHARACTER '\xFF'

typedef SkepNeedle Segment;

typedef struct {
    bool has_wildcards;
    size_t n_segments, least_bytes;
    Segment segments[]; /* followed by their bytes; only the first and last may be empty */
} Pattern;

/* A backslash escapes only '%' and '_'. */
static void *compile_pattern(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    size_t max_segments = 1;
    for (size_t i = 0; i < length; i++)
        max_segments += text[i] == '%';
    Pattern *pattern =
        g_malloc0(sizeof *pattern + max_segments * sizeof(Segment) + length + SKEP_PADDING_BYTES);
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
    for (Segment *each = pattern->segments; each <= segment; each++)
        *each = skep_needle(each->bytes, each->length);
    return pattern;
}

static const SkepCompiler like_compiler = {compile_pattern, g_free};

/* Patterns without '_' */

SKEP_INLINE bool matches_literally(const Pattern *pattern, const char *text, size_t length, SkepFinder find) {
    const Segment *first = pattern->segments, *last = first + pattern->n_segments - 1;
    if (length < pattern->least_bytes || (first->length > 0 && !skep_needle_is_at(text, first)))
        return false;
    if (first == last)
        return length == first->length;
    const char *end = text + length - last->length;
    if (last->length > 0 && !skep_needle_is_at(end, last))
        return false;
    text += first->length;
    for (const Segment *segment = first + 1; segment < last; segment++) {
        if (!(text = find(text, end, segment)))
            return false;
        text += segment->length;
    }
    return true;
}

SKEP_INLINE void match_rows(int8_t *restrict out, const Pattern *restrict pattern,
                            const SkepString *restrict strings, size_t n_rows, SkepFinder find) {
    for (size_t i = 0; i < n_rows; i++)
        out[i] = (int8_t)matches_literally(pattern, skep_string_bytes(&strings[i]), strings[i].length, find);
}

#if SKEP_X86
SKEP_AVX2 __attribute__((flatten)) static void match_rows_avx2(int8_t *out, const Pattern *pattern,
                                                               const SkepString *strings, size_t n_rows) {
    match_rows(out, pattern, strings, n_rows, skep_find_avx2);
}

SKEP_AVX512 __attribute__((flatten)) static void match_rows_avx512(int8_t *out, const Pattern *pattern,
                                                                   const SkepString *strings, size_t n_rows) {
    match_rows(out, pattern, strings, n_rows, skep_find_avx512);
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
    return skep_return_integer(
        row, pattern->has_wildcards ? matches_with_wildcards(pattern, text->bytes, text->length)
                                    : matches_literally(pattern, text->bytes, text->length, skep_find_base));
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
        match_rows(out, pattern, strings, call->n_rows, skep_find_base);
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
