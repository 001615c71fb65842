/* Reading files: local ones by descriptor, remote ones through ranges.c, and bytes in memory. */
#include "storage/fs/local.h"
#include "storage/fs/ranges.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct SkepInput {
    int fd; /* -1 if it is remote or in memory */
    char *path;
    const char *bytes;
    SkepRanges *remote;
    uint64_t start, size; /* what may be read of the file or the memory */
};

/* A move changes a file's change time, so a moved file is known by its inode and size alone. */
static bool is_listed_file(const struct stat *info, const SkepFileStatus *file, bool moved) {
    SkepFileStatus now = skep_local_status(file->path, info);
    return now.inode == file->inode && (file->part_path || now.size == file->size) &&
           (moved || now.change_nanos == file->change_nanos);
}

bool skep_fail_changed(const SkepFileStatus *file, GError **error) {
    return skep_fail(error, SKEP_ERROR_IO, "%s was changed or removed while the statement ran", file->path);
}

SkepInput *skep_input_open(const SkepFileStatus *file, GError **error) {
    if (!skep_fs_is_local(file->path)) {
        SkepInput *input = skep_input_from_memory(file, NULL);
        input->remote = skep_ranges_new(file);
        return input;
    }
    const char *places[] = {file->part_path ? file->part_path : file->path, file->trash_path};
    for (size_t i = 0; i < G_N_ELEMENTS(places) && places[i]; i++) {
        int fd = open(places[i], O_RDONLY | O_CLOEXEC);
        if (fd < 0 && errno == ENOENT)
            continue;
        struct stat info;
        if (fd < 0 || fstat(fd, &info) != 0) {
            skep_fail_errno(error, "Cannot open %s", places[i]);
            if (fd >= 0)
                close(fd);
            return NULL;
        }
        if (is_listed_file(&info, file, i > 0)) {
            SkepInput *input = g_new(SkepInput, 1);
            *input = (SkepInput){.fd = fd,
                                 .path = g_strdup(file->path),
                                 .start = file->part_offset,
                                 .size = file->part_path ? file->size : UINT64_MAX};
            return input;
        }
        close(fd);
    }
    skep_fail_changed(file, error);
    return NULL;
}

SkepInput *skep_input_from_memory(const SkepFileStatus *file, const void *bytes) {
    SkepInput *input = g_new(SkepInput, 1);
    *input = (SkepInput){.fd = -1, .path = g_strdup(file->path), .bytes = bytes, .size = file->size};
    return input;
}

static ssize_t read_some(const SkepInput *input, uint64_t offset, void *out, size_t n_bytes) {
    offset = MIN(offset, input->size);
    n_bytes = MIN(n_bytes, input->size - offset);
    if (input->fd >= 0)
        return pread(input->fd, out, n_bytes, (off_t)(input->start + offset));
    memcpy(out, input->bytes + offset, n_bytes);
    return (ssize_t)n_bytes;
}

static bool fail_short(const SkepInput *input, uint64_t end, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "%s ends before byte %" G_GUINT64_FORMAT, input->path, end);
}

bool skep_input_read(SkepInput *input, uint64_t offset, void *out, size_t n_bytes, GError **error) {
    if (input->remote && n_bytes)
        return offset < input->size && n_bytes <= input->size - offset
                   ? skep_ranges_read(input->remote, offset, out, n_bytes, error)
                   : fail_short(input, offset + n_bytes, error);
    for (size_t done = 0; done < n_bytes;) {
        ssize_t n = read_some(input, offset + done, (char *)out + done, n_bytes - done);
        if (n == 0)
            return fail_short(input, offset + n_bytes, error);
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot read %s", input->path);
        done += (size_t)MAX(n, 0);
    }
    return true;
}

size_t skep_input_expect(SkepInput *input, uint32_t n_wanted, SkepByteRange *wanted, SkepBudget *budget) {
    return input->remote ? skep_ranges_expect(input->remote, n_wanted, wanted, budget) : 0;
}

int skep_input_descriptor(const SkepInput *input) {
    return input->fd;
}

void skep_input_close(SkepInput *input) {
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    g_clear_pointer(&input->remote, skep_ranges_free);
    g_free(input->path);
    g_free(input);
}
