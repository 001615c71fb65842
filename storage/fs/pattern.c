/* glob(3) cannot be cancelled and recurses, so a pattern is measured first. */
#include "storage/fs/pattern.h"

#include "storage/fs/driver.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_BYTES = 65536, MAX_LEVELS = 256, MAX_ALTERNATIVES = 100000 };

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(glob_t, globfree)

/* Nested braces count as if they followed one another. */
static bool is_small(const char *pattern) {
    size_t n_levels = 0, n_alternatives = 1, n_choices = 1;
    for (const char *c = pattern; *c; c++) {
        n_levels += *c == '/' || *c == '{';
        n_choices += *c == ',';
        if (*c == '{' || *c == '}') {
            n_alternatives *= n_choices;
            n_choices = 1;
        }
        if (c - pattern >= MAX_BYTES || n_levels > MAX_LEVELS || n_alternatives > MAX_ALTERNATIVES)
            return false;
    }
    return true;
}

static bool leads_down(const char *path) {
    return !strstr(path, "/./") && !strstr(path, "/../") && !g_str_has_suffix(path, "/.") &&
           !g_str_has_suffix(path, "/..");
}

/* glob(3) gives its callbacks no data. */
static _Thread_local struct {
    const char *root;
    GError *error; /* of a remote file system, where a failure must not pass for an absent folder */
} search;

typedef struct {
    SkepArena *arena;
    SkepFileList entries;
    uint32_t n_read;
    struct dirent entry;
} Folder;

static GError **search_error(void) {
    return *search.root && !search.error ? &search.error : NULL;
}

static char *whole_path(const char *path) {
    g_autofree char *tidy = g_canonicalize_filename(path, "/");
    return g_strconcat(search.root, *search.root && !tidy[1] ? "" : tidy, NULL);
}

static void *open_folder(const char *path) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autofree char *whole = whole_path(path);
    Folder *folder = skep_arena_new0(arena, Folder, 1);
    bool is_listed = leads_down(path) && !search.error &&
                     skep_fs_list(whole, SKEP_LIST_ENTRIES, arena, &folder->entries, search_error());
    errno = ENOENT;
    if (!is_listed || (folder->entries.n_files && g_str_equal(folder->entries.files->path, whole)))
        return NULL;
    folder->arena = g_steal_pointer(&arena);
    return folder;
}

static struct dirent *read_folder(void *data) {
    Folder *folder = data;
    if (folder->n_read == folder->entries.n_files)
        return NULL;
    folder->entry = (struct dirent){.d_ino = 1, .d_type = DT_UNKNOWN};
    g_strlcpy(folder->entry.d_name, strrchr(folder->entries.files[folder->n_read++].path, '/') + 1,
              sizeof folder->entry.d_name);
    return &folder->entry;
}

static void close_folder(void *folder) {
    skep_arena_free(((Folder *)folder)->arena);
}

static int look_at(const char *path, struct stat *info) {
    g_autofree char *whole = whole_path(path);
    SkepFileKind kind = search.error ? SKEP_FS_ABSENT : skep_fs_kind(whole, search_error());
    *info = (struct stat){.st_mode = kind == SKEP_FS_FOLDER ? S_IFDIR : S_IFREG};
    errno = ENOENT;
    return kind == SKEP_FS_ABSENT ? -1 : 0;
}

GStrv skep_fs_glob(const char *pattern, bool matches_dots, GError **error) {
    if (!is_small(pattern)) {
        skep_set_error(
            error, SKEP_ERROR_LIMIT, SKEP_NO_POS,
            "A path with wildcards may have at most %d bytes, %d folders and braces, and %d alternatives",
            MAX_BYTES, MAX_LEVELS, MAX_ALTERNATIVES);
        return NULL;
    }
    g_autofree char *root = g_strndup(pattern, skep_fs_root_length(pattern));
    search.root = root;
    g_auto(glob_t) found = {.gl_opendir = open_folder,
                            .gl_readdir = read_folder,
                            .gl_closedir = close_folder,
                            .gl_stat = *root ? look_at : stat,
                            .gl_lstat = *root ? look_at : lstat};
    g_autoptr(GStrvBuilder) matches = g_strv_builder_new();
    bool has_matches =
        glob(pattern + strlen(root), GLOB_BRACE | GLOB_ALTDIRFUNC | (matches_dots ? GLOB_PERIOD : 0), NULL,
             &found) == 0;
    for (size_t i = 0; has_matches && i < found.gl_pathc; i++) {
        g_autofree char *match = g_strconcat(root, found.gl_pathv[i], NULL);
        if (leads_down(match))
            g_strv_builder_add(matches, match);
    }
    if (!search.error)
        return g_strv_builder_end(matches);
    g_propagate_error(error, g_steal_pointer(&search.error));
    return NULL;
}
