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
