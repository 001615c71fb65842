/* A write to a transactional table: its transaction, and the base or delta that each partition gets. */
#include "storage/table/adopt.h"
#include "storage/table/write_parts.h"

static SkepAcidOperation operation_of(const SkepWrite *write) {
    return write->overwrite                     ? SKEP_ACID_OVERWRITE
           : write->change == SKEP_ROWS_ADDED   ? SKEP_ACID_INSERT
           : write->change == SKEP_ROWS_DELETED ? SKEP_ACID_DELETE
                                                : SKEP_ACID_UPDATE;
}

static void free_transaction(void *box) {
    skep_acid_free(*(SkepAcidTxn **)box);
}

/* Each of the writes to transactional tables is a statement of the one transaction. */
bool skep_writes_begin_transaction(SkepCatalog *catalog, uint32_t n_writes, const SkepWriteTarget *targets,
                                   SkepWrite *const *writes, GError **error) {
    SkepAcidTarget *locked = NULL;
    SkepAcidRequest request = {
        .user = targets->user, .is_optimistic = targets->is_optimistic, .cancellable = targets->cancellable};
    for (uint32_t i = 0; i < n_writes; i++) {
        const SkepWrite *write = writes[i];
        bool is_one_partition = write->table->n_partition_keys && !write->n_dynamic_keys;
        if (skep_table_is_transactional(write->table))
            skep_arena_append(writes[0]->arena, locked, request.n_targets,
                              ((SkepAcidTarget){write->table, is_one_partition ? write->static_name : NULL,
                                                operation_of(write)}));
    }
    if (request.n_targets > SKEP_MAX_ACID_STATEMENTS)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A statement can have at most %d transactional targets",
                         SKEP_MAX_ACID_STATEMENTS);
    request.targets = locked;
    SkepAcidTxn *acid = request.n_targets ? skep_acid_begin(catalog, &request, error) : NULL;
    for (uint32_t i = 0, n_statements = 0; acid && i < n_writes; i++) {
        SkepWrite *write = writes[i];
        write->acid = i ? g_rc_box_acquire(writes[0]->acid) : g_rc_box_dup(sizeof(void *), &acid);
        if (!skep_table_is_transactional(write->table))
            continue;
        int64_t id = skep_acid_write_id(acid, write->table);
        write->acid_folder =
            (SkepAcidFolder){.kind = write->overwrite                     ? SKEP_FOLDER_BASE
                                     : skep_change_removes(write->change) ? SKEP_FOLDER_DELETE_DELTA
                                                                          : SKEP_FOLDER_DELTA,
                             .first = id,
                             .last = id,
                             .statement = write->overwrite ? 0 : (int32_t)n_statements++};
    }
    return acid || !request.n_targets;
}

const SkepAcidTxn *skep_write_transaction(const SkepWrite *write) {
    return write->acid ? *write->acid : NULL;
}

int64_t skep_write_acid_id(const SkepWrite *write) {
    return write->acid_folder.last;
}

uint32_t skep_write_statement(const SkepWrite *write) {
    return (uint32_t)write->acid_folder.statement;
}

static const char *final_name(const SkepWrite *write, const SkepStagedFile *file, uint32_t ordinal) {
    if (!skep_table_has_row_ids(write->table))
        return file->name;
    return file->n_rows < 0 ? skep_original_name(write->table, file->name, ordinal, write->arena)
                            : skep_arena_strndup(write->arena, file->name, strcspn(file->name, "."));
}

/* So that one rename places them all. */
static bool gather_files(SkepWrite *write, SkepDelivery *delivery, GError **error) {
    const char *staging = write->intent->staging;
    if (!delivery->n_files)
        return skep_acid_mark_base(delivery->staged_folder, false, error) &&
               skep_fs_sync_folder(delivery->staged_folder, error);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < delivery->n_files; i++) {
        SkepStagedFile *file = &delivery->files[i];
        const char *target =
            skep_arena_printf(write->arena, "%s/%s", delivery->staged_folder, final_name(write, file, i));
        if (skep_fs_kind(target, NULL))
            return skep_fail(error, SKEP_ERROR_INTERNAL, "Two files were written for %s", target);
        if (!skep_fs_move(skep_arena_printf(write->arena, "%s/%s", staging, file->path), target, error))
            return false;
        file->path = target + strlen(staging) + 1;
        g_hash_table_add(folders, g_path_get_dirname(target));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, folders);
    for (void *folder; g_hash_table_iter_next(&each, &folder, NULL);)
        if (!skep_fs_sync_folder(folder, error))
            return false;
    return true;
}

/* An overwrite that gives no rows still needs a base, to hide those that were there. */
bool skep_write_stage_folders(SkepWrite *write, GError **error) {
    uint32_t n_made = 0;
    for (GTreeNode *node = g_tree_node_first(write->deliveries); node && skep_write_acid_id(write);
         node = g_tree_node_next(node)) {
        SkepDelivery *delivery = g_tree_node_value(node);
        if (!delivery->n_files && !write->overwrite)
            continue;
        delivery->staged_folder =
            skep_arena_printf(write->arena, "%s/.folder-%u", write->intent->staging, n_made++);
        if (!skep_acid_folder_make(write->table, delivery->staged_folder, error) ||
            !gather_files(write, delivery, error))
            return false;
    }
    return true;
}

void skep_write_place_folder(SkepWrite *write, SkepTxn *txn, const SkepTable *table, const char *name,
                             const SkepDelivery *delivery, const char *folder) {
    /* No cleaner would find a folder that was placed for a table that never came to be. */
    skep_intent_add_step(
        write->intent, txn,
        (SkepStep){write->table->id ? SKEP_STEP_PLACE : SKEP_STEP_MOVE, delivery->staged_folder,
                   skep_arena_printf(txn->arena, "%s/%s", folder,
                                     skep_acid_folder_name(&write->acid_folder, txn->arena))});
    skep_acid_wrote(*write->acid, table, name,
                    write->overwrite || skep_change_removes(write->change) ? operation_of(write)
                                                                           : SKEP_ACID_INSERT);
}

void skep_write_leave_transaction(SkepWrite *write) {
    if (write->acid)
        g_rc_box_release_full(write->acid, free_transaction);
}
