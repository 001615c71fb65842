/* A connected socket, with or without TLS, and a buffer for what has been read from it. Calls block. One
 * thread at a time; another may shut the socket down to end a call. The socket is borrowed. */
#pragma once

#include "common/error.h"

#include <openssl/types.h>

typedef struct SkepStream SkepStream;

SkepStream *skep_stream_new(int socket);
void skep_stream_free(SkepStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepStream, skep_stream_free)

/* Before anything is read: whether the peer starts with a TLS handshake. */
bool skep_stream_offers_tls(const SkepStream *stream);
bool skep_stream_accept_tls(SkepStream *stream, SSL_CTX *context, GError **error);
/* A client's handshake. If the context checks certificates, the server's must name `host`. */
bool skep_stream_connect_tls(SkepStream *stream, SSL_CTX *context, const char *host, GError **error);
bool skep_stream_has_tls(const SkepStream *stream);

/* Waits until there are bytes, and shows them. None if the peer has gone. */
const uint8_t *skep_stream_peek(SkepStream *stream, size_t *n_bytes);
/* Whether a read gave up at the socket's own timeout. */
bool skep_stream_has_timed_out(const SkepStream *stream);
void skep_stream_skip(SkepStream *stream, size_t n_bytes);
/* Exactly so many. With no `out` they are dropped. */
bool skep_stream_read(SkepStream *stream, void *out, size_t n_bytes, GError **error);

/* Both parts, in as few packets as may be. */
bool skep_stream_write(SkepStream *stream, const void *head, size_t head_bytes, const void *body,
                       size_t body_bytes, GError **error);

/* Ends the conversation, and for a few seconds discards what the peer still sends. Closing at once would
 * reset the connection, and the peer would never read why it was refused. */
void skep_stream_hang_up(SkepStream *stream);
