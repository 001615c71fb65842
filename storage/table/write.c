/* Turning staged files into an intent: partitions to create, files to trash and to add, and new counts. */
#include "storage/table/write.h"
#include "storage/metastore/partition_name.h"
#include "storage/table/layout.h"
#include "storage/table/trash.h"

#define REPEATED_OUTPUT 10087
#define IMMUTABLE_TABLE 10256

typedef struct {
    const char *path; /* below the staging folder */
    int64_t n_rows, n_bytes;
} StagedFile;

/* What is written to one partition, or to a table that has none. */
typedef struct {
    uint32_t n_files;
    StagedFile *files;
} Delivery;

struct SkepWrite {
    SkepIntent *intent;
    SkepArena *arena;
    const SkepTable *table;
    const SkepLayout *layout;
    const char *table_folder;
    const char *static_name; /* of the static keys */
    const char *file_prefix;
    bool overwrite, is_directory, made_folder;
    GTree *deliveries; /* by partition name */
    SkepNameList consumed;
};

static Delivery *delivery_for(SkepWrite *write, const char *name) {
    Delivery *delivery = g_tree_lookup(write->deliveries, name);
    if (!delivery) {
        delivery = skep_arena_new0(write->arena, Delivery, 1);
        g_tree_insert(write->deliveries, skep_arena_strdup(write->arena, name), delivery);
    }
    return delivery;
}

/* The table's folder, or that of the one partition written if it lies elsewhere, perhaps on another disk. */
static const char *find_staging_parent(SkepCatalog *catalog, SkepWrite *write, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, write->arena);
    const SkepTable *table = write->table;
    if (skep_read_has_row_constraints(&txn, table))
        skep_txn_fail(&txn, SKEP_ERROR_UNSUPPORTED,
                      "Writing to %s.%s, which has NOT NULL, DEFAULT or CHECK constraints, is not supported",
                      table->database, table->name);
    const SkepPartition *partition =
        *write->static_name ? skep_read_partition(&txn, table, write->static_name) : NULL;
    const char *folder = partition
                             ? skep_fs_path(partition->storage.location, write->arena, skep_txn_error(&txn))
                             : write->table_folder;
    return skep_txn_end(&txn, error) ? skep_trash_home(write->table_folder, folder) : NULL;
}

/* The rows of a new table must be the query's, and no others. */
static bool check_is_new(SkepCatalog *catalog, const SkepWrite *write, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, write->arena);
    skep_need_free_name(&txn, write->table->database, write->table->name);
    SkepFileList files;
    if (skep_fs_list(write->table_folder, SKEP_LIST_DATA, write->arena, &files, skep_txn_error(&txn)) &&
        files.n_files)
        skep_txn_fail(&txn, SKEP_ERROR_SEMANTIC, "CREATE TABLE AS needs an empty folder, and %s has files",
                      write->table_folder);
    return skep_txn_end(&txn, error);
}

static SkepWrite *write_new(SkepCatalog *catalog, const SkepWriteTarget *target, SkepLockRequest *lock,
                            GError **error) {
    const SkepTable *table = target->table;
    SkepArena *arena = skep_arena_new();
    g_autoptr(SkepWrite) write = skep_arena_new0(arena, SkepWrite, 1);
    write->arena = arena;
    write->table = table;
    write->overwrite = target->overwrite;
    write->is_directory = target->is_directory;
    write->deliveries = g_tree_new((GCompareFunc)strcmp);
    write->static_name = skep_partition_name(table, target->n_static_values, target->static_values, arena);
    if (target->n_static_values == table->n_partition_keys)
        delivery_for(write, write->static_name);
    if (!skep_table_check_writable(table, error))
        return NULL;
    write->layout = skep_table_layout(table, &table->storage, arena, error);
    write->table_folder = write->layout ? skep_fs_path(table->storage.location, arena, error) : NULL;
    const char *staging_parent = write->table_folder ? find_staging_parent(catalog, write, error) : NULL;
    if (!staging_parent)
        return NULL;

    g_autofree char *locked = g_build_filename(write->table_folder, write->static_name, NULL);
    *lock = (SkepLockRequest){.folder = skep_arena_strdup(arena, locked),
                              .exclusive = target->overwrite || !table->id,
                              .staging_parent = staging_parent,
                              .cancellable = target->cancellable};
    return g_steal_pointer(&write);
}

static bool make_staging(SkepCatalog *catalog, SkepWrite *write, GError **error) {
    if (!write->table->id && !write->is_directory && !check_is_new(catalog, write, error))
        return false;
    write->file_prefix = skep_arena_printf(write->arena, "%s-", write->intent->id);
    write->made_folder = !g_file_test(write->table_folder, G_FILE_TEST_EXISTS);
    return skep_fs_make_folder(write->intent->staging, error);
}

static bool refuse_repeated(const char *folder, GError **error) {
    return skep_fail(error, REPEATED_OUTPUT, "The same output cannot be present multiple times: %s", folder);
}

/* A directory is overwritten with all that is below it. */
static bool check_directories(uint32_t n_writes, SkepWrite *const *writes, const SkepLockRequest *locks,
                              GError **error) {
    for (uint32_t i = 0; i < n_writes; i++)
        for (uint32_t k = 0; writes[i]->is_directory && k < n_writes; k++)
            if (k != i && (skep_fs_is_within(locks[i].folder, locks[k].folder) ||
                           skep_fs_is_within(locks[k].folder, locks[i].folder)))
                return refuse_repeated(locks[i].folder, error);
    return true;
}

bool skep_writes_begin(SkepCatalog *catalog, uint32_t n_writes, const SkepWriteTarget *targets,
                       SkepWrite **writes, GError **error) {
    uint32_t n_temporary = 0, n_shared = 0;
    for (uint32_t i = 0; i < n_writes; i++) {
        n_temporary += targets[i].table->temporary;
        n_shared += !targets[i].table->temporary && !targets[i].is_directory;
    }
    if (n_temporary && n_shared)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "One statement writing to both temporary and other tables is not supported");
    catalog = skep_catalog_holding(catalog, n_temporary);
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepLockRequest *locks = skep_arena_new0(arena, SkepLockRequest, n_writes);
    SkepIntent **intents = skep_arena_new0(arena, SkepIntent *, n_writes);
    for (uint32_t i = 0; i < n_writes; i++)
        if (!(writes[i] = write_new(catalog, &targets[i], &locks[i], error)))
            return false;
    if (!check_directories(n_writes, writes, locks, error))
        return false;
    bool ok = skep_intents_begin(catalog, n_writes, locks, intents, error);
    for (uint32_t i = 0; i < n_writes; i++) {
        writes[i]->intent = intents[i];
        ok = ok && make_staging(catalog, writes[i], error);
    }
    return ok;
}

SkepWrite *skep_write_begin(SkepCatalog *catalog, const SkepWriteTarget *target, GError **error) {
    g_autoptr(SkepWrite) write = NULL;
    return skep_writes_begin(catalog, 1, target, &write, error) ? g_steal_pointer(&write) : NULL;
}

const SkepLayout *skep_write_layout(const SkepWrite *write) {
    return write->layout;
}

const char *skep_write_folder(const SkepWrite *write) {
    return write->intent->staging;
}

const char *skep_write_file_prefix(const SkepWrite *write) {
    return write->file_prefix;
}

void skep_write_add_file(SkepWrite *write, const char *path, int64_t n_rows, int64_t n_bytes) {
    const char *slash = strrchr(path, '/');
    g_autofree char *dynamic_name = g_strndup(path, slash ? (size_t)(slash - path) : 0);
    g_autofree char *name = g_build_path("/", write->static_name, dynamic_name, NULL);
    Delivery *delivery = delivery_for(write, name);
    StagedFile file = {.path = skep_arena_strdup(write->arena, path), .n_rows = n_rows, .n_bytes = n_bytes};
    skep_arena_append(write->arena, delivery->files, delivery->n_files, file);
}

void skep_write_consume(SkepWrite *write, const char *path) {
    skep_arena_append(write->arena, write->consumed.names, write->consumed.n_names,
                      skep_arena_strdup(write->arena, path));
}

/* The stored row count holds only if the files are still those that it was stored for. */
static SkepBasicStatistics count_files(SkepFileList files, SkepProperties stored) {
    SkepBasicStatistics counts = {.n_files = files.n_files};
    for (uint32_t i = 0; i < files.n_files; i++)
        counts.n_bytes += (int64_t)files.files[i].size;
    if (counts.n_bytes)
        counts.n_rows = skep_properties_count(stored, "totalSize") == counts.n_bytes &&
                                skep_properties_count(stored, "numFiles") == counts.n_files
                            ? skep_properties_count(stored, "numRows")
                            : -1;
    return counts;
}

static void add_files(SkepWrite *write, SkepTxn *txn, const Delivery *delivery, const char *folder,
                      SkepBasicStatistics *counts) {
    for (uint32_t i = 0; i < delivery->n_files; i++) {
        const StagedFile *file = &delivery->files[i];
        const char *source = skep_arena_printf(txn->arena, "%s/%s", write->intent->staging, file->path);
        SkepFileKind kind;
        SkepFileStatus status;
        skep_fs_stat(source, &kind, &status, skep_txn_error(txn));
        if (kind != SKEP_FS_FILE || status.size != (uint64_t)file->n_bytes)
            skep_txn_fail(txn, SKEP_ERROR_IO, "%s was changed or removed before its statement could commit",
                          source);
        const char *target = write->is_directory
                                 ? skep_arena_printf(txn->arena, "%s/%06u_0", folder, i)
                                 : skep_arena_printf(txn->arena, "%s%s", folder, strrchr(source, '/'));
        skep_intent_add_step(write->intent, txn, (SkepStep){SKEP_STEP_ADD, source, target});
        counts->n_rows = counts->n_rows < 0 || file->n_rows < 0 ? -1 : counts->n_rows + file->n_rows;
        counts->n_bytes += file->n_bytes;
        counts->n_files++;
    }
}

static void trash_old(const SkepWrite *write, SkepTxn *txn, const char *folder, SkepFileList old) {
    if (old.n_files && skep_trash_is_forbidden(txn, folder, 0))
        skep_txn_fail(txn, SKEP_ERROR_DENIED, "%s holds a database, so it cannot be overwritten", folder);
    skep_trash_files(write->intent, txn, skep_trash_home(write->table_folder, folder), old);
}

static void deliver_to_directory(SkepWrite *write, SkepTxn *txn) {
    SkepFileList entries, old = {0};
    if (!skep_txn_ok(txn) ||
        !skep_fs_list(write->table_folder, SKEP_LIST_ENTRIES, txn->arena, &entries, &txn->error))
        return;
    for (uint32_t i = 0; i < entries.n_files; i++)
        if (strrchr(entries.files[i].path, '/')[1] != '.')
            skep_arena_append(txn->arena, old.files, old.n_files, entries.files[i]);
    trash_old(write, txn, write->table_folder, old);
    add_files(write, txn, delivery_for(write, ""), write->table_folder, &(SkepBasicStatistics){0});
}

/* Makes the partition's storage the table's, in which the new files are. Files that it keeps must read the
 * same. */
static void restamp(const SkepWrite *write, SkepTxn *txn, const SkepTable *table,
                    const SkepPartition *partition, bool keeps_files) {
    const SkepTable *old = skep_read_partition_as_table(txn, table, partition);
    const SkepLayout *layout = skep_table_layout(table, &partition->storage, txn->arena, NULL);
    bool same_format = layout && skep_layout_equal(layout, write->layout) && partition->storage.n_buckets < 1;
    /* As in Hive, a text partition goes on being read by its own columns. */
    bool is_text = write->layout->format == skep_format_by_name("textfile", NULL);
    if (!old || (same_format && (old->fields == table->fields || is_text)))
        return;
    if (keeps_files && !(same_format && old->n_fields <= table->n_fields &&
                         skep_fields_equal(old->n_fields, old->fields, table->fields)))
        skep_txn_fail(
            txn, SKEP_ERROR_UNSUPPORTED,
            "Adding to %s.%s/%s is not supported while its %s not the table's: overwrite it, or alter it too",
            table->database, table->name, partition->name, same_format ? "columns are" : "format is");
    SkepTable changed = *table;
    changed.storage.location = partition->storage.location;
    skep_store_storage(txn, old, &changed, table);
}

/* The files were written for the table as it was when the statement was compiled. */
static void check_is_unaltered(const SkepWrite *write, SkepTxn *txn, const SkepTable *now) {
    const SkepLayout *layout = skep_table_layout(now, &now->storage, txn->arena, skep_txn_error(txn));
    if (layout &&
        (!skep_layout_equal(layout, write->layout) || now->n_fields != write->table->n_fields ||
         now->storage.n_buckets > 0 ||
         !skep_fields_equal(now->n_fields + now->n_partition_keys, now->fields, write->table->fields)))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Table %s.%s was altered while the statement ran",
                      now->database, now->name);
}

/* `writers` has the write that has delivered to each folder. */
static void deliver(SkepWrite *write, SkepTxn *txn, const SkepTable *table, const char *name,
                    const Delivery *delivery, GHashTable *writers) {
    const SkepPartition *partition = *name ? skep_read_partition(txn, table, name) : NULL;
    if (!partition && (*name || table->n_partition_keys))
        partition = skep_insert_partition(txn, table, name, NULL);
    const SkepStorage *storage = partition ? &partition->storage : &table->storage;
    const char *folder = skep_fs_path(storage->location, txn->arena, skep_txn_error(txn));
    SkepFileList old;
    if (!skep_txn_ok(txn) || !skep_fs_list(folder, SKEP_LIST_DATA, txn->arena, &old, &txn->error))
        return;

    if (partition)
        restamp(write, txn, table, partition, old.n_files && !write->overwrite);
    const SkepWrite *other = g_hash_table_lookup(writers, folder);
    if (other && other != write && (other->overwrite || write->overwrite))
        refuse_repeated(folder, skep_txn_error(txn));
    g_hash_table_insert(writers, (char *)folder, write);

    const SkepParameterTable *where = partition ? &skep_partition_parameters : &skep_table_parameters;
    int64_t id = partition ? partition->id : table->id;
    SkepBasicStatistics counts = {0};
    if (write->overwrite) {
        trash_old(write, txn, folder, old);
        skep_delete_column_statistics(txn, table, partition);
    } else {
        if (old.n_files && skep_properties_is_true(table->parameters, "immutable"))
            skep_txn_fail(txn, IMMUTABLE_TABLE,
                          "Inserting into a non-empty immutable table is not allowed: %s", table->name);
        counts = count_files(old, skep_read_parameters(txn, where, id));
    }
    add_files(write, txn, delivery, folder, &counts);
    if (!delivery->n_files && skep_txn_ok(txn))
        skep_fs_make_folder(folder, &txn->error);
    skep_store_basic_statistics(txn, where, id, counts);
    skep_store_change_time(txn, where, id);
}

static void deliver_to_table(SkepWrite *write, SkepTxn *txn, GHashTable *writers) {
    SkepTable created = *write->table;
    if (!write->table->id)
        skep_insert_table(txn, &created);
    const SkepTable *table = write->table->id ? skep_reread_table(txn, write->table) : &created;
    if (table)
        check_is_unaltered(write, txn, table);
    /* First, because a source may share its inode, and so its change time, with a staged file. */
    for (uint32_t i = 0; i < write->consumed.n_names; i++)
        skep_intent_consume(write->intent, txn, write->consumed.names[i]);
    for (GTreeNode *node = g_tree_node_first(write->deliveries); node && table && skep_txn_ok(txn);
         node = g_tree_node_next(node))
        deliver(write, txn, table, g_tree_node_key(node), g_tree_node_value(node), writers);
    if (table && table->n_partition_keys)
        skep_store_basic_statistics(txn, &skep_table_parameters, table->id,
                                    (SkepBasicStatistics){-1, -1, -1});
    if (table)
        skep_count_commit(txn, table);
}

bool skep_writes_commit(uint32_t n_writes, SkepWrite *const *writes, GError **error) {
    g_autoptr(GHashTable) writers = g_hash_table_new(g_str_hash, g_str_equal);
    SkepIntent **intents = skep_arena_new0(writes[0]->arena, SkepIntent *, n_writes);
    SkepTxn txn = skep_intent_transaction(writes[0]->intent);
    for (uint32_t i = 0; i < n_writes; i++) {
        intents[i] = writes[i]->intent;
        if (i > 0)
            skep_intent_join(intents[i], &txn);
        if (writes[i]->is_directory)
            deliver_to_directory(writes[i], &txn);
        else
            deliver_to_table(writes[i], &txn, writers);
    }
    if (!skep_intents_commit(n_writes, intents, &txn, error))
        return false;
    for (uint32_t i = 0; i < n_writes; i++)
        writes[i]->made_folder = false;
    return true;
}

bool skep_write_commit(SkepWrite *write, GError **error) {
    return skep_writes_commit(1, &write, error);
}

void skep_write_free(SkepWrite *write) {
    if (!write)
        return;
    skep_intent_free(write->intent);
    if (write->made_folder)
        skep_fs_remove_if_empty(write->table_folder);
    g_tree_unref(write->deliveries);
    skep_arena_free(write->arena);
}
