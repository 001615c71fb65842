/* Makes, checks and locks the home, and turns settings into paths. */
#include "server/home.h"

#include "storage/fs/fs.h"
#include "storage/fs/relative.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_NAME "skep.lock"
#define SITE_NAME "hive-site.xml"

struct SkepHome {
    SkepArena *arena;
    const char *path, *scratch;
    int lock;
};

const char *skep_home_path(const SkepHome *home, const char *name) {
    return skep_arena_printf(home->arena, "%s/%s", home->path, name);
}

/* Whether it holds folders that are not skep's: then closing it could lock others out of their files. */
static bool is_shared(const SkepHome *home) {
    static const char *const ours[] = {"conf", "warehouse", "scratch", NULL};
    if (g_file_test(skep_home_path(home, LOCK_NAME), G_FILE_TEST_EXISTS))
        return false;
    g_autoptr(GDir) folder = g_dir_open(home->path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (!g_strv_contains(ours, name) && g_file_test(skep_home_path(home, name), G_FILE_TEST_IS_DIR))
            return true;
    return false;
}

static bool make_private(SkepHome *home, const char *folder, GError **error) {
    struct stat status;
    char resolved[PATH_MAX];
    if (g_mkdir_with_parents(folder, S_IRWXU) != 0 || !realpath(folder, resolved) ||
        stat(resolved, &status) != 0)
        return skep_fail_errno(error, "Cannot make the home %s", folder);
    home->path = skep_arena_strdup(home->arena, resolved);
    if (status.st_uid != geteuid())
        return skep_fail(error, SKEP_ERROR_DENIED, "The home %s belongs to another user", home->path);
    if (!(status.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    if ((status.st_mode & S_ISVTX) || is_shared(home))
        return skep_fail(
            error, SKEP_ERROR_DENIED,
            "The home %s is open to other users and holds other things: name a new folder, or give it "
            "mode 700",
            home->path);
    return chmod(home->path, S_IRWXU) == 0 ||
           skep_fail_errno(error, "Cannot make the home %s private", home->path);
}

SkepHome *skep_home_open(const char *folder, GError **error) {
    SkepArena *arena = skep_arena_new();
    g_autoptr(SkepHome) home =
        skep_arena_copy(arena, &(SkepHome){.arena = arena, .lock = -1}, sizeof(SkepHome));
    if (!folder)
        folder = skep_arena_printf(home->arena, "%s/skep", g_get_user_data_dir());
    return make_private(home, folder, error) ? g_steal_pointer(&home) : NULL;
}

void skep_home_free(SkepHome *home) {
    if (home->scratch)
        skep_fs_remove(home->scratch, NULL); /* the next start tries again */
    if (home->lock >= 0)
        close(home->lock);
    skep_arena_free(home->arena);
}

bool skep_home_lock(SkepHome *home, GError **error) {
    /* Children do not inherit this kind of lock, and it names its holder. */
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    home->lock =
        open(skep_home_path(home, LOCK_NAME), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (home->lock >= 0 && fcntl(home->lock, F_SETLK, &whole) == 0 && ftruncate(home->lock, 0) == 0)
        return true;
    if (home->lock >= 0 && (errno == EAGAIN || errno == EACCES) && fcntl(home->lock, F_GETLK, &whole) == 0)
        return skep_fail(error, SKEP_ERROR_IO, "The home %s is in use by another server (process %d)",
                         home->path, whole.l_pid);
    return skep_fail_errno(error, "Cannot lock the home %s", home->path);
}

/* The lock file then holds "PID URL" and a line end. */
void skep_home_announce(const SkepHome *home, const char *url) {
    dprintf(home->lock, "%d %s\n", getpid(), url);
}

pid_t skep_home_find_server(const SkepHome *home, char **url) {
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    char line[PATH_MAX] = "", *rest = NULL;
    *url = NULL;
    int file = open(skep_home_path(home, LOCK_NAME), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return 0;
    bool is_held = fcntl(file, F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    if (is_held && read(file, line, sizeof line - 1) > 0 && strtol(line, &rest, 10) == whole.l_pid &&
        *rest == ' ' && strchr(rest, '\n'))
        *url = g_strndup(rest + 1, strcspn(rest + 1, "\n"));
    close(file);
    return is_held ? whole.l_pid : 0;
}

/* The first there is of that name; NULL if none. */
static char *find_site_file(const SkepHome *home, const char *name, bool is_hadoops) {
    g_autofree char *in_hadoop_home =
        g_getenv("HADOOP_HOME") ? g_build_filename(g_getenv("HADOOP_HOME"), "etc", "hadoop", NULL) : NULL;
    const char *folders[] = {home ? home->path : NULL, home ? skep_home_path(home, "conf") : NULL,
                             g_getenv("HIVE_CONF_DIR"), is_hadoops ? g_getenv("HADOOP_CONF_DIR") : NULL,
                             is_hadoops ? in_hadoop_home : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = folders[i] ? g_build_filename(folders[i], name, NULL) : NULL;
        if (path && g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

bool skep_home_load_settings(const SkepHome *home, SkepConf *conf, GError **error) {
    g_autofree char *core = find_site_file(home, "core-site.xml", true),
                    *hdfs = find_site_file(home, "hdfs-site.xml", true);
    g_autofree char *hive = find_site_file(home, SITE_NAME, false);
    return (!core || skep_conf_load_hadoop_xml(conf, core, error)) &&
           (!hdfs || skep_conf_load_hadoop_xml(conf, hdfs, error)) &&
           (!hive || skep_conf_load_xml(conf, hive, error));
}

static const char *configured_path(SkepHome *home, const SkepConf *conf, const char *key,
                                   bool follows_default, GError **error) {
    const char *location = skep_conf_text(conf, key);
    if (!g_path_is_absolute(location) && !g_uri_peek_scheme(location))
        location = skep_home_path(home, location);
    else if (follows_default)
        location = skep_qualify_location(location, home->arena);
    const char *path = skep_fs_path(location, home->arena, error);
    if (!path)
        g_prefix_error(error, "%s: ", key);
    return path;
}

const char *skep_home_password_path(SkepHome *home) {
    return skep_home_path(home, "passwords");
}

static const char *text_if_any(const SkepConf *conf, const char *key) {
    const char *text = skep_conf_text(conf, key);
    return *text ? text : NULL;
}

bool skep_home_catalog_options(SkepHome *home, const SkepConf *conf, SkepCatalogOptions *options,
                               GError **error) {
    const char *url = text_if_any(conf, "javax.jdo.option.ConnectionURL");
    *options = (SkepCatalogOptions){
        .url = url ? url : skep_arena_printf(home->arena, "jdbc:sqlite:%s/metastore.db", home->path),
        .user = text_if_any(conf, "javax.jdo.option.ConnectionUserName"),
        .password = text_if_any(conf, "javax.jdo.option.ConnectionPassword"),
        .trash_seconds = skep_conf_millis(conf, "fs.trash.interval") / 1000,
        .warehouse = configured_path(home, conf, "hive.metastore.warehouse.dir", true, error),
    };
    return options->warehouse != NULL;
}

const char *skep_home_make_scratch(SkepHome *home, const SkepConf *conf, GError **error) {
    const char *parent = configured_path(home, conf, "hive.exec.scratchdir", false, error);
    if (!parent)
        return NULL;
    if (!skep_fs_is_local(parent)) /* Hive's own, which a site's file may name */
        parent = skep_home_path(home, skep_setting_find("hive.exec.scratchdir")->fallback);
    /* Servers with other homes may share the parent, and so may other users: mkdir() must make it anew. */
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, home->path, -1);
    const char *path = skep_arena_printf(home->arena, "%s/skep-%.16s", parent, digest);
    if (!skep_fs_remove(path, error))
        return NULL;
    if (g_mkdir_with_parents(parent, S_IRWXU) == 0 && mkdir(path, S_IRWXU) == 0)
        home->scratch = path;
    else
        skep_fail_errno(error, "Cannot make the scratch folder %s", path);
    return home->scratch;
}
