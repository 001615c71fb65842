/* The login that starts a SASL connection, by PLAIN or GSSAPI. */
#pragma once

#include "thrift/door.h"
#include "thrift/wire.h"

/* Its outcome, which must outlive the wire's use. Start with all zeros. */
typedef struct {
    char *user, *acts_for;
    SkepKerberos *kerberos;
} SkepSasl;

/* Leaves the wire framed as was agreed. If it fails, it has told the client why. */
bool skep_sasl_accept(SkepSasl *sasl, const SkepVisit *visit, SkepStream *stream, SkepWire *wire,
                      GError **error);
void skep_sasl_clear(SkepSasl *sasl);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepSasl, skep_sasl_clear)

typedef struct {
    const char *user, *password; /* for PLAIN */
    const char *service;         /* if set, GSSAPI with the server that has this principal */
    SkepQop least_qop;
} SkepSaslOffer;

/* The client's side. A refusal is SKEP_ERROR_DENIED. */
bool skep_sasl_offer(SkepSasl *sasl, const SkepSaslOffer *offer, SkepStream *stream, SkepWire *wire,
                     GError **error);
