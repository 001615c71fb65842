/* A logged-in way to a server, over SASL, bare Thrift or HTTP, that carries one call at a time.
 * Invariants: (1) each send is followed by one receive; (2) after an error only free is legal. */
#pragma once

#include "client/failure.h"
#include "client/target.h"

typedef struct SkepConnection SkepConnection;

/* The target is borrowed. */
SkepConnection *skep_connection_open(const SkepTarget *target, GError **error);
/* How long the server may be silent, or 0 for ever. At first it is the target's time for connecting. */
void skep_connection_limit_waits(SkepConnection *connection, int seconds);
void skep_connection_free(SkepConnection *connection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepConnection, skep_connection_free)

/* The request and the reply are the generated structs of that method, which must outlive the call. */
bool skep_connection_send(SkepConnection *connection, const char *method, void *request, GError **error);
/* Whether the descriptor became readable before the reply began to arrive. */
bool skep_connection_is_woken(SkepConnection *connection, int descriptor);
bool skep_connection_receive(SkepConnection *connection, void *reply, GError **error);
