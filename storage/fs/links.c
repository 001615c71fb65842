/* Resolving and making symbolic links. */
#include "storage/fs/links.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *skep_fs_resolve(const char *path, SkepArena *arena, GError **error) {
    if (!skep_fs_is_local(path))
        return skep_arena_strdup(arena, path);
    g_autofree char *head = g_strdup(path);
    char resolved[PATH_MAX] = "";
    while (*head && !realpath(head, resolved)) {
        int cause = errno;
        if (cause != ENOENT || g_file_test(head, G_FILE_TEST_IS_SYMLINK)) {
            errno = cause;
            skep_fail_errno(error, "Cannot follow %s", path);
            return NULL;
        }
        *strrchr(head, '/') = '\0';
    }
    const char *rest = path + strlen(head);
    return skep_arena_printf(arena, "%s%s", *head && (resolved[1] || !*rest) ? resolved : "", rest);
}

/* Both the inode and the path come from one descriptor, so a link cannot be swapped between the two. */
static char *path_if_same(const char *path, uint64_t inode) {
    int fd = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    struct stat info;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    char *resolved = fstat(fd, &info) == 0 && info.st_ino == inode ? g_file_read_link(link, NULL) : NULL;
    close(fd);
    return resolved;
}

const char *skep_fs_resolve_file(const SkepFileStatus *file, SkepArena *arena, GError **error) {
    if (!skep_fs_is_local(file->path))
        return file->path;
    g_autofree char *resolved = path_if_same(file->path, file->inode);
    if (!resolved && !(resolved = path_if_same(file->trash_path, file->inode)))
        skep_fail_changed(file, error);
    return skep_arena_strdup(arena, resolved);
}

bool skep_fs_symlink(const char *path, const char *destination, GError **error) {
    if (!skep_fs_is_local(path))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s cannot be a link", path);
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_fs_make_folder(parent, error) &&
           (symlink(destination, path) == 0 || skep_fail_errno(error, "Cannot make the link %s", path));
}
