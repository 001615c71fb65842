/* What the two halves of the window operator share: window.c takes partitions that one thread can hold, and
 * window_large.c those that it cannot. */
#pragma once

#include "exec/operators/projector.h"
#include "exec/operators/sorter.h"
#include "exec/operators/spool.h"
#include "exec/operators/window_calls.h"

/* Extents, frames, arguments and running totals. */
#define SKEP_WINDOW_ROW_BYTES 96

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    SkepConsumer *out;
    SkepSortSchema schema;        /* its keys are those of the partition, and then of the order */
    const uint32_t **arg_columns; /* by call */
    SkepProjector *projector;
    SkepSpool *rows;
    uint64_t affordable_rows; /* that each thread may hold at once */
    uint64_t fair_rows;       /* with more than this, one thread would keep the others waiting */
} SkepWindowRun;

/* Finds the partitions and peers of sorted rows. */
SkepWindowRows skep_window_describe(const SkepWindowRun *window, SkepBatch *sorted);
/* Emits sorted rows with the calls' values. `excerpt` is NULL if they are whole partitions. */
bool skep_window_emit(const SkepWindowRun *window, SkepThread *thread, SkepBatch *sorted,
                      const SkepWindowExcerpt *excerpt, GError **error);

/* Whether skep_window_run_large() can, and should, take a partition of so many rows. */
bool skep_window_is_large(const SkepWindowRun *window, uint64_t n_rows);
/* Computes and emits one window partition, which is all of a partition of the spool, on all threads. */
bool skep_window_run_large(const SkepWindowRun *window, SkepSpool *rows, uint32_t partition, GError **error);
