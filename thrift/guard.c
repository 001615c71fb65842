/* Overrides the reading half of ThriftBinaryProtocol. Each method returns the bytes that it read, or -1. */
#include "thrift/guard.h"

#define STRING_OVERHEAD_BYTES 64 /* its allocation, and its place in a list or map */

G_DECLARE_FINAL_TYPE(SkepGuard, skep_guard, SKEP, GUARD, ThriftBinaryProtocol)

struct _SkepGuard { // NOLINT(bugprone-reserved-identifier): GObject's macros choose the name
    ThriftBinaryProtocol parent;
    int depth;
};

G_DEFINE_TYPE(SkepGuard, skep_guard,
              THRIFT_TYPE_BINARY_PROTOCOL) // NOLINT(performance-no-int-to-ptr): inside GLib

ThriftProtocol *skep_guard_new(SkepWire *wire) {
    return g_object_new(skep_guard_get_type(), "transport", wire, NULL);
}

static SkepWire *wire_of(const ThriftProtocol *protocol) {
    return (SkepWire *)protocol->transport;
}

static gint32 malformed(GError **error, const char *cause) {
    skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "Malformed Thrift message: %s", cause);
    return -1;
}

/* Terminates the bytes, so that they serve as a string too. */
static gint32 read_binary(ThriftProtocol *protocol, gpointer *out, guint32 *out_length, GError **error) {
    gint32 length = 0;
    *out = NULL;
    *out_length = 0;
    if (thrift_protocol_read_i32(protocol, &length, error) < 0)
        return -1;
    if (length < 0)
        return malformed(error, "a length is negative");
    if (!skep_wire_check_room(wire_of(protocol), (size_t)length, error) ||
        !skep_wire_hold(wire_of(protocol), (size_t)length + STRING_OVERHEAD_BYTES, error))
        return -1;
    g_autofree char *bytes = g_malloc((size_t)length + 1);
    if (!skep_wire_read(wire_of(protocol), bytes, (size_t)length, error))
        return -1;
    bytes[length] = '\0';
    *out = g_steal_pointer(&bytes);
    *out_length = (guint32)length;
    return 4 + length;
}

static gint32 read_string(ThriftProtocol *protocol, gchar **out, GError **error) {
    guint32 length = 0;
    gint32 n_read = read_binary(protocol, (gpointer *)out, &length, error);
    if (n_read < 0 || g_utf8_validate_len(*out, length, NULL))
        return n_read;
    g_clear_pointer(out, g_free);
    return malformed(error, "a string holds a NUL or is not UTF-8");
}

static gint32 read_message_begin(ThriftProtocol *protocol, gchar **name, ThriftMessageType *type,
                                 gint32 *sequence, GError **error) {
    ((SkepGuard *)protocol)->depth = 0;
    skep_wire_start_message(wire_of(protocol));
    gint32 header = 0;
    if (thrift_protocol_read_i32(protocol, &header, error) < 0)
        return -1;
    if (((guint32)header & THRIFT_BINARY_PROTOCOL_VERSION_MASK) != THRIFT_BINARY_PROTOCOL_VERSION_1)
        return malformed(error, "it is not in the strict binary protocol");
    *type = (ThriftMessageType)(header & 0xFF);
    g_autofree char *method = NULL;
    gint32 n_read = read_string(protocol, &method, error);
    if (n_read < 0 || thrift_protocol_read_i32(protocol, sequence, error) < 0)
        return -1;
    *name = g_steal_pointer(&method);
    return n_read + 8;
}

/* Passes on `n_read`, the outcome of reading the head of something with `n_items` inside. Every item takes a
 * byte at least. */
static gint32 descend(ThriftProtocol *protocol, gint32 n_read, const guint32 *n_items, GError **error) {
    if (n_read < 0 || (n_items && !skep_wire_check_room(wire_of(protocol), *n_items, error)))
        return -1;
    if (++((SkepGuard *)protocol)->depth > SKEP_MAX_MESSAGE_DEPTH)
        return malformed(error, "it is nested more than " G_STRINGIFY(SKEP_MAX_MESSAGE_DEPTH) " deep");
    return n_read;
}

static gint32 ascend(ThriftProtocol *protocol, GError **error G_GNUC_UNUSED) {
    ((SkepGuard *)protocol)->depth--;
    return 0;
}

static gint32 read_struct_begin(ThriftProtocol *protocol, gchar **name, GError **error) {
    *name = NULL;
    return descend(protocol, 0, NULL, error);
}

static gint32 read_list_begin(ThriftProtocol *protocol, ThriftType *type, guint32 *n_items, GError **error) {
    gint8 code = 0;
    if (thrift_protocol_read_byte(protocol, &code, error) < 0)
        return -1;
    *type = (ThriftType)(guint8)code;
    return descend(protocol, thrift_protocol_read_i32(protocol, (gint32 *)n_items, error), n_items, error);
}

static gint32 read_map_begin(ThriftProtocol *protocol, ThriftType *key_type, ThriftType *value_type,
                             guint32 *n_items, GError **error) {
    gint8 code = 0;
    if (thrift_protocol_read_byte(protocol, &code, error) < 0)
        return -1;
    *key_type = (ThriftType)(guint8)code;
    return read_list_begin(protocol, value_type, n_items, error);
}

static void skep_guard_init(SkepGuard *guard G_GNUC_UNUSED) {}

static void skep_guard_class_init(SkepGuardClass *class) {
    ThriftProtocolClass *protocol = THRIFT_PROTOCOL_CLASS(class);
    protocol->read_message_begin = read_message_begin;
    protocol->read_binary = read_binary;
    protocol->read_string = read_string;
    protocol->read_struct_begin = read_struct_begin;
    protocol->read_list_begin = protocol->read_set_begin = read_list_begin;
    protocol->read_map_begin = read_map_begin;
    protocol->read_struct_end = protocol->read_list_end = ascend;
    protocol->read_set_end = protocol->read_map_end = ascend;
}
