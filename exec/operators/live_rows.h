/* Which rows of a transactional table's files a scan may see, and their ids.
 *
 * A block's live rows are a bitmap, worked out from its rows' ids and the partition's delete events. Each
 * worker keeps the bitmaps between queries, by the identities of all the files involved, so the events are
 * read only if one is missing. Safe from any thread. */
#pragma once

#include "exec/cache/table_file.h"
#include "exec/operators/operator.h"
#include "storage/table/acid.h"

typedef struct SkepLiveRows SkepLiveRows;

SkepLiveRows *skep_live_rows_new(SkepExecution *execution, const SkepScan *scan);
/* Gives back the memory of the events read so far. No block may be open. */
void skep_live_rows_trim(SkepLiveRows *rows);
void skep_live_rows_free(SkepLiveRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepLiveRows, skep_live_rows_free)

/* All zeros describes a block of any other table. */
typedef struct {
    const uint64_t *live; /* NULL if all are */
    bool is_unnumbered;   /* its rows have no ids of their own, and count up from the next */
    SkepRowId first_id;
} SkepLiveBlock;

/* `file` is of one of the scan's partitions that has a view, and its index is loaded. */
bool skep_live_block_open(SkepLiveRows *rows, const SkepTableFile *file, uint32_t block, bool wants_ids,
                          SkepLiveBlock *out, GError **error);
void skep_live_block_close(SkepLiveBlock *block);

/* One of the event's numbers for the selected rows (NULL: all `n_rows`) of a window of an unnumbered block.
 */
const SkepVector *skep_live_block_number(const SkepLiveBlock *block, SkepEventNumber number,
                                         uint64_t first_row, uint32_t n_rows, const SkepSelection *selection,
                                         SkepArena *arena);
/* The buckets in a vector of packed ones. */
const SkepVector *skep_unpack_buckets(const SkepVector *packed, SkepArena *arena);
