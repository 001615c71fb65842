/* Writing files: local ones by descriptor, and remote ones through upload.c. */
#include "storage/fs/local.h"
#include "storage/fs/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct SkepOutput {
    int fd; /* -1 if it has a function */
    char *path;
    SkepOutputFunction function;
    void *data;
    SkepUpload *upload; /* the function's data, for a remote file */
};

SkepOutput *skep_output_create(const char *path, GError **error) {
    if (!skep_fs_is_local(path)) {
        SkepOutput *output = skep_output_to_function(skep_upload_write, skep_upload_new(path));
        output->upload = output->data;
        return output;
    }
    if (!skep_local_make_parent(path, error))
        return NULL;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        skep_fail_errno(error, "Cannot create %s", path);
        return NULL;
    }
    SkepOutput *output = g_new(SkepOutput, 1);
    *output = (SkepOutput){.fd = fd, .path = g_strdup(path)};
    return output;
}

SkepOutput *skep_output_to_function(SkepOutputFunction function, void *data) {
    SkepOutput *output = g_new(SkepOutput, 1);
    *output = (SkepOutput){.fd = -1, .function = function, .data = data};
    return output;
}

bool skep_output_write(SkepOutput *output, const void *bytes, size_t n_bytes, GError **error) {
    if (output->function)
        return output->function(output->data, bytes, n_bytes, error);
    for (size_t done = 0; done < n_bytes;) {
        ssize_t n = write(output->fd, (const char *)bytes + done, n_bytes - done);
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot write %s", output->path);
        done += (size_t)MAX(n, 0);
    }
    return true;
}

bool skep_output_seal(SkepOutput *output, GError **error) {
    return !output->upload || skep_upload_seal(output->upload, error);
}

bool skep_output_finish(SkepOutput *output, GError **error) {
    if (output->upload)
        return skep_upload_finish(output->upload, error);
    if (fsync(output->fd) != 0)
        return skep_fail_errno(error, "Cannot write %s", output->path);
    return skep_local_sync_parent(output->path, error);
}

bool skep_output_finish_lazily(SkepOutput *output, GError **error) {
    return !output->upload || skep_upload_finish(output->upload, error);
}

int skep_output_descriptor(const SkepOutput *output) {
    return output->fd;
}

void skep_output_free(SkepOutput *output) {
    if (!output)
        return;
    if (output->fd >= 0)
        close(output->fd);
    g_clear_pointer(&output->upload, skep_upload_free);
    g_free(output->path);
    g_free(output);
}
