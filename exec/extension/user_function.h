/* One call of a user's function, dressed as a built-in one so that plans and operators need not know. The
 * server makes it and never runs it; a worker reads it from the plan. */
#pragma once

#include "exec/extension/language.h"
#include "exec/functions/aggregate.h"

/* What `scalar` gives. The server learns about a function by running a plan that calls it so. */
typedef enum {
    SKEP_USER_RUN,     /* its value; for an aggregate, that over no rows */
    SKEP_USER_INSPECT, /* its manual, as a text for exec/extension/answer.h */
    SKEP_USER_RESOLVE, /* its signature, likewise */
} SkepUserPurpose;

typedef struct SkepUserFunction {
    SkepUserPurpose purpose;
    SkepUserCall call; /* its resources are paths of storage/fs, and it has no environment */
    SkepUserSignature signature;
    SkepUserCall local; /* the call as its language gets it, once prepared */

    SkepFunction scalar;
    /* Takes one STRUCT of the arguments, or any value if there are none. Where that is NULL there is no row:
     * plans pad an aggregate's input with NULLs, which a user's function might count. */
    SkepAggregateFunction aggregate;
    SkepTableFunction table;
} SkepUserFunction;

/* Borrows what `call` and `signature` point to. */
SkepUserFunction *skep_user_function_new(SkepArena *arena, SkepUserPurpose purpose, const SkepUserCall *call,
                                         const SkepUserSignature *signature);

/* For SkepResource. A file that has only just changed gets a version of the statement's own. */
const char *skep_resource_version(const SkepFileStatus *file, const SkepEnvironment *environment,
                                  SkepArena *arena);

/* In a worker, before each task: copies remote resources to `folder`, and fails if one has changed since it
 * was bound. */
bool skep_user_function_prepare(SkepUserFunction *function, const SkepEnvironment *environment,
                                const char *folder, SkepArena *arena, GError **error);
