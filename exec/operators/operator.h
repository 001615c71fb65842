/* The shape of every operator. Execution is push-based: to run a node is to push all its batches to a
 * consumer.
 *
 * Running happens on the task's own thread, which decides the order of the pipelines. A streaming operator
 * wraps the consumer in its own and runs its child. A blocking one runs its child into its own state, and
 * then becomes a source. A source hands out morsels with skep_run_morsels(), and each thread carries its
 * batches up through the consumers. So a consumer is called from all threads at once, and keeps its state in
 * an array indexed by the thread. */
#pragma once

#include "exec/expr/evaluator.h"
#include "exec/operators/clock.h"
#include "exec/operators/task.h"

typedef struct SkepJoinFilter SkepJoinFilter;
typedef struct SkepExecution SkepExecution;

typedef struct {
    _Alignas(64) uint32_t index;
    SkepArena *scratch; /* a source marks it before each batch and releases it after the push */
    uint64_t morsel;    /* the number of the morsel in hand, which grows in the order of the source's rows */
    uint64_t *n_rows;   /* emitted, by node id */
    uint64_t *nanos;    /* spent, likewise */
    const SkepPlan *timed_node;
    int64_t timed_since;
} SkepThread;

struct SkepExecution {
    SkepTask *task;
    const SkepQuery *query;
    const SkepEnvironment *environment;
    SkepBudget budget;
    SkepArena *arena; /* for operators' set-up, on the task's own thread */
    uint32_t n_threads;
    SkepThread *threads;           /* threads[0] is the task's own */
    uint64_t n_morsels;            /* handed out so far */
    SkepJoinFilter **join_filters; /* by number; NULL until published */
    GHashTable *shared;            /* the rows of SHARED nodes that have run */
    struct SkepConvoy *convoy;     /* the innermost that is running; see union.c */
    struct SkepCutoff *cutoff;     /* likewise, of a top-n sort */
    uint32_t n_holding_branches;   /* of running convoys, which hold rows side by side */
    uint32_t bucket;               /* that a bucket join is at */
};

typedef struct SkepConsumer SkepConsumer;
struct SkepConsumer {
    /* The batch has at least one row. */
    bool (*push)(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error);
    const SkepPlan *node;  /* that is charged the time */
    SkepConsumer *next;    /* that it streams to, if any; sources look along this chain for the flags below */
    bool needs_order;      /* morsels must arrive one after another */
    bool may_stop;         /* it will probably want only the first morsel */
    atomic_bool satisfied; /* it wants no more rows */
};

bool skep_run(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error);

/* Pushes a batch that `node` produced, if it has rows. Counts them, and fails if the task is cancelled. */
bool skep_emit(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, SkepThread *thread,
               SkepBatch *batch, GError **error);
/* Pushes the chosen rows (NULL: all) of a batch of any length, a batch at a time, until `out` is satisfied.
 */
bool skep_emit_rows(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, SkepThread *thread,
                    const SkepBatch *table, const SkepSelection *rows, GError **error);
/* A consumer that passes batches on as the rows of `node`. */
typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
} SkepRelay;

SkepRelay skep_relay(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out);

/* Whether a source may stop early. */
bool skep_consumer_is_satisfied(const SkepConsumer *consumer);

/* Calls `work` for morsels 0 to n_morsels - 1 on all threads, charging the time to `node`, until one fails or
 * `out` (which may be NULL) is satisfied. The scratch arena is released after each. Only from the task's own
 * thread. */
typedef bool (*SkepMorselWork)(void *data, SkepThread *thread, size_t morsel, GError **error);
bool skep_run_morsels(SkepExecution *execution, const SkepPlan *node, const SkepConsumer *out,
                      size_t n_morsels, SkepMorselWork work, void *data, GError **error);

/* Whether operators should give memory back, by spilling or flushing, before they take more. */
bool skep_memory_is_tight(const SkepExecution *execution);
/* The most that an operator should plan to hold: a third of what is free, which leaves room for those after
 * it. */
size_t skep_memory_share(const SkepExecution *execution);

/* What volatile functions draw from in the thread's morsel. */
uint64_t skep_thread_seed(const SkepExecution *execution, const SkepThread *thread, uint32_t node_id);
/* Fails if the task is cancelled, for loops that run long without emitting. */
bool skep_check_cancelled(const SkepExecution *execution, GError **error);
/* The finished stage below a border, or NULL if it is fused into this task. */
const SkepStageOutput *skep_stage_input(const SkepExecution *execution, const SkepPlan *border);

/* One per kind of node. */
typedef bool SkepRunNode(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error);
SkepRunNode skep_run_scan, skep_run_values, skep_run_filter, skep_run_project, skep_run_expand, skep_run_join,
    skep_run_aggregate, skep_run_sort, skep_run_window, skep_run_limit, skep_run_reference, skep_run_exchange,
    skep_run_generate, skep_run_file_sink, skep_run_transform, skep_run_union;
