/* Running a queued compaction, for the server's own threads and for a statement that waits for it. */
#pragma once

#include "server/commands/command.h"
#include "storage/metastore/compactions.h"

/* Hive has other types, and pools that are meant for particular workers. */
bool skep_can_run_compaction(const SkepCompaction *compaction);
/* Compacts, and cleans if it can yet. It succeeds too if another worker has claimed it. A failure is also
 * recorded in the queue, except that after a cancel the compaction is initiated again. */
bool skep_run_compaction(SkepRequest *request, SkepCatalog *catalog, const SkepCompaction *compaction,
                         GError **error);

/* For a command whose `table` and `partitions` are set, the latter to none for the whole table. */
bool skep_compact_and_wait(SkepCommand *command, SkepCompactionType type, GError **error);

extern const SkepCommandKind skep_compact_command, skep_transactions_command;
