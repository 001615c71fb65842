/* Up to SKEP_BATCH_ROWS rows, whose columns are produced when first asked for.
 *
 * A batch is dense: a filter or a join makes a new one that selects rows of its input. Asking that one for a
 * column passes the selection down, in the end to the file's reader, so nothing is decoded or copied for rows
 * or columns that no one uses.
 *
 * A batch and its vectors live in a thread's scratch arena, and are borrowed for one push.
 * skep_batch_column() remembers its result in the batch, so do not call it under an arena mark that is
 * released while the batch is still in use; skep_batch_fetch() remembers nothing and is always safe. */
#pragma once

#include "common/vector.h"

typedef struct SkepBatch SkepBatch;

/* Produces the selected rows (NULL: all) of a column. May be called more than once for a column. */
typedef const SkepVector *(*SkepColumnLoader)(const SkepBatch *batch, uint32_t column,
                                              const SkepSelection *selection, GError **error);

struct SkepBatch {
    uint32_t n_rows, n_columns;
    const SkepVector **columns; /* NULL where not loaded */
    SkepArena *arena;
    SkepColumnLoader load;
    void *source; /* the loader's own */
};

/* The caller sets each column, or a loader. */
SkepBatch *skep_batch_new(SkepArena *arena, uint32_t n_columns, uint32_t n_rows);

const SkepVector *skep_batch_column(SkepBatch *batch, uint32_t column, GError **error);
const SkepVector *skep_batch_fetch(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                   GError **error);
bool skep_batch_load_all(SkepBatch *batch, GError **error);

/* The selected rows, lazily. The selection's buffers are borrowed. */
SkepBatch *skep_batch_select(const SkepBatch *batch, const SkepSelection *selection);
/* Rows [start, start + n_rows), lazily. */
SkepBatch *skep_batch_slice(const SkepBatch *batch, uint32_t start, uint32_t n_rows);
/* Column i of the result is column `from[i]`, lazily; the caller sets those where that is SKEP_NO_COLUMN. */
#define SKEP_NO_COLUMN UINT32_MAX
SkepBatch *skep_batch_rearrange(const SkepBatch *batch, const uint32_t *from, uint32_t n_columns);

SkepSelection skep_selection_range(SkepArena *arena, uint32_t start, uint32_t n_rows);
/* The set bits of a mask over `n_rows` rows. Clears the mask's spare bits and borrows it. */
SkepSelection skep_selection_from_mask(SkepArena *arena, uint64_t *mask, uint32_t n_rows);
/* The rows of `outer` that `inner` picks; either may be NULL. */
const SkepSelection *skep_selection_compose(SkepArena *arena, const SkepSelection *outer,
                                            const SkepSelection *inner);
