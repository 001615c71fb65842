/* dfs -mkdir, -touchz, -rm, -rmdir, -chmod, -chown, -chgrp and -setrep. */
#include "server/commands/dfs/dfs.h"
#include "storage/fs/links.h"
#include "storage/table/loose.h"

#define MAX_REPLICAS 512

/* Making */

static bool make_folders(SkepDfs *dfs, GError **error) {
    for (uint32_t i = 0; i < dfs->arguments.n_names; i++) {
        SkepDfsItem item;
        if (!skep_dfs_find(dfs, dfs->arguments.names[i], 0, &item, error))
            return false;
        if (skep_dfs_is_folder(&item) && skep_dfs_has(dfs, "p"))
            continue;
        if (item.details)
            return skep_dfs_fail(dfs, item.shown,
                                 item.details->is_folder ? "File exists" : "Is not a directory", error);
        const char *path = skep_dfs_path_to_change(dfs, &item, error);
        if (!path || !(skep_dfs_has(dfs, "p") || skep_dfs_check_parent(dfs, &item, error)) ||
            !skep_fs_make_folder(path, error))
            return false;
    }
    return true;
}

static bool make_empty_files(SkepDfs *dfs, GError **error) {
    for (uint32_t i = 0; i < dfs->arguments.n_names; i++) {
        SkepDfsItem item;
        if (!skep_dfs_find(dfs, dfs->arguments.names[i], 0, &item, error))
            return false;
        if (item.details && (item.details->is_folder || item.details->status.size))
            return skep_dfs_fail(dfs, item.shown,
                                 item.details->is_folder ? "Is a directory" : "Not a zero-length file",
                                 error);
        if (item.details)
            continue;
        const char *path = skep_dfs_path_to_change(dfs, &item, error);
        g_autoptr(SkepOutput) output =
            path && skep_dfs_check_parent(dfs, &item, error) ? skep_output_create(path, error) : NULL;
        if (!output || !skep_output_finish(output, error))
            return false;
    }
    return true;
}

/* Removing */

void skep_dfs_drop_checksum(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    g_autofree char *checksum = g_strdup_printf("%.*s.%s.crc", (int)(name - path), path, name);
    if (skep_fs_is_local(path) && skep_fs_kind(checksum, NULL) == SKEP_FS_FILE)
        skep_fs_remove(checksum, NULL);
}

void skep_dfs_log_removal(const SkepDfs *dfs, const char *id) {
    skep_request_log(dfs->command->request, SKEP_LOG_INFO,
                     "What was there is in the trash. To bring it back: skep trash restore %s", id);
}

bool skep_dfs_lies_in_any(const char *path, GHashTable *folders) {
    g_autofree char *above = g_strdup(path);
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        if (g_hash_table_contains(folders, above))
            return true;
    }
    return false;
}

static bool remove_together(SkepDfs *dfs, SkepNameList paths, bool for_good, GError **error) {
    SkepRequest *request = dfs->command->request;
    g_autoptr(SkepIntent) intent =
        skep_loose_begin(request->server->catalog, paths, NULL, request->cancellable, error);
    if (!intent || !skep_fs_keep_parents(paths.n_names, paths.names, error) ||
        !(for_good ? skep_loose_purge(intent, paths, error)
                   : skep_loose_commit(intent, paths, (SkepSteps){0}, error)))
        return false;
    if (!for_good)
        skep_dfs_log_removal(dfs, intent->id);
    for (uint32_t i = 0; i < paths.n_names; i++) {
        /* The trash takes no link that leads nowhere. */
        if (skep_fs_is_local(paths.names[i]) && g_file_test(paths.names[i], G_FILE_TEST_IS_SYMLINK) &&
            !g_file_test(paths.names[i], G_FILE_TEST_EXISTS))
            skep_fs_remove(paths.names[i], NULL);
        skep_dfs_drop_checksum(paths.names[i]);
    }
    return true;
}

static bool have_one_root(const char *a, const char *b) {
    if (skep_fs_is_local(a) || skep_fs_is_local(b))
        return skep_fs_is_local(a) && skep_fs_is_local(b);
    return strncmp(a, b, (size_t)(strchr(strstr(a, "://") + strlen("://"), '/') + 1 - a)) == 0;
}

/* In one commit for each file system. */
bool skep_dfs_remove(SkepDfs *dfs, SkepDfsItems items, bool for_good, GError **error) {
    g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
    SkepNameList paths = {0}, batch = {0};
    for (uint32_t i = 0; i < items.n_items; i++) {
        const char *path = skep_dfs_path_to_change(dfs, &items.items[i], error);
        if (!path)
            return false;
        if (g_hash_table_add(all, (char *)path))
            skep_arena_append(dfs->arena, paths.names, paths.n_names, path);
    }
    for (uint32_t i = 0; i < paths.n_names; i++) {
        if (batch.n_names && !have_one_root(batch.names[0], paths.names[i])) {
            if (!remove_together(dfs, batch, for_good, error))
                return false;
            batch = (SkepNameList){0};
        }
        if (!skep_dfs_lies_in_any(paths.names[i], all))
            skep_arena_append(dfs->arena, batch.names, batch.n_names, paths.names[i]);
    }
    return !batch.n_names || remove_together(dfs, batch, for_good, error);
}

static bool remove_paths(SkepDfs *dfs, GError **error) {
    SkepDfsItems items = {0}, present = {0};
    if (!skep_dfs_expand(dfs, 0, dfs->arguments.n_names, skep_dfs_has(dfs, "f") ? SKEP_DFS_MAY_BE_ABSENT : 0,
                         &items, error))
        return false;
    for (const SkepDfsItem *item = items.items; item < items.items + items.n_items; item++) {
        if (skep_dfs_is_folder(item) && !skep_dfs_has(dfs, "r") && !skep_dfs_has(dfs, "R"))
            return skep_dfs_fail(dfs, item->shown, "Is a directory", error);
        if (item->details)
            skep_arena_append(dfs->arena, present.items, present.n_items, *item);
    }
    for (uint32_t i = 0; i < present.n_items; i++)
        if (!skep_dfs_print(dfs, error, "Deleted %s", present.items[i].shown))
            return false;
    return skep_dfs_remove(dfs, present, skep_dfs_has(dfs, "skipTrash"), error);
}

/* It looks under the lock, since a statement may be about to fill the folder. */
static bool remove_empty_folder(SkepDfs *dfs, const SkepDfsItem *item, GError **error) {
    if (!item->details->is_folder)
        return skep_dfs_fail(dfs, item->shown, "Is not a directory", error);
    SkepRequest *request = dfs->command->request;
    const char *path = skep_dfs_path_to_change(dfs, item, error);
    SkepNameList paths = {.n_names = 1, .names = &path};
    g_autoptr(SkepIntent) intent =
        path ? skep_loose_begin(request->server->catalog, paths, NULL, request->cancellable, error) : NULL;
    SkepDfsItems children;
    if (!intent || !skep_dfs_children(dfs, item, &children, error))
        return false;
    if (children.n_items)
        return skep_dfs_has(dfs, "-ignore-fail-on-non-empty") ||
               skep_dfs_fail(dfs, item->shown, "Directory is not empty", error);
    return skep_fs_keep_parents(1, &path, error) && skep_loose_remove_folder(intent, path, error);
}

static bool remove_empty_folders(SkepDfs *dfs, GError **error) {
    SkepDfsItems items = {0};
    bool ok = skep_dfs_expand(dfs, 0, dfs->arguments.n_names, 0, &items, error);
    for (uint32_t i = 0; ok && i < items.n_items; i++)
        ok = remove_empty_folder(dfs, &items.items[i], error);
    return ok;
}

/* Modes, owners and replicas */

/* It follows a link that was typed, and none that it finds. */
static bool alter_item(SkepDfs *dfs, SkepDfsItem item, SkepFileChange change, GError **error) {
    const SkepFileDetails *details = item.details;
    if (item.depth && details->is_link)
        return true;
    if (!item.depth && !((item.path = skep_fs_resolve(item.path, dfs->arena, error)) &&
                         skep_dfs_path_to_change(dfs, &item, error)))
        return false;
    if (change.has_mode)
        change.mode = skep_fs_changed_mode(dfs->arguments.names[0], details->mode, details->is_folder);
    SkepDfsItems children = {0};
    if (details->is_folder && skep_dfs_has(dfs, "R") && !skep_dfs_children(dfs, &item, &children, error))
        return false;
    bool ok = (change.n_replicas && details->is_folder) ||
              (skep_fs_alter(item.path, &change, error) &&
               (!change.n_replicas ||
                skep_dfs_print(dfs, error, "Replication %u set: %s", change.n_replicas, item.shown)));
    for (uint32_t i = 0; ok && i < children.n_items; i++)
        ok = alter_item(dfs, children.items[i], change, error);
    return ok;
}

static bool alter(SkepDfs *dfs, SkepFileChange change, GError **error) {
    SkepDfsItems items = {0};
    bool ok = skep_dfs_expand(dfs, 1, dfs->arguments.n_names, 0, &items, error);
    for (uint32_t i = 0; ok && i < items.n_items; i++)
        ok = alter_item(dfs, items.items[i], change, error);
    return ok;
}

static bool fail_first_argument(const SkepDfs *dfs, const char *wanted, GError **error) {
    return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s: '%s' is not %s", dfs->verb->name,
                     dfs->arguments.names[0], wanted);
}

static bool change_modes(SkepDfs *dfs, GError **error) {
    if (skep_fs_changed_mode(dfs->arguments.names[0], 0, false) == SKEP_NO_MODE)
        return fail_first_argument(dfs, "a mode, such as 755 or g+w", error);
    return alter(dfs, (SkepFileChange){.has_mode = true}, error);
}

static bool change_owners(SkepDfs *dfs, GError **error) {
    const char *given = dfs->arguments.names[0], *colon = strchrnul(given, ':');
    SkepFileChange change = {
        .owner = colon > given ? skep_arena_strndup(dfs->arena, given, (size_t)(colon - given)) : NULL,
        .group = *colon && colon[1] ? colon + 1 : NULL};
    return change.owner || change.group ? alter(dfs, change, error)
                                        : fail_first_argument(dfs, "OWNER[:GROUP]", error);
}

static bool change_groups(SkepDfs *dfs, GError **error) {
    const char *given = dfs->arguments.names[0];
    return *given ? alter(dfs, (SkepFileChange){.group = given}, error)
                  : fail_first_argument(dfs, "a group", error);
}

static bool change_replicas(SkepDfs *dfs, GError **error) {
    guint64 number;
    if (!g_ascii_string_to_unsigned(dfs->arguments.names[0], 10, 1, MAX_REPLICAS, &number, NULL))
        return fail_first_argument(dfs, "a number from 1 to " G_STRINGIFY(MAX_REPLICAS), error);
    return alter(dfs, (SkepFileChange){.n_replicas = (uint32_t)number}, error);
}

// clang-format off
const SkepDfsVerb skep_dfs_changing_verbs[] = {
    {.name = "mkdir", .options = "p", .min_arguments = 1, .run = make_folders},
    {.name = "touchz", .options = "", .min_arguments = 1, .run = make_empty_files},
    {.name = "rm", .options = "f r R skipTrash", .min_arguments = 1, .run = remove_paths},
    {.name = "rmr", .options = "f skipTrash", .min_arguments = 1, .run = remove_paths, .implied = "r"},
    {.name = "rmdir", .options = "-ignore-fail-on-non-empty", .min_arguments = 1, .run = remove_empty_folders},
    {.name = "chmod", .options = "R", .min_arguments = 2, .run = change_modes},
    {.name = "chown", .options = "R", .min_arguments = 2, .run = change_owners},
    {.name = "chgrp", .options = "R", .min_arguments = 2, .run = change_groups},
    {.name = "setrep", .options = "R", .min_arguments = 2, .run = change_replicas, .implied = "R"},
    {0},
};
// clang-format on
