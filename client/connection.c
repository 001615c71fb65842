/* The socket and the envelope of a call, on thrift/'s stream, wire and guard. */
#include "client/connection.h"

#include "client/post.h"
#include "thrift/guard.h"
#include "thrift/sasl.h"
#include "thrift/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define CONNECT_SECONDS 60
#define KEEPALIVE_SECONDS 60
#define MAX_MESSAGE_BYTES ((size_t)1 << 30)
#define NO_LOGIN "anonymous" /* Hive refuses an empty name or password */
#define REQUEST_FIELD 1
#define REPLY_FIELD 0
#define EXCEPTION_TEXT_FIELD 1

struct SkepConnection {
    const SkepTarget *target;
    SSL_CTX *tls;
    char *principal;
    SkepSaslOffer login;
    SkepSasl sasl;
    SkepPost *post; /* over HTTP */

    int socket, wait_seconds;
    SkepStream *stream;
    SkepWire *wire;
    ThriftProtocol *protocol;
    const char *method;
    int32_t sequence;
    bool is_overdue;
};

static int connect_seconds(const SkepTarget *target) {
    return target->connect_seconds > 0 ? target->connect_seconds : CONNECT_SECONDS;
}

static int64_t deadline_after(int seconds) {
    return seconds > 0 ? g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND : INT64_MAX;
}

/* False if the deadline came first. */
static bool poll_until(struct pollfd *watched, nfds_t n_watched, int64_t deadline) {
    for (int64_t left; (left = deadline - g_get_monotonic_time()) > 0;)
        if (poll(watched, n_watched, (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, INT_MAX)) > 0)
            return true;
    return false;
}

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

/* The socket, or minus an errno. */
static int dial(const struct addrinfo *address, int64_t deadline) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    int fault = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (fault == EINPROGRESS) {
        fault = ETIMEDOUT;
        if (poll_until(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, deadline))
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &fault, &(socklen_t){sizeof fault});
    }
    if (fault) {
        close(fd);
        return -fault;
    }
    fcntl(fd, F_SETFL, 0);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    return fd;
}

void skep_connection_limit_waits(SkepConnection *connection, int seconds) {
    struct timeval limit = {.tv_sec = connection->wait_seconds = MAX(seconds, 0)};
    setsockopt(connection->socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(connection->socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static void close_stream(SkepConnection *connection) {
    g_clear_pointer(&connection->stream, skep_stream_free);
    if (connection->socket >= 0)
        close(connection->socket);
    connection->socket = -1;
}

static bool open_stream(SkepConnection *connection, GError **error) {
    const char *host = skep_target_host(connection->target);
    g_autofree char *port = g_strdup_printf("%d", skep_target_port(connection->target));
    struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0)
        return skep_fail(error, SKEP_ERROR_IO, "%s", gai_strerror(status));
    int64_t deadline = deadline_after(connect_seconds(connection->target));
    for (const struct addrinfo *address = found; address && connection->socket < 0;
         address = address->ai_next)
        connection->socket = dial(address, deadline);
    freeaddrinfo(found);
    if (connection->socket < 0)
        return skep_failure_set(
            error, connection->socket == -ETIMEDOUT ? SKEP_STATE_TIMED_OUT : SKEP_STATE_CANNOT_CONNECT, 0,
            "%s", g_strerror(-connection->socket));
    skep_connection_limit_waits(connection, connection->wait_seconds);
    connection->stream = skep_stream_new(connection->socket);
    return !connection->tls || skep_stream_connect_tls(connection->stream, connection->tls, host, error);
}

/* Gives an error of the transport its SQLSTATE. Returns false. */
static bool explain(const SkepConnection *connection, const char *sqlstate, GError **error) {
    if (connection->is_overdue || (connection->stream && skep_stream_has_timed_out(connection->stream))) {
        g_clear_error(error);
        return skep_failure_set(error, SKEP_STATE_TIMED_OUT, 0, "The server did not answer within %d s",
                                connection->wait_seconds);
    }
    if (error && !*error) /* Thrift's library does not always say */
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "Malformed Thrift message");
    bool is_refusal = error && g_error_matches(*error, SKEP_ERROR, SKEP_ERROR_DENIED);
    return skep_failure_classify(error, is_refusal ? SKEP_STATE_LOGIN_REFUSED : sqlstate);
}

static bool choose_login(SkepConnection *connection, GError **error) {
    const SkepTarget *target = connection->target;
    if (target->principal) {
        g_autofree char *host = g_ascii_strdown(skep_target_host(target), -1);
        GString *principal = g_string_new(target->principal);
        g_string_replace(principal, "_HOST", host, 1);
        connection->principal = g_string_free(principal, FALSE);
    }
    const char *protection = target->protection ? target->protection : "";
    connection->login = (SkepSaslOffer){
        .user = target->user && *target->user ? target->user : NO_LOGIN,
        .password = target->password && *target->password ? target->password : NO_LOGIN,
        .service = connection->principal,
        .least_qop = g_ascii_strcasecmp(protection, "auth-conf") == 0  ? SKEP_QOP_PRIVACY
                     : g_ascii_strcasecmp(protection, "auth-int") == 0 ? SKEP_QOP_INTEGRITY
                                                                       : SKEP_QOP_AUTH,
    };
    bool can_seal = target->principal && !target->uses_http && !target->skips_sasl;
    return connection->login.least_qop == SKEP_QOP_AUTH || can_seal || target->uses_tls ||
           skep_fail(error, SKEP_ERROR_SYNTAX, "saslQop=%s needs a principal, and SASL to carry it",
                     protection);
}

static bool start(SkepConnection *connection, GError **error) {
    const SkepTarget *target = connection->target;
    if (target->uses_tls) {
        connection->tls = skep_tls_client_new(!target->trusts_any_server, target->ca_file,
                                              target->ca_password ? target->ca_password : "", error);
        if (!connection->tls)
            return false;
    }
    if (!choose_login(connection, error) || !open_stream(connection, error))
        return false;
    connection->wire = skep_wire_new(target->uses_http ? NULL : connection->stream, MAX_MESSAGE_BYTES);
    connection->protocol = skep_guard_new(connection->wire);
    if (target->uses_http)
        connection->post = skep_post_new(target, &connection->login);
    return target->uses_http || target->skips_sasl ||
           skep_sasl_offer(&connection->sasl, &connection->login, connection->stream, connection->wire,
                           error);
}

SkepConnection *skep_connection_open(const SkepTarget *target, GError **error) {
    g_autoptr(SkepConnection) connection =
        g_memdup2(&(SkepConnection){.target = target, .socket = -1, .wait_seconds = connect_seconds(target)},
                  sizeof(SkepConnection));
    if (start(connection, error))
        return g_steal_pointer(&connection);
    explain(connection, SKEP_STATE_CANNOT_CONNECT, error);
    return NULL;
}

void skep_connection_free(SkepConnection *connection) {
    g_clear_object(&connection->protocol);
    g_clear_object(&connection->wire);
    g_clear_pointer(&connection->post, skep_post_free);
    skep_sasl_clear(&connection->sasl);
    close_stream(connection);
    SSL_CTX_free(connection->tls);
    g_free(connection->principal);
    g_free(connection);
}

/* A server may close an HTTP connection between calls, and the session lives on. */
static bool send_post(SkepConnection *connection, GError **error) {
    if (!skep_post_keeps_alive(connection->post) ||
        poll(&(struct pollfd){.fd = connection->socket, .events = POLLRDHUP}, 1, 0) > 0) {
        close_stream(connection);
        if (!open_stream(connection, error))
            return false;
    }
    return skep_post_send(connection->post, connection->stream, skep_wire_output(connection->wire), error);
}

bool skep_connection_send(SkepConnection *connection, const char *method, void *request, GError **error) {
    ThriftProtocol *protocol = connection->protocol;
    connection->method = method;
    connection->sequence = connection->sequence % INT32_MAX + 1;
    skep_wire_start_message(connection->wire);
    thrift_protocol_write_message_begin(protocol, method, T_CALL, connection->sequence, NULL);
    thrift_protocol_write_field_begin(protocol, "request", T_STRUCT, REQUEST_FIELD, NULL);
    thrift_struct_write(request, protocol, NULL);
    thrift_protocol_write_field_stop(protocol, NULL);
    return (skep_wire_flush(connection->wire, error) &&
            (!connection->post || send_post(connection, error))) ||
           explain(connection, SKEP_STATE_LINK_BROKEN, error);
}

bool skep_connection_is_woken(SkepConnection *connection, int descriptor) {
    struct pollfd watched[] = {{.fd = connection->socket, .events = POLLIN},
                               {.fd = descriptor, .events = POLLIN}};
    connection->is_overdue =
        !poll_until(watched, G_N_ELEMENTS(watched), deadline_after(connection->wait_seconds));
    return watched[1].revents && !watched[0].revents;
}

/* By hand, since the generated client leaks what an exception says and checks no sequence number. */
static bool read_reply(SkepConnection *connection, void *reply, GError **error) {
    ThriftProtocol *protocol = connection->protocol;
    g_autofree char *method = NULL, *complaint = NULL;
    ThriftMessageType kind = T_REPLY;
    gint32 sequence = 0;
    if (thrift_protocol_read_message_begin(protocol, &method, &kind, &sequence, error) < 0)
        return false;
    bool has_reply = false;
    for (;;) {
        ThriftType type = T_STOP;
        gint16 id = 0;
        gint32 outcome = thrift_protocol_read_field_begin(protocol, &(char *){NULL}, &type, &id, error);
        if (outcome >= 0 && type == T_STOP)
            break;
        if (outcome < 0)
            return false;
        if (kind == T_REPLY && id == REPLY_FIELD && type == T_STRUCT && !has_reply) {
            outcome = thrift_struct_read(reply, protocol, error);
            has_reply = true;
        } else if (kind == T_EXCEPTION && id == EXCEPTION_TEXT_FIELD && type == T_STRING && !complaint) {
            outcome = thrift_protocol_read_string(protocol, &complaint, error);
        } else {
            outcome = thrift_protocol_skip(protocol, type, error);
        }
        if (outcome < 0)
            return false;
    }
    if (complaint)
        return skep_fail(error, SKEP_ERROR_IO, "The server refused %s: %s", connection->method, complaint);
    return (has_reply && sequence == connection->sequence && g_str_equal(method, connection->method)) ||
           skep_fail(error, SKEP_ERROR_CORRUPT, "The server's message is no reply to %s", connection->method);
}

static bool load_post(SkepConnection *connection, GError **error) {
    const GString *body = skep_post_receive(connection->post, connection->stream, MAX_MESSAGE_BYTES, error);
    if (body)
        skep_wire_load(connection->wire, body->str, body->len);
    return body != NULL;
}

bool skep_connection_receive(SkepConnection *connection, void *reply, GError **error) {
    return (!connection->is_overdue && (!connection->post || load_post(connection, error)) &&
            read_reply(connection, reply, error)) ||
           explain(connection, SKEP_STATE_LINK_BROKEN, error);
}
