/* Snappy's raw format: a length, then elements that are each a literal or a copy of earlier output.
 *
 * A decoder that reads one tag after another waits about ten cycles for each, to learn where the next one
 * starts. With AVX-512 we instead take 64 bytes of input, work out for every byte where the next element
 * would start if one started there, and compose that table with itself to find all of the elements at once.
 * They are then carried out, with no branch, in one of three ways. Words, which are numbers of 5 to 8 bytes
 * that are each a short literal and a copy, are merged in a register and stored whole. Moves, which are short
 * elements that do not overlap their source, are one load and one store. Any others permute a register that
 * holds the last 64 bytes of output, the history. The first and last exist because a load that spans several
 * recent stores has to wait until they have retired. What is rare, damaged or near an end is left to
 * decode_element(). Without AVX-512, libsnappy does it all. */
#include "storage/formats/snappy.h"

#include "storage/formats/bytes.h"
#include "storage/formats/simd.h"

#include <snappy-c.h>

enum { LITERAL, COPY_1, COPY_2, COPY_4 };

#define LONGEST_SHORT_LITERAL 60

bool skep_snappy_begin(SkepSnappyStream *stream, const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out) {
    *stream = (SkepSnappyStream){in, in, in + n_in, out, out, out + n_out, sizeof(uint64_t)};
    uint64_t length;
    return skep_read_varint(&stream->in, stream->in_end, &length) && length == n_out;
}

#if SKEP_X86
#define BLOCK 64
#define MOVE_BYTES 32
#define WORDS_PER_BLOCK 16
#define ELEMENTS_PER_BLOCK 32
#define BIT_SELECT 0xCA

/* Finding elements waits on vector latency and carrying them out on memory, so the two take turns and
 * overlap. The second lags, or it would wait for the first. A batch's output must be under 64 KB. */
#define BATCH 960
#define LAG 32
#define WORDS_PER_TURN 12
#define ELEMENTS_PER_TURN 24

#define LONGEST_ODD_WORD (4 + 64)
/* Input is taken for words after a block with this many, and no longer once one in so many is odd. */
#define WORDS_TO_START 12
#define WORDS_PER_ODD 8

SKEP_INLINE size_t copy_length(unsigned tag) {
    return (tag & 3) == COPY_1 ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1;
}

/* `out` has room. Fails if there is nothing at that offset. */
SKEP_INLINE bool copy_earlier(const SkepSnappyStream *stream, uint8_t *out, size_t offset, size_t length) {
    if (offset - 1 >= (size_t)(out - stream->out_start))
        return false;
    const uint8_t *source = out - offset;
    for (size_t i = 0; offset >= 8 && i < length; i += 8)
        memcpy(out + i, source + i, 8);
    for (size_t i = 0; offset < 8 && i < length; i++)
        out[i] = source[i];
    return true;
}

/* Decodes one element of any kind. */
static bool decode_element(SkepSnappyStream *stream) {
    if (stream->in >= stream->in_end)
        return false;
    unsigned tag = *stream->in++, kind = tag & 3;
    size_t length = (tag >> 2) + 1, room = (size_t)(stream->out_end - stream->out);
    size_t n_extra = kind == COPY_4 ? 4 : kind;
    if (kind == LITERAL && length > LONGEST_SHORT_LITERAL)
        n_extra = length - LONGEST_SHORT_LITERAL;
    size_t extra = skep_read_u32(stream->in) & (((uint64_t)1 << (8 * n_extra)) - 1);
    stream->in += n_extra;
    if (stream->in > stream->in_end)
        return false;

    uint8_t *out = stream->out;
    if (kind == LITERAL) {
        length = n_extra ? extra + 1 : length;
        if (length > room || length > (size_t)(stream->in_end - stream->in))
            return false;
        memcpy(out, stream->in, length);
        stream->in += length;
    } else {
        length = copy_length(tag);
        if (length > room ||
            !copy_earlier(stream, out, kind == COPY_1 ? extra | (tag >> 5) << 8 : extra, length))
            return false;
    }
    stream->out += length;
    return true;
}

/* Hides a constant from GCC, which would otherwise broadcast it again from an integer register at each use.
 */
SKEP_AVX512 SKEP_INLINE __m512i held(__m512i constant) {
    __asm__("" : "+v"(constant));
    return constant;
}

SKEP_AVX512 SKEP_INLINE __m512i bytes_of(int byte) {
    return held(_mm512_set1_epi8((char)byte));
}

SKEP_AVX512 SKEP_INLINE __m512i lanes_of(int value) {
    return held(_mm512_set1_epi16((short)value));
}

SKEP_AVX512 SKEP_INLINE __m512i quads_of(int value) {
    return held(_mm512_set1_epi32(value));
}

SKEP_AVX512 SKEP_INLINE __m512i look_up(__m512i table, __m512i places) {
    return _mm512_permutexvar_epi8(places, table);
}

SKEP_AVX512 SKEP_INLINE unsigned first_byte(__m512i bytes) {
    return (uint8_t)_mm_cvtsi128_si32(_mm512_castsi512_si128(bytes));
}

/* A place in the input. Blocks follow each other whatever is in them, so that all of the work on one but a
 * single permutation is independent of the one before. */
typedef struct {
    __m512i entry; /* in every byte: where in the block the next element starts */
    const uint8_t *block;
} Cursor;

/* The elements that start in a block. */
typedef struct {
    __m512i starts;    /* in every byte of each lane; spare lanes repeat the last */
    __m512i last, end; /* where the last starts, and where it ends if it is usable */
    size_t n_usable;
    bool is_whole; /* or else `last` is where to go on from */
} Chain;

/* `next` says for each byte where an element that started there would end. */
SKEP_AVX512 SKEP_INLINE Chain follow(__m512i next, __mmask64 usable, __m512i entry, unsigned lane_bytes) {
    static const uint64_t has_bit[] = {0xCCCCCCCCCCCCCCCC, 0xF0F0F0F0F0F0F0F0, 0xFF00FF00FF00FF00,
                                       0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};
    __mmask64 goes_on = _mm512_mask_cmplt_epu8_mask(usable, next, bytes_of(BLOCK));
    __m512i jump = _mm512_mask_mov_epi8(skep_byte_places(), goes_on, next), starts = entry;
#pragma GCC unroll 5
    for (unsigned bit = lane_bytes / 4; bit < G_N_ELEMENTS(has_bit); bit++) {
        starts = _mm512_mask_permutexvar_epi8(starts, has_bit[bit], starts, jump);
        jump = look_up(jump, jump);
    }
    __m512i last = look_up(jump, entry),
            end = look_up(look_up(_mm512_maskz_mov_epi8(usable, next), jump), entry);
    size_t n_before = (size_t)__builtin_popcountll(_mm512_cmpneq_epi8_mask(starts, last)) / lane_bytes;
    bool is_whole = first_byte(end) >= BLOCK && n_before < BLOCK / lane_bytes;
    return (Chain){starts, last, end, n_before + is_whole, is_whole};
}

/* Moves past a chain's usable elements, and returns whether that was all of them. */
SKEP_AVX512 SKEP_INLINE bool pass(Cursor *cursor, const Chain *chain) {
    if (G_UNLIKELY(!chain->is_whole)) {
        cursor->entry = chain->last;
        return false;
    }
    cursor->entry = _mm512_and_si512(chain->end, bytes_of(BLOCK - 1));
    cursor->block += BLOCK;
    return true;
}

/* Whether a block and all that its elements hold lie within the input. */
SKEP_INLINE bool has_block(const SkepSnappyStream *stream, const Cursor *cursor) {
    return stream->in_end - cursor->block >= (ptrdiff_t)2 * BLOCK;
}

/* Words: up to four literal bytes, and then a copy that makes a number. A few in a hundred are odd, with a
 * copy of another length. Stopping for each would empty the pipeline, so they are marked and passed along. */

typedef struct {
    size_t n;
    /* Back from each one's place, so negative. An odd word has its copy's offset instead, and above that its
     * tag. */
    int32_t sources[BATCH + WORDS_PER_BLOCK];
    uint32_t literals[BATCH + WORDS_PER_BLOCK], literal_masks[BATCH + WORDS_PER_BLOCK];
} Words;

/* Adds the words of a block, and returns whether more may follow. Those that copy from less than a word
 * back, or from more than a word and `reach`, count as odd. */
SKEP_AVX512 SKEP_INLINE bool add_words(Words *words, Cursor *cursor, int word_bytes, __m512i reach) {
    __m512i low = _mm512_loadu_si512(cursor->block), high = _mm512_loadu_si512(cursor->block + BLOCK);
    __mmask64 is_literal = _mm512_testn_epi8_mask(low, bytes_of(0xF3));
    __m512i lengths_by_4 = _mm512_maskz_add_epi8(is_literal, low, bytes_of(4));
    __m512i literal_sizes =
        _mm512_maskz_add_epi8(is_literal, _mm512_srli_epi16(lengths_by_4, 2), bytes_of(1));
    __m512i copy_places = _mm512_add_epi8(skep_byte_places(), literal_sizes);
    __m512i copy_sizes = _mm512_and_si512(
        _mm512_add_epi8(_mm512_permutex2var_epi8(low, copy_places, high), bytes_of(1)), bytes_of(3));
    Chain chain = follow(_mm512_add_epi8(copy_places, copy_sizes),
                         _mm512_test_epi8_mask(copy_sizes, bytes_of(2)), cursor->entry, 4);

    /* In each lane: the two bytes after the copy's tag, and then the tag twice. */
    __m512i copies = _mm512_add_epi8(look_up(copy_places, chain.starts), quads_of(0x00000201));
    copies = _mm512_permutex2var_epi8(low, copies, high);
    __m512i short_offsets =
        _mm512_ternarylogic_epi32(quads_of(0xFF), copies, _mm512_srli_epi32(copies, 21), BIT_SELECT);
    __mmask16 is_short = _mm512_test_epi32_mask(copies, quads_of(COPY_1 << 16));
    __m512i offsets = _mm512_mask_and_epi32(_mm512_and_si512(copies, quads_of(0xFFFF)), is_short,
                                            short_offsets, quads_of(0x7FF));

    /* Each literal byte takes 4 from the tag that a copy of a whole word would have. */
    __m512i lengths = _mm512_and_si512(look_up(lengths_by_4, chain.starts), quads_of(0xFF));
    __m512i tags = _mm512_srli_epi32(copies, 24);
    __m512i whole_tags =
        _mm512_add_epi32(_mm512_mask_and_epi32(tags, is_short, tags, quads_of(0x1F)), lengths);
    __mmask16 is_even = _mm512_cmpeq_epi32_mask(
        whole_tags, _mm512_mask_blend_epi32(is_short, quads_of((word_bytes - 1) << 2 | COPY_2),
                                            quads_of((word_bytes - 4) << 2 | COPY_1)));
    is_even = _mm512_mask_cmple_epu32_mask(is_even, _mm512_sub_epi32(offsets, quads_of(word_bytes)), reach);
    __m512i odd = _mm512_ternarylogic_epi32(quads_of(0xFF0000), copies, offsets, BIT_SELECT);
    _mm512_storeu_si512(words->sources + words->n,
                        _mm512_mask_sub_epi32(odd, is_even, _mm512_setzero_si512(), offsets));

    __m512i ones = quads_of(-1), copied = _mm512_sllv_epi32(ones, _mm512_add_epi32(lengths, lengths));
    __m512i literals =
        _mm512_permutex2var_epi8(low, _mm512_add_epi8(chain.starts, quads_of(0x04030201)), high);
    _mm512_storeu_si512(words->literal_masks + words->n, _mm512_andnot_si512(copied, ones));
    _mm512_storeu_si512(words->literals + words->n, _mm512_andnot_si512(copied, literals));
    words->n += chain.n_usable;
    return pass(cursor, &chain) || chain.n_usable == WORDS_PER_BLOCK;
}

/* How far a batch of words has been carried out. */
typedef struct {
    uint8_t *out; /* has room for the rest */
    size_t n_done, n_odd;
    bool is_damaged;
} Progress;

SKEP_AVX512 SKEP_INLINE void run_words(const Words *words, size_t n_words, const SkepSnappyStream *stream,
                                       Progress *progress) {
    uint8_t *out = progress->out;
    ptrdiff_t word_bytes = stream->word_bytes;
#pragma GCC unroll 12
    for (size_t done = 0; done < n_words; done++) {
        size_t i = progress->n_done + done;
        ptrdiff_t source = words->sources[i];
        if (G_LIKELY(source < 0)) {
            uint64_t word =
                (skep_read_u64(out + source) & ~(uint64_t)words->literal_masks[i]) | words->literals[i];
            memcpy(out, &word, sizeof word);
            out += word_bytes;
            continue;
        }
        memcpy(out, &words->literals[i], sizeof *words->literals);
        out += __builtin_popcount(words->literal_masks[i]) / 8;
        size_t length = copy_length((unsigned)source >> 16);
        progress->is_damaged |= !copy_earlier(stream, out, source & 0xFFFF, length);
        out += length;
        progress->n_odd++;
    }
    progress->out = out;
    progress->n_done += n_words;
}

/* Decodes for as long as the input is mostly words. Fails on damage. */
SKEP_AVX512 __attribute__((noinline)) static bool decode_words(SkepSnappyStream *stream,
                                                               const uint8_t *goal) {
    Cursor cursor = {_mm512_setzero_si512(), stream->in};
    Words words;
    int word_bytes = stream->word_bytes;
    for (bool goes_on = true; goes_on && stream->out < goal;) {
        ptrdiff_t n_wanted = MIN(BATCH, (stream->out_end - stream->out) / LONGEST_ODD_WORD - WORDS_PER_BLOCK);
        Progress progress = {.out = stream->out};
        words.n = 0;
        for (goes_on = n_wanted > 0; goes_on && (ptrdiff_t)words.n < n_wanted;) {
            size_t n_waiting = words.n - progress.n_done;
            __m512i reach = _mm512_set1_epi32((int)(progress.out - stream->out_start) - word_bytes);
            goes_on = has_block(stream, &cursor) && add_words(&words, &cursor, word_bytes, reach);
            if (n_waiting >= LAG)
                run_words(&words, WORDS_PER_TURN, stream, &progress);
        }
        run_words(&words, words.n - progress.n_done, stream, &progress);
        if (progress.is_damaged)
            return false;
        stream->out = progress.out;
        goes_on &= progress.n_odd * WORDS_PER_ODD <= words.n;
    }
    stream->in = cursor.block + first_byte(cursor.entry);
    return true;
}

/* Any usual elements */

/* For each offset to BLOCK, the places in (history, source) of the bytes of (history, then a long copy). Row
 * 0 is for an element whose bytes are all in the source. */
static uint8_t history_patterns[BLOCK + 1][2 * BLOCK];

__attribute__((constructor)) static void make_history_patterns(void) {
    for (unsigned offset = 0; offset <= BLOCK; offset++) {
        for (unsigned i = 0; i < 2 * BLOCK; i++)
            history_patterns[offset][i] =
                i < BLOCK || offset == 0 ? (uint8_t)i : history_patterns[offset][i - offset];
    }
}

SKEP_AVX512 SKEP_INLINE __m512i running_sums(__m512i lengths) {
    __m512i zero = _mm512_setzero_si512();
    __m512i sums = _mm512_mullo_epi64(lengths, _mm512_set1_epi64(0x0001000100010001));
    __m512i before =
        _mm512_alignr_epi64(_mm512_shufflehi_epi16(_mm512_shufflelo_epi16(sums, 0xFF), 0xFF), zero, 7);
    before = _mm512_add_epi16(before, _mm512_alignr_epi64(before, zero, 7));
    before = _mm512_add_epi16(before, _mm512_alignr_epi64(before, zero, 6));
    before = _mm512_add_epi16(before, _mm512_alignr_epi64(before, zero, 4));
    return _mm512_add_epi16(sums, before);
}

/* Elements that are ready to carry out, all in one way. */
typedef struct {
    size_t n, n_done;
    ptrdiff_t n_bytes;
    bool needs_history;
    bool look_like_words;
    uint16_t places[BATCH + ELEMENTS_PER_BLOCK + 1]; /* in their output */
    uint16_t patterns[BATCH + ELEMENTS_PER_BLOCK];   /* in history_patterns */
    int64_t sources[BATCH + ELEMENTS_PER_BLOCK];     /* from each one's place */
} Elements;

SKEP_AVX512 SKEP_INLINE void run_moves(const Elements *elements, size_t first, size_t n, uint8_t *out) {
#pragma GCC unroll 8
    for (size_t i = 0; i < n; i++) {
        uint8_t *to = out + elements->places[first + i];
        _mm256_storeu_si256((__m256i *)to,
                            _mm256_loadu_si256((const __m256i *)(to + elements->sources[first + i])));
    }
}

SKEP_AVX512 SKEP_INLINE void run_history(const Elements *elements, size_t first, size_t n, uint8_t *out) {
    const uint16_t *places = elements->places + first;
    __m512i history = _mm512_loadu_si512(out + places[0] - BLOCK);
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        __m512i pattern =
            _mm512_loadu_si512((const uint8_t *)history_patterns + elements->patterns[first + i]);
        __m512i source = _mm512_loadu_si512(out + places[i] + elements->sources[first + i]);
        history = _mm512_permutex2var_epi8(history, pattern, source);
        _mm512_storeu_si512(out + places[i + 1] - BLOCK, history);
    }
}

/* Carries out the next `n`. */
SKEP_AVX512 SKEP_INLINE void run_elements(Elements *elements, size_t n, uint8_t *out) {
    if (elements->needs_history)
        run_history(elements, elements->n_done, n, out);
    else
        run_moves(elements, elements->n_done, n, out);
    elements->n_done += n;
}

SKEP_AVX512 static void finish_elements(Elements *elements, SkepSnappyStream *stream) {
    elements->places[elements->n] = (uint16_t)elements->n_bytes;
    run_elements(elements, elements->n - elements->n_done, stream->out);
    stream->out += elements->n_bytes;
    elements->n = elements->n_done = 0;
    elements->n_bytes = 0;
}

/* A block's elements, in 16-bit lanes. */
typedef struct {
    Chain chain;
    __mmask32 is_copy;
    __m512i lengths, offsets; /* spare lanes have no length */
} Block;

SKEP_AVX512 SKEP_INLINE Block parse_block(const Cursor *cursor) {
    __m512i bytes = _mm512_loadu_si512(cursor->block), kinds = _mm512_and_si512(bytes, bytes_of(3));
    __m512i codes = _mm512_and_si512(_mm512_srli_epi16(bytes, 2), bytes_of(0x3F));
    __m512i n_extra =
        _mm512_mask_add_epi8(kinds, _mm512_testn_epi8_mask(bytes, bytes_of(3)), codes, bytes_of(1));
    __mmask64 is_usual = _mm512_mask_cmple_epu8_mask(_mm512_cmpneq_epi8_mask(kinds, bytes_of(COPY_4)),
                                                     n_extra, bytes_of(LONGEST_SHORT_LITERAL));
    Chain chain = follow(_mm512_add_epi8(_mm512_add_epi8(skep_byte_places(), bytes_of(1)), n_extra), is_usual,
                         cursor->entry, 2);

    __mmask32 is_used = _bzhi_u32(UINT32_MAX, (unsigned)chain.n_usable);
    __m512i tags = _mm512_maskz_permutexvar_epi8(0x5555555555555555, chain.starts, bytes);
    __mmask32 is_short = _mm512_test_epi16_mask(tags, lanes_of(COPY_1));
    __m512i lengths = _mm512_srli_epi16(tags, 2);
    lengths = _mm512_mask_add_epi16(lengths, is_short, _mm512_and_si512(lengths, lanes_of(7)), lanes_of(3));
    __m512i extra = _mm512_permutex2var_epi8(bytes, _mm512_add_epi8(chain.starts, lanes_of(0x0201)),
                                             _mm512_loadu_si512(cursor->block + BLOCK));
    return (Block){
        .chain = chain,
        .is_copy = _mm512_mask_test_epi16_mask(is_used, tags, lanes_of(3)),
        .lengths = _mm512_maskz_add_epi16(is_used, lengths, lanes_of(1)),
        .offsets = _mm512_mask_shldi_epi16(extra, is_short, _mm512_srli_epi16(tags, 5),
                                           _mm512_slli_epi16(extra, 8), 8),
    };
}

/* Each is `distances` back from its place, or from its place plus `to_input`. */
SKEP_AVX512 SKEP_INLINE void store_sources(int64_t *sources, __m512i distances, __mmask32 is_input,
                                           int64_t to_input) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < ELEMENTS_PER_BLOCK; i += 8) {
        __m512i base = _mm512_maskz_set1_epi64((__mmask8)(is_input >> i), to_input);
        _mm512_storeu_si512(sources + i,
                            _mm512_sub_epi64(base, _mm512_cvtepu16_epi64(_mm512_castsi512_si128(distances))));
        distances = _mm512_alignr_epi64(distances, distances, 2);
    }
}

/* Adds the elements of a block, unless one of them reaches outside the output. */
SKEP_AVX512 SKEP_INLINE bool add_elements(Elements *elements, Cursor *cursor, SkepSnappyStream *stream) {
    Block block = parse_block(cursor);
    __m512i ends = running_sums(block.lengths), places = _mm512_sub_epi16(ends, block.lengths);
    ptrdiff_t n_bytes = _mm_extract_epi16(_mm512_extracti32x4_epi32(ends, 3), 7);
    const uint8_t *out = stream->out + elements->n_bytes;
    __m512i reach = _mm512_adds_epu16(places, lanes_of((int)MIN(out - stream->out_start, UINT16_MAX)));
    if (n_bytes > stream->out_end - out ||
        _mm512_mask_cmpge_epu16_mask(block.is_copy, _mm512_sub_epi16(block.offsets, lanes_of(1)), reach))
        return false;

    __mmask32 is_near = _mm512_mask_cmple_epu16_mask(block.is_copy, block.offsets, lanes_of(BLOCK));
    bool needs_history = (_mm512_cmpgt_epu16_mask(block.lengths, lanes_of(MOVE_BYTES)) |
                          _mm512_mask_cmplt_epu16_mask(block.is_copy, block.offsets, block.lengths)) ||
                         (size_t)__builtin_popcount(is_near) * 3 > block.chain.n_usable;
    if (needs_history != elements->needs_history)
        finish_elements(elements, stream);
    elements->needs_history = needs_history;
    __mmask32 is_from_output = block.is_copy;
    if (needs_history) {
        is_from_output &= ~is_near; /* these read the input only to read something */
        __m512i rows = _mm512_maskz_mullo_epi16(is_near, block.offsets, lanes_of(sizeof *history_patterns));
        _mm512_storeu_si512(elements->patterns + elements->n, _mm512_add_epi16(rows, block.lengths));
    }
    __m512i literal_distances = _mm512_sub_epi16(_mm512_add_epi16(places, lanes_of(BLOCK - 1)),
                                                 _mm512_srli_epi16(block.chain.starts, 8));
    store_sources(elements->sources + elements->n,
                  _mm512_mask_mov_epi16(literal_distances, is_from_output, block.offsets), ~is_from_output,
                  (int64_t)((uintptr_t)cursor->block + BLOCK - (uintptr_t)out));
    _mm512_storeu_si512(elements->places + elements->n,
                        _mm512_add_epi16(places, lanes_of((int)elements->n_bytes)));
    elements->n += block.chain.n_usable;
    elements->n_bytes += n_bytes;

    ptrdiff_t n_pairs = __builtin_popcount(block.is_copy & ~block.is_copy << 1);
    elements->look_like_words = n_pairs >= WORDS_TO_START && ABS(n_bytes - stream->word_bytes * n_pairs) <= 8;
    return pass(cursor, &block.chain);
}

/* Decodes for as long as the elements are usual ones. Returns true if it stopped because they look like
 * words. */
SKEP_AVX512 __attribute__((noinline)) static bool decode_blocks(SkepSnappyStream *stream,
                                                                const uint8_t *goal) {
    Cursor cursor = {_mm512_setzero_si512(), stream->in};
    Elements elements;
    elements.n = elements.n_done = 0;
    elements.n_bytes = 0;
    elements.needs_history = elements.look_like_words = false;
    for (bool goes_on = true; goes_on && stream->out < goal;) {
        while (goes_on && elements.n < BATCH) {
            if (elements.n - elements.n_done >= LAG + ELEMENTS_PER_BLOCK)
                run_elements(&elements, ELEMENTS_PER_TURN, stream->out);
            goes_on = has_block(stream, &cursor) && add_elements(&elements, &cursor, stream) &&
                      !elements.look_like_words;
        }
        finish_elements(&elements, stream);
    }
    stream->in = cursor.block + first_byte(cursor.entry);
    return elements.look_like_words;
}

static bool fill_avx512(SkepSnappyStream *stream, const uint8_t *goal) {
    while (stream->out < goal) {
        bool has_history = stream->out - stream->out_start >= BLOCK;
        if (has_history && decode_blocks(stream, goal) && !decode_words(stream, goal))
            return false;
        if (stream->out < goal && !decode_element(stream))
            return false;
    }
    return stream->out < stream->out_end || stream->in == stream->in_end;
}
#endif

bool skep_snappy_fill(SkepSnappyStream *stream, size_t n_bytes) {
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512)
        return fill_avx512(stream, stream->out_start + n_bytes);
#endif
    if (stream->out >= stream->out_start + n_bytes)
        return true;
    size_t n_out = (size_t)(stream->out_end - stream->out_start);
    stream->in = stream->in_end;
    stream->out = stream->out_end;
    return snappy_uncompress((const char *)stream->in_start, (size_t)(stream->in_end - stream->in_start),
                             (char *)stream->out_start, &n_out) == SNAPPY_OK;
}
