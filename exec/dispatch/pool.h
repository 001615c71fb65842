/* The inside of the dispatcher: its warm workers, and how running queries share them. */
#pragma once

#include "exec/cache/lru.h"
#include "exec/dispatch/dispatcher.h"
#include "exec/dispatch/process.h"

struct SkepDispatcher {
    SkepPoolSettings settings;
    SkepLedger *ledger;
    SkepLru samples;

    GMutex lock;    /* guards the rest */
    GQueue waiting; /* queries, in order of arrival */
    GQueue idle;    /* of SkepProcess, the most recently used first, since it has the most in its caches */
    uint32_t n_running, n_express; /* the second is of those that are on trial in an express place */
    int64_t start_sum_micros;      /* of the others */
    size_t granted_bytes;
    uint64_t n_admitted;
};

/* What one query may use. */
typedef struct {
    uint64_t number; /* counted from 1 */
    uint32_t n_threads;
    size_t memory_bytes;
    int64_t arrival_micros, start_micros;
    int64_t trial_micros; /* of processor time, after which it must leave; 0 outside the express places */
} SkepShare;

typedef enum {
    SKEP_ARRIVAL_ONCE,    /* it has effects, so it must not be stopped and run again */
    SKEP_ARRIVAL_MAY_TRY, /* an express place will do */
    SKEP_ARRIVAL_AGAIN,   /* it has outlasted its trial */
} SkepArrival;

/* Waits for the query's turn, or until it is cancelled. One that comes again passes the share that it had,
 * and keeps its place in the queue. */
bool skep_pool_admit(SkepDispatcher *pool, const SkepRunOptions *options, SkepArrival arrival,
                     SkepShare *share, GError **error);
/* Whether other queries are running. */
bool skep_pool_is_contended(SkepDispatcher *pool);
void skep_pool_leave(SkepDispatcher *pool, const SkepShare *share);

/* An idle worker, or a new one. */
SkepProcess *skep_pool_take_worker(SkepDispatcher *pool, GError **error);
/* Takes back a worker that has no task. NULL stands for one that was lost, and has a spare started. */
void skep_pool_return_worker(SkepDispatcher *pool, SkepProcess *process);
/* Has the idle workers let go of evicted segments. */
void skep_pool_drop_evicted(SkepDispatcher *pool);

/* skep_dispatcher_run(), or with `sample` a run of the sampler, whose summary the caller then owns. */
SkepRunResult *skep_pool_run(SkepDispatcher *pool, const SkepQuery *query, const SkepRunOptions *options,
                             json_t **sample, GError **error);
