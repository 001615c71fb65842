/* With Kerberos, a ticket buys one delegation token for the process, which then goes with every request to
 * that cluster, as in Hadoop's client. Without it, the NameNode would issue and keep a token for each
 * redirect. No error quotes a URL, since it may hold the token. */
#include "storage/fs/hdfs/call.h"

#include "storage/fs/driver.h"
#include "storage/fs/hdfs/spnego.h"

#include <gio/gio.h>

#define PREFIX "/webhdfs/v1"
#define GET_TOKEN "GETDELEGATIONTOKEN"
#define MAX_MESSAGE_BYTES 1000
#define MAX_NEW_TOKENS 2
enum { HTTP_REDIRECT = 307, HTTP_UNAUTHORIZED = 401, HTTP_BAD_GATEWAY = 502, HTTP_GATEWAY_TIMEOUT = 504 };

typedef enum { DONE, FAILED, FAIL_OVER, RETRY, NEEDS_TOKEN } Outcome;

typedef struct {
    SkepHdfsCall *call;
    SkepHdfsCluster *cluster;
    const SkepNameNode *name_node;
    bool has_untried; /* other NameNodes */
    char *login;      /* the parameter that says who asks */
    char *excluded;   /* a DataNode's address */
    SkepRestAnswer answer;
    GError *failure;
} Attempt;

static void clear_attempt(Attempt *attempt) {
    g_free(attempt->login);
    g_free(attempt->excluded);
    skep_rest_answer_clear(&attempt->answer);
    g_clear_error(&attempt->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, clear_attempt)

char *skep_hdfs_parameter(const char *key, const char *value) {
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    return g_strconcat("&", key, "=", escaped, NULL);
}

static bool is_operation(const SkepHdfsCall *call, const char *operation) {
    return g_str_equal(call->operation, operation);
}

bool skep_hdfs_threw(const SkepHdfsCall *call, const char *exception) {
    return g_strcmp0(call->exception, exception) == 0;
}

/* Logging in */

static char *fetch_token(const char *path, GError **error) {
    g_autofree char *root = g_strndup(path, skep_fs_root_length(path));
    g_auto(SkepHdfsCall) call = {.method = "GET", .operation = GET_TOKEN, .path = root, .verb = "log in to"};
    if (!skep_hdfs_call(&call, error))
        return NULL;
    const char *token =
        json_string_value(json_object_get(json_object_get(call.result, "Token"), "urlString"));
    if (!token)
        skep_set_error(error, SKEP_ERROR_DENIED, SKEP_NO_POS,
                       "%s does not use Kerberos, though hadoop.security.authentication says so", root);
    return token ? skep_hdfs_parameter("delegation", token) : NULL;
}

/* Another thread may have replaced the refused token already. */
static bool log_in(Attempt *attempt, bool was_refused, GError **error) {
    SkepHdfsCluster *cluster = attempt->cluster;
    g_autofree char *previous = g_steal_pointer(&attempt->login);
    if (!cluster->is_kerberized) {
        const char *user = skep_fs_setting("env:HADOOP_USER_NAME");
        attempt->login = skep_hdfs_parameter("user.name", user ? user : g_get_user_name());
    } else if (is_operation(attempt->call, GET_TOKEN)) {
        attempt->login = g_strdup("");
    } else {
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cluster->token_lock);
        if (was_refused && g_strcmp0(previous, cluster->token) == 0)
            g_clear_pointer(&cluster->token, g_free);
        if (!cluster->token)
            cluster->token = fetch_token(attempt->call->path, error);
        attempt->login = g_strdup(cluster->token);
    }
    return attempt->login;
}

/* Answers */

/* A NameNode that cannot check a token wraps the real exception's name into a message. */
static bool was_thrown(const char *exception, const char *message, const char *wanted) {
    g_autofree char *wrapped = g_strconcat(wanted, ": ", NULL);
    return g_str_equal(exception, wanted) ||
           (g_str_equal(exception, "SecurityException") &&
            (strstr(message, wrapped) || g_str_has_suffix(message, wanted)));
}

static Outcome judge_exception(Attempt *attempt, const char *exception, const char *message) {
    bool is_denial = strstr(exception, "AccessControl") || strstr(exception, "Security") ||
                     strstr(exception, "Authorization");
    g_autofree char *line =
        g_utf8_make_valid(message, (gssize)MIN(strcspn(message, "\n"), MAX_MESSAGE_BYTES));
    skep_set_error(&attempt->failure, is_denial ? SKEP_ERROR_DENIED : SKEP_ERROR_IO, SKEP_NO_POS,
                   "%s (%.100s)", line, exception);
    attempt->call->exception = g_strdup(exception);
    if (was_thrown(exception, message, "StandbyException") ||
        was_thrown(exception, message, "ObserverRetryOnActiveException"))
        return FAIL_OVER;
    if (was_thrown(exception, message, "RetriableException"))
        return RETRY;
    /* Safe mode ends by itself, unless an administrator began it. */
    if (g_str_equal(exception, "SafeModeException") && !strstr(message, "turned on manually"))
        return RETRY;
    return was_thrown(exception, message, "InvalidToken") && *attempt->login ? NEEDS_TOKEN : FAILED;
}

static Outcome judge(Attempt *attempt, bool is_answered, bool is_data_node) {
    const SkepRestAnswer *answer = &attempt->answer;
    SkepHdfsCall *call = attempt->call;
    Outcome elsewhere = is_data_node ? RETRY : FAIL_OVER;
    g_autofree char *place = is_data_node ? g_strndup(call->data_node, strcspn(call->data_node, "?"))
                                          : g_strdup(attempt->name_node->origin);
    if (!is_answered) {
        g_prefix_error(&attempt->failure,
                       "no answer from the %s at %s: ", is_data_node ? "DataNode" : "NameNode", place);
        /* A name that does not resolve will not pass, but another NameNode's may do. */
        return answer->is_transient || (!is_data_node && attempt->has_untried) ? elsewhere : FAILED;
    }
    json_auto_t *body = answer->body->len ? json_loadb(answer->body->str, answer->body->len, 0, NULL) : NULL;
    if (answer->status / 100 == 2 && (body || !answer->body->len)) {
        call->result = json_incref(body);
        return DONE;
    }
    const char *exception, *message = "";
    if (json_unpack(body, "{s{ss}}", "RemoteException", "exception", &exception) == 0) {
        json_unpack(body, "{s{ss}}", "RemoteException", "message", &message);
        return judge_exception(attempt, exception, message);
    }
    if (answer->status == HTTP_UNAUTHORIZED)
        skep_set_error(&attempt->failure, SKEP_ERROR_DENIED, SKEP_NO_POS, "%s %s", place,
                       attempt->cluster->is_kerberized
                           ? "refused the Kerberos login"
                           : "wants a login: set hadoop.security.authentication to kerberos");
    else
        skep_set_error(&attempt->failure, SKEP_ERROR_IO, SKEP_NO_POS,
                       "%s gave HTTP status %ld, and not the answer of WebHDFS", place, answer->status);
    return answer->status >= HTTP_BAD_GATEWAY && answer->status <= HTTP_GATEWAY_TIMEOUT ? elsewhere : FAILED;
}

/* Requests */

/* `origin` ends where its query, if any, begins. */
static GString *start_url(const Attempt *attempt, const char *origin) {
    const SkepHdfsCall *call = attempt->call;
    const char *name = call->name ? call->name : call->path + skep_fs_root_length(call->path);
    GString *url = g_string_new_len(origin, (gssize)strcspn(origin, "?"));
    g_string_append_uri_escaped(g_string_append(url, PREFIX), *name ? name : "/", "/", FALSE);
    g_string_append_printf(url, "?op=%s%s", call->operation, attempt->login);
    if (is_operation(call, "OPEN"))
        g_string_append_printf(url, "&offset=%" G_GUINT64_FORMAT "&length=%zu", call->offset, call->n_bytes);
    if (is_operation(call, "CREATE"))
        g_string_append_printf(url, "&overwrite=%s", call->overwrites ? "true" : "false");
    return url;
}

/* As in Hadoop. A proxy that is meant for the internet must not see tokens. */
static void use_no_proxy(CURL *curl, void *data G_GNUC_UNUSED) {
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
}

static GPtrArray *start_headers(void) {
    const char *guard = skep_fs_setting("dfs.webhdfs.rest-csrf.custom-header");
    GPtrArray *headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headers, g_strconcat(guard ? guard : "X-XSRF-HEADER", ": skep", NULL));
    return headers;
}

/* Keeps the origin, and the parameters that start_url() does not add. The path is dropped, since a NameNode
 * may spell it in another normal form of Unicode. */
static char *read_redirect(const Attempt *attempt) {
    static const char *const own[] = {"op", "delegation", "user.name", "offset", "length", "overwrite", NULL};
    const char *location = skep_rest_header(&attempt->answer, "location");
    bool is_safe =
        location &&
        (g_str_has_prefix(location, "https://") ||
         (g_str_has_prefix(location, "http://") && g_str_has_prefix(attempt->name_node->origin, "http://")));
    const char *query = is_safe ? strchr(location, '?') : NULL;
    if (!query)
        return NULL;
    GString *kept = g_string_new_len(location, MIN((gssize)skep_fs_root_length(location), query - location));
    g_string_append_c(kept, '?');
    g_auto(GStrv) parameters = g_strsplit(query + 1, "&", -1);
    for (char **parameter = parameters; *parameter; parameter++) {
        g_autofree char *key = g_strndup(*parameter, strcspn(*parameter, "="));
        if (!g_strv_contains(own, key))
            g_string_append_printf(kept, "&%s", *parameter);
    }
    return g_string_free(kept, FALSE);
}

static Outcome ask_name_node(Attempt *attempt) {
    SkepHdfsCall *call = attempt->call;
    g_autoptr(GString) url = start_url(attempt, attempt->name_node->origin);
    g_string_append(url, call->parameters ? call->parameters : "");
    g_string_append(url, attempt->excluded ? attempt->excluded : "");
    g_autoptr(GPtrArray) headers = start_headers();
    if (is_operation(call, GET_TOKEN)) {
        char *ticket = skep_spnego_header(attempt->name_node->host, &attempt->failure);
        if (!ticket)
            return FAILED;
        g_ptr_array_add(headers, ticket);
    }
    /* A gateway may answer OPEN itself. */
    SkepRestRequest request = {
        call->method,           url->str, headers, .out = call->out, .n_out_bytes = call->n_bytes,
        .prepare = use_no_proxy};
    bool is_answered = skep_rest_send(&request, &attempt->answer, &attempt->failure);
    bool is_create = is_operation(call, "CREATE");
    if (is_answered &&
        (attempt->answer.status == HTTP_REDIRECT ? is_create || is_operation(call, "OPEN")
                                                 : is_create && attempt->answer.status / 100 == 2)) {
        call->data_node = read_redirect(attempt);
        return call->data_node || skep_fail(&attempt->failure, SKEP_ERROR_IO,
                                            "%s named no DataNode that is as secure as itself",
                                            attempt->name_node->origin)
                   ? DONE
                   : FAILED;
    }
    return judge(attempt, is_answered, false);
}

static Outcome judge_part(Attempt *attempt, bool is_last) {
    SkepHdfsCall *call = attempt->call;
    bool is_sent = skep_rest_stream_send(*call->stream, call->body, call->n_bytes, is_last, &attempt->answer,
                                         &attempt->failure);
    if (is_sent && !is_last && !attempt->answer.status)
        return DONE;
    Outcome outcome = judge(attempt, is_sent, true);
    return outcome != DONE || is_last ||
                   skep_fail(&attempt->failure, SKEP_ERROR_IO, "the DataNode closed it early")
               ? outcome
               : FAILED;
}

static Outcome ask_data_node(Attempt *attempt) {
    SkepHdfsCall *call = attempt->call;
    g_autoptr(GString) url =
        g_string_append(start_url(attempt, call->data_node), strchr(call->data_node, '?') + 1);
    g_autoptr(GPtrArray) headers = start_headers();
    SkepRestRequest request = {call->method,  url->str,  headers,       call->body,
                               call->n_bytes, call->out, call->n_bytes, .prepare = use_no_proxy};
    if (!call->stream)
        return judge(attempt, skep_rest_send(&request, &attempt->answer, &attempt->failure), true);
    g_clear_pointer(call->stream, skep_rest_stream_free);
    *call->stream = skep_rest_stream_new(&request, &attempt->failure);
    return *call->stream ? judge_part(attempt, false) : FAILED;
}

/* A NameNode takes minutes to give up on a DataNode, and knows it by its number. */
static char *exclusion_of(const char *data_node) {
    g_autoptr(GUri) uri = g_uri_parse(data_node, G_URI_FLAGS_ENCODED, NULL);
    g_autoptr(GResolver) resolver = g_resolver_get_default();
    GList *found =
        uri && g_uri_get_host(uri)
            ? g_resolver_lookup_by_name_with_flags(resolver, g_uri_get_host(uri),
                                                   G_RESOLVER_NAME_LOOKUP_FLAGS_IPV4_ONLY, NULL, NULL)
            : NULL;
    g_autofree char *number = found ? g_inet_address_to_string(found->data) : NULL;
    g_resolver_free_addresses(found);
    return number ? skep_hdfs_parameter("excludedatanodes", number) : NULL;
}

static Outcome try_once(Attempt *attempt) {
    SkepHdfsCall *call = attempt->call;
    g_clear_error(&attempt->failure);
    g_clear_pointer(&call->exception, g_free);
    Outcome outcome = call->data_node ? DONE : ask_name_node(attempt);
    if (outcome == FAILED && attempt->excluded) { /* that may have been the only one */
        g_clear_pointer(&attempt->excluded, g_free);
        return try_once(attempt);
    }
    if (outcome == DONE && call->data_node && (outcome = ask_data_node(attempt)) != DONE) {
        call->overwrites |= outcome != FAILED && attempt->answer.was_sent;
        g_free(attempt->excluded);
        attempt->excluded = outcome == RETRY && !call->exception ? exclusion_of(call->data_node) : NULL;
        g_clear_pointer(&call->data_node, g_free);
    }
    if (outcome == DONE && call->out && attempt->answer.n_out_bytes != call->n_bytes) {
        call->exception = g_strdup("EOFException");
        skep_set_error(&attempt->failure, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
                       "it ends before byte %" G_GUINT64_FORMAT, call->offset + call->n_bytes);
        return FAILED;
    }
    return outcome;
}

static bool conclude(Attempt *attempt, Outcome outcome, GError **error) {
    if (outcome != DONE)
        g_propagate_prefixed_error(error, g_steal_pointer(&attempt->failure),
                                   "Cannot %s %s: ", attempt->call->verb, attempt->call->path);
    return outcome == DONE;
}

bool skep_hdfs_call(SkepHdfsCall *call, GError **error) {
    SkepHdfsCluster *cluster = skep_hdfs_cluster(call->path);
    g_auto(Attempt) attempt = {.call = call, .cluster = cluster};
    g_clear_pointer(&call->result, json_decref);
    g_clear_pointer(&call->exception, g_free);
    uint32_t n_nodes = cluster->name_nodes->len, n_failovers = 0, n_retries = 0, n_new_tokens = 0;
    if (!n_nodes)
        return skep_fail(error, SKEP_ERROR_IO, "Cannot %s %s: it names no NameNode", call->verb, call->path);
    for (Outcome outcome = RETRY;;) {
        if (!log_in(&attempt, outcome == NEEDS_TOKEN, error))
            return false;
        unsigned active = cluster->n_failovers;
        attempt.name_node = &g_array_index(cluster->name_nodes, SkepNameNode, active % n_nodes);
        attempt.has_untried = n_failovers + 1 < n_nodes;
        outcome = try_once(&attempt);
        uint32_t n_pauses = 0;
        if (outcome == FAIL_OVER && n_failovers++ < cluster->max_failovers) {
            atomic_compare_exchange_strong(&cluster->n_failovers, &active, active + 1);
            n_pauses = n_failovers % n_nodes ? 0 : n_failovers / n_nodes; /* once all have been tried */
        } else if (outcome == RETRY && n_retries++ < cluster->max_retries) {
            n_pauses = n_retries - 1;
        } else if (outcome != NEEDS_TOKEN || n_new_tokens++ == MAX_NEW_TOKENS) {
            return conclude(&attempt, outcome, error);
        }
        if (n_pauses)
            skep_rest_back_off(n_pauses, cluster->base_millis, cluster->max_millis);
    }
}

bool skep_hdfs_call_unless(SkepHdfsCall *call, const char *exceptions, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (skep_hdfs_call(call, &failure))
        return true;
    g_auto(GStrv) forgiven = g_strsplit(exceptions, " ", -1);
    if (call->exception && g_strv_contains((const char *const *)forgiven, call->exception))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool skep_hdfs_go_on(SkepHdfsCall *call, bool is_last, GError **error) {
    g_auto(Attempt) attempt = {call, skep_hdfs_cluster(call->path), .login = g_strdup("")};
    return conclude(&attempt, judge_part(&attempt, is_last), error);
}

void skep_hdfs_call_clear(SkepHdfsCall *call) {
    g_clear_pointer(&call->data_node, g_free);
    g_clear_pointer(&call->result, json_decref);
    g_clear_pointer(&call->exception, g_free);
}
