/* Paths are compared once their links are resolved; those of grants were resolved when they were granted. */
#include "server/access/paths.h"

#include "server/auth/gate.h"
#include "storage/fs/links.h"

#include <unistd.h>

#define SQLITE_PREFIX "jdbc:sqlite:"

/* What no grant reaches, and the warehouse, which only a grant inside it does. All are resolved. */
typedef struct {
    SkepNameList closed;
    const char *warehouse;
} Bounds;

static const char *resolve(const char *location, SkepArena *arena, GError **error) {
    const char *path = skep_fs_path(location, arena, error);
    return path ? skep_fs_resolve(path, arena, error) : NULL;
}

/* The file or folder with the ticket that the server may show to HDFS, if it has one. */
static const char *find_ticket_cache(const SkepConf *conf, SkepArena *arena) {
    const char *login = skep_conf_text(conf, "hadoop.security.authentication"),
               *name = g_getenv("KRB5CCNAME");
    if (!login || g_ascii_strcasecmp(login, "kerberos") != 0)
        return NULL;
    return name ? strchr(name, '/') : skep_arena_printf(arena, "/tmp/krb5cc_%u", getuid());
}

static Bounds find_bounds(const SkepServer *server, SkepArena *arena) {
    const char *url = skep_conf_text(server->conf, "javax.jdo.option.ConnectionURL");
    const char *database = g_str_has_prefix(url, SQLITE_PREFIX) ? url + strlen(SQLITE_PREFIX) : NULL;
    g_autofree char *database_folder = database ? g_path_get_dirname(database) : NULL;
    const char *closed[] = {skep_gate_home(server->gate),
                            server->scratch_folder,
                            database_folder,
                            g_getenv("HIVE_CONF_DIR"),
                            g_getenv("HADOOP_CONF_DIR"),
                            g_getenv("HADOOP_HOME"),
                            skep_conf_text(server->conf, "hive.server2.keystore.path"),
                            skep_conf_text(server->conf, "hive.server2.authentication.kerberos.keytab"),
                            skep_conf_text(server->conf, "hive.server2.authentication.spnego.keytab"),
                            find_ticket_cache(server->conf, arena),
                            "/proc",
                            "/sys"};
    const char *warehouse = skep_catalog_warehouse(server->catalog),
               *resolved = resolve(warehouse, arena, NULL);
    Bounds bounds = {.warehouse = resolved ? resolved : warehouse};
    for (size_t i = 0; i < G_N_ELEMENTS(closed); i++)
        if (closed[i] && (resolved = resolve(closed[i], arena, NULL)))
            skep_arena_append(arena, bounds.closed.names, bounds.closed.n_names, resolved);
    return bounds;
}

/* A folder is read and emptied with all below it, so one above a closed place is closed too. */
static bool is_closed(const Bounds *bounds, const char *path) {
    bool is_in_warehouse = skep_fs_may_be_within(path, bounds->warehouse);
    for (uint32_t i = 0; i < bounds->closed.n_names; i++) {
        const char *closed = bounds->closed.names[i];
        bool holds_warehouse =
            skep_fs_is_within(bounds->warehouse, closed) && !g_str_equal(bounds->warehouse, closed);
        if (skep_fs_is_within(closed, path) ||
            (skep_fs_is_within(path, closed) && !(is_in_warehouse && holds_warehouse)))
            return true;
    }
    return strstr(path, SKEP_OWN_PREFIX) ||
           (!is_in_warehouse && skep_fs_may_be_within(bounds->warehouse, path));
}

bool skep_path_is_servers_own(const SkepServer *server, const char *path) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    Bounds bounds = find_bounds(server, arena);
    return is_closed(&bounds, path);
}

static bool read_grants(SkepRights *rights, GError **error) {
    if (rights->paths)
        return true;
    SkepTxn txn = skep_txn_begin(rights->server->catalog, SKEP_TXN_READ, rights->arena);
    SkepGrants grants = skep_read_path_grants(&txn);
    if (skep_txn_end(&txn, error))
        rights->paths = skep_arena_copy(rights->arena, &grants, sizeof grants);
    return rights->paths;
}

static SkepPrivilege lack(const SkepRights *rights, const Bounds *bounds, const char *path,
                          SkepPrivilege wanted, bool to_pass_on) {
    if (!path || is_closed(bounds, path))
        return wanted;
    for (SkepGrant *grant = rights->paths->grants; grant < rights->paths->grants + rights->paths->n_grants;
         grant++)
        if (skep_fs_is_within(path, grant->path) && skep_fs_may_be_within(path, bounds->warehouse) ==
                                                        skep_fs_may_be_within(grant->path, bounds->warehouse))
            wanted = skep_rights_lack(rights, (SkepGrants){1, grant}, wanted, to_pass_on);
    return wanted;
}

/* It names the path as it was given: where a link leads, or why it cannot be followed, is not to be told. */
static bool deny(const SkepRights *rights, SkepPrivilege missing, bool to_pass_on, const char *given,
                 GError **error) {
    return skep_rights_deny_privileges(rights, missing, to_pass_on,
                                       skep_arena_printf(rights->arena, "URI '%s'", given), error);
}

const char *skep_rights_need_path(SkepRights *rights, const char *location, SkepPrivilege wanted,
                                  bool to_pass_on, GError **error) {
    if (rights->is_admin)
        return resolve(location, rights->arena, error);
    if (!read_grants(rights, error))
        return NULL;
    Bounds bounds = find_bounds(rights->server, rights->arena);
    const char *path = resolve(location, rights->arena, NULL);
    SkepPrivilege missing = lack(rights, &bounds, path, wanted, to_pass_on);
    return !missing || deny(rights, missing, to_pass_on, location, error) ? path : NULL;
}

bool skep_rights_need_files(SkepRights *rights, SkepFileList files, SkepPrivilege wanted, GError **error) {
    if (rights->is_admin)
        return true;
    if (!read_grants(rights, error))
        return false;
    Bounds bounds = find_bounds(rights->server, rights->arena);
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (uint32_t i = 0; i < files.n_files; i++, skep_arena_reset(arena))
        if (lack(rights, &bounds, skep_fs_resolve_file(&files.files[i], arena, NULL), wanted, false))
            return skep_rights_deny(rights, error, "has no grant for where one of those files really lies");
    return true;
}

/* Even those that a scan passes over, since a partition's key may start with '_'. */
static bool has_entries(const char *folder, SkepArena *arena) {
    SkepFileList entries;
    bool found = !skep_fs_list(folder, SKEP_LIST_ENTRIES, arena, &entries, NULL);
    for (uint32_t i = 0; !found && i < entries.n_files; i++)
        found = !g_str_has_prefix(strrchr(entries.files[i].path, '/'), SKEP_OWN_PREFIX);
    return found;
}

bool skep_rights_need_new_folder(SkepRights *rights, const char *location, GError **error) {
    const char *folder = skep_fs_path(location, rights->arena, error);
    if (!folder || rights->is_admin)
        return folder;
    bool is_taken = g_file_test(folder, G_FILE_TEST_IS_SYMLINK);
    if (!is_taken && skep_fs_is_local(folder) && !g_file_test(folder, G_FILE_TEST_EXISTS))
        return true;
    /* An empty one may still be that of a table which was renamed, or has had no rows yet. */
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(rights->server->catalog, SKEP_TXN_READ, arena);
    is_taken = is_taken || has_entries(folder, arena) || skep_folder_is_in_use(&txn, folder);
    return skep_txn_end(&txn, error) &&
           (!is_taken || skep_rights_need_path(rights, folder, SKEP_PRIVILEGE_ALL_ON_PATH, false, NULL) ||
            skep_rights_deny(rights, error, "cannot take over the folder %s, which is not empty or is in use",
                             folder));
}
