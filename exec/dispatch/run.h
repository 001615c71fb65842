/* What every run of a query has, wherever its tasks run: its stages and their orders, what the tasks have
 * reported, and the first error. local.c and spark.c carry the orders and the reports. One thread at a time.
 */
#pragma once

#include "exec/dispatch/dispatcher.h"
#include "exec/dispatch/stages.h"
#include "exec/worker/order.h"

typedef struct {
    uint64_t n_blocks_done, n_blocks_found;
    bool has_started, has_reported;
} SkepTaskProgress;

typedef struct {
    const SkepRunOptions *options;
    SkepArena *arena;
    json_t *query;
    SkepStage **stages;       /* as many as the result's */
    SkepTaskProgress **tasks; /* by stage, then by task */
    SkepTaskProgress total;
    uint32_t n_started;
    uint64_t seed;
    SkepRunResult *result;
    GError *error;
} SkepRun;

SkepRun skep_run_begin(const SkepQuery *query, const SkepRunOptions *options, SkepSpread spread);
/* Takes the error. Returns whether it is the first. */
bool skep_run_fail(SkepRun *run, GError *error);
/* An order for any task of the stage. It lacks what depends on the place: files, threads and memory. */
SkepOrder skep_run_order(const SkepRun *run, uint32_t stage);
/* Takes in a task's LOG, PROGRESS or DONE. Fails with the error in a report. */
bool skep_run_hear(SkepRun *run, uint32_t stage, uint32_t task, SkepMessageKind kind, const json_t *message,
                   GError **error);
/* Unless the run has failed, opens the root's files for the result. */
void skep_run_open_result(SkepRun *run, const char *const *paths, size_t n_paths);
/* The result, or else the error. */
SkepRunResult *skep_run_end(SkepRun *run, GError **error);

GError *skep_cancelled_error(void);
