/* Symbolic links, and where paths really lead. Only the local file system has them. */
#pragma once

#include "storage/fs/fs.h"

/* `path`, as skep_fs_path() gives it, with every link followed. Its end need not exist, but a link that leads
 * nowhere is an error. */
const char *skep_fs_resolve(const char *path, SkepArena *arena, GError **error);
/* The same for the very file that was listed, which may have moved to its `trash_path`. Fails if neither path
 * leads to it now. */
const char *skep_fs_resolve_file(const SkepFileStatus *file, SkepArena *arena, GError **error);

/* Makes `path`, and the folders above it, a symbolic link to `destination`, which need not exist yet. */
bool skep_fs_symlink(const char *path, const char *destination, GError **error);
