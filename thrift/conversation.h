/* The server's side of one connection, from the first byte to the last. That byte tells TLS, SASL, NOSASL and
 * HTTP apart, so all share a port. */
#pragma once

#include "thrift/door.h"

/* Answers calls until the client leaves. Fails, having told the client why, if it is refused or breaks the
 * protocol. It leaves the socket for the caller to close. */
bool skep_conversation_serve(SkepVisit *visit, GError **error);
