/* OpenSSL's store reads both kinds of keystore. */
#include "thrift/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(UI_METHOD, UI_destroy_method)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_STORE_CTX, OSSL_STORE_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_STORE_INFO, OSSL_STORE_INFO_free)

bool skep_fail_tls(GError **error, int code, const char *what) {
    unsigned long first = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(first) ? g_strerror(ERR_GET_REASON(first)) : ERR_reason_error_string(first);
    ERR_clear_error();
    return skep_fail(error, code, "%s: %s", what, reason ? reason : "the connection ended");
}

static int give_password(char *out, int n_bytes, int is_writing G_GNUC_UNUSED, void *password) {
    size_t length = g_strlcpy(out, password, (size_t)n_bytes);
    return length < (size_t)n_bytes ? (int)length : -1;
}

/* The first certificate is the server's own. */
static bool use_item(SSL_CTX *context, const OSSL_STORE_INFO *item, EVP_PKEY **key) {
    X509 *certificate = OSSL_STORE_INFO_get0_CERT(item);
    if (certificate)
        return SSL_CTX_get0_certificate(context) ? SSL_CTX_add1_chain_cert(context, certificate)
                                                 : SSL_CTX_use_certificate(context, certificate);
    if (!*key && OSSL_STORE_INFO_get_type(item) == OSSL_STORE_INFO_PKEY)
        *key = OSSL_STORE_INFO_get1_PKEY(item);
    return true;
}

static bool load_keystore(SSL_CTX *context, const char *path, const char *password, GError **error) {
    g_autoptr(UI_METHOD) prompt = UI_UTIL_wrap_read_pem_callback(give_password, 0);
    g_autoptr(OSSL_STORE_CTX) store = OSSL_STORE_open(path, prompt, (void *)password, NULL, NULL);
    if (!store)
        return skep_fail_tls(error, SKEP_ERROR_IO, "it cannot be opened");
    EVP_PKEY *key = NULL;
    bool is_usable = true;
    while (is_usable && !OSSL_STORE_eof(store)) {
        g_autoptr(OSSL_STORE_INFO) item = OSSL_STORE_load(store);
        if (!item)
            break;
        is_usable = use_item(context, item, &key);
    }
    bool is_whole = key && SSL_CTX_get0_certificate(context);
    is_usable = is_usable &&
                (!is_whole || (SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context)));
    EVP_PKEY_free(key);
    if (!is_usable)
        return skep_fail_tls(error, SKEP_ERROR_CORRUPT, "its key or certificate cannot be used");
    ERR_clear_error();
    return is_whole ||
           skep_fail(error, SKEP_ERROR_CORRUPT,
                     "the password is wrong, or it is not a PKCS #12 or PEM file with a key and a "
                     "certificate (keytool -importkeystore -deststoretype pkcs12 converts a JKS file)");
}

static bool load_authorities(SSL_CTX *context, const char *path, const char *password, GError **error) {
    g_autoptr(UI_METHOD) prompt = UI_UTIL_wrap_read_pem_callback(give_password, 0);
    g_autoptr(OSSL_STORE_CTX) store = OSSL_STORE_open(path, prompt, (void *)password, NULL, NULL);
    if (!store)
        return skep_fail_tls(error, SKEP_ERROR_IO, "it cannot be opened");
    bool has_any = false;
    while (!OSSL_STORE_eof(store)) {
        g_autoptr(OSSL_STORE_INFO) item = OSSL_STORE_load(store);
        if (!item)
            break;
        X509 *certificate = OSSL_STORE_INFO_get0_CERT(item);
        has_any |= certificate && X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
    }
    ERR_clear_error();
    /* As in Java, whatever the file holds is trusted, be it a root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    return has_any || skep_fail(error, SKEP_ERROR_CORRUPT,
                                "the password is wrong, or it is not a PKCS #12 or PEM file of certificates "
                                "(keytool -importkeystore -deststoretype pkcs12 converts a JKS file)");
}

static SSL_CTX *new_context(const SSL_METHOD *method, GError **error) {
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context) {
        skep_fail_tls(error, SKEP_ERROR_INTERNAL, "Cannot set up TLS");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    return context;
}

SSL_CTX *skep_tls_client_new(bool checks_server, const char *authorities, const char *password,
                             GError **error) {
    g_autoptr(SSL_CTX) context = new_context(TLS_client_method(), error);
    if (!context || !checks_server)
        return g_steal_pointer(&context);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (!authorities) {
        SSL_CTX_set_default_verify_paths(context);
    } else if (!load_authorities(context, authorities, password, error)) {
        g_prefix_error(error, "The trust store %s: ", authorities);
        return NULL;
    }
    return g_steal_pointer(&context);
}

SSL_CTX *skep_tls_server_new(const char *keystore, const char *password, GError **error) {
    g_autoptr(SSL_CTX) context = new_context(TLS_server_method(), error);
    if (!context)
        return NULL;
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* So a client whose time is up can still be told. Messages give their own length, so a cut one shows. */
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    if (load_keystore(context, keystore, password, error))
        return g_steal_pointer(&context);
    g_prefix_error(error, "The keystore %s: ", keystore);
    return NULL;
}
