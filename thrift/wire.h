/* Thrift's transport: bare messages on a stream (NOSASL), SASL's frames, or one message in memory (HTTP).
 * Invariants: (1) a read returns all that was asked for, or fails; (2) a message cannot pass the size limit;
 * (3) writes gather until a flush. One thread at a time. */
#pragma once

#include "thrift/kerberos.h"
#include "thrift/stream.h"

#include <thrift/c_glib/transport/thrift_transport.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftTransport, g_object_unref)
G_DECLARE_FINAL_TYPE(SkepWire, skep_wire, SKEP, WIRE, ThriftTransport)

/* The stream is borrowed. Without one, it reads what skep_wire_load() gave it, and a flush does nothing. */
SkepWire *skep_wire_new(SkepStream *stream, size_t max_message_bytes);
/* The bytes are borrowed. */
void skep_wire_load(SkepWire *wire, const void *bytes, size_t n_bytes);
/* What has been written and not sent. */
const GString *skep_wire_output(const SkepWire *wire);

/* From now on, both directions are frames that start with their length. */
void skep_wire_use_frames(SkepWire *wire);
/* Each frame is also signed, or encrypted too, and those that are sent hold at most so many bytes. */
void skep_wire_seal_frames(SkepWire *wire, SkepKerberos *kerberos, bool encrypts, size_t frame_bytes);

/* Waits for the next message; false if the peer has gone. */
bool skep_wire_has_more(SkepWire *wire);
/* Starts counting towards the size limit afresh, and drops what was written and not flushed. */
void skep_wire_start_message(SkepWire *wire);
/* Passes what is left of a message that was refused. False if there is no telling where it ends. */
bool skep_wire_skip_message(SkepWire *wire);
/* Fails if the message could not hold that many more bytes. */
bool skep_wire_check_room(const SkepWire *wire, size_t n_bytes, GError **error);

/* Accounts for memory that the message takes, until it has been answered. */
bool skep_wire_hold(SkepWire *wire, size_t n_bytes, GError **error);

bool skep_wire_read(SkepWire *wire, void *out, size_t n_bytes, GError **error);
void skep_wire_write(SkepWire *wire, const void *bytes, size_t n_bytes);
bool skep_wire_flush(SkepWire *wire, GError **error);
