/* GSSAPI's errors and lifetimes, and the names of principals. */
#include "common/gss.h"

#include <netdb.h>
#include <string.h>

void skep_gss_release_buffer(gss_buffer_desc *buffer) {
    gss_release_buffer(&(OM_uint32){0}, buffer);
}

void skep_gss_release_name(gss_name_t *name) {
    gss_release_name(&(OM_uint32){0}, name);
}

bool skep_gss_fail(GError **error, const char *what, SkepGssStatus status) {
    g_auto(gss_buffer_desc) text = GSS_C_EMPTY_BUFFER;
    bool is_general = GSS_ROUTINE_ERROR(status.major) != GSS_S_FAILURE || !status.minor;
    gss_display_status(&(OM_uint32){0}, is_general ? status.major : status.minor,
                       is_general ? GSS_C_GSS_CODE : GSS_C_MECH_CODE, GSS_C_NO_OID, &(OM_uint32){0}, &text);
    g_autofree char *reason = g_utf8_make_valid(text.value ? text.value : "", (gssize)text.length);
    return skep_fail(error, SKEP_ERROR_DENIED, "%s: %s", what, reason);
}

char *skep_full_host_name(bool may_wait) {
    struct addrinfo *found = NULL;
    if (!may_wait ||
        getaddrinfo(g_get_host_name(), NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return g_ascii_strdown(g_get_host_name(), -1);
    char *name = g_ascii_strdown(found->ai_canonname, -1);
    freeaddrinfo(found);
    return name;
}

char *skep_expand_principal(const char *principal) {
    g_autofree char *host = skep_full_host_name(strstr(principal, "_HOST") != NULL);
    GString *name = g_string_new(principal);
    g_string_replace(name, "_HOST", host, 0);
    return g_string_free(name, FALSE);
}
