/* Paths with wildcards. */
#pragma once

#include "storage/fs/fs.h"

/* What an absolute pattern of *, ?, [] and {} matches. As in Hadoop it only leads down: no match has a "." or
 * ".." in it. NULL if the pattern is past a limit. */
GStrv skep_fs_glob(const char *pattern, GError **error);
