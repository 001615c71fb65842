/* The local file system's folders and names. input.c and output.c read and write its files. */
#include "storage/fs/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_FOLDER_DEPTH 32 /* ends a loop of links */

SkepFileStatus skep_local_status(const char *path, const struct stat *info) {
    return (SkepFileStatus){.path = path,
                            .size = (uint64_t)info->st_size,
                            .change_nanos = info->st_ctim.tv_sec * 1000000000 + info->st_ctim.tv_nsec,
                            .inode = info->st_ino};
}

bool skep_local_make_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_fs_make_folder(parent, error);
}

bool skep_local_sync_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_fs_sync_folder(parent, error);
}

static bool stat_path(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    struct stat info;
    *kind = SKEP_FS_ABSENT;
    if (stat(path, &info) != 0)
        return errno == ENOENT || skep_fail_errno(error, "Cannot look at %s", path);
    if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode))
        return skep_fail(error, SKEP_ERROR_IO, "%s is neither a file nor a folder", path);
    *kind = S_ISDIR(info.st_mode) ? SKEP_FS_FOLDER : SKEP_FS_FILE;
    *status = skep_local_status(path, &info);
    return true;
}

static bool stat_modified(const char *path, SkepFileStatus *status, int64_t *modified_nanos, GError **error) {
    struct stat info;
    if (stat(path, &info) != 0)
        return skep_fail_errno(error, "Cannot examine %s", path);
    *status = (SkepFileStatus){.path = path, .size = (uint64_t)info.st_size, .inode = info.st_ino};
    *modified_nanos = info.st_mtim.tv_sec * 1000000000 + info.st_mtim.tv_nsec;
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Takes `opened`, which may be NULL. */
static bool list_folder(const char *folder, DIR *opened, SkepListMode mode, int depth, SkepArena *arena,
                        SkepFileList *out, GError **error) {
    g_autoptr(DIR) dir = opened ? opened : opendir(folder);
    if (!dir)
        return errno == ENOENT || skep_fail_errno(error, "Cannot list %s", folder);
    if (depth > MAX_FOLDER_DEPTH)
        return skep_fail(error, SKEP_ERROR_LIMIT, "Folders are nested more than %d deep at %s",
                         MAX_FOLDER_DEPTH, folder);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return errno == 0 || skep_fail_errno(error, "Cannot list %s", folder);
        if (!skep_fs_lists_name(entry->d_name, mode))
            continue;
        const char *path = skep_arena_printf(arena, "%s/%s", folder, entry->d_name);
        struct stat info;
        if (fstatat(dirfd(dir), entry->d_name, &info, mode == SKEP_LIST_ENTRIES ? AT_SYMLINK_NOFOLLOW : 0)) {
            if (errno == ENOENT &&
                entry->d_type != DT_LNK) /* moved meanwhile; a broken link is missing data */
                continue;
            return skep_fail_errno(error, "Cannot look at %s", path);
        }
        if (mode == SKEP_LIST_DATA && S_ISDIR(info.st_mode)) {
            if (!list_folder(path, NULL, mode, depth + 1, arena, out, error))
                return false;
        } else if (mode == SKEP_LIST_ENTRIES ||
                   (mode == SKEP_LIST_DATA ? S_ISREG(info.st_mode) : S_ISDIR(info.st_mode))) {
            skep_arena_append(arena, out->files, out->n_files, skep_local_status(path, &info));
        }
    }
}

static bool list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out, GError **error) {
    SkepFileKind kind = SKEP_FS_FOLDER;
    SkepFileStatus status;
    g_autoptr(DIR) dir = opendir(folder);
    if (!dir && !stat_path(folder, &kind, &status, error))
        return false;
    if (kind == SKEP_FS_FILE && mode != SKEP_LIST_FOLDERS) {
        status.path = skep_arena_strdup(arena, folder);
        skep_arena_append(arena, out->files, out->n_files, status);
    }
    return kind != SKEP_FS_FOLDER || list_folder(folder, g_steal_pointer(&dir), mode, 0, arena, out, error);
}

static bool make_folder(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return skep_fail(error, SKEP_ERROR_IO, "%s is a file, not a folder", path);
    if (!skep_local_make_parent(path, error))
        return false;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return skep_fail_errno(error, "Cannot make the folder %s", path);
    if (skep_local_sync_parent(path, error))
        return true;
    rmdir(path); /* or the next attempt would take it for durable */
    return false;
}

static bool sync_folder(const char *path, GError **error) {
    g_autoptr(DIR) dir = opendir(path);
    if (!dir)
        return errno == ENOENT || skep_fail_errno(error, "Cannot open %s", path);
    return fsync(dirfd(dir)) == 0 || skep_fail_errno(error, "Cannot sync %s", path);
}

static bool move(const char *from, const char *to, GError **error) {
    struct stat info;
    if (lstat(from, &info) != 0)
        return errno == ENOENT || skep_fail_errno(error, "Cannot look at %s", from);
    if (lstat(to, &info) == 0) /* RENAME_NOREPLACE is missing on NFS */
        return true;
    return skep_local_make_parent(to, error) &&
           (rename(from, to) == 0 || skep_fail_errno(error, "Cannot move %s to %s", from, to));
}

/* The nearest folder above `path` that exists. */
static char *existing_parent(const char *path, struct stat *info) {
    char *parent = g_path_get_dirname(path);
    if (stat(parent, info) == 0 || g_str_equal(parent, path))
        return parent;
    char *above = existing_parent(parent, info);
    g_free(parent);
    return above;
}

/* The system says so only of a name whose folder exists. */
static bool is_too_long(const char *path) {
    for (const char *name = path; name; name = strchr(name + 1, '/'))
        if (strcspn(name + 1, "/") > NAME_MAX)
            return true;
    return strlen(path) >= PATH_MAX - NAME_MAX;
}

static bool check_move(const char *from, const char *to, GError **error) {
    struct stat from_info = {0}, to_info = {0};
    g_autofree char *from_parent = existing_parent(from, &from_info);
    g_autofree char *to_parent = existing_parent(to, &to_info);
    uid_t user = geteuid();
    bool is_sticky = from_info.st_mode & S_ISVTX && user != 0 && user != from_info.st_uid;
    bool exists = lstat(from, &from_info) == 0, is_folder = exists && S_ISDIR(from_info.st_mode);
    if (is_too_long(to))
        errno = ENAMETOOLONG;
    else if (!S_ISDIR(to_info.st_mode))
        errno = ENOTDIR;
    else if (from_info.st_dev != to_info.st_dev)
        errno = EXDEV;
    else if (exists && is_sticky && user != from_info.st_uid)
        errno = EPERM;
    else if (access(from_parent, W_OK | X_OK) == 0 && access(to_parent, W_OK | X_OK) == 0 &&
             (!is_folder || access(from, W_OK) == 0))
        return true;
    return skep_fail_errno(error, "Cannot move %s to %s", from, to);
}

static int remove_entry(const char *path, const struct stat *info G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED) {
    return remove(path) != 0 && errno != ENOENT;
}

/* It tries twice, because most callers are tidying up and have no later chance. */
static bool remove_all(const char *path, GError **error) {
    for (int attempt = 0; attempt < 2; attempt++)
        if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
            return true;
    return skep_fail_errno(error, "Cannot remove %s", path);
}

static void remove_if_empty(const char *folder) {
    rmdir(folder);
}

const SkepFsDriver skep_local_driver = {.stat = stat_path,
                                        .stat_modified = stat_modified,
                                        .list = list,
                                        .make_folder = make_folder,
                                        .sync_folder = sync_folder,
                                        .move = move,
                                        .check_move = check_move,
                                        .remove = remove_all,
                                        .remove_if_empty = remove_if_empty,
                                        .describe = skep_local_describe,
                                        .alter = skep_local_alter};
