/* Accepts, decides who is served before a byte of theirs is read, and ends connections that overstay. */
#include "server/listener.h"

#include "common/hold.h"
#include "server/auth/peer.h"
#include "server/port.h"
#include "server/service/handler.h"
#include "server/web/console.h"
#include "thrift/conversation.h"

#include <errno.h>
#include <glib-unix.h>
#include <netdb.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Refusals have threads of their own, so that strangers cannot use up the connections. */
#define MAX_REFUSALS 64
#define MAX_LOGINS_PER_ADDRESS 512
#define LAST_WORD_SECONDS 1
#define REFUSAL_SECONDS 2
#define LAST_ANSWER_MICROS (2 * G_TIME_SPAN_SECOND)

#define CONSOLE_KEY "hive.server2.webui.port"

enum { BINARY_PORT, HTTP_PORT, CONSOLE_PORT, N_PORTS };
enum { HANG_UP_SOURCE = N_PORTS, DEADLINE_SOURCE, N_SOURCES };

struct SkepListener {
    const SkepConf *conf;
    const SkepDoor *door;
    GSocket *ports[N_PORTS];
    GSocket *console; /* one of those, or NULL */
    char *url, *console_url;
    SkepService *service;
    guint sources[N_SOURCES];
    int hang_ups; /* one epoll set, so that idle connections cost the main loop nothing */
    uint64_t n_accepted;
    SkepThreads served, refused;
    GMutex lock;
    GHashTable *connections; /* those that have a thread, by number */
};

typedef struct {
    SkepListener *listener;
    SkepVisit visit;
    SkepLink link;
    GError *refusal;
    char address[NI_MAXHOST], local_address[NI_MAXHOST];
} Connection;

static char *make_url(const SkepListener *listener) {
    bool is_http = !listener->ports[BINARY_PORT];
    g_autofree char *authority = skep_port_authority(listener->ports[is_http ? HTTP_PORT : BINARY_PORT]);
    return g_strconcat("jdbc:hive2://", authority, "/default", listener->door->tls ? ";ssl=true" : "",
                       is_http ? ";transportMode=http;httpPath=" : NULL, listener->door->http_path, NULL);
}

static int64_t default_console_port(void) {
    return g_ascii_strtoll(skep_setting_find(CONSOLE_KEY)->fallback, NULL, 10);
}

/* Whoever finds the console's default port taken may not know that anything has it. */
static GSocket *open_service_port(const SkepConf *conf, const SkepGate *gate, const char *key,
                                  GError **error) {
    g_autoptr(GError) cause = NULL;
    GSocket *port = skep_port_open(conf, gate, key, &cause);
    if (g_error_matches(cause, G_IO_ERROR, G_IO_ERROR_ADDRESS_IN_USE) &&
        skep_conf_int(conf, key) == default_console_port())
        skep_set_error(
            error, SKEP_ERROR_IO, SKEP_NO_POS,
            "%s. A skep that was given no port has its console there; with --port, it takes no second one",
            cause->message);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return port;
}

/* A port that nobody asked for must not be in the way of another server. So the console takes its default
 * only beside the default port, and only if it is free; otherwise it shares the server's own. */
static bool place_console(SkepListener *listener, const SkepGate *gate, bool has_chosen_port,
                          GError **error) {
    int64_t wanted = skep_conf_int(listener->conf, CONSOLE_KEY);
    bool is_asked_for = skep_conf_is_set(listener->conf, CONSOLE_KEY);
    /* A site's file may spell out the default, for a Hive that runs beside this server. */
    bool is_needed = wanted != default_console_port();
    if (wanted <= 0)
        return true;
    for (size_t i = 0; i < CONSOLE_PORT; i++)
        if (listener->ports[i] && skep_port_number(listener->ports[i]) == wanted)
            listener->console = listener->ports[i];
    if (!listener->console && (is_asked_for || !has_chosen_port))
        listener->console = listener->ports[CONSOLE_PORT] =
            skep_port_open(listener->conf, gate, CONSOLE_KEY, is_needed ? error : NULL);
    if (!listener->console && is_needed) {
        g_prefix_error(error, CONSOLE_KEY ": ");
        return false;
    }
    if (!listener->console)
        listener->console = listener->ports[listener->ports[BINARY_PORT] ? BINARY_PORT : HTTP_PORT];
    g_autofree char *authority = skep_port_authority(listener->console);
    listener->console_url = g_strconcat(listener->door->tls ? "https://" : "http://", authority, "/", NULL);
    return true;
}

SkepListener *skep_listener_new(const SkepConf *conf, const SkepGate *gate, GError **error) {
    static const struct {
        const char *key, *unless_mode;
    } ports[] = {[BINARY_PORT] = {"hive.server2.thrift.port", "http"},
                 [HTTP_PORT] = {"hive.server2.thrift.http.port", "binary"}};
    g_autoptr(SkepListener) listener = g_new(SkepListener, 1);
    *listener = (SkepListener){.conf = conf,
                               .door = skep_gate_door(gate),
                               .connections = g_hash_table_new(g_int64_hash, g_int64_equal)};
    skep_holds_set_limit(skep_conf_bytes(conf, "skep.server.request.memory"));
    skep_threads_init(&listener->served);
    skep_threads_init(&listener->refused);
    g_mutex_init(&listener->lock);
    if ((listener->hang_ups = epoll_create1(EPOLL_CLOEXEC)) < 0) {
        skep_fail_errno(error, "Cannot watch connections");
        return NULL;
    }
    bool has_chosen_port = false;
    for (size_t i = 0; i < G_N_ELEMENTS(ports); i++) {
        if (g_str_equal(skep_conf_choice(conf, "hive.server2.transport.mode"), ports[i].unless_mode))
            continue;
        if (!(listener->ports[i] = open_service_port(conf, gate, ports[i].key, error)))
            return NULL;
        has_chosen_port |= skep_conf_is_set(conf, ports[i].key);
    }
    if (!place_console(listener, gate, has_chosen_port, error))
        return NULL;
    listener->url = make_url(listener);
    return g_steal_pointer(&listener);
}

void skep_listener_free(SkepListener *listener) {
    skep_listener_stop(listener);
    g_hash_table_unref(listener->connections);
    g_mutex_clear(&listener->lock);
    skep_threads_clear(&listener->refused);
    skep_threads_clear(&listener->served);
    if (listener->hang_ups >= 0)
        close(listener->hang_ups);
    g_free(listener->url);
    g_free(listener->console_url);
    g_free(listener);
}

const char *skep_listener_url(const SkepListener *listener) {
    return listener->url;
}

const char *skep_listener_console_url(const SkepListener *listener) {
    return listener->console_url;
}

GSocket *skep_listener_port(const SkepListener *listener, bool is_http) {
    return listener->ports[is_http ? HTTP_PORT : BINARY_PORT];
}

/* One connection */

static void end_connection(Connection *connection) {
    g_mutex_lock(&connection->listener->lock);
    g_hash_table_remove(connection->listener->connections, &connection->link.connection);
    g_mutex_unlock(&connection->listener->lock);
    close(connection->visit.socket);
    g_object_unref(connection->link.gone);
    g_clear_error(&connection->refusal);
    g_free(connection);
}

static void serve(void *data) {
    Connection *connection = data;
    g_autoptr(GError) error = NULL;
    if (!skep_conversation_serve(&connection->visit, &error) && !connection->refusal &&
        !g_error_matches(error, SKEP_ERROR, SKEP_ERROR_IO))
        g_printerr("skep: dropped a connection from %s: %s\n", connection->address, error->message);
    if (connection->visit.has_logged_in)
        skep_service_disconnect(connection->link.service, connection->link.connection);
    end_connection(connection);
}

/* A connection's own thread does not read while it is in a call. So the main loop watches for the client to
 * go, and cancels what no one waits for any more. */
static gboolean note_hang_up(int hang_ups, GIOCondition condition G_GNUC_UNUSED, void *data) {
    SkepListener *listener = data;
    struct epoll_event event;
    if (epoll_wait(hang_ups, &event, 1, 0) != 1)
        return G_SOURCE_CONTINUE;
    uint64_t number = event.data.u64;
    g_mutex_lock(&listener->lock);
    const Connection *connection = g_hash_table_lookup(listener->connections, &number);
    g_autoptr(GCancellable) gone = connection ? g_object_ref(connection->link.gone) : NULL;
    g_mutex_unlock(&listener->lock);
    if (gone) {
        g_cancellable_cancel(gone);
        skep_service_disconnect(listener->service, number);
    }
    return G_SOURCE_CONTINUE;
}

static void shut_if_late(void *number G_GNUC_UNUSED, void *value, void *now) {
    SkepVisit *visit = &((Connection *)value)->visit;
    int64_t deadline = visit->deadline;
    if (!deadline || deadline >= *(int64_t *)now)
        return;
    /* At first it may still tell its client why. */
    bool was_late = atomic_exchange(&visit->is_late, true);
    skep_visit_allow(visit, LAST_WORD_SECONDS);
    shutdown(visit->socket, was_late ? SHUT_RDWR : SHUT_RD);
}

static gboolean enforce_deadlines(void *data) {
    SkepListener *listener = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&listener->lock);
    g_hash_table_foreach(listener->connections, shut_if_late, &(int64_t){g_get_monotonic_time()});
    return G_SOURCE_CONTINUE;
}

/* Accepting */

/* An IPv4 client of an IPv6 socket is named as IPv4. */
static void name_end(int socket, int (*get_name)(int, __SOCKADDR_ARG, socklen_t *), char *out) {
    static const char mapped[] = "::ffff:";
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    char name[NI_MAXHOST] = "";
    if (get_name(socket, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, name, sizeof name, NULL, 0, NI_NUMERICHOST);
    g_strlcpy(out, name + (g_str_has_prefix(name, mapped) && strchr(name, '.') ? strlen(mapped) : 0),
              NI_MAXHOST);
}

static Connection *add_connection(SkepListener *listener, int socket) {
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .listener = listener,
        .visit = {.door = listener->door,
                  .socket = socket,
                  .address = connection->address,
                  .local_address = connection->local_address,
                  .make_handler = skep_handler_new,
                  .data = &connection->link},
        .link = {listener->service, ++listener->n_accepted, connection->address, g_cancellable_new()}};
    name_end(socket, getpeername, connection->address);
    name_end(socket, getsockname, connection->local_address);
    skep_visit_allow(&connection->visit, SKEP_LOGIN_SECONDS);
    g_mutex_lock(&listener->lock);
    g_hash_table_insert(listener->connections, &connection->link.connection, connection);
    g_mutex_unlock(&listener->lock);
    epoll_ctl(
        listener->hang_ups, EPOLL_CTL_ADD, socket,
        &(struct epoll_event){.events = EPOLLRDHUP | EPOLLONESHOT, .data.u64 = connection->link.connection});
    return connection;
}

static size_t count_logins_from(SkepListener *listener, const char *address) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&listener->lock);
    size_t count = 0;
    GHashTableIter connections;
    g_hash_table_iter_init(&connections, listener->connections);
    for (Connection *other; g_hash_table_iter_next(&connections, NULL, (void **)&other);)
        count += !other->visit.has_logged_in && g_str_equal(other->address, address);
    return count;
}

static bool admit(SkepListener *listener, const Connection *connection, GError **error) {
    if (listener->door->needs_login)
        return count_logins_from(listener, connection->address) <= MAX_LOGINS_PER_ADDRESS ||
               skep_fail(error, SKEP_ERROR_LIMIT,
                         "More than %d connections from this address have not logged in",
                         MAX_LOGINS_PER_ADDRESS);
    uid_t owner = 0;
    return skep_conf_bool(listener->conf, "skep.server.insecure.allow.anyone") ||
           (skep_peer_owner(connection->visit.socket, &owner, error) && skep_peer_admit(owner, error));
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
    Connection *connection = add_connection(listener, socket);
    if (listener->console && g_socket_get_fd(listener->console) == listening) {
        connection->visit.answer_page = skep_console_answer;
        connection->visit.has_only_pages = listener->console == listener->ports[CONSOLE_PORT];
    }
    size_t limit = (size_t)skep_conf_int(listener->conf, "hive.server2.thrift.max.worker.threads");
    if (admit(listener, connection, &connection->refusal) &&
        skep_threads_start(&listener->served, limit, "connections (hive.server2.thrift.max.worker.threads)",
                           serve, connection, &connection->refusal))
        return G_SOURCE_CONTINUE;
    connection->visit.refusal = connection->refusal->message;
    skep_visit_allow(&connection->visit, REFUSAL_SECONDS);
    if (!skep_threads_start(&listener->refused, MAX_REFUSALS, "refusals", serve, connection, NULL))
        end_connection(connection);
    return G_SOURCE_CONTINUE;
}

void skep_listener_start(SkepListener *listener, SkepService *service) {
    listener->service = service;
    for (size_t i = 0; i < N_PORTS; i++)
        if (listener->ports[i])
            listener->sources[i] =
                g_unix_fd_add(g_socket_get_fd(listener->ports[i]), G_IO_IN, accept_connection, listener);
    listener->sources[HANG_UP_SOURCE] = g_unix_fd_add(listener->hang_ups, G_IO_IN, note_hang_up, listener);
    listener->sources[DEADLINE_SOURCE] = g_timeout_add_seconds(1, enforce_deadlines, listener);
}

static void shut_connections(SkepListener *listener, int how, int64_t deadline) {
    g_mutex_lock(&listener->lock);
    g_autoptr(GList) connections = g_hash_table_get_values(listener->connections);
    for (const GList *connection = connections; connection; connection = connection->next)
        shutdown(((const Connection *)connection->data)->visit.socket, how);
    g_mutex_unlock(&listener->lock);
    skep_threads_wait(&listener->served, deadline);
    skep_threads_wait(&listener->refused, deadline);
}

void skep_listener_stop(SkepListener *listener) {
    for (size_t i = 0; i < N_SOURCES; i++)
        g_clear_handle_id(&listener->sources[i], g_source_remove);
    for (size_t i = 0; i < N_PORTS; i++)
        g_clear_object(&listener->ports[i]);
    shut_connections(listener, SHUT_RD, g_get_monotonic_time() + LAST_ANSWER_MICROS);
    shut_connections(listener, SHUT_RDWR, INT64_MAX);
}
