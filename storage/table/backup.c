/* A backup is a first line, a dump of every table, and a last line with the SHA-256 of the rest. It holds no
 * intent: replayed later, one would move files that have since become another statement's. So it is taken at
 * a moment when every committed intent has been published. */
#include "storage/table/backup.h"
#include "storage/metastore/dump.h"
#include "storage/metastore/txn_upkeep.h"
#include "storage/table/acid.h"
#include "storage/table/intent.h"

#include <sys/stat.h>

#define FIRST_LINE "skep metastore backup 1\n"
#define LAST_LINE_BYTES (strlen("sha256 \n") + 64)

static bool is_backed_up(const char *table) {
    return !g_strv_contains((const char *[]){"SKEP_INTENTS", "SKEP_INTENT_STEPS", "SKEP_VERSION", NULL},
                            table);
}

static char *last_line(const char *text, size_t length) {
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text, length);
    return g_strdup_printf("sha256 %s\n", digest);
}

/* So that the staged files of a server that died go before the rows that tell of them. */
static bool undo_abandoned(SkepCatalog *catalog, SkepArena *arena, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_settle(&txn, "/", skep_now_seconds(), NULL);
    return skep_txn_end(&txn, error);
}

static void write_file(SkepTxn *txn, const char *path) {
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        skep_txn_fail(txn, SKEP_ERROR_IO, "%s already exists", path);
    g_autoptr(GString) text = g_string_new(FIRST_LINE);
    SkepNameList tables = skep_dump_table_names(txn);
    for (uint32_t i = 0; i < tables.n_names; i++) {
        if (!is_backed_up(tables.names[i]))
            continue;
        SkepArenaMark mark = skep_arena_mark(txn->arena);
        skep_dump_heading(txn, tables.names[i], text);
        skep_dump_rows(skep_txn_run(txn, skep_dump_query(txn, tables.names[i]), 0), text);
        skep_arena_release(txn->arena, mark);
    }
    g_autofree char *last = last_line(text->str, text->len), *folder = g_path_get_dirname(path);
    g_string_append(text, last);
    if (skep_txn_ok(txn) &&
        g_file_set_contents_full(path, text->str, (gssize)text->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                 S_IRUSR | S_IWUSR, &txn->error))
        skep_fs_sync_folder(folder, &txn->error);
}

bool skep_backup_write(SkepCatalog *catalog, const char *path, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    if (!undo_abandoned(catalog, arena, error))
        return false;
    /* Others wait only until the first read has fixed the snapshot. */
    SkepTxn pause = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_settle(&pause, "/", skep_now_seconds(), NULL);
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    skep_txn_run(&txn, "SELECT VERSION FROM SKEP_VERSION");
    if (skep_txn_end(&pause, skep_txn_error(&txn)))
        write_file(&txn, path);
    return skep_txn_end(&txn, error);
}

/* Gives the dump inside it. */
static char *check_file(char *text, size_t length, const char *path, GError **error) {
    if (!g_str_has_prefix(text, FIRST_LINE)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "%s is not a backup of a metastore", path);
        return NULL;
    }
    size_t end = MAX(length, LAST_LINE_BYTES) - LAST_LINE_BYTES;
    g_autofree char *last = last_line(text, end);
    if (!g_str_equal(text + end, last)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "The backup %s is cut short or changed", path);
        return NULL;
    }
    text[end] = '\0';
    return text + strlen(FIRST_LINE);
}

static bool holds_anything(SkepTxn *txn) {
    return skep_txn_run(txn, "SELECT 1 FROM DBS WHERE NAME <> 'default' UNION SELECT 1 FROM TBLS UNION "
                             "SELECT 1 FROM FUNCS UNION SELECT 1 FROM ROLE_MAP UNION "
                             "SELECT 1 FROM ROLES WHERE ROLE_NAME NOT IN ('admin', 'public') UNION "
                             "SELECT 1 FROM SKEP_PATH_PRIVS UNION SELECT 1 FROM SKEP_REMOVALS")
        .n_rows;
}

static void check_version(SkepTxn *txn, const SkepDumpedTable *saved) {
    SkepRows own = skep_txn_run(txn, "SELECT SCHEMA_VERSION FROM VERSION");
    const char **version = saved->rows.n_rows ? skep_dump_cell(txn, saved, 0, "SCHEMA_VERSION") : NULL;
    if (own.n_rows && version && g_strcmp0(*version, own.cells[0]) != 0)
        skep_txn_fail(txn, SKEP_ERROR_METASTORE,
                      "The backup has the schema of Hive %s, and this metastore of %s", *version,
                      own.cells[0]);
}

static void load(SkepTxn *txn, char *dump) {
    const char *unchecked = txn->catalog->driver->without_foreign_keys;
    if (unchecked)
        skep_txn_run(txn, unchecked, 0);
    /* A backup may be from a metastore that had no such tables. */
    skep_txn_run(txn, "DELETE FROM SKEP_PATH_PRIVS");
    skep_txn_run(txn, "DELETE FROM SKEP_REMOVALS");
    skep_txn_run(txn, "DELETE FROM SKEP_REMOVAL_PARTS");
    skep_txn_run(txn, "DELETE FROM SKEP_INDEXES");
    skep_txn_run(txn, "DELETE FROM SKEP_BUILDS");
    SkepNameList own = skep_dump_table_names(txn);
    SkepDumpedTable saved;
    for (SkepArenaMark mark = skep_arena_mark(txn->arena); skep_dump_next(txn, &dump, &saved);
         skep_arena_release(txn->arena, mark)) {
        if (g_str_equal(saved.name, "VERSION"))
            check_version(txn, &saved);
        /* Trash made since the backup must still expire. */
        if (skep_names_contain(own, saved.name) && !g_str_equal(saved.name, "SKEP_TRASH"))
            skep_txn_run(txn, skep_arena_printf(txn->arena, "DELETE FROM `%s`", saved.name), 0);
        skep_dump_insert(txn, &saved);
    }
}

/* What a table's bases and deltas tell of it. */
typedef struct {
    int64_t write_id, txn_id; /* the highest */
    bool has_row_ids;
} Traces;

static void find_traces(SkepTxn *txn, const char *folder, uint32_t n_keys_below, Traces *traces) {
    SkepFileList found;
    if (!folder || !skep_fs_list(folder, SKEP_LIST_FOLDERS, txn->arena, &found, skep_txn_error(txn)))
        return;
    for (const SkepFileStatus *entry = found.files; entry < found.files + found.n_files; entry++) {
        SkepAcidFolder named;
        if (n_keys_below) {
            find_traces(txn, entry->path, n_keys_below - 1, traces);
        } else if (skep_acid_folder_parse(strrchr(entry->path, '/') + 1, &named)) {
            traces->write_id = MAX(traces->write_id, named.last);
            traces->txn_id = MAX(traces->txn_id, named.visibility);
            traces->has_row_ids = traces->has_row_ids || skep_acid_folder_is_of_full_table(entry->path);
        }
    }
}

static const char *folder_of(SkepTxn *txn, const SkepStorage *storage) {
    return storage->location ? skep_fs_path(storage->location, txn->arena, NULL) : NULL;
}

/* The table's own folder is searched for partitions that are newer than the backup. */
static void catch_up_table(SkepTxn *txn, const SkepTable *table) {
    Traces traces = {0};
    find_traces(txn, folder_of(txn, &table->storage), table->n_partition_keys, &traces);
    SkepPartitionList partitions = skep_read_partitions(txn, table, "");
    for (uint32_t k = 0; k < partitions.n_partitions; k++)
        find_traces(txn, folder_of(txn, &partitions.partitions[k].storage), 0, &traces);
    bool was_converted = traces.has_row_ids ? !skep_table_has_row_ids(table)
                                            : traces.write_id && !skep_table_is_transactional(table);
    if (was_converted) {
        skep_store_parameter(txn, &skep_table_parameters, table->id, SKEP_TRANSACTIONAL_KEY, "true");
        skep_store_parameter(txn, &skep_table_parameters, table->id, SKEP_TRANSACTIONAL_KIND_KEY,
                             traces.has_row_ids ? "default" : "insert_only");
    }
    if (was_converted || skep_table_is_transactional(table))
        skep_raise_ids(txn, table, traces.write_id, traces.txn_id);
}

/* A transactional table, like any other, is to have the rows that its folders now hold. Without this, one
 * that has been compacted since the backup would read as empty, and one that has been converted would give
 * rows that were replaced. */
static void catch_up_with_files(SkepTxn *txn) {
    if (!skep_acid_check_schema(txn->catalog, NULL))
        return;
    skep_forget_open_txns(txn);
    SkepTableList list = skep_read_tables(txn, NULL);
    SkepArenaMark mark = skep_arena_mark(txn->arena);
    for (uint32_t i = 0; i < list.n_tables; i++, skep_arena_release(txn->arena, mark)) {
        const SkepTable *table = skep_read_table(txn, list.tables[i].database, list.tables[i].name);
        if (table && (table->kind == SKEP_TABLE_MANAGED || skep_table_is_transactional(table)))
            catch_up_table(txn, table);
    }
}

bool skep_backup_restore(SkepCatalog *catalog, const char *path, const char *keep_path, GError **error) {
    g_autofree char *text = NULL;
    size_t length = 0;
    char *dump =
        g_file_get_contents(path, &text, &length, error) ? check_file(text, length, path, error) : NULL;
    g_autoptr(SkepArena) arena = skep_arena_new();
    if (!dump || !undo_abandoned(catalog, arena, error))
        return false;
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_settle(&txn, "/", skep_now_seconds(), NULL);
    SkepRows writers = skep_txn_run(&txn, "SELECT HOLDER_HOST, FOLDER FROM SKEP_INTENTS");
    if (writers.n_rows)
        skep_txn_fail(&txn, SKEP_ERROR_METASTORE, "A server on %.*s is writing to %s: stop it first",
                      (int)strcspn(writers.cells[0], " "), writers.cells[0], writers.cells[1]);
    if (holds_anything(&txn)) {
        if (keep_path)
            write_file(&txn, keep_path);
        else
            skep_txn_fail(&txn, SKEP_ERROR_METASTORE,
                          "The metastore is not empty. --replace backs it up and then replaces it");
    }
    load(&txn, dump);
    catch_up_with_files(&txn);
    return skep_txn_end(&txn, error);
}
