/* A login from a keytab is kept in memory, where the library repeats it before it expires. */
#include "storage/fs/hdfs/spnego.h"

#include "common/gss.h"
#include "storage/fs/settings.h"

#include <string.h>

#define KERBEROS_KEY "hive.server2.authentication.kerberos"

static gss_OID_desc spnego = {6, "\x2b\x06\x01\x05\x05\x02"}; /* 1.3.6.1.5.5.2 */

static bool import_name(const char *text, gss_OID type, gss_name_t *name, GError **error) {
    SkepGssStatus status = {0};
    status.major = gss_import_name(&status.minor, &(gss_buffer_desc){strlen(text), (char *)text}, type, name);
    return !GSS_ERROR(status.major) || skep_gss_fail(error, text, status);
}

static bool log_in(gss_cred_id_t *credential, GError **error) {
    const char *keytab = skep_fs_setting(KERBEROS_KEY ".keytab");
    const char *given = keytab ? skep_fs_setting(KERBEROS_KEY ".principal") : NULL;
    g_autofree char *principal = given ? skep_expand_principal(given) : NULL;
    g_auto(gss_name_t) name = GSS_C_NO_NAME;
    if (principal && !import_name(principal, GSS_KRB5_NT_PRINCIPAL_NAME, &name, error))
        return false;
    g_autofree char *file = keytab ? g_strconcat("FILE:", keytab, NULL) : NULL;
    g_autofree char *own_cache = g_strconcat("MEMORY:skep-", principal ? principal : keytab, NULL);
    gss_key_value_element_desc places[] = {{"ccache", keytab ? own_cache : skep_fs_setting("env:KRB5CCNAME")},
                                           {"client_keytab", file}};
    gss_key_value_set_desc store = {keytab ? 2 : 1, places};
    SkepGssStatus status = {0};
    status.major =
        gss_acquire_cred_from(&status.minor, name, GSS_C_INDEFINITE, GSS_C_NO_OID_SET, GSS_C_INITIATE,
                              places->value ? &store : GSS_C_NO_CRED_STORE, credential, NULL, NULL);
    if (!GSS_ERROR(status.major))
        return true;
    return skep_gss_fail(error,
                         keytab ? "Cannot log in from " KERBEROS_KEY ".keytab"
                                : "There is no Kerberos ticket (run kinit, or set " KERBEROS_KEY ".keytab)",
                         status);
}

char *skep_spnego_header(const char *host, GError **error) {
    g_autofree char *service = g_strconcat("HTTP@", host, NULL);
    g_auto(gss_name_t) name = GSS_C_NO_NAME;
    gss_cred_id_t credential = GSS_C_NO_CREDENTIAL;
    if (!import_name(service, GSS_C_NT_HOSTBASED_SERVICE, &name, error) || !log_in(&credential, error))
        return NULL;
    g_auto(gss_buffer_desc) ticket = GSS_C_EMPTY_BUFFER;
    gss_ctx_id_t context = GSS_C_NO_CONTEXT;
    SkepGssStatus status = {0};
    status.major =
        gss_init_sec_context(&status.minor, credential, &context, name, &spnego, 0, GSS_C_INDEFINITE,
                             GSS_C_NO_CHANNEL_BINDINGS, GSS_C_NO_BUFFER, NULL, &ticket, NULL, NULL);
    if (GSS_ERROR(status.major)) {
        g_autofree char *what = g_strconcat("Cannot get a Kerberos ticket for ", service, NULL);
        skep_gss_fail(error, what, status);
    }
    gss_delete_sec_context(&(OM_uint32){0}, &context, GSS_C_NO_BUFFER);
    gss_release_cred(&(OM_uint32){0}, &credential);
    g_autofree char *text = g_base64_encode(ticket.value, ticket.length);
    return GSS_ERROR(status.major) ? NULL : g_strconcat("Authorization: Negotiate ", text, NULL);
}
