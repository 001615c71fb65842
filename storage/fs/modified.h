/* When a file's bytes were last written. Unlike its change time, that stays as it is through a rename. */
#pragma once

#include "storage/fs/fs.h"

/* Fails if there is no such file. `status` borrows `path`. */
bool skep_fs_stat_modified(const char *path, SkepFileStatus *status, int64_t *modified_nanos, GError **error);
