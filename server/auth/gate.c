/* An HTTP client may send its password with every call, so a good one is remembered for a minute, as a keyed
 * digest. That digest and cookies cover the user's line of the password file, so changing the line ends both.
 */
#include "server/auth/gate.h"

#include "common/gss.h"
#include "server/auth/directory.h"
#include "server/auth/passwords.h"
#include "server/auth/throttle.h"
#include "thrift/tls.h"

#include <openssl/rand.h>
#include <semaphore.h>
#include <unistd.h>

#define METHODS_KEY "hive.server2.authentication"
#define SECRET_BYTES 32
#define REMEMBERED_MICROS (60 * G_TIME_SPAN_SECOND)
/* Bounds the memory that hashing takes, and how far guesses can run ahead of the throttle. */
#define CHECKS_AT_ONCE 4

struct SkepGate {
    SkepDoor door;
    const SkepConf *conf;
    char *password_path, *home, *host_name;
    SkepAudit *audit;
    bool uses_file, uses_ldap, uses_kerberos;
    uint8_t secret[SECRET_BYTES];
    SkepThrottle *throttle;
    sem_t check_slots;

    GMutex lock; /* guards the rest */
    GHashTable *remembered;
    int64_t remembered_since;
    GHashTable *log_outs; /* how often each user has logged out */
};

/* Passwords */

static char *sign(const SkepGate *gate, const char *purpose, const SkepAccount *account, const char *user,
                  const char *more) {
    const char *parts[] = {purpose, account ? account->hash : "", user, more};
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, gate->secret, sizeof gate->secret);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_hmac_update(hmac, (const guchar *)parts[i], (gssize)strlen(parts[i]) + 1);
    return g_strdup(g_hmac_get_string(hmac));
}

/* `*account` stays NULL for a user who is not in the file. */
static bool find_account(const SkepGate *gate, const char *user, SkepAccount **account, GError **error) {
    if (!gate->uses_file)
        return true;
    g_autoptr(GPtrArray) accounts = skep_passwords_read(gate->password_path, error);
    guint at = 0;
    if (accounts && g_ptr_array_find(accounts, skep_passwords_find(accounts, user), &at))
        *account = g_ptr_array_steal_index(accounts, at);
    return accounts != NULL;
}

static bool recall(SkepGate *gate, const char *digest, bool adds) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    if (g_get_monotonic_time() - gate->remembered_since > REMEMBERED_MICROS) {
        g_hash_table_remove_all(gate->remembered);
        gate->remembered_since = g_get_monotonic_time();
    }
    if (adds)
        g_hash_table_add(gate->remembered, g_strdup(digest));
    return g_hash_table_contains(gate->remembered, digest);
}

typedef struct {
    const char *address, *user, *password, *digest;
    const SkepAccount *account;
} Attempt;

/* A name in the password file is never looked up in LDAP, or the directory could speak for its owner. */
static bool verify(SkepGate *gate, const Attempt *attempt, GError **error) {
    if (!skep_throttle_check(gate->throttle, attempt->address, attempt->user, error))
        return false;
    bool is_valid = recall(gate, attempt->digest, false);
    if (!is_valid && (attempt->account || !gate->uses_ldap))
        is_valid = skep_password_matches(attempt->account ? attempt->account->hash : NULL, attempt->password);
    else if (!is_valid &&
             !skep_directory_check(gate->conf, attempt->user, attempt->password, &is_valid, error))
        return false;
    if (is_valid)
        return recall(gate, attempt->digest, true);
    skep_throttle_note_failure(gate->throttle, attempt->address, attempt->user);
    return skep_fail(error, SKEP_ERROR_DENIED,
                     "Error validating the login: the user name or the password is wrong");
}

/* What the throttle refuses is left out, or a stranger could rotate the whole log away. */
static void audit_refusal(const SkepGate *gate, const char *address, const char *user, const GError *error) {
    if (!g_error_matches(error, SKEP_ERROR, SKEP_ERROR_LIMIT))
        skep_audit_record(
            gate->audit,
            &(SkepAuditEvent){.kind = "login", .who = {.user = user, .address = address}, .error = error});
}

/* Tickets cannot be guessed, so the throttle only bounds their lines in the log. */
static void note_refusal(const SkepDoor *door, const char *address, const char *user, const GError *error) {
    const SkepGate *gate = (const SkepGate *)door;
    if (!skep_throttle_check(gate->throttle, address, "", NULL))
        return;
    skep_throttle_note_failure(gate->throttle, address, "");
    audit_refusal(gate, address, user, error);
}

static char *check_password(const SkepDoor *door, const char *address, const char *user, const char *password,
                            GError **error) {
    SkepGate *gate = (SkepGate *)door;
    g_autoptr(SkepAccount) account = NULL;
    g_autoptr(GError) failure = NULL;
    if (!find_account(gate, user, &account, &failure)) {
        g_printerr("skep: %s\n", failure->message);
        skep_set_error(error, SKEP_ERROR_IO, SKEP_NO_POS, "The server cannot read its password file");
        return NULL;
    }
    g_autofree char *name = account ? g_strdup(account->name) : g_ascii_strdown(user, -1);
    g_autofree char *digest = sign(gate, "password", account, name, password);
    bool is_valid = skep_throttle_check(gate->throttle, address, name, &failure);
    if (is_valid && !recall(gate, digest, false)) {
        TEMP_FAILURE_RETRY(sem_wait(&gate->check_slots));
        is_valid = verify(gate, &(Attempt){address, name, password, digest, account}, &failure);
        sem_post(&gate->check_slots);
    }
    if (is_valid)
        return g_steal_pointer(&name);
    audit_refusal(gate, address, name, failure);
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

/* Cookies */

void skep_gate_log_out(const SkepGate *shared, const char *user) {
    SkepGate *gate = (SkepGate *)shared;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    if (!g_hash_table_contains(gate->log_outs, user))
        g_hash_table_insert(gate->log_outs, g_strdup(user), g_new0(uint64_t, 1));
    ++*(uint64_t *)g_hash_table_lookup(gate->log_outs, user);
}

/* Each request with a password gets a new cookie, so a log-out must end all of the user's, not only the last.
 */
static char *cookie_purpose(SkepGate *gate, SkepCookieUse use, const char *user) {
    if (use == SKEP_COOKIE_FOR_CALLS)
        return g_strdup("calls");
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    const uint64_t *n_log_outs = g_hash_table_lookup(gate->log_outs, user);
    return g_strdup_printf("pages %" G_GUINT64_FORMAT, n_log_outs ? *n_log_outs : 0);
}

static char *cookie_until(SkepGate *gate, SkepCookieUse use, const char *user, const char *end_seconds) {
    g_autoptr(SkepAccount) account = NULL;
    find_account(gate, user, &account, NULL);
    g_autofree char *escaped = g_uri_escape_string(user, NULL, FALSE);
    g_autofree char *purpose = cookie_purpose(gate, use, user);
    g_autofree char *signature = sign(gate, purpose, account, user, end_seconds);
    return g_strjoin("&", escaped, end_seconds, signature, NULL);
}

static char *make_cookie(const SkepDoor *door, SkepCookieUse use, const char *user) {
    g_autofree char *end =
        g_strdup_printf("%" G_GINT64_FORMAT, g_get_real_time() / G_TIME_SPAN_SECOND + door->cookie_seconds);
    return cookie_until((SkepGate *)door, use, user, end);
}

static char *check_cookie(const SkepDoor *door, SkepCookieUse use, const char *cookie) {
    g_auto(GStrv) parts = g_strsplit(cookie, "&", -1);
    g_autofree char *user = g_strv_length(parts) == 3 ? g_uri_unescape_string(parts[0], NULL) : NULL;
    if (!user || g_ascii_strtoll(parts[1], NULL, 10) < g_get_real_time() / G_TIME_SPAN_SECOND)
        return NULL;
    g_autofree char *expected = cookie_until((SkepGate *)door, use, user, parts[1]);
    return strlen(expected) == strlen(cookie) && CRYPTO_memcmp(expected, cookie, strlen(cookie)) == 0
               ? g_steal_pointer(&user)
               : NULL;
}

/* Setting up */

static bool choose_methods(SkepGate *gate, GError **error) {
    g_autofree char *text = g_ascii_strup(skep_conf_text(gate->conf, METHODS_KEY), -1);
    g_auto(GStrv) names = g_strsplit(text, ",", -1);
    for (char **name = names; *name; name++) {
        g_strstrip(*name);
        bool is_alone = !names[1];
        if (g_str_equal(*name, "PASSWORD"))
            gate->uses_file = true;
        else if (g_str_equal(*name, "LDAP"))
            gate->uses_ldap = true;
        else if (g_str_equal(*name, "KERBEROS"))
            gate->uses_kerberos = true;
        else if (is_alone && g_str_equal(*name, "AUTO"))
            gate->uses_file = g_file_test(gate->password_path, G_FILE_TEST_EXISTS);
        else if (!is_alone || !(g_str_equal(*name, "NONE") || g_str_equal(*name, "NOSASL")))
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                             METHODS_KEY
                             "=%s is not supported: it can be NONE, or any of PASSWORD, LDAP and KERBEROS",
                             text);
    }
    g_autoptr(GPtrArray) accounts = gate->uses_file ? skep_passwords_read(gate->password_path, error) : NULL;
    return (accounts || !gate->uses_file) &&
           (!gate->uses_ldap || skep_directory_check_settings(gate->conf, error));
}

static SkepKeytab *open_keytab(const char *path, const char *principal, GError **error) {
    g_autofree char *name = skep_expand_principal(principal);
    return skep_keytab_open(path, *name ? name : NULL, error);
}

static bool set_up_kerberos(SkepGate *gate, GError **error) {
    const SkepConf *conf = gate->conf;
    const char *keytab = skep_conf_text(conf, METHODS_KEY ".kerberos.keytab");
    const char *http_keytab = skep_conf_text(conf, METHODS_KEY ".spnego.keytab");
    const char *qop = skep_conf_choice(conf, "hive.server2.thrift.sasl.qop");
    if (!*keytab)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "Kerberos needs " METHODS_KEY ".kerberos.keytab");
    gate->door.qop = g_str_equal(qop, "auth-conf")  ? SKEP_QOP_PRIVACY
                     : g_str_equal(qop, "auth-int") ? SKEP_QOP_INTEGRITY
                                                    : SKEP_QOP_AUTH;
    /* Over HTTP, JDBC asks for a ticket to the service, and browsers for one to HTTP/host. */
    return (gate->door.keytab =
                open_keytab(keytab, skep_conf_text(conf, METHODS_KEY ".kerberos.principal"), error)) &&
           (gate->door.http_keytab = open_keytab(*http_keytab ? http_keytab : keytab, "", error));
}

static bool set_up_tls(SkepGate *gate, GError **error) {
    const char *keystore = skep_conf_text(gate->conf, "hive.server2.keystore.path");
    if (!*keystore)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "hive.server2.use.SSL needs hive.server2.keystore.path");
    gate->door.tls =
        skep_tls_server_new(keystore, skep_conf_text(gate->conf, "hive.server2.keystore.password"), error);
    return gate->door.tls != NULL;
}

static void set_up_http(SkepGate *gate) {
    const SkepConf *conf = gate->conf;
    const char *path = skep_conf_text(conf, "hive.server2.thrift.http.path");
    path += strspn(path, "/");
    gate->door.http_path = g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
    gate->host_name = skep_full_host_name(
        gate->door.needs_login || skep_conf_bool(conf, "hive.server2.support.dynamic.service.discovery"));
    g_autofree char *names = g_strjoin(",", "localhost", g_get_host_name(), gate->host_name,
                                       skep_conf_text(conf, "hive.server2.thrift.bind.host"),
                                       skep_conf_text(conf, "skep.server.http.hosts"), NULL);
    g_autofree char *lower = g_ascii_strdown(names, -1);
    gate->door.http_hosts = (const char *const *)g_strsplit_set(lower, ", ", -1);
    gate->door.http_idle_seconds = skep_conf_millis(conf, "hive.server2.thrift.http.max.idle.time") / 1000;
    if (skep_conf_bool(conf, "hive.server2.thrift.http.cookie.auth.enabled"))
        gate->door.cookie_seconds = skep_conf_millis(conf, "hive.server2.thrift.http.cookie.max.age") / 1000;
}

static bool set_up_guard(SkepGate *gate, GError **error) {
    if (!gate->door.needs_login)
        return !skep_conf_bool(gate->conf, "hive.security.authorization.enabled") ||
               skep_fail(error, SKEP_ERROR_SEMANTIC,
                         "hive.security.authorization.enabled needs authentication: "
                         "add users with `skep user add`, or set " METHODS_KEY);
    g_autofree char *path = g_build_filename(gate->home, "audit.log", NULL);
    return (gate->audit = skep_audit_new(path, gate->conf, error));
}

SkepGate *skep_gate_new(const SkepConf *conf, const char *password_path, GError **error) {
    g_autoptr(SkepGate) gate = g_new(SkepGate, 1);
    *gate = (SkepGate){
        .door = {.max_message_bytes = skep_conf_bytes(conf, "hive.server2.thrift.max.message.size"),
                 .qop = SKEP_QOP_AUTH,
                 .note_refusal = note_refusal,
                 .make_cookie = make_cookie,
                 .check_cookie = check_cookie},
        .conf = conf,
        .password_path = g_strdup(password_path),
        .home = g_path_get_dirname(password_path),
        .throttle = skep_throttle_new(skep_conf_int(conf, "skep.server.login.max.failures"),
                                      skep_conf_millis(conf, "skep.server.login.failure.period")),
        .remembered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .log_outs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&gate->lock);
    sem_init(&gate->check_slots, 0, CHECKS_AT_ONCE);
    if (!choose_methods(gate, error) || (gate->uses_kerberos && !set_up_kerberos(gate, error)) ||
        (skep_conf_bool(conf, "hive.server2.use.SSL") && !set_up_tls(gate, error)))
        return NULL;
    gate->door.check_password = gate->uses_file || gate->uses_ldap ? check_password : NULL;
    gate->door.needs_login = gate->door.check_password || gate->uses_kerberos;
    if (gate->door.needs_login && RAND_bytes(gate->secret, sizeof gate->secret) != 1) {
        skep_fail_tls(error, SKEP_ERROR_INTERNAL, "There are no random bytes");
        return NULL;
    }
    set_up_http(gate);
    return set_up_guard(gate, error) ? g_steal_pointer(&gate) : NULL;
}

void skep_gate_free(SkepGate *gate) {
    SSL_CTX_free(gate->door.tls);
    g_clear_pointer((SkepKeytab **)&gate->door.keytab, skep_keytab_free);
    g_clear_pointer((SkepKeytab **)&gate->door.http_keytab, skep_keytab_free);
    g_free((char *)gate->door.http_path);
    g_strfreev((char **)gate->door.http_hosts);
    g_free(gate->host_name);
    g_free(gate->password_path);
    g_free(gate->home);
    g_clear_pointer(&gate->audit, skep_audit_free);
    skep_throttle_free(gate->throttle);
    sem_destroy(&gate->check_slots);
    g_hash_table_unref(gate->remembered);
    g_hash_table_unref(gate->log_outs);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

const SkepDoor *skep_gate_door(const SkepGate *gate) {
    return &gate->door;
}

const char *skep_gate_host_name(const SkepGate *gate) {
    return gate->host_name;
}

const char *skep_gate_home(const SkepGate *gate) {
    return gate->home;
}

SkepAudit *skep_gate_audit(const SkepGate *gate) {
    return gate->audit;
}

bool skep_gate_check_exposure(const SkepGate *gate, GError **error) {
    const SkepDoor *door = &gate->door;
    if (!door->needs_login)
        return skep_conf_bool(gate->conf, "skep.server.insecure.allow.anyone") ||
               skep_fail(
                   error, SKEP_ERROR_DENIED,
                   "it is not a loopback address, and anyone who reached it could read and write files as "
                   "this "
                   "user; add users with `skep user add`, or set skep.server.insecure.allow.anyone=true");
    return door->tls || (!door->check_password && door->qop == SKEP_QOP_PRIVACY) ||
           skep_conf_bool(gate->conf, "skep.server.insecure.allow.plaintext") ||
           skep_fail(error, SKEP_ERROR_DENIED,
                     "it is not a loopback address, and passwords and rows would cross the network as they "
                     "are; set "
                     "hive.server2.use.SSL=true, or skep.server.insecure.allow.plaintext=true");
}

bool skep_gate_is_admin(const SkepGate *gate, const char *user) {
    g_auto(GStrv) listed = g_strsplit_set(skep_conf_text(gate->conf, "hive.users.in.admin.role"), ", ", -1);
    if (*user && g_strv_contains((const char *const *)listed, user))
        return true;
    g_autoptr(SkepAccount) account = NULL;
    return find_account(gate, user, &account, NULL) && account && account->is_admin &&
           g_str_equal(account->name, user);
}
