/* The server that a shell uses for a home: the one that runs there, or else a private one. A private server
 * ends with the last shell that uses it, however that ends. */
#pragma once

#include "server/home.h"

typedef struct SkepHomeServer SkepHomeServer;

/* Returns once a server is ready. `conf` is for a private one. It may fork, so call it before any thread
 * starts. */
SkepHomeServer *skep_home_server_reach(SkepHome *home, SkepConf *conf, GError **error);
/* Waits for the server to end, if it is this shell's own and no other uses it. */
void skep_home_server_free(SkepHomeServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepHomeServer, skep_home_server_free)

const char *skep_home_server_url(const SkepHomeServer *server);
/* Whether it was started for this shell, and so has its settings. */
bool skep_home_server_is_own(const SkepHomeServer *server);
