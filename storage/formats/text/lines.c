/* Text is classified 64 bytes at a time into bitmaps, whose set bits become marks. It is read in pieces that
 * are marked while they are still in the processor's cache. */
#include "storage/formats/text/lines.h"

#include "storage/formats/text/search.h"

#define CHUNK 64
#define SMALLEST_PIECE_BYTES ((size_t)8 << 10)
#define LARGEST_PIECE_BYTES ((size_t)128 << 10)
#define MAX_WINDOW_BYTES ((size_t)1 << 30)

typedef struct {
    const char *text;
    uint32_t *marks, *ends;
    size_t position, n_marks, n_lines;
    size_t end, n_wanted; /* it stops at the first chunk past either */
    uint64_t follows_cr, follows_escape;
    char delimiter, escape;
    bool has_escape;
} Scan;

SKEP_INLINE uint64_t drop_escaped(Scan *scan, uint64_t delimiters, uint64_t escapes) {
    uint64_t escaped = scan->follows_escape;
    scan->follows_escape = 0;
    for (escapes &= ~escaped; escapes; escapes &= ~escaped) {
        uint64_t first = escapes & (0 - escapes);
        escapes ^= first;
        escaped |= first << 1;
        scan->follows_escape = first >> 63;
    }
    return delimiters & ~escaped;
}

/* Notes a chunk's lines, and returns the bytes to mark. The LF of a CRLF is not marked. */
SKEP_INLINE uint64_t note_lines(Scan *scan, uint64_t lfs, uint64_t crs, uint64_t delimiters) {
    uint64_t line_ends = crs | (lfs & ~(crs << 1 | scan->follows_cr));
    uint64_t marked = line_ends | (delimiters & ~lfs);
    scan->follows_cr = crs >> 63;
    uint32_t *end = scan->ends + scan->n_lines + 1;
    scan->n_lines += (size_t)__builtin_popcountll(line_ends);
    do { /* always once, since a branch on whether a chunk ends a line cannot be predicted */
        uint64_t before = ~line_ends & (line_ends - 1);
        *end++ = (uint32_t)scan->n_marks + (uint32_t)__builtin_popcountll(marked & before);
        line_ends &= line_ends - 1;
    } while (line_ends);
    return marked;
}

SKEP_INLINE uint64_t find_byte(const char *chunk, char byte) {
    uint64_t found = 0;
    for (int i = 0; i < CHUNK; i += SKEP_SEARCH_BYTES)
        found |= (uint64_t)skep_match_byte(chunk + i, byte) << i;
    return found;
}

SKEP_INLINE void scan_portably(Scan *state) {
    Scan scan = *state;
    for (; scan.position < scan.end && scan.n_lines < scan.n_wanted; scan.position += CHUNK) {
        const char *chunk = scan.text + scan.position;
        uint64_t delimiters = find_byte(chunk, scan.delimiter);
        if (scan.has_escape)
            delimiters = drop_escaped(&scan, delimiters, find_byte(chunk, scan.escape));
        uint64_t marked = note_lines(&scan, find_byte(chunk, '\n'), find_byte(chunk, '\r'), delimiters);
        for (; marked; marked &= marked - 1)
            scan.marks[scan.n_marks++] = (uint32_t)scan.position + (uint32_t)__builtin_ctzll(marked);
    }
    *state = scan;
}

SKEP_AVX2 static void scan_avx2(Scan *scan) {
    scan_portably(scan);
}

#if SKEP_X86
SKEP_AVX512 SKEP_INLINE uint64_t find_byte_avx512(__m512i chunk, char byte) {
    return _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8(byte));
}

SKEP_AVX512 static void scan_avx512(Scan *state) {
    Scan scan = *state;
    __m512i places = skep_byte_places();
    for (; scan.position < scan.end && scan.n_lines < scan.n_wanted; scan.position += CHUNK) {
        __m512i chunk = _mm512_loadu_si512(scan.text + scan.position);
        uint64_t delimiters = find_byte_avx512(chunk, scan.delimiter);
        if (scan.has_escape)
            delimiters = drop_escaped(&scan, delimiters, find_byte_avx512(chunk, scan.escape));
        uint64_t marked =
            note_lines(&scan, find_byte_avx512(chunk, '\n'), find_byte_avx512(chunk, '\r'), delimiters);

        __m512i found = _mm512_maskz_compress_epi8(marked, places),
                base = _mm512_set1_epi32((int)scan.position);
        uint32_t *out = scan.marks + scan.n_marks;
        scan.n_marks += (size_t)__builtin_popcountll(marked);
        do {
            _mm512_storeu_si512(out,
                                _mm512_add_epi32(base, _mm512_cvtepu8_epi32(_mm512_castsi512_si128(found))));
            found = _mm512_alignr_epi32(found, found, 4);
            out += 16;
        } while (out < scan.marks + scan.n_marks);
    }
    *state = scan;
}
#else
#define scan_avx512 scan_avx2
#endif

/* Appends to the text. At the source's end, finishes the last line. */
static bool read_piece(SkepTextLines *lines, size_t n_wanted, GError **error) {
    if (lines->text.size > MAX_WINDOW_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "The lines of %s are too long: %d of them take over 1 GB",
                         lines->source.path, SKEP_BATCH_ROWS);
    char *room = (char *)skep_bytes_room(&lines->text, lines->budget, n_wanted + 2, error);
    if (!room)
        return false;
    if (lines->text.size == 0) {
        *room++ = '\n';
        lines->text.size = 1;
    }
    size_t n_read = n_wanted;
    if (!skep_text_source_read(&lines->source, room, &n_read, lines->budget, error))
        return false;
    lines->text.size += n_read;
    lines->is_exhausted = n_read < n_wanted;
    char *end = room + n_read;
    if (lines->is_exhausted && end[-1] != '\n' && end[-1] != '\r') {
        *end = '\n';
        lines->text.size++;
    }
    return true;
}

static uint32_t line_end(const SkepTextLines *lines, size_t n_lines) {
    return n_lines ? ((const uint32_t *)lines->marks.buffer.data)[lines->ends[n_lines]] : 0;
}

uint64_t skep_text_line_offset(const SkepTextLines *lines, size_t line) {
    return lines->text_offset + skep_text_line_start(lines->text.buffer.data, line_end(lines, line)) - 1;
}

uint64_t skep_text_lines_offset(const SkepTextLines *lines) {
    return skep_text_line_offset(lines, lines->n_lines);
}

/* Makes byte `n_bytes` the first. */
static void drop_text(SkepTextLines *lines, size_t n_bytes) {
    char *text = lines->text.buffer.data;
    lines->text.size -= n_bytes;
    lines->text_offset += n_bytes;
    memmove(text, text + n_bytes, lines->text.size);
}

static bool start(SkepTextLines *lines, GError **error) {
    if (lines->text.size > 0)
        return true;
    lines->text_offset = lines->source.offset;
    /* An index asks for single lines. */
    uint64_t n_left = lines->source.limit - MIN(lines->source.offset, lines->source.limit);
    return read_piece(
        lines, MIN(n_left, SMALLEST_PIECE_BYTES - SKEP_USUAL_LINE_BYTES) + SKEP_USUAL_LINE_BYTES, error);
}

/* Marks the whole chunks of the next piece of text, always leaving a byte unseen so that a CR's LF is at
 * hand. */
static bool scan_piece(SkepTextLines *lines, Scan *scan, GError **error) {
    size_t size = lines->text.size;
    if (lines->is_exhausted)
        memset((char *)lines->text.buffer.data + size, 0, SKEP_PADDING_BYTES);
    scan->end = lines->is_exhausted ? size : size - MIN(size, CHUNK);
    lines->marks.size = scan->n_marks * sizeof(uint32_t);
    if (!skep_bytes_room(&lines->marks, lines->budget, (size + CHUNK - scan->position) * sizeof(uint32_t),
                         error))
        return false;
    scan->text = lines->text.buffer.data;
    scan->marks = lines->marks.buffer.data;
    scan->marks[0] = 0;
    if (skep_isa() == SKEP_ISA_AVX512)
        scan_avx512(scan);
    else if (skep_isa() == SKEP_ISA_AVX2)
        scan_avx2(scan);
    else
        scan_portably(scan);
    return true;
}

bool skep_text_lines_advance(SkepTextLines *lines, uint32_t n_lines, GError **error) {
    if (!start(lines, error))
        return false;
    size_t expected_bytes = line_end(lines, lines->n_lines);
    drop_text(lines, expected_bytes);
    const SkepTextDialect *dialect = lines->dialect;
    Scan scan = {.ends = lines->ends,
                 .position = 1,
                 .n_marks = 1,
                 .n_wanted = n_lines,
                 .follows_cr = *(const char *)lines->text.buffer.data == '\r',
                 .delimiter = (char)(dialect ? dialect->separators[0] : '\n'),
                 .escape = (char)(dialect ? dialect->escape : 0),
                 .has_escape = dialect && dialect->has_escape};
    for (;;) {
        if (!scan_piece(lines, &scan, error))
            return false;
        if (scan.n_lines >= n_lines || lines->is_exhausted ||
            skep_text_line_offset(lines, scan.n_lines) >= lines->source.limit)
            break;
        size_t size = lines->text.size,
               n_wanted = expected_bytes > size ? expected_bytes - size : (size - expected_bytes);
        if (!read_piece(lines, CLAMP(n_wanted, SMALLEST_PIECE_BYTES, LARGEST_PIECE_BYTES), error))
            return false;
    }
    lines->n_lines = (uint32_t)MIN(scan.n_lines, n_lines);
    while (lines->n_lines > 0 && skep_text_line_offset(lines, lines->n_lines - 1) >= lines->source.limit)
        lines->n_lines--;
    return true;
}

bool skep_text_lines_skip_fragment(SkepTextLines *lines, GError **error) {
    if (!start(lines, error))
        return false;
    for (;;) {
        const char *text = lines->text.buffer.data;
        size_t at = 1;
        while (at < lines->text.size && text[at] != '\n' && text[at] != '\r')
            at++;
        if (at < lines->text.size) {
            drop_text(lines, at);
            return lines->is_exhausted || read_piece(lines, SMALLEST_PIECE_BYTES, error);
        }
        drop_text(lines, at - 1);
        /* No line starts in the block, so there is no need to find the end of this one. */
        if (lines->is_exhausted || lines->text_offset >= lines->source.limit)
            return true;
        if (!read_piece(lines, LARGEST_PIECE_BYTES, error))
            return false;
    }
}

bool skep_text_lines_skip(SkepTextLines *lines, uint32_t n_lines, GError **error) {
    for (uint32_t done = 0; done < n_lines; done += SKEP_BATCH_ROWS) {
        if (!skep_text_lines_advance(lines, MIN(n_lines - done, SKEP_BATCH_ROWS), error))
            return false;
    }
    return true;
}

void skep_text_lines_clear(SkepTextLines *lines) {
    skep_text_source_clear(&lines->source);
    skep_bytes_clear(&lines->text);
    skep_bytes_clear(&lines->marks);
}
