/* The rows that tie indexes and materialized views to their sources. */
#include "storage/metastore/derived.h"

#include "storage/metastore/records.h"

#define RECORD_PIECE_BYTES ((size_t)1 << 20)
#define MANY_RECORDS 32 /* reading all of a table's is then quicker than looking for each */
#define OF_VIEW "CAT_NAME = 'hive' AND DB_NAME = %s AND TBL_NAME = %s"

void skep_need_derived_tables(SkepTxn *txn) {
    if (!txn->catalog->has_derived)
        skep_txn_fail(txn, SKEP_ERROR_METASTORE,
                      "The metastore database lacks the tables for indexes and materialized views: run "
                      "`skep metastore init`, and restart the server");
}

static void delete_view_sources(SkepTxn *txn, const SkepTable *view) {
    skep_txn_run(txn,
                 "DELETE FROM MV_TABLES_USED WHERE MV_CREATION_METADATA_ID IN "
                 "(SELECT MV_CREATION_METADATA_ID FROM MV_CREATION_METADATA WHERE " OF_VIEW ")",
                 view->database, view->name);
    skep_txn_run(txn, "DELETE FROM MV_CREATION_METADATA WHERE " OF_VIEW, view->database, view->name);
}

void skep_delete_derivation(SkepTxn *txn, const SkepTable *table) {
    if (table->kind == SKEP_TABLE_MATERIALIZED_VIEW)
        delete_view_sources(txn, table);
    if (!txn->catalog->has_derived)
        return;
    skep_txn_run(txn, "DELETE FROM SKEP_INDEXES WHERE TBL_ID = %ld OR INDEX_TBL_ID = %ld", table->id,
                 table->id);
    skep_store_build_record(txn, table, NULL, NULL);
}

void skep_rename_derivation(SkepTxn *txn, const SkepTable *table, const char *database, const char *name) {
    if (table->kind == SKEP_TABLE_MATERIALIZED_VIEW)
        skep_txn_run(txn, "UPDATE MV_CREATION_METADATA SET DB_NAME = %s, TBL_NAME = %s WHERE " OF_VIEW,
                     database, name, table->database, table->name);
}

/* Indexes */

SkepIndexList skep_read_indexes(SkepTxn *txn, const SkepTable *table) {
    SkepIndexList list = {0};
    if (!txn->catalog->has_derived)
        return list;
    SkepRows rows = skep_txn_run(txn,
                                 "SELECT I.INDEX_NAME, I.IS_BITMAP, D.NAME, T.TBL_NAME FROM SKEP_INDEXES I "
                                 "JOIN TBLS T ON T.TBL_ID = I.INDEX_TBL_ID JOIN DBS D ON D.DB_ID = T.DB_ID "
                                 "WHERE I.TBL_ID = %ld ORDER BY 1",
                                 table->id);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        SkepIndex index = {row[0], skep_cell_integer(row[1]), skep_read_table(txn, row[2], row[3])};
        if (index.table)
            skep_arena_append(txn->arena, list.indexes, list.n_indexes, index);
    }
    return list;
}

bool skep_catalog_indexes(SkepCatalog *catalog, const SkepTable *table, SkepArena *arena, SkepIndexList *out,
                          GError **error) {
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    *out = skep_read_indexes(&txn, table);
    return skep_txn_end(&txn, error);
}

const SkepTable *skep_read_indexed_table(SkepTxn *txn, const SkepTable *index_table) {
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT D.NAME, T.TBL_NAME FROM SKEP_INDEXES I JOIN TBLS T ON T.TBL_ID = I.TBL_ID "
                     "JOIN DBS D ON D.DB_ID = T.DB_ID WHERE I.INDEX_TBL_ID = %ld",
                     index_table->id);
    return rows.n_rows ? skep_read_table(txn, rows.cells[0], rows.cells[1]) : NULL;
}

void skep_insert_index(SkepTxn *txn, const SkepTable *table, const SkepIndex *index) {
    skep_need_derived_tables(txn);
    SkepIndexList list = skep_read_indexes(txn, table);
    for (uint32_t i = 0; i < list.n_indexes; i++)
        if (g_str_equal(list.indexes[i].name, index->name))
            skep_txn_fail(txn, SKEP_ERROR_TABLE_EXISTS, "Index %s already exists on table %s.%s", index->name,
                          table->database, table->name);
    /* Hive may have dropped the table of an earlier one. */
    skep_txn_run(txn,
                 "REPLACE INTO SKEP_INDEXES (TBL_ID, INDEX_NAME, INDEX_TBL_ID, IS_BITMAP) "
                 "VALUES (%ld, %s, %ld, %d)",
                 table->id, index->name, index->table->id, index->is_bitmap);
}

/* Materialized views */

static void add_view(SkepTxn *txn, SkepTableList *list, const char *const *row) {
    SkepTableSummary view = {.database = row[0], .name = row[1], .kind = SKEP_TABLE_MATERIALIZED_VIEW};
    skep_arena_append(txn->arena, list->tables, list->n_tables, view);
}

#define VIEWS_BY_SOURCE                                                                                      \
    "FROM MV_TABLES_USED U JOIN MV_CREATION_METADATA M ON M.MV_CREATION_METADATA_ID = "                      \
    "U.MV_CREATION_METADATA_ID JOIN DBS D ON D.NAME = M.DB_NAME AND D.CTLG_NAME = M.CAT_NAME "               \
    "JOIN TBLS T ON T.DB_ID = D.DB_ID AND T.TBL_NAME = M.TBL_NAME "

SkepTableList skep_read_views_over(SkepTxn *txn, const SkepTable *table) {
    SkepRows rows = skep_txn_run(
        txn, "SELECT D.NAME, T.TBL_NAME " VIEWS_BY_SOURCE "WHERE U.TBL_ID = %ld ORDER BY 1, 2", table->id);
    SkepTableList list = {0};
    for (uint32_t i = 0; i < rows.n_rows; i++)
        add_view(txn, &list, skep_row(rows, i));
    return list;
}

SkepTableList skep_read_rewritable_views(SkepTxn *txn, uint32_t n_tables, const SkepTable *const *tables) {
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    SkepTableList list = {0};
    for (uint32_t t = 0; t < n_tables; t++) {
        SkepRows rows = skep_txn_run(txn,
                                     "SELECT D.NAME, T.TBL_NAME, T.TBL_ID, (SELECT count(*) FROM "
                                     "MV_TABLES_USED A WHERE A.MV_CREATION_METADATA_ID = "
                                     "U.MV_CREATION_METADATA_ID) " VIEWS_BY_SOURCE
                                     "WHERE U.TBL_ID = %ld AND T.IS_REWRITE_ENABLED = 1 ORDER BY 1, 2",
                                     tables[t]->id);
        for (uint32_t i = 0; i < rows.n_rows; i++) {
            const char **row = skep_row(rows, i);
            int64_t *n_found = g_hash_table_lookup(counts, row[2]);
            if (!n_found)
                g_hash_table_insert(counts, (char *)row[2],
                                    n_found = skep_arena_new0(txn->arena, int64_t, 1));
            if (++*n_found == skep_cell_integer(row[3]))
                add_view(txn, &list, row);
        }
    }
    return list;
}

void skep_store_view_sources(SkepTxn *txn, const SkepTable *view, uint32_t n_sources,
                             const SkepTable *const *sources) {
    delete_view_sources(txn, view);
    int64_t id = skep_next_id(txn, "MCreationMetadata", "MV_CREATION_METADATA", "MV_CREATION_METADATA_ID");
    skep_txn_run(txn,
                 "INSERT INTO MV_CREATION_METADATA (MV_CREATION_METADATA_ID, CAT_NAME, DB_NAME, TBL_NAME, "
                 "MATERIALIZATION_TIME) VALUES (%ld, 'hive', %s, %s, %ld)",
                 id, view->database, view->name, g_get_real_time() / G_TIME_SPAN_MILLISECOND);
    for (uint32_t i = 0; i < n_sources; i++)
        if (skep_reread_table(txn, sources[i]))
            skep_txn_run(txn,
                         "INSERT INTO MV_TABLES_USED (MV_CREATION_METADATA_ID, TBL_ID) VALUES (%ld, %ld)", id,
                         sources[i]->id);
}

void skep_store_rewrite_enabled(SkepTxn *txn, const SkepTable *view, bool is_enabled) {
    skep_txn_run(txn, "UPDATE TBLS SET IS_REWRITE_ENABLED = %d WHERE TBL_ID = %ld", is_enabled, view->id);
}

/* Build records. A partition's name may be too long for a key, so its digest stands for it. */

static const char *record_key(SkepTxn *txn, const char *name) {
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return skep_arena_strdup(txn->arena, key);
}

/* The rows have a key and a piece, in order. */
static void join_pieces(SkepTxn *txn, SkepRows rows, GHashTable *records) {
    g_autoptr(GString) record = g_string_new(NULL);
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        g_string_append(record, row[1]);
        if (i + 1 < rows.n_rows && g_str_equal(row[0], skep_row(rows, i + 1)[0]))
            continue;
        g_hash_table_insert(records, (char *)row[0], skep_arena_strdup(txn->arena, record->str));
        g_string_truncate(record, 0);
    }
}

const char **skep_read_build_records(SkepTxn *txn, const SkepTable *table, SkepNameList names) {
#define RECORDS "SELECT BUILD_KEY, PIECE FROM SKEP_BUILDS WHERE TBL_ID = %ld "
    g_autoptr(GHashTable) records = g_hash_table_new(g_str_hash, g_str_equal);
    const char **found = skep_arena_new0(txn->arena, const char *, names.n_names);
    if (!txn->catalog->has_derived)
        return found;
    if (names.n_names > MANY_RECORDS)
        join_pieces(txn, skep_txn_run(txn, RECORDS "ORDER BY BUILD_KEY, INTEGER_IDX", table->id), records);
    for (uint32_t i = 0; i < names.n_names; i++) {
        const char *key = record_key(txn, names.names[i]);
        if (names.n_names <= MANY_RECORDS)
            join_pieces(txn,
                        skep_txn_run(txn, RECORDS "AND BUILD_KEY = %s ORDER BY INTEGER_IDX", table->id, key),
                        records);
        found[i] = g_hash_table_lookup(records, key);
    }
    return found;
}

void skep_store_build_record(SkepTxn *txn, const SkepTable *table, const char *name, const char *record) {
    skep_need_derived_tables(txn);
    if (!name) {
        skep_txn_run(txn, "DELETE FROM SKEP_BUILDS WHERE TBL_ID = %ld", table->id);
        return;
    }
    const char *key = record_key(txn, name);
    skep_txn_run(txn, "DELETE FROM SKEP_BUILDS WHERE TBL_ID = %ld AND BUILD_KEY = %s", table->id, key);
    size_t length = record ? strlen(record) : 0;
    for (size_t at = 0; at < length; at += RECORD_PIECE_BYTES) {
        g_autofree char *piece = g_strndup(record + at, MIN(length - at, RECORD_PIECE_BYTES));
        skep_txn_run(
            txn, "INSERT INTO SKEP_BUILDS (TBL_ID, BUILD_KEY, INTEGER_IDX, PIECE) VALUES (%ld, %s, %u, %s)",
            table->id, key, (uint32_t)(at / RECORD_PIECE_BYTES), piece);
    }
}
