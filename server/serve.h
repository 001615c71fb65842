/* `skep serve`. */
#pragma once

#include "server/home.h"

/* Prints the JDBC URL when it is ready, and serves until SIGTERM or SIGINT. */
bool skep_serve(SkepHome *home, const SkepConf *conf, GError **error);
