/* Paths with wildcards. */
#pragma once

#include "storage/fs/fs.h"

/* What an absolute pattern of *, ?, [] and {} matches. As in Hadoop it only leads down: no match has a "." or
 * ".." in it. With `matches_dots`, a wildcard may stand for the dot that begins a name. NULL if the pattern
 * is past a limit. */
GStrv skep_fs_glob(const char *pattern, bool matches_dots, GError **error);
