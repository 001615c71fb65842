/* SKEWED BY, in the SKEWED_* tables. A value is a list of strings with an id. As in Hive, the values and the
 * keys of the map to locations are separate lists, which match by their strings. */
#include "storage/metastore/records.h"

/* Equal only for equal lists. */
static const char *value_key(const SkepSkew *skew, const char *const *texts, SkepArena *arena) {
    const char *key = "";
    for (uint32_t i = 0; i < skew->columns.n_names; i++)
        key = skep_arena_printf(arena, "%s%zu:%s", key, strlen(texts[i]), texts[i]);
    return key;
}

/* From rows of a list's id, one of its strings and a location. Lists of another length are left out. */
static SkepSkewedValue *gather_values(SkepTxn *txn, SkepRows rows, uint32_t n_columns, uint32_t *n_values) {
    SkepSkewedValue *values = skep_arena_new0(txn->arena, SkepSkewedValue, rows.n_rows);
    const char **texts = skep_arena_new0(txn->arena, const char *, rows.n_rows);
    *n_values = 0;
    for (uint32_t start = 0, end = 0; start < rows.n_rows; start = end) {
        for (; end < rows.n_rows && g_str_equal(skep_row(rows, end)[0], skep_row(rows, start)[0]); end++)
            texts[end] = skep_row(rows, end)[1] ? skep_row(rows, end)[1] : "";
        if (end - start == n_columns)
            values[(*n_values)++] = (SkepSkewedValue){texts + start, skep_row(rows, start)[2]};
    }
    return values;
}

const SkepSkew *skep_read_skew(SkepTxn *txn, int64_t storage_id) {
    SkepRows names = skep_txn_run(
        txn, "SELECT SKEWED_COL_NAME FROM SKEWED_COL_NAMES WHERE SD_ID = %ld ORDER BY INTEGER_IDX",
        storage_id);
    if (!names.n_rows)
        return NULL;
    SkepSkew *skew = skep_arena_new0(txn->arena, SkepSkew, 1);
    skew->columns = (SkepNameList){names.n_rows, names.cells};
    skew->as_directories = skep_rows_integer(
        skep_txn_run(txn, "SELECT IS_STOREDASSUBDIRECTORIES + 0 FROM SDS WHERE SD_ID = %ld", storage_id));
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT V.INTEGER_IDX, L.STRING_LIST_VALUE, NULL FROM SKEWED_VALUES V JOIN "
                                 "SKEWED_STRING_LIST_VALUES L ON L.STRING_LIST_ID = V.STRING_LIST_ID_EID "
                                 "WHERE V.SD_ID_OID = %ld ORDER BY V.INTEGER_IDX, L.INTEGER_IDX",
                                 storage_id);
    SkepSkewedValue *values = gather_values(txn, rows, names.n_rows, &skew->n_values);
    skew->values = values;

    rows =
        skep_txn_run(txn,
                     "SELECT L.STRING_LIST_ID, L.STRING_LIST_VALUE, M.LOCATION FROM SKEWED_COL_VALUE_LOC_MAP "
                     "M JOIN SKEWED_STRING_LIST_VALUES L ON L.STRING_LIST_ID = M.STRING_LIST_ID_KID "
                     "WHERE M.SD_ID = %ld ORDER BY L.STRING_LIST_ID, L.INTEGER_IDX",
                     storage_id);
    uint32_t n_located;
    const SkepSkewedValue *located = gather_values(txn, rows, names.n_rows, &n_located);
    g_autoptr(GHashTable) locations = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < n_located; i++)
        g_hash_table_insert(locations, (char *)value_key(skew, located[i].texts, txn->arena),
                            (char *)located[i].location);
    for (uint32_t i = 0; n_located && i < skew->n_values; i++)
        values[i].location = g_hash_table_lookup(locations, value_key(skew, values[i].texts, txn->arena));
    return skew;
}

const SkepSkew *skep_skew_without_locations(const SkepSkew *skew, SkepArena *arena) {
    if (!skew)
        return NULL;
    SkepSkew *copy = skep_arena_copy(arena, skew, sizeof *skew);
    SkepSkewedValue *values = skep_arena_new0(arena, SkepSkewedValue, skew->n_values);
    for (uint32_t i = 0; i < skew->n_values; i++)
        values[i].texts = skew->values[i].texts;
    copy->values = values;
    return copy;
}

static int64_t insert_list(SkepTxn *txn, const SkepSkew *skew, uint32_t value) {
    int64_t id = skep_next_id(txn, "MStringList", "SKEWED_STRING_LIST", "STRING_LIST_ID");
    skep_txn_run(txn, "INSERT INTO SKEWED_STRING_LIST (STRING_LIST_ID) VALUES (%ld)", id);
    for (uint32_t i = 0; i < skew->columns.n_names; i++)
        skep_txn_run(txn,
                     "INSERT INTO SKEWED_STRING_LIST_VALUES (STRING_LIST_ID, INTEGER_IDX, STRING_LIST_VALUE) "
                     "VALUES (%ld, %u, %s)",
                     id, i, skew->values[value].texts[i]);
    return id;
}

static void insert_locations(SkepTxn *txn, int64_t storage_id, const SkepSkew *skew) {
    for (uint32_t i = 0; i < skew->n_values; i++)
        if (skew->values[i].location)
            skep_txn_run(txn,
                         "INSERT INTO SKEWED_COL_VALUE_LOC_MAP (SD_ID, STRING_LIST_ID_KID, LOCATION) "
                         "VALUES (%ld, %ld, %s)",
                         storage_id, insert_list(txn, skew, i), skew->values[i].location);
}

void skep_insert_skew(SkepTxn *txn, int64_t storage_id, const SkepSkew *skew) {
    if (!skew)
        return;
    if (skew->as_directories)
        skep_txn_run(txn, "UPDATE SDS SET IS_STOREDASSUBDIRECTORIES = 1 WHERE SD_ID = %ld", storage_id);
    for (uint32_t i = 0; i < skew->columns.n_names; i++)
        skep_txn_run(
            txn, "INSERT INTO SKEWED_COL_NAMES (SD_ID, INTEGER_IDX, SKEWED_COL_NAME) VALUES (%ld, %u, %s)",
            storage_id, i, skew->columns.names[i]);
    for (uint32_t i = 0; i < skew->n_values; i++)
        skep_txn_run(txn,
                     "INSERT INTO SKEWED_VALUES (SD_ID_OID, INTEGER_IDX, STRING_LIST_ID_EID) "
                     "VALUES (%ld, %u, %ld)",
                     storage_id, i, insert_list(txn, skew, i));
    insert_locations(txn, storage_id, skew);
}

/* The rows of `table` for that storage, and the lists that they name. */
static void delete_lists(SkepTxn *txn, const char *table, const char *storage_column, const char *list_column,
                         int64_t storage_id) {
    g_autofree char *find =
        g_strdup_printf("SELECT %s FROM %s WHERE %s = %%ld", list_column, table, storage_column);
    SkepRows lists = skep_txn_run(txn, find, storage_id);
    if (!lists.n_rows)
        return;
    g_autofree char *remove = g_strdup_printf("DELETE FROM %s WHERE %s = %%ld", table, storage_column);
    skep_txn_run(txn, remove, storage_id);
    for (uint32_t i = 0; i < lists.n_rows; i++) {
        int64_t id = skep_cell_integer(lists.cells[i]);
        skep_txn_run(txn, "DELETE FROM SKEWED_STRING_LIST_VALUES WHERE STRING_LIST_ID = %ld", id);
        skep_txn_run(txn, "DELETE FROM SKEWED_STRING_LIST WHERE STRING_LIST_ID = %ld", id);
    }
}

static void delete_locations(SkepTxn *txn, int64_t storage_id) {
    delete_lists(txn, "SKEWED_COL_VALUE_LOC_MAP", "SD_ID", "STRING_LIST_ID_KID", storage_id);
}

void skep_delete_skew(SkepTxn *txn, int64_t storage_id) {
    delete_locations(txn, storage_id);
    delete_lists(txn, "SKEWED_VALUES", "SD_ID_OID", "STRING_LIST_ID_EID", storage_id);
    skep_txn_run(txn, "DELETE FROM SKEWED_COL_NAMES WHERE SD_ID = %ld", storage_id);
    skep_txn_run(
        txn,
        "UPDATE SDS SET IS_STOREDASSUBDIRECTORIES = 0 WHERE SD_ID = %ld AND IS_STOREDASSUBDIRECTORIES = 1",
        storage_id);
}

void skep_store_skewed_locations(SkepTxn *txn, int64_t storage_id, const SkepSkew *skew) {
    delete_locations(txn, storage_id);
    insert_locations(txn, storage_id, skew);
}
