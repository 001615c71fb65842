/* Definitions in the metastore: what is stored reads back, as Hive would store it, and goes without a trace.
 */
#include "storage/metastore/partition_name.h"
#include "storage/metastore/records.h"
#include "storage/metastore/statistics.h"
#include "storage/table/layout.h"
#include "tests/unit/metastore.h"

static const char awkward[] = "it's \\ \"%s\" ? \n 蜂蜜 🐝";

static bool exists(const char *below_warehouse) {
    return g_file_test(text("%s/%s", world.options.warehouse, below_warehouse), G_FILE_TEST_EXISTS);
}

static uint32_t count_partitions(const SkepTable *table, const char *prefix) {
    SkepPartitionList list;
    MUST(skep_catalog_partitions(world.catalog, table, prefix, world.arena, &list, &world.error));
    return list.n_partitions;
}

ON_EACH_METASTORE(a_table_reads_back) {
    SkepTable *table = define_table("t", true);
    table->comments = (const char *[]){awkward, NULL, "of the week"};
    table->owner = "ada";
    table->storage.n_buckets = 4;
    table->bucket_columns = NAMES("n", "line");
    table->n_sort_columns = 1;
    table->sort_columns = &(SkepSortColumn){"n", true};
    skep_properties_set(&table->parameters, "comment", awkward, world.arena);
    skep_properties_set(&table->storage.serde_parameters, "field.delim", "\x01", world.arena);
    create_table(table);
    FAILS(skep_create_table(world.catalog, table, NULL, &world.error), SKEP_ERROR_TABLE_EXISTS);

    const SkepTable *read = skep_catalog_table(world.catalog, "Default", "T", world.arena, &world.error);
    MUST(read);
    CU_ASSERT(read->n_fields == 2 && read->n_partition_keys == 1 && read->kind == SKEP_TABLE_MANAGED);
    CU_ASSERT(read->fields[1].type == skep_type(SKEP_TYPE_INT) && !read->comments[1]);
    CU_ASSERT_STRING_EQUAL(read->fields[2].name, "day");
    CU_ASSERT_STRING_EQUAL(read->comments[0], awkward);
    CU_ASSERT_STRING_EQUAL(skep_properties_get(read->parameters, "comment"), awkward);
    CU_ASSERT_STRING_EQUAL(skep_properties_get(read->storage.serde_parameters, "field.delim"), "\x01");
    CU_ASSERT(read->storage.n_buckets == 4 && read->sort_columns[0].descending);
    CU_ASSERT_STRING_EQUAL(read->bucket_columns.names[1], "line");
    FAILS(skep_catalog_table(world.catalog, "default", awkward, world.arena, &world.error),
          SKEP_ERROR_NO_TABLE);
    FAILS(skep_catalog_database(world.catalog, "absent", world.arena, &world.error), SKEP_ERROR_NO_DATABASE);
}

ON_EACH_METASTORE(partitions_are_found_by_name) {
    const SkepTable *table = create_table(define_table("t", true));
    const char *odd = skep_partition_name(table, 1, (const char *[]){awkward}, world.arena);
    SkepNameList names = NAMES("day=1", "day=10", "day=1-", "day=A", "day=a", odd);
    MUST(skep_add_partitions(world.catalog, table, names, NULL, false, &world.error));
    FAILS(skep_add_partitions(world.catalog, table, NAMES("day=2", "day=1"), NULL, false, &world.error),
          SKEP_ERROR_SEMANTIC);
    CU_ASSERT_EQUAL(count_partitions(table, ""), 6);
    CU_ASSERT_EQUAL(count_partitions(table, "day=1"), 1);
    CU_ASSERT_EQUAL(count_partitions(table, "day=a"), 1);
    CU_ASSERT_FALSE(exists("t/day=2"));
    SkepPartitionList list;
    MUST(skep_catalog_partitions(world.catalog, table, odd, world.arena, &list, &world.error) &&
         list.n_partitions);
    CU_ASSERT_STRING_EQUAL(list.partitions[0].values[0], awkward);
    CU_ASSERT_EQUAL(run_sql("SELECT count(DISTINCT CD_ID) FROM SDS"), 1);
}

static void partition_names_stay_in_their_folder(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTable table = {.n_partition_keys = 2, .fields = (SkepField[]){{.name = "a"}, {.name = "b"}}};
    CU_ASSERT_STRING_EQUAL(skep_partition_name(&table, 2, (const char *[]){"../x 10:30}", ""}, arena),
                           "a=..%2Fx 10%3A30}/b=__HIVE_DEFAULT_PARTITION__");
    for (int byte = 1; byte < 256; byte++) {
        const char value[] = {(char)byte, '4', '1', '\0'};
        const char *name = skep_partition_name(&table, 2, (const char *[]){value, NULL}, arena);
        const char **values = skep_partition_name_parse(&table, name, arena);
        CU_ASSERT(strchr(name, '/') == strrchr(name, '/'));
        CU_ASSERT(values && g_str_equal(values[0], value) && !values[1]);
    }
    const char *const wrong[] = {"",         "a=1",         "a=1/b=",    "a=1/c=2",
                                 "a=1/b=2/", "a=1/b=2/c=3", "a=%00/b=1", "a/b"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        CU_ASSERT_PTR_NULL(skep_partition_name_parse(&table, wrong[i], arena));
}

/* For the first partition, if the table has any. */
static void store_and_read(const SkepTable *table, const SkepSummary *stored, SkepSummary *read) {
    SkepTxn txn = skep_txn_begin(world.catalog, SKEP_TXN_CHANGE, world.arena);
    const SkepPartition *partition =
        table->n_partition_keys ? skep_read_partitions(&txn, table, "").partitions : NULL;
    for (int i = 0; i < 2; i++)
        skep_store_summaries(&txn, table, partition, stored);
    skep_read_summaries(&txn, table, partition, NULL, read);
    MUST(skep_txn_end(&txn, &world.error));
}

ON_EACH_METASTORE(dropping_leaves_no_rows) {
    MUST(skep_create_database(world.catalog, &(SkepDatabase){.name = "a/b"}, &world.error));
    const SkepDatabase *database = skep_catalog_database(world.catalog, "a/b", world.arena, &world.error);
    MUST(database);
    SkepTable *table = define_table("t", true);
    table->database = "a/b";
    table->storage.location = skep_table_default_location(database, "t", world.arena, NULL);
    table = create_table(table);
    MUST(skep_add_partitions(world.catalog, table, NAMES("day=1"), NULL, false, &world.error));
    store_and_read(table, (SkepSummary[2]){{.is_known = true}}, (SkepSummary[2]){{0}});
    run_sql(
        text("INSERT INTO TBL_PRIVS (TBL_GRANT_ID, TBL_ID, CREATE_TIME, GRANT_OPTION) VALUES (1, %ld, 0, 0)",
             table->id));
    CU_ASSERT(exists("a%2Fb.db/t/day=1"));
    FAILS(skep_drop_database(world.catalog, database, false, NULL, &world.error), SKEP_ERROR_SEMANTIC);
    MUST(skep_drop_database(world.catalog, database, true, NULL, &world.error));
    CU_ASSERT_FALSE(exists("a%2Fb.db"));
    const char *const emptied[] = {"TBLS",
                                   "SDS",
                                   "CDS",
                                   "COLUMNS_V2",
                                   "SERDES",
                                   "PARTITIONS",
                                   "PARTITION_KEY_VALS",
                                   "PARTITION_PARAMS",
                                   "TABLE_PARAMS",
                                   "TAB_COL_STATS",
                                   "TBL_PRIVS",
                                   "SKEP_COMMITS",
                                   "SKEP_INTENTS",
                                   "SKEP_INTENT_STEPS"};
    for (size_t i = 0; i < G_N_ELEMENTS(emptied); i++)
        CU_ASSERT_EQUAL(run_sql(text("SELECT count(*) FROM %s", emptied[i])), 0);
}

ON_EACH_METASTORE(only_owned_files_are_dropped) {
    SkepTable *external = define_table("external", false), *greedy = define_table("greedy", false);
    external->kind = SKEP_TABLE_EXTERNAL;
    greedy->storage.location = text("file:%s", world.options.warehouse);
    MUST(skep_drop_table(world.catalog, create_table(external), false, NULL, &world.error));
    greedy = create_table(greedy);
    FAILS(skep_truncate_table(world.catalog, greedy, NULL, NULL, &world.error), SKEP_ERROR_DENIED);
    MUST(skep_drop_table(world.catalog, greedy, true, NULL, &world.error));
    CU_ASSERT(exists("external"));
    skep_properties_set(&external->parameters, "external.table.purge", "TRUE", world.arena);
    MUST(skep_drop_table(world.catalog, create_table(external), false, NULL, &world.error));
    CU_ASSERT_FALSE(exists("external"));
}

ON_EACH_METASTORE(ids_come_from_hives_sequences) {
    CU_ASSERT_EQUAL(create_table(define_table("a", false))->id, 1);
    run_sql("UPDATE SEQUENCE_TABLE SET NEXT_VAL = NEXT_VAL + 5"); /* as Hive takes a block */
    CU_ASSERT_EQUAL(create_table(define_table("b", false))->id, 7);
    run_sql("DELETE FROM SEQUENCE_TABLE");
    CU_ASSERT_EQUAL(create_table(define_table("c", false))->id, 8);
}

ON_EACH_METASTORE(another_process_is_seen_at_once) {
    const SkepTable *table = create_table(define_table("t", false));
    run_sql(text("INSERT INTO TABLE_PARAMS VALUES (%ld, 'table_type', 'ICEBERG')", table->id));
    const SkepTable *changed = find_table("t");
    FAILS(skep_table_layout(changed, &changed->storage, world.arena, &world.error), SKEP_ERROR_UNSUPPORTED);
    run_sql("UPDATE SDS SET LOCATION = 'abfs://account/t'");
    FAILS(skep_list_tables(world.catalog, 1, &(SkepListing){.table = table}, world.arena, &world.error),
          SKEP_ERROR_NO_TABLE);
}

static void check_statistics_read_back(const char *name, bool is_partitioned) {
    const SkepTable *table = create_table(define_table(name, is_partitioned));
    if (is_partitioned)
        MUST(skep_add_partitions(world.catalog, table, NAMES("day=1"), NULL, false, &world.error));
    SkepSummary read[2] = {{0}},
                stored[] = {
                    {.is_known = true, .n_nulls = 1, .n_rows = 4, .total_length = 10, .max_length = 9},
                    {.is_known = true, .has_range = true, .min.integer = -3, .max.integer = INT64_MAX}};
    for (uint64_t i = 0; i < 5000; i++)
        skep_sketch_add(&stored[1].sketch, &(uint64_t){skep_sketch_end(0, i, 7)}, 1);
    store_and_read(table, stored, read);
    CU_ASSERT(read[0].n_nulls == 1 && !read[0].has_range);
    CU_ASSERT(skep_summary_average_length(&read[0]) == 2.5 && read[0].max_length == 9);
    CU_ASSERT(read[1].has_range && read[1].min.integer == -3 && read[1].max.integer == INT64_MAX);
    CU_ASSERT(llabs(skep_summary_distinct(&read[1]) - 5000) < 500);
    CU_ASSERT(memcmp(read[1].sketch.ranks, stored[1].sketch.ranks, SKEP_SKETCH_REGISTERS) == 0);
}

ON_EACH_METASTORE(statistics_read_back_in_each_hive_schema) {
    check_statistics_read_back("in_4_1", false);
    check_statistics_read_back("parts_4_1", true);
    const char *const to_3_1[] = {"DELETE FROM TAB_COL_STATS",
                                  "ALTER TABLE TAB_COL_STATS DROP COLUMN ENGINE",
                                  "ALTER TABLE TAB_COL_STATS ADD COLUMN CAT_NAME VARCHAR(256)",
                                  "ALTER TABLE TAB_COL_STATS ADD COLUMN DB_NAME VARCHAR(128)",
                                  "ALTER TABLE TAB_COL_STATS ADD COLUMN TABLE_NAME VARCHAR(256)",
                                  "DELETE FROM PART_COL_STATS",
                                  "ALTER TABLE PART_COL_STATS DROP COLUMN ENGINE",
                                  "ALTER TABLE PART_COL_STATS ADD COLUMN CAT_NAME VARCHAR(256)",
                                  "ALTER TABLE PART_COL_STATS ADD COLUMN DB_NAME VARCHAR(128)",
                                  "ALTER TABLE PART_COL_STATS ADD COLUMN TABLE_NAME VARCHAR(256)",
                                  "ALTER TABLE PART_COL_STATS ADD COLUMN PARTITION_NAME VARCHAR(767)",
                                  "ALTER TABLE PARTITIONS DROP COLUMN WRITE_ID",
                                  "ALTER TABLE DBS DROP COLUMN CREATE_TIME",
                                  "ALTER TABLE TBLS DROP COLUMN WRITE_ID",
                                  "UPDATE VERSION SET SCHEMA_VERSION = '3.1.0'"};
    for (size_t i = 0; i < G_N_ELEMENTS(to_3_1); i++)
        run_sql(to_3_1[i]);
    skep_catalog_close(world.catalog);
    open_catalog();
    MUST(skep_create_database(world.catalog, &(SkepDatabase){.name = "d"}, &world.error));
    check_statistics_read_back("in_3_1", false);
    check_statistics_read_back("parts_3_1", true);
    CU_ASSERT_EQUAL(run_sql("SELECT count(*) FROM TAB_COL_STATS WHERE TABLE_NAME = 'in_3_1'"), 2);

    run_sql("UPDATE VERSION SET SCHEMA_VERSION = '2.3.0'");
    FAILS(skep_catalog_open(&world.options, &world.error), SKEP_ERROR_METASTORE);
}

static void locations_are_local_paths(void) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *const same[] = {"/a b/%41", "file:/a b/%41/", "file:///a b/x/../%41",
                                "FILE://localhost/a b//%41"};
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        CU_ASSERT_STRING_EQUAL(skep_fs_path(same[i], arena, NULL), "/a b/%41");
    FAILS(skep_fs_path("gs://bucket/key", arena, &world.error), SKEP_ERROR_UNSUPPORTED);
    FAILS(skep_fs_path("file://elsewhere/a", arena, &world.error), SKEP_ERROR_SEMANTIC);
    FAILS(skep_fs_path("", arena, &world.error), SKEP_ERROR_SEMANTIC);
}

SKEP_UNIT_MAIN(SKEP_TEST(a_table_reads_back), SKEP_TEST(partitions_are_found_by_name),
               SKEP_TEST(partition_names_stay_in_their_folder), SKEP_TEST(dropping_leaves_no_rows),
               SKEP_TEST(only_owned_files_are_dropped), SKEP_TEST(ids_come_from_hives_sequences),
               SKEP_TEST(another_process_is_seen_at_once),
               SKEP_TEST(statistics_read_back_in_each_hive_schema), SKEP_TEST(locations_are_local_paths))
