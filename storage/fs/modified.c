/* Modification times of local files. */
#include "storage/fs/modified.h"

#include <errno.h>
#include <sys/stat.h>

#define NANOS_PER_SECOND INT64_C(1000000000)

bool skep_fs_stat_modified(const char *path, SkepFileStatus *status, int64_t *modified_nanos,
                           GError **error) {
    struct stat found;
    if (stat(path, &found) != 0)
        return skep_fail(error, SKEP_ERROR_IO, "Cannot examine %s: %s", path, g_strerror(errno));
    *status = (SkepFileStatus){.path = path, .size = (uint64_t)found.st_size, .inode = found.st_ino};
    *modified_nanos = found.st_mtim.tv_sec * NANOS_PER_SECOND + found.st_mtim.tv_nsec;
    return true;
}
