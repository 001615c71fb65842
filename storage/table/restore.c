/* A removal's moves are made again, backwards, by a new intent. */
#include "storage/table/restore.h"
#include "storage/metastore/definition.h"
#include "storage/metastore/grants.h"
#include "storage/table/acid.h"
#include "storage/table/removal.h"
#include "storage/table/trash.h"

/* The cells of a removal's parts. */
enum { PATH = 1, TRASH_PATH };
enum { PLACE_NAME = 1, PLACE_SIGNATURE };
enum { PIECE = 1 };

static const SkepRemoval *need_removal(SkepTxn *txn, const char *id) {
    SkepRemovalList list = skep_read_removals(txn, id);
    if (!list.n_removals)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "The trash has no entry %s: it has expired or been restored",
                      id);
    return list.n_removals ? list.removals : NULL;
}

/* The table that lost partitions or files, which may have been renamed, or dropped, and so moved. */
static const SkepTable *need_table(SkepTxn *txn, const SkepRemoval *removal) {
    const SkepTable *table = skep_read_table(txn, removal->database, removal->table);
    if (table && table->id == removal->table_id && g_strcmp0(table->storage.location, removal->location) == 0)
        return table;
    skep_txn_fail(txn, SKEP_ERROR_NO_TABLE,
                  "Table %s.%s has since been dropped, renamed or moved: undo that first", removal->database,
                  removal->table);
    return NULL;
}

static void need_in_trash(SkepTxn *txn, const char **move) {
    SkepFileKind kind;
    if (skep_fs_stat(move[TRASH_PATH], &kind, NULL, skep_txn_error(txn)) && kind == SKEP_FS_ABSENT)
        skep_txn_fail(txn, SKEP_ERROR_IO, "%s is no longer in the trash, at %s", move[PATH],
                      move[TRASH_PATH]);
}

/* The trash inside a folder comes back with it, and was forgotten while it was away. */
static void register_trash_of_tables(SkepTxn *txn, const char *database) {
    SkepTableList list = skep_read_tables(txn, database);
    for (uint32_t i = 0; i < list.n_tables; i++) {
        const SkepTable *table = skep_read_table(txn, database, list.tables[i].name);
        const char *folder =
            table && table->storage.location ? skep_fs_path(table->storage.location, txn->arena, NULL) : NULL;
        if (folder)
            skep_trash_register(txn, folder);
    }
}

static void move_back(SkepIntent *intent, SkepTxn *txn, SkepRows moves) {
    for (uint32_t i = moves.n_rows; i-- > 0 && skep_txn_ok(txn);) {
        const char **move = skep_row(moves, i);
        need_in_trash(txn, move);
        if (skep_txn_ok(txn))
            skep_fs_remove_if_empty(move[PATH]);
        if (skep_fs_kind(move[PATH], skep_txn_error(txn)))
            skep_txn_fail(txn, SKEP_ERROR_IO, "%s exists again: move it away first", move[PATH]);
        skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_MOVE, move[TRASH_PATH], move[PATH]});
    }
}

static void restore_paths(SkepIntent *intent, SkepTxn *txn, SkepRows moves) {
    move_back(intent, txn, moves);
    for (uint32_t i = 0; i < moves.n_rows && skep_txn_ok(txn); i++)
        if (skep_fs_kind(skep_row(moves, i)[TRASH_PATH], &txn->error) == SKEP_FS_FOLDER)
            skep_trash_register(txn, skep_row(moves, i)[PATH]);
}

static void restore_dropped(SkepIntent *intent, SkepTxn *txn, const SkepRemoval *removal, SkepRows moves) {
    g_autoptr(GString) dump = g_string_new(NULL);
    SkepRows pieces = skep_read_removal_parts(txn, removal->id, SKEP_PART_DEFINITION);
    for (uint32_t i = 0; i < pieces.n_rows; i++)
        g_string_append(dump, skep_row(pieces, i)[PIECE]);
    /* With authorization on, whoever has taken the folder since must not be given the rows. */
    bool is_taken = txn->catalog->options.is_guarded && removal->kind != SKEP_REMOVAL_PARTITIONS &&
                    moves.n_rows && intent->folder && skep_folder_is_in_use(txn, intent->folder);
    skep_put_back_definition(txn, dump->str, removal->database);
    if (is_taken)
        skep_txn_fail(txn, SKEP_ERROR_DENIED, "%s is now another table's: change its location first",
                      intent->folder);
    move_back(intent, txn, moves);
    if (moves.n_rows && intent->folder)
        skep_trash_register(txn, intent->folder);
    if (moves.n_rows && removal->kind == SKEP_REMOVAL_DATABASE)
        register_trash_of_tables(txn, removal->database);
}

static bool must_go(SkepTxn *txn, const char *folder, SkepFileList files, SkepNewerFiles newer) {
    if (files.n_files && newer == SKEP_NEWER_REFUSE)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                      "%s has newer files. --replace moves them to the trash, and --append keeps them",
                      folder);
    if (files.n_files && newer == SKEP_NEWER_REPLACE && skep_trash_is_forbidden(txn, folder, 0))
        skep_txn_fail(txn, SKEP_ERROR_DENIED, "%s holds a database, so it cannot be emptied", folder);
    return files.n_files && newer == SKEP_NEWER_REPLACE;
}

static void add_files(SkepIntent *intent, SkepTxn *txn, SkepRows moves) {
    for (uint32_t i = 0; i < moves.n_rows; i++) {
        const char **move = skep_row(moves, i);
        need_in_trash(txn, move);
        skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_ADD, move[TRASH_PATH], move[PATH]});
    }
}

static void restore_directory(SkepIntent *intent, SkepTxn *txn, SkepRows moves, SkepNewerFiles newer) {
    SkepFileList entries = skep_list_directory_entries(txn, intent->folder);
    if (must_go(txn, intent->folder, entries, newer))
        skep_trash_files(intent, txn, intent->folder, entries);
    skep_record_directory(intent, txn);
    add_files(intent, txn, moves);
}

static void make_way(SkepIntent *intent, SkepTxn *txn, const SkepTable *table, const char **place,
                     SkepNewerFiles newer) {
    const char *name = place[PLACE_NAME];
    const SkepPartition *partition = *name ? skep_read_partition(txn, table, name) : NULL;
    if (*name && !partition) {
        skep_txn_fail(txn, SKEP_ERROR_NO_PARTITION,
                      "Partition %s has since been dropped or renamed: undo that first", name);
        return;
    }
    const SkepStorage *storage = partition ? &partition->storage : &table->storage;
    const char *signature = skep_place_signature(txn, storage);
    if (!g_str_equal(signature, place[PLACE_SIGNATURE]))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "The files were stored at %s. Alter that back first from %s",
                      place[PLACE_SIGNATURE], signature);
    const char *folder = skep_fs_path(storage->location, txn->arena, skep_txn_error(txn));
    SkepFileList files;
    if (!skep_txn_ok(txn) || !skep_fs_list(folder, SKEP_LIST_DATA, txn->arena, &files, &txn->error))
        return;
    if (must_go(txn, folder, files, newer)) {
        skep_record_place(intent, txn, table, partition);
        skep_trash_files(intent, txn, skep_trash_home(intent->folder, folder), files);
    }
    skep_delete_column_statistics(txn, table, partition);
    if (partition)
        skep_store_basic_statistics(txn, &skep_partition_parameters, partition->id,
                                    (SkepBasicStatistics){-1, -1, -1});
}

static void restore_files(SkepIntent *intent, SkepTxn *txn, const SkepRemoval *removal,
                          const SkepTable *table, SkepRows moves, SkepNewerFiles newer) {
    /* A base would hide the files, and they would shift the ids of the rows in other originals. */
    if (skep_table_is_transactional(table))
        skep_txn_fail(
            txn, SKEP_ERROR_UNSUPPORTED,
            "Restoring files into %s.%s is not supported, since it has become transactional: copy them "
            "from its trash, such as %s, and use LOAD DATA",
            table->database, table->name, moves.n_rows ? skep_row(moves, 0)[TRASH_PATH] : "");
    SkepRows places = skep_read_removal_parts(txn, removal->id, SKEP_PART_PLACE);
    for (uint32_t i = 0; i < places.n_rows; i++)
        make_way(intent, txn, table, skep_row(places, i), newer);
    skep_record_emptied(intent, txn, table, SKEP_REMOVAL_OVERWRITTEN);
    add_files(intent, txn, moves);
}

static void restore(SkepIntent *intent, SkepTxn *txn, const SkepRemoval *removal, SkepNewerFiles newer) {
    SkepRows moves = skep_read_removal_parts(txn, removal->id, SKEP_PART_MOVE);
    if (removal->kind == SKEP_REMOVAL_PATHS) {
        restore_paths(intent, txn, moves);
        return;
    }
    if (removal->kind == SKEP_REMOVAL_DIRECTORY) {
        restore_directory(intent, txn, moves, newer);
        return;
    }
    if (removal->kind == SKEP_REMOVAL_DATABASE || removal->kind == SKEP_REMOVAL_TABLE) {
        restore_dropped(intent, txn, removal, moves);
        return;
    }
    const SkepTable *table = need_table(txn, removal);
    if (!table)
        return;
    if (removal->kind == SKEP_REMOVAL_PARTITIONS)
        restore_dropped(intent, txn, removal, moves);
    else
        restore_files(intent, txn, removal, table, moves, newer);
    skep_store_basic_statistics(txn, &skep_table_parameters, table->id, (SkepBasicStatistics){-1, -1, -1});
    skep_count_commit(txn, table);
}

bool skep_restore_removal(SkepCatalog *catalog, const char *id, SkepNewerFiles newer, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    const SkepRemoval *removal = need_removal(&txn, id);
    if (!skep_txn_end(&txn, error) || !removal)
        return false;
    SkepLockRequest lock = {.folder = removal->location ? skep_fs_path(removal->location, arena, NULL) : NULL,
                            .exclusive = true};
    g_autoptr(SkepIntent) intent = skep_intent_begin(catalog, &lock, error);
    if (!intent)
        return false;
    txn = skep_intent_transaction(intent);
    removal = need_removal(&txn, id); /* another process may have been quicker */
    if (removal)
        restore(intent, &txn, removal, newer);
    skep_delete_removal(&txn, id);
    return skep_intent_commit(intent, &txn, error);
}
