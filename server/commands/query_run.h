/* What the commands of query.h share: optimizing and running a bound query under a request's settings. */
#pragma once

#include "exec/dispatch/dispatcher.h"
#include "planner/binder/binder.h"
#include "server/request.h"

typedef struct {
    SkepRequest *request;
    SkepBindContext *context;
    const struct SkepAcidTxn *own; /* of a write that has begun; may be NULL */
    bool explains, profiles;
    bool is_ready_made; /* the plan names its files: it is not optimized, and runs as one task, uncached */
    bool may_reuse;     /* its rows may come from the result cache, and go there */
    GString *timings;   /* of the optimizer's passes; may be NULL */
} SkepRunner;

bool skep_runner_optimize(const SkepRunner *runner, SkepQuery *query, GError **error);
SkepRunResult *skep_runner_run(const SkepRunner *runner, const SkepQuery *query, GError **error);

/* Calls `visit` with each row of a result of primitive columns. The values last only for the call. */
typedef void (*SkepRowVisitor)(const SkepValue *row, void *data);
bool skep_run_result_visit(const SkepRunResult *result, SkepRowVisitor visit, void *data, GError **error);
/* Runs a ready-made query on the request's behalf, and visits its rows. */
bool skep_request_fetch(SkepRequest *request, const SkepQuery *query, SkepRowVisitor visit, void *data,
                        GError **error);

/* The settings that users' scripts and functions see: those that are set, but for secrets. */
SkepProperties skep_settings_for_code(const SkepConf *conf, SkepArena *arena);
