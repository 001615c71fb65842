/* Anyone may write to ZooKeeper, so a node adds to what the URL asks for and takes nothing away. */
#include "client/discovery.h"

#include "client/zookeeper.h"

#define DEFAULT_NAMESPACE "hiveserver2"
#define PREFIX "hive.server2."
/* The library turns to another member of the quorum after two thirds of this. */
#define SESSION_MILLIS 6000
#define CONNECT_SECONDS 15

char *skep_discovery_path(const char *namespace) {
    return g_canonicalize_filename(namespace + strspn(namespace, "/"), "/");
}

/* NULL if the node does not give it. */
static const char *published(char *const *pairs, const char *key) {
    return g_environ_getenv((char **)pairs, key);
}

static bool says(char *const *pairs, const char *key, const char *value) {
    return published(pairs, key) && g_ascii_strcasecmp(published(pairs, key), value) == 0;
}

static bool fill(SkepTarget *server, const char *option, const char *given, const char *value) {
    return given || !value || skep_target_set(server, option, value, NULL);
}

static bool apply_settings(SkepTarget *server, char *const *pairs) {
    server->uses_tls |= says(pairs, PREFIX "use.SSL", "true");
    server->uses_http |= says(pairs, PREFIX "transport.mode", "http");
    const char *port = published(pairs, PREFIX "thrift.port"),
               *http_port = published(pairs, PREFIX "thrift.http.port");
    /* A server may take both, and whoever gives a password means it to be used. */
    if (!server->password)
        fill(server, "principal", server->principal,
             published(pairs, PREFIX "authentication.kerberos.principal"));
    server->skips_sasl |= !server->principal && says(pairs, PREFIX "authentication", "NOSASL");
    return fill(server, "host", NULL, published(pairs, PREFIX "thrift.bind.host")) &&
           fill(server, "port", NULL, server->uses_http && http_port ? http_port : port) &&
           fill(server, "httpPath", server->http_path, published(pairs, PREFIX "thrift.http.path")) &&
           (!server->principal ||
            fill(server, "saslQop", server->protection, published(pairs, PREFIX "thrift.sasl.qop")));
}

/* A node holds settings, or only HOST:PORT. */
static bool apply_node(SkepTarget *server, const char *text) {
    g_clear_pointer(&server->host, g_free);
    server->port = 0;
    server->uses_zookeeper = false;
    g_auto(GStrv) pairs = g_strsplit(text, ";", -1);
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at)) /* which would go into headers and messages */
            return false;
    return (strchr(text, '=') ? apply_settings(server, pairs)
                              : skep_target_parse_authority(server, text, NULL)) &&
           server->host && server->port;
}

static GPtrArray *read_nodes(const SkepTarget *target, const char *path, GError **error) {
    SkepZooKeeperOptions options = {
        .quorum = skep_target_host(target),
        .default_port = target->port ? (uint16_t)target->port : SKEP_ZOOKEEPER_PORT,
        .session_millis = SESSION_MILLIS,
        .connect_millis =
            (int64_t)1000 * (target->connect_seconds ? target->connect_seconds : CONNECT_SECONDS),
    };
    g_autoptr(SkepZooKeeper) keeper = skep_zookeeper_open(&options, error);
    return keeper ? skep_zookeeper_read_children(keeper, path, error) : NULL;
}

GArray *skep_discover_servers(const SkepTarget *target, GError **error) {
    g_autofree char *path =
        skep_discovery_path(target->zookeeper_namespace ? target->zookeeper_namespace : DEFAULT_NAMESPACE);
    g_autoptr(GPtrArray) nodes = read_nodes(target, path, error);
    g_autoptr(GArray) servers = g_array_new(FALSE, FALSE, sizeof(SkepTarget));
    g_array_set_clear_func(servers, (GDestroyNotify)skep_target_clear);
    for (guint i = 0; nodes && i < nodes->len; i++) {
        SkepTarget server;
        skep_target_copy(target, &server);
        if (apply_node(&server, nodes->pdata[i]))
            g_array_insert_val(servers, (guint)g_random_int_range(0, (int32_t)servers->len + 1), server);
        else
            skep_target_clear(&server);
    }
    if (servers->len)
        return g_steal_pointer(&servers);
    if (nodes)
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "No server is registered under %s", path);
    g_prefix_error(error, "ZooKeeper at %s: ", skep_target_host(target));
    return NULL;
}
