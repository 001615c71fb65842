/* One table of options, and the URL that holds them. No message repeats a value that may be a password. */
#include "client/target.h"

#include <string.h>

#define URL_PREFIX "jdbc:hive2://"
#define BINARY_PORT 10000
#define HTTP_PORT 10001
#define MAX_SECONDS 2000000 /* so that its milliseconds fit an int */

typedef struct {
    const char *name;
    enum { IGNORED, TEXT, NUMBER, FLAG } kind;
    int limit; /* of a number */
    size_t offset;
    const char *choices; /* of a flag, the first sets it and the others clear it */
} Option;

#define AT(field) .offset = offsetof(SkepTarget, field)

// clang-format off
static const Option options[] = {
    {.name = "host", .kind = TEXT, AT(host)},
    {.name = "port", .kind = NUMBER, AT(port), .limit = UINT16_MAX},
    {.name = "database", .kind = TEXT, AT(database)},
    {.name = "user", .kind = TEXT, AT(user)},
    {.name = "password", .kind = TEXT, AT(password)},
    {.name = "hive.server2.proxy.user", .kind = TEXT, AT(proxy_user)},
    {.name = "ssl", .kind = FLAG, AT(uses_tls), .choices = "true, false"},
    {.name = "sslVerify", .kind = FLAG, AT(trusts_any_server), .choices = "false, true"},
    {.name = "sslTrustStore", .kind = TEXT, AT(ca_file)},
    {.name = "trustStorePassword", .kind = TEXT, AT(ca_password)},
    {.name = "auth", .kind = FLAG, AT(skips_sasl), .choices = "noSasl, none, plain, ldap, custom, kerberos"},
    {.name = "transportMode", .kind = FLAG, AT(uses_http), .choices = "http, binary"},
    {.name = "httpPath", .kind = TEXT, AT(http_path)},
    {.name = "principal", .kind = TEXT, AT(principal)},
    {.name = "saslQop", .kind = TEXT, AT(protection), .choices = "auth, auth-int, auth-conf"},
    {.name = "loginTimeout", .kind = NUMBER, AT(connect_seconds), .limit = MAX_SECONDS},
    {.name = "socketTimeout", .kind = NUMBER, AT(reply_seconds), .limit = MAX_SECONDS},
    {.name = "fetchSize", .kind = NUMBER, AT(fetch_rows), .limit = SKEP_MAX_FETCH_ROWS},
    {.name = "serviceDiscoveryMode", .kind = FLAG, AT(uses_zookeeper), .choices = "zooKeeper, none"},
    {.name = "zooKeeperNamespace", .kind = TEXT, AT(zookeeper_namespace)},
    /* JDBC's, with nothing to change here. */
    {.name = "applicationName"}, {.name = "cookieAuth"}, {.name = "cookieName"}, {.name = "trustStoreType"},
};
// clang-format on

static void *field_of(SkepTarget *target, const Option *option) {
    return (char *)target + option->offset;
}

void skep_target_clear(SkepTarget *target) {
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].kind == TEXT)
            g_free(*(char **)field_of(target, &options[i]));
    g_clear_pointer(&target->session_pairs, g_ptr_array_unref);
    *target = (SkepTarget){0};
}

static void add_pair(SkepTarget *target, const char *prefix, const char *key, const char *value) {
    if (!target->session_pairs)
        target->session_pairs = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(target->session_pairs, g_strconcat(prefix, key, NULL));
    g_ptr_array_add(target->session_pairs, g_strdup(value));
}

void skep_target_copy(const SkepTarget *from, SkepTarget *to) {
    *to = *from;
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        char **text = field_of(to, &options[i]);
        if (options[i].kind == TEXT)
            *text = g_strdup(*text);
    }
    to->session_pairs = NULL;
    for (guint i = 0; from->session_pairs && i < from->session_pairs->len; i += 2)
        add_pair(to, "", from->session_pairs->pdata[i], from->session_pairs->pdata[i + 1]);
}

void skep_target_add_setting(SkepTarget *target, const char *key, const char *value) {
    add_pair(target, "set:hiveconf:", key, value);
}

void skep_target_add_variable(SkepTarget *target, const char *name, const char *value) {
    add_pair(target, "set:hivevar:", name, value);
}

const char *skep_target_host(const SkepTarget *target) {
    return target->host ? target->host : "localhost";
}

int skep_target_port(const SkepTarget *target) {
    return target->port ? target->port : target->uses_http ? HTTP_PORT : BINARY_PORT;
}

/* Its place among the choices, or -1. */
static int find_choice(const char *choices, const char *value) {
    g_auto(GStrv) words = g_strsplit(choices, ", ", -1);
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(words[i], value) == 0)
            return i;
    return -1;
}

static bool set_option(SkepTarget *target, const Option *option, const char *value, GError **error) {
    void *field = field_of(target, option);
    int choice = option->choices ? find_choice(option->choices, value) : 0;
    guint64 number = 0;
    if (choice < 0)
        return skep_fail(error, SKEP_ERROR_SYNTAX, "The option %s is one of %s, not '%s'", option->name,
                         option->choices, value);
    if (option->kind == TEXT) {
        g_free(*(char **)field);
        *(char **)field = *value ? g_strdup(value) : NULL;
    } else if (option->kind == FLAG) {
        *(bool *)field = choice == 0;
    } else if (option->kind == NUMBER) {
        if (!g_ascii_string_to_unsigned(value, 10, 0, (guint64)option->limit, &number, NULL))
            return skep_fail(error, SKEP_ERROR_SYNTAX, "The option %s is a number from 0 to %d", option->name,
                             option->limit);
        *(int *)field = (int)number;
    }
    return true;
}

bool skep_target_set(SkepTarget *target, const char *name, const char *value, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (g_ascii_strcasecmp(options[i].name, name) == 0)
            return set_option(target, &options[i], value, error);
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "The connection option '%s' is not supported", name);
}

/* Ends `text` at the first `mark`, and gives what followed, or an empty string. */
static char *cut(char *text, char mark) {
    char *at = strchrnul(text, mark);
    if (*at)
        *at++ = '\0';
    return at;
}

typedef enum { OPTIONS, SETTINGS, VARIABLES } List;

static bool apply(SkepTarget *target, List list, const char *name, const char *escaped, GError **error) {
    g_autofree char *value = g_uri_unescape_string(escaped, NULL);
    if (!value)
        return skep_fail(error, SKEP_ERROR_SYNTAX, "The URL's %s has a bad escape; write %% as %%25", name);
    if (list == OPTIONS)
        return skep_target_set(target, name, value, error);
    (list == SETTINGS ? skep_target_add_setting : skep_target_add_variable)(target, name, value);
    return true;
}

static bool parse_list(SkepTarget *target, List list, char *text, GError **error) {
    for (char *rest; *text; text = rest) {
        rest = cut(text, ';');
        if (!*g_strchug(text))
            continue;
        if (*text == '=' || !strchr(text, '='))
            return skep_fail(error, SKEP_ERROR_SYNTAX, "A part of the URL is not NAME=VALUE");
        const char *value = cut(text, '=');
        if (!apply(target, list, g_strchomp(text), value, error))
            return false;
    }
    return true;
}

bool skep_target_parse_authority(SkepTarget *target, const char *authority, GError **error) {
    g_autofree char *text = g_strdup(authority);
    if (strchr(text, '@'))
        return skep_fail(error, SKEP_ERROR_SYNTAX, "A URL gives its login as ;user=NAME;password=WORD");
    if (strchr(text, ','))
        return target->uses_zookeeper
                   ? skep_target_set(target, "host", text, error)
                   : skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                               "A URL with several hosts needs serviceDiscoveryMode=zooKeeper");
    bool is_bracketed = *text == '[';
    char *port = cut(is_bracketed ? cut(text, ']') : text, ':');
    return (!*text || skep_target_set(target, "host", text + is_bracketed, error)) &&
           (!*port || skep_target_set(target, "port", port, error));
}

bool skep_target_parse_url(SkepTarget *target, const char *url, GError **error) {
    bool has_prefix = g_ascii_strncasecmp(url, URL_PREFIX, strlen(URL_PREFIX)) == 0;
    g_autofree char *text = g_strdup(url + (has_prefix ? strlen(URL_PREFIX) : 0));
    char *variables = cut(text, '#'), *settings = cut(text, '?'), *session = cut(text, ';');
    if (strstr(text, "://") || g_str_has_prefix(text, "jdbc:"))
        return skep_fail(error, SKEP_ERROR_SYNTAX, "A URL starts with " URL_PREFIX);
    char *database = cut(text, '/');
    return (!*database || apply(target, OPTIONS, "database", database, error)) &&
           parse_list(target, OPTIONS, session, error) && skep_target_parse_authority(target, text, error) &&
           parse_list(target, SETTINGS, settings, error) && parse_list(target, VARIABLES, variables, error);
}
