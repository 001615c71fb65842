/* The local file system. skep_fs_path() is the one gate through which locations become paths, so it is where
 * another file system will be told apart. */
#include "storage/fs/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FOLDER_DEPTH 32 /* ends a loop of links */

struct SkepInput {
    int fd; /* -1 if it is in memory */
    char *path;
    const char *bytes;
    uint64_t start, size; /* what may be read of the file or the memory */
};

struct SkepOutput {
    int fd; /* -1 if it has a function */
    char *path;
    SkepOutputFunction function;
    void *data;
};

static SkepFileStatus status_of(const char *path, const struct stat *info) {
    return (SkepFileStatus){.path = path,
                            .size = (uint64_t)info->st_size,
                            .change_nanos = info->st_ctim.tv_sec * 1000000000 + info->st_ctim.tv_nsec,
                            .inode = info->st_ino};
}

/* A move changes a file's change time, so a moved file is known by its inode and size alone. */
static bool is_listed_file(const struct stat *info, const SkepFileStatus *file, bool moved) {
    SkepFileStatus now = status_of(file->path, info);
    return now.inode == file->inode && (file->part_path || now.size == file->size) &&
           (moved || now.change_nanos == file->change_nanos);
}

bool skep_fail_changed(const SkepFileStatus *file, GError **error) {
    return skep_fail(error, SKEP_ERROR_IO, "%s was changed or removed while the statement ran", file->path);
}

SkepInput *skep_input_open(const SkepFileStatus *file, GError **error) {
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

bool skep_input_read(SkepInput *input, uint64_t offset, void *out, size_t n_bytes, GError **error) {
    for (size_t done = 0; done < n_bytes;) {
        ssize_t n = read_some(input, offset + done, (char *)out + done, n_bytes - done);
        if (n == 0)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "%s ends before byte %" G_GUINT64_FORMAT, input->path,
                             offset + n_bytes);
        if (n < 0 && errno != EINTR)
            return skep_fail_errno(error, "Cannot read %s", input->path);
        done += (size_t)MAX(n, 0);
    }
    return true;
}

void skep_input_close(SkepInput *input) {
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    g_free(input->path);
    g_free(input);
}

static bool make_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_fs_make_folder(parent, error);
}

static bool sync_parent(const char *path, GError **error) {
    g_autofree char *parent = g_path_get_dirname(path);
    return skep_fs_sync_folder(parent, error);
}

SkepOutput *skep_output_create(const char *path, GError **error) {
    if (!make_parent(path, error))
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

bool skep_output_finish(SkepOutput *output, GError **error) {
    if (fsync(output->fd) != 0)
        return skep_fail_errno(error, "Cannot write %s", output->path);
    return sync_parent(output->path, error);
}

void skep_output_free(SkepOutput *output) {
    if (!output)
        return;
    if (output->fd >= 0)
        close(output->fd);
    g_free(output->path);
    g_free(output);
}

char *skep_fs_path(const char *location, SkepArena *arena, GError **error) {
    const char *scheme = g_uri_peek_scheme(location), *path = location;
    if (g_strcmp0(scheme, "har") == 0) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "An archive is supported only for querying a partition that Hive archived: %s",
                       location);
        return NULL;
    }
    if (scheme && !g_str_equal(scheme, "file")) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "The %s file system is not supported, only local files: %s", scheme, location);
        return NULL;
    }
    if (scheme) {
        path += strlen("file:");
        if (g_str_has_prefix(path, "//localhost/"))
            path += strlen("//localhost");
        else if (g_str_has_prefix(path, "//"))
            path += strlen("//");
    }
    if (!*path || (scheme && *path != '/')) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "'%s' is not the location of a local file",
                       location);
        return NULL;
    }
    while (g_str_has_prefix(path, "//")) /* POSIX would keep two leading slashes */
        path++;
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    return skep_arena_strdup(arena, canonical);
}

char *skep_fs_location(const char *path, SkepArena *arena) {
    return skep_arena_printf(arena, "file:%s", path);
}

bool skep_fs_is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (!path[length] || path[length] == '/' || g_str_has_suffix(folder, "/"));
}

bool skep_fs_stat(const char *path, SkepFileKind *kind, SkepFileStatus *status, GError **error) {
    struct stat info;
    *kind = SKEP_FS_ABSENT;
    if (stat(path, &info) != 0)
        return errno == ENOENT || skep_fail_errno(error, "Cannot look at %s", path);
    if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode))
        return skep_fail(error, SKEP_ERROR_IO, "%s is neither a file nor a folder", path);
    *kind = S_ISDIR(info.st_mode) ? SKEP_FS_FOLDER : SKEP_FS_FILE;
    if (status)
        *status = status_of(path, &info);
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool is_listed_name(const char *name, SkepListMode mode) {
    if (mode == SKEP_LIST_ENTRIES)
        return !g_str_equal(name, ".") && !g_str_equal(name, "..");
    return name[0] != '.' && name[0] != '_';
}

/* Takes `opened`, which may be NULL. */
static bool list_folder(const char *folder, DIR *opened, SkepListMode mode, int depth, SkepArena *arena,
                        SkepFileList *out, GError **error) {
    g_autoptr(DIR) dir = opened ? opened : opendir(folder);
    if (!dir)
        return errno == ENOENT || skep_fail_errno(error, "Cannot list %s", folder);
    if (depth > MAX_FOLDER_DEPTH)
        return skep_fail(error, SKEP_ERROR_LIMIT, "Folders are nested more than %d deep at %s",
                         MAX_FOLDER_DEPTH, folder);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            return errno == 0 || skep_fail_errno(error, "Cannot list %s", folder);
        if (!is_listed_name(entry->d_name, mode))
            continue;
        const char *path = skep_arena_printf(arena, "%s/%s", folder, entry->d_name);
        struct stat info;
        if (fstatat(dirfd(dir), entry->d_name, &info, mode == SKEP_LIST_ENTRIES ? AT_SYMLINK_NOFOLLOW : 0)) {
            if (errno == ENOENT &&
                entry->d_type != DT_LNK) /* moved meanwhile; a broken link is missing data */
                continue;
            return skep_fail_errno(error, "Cannot look at %s", path);
        }
        if (mode == SKEP_LIST_DATA && S_ISDIR(info.st_mode)) {
            if (!list_folder(path, NULL, mode, depth + 1, arena, out, error))
                return false;
        } else if (mode == SKEP_LIST_ENTRIES ||
                   (mode == SKEP_LIST_DATA ? S_ISREG(info.st_mode) : S_ISDIR(info.st_mode))) {
            skep_arena_append(arena, out->files, out->n_files, status_of(path, &info));
        }
    }
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const SkepFileStatus *)a)->path, ((const SkepFileStatus *)b)->path);
}

bool skep_fs_list(const char *folder, SkepListMode mode, SkepArena *arena, SkepFileList *out,
                  GError **error) {
    *out = (SkepFileList){0};
    SkepFileKind kind = SKEP_FS_FOLDER;
    SkepFileStatus status;
    g_autoptr(DIR) dir = opendir(folder);
    if (!dir && !skep_fs_stat(folder, &kind, &status, error))
        return false;
    if (kind == SKEP_FS_FILE && mode != SKEP_LIST_FOLDERS) {
        status.path = skep_arena_strdup(arena, folder);
        skep_arena_append(arena, out->files, out->n_files, status);
    }
    if (kind == SKEP_FS_FOLDER && !list_folder(folder, g_steal_pointer(&dir), mode, 0, arena, out, error))
        return false;
    if (out->n_files > 1)
        qsort(out->files, out->n_files, sizeof *out->files, compare_paths);
    return true;
}

bool skep_fs_make_folder(const char *path, GError **error) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return skep_fail(error, SKEP_ERROR_IO, "%s is a file, not a folder", path);
    if (!make_parent(path, error))
        return false;
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        return skep_fail_errno(error, "Cannot make the folder %s", path);
    if (sync_parent(path, error))
        return true;
    rmdir(path); /* or the next attempt would take it for durable */
    return false;
}

bool skep_fs_sync_folder(const char *path, GError **error) {
    g_autoptr(DIR) dir = opendir(path);
    if (!dir)
        return errno == ENOENT || skep_fail_errno(error, "Cannot open %s", path);
    return fsync(dirfd(dir)) == 0 || skep_fail_errno(error, "Cannot sync %s", path);
}

bool skep_fs_copy(const SkepFileStatus *from, const char *to, GError **error) {
    SkepInput *input = skep_input_open(from, error);
    SkepOutput *output = input ? skep_output_create(to, error) : NULL;
    bool ok = output;
    for (ssize_t n; ok && (n = sendfile(output->fd, input->fd, NULL, 1 << 30)) != 0;)
        ok = n > 0 || errno == EINTR || skep_fail_errno(error, "Cannot copy %s to %s", from->path, to);
    ok = ok && skep_output_finish(output, error);
    skep_output_free(output);
    skep_input_close(input);
    return ok;
}

bool skep_fs_link(const SkepFileStatus *from, const char *to, GError **error) {
    if (linkat(AT_FDCWD, from->path, AT_FDCWD, to, AT_SYMLINK_FOLLOW) != 0)
        return skep_fs_copy(from, to, error);
    struct stat info;
    if (lstat(to, &info) != 0)
        return skep_fail_errno(error, "Cannot look at %s", to);
    return info.st_ino == from->inode ? sync_parent(to, error) : skep_fail_changed(from, error);
}

bool skep_fs_move(const char *from, const char *to, GError **error) {
    struct stat info;
    if (lstat(from, &info) != 0)
        return errno == ENOENT || skep_fail_errno(error, "Cannot look at %s", from);
    if (lstat(to, &info) == 0) /* RENAME_NOREPLACE is missing on NFS */
        return true;
    return make_parent(to, error) &&
           (rename(from, to) == 0 || skep_fail_errno(error, "Cannot move %s to %s", from, to));
}

const char *skep_fs_free_name(const char *path, SkepArena *arena) {
    const char *stem = strrchr(path, '/') + 1, *extension = strchrnul(stem, '.'), *name = path;
    /* A name that would grow too long loses the end of its stem, and keeps only its last extension. */
    size_t room = NAME_MAX - strlen("_copy_4294967295");
    size_t stem_length = (size_t)(extension - stem);
    if (strlen(stem) > room) {
        const char *last = strrchr(stem, '.');
        extension = last && strlen(last) < room / 2 ? last : "";
        stem_length = MIN(stem_length, room - strlen(extension));
    }
    struct stat info;
    for (unsigned n = 1; lstat(name, &info) == 0; n++)
        name =
            skep_arena_printf(arena, "%.*s_copy_%u%s", (int)(stem + stem_length - path), path, n, extension);
    return name;
}

/* The nearest folder above `path` that exists. */
static char *existing_parent(const char *path, struct stat *info) {
    char *parent = g_path_get_dirname(path);
    if (stat(parent, info) == 0 || g_str_equal(parent, path))
        return parent;
    char *above = existing_parent(parent, info);
    g_free(parent);
    return above;
}

/* The system says so only of a name whose folder exists. */
static bool is_too_long(const char *path) {
    for (const char *name = path; name; name = strchr(name + 1, '/'))
        if (strcspn(name + 1, "/") > NAME_MAX)
            return true;
    return strlen(path) >= PATH_MAX - NAME_MAX;
}

bool skep_fs_check_move(const char *from, const char *to, GError **error) {
    struct stat from_info = {0}, to_info = {0};
    g_autofree char *from_parent = existing_parent(from, &from_info);
    g_autofree char *to_parent = existing_parent(to, &to_info);
    bool is_folder = lstat(from, &from_info) == 0 && S_ISDIR(from_info.st_mode);
    if (is_too_long(to))
        errno = ENAMETOOLONG;
    else if (!S_ISDIR(to_info.st_mode))
        errno = ENOTDIR;
    else if (from_info.st_dev != to_info.st_dev)
        errno = EXDEV;
    else if (access(from_parent, W_OK | X_OK) == 0 && access(to_parent, W_OK | X_OK) == 0 &&
             (!is_folder || access(from, W_OK) == 0))
        return true;
    return skep_fail_errno(error, "Cannot move %s to %s", from, to);
}

static int remove_entry(const char *path, const struct stat *info G_GNUC_UNUSED, int kind G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED) {
    return remove(path) != 0 && errno != ENOENT;
}

/* It tries twice, because most callers are tidying up and have no later chance. */
bool skep_fs_remove(const char *path, GError **error) {
    for (int attempt = 0; attempt < 2; attempt++)
        if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
            return true;
    return skep_fail_errno(error, "Cannot remove %s", path);
}

void skep_fs_remove_if_empty(const char *folder) {
    rmdir(folder);
}
