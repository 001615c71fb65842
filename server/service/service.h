/* The open sessions and operations, found by their handles. A handle is 32 random bytes, and works on any
 * connection. Safe from any thread. */
#pragma once

#include "server/service/operation.h"

typedef struct SkepService SkepService;

/* Closes what lies idle from the main loop. */
SkepService *skep_service_new(const SkepServer *server);
/* Closes every session, cancelling its statements, and opens no more. */
void skep_service_stop(SkepService *service);
/* Stops it, and waits for its statements. No connection may be left. */
void skep_service_free(SkepService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepService, skep_service_free)

const SkepServer *skep_service_server(const SkepService *service);
/* Where asynchronous statements run. */
SkepThreads *skep_service_background(SkepService *service);

/* Each `add` takes a reference and fills in `id`. */
bool skep_service_add_session(SkepService *service, SkepSession *session, HsVersion version,
                              uint64_t connection, HsHandleId *id, GError **error);
bool skep_service_add_operation(SkepService *service, const HsHandleId *session, SkepOperation *operation,
                                HsHandleId *id, GError **error);

/* Each returns a reference, and counts as use. `version`, the session's, may be NULL. */
SkepSession *skep_service_session(SkepService *service, const HsHandleId *id, GError **error);
SkepOperation *skep_service_operation(SkepService *service, const HsHandleId *id, HsVersion *version,
                                      GError **error);

bool skep_service_close_session(SkepService *service, const HsHandleId *id, GError **error);
bool skep_service_close_operation(SkepService *service, const HsHandleId *id, GError **error);
/* Closes the sessions that a connection opened, unless the settings keep them. */
void skep_service_disconnect(SkepService *service, uint64_t connection);
