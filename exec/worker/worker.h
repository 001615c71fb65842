/* The `skep worker` process, which only the dispatcher starts. */
#pragma once

/* Serves tasks on the socket that it inherited until the server goes away. Returns the exit status. Call it
 * first thing in main(), before any setting is read or signal handler set. */
int skep_worker_main(void);
