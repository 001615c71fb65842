/* What the files behind txns.h and compactions.h share: Hive's codes, and the rows of one transaction. */
#pragma once

#include "storage/metastore/txns.h"

/* TXNS.TXN_TYPE */
enum { SKEP_TXN_TYPE_DEFAULT, SKEP_TXN_TYPE_REPLICATED, SKEP_TXN_TYPE_READ_ONLY, SKEP_TXN_TYPE_COMPACTION };

/* HIVE_LOCKS.HL_LOCK_TYPE */
typedef enum {
    SKEP_LOCK_SHARED_READ = 'r',
    SKEP_LOCK_SHARED_WRITE = 'w',
    SKEP_LOCK_EXCLUSIVE_WRITE = 'x',
    SKEP_LOCK_EXCLUSIVE = 'e',
} SkepLockType;

typedef struct {
    const char *database, *table, *partition; /* the last may be NULL */
    SkepAcidOperation operation;
    SkepLockType lock;
    int64_t write_id;
} SkepComponent;

struct SkepAcidTxn {
    SkepCatalog *catalog;
    SkepArena *arena;
    const char *user;
    int type;
    int64_t id;         /* 0 for a reader that needs no row */
    int64_t lock_id;    /* 0 if it has no locks */
    int64_t blocker_id; /* the lock that it last had to wait for */
    int64_t commit_id;  /* the highest transaction id when it tried to commit; until then 0 */
    SkepValidIds txns;  /* as it began */
    uint32_t n_targets, n_written;
    SkepComponent *targets, *written;
    GHashTable *written_keys;
};

/* A code of one letter, as an argument of a statement. */
#define SKEP_LETTER(code) ((const char[]){(char)(code), '\0'})

/* Whether a Hive can be using the same database. */
static inline bool skep_txn_is_shared(const SkepTxn *txn) {
    return txn->catalog->driver == &skep_mysql_driver;
}

/* A SELECT whose rows are the newest, and stay so until the transaction ends. */
#define skep_txn_lock_rows(txn, format, ...)                                                                 \
    (skep_txn_is_shared(txn) ? skep_txn_run(txn, format " FOR UPDATE", ##__VA_ARGS__)                        \
                             : skep_txn_run(txn, format, ##__VA_ARGS__))

static inline int64_t skep_now_millis(void) {
    return g_get_real_time() / 1000;
}

/* txn_snapshot.c */
int64_t skep_read_highest_txn(SkepTxn *txn);
SkepValidIds skep_read_valid_txns(SkepTxn *txn);

/* txns.c */
/* As TXN_USER, a latin1 column, can hold it. */
const char *skep_txn_user(const char *user, SkepArena *arena);
/* Whether this process is working on it. */
bool skep_acid_is_live(const SkepCatalog *catalog, int64_t id);

/* txn_locks.c. Locks are granted in the order of their ids, all of a transaction's at once. */
/* The last locking read before the transaction's first plain one, so that this sees every earlier lock. */
int64_t skep_next_lock_id(SkepTxn *txn);
void skep_enqueue_locks(SkepTxn *txn, const SkepAcidTxn *acid);
bool skep_try_locks(SkepTxn *txn, SkepAcidTxn *acid);
/* After that has failed: until it is worth trying again. */
void skep_await_locks(const SkepAcidTxn *acid, GCancellable *cancellable);
/* Wakes the waiters of this process. */
void skep_announce_release(void);

/* txn_upkeep.c */
/* Aborts those whose process is gone, or whose heartbeat has stopped. */
void skep_abort_abandoned(SkepTxn *txn, int64_t now_millis);
