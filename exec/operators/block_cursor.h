/* One thread's way through the blocks of a table's files, a window of rows at a time. It hides whether a
 * field comes from the column cache or from the file. */
#pragma once

#include "exec/cache/table_file.h"
#include "exec/operators/operator.h"

typedef struct {
    SkepExecution *execution;
    uint32_t n_fields;      /* of the table */
    uint32_t n_wanted;      /* below, a field is named by its place in `wanted` */
    const uint32_t *wanted; /* ascending */
    const bool *is_shared;  /* by place: several consumers read it */
    bool may_stop;          /* so a block may not be read to its end */
    bool wants_offsets;
} SkepBlockNeeds;

typedef struct SkepBlockCursor SkepBlockCursor;

SkepBlockCursor *skep_block_cursor_new(const SkepBlockNeeds *needs);
void skep_block_cursor_free(SkepBlockCursor *cursor);

/* Loads the file's index if need be. The file is borrowed until another is entered, or it is left. Takes
 * `input`, which is NULL but for a remote file that was opened ahead. */
bool skep_block_cursor_enter(SkepBlockCursor *cursor, SkepTableFile *file, SkepInput *input, GError **error);
void skep_block_cursor_leave(SkepBlockCursor *cursor);

/* Appends the SkepByteRanges that it would read of a block of any file that has its index. */
void skep_block_cursor_foresee(const SkepBlockCursor *cursor, const SkepTableFile *file, uint32_t block,
                               GArray *ranges);

/* Close the block even if opening it fails. */
bool skep_block_cursor_open(SkepBlockCursor *cursor, uint32_t block, GError **error);
void skep_block_cursor_close(SkepBlockCursor *cursor, SkepArena *scratch);

/* To the next window; past the last, `*n_rows` is 0. `scratch` must last as long as the window. */
bool skep_block_cursor_advance(SkepBlockCursor *cursor, uint32_t *n_rows, SkepArena *scratch, GError **error);
const SkepVector *skep_block_cursor_read(SkepBlockCursor *cursor, uint32_t place,
                                         const SkepSelection *selection, SkepArena *arena, GError **error);
const SkepVector *skep_block_cursor_offsets(SkepBlockCursor *cursor, const SkepSelection *selection,
                                            SkepArena *arena);

/* Whether asking the file about the window could spare reading it. These two then work as in format.h. */
bool skep_block_cursor_can_skip(const SkepBlockCursor *cursor);
bool skep_block_cursor_bounds(SkepBlockCursor *cursor, uint32_t place, SkepBlockStatistics *out,
                              GError **error);
bool skep_block_cursor_may_hold(SkepBlockCursor *cursor, uint32_t place, uint32_t n_values,
                                const SkepValue *values, bool *may_hold, GError **error);

/* Adds those of a field in all the blocks so far. */
void skep_block_cursor_count_bad_values(const SkepBlockCursor *cursor, uint32_t place, SkepBadValues *total);
