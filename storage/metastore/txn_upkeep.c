/* Heartbeats, timeouts, trimming, and following tables that are dropped or renamed. */
#include "storage/metastore/txn_upkeep.h"
#include "storage/metastore/txn_rows.h"

#include <unistd.h>

#define AGENT_PREFIX "skep "
/* Hive takes a missing id for an open transaction unless a later one is older than a second. The rest
 * allows for clocks that differ. */
#define SETTLING_MILLIS 30000

typedef struct {
    int64_t id, heartbeat_millis;
    pid_t pid; /* 0 unless it is a skep's that this process can see */
} OpenTxn;

static OpenTxn *read_open(SkepTxn *txn, uint32_t *n_open) {
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT TXN_ID, TXN_LAST_HEARTBEAT, TXN_AGENT_INFO, TXN_META_INFO FROM TXNS "
                                 "WHERE TXN_STATE = 'o' AND coalesce(TXN_TYPE, 0) <> %d",
                                 SKEP_TXN_TYPE_REPLICATED);
    OpenTxn *open = skep_arena_new0(txn->arena, OpenTxn, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        bool is_local = cells[2] && g_str_has_prefix(cells[2], AGENT_PREFIX) &&
                        g_strcmp0(cells[3], skep_this_host()) == 0;
        open[i] = (OpenTxn){skep_cell_integer(cells[0]), skep_cell_integer(cells[1]),
                            is_local ? (pid_t)skep_cell_integer(cells[2] + strlen(AGENT_PREFIX)) : 0};
    }
    *n_open = rows.n_rows;
    return open;
}

/* A wrong yes costs the holder its statement and nothing else: it can no longer commit. */
static bool is_abandoned(const SkepCatalog *catalog, const OpenTxn *open, int64_t now_millis) {
    if (open->pid == getpid())
        return !skep_acid_is_live(catalog, open->id);
    return open->heartbeat_millis < now_millis - catalog->txn_timeout_millis ||
           (open->pid && skep_process_is_gone(open->pid));
}

void skep_abort_abandoned(SkepTxn *txn, int64_t now_millis) {
    uint32_t n_open;
    const OpenTxn *open = read_open(txn, &n_open);
    for (uint32_t i = 0; i < n_open; i++)
        if (is_abandoned(txn->catalog, &open[i], now_millis))
            skep_abort_txn(txn, open[i].id);
}

void skep_acid_tend(SkepTxn *txn, int64_t now_seconds) {
    if (txn->catalog->hive_version < 40)
        return;
    uint32_t n_open;
    const OpenTxn *open = read_open(txn, &n_open);
    for (uint32_t i = 0; i < n_open; i++)
        if (open[i].pid == getpid())
            skep_txn_run(txn, "UPDATE TXNS SET TXN_LAST_HEARTBEAT = %ld WHERE TXN_ID = %ld",
                         1000 * now_seconds, open[i].id);
    skep_abort_abandoned(txn, 1000 * now_seconds);
    /* Hive takes some locks outside a transaction. */
    SkepRows stale = skep_txn_run(
        txn, "SELECT DISTINCT HL_LOCK_EXT_ID FROM HIVE_LOCKS WHERE HL_TXNID = 0 AND HL_LAST_HEARTBEAT < %ld",
        1000 * now_seconds - txn->catalog->txn_timeout_millis);
    for (uint32_t i = 0; i < stale.n_rows; i++)
        skep_txn_run(txn, "DELETE FROM HIVE_LOCKS WHERE HL_LOCK_EXT_ID = %ld",
                     skep_cell_integer(stale.cells[i]));
}

/* Trimming */

static int64_t lowest(SkepTxn *txn, int64_t bound, const char *query) {
    SkepRows rows = skep_txn_run(txn, query);
    return rows.n_rows && rows.cells[0] ? MIN(bound, skep_rows_integer(rows)) : bound;
}

/* In a transaction of its own: its scan locks rows, and so could otherwise deadlock with a commit of Hive's.
 */
static bool delete_below(SkepCatalog *catalog, const char *rows, int64_t bound, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    if (skep_txn_run(&txn, skep_arena_printf(arena, "SELECT 1 FROM %s < %%ld LIMIT 1", rows), bound).n_rows)
        skep_txn_run(&txn, skep_arena_printf(arena, "DELETE FROM %s < %%ld", rows), bound);
    return skep_txn_end(&txn, error);
}

bool skep_acid_trim(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    if (catalog->hive_version < 40)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    int64_t settled = skep_rows_integer(skep_txn_run(
        &txn, "SELECT max(TXN_ID) FROM TXNS WHERE TXN_STARTED < %ld", 1000 * now_seconds - SETTLING_MILLIS));
    int64_t min_open = lowest(&txn, settled + 1, "SELECT min(TXN_ID) FROM TXNS WHERE TXN_STATE = 'o'");
    /* The oldest transaction that any snapshot does not count. */
    int64_t min_invalid = lowest(&txn, min_open, "SELECT min(TXN_ID) FROM TXNS WHERE TXN_STATE = 'a'");
    min_invalid = lowest(&txn, min_invalid, "SELECT min(MHL_MIN_OPEN_TXNID) FROM MIN_HISTORY_LEVEL");
    min_invalid = lowest(&txn, min_invalid, "SELECT min(WS_TXNID) FROM WRITE_SET");
    return skep_txn_end(&txn, error) &&
           delete_below(catalog, "WRITE_SET WHERE WS_COMMIT_ID", min_open, error) &&
           delete_below(catalog, "TXN_TO_WRITE_ID WHERE T2W_TXNID", min_invalid, error) &&
           delete_below(catalog,
                        "TXNS WHERE TXN_STATE IN ('a', 'c') AND TXN_ID NOT IN (SELECT TC_TXNID FROM "
                        "TXN_COMPONENTS) AND TXN_ID",
                        settled, error);
}

/* Dropping and renaming */

/* Their columns are PREFIX_DATABASE, PREFIX_TABLE and PREFIX_PARTITION. */
static const struct {
    const char *table, *prefix;
    bool has_partition;
    int since_version;
} named_rows[] = {
    {"TXN_COMPONENTS", "TC", true, 0},
    {"COMPLETED_TXN_COMPONENTS", "CTC", true, 0},
    {"WRITE_SET", "WS", true, 0},
    {"COMPACTION_QUEUE", "CQ", true, 0},
    {"COMPLETED_COMPACTIONS", "CC", true, 0},
    {"COMPACTION_METRICS_CACHE", "CMC", true, 40},
    {"MIN_HISTORY_WRITE_ID", "MH", false, 40},
    {"TXN_TO_WRITE_ID", "T2W", false, 0},
    {"NEXT_WRITE_ID", "NWI", false, 0},
};

static bool has_records(SkepTxn *txn, const SkepTable *table) {
    /* The columns are latin1, and so the names of all tables that have rows are too. */
    return skep_properties_is_true(table->parameters, "transactional") ||
           (g_str_is_ascii(table->database) && g_str_is_ascii(table->name) &&
            skep_txn_run(txn, "SELECT 1 FROM NEXT_WRITE_ID WHERE NWI_DATABASE = %s AND NWI_TABLE = %s",
                         table->database, table->name)
                .n_rows);
}

/* `pattern` with @ for the table and # for its prefix, or NULL if the schema has no such table. */
static const char *statement_on(SkepTxn *txn, size_t i, const char *pattern) {
    if (txn->catalog->hive_version < named_rows[i].since_version)
        return NULL;
    g_autoptr(GString) sql = g_string_new(pattern);
    g_string_append(sql, " #_DATABASE = %s AND #_TABLE = %s");
    g_string_replace(sql, "@", named_rows[i].table, 0);
    g_string_replace(sql, "#", named_rows[i].prefix, 0);
    return skep_arena_strdup(txn->arena, sql->str);
}

void skep_delete_txn_records(SkepTxn *txn, const SkepTable *table) {
    if (!has_records(txn, table))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(named_rows); i++) {
        const char *sql = statement_on(txn, i, "DELETE FROM @ WHERE");
        if (sql)
            skep_txn_run(txn, sql, table->database, table->name);
    }
}

void skep_rename_txn_records(SkepTxn *txn, const SkepTable *table, const char *database, const char *name) {
    if (!has_records(txn, table))
        return;
    /* A CREATE TABLE AS that failed leaves some. */
    skep_delete_txn_records(txn, &(SkepTable){.database = database, .name = name});
    for (size_t i = 0; i < G_N_ELEMENTS(named_rows); i++) {
        const char *sql = statement_on(txn, i, "UPDATE @ SET #_DATABASE = %s, #_TABLE = %s WHERE");
        if (sql)
            skep_txn_run(txn, sql, database, name, table->database, table->name);
    }
    skep_txn_run(txn, "UPDATE HIVE_LOCKS SET HL_DB = %s, HL_TABLE = %s WHERE HL_DB = %s AND HL_TABLE = %s",
                 database, name, table->database, table->name);
}

void skep_rename_partition_txn_records(SkepTxn *txn, const SkepTable *table, const char *from,
                                       const char *to) {
    if (!skep_properties_is_true(table->parameters, "transactional"))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(named_rows); i++) {
        const char *sql = statement_on(txn, i, "UPDATE @ SET #_PARTITION = %s WHERE #_PARTITION = %s AND");
        if (sql && named_rows[i].has_partition)
            skep_txn_run(txn, sql, to, from, table->database, table->name);
    }
}

/* Restoring */

void skep_forget_open_txns(SkepTxn *txn) {
    skep_txn_run(
        txn, "DELETE FROM TXN_COMPONENTS WHERE TC_TXNID IN (SELECT TXN_ID FROM TXNS WHERE TXN_STATE = 'o')");
    skep_txn_run(txn, "UPDATE TXNS SET TXN_STATE = 'c' WHERE TXN_STATE = 'o'");
    skep_txn_run(txn, "DELETE FROM HIVE_LOCKS");
    skep_txn_run(txn, "DELETE FROM MIN_HISTORY_LEVEL");
    skep_txn_run(txn, "DELETE FROM MIN_HISTORY_WRITE_ID");
}

void skep_raise_ids(SkepTxn *txn, const SkepTable *table, int64_t write_id, int64_t txn_id) {
    if (write_id > skep_read_snapshot(txn, NULL, table).writes.high) {
        skep_txn_run(txn,
                     "REPLACE INTO NEXT_WRITE_ID (NWI_DATABASE, NWI_TABLE, NWI_NEXT) VALUES (%s, %s, %ld)",
                     table->database, table->name, write_id + 1);
        /* Hive takes the highest write id from this table, if it has rows. */
        txn_id = MAX(txn_id, skep_read_highest_txn(txn) + 1);
        skep_txn_run(txn,
                     "INSERT INTO TXN_TO_WRITE_ID (T2W_TXNID, T2W_DATABASE, T2W_TABLE, T2W_WRITEID) "
                     "VALUES (%ld, %s, %s, %ld)",
                     txn_id, table->database, table->name, write_id);
    }
    if (txn_id > skep_read_highest_txn(txn))
        skep_txn_run(
            txn,
            "INSERT INTO TXNS (TXN_ID, TXN_STATE, TXN_STARTED, TXN_LAST_HEARTBEAT, TXN_USER, TXN_HOST) "
            "VALUES (%ld, 'c', 0, 0, '', '')",
            txn_id);
}

/* SHOW */

SkepRows skep_read_txns(SkepTxn *txn, const char *user) {
    SkepRows rows =
        skep_txn_run(txn, "SELECT TXN_ID, TXN_STATE, TXN_STARTED, TXN_LAST_HEARTBEAT, TXN_USER, TXN_HOST "
                          "FROM TXNS WHERE TXN_STATE IN ('o', 'a') ORDER BY 1");
    const char *stored = user ? skep_txn_user(user, txn->arena) : NULL;
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < rows.n_rows; i++)
        if (!stored || g_str_equal(skep_row(rows, i)[4], stored))
            memmove((void *)skep_row(rows, n_kept++), (void *)skep_row(rows, i),
                    rows.n_columns * sizeof *rows.cells);
    rows.n_rows = n_kept;
    return rows;
}

SkepRows skep_read_locks(SkepTxn *txn) {
    return skep_txn_run(txn,
                        "SELECT HL_LOCK_EXT_ID, HL_LOCK_INT_ID, HL_DB, HL_TABLE, HL_PARTITION, "
                        "HL_LOCK_STATE, HL_BLOCKEDBY_EXT_ID, HL_BLOCKEDBY_INT_ID, HL_LOCK_TYPE, HL_TXNID, "
                        "HL_LAST_HEARTBEAT, HL_ACQUIRED_AT, HL_USER, HL_HOST, HL_AGENT_INFO FROM "
                        "HIVE_LOCKS ORDER BY 1, 2");
}
