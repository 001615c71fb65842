/* Thrift's transport over one connected socket: bare messages (NOSASL), or SASL's frames.
 * Invariants: (1) a read returns all that was asked for, or fails; (2) a message cannot pass the size limit;
 * (3) writes gather until a flush. One thread at a time. The socket is borrowed. */
#pragma once

#include "common/error.h"

#include <thrift/c_glib/transport/thrift_transport.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftTransport, g_object_unref)
G_DECLARE_FINAL_TYPE(SkepWire, skep_wire, SKEP, WIRE, ThriftTransport)

SkepWire *skep_wire_new(int socket, size_t max_message_bytes);

/* Waits for the next byte and returns it without taking it; -1 if the peer has gone. */
int skep_wire_peek(SkepWire *wire);
/* From now on, both directions are frames that start with their length. */
void skep_wire_use_frames(SkepWire *wire);

/* Starts counting towards the size limit afresh, and drops what was written and not flushed. */
void skep_wire_start_message(SkepWire *wire);
/* Fails if the message could not hold that many more bytes. */
bool skep_wire_check_room(const SkepWire *wire, size_t n_bytes, GError **error);

bool skep_wire_read(SkepWire *wire, void *out, size_t n_bytes, GError **error);
void skep_wire_write(SkepWire *wire, const void *bytes, size_t n_bytes);
bool skep_wire_flush(SkepWire *wire, GError **error);

/* Ends the conversation, and for a few seconds discards what the peer still sends. Closing at once would
 * reset the connection, and the peer would never read why it was refused. */
void skep_wire_hang_up(SkepWire *wire);
