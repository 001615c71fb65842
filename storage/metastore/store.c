/* Inserting, changing and deleting databases, tables and partitions. Every INSERT names its columns, and only
 * those that Hive 3.1 has too. No foreign key of Hive's cascades, so deletion goes from the leaves up. */
#include "storage/metastore/derived.h"
#include "storage/metastore/grants.h"
#include "storage/metastore/inserts.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/records.h"
#include "storage/metastore/txn_upkeep.h"

enum { PARTITIONS_AT_ONCE = 1024 };

/* The first of `n_ids` in a row. */
static int64_t take_ids(SkepTxn *txn, const char *model, const char *table, const char *id_column,
                        uint32_t n_ids) {
    g_autofree char *sequence = g_strconcat("org.apache.hadoop.hive.metastore.model.", model, NULL);
    /* Updating first locks the row against Hive, which takes its ids from the same place. */
    skep_txn_run(txn, "UPDATE SEQUENCE_TABLE SET NEXT_VAL = NEXT_VAL + %u WHERE SEQUENCE_NAME = %s", n_ids,
                 sequence);
    SkepRows next =
        skep_txn_run(txn, "SELECT NEXT_VAL FROM SEQUENCE_TABLE WHERE SEQUENCE_NAME = %s", sequence);
    if (next.n_rows)
        return skep_rows_integer(next) - n_ids;
    g_autofree char *sql = g_strdup_printf("SELECT max(%s) + %%d FROM %s", id_column, table);
    int64_t id = skep_rows_integer(skep_txn_run(txn, sql, 1));
    id = MAX(id, 1);
    skep_txn_run(txn, "INSERT INTO SEQUENCE_TABLE (SEQUENCE_NAME, NEXT_VAL) VALUES (%s, %ld)", sequence,
                 id + n_ids);
    return id;
}

int64_t skep_next_id(SkepTxn *txn, const char *model, const char *table, const char *id_column) {
    return take_ids(txn, model, table, id_column, 1);
}

static void add_parameters(SkepInserts *inserts, const char *target, int64_t id, SkepProperties parameters) {
    for (uint32_t i = 0; i < parameters.n_items; i++)
        skep_inserts_add(inserts, target, skep_sql_integer(id), skep_sql_text(parameters.items[i].key),
                         skep_sql_text(parameters.items[i].value));
}

static void insert_parameters(SkepTxn *txn, const SkepParameterTable *where, int64_t id,
                              SkepProperties parameters) {
    SkepInserts inserts = {.txn = txn};
    g_autofree char *target =
        g_strdup_printf("%s (%s, PARAM_KEY, PARAM_VALUE)", where->table, where->id_column);
    add_parameters(&inserts, target, id, parameters);
    skep_inserts_flush(&inserts);
}

void skep_store_parameter(SkepTxn *txn, const SkepParameterTable *where, int64_t id, const char *key,
                          const char *value) {
    g_autofree char *sql =
        g_strdup_printf("DELETE FROM %s WHERE %s = %%ld AND PARAM_KEY = %%s", where->table, where->id_column);
    skep_txn_run(txn, sql, id, key);
    if (value)
        insert_parameters(txn, where, id, (SkepProperties){1, &(SkepProperty){key, value}});
}

static void store_count(SkepTxn *txn, const SkepParameterTable *where, int64_t id, const char *key,
                        int64_t count) {
    skep_store_parameter(txn, where, id, key, count < 0 ? NULL : skep_arena_printf(txn->arena, "%ld", count));
}

void skep_store_basic_statistics(SkepTxn *txn, const SkepParameterTable *where, int64_t id,
                                 SkepBasicStatistics statistics) {
    store_count(txn, where, id, "numRows", statistics.n_rows);
    store_count(txn, where, id, "numFiles", statistics.n_files);
    store_count(txn, where, id, "totalSize", statistics.n_bytes);
    skep_store_parameter(txn, where, id, "rawDataSize", NULL);
    skep_store_parameter(txn, where, id, "COLUMN_STATS_ACCURATE", NULL);
}

void skep_store_change_time(SkepTxn *txn, const SkepParameterTable *where, int64_t id) {
    store_count(txn, where, id, "transient_lastDdlTime", skep_now_seconds());
}

static void store_managed_location(SkepTxn *txn, const SkepDatabase *database) {
    if (database->managed_location && txn->catalog->hive_version < 40)
        skep_txn_fail(txn, SKEP_ERROR_UNSUPPORTED, "MANAGEDLOCATION is not supported by a Hive 3 metastore");
    else if (database->managed_location)
        skep_txn_run(txn, "UPDATE DBS SET DB_MANAGED_LOCATION_URI = %s WHERE DB_ID = %ld",
                     database->managed_location, database->id);
}

void skep_insert_database(SkepTxn *txn, SkepDatabase *database) {
    database->id = skep_next_id(txn, "MDatabase", "DBS", "DB_ID");
    skep_txn_run(txn,
                 "INSERT INTO DBS (DB_ID, NAME, CTLG_NAME, DB_LOCATION_URI, `DESC`, OWNER_NAME, OWNER_TYPE) "
                 "VALUES (%ld, %s, 'hive', %s, %s, %s, %s)",
                 database->id, database->name, database->location, database->comment, database->owner,
                 database->owner_type);
    store_managed_location(txn, database);
    if (txn->catalog->hive_version >= 40)
        skep_txn_run(txn, "UPDATE DBS SET CREATE_TIME = %ld WHERE DB_ID = %ld", skep_now_seconds(),
                     database->id);
    insert_parameters(txn, &skep_database_parameters, database->id, database->parameters);
}

SkepDatabase *skep_need_home(SkepTxn *txn, const char *name) {
    if (txn->catalog->shared && !skep_read_database(txn, name))
        skep_insert_database(txn,
                             &(SkepDatabase){.name = name, .location = skep_catalog_warehouse(txn->catalog)});
    return skep_need_database(txn, name);
}

static void add_buckets(SkepInserts *inserts, const SkepTable *table, int64_t storage_id) {
    for (uint32_t i = 0; i < table->bucket_columns.n_names; i++)
        skep_inserts_add(inserts, "BUCKETING_COLS (SD_ID, INTEGER_IDX, BUCKET_COL_NAME)",
                         skep_sql_integer(storage_id), skep_sql_integer(i),
                         skep_sql_text(table->bucket_columns.names[i]));
    for (uint32_t i = 0; i < table->n_sort_columns; i++)
        skep_inserts_add(inserts, "SORT_COLS (SD_ID, INTEGER_IDX, COLUMN_NAME, `ORDER`)",
                         skep_sql_integer(storage_id), skep_sql_integer(i),
                         skep_sql_text(table->sort_columns[i].name),
                         skep_sql_integer(!table->sort_columns[i].descending));
}

/* Gives it the first of the ids for so many. */
static void take_storage_ids(SkepTxn *txn, SkepStorage *storage, uint32_t n_storages) {
    storage->serde_id = take_ids(txn, "MSerDeInfo", "SERDES", "SERDE_ID", n_storages);
    storage->id = take_ids(txn, "MStorageDescriptor", "SDS", "SD_ID", n_storages);
}

/* All but its skew. */
static void add_storage(SkepInserts *inserts, const SkepTable *table, const SkepStorage *storage) {
    SkepSqlArgument serde_id = skep_sql_integer(storage->serde_id), zero = skep_sql_integer(0);
    skep_inserts_add(inserts, "SERDES (SERDE_ID, SLIB, SERDE_TYPE)", serde_id, skep_sql_text(storage->serde),
                     zero);
    add_parameters(inserts, "SERDE_PARAMS (SERDE_ID, PARAM_KEY, PARAM_VALUE)", storage->serde_id,
                   storage->serde_parameters);
    skep_inserts_add(inserts,
                     "SDS (SD_ID, CD_ID, SERDE_ID, LOCATION, INPUT_FORMAT, OUTPUT_FORMAT, NUM_BUCKETS, "
                     "IS_COMPRESSED, IS_STOREDASSUBDIRECTORIES)",
                     skep_sql_integer(storage->id), skep_sql_integer(storage->columns_id), serde_id,
                     skep_sql_text(storage->location), skep_sql_text(storage->input_format),
                     skep_sql_text(storage->output_format),
                     skep_sql_integer(storage->n_buckets > 0 ? storage->n_buckets : -1), zero, zero);
    add_buckets(inserts, table, storage->id);
}

static void insert_columns(SkepTxn *txn, SkepTable *table) {
    table->storage.columns_id = skep_next_id(txn, "MColumnDescriptor", "CDS", "CD_ID");
    SkepSqlArgument id = skep_sql_integer(table->storage.columns_id);
    SkepInserts inserts = {.txn = txn};
    skep_inserts_add(&inserts, "CDS (CD_ID)", id);
    const SkepField *fields = skep_table_as_declared(table).fields;
    for (uint32_t i = 0; i < table->n_fields; i++)
        skep_inserts_add(&inserts, "COLUMNS_V2 (CD_ID, INTEGER_IDX, COLUMN_NAME, TYPE_NAME, COMMENT)", id,
                         skep_sql_integer(i), skep_sql_text(fields[i].name),
                         skep_sql_text(fields[i].type->name), skep_sql_text(table->comments[i]));
    skep_inserts_flush(&inserts);
}

static void insert_keys(SkepTxn *txn, const SkepTable *table) {
    for (uint32_t i = 0, field = table->n_fields; i < table->n_partition_keys; i++, field++)
        skep_txn_run(txn,
                     "INSERT INTO PARTITION_KEYS (TBL_ID, INTEGER_IDX, PKEY_NAME, PKEY_TYPE, PKEY_COMMENT) "
                     "VALUES (%ld, %u, %s, %s, %s)",
                     table->id, i, table->fields[field].name, table->fields[field].type->name,
                     table->comments[field]);
}

void skep_insert_table(SkepTxn *txn, SkepTable *table) {
    const SkepDatabase *database = skep_need_home(txn, table->database);
    if (!database)
        return;
    skep_need_free_name(txn, table->database, table->name);
    insert_columns(txn, table);
    take_storage_ids(txn, &table->storage, 1);
    SkepInserts inserts = {.txn = txn};
    add_storage(&inserts, table, &table->storage);
    skep_inserts_flush(&inserts);
    skep_insert_skew(txn, table->storage.id, table->storage.skew);
    table->id = skep_next_id(txn, "MTable", "TBLS", "TBL_ID");
    table->create_seconds = skep_now_seconds();
    skep_txn_run(
        txn,
        "INSERT INTO TBLS (TBL_ID, DB_ID, TBL_NAME, TBL_TYPE, SD_ID, OWNER, OWNER_TYPE, CREATE_TIME, "
        "LAST_ACCESS_TIME, RETENTION, VIEW_ORIGINAL_TEXT, VIEW_EXPANDED_TEXT, IS_REWRITE_ENABLED) "
        "VALUES (%ld, %ld, %s, %s, %ld, %s, %s, %ld, 0, 0, %s, %s, 0)",
        table->id, database->id, table->name, skep_table_kind_name(table->kind), table->storage.id,
        table->owner, skep_principal_type(skep_table_owner(table)), table->create_seconds,
        table->view_original_text, table->view_text);
    insert_keys(txn, table);
    skep_insert_owner_grants(txn, table);
    skep_insert_constraints(txn, table, table->n_constraints, table->constraints);
    insert_parameters(txn, &skep_table_parameters, table->id, table->parameters);
    skep_store_change_time(txn, &skep_table_parameters, table->id);
}

static void add_values(SkepInserts *inserts, const SkepTable *table, int64_t id, const char *const *values) {
    for (uint32_t i = 0; i < table->n_partition_keys; i++)
        skep_inserts_add(inserts, "PARTITION_KEY_VALS (PART_ID, INTEGER_IDX, PART_KEY_VAL)",
                         skep_sql_integer(id), skep_sql_integer(i),
                         skep_sql_text(values[i] ? values[i] : SKEP_DEFAULT_PARTITION));
}

static void add_partition(SkepInserts *inserts, const SkepTable *table, const SkepPartition *partition,
                          const char *now) {
    add_storage(inserts, table, &partition->storage);
    skep_inserts_add(inserts, "PARTITIONS (PART_ID, TBL_ID, PART_NAME, SD_ID, CREATE_TIME, LAST_ACCESS_TIME)",
                     skep_sql_integer(partition->id), skep_sql_integer(table->id),
                     skep_sql_text(partition->name), skep_sql_integer(partition->storage.id),
                     skep_sql_integer(partition->create_seconds), skep_sql_integer(0));
    add_values(inserts, table, partition->id, partition->values);
    add_parameters(inserts, "PARTITION_PARAMS (PART_ID, PARAM_KEY, PARAM_VALUE)", partition->id,
                   (SkepProperties){1, &(SkepProperty){"transient_lastDdlTime", now}});
}

SkepPartition *skep_insert_partitions(SkepTxn *txn, const SkepTable *table, SkepNameList names,
                                      const char *const *locations) {
    if (!names.n_names)
        return NULL;
    SkepPartition first = {.create_seconds = skep_now_seconds(),
                           .storage = table->storage,
                           .bucket_columns = table->bucket_columns,
                           .n_sort_columns = table->n_sort_columns,
                           .sort_columns = table->sort_columns,
                           .temporary = table->temporary};
    first.storage.skew = skep_skew_without_locations(table->storage.skew, txn->arena);
    take_storage_ids(txn, &first.storage, names.n_names);
    first.id = take_ids(txn, "MPartition", "PARTITIONS", "PART_ID", names.n_names);
    const char *now = skep_arena_printf(txn->arena, "%ld", first.create_seconds);
    SkepPartition *all = skep_arena_new0(txn->arena, SkepPartition, names.n_names);
    SkepInserts inserts = {.txn = txn};
    for (uint32_t i = 0; i < names.n_names; i++) {
        SkepPartition *partition = &all[i];
        *partition = first;
        partition->id += i;
        partition->storage.id += i;
        partition->storage.serde_id += i;
        partition->name = names.names[i];
        partition->values = skep_partition_name_parse(table, partition->name, txn->arena);
        if (!partition->values) {
            skep_txn_fail(txn, SKEP_ERROR_DATA, "%s cannot name a partition of %s.%s", partition->name,
                          table->database, table->name);
            break;
        }
        if (locations && locations[i])
            partition->storage.location = locations[i];
        else if (table->storage.location) /* a view has none */
            partition->storage.location =
                skep_arena_printf(txn->arena, "%s/%s", table->storage.location, partition->name);
        add_partition(&inserts, table, partition, now);
        if ((i + 1) % PARTITIONS_AT_ONCE == 0)
            skep_inserts_flush(&inserts);
    }
    skep_inserts_flush(&inserts);
    for (uint32_t i = 0; i < names.n_names; i++)
        skep_insert_skew(txn, all[i].storage.id, first.storage.skew);
    return skep_txn_ok(txn) ? all : NULL;
}

SkepPartition *skep_insert_partition(SkepTxn *txn, const SkepTable *table, const char *name,
                                     const char *location) {
    return skep_insert_partitions(txn, table, (SkepNameList){1, &name}, &location);
}

void skep_count_commit(SkepTxn *txn, const SkepTable *table) {
    skep_txn_run(txn, "REPLACE INTO SKEP_COMMITS (TBL_ID, COMMIT_NUMBER) VALUES (%ld, %ld)", table->id,
                 skep_read_commit_number(txn, table) + 1);
}

void skep_store_location(SkepTxn *txn, const SkepStorage *storage, const char *location) {
    skep_txn_run(txn, "UPDATE SDS SET LOCATION = %s WHERE SD_ID = %ld", location, storage->id);
}

void skep_store_table_kind(SkepTxn *txn, const SkepTable *table, SkepTableKind kind) {
    skep_txn_run(txn, "UPDATE TBLS SET TBL_TYPE = %s WHERE TBL_ID = %ld", skep_table_kind_name(kind),
                 table->id);
}

void skep_store_table_name(SkepTxn *txn, const SkepTable *table, const SkepDatabase *database,
                           const char *name) {
    skep_txn_run(txn, "UPDATE TBLS SET DB_ID = %ld, TBL_NAME = %s WHERE TBL_ID = %ld", database->id, name,
                 table->id);
    skep_rename_txn_records(txn, table, database->name, name);
    skep_rename_derivation(txn, table, database->name, name);
    if (txn->catalog->hive_version >= 41)
        return;
    skep_txn_run(txn, "UPDATE TAB_COL_STATS SET DB_NAME = %s, TABLE_NAME = %s WHERE TBL_ID = %ld",
                 database->name, name, table->id);
    skep_txn_run(
        txn, "UPDATE PART_COL_STATS SET DB_NAME = %s, TABLE_NAME = %s WHERE DB_NAME = %s AND TABLE_NAME = %s",
        database->name, name, table->database, table->name);
}

/* From each of the tables, in order, the rows whose ids lie from `first` to `last`. The list ends with NULL.
 */
static void delete_range(SkepTxn *txn, const char *id_column, int64_t first, int64_t last,
                         const char *const *tables) {
    for (; *tables; tables++) {
        g_autofree char *sql =
            g_strdup_printf("DELETE FROM %s WHERE %s BETWEEN %%ld AND %%ld", *tables, id_column);
        skep_txn_run(txn, sql, first, last);
    }
}

#define delete_rows(txn, id_column, id, ...)                                                                 \
    delete_range(txn, id_column, id, id, (const char *[]){__VA_ARGS__})

static void release_columns(SkepTxn *txn, int64_t id) {
    if (!skep_txn_run(txn, "SELECT 1 FROM SDS WHERE CD_ID = %ld LIMIT 1", id).n_rows)
        delete_rows(txn, "CD_ID", id, "COLUMNS_V2", "CDS", NULL);
}

/* `n_storages` of them, whose ids follow those of `first` and which share its columns. */
static void delete_storages(SkepTxn *txn, const SkepStorage *first, uint32_t n_storages) {
    int64_t last_id = first->id + n_storages - 1;
    SkepRows skewed =
        skep_txn_run(txn,
                     "SELECT SD_ID FROM SKEWED_COL_NAMES WHERE SD_ID BETWEEN %ld AND %ld UNION "
                     "SELECT SD_ID_OID FROM SKEWED_VALUES WHERE SD_ID_OID BETWEEN %ld AND %ld UNION "
                     "SELECT SD_ID FROM SKEWED_COL_VALUE_LOC_MAP WHERE SD_ID BETWEEN %ld AND %ld",
                     first->id, last_id, first->id, last_id, first->id, last_id);
    for (uint32_t i = 0; i < skewed.n_rows; i++)
        skep_delete_skew(txn, skep_cell_integer(skewed.cells[i]));
    delete_range(txn, "SD_ID", first->id, last_id,
                 (const char *[]){"SD_PARAMS", "BUCKETING_COLS", "SORT_COLS", "SDS", NULL});
    delete_range(txn, "SERDE_ID", first->serde_id, first->serde_id + n_storages - 1,
                 (const char *[]){"SERDE_PARAMS", "SERDES", NULL});
    release_columns(txn, first->columns_id);
}

static int compare_ids(const void *a, const void *b) {
    int64_t x = ((const SkepPartition *)a)->id, y = ((const SkepPartition *)b)->id;
    return (x > y) - (x < y);
}

static bool follows(const SkepPartition *next, const SkepPartition *before) {
    return next->id == before->id + 1 && next->storage.id == before->storage.id + 1 &&
           next->storage.serde_id == before->storage.serde_id + 1 &&
           next->storage.columns_id == before->storage.columns_id;
}

/* Partitions that were made together have consecutive ids, and each such run goes by one set of statements.
 */
void skep_delete_partitions(SkepTxn *txn, SkepPartitionList list) {
    SkepPartition *all = list.partitions;
    if (list.n_partitions)
        qsort(all, list.n_partitions, sizeof *all, compare_ids);
    for (uint32_t start = 0, end = 1; start < list.n_partitions; start = end++) {
        while (end < list.n_partitions && follows(&all[end], &all[end - 1]))
            end++;
        delete_range(txn, "PART_ID", all[start].id, all[end - 1].id,
                     (const char *[]){"PART_COL_STATS", "PART_COL_PRIVS", "PART_PRIVS", "PARTITION_PARAMS",
                                      "PARTITION_KEY_VALS", "PARTITIONS", NULL});
        delete_storages(txn, &all[start].storage, end - start);
    }
}

void skep_delete_table(SkepTxn *txn, const SkepTable *table) {
    skep_delete_partitions(txn, skep_read_partitions(txn, table, ""));
    skep_delete_derivation(txn, table);
    delete_rows(txn, "PARENT_TBL_ID", table->id, "KEY_CONSTRAINTS", NULL);
    delete_rows(txn, "CHILD_TBL_ID", table->id, "KEY_CONSTRAINTS", NULL);
    delete_rows(txn, "TBL_ID", table->id, "TAB_COL_STATS", "TBL_COL_PRIVS", "TBL_PRIVS", "MV_TABLES_USED",
                "TABLE_PARAMS", "PARTITION_KEYS", "TBLS", "SKEP_COMMITS", NULL);
    delete_storages(txn, &table->storage, 1);
    skep_delete_txn_records(txn, table);
}

void skep_delete_database(SkepTxn *txn, const SkepDatabase *database) {
    skep_txn_run(txn, "DELETE FROM FUNC_RU WHERE FUNC_ID IN (SELECT FUNC_ID FROM FUNCS WHERE DB_ID = %ld)",
                 database->id);
    delete_rows(txn, "DB_ID", database->id, "FUNCS", "DB_PRIVS", "DATABASE_PARAMS", "DBS", NULL);
}

void skep_delete_column_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition) {
    if (partition)
        delete_rows(txn, "PART_ID", partition->id, "PART_COL_STATS", NULL);
    else
        delete_rows(txn, "TBL_ID", table->id, "TAB_COL_STATS", NULL);
}

static bool have_same_columns(const SkepTable *a, const SkepTable *b) {
    bool same = a->n_fields == b->n_fields && skep_fields_equal(a->n_fields, skep_table_as_declared(a).fields,
                                                                skep_table_as_declared(b).fields);
    for (uint32_t i = 0; same && i < a->n_fields && a->comments != b->comments; i++)
        same = g_strcmp0(a->comments[i], b->comments[i]) == 0;
    return same;
}

void skep_store_storage(SkepTxn *txn, const SkepTable *old, SkepTable *changed, const SkepTable *like) {
    SkepStorage *storage = &changed->storage;
    storage->id = old->storage.id;
    storage->serde_id = old->storage.serde_id;
    if (like && have_same_columns(changed, like))
        storage->columns_id = like->storage.columns_id;
    else if (have_same_columns(changed, old))
        storage->columns_id = old->storage.columns_id;
    else
        insert_columns(txn, changed);
    skep_txn_run(
        txn,
        "UPDATE SDS SET CD_ID = %ld, LOCATION = %s, INPUT_FORMAT = %s, OUTPUT_FORMAT = %s, NUM_BUCKETS = %d "
        "WHERE SD_ID = %ld",
        storage->columns_id, storage->location, storage->input_format, storage->output_format,
        storage->n_buckets > 0 ? storage->n_buckets : -1, storage->id);
    skep_txn_run(txn, "UPDATE SERDES SET SLIB = %s WHERE SERDE_ID = %ld", storage->serde, storage->serde_id);
    delete_rows(txn, "SERDE_ID", storage->serde_id, "SERDE_PARAMS", NULL);
    insert_parameters(txn, &skep_serde_parameters, storage->serde_id, storage->serde_parameters);
    delete_rows(txn, "SD_ID", storage->id, "BUCKETING_COLS", "SORT_COLS", NULL);
    SkepInserts inserts = {.txn = txn};
    add_buckets(&inserts, changed, storage->id);
    skep_inserts_flush(&inserts);
    if (storage->skew != old->storage.skew) {
        skep_delete_skew(txn, storage->id);
        skep_insert_skew(txn, storage->id, storage->skew);
    }
    release_columns(txn, old->storage.columns_id);
}

void skep_store_table_header(SkepTxn *txn, const SkepTable *table) {
    skep_txn_run(txn, "UPDATE TBLS SET OWNER = %s, OWNER_TYPE = %s WHERE TBL_ID = %ld", table->owner,
                 table->is_owned_by_role ? "ROLE" : "USER", table->id);
    delete_rows(txn, "TBL_ID", table->id, "PARTITION_KEYS", NULL);
    insert_keys(txn, table);
}

void skep_store_database(SkepTxn *txn, const SkepDatabase *database) {
    skep_txn_run(txn,
                 "UPDATE DBS SET DB_LOCATION_URI = %s, OWNER_NAME = %s, OWNER_TYPE = %s WHERE DB_ID = %ld",
                 database->location, database->owner, database->owner_type, database->id);
    store_managed_location(txn, database);
    delete_rows(txn, "DB_ID", database->id, "DATABASE_PARAMS", NULL);
    insert_parameters(txn, &skep_database_parameters, database->id, database->parameters);
}

void skep_store_partition_name(SkepTxn *txn, const SkepPartition *partition, const SkepTable *table,
                               const char *name) {
    const char **values = skep_partition_name_parse(table, name, txn->arena);
    if (!values) {
        skep_txn_fail(txn, SKEP_ERROR_DATA, "%s cannot name a partition of %s", name, table->name);
        return;
    }
    skep_txn_run(txn, "UPDATE PARTITIONS SET TBL_ID = %ld, PART_NAME = %s WHERE PART_ID = %ld", table->id,
                 name, partition->id);
    skep_rename_partition_txn_records(txn, table, partition->name, name);
    delete_rows(txn, "PART_ID", partition->id, "PARTITION_KEY_VALS", "PART_COL_STATS", NULL);
    SkepInserts inserts = {.txn = txn};
    add_values(&inserts, table, partition->id, values);
    skep_inserts_flush(&inserts);
}
