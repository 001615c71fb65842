/* Rewrites the files of one partition of a transactional table, as a listing gave them. */
#pragma once

#include "server/commands/query_run.h"
#include "storage/table/listing.h"

/* Makes in `staging` the durable folders that stand for all that the listing reads, and gives their names: a
 * base if `is_major`, and otherwise a delta and a delete delta, either only if it would have files. Rows keep
 * their ids. `visibility` is the compaction's transaction. The names are in the runner's arena. */
bool skep_compact_files(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                        bool is_major, int64_t visibility, const char *staging, SkepNameList *made,
                        GError **error);

/* Writes the rows of a table with row ids into `folder` as plain files. */
bool skep_write_live_rows(const SkepRunner *runner, const SkepTable *table, const SkepListedPartition *listed,
                          const char *folder, GError **error);
