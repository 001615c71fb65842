/* The rows of compactions, and those from which the initiator and the cleaner learn what to do. */
#include "storage/metastore/compactions.h"
#include "storage/metastore/txn_rows.h"

#include <unistd.h>

#define VERSION "skep"
#define N_KEPT_PER_STATE 3
#define HIVE_WORKER_TIMEOUT_MILLIS (INT64_C(24) * 3600 * 1000)

/* All but the state and the error, for the table whose columns have that prefix. */
#define COLUMNS(P)                                                                                           \
    P "ID, " P "DATABASE, " P "TABLE, " P "PARTITION, " P "TYPE, " P "TBLPROPERTIES, " P "POOL_NAME, " P     \
      "INITIATOR_ID, " P "WORKER_ID, " P "WORKER_VERSION, " P "HADOOP_JOB_ID, " P "ENQUEUE_TIME, " P         \
      "START, " P "COMMIT_TIME, " P "TXN_ID, " P "NEXT_TXN_ID, " P "HIGHEST_WRITE_ID, " P                    \
      "INITIATOR_VERSION, " P "RUN_AS"
#define FROM_QUEUE "SELECT " COLUMNS("CQ_") ", CQ_STATE, CQ_ERROR_MESSAGE, 0 FROM COMPACTION_QUEUE"
#define FROM_HISTORY                                                                                         \
    "SELECT " COLUMNS("CC_") ", CC_STATE, CC_ERROR_MESSAGE, CC_END FROM COMPLETED_COMPACTIONS"

/* Goes through with_nulls(). */
#define IS_AT(P) P "DATABASE = %s AND " P "TABLE = %s AND " P "PARTITION <=> %s"
#define NAMES_OF(place) (place).database, (place).table, (place).partition

/* Each database has its own word for an equality that holds of two NULLs and can use an index. */
G_GNUC_FORMAT(2) static const char *with_nulls(SkepTxn *txn, const char *format) {
    if (skep_txn_is_shared(txn))
        return format;
    g_autoptr(GString) text = g_string_new(format);
    g_string_replace(text, "<=>", "IS", 0);
    return skep_arena_strdup(txn->arena, text->str);
}

static SkepCompactionList parse(SkepTxn *txn, SkepRows rows) {
    SkepCompactionList list = {rows.n_rows, skep_arena_new0(txn->arena, SkepCompaction, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        list.compactions[i] = (SkepCompaction){.id = skep_cell_integer(cells[0]),
                                               .place = {cells[1], cells[2], cells[3]},
                                               .type = (SkepCompactionType)*cells[4],
                                               .properties = cells[5],
                                               .pool = cells[6],
                                               .initiator = cells[7],
                                               .worker = cells[8],
                                               .worker_version = cells[9],
                                               .job = cells[10],
                                               .enqueued = skep_cell_integer(cells[11]),
                                               .started = skep_cell_integer(cells[12]),
                                               .committed = skep_cell_integer(cells[13]),
                                               .txn_id = skep_cell_integer(cells[14]),
                                               .next_txn_id = skep_cell_integer(cells[15]),
                                               .highest_write_id = skep_cell_integer(cells[16]),
                                               .state = (SkepCompactionState)*cells[19],
                                               .error = cells[20],
                                               .ended = skep_cell_integer(cells[21])};
    }
    return list;
}

static const SkepCompaction *parse_first(SkepTxn *txn, SkepRows rows) {
    return rows.n_rows ? parse(txn, rows).compactions : NULL;
}

SkepCompactionList skep_read_queue(SkepTxn *txn, SkepCompactionState state) {
    return parse(txn, skep_txn_run(txn, FROM_QUEUE " WHERE CQ_STATE = %s ORDER BY 1", SKEP_LETTER(state)));
}

SkepCompactionList skep_read_compactions(SkepTxn *txn, const SkepPlace *place) {
    if (!place)
        return parse(txn, skep_txn_run(txn, FROM_QUEUE " UNION ALL " FROM_HISTORY " ORDER BY 1 DESC"));
    static const char both[] = FROM_QUEUE " WHERE " IS_AT("CQ_") " UNION ALL " FROM_HISTORY
                                                                 " WHERE " IS_AT("CC_") " ORDER BY 1 DESC";
    return parse(txn, skep_txn_run(txn, with_nulls(txn, both), NAMES_OF(*place), NAMES_OF(*place)));
}

const SkepCompaction *skep_read_compaction(SkepTxn *txn, int64_t id) {
    return parse_first(
        txn, skep_txn_run(txn, FROM_QUEUE " WHERE CQ_ID = %ld UNION ALL " FROM_HISTORY " WHERE CC_ID = %ld",
                          id, id));
}

static const SkepCompaction *lock_queued(SkepTxn *txn, int64_t id, SkepCompactionState state) {
    const SkepCompaction *found =
        parse_first(txn, skep_txn_lock_rows(txn, FROM_QUEUE " WHERE CQ_ID = %ld", id));
    return found && found->state == state ? found : NULL;
}

/* Requests */

/* The mutex under which Hive looks for a partition's request and adds one. */
static void lock_scheduler(SkepTxn *txn) {
    if (skep_txn_is_shared(txn))
        skep_txn_run(txn, "INSERT INTO AUX_TABLE (MT_KEY1, MT_KEY2) VALUES ('CompactionScheduler', 0) "
                          "ON DUPLICATE KEY UPDATE MT_KEY2 = 0");
}

/* As Hive names a thread: its host, a hyphen, and no other. */
static const char *process_name(SkepTxn *txn, bool is_manual) {
    return is_manual ? skep_arena_printf(txn->arena, "%s-manual", g_get_host_name())
                     : skep_arena_printf(txn->arena, "%s-%d", g_get_host_name(), getpid());
}

const SkepCompaction *skep_request_compaction(SkepTxn *txn, const SkepCompaction *request, bool is_manual) {
    lock_scheduler(txn);
    int64_t id = skep_rows_integer(skep_txn_lock_rows(txn, "SELECT NCQ_NEXT FROM NEXT_COMPACTION_QUEUE_ID"));
    const SkepCompaction *found = parse_first(
        txn, skep_txn_run(txn, with_nulls(txn, FROM_QUEUE " WHERE CQ_STATE IN ('i', 'w') AND " IS_AT("CQ_")),
                          NAMES_OF(request->place)));
    if (found && request->type == SKEP_COMPACTION_MAJOR)
        skep_txn_run(txn,
                     "UPDATE COMPACTION_QUEUE SET CQ_TYPE = 'a' WHERE CQ_ID = %ld AND CQ_STATE = 'i' AND "
                     "CQ_TYPE = 'i'",
                     found->id);
    if (found)
        return skep_read_compaction(txn, found->id);
    skep_txn_run(txn, "UPDATE NEXT_COMPACTION_QUEUE_ID SET NCQ_NEXT = %ld", id + 1);
    skep_txn_run(
        txn,
        "INSERT INTO COMPACTION_QUEUE (CQ_ID, CQ_DATABASE, CQ_TABLE, CQ_PARTITION, CQ_STATE, CQ_TYPE, "
        "CQ_INITIATOR_ID, CQ_INITIATOR_VERSION, CQ_ENQUEUE_TIME) "
        "VALUES (%ld, %s, %s, %s, 'i', %s, %s, '" VERSION "', %ld)",
        id, request->place.database, request->place.table, request->place.partition,
        SKEP_LETTER(request->type), process_name(txn, is_manual), skep_now_millis());
    return skep_read_compaction(txn, id);
}

/* Working */

const SkepCompaction *skep_claim_compaction(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid,
                                            int64_t highest_write_id) {
    if (!lock_queued(txn, id, SKEP_COMPACTION_INITIATED))
        return NULL;
    skep_txn_run(
        txn,
        "UPDATE COMPACTION_QUEUE SET CQ_STATE = 'w', CQ_WORKER_ID = %s, CQ_WORKER_VERSION = '" VERSION
        "', CQ_RUN_AS = %s, CQ_START = %ld, CQ_TXN_ID = %ld, CQ_HIGHEST_WRITE_ID = %ld WHERE CQ_ID = %ld",
        process_name(txn, false), g_get_user_name(), skep_now_millis(), acid->id, highest_write_id, id);
    skep_txn_run(txn, "UPDATE TXN_COMPONENTS SET TC_WRITEID = %ld WHERE TC_TXNID = %ld", highest_write_id,
                 acid->id);
    return lock_queued(txn, id, SKEP_COMPACTION_WORKING);
}

bool skep_holds_compaction(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid) {
    const SkepCompaction *found = lock_queued(txn, id, SKEP_COMPACTION_WORKING);
    return found && found->txn_id == acid->id;
}

void skep_mark_compacted(SkepTxn *txn, int64_t id, const SkepAcidTxn *acid) {
    skep_txn_run(
        txn,
        "UPDATE COMPACTION_QUEUE SET CQ_STATE = 'r', CQ_NEXT_TXN_ID = %ld, CQ_COMMIT_TIME = %ld WHERE "
        "CQ_ID = %ld",
        acid->commit_id, skep_now_millis(), id);
}

void skep_requeue_compaction(SkepTxn *txn, int64_t id) {
    skep_txn_run(txn,
                 "UPDATE COMPACTION_QUEUE SET CQ_STATE = 'i', CQ_WORKER_ID = NULL, CQ_WORKER_VERSION = NULL, "
                 "CQ_START = NULL, CQ_TXN_ID = NULL WHERE CQ_ID = %ld AND CQ_STATE = 'w'",
                 id);
}

static bool is_abandoned(SkepTxn *txn, const SkepCompaction *compaction) {
    bool is_skeps = g_strcmp0(compaction->worker_version, VERSION) == 0;
    return (is_skeps || compaction->started < skep_now_millis() - HIVE_WORKER_TIMEOUT_MILLIS) &&
           !skep_txn_run(txn, "SELECT 1 FROM TXNS WHERE TXN_ID = %ld AND TXN_STATE = 'o'", compaction->txn_id)
                .n_rows;
}

bool skep_requeue_abandoned(SkepCatalog *catalog, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);

    skep_abort_abandoned(&txn, skep_now_millis());
    SkepCompactionList working = skep_read_queue(&txn, SKEP_COMPACTION_WORKING);
    for (uint32_t i = 0; i < working.n_compactions; i++)
        if (is_abandoned(&txn, &working.compactions[i]))
            skep_requeue_compaction(&txn, working.compactions[i].id);
    return skep_txn_end(&txn, error);
}

/* History */

static void forget_old_history(SkepTxn *txn, SkepPlace place, SkepCompactionState state) {
    SkepRows ids =
        skep_txn_run(txn,
                     with_nulls(txn, "SELECT CC_ID FROM COMPLETED_COMPACTIONS WHERE CC_STATE = %s AND " IS_AT(
                                         "CC_") " ORDER BY 1 DESC"),
                     SKEP_LETTER(state), NAMES_OF(place));
    for (uint32_t i = N_KEPT_PER_STATE; i < ids.n_rows; i++)
        skep_txn_run(txn, "DELETE FROM COMPLETED_COMPACTIONS WHERE CC_ID = %ld",
                     skep_cell_integer(ids.cells[i]));
}

bool skep_finish_compaction(SkepTxn *txn, const SkepCompaction *compaction, SkepCompactionState state,
                            const char *error) {
    const SkepCompaction *now = lock_queued(txn, compaction->id, compaction->state);
    if (!now)
        return false;
    g_autofree char *latin = error ? g_str_to_ascii(error, "C") : NULL;
    skep_txn_run(txn,
                 "INSERT INTO COMPLETED_COMPACTIONS (" COLUMNS(
                     "CC_") ", CC_STATE, CC_ERROR_MESSAGE, CC_END) "
                            "SELECT " COLUMNS("CQ_") ", %s, %s, %ld FROM COMPACTION_QUEUE WHERE CQ_ID = %ld",
                 SKEP_LETTER(state), latin, skep_now_millis(), now->id);
    skep_txn_run(txn, "DELETE FROM COMPACTION_QUEUE WHERE CQ_ID = %ld", now->id);
    forget_old_history(txn, now->place, state);
    if (state == SKEP_COMPACTION_SUCCEEDED)
        skep_txn_run(
            txn,
            with_nulls(txn,
                       "DELETE FROM COMPLETED_TXN_COMPONENTS WHERE CTC_WRITEID <= %ld AND " IS_AT("CTC_")),
            now->highest_write_id, NAMES_OF(now->place));
    return true;
}

/* What to compact and to clean */

SkepPlaceList skep_read_written_places(SkepTxn *txn, int64_t *since) {
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT DISTINCT CTC_DATABASE, CTC_TABLE, CTC_PARTITION FROM "
                                 "COMPLETED_TXN_COMPONENTS WHERE CTC_TXNID >= %ld AND CTC_TABLE IS NOT NULL "
                                 "ORDER BY 1, 2, 3",
                                 *since);
    SkepPlaceList list = {rows.n_rows, skep_arena_new0(txn->arena, SkepPlace, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++)
        list.places[i] = (SkepPlace){skep_row(rows, i)[0], skep_row(rows, i)[1], skep_row(rows, i)[2]};
    *since = skep_read_valid_txns(txn).min_open;
    return list;
}

void skep_thin_written_places(SkepTxn *txn) {
    SkepRows rows = skep_txn_run(txn, "SELECT CTC_DATABASE, CTC_TABLE, CTC_PARTITION, CTC_UPDATE_DELETE, "
                                      "max(CTC_WRITEID) FROM COMPLETED_TXN_COMPONENTS GROUP BY 1, 2, 3, 4 "
                                      "HAVING min(CTC_WRITEID) < max(CTC_WRITEID)");
    const char *older = with_nulls(
        txn,
        "DELETE FROM COMPLETED_TXN_COMPONENTS WHERE CTC_UPDATE_DELETE = %s AND CTC_WRITEID < %ld AND " IS_AT(
            "CTC_"));
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        skep_txn_run(txn, older, cells[3], skep_cell_integer(cells[4]), cells[0], cells[1], cells[2]);
    }
}

SkepAbortedWrites skep_read_aborted_writes(SkepTxn *txn, int64_t age_millis) {
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT DISTINCT TC_DATABASE, TC_TABLE, TC_PARTITION, TXN_ID FROM TXNS JOIN "
                     "TXN_COMPONENTS ON TC_TXNID = TXN_ID WHERE TXN_STATE = 'a' AND TC_TABLE IS NOT "
                     "NULL AND (TXN_AGENT_INFO LIKE %s OR TXN_LAST_HEARTBEAT < %ld) ORDER BY 1, 2, 3",
                     VERSION " %", skep_now_millis() - age_millis);
    SkepAbortedWrite *writes = skep_arena_new0(txn->arena, SkepAbortedWrite, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **cells = skep_row(rows, i);
        writes[i] = (SkepAbortedWrite){skep_cell_integer(cells[3]), {cells[0], cells[1], cells[2]}};
    }
    return (SkepAbortedWrites){rows.n_rows, writes};
}

void skep_forget_aborted_write(SkepTxn *txn, const SkepAbortedWrite *write) {
    skep_txn_run(txn, with_nulls(txn, "DELETE FROM TXN_COMPONENTS WHERE TC_TXNID = %ld AND " IS_AT("TC_")),
                 write->txn_id, NAMES_OF(write->place));
}
