/* The S3 driver: reading, uploading and removing objects. */
#include "storage/fs/s3/s3.h"

#define MAX_KEY_BYTES 1024
#define PROBE_LIFE (10 * G_TIME_SPAN_SECOND)

static char *root(const char *scheme, const char *bucket, GError **error) {
    /* It goes into a host name. The text is not repeated, since old URIs have a secret before an @. */
    if (g_ascii_isalnum(*bucket) && !bucket[strspn(bucket, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_")])
        return g_strconcat("s3a://", bucket, NULL);
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                   "A location that starts with %s:// must go on with a bucket's name, of letters, digits, "
                   "dots and hyphens",
                   scheme);
    return NULL;
}

static bool stat_modified(const char *path, SkepFileStatus *status, int64_t *origin, GError **error) {
    g_auto(SkepRestAnswer) head = {0};
    if (!skep_s3_call(&(SkepS3Call){.verb = "examine", .method = "HEAD", .path = path}, &head, error))
        return false;
    const char *text = skep_rest_header(&head, SKEP_S3_ORIGIN);
    *status = (SkepFileStatus){.path = path, .size = skep_s3_status(path, &head).size};
    *origin = (int64_t)skep_s3_etag_digest(text ? text : skep_rest_header(&head, "etag"));
    return true;
}

/* A copy may have another ETag, so in the trash it is the name, a digest of its identity, that vouches for a
 * file. */
static bool read_range(const SkepFileStatus *file, uint64_t offset, void *out, size_t n_bytes,
                       GError **error) {
    g_autofree char *range = g_strdup_printf("bytes=%lu-%lu", offset, offset + n_bytes - 1);
    const char *places[] = {file->path, file->trash_path};
    for (size_t i = 0; i < G_N_ELEMENTS(places) && places[i]; i++) {
        g_auto(SkepRestAnswer) answer = {0};
        SkepS3Call call = {"read",
                           "GET",
                           places[i],
                           .headers = SKEP_S3_PAIRS("range", range),
                           .out = out,
                           .n_out_bytes = n_bytes,
                           .tolerated = {404, 416}};
        if (!skep_s3_call(&call, &answer, error))
            return false;
        if ((answer.status == 206 || (answer.status == 200 && offset == 0)) &&
            answer.n_out_bytes == n_bytes &&
            (i > 0 || skep_s3_etag_digest(skep_rest_header(&answer, "etag")) == file->inode))
            return true;
    }
    return skep_fail_changed(file, error);
}

typedef struct {
    char *path, *origin;
    char *id; /* of a multipart upload that has not ended */
    GPtrArray *etags;
} Upload;

/* A refusal may be that of a retry whose first attempt succeeded. */
static bool check_is_ours(const Upload *upload, const SkepRestAnswer *answer, GError **error) {
    g_auto(SkepRestAnswer) head = {0};
    if (answer->status / 100 == 2)
        return true;
    return skep_s3_head(upload->path, &head, error) &&
           (g_strcmp0(skep_rest_header(&head, SKEP_S3_ORIGIN), upload->origin) == 0 ||
            skep_fail(error, SKEP_ERROR_IO, "Cannot create %s: %s", upload->path,
                      head.status == 200 ? "it exists" : "its upload was aborted"));
}

static bool upload_part(const char *path, void **state, const void *bytes, size_t n_bytes, bool is_last,
                        GError **error) {
    Upload *upload = *state;
    if (!upload) {
        *state = upload = g_new(Upload, 1);
        *upload = (Upload){.path = g_strdup(path),
                           .origin = g_uuid_string_random(),
                           .etags = g_ptr_array_new_with_free_func(g_free)};
    }
    g_auto(SkepRestAnswer) answer = {0};
    if (is_last && !upload->id) {
        SkepS3Call call = {"write",
                           "PUT",
                           path,
                           .headers = SKEP_S3_PAIRS("if-none-match", "*", SKEP_S3_ORIGIN, upload->origin),
                           .makes_object = true,
                           .body = bytes,
                           .n_body_bytes = n_bytes,
                           .tolerated = {412}};
        return skep_s3_call(&call, &answer, error) && check_is_ours(upload, &answer, error);
    }
    if (!upload->id &&
        !(upload->id = skep_s3_begin_parts(path, SKEP_S3_PAIRS(SKEP_S3_ORIGIN, upload->origin), error)))
        return false;
    char *etag = skep_s3_send_part((SkepS3Call){.path = path, .body = bytes, .n_body_bytes = n_bytes},
                                   upload->id, upload->etags->len + 1, error);
    if (!etag)
        return false;
    g_ptr_array_add(upload->etags, etag);
    if (!is_last)
        return true;
    SkepS3Call end = {.path = path, .headers = SKEP_S3_PAIRS("if-none-match", "*"), .tolerated = {404, 412}};
    if (!skep_s3_end_parts(end, upload->id, upload->etags->len, (char *const *)upload->etags->pdata, &answer,
                           error) ||
        !check_is_ours(upload, &answer, error))
        return false;
    g_clear_pointer(&upload->id, g_free);
    return true;
}

static void upload_free(void *state) {
    Upload *upload = state;
    if (upload->id)
        skep_s3_abort_parts(upload->path, upload->id);
    g_free(upload->path);
    g_free(upload->origin);
    g_free(upload->id);
    g_ptr_array_unref(upload->etags);
    g_free(upload);
}

static GMutex probes_lock;
static GHashTable *probes; /* the keys whose removal was allowed, since `probes_micros` */
static int64_t probes_micros;

static bool was_probed(const char *key, bool adds) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&probes_lock);
    if (!probes || g_get_monotonic_time() - probes_micros > PROBE_LIFE) {
        g_clear_pointer(&probes, g_hash_table_unref);
        probes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        probes_micros = g_get_monotonic_time();
    }
    return adds ? !g_hash_table_add(probes, g_strdup(key)) : g_hash_table_contains(probes, key);
}

/* Only a removal tells whether the policy allows one, so a key that no file has is removed beside the path,
 * or beside its staging folder. */
static bool check_may_remove(const char *path, GError **error) {
    const char *name = path + skep_fs_root_length(path), *own = strstr(name, "/.skep-");
    const char *end = own ? own : *name ? strrchr(name, '/') : name;
    g_autofree char *key = g_strdup_printf("%.*s/.skep-probe", (int)(end - path), path);
    if (was_probed(key, false))
        return true;
    if (!skep_s3_delete(key, error)) {
        g_prefix_error(error, "Cannot move %s: ", path);
        return false;
    }
    was_probed(key, true);
    return true;
}

static bool check_move(const char *from, const char *to, GError **error) {
    if (strlen(to) - skep_fs_root_length(to) + strlen("_copy_4294967295") > MAX_KEY_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "Cannot move %s to %s: S3 allows a key %d bytes", from, to,
                         MAX_KEY_BYTES);
    return check_may_remove(from, error);
}

/* A key may be a file's and also start those of others, which then stay. */
static bool remove_all(const char *path, GError **error) {
    g_auto(SkepRestAnswer) head = {0};
    if (path[skep_fs_root_length(path)] && !skep_s3_head(path, &head, error))
        return false;
    if (head.status == 200)
        return skep_s3_delete(path, error);
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepFileList objects;
    if (!skep_s3_objects(path, UINT32_MAX, arena, &objects, error))
        return false;
    if (objects.n_files)
        skep_s3_abort_all_parts(path);
    return skep_s3_delete_all(objects, error);
}

static void remove_if_empty(const char *folder) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepFileList objects;
    if (skep_s3_objects(folder, 2, arena, &objects, NULL) && objects.n_files == 1 &&
        !objects.files->path[strlen(folder) + 1])
        skep_s3_delete(objects.files->path, NULL);
}

const SkepFsDriver skep_s3_driver = {.root = root,
                                     .stat = skep_s3_stat,
                                     .stat_modified = stat_modified,
                                     .list = skep_s3_list,
                                     .make_folder = skep_s3_make_folder,
                                     .move = skep_s3_move,
                                     .move_if_free = skep_s3_move_if_free,
                                     .check_move = check_move,
                                     .remove = remove_all,
                                     .remove_if_empty = remove_if_empty,
                                     .read = read_range,
                                     .upload = upload_part,
                                     .upload_free = upload_free};
