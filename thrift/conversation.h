/* The server's side of one connection, from the first byte to the last. That byte tells SASL from NOSASL, so
 * both share a port. Both functions block, and leave the socket for the caller to close. */
#pragma once

#include "common/error.h"

#include <hs_cli.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(HsCliHandler, g_object_unref)

/* Makes the object that answers the calls. `user` is the name that a SASL client gave, or NULL. */
typedef HsCliHandler *(*SkepHandlerFactory)(const char *user, void *data);

/* Answers calls until the client leaves. Fails, having told the client why, if it breaks the protocol. */
bool skep_conversation_serve(int socket, size_t max_message_bytes, SkepHandlerFactory factory, void *data,
                             GError **error);

/* Tells the client, in whichever form it will understand, that it is not served. */
void skep_conversation_refuse(int socket, const char *reason);
