/* Transactions on the metastore's database, over a pool of connections.
 *
 * A transaction keeps its first error. After that every statement does nothing and gives no rows, so code
 * runs straight through and looks once, at the end, or before it touches a file. A thread has at most one
 * changing transaction at a time. */
#pragma once

#include "storage/metastore/driver.h"

struct SkepCatalog {
    const SkepSqlDriver *driver;
    SkepCatalog *shared; /* set in one that holds a session's temporary tables */
    SkepArena *arena;
    SkepCatalogOptions options; /* `warehouse` is a path */
    int hive_version;           /* 10 * major + minor, of the schema */
    bool has_value_index;       /* SKEP_PARTITIONS_BY_VALUE, which an older metastore lacks */
    bool has_removals;          /* SKEP_REMOVALS, likewise */
    GHashTable *shapes;         /* the columns of its tables, once dump.c has needed them */
    bool has_path_grants;       /* SKEP_PATH_PRIVS, likewise */
    int64_t txn_timeout_millis; /* hive.txn.timeout; set before any thread starts */
    bool has_derived;           /* SKEP_INDEXES and SKEP_BUILDS, likewise */
    GMutex pool_mutex;
    GPtrArray *idle;     /* connections */
    GMutex change_mutex; /* spares this process's threads SQLite's polling for its lock */
};

typedef enum { SKEP_TXN_READ, SKEP_TXN_CHANGE, SKEP_TXN_SCHEMA } SkepTxnMode;

typedef struct {
    SkepCatalog *catalog;
    SkepArena *arena; /* holds the rows */
    SkepTxnMode mode;
    void *connection;
    GError *error;
    bool has_revoked; /* an intent; see storage/table/intent.h */
} SkepTxn;

SkepTxn skep_txn_begin(SkepCatalog *catalog, SkepTxnMode mode, SkepArena *arena);
/* Commits, or rolls back and hands over the error. */
bool skep_txn_end(SkepTxn *txn, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* %s (which may be NULL), %ld, %d and %u are passed as values and never become SQL. */
SkepRows skep_txn_run(SkepTxn *txn, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Keeps this error, unless there is one. */
#define skep_txn_fail(txn, code, ...) skep_set_error(skep_txn_error(txn), code, SKEP_NO_POS, __VA_ARGS__)

static inline bool skep_txn_ok(const SkepTxn *txn) {
    return !txn->error;
}

/* To pass to a function whose failure is the transaction's. */
static inline GError **skep_txn_error(SkepTxn *txn) {
    return txn->error ? NULL : &txn->error;
}

static inline const char **skep_row(SkepRows rows, uint32_t row) {
    return rows.cells + (size_t)row * rows.n_columns;
}

/* NULL is 0. */
static inline int64_t skep_cell_integer(const char *cell) {
    return cell ? g_ascii_strtoll(cell, NULL, 10) : 0;
}

/* The first cell, or 0 if there is none. */
static inline int64_t skep_rows_integer(SkepRows rows) {
    return rows.n_rows ? skep_cell_integer(rows.cells[0]) : 0;
}

static inline int64_t skep_now_seconds(void) {
    return g_get_real_time() / G_USEC_PER_SEC;
}

/* For rows that a process holds: equal for processes that can see each other's ids. */
const char *skep_this_host(void);
bool skep_process_is_gone(pid_t pid);
