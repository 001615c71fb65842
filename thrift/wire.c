/* Buffering, framing and the size limit. A small call costs one recv() and one send(). */
#include "thrift/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define INPUT_BYTES 16384
#define MAX_FRAME_BYTES ((size_t)1 << 20) /* some clients refuse frames past 16 MB */
#define MAX_IDLE_OUTPUT_BYTES ((size_t)4 << 20)
#define HANG_UP_MICROS (5 * G_TIME_SPAN_SECOND)

struct _SkepWire { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    ThriftTransport parent;
    int socket;
    bool uses_frames;
    size_t max_message_bytes, message_bytes;
    size_t frame_bytes_left;
    GString *output;
    size_t input_start, input_end;
    uint8_t input[INPUT_BYTES];
};

G_DEFINE_TYPE(SkepWire, skep_wire, THRIFT_TYPE_TRANSPORT) // NOLINT(performance-no-int-to-ptr): inside GLib

SkepWire *skep_wire_new(int socket, size_t max_message_bytes) {
    SkepWire *wire = g_object_new(skep_wire_get_type(), NULL);
    wire->socket = socket;
    wire->max_message_bytes = max_message_bytes;
    return wire;
}

static bool refill(SkepWire *wire, GError **error) {
    ssize_t n_read = TEMP_FAILURE_RETRY(recv(wire->socket, wire->input, sizeof wire->input, 0));
    if (n_read < 0)
        return skep_fail_errno(error, "Cannot read from the connection");
    if (n_read == 0)
        return skep_fail(error, SKEP_ERROR_IO, "The connection ended in the middle of a message");
    wire->input_start = 0;
    wire->input_end = (size_t)n_read;
    return true;
}

int skep_wire_peek(SkepWire *wire) {
    return wire->input_start < wire->input_end || refill(wire, NULL) ? wire->input[wire->input_start] : -1;
}

static bool receive(SkepWire *wire, uint8_t *out, size_t n_bytes, GError **error) {
    while (n_bytes > 0) {
        if (wire->input_start == wire->input_end && !refill(wire, error))
            return false;
        size_t n_copied = MIN(n_bytes, wire->input_end - wire->input_start);
        memcpy(out, wire->input + wire->input_start, n_copied);
        wire->input_start += n_copied;
        out += n_copied;
        n_bytes -= n_copied;
    }
    return true;
}

void skep_wire_use_frames(SkepWire *wire) {
    wire->uses_frames = true;
}

void skep_wire_start_message(SkepWire *wire) {
    wire->message_bytes = 0;
    g_string_truncate(wire->output, 0);
}

bool skep_wire_check_room(const SkepWire *wire, size_t n_bytes, GError **error) {
    return n_bytes <= wire->max_message_bytes - wire->message_bytes ||
           skep_fail(error, SKEP_ERROR_LIMIT,
                     "The message is larger than %zu bytes (hive.server2.thrift.max.message.size)",
                     wire->max_message_bytes);
}

bool skep_wire_read(SkepWire *wire, void *out, size_t n_bytes, GError **error) {
    if (!skep_wire_check_room(wire, n_bytes, error))
        return false;
    wire->message_bytes += n_bytes;
    if (!wire->uses_frames)
        return receive(wire, out, n_bytes, error);
    for (size_t n_done = 0; n_done < n_bytes;) {
        if (wire->frame_bytes_left == 0) {
            uint32_t length = 0;
            if (!receive(wire, (uint8_t *)&length, sizeof length, error))
                return false;
            wire->frame_bytes_left = GUINT32_FROM_BE(length);
            if (wire->frame_bytes_left > wire->max_message_bytes)
                return skep_wire_check_room(wire, wire->frame_bytes_left, error);
        }
        size_t n_taken = MIN(n_bytes - n_done, wire->frame_bytes_left);
        if (!receive(wire, (uint8_t *)out + n_done, n_taken, error))
            return false;
        wire->frame_bytes_left -= n_taken;
        n_done += n_taken;
    }
    return true;
}

void skep_wire_write(SkepWire *wire, const void *bytes, size_t n_bytes) {
    g_string_append_len(wire->output, bytes, (gssize)n_bytes);
}

static bool send_frame(SkepWire *wire, char *bytes, size_t n_bytes, GError **error) {
    uint32_t length = GUINT32_TO_BE((uint32_t)n_bytes);
    struct iovec parts[] = {{&length, wire->uses_frames ? sizeof length : 0}, {bytes, n_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};
    while (parts[1].iov_len > 0) {
        ssize_t n_sent = TEMP_FAILURE_RETRY(sendmsg(wire->socket, &message, MSG_NOSIGNAL));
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

bool skep_wire_flush(SkepWire *wire, GError **error) {
    GString *output = wire->output;
    for (size_t start = 0; start < output->len; start += MAX_FRAME_BYTES)
        if (!send_frame(wire, output->str + start, MIN(output->len - start, MAX_FRAME_BYTES), error))
            return false;
    if (output->allocated_len > MAX_IDLE_OUTPUT_BYTES) {
        g_string_free(output, TRUE);
        wire->output = g_string_new(NULL);
    }
    g_string_truncate(wire->output, 0);
    return true;
}

void skep_wire_hang_up(SkepWire *wire) {
    shutdown(wire->socket, SHUT_WR);
    struct pollfd readable = {.fd = wire->socket, .events = POLLIN};
    int64_t deadline = g_get_monotonic_time() + HANG_UP_MICROS;
    for (int64_t left = HANG_UP_MICROS; left > 0; left = deadline - g_get_monotonic_time())
        if (poll(&readable, 1, (int)(left / 1000)) <= 0 || !refill(wire, NULL))
            return;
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
    g_string_free(SKEP_WIRE(object)->output, TRUE);
    G_OBJECT_CLASS(skep_wire_parent_class)->finalize(object);
}

static void skep_wire_init(SkepWire *wire) {
    wire->output = g_string_new(NULL);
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
