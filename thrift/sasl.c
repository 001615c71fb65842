/* Each message of the negotiation is a status, a length and so many bytes. */
#include "thrift/sasl.h"

#include <string.h>

#define MAX_SASL_BYTES 65536
#define MAX_ROUNDS 8
#define LAYER_BYTES 4

typedef enum { SASL_START = 1, SASL_OK = 2, SASL_BAD = 3, SASL_ERROR = 4, SASL_COMPLETE = 5 } Status;

typedef struct __attribute__((packed)) {
    uint8_t status;
    uint32_t length;
} Head;

static size_t largest_frame(const GString *layer) {
    const uint8_t *bytes = (const uint8_t *)layer->str;
    return bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

static void describe_layer(GString *layer, SkepQop qop) {
    memset(g_string_set_size(layer, LAYER_BYTES)->str, qop == SKEP_QOP_AUTH ? 0 : 0xff, LAYER_BYTES);
    layer->str[0] = (char)qop;
}

static bool send_message(SkepStream *stream, Status status, const char *bytes, size_t n_bytes,
                         GError **error) {
    return skep_stream_write(stream, &(Head){status, GUINT32_TO_BE((uint32_t)n_bytes)}, sizeof(Head), bytes,
                             n_bytes, error);
}

static bool read_payload(SkepStream *stream, Head head, GString *out, GError **error) {
    size_t length = GUINT32_FROM_BE(head.length);
    if (length > MAX_SASL_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "A message of the login is larger than %d bytes",
                         MAX_SASL_BYTES);
    return skep_stream_read(stream, g_string_set_size(out, length)->str, length, error);
}

/* The server's side */

static bool receive(SkepStream *stream, bool is_first, GString *out, GError **error) {
    Head head;
    if (!skep_stream_read(stream, &head, sizeof head, error))
        return false;
    if (is_first ? head.status != SASL_START : head.status != SASL_OK && head.status != SASL_COMPLETE)
        return skep_fail(error, SKEP_ERROR_CORRUPT,
                         "This port speaks Thrift's binary protocol, over SASL, NOSASL or HTTP");
    return read_payload(stream, head, out, error);
}

/* RFC 4616: an identity to act as, NUL, the user, NUL, the password. */
static bool accept_plain(SkepSasl *sasl, const SkepVisit *visit, const GString *login, GError **error) {
    const char *end = login->str + login->len, *name = login->str + strlen(login->str) + 1;
    const char *password = name < end ? name + strlen(name) + 1 : end + 1;
    if (password > end || password + strlen(password) != end || !g_utf8_validate(name, -1, NULL) ||
        !g_utf8_validate(login->str, -1, NULL))
        return skep_fail(error, SKEP_ERROR_DENIED, "Error validating the login");
    if (!visit->door->needs_login) {
        sasl->user = *name ? g_strdup(name) : NULL;
        return true;
    }
    if (*login->str && strcmp(login->str, name) != 0)
        sasl->acts_for = g_strdup(login->str);
    sasl->user = visit->door->check_password(visit->door, visit->address, name, password, error);
    return sasl->user != NULL;
}

/* Sends `message`, and replaces it by the client's answer. */
static bool challenge(SkepStream *stream, GString *message, GError **error) {
    return send_message(stream, SASL_OK, message->str, message->len, error) &&
           receive(stream, false, message, error);
}

static bool exchange_tokens(SkepKerberos *kerberos, SkepStream *stream, GString *message, GError **error) {
    for (int round = 0; !skep_kerberos_user(kerberos); round++) {
        if (round == MAX_ROUNDS)
            return skep_fail(error, SKEP_ERROR_LIMIT, "The login takes more than %d rounds", MAX_ROUNDS);
        if (!skep_kerberos_accept(kerberos, message, error) ||
            ((message->len || !skep_kerberos_user(kerberos)) && !challenge(stream, message, error)))
            return false;
    }
    return true;
}

/* RFC 4752: after the tokens, each side gives a security layer and its largest frame, and the client an
 * identity to act as. */
static bool accept_ticket(SkepSasl *sasl, const SkepDoor *door, SkepStream *stream, SkepWire *wire,
                          GString *message, GError **error) {
    SkepKerberos *kerberos = sasl->kerberos = skep_kerberos_new(door->keytab);
    if (!exchange_tokens(kerberos, stream, message, error))
        return false;
    describe_layer(message, door->qop);
    if (!skep_kerberos_wrap(kerberos, false, message, error) || !challenge(stream, message, error) ||
        !skep_kerberos_unwrap(kerberos, false, message, error))
        return false;
    if (message->len < LAYER_BYTES || (uint8_t)message->str[0] != door->qop)
        return skep_fail(error, SKEP_ERROR_DENIED,
                         "The client's saslQop is not the server's hive.server2.thrift.sasl.qop");
    const char *identity = message->str + LAYER_BYTES;
    if (!g_utf8_validate_len(identity, message->len - LAYER_BYTES, NULL))
        return skep_fail(error, SKEP_ERROR_DENIED, "Error validating the login");
    sasl->user = g_strdup(skep_kerberos_user(kerberos));
    if (*identity && strcmp(identity, skep_kerberos_principal(kerberos)) != 0)
        sasl->acts_for = g_strdup(identity);
    if (door->qop != SKEP_QOP_AUTH)
        skep_wire_seal_frames(wire, kerberos, door->qop == SKEP_QOP_PRIVACY, largest_frame(message));
    return true;
}

static bool negotiate(SkepSasl *sasl, const SkepVisit *visit, SkepStream *stream, SkepWire *wire,
                      GError **error) {
    const SkepDoor *door = visit->door;
    g_autoptr(GString) message = g_string_new(NULL);
    if (visit->refusal)
        return skep_fail(error, SKEP_ERROR_DENIED, "%s", visit->refusal);
    if (!receive(stream, true, message, error))
        return false;
    skep_wire_use_frames(wire);
    if (g_str_equal(message->str, "GSSAPI") && door->keytab) {
        if (receive(stream, false, message, error) && accept_ticket(sasl, door, stream, wire, message, error))
            return true;
        door->note_refusal(door, visit->address, NULL, *error);
        return false;
    }
    if (g_str_equal(message->str, "PLAIN") && (door->check_password || !door->needs_login))
        return receive(stream, false, message, error) && accept_plain(sasl, visit, message, error);
    return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Unsupported mechanism type %.20s",
                     g_strcanon(message->str, G_CSET_A_2_Z G_CSET_DIGITS "-_", '?'));
}

bool skep_sasl_accept(SkepSasl *sasl, const SkepVisit *visit, SkepStream *stream, SkepWire *wire,
                      GError **error) {
    GError *failure = NULL;
    if (negotiate(sasl, visit, stream, wire, &failure))
        return send_message(stream, SASL_COMPLETE, "", 0, error);
    skep_visit_blame_deadline(visit, &failure);
    send_message(stream, SASL_BAD, failure->message, strlen(failure->message), NULL);
    g_propagate_error(error, failure);
    return false;
}

void skep_sasl_clear(SkepSasl *sasl) {
    g_free(sasl->user);
    g_free(sasl->acts_for);
    g_clear_pointer(&sasl->kerberos, skep_kerberos_free);
}

/* The client's side */

/* Sends `message`, and replaces it by the server's answer, which must have the status `expected`. */
static bool respond(SkepStream *stream, GString *message, Status expected, GError **error) {
    Head head;
    if (!send_message(stream, SASL_OK, message->str, message->len, error) ||
        !skep_stream_read(stream, &head, sizeof head, error))
        return false;
    bool is_refusal = head.status == SASL_BAD || head.status == SASL_ERROR;
    if (head.status != expected && !is_refusal)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "The server does not answer in SASL");
    if (!read_payload(stream, head, message, error))
        return false;
    return !is_refusal || skep_fail(error, SKEP_ERROR_DENIED, "%s", message->str);
}

static bool offer_ticket(SkepKerberos *kerberos, const SkepSaslOffer *offer, SkepStream *stream,
                         SkepWire *wire, GError **error) {
    g_autoptr(GString) message = g_string_new(NULL);
    for (bool is_complete = false; !is_complete;)
        if (!skep_kerberos_offer(kerberos, offer->service, message, &is_complete, error) ||
            !respond(stream, message, SASL_OK, error))
            return false;
    if (!skep_kerberos_unwrap(kerberos, false, message, error))
        return false;
    unsigned offered = message->len == LAYER_BYTES ? (uint8_t)message->str[0] : 0;
    SkepQop qop = SKEP_QOP_PRIVACY;
    while (qop && !(offered & qop))
        qop >>= 1;
    if (qop < offer->least_qop)
        return skep_fail(error, SKEP_ERROR_DENIED, "The server gives less protection than saslQop asks for");
    if (qop != SKEP_QOP_AUTH)
        skep_wire_seal_frames(wire, kerberos, qop == SKEP_QOP_PRIVACY, largest_frame(message));
    describe_layer(message, qop);
    return skep_kerberos_wrap(kerberos, false, message, error) &&
           respond(stream, message, SASL_COMPLETE, error);
}

bool skep_sasl_offer(SkepSasl *sasl, const SkepSaslOffer *offer, SkepStream *stream, SkepWire *wire,
                     GError **error) {
    const char *mechanism = offer->service ? "GSSAPI" : "PLAIN";
    if (!send_message(stream, SASL_START, mechanism, strlen(mechanism), error))
        return false;
    skep_wire_use_frames(wire);
    if (offer->service) {
        sasl->kerberos = skep_kerberos_new(NULL);
        return offer_ticket(sasl->kerberos, offer, stream, wire, error);
    }
    g_autoptr(GString) login = g_string_new(NULL);
    g_string_printf(login, "%c%s%c%s", 0, offer->user, 0, offer->password);
    return respond(stream, login, SASL_COMPLETE, error);
}
