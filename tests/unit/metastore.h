/* Runs a test on an empty SQLite metastore, and again on the MySQL or MariaDB database that
 * SKEP_TEST_METASTORE_URL names, if it is set. That database is dropped and made anew. */
#pragma once

#include "storage/metastore/records.h"
#include "storage/table/change.h"
#include "storage/table/listing.h"
#include "storage/table/write.h"
#include "tests/unit/unit.h"

static struct {
    SkepArena *arena;
    const char *home;
    SkepCatalogOptions options;
    SkepCatalog *catalog;
    GError *error;
} world;

#define text(...) skep_arena_printf(world.arena, __VA_ARGS__)

/* `call` is given &world.error. */
#define MUST(call) must(call, #call, __LINE__)
#define FAILS(call, expected_code)                                                                           \
    do {                                                                                                     \
        CU_ASSERT_FALSE(call);                                                                               \
        CU_ASSERT_TRUE(g_error_matches(world.error, SKEP_ERROR, expected_code));                             \
        g_clear_error(&world.error);                                                                         \
    } while (0)

static inline void must(bool succeeded, const char *call, int line) {
    if (!succeeded)
        g_error("line %d: %s: %s", line, call, world.error ? world.error->message : "false");
}

static inline void open_catalog(void) {
    world.catalog = skep_catalog_open(&world.options, &world.error);
    MUST(world.catalog);
}

/* Gives the first cell as a number. */
static inline int64_t run_sql(const char *sql) {
    SkepTxn txn = skep_txn_begin(world.catalog, SKEP_TXN_SCHEMA, world.arena);
    SkepRows rows = {0};
    MUST(world.catalog->driver->run(txn.connection, sql, NULL, world.arena, &rows, &world.error));
    MUST(skep_txn_end(&txn, &world.error));
    return skep_rows_integer(rows);
}

static inline void run_on(const char *url, void (*test)(void)) {
    world.arena = skep_arena_new();
    g_autofree char *home = g_dir_make_tmp("skep-metastore-XXXXXX", NULL);
    world.home = home;
    world.options = (SkepCatalogOptions){.url = url ? url : text("jdbc:sqlite:%s/metastore.db", home),
                                         .warehouse = text("%s/warehouse", home),
                                         .trash_seconds = 3600};
    if (url) {
        void *connection = skep_mysql_driver.connect(&world.options, true, &world.error);
        SkepRows name = {0};
        MUST(connection &&
             skep_mysql_driver.run(connection, "SELECT database()", NULL, world.arena, &name, &world.error) &&
             skep_mysql_driver.run(connection, text("DROP DATABASE `%s`", name.cells[0]), NULL, world.arena,
                                   &(SkepRows){0}, &world.error));
        skep_mysql_driver.close(connection);
        MUST(skep_catalog_init(&world.options, &world.error));
    }
    open_catalog();
    test();
    skep_catalog_close(world.catalog);
    MUST(skep_fs_remove(home, &world.error));
    skep_arena_free(world.arena);
}

#define ON_EACH_METASTORE(name)                                                                              \
    static void name##_once(void);                                                                           \
    static void name(void) {                                                                                 \
        run_on(NULL, name##_once);                                                                           \
        if (g_getenv("SKEP_TEST_METASTORE_URL"))                                                             \
            run_on(g_getenv("SKEP_TEST_METASTORE_URL"), name##_once);                                        \
    }                                                                                                        \
    static void name##_once(void)

/* A managed text table, not yet stored: (line STRING, n INT), perhaps PARTITIONED BY (day STRING). */
static inline SkepTable *define_table(const char *name, bool partitioned) {
    const SkepFormat *format = skep_format_by_name("textfile", NULL);
    const SkepType *string = skep_type(SKEP_TYPE_STRING);
    SkepField fields[] = {{"line", string}, {"n", skep_type(SKEP_TYPE_INT)}, {"day", string}};
    SkepTable table = {.database = "default",
                       .name = name,
                       .n_fields = 2,
                       .n_partition_keys = partitioned,
                       .fields = skep_arena_copy(world.arena, fields, sizeof fields),
                       .comments = skep_arena_new0(world.arena, const char *, 3),
                       .storage = {.location = text("file:%s/%s", world.options.warehouse, name),
                                   .input_format = format->input_format,
                                   .output_format = format->output_format,
                                   .serde = format->serde}};
    return skep_arena_copy(world.arena, &table, sizeof table);
}

static inline SkepTable *find_table(const char *name) {
    return skep_catalog_table(world.catalog, "default", name, world.arena, NULL);
}

static inline SkepTable *create_table(const SkepTable *table) {
    MUST(skep_create_table(world.catalog, table, NULL, &world.error));
    SkepTable *stored =
        skep_catalog_table(world.catalog, table->database, table->name, world.arena, &world.error);
    MUST(stored);
    return stored;
}

static inline bool put_file(const char *path, const char *contents) {
    g_autoptr(SkepOutput) output = skep_output_create(path, NULL);
    return output && skep_output_write(output, contents, strlen(contents), NULL) &&
           skep_output_finish(output, NULL);
}

#define NAMES(...)                                                                                           \
    ((SkepNameList){G_N_ELEMENTS(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__}})
