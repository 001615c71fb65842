/* Binds, accepts, and decides who is served before a byte of theirs is read. */
#include "server/listener.h"

#include "server/auth/peer.h"
#include "server/service/handler.h"

#include <errno.h>
#include <glib-unix.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#define OPEN_TO_ANYONE_KEY "skep.server.insecure.allow.anyone"
/* Refusals have threads of their own, so that strangers cannot use up the connections. */
#define MAX_REFUSALS 32
#define LAST_ANSWER_MICROS (2 * G_TIME_SPAN_SECOND)

struct SkepListener {
    const SkepConf *conf;
    GSocket *socket;
    char *url;
    SkepService *service;
    guint source;
    uint64_t n_accepted;
    SkepThreads served, refused;
    GMutex lock;
    GHashTable *connections; /* the set of those that have a thread */
};

typedef struct {
    SkepListener *listener;
    int socket;
    uint64_t number;
    GError *refusal;
} Connection;

/* Prefers IPv4, which is what clients try for a name such as localhost. */
static GSocketAddress *resolve(const char *host, const char *port, GError **error) {
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "%s", gai_strerror(status));
        return NULL;
    }
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    GSocketAddress *address = g_socket_address_new_from_native(chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return address;
}

static GSocket *listen_at(GSocketAddress *address, const SkepConf *conf, GError **error) {
    GInetAddress *host = g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(address));
    if (!g_inet_address_get_is_loopback(host) && !skep_conf_bool(conf, OPEN_TO_ANYONE_KEY)) {
        skep_set_error(
            error, SKEP_ERROR_DENIED, SKEP_NO_POS,
            "it is not a loopback address, and anyone who reached it could read and write files as this "
            "user; to allow that, set " OPEN_TO_ANYONE_KEY "=true");
        return NULL;
    }
    g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address), G_SOCKET_TYPE_STREAM,
                                             G_SOCKET_PROTOCOL_TCP, error);
    if (!socket)
        return NULL;
    g_socket_set_listen_backlog(socket, SOMAXCONN);
    /* Accepted sockets inherit these options. */
    g_socket_set_keepalive(socket, TRUE);
    if (!g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1, error) ||
        !g_socket_bind(socket, address, TRUE, error) || !g_socket_listen(socket, error))
        return NULL;
    return g_steal_pointer(&socket);
}

SkepListener *skep_listener_new(const SkepConf *conf, GError **error) {
    const char *host = skep_conf_text(conf, "hive.server2.thrift.bind.host");
    g_autofree char *port = g_strdup_printf("%d", (int)skep_conf_int(conf, "hive.server2.thrift.port"));
    g_autoptr(GSocketAddress) address = resolve(host, port, error);
    g_autoptr(GSocket) socket = address ? listen_at(address, conf, error) : NULL;
    g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;
    if (!bound) {
        g_prefix_error(error, "Cannot listen on %s, port %s: ", host, port);
        return NULL;
    }
    SkepListener *listener = g_new0(SkepListener, 1);
    listener->conf = conf;
    listener->socket = g_steal_pointer(&socket);
    g_autofree char *authority = g_socket_connectable_to_string(G_SOCKET_CONNECTABLE(bound));
    listener->url = g_strdup_printf("jdbc:hive2://%s/default", authority);
    skep_threads_init(&listener->served);
    skep_threads_init(&listener->refused);
    g_mutex_init(&listener->lock);
    listener->connections = g_hash_table_new(NULL, NULL);
    return listener;
}

void skep_listener_free(SkepListener *listener) {
    skep_listener_stop(listener);
    g_hash_table_unref(listener->connections);
    g_mutex_clear(&listener->lock);
    skep_threads_clear(&listener->refused);
    skep_threads_clear(&listener->served);
    g_free(listener->url);
    g_object_unref(listener->socket);
    g_free(listener);
}

const char *skep_listener_url(const SkepListener *listener) {
    return listener->url;
}

static void end_connection(Connection *connection) {
    g_mutex_lock(&connection->listener->lock);
    g_hash_table_remove(connection->listener->connections, connection);
    g_mutex_unlock(&connection->listener->lock);
    close(connection->socket);
    g_clear_error(&connection->refusal);
    g_free(connection);
}

static gboolean disconnect(int socket G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *data) {
    const SkepLink *link = data;
    skep_service_disconnect(link->service, link->connection);
    return G_SOURCE_REMOVE;
}

/* A connection's own thread does not read while it runs a synchronous statement. So the main loop watches for
 * the client to go, and cancels what no one waits for any more. */
static GSource *watch_for_hang_up(int socket, const SkepLink *link) {
    GSource *watch = g_unix_fd_source_new(socket, (GIOCondition)POLLRDHUP);
    g_source_set_callback(watch, G_SOURCE_FUNC(disconnect), g_memdup2(link, sizeof *link), g_free);
    g_source_attach(watch, NULL);
    return watch;
}

static void serve(void *data) {
    Connection *connection = data;
    const SkepListener *listener = connection->listener;
    SkepLink link = {listener->service, connection->number};
    g_autoptr(GSource) watch = watch_for_hang_up(connection->socket, &link);
    g_autoptr(GError) error = NULL;
    if (!skep_conversation_serve(connection->socket,
                                 skep_conf_bytes(listener->conf, "hive.server2.thrift.max.message.size"),
                                 skep_handler_new, &link, &error) &&
        !g_error_matches(error, SKEP_ERROR, SKEP_ERROR_IO))
        g_printerr("skep: dropped a connection: %s\n", error->message);
    g_source_destroy(watch);
    skep_service_disconnect(link.service, link.connection);
    end_connection(connection);
}

static void refuse(void *data) {
    Connection *connection = data;
    skep_conversation_refuse(connection->socket, connection->refusal->message);
    end_connection(connection);
}

static bool admit(const SkepListener *listener, int socket, GError **error) {
    uid_t owner = 0;
    return skep_conf_bool(listener->conf, OPEN_TO_ANYONE_KEY) ||
           (skep_peer_owner(socket, &owner, error) && skep_peer_admit(owner, error));
}

static gboolean accept_connection(int listening, GIOCondition condition G_GNUC_UNUSED, void *data) {
    SkepListener *listener = data;
    int socket = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0) {
        /* The client stays in the queue until a descriptor is free, and would keep this loop spinning. */
        if (errno == EMFILE || errno == ENFILE)
            g_usleep(10 * G_TIME_SPAN_MILLISECOND);
        return G_SOURCE_CONTINUE;
    }
    Connection *connection =
        g_memdup2(&(Connection){.listener = listener, .socket = socket, .number = ++listener->n_accepted},
                  sizeof(Connection));
    g_mutex_lock(&listener->lock);
    g_hash_table_add(listener->connections, connection);
    g_mutex_unlock(&listener->lock);

    size_t limit = (size_t)skep_conf_int(listener->conf, "hive.server2.thrift.max.worker.threads");
    if (admit(listener, socket, &connection->refusal) &&
        skep_threads_start(&listener->served, limit, "connections (hive.server2.thrift.max.worker.threads)",
                           serve, connection, &connection->refusal))
        return G_SOURCE_CONTINUE;
    if (!skep_threads_start(&listener->refused, MAX_REFUSALS, "refusals", refuse, connection, NULL))
        end_connection(connection);
    return G_SOURCE_CONTINUE;
}

void skep_listener_start(SkepListener *listener, SkepService *service) {
    listener->service = service;
    listener->source = g_unix_fd_add(g_socket_get_fd(listener->socket), G_IO_IN, accept_connection, listener);
}

static void shut_connections(SkepListener *listener, int how, int64_t deadline) {
    g_mutex_lock(&listener->lock);
    g_autoptr(GList) connections = g_hash_table_get_keys(listener->connections);
    for (const GList *connection = connections; connection; connection = connection->next)
        shutdown(((const Connection *)connection->data)->socket, how);
    g_mutex_unlock(&listener->lock);
    skep_threads_wait(&listener->served, deadline);
    skep_threads_wait(&listener->refused, deadline);
}

void skep_listener_stop(SkepListener *listener) {
    g_clear_handle_id(&listener->source, g_source_remove);
    g_socket_close(listener->socket, NULL);
    shut_connections(listener, SHUT_RD, g_get_monotonic_time() + LAST_ANSWER_MICROS);
    shut_connections(listener, SHUT_RDWR, INT64_MAX);
}
