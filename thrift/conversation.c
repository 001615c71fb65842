/* Chooses the transport, and runs the loop of the two binary ones. */
#include "thrift/conversation.h"

#include "thrift/calls.h"
#include "thrift/http_calls.h"
#include "thrift/sasl.h"

#define BARE_FIRST_BYTE 0x80
#define MAX_REFUSED_BYTES 1024

static bool answer_calls(SkepVisit *visit, const SkepLogin *login, SkepWire *wire, GError **error) {
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    g_autoptr(HsCliProcessor) processor = skep_processor_new(visit, login);
    visit->has_logged_in = true;
    skep_visit_allow(visit, 0);
    while (skep_wire_has_more(wire)) {
        g_autoptr(GError) failure = NULL;
        if (!skep_call_answer(processor, protocol, &failure) &&
            !(g_error_matches(failure, SKEP_ERROR, SKEP_ERROR_LIMIT) && skep_wire_skip_message(wire))) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

static bool serve_bare(SkepVisit *visit, SkepStream *stream, GError **error) {
    const char *refusal = visit->refusal;
    if (!refusal && visit->door->needs_login)
        refusal = "This server needs a login, which NOSASL cannot give: take auth=noSasl out of the URL";
    g_autoptr(SkepWire) wire =
        skep_wire_new(stream, refusal ? MAX_REFUSED_BYTES : visit->door->max_message_bytes);
    if (!refusal)
        return answer_calls(visit, &(SkepLogin){0}, wire, error);
    g_autoptr(ThriftProtocol) protocol = skep_guard_new(wire);
    skep_call_refuse(protocol, refusal);
    return skep_fail(error, SKEP_ERROR_DENIED, "%s", refusal);
}

static bool serve_sasl(SkepVisit *visit, SkepStream *stream, GError **error) {
    g_auto(SkepSasl) sasl = {0};
    g_autoptr(SkepWire) wire = skep_wire_new(stream, visit->door->max_message_bytes);
    return skep_sasl_accept(&sasl, visit, stream, wire, error) &&
           answer_calls(visit, &(SkepLogin){.user = sasl.user, .acts_for = sasl.acts_for}, wire, error);
}

static bool serve(SkepVisit *visit, SkepStream *stream, GError **error) {
    if (skep_stream_offers_tls(stream)) {
        if (!visit->door->tls)
            return skep_fail(error, SKEP_ERROR_DENIED,
                             "The client asks for TLS, and hive.server2.use.SSL is off");
        if (!skep_stream_accept_tls(stream, visit->door->tls, error))
            return false;
    } else if (visit->door->tls && !visit->refusal) {
        visit->refusal = "This server takes only TLS connections: add ssl=true to the URL, or use https";
    }
    size_t n_bytes = 0;
    const uint8_t *first = skep_stream_peek(stream, &n_bytes);
    if (n_bytes == 0)
        return true;
    if (visit->has_only_pages && !g_ascii_isupper(*first) && !visit->refusal)
        visit->refusal = "This is the port of the web console (hive.server2.webui.port), not of HiveServer2";
    return (*first == BARE_FIRST_BYTE ? serve_bare
            : g_ascii_isupper(*first) ? skep_http_calls_serve
                                      : serve_sasl)(visit, stream, error);
}

bool skep_conversation_serve(SkepVisit *visit, GError **error) {
    g_autoptr(SkepStream) stream = skep_stream_new(visit->socket);
    if (serve(visit, stream, error))
        return true;
    skep_stream_hang_up(stream);
    return false;
}
