/* Buffered reading, and finding sync marks. */
#include "storage/formats/binary/cursor.h"

#define MAX_PIECE_BYTES ((uint64_t)INT32_MAX)
#define HEADER_BUDGET_BYTES ((size_t)256 << 20)
#define HEADER_AHEAD_BYTES ((size_t)4 << 10)
#define SEARCHED_BYTES ((uint64_t)64 << 10)

SkepFileCursor skep_cursor_for_index(const char *format, const SkepFileStatus *file, SkepInput *input,
                                     SkepBudget *budget) {
    *budget = (SkepBudget){.limit_bytes = HEADER_BUDGET_BYTES};
    return (SkepFileCursor){format, file, input, budget, .ahead_bytes = HEADER_AHEAD_BYTES};
}

void skep_cursor_clear(SkepFileCursor *cursor) {
    skep_bytes_clear(&cursor->held);
}

bool skep_cursor_fail(const SkepFileCursor *cursor, const char *what, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "%s %s is damaged near byte %" G_GUINT64_FORMAT ": %s",
                     cursor->format, cursor->file->path, cursor->offset, what);
}

bool skep_cursor_blame(const SkepFileCursor *cursor, GError **error) {
    if (!error || g_error_matches(*error, SKEP_ERROR, SKEP_ERROR_MEMORY))
        return false;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return skep_cursor_fail(cursor, cause->message, error);
}

static bool check_left(const SkepFileCursor *cursor, uint64_t n_bytes, GError **error) {
    return n_bytes <= MIN(skep_cursor_left(cursor), MAX_PIECE_BYTES) ||
           skep_cursor_fail(cursor, "it is cut short, or a length is wrong", error);
}

const uint8_t *skep_cursor_refill(SkepFileCursor *cursor, uint64_t n_bytes, GError **error) {
    if (!check_left(cursor, n_bytes, error))
        return NULL;
    SkepBytes *held = &cursor->held;
    uint64_t at = cursor->offset - cursor->held_offset;
    skep_bytes_drop(held, 0, MIN(at, held->size));
    size_t n_kept = held->size;
    cursor->held_offset = cursor->offset;
    size_t n_read = MIN(MAX(n_bytes, n_kept + cursor->ahead_bytes), skep_cursor_left(cursor)) - n_kept;
    uint8_t *room = skep_bytes_room(held, cursor->budget, n_read, error);
    if (!room || !skep_input_read(cursor->input, cursor->offset + n_kept, room, n_read, error))
        return NULL;
    held->size += n_read;
    return held->buffer.data;
}

bool skep_cursor_skip(SkepFileCursor *cursor, uint64_t n_bytes, GError **error) {
    if (!check_left(cursor, n_bytes, error))
        return false;
    cursor->offset += n_bytes;
    return true;
}

bool skep_cursor_pass_sync(SkepFileCursor *cursor, const uint8_t *sync, GError **error) {
    const uint8_t *found = skep_cursor_take(cursor, SKEP_SYNC_BYTES, error);
    return found && (memcmp(found, sync, SKEP_SYNC_BYTES) == 0 ||
                     skep_cursor_fail(cursor, "a sync mark is wrong", error));
}

bool skep_cursor_find_sync(SkepFileCursor *cursor, const uint8_t *sync, uint64_t limit, GError **error) {
    while (cursor->offset < limit && skep_cursor_left(cursor) >= SKEP_SYNC_BYTES) {
        uint64_t n_starts = MIN(limit - cursor->offset, SEARCHED_BYTES);
        uint64_t n_bytes = MIN(n_starts + SKEP_SYNC_BYTES - 1, skep_cursor_left(cursor));
        const uint8_t *bytes = skep_cursor_peek(cursor, n_bytes, error);
        if (!bytes)
            return false;
        const uint8_t *found = memmem(bytes, n_bytes, sync, SKEP_SYNC_BYTES);
        cursor->offset += found ? (uint64_t)(found - bytes) : n_bytes - (SKEP_SYNC_BYTES - 1);
        if (found)
            return true;
    }
    cursor->offset = cursor->file->size;
    return true;
}

void skep_index_ranges(SkepFileIndex *index, uint64_t start, uint64_t end, SkepArena *arena) {
    index->n_blocks = (uint32_t)((end - start + SKEP_RANGE_BYTES - 1) / SKEP_RANGE_BYTES);
    uint64_t *block_bytes = skep_arena_new0(arena, uint64_t, index->n_blocks);
    for (uint32_t i = 0; i < index->n_blocks; i++)
        block_bytes[i] = MIN(SKEP_RANGE_BYTES, end - start - i * SKEP_RANGE_BYTES);
    index->block_bytes = block_bytes;
    index->memory_bytes = skep_arena_size(arena);
}

void skep_bytes_drop(SkepBytes *bytes, size_t start, size_t end) {
    uint8_t *data = bytes->buffer.data;
    if (end < bytes->size)
        memmove(data + start, data + end, bytes->size - end);
    bytes->size -= end - start;
}

bool skep_cursor_check_window(const SkepFileCursor *cursor, size_t n_bytes, GError **error) {
    return n_bytes <= INT32_MAX ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "A batch of rows in %s takes over 2 GB: lower skep.exec.batch.rows", cursor->file->path);
}

void skep_sync_generate(uint8_t *sync) {
    for (size_t i = 0; i < SKEP_SYNC_BYTES; i++)
        sync[i] = (uint8_t)g_random_int();
}
