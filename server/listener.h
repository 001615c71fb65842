/* The listening sockets and their connections, a thread each. Use it from the main loop's thread. */
#pragma once

#include "server/auth/gate.h"
#include "server/service/service.h"

typedef struct SkepListener SkepListener;

/* Takes the configured ports. Clients wait in their queues until skep_listener_start(). */
SkepListener *skep_listener_new(const SkepConf *conf, const SkepGate *gate, GError **error);
void skep_listener_free(SkepListener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepListener, skep_listener_free)

const char *skep_listener_url(const SkepListener *listener);
/* NULL if the console is off. */
const char *skep_listener_console_url(const SkepListener *listener);
/* NULL if the transport mode has no such port. */
GSocket *skep_listener_port(const SkepListener *listener, bool is_http);

/* Accepts from the main loop. */
void skep_listener_start(SkepListener *listener, SkepService *service);
/* Accepts no more, gives calls in progress a moment to answer, and waits until every connection has ended. */
void skep_listener_stop(SkepListener *listener);
