/* A browser runs as its user, so the owner of its socket proves nothing, and it sends cookies and tickets
 * unasked. But it always says truly which host it means, and which page is asking. */
#include "thrift/http_login.h"

#include <gio/gio.h>
#include <string.h>

static bool is_our_host(const SkepVisit *visit, const char *authority) {
    g_autoptr(GSocketConnectable) parsed = g_network_address_parse(authority, 0, NULL);
    if (!parsed)
        return false;
    g_autofree char *host = g_ascii_strdown(g_network_address_get_hostname(G_NETWORK_ADDRESS(parsed)), -1);
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    return g_strv_contains(visit->door->http_hosts, host) || g_str_equal(host, visit->local_address) ||
           (address && g_inet_address_get_is_loopback(address));
}

bool skep_http_check_host(const SkepHttp *http, const SkepVisit *visit, GError **error) {
    const char *host = skep_http_header(http, "host");
    return (host && is_our_host(visit, host)) ||
           skep_fail(error, SKEP_ERROR_DENIED,
                     "The Host header does not name this server; skep.server.http.hosts adds names");
}

bool skep_http_check_site(const SkepHttp *http, const SkepVisit *visit, GError **error) {
    const char *host = skep_http_header(http, "host"), *origin = skep_http_header(http, "origin");
    const char *site = skep_http_header(http, "sec-fetch-site");
    if (!skep_http_check_host(http, visit, error))
        return false;
    const char *origin_host = origin ? strstr(origin, "://") : NULL;
    if ((origin && (!origin_host || g_ascii_strcasecmp(origin_host + strlen("://"), host) != 0)) ||
        (site && !g_str_equal(site, "same-origin") && !g_str_equal(site, "none")))
        return skep_fail(error, SKEP_ERROR_DENIED, "A request from another site is refused");
    return true;
}

/* The decoded credentials, if the Authorization header is of that scheme. Hive's JDBC driver follows
 * Negotiate with a colon. */
static GString *credentials(const SkepHttp *http, const char *scheme) {
    const char *header = skep_http_header(http, "authorization");
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    gsize n_bytes = 0;
    g_autofree guchar *bytes = g_base64_decode(header + strlen(scheme), &n_bytes);
    return g_string_new_len((const char *)bytes, (gssize)n_bytes);
}

static bool take_password(const SkepVisit *visit, GString *basic, char **user, GError **error) {
    char *colon = strchr(basic->str, ':');
    if (!colon || strlen(basic->str) != basic->len || !g_utf8_validate(basic->str, colon - basic->str, NULL))
        return skep_fail(error, SKEP_ERROR_DENIED, "Error validating the login");
    *colon = '\0';
    const SkepDoor *door = visit->door;
    if (!door->needs_login) {
        *user = *basic->str ? g_strdup(basic->str) : NULL;
        return true;
    }
    return (*user = door->check_password(door, visit->address, basic->str, colon + 1, error)) != NULL;
}

static bool take_ticket(SkepHttp *http, const SkepDoor *door, GString *token, char **user, GError **error) {
    if (door->qop != SKEP_QOP_AUTH && !skep_stream_has_tls(http->stream))
        return skep_fail(error, SKEP_ERROR_DENIED,
                         "HTTP without TLS cannot give the protection of hive.server2.thrift.sasl.qop");
    g_autoptr(SkepKerberos) kerberos = skep_kerberos_new(door->http_keytab);
    if (!skep_kerberos_accept(kerberos, token, error))
        return false;
    g_autofree char *answer = g_base64_encode((const guchar *)token->str, token->len);
    if (*answer)
        skep_http_add_header(http, "WWW-Authenticate", "Negotiate %s", answer);
    *user = g_strdup(skep_kerberos_user(kerberos));
    return *user || skep_fail(error, SKEP_ERROR_DENIED, "The token is not a Kerberos ticket");
}

static char *cookie_user(const SkepHttp *http, const SkepDoor *door, const SkepHttpRealm *realm) {
    g_autofree char *start = g_strconcat(realm->cookie_name, "=", NULL);
    const char *header = skep_http_header(http, "cookie");
    g_auto(GStrv) cookies = g_strsplit_set(header && door->cookie_seconds > 0 ? header : "", ";,", -1);
    char *user = NULL;
    for (char **cookie = cookies; *cookie && !user; cookie++)
        if (g_str_has_prefix(g_strstrip(*cookie), start))
            user = door->check_cookie(door, realm->cookie_use, *cookie + strlen(start));
    return user;
}

/* Older releases of Thrift's Python client crash on any cookie. */
static void give_cookie(SkepHttp *http, const SkepDoor *door, const SkepHttpRealm *realm, const char *user) {
    const char *agent = skep_http_header(http, "user-agent");
    if (!door->needs_login || door->cookie_seconds <= 0 ||
        (agent && g_str_has_prefix(agent, "Python/THttpClient")))
        return;
    g_autofree char *cookie = door->make_cookie(door, realm->cookie_use, user);
    skep_http_add_header(http, "Set-Cookie",
                         "%s=%s; Max-Age=%" G_GINT64_FORMAT "; Path=/; HttpOnly; SameSite=Strict%s",
                         realm->cookie_name, cookie, door->cookie_seconds,
                         skep_stream_has_tls(http->stream) ? "; Secure" : "");
}

static bool identify(SkepHttp *http, const SkepVisit *visit, const SkepHttpRealm *realm, char **user,
                     GError **error) {
    const SkepDoor *door = visit->door;
    g_autoptr(GString) basic =
        door->check_password || !door->needs_login ? credentials(http, "Basic ") : NULL;
    g_autoptr(GString) token = door->http_keytab ? credentials(http, "Negotiate") : NULL;
    if (!basic && !token)
        return !door->needs_login || (*user = cookie_user(http, door, realm)) ||
               skep_fail(error, SKEP_ERROR_DENIED, "This server needs a login, by %s",
                         door->check_password ? "a user name and a password" : "a Kerberos ticket");
    if (!(basic ? take_password(visit, basic, user, error) : take_ticket(http, door, token, user, error))) {
        if (!basic)
            door->note_refusal(door, visit->address, NULL, *error);
        return false;
    }
    give_cookie(http, door, realm, *user);
    return true;
}

enum http_status skep_http_log_in(SkepHttp *http, const SkepVisit *visit, const SkepHttpRealm *realm,
                                  char **user, GError **error) {
    if (identify(http, visit, realm, user, error))
        return HTTP_STATUS_OK;
    if (visit->door->http_keytab)
        skep_http_add_header(http, "WWW-Authenticate", "Negotiate");
    if (visit->door->check_password && !realm->has_form)
        skep_http_add_header(http, "WWW-Authenticate", "Basic realm=\"skep\", charset=\"UTF-8\"");
    return g_error_matches(*error, SKEP_ERROR, SKEP_ERROR_LIMIT) ? HTTP_STATUS_TOO_MANY_REQUESTS
                                                                 : HTTP_STATUS_UNAUTHORIZED;
}
