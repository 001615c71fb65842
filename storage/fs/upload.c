/* A part waits in a nameless local file, so that a statement may have thousands of files open in little
 * memory. */
#include "storage/fs/upload.h"

#include "storage/fs/driver.h"
#include "storage/fs/requests.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define FIRST_PART_BYTES ((size_t)16 << 20)
#define PARTS_PER_DOUBLING 1000 /* S3 takes 10,000, which then hold more than its largest file */
#define MAX_PART_BYTES ((size_t)4 << 30)

typedef struct {
    int fd; /* -1 until it has a byte */
    size_t n_bytes;
} Part;

struct SkepUpload {
    SkepErrand errand; /* sends `sent` */
    char *path;
    void *state;
    Part filling, sent;
    uint32_t n_parts;
    bool is_last;
};

static void clear_part(Part *part) {
    if (part->fd >= 0)
        close(part->fd);
    *part = (Part){.fd = -1};
}

static bool send_part(SkepErrand *errand, GError **error) {
    SkepUpload *upload = (SkepUpload *)errand;
    Part *part = &upload->sent;
    void *bytes = part->n_bytes ? mmap(NULL, part->n_bytes, PROT_READ, MAP_SHARED, part->fd, 0) : "";
    if (bytes == MAP_FAILED)
        return skep_fail_errno(error, "Cannot read back the local buffer of %s", upload->path);
    bool ok = skep_fs_driver(upload->path)
                  ->upload(upload->path, &upload->state, bytes, part->n_bytes, upload->is_last, error);
    if (part->n_bytes)
        munmap(bytes, part->n_bytes);
    clear_part(part);
    return ok;
}

SkepUpload *skep_upload_new(const char *path) {
    SkepUpload *upload = g_new(SkepUpload, 1);
    *upload = (SkepUpload){.errand.run = send_part, .path = g_strdup(path), .filling.fd = -1, .sent.fd = -1};
    return upload;
}

static bool hand_over(SkepUpload *upload, bool is_last, GError **error) {
    if (!skep_errand_await(&upload->errand, error))
        return false;
    upload->sent = upload->filling;
    upload->filling = (Part){.fd = -1};
    upload->is_last = is_last;
    upload->n_parts++;
    skep_errand_send(&upload->errand);
    return true;
}

static bool open_part(SkepUpload *upload, GError **error) {
    g_autofree char *name = g_build_filename(g_get_tmp_dir(), "skep-part-XXXXXX", NULL);
    upload->filling.fd = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return (upload->filling.fd >= 0 && unlink(name) == 0) ||
           skep_fail_errno(error, "Cannot make a buffer for %s in %s", upload->path, g_get_tmp_dir());
}

bool skep_upload_write(void *data, const void *bytes, size_t n_bytes, GError **error) {
    SkepUpload *upload = data;
    Part *part = &upload->filling;
    for (size_t done = 0; done < n_bytes;) {
        size_t full_bytes = MIN(FIRST_PART_BYTES << (upload->n_parts / PARTS_PER_DOUBLING), MAX_PART_BYTES);
        if ((part->n_bytes == full_bytes && !hand_over(upload, false, error)) ||
            (part->fd < 0 && !open_part(upload, error)))
            return false;
        ssize_t n =
            write(part->fd, (const char *)bytes + done, MIN(n_bytes - done, full_bytes - part->n_bytes));
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot buffer %s in %s", upload->path, g_get_tmp_dir());
        done += (size_t)MAX(n, 0);
        part->n_bytes += (size_t)MAX(n, 0);
    }
    return true;
}

bool skep_upload_seal(SkepUpload *upload, GError **error) {
    return upload->is_last || hand_over(upload, true, error);
}

bool skep_upload_finish(SkepUpload *upload, GError **error) {
    return skep_upload_seal(upload, error) && skep_errand_await(&upload->errand, error);
}

void skep_upload_free(SkepUpload *upload) {
    const SkepFsDriver *driver = skep_fs_driver(upload->path);
    skep_errand_drop(&upload->errand);
    if (upload->state && driver->upload_free)
        driver->upload_free(upload->state);
    clear_part(&upload->filling);
    clear_part(&upload->sent);
    g_free(upload->path);
    g_free(upload);
}
