/* The process's helper threads, which stay warm between tasks. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* Calls `work` with indexes 0 to n_threads - 1 at once, 0 on this thread, and waits. `work` must draw on a
 * shared supply, since an index is left out if 0 returns before it starts. One caller at a time. */
void skep_threads_run(uint32_t n_threads, void (*work)(void *data, uint32_t index), void *data);

/* Lowers the priority of the helpers, from any thread. Only a privileged process could raise it again, so
 * once the work is done they are dismissed, and others start when they are needed. */

void skep_threads_yield(void);
void skep_threads_dismiss(void);
/* Lowers that of one thread, which those that it starts inherit. */
void skep_thread_yield(pid_t thread);
