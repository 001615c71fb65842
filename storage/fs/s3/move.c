/* S3 has no rename, so a move is a copy within the service and then a delete. To be repeated after a crash,
 * it must tell its own unfinished work from another's file, so it leaves a stamp:
 *
 * - A file's copy carries a digest of its source. If the target has that of the source that is there now,
 * only the delete is left.
 * - A folder's new marker carries a digest of the source's path until every object has been copied and
 * deleted. */
#include "storage/fs/s3/s3.h"

#include "storage/fs/requests.h"

#define STAMP "x-amz-meta-skep-moved-from"
#define COPY_PART_BYTES ((uint64_t)64 << 20)
#define MAX_PARTS 10000

bool skep_s3_delete(const char *path, GError **error) {
    g_auto(SkepRestAnswer) answer = {0};
    return skep_s3_call(&(SkepS3Call){"remove", "DELETE", path, .tolerated = {404}}, &answer, error);
}

static bool delete_one(void *files, size_t number, GError **error) {
    return skep_s3_delete(((const SkepFileStatus *)files)[number].path, error);
}

bool skep_s3_delete_all(SkepFileList objects, GError **error) {
    return skep_requests_for_each(objects.n_files, delete_one, objects.files, error);
}

/* Copying one object */

typedef struct {
    const char *to, *source, *etag, *id;
    uint64_t size, part_bytes;
    char **etags;
} Copy;

static bool copy_part(void *data, size_t number, GError **error) {
    const Copy *copy = data;
    uint64_t first = number * copy->part_bytes;
    g_autofree char *range =
        g_strdup_printf("bytes=%lu-%lu", first, MIN(first + copy->part_bytes, copy->size) - 1);
    SkepS3Call call = {.path = copy->to,
                       .headers =
                           SKEP_S3_PAIRS("x-amz-copy-source", copy->source, "x-amz-copy-source-if-match",
                                         copy->etag, "x-amz-copy-source-range", range)};
    return (copy->etags[number] = skep_s3_send_part(call, copy->id, (uint32_t)number + 1, error));
}

static bool copy_in_parts(Copy copy, const char *const *headers, GError **error) {
    copy.part_bytes = MAX(COPY_PART_BYTES, copy.size / MAX_PARTS + 1);
    uint32_t n_parts = (uint32_t)((copy.size + copy.part_bytes - 1) / copy.part_bytes);
    g_autofree char *id = skep_s3_begin_parts(copy.to, headers, error);
    if (!id)
        return false;
    copy.id = id;
    copy.etags = g_new0(char *, n_parts);
    g_auto(SkepRestAnswer) answer = {0};
    bool ok = skep_requests_for_each(n_parts, copy_part, &copy, error) &&
              skep_s3_end_parts((SkepS3Call){.path = copy.to}, id, n_parts, copy.etags, &answer, error);
    if (!ok)
        skep_s3_abort_parts(copy.to, id);
    for (uint32_t i = 0; i < n_parts; i++)
        g_free(copy.etags[i]);
    g_free(copy.etags);
    return ok;
}

static void add_header(GPtrArray *pairs, const char *name, const char *value) {
    g_ptr_array_add(pairs, (char *)name);
    g_ptr_array_add(pairs, (char *)value);
}

static void carry_over(void *name, void *value, void *pairs) {
    static const char *const kept[] = {"content-type", "content-encoding", "x-amz-storage-class", NULL};
    if (*(char *)value &&
        (g_str_has_prefix(name, SKEP_S3_METADATA) ? !g_str_equal(name, STAMP) : g_strv_contains(kept, name)))
        add_header(pairs, name, value);
}

static bool copy_object(const char *from, const SkepRestAnswer *head, const char *to, const char *stamp,
                        GError **error) {
    g_autofree char *source = skep_s3_escape_path(from + strlen("s3a:/"));
    Copy copy = {.to = to,
                 .source = source,
                 .etag = skep_rest_header(head, "etag"),
                 .size = skep_s3_status(from, head).size};
    g_autoptr(GPtrArray) headers = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_hash_table_foreach(head->headers, carry_over, headers);
    add_header(headers, STAMP, stamp);
    if (copy.size > COPY_PART_BYTES)
        return copy_in_parts(copy, (const char *const *)headers->pdata, error);
    add_header(headers, "x-amz-copy-source", source);
    add_header(headers, "x-amz-copy-source-if-match", copy.etag);
    add_header(headers, "x-amz-metadata-directive", "REPLACE");
    g_auto(SkepRestAnswer) answer = {0};
    if (!skep_s3_call(&(SkepS3Call){"write", "PUT", to, .headers = (const char *const *)headers->pdata,
                                    .makes_object = true},
                      &answer, error))
        return false;
    g_autoptr(xmlDoc) result = skep_s3_parse(&answer, "CopyObjectResult");
    return result || skep_s3_fail_answer("write", to, error);
}

/* Files */

/* The source's own stamp and origin are in it, so that equal bytes which took its place within the second are
 * not taken for it. */
static char *stamp_of(const char *path, const SkepRestAnswer *head) {
    static const char *const telling[] = {"etag", "last-modified", STAMP, SKEP_S3_ORIGIN};
    g_autoptr(GString) text = g_string_new(path);
    for (size_t i = 0; i < G_N_ELEMENTS(telling); i++)
        g_string_append_printf(text, "\n%s",
                               skep_rest_header(head, telling[i]) ? skep_rest_header(head, telling[i]) : "");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

static bool move_file(const char *from, const SkepRestAnswer *head, const char *to, bool *is_taken,
                      GError **error) {
    /* A name is looked at and then taken, which threads must not do at once. */
    static GMutex names[251];
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED =
        g_mutex_locker_new(&names[g_str_hash(to) % G_N_ELEMENTS(names)]);
    g_autofree char *stamp = stamp_of(from, head);
    g_auto(SkepRestAnswer) target = {0};
    if (!skep_s3_head(to, &target, error))
        return false;
    *is_taken = target.status == 200 && g_strcmp0(skep_rest_header(&target, STAMP), stamp) != 0;
    return *is_taken || ((target.status == 200 || copy_object(from, head, to, stamp, error)) &&
                         skep_s3_delete(from, error));
}

/* Folders */

typedef struct {
    const char *from, *to;
    SkepFileList objects;
} FolderMove;

static bool put_marker(const char *marker, const char *stamp, GError **error) {
    g_auto(SkepRestAnswer) answer = {0};
    return skep_s3_call(
        &(SkepS3Call){"make the folder", "PUT", marker,
                      .headers = SKEP_S3_PAIRS("content-type", "application/x-directory", STAMP, stamp),
                      .makes_object = true},
        &answer, error);
}

/* A policy may hide what lies above its prefix. */
static bool check_is_no_file(void *paths, size_t number, GError **error) {
    const char *path = ((char **)paths)[number];
    g_auto(SkepRestAnswer) head = {0};
    return skep_s3_call(&(SkepS3Call){"look at", "HEAD", path, .tolerated = {404, number ? 403 : 404}}, &head,
                        error) &&
           (head.status != 200 || skep_fail(error, SKEP_ERROR_IO, "%s is a file, not a folder", path));
}

/* S3 takes keys below a file's name, but MinIO does not list them, and on AWS they hide the file. */
bool skep_s3_make_folder(const char *path, GError **error) {
    g_autoptr(GPtrArray) lineage = g_ptr_array_new_with_free_func(g_free);
    const char *root_end = path + skep_fs_root_length(path);
    for (const char *end = strchr(path, '\0'); end > root_end; end--)
        if (!*end || *end == '/')
            g_ptr_array_add(lineage, g_strndup(path, (size_t)(end - path)));
    g_autofree char *marker = g_strconcat(path, "/", NULL);
    return !lineage->len || (skep_requests_for_each(lineage->len, check_is_no_file, lineage->pdata, error) &&
                             put_marker(marker, NULL, error));
}

static bool copy_member(void *data, size_t number, GError **error) {
    const FolderMove *move = data;
    const char *from = move->objects.files[number].path, *below = from + strlen(move->from);
    g_autofree char *to = g_strconcat(move->to, below, NULL);
    if (g_str_has_suffix(below, "/") && !move->objects.files[number].size)
        return !below[1] || put_marker(to, NULL, error);
    g_auto(SkepRestAnswer) head = {0};
    if (!skep_s3_head(from, &head, error))
        return false;
    g_autofree char *stamp = stamp_of(from, &head);
    return head.status != 200 || copy_object(from, &head, to, stamp, error);
}

static bool move_folder(const char *from, const char *to, bool *is_taken, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autofree char *stamp = g_compute_checksum_for_string(G_CHECKSUM_SHA256, from, -1);
    const char *marker = skep_arena_printf(arena, "%s/", to);
    FolderMove move = {.from = from, .to = to};
    g_auto(SkepRestAnswer) head = {0};
    if (!skep_s3_objects(from, UINT32_MAX, arena, &move.objects, error) ||
        !skep_s3_head(marker, &head, error))
        return false;
    if (g_strcmp0(skep_rest_header(&head, STAMP), stamp) != 0) {
        SkepFileKind kind = SKEP_FS_FOLDER;
        if (move.objects.n_files && !skep_fs_stat(to, &kind, NULL, error))
            return false;
        *is_taken = move.objects.n_files && kind != SKEP_FS_ABSENT;
        if (kind != SKEP_FS_ABSENT)
            return true;
        if (!put_marker(marker, stamp, error))
            return false;
    }
    return skep_requests_for_each(move.objects.n_files, copy_member, &move, error) &&
           skep_s3_delete_all(move.objects, error) && put_marker(marker, NULL, error);
}

bool skep_s3_move_if_free(const char *from, const char *to, bool *is_taken, GError **error) {
    g_auto(SkepRestAnswer) head = {0};
    *is_taken = false;
    if (!from[skep_fs_root_length(from)] || skep_fs_is_within(to, from))
        return skep_fail(error, SKEP_ERROR_IO, "Cannot move %s into itself", from);
    return skep_s3_head(from, &head, error) &&
           (head.status == 200 ? move_file(from, &head, to, is_taken, error)
                               : move_folder(from, to, is_taken, error));
}

bool skep_s3_move(const char *from, const char *to, GError **error) {
    return skep_s3_move_if_free(from, to, &(bool){false}, error);
}
