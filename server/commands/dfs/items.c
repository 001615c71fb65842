/* From the paths and patterns that were typed to files, and the names under which they are shown. */
#include "server/access/paths.h"
#include "server/commands/dfs/dfs.h"
#include "storage/fs/links.h"
#include "storage/fs/pattern.h"
#include "storage/fs/relative.h"

#define MAX_DEPTH 64 /* ends a loop of links */
#define MAX_ARENA_BYTES ((size_t)1 << 30)
#define ABSENT "No such file or directory"

static bool describe(SkepDfs *dfs, SkepDfsItem *item, GError **error) {
    SkepDetailsList found;
    if (g_cancellable_set_error_if_cancelled(dfs->command->request->cancellable, error) ||
        !skep_fs_describe(item->path, false, dfs->arena, &found, error))
        return false;
    item->details = found.entries;
    return true;
}

static const char *path_of(const SkepDfs *dfs, const char *typed, SkepDfsFlags flags, GError **error) {
    const SkepConf *conf = dfs->command->request->conf;
    return skep_fs_path(
        (flags & SKEP_DFS_LOCAL ? skep_anchor_local : skep_anchor_location)(conf, typed, dfs->arena),
        dfs->arena, error);
}

/* With a scheme if `typed` has one, and relative if it is and the path lies below the working folder. */
static const char *show(const SkepDfs *dfs, const char *path, const char *typed, SkepDfsFlags flags) {
    bool is_local = skep_fs_is_local(path);
    if (g_uri_peek_scheme(typed))
        return skep_arena_printf(dfs->arena, "%s%s", is_local ? "file://" : "", path);
    const char *start = *typed == '/' ? NULL : path_of(dfs, ".", flags, NULL);
    if (start && skep_fs_is_within(path, start))
        return path[strlen(start)] ? path + strlen(start) + !g_str_has_suffix(start, "/") : ".";
    const char *name = is_local ? path : strchr(strstr(path, "://") + strlen("://"), '/');
    return name ? name : "/";
}

bool skep_dfs_find(SkepDfs *dfs, const char *typed, SkepDfsFlags flags, SkepDfsItem *out, GError **error) {
    *out = (SkepDfsItem){.path = path_of(dfs, typed, flags, error)};
    out->shown = out->path ? show(dfs, out->path, typed, flags) : NULL;
    return out->path && describe(dfs, out, error);
}

static bool is_hidden(const char *path) {
    const char *name = strrchr(path, '/');
    return g_str_has_prefix(name, SKEP_OWN_PREFIX) ||
           (skep_fs_is_local(path) && name[1] == '.' && g_str_has_suffix(name, ".crc"));
}

static bool expand_pattern(SkepDfs *dfs, const char *typed, SkepDfsFlags flags, SkepDfsItems *out,
                           GError **error) {
    const char *pattern = path_of(dfs, typed, flags, error);
    g_auto(GStrv) matches = pattern ? skep_fs_glob(pattern, true, error) : NULL;
    if (!matches)
        return false;
    uint32_t n_before = out->n_items;
    for (char **match = matches; *match; match++) {
        SkepDfsItem item = {.path = skep_fs_path(*match, dfs->arena, error)};
        if (!item.path || !describe(dfs, &item, error))
            return false;
        item.shown = show(dfs, item.path, typed, flags);
        if (item.details && (strstr(pattern, SKEP_OWN_PREFIX) ||
                             !(strstr(item.path, SKEP_OWN_PREFIX) || is_hidden(item.path))))
            skep_arena_append(dfs->arena, out->items, out->n_items, item);
    }
    return out->n_items > n_before || flags & SKEP_DFS_MAY_BE_ABSENT ||
           skep_dfs_fail(dfs, typed, ABSENT, error);
}

bool skep_dfs_expand(SkepDfs *dfs, uint32_t first, uint32_t end, SkepDfsFlags flags, SkepDfsItems *out,
                     GError **error) {
    for (const char *const *typed = dfs->arguments.names + first; typed < dfs->arguments.names + end;
         typed++) {
        SkepDfsItem item;
        if (strpbrk(*typed, "*?[{\\")) {
            if (!expand_pattern(dfs, *typed, flags, out, error))
                return false;
            continue;
        }
        if (!skep_dfs_find(dfs, *typed, flags, &item, error))
            return false;
        if (!item.details && !(flags & SKEP_DFS_MAY_BE_ABSENT))
            return skep_dfs_fail(dfs, *typed, ABSENT, error);
        skep_arena_append(dfs->arena, out->items, out->n_items, item);
    }
    return true;
}

static const char *join(SkepArena *arena, const char *folder, const char *name) {
    return g_str_equal(folder, ".")
               ? name
               : skep_arena_printf(arena, "%s%s%s", folder, g_str_has_suffix(folder, "/") ? "" : "/", name);
}

bool skep_dfs_child(SkepDfs *dfs, const SkepDfsItem *folder, const char *name, SkepDfsItem *out,
                    GError **error) {
    *out = (SkepDfsItem){join(dfs->arena, folder->path, name), join(dfs->arena, folder->shown, name),
                         .depth = folder->depth + 1};
    return !folder->details || describe(dfs, out, error);
}

bool skep_dfs_children(SkepDfs *dfs, const SkepDfsItem *folder, SkepDfsItems *out, GError **error) {
    *out = (SkepDfsItems){0};
    if (folder->depth >= MAX_DEPTH || skep_arena_size(dfs->arena) > MAX_ARENA_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "dfs looks at most %d folders deep, and at %zu MB of names, and stopped at %s",
                         MAX_DEPTH, MAX_ARENA_BYTES >> 20, folder->shown);
    SkepDetailsList found;
    if (g_cancellable_set_error_if_cancelled(dfs->command->request->cancellable, error) ||
        !skep_fs_describe(folder->path, true, dfs->arena, &found, error))
        return false;
    for (const SkepFileDetails *entry = found.entries; entry < found.entries + found.n_entries; entry++) {
        SkepDfsItem item = {entry->status.path, NULL, entry, folder->depth + 1};
        item.shown = join(dfs->arena, folder->shown, skep_dfs_name(&item));
        if (!is_hidden(item.path))
            skep_arena_append(dfs->arena, out->items, out->n_items, item);
    }
    return true;
}

const char *skep_dfs_name(const SkepDfsItem *item) {
    const char *slash = strrchr(item->path, '/');
    return slash > item->path && slash[-1] == '/' ? "" : slash + 1; /* a remote root has none */
}

bool skep_dfs_is_folder(const SkepDfsItem *item) {
    return item->details && item->details->is_folder;
}

bool skep_dfs_check_parent(SkepDfs *dfs, const SkepDfsItem *item, GError **error) {
    g_autofree char *path = g_path_get_dirname(item->path), *shown = g_path_get_dirname(item->shown);
    SkepFileKind kind;
    return skep_fs_stat(path, &kind, NULL, error) &&
           (kind == SKEP_FS_FOLDER || skep_dfs_fail(dfs, shown, ABSENT, error));
}

const char *skep_dfs_path_to_change(SkepDfs *dfs, const SkepDfsItem *item, GError **error) {
    const char *name = skep_dfs_name(item);
    g_autofree char *parent = g_path_get_dirname(item->path);
    const char *resolved = *name ? skep_fs_resolve(parent, dfs->arena, error) : item->path;
    const char *path = resolved && *name ? join(dfs->arena, resolved, name) : resolved;
    if (!path || (*name && !skep_path_is_servers_own(dfs->command->request->server, path)))
        return path;
    skep_set_error(error, SKEP_ERROR_DENIED, SKEP_NO_POS,
                   "%s: `%s' is a root, or has files of skep's own, which dfs does not change",
                   dfs->verb->name, item->shown);
    return NULL;
}
