/* MIT's GSSAPI. The keytab is read again for each ticket, so its keys may be rotated. */
#include "thrift/kerberos.h"

#include "common/gss.h"

struct SkepKeytab {
    char *path, *principal;
};

struct SkepKerberos {
    const SkepKeytab *keytab;
    gss_cred_id_t keys;
    gss_ctx_id_t context;
    char *user, *principal;
};

static bool load_keys(SkepKerberos *kerberos, GError **error) {
    const SkepKeytab *keytab = kerberos->keytab;
    g_auto(gss_name_t) name = GSS_C_NO_NAME;
    SkepGssStatus status = {0};
    if (keytab->principal)
        status.major =
            gss_import_name(&status.minor, &(gss_buffer_desc){strlen(keytab->principal), keytab->principal},
                            GSS_KRB5_NT_PRINCIPAL_NAME, &name);
    gss_key_value_set_desc store = {1, &(gss_key_value_element_desc){"keytab", keytab->path}};
    if (!GSS_ERROR(status.major))
        status.major = gss_acquire_cred_from(&status.minor, name, GSS_C_INDEFINITE, GSS_C_NO_OID_SET,
                                             GSS_C_ACCEPT, &store, &kerberos->keys, NULL, NULL);
    return !GSS_ERROR(status.major) || skep_gss_fail(error, "The server's keytab cannot be used", status);
}

SkepKeytab *skep_keytab_open(const char *path, const char *principal, GError **error) {
    SkepKeytab *keytab = g_new(SkepKeytab, 1);
    *keytab = (SkepKeytab){g_strconcat("FILE:", path, NULL), g_strdup(principal)};
    g_autoptr(SkepKerberos) trial = skep_kerberos_new(keytab);
    if (!load_keys(trial, error))
        g_clear_pointer(&keytab, skep_keytab_free);
    return keytab;
}

void skep_keytab_free(SkepKeytab *keytab) {
    g_free(keytab->path);
    g_free(keytab->principal);
    g_free(keytab);
}

SkepKerberos *skep_kerberos_new(const SkepKeytab *keytab) {
    return g_memdup2(&(SkepKerberos){.keytab = keytab}, sizeof(SkepKerberos));
}

void skep_kerberos_free(SkepKerberos *kerberos) {
    gss_delete_sec_context(&(OM_uint32){0}, &kerberos->context, GSS_C_NO_BUFFER);
    gss_release_cred(&(OM_uint32){0}, &kerberos->keys);
    g_free(kerberos->user);
    g_free(kerberos->principal);
    g_free(kerberos);
}

static gss_buffer_desc view(const GString *bytes) {
    return (gss_buffer_desc){bytes->len, bytes->str};
}

static bool replace(GString *bytes, const gss_buffer_desc *by) {
    g_string_append_len(g_string_truncate(bytes, 0), by->value, (gssize)by->length);
    return true;
}

static bool name_client(SkepKerberos *kerberos, gss_name_t client, gss_OID mechanism, GError **error) {
    g_auto(gss_buffer_desc) principal = GSS_C_EMPTY_BUFFER, local = GSS_C_EMPTY_BUFFER;
    SkepGssStatus status = {0};
    if (GSS_ERROR(status.major = gss_display_name(&status.minor, client, &principal, NULL)))
        return skep_gss_fail(error, "The ticket names no one", status);
    const gss_buffer_desc *user =
        GSS_ERROR(gss_localname(&status.minor, client, mechanism, &local)) ? &principal : &local;
    if (!g_utf8_validate_len(principal.value, principal.length, NULL) ||
        !g_utf8_validate_len(user->value, user->length, NULL))
        return skep_fail(error, SKEP_ERROR_DENIED, "The ticket's principal is not UTF-8");
    kerberos->principal = g_strndup(principal.value, principal.length);
    kerberos->user = g_strndup(user->value, user->length);
    return true;
}

bool skep_kerberos_accept(SkepKerberos *kerberos, GString *bytes, GError **error) {
    if (!kerberos->keys && !load_keys(kerberos, error))
        return false;
    gss_buffer_desc token = view(bytes);
    g_auto(gss_buffer_desc) answer = GSS_C_EMPTY_BUFFER;
    g_auto(gss_name_t) client = GSS_C_NO_NAME;
    gss_OID mechanism = GSS_C_NO_OID;
    OM_uint32 flags = 0;
    SkepGssStatus status = {0};
    status.major =
        gss_accept_sec_context(&status.minor, &kerberos->context, kerberos->keys, &token,
                               GSS_C_NO_CHANNEL_BINDINGS, &client, &mechanism, &answer, &flags, NULL, NULL);
    if (GSS_ERROR(status.major))
        return skep_gss_fail(error, "GSS initiate failed", status);
    if (flags & GSS_C_ANON_FLAG)
        return skep_fail(error, SKEP_ERROR_DENIED, "An anonymous ticket is not accepted");
    return replace(bytes, &answer) &&
           ((status.major & GSS_S_CONTINUE_NEEDED) || name_client(kerberos, client, mechanism, error));
}

bool skep_kerberos_offer(SkepKerberos *kerberos, const char *service, GString *bytes, bool *is_complete,
                         GError **error) {
    const OM_uint32 wanted =
        GSS_C_MUTUAL_FLAG | GSS_C_REPLAY_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG | GSS_C_CONF_FLAG;
    gss_buffer_desc token = view(bytes);
    g_auto(gss_buffer_desc) answer = GSS_C_EMPTY_BUFFER;
    g_auto(gss_name_t) name = GSS_C_NO_NAME;
    SkepGssStatus status = {0};
    status.major = gss_import_name(&status.minor, &(gss_buffer_desc){strlen(service), (char *)service},
                                   GSS_KRB5_NT_PRINCIPAL_NAME, &name);
    if (!GSS_ERROR(status.major))
        status.major =
            gss_init_sec_context(&status.minor, GSS_C_NO_CREDENTIAL, &kerberos->context, name, gss_mech_krb5,
                                 wanted, 0, GSS_C_NO_CHANNEL_BINDINGS, &token, NULL, &answer, NULL, NULL);
    *is_complete = status.major == GSS_S_COMPLETE;
    return GSS_ERROR(status.major) ? skep_gss_fail(error, "GSS initiate failed", status)
                                   : replace(bytes, &answer);
}

bool skep_kerberos_wrap(SkepKerberos *kerberos, bool encrypts, GString *bytes, GError **error) {
    gss_buffer_desc plain = view(bytes);
    g_auto(gss_buffer_desc) wrapped = GSS_C_EMPTY_BUFFER;
    SkepGssStatus status = {0};
    status.major =
        gss_wrap(&status.minor, kerberos->context, encrypts, GSS_C_QOP_DEFAULT, &plain, NULL, &wrapped);
    return status.major == GSS_S_COMPLETE ? replace(bytes, &wrapped)
                                          : skep_gss_fail(error, "Cannot seal a message", status);
}

bool skep_kerberos_unwrap(SkepKerberos *kerberos, bool must_be_encrypted, GString *bytes, GError **error) {
    gss_buffer_desc wrapped = view(bytes);
    g_auto(gss_buffer_desc) plain = GSS_C_EMPTY_BUFFER;
    int was_encrypted = 0;
    SkepGssStatus status = {0};
    status.major = gss_unwrap(&status.minor, kerberos->context, &wrapped, &plain, &was_encrypted, NULL);
    if (status.major != GSS_S_COMPLETE)
        return skep_gss_fail(error, "Cannot unseal a message", status);
    return was_encrypted || !must_be_encrypted
               ? replace(bytes, &plain)
               : skep_fail(error, SKEP_ERROR_DENIED, "A message is not encrypted");
}

const char *skep_kerberos_user(const SkepKerberos *kerberos) {
    return kerberos->user;
}

const char *skep_kerberos_principal(const SkepKerberos *kerberos) {
    return kerberos->principal;
}
