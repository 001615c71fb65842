/* No file is read: conversion takes as long as listing and renaming. */
#include "storage/table/adopt.h"

#include "storage/formats/orc/orc.h"
#include "storage/table/acid.h"
#include "storage/table/buckets.h"
#include "storage/table/trash.h"

/* `high` is the last write that the table has had. */
static void check_folder(SkepTxn *txn, const char *folder, int64_t high) {
    SkepFileList entries;
    if (!skep_txn_ok(txn) || !skep_fs_list(folder, SKEP_LIST_FOLDERS, txn->arena, &entries, &txn->error))
        return;
    for (uint32_t i = 0; i < entries.n_files; i++) {
        SkepAcidFolder found;
        if (skep_acid_folder_parse(strrchr(entries.files[i].path, '/') + 1, &found) &&
            (found.last > high || !high))
            skep_txn_fail(
                txn, SKEP_ERROR_UNSUPPORTED,
                "Taking over %s, a folder of another transactional table, is not supported: copy the rows "
                "with INSERT, or with EXPORT and IMPORT",
                entries.files[i].path);
    }
}

void skep_adopt_folder(SkepTxn *txn, const SkepTable *table, const char *location) {
    const char *folder =
        location && skep_table_is_transactional(table) ? skep_fs_path(location, txn->arena, NULL) : NULL;
    SkepFileList entries;
    if (folder && skep_fs_list(folder, SKEP_LIST_FOLDERS, txn->arena, &entries, NULL) && entries.n_files)
        check_folder(txn, folder, skep_read_snapshot(txn, NULL, table).writes.high);
}

const char *skep_original_name(const SkepTable *table, const char *name, uint32_t ordinal, SkepArena *arena) {
    bool has_buckets = table->storage.n_buckets > 0;
    uint32_t bucket = has_buckets ? skep_file_bucket(name) % table->storage.n_buckets : ordinal;
    uint32_t copy = has_buckets ? ordinal : ordinal / SKEP_MAX_ACID_BUCKETS;
    return skep_arena_printf(arena, copy ? "%06u_0_copy_%u" : "%06u_0", bucket % SKEP_MAX_ACID_BUCKETS, copy);
}

/* A running reader that misses a file looks for it in the trash, so a link there leads to its new name. */
static void rename_files(SkepIntent *intent, SkepTxn *txn, const SkepTable *table, const char *folder) {
    SkepFileList files;
    if (!skep_txn_ok(txn) || !skep_fs_list(folder, SKEP_LIST_DATA, txn->arena, &files, &txn->error))
        return;
    const char *home = skep_trash_home(intent->folder, folder);
    uint32_t n_steps = intent->n_steps;
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < files.n_files; i++)
        g_hash_table_add(taken, (char *)files.files[i].path);
    for (uint32_t i = 0, ordinal = 0; i < files.n_files; i++) {
        const char *path = files.files[i].path, *name = strrchr(path, '/') + 1, *target;
        if (skep_original_bucket(path) != UINT32_MAX)
            continue;
        do
            target = skep_arena_printf(txn->arena, "%.*s%s", (int)(name - path), path,
                                       skep_original_name(table, name, ordinal++, txn->arena));
        while (g_hash_table_contains(taken, target));
        skep_intent_add_step(
            intent, txn,
            (SkepStep){SKEP_STEP_POINT, target, skep_trash_path(home, &files.files[i], txn->arena)});
        skep_intent_add_step(intent, txn, (SkepStep){SKEP_STEP_MOVE, path, target});
    }
    if (intent->n_steps > n_steps)
        skep_trash_register(txn, home);
}

static void adopt_storage(SkepIntent *intent, SkepTxn *txn, const SkepTable *old, const SkepTable *converted,
                          const SkepStorage *storage) {
    const char *folder =
        skep_fs_path(storage->location ? storage->location : "", txn->arena, skep_txn_error(txn));
    if (folder && !skep_table_is_transactional(old))
        check_folder(txn, folder, 0);
    if (!folder || !skep_table_has_row_ids(converted))
        return;
    if (skep_format_by_classes(storage->input_format, storage->serde, NULL) != &skep_orc_format)
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC,
                      "A full transactional table must be stored as ORC, and %s is not", folder);
    rename_files(intent, txn, old, folder);
}

void skep_adopt_table(SkepIntent *intent, SkepTxn *txn, const SkepTable *old, const SkepTable *converted) {
    SkepPartitionList list = skep_read_partitions(txn, old, "");
    skep_read_partition_details(txn, old, list);
    for (uint32_t i = 0; i < list.n_partitions; i++)
        adopt_storage(intent, txn, old, converted, &list.partitions[i].storage);
    if (!old->n_partition_keys)
        adopt_storage(intent, txn, old, converted, &old->storage);
    skep_count_commit(txn, old);
}

void skep_check_unconverted(SkepTxn *txn, const SkepTable *table, const SkepTable *now) {
    if (skep_table_is_transactional(now) != skep_table_is_transactional(table) ||
        skep_table_has_row_ids(now) != skep_table_has_row_ids(table))
        skep_txn_fail(txn, SKEP_ERROR_SEMANTIC, "Table %s.%s was converted while the statement ran",
                      table->database, table->name);
}
