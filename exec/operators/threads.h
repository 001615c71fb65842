/* The process's helper threads, which stay warm between tasks. */
#pragma once

#include "common/error.h"

/* Calls `work` with indexes 0 to n_threads - 1 at once, 0 on this thread, and waits. `work` must draw on a
 * shared supply, since an index is left out if 0 returns before it starts. One caller at a time. */
void skep_threads_run(uint32_t n_threads, void (*work)(void *data, uint32_t index), void *data);
