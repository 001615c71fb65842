/* The two messages that frame a task: the order, which holds all that the task needs, and the report. */
#pragma once

#include "exec/operators/task.h"
#include "exec/worker/channel.h"

typedef struct {
    SkepTask task; /* the fields from `root` to `environment` */
    SkepIsa isa_cap;
    bool use_cache;
    size_t cache_room_bytes;
    bool samples; /* do not run the root, a SCAN, but sample it: see exec/worker/sampler.h */
} SkepOrder;

/* A worker keeps the query of its last order. The caller adds a "query" to replace it. A Spark executor
 * appends the members that depend on the place (spark/Task.java), and of two with one name the later counts.
 */
json_t *skep_order_to_json(const SkepOrder *order);
/* `nodes` are the query's, by id. The caller unreferences the environment's time zone. */
SkepOrder *skep_order_from_json(SkepArena *arena, const json_t *json, const SkepQuery *query,
                                const SkepPlan *const *nodes);

/* A report says how the task ended, and what each node did. To it the worker adds its use of the cache
 * ("used" segments, "refused" bytes) and any "sample". An executor knows a report by its "counts", and a
 * failure by its "message". */
json_t *skep_report_to_json(const SkepTask *task, const GError *error);
/* Fails with the report's error, if it has one. */
bool skep_report_check(const json_t *report, GError **error);
/* Adds its counts to the profile. */
void skep_report_add(const json_t *report, SkepNodeProfile *profile, size_t *peak_memory_bytes);
