/* Turning staged files into an intent: partitions to create, files to trash and to add, and new counts. */
#include "storage/table/write.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/statistics.h"
#include "storage/table/buckets.h"
#include "storage/table/change.h"
#include "storage/table/confine.h"
#include "storage/table/layout.h"
#include "storage/table/prelisting.h"
#include "storage/table/removal.h"
#include "storage/table/trash.h"
#include "storage/table/write_parts.h"

#define REPEATED_OUTPUT 10087
#define VIEW_AS_TARGET 10090
#define IMMUTABLE_TABLE 10256

bool skep_write_check_table(const SkepTable *table, GError **error) {
    if (table->kind == SKEP_TABLE_VIEW || table->kind == SKEP_TABLE_MATERIALIZED_VIEW)
        return skep_fail(error, VIEW_AS_TARGET, "A view cannot be used as target table for LOAD or INSERT");
    if (table->is_index)
        return skep_fail(error, VIEW_AS_TARGET, "%s.%s is the table of an index: use ALTER INDEX ... REBUILD",
                         table->database, table->name);
    return skep_table_check_is_folder(table, error);
}

static SkepDelivery *delivery_for(SkepWrite *write, const char *name) {
    SkepDelivery *delivery = g_tree_lookup(write->deliveries, name);
    if (!delivery) {
        delivery = skep_arena_new0(write->arena, SkepDelivery, 1);
        g_tree_insert(write->deliveries, skep_arena_strdup(write->arena, name), delivery);
    }
    return delivery;
}

/* The table's folder, or that of the one partition written if it lies elsewhere, perhaps on another disk. */
static const char *find_staging_parent(SkepCatalog *catalog, SkepWrite *write, GError **error) {
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, write->arena);
    const SkepTable *table = write->table;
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
    write->is_rewrite = target->is_rewrite;
    write->change = target->change;
    write->n_dynamic_keys = table->n_partition_keys - target->n_static_values;
    write->deliveries = g_tree_new((GCompareFunc)strcmp);
    write->static_name = skep_partition_name(table, target->n_static_values, target->static_values, arena);
    if (target->n_static_values == table->n_partition_keys)
        delivery_for(write, write->static_name);
    write->builder = target->builder;
    if (!write->builder && !skep_write_check_table(table, error))
        return NULL;
    write->layout = skep_table_layout(table, &table->storage, arena, error);
    write->table_folder = write->layout ? skep_fs_path(table->storage.location, arena, error) : NULL;
    const char *staging_parent = write->table_folder ? find_staging_parent(catalog, write, error) : NULL;
    if (!staging_parent)
        return NULL;

    g_autofree char *locked = g_build_filename(write->table_folder, write->static_name, NULL);
    *lock = (SkepLockRequest){.folder = skep_arena_strdup(arena, locked),
                              .exclusive = (target->overwrite && !skep_table_is_transactional(table)) ||
                                           target->is_rewrite || !table->id,
                              .staging_parent = staging_parent,
                              .cancellable = target->cancellable};
    return g_steal_pointer(&write);
}

static bool make_staging(SkepCatalog *catalog, SkepWrite *write, GError **error) {
    if (!write->table->id && !write->is_directory && !check_is_new(catalog, write, error))
        return false;
    write->file_prefix = skep_arena_printf(write->arena, "%s-", write->intent->id);
    write->made_folder = !skep_fs_kind(write->table_folder, NULL);
    return skep_confine_folder(catalog, write->intent->staging, error) &&
           skep_fs_make_folder(write->intent->staging, error);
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
    if (!check_directories(n_writes, writes, locks, error) ||
        !skep_writes_begin_transaction(catalog, n_writes, targets, writes, error))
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

/* What follows the dynamic keys in a staged path. */
static const char *name_in_partition(const SkepWrite *write, const char *path) {
    for (uint32_t k = 0; k < write->n_dynamic_keys && strchr(path, '/'); k++)
        path = strchr(path, '/') + 1;
    return path;
}

static SkepDelivery *delivery_of_path(SkepWrite *write, const char *path) {
    g_autofree char *dynamic_name = g_strndup(path, MAX(name_in_partition(write, path) - path, 1) - 1);
    g_autofree char *name = g_build_path("/", write->static_name, dynamic_name, NULL);
    return delivery_for(write, name);
}

void skep_write_add_file(SkepWrite *write, const char *path, int64_t n_rows, int64_t n_bytes) {
    SkepDelivery *delivery = delivery_of_path(write, path);
    path = skep_arena_strdup(write->arena, path);
    skep_arena_append(write->arena, delivery->files, delivery->n_files,
                      ((SkepStagedFile){path, name_in_partition(write, path), n_rows, n_bytes}));
}

void skep_write_add_summary(SkepWrite *write, const char *path, SkepValue summary) {
    SkepDelivery *delivery = delivery_of_path(write, path);
    skep_arena_append(write->arena, delivery->summaries, delivery->n_summaries, summary);
}

void skep_write_add_partition(SkepWrite *write, const char *name, const SkepTable *stored_as) {
    delivery_for(write, name)->stored_as = stored_as;
}

void skep_write_replace(SkepWrite *write, const SkepFileStatus *file) {
    SkepFileStatus copy = *file;
    copy.path = skep_arena_strdup(write->arena, file->path);
    skep_arena_append(write->arena, write->replaced.files, write->replaced.n_files, copy);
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

static void add_files(SkepWrite *write, SkepTxn *txn, const SkepDelivery *delivery, const char *folder,
                      SkepBasicStatistics *counts) {
    for (uint32_t i = 0; i < delivery->n_files; i++) {
        const SkepStagedFile *file = &delivery->files[i];
        const char *source = skep_arena_printf(txn->arena, "%s/%s", write->intent->staging, file->path);
        skep_arena_append(write->arena, write->staged.files, write->staged.n_files,
                          ((SkepFileStatus){.path = source, .size = (uint64_t)file->n_bytes}));
        const char *suffix = strchrnul(file->name, '.');
        const char *target = write->is_directory
                                 ? skep_arena_printf(txn->arena, "%s/%06u_0%s", folder, i, suffix)
                                 : skep_arena_printf(txn->arena, "%s/%s", folder, file->name);
        if (!delivery->staged_folder)
            skep_intent_add_step(write->intent, txn, (SkepStep){SKEP_STEP_ADD, source, target});
        int64_t n_added = skep_change_removes(write->change) ? -file->n_rows : file->n_rows;
        counts->n_rows = counts->n_rows < 0 || file->n_rows < 0 ? -1 : counts->n_rows + n_added;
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
    trash_old(write, txn, write->table_folder, skep_list_directory_entries(txn, write->table_folder));
    skep_record_directory(write->intent, txn);
    add_files(write, txn, delivery_for(write, ""), write->table_folder, &(SkepBasicStatistics){0});
}

/* Whether the two lay the same rows out alike, as far as `layout` does not say. */
static bool have_same_buckets(const SkepTable *a, const SkepTable *b, const SkepLayout *layout,
                              SkepArena *arena) {
    return (a->storage.n_buckets < 1 && b->storage.n_buckets < 1) ||
           g_str_equal(skep_bucket_seal(a, layout, arena), skep_bucket_seal(b, layout, arena));
}

static bool have_same_skew(const SkepTable *a, const SkepTable *b, const SkepLayout *layout,
                           SkepArena *arena) {
    if (!a->storage.skew || !b->storage.skew)
        return a->storage.skew == b->storage.skew;
    return a->storage.skew->as_directories == b->storage.skew->as_directories &&
           g_str_equal(skep_skew_seal(a, layout, SKEP_SKEW_OTHERS, arena),
                       skep_skew_seal(b, layout, SKEP_SKEW_OTHERS, arena));
}

/* Makes the partition's storage the table's, in which the new files are. Files that it keeps must read the
 * same, and if they have other buckets or skewed values, it is left with none. Gives its skew. */
static const SkepSkew *restamp(const SkepWrite *write, SkepTxn *txn, const SkepTable *table,
                               const SkepPartition *partition, bool keeps_files) {
    const SkepTable *old = skep_read_partition_as_table(txn, table, partition);
    const SkepLayout *layout = skep_table_layout(table, &partition->storage, txn->arena, NULL);
    bool same_format = layout && skep_layout_equal(layout, write->layout);
    /* As in Hive, a text partition goes on being read by its own columns, and an ORC one by the table's. */
    bool keeps_columns = write->layout->format == skep_format_by_name("textfile", NULL) ||
                         write->layout->format == skep_format_by_name("orc", NULL);
    if (!old)
        return NULL;
    bool keeps_format = same_format && (old->fields == table->fields || keeps_columns);
    bool same_buckets = have_same_buckets(old, table, write->layout, txn->arena);
    bool same_skew = have_same_skew(old, table, write->layout, txn->arena);
    if (keeps_format && same_buckets && same_skew)
        return old->storage.skew;
    if (keeps_files && !keeps_format &&
        !(same_format && old->n_fields <= table->n_fields &&
          skep_fields_equal(old->n_fields, old->fields, table->fields)))
        skep_txn_fail(
            txn, SKEP_ERROR_UNSUPPORTED,
            "Adding to %s.%s/%s is not supported while its %s not the table's: overwrite it, or alter it too",
            table->database, table->name, partition->name, same_format ? "columns are" : "format is");
    SkepTable changed = *table;
    changed.storage.location = partition->storage.location;
    changed.storage.skew = same_skew     ? old->storage.skew
                           : keeps_files ? NULL
                                         : skep_skew_without_locations(table->storage.skew, txn->arena);
    if (keeps_format) {
        changed.n_fields = old->n_fields;
        changed.fields = old->fields;
        changed.comments = old->comments;
    }
    if (keeps_files && !same_buckets) {
        changed.storage.n_buckets = -1;
        changed.bucket_columns.n_names = changed.n_sort_columns = 0;
    }
    skep_store_storage(txn, old, &changed, table);
    return changed.storage.skew;
}

/* Hive finds the rows of a skewed value through this record of their folder. */
static void locate_skewed_values(const SkepWrite *write, SkepTxn *txn, const SkepStorage *storage,
                                 const SkepSkew *skew, const SkepDelivery *delivery) {
    if (!skew || !skew->as_directories)
        return;
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < delivery->n_files; i++)
        g_hash_table_add(folders, g_path_get_dirname(delivery->files[i].name));
    SkepSkewedValue *values = skep_arena_copy(txn->arena, skew->values, skew->n_values * sizeof *values);
    for (uint32_t i = 0; i < skew->n_values; i++) {
        const char *folder = skep_skew_folder(skew, i, txn->arena);
        if (g_hash_table_contains(folders, folder))
            values[i].location = skep_arena_printf(txn->arena, "%s/%s", storage->location, folder);
        else if (write->overwrite)
            values[i].location = NULL;
    }
    skep_store_skewed_locations(txn, storage->id, &(SkepSkew){skew->columns, skew->n_values, values, true});
}

/* Trashes the files that a rewrite has read, and adds its own, which hold the same rows. */
static void replace_files(SkepWrite *write, SkepTxn *txn, const SkepDelivery *delivery, const char *folder,
                          SkepBasicStatistics *counts) {
    for (uint32_t i = 0; i < write->replaced.n_files; i++) {
        const SkepFileStatus *read = &write->replaced.files[i];
        SkepFileKind kind;
        SkepFileStatus now;
        skep_fs_stat(read->path, &kind, &now, skep_txn_error(txn));
        if (kind != SKEP_FS_FILE || !skep_fs_is_within(read->path, folder) || now.size != read->size ||
            now.inode != read->inode || now.change_nanos != read->change_nanos)
            skep_txn_fail(txn, SKEP_ERROR_IO, "%s was changed or moved while it was being merged",
                          read->path);
        counts->n_files--;
        counts->n_bytes -= (int64_t)read->size;
    }
    trash_old(write, txn, folder, write->replaced);
    int64_t n_rows = counts->n_rows;
    bool replaces_all = counts->n_files == 0;
    counts->n_rows = 0;
    add_files(write, txn, delivery, folder, counts);
    counts->n_rows = replaces_all ? counts->n_rows : n_rows;
}

/* The files were written for the table as it was when the statement was compiled. */
static void check_is_unaltered(const SkepWrite *write, SkepTxn *txn, const SkepTable *now) {
    const SkepLayout *layout = skep_table_layout(now, &now->storage, txn->arena, skep_txn_error(txn));
    if (layout &&
        (!skep_layout_equal(layout, write->layout) ||
         skep_table_is_transactional(now) != skep_table_is_transactional(write->table) ||
         now->n_fields != write->table->n_fields ||
         !have_same_buckets(now, write->table, layout, txn->arena) ||
         !have_same_skew(now, write->table, layout, txn->arena) ||
         !skep_fields_equal(now->n_fields + now->n_partition_keys, now->fields, write->table->fields)))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Table %s.%s was altered while the statement ran",
                      now->database, now->name);
}

static void store_column_statistics(SkepTxn *txn, const SkepTable *table, const SkepPartition *partition,
                                    const SkepDelivery *delivery, bool keeps_rows) {
    static const SkepValue unknown = {0};
    bool is_known = delivery->n_summaries || !delivery->n_files;
    skep_store_written_statistics(txn, table, partition, is_known ? delivery->n_summaries : 1,
                                  is_known ? delivery->summaries : &unknown, keeps_rows);
}

/* `writers` has the write that has delivered to each folder. */
static void deliver(SkepWrite *write, SkepTxn *txn, const SkepTable *table, const char *name,
                    const SkepDelivery *delivery, GHashTable *writers, SkepPrelisting *prelisting) {
    const SkepPartition *partition = *name ? skep_read_partition(txn, table, name) : NULL;
    if (!partition && (*name || table->n_partition_keys))
        partition = skep_insert_partition(txn, table, name, NULL);
    const SkepStorage *storage = partition ? &partition->storage : &table->storage;
    const char *folder = skep_fs_path(storage->location, txn->arena, skep_txn_error(txn));
    SkepFileList old;
    if (!skep_txn_ok(txn) || !skep_confine_folder(txn->catalog, folder, &txn->error) ||
        !skep_prelisting_take(prelisting, txn, folder, &old))
        return;
    if (old.n_files && skep_fs_moves_by_copying(folder) && g_str_equal(old.files->path, folder))
        skep_txn_fail(txn, SKEP_ERROR_IO, "%s is a file, not a folder", folder);
    const SkepWrite *other = g_hash_table_lookup(writers, folder);
    if (other && other != write && (other->overwrite || write->overwrite))
        refuse_repeated(folder, skep_txn_error(txn));
    g_hash_table_insert(writers, (char *)folder, write);

    const SkepParameterTable *where = partition ? &skep_partition_parameters : &skep_table_parameters;
    int64_t id = partition ? partition->id : table->id;
    bool keeps_files = old.n_files && !write->overwrite;
    SkepBasicStatistics counts = {0};
    if (keeps_files) {
        SkepProperties stored = skep_read_parameters(txn, where, id);
        counts = count_files(old, stored);
        if (skep_write_acid_id(write)) /* the listing may have files that no longer count */
            counts.n_rows = skep_properties_count(stored, "numRows");
    } else if (old.n_files && !skep_write_acid_id(write)) {
        skep_record_place(write->intent, txn, table, partition);
        trash_old(write, txn, folder, old);
    }
    if (write->is_rewrite) {
        replace_files(write, txn, delivery, folder, &counts);
    } else if (skep_change_removes(write->change)) {
        add_files(write, txn, delivery, folder, &counts);
    } else {
        if (keeps_files && write->change != SKEP_ROWS_UPDATED &&
            skep_properties_is_true(table->parameters, "immutable"))
            skep_txn_fail(txn, IMMUTABLE_TABLE,
                          "Inserting into a non-empty immutable table is not allowed: %s", table->name);
        const SkepSkew *skew = partition ? restamp(write, txn, table, partition, keeps_files) : storage->skew;
        skep_store_partition_as(txn, table, name, delivery->stored_as);
        locate_skewed_values(write, txn, storage, skew, delivery);
        store_column_statistics(txn, table, partition, delivery, keeps_files);
        add_files(write, txn, delivery, folder, &counts);
    }
    if (delivery->staged_folder)
        skep_write_place_folder(write, txn, table, name, delivery, folder);
    if (!delivery->n_files && skep_txn_ok(txn))
        skep_fs_make_folder(folder, &txn->error);
    skep_store_basic_statistics(txn, where, id, counts);
    skep_store_change_time(txn, where, id);
}

/* Gives those that a build replaces and that get no file. They are emptied like the others. */
static SkepPartitionList add_outdated_partitions(SkepWrite *write, SkepTxn *txn, const SkepTable *table) {
    const SkepNameList *names = write->builder->replaced;
    SkepPartitionList outdated = {0};
    for (uint32_t i = 0; write->overwrite && table->n_partition_keys && i < (names ? names->n_names : 1);
         i++) {
        SkepPartitionList list = skep_read_partitions(txn, table, names ? names->names[i] : "");
        for (uint32_t p = 0; p < list.n_partitions; p++)
            if (!delivery_for(write, list.partitions[p].name)->n_files)
                skep_arena_append(txn->arena, outdated.partitions, outdated.n_partitions, list.partitions[p]);
    }
    return outdated;
}

static void finish_build(SkepWrite *write, SkepTxn *txn, const SkepTable *table, SkepPartitionList outdated) {
    for (uint32_t i = 0; i < outdated.n_partitions; i++) {
        const char *inside =
            skep_arena_printf(txn->arena, "%s/%s/-", write->table_folder, outdated.partitions[i].name);
        skep_intent_add_step(write->intent, txn, (SkepStep){SKEP_STEP_PRUNE, inside, write->table_folder});
    }
    skep_delete_partitions(txn, outdated);
    uint32_t n_files = 0;
    SkepWrittenFile *files = NULL;
    for (GTreeNode *node = g_tree_node_first(write->deliveries); node; node = g_tree_node_next(node)) {
        const SkepDelivery *delivery = g_tree_node_value(node);
        for (const SkepStagedFile *file = delivery->files; file < delivery->files + delivery->n_files;
             file++) {
            const char *path = skep_arena_printf(txn->arena, "%s/%s", write->intent->staging, file->path);
            skep_arena_append(txn->arena, files, n_files,
                              ((SkepWrittenFile){g_tree_node_key(node), path, file->n_rows}));
        }
    }
    write->builder->record(write->builder, txn, table, n_files, files);
}

static void deliver_to_table(SkepWrite *write, SkepTxn *txn, GHashTable *writers) {
    SkepTable created = *write->table;
    if (!write->table->id)
        skep_insert_new_table(txn, &created);
    const SkepTable *table = write->table->id ? skep_reread_table(txn, write->table) : &created;
    if (table)
        check_is_unaltered(write, txn, table);
    /* First, because a source may share its inode, and so its change time, with a staged file. */
    for (uint32_t i = 0; i < write->consumed.n_names; i++)
        skep_intent_consume(write->intent, txn, write->consumed.names[i]);
    if (skep_txn_ok(txn))
        skep_fs_keep_parents(write->consumed.n_names, write->consumed.names, &txn->error);
    SkepPartitionList outdated =
        table && write->builder ? add_outdated_partitions(write, txn, table) : (SkepPartitionList){0};
    g_auto(SkepPrelisting) prelisting = {0};
    for (GTreeNode *node = g_tree_node_first(write->deliveries);
         node && write->n_dynamic_keys && !skep_fs_is_local(write->table_folder);
         node = g_tree_node_next(node))
        skep_prelisting_want(
            &prelisting, txn,
            skep_arena_printf(txn->arena, "%s/%s", write->table_folder, (char *)g_tree_node_key(node)));
    skep_prelisting_fetch(&prelisting, txn);
    for (GTreeNode *node = g_tree_node_first(write->deliveries); node && table && skep_txn_ok(txn);
         node = g_tree_node_next(node))
        deliver(write, txn, table, g_tree_node_key(node), g_tree_node_value(node), writers, &prelisting);
    if (table && table->n_partition_keys)
        skep_store_basic_statistics(txn, &skep_table_parameters, table->id,
                                    (SkepBasicStatistics){-1, -1, -1});
    if (table && write->overwrite)
        skep_record_emptied(write->intent, txn, table, SKEP_REMOVAL_OVERWRITTEN);
    if (table && write->builder && skep_txn_ok(txn))
        finish_build(write, txn, table, outdated);
    if (table)
        skep_count_commit(txn, table);
}

static bool check_staged(void *files, size_t number, GError **error) {
    const SkepFileStatus *written = &((const SkepFileStatus *)files)[number];
    SkepFileKind kind;
    SkepFileStatus found;
    return skep_fs_stat(written->path, &kind, &found, error) &&
           ((kind == SKEP_FS_FILE && found.size == written->size) ||
            skep_fail(error, SKEP_ERROR_IO, "%s was changed or removed before its statement could commit",
                      written->path));
}

bool skep_writes_commit(uint32_t n_writes, SkepWrite *const *writes, GError **error) {
    for (uint32_t i = 0; i < n_writes; i++)
        if (!skep_write_stage_folders(writes[i], error))
            return false;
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
        if (skep_txn_ok(&txn))
            skep_fs_for_each(writes[i]->table_folder, writes[i]->staged.n_files, check_staged,
                             writes[i]->staged.files, &txn.error);
    }
    if (writes[0]->acid)
        skep_acid_commit(*writes[0]->acid, &txn);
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
    skep_write_leave_transaction(write);
    if (write->made_folder)
        skep_fs_remove_if_empty(write->table_folder);
    g_tree_unref(write->deliveries);
    skep_arena_free(write->arena);
}
