/* Opening, committing and aborting Hive's transactions. */
#include "storage/metastore/inserts.h"
#include "storage/metastore/txn_rows.h"

#include <unistd.h>

#define MAX_USER_LENGTH 128
#define ABORTED_MESSAGE "Transaction manager has aborted the transaction txnid:%ld.  Reason: "

static GMutex live_mutex;
static GList *live; /* of SkepAcidTxn, whose ids change only under the mutex */

bool skep_acid_is_live(const SkepCatalog *catalog, int64_t id) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&live_mutex);
    for (const GList *link = live; link; link = link->next) {
        const SkepAcidTxn *acid = link->data;
        if (acid->catalog == catalog && acid->id == id)
            return true;
    }
    return false;
}

/* An id of 0 takes it off the list. */
static void set_id(SkepAcidTxn *acid, int64_t id) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&live_mutex);
    live = g_list_remove(live, acid);
    acid->id = id;
    if (id)
        live = g_list_prepend(live, acid);
}

int64_t skep_acid_id(const SkepAcidTxn *acid) {
    return acid->id;
}

static bool is_of(const SkepComponent *component, const char *database, const char *table) {
    return g_str_equal(component->table, table) && g_str_equal(component->database, database);
}

/* The first that is of this table. */
static const SkepComponent *find_target(const SkepAcidTxn *acid, const char *database, const char *table) {
    const SkepComponent *target = acid->targets;
    while (!is_of(target, database, table)) {
        target++;
        g_assert(target < acid->targets + acid->n_targets);
    }
    return target;
}

int64_t skep_acid_write_id(const SkepAcidTxn *acid, const SkepTable *table) {
    return find_target(acid, table->database, table->name)->write_id;
}

/* As TXN_COMPONENTS and WRITE_SET have it. */
static const char *operation_code(SkepAcidOperation operation) {
    static const char *const codes[] = {
        [SKEP_ACID_INSERT] = "i",    [SKEP_ACID_UPDATE] = "u", [SKEP_ACID_DELETE] = "d",
        [SKEP_ACID_OVERWRITE] = "u", [SKEP_ACID_ALTER] = "u",  [SKEP_ACID_COMPACT] = "c"};
    return codes[operation];
}

static bool removes_rows(SkepAcidOperation operation) {
    return operation != SKEP_ACID_INSERT && operation != SKEP_ACID_COMPACT;
}

static SkepLockType lock_for(SkepAcidOperation operation, bool is_optimistic) {
    if (operation == SKEP_ACID_OVERWRITE || operation == SKEP_ACID_ALTER)
        return SKEP_LOCK_EXCLUSIVE;
    if (!removes_rows(operation))
        return SKEP_LOCK_SHARED_READ;
    return is_optimistic ? SKEP_LOCK_SHARED_WRITE : SKEP_LOCK_EXCLUSIVE_WRITE;
}

/* Ending */

static bool is_open(SkepTxn *txn, int64_t id) {
    SkepRows rows = skep_txn_lock_rows(txn, "SELECT TXN_STATE FROM TXNS WHERE TXN_ID = %ld", id);
    return rows.n_rows && *rows.cells[0] == 'o';
}

static void need_open(SkepTxn *txn, const SkepAcidTxn *acid) {
    if (!is_open(txn, acid->id))
        skep_txn_fail(txn, SKEP_ERROR_TXN_ABORTED, ABORTED_MESSAGE "ABORT TRANSACTIONS, or a timeout",
                      acid->id);
}

static void close_rows(SkepTxn *txn, int64_t id, char state) {
    skep_txn_run(txn, "UPDATE TXNS SET TXN_STATE = %s WHERE TXN_ID = %ld", SKEP_LETTER(state), id);
    skep_txn_run(txn, "DELETE FROM MIN_HISTORY_LEVEL WHERE MHL_TXNID = %ld", id);
    skep_txn_run(txn, "DELETE FROM MIN_HISTORY_WRITE_ID WHERE MH_TXNID = %ld", id);
}

/* By the table's key: another condition would lock the rows of Hive's transactions too. */
static void release_locks(SkepTxn *txn, const SkepAcidTxn *acid) {
    if (acid->lock_id)
        skep_txn_run(txn, "DELETE FROM HIVE_LOCKS WHERE HL_LOCK_EXT_ID = %ld", acid->lock_id);
}

bool skep_abort_txn(SkepTxn *txn, int64_t id) {
    if (!is_open(txn, id))
        return false;
    close_rows(txn, id, 'a');
    skep_txn_run(txn, "DELETE FROM HIVE_LOCKS WHERE HL_TXNID = %ld", id);
    skep_txn_run(txn, "DELETE FROM MATERIALIZATION_REBUILD_LOCKS WHERE MRL_TXN_ID = %ld", id);
    return true;
}

static void end(SkepAcidTxn *acid) {
    g_autoptr(GError) error = NULL;
    SkepTxn txn = skep_txn_begin(acid->catalog, SKEP_TXN_CHANGE, acid->arena);
    if (is_open(&txn, acid->id)) {
        bool did_nothing = acid->type != SKEP_TXN_TYPE_DEFAULT && !acid->commit_id;
        close_rows(&txn, acid->id, did_nothing ? 'c' : 'a');
        release_locks(&txn, acid);
    }
    if (acid->n_targets && !acid->commit_id) /* it placed no file, so there is nothing to clean */
        skep_txn_run(&txn, "DELETE FROM TXN_COMPONENTS WHERE TC_TXNID = %ld", acid->id);
    if (!skep_txn_end(&txn, &error))
        g_warning("%s. It will be tried again.", error->message);
}

void skep_acid_free(SkepAcidTxn *acid) {
    if (!acid)
        return;
    if (acid->id)
        end(acid);
    set_id(acid, 0);
    if (acid->lock_id)
        skep_announce_release();
    g_hash_table_unref(acid->written_keys);
    skep_arena_free(acid->arena);
}

/* Beginning */

/* While it is held, no transaction opens, and none that updates commits. */
static void lock_txn_ids(SkepTxn *txn) {
    if (skep_txn_is_shared(txn))
        skep_txn_run(txn, "SELECT TXN_LOCK FROM TXN_LOCK_TBL FOR UPDATE");
}

static void open_row(SkepTxn *txn, SkepAcidTxn *acid) {
    int64_t now = skep_now_millis();
    set_id(acid, skep_read_highest_txn(txn) + 1);
    skep_txn_run(txn,
                 "INSERT INTO TXNS (TXN_ID, TXN_STATE, TXN_TYPE, TXN_STARTED, TXN_LAST_HEARTBEAT, TXN_USER, "
                 "TXN_HOST, TXN_AGENT_INFO, TXN_META_INFO) VALUES (%ld, 'o', %d, %ld, %ld, %s, %s, %s, %s)",
                 acid->id, acid->type, now, now, acid->user, g_get_host_name(),
                 skep_arena_printf(txn->arena, "skep %d", getpid()), skep_this_host());
    acid->txns = skep_read_valid_txns(txn);
    skep_txn_run(txn, "INSERT INTO MIN_HISTORY_LEVEL (MHL_TXNID, MHL_MIN_OPEN_TXNID) VALUES (%ld, %ld)",
                 acid->id, acid->txns.min_open);
}

/* Invariant 1: after a wait, the locks pass to a new transaction. */
static void reopen(SkepTxn *txn, SkepAcidTxn *acid) {
    close_rows(txn, acid->id, 'c');
    open_row(txn, acid);
    skep_txn_run(txn, "UPDATE HIVE_LOCKS SET HL_TXNID = %ld WHERE HL_LOCK_EXT_ID = %ld", acid->id,
                 acid->lock_id);
}

static int64_t allocate_write_id(SkepTxn *txn, int64_t txn_id, const char *database, const char *table) {
    SkepRows rows = skep_txn_lock_rows(
        txn, "SELECT NWI_NEXT FROM NEXT_WRITE_ID WHERE NWI_DATABASE = %s AND NWI_TABLE = %s", database,
        table);
    int64_t id = rows.n_rows ? skep_rows_integer(rows) : 1;
    skep_txn_run(txn,
                 rows.n_rows
                     ? "UPDATE NEXT_WRITE_ID SET NWI_NEXT = %ld WHERE NWI_DATABASE = %s AND NWI_TABLE = %s"
                     : "INSERT INTO NEXT_WRITE_ID (NWI_NEXT, NWI_DATABASE, NWI_TABLE) VALUES (%ld, %s, %s)",
                 id + 1, database, table);
    skep_txn_run(txn,
                 "INSERT INTO TXN_TO_WRITE_ID (T2W_TXNID, T2W_DATABASE, T2W_TABLE, T2W_WRITEID) "
                 "VALUES (%ld, %s, %s, %ld)",
                 txn_id, database, table, id);
    return id;
}

/* A cleaner passes over a partition that the metastore lacks, but for NULL it searches the table's folder. */
static const char *partition_to_clean(SkepTxn *txn, const SkepComponent *target) {
    bool exists =
        target->partition &&
        skep_txn_run(txn,
                     "SELECT 1 FROM DBS D JOIN TBLS T ON T.DB_ID = D.DB_ID JOIN PARTITIONS P ON "
                     "P.TBL_ID = T.TBL_ID WHERE D.NAME = %s AND T.TBL_NAME = %s AND P.PART_NAME = %s",
                     target->database, target->table, target->partition)
            .n_rows;
    return exists ? target->partition : NULL;
}

static void record_targets(SkepTxn *txn, SkepAcidTxn *acid) {
    for (SkepComponent *target = acid->targets; target < acid->targets + acid->n_targets; target++) {
        const SkepComponent *first = find_target(acid, target->database, target->table);
        if (target->operation != SKEP_ACID_COMPACT)
            target->write_id = first == target
                                   ? allocate_write_id(txn, acid->id, target->database, target->table)
                                   : first->write_id;
        skep_txn_run(txn,
                     "INSERT INTO TXN_COMPONENTS (TC_TXNID, TC_DATABASE, TC_TABLE, TC_PARTITION, "
                     "TC_OPERATION_TYPE, TC_WRITEID) VALUES (%ld, %s, %s, %s, %s, nullif(%ld, 0))",
                     acid->id, target->database, target->table, partition_to_clean(txn, target),
                     operation_code(target->operation), target->write_id);
    }
}

/* One turn in the queue. Every locking read comes first: the first plain one fixes what the others see. */
static bool try_begin(SkepTxn *txn, SkepAcidTxn *acid) {
    bool has_waited = acid->id;
    if (has_waited)
        need_open(txn, acid);
    lock_txn_ids(txn);
    if (!has_waited)
        acid->lock_id = skep_next_lock_id(txn);
    skep_abort_abandoned(txn, skep_now_millis());
    if (!has_waited) {
        open_row(txn, acid);
        skep_enqueue_locks(txn, acid);
    }
    if (!skep_try_locks(txn, acid))
        return false;
    if (has_waited)
        reopen(txn, acid);
    record_targets(txn, acid);
    return true;
}

static bool end_opening(SkepTxn *txn, SkepAcidTxn *acid, GError **error) {
    if (skep_txn_end(txn, error))
        return true;
    set_id(acid, 0); /* the id may now be another's; if its rows exist, they are abandoned */
    return false;
}

static bool wait_and_begin(SkepAcidTxn *acid, GCancellable *cancellable, GError **error) {
    for (;;) {
        SkepArenaMark mark = skep_arena_mark(acid->arena);
        SkepTxn txn = skep_txn_begin(acid->catalog, SKEP_TXN_CHANGE, acid->arena);
        bool began = try_begin(&txn, acid);
        if (!end_opening(&txn, acid, error))
            return false;
        if (began)
            return true;
        skep_arena_release(acid->arena, mark);
        skep_await_locks(acid, cancellable);
        if (g_cancellable_is_cancelled(cancellable))
            return skep_fail(error, SKEP_ERROR_CANCELLED, "Cancelled while waiting for a lock on %s.%s",
                             acid->targets->database, acid->targets->table);
    }
}

const char *skep_txn_user(const char *user, SkepArena *arena) {
    g_autofree char *escaped = g_uri_escape_string(user, " @/$", false);
    return skep_arena_strndup(arena, escaped, MIN(strlen(escaped), MAX_USER_LENGTH));
}

static SkepAcidTxn *acid_new(SkepCatalog *catalog, const SkepAcidRequest *request) {
    SkepArena *arena = skep_arena_new();
    SkepAcidTxn *acid = skep_arena_new0(arena, SkepAcidTxn, 1);
    *acid = (SkepAcidTxn){.catalog = catalog,
                          .arena = arena,
                          .user = skep_txn_user(request->user ? request->user : "anonymous", arena),
                          .type = request->n_targets ? SKEP_TXN_TYPE_DEFAULT : SKEP_TXN_TYPE_READ_ONLY,
                          .n_targets = request->n_targets,
                          .targets = skep_arena_new0(arena, SkepComponent, request->n_targets),
                          .written_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (uint32_t i = 0; i < request->n_targets; i++) {
        const SkepAcidTarget *target = &request->targets[i];
        bool has_partition = target->partition && *target->partition;
        acid->targets[i] =
            (SkepComponent){.database = skep_arena_strdup(arena, target->table->database),
                            .table = skep_arena_strdup(arena, target->table->name),
                            .partition = has_partition ? skep_arena_strdup(arena, target->partition) : NULL,
                            .operation = target->operation,
                            .lock = lock_for(target->operation, request->is_optimistic)};
        if (target->operation == SKEP_ACID_COMPACT)
            acid->type = SKEP_TXN_TYPE_COMPACTION;
    }
    return acid;
}

SkepAcidTxn *skep_acid_begin(SkepCatalog *catalog, const SkepAcidRequest *request, GError **error) {
    g_autoptr(SkepAcidTxn) acid = acid_new(catalog, request);
    if (request->n_targets &&
        (!skep_acid_check_schema(catalog, error) || !wait_and_begin(acid, request->cancellable, error)))
        return NULL;
    return g_steal_pointer(&acid);
}

SkepAcidTxn *skep_acid_begin_reading(SkepCatalog *catalog, const char *user, uint32_t n_tables,
                                     const SkepTable *const *tables, GError **error) {
    g_autoptr(SkepAcidTxn) acid = acid_new(catalog, &(SkepAcidRequest){.user = user});
    /* skep's own cleaner leaves files in the trash, where a reader finds them. */
    if (!n_tables || catalog->driver != &skep_mysql_driver || catalog->hive_version < 40)
        return g_steal_pointer(&acid);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, acid->arena);
    lock_txn_ids(&txn);
    open_row(&txn, acid);
    /* With metastore.txn.use.minhistorywriteid, Hive's cleaner heeds only these. */
    for (uint32_t i = 0; i < n_tables; i++)
        skep_txn_run(&txn,
                     "INSERT INTO MIN_HISTORY_WRITE_ID (MH_TXNID, MH_DATABASE, MH_TABLE, MH_WRITEID) "
                     "VALUES (%ld, %s, %s, %ld)",
                     acid->id, tables[i]->database, tables[i]->name,
                     skep_read_snapshot(&txn, NULL, tables[i]).writes.min_open);
    return end_opening(&txn, acid, error) ? g_steal_pointer(&acid) : NULL;
}

bool skep_acid_check_schema(const SkepCatalog *catalog, GError **error) {
    return catalog->hive_version >= 40 ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                     "Transactions and compactions are not supported on a metastore with the schema of Hive "
                     "3.1: its transactional tables can only be read");
}

/* Committing */

static char *key_of(const char *database, const char *table, const char *partition, bool removes) {
    return g_strdup_printf("%s/%s%s%s %d", database, table, partition ? "/" : "", partition ? partition : "",
                           removes);
}

void skep_acid_wrote(SkepAcidTxn *acid, const SkepTable *table, const char *partition,
                     SkepAcidOperation operation) {
    SkepComponent written = *find_target(acid, table->database, table->name);
    written.partition = partition && *partition ? skep_arena_strdup(acid->arena, partition) : NULL;
    written.operation = operation;
    char *key = key_of(written.database, written.table, written.partition, removes_rows(operation));
    if (g_hash_table_insert(acid->written_keys, key, (char *)operation_code(operation)))
        skep_arena_append(acid->arena, acid->written, acid->n_written, written);
}

/* The first to commit wins, of two that removed rows from a partition while both were open. */
static void check_conflicts(const SkepAcidTxn *acid, SkepTxn *fresh) {
    SkepRows rows = skep_txn_run(fresh,
                                 "SELECT WS_DATABASE, WS_TABLE, WS_PARTITION, WS_TXNID, WS_COMMIT_ID, "
                                 "WS_OPERATION_TYPE FROM WRITE_SET "
                                 "WHERE WS_COMMIT_ID >= %ld AND WS_OPERATION_TYPE IN ('u', 'd')",
                                 acid->id);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        g_autofree char *key = key_of(cells[0], cells[1], cells[2], true);
        const char *own = g_hash_table_lookup(acid->written_keys, key);
        if (own)
            skep_txn_fail(
                fresh, SKEP_ERROR_TXN_ABORTED,
                ABORTED_MESSAGE
                "Aborting [txnid:%ld,%ld] due to a write conflict on %.*s committed by [txnid:%s,%s] %s/%s",
                acid->id, acid->id, acid->commit_id, (int)(strrchr(key, ' ') - key), key, cells[3], cells[4],
                own, cells[5]);
    }
}

/* Dropping a table forgets its write ids, even if another of that name is about to be made. */
static void check_write_ids(const SkepAcidTxn *acid, SkepTxn *fresh) {
    for (const SkepComponent *target = acid->targets; target < acid->targets + acid->n_targets; target++)
        if (target->write_id && target->operation != SKEP_ACID_ALTER &&
            !skep_txn_run(fresh,
                          "SELECT 1 FROM TXN_TO_WRITE_ID WHERE T2W_DATABASE = %s AND T2W_TABLE = %s AND "
                          "T2W_TXNID = %ld",
                          target->database, target->table, acid->id)
                 .n_rows)
            skep_txn_fail(fresh, SKEP_ERROR_NO_TABLE,
                          "Table %s.%s was dropped or renamed while the statement ran", target->database,
                          target->table);
}

static void record_writes(const SkepAcidTxn *acid, SkepTxn *txn) {
    bool removed_rows = false;
    for (uint32_t i = 0; i < acid->n_written; i++)
        removed_rows |= removes_rows(acid->written[i].operation);
    SkepInserts inserts = {.txn = txn};
    for (const SkepComponent *row = acid->written; row < acid->written + acid->n_written; row++) {
        skep_inserts_add(&inserts,
                         "COMPLETED_TXN_COMPONENTS (CTC_TXNID, CTC_DATABASE, CTC_TABLE, CTC_PARTITION, "
                         "CTC_WRITEID, CTC_UPDATE_DELETE)",
                         skep_sql_integer(acid->id), skep_sql_text(row->database), skep_sql_text(row->table),
                         skep_sql_text(row->partition), skep_sql_integer(row->write_id),
                         skep_sql_text(removed_rows ? "Y" : "N"));
        skep_inserts_add(
            &inserts,
            "WRITE_SET (WS_TXNID, WS_DATABASE, WS_TABLE, WS_PARTITION, WS_COMMIT_ID, WS_OPERATION_TYPE)",
            skep_sql_integer(acid->id), skep_sql_text(row->database), skep_sql_text(row->table),
            skep_sql_text(row->partition), skep_sql_integer(acid->commit_id),
            skep_sql_text(operation_code(row->operation)));
    }
    skep_inserts_flush(&inserts);
}

void skep_acid_commit(SkepAcidTxn *acid, SkepTxn *txn) {
    need_open(txn, acid);
    lock_txn_ids(txn);
    if (!skep_txn_ok(txn))
        return;
    /* `txn` goes on seeing the database as it was at its first read, since when Hive may have committed. */
    SkepTxn fresh = skep_txn_begin(acid->catalog, SKEP_TXN_READ, txn->arena);
    acid->commit_id = skep_read_highest_txn(&fresh);
    check_conflicts(acid, &fresh);
    check_write_ids(acid, &fresh);
    if (!skep_txn_end(&fresh, &txn->error)) {
        acid->commit_id = 0;
        return;
    }
    record_writes(acid, txn);
    skep_txn_run(txn, "DELETE FROM TXN_COMPONENTS WHERE TC_TXNID = %ld", acid->id);
    close_rows(txn, acid->id, 'c');
    release_locks(txn, acid);
}
