/* Reading databases and tables. */
#include "storage/metastore/records.h"

const SkepParameterTable skep_database_parameters = {"DATABASE_PARAMS", "DB_ID"},
                         skep_table_parameters = {"TABLE_PARAMS", "TBL_ID"},
                         skep_partition_parameters = {"PARTITION_PARAMS", "PART_ID"},
                         skep_serde_parameters = {"SERDE_PARAMS", "SERDE_ID"};

static const char *const kind_names[] = {[SKEP_TABLE_MANAGED] = "MANAGED_TABLE",
                                         [SKEP_TABLE_EXTERNAL] = "EXTERNAL_TABLE",
                                         [SKEP_TABLE_VIEW] = "VIRTUAL_VIEW",
                                         [SKEP_TABLE_MATERIALIZED_VIEW] = "MATERIALIZED_VIEW"};

const char *skep_table_kind_name(SkepTableKind kind) {
    return kind_names[kind];
}

/* A kind that we do not know is taken for one whose files are not ours. */
static SkepTableKind parse_kind(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(kind_names); i++)
        if (g_strcmp0(name, kind_names[i]) == 0)
            return (SkepTableKind)i;
    return SKEP_TABLE_EXTERNAL;
}

/* Stored names are ASCII, and MySQL refuses to compare other text with them: it becomes NULL, which equals
 * nothing. */
static const char *stored_name(const char *name, SkepArena *arena) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_str_is_ascii(name) ? skep_arena_strdup(arena, lower) : NULL;
}

static SkepNameList first_column(SkepRows rows) {
    return (SkepNameList){.n_names = rows.n_rows, .names = rows.cells};
}

SkepProperties skep_read_parameters(SkepTxn *txn, const SkepParameterTable *where, int64_t id) {
    g_autofree char *sql = g_strdup_printf("SELECT PARAM_KEY, PARAM_VALUE FROM %s WHERE %s = %%ld",
                                           where->table, where->id_column);
    SkepRows rows = skep_txn_run(txn, sql, id);
    SkepProperty *items = skep_arena_new0(txn->arena, SkepProperty, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        items[i] = (SkepProperty){.key = skep_row(rows, i)[0], .value = skep_row(rows, i)[1]};
    SkepProperties properties = {0};
    skep_properties_merge(&properties, rows.n_rows, items, txn->arena);
    return properties;
}

SkepDatabase *skep_read_database(SkepTxn *txn, const char *name) {
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT DB_ID, NAME, DB_LOCATION_URI, `DESC`, OWNER_NAME, OWNER_TYPE FROM DBS "
                     "WHERE NAME = %s AND CTLG_NAME = 'hive'",
                     stored_name(name, txn->arena));
    if (!rows.n_rows)
        return NULL;
    SkepDatabase *database = skep_arena_new0(txn->arena, SkepDatabase, 1);
    *database = (SkepDatabase){.id = skep_rows_integer(rows),
                               .name = rows.cells[1],
                               .location = rows.cells[2],
                               .comment = rows.cells[3],
                               .owner = rows.cells[4],
                               .owner_type = rows.cells[5]};
    if (txn->catalog->hive_version >= 40) {
        rows = skep_txn_run(txn, "SELECT DB_MANAGED_LOCATION_URI FROM DBS WHERE DB_ID = %ld", database->id);
        database->managed_location = rows.n_rows ? rows.cells[0] : NULL;
    }
    database->parameters = skep_read_parameters(txn, &skep_database_parameters, database->id);
    return skep_txn_ok(txn) ? database : NULL;
}

SkepDatabase *skep_need_database(SkepTxn *txn, const char *name) {
    SkepDatabase *database = skep_read_database(txn, name);
    if (!database)
        skep_txn_fail(txn, SKEP_ERROR_NO_DATABASE, "Database does not exist: %s", name);
    return database;
}

SkepNameList skep_read_database_locations(SkepTxn *txn, int64_t except_id) {
    return first_column(skep_txn_run(txn, "SELECT DB_LOCATION_URI FROM DBS WHERE DB_ID <> %ld", except_id));
}

SkepStorage skep_parse_storage(const char **cells) {
    return (SkepStorage){.id = skep_cell_integer(cells[0]),
                         .serde_id = skep_cell_integer(cells[1]),
                         .columns_id = skep_cell_integer(cells[2]),
                         .location = cells[3],
                         .input_format = cells[4],
                         .output_format = cells[5],
                         .serde = cells[6],
                         .n_buckets = (int32_t)skep_cell_integer(cells[7])};
}

static void read_fields(SkepTxn *txn, SkepTable *table) {
    SkepRows columns = skep_txn_run(
        txn, "SELECT COLUMN_NAME, TYPE_NAME, COMMENT FROM COLUMNS_V2 WHERE CD_ID = %ld ORDER BY INTEGER_IDX",
        table->storage.columns_id);
    SkepRows keys = skep_txn_run(txn,
                                 "SELECT PKEY_NAME, PKEY_TYPE, PKEY_COMMENT FROM PARTITION_KEYS WHERE TBL_ID "
                                 "= %ld ORDER BY INTEGER_IDX",
                                 table->id);
    uint32_t n_all = columns.n_rows + keys.n_rows;
    SkepField *fields = skep_arena_new0(txn->arena, SkepField, n_all);
    const char **comments = skep_arena_new0(txn->arena, const char *, n_all);
    for (uint32_t i = 0; i < n_all && skep_txn_ok(txn); i++) {
        const char **row = i < columns.n_rows ? skep_row(columns, i) : skep_row(keys, i - columns.n_rows);
        fields[i] = (SkepField){.name = row[0], .type = skep_type_parse(row[1] ? row[1] : "", &txn->error)};
        comments[i] = row[2];
        g_prefix_error(&txn->error, "Column %s of %s.%s: ", row[0], table->database, table->name);
    }
    table->n_fields = columns.n_rows;
    table->n_partition_keys = keys.n_rows;
    table->fields = fields;
    table->declared_fields = NULL;
    table->comments = comments;
}

static void read_buckets(SkepTxn *txn, SkepTable *table) {
    int64_t id = table->storage.id;
    table->bucket_columns = first_column(skep_txn_run(
        txn, "SELECT BUCKET_COL_NAME FROM BUCKETING_COLS WHERE SD_ID = %ld ORDER BY INTEGER_IDX", id));
    SkepRows rows = skep_txn_run(
        txn, "SELECT COLUMN_NAME, `ORDER` FROM SORT_COLS WHERE SD_ID = %ld ORDER BY INTEGER_IDX", id);
    SkepSortColumn *columns = skep_arena_new0(txn->arena, SkepSortColumn, rows.n_rows);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        columns[i] = (SkepSortColumn){skep_row(rows, i)[0], !skep_cell_integer(skep_row(rows, i)[1])};
    table->n_sort_columns = rows.n_rows;
    table->sort_columns = columns;
}

/* `indexing` is two more columns. */
#define TABLE_BY_NAME(indexing)                                                                              \
    "SELECT T.TBL_ID, D.NAME, T.TBL_NAME, T.TBL_TYPE, T.OWNER, T.CREATE_TIME, T.VIEW_ORIGINAL_TEXT, "        \
    "T.VIEW_EXPANDED_TEXT, T.OWNER_TYPE, EXISTS (SELECT 1 FROM SKEWED_COL_NAMES K WHERE K.SD_ID = "          \
    "T.SD_ID), "                                                                                             \
    "EXISTS (SELECT 1 FROM KEY_CONSTRAINTS C WHERE C.PARENT_TBL_ID = T.TBL_ID OR C.CHILD_TBL_ID = "          \
    "T.TBL_ID), "                                                                                            \
    "T.IS_REWRITE_ENABLED = 1, EXISTS (SELECT 1 FROM MV_TABLES_USED U WHERE U.TBL_ID = T.TBL_ID), " indexing \
    ", " SKEP_STORAGE_COLUMNS " FROM DBS D JOIN TBLS T ON T.DB_ID = D.DB_ID "                                \
    "LEFT JOIN SDS S ON S.SD_ID = T.SD_ID " SKEP_JOIN_SERDE                                                  \
    " WHERE D.NAME = %s AND D.CTLG_NAME = 'hive' AND T.TBL_NAME = %s"
#define INDEXING                                                                                             \
    "EXISTS (SELECT 1 FROM SKEP_INDEXES I WHERE I.TBL_ID = T.TBL_ID), EXISTS (SELECT 1 FROM SKEP_INDEXES I " \
    "JOIN TBLS B ON B.TBL_ID = I.TBL_ID WHERE I.INDEX_TBL_ID = T.TBL_ID)"

SkepTable *skep_read_table(SkepTxn *txn, const char *database, const char *name) {
    SkepRows rows =
        skep_txn_run(txn, txn->catalog->has_derived ? TABLE_BY_NAME(INDEXING) : TABLE_BY_NAME("0, 0"),
                     stored_name(database, txn->arena), stored_name(name, txn->arena));
    if (!rows.n_rows)
        return NULL;
    SkepTable *table = skep_arena_new0(txn->arena, SkepTable, 1);
    *table = (SkepTable){.id = skep_rows_integer(rows),
                         .database = rows.cells[1],
                         .name = rows.cells[2],
                         .kind = parse_kind(rows.cells[3]),
                         .temporary = txn->catalog->shared,
                         .owner = rows.cells[4],
                         .is_owned_by_role = g_strcmp0(rows.cells[8], "ROLE") == 0,
                         .create_seconds = skep_cell_integer(rows.cells[5]),
                         .view_original_text = rows.cells[6],
                         .view_text = rows.cells[7],
                         .is_rewrite_enabled = skep_cell_integer(rows.cells[11]),
                         .has_views = skep_cell_integer(rows.cells[12]),
                         .has_indexes = skep_cell_integer(rows.cells[13]),
                         .is_index = skep_cell_integer(rows.cells[14]),
                         .storage = skep_parse_storage(rows.cells + 15)};
    read_fields(txn, table);
    table->parameters = skep_read_parameters(txn, &skep_table_parameters, table->id);
    table->storage.serde_parameters =
        skep_read_parameters(txn, &skep_serde_parameters, table->storage.serde_id);
    if (table->storage.n_buckets > 0)
        read_buckets(txn, table);
    if (skep_cell_integer(rows.cells[9]))
        table->storage.skew = skep_read_skew(txn, table->storage.id);
    /* A table whose schema cannot be had must still be found, to be mended or dropped. */
    if (skep_txn_ok(txn))
        skep_table_derive_fields(table, txn->arena, NULL);
    if (skep_cell_integer(rows.cells[10]))
        skep_read_constraints(txn, table);
    return skep_txn_ok(txn) ? table : NULL;
}

void skep_read_partition_details(SkepTxn *txn, const SkepTable *table, SkepPartitionList list) {
    for (SkepPartition *partition = list.partitions; partition < list.partitions + list.n_partitions;
         partition++) {
        SkepTable own = {.storage = partition->storage};
        if (table->storage.n_buckets > 0 && own.storage.n_buckets > 0)
            read_buckets(txn, &own);
        partition->bucket_columns = own.bucket_columns;
        partition->n_sort_columns = own.n_sort_columns;
        partition->sort_columns = own.sort_columns;
        if (table->storage.skew)
            partition->storage.skew = skep_read_skew(txn, partition->storage.id);
    }
}

SkepTable *skep_read_partition_as_table(SkepTxn *txn, const SkepTable *table,
                                        const SkepPartition *partition) {
    SkepTable *copy = skep_arena_copy(txn->arena, table, sizeof *table);
    copy->storage = partition->storage;
    bool has_same_serde = g_strcmp0(partition->storage.serde, table->storage.serde) == 0;
    /* As in Hive, the partitions of a table whose schema its format defines have that schema. */
    const SkepFormat *format =
        has_same_serde && table->storage.serde
            ? skep_format_by_classes(table->storage.input_format, table->storage.serde, NULL)
            : NULL;
    if (partition->storage.columns_id && !(format && format->derive_fields) &&
        (partition->storage.columns_id != table->storage.columns_id || !has_same_serde)) {
        read_fields(txn, copy);
        if (skep_txn_ok(txn))
            skep_table_derive_fields(copy, txn->arena, NULL);
    }
    if (!copy->storage.skew)
        copy->storage.skew = skep_read_skew(txn, copy->storage.id);
    if (partition->storage.n_buckets > 0 || table->storage.n_buckets > 0)
        read_buckets(txn, copy);
    return skep_txn_ok(txn) ? copy : NULL;
}

void skep_need_free_name(SkepTxn *txn, const char *database, const char *name) {
    if (skep_read_table(txn, database, name))
        skep_txn_fail(txn, SKEP_ERROR_TABLE_EXISTS, "Table already exists: %s.%s", database, name);
}

static void fail_as_gone(SkepTxn *txn, const SkepTable *table) {
    skep_txn_fail(txn, SKEP_ERROR_NO_TABLE,
                  "Table %s.%s was dropped, renamed or moved while the statement ran", table->database,
                  table->name);
}

SkepTable *skep_reread_table(SkepTxn *txn, const SkepTable *table) {
    SkepTable *now = skep_read_table(txn, table->database, table->name);
    if (now && now->id == table->id && g_strcmp0(now->storage.location, table->storage.location) == 0)
        return now;
    fail_as_gone(txn, table);
    return NULL;
}

int64_t skep_read_commit_number(SkepTxn *txn, const SkepTable *table) {
    SkepRows rows =
        skep_txn_run(txn,
                     "SELECT C.COMMIT_NUMBER, S.LOCATION FROM TBLS T JOIN SDS S ON S.SD_ID = T.SD_ID "
                     "LEFT JOIN SKEP_COMMITS C ON C.TBL_ID = T.TBL_ID WHERE T.TBL_ID = %ld",
                     table->id);
    if (!rows.n_rows || g_strcmp0(rows.cells[1], table->storage.location) != 0)
        fail_as_gone(txn, table);
    return skep_rows_integer(rows);
}

SkepTableList skep_read_tables(SkepTxn *txn, const char *database) {
#define TABLES                                                                                               \
    "SELECT D.NAME, T.TBL_NAME, C.PARAM_VALUE, T.TBL_TYPE FROM DBS D JOIN TBLS T ON T.DB_ID = D.DB_ID LEFT " \
    "JOIN TABLE_PARAMS C ON C.TBL_ID = T.TBL_ID AND C.PARAM_KEY = 'comment' WHERE D.CTLG_NAME = 'hive' "
    SkepRows rows =
        database ? skep_txn_run(txn, TABLES "AND D.NAME = %s ORDER BY 2", stored_name(database, txn->arena))
                 : skep_txn_run(txn, TABLES "ORDER BY 1, 2");
    SkepTableList list = {rows.n_rows, skep_arena_new0(txn->arena, SkepTableSummary, rows.n_rows)};
    for (uint32_t i = 0; i < rows.n_rows; i++) {
        const char **row = skep_row(rows, i);
        list.tables[i] = (SkepTableSummary){
            .database = row[0], .name = row[1], .comment = row[2], .kind = parse_kind(row[3])};
    }
    return list;
}

bool skep_catalog_databases(SkepCatalog *catalog, SkepArena *arena, SkepNameList *out, GError **error) {
    catalog = skep_catalog_holding(catalog, false);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    *out = first_column(skep_txn_run(&txn, "SELECT NAME FROM DBS WHERE CTLG_NAME = 'hive' ORDER BY 1"));
    return skep_txn_end(&txn, error);
}

bool skep_catalog_temporary_tables(SkepCatalog *catalog, SkepArena *arena, SkepTableList *out,
                                   GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    *out = catalog->shared ? skep_read_tables(&txn, NULL) : (SkepTableList){0};
    return skep_txn_end(&txn, error);
}

static int compare_summaries(const void *a, const void *b) {
    const SkepTableSummary *x = a, *y = b;
    int order = strcmp(x->database, y->database);
    return order ? order : strcmp(x->name, y->name);
}

bool skep_catalog_tables(SkepCatalog *catalog, const char *database, SkepArena *arena, SkepTableList *out,
                         GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepTableList own = *out = skep_read_tables(&txn, database), shared;
    if (!skep_txn_end(&txn, error))
        return false;
    if (!catalog->shared)
        return true;
    if (!skep_catalog_tables(catalog->shared, database, arena, &shared, error))
        return false;
    out->tables = skep_arena_new0(arena, SkepTableSummary, own.n_tables + shared.n_tables);
    memcpy(out->tables, own.tables, own.n_tables * sizeof *own.tables);
    for (uint32_t i = 0; i < shared.n_tables; i++)
        if (!bsearch(&shared.tables[i], own.tables, own.n_tables, sizeof *own.tables, compare_summaries))
            out->tables[out->n_tables++] = shared.tables[i];
    qsort(out->tables, out->n_tables, sizeof *out->tables, compare_summaries);
    return true;
}

SkepDatabase *skep_catalog_database(SkepCatalog *catalog, const char *name, SkepArena *arena,
                                    GError **error) {
    catalog = skep_catalog_holding(catalog, false);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepDatabase *database = skep_need_database(&txn, name);
    return skep_txn_end(&txn, error) ? database : NULL;
}

SkepTable *skep_catalog_table(SkepCatalog *catalog, const char *database, const char *name, SkepArena *arena,
                              GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepTable *table = skep_read_table(&txn, database, name);
    if (!table && !catalog->shared)
        skep_txn_fail(&txn, SKEP_ERROR_NO_TABLE, "Table not found '%s'", name);
    if (!skep_txn_end(&txn, error))
        return NULL;
    return table || !catalog->shared ? table
                                     : skep_catalog_table(catalog->shared, database, name, arena, error);
}

bool skep_catalog_add_partition_totals(SkepCatalog *catalog, const SkepTable *table, SkepArena *arena,
                                       SkepProperties *parameters, GError **error) {
    static const SkepProperty zeros[] = {
        {"numFiles", "0"}, {"numRows", "0"}, {"rawDataSize", "0"}, {"totalSize", "0"}};
    skep_properties_merge(parameters, G_N_ELEMENTS(zeros), zeros, arena);
    SkepTxn txn = skep_txn_begin(skep_catalog_holding(catalog, table->temporary), SKEP_TXN_READ, arena);
    SkepRows rows = skep_txn_run(
        &txn,
        "SELECT PARAM_KEY, sum(CAST(PARAM_VALUE AS SIGNED INTEGER)) FROM PARTITIONS P JOIN PARTITION_PARAMS "
        "R "
        "ON R.PART_ID = P.PART_ID WHERE TBL_ID = %ld AND PARAM_VALUE <> '-1' AND PARAM_KEY IN ('numFiles', "
        "'numRows', 'rawDataSize', 'totalSize') GROUP BY PARAM_KEY",
        table->id);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        skep_properties_set(parameters, skep_row(rows, i)[0], skep_row(rows, i)[1], arena);
    rows = skep_txn_run(&txn, "SELECT count(*) FROM PARTITIONS WHERE TBL_ID = %ld", table->id);
    skep_properties_set(parameters, "numPartitions", rows.n_rows ? rows.cells[0] : NULL, arena);
    return skep_txn_end(&txn, error);
}
