/* The server's node in ZooKeeper, by which clients find it. A thread keeps it there. */
#pragma once

#include "server/listener.h"

typedef struct SkepRegistration SkepRegistration;

/* Checks the settings, and tells ZooKeeper nothing yet. Without discovery it has nothing to do. */
SkepRegistration *skep_registration_new(const SkepConf *conf, const SkepGate *gate,
                                        const SkepListener *listener, GError **error);
void skep_registration_free(SkepRegistration *registration);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepRegistration, skep_registration_free)

typedef enum {
    SKEP_REGISTRATION_JOINING,
    SKEP_REGISTRATION_SETTLED, /* also while a lost session is made good */
    SKEP_REGISTRATION_FAILED,  /* it never joined */
    SKEP_REGISTRATION_DELETED, /* somebody took the node away, which asks the server to retire */
} SkepRegistrationState;

/* From here on, each change of state wakes the main loop. */
void skep_registration_start(SkepRegistration *registration);
SkepRegistrationState skep_registration_state(const SkepRegistration *registration);
/* Removes the node. Fails with the cause if the state is FAILED. */
bool skep_registration_leave(SkepRegistration *registration, GError **error);
