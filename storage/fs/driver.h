/* What a file system provides. fs.h has the meaning of each call, and does what all have in common. Every
 * call may come from any thread of the server or of a worker, and does its own retries. */
#pragma once

#include "storage/fs/details.h"

typedef struct {
    /* The start of every path, such as "hdfs://name", for a scheme in lower case and what follows "//", which
     * may be empty. */
    char *(*root)(const char *scheme, const char *authority, GError **error);
    /* Optional, if a file has several paths: the one that they come down to, or NULL if it may be any. */
    char *(*plain_path)(const char *path);
    bool (*stat)(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error);
    /* Optional, if a move keeps the inode and the change time. */
    bool (*stat_modified)(const char *path, SkepFileStatus *status, int64_t *modified_nanos, GError **error);
    /* Appends, in any order. A folder's change time may be left 0. */
    bool (*list)(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out, GError **error);
    bool (*make_folder)(const char *path, GError **error);
    bool (*sync_folder)(const char *path, GError **error); /* optional */
    bool (*move)(const char *from, const char *to, GError **error);
    /* Only if a move is not atomic: a move that says whether another had the name. */
    bool (*move_if_free)(const char *from, const char *to, bool *is_taken, GError **error);
    bool moves_keep_times;
    bool (*check_move)(const char *from, const char *to, GError **error); /* optional; they have one root */
    bool (*remove)(const char *path, GError **error);
    void (*remove_if_empty)(const char *folder);
    /* Optional, if it has no owners or modes. The first appends, in any order. */
    bool (*describe)(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out, GError **error);
    bool (*alter)(const char *path, const SkepFileChange *change, GError **error);

    /* The rest is for remote files. */

    /* One request for bytes within the very file that was listed, which may have moved to its `trash_path`;
     * otherwise skep_fail_changed(). ranges.c decides what to ask for, and when. */
    bool (*read)(const SkepFileStatus *file, uint64_t offset, void *out, size_t n_bytes, GError **error);
    /* Sends the next part of a new file, one call at a time. All but the last have at least 8 MB, and only an
     * empty file has an empty one. `*state` is the driver's, and starts as NULL. After the last, the file is
     * durable. */
    bool (*upload)(const char *path, void **state, const void *bytes, size_t n_bytes, bool is_last,
                   GError **error);
    /* Frees a state that is not NULL, and abandons an upload that is not complete. Optional. */
    void (*upload_free)(void *state);
} SkepFsDriver;

extern const SkepFsDriver skep_local_driver, skep_hdfs_driver, skep_s3_driver;

const SkepFsDriver *skep_fs_driver(const char *path);
/* Whether a listing takes an entry of this name. */
bool skep_fs_lists_name(const char *name, SkepListMode mode);
