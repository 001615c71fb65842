/* Opening a catalog, and creating its schema. */
#include "storage/metastore/records.h"

#define SKEP_SCHEMA_VERSION 1
#define OLDEST_HIVE_VERSION 31
#define VALUE_INDEX "SKEP_PARTITIONS_BY_VALUE"
#define MIN_TRASH_SECONDS 600
#define DEFAULT_TXN_TIMEOUT_MILLIS 300000

static const char hive_schema[] = {
#include "schema_hive.inc"
};
static const char skep_schema[] = {
#include "schema_skep.inc"
};

/* The DDL's shorthands. One may use those below it, and comes before any that its name starts with. A
 * statement that starts with $SQLITE or $MYSQL is for that database alone. */
static const struct {
    const char *word, *text, *sqlite_text;
} shorthands[] = {
    {"$TABLE", "CREATE TABLE IF NOT EXISTS", NULL},
    {"$END", "ENGINE = InnoDB CHARACTER SET latin1 COLLATE latin1_bin", ""},
    {"$CTC_KEY", ", KEY (CTC_DATABASE, CTC_TABLE, CTC_PARTITION(255))", ""},
    {"$CQ_KEY", ", KEY (CQ_DATABASE, CQ_TABLE, CQ_PARTITION(255))", ""},
    {"$CC_KEY", ", KEY (CC_DATABASE, CC_TABLE, CC_PARTITION(255))", ""},
    {"$SERIAL", "AUTO_INCREMENT", ""},
    {"$DB", "FOREIGN KEY (DB_ID) REFERENCES DBS (DB_ID)", NULL},
    {"$TBL", "FOREIGN KEY (TBL_ID) REFERENCES TBLS (TBL_ID)", NULL},
    {"$PART", "FOREIGN KEY (PART_ID) REFERENCES PARTITIONS (PART_ID)", NULL},
    {"$SD", "FOREIGN KEY (SD_ID) REFERENCES SDS (SD_ID)", NULL},
    {"$PARAM", "PARAM_KEY VARCHAR(256) $UTF8 NOT NULL, PARAM_VALUE MEDIUMTEXT $UTF8", NULL},
    {"$PRIVILEGE", "CREATE_TIME INT NOT NULL, AUTHORIZER VARCHAR(128), $GRANT", NULL},
    {"$GRANT",
     "PRINCIPAL_NAME VARCHAR(128), PRINCIPAL_TYPE VARCHAR(128), GRANTOR VARCHAR(128), "
     "GRANTOR_TYPE VARCHAR(128), GRANT_OPTION SMALLINT NOT NULL",
     NULL},
    {"$STATISTICS",
     "CS_ID BIGINT PRIMARY KEY, COLUMN_NAME VARCHAR(767) $UTF8 NOT NULL, COLUMN_TYPE VARCHAR(128) NOT NULL, "
     "ENGINE VARCHAR(128) NOT NULL, LAST_ANALYZED BIGINT NOT NULL, NUM_NULLS BIGINT NOT NULL, "
     "NUM_DISTINCTS BIGINT, NUM_TRUES BIGINT, NUM_FALSES BIGINT, LONG_LOW_VALUE BIGINT, "
     "LONG_HIGH_VALUE BIGINT, DOUBLE_LOW_VALUE DOUBLE, DOUBLE_HIGH_VALUE DOUBLE, "
     "BIG_DECIMAL_LOW_VALUE VARCHAR(4000), BIG_DECIMAL_HIGH_VALUE VARCHAR(4000), AVG_COL_LEN DOUBLE, "
     "MAX_COL_LEN BIGINT, BIT_VECTOR BLOB, HISTOGRAM BLOB",
     NULL},
    {"$UTF8", "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", ""},
};

static void run_script(SkepTxn *txn, const char *script) {
    const SkepSqlDriver *driver = txn->catalog->driver;
    g_auto(GStrv) lines = g_strsplit(script, "\n", -1);
    g_autoptr(GString) sql = g_string_new(NULL);
    for (char **line = lines; *line && skep_txn_ok(txn); line++) {
        if (g_str_has_prefix(*line, "--"))
            continue;
        g_string_append(sql, *line);
        if (!g_str_has_suffix(*line, ";"))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++) {
            bool differs = driver == &skep_sqlite_driver && shorthands[i].sqlite_text;
            g_string_replace(sql, shorthands[i].word,
                             differs ? shorthands[i].sqlite_text : shorthands[i].text, 0);
        }
        const char *text = sql->str;
        if (*text == '$' && g_str_has_prefix(text + 1, driver->name))
            text += 1 + strlen(driver->name);
        if (*text != '$')
            driver->run(txn->connection, text, NULL, txn->arena, &(SkepRows){0}, &txn->error);
        g_string_truncate(sql, 0);
    }
}

static bool has_table(SkepTxn *txn, const char *name) {
    return skep_rows_integer(skep_txn_run(txn, txn->catalog->driver->table_count, name)) > 0;
}

/* NULL if Hive's schema is missing. */
static const char *read_hive_version(SkepTxn *txn) {
    SkepRows rows =
        has_table(txn, "VERSION") ? skep_txn_run(txn, "SELECT SCHEMA_VERSION FROM VERSION") : (SkepRows){0};
    return rows.n_rows ? rows.cells[0] : NULL;
}

/* 0 if skep's tables are missing. */
static int64_t read_skep_version(SkepTxn *txn) {
    return has_table(txn, "SKEP_VERSION")
               ? skep_rows_integer(skep_txn_run(txn, "SELECT VERSION FROM SKEP_VERSION"))
               : 0;
}

static void check_hive_version(SkepTxn *txn, const char *version) {
    char *end;
    int64_t major = g_ascii_strtoll(version, &end, 10);
    int64_t minor = *end == '.' ? g_ascii_strtoll(end + 1, NULL, 10) : 0;
    txn->catalog->hive_version = (int)(10 * CLAMP(major, 0, 99) + CLAMP(minor, 0, 9));
    if (txn->catalog->hive_version < OLDEST_HIVE_VERSION || major > 4)
        skep_txn_fail(txn, SKEP_ERROR_METASTORE,
                      "The metastore has the schema of Hive %s, and skep needs that of 3.1 or 4", version);
}

static void add_default_database(SkepTxn *txn) {
    if (skep_read_database(txn, "default"))
        return;
    SkepDatabase database = {.name = "default",
                             .location = skep_fs_location(txn->catalog->options.warehouse, txn->arena),
                             .comment = "Default Hive database",
                             .owner = "public",
                             .owner_type = "ROLE"};
    skep_insert_database(txn, &database);
}

/* It only saves time, so a metastore without it opens too, and skep's version need not change for it. */
static void prepare_value_index(SkepTxn *txn, bool may_create) {
    SkepCatalog *catalog = txn->catalog;
    bool exists = skep_rows_integer(skep_txn_run(txn, catalog->driver->index_count, VALUE_INDEX)) > 0;
    if (!exists && may_create)
        skep_txn_run(txn, "CREATE INDEX " VALUE_INDEX " ON PARTITION_KEY_VALS (INTEGER_IDX, PART_KEY_VAL)");
    catalog->has_value_index = exists || may_create;
}

/* These too only save time, on a table of many partitions. */
static void prepare_compaction_indexes(SkepTxn *txn) {
    if (!txn->catalog->shared)
        run_script(txn, "$SQLITE CREATE INDEX IF NOT EXISTS CTC_BY_PLACE ON COMPLETED_TXN_COMPONENTS "
                        "(CTC_DATABASE, CTC_TABLE, CTC_PARTITION);\n"
                        "$SQLITE CREATE INDEX IF NOT EXISTS CQ_BY_PLACE ON COMPACTION_QUEUE (CQ_DATABASE, "
                        "CQ_TABLE, CQ_PARTITION);\n"
                        "$SQLITE CREATE INDEX IF NOT EXISTS CC_BY_PLACE ON COMPLETED_COMPACTIONS "
                        "(CC_DATABASE, CC_TABLE, CC_PARTITION);");
}

/* On MySQL, skep 0.1.0 made these with latin1 partition names. It alone left the last without an index. */
static void widen_transaction_tables(SkepTxn *txn) {
    if (txn->catalog->driver == &skep_mysql_driver && txn->catalog->hive_version >= 40 &&
        !skep_txn_run(txn, "SELECT 1 FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = database() AND "
                           "TABLE_NAME = 'COMPLETED_TXN_COMPONENTS'")
             .n_rows)
        run_script(txn, "ALTER TABLE TXN_COMPONENTS MODIFY TC_PARTITION VARCHAR(767) $UTF8;\n"
                        "ALTER TABLE WRITE_SET MODIFY WS_PARTITION VARCHAR(767) $UTF8;\n"
                        "ALTER TABLE HIVE_LOCKS MODIFY HL_PARTITION VARCHAR(767) $UTF8;\n"
                        "ALTER TABLE COMPACTION_METRICS_CACHE MODIFY CMC_PARTITION VARCHAR(767) $UTF8;\n"
                        "ALTER TABLE COMPACTION_QUEUE MODIFY CQ_PARTITION VARCHAR(767) $UTF8, "
                        "ADD KEY (CQ_DATABASE, CQ_TABLE, CQ_PARTITION(255));\n"
                        "ALTER TABLE COMPLETED_COMPACTIONS MODIFY CC_PARTITION VARCHAR(767) $UTF8, "
                        "ADD KEY (CC_DATABASE, CC_TABLE, CC_PARTITION(255));\n"
                        "ALTER TABLE COMPLETED_TXN_COMPONENTS MODIFY CTC_PARTITION VARCHAR(767) $UTF8, "
                        "ADD KEY (CTC_DATABASE, CTC_TABLE, CTC_PARTITION(255));");
}

/* Without it no path can be granted, and all else works. */
static void prepare_path_grants(SkepTxn *txn, bool may_create) {
    if (may_create && !txn->catalog->shared)
        run_script(txn, "$TABLE SKEP_PATH_PRIVS (PATH_GRANT_ID BIGINT PRIMARY KEY, PATH BLOB NOT NULL, "
                        "PATH_PRIV VARCHAR(128), CREATE_TIME INT NOT NULL, $GRANT) $END;");
    txn->catalog->has_path_grants = has_table(txn, "SKEP_PATH_PRIVS");
}

/* Without them no index or materialized view can be built; see derived.h. */
static void prepare_derived(SkepTxn *txn, bool may_create) {
    if (may_create && !txn->catalog->shared)
        run_script(txn, "$TABLE SKEP_INDEXES (TBL_ID BIGINT NOT NULL, INDEX_NAME VARCHAR(128) NOT NULL, "
                        "INDEX_TBL_ID BIGINT NOT NULL UNIQUE, IS_BITMAP INT NOT NULL, "
                        "PRIMARY KEY (TBL_ID, INDEX_NAME)) $END;\n"
                        "$TABLE SKEP_BUILDS (TBL_ID BIGINT NOT NULL, BUILD_KEY VARCHAR(64) NOT NULL, "
                        "INTEGER_IDX INT NOT NULL, PIECE MEDIUMBLOB NOT NULL, "
                        "PRIMARY KEY (TBL_ID, BUILD_KEY, INTEGER_IDX)) $END;");
    txn->catalog->has_derived = has_table(txn, "SKEP_BUILDS");
}

static bool prepare_schema(SkepCatalog *catalog, bool may_create, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, may_create ? SKEP_TXN_SCHEMA : SKEP_TXN_READ, arena);
    const char *hive_version = read_hive_version(&txn);
    int64_t skep_version = read_skep_version(&txn);
    if (!may_create && (!hive_version || !skep_version))
        skep_txn_fail(&txn, SKEP_ERROR_METASTORE,
                      "The metastore database lacks %s tables: run `skep metastore init`",
                      hive_version ? "skep's" : "Hive's");
    if (skep_version > SKEP_SCHEMA_VERSION)
        skep_txn_fail(&txn, SKEP_ERROR_METASTORE, "The metastore was upgraded by a newer skep");
    if (!hive_version && has_table(&txn, "TBLS") && skep_txn_run(&txn, "SELECT 1 FROM TBLS LIMIT 1").n_rows)
        skep_txn_fail(&txn, SKEP_ERROR_METASTORE, "The metastore has tables, but its VERSION table is empty");
    if (!hive_version)
        run_script(&txn, hive_schema);
    check_hive_version(&txn, hive_version ? hive_version : "4.1.0");
    if (may_create)
        add_default_database(&txn);
    bool has_removals = has_table(&txn, "SKEP_REMOVALS");
    if (!skep_version || (may_create && !has_removals))
        run_script(&txn, skep_schema);
    catalog->has_removals = has_removals || may_create;
    prepare_value_index(&txn, may_create);
    prepare_compaction_indexes(&txn);
    if (may_create)
        widen_transaction_tables(&txn);
    prepare_path_grants(&txn, may_create);
    prepare_derived(&txn, may_create);
    return skep_txn_end(&txn, error);
}

static SkepCatalog *open_catalog(const SkepCatalogOptions *options, SkepCatalog *shared, bool may_create,
                                 GError **error) {
    const char *url = options->url;
    bool embedded = g_str_has_prefix(url, "jdbc:sqlite:");
    if (!embedded && !g_str_has_prefix(url, "jdbc:mysql:") && !g_str_has_prefix(url, "jdbc:mariadb:")) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "A metastore at %.*s is not supported, only jdbc:sqlite, jdbc:mysql and jdbc:mariadb",
                       (int)strcspn(url, "/;?@"), url);
        return NULL;
    }
    g_autoptr(SkepCatalog) catalog = g_new0(SkepCatalog, 1);
    SkepArena *arena = catalog->arena = skep_arena_new();
    catalog->shared = shared;
    catalog->txn_timeout_millis = DEFAULT_TXN_TIMEOUT_MILLIS;
    catalog->driver = embedded ? &skep_sqlite_driver : &skep_mysql_driver;
    catalog->idle = g_ptr_array_new_with_free_func(catalog->driver->close);
    g_mutex_init(&catalog->pool_mutex);
    g_mutex_init(&catalog->change_mutex);
    catalog->options = (SkepCatalogOptions){.url = skep_arena_strdup(arena, url),
                                            .user = skep_arena_strdup(arena, options->user),
                                            .password = skep_arena_strdup(arena, options->password),
                                            .is_scratch = options->is_scratch,
                                            .is_guarded = options->is_guarded,
                                            .trash_seconds = MAX(options->trash_seconds, MIN_TRASH_SECONDS),
                                            .warehouse = skep_fs_path(options->warehouse, arena, error)};
    if (!catalog->options.warehouse || !prepare_schema(catalog, may_create || embedded, error))
        return NULL;
    return g_steal_pointer(&catalog);
}

bool skep_catalog_init(const SkepCatalogOptions *options, GError **error) {
    g_autoptr(SkepCatalog) catalog = open_catalog(options, NULL, true, error);
    return catalog;
}

SkepCatalog *skep_catalog_open(const SkepCatalogOptions *options, GError **error) {
    return open_catalog(options, NULL, false, error);
}

SkepCatalog *skep_catalog_open_temporary(SkepCatalog *shared, const char *folder, GError **error) {
    g_autofree char *url = g_strdup_printf("jdbc:sqlite:%s/.metastore.db", folder);
    return open_catalog(&(SkepCatalogOptions){.url = url, .warehouse = folder, .is_scratch = true}, shared,
                        true, error);
}

SkepCatalog *skep_catalog_holding(SkepCatalog *catalog, bool temporary) {
    return catalog->shared && !temporary ? catalog->shared : catalog;
}

void skep_catalog_close(SkepCatalog *catalog) {
    if (!catalog)
        return;
    g_clear_pointer(&catalog->shapes, g_hash_table_unref);
    g_ptr_array_unref(catalog->idle);
    g_mutex_clear(&catalog->pool_mutex);
    g_mutex_clear(&catalog->change_mutex);
    skep_arena_free(catalog->arena);
    g_free(catalog);
}

const char *skep_catalog_warehouse(const SkepCatalog *catalog) {
    return catalog->options.warehouse;
}
