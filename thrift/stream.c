/* Without TLS, a small call costs one recv() and one send(). */
#include "thrift/stream.h"

#include "thrift/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define INPUT_BYTES 16384
#define TLS_RECORD_BYTES 16384
#define TLS_HANDSHAKE_BYTE 0x16
#define HANG_UP_MICROS (5 * G_TIME_SPAN_SECOND)

struct SkepStream {
    int socket;
    SSL *tls;
    bool has_timed_out;
    size_t input_start, input_end;
    uint8_t input[INPUT_BYTES];
};

SkepStream *skep_stream_new(int socket) {
    SkepStream *stream = g_new0(SkepStream, 1);
    stream->socket = socket;
    return stream;
}

void skep_stream_free(SkepStream *stream) {
    SSL_free(stream->tls);
    g_free(stream);
}

bool skep_stream_offers_tls(const SkepStream *stream) {
    uint8_t first = 0;
    return TEMP_FAILURE_RETRY(recv(stream->socket, &first, 1, MSG_PEEK)) == 1 && first == TLS_HANDSHAKE_BYTE;
}

static ssize_t receive(SkepStream *stream, void *out, size_t n_bytes) {
    ssize_t n_read = TEMP_FAILURE_RETRY(recv(stream->socket, out, n_bytes, 0));
    stream->has_timed_out = n_read < 0 && errno == EAGAIN;
    return n_read;
}

static int read_records(BIO *bio, char *out, int n_bytes) {
    return (int)receive(BIO_get_data(bio), out, (size_t)n_bytes);
}

static int write_records(BIO *bio, const char *bytes, int n_bytes) {
    const SkepStream *stream = BIO_get_data(bio);
    return (int)TEMP_FAILURE_RETRY(send(stream->socket, bytes, (size_t)n_bytes, MSG_NOSIGNAL));
}

static long control_records(BIO *bio G_GNUC_UNUSED, int command, long number G_GNUC_UNUSED,
                            void *pointer G_GNUC_UNUSED) {
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's own socket raises SIGPIPE and fails at a signal, which a library inside another's program may
 * not. */
static void *make_record_method(void *data G_GNUC_UNUSED) {
    BIO_METHOD *method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "skep stream");
    BIO_meth_set_read(method, read_records);
    BIO_meth_set_write(method, write_records);
    BIO_meth_set_ctrl(method, control_records);
    return method;
}

static bool start_tls(SkepStream *stream, SSL_CTX *context) {
    static GOnce method = G_ONCE_INIT;
    stream->tls = SSL_new(context);
    BIO *bio = stream->tls ? BIO_new(g_once(&method, make_record_method, NULL)) : NULL;
    if (!bio)
        return false;
    BIO_set_data(bio, stream);
    SSL_set_bio(stream->tls, bio, bio);
    return true;
}

bool skep_stream_accept_tls(SkepStream *stream, SSL_CTX *context, GError **error) {
    return (start_tls(stream, context) && SSL_accept(stream->tls) == 1) ||
           skep_fail_tls(error, SKEP_ERROR_DENIED, "The TLS handshake failed");
}

bool skep_stream_connect_tls(SkepStream *stream, SSL_CTX *context, const char *host, GError **error) {
    if (!start_tls(stream, context))
        return skep_fail_tls(error, SKEP_ERROR_INTERNAL, "Cannot set up TLS");
    SSL *tls = stream->tls;
    SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    bool is_named = g_hostname_is_ip_address(host)
                        ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)
                        : SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host);
    if (is_named && SSL_connect(tls) == 1)
        return true;
    long verdict = SSL_get_verify_result(tls);
    if (verdict == X509_V_OK || SSL_get_verify_mode(tls) == SSL_VERIFY_NONE)
        return skep_fail_tls(error, SKEP_ERROR_IO, "The TLS handshake failed");
    ERR_clear_error();
    return skep_fail(error, SKEP_ERROR_IO, "The server's certificate is not trusted: %s",
                     X509_verify_cert_error_string(verdict));
}

bool skep_stream_has_tls(const SkepStream *stream) {
    return stream->tls != NULL;
}

const uint8_t *skep_stream_peek(SkepStream *stream, size_t *n_bytes) {
    if (stream->input_start == stream->input_end) {
        ssize_t n_read = stream->tls ? SSL_read(stream->tls, stream->input, sizeof stream->input)
                                     : receive(stream, stream->input, sizeof stream->input);
        if (stream->tls && n_read <= 0)
            ERR_clear_error();
        stream->input_start = 0;
        stream->input_end = (size_t)MAX(n_read, 0);
    }
    *n_bytes = stream->input_end - stream->input_start;
    return stream->input + stream->input_start;
}

bool skep_stream_has_timed_out(const SkepStream *stream) {
    return stream->has_timed_out;
}

void skep_stream_skip(SkepStream *stream, size_t n_bytes) {
    stream->input_start += n_bytes;
}

bool skep_stream_read(SkepStream *stream, void *out, size_t n_bytes, GError **error) {
    for (size_t n_done = 0, n_ready = 0; n_done < n_bytes; n_done += n_ready) {
        const uint8_t *ready = skep_stream_peek(stream, &n_ready);
        if (n_ready == 0)
            return skep_fail(error, SKEP_ERROR_IO, "The connection ended in the middle of a message");
        n_ready = MIN(n_ready, n_bytes - n_done);
        if (out)
            memcpy((uint8_t *)out + n_done, ready, n_ready);
        skep_stream_skip(stream, n_ready);
    }
    return true;
}

static bool encrypt_and_send(SSL *tls, const void *bytes, size_t n_bytes, GError **error) {
    return n_bytes == 0 || SSL_write_ex(tls, bytes, n_bytes, &(size_t){0}) ||
           skep_fail_tls(error, SKEP_ERROR_IO, "Cannot write to the connection");
}

/* The head shares its record with the start of the body. */
static bool write_tls(SSL *tls, const void *head, size_t head_bytes, const char *body, size_t body_bytes,
                      GError **error) {
    size_t n_joined = MIN(body_bytes, TLS_RECORD_BYTES - MIN(head_bytes, TLS_RECORD_BYTES));
    g_autoptr(GString) first = g_string_new_len(head, (gssize)head_bytes);
    g_string_append_len(first, body, (gssize)n_joined);
    return encrypt_and_send(tls, first->str, first->len, error) &&
           encrypt_and_send(tls, body + n_joined, body_bytes - n_joined, error);
}

bool skep_stream_write(SkepStream *stream, const void *head, size_t head_bytes, const void *body,
                       size_t body_bytes, GError **error) {
    if (stream->tls)
        return write_tls(stream->tls, head, head_bytes, body, body_bytes, error);
    struct iovec parts[] = {{(void *)head, head_bytes}, {(void *)body, body_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t n_sent = TEMP_FAILURE_RETRY(sendmsg(stream->socket, &message, MSG_NOSIGNAL));
        if (n_sent < 0)
            return skep_fail_errno(error, "Cannot write to the connection");
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
            size_t n_from_part = MIN((size_t)n_sent, parts[i].iov_len);
            parts[i] =
                (struct iovec){(char *)parts[i].iov_base + n_from_part, parts[i].iov_len - n_from_part};
            n_sent -= (ssize_t)n_from_part;
        }
    }
    return true;
}

void skep_stream_hang_up(SkepStream *stream) {
    if (stream->tls && SSL_shutdown(stream->tls) < 0)
        ERR_clear_error();
    shutdown(stream->socket, SHUT_WR);
    struct pollfd readable = {.fd = stream->socket, .events = POLLIN};
    int64_t deadline = g_get_monotonic_time() + HANG_UP_MICROS;
    for (int64_t left = HANG_UP_MICROS; left > 0; left = deadline - g_get_monotonic_time())
        if (poll(&readable, 1, (int)(left / 1000)) <= 0 ||
            recv(stream->socket, stream->input, sizeof stream->input, 0) <= 0)
            return;
}
