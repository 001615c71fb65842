/* One task: the run of a plan, or of one stage of it, on the threads of this process. */
#pragma once

#include "common/isa.h"
#include "exec/plan/plan.h"

typedef struct SkepColumnCache SkepColumnCache;

typedef struct {
    uint32_t n_threads;
    uint32_t batch_rows; /* that scans produce; at most SKEP_BATCH_ROWS */
    size_t memory_limit_bytes;
    uint64_t result_limit_bytes; /* for the rows of the query's root; 0 for none */
    uint64_t failing_charge;     /* see SkepBudget */
    bool force_spill;            /* spill at every chance, for tests */
    bool profile;                /* time each operator */
    bool is_on_cluster; /* it is one of very many, and may run again after its first output has been read */
    const char *scratch_folder;
    uint64_t seed;
} SkepTaskSettings;

/* The output of a stage that has finished: the subtree below `border`, an EXCHANGE or SHARED node. */
typedef struct {
    const SkepPlan *border;
    uint32_t n_tasks, n_partitions; /* more than one partition only for a HASH exchange */
    const char *const *paths;       /* batch files, task by task and then partition by partition */
    bool is_dealt;                  /* they hold all of the reading task's part, and nothing else */
} SkepStageOutput;

/* What one node did, for EXPLAIN ANALYZE. Rows are always counted. */
typedef struct {
    atomic_uint_fast64_t n_rows;
    atomic_uint_fast64_t nanos; /* summed over threads, without its children's or its parent's */
    atomic_uint_fast64_t spilled_bytes;
    atomic_uint_fast64_t n_skipped_rows; /* that a file's indexes spared a scan */
} SkepNodeProfile;

typedef struct {
    const SkepQuery *query;
    /* The query's root, or a border whose subtree is to run. Borders further down are fused into this task
     * unless they are among `inputs`. A scan reads the blocks that deal.h gives it, and VALUES is read by
     * task 0 alone. A join filter that a later stage's join would publish is made from that join's right
     * side, if that is among `inputs`. */
    const SkepPlan *root;
    uint32_t index, n_tasks;
    uint32_t n_inputs;
    const SkepStageOutput *inputs;
    uint32_t n_output_paths; /* batch files to create: one per partition */
    const char *const *output_paths;

    SkepTaskSettings settings;
    const SkepEnvironment *environment;
    SkepColumnCache *cache;                    /* NULL to bypass it */
    void (*log)(const char *line, void *data); /* a line for the query's log, from any thread; may be NULL */
    void *log_data;

    /* These may be used from another thread while it runs. */
    atomic_bool cancelled;
    atomic_uint_fast64_t n_blocks_found, n_blocks_done; /* by scans */
    SkepNodeProfile *profile;                           /* by node id; the caller provides it zeroed */
    size_t peak_memory_bytes;                           /* set at the end */
} SkepTask;

/* Says that the root's rows are past `result_limit_bytes`, and returns false. */
bool skep_fail_large_result(GError **error);

/* One task at a time in a process. */
bool skep_task_run(SkepTask *task, GError **error);
