/* Changes to definitions. Each is an intent, even if it moves no file, so that it comes after whatever
 * earlier ones have left unpublished. */
#include "storage/table/change.h"
#include "storage/fs/archive.h"
#include "storage/metastore/derived.h"
#include "storage/metastore/grants.h"
#include "storage/metastore/partition_name.h"
#include "storage/metastore/partition_search.h"
#include "storage/metastore/statistics.h"
#include "storage/table/acid.h"
#include "storage/table/adopt.h"
#include "storage/table/cleaner.h"
#include "storage/table/confine.h"
#include "storage/table/layout.h"
#include "storage/table/removal.h"
#include "storage/table/trash.h"

#define MAX_NAME_LENGTH 128
#define MANY_PARTITIONS 256 /* reading the names of all is then quicker than looking for each */

typedef struct {
    SkepAcidTxn *acid; /* holds the locks of transactional tables; may be NULL */
    SkepIntent *intent;
    SkepTxn txn;
    SkepArena *arena;
    SkepTable table; /* as it is now */
    bool purge;
    SkepNameList trashed;
} Change;

/* Locks the folder at `location` unless that is NULL, and rereads `table` unless that is. If it succeeds, the
 * caller must end the change. */
static bool begin_change(Change *change, SkepCatalog *catalog, const SkepTable *table, const char *location,
                         GCancellable *cancellable, GError **error) {
    g_autoptr(SkepArena) scratch = skep_arena_new();
    if (table)
        catalog = skep_catalog_holding(catalog, table->temporary);
    SkepLockRequest lock = {.exclusive = true, .cancellable = cancellable};
    lock.folder = location ? skep_fs_path(location, scratch, error) : NULL;
    g_autoptr(SkepAcidTxn) acid = NULL;
    if (lock.folder && !skep_lock_and_clean(catalog, 1, &table, cancellable, &acid, error))
        return false;
    SkepIntent *intent = lock.folder || !location ? skep_intent_begin(catalog, &lock, error) : NULL;
    if (!intent)
        return false;
    *change = (Change){.intent = intent, .txn = skep_intent_transaction(intent), .arena = intent->arena};
    const SkepTable *now = table ? skep_reread_table(&change->txn, table) : NULL;
    if (now)
        change->table = *now;
    if (skep_txn_ok(&change->txn)) {
        change->acid = g_steal_pointer(&acid);
        return true;
    }
    skep_intent_commit(intent, &change->txn, error);
    skep_intent_free(intent);
    return false;
}

static bool end_change(Change *change, GError **error) {
    if (change->acid)
        skep_acid_commit(change->acid, &change->txn);
    bool committed = skep_intent_commit(change->intent, &change->txn, error);
    for (uint32_t i = 0; committed && change->purge && i < change->trashed.n_names; i++)
        skep_fs_remove(change->trashed.names[i], NULL); /* what stays will expire */
    skep_intent_free(change->intent);
    skep_acid_free(change->acid);
    return committed;
}

static const char *path_of(Change *change, const char *location) {
    return skep_fs_path(location ? location : "", change->arena, skep_txn_error(&change->txn));
}

static void make_folder(Change *change, const char *location) {
    const char *folder = path_of(change, location);
    if (skep_txn_ok(&change->txn) && skep_fs_kind(folder, &change->txn.error) != SKEP_FS_FOLDER &&
        skep_txn_ok(&change->txn) && skep_confine_folder(change->txn.catalog, folder, &change->txn.error))
        skep_fs_make_folder(folder, &change->txn.error);
}

/* A folder that holds a database is left where it is, and so is a bucket's root. */
static void trash_folder(Change *change, const char *home, const char *folder, int64_t database_id) {
    if (!folder || !folder[skep_fs_root_length(folder)] ||
        skep_trash_is_forbidden(&change->txn, folder, database_id))
        return;
    /* The lock keeps new files out until the step is done. */
    if (change->purge && skep_fs_moves_by_copying(folder) &&
        skep_fs_is_within(folder, change->intent->folder)) {
        skep_intent_add_step(change->intent, &change->txn, (SkepStep){SKEP_STEP_DELETE, folder, folder});
        return;
    }
    const char *place = skep_trash_whole_folder(change->intent, &change->txn, home, folder);
    if (place)
        skep_arena_append(change->arena, change->trashed.names, change->trashed.n_names, place);
}

/* One path component that is not hidden as "." files are, whatever the name. */
static const char *child_location(const char *parent, const char *name, const char *suffix, SkepArena *arena,
                                  GError **error) {
    bool valid = *name && strlen(name) <= MAX_NAME_LENGTH;
    for (const char *c = name; *c; c++)
        valid = valid && g_ascii_isprint(*c) && *c != '.';
    if (!valid) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "[%s] is not a valid name: it must be 1 to %d ASCII characters, and none a dot", name,
                       MAX_NAME_LENGTH);
        return NULL;
    }
    g_autoptr(GString) child = g_string_new(NULL);
    skep_path_escape(child, name, strlen(name));
    return skep_arena_printf(arena, "%s%s%s%s", parent, g_str_has_suffix(parent, "/") ? "" : "/", child->str,
                             suffix);
}

const char *skep_table_default_location(const SkepDatabase *database, const char *name, SkepArena *arena,
                                        GError **error) {
    return child_location(database->location, name, "", arena, error);
}

/* With authorization on, a name must not put one user's rows where another's table reads. The folder need not
 * exist for that: it may have gone with its database. */
static void need_unused_folder(SkepTxn *txn, const char *location) {
    const char *folder = skep_fs_path(location, txn->arena, NULL);
    if (txn->catalog->options.is_guarded && folder && skep_txn_ok(txn) && skep_folder_is_in_use(txn, folder))
        skep_txn_fail(
            txn, SKEP_ERROR_DENIED,
            "Permission denied: cannot take over the folder %s, where a table, partition or database "
            "is located; choose another name or LOCATION",
            folder);
}

void skep_insert_new_table(SkepTxn *txn, SkepTable *table) {
    const SkepDatabase *database =
        txn->catalog->options.is_guarded && table->storage.location && !table->temporary
            ? skep_read_database(txn, table->database)
            : NULL;
    const char *usual =
        database ? skep_table_default_location(database, table->name, txn->arena, NULL) : NULL;
    if (usual && g_strcmp0(skep_fs_path(usual, txn->arena, NULL),
                           skep_fs_path(table->storage.location, txn->arena, NULL)) == 0) {
        skep_need_free_name(txn, table->database, table->name);
        need_unused_folder(txn, usual);
    }
    skep_insert_table(txn, table);
}

bool skep_create_database(SkepCatalog *catalog, const SkepDatabase *database, GError **error) {
    catalog = skep_catalog_holding(catalog, false);
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepDatabase stored = *database;
    const char *warehouse = skep_fs_location(skep_catalog_warehouse(catalog), arena);
    const char *usual = child_location(warehouse, database->name, ".db", arena, error);
    if (!stored.location)
        stored.location = usual;
    Change change;
    if (!usual || !begin_change(&change, catalog, NULL, NULL, NULL, error))
        return false;
    if (skep_read_database(&change.txn, database->name))
        skep_txn_fail(&change.txn, SKEP_ERROR_DATABASE_EXISTS, "Database %s already exists", database->name);
    if (!database->location)
        need_unused_folder(&change.txn, usual);
    skep_intents_settle(&change.txn, path_of(&change, stored.location), skep_now_seconds(), NULL);
    skep_insert_database(&change.txn, &stored);
    make_folder(&change, stored.location);
    return end_change(&change, error);
}

/* Files below `doomed`, which may be NULL, need no steps of their own. */
static void trash_table(Change *change, const SkepTable *table, const char *doomed) {
    const char *folder = change->intent->folder && skep_table_owns_files(table)
                             ? path_of(change, table->storage.location)
                             : NULL;
    SkepPartitionList list = folder ? skep_read_partitions(&change->txn, table, "") : (SkepPartitionList){0};
    for (uint32_t i = 0; i < list.n_partitions; i++) {
        const char *location = list.partitions[i].storage.location;
        if (location && skep_archive_is_location(location)) /* it goes only if it is in the table's folder */
            continue;
        const char *other = path_of(change, location);
        if (other && !skep_fs_is_within(other, folder) && !(doomed && skep_fs_is_within(other, doomed)))
            trash_folder(change, NULL, other, 0);
    }
    if (folder && !(doomed && skep_fs_is_within(folder, doomed)))
        trash_folder(change, NULL, folder, 0);
}

/* An index is not brought back from the trash, so this comes after the removal is recorded. Those in the
 * database `spared`, which may be NULL, are left. */
static void drop_indexes(Change *change, const SkepTable *table, const char *spared) {
    SkepIndexList list = table->has_indexes ? skep_read_indexes(&change->txn, table) : (SkepIndexList){0};
    for (const SkepIndex *index = list.indexes; index < list.indexes + list.n_indexes; index++) {
        if (g_strcmp0(index->table->database, spared) == 0)
            continue;
        if (change->intent->folder)
            trash_folder(change, NULL, path_of(change, index->table->storage.location), 0);
        skep_delete_table(&change->txn, index->table);
    }
}

static void need_no_views_over(SkepTxn *txn, const SkepTable *table, const char *but_in_database) {
    SkepTableList views = table->has_views ? skep_read_views_over(txn, table) : (SkepTableList){0};
    for (const SkepTableSummary *view = views.tables; view < views.tables + views.n_tables; view++)
        if (g_strcmp0(view->database, but_in_database) != 0)
            skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                          "Cannot drop table %s.%s as it is used in the materialized view %s.%s",
                          table->database, table->name, view->database, view->name);
}

static bool lock_tables_of(SkepCatalog *catalog, const SkepDatabase *database, GCancellable *cancellable,
                           SkepAcidTxn **acid, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepTableList list = skep_read_tables(&txn, database->name);
    const SkepTable **tables = skep_arena_new0(arena, const SkepTable *, list.n_tables);
    for (uint32_t i = 0; i < list.n_tables; i++)
        tables[i] = skep_read_table(&txn, database->name, list.tables[i].name);
    return skep_txn_end(&txn, error) &&
           skep_lock_and_clean(catalog, list.n_tables, tables, cancellable, acid, error);
}

bool skep_drop_database(SkepCatalog *catalog, const SkepDatabase *database, bool cascade,
                        GCancellable *cancellable, GError **error) {
    catalog = skep_catalog_holding(catalog, false);
    if (g_str_equal(database->name, "default"))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "Can not drop default database");
    g_autoptr(SkepAcidTxn) acid = NULL;
    Change change;
    if ((cascade && !lock_tables_of(catalog, database, cancellable, &acid, error)) ||
        !begin_change(&change, catalog, NULL, database->location, cancellable, error))
        return false;
    change.acid = g_steal_pointer(&acid);
    SkepTxn *txn = &change.txn;
    const SkepDatabase *now = skep_need_database(txn, database->name);
    if (now && now->id != database->id)
        skep_txn_fail(txn, SKEP_ERROR_NO_DATABASE, "Database %s was replaced while the statement ran",
                      now->name);
    SkepTableList list = skep_read_tables(txn, database->name);
    if (list.n_tables && !cascade)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Database %s is not empty. One or more tables exist.",
                      database->name);
    const char *folder = change.intent->folder;
    if (skep_trash_is_forbidden(txn, folder, database->id))
        folder = NULL;
    const SkepTable **tables = skep_arena_new0(change.arena, const SkepTable *, list.n_tables);
    for (uint32_t i = 0; i < list.n_tables; i++) {
        tables[i] = skep_read_table(txn, database->name, list.tables[i].name);
        if (tables[i])
            trash_table(&change, tables[i], folder);
    }
    trash_folder(&change, NULL, folder, database->id);
    skep_record_dropped_database(change.intent, txn, database);
    for (uint32_t i = 0; i < list.n_tables; i++) {
        if (!tables[i])
            continue;
        need_no_views_over(txn, tables[i], database->name);
        drop_indexes(&change, tables[i], database->name);
        skep_delete_table(txn, tables[i]);
    }
    const char *managed =
        now && now->managed_location ? skep_fs_path(now->managed_location, change.arena, NULL) : NULL;
    if (managed && skep_txn_ok(txn) && !skep_trash_is_forbidden(txn, managed, database->id))
        skep_fs_remove_if_empty(managed);
    skep_delete_database(txn, database);
    return end_change(&change, error);
}

static void make_table_folder(Change *change, const SkepTable *table) {
    /* The folder of a dropped table must have gone before this one is made. */
    skep_intents_settle(&change->txn, path_of(change, table->storage.location), skep_now_seconds(), NULL);
    skep_adopt_folder(&change->txn, table, table->storage.location);
    make_folder(change, table->storage.location);
}

bool skep_create_table(SkepCatalog *catalog, const SkepTable *table, const SkepTable *replaced,
                       GError **error) {
    catalog = skep_catalog_holding(catalog, table->temporary);
    Change change;
    if (!begin_change(&change, catalog, replaced, NULL, NULL, error))
        return false;
    SkepPartitionList kept =
        replaced ? skep_read_partitions(&change.txn, replaced, "") : (SkepPartitionList){0};
    SkepGrants grants = replaced ? skep_read_table_grants(&change.txn, replaced->id) : (SkepGrants){0};
    SkepTable stored = *table;
    if (replaced) { /* it keeps its owner and its grants */
        skep_delete_table(&change.txn, &change.table);
        stored.owner = change.table.owner;
        stored.is_owned_by_role = change.table.is_owned_by_role;
    }
    skep_insert_new_table(&change.txn, &stored);
    if (replaced)
        skep_delete_owner_grants(&change.txn, &stored);
    for (uint32_t i = 0; i < grants.n_grants; i++) {
        grants.grants[i].table_id = stored.id;
        skep_insert_grant(&change.txn, &grants.grants[i]);
    }
    for (uint32_t i = 0; i < kept.n_partitions; i++)
        skep_insert_partition(&change.txn, &stored, kept.partitions[i].name, NULL);
    if (table->storage.location)
        make_table_folder(&change, table);
    return end_change(&change, error);
}

void skep_store_partition_as(SkepTxn *txn, const SkepTable *table, const char *name,
                             const SkepTable *stored_as) {
    const SkepPartition *partition = stored_as ? skep_read_partition(txn, table, name) : NULL;
    const SkepTable *old = partition ? skep_read_partition_as_table(txn, table, partition) : NULL;
    if (!old)
        return;
    SkepTable changed = *stored_as;
    changed.storage.location = old->storage.location;
    changed.storage.skew = old->storage.skew;
    skep_store_storage(txn, old, &changed, table);
}

static bool create_table_over(SkepCatalog *catalog, const SkepTable *table, SkepNameList partitions,
                              const char *const *locations, const SkepTable *const *stored_as,
                              GError **error) {
    Change change;
    if (!begin_change(&change, skep_catalog_holding(catalog, table->temporary), NULL, NULL, NULL, error))
        return false;
    SkepTable stored = *table;
    skep_insert_new_table(&change.txn, &stored);
    skep_insert_partitions(&change.txn, &stored, partitions, locations);
    for (uint32_t i = 0; i < partitions.n_names; i++)
        skep_store_partition_as(&change.txn, &stored, partitions.names[i], stored_as[i]);
    make_table_folder(&change, table);
    return end_change(&change, error);
}

/* Only a change that holds a lock can move files, its indexes' included. */
static const char *location_if_owned(const SkepTable *table) {
    return skep_table_owns_files(table) || table->has_indexes ? table->storage.location : NULL;
}

bool skep_drop_table(SkepCatalog *catalog, const SkepTable *table, bool purge, GCancellable *cancellable,
                     GError **error) {
    Change change;
    if (!begin_change(&change, catalog, table, location_if_owned(table), cancellable, error))
        return false;
    change.purge = purge || table->temporary;
    need_no_views_over(&change.txn, &change.table, NULL);
    trash_table(&change, &change.table, NULL);
    if (!change.purge)
        skep_record_dropped_table(change.intent, &change.txn, &change.table);
    drop_indexes(&change, &change.table, NULL);
    skep_delete_table(&change.txn, &change.table);
    return end_change(&change, error);
}

static void move_table_folder(Change *change, const char *location) {
    SkepTxn *txn = &change->txn;
    const char *from = change->intent->folder, *to = path_of(change, location);
    if (!skep_txn_ok(txn) || g_str_equal(from, to))
        return;
    need_unused_folder(txn, to);
    if (skep_txn_ok(txn))
        skep_fs_remove_if_empty(to);
    if (skep_fs_kind(to, skep_txn_error(txn)) || skep_fs_is_within(to, from))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "The table's new location, %s, already exists", location);
    skep_intent_add_step(change->intent, txn, (SkepStep){SKEP_STEP_MOVE, from, to});
    skep_intent_hand_over(change->intent, txn, to);
    skep_store_location(txn, &change->table.storage, location);
    SkepPartitionList list = skep_read_partitions(txn, &change->table, "");
    for (uint32_t i = 0; i < list.n_partitions; i++) {
        const SkepStorage *storage = &list.partitions[i].storage;
        const char *folder = path_of(change, storage->location);
        if (folder && skep_fs_is_within(folder, from))
            skep_store_location(txn, storage,
                                skep_arena_printf(change->arena, "%s%s", location, folder + strlen(from)));
    }
    if (skep_fs_kind(skep_trash_folder(from, change->arena), skep_txn_error(txn)))
        skep_trash_register(txn, to);
}

static bool is_in_default_place(Change *change) {
    const SkepDatabase *database = skep_need_database(&change->txn, change->table.database);
    const char *usual =
        database ? skep_table_default_location(database, change->table.name, change->arena, NULL) : NULL;
    return usual && g_strcmp0(skep_fs_path(usual, change->arena, NULL), change->intent->folder) == 0;
}

bool skep_rename_table(SkepCatalog *catalog, const SkepTable *table, const SkepDatabase *database,
                       const char *name, GCancellable *cancellable, GError **error) {
    bool may_move = !table->temporary &&
                    (table->kind == SKEP_TABLE_MANAGED || table->kind == SKEP_TABLE_MATERIALIZED_VIEW ||
                     skep_properties_is_true(table->parameters, "TRANSLATED_TO_EXTERNAL"));
    Change change;
    if (!begin_change(&change, catalog, table, may_move ? table->storage.location : NULL, cancellable, error))
        return false;
    SkepTxn *txn = &change.txn;
    const char *location = skep_table_default_location(database, name, change.arena, skep_txn_error(txn));
    skep_need_free_name(txn, database->name, name);
    if (change.intent->folder && is_in_default_place(&change))
        move_table_folder(&change, location);
    const SkepDatabase *now = skep_need_home(txn, database->name);
    if (now)
        skep_store_table_name(txn, table, now, name);
    return end_change(&change, error);
}

bool skep_change_table_parameters(SkepCatalog *catalog, const SkepTable *table, uint32_t n_changes,
                                  const SkepProperty *changes, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTable changed = *table;
    skep_properties_merge(&changed.parameters, n_changes, changes, arena);
    bool converts = skep_table_is_transactional(&changed) > skep_table_is_transactional(table) ||
                    skep_table_has_row_ids(&changed) > skep_table_has_row_ids(table);
    Change change;
    if (!begin_change(&change, catalog, table, converts ? table->storage.location : NULL, NULL, error))
        return false;
    skep_check_unconverted(&change.txn, table, &change.table);
    if (converts)
        skep_adopt_table(change.intent, &change.txn, &change.table, &changed);
    skep_store_change_time(&change.txn, &skep_table_parameters, table->id);
    for (uint32_t i = 0; i < n_changes; i++) {
        skep_store_parameter(&change.txn, &skep_table_parameters, table->id, changes[i].key,
                             changes[i].value);
        if (g_str_equal(changes[i].key, "EXTERNAL") && !table->view_text)
            skep_store_table_kind(&change.txn, table,
                                  skep_properties_is_true((SkepProperties){1, &changes[i]}, "EXTERNAL")
                                      ? SKEP_TABLE_EXTERNAL
                                      : SKEP_TABLE_MANAGED);
    }
    return end_change(&change, error);
}

/* Estimates for the whole table go when its partitions change. */
static bool end_partition_change(Change *change, GError **error) {
    if (change->table.n_partition_keys)
        skep_store_basic_statistics(&change->txn, &skep_table_parameters, change->table.id,
                                    (SkepBasicStatistics){-1, -1, -1});
    skep_count_commit(&change->txn, &change->table);
    return end_change(change, error);
}

static bool add_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                           const char *const *locations, const SkepTable *const *stored_as,
                           bool if_not_exists, GError **error) {
    Change change;
    if (!begin_change(&change, catalog, table, NULL, NULL, error))
        return false;
    SkepTxn *txn = &change.txn;
    if (table->storage.location)
        skep_intents_settle(txn, path_of(&change, table->storage.location), skep_now_seconds(), NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    bool reads_all = names.n_names > MANY_PARTITIONS;
    SkepPartitionList all = reads_all ? skep_search_partitions(txn, table, NULL) : (SkepPartitionList){0};
    for (uint32_t i = 0; i < all.n_partitions; i++)
        g_hash_table_add(taken, (char *)all.partitions[i].name);
    SkepNameList added = {0};
    const char **places = skep_arena_new0(change.arena, const char *, names.n_names);
    for (uint32_t i = 0; i < names.n_names; i++) {
        const char *name = names.names[i];
        if (g_hash_table_add(taken, (char *)name) && (reads_all || !skep_read_partition(txn, table, name))) {
            places[added.n_names] = locations ? locations[i] : NULL;
            skep_arena_append(change.arena, added.names, added.n_names, name);
        } else if (!if_not_exists) {
            skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Partition already exists: %s", name);
        }
    }
    const SkepPartition *partitions = skep_insert_partitions(txn, &change.table, added, places);
    for (uint32_t i = 0; partitions && i < added.n_names; i++) {
        skep_adopt_folder(txn, &change.table, partitions[i].storage.location);
        if (partitions[i].storage.location)
            make_folder(&change, partitions[i].storage.location);
    }
    for (uint32_t i = 0; stored_as && i < names.n_names; i++)
        skep_store_partition_as(txn, &change.table, names.names[i], stored_as[i]);
    return end_partition_change(&change, error);
}

bool skep_add_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                         const char *const *locations, bool if_not_exists, GError **error) {
    return add_partitions(catalog, table, names, locations, NULL, if_not_exists, error);
}

bool skep_attach_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                            const char *const *locations, const SkepTable *const *stored_as, GError **error) {
    return table->id ? add_partitions(catalog, table, names, locations, stored_as, false, error)
                     : create_table_over(catalog, table, names, locations, stored_as, error);
}

/* One by one, so that a running reader can follow them. */
static void trash_files(Change *change, const char *folder, SkepFileList files) {
    skep_trash_files(change->intent, &change->txn, skep_trash_home(change->intent->folder, folder), files);
}

static SkepFileList list_data_files(Change *change, const char *folder) {
    SkepFileList files;
    bool ok = skep_txn_ok(&change->txn) &&
              skep_fs_list(folder, SKEP_LIST_DATA, change->arena, &files, &change->txn.error);
    return ok ? files : (SkepFileList){0};
}

static void trash_partition(Change *change, const SkepPartition *partition) {
    const char *table_folder = change->intent->folder, *folder = path_of(change, partition->storage.location);
    if (!folder || skep_fs_is_within(table_folder, folder))
        return;
    bool inside = skep_fs_is_within(folder, table_folder);
    if (inside && !change->purge && !skep_trash_is_forbidden(&change->txn, folder, 0)) {
        SkepFileList files = list_data_files(change, folder);
        trash_files(change, folder, files);
        if (files.n_files && skep_fs_moves_by_copying(folder) && !g_str_equal(files.files->path, folder) &&
            skep_txn_ok(&change->txn))
            skep_fs_make_folder(folder, &change->txn.error); /* or none would be left to follow its files */
    }
    trash_folder(change, inside ? table_folder : NULL, folder, 0);
    if (inside)
        skep_intent_add_step(change->intent, &change->txn, (SkepStep){SKEP_STEP_PRUNE, folder, table_folder});
}

static bool is_missing(Change *change, const SkepPartition *partition) {
    const char *folder = path_of(change, partition->storage.location);
    SkepFileKind kind;
    return folder && !skep_intents_pending(&change->txn, folder) &&
           skep_fs_stat(folder, &kind, NULL, skep_txn_error(&change->txn)) && kind == SKEP_FS_ABSENT;
}

static void drop_index_partitions(Change *change, SkepPartitionList dropped) {
    SkepTxn *txn = &change->txn;
    SkepIndexList list = skep_read_indexes(txn, &change->table);
    for (const SkepIndex *index = list.indexes; index < list.indexes + list.n_indexes; index++) {
        for (uint32_t i = 0; i < dropped.n_partitions; i++) {
            SkepPartition *own = skep_read_partition(txn, index->table, dropped.partitions[i].name);
            if (!own)
                continue;
            if (change->intent->folder)
                trash_folder(change, path_of(change, index->table->storage.location),
                             path_of(change, own->storage.location), 0);
            skep_store_build_record(txn, index->table, own->name, NULL);
            skep_delete_partitions(txn, (SkepPartitionList){1, own});
        }
        skep_count_commit(txn, index->table);
    }
}

bool skep_drop_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names, SkepDropMode mode,
                          GCancellable *cancellable, GError **error) {
    Change change;
    if (!begin_change(&change, catalog, table, location_if_owned(table), cancellable, error))
        return false;
    change.purge = mode == SKEP_DROP_PURGE;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    SkepPartitionList dropped = {0};
    for (uint32_t i = 0; i < names.n_names; i++) {
        if (!g_hash_table_add(seen, (char *)names.names[i]))
            continue;
        const SkepPartition *partition = skep_read_partition(&change.txn, table, names.names[i]);
        if (!partition || (mode == SKEP_DROP_IF_MISSING && !is_missing(&change, partition)))
            continue;
        if (change.intent->folder && skep_table_owns_files(&change.table))
            trash_partition(&change, partition);
        skep_arena_append(change.arena, dropped.partitions, dropped.n_partitions, *partition);
    }
    if (mode == SKEP_DROP_TO_TRASH)
        skep_record_dropped_partitions(change.intent, &change.txn, &change.table, dropped);
    if (change.table.has_indexes)
        drop_index_partitions(&change, dropped);
    skep_delete_partitions(&change.txn, dropped);
    return end_partition_change(&change, error);
}

/* Of a partition, or with NULL of a table that has none. */
static void truncate_storage(Change *change, const SkepPartition *partition) {
    const SkepTable *table = &change->table;
    const char *folder = path_of(change, (partition ? &partition->storage : &table->storage)->location);
    if (folder && skep_trash_is_forbidden(&change->txn, folder, 0))
        skep_txn_fail(&change->txn, SKEP_ERROR_DENIED, "%s holds a database, so it cannot be emptied",
                      folder);
    SkepFileList files = list_data_files(change, folder);
    if (files.n_files) {
        skep_record_place(change->intent, &change->txn, table, partition);
        trash_files(change, folder, files);
        if (skep_txn_ok(&change->txn)) /* on S3 it might go with its last file */
            skep_fs_make_folder(folder, &change->txn.error);
    }
    skep_delete_column_statistics(&change->txn, table, partition);
    skep_store_basic_statistics(&change->txn, partition ? &skep_partition_parameters : &skep_table_parameters,
                                partition ? partition->id : table->id, (SkepBasicStatistics){0});
}

bool skep_truncate_table(SkepCatalog *catalog, const SkepTable *table, const SkepNameList *names,
                         GCancellable *cancellable, GError **error) {
    Change change;
    if (!begin_change(&change, catalog, table, table->storage.location, cancellable, error))
        return false;
    if (!table->n_partition_keys)
        truncate_storage(&change, NULL);
    for (uint32_t i = 0; i < (names ? names->n_names : 1); i++) {
        SkepPartitionList list = skep_read_partitions(&change.txn, table, names ? names->names[i] : "");
        for (uint32_t j = 0; j < list.n_partitions; j++)
            truncate_storage(&change, &list.partitions[j]);
    }
    skep_record_emptied(change.intent, &change.txn, &change.table, SKEP_REMOVAL_TRUNCATED);
    return end_partition_change(&change, error);
}

bool skep_alter_database(SkepCatalog *catalog, const SkepDatabase *changes, GError **error) {
    Change change;
    if (!begin_change(&change, skep_catalog_holding(catalog, false), NULL, NULL, NULL, error))
        return false;
    SkepDatabase *database = skep_need_database(&change.txn, changes->name);
    if (database) {
        skep_properties_merge(&database->parameters, changes->parameters.n_items, changes->parameters.items,
                              change.arena);
        if (changes->location)
            database->location = changes->location;
        if (changes->managed_location)
            database->managed_location = changes->managed_location;
        if (changes->owner) {
            database->owner = changes->owner;
            database->owner_type = changes->owner_type;
        }
        skep_store_database(&change.txn, database);
    }
    return end_change(&change, error);
}

static void store_stated(Change *change, const SkepAlteration *alteration, const SkepPartition *partition,
                         const SkepParameterTable *where, int64_t id) {
    SkepTxn *txn = &change->txn;
    SkepProperties stated = alteration->statistics;
    if (alteration->statistics_column) {
        int64_t field = skep_table_find_field(&change->table, alteration->statistics_column);
        if (field >= 0 && field < change->table.n_fields)
            skep_store_stated_statistics(txn, &change->table, partition, (uint32_t)field, stated);
        else
            skep_txn_fail(txn, SKEP_ERROR_NO_QUALIFIED_COLUMN, "Invalid column reference %s",
                          alteration->statistics_column);
        return;
    }
    for (uint32_t i = 0; i < stated.n_items; i++)
        skep_store_parameter(txn, where, id, stated.items[i].key, stated.items[i].value);
    skep_store_parameter(txn, where, id, "COLUMN_STATS_ACCURATE", NULL);
}

/* `partition` is NULL for the table itself. */
static void alter_one(Change *change, const SkepAlteration *alteration, const SkepPartition *partition) {
    SkepTxn *txn = &change->txn;
    const SkepTable *old =
        partition ? skep_read_partition_as_table(txn, &change->table, partition) : &change->table;
    if (!old || !skep_txn_ok(txn))
        return;
    SkepTable changed = *old;
    if (partition && alteration->cascades) {
        changed.n_fields = change->table.n_fields;
        changed.fields = change->table.fields;
        changed.declared_fields = change->table.declared_fields;
        changed.comments = change->table.comments;
        if (alteration->renamed_from)
            skep_table_rename_in_buckets(&changed, alteration->renamed_from, alteration->renamed_to,
                                         change->arena);
    } else if (!alteration->edit(&changed, alteration->data, &txn->error)) {
        return;
    }
    SkepTable stored = *old;
    if (alteration->rewrites_columns)
        stored.n_fields = 0;
    skep_store_storage(txn, &stored, &changed, partition ? &change->table : NULL);
    if (!partition && changed.storage.columns_id != old->storage.columns_id)
        skep_move_constraints(txn, old, &changed);
    bool moved = g_strcmp0(changed.storage.location, old->storage.location) != 0;
    if (moved || changed.n_fields < old->n_fields ||
        !skep_fields_equal(old->n_fields, old->fields, changed.fields))
        skep_delete_column_statistics(txn, &change->table, partition);
    const SkepParameterTable *where = partition ? &skep_partition_parameters : &skep_table_parameters;
    int64_t id = partition ? partition->id : changed.id;
    if (moved) {
        skep_adopt_folder(txn, &change->table, changed.storage.location);
        skep_store_basic_statistics(txn, where, id, (SkepBasicStatistics){-1, -1, -1});
    }
    if (alteration->statistics.n_items)
        store_stated(change, alteration, partition, where, id);
    skep_store_change_time(txn, where, id);
    skep_store_parameter(txn, where, id, "last_modified_by", alteration->user);
    skep_store_parameter(txn, where, id, "last_modified_time",
                         skep_arena_printf(change->arena, "%ld", skep_now_seconds()));
    if (!partition) {
        skep_store_table_header(txn, &changed);
        if (!skep_principal_equal(skep_table_owner(old), skep_table_owner(&changed))) {
            skep_delete_owner_grants(txn, old);
            skep_insert_owner_grants(txn, &changed);
        }
        if (alteration->dropped_constraint)
            skep_delete_constraint(txn, &changed, alteration->dropped_constraint);
        skep_insert_constraints(txn, &changed, alteration->n_added_constraints,
                                alteration->added_constraints);
        change->table = changed;
    }
}

bool skep_alter_table(SkepCatalog *catalog, const SkepTable *table, const SkepAlteration *alteration,
                      GCancellable *cancellable, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *location = table->storage.location;
    bool is_reachable = location && skep_fs_path(location, arena, NULL);
    Change change;
    if (!begin_change(&change, catalog, table, is_reachable ? location : NULL, cancellable, error))
        return false;
    skep_count_commit(&change.txn, table);
    const SkepNameList *names = alteration->partitions;
    if (!names)
        alter_one(&change, alteration, NULL);
    for (uint32_t i = 0; i < (names ? names->n_names : alteration->cascades); i++) {
        SkepPartitionList list = skep_read_partitions(&change.txn, table, names ? names->names[i] : "");
        for (uint32_t j = 0; j < list.n_partitions; j++)
            alter_one(&change, alteration, &list.partitions[j]);
    }
    return end_change(&change, error);
}

static void move_partition(Change *change, const char *name, const SkepTable *target, const char *new_name,
                           bool moves_folder) {
    SkepTxn *txn = &change->txn;
    const SkepPartition *partition = skep_read_partition(txn, &change->table, name);
    if (!partition)
        skep_txn_fail(txn, SKEP_ERROR_NO_PARTITION, "Partition not found %s", name);
    if (skep_read_partition(txn, target, new_name))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Partition already exists: %s.%s/%s", target->database,
                      target->name, new_name);
    if (!partition)
        return;
    skep_store_partition_name(txn, partition, target, new_name);
    if (!moves_folder)
        return;
    const char *location = skep_arena_printf(change->arena, "%s/%s", target->storage.location, new_name);
    const char *from = path_of(change, partition->storage.location), *to = path_of(change, location);
    if (!skep_txn_ok(txn) || g_str_equal(from, to))
        return;
    skep_fs_remove_if_empty(to);
    if (skep_fs_kind(to, skep_txn_error(txn)) || skep_fs_is_within(to, from))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "The partition's new location, %s, already exists", location);
    skep_intent_add_step(change->intent, txn, (SkepStep){SKEP_STEP_MOVE, from, to});
    if (skep_fs_is_within(from, change->intent->folder))
        skep_intent_add_step(change->intent, txn, (SkepStep){SKEP_STEP_PRUNE, from, change->intent->folder});
    skep_store_location(txn, &partition->storage, location);
}

/* The deepest folder that holds both. */
static const char *common_folder(const char *a, const char *b, SkepArena *arena) {
    char *folder = skep_arena_strdup(arena, a);
    while (!skep_fs_is_within(b, folder))
        *strrchr(folder, '/') = '\0';
    return *folder ? folder : "/";
}

bool skep_move_partitions(SkepCatalog *catalog, const SkepTable *table, SkepNameList names,
                          const SkepTable *target, SkepNameList new_names, GCancellable *cancellable,
                          GError **error) {
    if (table->temporary != target->temporary)
        return skep_fail(
            error, SKEP_ERROR_SEMANTIC,
            "Exchanging partitions between temporary and non-temporary tables is not supported.");
    bool moves_folders =
        table->id != target->id || (table->kind == SKEP_TABLE_MANAGED ||
                                    skep_properties_is_true(table->parameters, "TRANSLATED_TO_EXTERNAL"));
    Change change;
    if (!begin_change(&change, catalog, table, moves_folders ? table->storage.location : NULL, cancellable,
                      error))
        return false;
    SkepTxn *txn = &change.txn;
    const SkepTable *now = skep_reread_table(txn, target);
    const char *target_folder = now && moves_folders ? path_of(&change, now->storage.location) : NULL;
    if (target_folder) {
        skep_intents_settle(txn, target_folder, skep_now_seconds(), NULL);
        skep_intent_hand_over(change.intent, txn,
                              common_folder(change.intent->folder, target_folder, change.arena));
    }
    for (uint32_t i = 0; now && i < names.n_names; i++)
        move_partition(&change, names.names[i], now, new_names.names[i], moves_folders);
    skep_count_commit(txn, target);
    skep_store_basic_statistics(txn, &skep_table_parameters, target->id, (SkepBasicStatistics){-1, -1, -1});
    return end_partition_change(&change, error);
}
