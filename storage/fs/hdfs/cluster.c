/* An hdfs: location names a name service or a NameNode's RPC address, and either must be turned into web
 * addresses. */
#include "storage/fs/hdfs/cluster.h"

#include "storage/fs/driver.h"

#include <gio/gio.h>

#define RPC_KEY "dfs.namenode.rpc-address"
#define CLIENT_KEY "dfs.http.client."
enum { RPC_PORT = 8020, HTTP_PORT = 9870, HTTPS_PORT = 9871 };
enum { LONE_RETRIES = 3, MAX_REMEMBERED = 16384 };

static GMutex clusters_lock;
static GHashTable *clusters; /* by root */

/* Addresses */

typedef struct {
    char *host; /* NULL if the text is no address */
    uint16_t port;
} Address;

static void clear_address(Address *address) {
    g_free(address->host);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, clear_address)

static Address parse_address(const char *text, uint16_t default_port) {
    bool is_plain = text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-:[]")];
    g_autoptr(GSocketConnectable) parsed =
        is_plain && *text ? g_network_address_parse(text, default_port, NULL) : NULL;
    const char *host = parsed ? g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed)) : "";
    if (!*host)
        return (Address){.port = default_port};
    return (Address){g_ascii_strdown(host, -1), g_network_address_get_port(G_NETWORK_ADDRESS(parsed))};
}

static bool is_same_rpc_address(const char *first, const char *second) {
    g_auto(Address) a = parse_address(first, RPC_PORT), b = parse_address(second, RPC_PORT);
    return a.host && g_strcmp0(a.host, b.host) == 0 && a.port == b.port;
}

/* That of fs.defaultFS, if it has this scheme. */
static char *default_authority(const char *scheme) {
    const char *given = skep_fs_setting("fs.defaultFS");
    given = given ? given : skep_fs_setting("fs.default.name");
    if (!given || skep_fs_is_local(given) || g_strcmp0(g_uri_peek_scheme(given), scheme) != 0)
        return NULL;
    const char *start = strstr(given, "://") + strlen("://");
    return g_strndup(start, strcspn(start, "/"));
}

/* One file system must have one root, or its locks and moves would not meet. */
char *skep_hdfs_root(const char *scheme, const char *authority, GError **error) {
    g_autofree char *usual = default_authority(scheme);
    if (usual && (!*authority || is_same_rpc_address(authority, usual)))
        authority = usual;
    g_auto(Address) address = parse_address(authority, 0);
    if (address.host)
        return g_strconcat(scheme, "://", authority, NULL);
    if (*authority)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "'%s' is neither a name service nor a NameNode's address", authority);
    else
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                       "A location in %s: must name a NameNode, unless fs.defaultFS does", scheme);
    return NULL;
}

/* `web` may be NULL, or bound to all of the machine's addresses: then the host is that of `other`. */
static void add_name_node(SkepHdfsCluster *cluster, bool is_secure, const char *web, const char *other,
                          bool is_elsewhere) {
    g_auto(Address) address = parse_address(web, is_secure ? HTTPS_PORT : HTTP_PORT),
                    rpc = parse_address(other, 0);
    bool has_host = !is_elsewhere && address.host && !g_str_equal(address.host, "0.0.0.0") &&
                    !g_str_equal(address.host, "::");
    const char *host = has_host ? address.host : rpc.host;
    if (!host)
        return;
    SkepNameNode node = {g_strdup(host), g_uri_join(G_URI_FLAGS_NONE, is_secure ? "https" : "http", NULL,
                                                    host, address.port, "", NULL, NULL)};
    g_array_append_val(cluster->name_nodes, node);
}

/* `suffix` ends the keys of one NameNode, as ".service.id" does. */
static void add_configured(SkepHdfsCluster *cluster, bool is_secure, const char *suffix) {
    add_name_node(cluster, is_secure,
                  skep_fs_setting("dfs.namenode.http%s-address%s", is_secure ? "s" : "", suffix),
                  skep_fs_setting(RPC_KEY "%s", suffix), false);
}

static void add_name_service(SkepHdfsCluster *cluster, bool is_secure, const char *name) {
    const char *list = skep_fs_setting("dfs.ha.namenodes.%s", name);
    g_auto(GStrv) ids = g_strsplit(list ? list : " ", ",", -1);
    for (char **id = ids; *id; id++) {
        g_autofree char *suffix = g_strconcat(".", name, list ? "." : "", g_strstrip(*id), NULL);
        add_configured(cluster, is_secure, suffix);
    }
}

static void add_by_rpc_address(SkepHdfsCluster *cluster, bool is_secure, const char *authority) {
    const char *key;
    json_t *value;
    json_object_foreach(cluster->settings, key, value) {
        if (!cluster->name_nodes->len && g_str_has_prefix(key, RPC_KEY) &&
            is_same_rpc_address(json_string_value(value), authority))
            add_configured(cluster, is_secure, key + strlen(RPC_KEY));
    }
    /* Another cluster's NameNode is taken to have the same web port as this one's. */
    g_autofree char *usual = default_authority("hdfs");
    if (!cluster->name_nodes->len)
        add_name_node(cluster, is_secure,
                      skep_fs_setting("dfs.namenode.http%s-address", is_secure ? "s" : ""), authority,
                      !is_same_rpc_address(authority, usual));
}

/* Clusters */

static bool is_set_to(const char *key, const char *value) {
    const char *given = skep_fs_setting("%s", key);
    return given && g_ascii_strcasecmp(given, value) == 0;
}

static uint32_t client_number(const char *name, uint32_t usual) {
    const char *given = skep_fs_setting(CLIENT_KEY "%s", name);
    guint64 number;
    return given && g_ascii_string_to_unsigned(given, 10, 0, INT32_MAX, &number, NULL) ? (uint32_t)number
                                                                                       : usual;
}

static void clear_name_node(void *data) {
    SkepNameNode *node = data;
    g_free(node->host);
    g_free(node->origin);
}

static SkepHdfsCluster *cluster_new(const char *root) {
    SkepHdfsCluster *cluster = g_new(SkepHdfsCluster, 1);
    *cluster = (SkepHdfsCluster){.settings = json_incref(skep_fs_settings()),
                                 .name_nodes = g_array_new(FALSE, FALSE, sizeof(SkepNameNode)),
                                 .is_kerberized = is_set_to("hadoop.security.authentication", "kerberos"),
                                 .max_failovers = client_number("failover.max.attempts", 15),
                                 .max_retries = client_number("retry.max.attempts", 10),
                                 .base_millis = client_number("failover.sleep.base.millis", 500),
                                 .max_millis = client_number("failover.sleep.max.millis", 15000),
                                 .memory = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_array_set_clear_func(cluster->name_nodes, clear_name_node);
    const char *authority = strstr(root, "://") + strlen("://");
    bool is_rpc = g_str_has_prefix(root, "hdfs:");
    bool is_secure =
        is_rpc ? is_set_to("dfs.http.policy", "HTTPS_ONLY") : g_str_has_prefix(root, "swebhdfs:");
    add_name_service(cluster, is_secure, authority);
    if (!cluster->name_nodes->len && is_rpc)
        add_by_rpc_address(cluster, is_secure, authority);
    else if (!cluster->name_nodes->len)
        add_name_node(cluster, is_secure, authority, authority, false);
    /* With nowhere to fail over to, a wrong address should not take minutes to report. */
    if (cluster->name_nodes->len < 2 && !is_set_to(CLIENT_KEY "retry.policy.enabled", "true"))
        cluster->max_failovers = cluster->max_retries = MIN(cluster->max_retries, LONE_RETRIES);
    return cluster;
}

static void cluster_free(void *data) {
    SkepHdfsCluster *cluster = data;
    json_decref(cluster->settings);
    g_array_unref(cluster->name_nodes);
    g_hash_table_unref(cluster->memory);
    g_free(cluster->token);
    g_free(cluster);
}

SkepHdfsCluster *skep_hdfs_cluster(const char *path) {
    g_autofree char *root = g_strndup(path, skep_fs_root_length(path));
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&clusters_lock);
    if (!clusters)
        clusters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, cluster_free);
    SkepHdfsCluster *cluster = g_hash_table_lookup(clusters, root);
    if (!cluster || cluster->settings != skep_fs_settings()) {
        cluster = cluster_new(root);
        g_hash_table_replace(clusters, g_steal_pointer(&root), cluster);
    }
    return cluster;
}

/* Memory */

typedef struct {
    int64_t micros;
    char value[];
} Fact;

void skep_hdfs_remember(SkepHdfsCluster *cluster, const char *key, const char *value) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cluster->memory_lock);
    if (g_hash_table_size(cluster->memory) >= MAX_REMEMBERED)
        g_hash_table_remove_all(cluster->memory);
    if (!value) {
        g_hash_table_remove(cluster->memory, key);
        return;
    }
    size_t n_bytes = strlen(value) + 1;
    Fact *fact = g_malloc(sizeof *fact + n_bytes);
    fact->micros = g_get_monotonic_time();
    memcpy(fact->value, value, n_bytes);
    g_hash_table_replace(cluster->memory, g_strdup(key), fact);
}

char *skep_hdfs_recall(SkepHdfsCluster *cluster, const char *key, GTimeSpan max_age) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cluster->memory_lock);
    const Fact *fact = g_hash_table_lookup(cluster->memory, key);
    return fact && g_get_monotonic_time() - fact->micros <= max_age ? g_strdup(fact->value) : NULL;
}
