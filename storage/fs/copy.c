/* Copying a file, within a file system or between two. */
#include "storage/fs/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define PIECE_BYTES ((size_t)4 << 20)

static bool copy_in_kernel(int from_fd, int to_fd, const char *from, const char *to, GError **error) {
    for (ssize_t n; (n = sendfile(to_fd, from_fd, NULL, 1 << 30)) != 0;)
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot copy %s to %s", from, to);
    return true;
}

static bool copy_in_pieces(SkepInput *input, uint64_t size, SkepOutput *output, GCancellable *cancellable,
                           GError **error) {
    g_autoptr(GByteArray) piece = g_byte_array_sized_new(MIN(size, PIECE_BYTES));
    for (uint64_t offset = 0; offset < size; offset += PIECE_BYTES) {
        size_t n_bytes = MIN(size - offset, PIECE_BYTES);
        if (g_cancellable_set_error_if_cancelled(cancellable, error) ||
            !skep_input_read(input, offset, piece->data, n_bytes, error) ||
            !skep_output_write(output, piece->data, n_bytes, error))
            return false;
    }
    return true;
}

bool skep_output_append(SkepOutput *output, const SkepFileStatus *from, GCancellable *cancellable,
                        GError **error) {
    g_autoptr(SkepInput) input = from->size ? skep_input_open(from, error) : NULL;
    return !from->size || (input && copy_in_pieces(input, from->size, output, cancellable, error));
}

bool skep_fs_copy(const SkepFileStatus *from, const char *to, GError **error) {
    g_autoptr(SkepInput) input = skep_input_open(from, error);
    g_autoptr(SkepOutput) output = input ? skep_output_create(to, error) : NULL;
    if (!output)
        return false;
    int from_fd = skep_input_descriptor(input), to_fd = skep_output_descriptor(output);
    return (from_fd >= 0 && to_fd >= 0 ? copy_in_kernel(from_fd, to_fd, from->path, to, error)
                                       : copy_in_pieces(input, from->size, output, NULL, error)) &&
           skep_output_finish(output, error);
}

bool skep_fs_link(const SkepFileStatus *from, const char *to, GError **error) {
    if (!skep_fs_is_local(from->path) || !skep_fs_is_local(to) ||
        linkat(AT_FDCWD, from->path, AT_FDCWD, to, AT_SYMLINK_FOLLOW) != 0)
        return skep_fs_copy(from, to, error);
    struct stat info;
    if (lstat(to, &info) != 0)
        return skep_fail_errno(error, "Cannot look at %s", to);
    return info.st_ino == from->inode ? skep_local_sync_parent(to, error) : skep_fail_changed(from, error);
}

const char *skep_fs_localize(const char *path, const char *folder, SkepArena *arena, GError **error) {
    SkepFileKind kind;
    SkepFileStatus file;
    if (!skep_fs_stat(path, &kind, &file, error))
        return NULL;
    if (kind != SKEP_FS_FILE) {
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "%s %s", path,
                       kind == SKEP_FS_ABSENT ? "does not exist" : "is a folder, not a file");
        return NULL;
    }
    if (skep_fs_is_local(path))
        return path;
    const char *identity =
        skep_arena_printf(arena, "%lx %lx %lx %s", file.size, file.change_nanos, file.inode, path);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    const char *copy = skep_arena_printf(arena, "%s/copy-%.32s%s", folder, digest, strrchr(path, '/'));
    if (g_file_test(copy, G_FILE_TEST_EXISTS))
        return copy;
    g_autofree char *uuid = g_uuid_string_random();
    const char *partial = skep_arena_printf(arena, "%s/copy-%.32s/.%s", folder, digest, uuid);
    bool ok = skep_fs_copy(&file, partial, error) && skep_fs_move(partial, copy, error);
    unlink(partial);
    return ok ? copy : NULL;
}
