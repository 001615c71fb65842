/* Hands calls to the generated processor, and answers those that it cannot. */
#include "thrift/calls.h"

#include <thrift/c_glib/thrift_application_exception.h>

HsCliProcessor *skep_processor_new(SkepVisit *visit, const SkepLogin *login) {
    g_autoptr(HsCliHandler) handler = visit->make_handler(login, visit->data);
    return g_object_new(HS_TYPE_CLI_PROCESSOR, "handler", handler, NULL);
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

bool skep_call_answer(HsCliProcessor *processor, ThriftProtocol *protocol, GError **error) {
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

void skep_call_refuse(ThriftProtocol *protocol, const char *reason) {
    g_autofree char *method = NULL;
    gint32 sequence = 0;
    thrift_protocol_read_message_begin(protocol, &method, &(ThriftMessageType){T_CALL}, &sequence, NULL);
    send_exception(protocol, method, sequence, THRIFT_APPLICATION_EXCEPTION_ERROR_UNKNOWN, reason, NULL);
}
