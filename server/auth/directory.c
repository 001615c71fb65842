/* One connection for each check. A name is held to characters that mean nothing in a DN or a filter. */
#include "server/auth/directory.h"

#include "server/auth/passwords.h"

#include <gio/gio.h>
#include <ldap.h>

#define KEY(name) "hive.server2.authentication.ldap." name
#define PATIENCE_SECONDS 10

static void disconnect(LDAP *ldap) {
    ldap_unbind_ext(ldap, NULL, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LDAP, disconnect)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LDAPMessage, ldap_msgfree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LDAPURLDesc, ldap_free_urldesc)

typedef struct {
    const SkepConf *conf;
    LDAP *ldap;
    const char *user, *password;
} Check;

static GStrv list_setting(const SkepConf *conf, const char *key, const char *separators) {
    g_auto(GStrv) parts = g_strsplit_set(skep_conf_text(conf, key), separators, -1);
    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_strv_builder_add(list, *part);
    return g_strv_builder_end(list);
}

static bool is_set(const SkepConf *conf, const char *key) {
    return *skep_conf_text(conf, key) != '\0';
}

bool skep_directory_check_settings(const SkepConf *conf, GError **error) {
    g_auto(GStrv) urls = list_setting(conf, KEY("url"), " ");
    for (char **url = urls; *url; url++)
        if (!ldap_is_ldap_url(*url))
            return skep_fail(error, SKEP_ERROR_SEMANTIC, KEY("url") ": '%s' is not an LDAP URL", *url);
    if (!*urls)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "LDAP needs " KEY("url"));
    bool has_base = is_set(conf, KEY("baseDN"));
    if (!has_base && !is_set(conf, KEY("userDNPattern")) && !is_set(conf, KEY("Domain")))
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "LDAP needs " KEY("baseDN") ", userDNPattern or Domain");
    return has_base || (!is_set(conf, KEY("groupFilter")) && !is_set(conf, KEY("binddn"))) ||
           skep_fail(error, SKEP_ERROR_SEMANTIC, KEY("groupFilter") " and binddn need baseDN");
}

/* A password may cross the network only under TLS. */
static bool needs_start_tls(const SkepConf *conf, const char *url) {
    g_autoptr(LDAPURLDesc) parts = NULL;
    if (ldap_url_parse(url, &parts) != LDAP_URL_SUCCESS || !g_str_equal(parts->lud_scheme, "ldap"))
        return false;
    const char *host = parts->lud_host ? parts->lud_host : "localhost";
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    bool is_local = address ? g_inet_address_get_is_loopback(address) : g_str_equal(host, "localhost");
    return is_set(conf, "skep.ldap.ca.file") ||
           !(is_local || skep_conf_bool(conf, "skep.server.insecure.allow.plaintext"));
}

static int connect_to(const SkepConf *conf, const char *url, LDAP **ldap) {
    int status = ldap_initialize(ldap, url);
    if (status != LDAP_SUCCESS)
        return status;
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    ldap_set_option(*ldap, LDAP_OPT_PROTOCOL_VERSION, &(int){LDAP_VERSION3});
    ldap_set_option(*ldap, LDAP_OPT_REFERRALS, LDAP_OPT_OFF);
    ldap_set_option(*ldap, LDAP_OPT_NETWORK_TIMEOUT, &patience);
    ldap_set_option(*ldap, LDAP_OPT_TIMEOUT, &patience);
    bool starts_tls = needs_start_tls(conf, url);
    if (!starts_tls && !ldap_is_ldaps_url(url))
        return LDAP_SUCCESS;
    const char *authorities = skep_conf_text(conf, "skep.ldap.ca.file");
    ldap_set_option(*ldap, LDAP_OPT_X_TLS_REQUIRE_CERT, &(int){LDAP_OPT_X_TLS_HARD});
    ldap_set_option(*ldap, LDAP_OPT_X_TLS_CACERTFILE,
                    *authorities ? authorities : "/etc/ssl/certs/ca-certificates.crt");
    if (ldap_set_option(*ldap, LDAP_OPT_X_TLS_NEWCTX, &(int){0}) != LDAP_OPT_SUCCESS)
        return LDAP_CONNECT_ERROR;
    return starts_tls ? ldap_start_tls_s(*ldap, NULL, NULL) : LDAP_SUCCESS;
}

static int bind_as(LDAP *ldap, const char *name, const char *password) {
    return ldap_sasl_bind_s(ldap, name, LDAP_SASL_SIMPLE,
                            &(struct berval){strlen(password), (char *)password}, NULL, NULL, NULL);
}

/* Gives the DN of the one entry under the base that passes the filter. */
static int find_entry(const Check *check, const char *filter, bool must_be_alone, char **dn) {
    g_autoptr(LDAPMessage) found = NULL;
    int status =
        ldap_search_ext_s(check->ldap, skep_conf_text(check->conf, KEY("baseDN")), LDAP_SCOPE_SUBTREE, filter,
                          (char *[]){LDAP_NO_ATTRS, NULL}, 0, NULL, NULL, NULL, LDAP_NO_LIMIT, &found);
    if (status != LDAP_SUCCESS)
        return status;
    int n_found = ldap_count_entries(check->ldap, found);
    if (n_found < 1 || (must_be_alone && n_found > 1))
        return LDAP_INVALID_CREDENTIALS;
    char *name = ldap_get_dn(check->ldap, ldap_first_entry(check->ldap, found));
    *dn = g_strdup(name);
    ldap_memfree(name);
    return *dn ? LDAP_SUCCESS : LDAP_DECODING_ERROR;
}

static int find_user(const Check *check, char **dn) {
    g_autofree char *filter =
        g_strdup_printf("(|(%s=%s)(sAMAccountName=%s))", skep_conf_text(check->conf, KEY("guidKey")),
                        check->user, check->user);
    return find_entry(check, filter, true, dn);
}

static int bind_as_searcher(const Check *check) {
    int status = bind_as(check->ldap, skep_conf_text(check->conf, KEY("binddn")),
                         skep_conf_text(check->conf, KEY("bindpw")));
    return status == LDAP_INVALID_CREDENTIALS ? LDAP_INSUFFICIENT_ACCESS : status;
}

static int bind_by_pattern(const Check *check, char **dn) {
    g_auto(GStrv) patterns = list_setting(check->conf, KEY("userDNPattern"), ":");
    if (!*patterns) {
        *dn = g_strdup_printf("%s=%s,%s", skep_conf_text(check->conf, KEY("guidKey")), check->user,
                              skep_conf_text(check->conf, KEY("baseDN")));
        return bind_as(check->ldap, *dn, check->password);
    }
    int status = LDAP_INVALID_CREDENTIALS;
    for (char **pattern = patterns; *pattern && status == LDAP_INVALID_CREDENTIALS; pattern++) {
        g_autoptr(GString) name = g_string_new(*pattern);
        /* Without the name in it, one entry's password would let anyone be anyone. */
        if (g_string_replace(name, "%s", check->user, 0) &&
            (status = bind_as(check->ldap, name->str, check->password)) == LDAP_SUCCESS)
            *dn = g_strdup(name->str);
    }
    return status;
}

/* May leave `*dn` NULL. */
static int bind_as_user(const Check *check, char **dn) {
    if (is_set(check->conf, KEY("binddn"))) {
        int status = bind_as_searcher(check);
        status = status == LDAP_SUCCESS ? find_user(check, dn) : status;
        return status == LDAP_SUCCESS ? bind_as(check->ldap, *dn, check->password) : status;
    }
    if (!is_set(check->conf, KEY("Domain")))
        return bind_by_pattern(check, dn);
    g_autofree char *name = g_strdup_printf("%s@%s", check->user, skep_conf_text(check->conf, KEY("Domain")));
    return bind_as(check->ldap, strchr(check->user, '@') ? check->user : name, check->password);
}

static void append_equality(GString *filter, const char *attribute, const char *value) {
    struct berval escaped = {0};
    ldap_bv2escaped_filter_value(&(struct berval){strlen(value), (char *)value}, &escaped);
    g_string_append_printf(filter, "(%s=%s)", attribute, escaped.bv_val ? escaped.bv_val : "");
    ber_memfree(escaped.bv_val);
}

static int check_groups(const Check *check, char **dn) {
    g_auto(GStrv) groups = list_setting(check->conf, KEY("groupFilter"), ",");
    if (!*groups)
        return LDAP_SUCCESS;
    int status = is_set(check->conf, KEY("binddn")) ? bind_as_searcher(check) : LDAP_SUCCESS;
    if (status == LDAP_SUCCESS && !*dn)
        status = find_user(check, dn);
    if (status != LDAP_SUCCESS)
        return status;
    const char *membership = skep_conf_text(check->conf, KEY("groupMembershipKey"));
    g_autoptr(GString) filter = g_string_new("(&");
    append_equality(filter, "objectClass", skep_conf_text(check->conf, KEY("groupClassKey")));
    g_string_append(filter, "(|");
    append_equality(filter, membership, *dn);
    append_equality(filter, membership, check->user);
    g_string_append(filter, ")(|");
    for (char **group = groups; *group; group++)
        append_equality(filter, "cn", *group);
    g_autofree char *found = NULL;
    return find_entry(check, g_string_append(filter, "))")->str, false, &found);
}

static bool passes_user_filter(const SkepConf *conf, const char *user) {
    g_auto(GStrv) users = list_setting(conf, KEY("userFilter"), ",");
    for (char **listed = users; *listed; listed++)
        if (g_ascii_strcasecmp(*listed, user) == 0)
            return true;
    return !*users;
}

bool skep_directory_check(const SkepConf *conf, const char *user, const char *password, bool *is_valid,
                          GError **error) {
    *is_valid = false;
    /* An empty password would be an anonymous bind, which succeeds. */
    if (!*password || !skep_check_user_name(user, NULL) || !passes_user_filter(conf, user))
        return true;
    g_auto(GStrv) urls = list_setting(conf, KEY("url"), " ");
    int status = LDAP_SERVER_DOWN;
    for (char **url = urls; *url; url++) {
        g_autoptr(LDAP) ldap = NULL;
        g_autofree char *dn = NULL;
        status = connect_to(conf, *url, &ldap);
        Check check = {conf, ldap, user, password};
        status = status == LDAP_SUCCESS ? bind_as_user(&check, &dn) : status;
        status = status == LDAP_SUCCESS ? check_groups(&check, &dn) : status;
        *is_valid = status == LDAP_SUCCESS;
        if (*is_valid || status == LDAP_INVALID_CREDENTIALS)
            return true;
    }
    return skep_fail(error, SKEP_ERROR_IO, "The LDAP server cannot be asked: %s", ldap_err2string(status));
}
