/* The session, and the order of calls on its connection. */
#include "client/calls.h"
#include "client/connection.h"
#include "client/discovery.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define ASIDE_SECONDS 1

struct SkepClient {
    SkepTarget target;
    SkepConnection *connection; /* NULL once it is broken */
    HsSessionHandle *session;
    SkepPending *pending;
    atomic_bool is_interrupted;
    int alarm; /* readable after an interrupt, to end a wait */
};

const SkepTarget *skep_client_target(const SkepClient *client) {
    return &client->target;
}

HsSessionHandle *skep_client_session(const SkepClient *client) {
    return client->session;
}

bool skep_client_is_broken(const SkepClient *client) {
    return !client->connection;
}

void skep_client_interrupt(SkepClient *client) {
    int saved = errno;
    client->is_interrupted = true;
    eventfd_write(client->alarm, 1);
    errno = saved;
}

bool skep_client_take_interrupt(SkepClient *client) {
    return atomic_exchange(&client->is_interrupted, false);
}

static HsOperationRequest *new_operation_request(HsOperationHandle *operation) {
    return g_object_new(HS_TYPE_OPERATION_REQUEST, "operation", operation, NULL);
}

/* On a second connection, since a handle is good on any, and without waiting long for the answer. */
static bool tell_aside(const SkepClient *client, const char *method, HsOperationHandle *operation) {
    g_autoptr(SkepConnection) aside = skep_connection_open(&client->target, NULL);
    SKEP_AUTO_STRUCT HsOperationRequest *request = new_operation_request(operation);
    SKEP_AUTO_STRUCT HsStatusReply *reply = g_object_new(HS_TYPE_STATUS_REPLY, NULL);
    if (!aside || !skep_connection_send(aside, method, request, NULL))
        return false;
    skep_connection_limit_waits(aside, ASIDE_SECONDS);
    skep_connection_receive(aside, reply, NULL);
    return true;
}

static void check_status(void *reply, GError **error) {
    SKEP_AUTO_STRUCT HsStatus *status = NULL;
    g_object_get(reply, "status", &status, NULL);
    if (status->code >= HS_STATUS_CODE_ERROR)
        skep_failure_set(error, status->sqlstate, status->error_number, "%s",
                         status->message ? status->message : "The server gave no reason for its error");
}

static void break_connection(SkepClient *client, GError **error) {
    g_clear_pointer(&client->connection, skep_connection_free);
    if (client->session)
        g_prefix_error(error, "The connection to %s:%d is lost: ", skep_target_host(&client->target),
                       skep_target_port(&client->target));
}

static void receive(SkepClient *client, SkepPending *pending, HsOperationHandle *operation) {
    client->pending = NULL;
    pending->is_due = false;
    while (operation && skep_connection_is_woken(client->connection, client->alarm)) {
        eventfd_read(client->alarm, &(eventfd_t){0});
        if (client->is_interrupted)
            tell_aside(client, "CancelOperation", g_steal_pointer(&operation));
    }
    if (skep_connection_receive(client->connection, pending->reply, &pending->error))
        check_status(pending->reply, &pending->error);
    else
        break_connection(client, &pending->error);
}

static void clear_the_way(SkepClient *client) {
    if (client->pending)
        receive(client, client->pending, NULL);
}

void skep_client_send(SkepClient *client, const char *method, void *request, SkepPending *pending) {
    clear_the_way(client);
    if (!client->connection) {
        skep_failure_set(&pending->error, SKEP_STATE_LINK_BROKEN, 0, "The connection is lost");
        return;
    }
    pending->is_due = skep_connection_send(client->connection, method, request, &pending->error);
    if (pending->is_due)
        client->pending = pending;
    else
        break_connection(client, &pending->error);
}

bool skep_client_collect(SkepClient *client, SkepPending *pending, HsOperationHandle *operation,
                         GError **error) {
    if (pending->is_due)
        receive(client, pending, operation);
    if (!pending->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&pending->error));
    return false;
}

bool skep_client_call(SkepClient *client, const char *method, void *request, void *reply,
                      HsOperationHandle *operation, GError **error) {
    g_autofree SkepPending *pending = g_memdup2(&(SkepPending){.reply = reply}, sizeof *pending);
    skep_client_send(client, method, request, pending);
    return skep_client_collect(client, pending, operation, error);
}

static void call_and_forget(SkepClient *client, const char *method, void *request) {
    SKEP_AUTO_STRUCT HsStatusReply *reply = g_object_new(HS_TYPE_STATUS_REPLY, NULL);
    skep_client_call(client, method, request, reply, NULL, NULL);
    g_object_unref(request);
}

void skep_client_tell(SkepClient *client, const char *method, HsOperationHandle *operation,
                      bool may_be_running) {
    clear_the_way(client);
    if (!client->connection || !may_be_running || !tell_aside(client, method, operation))
        call_and_forget(client, method, new_operation_request(operation));
}

static void configure(GHashTable *configuration, const char *key, const char *value) {
    if (value)
        g_hash_table_replace(configuration, g_strdup(key), g_strdup(value));
}

static bool open_session(SkepClient *client, GError **error) {
    const SkepTarget *target = &client->target;
    SKEP_AUTO_STRUCT HsOpenSessionRequest *request =
        g_object_new(HS_TYPE_OPEN_SESSION_REQUEST, "version", HS_VERSION_V10, NULL);
    SKEP_AUTO_STRUCT HsOpenSessionReply *reply = g_object_new(HS_TYPE_OPEN_SESSION_REPLY, NULL);
    if (target->user)
        g_object_set(request, "user", target->user, NULL);
    request->__isset_configuration = TRUE;
    for (guint i = 0; target->session_pairs && i < target->session_pairs->len; i += 2)
        configure(request->configuration, target->session_pairs->pdata[i],
                  target->session_pairs->pdata[i + 1]);
    configure(request->configuration, "use:database", target->database);
    configure(request->configuration, "hive.server2.proxy.user", target->proxy_user);
    if (!skep_client_call(client, "OpenSession", request, reply, NULL, error))
        return false;
    if (!reply->__isset_session || reply->version < HS_VERSION_V6)
        return skep_failure_set(error, SKEP_STATE_CANNOT_CONNECT, 0,
                                "The server's protocol is older than version 6");
    client->session = g_object_ref(reply->session);
    skep_connection_limit_waits(client->connection, target->reply_seconds);
    return true;
}

static bool start(SkepClient *client, GError **error) {
    client->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (client->alarm < 0)
        return skep_failure_set(error, SKEP_STATE_CANNOT_CONNECT, 0, "%s", g_strerror(errno));
    client->connection = skep_connection_open(&client->target, error);
    return client->connection && open_session(client, error);
}

static SkepClient *open_at(const SkepTarget *target, GError **error) {
    g_autoptr(SkepClient) client = g_new0(SkepClient, 1);
    g_autoptr(GError) cause = NULL;
    skep_target_copy(target, &client->target);
    if (start(client, &cause))
        return g_steal_pointer(&client);
    const char *sqlstate = skep_failure_sqlstate(cause);
    skep_failure_set(error,
                     g_str_equal(sqlstate, SKEP_STATE_LINK_BROKEN) ? SKEP_STATE_CANNOT_CONNECT : sqlstate,
                     skep_failure_number(cause), "Cannot connect to %s:%d: %s", skep_target_host(target),
                     skep_target_port(target), cause->message);
    return NULL;
}

SkepClient *skep_client_open(const SkepTarget *target, GError **error) {
    if (!target->uses_zookeeper)
        return open_at(target, error);
    g_autoptr(GArray) servers = skep_discover_servers(target, error);
    if (!servers) {
        skep_failure_classify(error, SKEP_STATE_CANNOT_CONNECT);
        return NULL;
    }
    for (guint i = 0;; i++) {
        g_autoptr(GError) cause = NULL;
        SkepClient *client = open_at(&g_array_index(servers, SkepTarget, i), &cause);
        if (client)
            return client;
        /* To try a wrong password on each server would soon lock the account. */
        if (i + 1 == servers->len || g_str_equal(skep_failure_sqlstate(cause), SKEP_STATE_LOGIN_REFUSED)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
}

void skep_client_free(SkepClient *client) {
    if (client->session)
        call_and_forget(client, "CloseSession",
                        g_object_new(HS_TYPE_SESSION_REQUEST, "session", client->session, NULL));
    g_clear_object(&client->session);
    g_clear_pointer(&client->connection, skep_connection_free);
    if (client->alarm >= 0)
        close(client->alarm);
    skep_target_clear(&client->target);
    g_free(client);
}

char *skep_client_info(SkepClient *client, SkepInfo info, GError **error) {
    SKEP_AUTO_STRUCT HsInfoRequest *request =
        g_object_new(HS_TYPE_INFO_REQUEST, "session", client->session, NULL);
    SKEP_AUTO_STRUCT HsInfoReply *reply = g_object_new(HS_TYPE_INFO_REPLY, NULL);
    request->key = (HsInfoKey)info;
    if (!skep_client_call(client, "GetInfo", request, reply, NULL, error))
        return NULL;
    return reply->value->text ? g_strdup(reply->value->text)
                              : g_strdup_printf("%" G_GINT64_FORMAT, reply->value->length);
}
