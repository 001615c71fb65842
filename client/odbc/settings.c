/* Keys have the names that other Hive drivers' data sources use, or those of a JDBC URL. No message repeats a
 * value, since a slip of the pen may put a password in any of them. */
#include "client/odbc/settings.h"

#include <odbcinst.h>

#define DEFAULT_COLUMN_LENGTH 32767
#define MAX_COLUMN_LENGTH (INT32_MAX / 4)
#define PROFILE_BYTES 16384
#define SERVER_SETTING_PREFIX "SSP_"
#define UNIQUE_NAMES "hive.resultset.use.unique.column.names"

enum { NO_AUTHENTICATION, KERBEROS, USER_NAME, USER_NAME_AND_PASSWORD };
enum { BINARY_TRANSPORT, SASL_TRANSPORT, HTTP_TRANSPORT };

/* Other names for an option of client/target.h. */
static const struct {
    const char *key, *option;
} aliases[] = {
    {"Server", "host"},
    {"ServerName", "host"},
    {"Schema", "database"},
    {"UID", "user"},
    {"UserName", "user"},
    {"PWD", "password"},
    {"TrustedCerts", "sslTrustStore"},
    {"TrustedCertsPWD", "trustStorePassword"},
    {"DelegationUID", "hive.server2.proxy.user"},
    {"ZKNamespace", "zooKeeperNamespace"},
    {"RowsFetchedPerBlock", "fetchSize"},
    {"CAIssuedCertNamesMismatch", "AllowHostNameCNMismatch"},
};

/* They are the driver manager's, or ask for what the driver does anyway. */
static const char *const idle_keys[] = {"Driver",      "Description",         "Setup",          "FileDSN",
                                        "SaveFile",    "UseSystemTrustStore", "Trace",          "TraceFile",
                                        "UseOnlySSPI", "ApplySSPWithQueries", "LCaseSspKeyName"};

/* An unknown key with one of these in its name may ask for protection, so it is not passed over. */
static const char *const guarded_words[] = {
    "ssl",   "tls", "cert", "crypt", "auth",        "krb", "kerberos", "trust",    "proxy",
    "token", "key", "sasl", "secur", "http.header", "pwd", "password", "readonly", "discovery"};

typedef struct {
    void *handle;
    GHashTable *values;    /* by key in lower case; a key is removed once it is used */
    GHashTable *spellings; /* of the same keys */
} Reader;

static bool is_guarded(const char *lower_key) {
    for (size_t i = 0; i < G_N_ELEMENTS(guarded_words); i++)
        if (strstr(lower_key, guarded_words[i]))
            return true;
    return false;
}

static bool is_server_setting(const char *key) {
    return g_ascii_strncasecmp(key, SERVER_SETTING_PREFIX, strlen(SERVER_SETTING_PREFIX)) == 0;
}

/* The first value of a key counts. Returns false if there was another. */
static bool add(Reader *reader, const char *spelling, const char *value) {
    /* So SSL= does not undo a data source's SSL=1. */
    if (!*value && !is_server_setting(spelling))
        return true;
    const char *name = spelling;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_ascii_strcasecmp(spelling, aliases[i].key) == 0)
            name = aliases[i].option;
    g_autofree char *key = g_ascii_strdown(name, -1);
    const char *earlier = g_hash_table_lookup(reader->values, key);
    if (earlier)
        return g_str_equal(earlier, value);
    g_hash_table_insert(reader->values, g_strdup(key), g_strdup(value));
    g_hash_table_insert(reader->spellings, g_strdup(key), g_strdup(spelling));
    return true;
}

/* Moves `*at` to the semicolon or the end. NULL if the braces are wrong. */
static char *read_value(const char **at) {
    const char *start = *at + strspn(*at, " \t");
    if (*start != '{') {
        *at = strchrnul(start, ';');
        return g_strchomp(g_strndup(start, (size_t)(*at - start)));
    }
    g_autoptr(GString) value = g_string_new(NULL);
    for (*at = start + 1; **at != '}' || (*at)[1] == '}'; *at += **at == '}' ? 2 : 1) {
        if (!**at)
            return NULL;
        g_string_append_c(value, **at);
    }
    *at += 1 + strspn(*at + 1, " \t\r\n");
    return **at && **at != ';' ? NULL : g_string_free(g_steal_pointer(&value), false);
}

static bool read_string(Reader *reader, const char *at) {
    while (*(at += strspn(at, "; \t\r\n"))) {
        size_t length = strcspn(at, "=;");
        if (length == 0 || at[length] != '=')
            return odbc_post(reader->handle, "08001", "A part of the connection string is not KEY=VALUE");
        g_autofree char *key = g_strchomp(g_strndup(at, length));
        g_autofree char *lower_key = g_ascii_strdown(key, -1);
        at += length + 1;
        g_autofree char *value = read_value(&at);
        if (!value)
            return odbc_post(reader->handle, "08001",
                             "The braces of %s are wrong; inside them, write } as }}", key);
        if (!add(reader, key, value) && is_guarded(lower_key))
            return odbc_post(reader->handle, "08001", "The connection string gives %s two values", key);
    }
    return true;
}

static bool read_data_source(Reader *reader, const char *name) {
    char keys[PROFILE_BYTES] = "", value[PROFILE_BYTES] = "";
    /* A list that may have been cut could lack SSL. */
    if (SQLGetPrivateProfileString(name, NULL, "", keys, PROFILE_BYTES - 2, "odbc.ini") > PROFILE_BYTES / 2)
        return odbc_post(reader->handle, "08001", "The data source '%s' has too many keys", name);
    for (const char *key = keys; *key; key += strlen(key) + 1) {
        SQLGetPrivateProfileString(name, key, "", value, PROFILE_BYTES - 1, "odbc.ini");
        add(reader, key, g_strstrip(value));
    }
    return *keys || odbc_post(reader->handle, "IM002", "There is no data source '%s'", name);
}

static char *take(Reader *reader, const char *name) {
    g_autofree char *key = g_ascii_strdown(name, -1);
    char *value = g_strdup(g_hash_table_lookup(reader->values, key));
    g_hash_table_remove(reader->values, key);
    return value;
}

/* 0 or 1 for a word that means one, or else -1. */
static int truth_of(const char *value) {
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(value, words[i]) == 0)
            return (int)(i % 2);
    return -1;
}

/* After a bad value, which it posts, the result is `absent` too. */
static int take_number(Reader *reader, const char *name, int least, int most, int absent) {
    g_autofree char *value = take(reader, name);
    gint64 number = absent;
    if (value && most == 1 && truth_of(value) >= 0)
        return truth_of(value);
    if (value && !g_ascii_string_to_signed(value, 10, least, most, &number, NULL))
        odbc_post(reader->handle, "08001", "This driver takes %s from %d to %d", name, least, most);
    return (int)number;
}

static void choose_tls(Reader *reader, SkepTarget *target) {
    target->uses_tls =
        take_number(reader, "SSL", 0, 1, g_hash_table_contains(reader->values, "ssltruststore"));
    int n_waivers = take_number(reader, "AllowSelfSignedServerCert", 0, 1, 0);
    n_waivers += take_number(reader, "AllowHostNameCNMismatch", 0, 1, 0);
    target->trusts_any_server = !take_number(reader, "SSLVerify", 0, 1, n_waivers < 2);
    if (target->uses_tls && n_waivers == 1 && !target->trusts_any_server)
        odbc_post(reader->handle, "01S00",
                  "The certificate is checked in full; see TrustedCerts and SSLVerify");
    g_autofree char *version = take(reader, "Min_TLS");
    if (version && !g_strv_contains((const char *[]){"1.0", "1.1", "1.2", NULL}, version))
        odbc_post(reader->handle, "08001", "This driver takes Min_TLS up to 1.2");
}

static void choose_login(Reader *reader, SkepTarget *target) {
    int mechanism = take_number(reader, "AuthMech", NO_AUTHENTICATION, USER_NAME_AND_PASSWORD, USER_NAME);
    int transport = take_number(reader, "ThriftTransport", BINARY_TRANSPORT, HTTP_TRANSPORT,
                                mechanism == NO_AUTHENTICATION ? BINARY_TRANSPORT : SASL_TRANSPORT);
    target->skips_sasl = transport == BINARY_TRANSPORT;
    target->uses_http = transport == HTTP_TRANSPORT;
    g_autofree char *service = take(reader, "KrbServiceName");
    g_autofree char *host = take(reader, "KrbHostFQDN");
    g_autofree char *realm = take(reader, "KrbRealm");
    if (mechanism != KERBEROS)
        return;
    if (target->skips_sasl)
        odbc_post(reader->handle, "08001", "Kerberos needs ThriftTransport 1 or 2");
    target->principal =
        g_strconcat(service ? service : "hive", "/", host ? host : "_HOST", realm ? "@" : NULL, realm, NULL);
}

static void choose_discovery(Reader *reader, SkepTarget *target) {
    g_autofree char *mode = take(reader, "ServiceDiscoveryMode");
    if (!mode || truth_of(mode) == 0 || g_ascii_strcasecmp(mode, "No Service Discovery") == 0)
        return;
    if (!skep_target_set(target, "serviceDiscoveryMode", truth_of(mode) == 1 ? "zooKeeper" : mode, NULL))
        odbc_post(reader->handle, "08001", "ServiceDiscoveryMode is 0, 1 or ZooKeeper");
}

static void apply_other_key(Reader *reader, const char *key, const char *value, SkepTarget *target) {
    const char *spelling = g_hash_table_lookup(reader->spellings, key);
    if (is_server_setting(key)) {
        skep_target_add_setting(target, spelling + strlen(SERVER_SETTING_PREFIX), value);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (skep_target_set(target, key, value, &error))
        return;
    if (!g_error_matches(error, SKEP_ERROR, SKEP_ERROR_UNSUPPORTED))
        odbc_post(reader->handle, "08001", "%s: %s", spelling, error->message);
    else if (is_guarded(key) && truth_of(value) != 0)
        odbc_post(reader->handle, "08001", "%s is not supported, and may bear on security", spelling);
    else
        odbc_post(reader->handle, "01S00", "%s is not a key of this driver", spelling);
}

bool odbc_settings_read(void *handle, const char *connection_string, OdbcSettings *settings) {
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) spellings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Reader reader = {handle, values, spellings};
    if (!read_string(&reader, connection_string))
        return false;
    settings->data_source = take(&reader, "DSN");
    if (settings->data_source && !read_data_source(&reader, settings->data_source))
        return false;
    /* Applications take t.id for a column's name, and then ask for `t.id`. */
    add(&reader, SERVER_SETTING_PREFIX UNIQUE_NAMES, "false");
    choose_tls(&reader, &settings->target);
    choose_login(&reader, &settings->target);
    choose_discovery(&reader, &settings->target);
    OdbcTypeOptions *types = &settings->types;
    types->string_length =
        take_number(&reader, "DefaultStringColumnLength", 1, MAX_COLUMN_LENGTH, DEFAULT_COLUMN_LENGTH);
    types->binary_length =
        take_number(&reader, "BinaryColumnLength", 1, MAX_COLUMN_LENGTH, DEFAULT_COLUMN_LENGTH);
    types->has_wide_types = take_number(&reader, "UseUnicodeSqlCharacterTypes", 0, 1, 0);
    settings->skips_escapes = take_number(&reader, "UseNativeQuery", 0, 1, 0);
    take_number(&reader, "HiveServerType", 2, 2, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(idle_keys); i++)
        g_free(take(&reader, idle_keys[i]));
    GHashTableIter rest;
    g_hash_table_iter_init(&rest, values);
    for (void *key, *value; g_hash_table_iter_next(&rest, &key, &value);)
        apply_other_key(&reader, key, value, &settings->target);
    return odbc_is_sound(handle);
}

void odbc_settings_clear(OdbcSettings *settings) {
    skep_target_clear(&settings->target);
    g_free(settings->data_source);
    *settings = (OdbcSettings){0};
}

void odbc_append_attribute(GString *connection_string, const char *key, const char *value) {
    if (!value || !*value)
        return;
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "}", "}}", 0);
    g_string_append_printf(connection_string, "%s={%s};", key, escaped->str);
}
