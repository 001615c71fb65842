/* A compaction is a transaction like any other, which places folders that have its id in their names. */
#include "storage/table/compaction.h"
#include "storage/table/layout.h"
#include "storage/table/trash.h"

SkepFoundPlace skep_find_place(SkepTxn *txn, SkepPlace place) {
    const SkepTable *table = skep_read_table(txn, place.database, place.table);
    if (!table || !table->storage.location || !skep_table_is_transactional(table))
        return (SkepFoundPlace){0};
    SkepFoundPlace found = {
        .table = table,
        .partition = place.partition ? skep_read_partition(txn, table, place.partition) : NULL,
        .table_folder = skep_fs_path(table->storage.location, txn->arena, skep_txn_error(txn))};
    if (!place.partition)
        found.folder = found.table_folder;
    else if (found.partition && found.partition->storage.location)
        found.folder = skep_fs_path(found.partition->storage.location, txn->arena, skep_txn_error(txn));
    if (found.folder)
        skep_table_layout(table, found.partition ? &found.partition->storage : &table->storage, txn->arena,
                          skep_txn_error(txn));
    return found;
}

void skep_note_failure(GError *failure, GError **first) {
    if (failure && !*first && !g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_UNSUPPORTED))
        *first = failure;
    else if (failure)
        g_error_free(failure);
}

bool skep_has_enough_to_compact(const SkepAcidFolders *folders, SkepCompactionType type) {
    const SkepAcidFolderList *deltas = &folders->deltas;
    if (type == SKEP_COMPACTION_MAJOR)
        return deltas->n_folders + (folders->base ? 1 : folders->originals.n_files) > 1;
    /* The two halves of one compaction, or of one write, would be written again under the same write ids. */
    for (uint32_t i = 1; i < deltas->n_folders; i++)
        if (deltas->folders[i].last != deltas->folders->last)
            return true;
    return false;
}

bool skep_has_obsolete_files(const SkepAcidFolders *folders) {
    return folders->obsolete.n_folders || folders->aborted.n_folders ||
           (folders->base && folders->originals.n_files);
}

bool skep_table_is_uncleaned(const SkepTable *table) {
    return skep_properties_is_true(table->parameters, "no_cleanup") ||
           skep_properties_is_true(table->parameters, "NO_CLEANUP");
}

SkepSnapshot skep_settled_snapshot(SkepTxn *txn, const SkepAcidTxn *own, const SkepTable *table) {
    SkepSnapshot snapshot = skep_read_snapshot(txn, own, table);
    snapshot.writes.high = snapshot.writes.min_open - 1;
    return snapshot;
}

/* The folders may have been moved while it waited for their locks. */
static bool is_unmoved(const SkepFoundPlace *a, const SkepFoundPlace *b) {
    return a->folder && b->folder && a->table->id == b->table->id && g_str_equal(a->folder, b->folder);
}

static bool take_locks(SkepCompactionJob *job, const SkepCompaction *compaction, GCancellable *cancellable,
                       GError **error) {
    const SkepFoundPlace *found = &job->found;
    SkepAcidTarget target = {found->table, compaction->place.partition, SKEP_ACID_COMPACT};
    SkepAcidRequest request = {
        .user = found->table->owner, .n_targets = 1, .targets = &target, .cancellable = cancellable};
    g_autofree char *locked = g_build_filename(found->table_folder, compaction->place.partition, NULL);
    SkepLockRequest lock = {.folder = locked,
                            .staging_parent = skep_trash_home(found->table_folder, found->folder),
                            .cancellable = cancellable};
    job->acid = skep_acid_begin(job->catalog, &request, error);
    job->intent = job->acid ? skep_intent_begin(job->catalog, &lock, error) : NULL;
    return job->intent;
}

SkepCompactionJob *skep_compaction_begin(SkepCatalog *catalog, const SkepCompaction *compaction,
                                         GCancellable *cancellable, GError **error) {
    SkepArena *arena = skep_arena_new();
    g_autoptr(SkepCompactionJob) job = skep_arena_new0(arena, SkepCompactionJob, 1);
    *job = (SkepCompactionJob){.catalog = catalog, .arena = arena};
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    job->found = skep_find_place(&txn, compaction->place);
    if (!skep_txn_end(&txn, error) || (job->found.folder && !take_locks(job, compaction, cancellable, error)))
        return NULL;

    txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    SkepFoundPlace now = skep_find_place(&txn, compaction->place);
    if (!now.folder || (now.table->n_partition_keys && !now.partition)) {
        skep_finish_compaction(&txn, compaction, SKEP_COMPACTION_FAILED,
                               "The transactional table or its partition no longer exists");
    } else if (is_unmoved(&job->found, &now)) {
        job->found = now;
        job->snapshot = skep_settled_snapshot(&txn, job->acid, now.table);
        job->claimed = skep_claim_compaction(&txn, compaction->id, job->acid, job->snapshot.writes.high);
    }
    return skep_txn_end(&txn, error) ? g_steal_pointer(&job) : NULL;
}

bool skep_compaction_commit(SkepCompactionJob *job, SkepNameList folders, GError **error) {
    int64_t id = job->claimed->id;
    SkepTxn txn = skep_intent_transaction(job->intent);
    SkepFoundPlace now = skep_find_place(&txn, job->claimed->place);
    if (!is_unmoved(&job->found, &now))
        skep_txn_fail(&txn, SKEP_ERROR_SEMANTIC, "%s was dropped or moved while it was being compacted",
                      job->found.folder);
    skep_acid_commit(job->acid, &txn);
    if (!skep_holds_compaction(&txn, id, job->acid))
        skep_txn_fail(&txn, SKEP_ERROR_CANCELLED, "Compaction %ld was aborted", id);
    skep_mark_compacted(&txn, id, job->acid);
    for (uint32_t i = 0; i < folders.n_names && skep_txn_ok(&txn); i++)
        skep_intent_add_step(
            job->intent, &txn,
            (SkepStep){SKEP_STEP_PLACE,
                       skep_arena_printf(job->arena, "%s/%s", job->intent->staging, folders.names[i]),
                       skep_arena_printf(job->arena, "%s/%s", now.folder, folders.names[i])});
    return skep_intent_commit(job->intent, &txn, error);
}

void skep_compaction_give_up(SkepCompactionJob *job, SkepCompactionState state, const char *reason) {
    g_autoptr(GError) error = NULL;
    SkepTxn txn = skep_txn_begin(job->catalog, SKEP_TXN_CHANGE, job->arena);
    bool is_held = skep_holds_compaction(&txn, job->claimed->id, job->acid);
    if (is_held && state == SKEP_COMPACTION_INITIATED)
        skep_requeue_compaction(&txn, job->claimed->id);
    else if (is_held)
        skep_finish_compaction(&txn, job->claimed, state, reason);
    if (!skep_txn_end(&txn, &error))
        g_warning("%s. The compaction will be tried again.", error->message);
}

void skep_compaction_free(SkepCompactionJob *job) {
    if (!job)
        return;
    skep_intent_free(job->intent);
    skep_acid_free(job->acid);
    skep_arena_free(job->arena);
}
