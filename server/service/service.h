/* The open sessions and operations, found by their handles. A handle is 32 random bytes, and works on any
 * connection of the user who logged in to make it. Safe from any thread. */
#pragma once

#include "server/service/operation.h"

typedef struct SkepService SkepService;

/* Closes what lies idle from the main loop. */
SkepService *skep_service_new(const SkepServer *server);
/* Takes no more sessions or statements. Returns whether any statement still runs, or is still being fetched.
 */
bool skep_service_drain(SkepService *service);
/* Closes every session, cancelling its statements, and opens no more. */
void skep_service_stop(SkepService *service);
/* Stops it, and waits for its statements. No connection may be left. */
void skep_service_free(SkepService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepService, skep_service_free)

const SkepServer *skep_service_server(const SkepService *service);
bool skep_service_is_draining(SkepService *service);
size_t skep_service_n_sessions(SkepService *service);
/* Where asynchronous statements run. */
SkepThreads *skep_service_background(SkepService *service);

/* Where a call comes from. */
typedef struct {
    SkepService *service;
    uint64_t connection; /* a number that no other has had; 0 if its sessions do not end with it */
    const char *login;   /* NULL if the server needs none */
} SkepCaller;

/* Each `add` takes a reference and fills in `id`. */
bool skep_service_add_session(const SkepCaller *caller, SkepSession *session, HsVersion version,
                              HsHandleId *id, GError **error);
bool skep_service_add_operation(const SkepCaller *caller, const HsHandleId *session, SkepOperation *operation,
                                HsHandleId *id, GError **error);

/* Each returns a reference, and counts as use. `version`, the session's, may be NULL. */
SkepSession *skep_service_session(const SkepCaller *caller, const HsHandleId *id, GError **error);
SkepOperation *skep_service_operation(const SkepCaller *caller, const HsHandleId *id, HsVersion *version,
                                      GError **error);

bool skep_service_close_session(const SkepCaller *caller, const HsHandleId *id, GError **error);
bool skep_service_close_operation(const SkepCaller *caller, const HsHandleId *id, GError **error);
/* Closes the sessions that a connection opened, unless the settings keep them. */
void skep_service_disconnect(SkepService *service, uint64_t connection);
