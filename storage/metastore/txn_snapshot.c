/* Which transactions and write ids a reader counts. */
#include "storage/metastore/txn_rows.h"

/* The place of the first invalid id that is not below `id`. */
static uint32_t lower_bound(const SkepValidIds *ids, int64_t id) {
    uint32_t low = 0, high = ids->n_invalid;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ids->invalid[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t skep_ids_count_valid(const SkepValidIds *ids, int64_t first, int64_t last) {
    last = MIN(last, ids->high);
    return first > last ? 0 : last - first + 1 - (lower_bound(ids, last + 1) - lower_bound(ids, first));
}

bool skep_ids_valid(const SkepValidIds *ids, int64_t id) {
    return skep_ids_count_valid(ids, id, id) > 0;
}

bool skep_ids_aborted(const SkepValidIds *ids, int64_t id) {
    uint32_t place = lower_bound(ids, id);
    return place < ids->n_invalid && ids->invalid[place] == id && ids->aborted[place];
}

static SkepValidIds ids_new(int64_t high, uint32_t capacity, SkepArena *arena) {
    return (SkepValidIds){.high = high,
                          .min_open = high + 1,
                          .invalid = skep_arena_new0(arena, int64_t, capacity),
                          .aborted = skep_arena_new0(arena, bool, capacity)};
}

static void add_invalid(SkepValidIds *ids, int64_t id, bool aborted) {
    ids->aborted[ids->n_invalid] = aborted;
    ids->invalid[ids->n_invalid++] = id;
    if (!aborted)
        ids->min_open = MIN(ids->min_open, id);
}

int64_t skep_read_highest_txn(SkepTxn *txn) {
    return skep_rows_integer(skep_txn_run(txn, txn->catalog->hive_version < 40
                                                   ? "SELECT NTXN_NEXT - 1 FROM NEXT_TXN_ID"
                                                   : "SELECT max(TXN_ID) FROM TXNS"));
}

/* Hive inserts its rows side by side, so an id below the highest may be missing and yet about to open. It has
 * no write id then, and would have to compact a partition before this reader lists it. */
SkepValidIds skep_read_valid_txns(SkepTxn *txn) {
    SkepRows rows = skep_txn_run(txn, "SELECT TXN_ID, TXN_STATE FROM TXNS WHERE TXN_STATE <> 'c' ORDER BY 1");
    SkepValidIds ids = ids_new(skep_read_highest_txn(txn), rows.n_rows, txn->arena);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        add_invalid(&ids, skep_cell_integer(skep_row(rows, i)[0]), *skep_row(rows, i)[1] == 'a');
    return ids;
}

static SkepValidIds read_valid_writes(SkepTxn *txn, const SkepValidIds *txns, const char *database,
                                      const char *table) {
    int64_t high = skep_rows_integer(
        skep_txn_run(txn, "SELECT NWI_NEXT - 1 FROM NEXT_WRITE_ID WHERE NWI_DATABASE = %s AND NWI_TABLE = %s",
                     database, table));
    /* A write id that has no row any more was committed, or has no files. */
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT T2W_WRITEID, T2W_TXNID FROM TXN_TO_WRITE_ID WHERE T2W_DATABASE = %s "
                     "AND T2W_TABLE = %s AND T2W_TXNID >= %ld ORDER BY 1",
                     database, table, MIN(txns->n_invalid ? txns->invalid[0] : INT64_MAX, txns->high + 1));
    SkepValidIds writes = ids_new(high, rows.n_rows, txn->arena);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        int64_t writer = skep_cell_integer(skep_row(rows, i)[1]);
        if (!skep_ids_valid(txns, writer))
            add_invalid(&writes, skep_cell_integer(skep_row(rows, i)[0]), skep_ids_aborted(txns, writer));
    }
    return writes;
}

SkepSnapshot skep_read_snapshot(SkepTxn *txn, const SkepAcidTxn *own, const SkepTable *table) {
    bool is_own = own && own->id && own->catalog == txn->catalog;
    SkepValidIds txns = is_own && own->n_targets ? own->txns : skep_read_valid_txns(txn);
    txns.invalid = skep_arena_copy(txn->arena, txns.invalid, txns.n_invalid * sizeof *txns.invalid);
    txns.aborted = skep_arena_copy(txn->arena, txns.aborted, txns.n_invalid * sizeof *txns.aborted);
    return (SkepSnapshot){read_valid_writes(txn, &txns, table->database, table->name), txns};
}

SkepSnapshot skep_read_oldest_snapshot(SkepTxn *txn, const SkepTable *table) {
    SkepValidIds txns = skep_read_valid_txns(txn);
    txns.min_open = skep_read_cleaning_bound(txn);
    txns.high = txns.min_open - 1;
    return (SkepSnapshot){read_valid_writes(txn, &txns, table->database, table->name), txns};
}

int64_t skep_read_cleaning_bound(SkepTxn *txn) {
    SkepRows seen = skep_txn_run(txn, "SELECT MHL_MIN_OPEN_TXNID FROM MIN_HISTORY_LEVEL ORDER BY 1 LIMIT 1");
    int64_t min_open = skep_read_valid_txns(txn).min_open;
    return seen.n_rows ? MIN(min_open, skep_rows_integer(seen)) : min_open;
}
