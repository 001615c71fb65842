/* The node has the name and the settings that HiveServer2 4.1 gives its own. */
#include "server/registration.h"

#include "client/discovery.h"
#include "client/zookeeper.h"
#include "server/port.h"

#define DISCOVERY_KEY "hive.server2.support.dynamic.service.discovery"
#define QUORUM_KEY "hive.zookeeper.quorum"
#define HOST_KEY "hive.server2.thrift.bind.host"
#define PRINCIPAL_KEY "hive.server2.authentication.kerberos.principal"

struct SkepRegistration {
    const SkepConf *conf;
    SkepZooKeeperOptions options;
    char *folder, *prefix, *data; /* NULL without discovery */
    GThread *thread;
    _Atomic SkepRegistrationState state;
    GError *failure;
};

/* Settings */

static bool refuse(const SkepConf *conf, const char *key, const char *feature, GError **error) {
    return !skep_conf_bool(conf, key) ||
           skep_fail(error, SKEP_ERROR_UNSUPPORTED, "%s is not supported: with discovery, %s must be false",
                     feature, key);
}

static bool check_features(const SkepConf *conf, const SkepDoor *door, GError **error) {
    if (!refuse(conf, "hive.server2.active.passive.ha.enable", "Active/passive failover", error) ||
        !refuse(conf, "hive.zookeeper.ssl.client.enable", "TLS to ZooKeeper", error))
        return false;
    return !door->keytab ||
           (refuse(conf, "hive.zookeeper.kerberos.enabled", "SASL to ZooKeeper", error) &&
            (*skep_conf_text(conf, PRINCIPAL_KEY) ||
             skep_fail(error, SKEP_ERROR_SEMANTIC, "With discovery, Kerberos needs " PRINCIPAL_KEY)));
}

static bool is_on_loopback(GNetworkAddress *member) {
    g_autoptr(GSocketAddress) address = skep_port_resolve(g_network_address_get_hostname(member), "0", NULL);
    return address &&
           g_inet_address_get_is_loopback(g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(address)));
}

/* A client that read a loopback address on another machine would connect to that machine. */
static bool check_quorum(const SkepZooKeeperOptions *options, bool listens_on_loopback, GError **error) {
    g_autoptr(GPtrArray) members =
        skep_zookeeper_parse_quorum(options->quorum, options->default_port, NULL, error);
    if (!members) {
        g_prefix_error(error, "Discovery needs " QUORUM_KEY ": ");
        return false;
    }
    for (guint i = 0; listens_on_loopback && i < members->len; i++)
        if (!is_on_loopback(members->pdata[i]))
            return skep_fail(
                error, SKEP_ERROR_SEMANTIC,
                "The server listens on loopback, where the clients of the ZooKeeper at %s cannot "
                "reach it: set " HOST_KEY ", or set " DISCOVERY_KEY "=false",
                g_network_address_get_hostname(members->pdata[i]));
    return true;
}

/* The node */

static void publish(GPtrArray *pairs, const char *key, const char *value) {
    g_ptr_array_add(pairs, g_strconcat(key, "=", value, NULL));
}

static void publish_setting(GPtrArray *pairs, const SkepConf *conf, const char *key) {
    publish(pairs, key, skep_conf_choice(conf, key));
}

static void publish_port(GPtrArray *pairs, const char *key, GSocket *port) {
    g_ptr_array_add(pairs, g_strdup_printf("%s=%d", key, skep_port_number(port)));
}

/* In Hive's words, to which a password file is CUSTOM. */
static char *name_logins(const SkepConf *conf, const SkepDoor *door) {
    GString *names = g_string_ascii_up(g_string_new(skep_conf_text(conf, "hive.server2.authentication")));
    g_string_replace(names, " ", "", 0);
    g_string_replace(names, "AUTO", door->needs_login ? "PASSWORD" : "NONE", 0);
    g_string_replace(names, "PASSWORD", "CUSTOM", 0);
    return g_string_free(names, FALSE);
}

static char *describe(const SkepConf *conf, const SkepDoor *door, const SkepListener *listener,
                      const char *host, const char *authority, GError **error) {
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *logins = name_logins(conf, door);
    publish(pairs, "hive.server2.instance.uri", authority);
    publish(pairs, "hive.server2.authentication", logins);
    publish_setting(pairs, conf, "hive.server2.transport.mode");
    publish(pairs, HOST_KEY, host);
    if (skep_listener_port(listener, true)) {
        publish_port(pairs, "hive.server2.thrift.http.port", skep_listener_port(listener, true));
        publish(pairs, "hive.server2.thrift.http.path", door->http_path);
    }
    if (skep_listener_port(listener, false)) {
        publish_port(pairs, "hive.server2.thrift.port", skep_listener_port(listener, false));
        publish_setting(pairs, conf, "hive.server2.thrift.sasl.qop");
    }
    publish(pairs, "hive.server2.use.SSL", door->tls ? "true" : "false");
    if (door->keytab)
        publish(pairs, PRINCIPAL_KEY, skep_conf_text(conf, PRINCIPAL_KEY));
    for (guint i = 0; i < pairs->len; i++)
        if (strchr(pairs->pdata[i], ';')) {
            skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS,
                           "Cannot publish %s in ZooKeeper: a semicolon ends a value there",
                           (char *)pairs->pdata[i]);
            return NULL;
        }
    g_ptr_array_add(pairs, NULL);
    return g_strjoinv(";", (char **)pairs->pdata);
}

static bool prepare(SkepRegistration *registration, const SkepGate *gate, const SkepListener *listener,
                    GError **error) {
    const SkepConf *conf = registration->conf;
    GSocket *port = skep_listener_port(listener, !skep_listener_port(listener, false));
    g_autoptr(GSocketAddress) bound = g_socket_get_local_address(port, NULL);
    GInetAddress *address = g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(bound));
    if (!check_features(conf, skep_gate_door(gate), error) ||
        !check_quorum(&registration->options, g_inet_address_get_is_loopback(address), error))
        return false;
    const char *host =
        g_inet_address_get_is_any(address) ? skep_gate_host_name(gate) : skep_conf_text(conf, HOST_KEY);
    g_autofree char *authority =
        g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, skep_port_number(port));
    registration->folder = skep_discovery_path(skep_conf_text(conf, "hive.server2.zookeeper.namespace"));
    if (g_str_equal(registration->folder, "/"))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "Discovery needs hive.server2.zookeeper.namespace");
    registration->prefix = g_strdup_printf(
        "%s/serverUri=%s;version=" SKEP_VERSION ";sequence=", registration->folder, authority);
    registration->data = skep_conf_bool(conf, "hive.server2.zookeeper.publish.configs")
                             ? describe(conf, skep_gate_door(gate), listener, host, authority, error)
                             : g_strdup(authority);
    return registration->data != NULL;
}

SkepRegistration *skep_registration_new(const SkepConf *conf, const SkepGate *gate,
                                        const SkepListener *listener, GError **error) {
    g_autoptr(SkepRegistration) registration = g_new0(SkepRegistration, 1);
    registration->conf = conf;
    registration->options = (SkepZooKeeperOptions){
        .quorum = skep_conf_text(conf, QUORUM_KEY),
        .default_port = (uint16_t)skep_conf_int(conf, "hive.zookeeper.client.port"),
        .session_millis = (int)skep_conf_millis(conf, "hive.zookeeper.session.timeout"),
        .connect_millis = skep_conf_millis(conf, "hive.zookeeper.connection.timeout"),
        .stop = g_cancellable_new(),
    };
    if (!skep_conf_bool(conf, DISCOVERY_KEY))
        registration->state = SKEP_REGISTRATION_SETTLED;
    else if (!prepare(registration, gate, listener, error))
        return NULL; // NOLINT(clang-analyzer-unix.Malloc): it does not see what g_autoptr frees
    return g_steal_pointer(&registration);
}

/* The thread */

static void announce(SkepRegistration *registration, SkepRegistrationState state) {
    registration->state = state;
    g_main_context_wakeup(NULL);
}

/* One session, from its start to its loss or to the node's deletion, for which it returns true. */
static bool stay_listed(SkepRegistration *registration, bool *has_joined, GError **error) {
    g_autoptr(SkepZooKeeper) keeper = skep_zookeeper_open(&registration->options, error);
    if (!keeper || !skep_zookeeper_make_path(keeper, registration->folder, error))
        return false;
    g_autofree char *path =
        skep_zookeeper_add_ephemeral(keeper, registration->prefix, registration->data, error);
    if (!path)
        return false;
    g_printerr("skep: registered in ZooKeeper as %s\n", path);
    *has_joined = true;
    announce(registration, SKEP_REGISTRATION_SETTLED);
    return skep_zookeeper_await_deletion(keeper, path, error);
}

static void rest(const SkepRegistration *registration) {
    GPollFD stop = {.fd = -1};
    g_cancellable_make_pollfd(registration->options.stop, &stop);
    g_poll(&stop, 1, (int)skep_conf_millis(registration->conf, "hive.zookeeper.connection.basesleeptime"));
    g_cancellable_release_fd(registration->options.stop);
}

/* A server that cannot join does not start. One that has joined never gives up. */
static void *keep(void *data) {
    SkepRegistration *registration = data;
    int64_t n_retries = skep_conf_int(registration->conf, "hive.zookeeper.connection.max.retries");
    g_autofree char *last_complaint = NULL;
    for (; !g_cancellable_is_cancelled(registration->options.stop); rest(registration)) {
        g_autoptr(GError) error = NULL;
        bool has_joined = false;
        if (stay_listed(registration, &has_joined, &error)) {
            g_printerr("skep: its node in ZooKeeper was deleted, so it stops when its last session ends\n");
            announce(registration, SKEP_REGISTRATION_DELETED);
            break;
        }
        if (g_cancellable_is_cancelled(registration->options.stop))
            break;
        g_prefix_error(&error, "ZooKeeper at %s: ", registration->options.quorum);
        if (registration->state == SKEP_REGISTRATION_JOINING &&
            (n_retries-- == 0 || !g_error_matches(error, SKEP_ERROR, SKEP_ERROR_IO))) {
            registration->failure = g_steal_pointer(&error);
            announce(registration, SKEP_REGISTRATION_FAILED);
            break;
        }
        if (has_joined || g_strcmp0(error->message, last_complaint) != 0)
            g_printerr("skep: %s; trying again\n", error->message);
        g_free(last_complaint);
        last_complaint = g_strdup(error->message);
    }
    return NULL;
}

void skep_registration_start(SkepRegistration *registration) {
    if (registration->data)
        registration->thread = g_thread_new("zookeeper", keep, registration);
}

SkepRegistrationState skep_registration_state(const SkepRegistration *registration) {
    return registration->state;
}

bool skep_registration_leave(SkepRegistration *registration, GError **error) {
    g_cancellable_cancel(registration->options.stop);
    if (registration->thread)
        g_thread_join(g_steal_pointer(&registration->thread));
    if (!registration->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&registration->failure));
    return false;
}

void skep_registration_free(SkepRegistration *registration) {
    skep_registration_leave(registration, NULL);
    g_object_unref(registration->options.stop);
    g_free(registration->folder);
    g_free(registration->prefix);
    g_free(registration->data);
    g_free(registration);
}
