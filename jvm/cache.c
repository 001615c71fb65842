#include "jvm/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_private(const char *folder) {
    struct stat status;
    return g_mkdir_with_parents(folder, S_IRWXU) == 0 && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
           access(folder, W_OK) == 0;
}

/* A service's user often has no home to write in. */
char *skep_java_cache_folder(GError **error) {
    g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "skep", "java", NULL);
    g_autofree char *spare = g_strdup_printf("%s/skep-java-%u", g_get_tmp_dir(), geteuid());
    if (make_private(usual))
        return g_steal_pointer(&usual);
    if (make_private(spare))
        return g_steal_pointer(&spare);
    skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS,
                   "Compiled Java needs a folder that only this user can write, and neither %s nor %s is one",
                   usual, spare);
    return NULL;
}

int skep_java_cache_lock(const char *folder, GError **error) {
    int fd =
        g_mkdir_with_parents(folder, S_IRWXU) == 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
        return fd;
    skep_fail_errno(error, "Cannot lock %s", folder);
    if (fd >= 0)
        close(fd);
    return -1;
}

void skep_java_cache_empty(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            skep_java_cache_empty(path);
        remove(path);
    }
}
