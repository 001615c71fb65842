/* Cuts text into windows of lines, and notes where each field ends. A line ends at LF, CRLF or CR, escaped or
 * not, as in Hadoop. */
#pragma once

#include "storage/formats/bytes.h"
#include "storage/formats/text/dialect.h"
#include "storage/formats/text/source.h"

/* Initialise the first three members, and leave the rest zero. */
typedef struct {
    SkepTextSource source;
    const SkepTextDialect *dialect; /* NULL to find only the lines */
    SkepBudget *budget;

    /* The window. Byte 0 of `text` ends the line before it, and mark 0 is there. Each other mark is where a
     * field ends. Line i starts after mark `ends[i]`, and stops at mark `ends[i + 1]`. */
    SkepBytes text, marks;
    uint32_t n_lines;
    uint32_t ends[SKEP_BATCH_ROWS + 64 + 2];

    uint64_t text_offset; /* of byte 1, in the source */
    bool is_exhausted;
} SkepTextLines;

/* Moves on to the next `n_lines`, at most SKEP_BATCH_ROWS; fewer only at the end. */
bool skep_text_lines_advance(SkepTextLines *lines, uint32_t n_lines, GError **error);
/* Passes what there is of a line before the source's first line end. Call it first. */
bool skep_text_lines_skip_fragment(SkepTextLines *lines, GError **error);
bool skep_text_lines_skip(SkepTextLines *lines, uint32_t n_lines, GError **error);
/* Where in the source the line after the window starts. */
uint64_t skep_text_lines_offset(const SkepTextLines *lines);
/* The same for a line of the window. */
uint64_t skep_text_line_offset(const SkepTextLines *lines, size_t line);
void skep_text_lines_clear(SkepTextLines *lines);

/* Where the line starts that follows the line end at `mark`. */
SKEP_INLINE uint32_t skep_text_line_start(const char *text, uint32_t mark) {
    return mark + 1 + (text[mark] == '\r' && text[mark + 1] == '\n');
}
