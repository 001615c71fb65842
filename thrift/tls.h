/* TLS 1.2 and later, by OpenSSL. */
#pragma once

#include "common/error.h"

#include <openssl/ssl.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* `keystore` is a PKCS #12 or PEM file with a private key, its certificate, and perhaps their chain. */
SSL_CTX *skep_tls_server_new(const char *keystore, const char *password, GError **error);

/* A client's. `authorities` is a PKCS #12 or PEM file of the certificates to trust, or NULL for the system's.
 */
SSL_CTX *skep_tls_client_new(bool checks_server, const char *authorities, const char *password,
                             GError **error);

/* An error whose message ends with what OpenSSL says. Returns false. */
bool skep_fail_tls(GError **error, int code, const char *what);
