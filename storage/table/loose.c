/* Each removed path goes to the trash of its own folder. */
#include "storage/table/loose.h"

#include "storage/table/removal.h"
#include "storage/table/trash.h"

SkepIntent *skep_loose_begin(SkepCatalog *catalog, SkepNameList paths, const char *staging_parent,
                             GCancellable *cancellable, GError **error) {
    g_autofree char *common = g_strdup(paths.names[0]);
    for (uint32_t i = 1; i < paths.n_names; i++) {
        while (!skep_fs_is_within(paths.names[i], common) && strchr(common, '/') && common[1]) {
            g_autofree char *inner = common;
            common = g_path_get_dirname(inner);
        }
    }
    return skep_intent_begin(catalog, &(SkepLockRequest){common, true, staging_parent, cancellable}, error);
}

/* Says whether it is a folder. */
static bool check_may_go(SkepTxn *txn, const char *path) {
    bool is_folder = skep_txn_ok(txn) && skep_fs_kind(path, &txn->error) == SKEP_FS_FOLDER;
    if (is_folder && skep_trash_is_forbidden(txn, path, 0))
        skep_txn_fail(txn, SKEP_ERROR_DENIED,
                      "%s holds the warehouse or a database, so it cannot be moved or removed", path);
    return is_folder;
}

bool skep_loose_commit(SkepIntent *intent, SkepNameList removed, SkepSteps moves, GError **error) {
    g_autoptr(GHashTable) vacated = g_hash_table_new(g_str_hash, g_str_equal),
                          filled = g_hash_table_new(g_str_hash, g_str_equal);
    SkepTxn txn = skep_intent_transaction(intent);
    for (uint32_t i = 0; i < removed.n_names && skep_txn_ok(&txn); i++) {
        check_may_go(&txn, removed.names[i]);
        skep_trash_whole_folder(intent, &txn, NULL, removed.names[i]);
        g_hash_table_add(vacated, (char *)removed.names[i]);
    }
    skep_record_paths(intent, &txn, removed);
    for (const SkepStep *move = moves.steps; move < moves.steps + moves.n_steps && skep_txn_ok(&txn);
         move++) {
        if (!g_hash_table_add(filled, (char *)move->target) ||
            (!g_hash_table_contains(vacated, move->target) && skep_fs_kind(move->target, &txn.error)))
            skep_txn_fail(&txn, SKEP_ERROR_IO, "`%s': File exists", move->target);
        /* A trash inside it must still be emptied. */
        if (check_may_go(&txn, move->source) && !intent->staging)
            skep_trash_register(&txn, move->target);
        skep_intent_add_step(intent, &txn, *move);
    }
    return skep_intent_commit(intent, &txn, error);
}

static bool check_all_may_go(SkepIntent *intent, SkepNameList removed, GError **error) {
    SkepTxn txn = skep_intent_transaction(intent);
    for (uint32_t i = 0; i < removed.n_names; i++)
        check_may_go(&txn, removed.names[i]);
    return skep_txn_end(&txn, error);
}

bool skep_loose_purge(SkepIntent *intent, SkepNameList removed, GError **error) {
    bool ok = check_all_may_go(intent, removed, error);
    for (uint32_t i = 0; ok && i < removed.n_names; i++)
        ok = skep_fs_remove(removed.names[i], error);
    return ok;
}

bool skep_loose_remove_folder(SkepIntent *intent, const char *folder, GError **error) {
    SkepNameList removed = {.n_names = 1, .names = &folder};
    SkepFileKind kind;
    if (!check_all_may_go(intent, removed, error))
        return false;
    skep_fs_remove_if_empty(folder);
    return skep_fs_stat(folder, &kind, NULL, error) &&
           (kind == SKEP_FS_ABSENT || skep_loose_commit(intent, removed, (SkepSteps){0}, error));
}
