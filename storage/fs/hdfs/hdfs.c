/* HDFS, through WebHDFS. A file is read by its id, so no rename or replacement can slip another's bytes in.
 */
#include "storage/fs/driver.h"
#include "storage/fs/hdfs/call.h"

#include <stdlib.h>
#include <sys/stat.h>

#define NOT_FOUND "FileNotFoundException"
#define EXISTS "FileAlreadyExistsException"
#define NANOS_PER_MILLI INT64_C(1000000)
#define MAX_FOLDER_DEPTH 32
#define MAX_NAME_BYTES 255
#define USUAL_UMASK 022
#define USUAL_BLOCK_BYTES ((uint64_t)128 << 20)
#define CHECK_LIFE G_TIME_SPAN_SECOND
#define DATA_NODE_LIFE G_TIME_SPAN_MINUTE
#define SURE_SEND_BYTES ((size_t)32 << 10) /* fits a socket's buffer, so a refusal is heard */

static const char *name_in_cluster(const char *path) {
    const char *name = path + skep_fs_root_length(path);
    return *name ? name : "/";
}

/* Nothing tells for sure whether two addresses are of one cluster, so all count as one. */
static char *hdfs_plain_path(const char *path) {
    const char *name = path + skep_fs_root_length(path);
    if (skep_fs_is_within(name, "/.reserved"))
        return NULL;
    char *plain = g_strdup(name);
    for (char *at = plain; *at; at = strchrnul(at + 1, '/')) {
        if (skep_fs_is_within(at, "/.snapshot")) {
            const char *snapshot = strchrnul(at + 1, '/'),
                       *rest = *snapshot ? strchrnul(snapshot + 1, '/') : "";
            memmove(at, rest, strlen(rest) + 1);
            break;
        }
    }
    return plain;
}

static bool fail_answer(const char *path, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "The NameNode's answer about %s is not that of WebHDFS",
                     path);
}

/* Looking */

typedef struct {
    SkepFileKind kind;
    SkepFileStatus status;
    const char *name; /* within the listed folder; empty for the path itself */
    json_t *json;     /* borrowed */
} Entry;

static bool read_entry(json_t *json, const char *path, Entry *entry, GError **error) {
    const char *type, *name;
    json_int_t size, millis, id = 0;
    if (json_unpack(json, "{ss ss sI sI s?I}", "type", &type, "pathSuffix", &name, "length", &size,
                    "modificationTime", &millis, "fileId", &id) != 0 ||
        size < 0 || millis < 0 || millis > INT64_MAX / NANOS_PER_MILLI || strchr(name, '/') ||
        !skep_fs_lists_name(name, SKEP_LIST_ENTRIES))
        return fail_answer(path, error);
    if (!g_str_equal(type, "FILE") && !g_str_equal(type, "DIRECTORY"))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Links in HDFS are not supported: %s/%s", path, name);
    *entry = (Entry){g_str_equal(type, "FILE") ? SKEP_FS_FILE : SKEP_FS_FOLDER,
                     {.path = path,
                      .size = (uint64_t)size,
                      .change_nanos = millis * NANOS_PER_MILLI,
                      .inode = (uint64_t)id},
                     name,
                     json};
    return true;
}

/* The entry lasts as long as the call, which needs only its path and perhaps a name. */
static bool look(SkepHdfsCall *call, Entry *entry, GError **error) {
    call->method = "GET";
    call->operation = "GETFILESTATUS";
    call->verb = "look at";
    *entry = (Entry){.kind = SKEP_FS_ABSENT};
    return skep_hdfs_call_unless(call, NOT_FOUND, error) &&
           (call->exception ||
            read_entry(json_object_get(call->result, "FileStatus"), call->path, entry, error));
}

static bool hdfs_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    g_auto(SkepHdfsCall) call = {.path = path};
    Entry entry;
    if (!look(&call, &entry, error))
        return false;
    if ((*kind = entry.kind))
        *status = entry.status;
    return true;
}

typedef bool (*Visit)(const Entry *entry, void *data, GError **error);

/* A page at a time, in the order of names. */
static bool visit_entries(const char *folder, SkepArena *arena, Visit visit, void *data, GError **error) {
    for (g_autofree char *after = NULL;;) {
        g_autofree char *start = after ? skep_hdfs_parameter("startAfter", after) : NULL;
        g_auto(SkepHdfsCall) call = {.method = "GET",
                                     .operation = "LISTSTATUS_BATCH",
                                     .path = folder,
                                     .verb = "list",
                                     .parameters = start};
        if (!skep_hdfs_call_unless(&call, NOT_FOUND, error))
            return false;
        if (call.exception)
            return true;
        json_t *page;
        json_int_t n_left;
        if (json_unpack(call.result, "{s{s{s{so}} sI}}", "DirectoryListing", "partialListing", "FileStatuses",
                        "FileStatus", &page, "remainingEntries", &n_left) != 0 ||
            !json_is_array(page))
            return fail_answer(folder, error);
        Entry entry = {.name = ""};
        for (size_t i = 0; i < json_array_size(page); i++) {
            if (!read_entry(json_array_get(page, i), folder, &entry, error))
                return false;
            entry.status.path =
                skep_arena_printf(arena, "%s%s%s", folder, *entry.name ? "/" : "", entry.name);
            if (!visit(&entry, data, error))
                return false;
        }
        if (n_left <= 0)
            return true;
        if (!*entry.name || g_strcmp0(after, entry.name) == 0)
            return fail_answer(folder, error);
        g_free(after);
        after = g_strdup(entry.name);
    }
}

typedef struct {
    SkepListMode mode;
    SkepArena *arena;
    SkepFileList *out;
    int depth;
} Listing;

static bool add_to_listing(const Entry *entry, void *data, GError **error) {
    Listing inner = *(const Listing *)data;
    bool is_folder = entry->kind == SKEP_FS_FOLDER;
    if (!skep_fs_lists_name(entry->name, inner.mode) || (inner.mode == SKEP_LIST_FOLDERS && !is_folder))
        return true;
    if (inner.mode != SKEP_LIST_DATA || !is_folder) {
        skep_arena_append(inner.arena, inner.out->files, inner.out->n_files, entry->status);
        return true;
    }
    if (++inner.depth > MAX_FOLDER_DEPTH)
        return skep_fail(error, SKEP_ERROR_LIMIT, "Folders are nested more than %d deep at %s",
                         MAX_FOLDER_DEPTH, entry->status.path);
    return visit_entries(entry->status.path, inner.arena, add_to_listing, &inner, error);
}

static bool hdfs_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out,
                      GError **error) {
    return visit_entries(folder, arena, add_to_listing, &(Listing){mode, arena, out, 0}, error);
}

typedef struct {
    SkepArena *arena;
    SkepDetailsList *out;
} Description;

static bool add_details(const Entry *entry, void *data, GError **error) {
    const Description *description = data;
    const char *owner, *group, *permission;
    int n_replicas, has_acl = false;
    if (json_unpack(entry->json, "{ss ss ss si s?b}", "owner", &owner, "group", &group, "permission",
                    &permission, "replication", &n_replicas, "aclBit", &has_acl) != 0)
        return fail_answer(entry->status.path, error);
    SkepFileDetails details = {.status = entry->status,
                               .is_folder = entry->kind == SKEP_FS_FOLDER,
                               .has_acl = has_acl,
                               .modified_nanos = entry->status.change_nanos,
                               .mode = (uint32_t)strtoul(permission, NULL, 8),
                               .n_replicas = (uint32_t)n_replicas,
                               .owner = skep_arena_strdup(description->arena, owner),
                               .group = skep_arena_strdup(description->arena, group)};
    skep_arena_append(description->arena, description->out->entries, description->out->n_entries, details);
    return true;
}

static bool hdfs_describe(const char *path, bool inside, SkepArena *arena, SkepDetailsList *out,
                          GError **error) {
    Description description = {arena, out};
    if (inside)
        return visit_entries(path, arena, add_details, &description, error);
    g_auto(SkepHdfsCall) call = {.path = path};
    Entry entry;
    return look(&call, &entry, error) && (!entry.kind || add_details(&entry, &description, error));
}

/* Changing */

/* A default ACL takes the place of the umask, so the NameNode is told the mode with and without it. */
static char *mode_parameters(unsigned mode) {
    const char *given = skep_fs_setting("fs.permissions.umask-mode");
    guint64 umask = USUAL_UMASK;
    if (given && !g_ascii_string_to_unsigned(given, 8, 0, 0777, &umask, NULL))
        umask = 0777 & ~skep_fs_changed_mode(given, 0, true);
    return g_strdup_printf("&permission=%o&unmaskedpermission=%o", mode & ~(unsigned)umask, mode);
}

static bool check_not_refused(const SkepHdfsCall *call, GError **error) {
    return !json_is_false(json_object_get(call->result, "boolean")) ||
           skep_fail(error, SKEP_ERROR_IO, "Cannot %s %s: HDFS refused", call->verb, call->path);
}

static bool hdfs_make_folder(const char *path, GError **error) {
    g_autofree char *mode = mode_parameters(0777);
    g_auto(SkepHdfsCall) call = {
        .method = "PUT", .operation = "MKDIRS", .path = path, .verb = "make the folder", .parameters = mode};
    return skep_hdfs_call(&call, error) && check_not_refused(&call, error);
}

/* Given any option, RENAME neither replaces its target nor moves into it. */
static bool hdfs_move(const char *from, const char *to, GError **error) {
    g_autofree char *target = skep_hdfs_parameter("destination", name_in_cluster(to));
    g_autofree char *parameters = g_strconcat(target, "&renameoptions=NONE", NULL);
    g_auto(SkepHdfsCall) call = {
        .method = "PUT", .operation = "RENAME", .path = from, .verb = "move", .parameters = parameters};
    if (!skep_hdfs_call_unless(&call, EXISTS " " NOT_FOUND, error))
        return false;
    if (!skep_hdfs_threw(&call, NOT_FOUND) && check_not_refused(&call, NULL))
        return true;
    SkepFileKind kind;
    if (!skep_fs_stat(from, &kind, NULL, error))
        return false;
    if (kind == SKEP_FS_ABSENT)
        return true;
    g_autofree char *parent = g_path_get_dirname(to);
    return hdfs_make_folder(parent, error) && skep_hdfs_call_unless(&call, EXISTS, error) &&
           check_not_refused(&call, error);
}

static bool alter_one(const char *path, const char *operation, char *taken_parameter, GError **error) {
    g_autofree char *parameter = taken_parameter;
    g_auto(SkepHdfsCall) call = {
        .method = "PUT", .operation = operation, .path = path, .verb = "change", .parameters = parameter};
    return skep_hdfs_call(&call, error);
}

/* Giving a file the owner that it has changes nothing, and only that owner or a superuser may. */
static bool check_owns(const Entry *entry, GError **error) {
    const char *owner = json_string_value(json_object_get(entry->json, "owner"));
    return owner ? alter_one(entry->status.path, "SETOWNER", skep_hdfs_parameter("owner", owner), error)
                 : fail_answer(entry->status.path, error);
}

/* Of the nearest folder above `path` that exists. A commit asks this for each of its files. From a folder
 * that is sticky and another's, only one's own files may be taken. */
static bool check_may_change(const char *path, bool *is_sticky, GError **error) {
    SkepHdfsCluster *cluster = skep_hdfs_cluster(path);
    g_autofree char *parent = path[skep_fs_root_length(path)] ? g_path_get_dirname(path) : NULL;
    if (!parent)
        return skep_fail(error, SKEP_ERROR_IO, "Cannot move the root of %s", path);
    g_autofree char *known = skep_hdfs_recall(cluster, parent, CHECK_LIFE);
    *is_sticky = known && *known;
    if (known)
        return true;
    g_auto(SkepHdfsCall) status = {.path = parent};
    Entry folder;
    if (!look(&status, &folder, error))
        return false;
    if (folder.kind == SKEP_FS_FILE)
        return skep_fail(error, SKEP_ERROR_IO, "%s is a file, not a folder", parent);
    g_auto(SkepHdfsCall) call = {.method = "GET",
                                 .operation = "CHECKACCESS",
                                 .path = parent,
                                 .verb = "change",
                                 .parameters = "&fsaction=-wx"};
    if (folder.kind ? !skep_hdfs_call(&call, error) : !check_may_change(parent, &(bool){false}, error))
        return false;
    const char *mode = json_string_value(json_object_get(folder.json, "permission"));
    *is_sticky = mode && strtoul(mode, NULL, 8) & S_ISVTX && !check_owns(&folder, NULL);
    skep_hdfs_remember(cluster, parent, *is_sticky ? "sticky" : "");
    return true;
}

static bool check_may_take(const char *path, GError **error) {
    bool is_sticky = false;
    g_auto(SkepHdfsCall) call = {.path = path};
    Entry entry = {.kind = SKEP_FS_ABSENT};
    if (!check_may_change(path, &is_sticky, error) || (is_sticky && !look(&call, &entry, error)))
        return false;
    if (!entry.kind || check_owns(&entry, error))
        return true;
    g_prefix_error(error, "Its folder has the sticky bit. ");
    return false;
}

static bool hdfs_check_move(const char *from, const char *to, GError **error) {
    for (const char *name = name_in_cluster(to); name; name = strchr(name + 1, '/'))
        if (strcspn(name + 1, "/") > MAX_NAME_BYTES || strchr(name, ':'))
            return skep_fail(error, SKEP_ERROR_IO,
                             "Cannot move %s to %s: a name in HDFS has at most %d bytes, and no colon", from,
                             to, MAX_NAME_BYTES);
    return check_may_take(from, error) && check_may_change(to, &(bool){false}, error);
}

/* "false" means that it was gone, perhaps by an attempt whose answer was lost. */
static bool hdfs_remove(const char *path, GError **error) {
    g_auto(SkepHdfsCall) call = {.method = "DELETE",
                                 .operation = "DELETE",
                                 .path = path,
                                 .verb = "remove",
                                 .parameters = "&recursive=true"};
    return skep_hdfs_call_unless(&call, NOT_FOUND, error);
}

static void hdfs_remove_if_empty(const char *folder) {
    g_auto(SkepHdfsCall) call = {.method = "DELETE",
                                 .operation = "DELETE",
                                 .path = folder,
                                 .verb = "remove",
                                 .parameters = "&recursive=false"};
    if (skep_fs_kind(folder, NULL) == SKEP_FS_FOLDER)
        skep_hdfs_call(&call, NULL);
}

static bool hdfs_alter(const char *path, const SkepFileChange *change, GError **error) {
    return (!change->has_mode ||
            alter_one(path, "SETPERMISSION", g_strdup_printf("&permission=%o", change->mode), error)) &&
           (!change->owner ||
            alter_one(path, "SETOWNER", skep_hdfs_parameter("owner", change->owner), error)) &&
           (!change->group ||
            alter_one(path, "SETOWNER", skep_hdfs_parameter("group", change->group), error)) &&
           (!change->n_replicas ||
            alter_one(path, "SETREPLICATION", g_strdup_printf("&replication=%u", change->n_replicas), error));
}

/* Reading */

static bool is_listed_file(const SkepFileStatus *file, const char *name, bool *is_there, GError **error) {
    g_auto(SkepHdfsCall) call = {.path = file->path, .name = name};
    Entry now;
    if (!look(&call, &now, error))
        return false;
    *is_there = now.kind == SKEP_FS_FILE && now.status.inode == file->inode &&
                now.status.change_nanos == file->change_nanos &&
                (file->part_path || now.status.size == file->size);
    return true;
}

/* Sets `*name` to one that leads to the very file. Its id does not in a snapshot, or through a router. */
static bool find_file(const SkepFileStatus *file, const char *by_id, const char **name, GError **error) {
    const char *names[] = {by_id, name_in_cluster(file->path),
                           file->trash_path ? name_in_cluster(file->trash_path) : NULL};
    bool is_there = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && names[i] && !is_there; i++)
        if (!is_listed_file(file, *name = names[i], &is_there, error))
            return false;
    return is_there || skep_fail_changed(file, error);
}

/* A DataNode serves any part of any file, but each block is best asked of one that holds it. */
static bool read_named(const SkepFileStatus *file, const char *name, uint64_t offset, void *out,
                       size_t n_bytes, GError **error) {
    SkepHdfsCluster *cluster = skep_hdfs_cluster(file->path);
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", offset / USUAL_BLOCK_BYTES, name);
    g_autofree char *known = skep_hdfs_recall(cluster, key, DATA_NODE_LIFE);
    g_auto(SkepHdfsCall) call = {.method = "GET",
                                 .operation = "OPEN",
                                 .path = file->path,
                                 .verb = "read",
                                 .name = name,
                                 .offset = offset,
                                 .out = out,
                                 .n_bytes = n_bytes,
                                 .data_node = g_strdup(known)};
    bool ok = skep_hdfs_call_unless(&call, NOT_FOUND " EOFException", error);
    if (g_strcmp0(known, call.data_node) != 0)
        skep_hdfs_remember(cluster, key, call.data_node);
    return ok && (!call.exception || skep_fail_changed(file, error));
}

/* An id outlives a truncation, so the rest of the identity is looked at now and then. A name may change hands
 * at any time, so it is looked at after each read. */
static bool hdfs_read(const SkepFileStatus *file, uint64_t offset, void *out, size_t n_bytes,
                      GError **error) {
    SkepHdfsCluster *cluster = skep_hdfs_cluster(file->path);
    g_autofree char *by_id = g_strdup_printf("/.reserved/.inodes/%" G_GUINT64_FORMAT, file->inode);
    g_autofree char *identity =
        g_strdup_printf("%s %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT, by_id, file->size, file->change_nanos);
    g_autofree char *checked = skep_hdfs_recall(cluster, identity, CHECK_LIFE);
    const char *name = by_id;
    if (!checked && !find_file(file, by_id, &name, error))
        return false;
    if (!checked && name == by_id)
        skep_hdfs_remember(cluster, identity, "");
    bool is_there = true;
    return read_named(file, name, offset, out, n_bytes, error) &&
           (name == by_id || is_listed_file(file, name, &is_there, error)) &&
           (is_there || skep_fail_changed(file, error));
}

/* Writing */

typedef struct {
    SkepHdfsCall call;
    SkepRestStream *stream;
} Upload;

static void hdfs_upload_free(void *state) {
    Upload *upload = state;
    skep_hdfs_call_clear(&upload->call);
    g_clear_pointer(&upload->stream, skep_rest_stream_free);
    g_free(upload);
}

/* A large file is first made empty, which takes its name and hears any refusal. After that, sending it again
 * is safe. */
static bool start_upload(Upload *upload, const char *path, const void *bytes, size_t n_bytes, bool is_last,
                         GError **error) {
    g_autofree char *mode = mode_parameters(0666);
    g_autofree char *parameters = g_strconcat(mode, "&createflag=create,sync_block", NULL);
    SkepHdfsCall *call = &upload->call;
    *call = (SkepHdfsCall){
        .method = "PUT", .operation = "CREATE", .path = path, .verb = "write", .parameters = parameters};
    if (n_bytes > SURE_SEND_BYTES) {
        if (!skep_hdfs_call(call, error))
            return false;
        call->overwrites = true;
    }
    call->body = bytes;
    call->n_bytes = n_bytes;
    call->stream = is_last ? NULL : &upload->stream;
    return skep_hdfs_call(call, error);
}

/* All parts go in one request, since a file under erasure coding cannot be appended to. */
static bool hdfs_upload(const char *path, void **state, const void *bytes, size_t n_bytes, bool is_last,
                        GError **error) {
    Upload *upload = *state;
    if (!upload)
        return start_upload(*state = g_new0(Upload, 1), path, bytes, n_bytes, is_last, error);
    upload->call.body = bytes;
    upload->call.n_bytes = n_bytes;
    return skep_hdfs_go_on(&upload->call, is_last, error);
}

const SkepFsDriver skep_hdfs_driver = {.root = skep_hdfs_root,
                                       .plain_path = hdfs_plain_path,
                                       .stat = hdfs_stat,
                                       .list = hdfs_list,
                                       .make_folder = hdfs_make_folder,
                                       .move = hdfs_move,
                                       .moves_keep_times = true,
                                       .check_move = hdfs_check_move,
                                       .remove = hdfs_remove,
                                       .remove_if_empty = hdfs_remove_if_empty,
                                       .read = hdfs_read,
                                       .upload = hdfs_upload,
                                       .upload_free = hdfs_upload_free,
                                       .describe = hdfs_describe,
                                       .alter = hdfs_alter};
