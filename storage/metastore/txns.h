/* Hive's transactions, in Hive's own tables, so that a Hive can work on the same transactional tables. (A
 * SkepTxn is a transaction of the metastore's database; a SkepAcidTxn lasts for a statement.)
 *
 * A writer begins one, then its intents, and lists its inputs. In the commit point's transaction it calls
 * skep_acid_commit() and adds its folders as SKEP_STEP_PLACE steps, which are done before that transaction
 * ends. So files are in place before their write id is valid, and a crash leaves an aborted write.
 *
 * Invariants:
 * (1) A writer's transaction id, write ids and snapshot date from one moment, at which it held its locks.
 * (2) Before a file can be placed, TXN_COMPONENTS has a row that leads a cleaner to it.
 * (3) Files are placed only while the transaction's row is locked and open. */
#pragma once

#include "storage/metastore/transaction.h"

#include <gio/gio.h>

#define SKEP_ERROR_TXN_ABORTED 10263

/* Ids that do not count: all above `high`, and those listed. */
typedef struct {
    int64_t high;
    uint32_t n_invalid;
    int64_t *invalid; /* ascending */
    bool *aborted;    /* for each of those; if not, it is open */
    int64_t min_open; /* the lowest that is open, or else high + 1: all below it are settled */
} SkepValidIds;

/* One table as of one moment. */
typedef struct {
    SkepValidIds writes;
    SkepValidIds txns; /* for the _vNNN that a compactor appends to a folder's name */
} SkepSnapshot;

bool skep_ids_valid(const SkepValidIds *ids, int64_t id);
bool skep_ids_aborted(const SkepValidIds *ids, int64_t id);
/* How many from `first` to `last` are valid. */
int64_t skep_ids_count_valid(const SkepValidIds *ids, int64_t first, int64_t last);

typedef struct SkepAcidTxn SkepAcidTxn;

/* In the transaction's arena. Snapshots that are read in one `txn` are of one moment. For a statement that
 * writes, that is the moment at which `own` began, and its own write ids are open. `own` may be NULL. */
SkepSnapshot skep_read_snapshot(SkepTxn *txn, const SkepAcidTxn *own, const SkepTable *table);

/* Every open transaction began after all below this had ended. */
int64_t skep_read_cleaning_bound(SkepTxn *txn);
/* It counts only those, so what it finds obsolete no transaction reads. */
SkepSnapshot skep_read_oldest_snapshot(SkepTxn *txn, const SkepTable *table);

typedef enum {
    SKEP_ACID_INSERT,    /* also CREATE TABLE AS and LOAD DATA; waits only for those that wait for all */
    SKEP_ACID_UPDATE,    /* also a MERGE; waits for other updates and deletes */
    SKEP_ACID_DELETE,    /* likewise */
    SKEP_ACID_OVERWRITE, /* writes a base, and waits for all */
    SKEP_ACID_ALTER,     /* DDL that moves or removes files: waits for all */
    SKEP_ACID_COMPACT,   /* waits as an insert does, and gets no write id */
} SkepAcidOperation;

typedef struct {
    const SkepTable *table; /* only its names are used, so it need not exist yet */
    const char *partition;  /* the whole name, if it is the only one written; else NULL */
    SkepAcidOperation operation;
} SkepAcidTarget;

typedef struct {
    const char *user; /* may be NULL */
    uint32_t n_targets;
    const SkepAcidTarget *targets; /* a table may come several times, and has one write id */
    bool is_optimistic; /* hive.txn.xlock.write=false: updates do not wait, and the first to commit wins */
    GCancellable *cancellable; /* may be NULL */
} SkepAcidRequest;

/* Waits for the locks. Call it before skep_intents_begin(), with the same catalog. */
SkepAcidTxn *skep_acid_begin(SkepCatalog *catalog, const SkepAcidRequest *request, GError **error);
/* A reader's: until it is freed, no cleaner of Hive's removes what a later snapshot of these tables needs. */
SkepAcidTxn *skep_acid_begin_reading(SkepCatalog *catalog, const char *user, uint32_t n_tables,
                                     const SkepTable *const *tables, GError **error);
/* Aborts a writer's, unless it committed. */
void skep_acid_free(SkepAcidTxn *acid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepAcidTxn, skep_acid_free)

int64_t skep_acid_id(const SkepAcidTxn *acid);
/* Of one of the targets' tables. */
int64_t skep_acid_write_id(const SkepAcidTxn *acid, const SkepTable *table);

/* Notes, in memory, a partition that gets files ("" for a table without keys). For conflicts, `operation` is
 * SKEP_ACID_UPDATE or SKEP_ACID_DELETE if it gets a delete delta. Repeats are ignored. */
void skep_acid_wrote(SkepAcidTxn *acid, const SkepTable *table, const char *partition,
                     SkepAcidOperation operation);
/* Makes `txn`, a changing one, its commit. Call it once, after skep_acid_wrote(). Fails `txn` if it was
 * aborted meanwhile, or on a write conflict. */
void skep_acid_commit(SkepAcidTxn *acid, SkepTxn *txn);

/* Anyone's, in a changing transaction. Gives whether it was open. */
bool skep_abort_txn(SkepTxn *txn, int64_t id);
/* Fails for the schema of Hive 3.1, whose transactions skep can only read. */
bool skep_acid_check_schema(const SkepCatalog *catalog, GError **error);
