/* Framing and the size limit. */
#include "thrift/wire.h"

#include "common/hold.h"

#include <string.h>

#define MAX_FRAME_BYTES ((size_t)1 << 20) /* some clients refuse frames past 16 MB */
#define MAX_IDLE_BYTES ((size_t)4 << 20)
#define SEAL_BYTES 1024 /* more than a signature and padding take */

struct _SkepWire { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    ThriftTransport parent;
    SkepStream *stream;
    size_t max_message_bytes, message_bytes;
    SkepHold hold;
    GString *output;

    size_t max_frame_bytes;  /* that are sent; 0 without frames */
    size_t frame_bytes_left; /* to be read */
    const uint8_t *held;     /* those bytes, unless they are still in the stream */
    SkepKerberos *kerberos;
    bool encrypts;
    GString *unsealed;
};

G_DEFINE_TYPE(SkepWire, skep_wire, THRIFT_TYPE_TRANSPORT) // NOLINT(performance-no-int-to-ptr): inside GLib

SkepWire *skep_wire_new(SkepStream *stream, size_t max_message_bytes) {
    SkepWire *wire = g_object_new(skep_wire_get_type(), NULL);
    wire->stream = stream;
    wire->max_message_bytes = max_message_bytes;
    return wire;
}

void skep_wire_load(SkepWire *wire, const void *bytes, size_t n_bytes) {
    wire->held = bytes;
    wire->frame_bytes_left = n_bytes;
}

const GString *skep_wire_output(const SkepWire *wire) {
    return wire->output;
}

void skep_wire_use_frames(SkepWire *wire) {
    wire->max_frame_bytes = MAX_FRAME_BYTES;
}

void skep_wire_seal_frames(SkepWire *wire, SkepKerberos *kerberos, bool encrypts, size_t frame_bytes) {
    wire->max_frame_bytes = CLAMP(frame_bytes, 2 * (size_t)SEAL_BYTES, MAX_FRAME_BYTES) - SEAL_BYTES;
    wire->kerberos = kerberos;
    wire->encrypts = encrypts;
}

/* An idle connection should not keep the room for its largest message. */
static void empty(GString **buffer) {
    if ((*buffer)->allocated_len > MAX_IDLE_BYTES) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}

bool skep_wire_has_more(SkepWire *wire) {
    size_t n_bytes = wire->frame_bytes_left;
    if (n_bytes == 0) {
        empty(&wire->unsealed);
        skep_stream_peek(wire->stream, &n_bytes);
    }
    return n_bytes > 0;
}

void skep_wire_start_message(SkepWire *wire) {
    wire->message_bytes = 0;
    empty(&wire->output);
}

/* Clients send a message as one frame. */
bool skep_wire_skip_message(SkepWire *wire) {
    size_t n_bytes = wire->frame_bytes_left;
    wire->frame_bytes_left = 0;
    return wire->max_frame_bytes && n_bytes &&
           (wire->held || skep_stream_read(wire->stream, NULL, n_bytes, NULL));
}

static bool refuse_size(const SkepWire *wire, GError **error) {
    return skep_fail(error, SKEP_ERROR_LIMIT,
                     "The message is larger than %zu bytes (hive.server2.thrift.max.message.size)",
                     wire->max_message_bytes);
}

bool skep_wire_check_room(const SkepWire *wire, size_t n_bytes, GError **error) {
    return n_bytes <= wire->max_message_bytes - wire->message_bytes || refuse_size(wire, error);
}

bool skep_wire_hold(SkepWire *wire, size_t n_bytes, GError **error) {
    return skep_hold_add(&wire->hold, n_bytes, error);
}

static bool start_frame(SkepWire *wire, GError **error) {
    uint32_t length = 0;
    if (!wire->stream)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "Malformed Thrift message: it is cut short");
    if (!skep_stream_read(wire->stream, &length, sizeof length, error))
        return false;
    length = GUINT32_FROM_BE(length);
    if (!wire->kerberos) {
        wire->frame_bytes_left = length;
        return length <= wire->max_message_bytes || refuse_size(wire, error);
    }
    if (length > wire->max_message_bytes + SEAL_BYTES)
        return refuse_size(wire, error);
    if (!skep_wire_hold(wire, length, error) ||
        !skep_stream_read(wire->stream, g_string_set_size(wire->unsealed, length)->str, length, error) ||
        !skep_kerberos_unwrap(wire->kerberos, wire->encrypts, wire->unsealed, error))
        return false;
    skep_wire_load(wire, wire->unsealed->str, wire->unsealed->len);
    return true;
}

bool skep_wire_read(SkepWire *wire, void *out, size_t n_bytes, GError **error) {
    if (!skep_wire_check_room(wire, n_bytes, error))
        return false;
    wire->message_bytes += n_bytes;
    if (wire->stream && !wire->max_frame_bytes)
        return skep_stream_read(wire->stream, out, n_bytes, error);
    for (size_t n_done = 0; n_done < n_bytes;) {
        if (wire->frame_bytes_left == 0 && !start_frame(wire, error))
            return false;
        size_t n_taken = MIN(n_bytes - n_done, wire->frame_bytes_left);
        if (wire->held) {
            memcpy((uint8_t *)out + n_done, wire->held, n_taken);
            wire->held += n_taken;
        } else if (!skep_stream_read(wire->stream, (uint8_t *)out + n_done, n_taken, error)) {
            return false;
        }
        wire->frame_bytes_left -= n_taken;
        n_done += n_taken;
    }
    return true;
}

void skep_wire_write(SkepWire *wire, const void *bytes, size_t n_bytes) {
    g_string_append_len(wire->output, bytes, (gssize)n_bytes);
}

static bool send_frame(SkepWire *wire, const char *bytes, size_t n_bytes, GError **error) {
    g_autoptr(GString) sealed = wire->kerberos ? g_string_new_len(bytes, (gssize)n_bytes) : NULL;
    if (sealed && !skep_kerberos_wrap(wire->kerberos, wire->encrypts, sealed, error))
        return false;
    n_bytes = sealed ? sealed->len : n_bytes;
    uint32_t length = GUINT32_TO_BE((uint32_t)n_bytes);
    return skep_stream_write(wire->stream, &length, wire->max_frame_bytes ? sizeof length : 0,
                             sealed ? sealed->str : bytes, n_bytes, error);
}

bool skep_wire_flush(SkepWire *wire, GError **error) {
    skep_hold_clear(&wire->hold);
    if (!wire->stream)
        return true;
    const GString *output = wire->output;
    size_t step = wire->max_frame_bytes ? wire->max_frame_bytes : output->len;
    for (size_t start = 0; start < output->len; start += step)
        if (!send_frame(wire, output->str + start, MIN(output->len - start, step), error))
            return false;
    empty(&wire->output);
    return true;
}

static gint32 transport_read(ThriftTransport *transport, gpointer out, guint32 n_bytes, GError **error) {
    return skep_wire_read((SkepWire *)transport, out, n_bytes, error) ? (gint32)n_bytes : -1;
}

static gboolean transport_write(ThriftTransport *transport, gpointer bytes, guint32 n_bytes,
                                GError **error G_GNUC_UNUSED) {
    skep_wire_write((SkepWire *)transport, bytes, n_bytes);
    return TRUE;
}

static gboolean transport_flush(ThriftTransport *transport, GError **error) {
    return skep_wire_flush((SkepWire *)transport, error);
}

static gboolean transport_end(ThriftTransport *transport G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    return TRUE;
}

/* The library's own check of a container's size overflows, so the guard makes it instead. */
static gboolean transport_skip_check(ThriftTransport *transport, glong n_bytes G_GNUC_UNUSED,
                                     GError **error) {
    return transport_end(transport, error);
}

static void finalize(GObject *object) {
    skep_hold_clear(&SKEP_WIRE(object)->hold);
    g_string_free(SKEP_WIRE(object)->output, TRUE);
    g_string_free(SKEP_WIRE(object)->unsealed, TRUE);
    G_OBJECT_CLASS(skep_wire_parent_class)->finalize(object);
}

static void skep_wire_init(SkepWire *wire) {
    wire->output = g_string_new(NULL);
    wire->unsealed = g_string_new(NULL);
}

static void skep_wire_class_init(SkepWireClass *class) {
    ThriftTransportClass *transport = THRIFT_TRANSPORT_CLASS(class);
    transport->read = transport->read_all = transport_read;
    transport->write = transport_write;
    transport->flush = transport_flush;
    transport->read_end = transport->write_end = transport_end;
    transport->checkReadBytesAvailable = transport_skip_check;
    G_OBJECT_CLASS(class)->finalize = finalize;
}
