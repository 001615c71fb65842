/* A group of threads with stacks deep enough for the parser and the planner, which recurse. GLib cannot set a
 * stack's size. Safe from any thread. */
#pragma once

#include "common/error.h"

typedef struct {
    GMutex lock;
    GCond ended;
    size_t n_running;
} SkepThreads;

void skep_threads_init(SkepThreads *threads);
/* Waits for them all first. */
void skep_threads_clear(SkepThreads *threads);

/* Fails with SKEP_ERROR_LIMIT, naming them as `plural`, if `limit` are running already. */
bool skep_threads_start(SkepThreads *threads, size_t limit, const char *plural, void (*run)(void *data),
                        void *data, GError **error);
/* Returns when none is running, or at `deadline` on the monotonic clock. */
void skep_threads_wait(SkepThreads *threads, int64_t deadline);
