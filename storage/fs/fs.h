/* Files, wherever they live. Every error names the file. */
#pragma once

#include "common/memory.h"

#include <gio/gio.h>
#include <string.h>

/* A file as a listing saw it. The first four fields make up its identity: if they are equal, so are its
 * bytes.
 */
typedef struct {
    const char *path;
    uint64_t size;
    int64_t change_nanos;
    uint64_t inode;         /* on HDFS the file's id, and on S3 a digest of its ETag */
    const char *trash_path; /* where else to look if a commit has moved it since; may be NULL */
    /* For a file in an archive, the one that holds its bytes, whose change time and inode it has; else NULL.
     */
    const char *part_path;
    uint64_t part_offset;
} SkepFileStatus;

/* Says that it is no longer the one that was listed, and returns false. */
bool skep_fail_changed(const SkepFileStatus *file, GError **error);

/* A file open for reading. Safe from several threads. */
typedef struct SkepInput SkepInput;

/* Fails if the file is no longer the one that was listed. For a remote file it is the reads that fail. */
SkepInput *skep_input_open(const SkepFileStatus *file, GError **error);
/* Reads bytes that are already in memory, and are borrowed. */
SkepInput *skep_input_from_memory(const SkepFileStatus *file, const void *bytes);
/* Reads exactly `n_bytes`. */
bool skep_input_read(SkepInput *input, uint64_t offset, void *out, size_t n_bytes, GError **error);

typedef struct {
    uint64_t offset, n_bytes;
} SkepByteRange;

/* Starts to fetch parts of a remote file that will be read soon, which it sorts. They are kept, and charged
 * to the budget, until the input is closed. What does not fit is left to the reads. Returns the bytes that it
 * took. */
size_t skep_input_expect(SkepInput *input, uint32_t n_wanted, SkepByteRange *wanted, SkepBudget *budget);
void skep_input_close(SkepInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepInput, skep_input_close)

/* A new file being written from start to end, without buffering. */
typedef struct SkepOutput SkepOutput;

/* Makes missing folders. Fails if the file exists, or for a remote file some later call does. */
SkepOutput *skep_output_create(const char *path, GError **error);
/* Hands what is written to a function instead. It is freed without being finished. */
typedef bool (*SkepOutputFunction)(void *data, const void *bytes, size_t n_bytes, GError **error);
SkepOutput *skep_output_to_function(SkepOutputFunction function, void *data);
bool skep_output_write(SkepOutput *output, const void *bytes, size_t n_bytes, GError **error);
bool skep_output_append(SkepOutput *output, const SkepFileStatus *from, GCancellable *cancellable,
                        GError **error);
/* Says that all has been written, so that a remote file is sent while other work goes on. */
bool skep_output_seal(SkepOutput *output, GError **error);
/* Makes the file durable. */
bool skep_output_finish(SkepOutput *output, GError **error);
/* Makes it whole, and durable only if that costs nothing more. */
bool skep_output_finish_lazily(SkepOutput *output, GError **error);
void skep_output_free(SkepOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepOutput, skep_output_free)

/* Locations. Hive's metastore holds URIs; everything else here takes paths. A local path is "/a/b", and a
 * remote one "hdfs://name/a/b" or "s3a://bucket/a/b". None ends with a slash, but for "/". */

/* The path, without "." and "..", that a location names. One without a scheme is local, so what a user types
 * goes through relative.h first. Fails with SKEP_ERROR_UNSUPPORTED for an unknown scheme. A location is not
 * URL-decoded, as in Hadoop. */
char *skep_fs_path(const char *location, SkepArena *arena, GError **error);
char *skep_fs_location(const char *path, SkepArena *arena);
static inline bool skep_fs_is_local(const char *path) {
    return *path == '/' || !strstr(path, "://");
}
/* Whether `path` is `folder` or lies below it. */
bool skep_fs_is_within(const char *path, const char *folder);
/* For guarding a place: also if another name for the same files might make it so. */
bool skep_fs_may_be_within(const char *path, const char *folder);
/* The length of "scheme://authority"; 0 for a local path. */
size_t skep_fs_root_length(const char *path);

typedef enum { SKEP_FS_ABSENT, SKEP_FS_FILE, SKEP_FS_FOLDER } SkepFileKind;

/* `status`, which may be NULL, borrows `path`. */
bool skep_fs_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error);

/* For a first look. A local path that cannot be examined is absent, since using it will tell why; so is a
 * remote one, but with an error. */
SkepFileKind skep_fs_kind(const char *path, GError **error);
/* What stays the same through a move, and changes if the file is written again: the size, perhaps the inode,
 * and a number such as the time of the last write. Fails if there is no such file. */
bool skep_fs_stat_modified(const char *path, SkepFileStatus *status, int64_t *modified_nanos, GError **error);

typedef struct {
    uint32_t n_files;
    SkepFileStatus *files;
} SkepFileList;

typedef enum {
    SKEP_LIST_DATA,    /* files at any depth, as Hive reads them: no name starts with '.' or '_' */
    SKEP_LIST_FOLDERS, /* the folders directly inside, but for those whose names start with '.' or '_' */
    SKEP_LIST_ENTRIES, /* all that is directly inside */
} SkepListMode;

/* Sorted by path. A missing folder is empty, and a file lists as itself. */
bool skep_fs_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out, GError **error);
/* The same for several folders. Remote ones are listed side by side. */
bool skep_fs_list_each(size_t n_folders, const char *const *folders, SkepListMode mode, SkepArena *arena,
                       SkepFileList *out, GError **error);
/* Calls a function for each number below `n`, until one fails: in turn if `path` is local, else side by side.
 */
bool skep_fs_for_each(const char *path, size_t n, bool (*run)(void *data, size_t number, GError **error),
                      void *data, GError **error);

/* Durably, with its missing parents. */
bool skep_fs_make_folder(const char *path, GError **error);
/* Makes the folders of these paths outlast them. On S3 a folder may go with its last file. */
bool skep_fs_keep_parents(size_t n_paths, const char *const *paths, GError **error);
/* Makes a folder's entries durable. */
bool skep_fs_sync_folder(const char *path, GError **error);
/* To a new, durable file. Fails if `from` is no longer the one that was listed. */
bool skep_fs_copy(const SkepFileStatus *from, const char *to, GError **error);
/* The same for a file that is about to be removed: within one file system, no byte is copied. */
bool skep_fs_link(const SkepFileStatus *from, const char *to, GError **error);
/* Moves a file or folder, making missing parents. It never replaces, and it may be repeated after a crash: if
 * `from` is gone or `to` exists, it does nothing. The caller syncs the parents. */
bool skep_fs_move(const char *from, const char *to, GError **error);
/* `path` or, as Hive names copies, the first of a_copy_1.csv, a_copy_2.csv, ... that is not known to exist.
 */
const char *skep_fs_free_name(const char *path, SkepArena *arena);
/* Moves a file to such a name. It too may be repeated. */
bool skep_fs_add(const char *from, const char *to, GError **error);
/* Whether a move there is a copy and a removal, between which a crash may come. */
bool skep_fs_moves_by_copying(const char *path);
/* Whether what is moved there keeps its change time. */
bool skep_fs_moves_keep_times(const char *path);
/* Fails if a move would: for want of permission, or between two file systems. */
bool skep_fs_check_move(const char *from, const char *to, GError **error);
/* A file, or a folder with all in it, if it exists. Links are not followed. */
bool skep_fs_remove(const char *path, GError **error);
void skep_fs_remove_if_empty(const char *folder);

/* The path of a local file with the same bytes: the file itself, or a copy that is kept in `folder` by the
 * file's identity, and has its name. Safe among processes. */
const char *skep_fs_localize(const char *path, const char *folder, SkepArena *arena, GError **error);
