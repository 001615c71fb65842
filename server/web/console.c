/* Decides who is answered, and by what. The pages and /health need no login; all else does. Nothing that a
 * GET reaches changes anything, and a POST needs a header that another site's page cannot send without asking
 * first, which is refused. */
#include "server/web/console.h"

#include "server/auth/gate.h"
#include "server/web/call.h"
#include "thrift/http_login.h"

#define SCRIPT_HEADER "x-requested-with"
#define POLICY                                                                                               \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "          \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "      \
    "trusted-types 'none'"

/* Pages */

typedef struct {
    const char *path;
    const unsigned char *bytes;
    size_t n_bytes;
} Page;

static const Page pages[] = {
#include <console_pages.inc>
};

static const Page *find_page(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        if (g_str_equal(pages[i].path, g_str_equal(path, "/") ? "/index.html" : path))
            return &pages[i];
    return NULL;
}

static bool send_page(SkepWebCall *call, GError **error) {
    const Page *page = find_page(call->http->path);
    const char *type = g_str_has_suffix(page->path, ".js")    ? "text/javascript; charset=utf-8"
                       : g_str_has_suffix(page->path, ".css") ? "text/css; charset=utf-8"
                       : g_str_has_suffix(page->path, ".svg") ? "image/svg+xml"
                                                              : "text/html; charset=utf-8";
    call->has_replied = true;
    return skep_http_reply(call->http, HTTP_STATUS_OK, type, page->bytes, page->n_bytes, error);
}

/* Logging in and out */

/* A browser keeps cookies by host alone, and two servers on one host must not replace each other's. */
static const char *cookie_name(const SkepWebCall *call) {
    const char *host = skep_http_header(call->http, "host"), *colon = strrchr(host, ':');
    return skep_arena_printf(call->arena, "skep.console.%" G_GUINT64_FORMAT,
                             colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0);
}

/* Like any other request, it has logged in by now. */
static json_t *log_in(SkepWebCall *call, GError **error G_GNUC_UNUSED) {
    return json_pack("{so ss}", "user", skep_text_to_json(call->caller.login), "version", SKEP_VERSION);
}

static json_t *log_out(SkepWebCall *call, GError **error G_GNUC_UNUSED) {
    if (call->caller.login)
        skep_gate_log_out(call->server->gate, call->caller.login);
    skep_http_add_header(call->http, "Set-Cookie", "%s=; Max-Age=0; Path=/; HttpOnly; SameSite=Strict",
                         cookie_name(call));
    return json_object();
}

/* Routes */

typedef struct {
    const char *path;
    SkepAnswer *answer; /* or else: */
    SkepSender *send;
    bool is_post, is_public;
} Route;

// clang-format off
static const Route routes[] = {
    {"/health",              .send = skep_send_health, .is_public = true},
    {"/metrics",             .send = skep_send_metrics},
    {"/api/login",           .answer = log_in, .is_post = true},
    {"/api/logout",          .answer = log_out, .is_post = true},
    {"/api/session/open",    .answer = skep_api_open_session, .is_post = true},
    {"/api/session/close",   .answer = skep_api_close_session, .is_post = true},
    {"/api/statement/run",   .answer = skep_api_run, .is_post = true},
    {"/api/statement/close", .answer = skep_api_close_statement, .is_post = true},
    {"/api/statement",       .answer = skep_api_statement},
    {"/api/statement/rows",  .answer = skep_api_rows},
    {"/api/statement/csv",   .send = skep_send_csv},
    {"/api/databases",       .answer = skep_api_databases},
    {"/api/tables",          .answer = skep_api_tables},
    {"/api/table",           .answer = skep_api_table},
    {"/api/table/partitions", .answer = skep_api_partitions},
    {"/api/table/files",     .answer = skep_api_files},
    {"/api/table/statistics", .answer = skep_api_statistics},
    {"/api/queries",         .answer = skep_api_queries},
    {"/api/query",           .answer = skep_api_query},
    {"/api/query/cancel",    .answer = skep_api_cancel, .is_post = true},
    {"/api/status",          .answer = skep_api_status},
};
// clang-format on
static const Route page_route = {.send = send_page, .is_public = true};

static const Route *find_route(const char *path) {
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(routes[i].path, path))
            return &routes[i];
    return find_page(path) ? &page_route : NULL;
}

/* Admitting */

/* A link on another site may lead to the first page, which does nothing until its own script asks. */
static bool check_site(const SkepWebCall *call, GError **error) {
    const SkepHttp *http = call->http;
    bool follows_link = g_str_equal(http->path, "/") && g_str_equal(http->method, "GET") &&
                        g_strcmp0(skep_http_header(http, "sec-fetch-dest"), "document") == 0;
    return (follows_link ? skep_http_check_host : skep_http_check_site)(http, call->visit, error);
}

static enum http_status refuse(enum http_status status, const char *reason, GError **error) {
    skep_set_error(error, SKEP_ERROR_DENIED, SKEP_NO_POS, "%s", reason);
    return status;
}

/* Gives HTTP_STATUS_OK, or the status that goes with the error. */
static enum http_status admit(SkepWebCall *call, const Route *route, char **user, GError **error) {
    SkepHttp *http = call->http;
    if (call->visit->refusal)
        return refuse(HTTP_STATUS_SERVICE_UNAVAILABLE, call->visit->refusal, error);
    if (!check_site(call, error))
        return HTTP_STATUS_FORBIDDEN;
    if (!route)
        return refuse(HTTP_STATUS_NOT_FOUND, "There is no such page", error);
    if (route->is_post ? !g_str_equal(http->method, "POST")
                       : !g_str_equal(http->method, "GET") && !g_str_equal(http->method, "HEAD")) {
        skep_http_add_header(http, "Allow", route->is_post ? "POST" : "GET, HEAD");
        return refuse(HTTP_STATUS_METHOD_NOT_ALLOWED,
                      route->is_post ? "This takes a POST" : "This takes a GET", error);
    }
    bool is_script = skep_http_header(http, SCRIPT_HEADER) != NULL;
    if (route->is_post && !is_script)
        return refuse(HTTP_STATUS_FORBIDDEN, "A POST needs the header X-Requested-With", error);
    SkepHttpRealm realm = {cookie_name(call), SKEP_COOKIE_FOR_PAGES,
                           .has_form = is_script && call->visit->door->cookie_seconds > 0};
    return route->is_public ? HTTP_STATUS_OK : skep_http_log_in(http, call->visit, &realm, user, error);
}

/* Answering */

static bool send_json(SkepHttp *http, enum http_status status, const json_t *json, GError **error) {
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(12));
    return skep_http_reply(http, status, "application/json", text, strlen(text), error);
}

/* Someone who has only typed the address reads plain text. */
static bool send_error(SkepHttp *http, enum http_status status, const GError *failure, GError **error) {
    if (!g_str_has_prefix(http->path, "/api/"))
        return skep_http_reply(http, status, "text/plain; charset=utf-8", failure->message,
                               strlen(failure->message), error);
    json_auto_t *json = json_pack("{so}", "error", skep_text_to_json(failure->message));
    return send_json(http, status, json, error);
}

static enum http_status status_of(const GError *error) {
    switch (error->domain == SKEP_ERROR ? error->code : SKEP_ERROR_INTERNAL) {
    case SKEP_ERROR_DENIED:
        return HTTP_STATUS_FORBIDDEN;
    case SKEP_ERROR_NO_DATABASE:
    case SKEP_ERROR_NO_TABLE:
        return HTTP_STATUS_NOT_FOUND;
    case SKEP_ERROR_IO:
    case SKEP_ERROR_METASTORE:
    case SKEP_ERROR_INTERNAL:
        return HTTP_STATUS_INTERNAL_SERVER_ERROR;
    default:
        return HTTP_STATUS_BAD_REQUEST;
    }
}

static bool follow(SkepWebCall *call, const Route *route, GError **error) {
    g_autoptr(GError) failure = NULL;
    json_auto_t *json = route->answer ? route->answer(call, &failure) : NULL;
    if (route->send)
        route->send(call, &failure);
    if (!failure && !json && !call->has_replied)
        skep_set_error(&failure, SKEP_ERROR_INTERNAL, SKEP_NO_POS, "The answer cannot be written as JSON");
    if (call->has_replied) {
        bool ok = !failure;
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return ok;
    }
    skep_visit_allow(call->visit, call->visit->door->http_idle_seconds);
    return failure ? send_error(call->http, status_of(failure), failure, error)
                   : send_json(call->http, HTTP_STATUS_OK, json, error);
}

bool skep_console_answer(SkepVisit *visit, SkepHttp *http, GError **error) {
    const SkepDoor *door = visit->door;
    SkepLink *link = visit->data;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepWebCall call = {.http = http,
                        .link = link,
                        .server = skep_service_server(link->service),
                        .visit = visit,
                        .arena = arena};
    g_string_append(http->reply_headers, "Content-Security-Policy: " POLICY "\r\n"
                                         "X-Frame-Options: DENY\r\n"
                                         "Referrer-Policy: same-origin\r\n"
                                         "Cross-Origin-Opener-Policy: same-origin\r\n"
                                         "Cross-Origin-Resource-Policy: same-origin\r\n");
    const Route *route = find_route(http->path);
    g_autofree char *user = NULL;
    g_autoptr(GError) refusal = NULL;
    enum http_status status = admit(&call, route, &user, &refusal);
    /* A stranger's body is not read, and their connection serves one request. */
    if (refusal || (route->is_public && door->needs_login)) {
        bool ok = refusal ? send_error(http, status, refusal, error) : follow(&call, route, error);
        skep_stream_hang_up(http->stream);
        return ok;
    }
    visit->has_logged_in = true;
    skep_visit_allow(visit, door->http_idle_seconds);
    /* One byte more shows that a statement was cut short. */
    if (!skep_http_read_body(http, door->max_message_bytes + 1, &refusal)) {
        status = skep_visit_blame_deadline(visit, &refusal) ? HTTP_STATUS_REQUEST_TIMEOUT
                                                            : HTTP_STATUS_BAD_REQUEST;
        return send_error(http, status, refusal, error);
    }
    call.login = (SkepLogin){.user = user, .is_http = true};
    call.caller = (SkepCaller){link->service, 0, door->needs_login ? user : NULL};
    return follow(&call, route, error);
}
