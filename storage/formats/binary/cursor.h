/* Reads a file forwards from any offset, through a buffer. Every error names the file. */
#pragma once

#include "storage/formats/bytes.h"
#include "storage/formats/format.h"

/* Avro, SequenceFile and RCFile all put one random mark between runs of records. */
#define SKEP_SYNC_BYTES 16

/* Set the first five members, and leave the rest zero. */
typedef struct {
    const char *format; /* for messages */
    const SkepFileStatus *file;
    SkepInput *input;
    SkepBudget *budget;
    size_t ahead_bytes; /* the least to read at a time */

    uint64_t offset; /* of the next byte; the caller may move it anywhere in the file */
    uint64_t held_offset;
    SkepBytes held;
} SkepFileCursor;

/* For a header, which no query's budget pays for. The caller's must outlive the cursor. */
SkepFileCursor skep_cursor_for_index(const char *format, const SkepFileStatus *file, SkepInput *input,
                                     SkepBudget *budget);
void skep_cursor_clear(SkepFileCursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepFileCursor, skep_cursor_clear)

/* Says that the file is damaged near the cursor, and returns false. */
bool skep_cursor_fail(const SkepFileCursor *cursor, const char *what, GError **error);
/* Says so of a codec's error, unless that is for want of memory. Returns false. */
bool skep_cursor_blame(const SkepFileCursor *cursor, GError **error);

SKEP_INLINE uint64_t skep_cursor_left(const SkepFileCursor *cursor) {
    return cursor->file->size - cursor->offset;
}

const uint8_t *skep_cursor_refill(SkepFileCursor *cursor, uint64_t n_bytes, GError **error);

/* The next bytes, padded, until the cursor is next used. Fails if the file has too few. */
SKEP_INLINE const uint8_t *skep_cursor_peek(SkepFileCursor *cursor, uint64_t n_bytes, GError **error) {
    uint64_t at = cursor->offset - cursor->held_offset;
    if (at < cursor->held.size && n_bytes <= cursor->held.size - at)
        return (const uint8_t *)cursor->held.buffer.data + at;
    return skep_cursor_refill(cursor, n_bytes, error);
}

/* The same, and moves past them. */
SKEP_INLINE const uint8_t *skep_cursor_take(SkepFileCursor *cursor, uint64_t n_bytes, GError **error) {
    const uint8_t *bytes = skep_cursor_peek(cursor, n_bytes, error);
    if (bytes)
        cursor->offset += n_bytes;
    return bytes;
}

bool skep_cursor_skip(SkepFileCursor *cursor, uint64_t n_bytes, GError **error);

/* Moves past the sync mark, which must come next. */
bool skep_cursor_pass_sync(SkepFileCursor *cursor, const uint8_t *sync, GError **error);
/* Moves to the first sync mark that starts before `limit`, or else to the end of the file. */
bool skep_cursor_find_sync(SkepFileCursor *cursor, const uint8_t *sync, uint64_t limit, GError **error);

/* The blocks of a file that is split at sync marks: equal ranges of bytes from `start` on. Each owns the
 * records after the marks that start in it. Its reader goes on until it has met a sound mark of a later
 * range, so a damaged mark is an error and hides no rows. */
#define SKEP_RANGE_BYTES ((uint64_t)4 << 20)
void skep_index_ranges(SkepFileIndex *index, uint64_t start, uint64_t end, SkepArena *arena);

/* Removes bytes [start, end), to make room for the next block. */
void skep_bytes_drop(SkepBytes *bytes, size_t start, size_t end);
/* Fails if a window's bytes are too many for 32-bit offsets. */
bool skep_cursor_check_window(const SkepFileCursor *cursor, size_t n_bytes, GError **error);

/* A new file's mark. */
void skep_sync_generate(uint8_t *sync);
