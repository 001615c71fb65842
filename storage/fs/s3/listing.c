/* Keys as files and folders. A folder is a prefix that some key has, or, as in Hadoop, an empty marker whose
 * key ends in a slash. */
#include "storage/fs/s3/s3.h"

#include <xxhash.h>

#define NANOS_PER_SECOND INT64_C(1000000000)
#define PAGE_KEYS 1000

uint64_t skep_s3_etag_digest(const char *etag) {
    const char *start = etag ? etag + strspn(etag, "\"") : "";
    return XXH3_64bits(start, strcspn(start, "\""));
}

bool skep_s3_head(const char *path, SkepRestAnswer *answer, GError **error) {
    return skep_s3_call(&(SkepS3Call){"look at", "HEAD", path, .tolerated = {404}}, answer, error);
}

/* Times are whole seconds, since that is all that a HEAD gives. */
SkepFileStatus skep_s3_status(const char *path, const SkepRestAnswer *head) {
    const char *size = skep_rest_header(head, "content-length"),
               *time = skep_rest_header(head, "last-modified");
    int64_t seconds = time ? curl_getdate(time, NULL) : 0;
    return (SkepFileStatus){.path = path,
                            .size = size ? g_ascii_strtoull(size, NULL, 10) : 0,
                            .change_nanos =
                                CLAMP(seconds, 0, INT64_MAX / NANOS_PER_SECOND) * NANOS_PER_SECOND,
                            .inode = skep_s3_etag_digest(skep_rest_header(head, "etag"))};
}

typedef struct {
    const char *folder, *prefix;
    bool is_shallow; /* then each folder inside comes as one entry, like a marker */
    uint32_t max_objects;
    SkepArena *arena;
    SkepFileList *out;
} Listing;

static bool add_entry(const Listing *listing, const xmlNode *node, bool is_encoded) {
    bool is_object = skep_s3_is_element(node, "Contents");
    if (!is_object && !skep_s3_is_element(node, "CommonPrefixes"))
        return true;
    g_autofree char *given = g_strdup(skep_s3_text(node, is_object ? "Key" : "Prefix"));
    g_autofree char *key =
        given && is_encoded ? g_uri_unescape_string(g_strdelimit(given, "+", ' '), NULL) : g_strdup(given);
    const char *size = skep_s3_text(node, "Size"), *time = skep_s3_text(node, "LastModified");
    if (!key || !g_str_has_prefix(key, listing->prefix) || (is_object && (!size || !time)))
        return false;
    SkepFileStatus entry = {
        .path = skep_arena_printf(listing->arena, "%s/%s", listing->folder, key + strlen(listing->prefix))};
    if (is_object) {
        g_autoptr(GDateTime) modified = g_date_time_new_from_iso8601(time, NULL);
        int64_t seconds = modified ? g_date_time_to_unix(modified) : 0;
        entry.size = g_ascii_strtoull(size, NULL, 10);
        entry.change_nanos = CLAMP(seconds, 0, INT64_MAX / NANOS_PER_SECOND) * NANOS_PER_SECOND;
        entry.inode = skep_s3_etag_digest(skep_s3_text(node, "ETag"));
    }
    skep_arena_append(listing->arena, listing->out->files, listing->out->n_files, entry);
    return true;
}

static bool list_keys(Listing listing, GError **error) {
    const char *key = listing.folder + skep_fs_root_length(listing.folder);
    g_autofree char *prefix = *key ? g_strconcat(key + 1, "/", NULL) : g_strdup(""), *token = NULL;
    g_autofree char *page_keys = g_strdup_printf("%u", MIN(listing.max_objects, PAGE_KEYS));
    listing.prefix = prefix;
    *listing.out = (SkepFileList){0};
    for (;;) {
        g_auto(SkepRestAnswer) answer = {0};
        SkepS3Call call = {"list", "GET", listing.folder, .is_on_bucket = true,
                           .query = SKEP_S3_PAIRS("continuation-token", token, "delimiter",
                                                  listing.is_shallow ? "/" : NULL, "encoding-type", "url",
                                                  "list-type", "2", "max-keys", page_keys, "prefix", prefix)};
        if (!skep_s3_call(&call, &answer, error))
            return false;
        g_autoptr(xmlDoc) page = skep_s3_parse(&answer, "ListBucketResult");
        const xmlNode *root = page ? xmlDocGetRootElement(page) : NULL;
        bool is_sound = root, is_encoded = g_strcmp0(skep_s3_text(root, "EncodingType"), "url") == 0;
        for (const xmlNode *node = root ? root->children : NULL; node && is_sound; node = node->next)
            is_sound = add_entry(&listing, node, is_encoded);
        const char *next = skep_s3_text(root, "NextContinuationToken");
        if (is_sound && (g_strcmp0(skep_s3_text(root, "IsTruncated"), "true") != 0 ||
                         listing.out->n_files >= listing.max_objects))
            return true;
        if (!is_sound || !next || g_strcmp0(next, token) == 0)
            return skep_s3_fail_answer("list", listing.folder, error);
        g_free(token);
        token = g_strdup(next);
    }
}

bool skep_s3_objects(const char *folder, uint32_t max_objects, SkepArena *arena, SkepFileList *out,
                     GError **error) {
    return list_keys((Listing){folder, .max_objects = max_objects, .arena = arena, .out = out}, error);
}

static bool stat_file(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    g_auto(SkepRestAnswer) head = {0};
    if (path[skep_fs_root_length(path)] && !skep_s3_head(path, &head, error))
        return false;
    *kind = head.status == 200 ? SKEP_FS_FILE : SKEP_FS_ABSENT;
    if (*kind == SKEP_FS_FILE)
        *status = skep_s3_status(path, &head);
    return true;
}

/* A folder's time is that of its marker, or else of its first object. */
bool skep_s3_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepFileList first;
    if (!stat_file(path, kind, status, error))
        return false;
    if (*kind == SKEP_FS_FILE)
        return true;
    if (!skep_s3_objects(path, 1, arena, &first, error))
        return false;
    if (first.n_files || !path[skep_fs_root_length(path)]) {
        *kind = SKEP_FS_FOLDER;
        *status =
            (SkepFileStatus){.path = path, .change_nanos = first.n_files ? first.files->change_nanos : 0};
    }
    return true;
}

static bool is_marker(const SkepFileStatus *entry) {
    return g_str_has_suffix(entry->path, "/");
}

/* `below` starts with a slash. */
static bool is_hidden(const char *below) {
    return strstr(below, "/.") || strstr(below, "/_");
}

/* The top is listed alone first, so that the usual folder does not have its trash listed. */
bool skep_s3_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out,
                  GError **error) {
    SkepFileList all;
    if (!list_keys(
            (Listing){folder, .is_shallow = true, .max_objects = UINT32_MAX, .arena = arena, .out = &all},
            error))
        return false;
    size_t length = strlen(folder);
    bool is_deep = false;
    for (const SkepFileStatus *entry = all.files; entry < all.files + all.n_files; entry++)
        is_deep |= is_marker(entry) && entry->path[length + 1] && !is_hidden(entry->path + length);
    if (mode == SKEP_LIST_DATA && is_deep && !skep_s3_objects(folder, UINT32_MAX, arena, &all, error))
        return false;
    for (SkepFileStatus *entry = all.files; entry < all.files + all.n_files; entry++) {
        const char *below = entry->path + length;
        if (!below[1] || (mode != SKEP_LIST_ENTRIES &&
                          (is_hidden(below) || is_marker(entry) != (mode == SKEP_LIST_FOLDERS))))
            continue;
        if (is_marker(entry))
            entry->path = skep_arena_strndup(arena, entry->path, strlen(entry->path) - 1);
        if (mode == SKEP_LIST_DATA ||
            (entry->path[length + 1] && skep_fs_lists_name(entry->path + length + 1, mode)))
            skep_arena_append(arena, out->files, out->n_files, *entry);
    }
    SkepFileKind kind = SKEP_FS_ABSENT;
    SkepFileStatus file;
    if (!all.n_files && mode != SKEP_LIST_FOLDERS &&
        !stat_file(skep_arena_strdup(arena, folder), &kind, &file, error))
        return false;
    if (kind == SKEP_FS_FILE)
        skep_arena_append(arena, out->files, out->n_files, file);
    return true;
}
