/* glob(3) cannot be cancelled and recurses, so a pattern is measured first. */
#include "storage/fs/pattern.h"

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

static void *open_folder(const char *path) {
    errno = ENOENT;
    return leads_down(path) ? opendir(path) : NULL;
}

static struct dirent *read_folder(void *folder) {
    return readdir(folder);
}

static void close_folder(void *folder) {
    closedir(folder);
}

GStrv skep_fs_glob(const char *pattern, GError **error) {
    if (!is_small(pattern)) {
        skep_set_error(
            error, SKEP_ERROR_LIMIT, SKEP_NO_POS,
            "A path with wildcards may have at most %d bytes, %d folders and braces, and %d alternatives",
            MAX_BYTES, MAX_LEVELS, MAX_ALTERNATIVES);
        return NULL;
    }
    g_auto(glob_t) found = {.gl_opendir = open_folder,
                            .gl_readdir = read_folder,
                            .gl_closedir = close_folder,
                            .gl_stat = stat,
                            .gl_lstat = lstat};
    g_autoptr(GStrvBuilder) matches = g_strv_builder_new();
    if (glob(pattern, GLOB_BRACE | GLOB_ALTDIRFUNC, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (leads_down(found.gl_pathv[i]))
                g_strv_builder_add(matches, found.gl_pathv[i]);
    return g_strv_builder_end(matches);
}
