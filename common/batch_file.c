/* Each batch is preceded by its SkepBatchRecord, so a reader finds them all by hopping from one to the next.
 */
#include "common/batch_file.h"

#include "common/codec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct SkepBatchFile {
    int fd;
    char *path;
    atomic_uint_fast64_t size;
    GArray *records;
    uint64_t n_rows;
};

static SkepBatchFile *file_new(int fd, const char *path, GError **error) {
    if (fd < 0) {
        skep_fail_errno(error, "Cannot open the scratch file %s", path);
        return NULL;
    }
    SkepBatchFile *file = g_atomic_rc_box_new0(SkepBatchFile);
    file->fd = fd;
    file->path = g_strdup(path);
    file->records = g_array_new(false, false, sizeof(SkepBatchRecord));
    return file;
}

SkepBatchFile *skep_batch_file_create(const char *path, GError **error) {
    return file_new(open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), path, error);
}

SkepBatchFile *skep_batch_file_create_unnamed(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, "spill-XXXXXX", NULL);
    SkepBatchFile *file = file_new(g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600), path, error);
    if (file)
        unlink(path);
    return file;
}

static int compare_records(gconstpointer a_pointer, gconstpointer b_pointer) {
    const SkepBatchRecord *a = a_pointer, *b = b_pointer;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool find_records(SkepBatchFile *file, GError **error) {
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return skep_fail_errno(error, "Cannot read the scratch file %s", file->path);
    file->size = (uint64_t)status.st_size;
    for (uint64_t offset = 0; offset < (uint64_t)status.st_size;) {
        SkepBatchRecord record, header = {.offset = offset, .n_bytes = sizeof record};
        if (!skep_batch_file_read_bytes(file, &header, &record, error))
            return false;
        record.offset = offset + sizeof record;
        offset = record.offset + record.n_bytes;
        file->n_rows += record.n_rows;
        g_array_append_val(file->records, record);
    }
    g_array_sort(file->records, compare_records); /* stable */
    return true;
}

SkepBatchFile *skep_batch_file_open(const char *path, GError **error) {
    SkepBatchFile *file = file_new(open(path, O_RDONLY | O_CLOEXEC), path, error);
    if (file && find_records(file, error))
        return file;
    skep_batch_file_close(file);
    return NULL;
}

SkepBatchFile *skep_batch_file_share(SkepBatchFile *file) {
    return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *data) {
    SkepBatchFile *file = data;
    close(file->fd);
    g_array_unref(file->records);
    g_free(file->path);
}

void skep_batch_file_close(SkepBatchFile *file) {
    if (file)
        g_atomic_rc_box_release_full(file, clear_file);
}

bool skep_batch_file_write_bytes(SkepBatchFile *file, const void *bytes, SkepBatchRecord *record,
                                 GError **error) {
    record->offset = atomic_fetch_add(&file->size, record->n_bytes);
    for (uint64_t done = 0; done < record->n_bytes;) {
        ssize_t n = pwrite(file->fd, (const char *)bytes + done, record->n_bytes - done,
                           (off_t)(record->offset + done));
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot write the scratch file %s", file->path);
        done += MAX(n, 0);
    }
    return true;
}

bool skep_batch_file_read_bytes(const SkepBatchFile *file, const SkepBatchRecord *record, void *out,
                                GError **error) {
    for (uint64_t done = 0; done < record->n_bytes;) {
        ssize_t n =
            pread(file->fd, (char *)out + done, record->n_bytes - done, (off_t)(record->offset + done));
        if (n == 0)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "The scratch file %s is cut short", file->path);
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot read the scratch file %s", file->path);
        done += MAX(n, 0);
    }
    return true;
}

bool skep_batch_file_append(SkepBatchFile *file, SkepBatch *batch, uint64_t sequence, GError **error) {
    SkepArenaMark mark = skep_arena_mark(batch->arena);
    const SkepBatch *prepared = skep_codec_prepare_batch(batch, error);
    if (!prepared)
        return false;
    size_t n_bytes = skep_codec_batch_size(prepared);
    SkepBatchRecord whole = {.n_bytes = sizeof whole + n_bytes};
    SkepBatchRecord *header = skep_arena_buffer(batch->arena, whole.n_bytes);
    *header = (SkepBatchRecord){.n_bytes = n_bytes, .sequence = sequence, .n_rows = batch->n_rows};
    skep_codec_write_batch(prepared, header + 1);
    bool ok = skep_batch_file_write_bytes(file, header, &whole, error);
    skep_arena_release(batch->arena, mark);
    return ok;
}

const SkepBatchRecord *skep_batch_file_records(const SkepBatchFile *file, size_t *n_records) {
    *n_records = file->records->len;
    return (const SkepBatchRecord *)file->records->data;
}

uint64_t skep_batch_file_size(const SkepBatchFile *file) {
    return file->size;
}

uint64_t skep_batch_file_n_rows(const SkepBatchFile *file) {
    return file->n_rows;
}

SkepBatch *skep_batch_file_read(const SkepBatchFile *file, const SkepBatchRecord *record, SkepArena *arena,
                                GError **error) {
    void *encoded = skep_arena_buffer(arena, record->n_bytes);
    return skep_batch_file_read_bytes(file, record, encoded, error) ? skep_codec_read_batch(arena, encoded)
                                                                    : NULL;
}
