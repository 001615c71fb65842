/* Every request carries the login beside the cookies, so one whose cookie has expired needs no second try. */
#include "client/post.h"

#include "thrift/http.h"

#include <string.h>

#define MAX_COOKIES 32
#define MAX_QUOTED_BYTES 300

struct SkepPost {
    const SkepSaslOffer *login;
    char *head; /* the lines that never change */
    GHashTable *cookies;
    SkepHttp reply;
    bool must_reconnect;
};

SkepPost *skep_post_new(const SkepTarget *target, const SkepSaslOffer *login) {
    const char *path = target->http_path ? target->http_path : "cliservice";
    g_autofree char *safe_path = g_uri_escape_string(path + (*path == '/'),
                                                     G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE),
                    *host = g_uri_escape_string(skep_target_host(target), ":", FALSE);
    bool is_ipv6 = strchr(host, ':');
    SkepPost *post = g_new0(SkepPost, 1);
    post->login = login;
    post->head =
        g_strdup_printf("POST /%s HTTP/1.1\r\nHost: %s%s%s:%d\r\nUser-Agent: skep/" SKEP_VERSION "\r\n"
                        "Content-Type: application/x-thrift\r\nAccept: application/x-thrift\r\n"
                        "X-XSRF-HEADER: true\r\nX-CSRF-TOKEN: true\r\n",
                        safe_path, is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", skep_target_port(target));
    post->cookies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return post;
}

void skep_post_free(SkepPost *post) {
    skep_http_clear(&post->reply);
    g_hash_table_unref(post->cookies);
    g_free(post->head);
    g_free(post);
}

static bool add_login(const SkepSaslOffer *login, GString *head, GError **error) {
    g_autoptr(GString) token = g_string_new(NULL);
    g_autoptr(SkepKerberos) kerberos = login->service ? skep_kerberos_new(NULL) : NULL;
    if (!kerberos)
        g_string_printf(token, "%s:%s", login->user, login->password);
    else if (!skep_kerberos_offer(kerberos, login->service, token, &(bool){false}, error))
        return false;
    g_autofree char *encoded = g_base64_encode((const guchar *)token->str, token->len);
    g_string_append_printf(head, "Authorization: %s %s\r\n", kerberos ? "Negotiate" : "Basic", encoded);
    return true;
}

static void add_cookies(GHashTable *cookies, GString *head) {
    GHashTableIter entries;
    const char *name = NULL, *value = NULL, *lead = "Cookie: ";
    for (g_hash_table_iter_init(&entries, cookies);
         g_hash_table_iter_next(&entries, (void **)&name, (void **)&value); lead = "; ")
        g_string_append_printf(head, "%s%s=%s", lead, name, value);
    if (name)
        g_string_append(head, "\r\n");
}

bool skep_post_send(SkepPost *post, SkepStream *stream, const GString *message, GError **error) {
    g_autoptr(GString) head = g_string_new(post->head);
    if (!add_login(post->login, head, error))
        return false;
    add_cookies(post->cookies, head);
    g_string_append_printf(head, "Content-Length: %zu\r\n\r\n", message->len);
    return skep_stream_write(stream, head->str, head->len, message->str, message->len, error);
}

/* The headers come joined by commas. What follows the comma of a date has no '=' before its first ';'. */
static void keep_cookies(GHashTable *cookies, const char *headers) {
    g_auto(GStrv) parts = g_strsplit(headers, ", ", -1);
    for (GStrv part = parts; *part; part++) {
        (*part)[strcspn(*part, ";\r\n")] = '\0';
        const char *equals = strchr(*part, '=');
        if (equals && g_hash_table_size(cookies) < MAX_COOKIES)
            g_hash_table_replace(cookies, g_strndup(*part, equals - *part), g_strdup(equals + 1));
    }
}

static void refuse(const SkepHttp *reply, GError **error) {
    enum http_status status = reply->parser.status_code;
    const char *type = skep_http_header(reply, "content-type");
    bool is_readable = reply->body->len && (!type || g_str_has_prefix(type, "text/plain"));
    int length = is_readable ? (int)MIN(strcspn(reply->body->str, "\r\n"), MAX_QUOTED_BYTES) : 0;
    skep_set_error(error, status == HTTP_STATUS_UNAUTHORIZED ? SKEP_ERROR_DENIED : SKEP_ERROR_IO, SKEP_NO_POS,
                   "HTTP %d %s%s%.*s", status, http_status_str(status), length ? ": " : "", length,
                   reply->body->str);
}

const GString *skep_post_receive(SkepPost *post, SkepStream *stream, size_t max_bytes, GError **error) {
    SkepHttp *reply = &post->reply;
    skep_http_clear(reply);
    *reply = (SkepHttp){.stream = stream};
    if (!skep_http_read_reply(reply, max_bytes, error))
        return NULL;
    post->must_reconnect = !reply->keeps_alive;
    const char *cookies = skep_http_header(reply, "set-cookie");
    if (cookies)
        keep_cookies(post->cookies, cookies);
    if (reply->parser.status_code == HTTP_STATUS_OK)
        return reply->body;
    refuse(reply, error);
    return NULL;
}

bool skep_post_keeps_alive(const SkepPost *post) {
    return !post->must_reconnect;
}
