/* What an operation handle names: a statement from compiling to its last fetch, or a metadata call's rows.
 *
 *     new -> compile -> execute -> FINISHED | FAILED | CANCELLED | TIMED_OUT
 *
 * It is RUNNING until it ends, and it ends once. Only the statement's own outcome ends it: one that takes
 * effect although it was cancelled is FINISHED, so the state never lies about a write.
 * Safe from any thread; references are counted. */
#pragma once

#include "server/history.h"
#include "server/result.h"
#include "server/threads.h"
#include "thrift/row_set.h"

typedef struct SkepOperation SkepOperation;

/* Takes the request. Its time starts now; a timeout needs the main loop. `timeout_seconds` is the client's,
 * and 0 for none. */
SkepOperation *skep_operation_new(SkepRequest *request, int64_t timeout_seconds);
/* One that has finished already. Takes both. */
SkepOperation *skep_operation_new_finished(SkepRequest *request, SkepResult *result);
SkepOperation *skep_operation_ref(SkepOperation *operation);
void skep_operation_unref(SkepOperation *operation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepOperation, skep_operation_unref)

/* Compiles, and executes. If `background` is given and the statement may block, it executes on a thread
 * there; and whether it may or not, a failure to execute is left for skep_operation_status() to tell. */
bool skep_operation_run(SkepOperation *operation, SkepThreads *background, GError **error);
/* Returns at once. `reason`, a constant, completes "The statement was cancelled". */
void skep_operation_cancel(SkepOperation *operation, const char *reason);

typedef struct {
    HsOperationState state;
    const GError *error; /* in Hive's words; set if it has ended in any state but FINISHED */
    int64_t end_micros;  /* since 1970; 0 while it runs */
    int64_t n_rows;      /* that it has written or returns, once it has finished; otherwise -1 */
} SkepOperationStatus;

SkepOutcome skep_operation_outcome(HsOperationState state);

#define SKEP_WAIT_FOREVER INT32_MAX
/* Waits that long for it to end. */
SkepOperationStatus skep_operation_status(SkepOperation *operation, int64_t wait_millis);
const SkepRequest *skep_operation_request(const SkepOperation *operation);
/* NULL if it has no result set. Read only the columns. */
const SkepResult *skep_operation_result(const SkepOperation *operation);

/* The next rows, once it has ended; none only at the end of the result. It may start on those after them
 * in the `background`. */
SkepRowSet *skep_operation_fetch(SkepOperation *operation, bool rewind, size_t max_rows,
                                 SkepThreads *background, GError **error);
/* Like skep_result_next(), from row number `start_row`. Fails unless it has finished, with a result set. */
SkepBatch *skep_operation_read(SkepOperation *operation, uint64_t start_row, uint64_t max_rows,
                               SkepArena *arena, GError **error);
/* The next lines of the log, without waiting. */
SkepRowSet *skep_operation_fetch_log(SkepOperation *operation, bool rewind, size_t max_rows);

/* Rewords an error of `phase`, "compiling" or "processing", as HiveServer2 would: clients match its text. */
void skep_reword_error(GError *error, const char *phase);
