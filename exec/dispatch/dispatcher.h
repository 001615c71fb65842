/* Runs plans on a pool of worker processes. Safe from any thread; a call blocks until its query has ended. */
#pragma once

#include "common/batch_file.h"
#include "exec/operators/task.h"

#include <gio/gio.h>

typedef struct SkepDispatcher SkepDispatcher;
typedef struct SkepSpark SkepSpark;

/* What all queries share. */
typedef struct {
    const char *scratch_folder; /* the dispatcher's alone: made private, and emptied at start and stop */
    uint32_t n_threads;         /* 0: the processors that this process may use */
    uint32_t
        max_queries; /* running at once; others wait. 0: 10, or more with more threads, memory allowing */
    uint32_t max_waiting; /* queries; 0: any number */
    size_t memory_bytes;  /* for the operators of all running queries. 0: half of the machine's */
    size_t cache_bytes;   /* for the column cache */
} SkepPoolSettings;

/* Starts one worker, as `/proc/self/exe worker`, without waiting for it. */
SkepDispatcher *skep_dispatcher_start(const SkepPoolSettings *settings, GError **error);
/* No query may be running. Ends the workers. */
void skep_dispatcher_stop(SkepDispatcher *dispatcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepDispatcher, skep_dispatcher_stop)

/* How to run one query. A number that is zero takes its default. */
typedef struct {
    const SkepEnvironment *environment;
    uint32_t n_workers;        /* more than one cuts the plan into stages, on that many processes */
    uint32_t max_threads;      /* the query's share of the pool's */
    size_t memory_limit_bytes; /* likewise */
    uint64_t result_limit_bytes, failing_charge;
    uint32_t batch_rows;
    SkepIsa isa_cap;
    bool use_cache, force_spill, profile;

    /* If set, the query runs there and not in the pool, and one worker means as many tasks as suit each
     * stage. */
    SkepSpark *spark;
    const char *name;     /* of its jobs there */
    bool is_unrepeatable; /* an expression may give other values when it is computed again */

    GCancellable *cancellable; /* may be NULL, like the callbacks, which are called on the caller's thread */
    void (*log)(const char *line, void *data);
    void (*progress)(uint64_t n_blocks_done, uint64_t n_blocks_found, void *data);
    void *data;
} SkepRunOptions;

/* Sums over a stage's tasks. All but the first two are known only on Spark. */
typedef struct {
    uint32_t n_tasks;
    size_t peak_memory_bytes;
    uint32_t n_repeats;                 /* times that a task ran to its end once more */
    uint64_t read_bytes, written_bytes; /* of exchanges and results */
    int64_t micros;                     /* of the workers' processor time */
} SkepStageCost;

typedef struct {
    uint32_t n_files;
    SkepBatchFile **files;    /* the root's rows, file after file; open, and already unlinked */
    SkepNodeProfile *profile; /* by node id, summed over tasks */
    size_t peak_memory_bytes;
    uint32_t n_stages, n_tasks;
    SkepStageCost *stages;
    char *application; /* Spark's id for it, if it ran there */
} SkepRunResult;

/* A file that the caller keeps must be set to NULL in `files`. */
void skep_run_result_free(SkepRunResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepRunResult, skep_run_result_free)

/* Waits for a share of the pool, and runs an optimized query. When it returns, no task of it is running. */
SkepRunResult *skep_dispatcher_run(SkepDispatcher *dispatcher, const SkepQuery *query,
                                   const SkepRunOptions *options, GError **error);
