/* Hive's queue of compactions, which skep's and Hive's workers and cleaners all serve.
 *
 *   initiated ──► working ──► ready for cleaning ──► succeeded
 *       │            └──► failed, refused
 *       └──► aborted
 *
 * The first three are rows of COMPACTION_QUEUE, and the others of COMPLETED_COMPACTIONS. A partition has at
 * most one that is initiated or working. */
#pragma once

#include "storage/metastore/txns.h"

typedef enum {
    SKEP_COMPACTION_INITIATED = 'i',
    SKEP_COMPACTION_WORKING = 'w',
    SKEP_COMPACTION_READY = 'r',
    SKEP_COMPACTION_SUCCEEDED = 's',
    SKEP_COMPACTION_FAILED = 'f',
    SKEP_COMPACTION_REFUSED = 'c',
    SKEP_COMPACTION_ABORTED = 'x',
    SKEP_COMPACTION_NOT_INITIATED = 'a',
} SkepCompactionState;

typedef enum {
    SKEP_COMPACTION_NONE = 0,
    SKEP_COMPACTION_MINOR = 'i',
    SKEP_COMPACTION_MAJOR = 'a',
} SkepCompactionType;

/* A partition by its names; `partition` is NULL for a table without keys. */
typedef struct {
    const char *database, *table, *partition;
} SkepPlace;

/* What is unknown is NULL or 0. Times are in milliseconds. */
typedef struct {
    int64_t id;
    SkepPlace place;
    SkepCompactionState state;
    SkepCompactionType type; /* Hive has more */
    const char *properties, *pool, *initiator, *worker, *worker_version, *job, *error;
    int64_t enqueued, started, committed, ended;
    int64_t txn_id, next_txn_id; /* its own, and the highest when it committed */
    int64_t highest_write_id;
} SkepCompaction;

typedef struct {
    uint32_t n_compactions;
    SkepCompaction *compactions;
} SkepCompactionList;

/* Oldest first. */
SkepCompactionList skep_read_queue(SkepTxn *txn, SkepCompactionState state);
/* In every state, newest first: those of one partition, or with NULL all. */
SkepCompactionList skep_read_compactions(SkepTxn *txn, const SkepPlace *place);
/* NULL if there is none. */
const SkepCompaction *skep_read_compaction(SkepTxn *txn, int64_t id);

/* The rest is for a changing transaction, and skep_request_compaction() must be its first read. */

/* Gives the partition's initiated one, which is made if need be and is at least of this type, or else the one
 * that is working. Of `request`, it takes the place and the type. */
const SkepCompaction *skep_request_compaction(SkepTxn *txn, const SkepCompaction *request, bool is_manual);
/* Makes an initiated one `acid`'s to work on, and gives it as it is now; NULL if another was quicker. */
const SkepCompaction *skep_claim_compaction(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid,
                                            int64_t highest_write_id);
/* Whether it is still working, and `acid`'s. */
bool skep_holds_compaction(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid);
/* After skep_acid_commit(). */
void skep_mark_compacted(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid);
void skep_requeue_compaction(SkepTxn *txn, int64_t id);
/* Moves it to the history, unless it has left the state in which it was read, and says whether it did. */
bool skep_finish_compaction(SkepTxn *txn, const SkepCompaction *compaction, SkepCompactionState state,
                            const char *error);

/* Makes those whose workers are gone initiated again. */
bool skep_requeue_abandoned(SkepCatalog *catalog, GError **error);

typedef struct {
    uint32_t n_places;
    SkepPlace *places;
} SkepPlaceList;

/* Those written by transactions from `*since` on, which is set for the next call. */
SkepPlaceList skep_read_written_places(SkepTxn *txn, int64_t *since);
/* Of the records of committed writes, keeps the last that inserted and the last that removed rows. */
void skep_thin_written_places(SkepTxn *txn);

typedef struct {
    int64_t txn_id;
    SkepPlace place; /* without a partition, any of the table's, even one that the metastore lacks */
} SkepAbortedWrite;

typedef struct {
    uint32_t n_writes;
    const SkepAbortedWrite *writes;
} SkepAbortedWrites;

/* Sorted by place. One of Hive's may still be writing files, so it comes only once it is that old. */
SkepAbortedWrites skep_read_aborted_writes(SkepTxn *txn, int64_t age_millis);
void skep_forget_aborted_write(SkepTxn *txn, const SkepAbortedWrite *write);
