/* What the dfs commands show and change of a file, beyond its identity. */
#pragma once

#include "storage/fs/fs.h"

typedef struct {
    SkepFileStatus status;
    bool is_folder, has_acl;
    bool is_link; /* the rest is then of what it leads to, or of itself if that is nothing */
    int64_t modified_nanos;
    uint32_t mode, n_replicas;
    const char *owner, *group;
} SkepFileDetails;

typedef struct {
    uint32_t n_entries;
    SkepFileDetails *entries;
} SkepDetailsList;

/* Of the path itself, which it borrows, or with `inside` of a folder's entries, sorted by path. An absent
 * path gives none. */
bool skep_fs_describe(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out, GError **error);

/* What is zero stays as it is. */
typedef struct {
    bool has_mode;
    uint32_t mode, n_replicas;
    const char *owner, *group;
} SkepFileChange;

/* As in Hadoop, what a file system does not keep is passed over. */
bool skep_fs_alter(const char *path, const SkepFileChange *change, GError **error);

#define SKEP_NO_MODE UINT32_MAX
/* What chmod makes of a mode, given octal digits or clauses such as "u+x,go=r". SKEP_NO_MODE for any other
 * text. */
uint32_t skep_fs_changed_mode(const char *change, uint32_t mode, bool is_folder);
