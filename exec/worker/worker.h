/* The `skep worker` process, which only the dispatcher and Spark executors start. */
#pragma once

#include <stdbool.h>

/* Serves tasks on the socket that it inherited, or on its standard input and output, until the other end goes
 * away. Returns the exit status. Call it first thing in main(), before any setting is read or signal handler
 * set. */
int skep_worker_main(bool has_pipes);
