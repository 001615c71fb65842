/* dfs -cp, -put, -get, -mv, -getmerge and their kin. Copies are staged, and one commit puts them all in place
 * and takes what they replace to the trash. */
#include "server/commands/dfs/dfs.h"
#include "storage/fs/links.h"
#include "storage/table/loose.h"

typedef struct {
    SkepDfs *dfs;
    SkepDfsItems sources, targets; /* in pairs */
    SkepIntent *intent;
    SkepNameList replaced;
    SkepSteps moves;
} Transfer;

static void clear_transfer(Transfer *transfer) {
    g_clear_pointer(&transfer->intent, skep_intent_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Transfer, clear_transfer)

/* Planning */

/* The last argument, unless it is the only one. */
static bool find_ends(Transfer *transfer, SkepDfsFlags from, SkepDfsFlags to, SkepDfsItem *destination,
                      GError **error) {
    SkepDfs *dfs = transfer->dfs;
    uint32_t n_sources = MAX(dfs->arguments.n_names - 1, 1);
    const char *typed = dfs->arguments.n_names > 1 ? dfs->arguments.names[n_sources] : ".";
    return skep_dfs_expand(dfs, 0, n_sources, from, &transfer->sources, error) &&
           skep_dfs_find(dfs, typed, to, destination, error) &&
           (destination->details || !g_str_has_suffix(typed, "/") ||
            skep_dfs_fail(dfs, typed, "No such file or directory", error));
}

static bool add_target(Transfer *transfer, SkepDfsItem target, GError **error) {
    target.path = skep_dfs_path_to_change(transfer->dfs, &target, error);
    skep_arena_append(transfer->dfs->arena, transfer->targets.items, transfer->targets.n_items, target);
    return target.path;
}

static bool pair_up(Transfer *transfer, SkepDfsFlags from, SkepDfsFlags to, GError **error) {
    SkepDfs *dfs = transfer->dfs;
    SkepDfsItem destination;
    if (!find_ends(transfer, from, to, &destination, error))
        return false;
    if (transfer->sources.n_items > 1 && !skep_dfs_is_folder(&destination))
        return skep_dfs_fail(dfs, destination.shown,
                             destination.details ? "Is not a directory" : "No such file or directory", error);
    if (!destination.details && !skep_dfs_check_parent(dfs, &destination, error))
        return false;
    for (uint32_t i = 0; i < transfer->sources.n_items; i++) {
        const SkepDfsItem *source = &transfer->sources.items[i];
        SkepDfsItem target = destination;
        if ((skep_dfs_is_folder(&destination) &&
             !skep_dfs_child(dfs, &destination, skep_dfs_name(source), &target, error)) ||
            !add_target(transfer, target, error))
            return false;
        const char *real = skep_fs_resolve(source->path, dfs->arena, NULL);
        if (skep_fs_is_within(target.path, source->path) ||
            (real && skep_fs_is_within(transfer->targets.items[i].path, real)))
            return skep_dfs_fail(dfs, target.shown, "Is the source, or lies within it", error);
    }
    return true;
}

/* Committing */

static bool begin(Transfer *transfer, SkepNameList locked, bool stages, GError **error) {
    SkepRequest *request = transfer->dfs->command->request;
    for (uint32_t i = 0; i < transfer->targets.n_items; i++)
        skep_arena_append(transfer->dfs->arena, locked.names, locked.n_names,
                          transfer->targets.items[i].path);
    g_autofree char *parent = stages && locked.n_names ? g_path_get_dirname(locked.names[0]) : NULL;
    transfer->intent =
        skep_loose_begin(request->server->catalog, locked, parent, request->cancellable, error);
    return transfer->intent;
}

static void add_move(Transfer *transfer, const char *from, const char *to) {
    skep_arena_append(transfer->dfs->arena, transfer->moves.steps, transfer->moves.n_steps,
                      ((SkepStep){SKEP_STEP_MOVE, from, to}));
}

/* Where to write what the commit will put in the target's place. */
static const char *stage_for(Transfer *transfer, const SkepDfsItem *target) {
    SkepArena *arena = transfer->dfs->arena;
    const char *staged =
        skep_arena_printf(arena, "%s/%u", transfer->intent->staging, transfer->moves.n_steps);
    if (target->details)
        skep_arena_append(arena, transfer->replaced.names, transfer->replaced.n_names, target->path);
    add_move(transfer, staged, target->path);
    return staged;
}

static bool commit(Transfer *transfer, GError **error) {
    if (!skep_loose_commit(transfer->intent, transfer->replaced, transfer->moves, error))
        return false;
    if (transfer->replaced.n_names)
        skep_dfs_log_removal(transfer->dfs, transfer->intent->id);
    for (uint32_t i = 0; i < transfer->moves.n_steps; i++) {
        skep_dfs_drop_checksum(transfer->moves.steps[i].source);
        skep_dfs_drop_checksum(transfer->moves.steps[i].target);
    }
    clear_transfer(transfer);
    return true;
}

/* Copying */

static bool append_file(const SkepDfs *dfs, const SkepFileStatus *file, SkepOutput *output, GError **error) {
    return skep_output_append(output, file, dfs->command->request->cancellable, error);
}

static bool copy_whole(SkepDfs *dfs, const SkepDfsItem *source, const char *to, GError **error) {
    if (!source->details->is_folder) {
        g_autoptr(SkepOutput) output = skep_output_create(to, error);
        return output && append_file(dfs, &source->details->status, output, error) &&
               skep_output_finish(output, error);
    }
    SkepDfsItems children;
    bool ok = skep_dfs_children(dfs, source, &children, error) && skep_fs_make_folder(to, error);
    for (const SkepDfsItem *child = children.items; ok && child < children.items + children.n_items; child++)
        ok = copy_whole(dfs, child, skep_arena_printf(dfs->arena, "%s/%s", to, skep_dfs_name(child)), error);
    return ok;
}

/* A folder is merged into one that exists. */
static bool stage_copy(Transfer *transfer, const SkepDfsItem *source, SkepDfsItem target, GError **error) {
    SkepDfs *dfs = transfer->dfs;
    if (!(target.path = skep_dfs_path_to_change(dfs, &target, error)))
        return false;
    if (source->details->is_folder && skep_dfs_is_folder(&target)) {
        SkepDfsItems children;
        bool ok = skep_dfs_children(dfs, source, &children, error);
        for (const SkepDfsItem *child = children.items; ok && child < children.items + children.n_items;
             child++) {
            SkepDfsItem inner;
            ok = skep_dfs_child(dfs, &target, skep_dfs_name(child), &inner, error) &&
                 stage_copy(transfer, child, inner, error);
        }
        return ok;
    }
    if (target.details &&
        (source->details->is_folder || target.details->is_folder || !skep_dfs_has(dfs, "f")))
        return skep_dfs_fail(dfs, target.shown, "File exists", error);
    return copy_whole(dfs, source, stage_for(transfer, &target), error);
}

static bool copy_between(Transfer *transfer, SkepDfsFlags from, SkepDfsFlags to, GError **error) {
    bool ok = pair_up(transfer, from, to, error) && begin(transfer, (SkepNameList){0}, true, error);
    for (uint32_t i = 0; ok && i < transfer->sources.n_items; i++)
        ok = stage_copy(transfer, &transfer->sources.items[i], transfer->targets.items[i], error);
    return ok && commit(transfer, error);
}

static bool copy(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    return copy_between(&transfer, 0, 0, error);
}

static bool get(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    return copy_between(&transfer, 0, SKEP_DFS_LOCAL, error);
}

static bool put(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    return copy_between(&transfer, SKEP_DFS_LOCAL, 0, error);
}

static bool move_from_local(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    return copy_between(&transfer, SKEP_DFS_LOCAL, 0, error) &&
           skep_dfs_remove(dfs, transfer.sources, false, error);
}

static bool move(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    g_autoptr(GHashTable) moved = g_hash_table_new(g_str_hash, g_str_equal);
    SkepNameList sources = {0};
    if (!pair_up(&transfer, 0, 0, error))
        return false;
    for (uint32_t i = 0; i < transfer.sources.n_items; i++) {
        const SkepDfsItem *target = &transfer.targets.items[i];
        if (target->details)
            return skep_dfs_fail(dfs, target->shown, "File exists", error);
        const char *source = skep_dfs_path_to_change(dfs, &transfer.sources.items[i], error);
        if (!source || !skep_fs_check_move(source, target->path, error))
            return false;
        if (skep_dfs_lies_in_any(source, moved))
            return skep_dfs_fail(dfs, transfer.sources.items[i].shown, "Lies within an earlier source",
                                 error);
        g_hash_table_add(moved, (char *)source);
        skep_arena_append(dfs->arena, sources.names, sources.n_names, source);
        add_move(&transfer, source, target->path);
    }
    return begin(&transfer, sources, false, error) &&
           skep_fs_keep_parents(sources.n_names, sources.names, error) && commit(&transfer, error);
}

/* Joining */

static bool append_files(SkepDfs *dfs, SkepDfsItems files, SkepOutput *output, GError **error) {
    for (const SkepDfsItem *item = files.items; item < files.items + files.n_items; item++) {
        const SkepFileStatus *file = &item->details->status;
        bool ends_line = skep_dfs_has(dfs, "nl") && (file->size || !skep_dfs_has(dfs, "skip-empty-file"));
        if (!item->details->is_folder && (!append_file(dfs, file, output, error) ||
                                          (ends_line && !skep_output_write(output, "\n", 1, error))))
            return false;
    }
    return true;
}

static bool merge(SkepDfs *dfs, GError **error) {
    g_auto(Transfer) transfer = {.dfs = dfs};
    SkepDfsItem destination;
    if (!find_ends(&transfer, 0, SKEP_DFS_LOCAL, &destination, error))
        return false;
    if (skep_dfs_is_folder(&destination))
        return skep_dfs_fail(dfs, destination.shown, "Is a directory", error);
    if (!add_target(&transfer, destination, error) || !begin(&transfer, (SkepNameList){0}, true, error))
        return false;
    g_autoptr(SkepOutput) output = skep_output_create(stage_for(&transfer, transfer.targets.items), error);
    bool ok = output;
    for (uint32_t i = 0; ok && i < transfer.sources.n_items; i++) {
        SkepDfsItems files = {1, &transfer.sources.items[i]};
        ok = (!skep_dfs_is_folder(files.items) ||
              skep_dfs_children(dfs, &transfer.sources.items[i], &files, error)) &&
             append_files(dfs, files, output, error);
    }
    return ok && skep_output_finish(output, error) && commit(&transfer, error);
}

// clang-format off
const SkepDfsVerb skep_dfs_copying_verbs[] = {
    {.name = "cp", .options = "f", .min_arguments = 2, .run = copy},
    {.name = "put", .options = "f", .min_arguments = 1, .run = put},
    {.name = "copyFromLocal", .options = "f", .min_arguments = 1, .run = put},
    {.name = "moveFromLocal", .options = "f", .min_arguments = 1, .run = move_from_local},
    {.name = "get", .options = "f", .min_arguments = 1, .run = get},
    {.name = "copyToLocal", .options = "f", .min_arguments = 1, .run = get},
    {.name = "mv", .options = "", .min_arguments = 2, .run = move},
    {.name = "getmerge", .options = "nl skip-empty-file", .min_arguments = 2, .run = merge},
    {0},
};
// clang-format on
