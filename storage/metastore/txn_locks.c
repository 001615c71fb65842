/* The queue of locks in HIVE_LOCKS, under Hive's rules but for one. An insert must be stored as SHARED_WRITE,
 * since by default Hive overwrites under EXCL_WRITE. skep's own EXCL_WRITE is only ever an update's, which an
 * insert cannot disturb, so between two of skep's locks an insert's counts as SHARED_READ. */
#include "storage/metastore/txn_rows.h"

#define MAX_POLL_MICROS 100000
#define MAX_WAIT_MICROS 1000000 /* only a try finds that a holder has died */
#define AGENT "skep"
#define ADDING_AGENT "skep, only adding"

static GMutex release_mutex;
static GCond released;
static uint64_t n_releases;

static uint64_t count_releases(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&release_mutex);
    return n_releases;
}

void skep_announce_release(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&release_mutex);
    n_releases++;
    g_cond_broadcast(&released);
}

/* Until the count is no longer `seen`, or for that long. */
static void await_release(uint64_t seen, int64_t micros) {
    int64_t end = g_get_monotonic_time() + micros;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&release_mutex);
    while (n_releases == seen && g_cond_wait_until(&released, &release_mutex, end))
        continue;
}

int64_t skep_next_lock_id(SkepTxn *txn) {
    int64_t id = skep_rows_integer(skep_txn_lock_rows(txn, "SELECT NL_NEXT FROM NEXT_LOCK_ID"));
    if (!id)
        skep_txn_fail(txn, SKEP_ERROR_METASTORE, "The metastore's NEXT_LOCK_ID table is empty");
    skep_txn_run(txn, "UPDATE NEXT_LOCK_ID SET NL_NEXT = %ld", id + 1);
    return id;
}

void skep_enqueue_locks(SkepTxn *txn, const SkepAcidTxn *acid) {
    for (uint32_t i = 0; i < acid->n_targets; i++) {
        const SkepComponent *target = &acid->targets[i];
        bool only_adds = target->lock == SKEP_LOCK_SHARED_READ;
        skep_txn_run(txn,
                     "INSERT INTO HIVE_LOCKS (HL_LOCK_EXT_ID, HL_LOCK_INT_ID, HL_TXNID, HL_DB, HL_TABLE, "
                     "HL_PARTITION, HL_LOCK_STATE, HL_LOCK_TYPE, HL_LAST_HEARTBEAT, HL_USER, HL_HOST, "
                     "HL_AGENT_INFO) VALUES (%ld, %u, %ld, %s, %s, %s, 'w', %s, 0, %s, %s, %s)",
                     acid->lock_id, i + 1, acid->id, target->database, target->table, target->partition,
                     SKEP_LETTER(only_adds ? SKEP_LOCK_SHARED_WRITE : target->lock), acid->user,
                     g_get_host_name(), only_adds ? ADDING_AGENT : AGENT);
    }
}

static bool excludes(SkepLockType earlier, const char *agent, bool is_on_database, SkepLockType wanted) {
    if (g_strcmp0(agent, ADDING_AGENT) == 0)
        earlier = SKEP_LOCK_SHARED_READ;
    else if (wanted == SKEP_LOCK_SHARED_READ && g_strcmp0(agent, AGENT) != 0)
        wanted = SKEP_LOCK_SHARED_WRITE;
    switch (wanted) {
    case SKEP_LOCK_SHARED_READ:
        return earlier == SKEP_LOCK_EXCLUSIVE;
    case SKEP_LOCK_SHARED_WRITE:
        return earlier == SKEP_LOCK_EXCLUSIVE || earlier == SKEP_LOCK_EXCLUSIVE_WRITE;
    case SKEP_LOCK_EXCLUSIVE_WRITE:
        return earlier != SKEP_LOCK_SHARED_READ;
    case SKEP_LOCK_EXCLUSIVE:
        break;
    }
    return earlier != SKEP_LOCK_SHARED_READ || !is_on_database;
}

/* Whether a target must wait. Its row then names the last lock in its way, so a release frees one waiter. */
static bool is_blocked(SkepTxn *txn, SkepAcidTxn *acid, uint32_t number) {
    const SkepComponent *target = &acid->targets[number];
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT HL_LOCK_EXT_ID, HL_LOCK_INT_ID, HL_LOCK_TYPE, HL_TABLE, "
                                 "HL_PARTITION, HL_AGENT_INFO FROM HIVE_LOCKS "
                                 "WHERE HL_LOCK_EXT_ID < %ld AND HL_DB = %s AND (HL_TABLE IS NULL OR "
                                 "HL_TABLE = %s) ORDER BY 1 DESC, 2",
                                 acid->lock_id, target->database, target->table);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        if (!excludes((SkepLockType)*cells[2], cells[5], !cells[3], target->lock) ||
            (cells[4] && target->partition && !g_str_equal(cells[4], target->partition)))
            continue;
        int64_t blocker = acid->blocker_id = skep_cell_integer(cells[0]);
        skep_txn_run(
            txn,
            "UPDATE HIVE_LOCKS SET HL_BLOCKEDBY_EXT_ID = %ld, HL_BLOCKEDBY_INT_ID = %ld WHERE "
            "HL_LOCK_EXT_ID = %ld AND HL_LOCK_INT_ID = %u AND coalesce(HL_BLOCKEDBY_EXT_ID, 0) <> %ld",
            blocker, skep_cell_integer(cells[1]), acid->lock_id, number + 1, blocker);
        return true;
    }
    return false;
}

bool skep_try_locks(SkepTxn *txn, SkepAcidTxn *acid) {
    for (uint32_t i = 0; i < acid->n_targets; i++)
        if (is_blocked(txn, acid, i))
            return false;
    skep_txn_run(
        txn,
        "UPDATE HIVE_LOCKS SET HL_LOCK_STATE = 'a', HL_ACQUIRED_AT = %ld, HL_BLOCKEDBY_EXT_ID = NULL, "
        "HL_BLOCKEDBY_INT_ID = NULL WHERE HL_LOCK_EXT_ID = %ld",
        skep_now_millis(), acid->lock_id);
    return true;
}

/* It only reads, so that a long queue does not delay the holder's own transactions. */
static bool are_both_queued(const SkepAcidTxn *acid) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(acid->catalog, SKEP_TXN_READ, arena);
    SkepRows rows = skep_txn_run(
        &txn, "SELECT DISTINCT HL_LOCK_EXT_ID FROM HIVE_LOCKS WHERE HL_LOCK_EXT_ID IN (%ld, %ld)",
        acid->blocker_id, acid->lock_id);
    return skep_txn_end(&txn, NULL) && rows.n_rows == 2;
}

void skep_await_locks(const SkepAcidTxn *acid, GCancellable *cancellable) {
    int64_t end = g_get_monotonic_time() + MAX_WAIT_MICROS;
    for (int64_t micros = 4000; g_get_monotonic_time() < end && !g_cancellable_is_cancelled(cancellable);
         micros = MIN(2 * micros, MAX_POLL_MICROS)) {
        uint64_t seen = count_releases();
        if (!are_both_queued(acid))
            return;
        await_release(seen, micros);
    }
}
