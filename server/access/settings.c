/* Without the admin role, only what changes the meaning of the session's own statements or the format of its
 * own files. The first prefix that matches decides, and a key that none matches is refused. */
#include "server/access/settings.h"

#include "server/access/rights.h"
#include "storage/fs/relative.h"

#define TIMEOUT_KEY "hive.query.timeout.seconds"

// clang-format off
static const struct {
    const char *prefix;
    bool is_harmless;
} families[] = {
    {"hivevar:", true},
    {SKEP_FOLDER_KEY, true}, /* a path is authorized once it is whole */
    {"hive.server2.proxy.user", true}, /* checked when the session opened, and not read again */
    {"hive.server2.thrift.resultset.default.fetch.size", true},
    {"hive.server2.", false},
    {"hive.security.", false},
    {"hive.users.", false},
    {"hive.script.", false},
    {"hive.exec.max.created.files", false},
    {"hive.table.parameters.default", false}, /* a property may name a path */
    /* These would show a file's other columns, under the names of those that a table or view shows. */
    {"parquet.column.index.access", false}, {"orc.force.positional.evolution", false},
    {"hive.", true},
    {"mapred.", true}, {"mapreduce.", true}, {"tez.", true},
    {"orc.", true}, {"parquet.", true}, {"avro.output.", true}, {"io.seqfile.", true},
};
// clang-format on

bool skep_setting_is_open_to_all(const char *key) {
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        if (g_str_has_prefix(key, families[i].prefix))
            return families[i].is_harmless;
    return !strpbrk(key, ".:"); /* scripts use such keys as variables */
}

static bool is_harmless(const SkepConf *server, const char *key) {
    return g_str_equal(key, TIMEOUT_KEY) ? skep_conf_millis(server, TIMEOUT_KEY) <= 0
                                         : skep_setting_is_open_to_all(key);
}

bool skep_authorize_setting(SkepSession *session, const char *name, GError **error) {
    const SkepServer *server = skep_session_server(session);
    const char *key = skep_conf_key(name);
    if (!skep_server_is_guarded(server) || is_harmless(server->conf, key))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepRights *rights = skep_rights_of_session(session, arena, error);
    return rights && skep_rights_need_admin(rights, skep_arena_printf(arena, "changing %s", key), error);
}
