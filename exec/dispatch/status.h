/* What the pool is doing at one moment, for those who watch the server. Safe from any thread. */
#pragma once

#include "exec/dispatch/dispatcher.h"

typedef struct {
    pid_t pid;
    bool is_busy;
} SkepWorkerStatus;

typedef struct {
    SkepPoolSettings settings; /* with the defaults filled in */
    uint32_t n_running, n_waiting;
    size_t granted_bytes, cached_bytes;
    GArray *workers; /* of SkepWorkerStatus, the oldest first */
} SkepPoolStatus;

SkepPoolStatus skep_dispatcher_status(SkepDispatcher *dispatcher);
void skep_pool_status_clear(SkepPoolStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepPoolStatus, skep_pool_status_clear)
