/* The lists live in the transaction's arena. */
#include "storage/table/prelisting.h"

void skep_prelisting_want(SkepPrelisting *prelisting, SkepTxn *txn, const char *location) {
    const char *folder =
        location && !g_str_has_prefix(location, "file:") ? skep_fs_path(location, txn->arena, NULL) : NULL;
    if (folder && !skep_fs_is_local(folder))
        skep_arena_append(txn->arena, prelisting->wanted.names, prelisting->wanted.n_names, folder);
}

void skep_prelisting_fetch(SkepPrelisting *prelisting, SkepTxn *txn) {
    SkepNameList wanted = prelisting->wanted;
    prelisting->wanted = (SkepNameList){0};
    if (!wanted.n_names || !skep_txn_ok(txn))
        return;
    SkepFileList *lists = skep_arena_new0(txn->arena, SkepFileList, wanted.n_names);
    if (!skep_fs_list_each(wanted.n_names, wanted.names, SKEP_LIST_DATA, txn->arena, lists, &txn->error))
        return;
    if (!prelisting->lists)
        prelisting->lists = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < wanted.n_names; i++)
        g_hash_table_insert(prelisting->lists, (char *)wanted.names[i], &lists[i]);
}

bool skep_prelisting_take(SkepPrelisting *prelisting, SkepTxn *txn, const char *folder, SkepFileList *out) {
    void *list;
    if (!prelisting->lists || !g_hash_table_steal_extended(prelisting->lists, folder, NULL, &list))
        return skep_txn_ok(txn) && skep_fs_list(folder, SKEP_LIST_DATA, txn->arena, out, &txn->error);
    *out = *(SkepFileList *)list;
    return true;
}

void skep_prelisting_clear(SkepPrelisting *prelisting) {
    g_clear_pointer(&prelisting->lists, g_hash_table_unref);
}
