/* Hands each call to the path's file system, and does what is the same for all of them. */
#include "storage/fs/driver.h"
#include "storage/fs/requests.h"

#include <stdlib.h>
#include <sys/stat.h>

bool skep_fs_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    SkepFileStatus unwanted;
    *kind = SKEP_FS_ABSENT;
    return skep_fs_driver(path)->stat(path, kind, status ? status : &unwanted, error);
}

SkepFileKind skep_fs_kind(const char *path, GError **error) {
    SkepFileKind kind;
    return skep_fs_stat(path, &kind, NULL, skep_fs_is_local(path) ? NULL : error) ? kind : SKEP_FS_ABSENT;
}

bool skep_fs_stat_modified(const char *path, SkepFileStatus *status, int64_t *modified_nanos,
                           GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(path);
    if (driver->stat_modified)
        return driver->stat_modified(path, status, modified_nanos, error);
    SkepFileKind kind;
    if (!skep_fs_stat(path, &kind, status, error))
        return false;
    if (kind != SKEP_FS_FILE)
        return skep_fail(error, SKEP_ERROR_IO, "Cannot examine %s: there is no such file", path);
    *modified_nanos = status->change_nanos;
    return true;
}

bool skep_fs_lists_name(const char *name, SkepListMode mode) {
    if (mode == SKEP_LIST_ENTRIES)
        return !g_str_equal(name, ".") && !g_str_equal(name, "..");
    return name[0] != '.' && name[0] != '_';
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const SkepFileStatus *)a)->path, ((const SkepFileStatus *)b)->path);
}

bool skep_fs_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out,
                  GError **error) {
    *out = (SkepFileList){0};
    if (!skep_fs_driver(folder)->list(folder, mode, arena, out, error))
        return false;
    if (out->n_files > 1)
        qsort(out->files, out->n_files, sizeof *out->files, compare_paths);
    return true;
}

bool skep_fs_for_each(const char *path, size_t n, bool (*run)(void *data, size_t number, GError **error),
                      void *data, GError **error) {
    if (!skep_fs_is_local(path))
        return skep_requests_for_each(n, run, data, error);
    for (size_t i = 0; i < n; i++)
        if (!run(data, i, error))
            return false;
    return true;
}

typedef struct {
    const char *const *folders;
    SkepListMode mode;
    SkepFileList *out;
    GMutex lock; /* guards the arena */
    SkepArena *arena;
} Listings;

static bool list_apart(void *data, size_t number, GError **error) {
    Listings *listings = data;
    g_autoptr(SkepArena) own = skep_arena_new();
    SkepFileList *list = &listings->out[number];
    if (!skep_fs_list(listings->folders[number], listings->mode, own, list, error))
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&listings->lock);
    SkepFileList kept = {0};
    for (SkepFileStatus *file = list->files; file < list->files + list->n_files; file++) {
        file->path = skep_arena_strdup(listings->arena, file->path);
        skep_arena_append(listings->arena, kept.files, kept.n_files, *file);
    }
    *list = kept;
    return true;
}

bool skep_fs_list_each(size_t n_folders, const char *const *folders, SkepListMode mode, SkepArena *arena,
                       SkepFileList *out, GError **error) {
    if (n_folders > 1 && !skep_fs_is_local(*folders))
        return skep_requests_for_each(n_folders, list_apart, &(Listings){folders, mode, out, .arena = arena},
                                      error);
    for (size_t i = 0; i < n_folders; i++)
        if (!skep_fs_list(folders[i], mode, arena, &out[i], error))
            return false;
    return true;
}

bool skep_fs_make_folder(const char *path, GError **error) {
    return skep_fs_driver(path)->make_folder(path, error);
}

bool skep_fs_keep_parents(size_t n_paths, const char *const *paths, GError **error) {
    g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < n_paths; i++) {
        char *parent = skep_fs_moves_by_copying(paths[i]) ? g_path_get_dirname(paths[i]) : NULL;
        if (parent && g_hash_table_add(kept, parent) && !skep_fs_make_folder(parent, error))
            return false;
    }
    return true;
}

bool skep_fs_sync_folder(const char *path, GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(path);
    return !driver->sync_folder || driver->sync_folder(path, error);
}

static bool check_one_root(const char *from, const char *to, GError **error) {
    size_t length = skep_fs_root_length(from);
    return (length == skep_fs_root_length(to) && strncmp(from, to, length) == 0) ||
           skep_fail(error, SKEP_ERROR_IO, "Cannot move %s to %s: they are on different file systems", from,
                     to);
}

bool skep_fs_move(const char *from, const char *to, GError **error) {
    return check_one_root(from, to, error) && skep_fs_driver(from)->move(from, to, error);
}

bool skep_fs_check_move(const char *from, const char *to, GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(from);
    return check_one_root(from, to, error) && (!driver->check_move || driver->check_move(from, to, error));
}

static const char *name_of_copy(const char *path, unsigned number, SkepArena *arena) {
    const char *stem = strrchr(path, '/') + 1, *extension = strchrnul(stem, '.');
    /* A name that would grow too long loses the end of its stem, and keeps only its last extension. */
    size_t room = NAME_MAX - strlen("_copy_4294967295");
    size_t stem_length = (size_t)(extension - stem);
    if (strlen(stem) > room) {
        const char *last = strrchr(stem, '.');
        extension = last && strlen(last) < room / 2 ? last : "";
        stem_length = MIN(stem_length, room - strlen(extension));
    }
    return skep_arena_printf(arena, "%.*s_copy_%u%s", (int)(stem + stem_length - path), path, number,
                             extension);
}

static bool find_free_name(const char *path, SkepArena *arena, const char **name, GError **error) {
    *name = path;
    for (unsigned n = 1;; *name = name_of_copy(path, n++, arena)) {
        SkepFileKind kind;
        if (skep_fs_is_local(path)) /* a link that leads nowhere has its name too */
            kind = lstat(*name, &(struct stat){0}) == 0 ? SKEP_FS_FILE : SKEP_FS_ABSENT;
        else if (!skep_fs_stat(*name, &kind, NULL, error))
            return false;
        if (kind == SKEP_FS_ABSENT)
            return true;
    }
}

const char *skep_fs_free_name(const char *path, SkepArena *arena) {
    const char *name;
    find_free_name(path, arena, &name, NULL);
    return name;
}

bool skep_fs_add(const char *from, const char *to, GError **error) {
    const SkepFsDriver *driver = skep_fs_driver(from);
    g_autoptr(SkepArena) arena = skep_arena_new();
    const char *name = to;
    if (!driver->move_if_free)
        return find_free_name(to, arena, &name, error) && skep_fs_move(from, name, error);
    bool is_taken = true;
    for (unsigned n = 1; is_taken; name = name_of_copy(to, n++, arena))
        if (!driver->move_if_free(from, name, &is_taken, error))
            return false;
    return true;
}

bool skep_fs_moves_by_copying(const char *path) {
    return skep_fs_driver(path)->move_if_free;
}

bool skep_fs_moves_keep_times(const char *path) {
    return skep_fs_driver(path)->moves_keep_times;
}

bool skep_fs_remove(const char *path, GError **error) {
    return skep_fs_driver(path)->remove(path, error);
}

void skep_fs_remove_if_empty(const char *folder) {
    skep_fs_driver(folder)->remove_if_empty(folder);
}
