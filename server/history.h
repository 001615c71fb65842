/* The statements that are running and the latest that have ended, of all clients, for the console. A record
 * holds copies, so it keeps no session, result or plan alive. Safe from any thread. */
#pragma once

#include "planner/explain.h"
#include "server/request.h"

typedef struct SkepHistory SkepHistory;
struct SkepOperation;

typedef enum {
    SKEP_OUTCOME_FINISHED,
    SKEP_OUTCOME_FAILED,
    SKEP_OUTCOME_CANCELLED,
    SKEP_OUTCOME_TIMED_OUT,
    SKEP_OUTCOME_RUNNING, /* none yet */
} SkepOutcome;

const char *skep_outcome_name(SkepOutcome outcome);

#define SKEP_MAX_RECORDED_PLANS 8

/* Its references are counted. */
typedef struct SkepRecord {
    const char *query_id, *user, *address, *database;
    const char *text; /* its start, with secrets masked as in the audit log */
    bool is_cut, has_secret;
    int64_t start_micros; /* since 1970 */

    GMutex lock; /* guards the next group */
    SkepOutcome outcome;
    struct SkepOperation *operation; /* until it ends */
    int64_t elapsed_micros;          /* once it has */
    int64_t n_rows;                  /* returned or written; -1 for neither */
    char *error;                     /* NULL if it could quote a secret */
    uint32_t n_plans;
    SkepOutline *plans[SKEP_MAX_RECORDED_PLANS];
    size_t peak_memory_bytes;

    GList link; /* the history's own */
    size_t n_bytes;
} SkepRecord;

void skep_record_unref(SkepRecord *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepRecord, skep_record_unref)

SkepHistory *skep_history_new(int64_t max_ended);
/* No statement may be running. */
void skep_history_free(SkepHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepHistory, skep_history_free)

/* These four do nothing on a server without a history. The first sets `request->record`, which lasts until
 * the last is called; the operation must last as long. */
void skep_history_begin(SkepRequest *request, struct SkepOperation *operation);
/* For a query that is about to run. Gives NULL if the plan is not kept. */
SkepOutline *skep_history_add_plan(SkepRequest *request, const SkepQuery *query);
void skep_history_add_counts(SkepRequest *request, SkepOutline *plan, const SkepNodeProfile *profile,
                             size_t peak_memory_bytes);
void skep_history_end(SkepRequest *request, SkepOutcome outcome, const GError *error, int64_t n_rows);

/* The records of `user`, or with NULL of all: the running ones and then the rest, each newest first. */
GPtrArray *skep_history_list(SkepHistory *history, const char *user);

#define SKEP_N_DURATION_BOUNDS 8
extern const double skep_duration_bounds[SKEP_N_DURATION_BOUNDS]; /* in seconds */

/* Since the server started. */
typedef struct {
    int64_t start_micros;
    uint64_t by_outcome[SKEP_OUTCOME_RUNNING + 1];
    uint64_t within_bound[SKEP_N_DURATION_BOUNDS]; /* those that took no longer */
    double total_seconds;
} SkepTally;

SkepTally skep_history_tally(SkepHistory *history);
