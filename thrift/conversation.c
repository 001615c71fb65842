/* SASL's negotiation, and the loop that hands calls to the generated processor. */
#include "thrift/conversation.h"

#include "thrift/guard.h"

#include <string.h>
#include <sys/socket.h>
#include <thrift/c_glib/thrift_application_exception.h>

#define BARE_FIRST_BYTE 0x80
#define MAX_SASL_BYTES 65536
#define GREETING_SECONDS 20

typedef enum { SASL_START = 1, SASL_OK = 2, SASL_BAD = 3, SASL_COMPLETE = 5 } SaslStatus;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsCliProcessor, g_object_unref)

/* 0 waits for ever. */
static void set_patience(int socket, time_t seconds) {
    struct timeval timeout = {.tv_sec = seconds};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

static bool send_sasl(ThriftProtocol *protocol, SaslStatus status, const char *text, GError **error) {
    thrift_protocol_write_byte(protocol, (gint8)status, NULL);
    thrift_protocol_write_string(protocol, text, NULL);
    return thrift_transport_flush(protocol->transport, error);
}

/* Returns the terminated payload of a message whose status is `status` or `other_status`. */
static char *receive_sasl(SkepWire *wire, SaslStatus status, SaslStatus other_status, uint32_t *length,
                          GError **error) {
    uint8_t found = 0;
    if (!skep_wire_read(wire, &found, 1, error) || !skep_wire_read(wire, length, sizeof *length, error))
        return NULL;
    *length = GUINT32_FROM_BE(*length);
    if ((found != status && found != other_status) || *length > MAX_SASL_BYTES) {
        skep_set_error(
            error, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
            "This port speaks Thrift's binary protocol, with SASL PLAIN or NOSASL, and not HTTP or TLS");
        return NULL;
    }
    g_autofree char *payload = g_malloc0(*length + 1);
    return skep_wire_read(wire, payload, *length, error) ? g_steal_pointer(&payload) : NULL;
}

/* RFC 4616: an identity to act as, NUL, the user, NUL, the password. */
static bool negotiate(SkepWire *wire, ThriftProtocol *protocol, char **user, GError **error) {
    uint32_t length = 0;
    g_autofree char *mechanism = receive_sasl(wire, SASL_START, SASL_START, &length, error);
    if (!mechanism)
        return false;
    if (strcmp(mechanism, "PLAIN") != 0)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Unsupported mechanism type %s",
                         g_strcanon(mechanism, G_CSET_A_2_Z G_CSET_DIGITS "-_", '?'));
    g_autofree char *login = receive_sasl(wire, SASL_OK, SASL_COMPLETE, &length, error);
    if (!login)
        return false;
    const char *name = login + strlen(login) + 1, *end = login + length;
    if (name >= end || name + strlen(name) == end || !g_utf8_validate(name, -1, NULL))
        return skep_fail(error, SKEP_ERROR_DENIED, "Error validating the login");
    if (!send_sasl(protocol, SASL_COMPLETE, "", error))
        return false;
    skep_wire_use_frames(wire);
    *user = *name ? g_strdup(name) : NULL;
    return true;
}

/* By hand, because the library's exception objects leak. */
static bool send_exception(ThriftProtocol *protocol, const char *method, gint32 sequence,
                           ThriftApplicationExceptionError kind, const char *message, GError **error) {
    skep_wire_start_message(SKEP_WIRE(protocol->transport));
    thrift_protocol_write_message_begin(protocol, method ? method : "", T_EXCEPTION, sequence, NULL);
    thrift_protocol_write_field_begin(protocol, "message", T_STRING, 1, NULL);
    thrift_protocol_write_string(protocol, message, NULL);
    thrift_protocol_write_field_begin(protocol, "type", T_I32, 2, NULL);
    thrift_protocol_write_i32(protocol, kind, NULL);
    thrift_protocol_write_field_stop(protocol, NULL);
    return thrift_transport_flush(protocol->transport, error);
}

static bool dispatch(HsCliProcessor *processor, ThriftProtocol *protocol, const char *method, gint32 sequence,
                     GError **error) {
    if (g_hash_table_contains(processor->process_map, method))
        return THRIFT_DISPATCH_PROCESSOR_GET_CLASS(processor)->dispatch_call(
            THRIFT_DISPATCH_PROCESSOR(processor), protocol, protocol, g_strdup(method), sequence, error);
    /* Clients probe for methods that only other servers have, and go on. */
    g_autofree char *message = g_strdup_printf("Invalid method name: '%s'", method);
    return thrift_protocol_skip(protocol, T_STRUCT, error) >= 0 &&
           send_exception(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_UNKNOWN_METHOD,
                          message, error);
}

static bool answer_call(HsCliProcessor *processor, ThriftProtocol *protocol, GError **error) {
    g_autofree char *method = NULL;
    ThriftMessageType type = T_CALL;
    gint32 sequence = 0;
    g_autoptr(GError) failure = NULL;
    if (thrift_protocol_read_message_begin(protocol, &method, &type, &sequence, &failure) >= 0 &&
        type == T_CALL && dispatch(processor, protocol, method, sequence, &failure))
        return true;
    if (!failure)
        skep_set_error(&failure, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
                       "Malformed Thrift message: it is not a call");
    send_exception(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_PROTOCOL_ERROR,
                   failure->message, NULL);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool skep_conversation_serve(int socket, size_t max_message_bytes, SkepHandlerFactory factory, void *data,
                             GError **error) {
    g_autoptr(SkepWire) wire = skep_wire_new(socket, max_message_bytes);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    set_patience(socket, GREETING_SECONDS);
    int first_byte = skep_wire_peek(wire);
    if (first_byte < 0)
        return true;
    g_autofree char *user = NULL;
    g_autoptr(GError) failure = NULL;
    if (first_byte == BARE_FIRST_BYTE || negotiate(wire, protocol, &user, &failure)) {
        set_patience(socket, 0);
        g_autoptr(HsCliHandler) handler = factory(user, data);
        g_autoptr(HsCliProcessor) processor = g_object_new(HS_TYPE_CLI_PROCESSOR, "handler", handler, NULL);
        do {
            if (skep_wire_peek(wire) < 0)
                return true;
        } while (answer_call(processor, protocol, &failure));
    } else if (failure) {
        send_sasl(protocol, SASL_BAD, failure->message, NULL);
    }
    skep_wire_hang_up(wire);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

void skep_conversation_refuse(int socket, const char *reason) {
    g_autoptr(SkepWire) wire = skep_wire_new(socket, 1024);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    set_patience(socket, 2);
    g_autofree char *method = NULL;
    ThriftMessageType type = T_CALL;
    gint32 sequence = 0;
    if (skep_wire_peek(wire) != BARE_FIRST_BYTE)
        send_sasl(protocol, SASL_BAD, reason, NULL);
    else if (thrift_protocol_read_message_begin(protocol, &method, &type, &sequence, NULL) >= 0)
        send_exception(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_UNKNOWN, reason, NULL);
    skep_wire_hang_up(wire);
}
