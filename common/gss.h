/* What the users of MIT's GSSAPI share: those that accept logins, and those that log in. */
#pragma once

#include "common/error.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

typedef struct {
    OM_uint32 major, minor;
} SkepGssStatus;

/* SKEP_ERROR_DENIED, with the library's reason after `what`. Returns false. */
bool skep_gss_fail(GError **error, const char *what, SkepGssStatus status);

void skep_gss_release_buffer(gss_buffer_desc *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gss_buffer_desc, skep_gss_release_buffer)
void skep_gss_release_name(gss_name_t *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gss_name_t, skep_gss_release_name)

/* In lower case. The resolver is asked only if `may_wait`. */
char *skep_full_host_name(bool may_wait);
/* With this machine's name for _HOST. */
char *skep_expand_principal(const char *principal);
