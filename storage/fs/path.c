/* Between locations and paths. This is the one gate at which file systems are told apart. */
#include "storage/fs/driver.h"

static const struct {
    const char *scheme;
    const SkepFsDriver *driver;
} schemes[] = {
    {"hdfs", &skep_hdfs_driver}, {"webhdfs", &skep_hdfs_driver}, {"swebhdfs", &skep_hdfs_driver},
    {"s3a", &skep_s3_driver},    {"s3", &skep_s3_driver},        {"s3n", &skep_s3_driver},
};

static const SkepFsDriver *driver_of_scheme(const char *scheme) {
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        if (g_strcmp0(schemes[i].scheme, scheme) == 0)
            return schemes[i].driver;
    return NULL;
}

const SkepFsDriver *skep_fs_driver(const char *path) {
    const SkepFsDriver *remote = *path == '/' ? NULL : driver_of_scheme(g_uri_peek_scheme(path));
    return remote ? remote : &skep_local_driver;
}

size_t skep_fs_root_length(const char *path) {
    return skep_fs_is_local(path) ? 0 : (size_t)(strchrnul(strstr(path, "://") + strlen("://"), '/') - path);
}

static char *canonical(const char *path) {
    while (g_str_has_prefix(path, "//")) /* POSIX would keep two leading slashes */
        path++;
    return g_canonicalize_filename(path, NULL);
}

static char *local_path(const char *location, bool has_scheme, SkepArena *arena, GError **error) {
    const char *path = location;
    if (has_scheme) {
        path += strlen("file:");
        if (g_str_has_prefix(path, "//localhost/"))
            path += strlen("//localhost");
        else if (g_str_has_prefix(path, "//"))
            path += strlen("//");
    }
    if (!*path || (has_scheme && *path != '/')) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "'%s' is not the location of a local file",
                       location);
        return NULL;
    }
    g_autofree char *tidy = canonical(path);
    return skep_arena_strdup(arena, tidy);
}

static char *remote_path(const SkepFsDriver *driver, const char *scheme, const char *location,
                         SkepArena *arena, GError **error) {
    const char *rest = location + strlen(scheme) + 1;
    if (*rest != '/') {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "'%s' is not an absolute location", location);
        return NULL;
    }
    const char *start = g_str_has_prefix(rest, "//") ? rest + strlen("//") : rest;
    g_autofree char *authority = g_strndup(start, strcspn(start, "/"));
    g_autofree char *root = driver->root(scheme, authority, error);
    rest = start + strlen(authority);
    g_autofree char *tidy = canonical(*rest ? rest : "/");
    return root ? skep_arena_printf(arena, "%s%s", root, tidy[1] ? tidy : "") : NULL;
}

char *skep_fs_path(const char *location, SkepArena *arena, GError **error) {
    const char *scheme = g_uri_peek_scheme(location);
    if (!scheme || g_str_equal(scheme, "file"))
        return local_path(location, scheme, arena, error);
    const SkepFsDriver *driver = driver_of_scheme(scheme);
    if (driver)
        return remote_path(driver, scheme, location, arena, error);
    if (g_str_equal(scheme, "har"))
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "An archive is supported only for querying a partition that Hive archived: %s",
                       location);
    else
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "The %s file system is not supported, only file, hdfs and s3a: %s", scheme, location);
    return NULL;
}

char *skep_fs_location(const char *path, SkepArena *arena) {
    return skep_arena_printf(arena, "%s%s", skep_fs_is_local(path) ? "file:" : "", path);
}

bool skep_fs_is_within(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (!path[length] || path[length] == '/' || g_str_has_suffix(folder, "/"));
}

bool skep_fs_may_be_within(const char *path, const char *folder) {
    const SkepFsDriver *driver = skep_fs_driver(path);
    if (!driver->plain_path || driver != skep_fs_driver(folder))
        return skep_fs_is_within(path, folder);
    g_autofree char *plain = driver->plain_path(path), *plain_folder = driver->plain_path(folder);
    return !plain || !plain_folder || skep_fs_is_within(plain, plain_folder);
}
