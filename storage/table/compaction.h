/* When a partition of a transactional table is to be compacted, and the locks and the commit of doing so. The
 * files are written by server/commands/compact_files.h. */
#pragma once

#include "storage/metastore/compactions.h"
#include "storage/table/acid.h"
#include "storage/table/intent.h"

/* A place as the metastore has it now. */
typedef struct {
    const SkepTable *table;         /* NULL if it is gone, or is not transactional */
    const SkepPartition *partition; /* NULL if none is named, or it is gone */
    const char *table_folder;
    const char *folder; /* NULL if the table or the partition is gone */
} SkepFoundPlace;

/* Fails the transaction with SKEP_ERROR_UNSUPPORTED for one that skep cannot read. */
SkepFoundPlace skep_find_place(SkepTxn *txn, SkepPlace place);
/* For work in the background, which goes on after a failure and leaves to Hive what skep cannot read. Takes
 * `failure`, which may be NULL, and keeps it in `*first` if it is the first of any other kind. */
void skep_note_failure(GError *failure, GError **first);

/* Whether a compaction of that type would have anything to merge. */
bool skep_has_enough_to_compact(const SkepAcidFolders *folders, SkepCompactionType type);
/* Whether a cleaner would have anything to remove. */
bool skep_has_obsolete_files(const SkepAcidFolders *folders);
/* Whether it asks that they be kept. */
bool skep_table_is_uncleaned(const SkepTable *table);
/* What a compactor reads: the writes below the lowest that is open. */
SkepSnapshot skep_settled_snapshot(SkepTxn *txn, const SkepAcidTxn *own, const SkepTable *table);

typedef struct {
    int64_t max_deltas;
    double max_delta_share; /* of the base's size */
    int64_t max_failures, retry_millis;
} SkepCompactionThresholds;

/* Requests what the thresholds call for, of the partitions written since the call that set `*since`, which
 * starts at 0. Failures are noted in `*failure`. */
void skep_initiate_compactions(SkepCatalog *catalog, const SkepCompactionThresholds *thresholds,
                               int64_t *since, GCancellable *cancellable, GError **failure);

typedef struct {
    SkepCatalog *catalog;
    SkepArena *arena;
    SkepAcidTxn *acid;
    SkepIntent *intent; /* the new folders are made in its staging folder */
    SkepFoundPlace found;
    SkepSnapshot snapshot;
    const SkepCompaction *claimed; /* NULL if there is nothing to do: another worker has it, or it failed */
} SkepCompactionJob;

/* Waits for the locks, and claims an initiated compaction. */
SkepCompactionJob *skep_compaction_begin(SkepCatalog *catalog, const SkepCompaction *compaction,
                                         GCancellable *cancellable, GError **error);
/* Places the staged folders, which may be none, and leaves the rest to the cleaner. */
bool skep_compaction_commit(SkepCompactionJob *job, SkepNameList folders, GError **error);
/* Instead of that: records that it failed or was refused, or with "initiated" hands it back. */
void skep_compaction_give_up(SkepCompactionJob *job, SkepCompactionState state, const char *reason);
void skep_compaction_free(SkepCompactionJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepCompactionJob, skep_compaction_free)
