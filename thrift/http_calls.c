/* Every request carries its own login. A refusal ends the connection. */
#include "thrift/http_calls.h"

#include "thrift/calls.h"
#include "thrift/http_login.h"

#include <string.h>

#define THRIFT_CONTENT "application/x-thrift"
#define COOKIE_NAME "hive.server2.auth"

static bool is_call(const SkepHttp *http) {
    const char *type = skep_http_header(http, "content-type");
    return type && g_ascii_strncasecmp(type, THRIFT_CONTENT, strlen(THRIFT_CONTENT)) == 0;
}

static bool has_path(const SkepHttp *http, const char *wanted) {
    const char *path = http->path + strspn(http->path, "/");
    size_t length = strlen(wanted);
    return strncmp(path, wanted, length) == 0 && path[length + strspn(path + length, "/")] == '\0';
}

static bool is_for_page(const SkepHttp *http, const SkepVisit *visit) {
    const char *path = visit->door->http_path;
    return visit->answer_page &&
           (visit->has_only_pages || (!is_call(http) && !(*path && has_path(http, path))));
}

/* Gives HTTP_STATUS_OK, or the status that goes with the error. */
static enum http_status admit(SkepHttp *http, const SkepVisit *visit, char **user, GError **error) {
    if (visit->refusal) {
        skep_set_error(error, SKEP_ERROR_DENIED, SKEP_NO_POS, "%s", visit->refusal);
        return HTTP_STATUS_SERVICE_UNAVAILABLE;
    }
    if (!skep_http_check_site(http, visit, error))
        return HTTP_STATUS_FORBIDDEN;
    /* No page can send this type to another site without asking first, and the asking is refused here. */
    bool is_post = g_str_equal(http->method, "POST");
    if (!has_path(http, visit->door->http_path) || !is_post || !is_call(http)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
                       "This is HiveServer2's port: it takes a POST of " THRIFT_CONTENT " to /%s",
                       visit->door->http_path);
        return !has_path(http, visit->door->http_path) ? HTTP_STATUS_NOT_FOUND
               : is_post                               ? HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE
                                                       : HTTP_STATUS_METHOD_NOT_ALLOWED;
    }
    return skep_http_log_in(http, visit, &(SkepHttpRealm){.cookie_name = COOKIE_NAME}, user, error);
}

static bool send_output(SkepHttp *http, enum http_status status, const SkepWire *wire, GError **error) {
    return skep_http_reply(http, status, THRIFT_CONTENT, skep_wire_output(wire)->str,
                           skep_wire_output(wire)->len, error);
}

/* Python's client takes any body for a reply, whatever the status, so it gets the reason as an exception. */
static void refuse(SkepHttp *http, enum http_status status, SkepWire *wire, ThriftProtocol *protocol,
                   const char *reason) {
    if (!is_call(http)) {
        skep_http_reply(http, status, "text/plain; charset=utf-8", reason, strlen(reason), NULL);
        return;
    }
    skep_call_refuse(protocol, reason);
    send_output(http, status, wire, NULL);
}

static bool answer_request(SkepVisit *visit, SkepHttp *http, GError **error) {
    const SkepDoor *door = visit->door;
    GError *refusal = NULL;
    if (skep_http_read_head(http, &refusal) && is_for_page(http, visit))
        return visit->answer_page(visit, http, error);
    g_autoptr(SkepWire) wire = skep_wire_new(NULL, door->max_message_bytes);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    g_autofree char *user = NULL;
    enum http_status status = refusal ? HTTP_STATUS_BAD_REQUEST : admit(http, visit, &user, &refusal);
    if (!refusal) {
        visit->has_logged_in = true;
        skep_visit_allow(visit, door->http_idle_seconds);
        if (!skep_http_read_body(http, door->max_message_bytes, &refusal))
            status = HTTP_STATUS_BAD_REQUEST;
    }
    if (refusal) {
        if (skep_visit_blame_deadline(visit, &refusal))
            status = HTTP_STATUS_REQUEST_TIMEOUT;
        refuse(http, status, wire, protocol, refusal->message);
        g_propagate_error(error, refusal);
        return false;
    }

    skep_visit_allow(visit, 0);
    SkepLogin login = {.user = user, .acts_for = g_hash_table_lookup(http->query, "doAs"), .is_http = true};
    g_autoptr(HsCliProcessor) processor = skep_processor_new(visit, &login);
    skep_wire_load(wire, http->body->str, http->body->len);
    if (http->body_refusal)
        skep_call_refuse(protocol, http->body_refusal->message);
    else
        skep_call_answer(processor, protocol, NULL); /* a bad message spoils no other here */
    skep_visit_allow(visit, door->http_idle_seconds);
    return send_output(http, HTTP_STATUS_OK, wire, error);
}

/* A connection that idles between requests ends without a word. Clients expect that and open another, but
 * would take a 408 for the answer to their next call. */
bool skep_http_calls_serve(SkepVisit *visit, SkepStream *stream, GError **error) {
    for (size_t n_waiting = 1; n_waiting > 0; skep_stream_peek(stream, &n_waiting)) {
        g_auto(SkepHttp) http = {.stream = stream};
        if (!answer_request(visit, &http, error))
            return false;
        if (!http.keeps_alive)
            break;
    }
    return true;
}
