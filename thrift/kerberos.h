/* Offering and accepting Kerberos tickets through GSSAPI, for SASL and for HTTP's Negotiate. */
#pragma once

#include "common/error.h"

/* A service's keys. Safe from any thread. */
typedef struct SkepKeytab SkepKeytab;

/* With no `principal`, a ticket for any of the file's is taken. */
SkepKeytab *skep_keytab_open(const char *path, const char *principal, GError **error);
void skep_keytab_free(SkepKeytab *keytab);

/* One connection's security context. One thread at a time. */
typedef struct SkepKerberos SkepKerberos;

/* A client has no keytab, and uses the tickets of its user. */
SkepKerberos *skep_kerberos_new(const SkepKeytab *keytab);
void skep_kerberos_free(SkepKerberos *kerberos);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepKerberos, skep_kerberos_free)

/* Each of these replaces the bytes by what they become. */

/* The client's token, by the answer to it, which may be empty. */
bool skep_kerberos_accept(SkepKerberos *kerberos, GString *bytes, GError **error);
/* The server's token, at first empty, by the answer to it. `service` is the server's principal. */
bool skep_kerberos_offer(SkepKerberos *kerberos, const char *service, GString *bytes, bool *is_complete,
                         GError **error);
bool skep_kerberos_wrap(SkepKerberos *kerberos, bool encrypts, GString *bytes, GError **error);
/* Fails for a message that is forged, repeated or out of order. */
bool skep_kerberos_unwrap(SkepKerberos *kerberos, bool must_be_encrypted, GString *bytes, GError **error);

/* NULL until the exchange of tokens is complete. The user is the local name by krb5.conf's rules, or else the
 * whole principal. */
const char *skep_kerberos_user(const SkepKerberos *kerberos);
const char *skep_kerberos_principal(const SkepKerberos *kerberos);
