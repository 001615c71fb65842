/* INSERT and CREATE TABLE AS: a query under a file sink, whose files are then committed. */
#pragma once

#include "server/commands/query_run.h"
#include "storage/table/write.h"

typedef struct {
    SkepQuery *query;
    SkepWriteTarget target;
    bool if_not_exists; /* do nothing if the target partition exists */
} SkepWritePlan;

bool skep_write_plan_bind(const SkepRunner *runner, const SkepStatement *statement, SkepWritePlan *plan,
                          GError **error);
/* Locks the target, and points the sink at a staging folder. Comes before optimizing, which lists the inputs.
 */
SkepWrite *skep_write_plan_begin(const SkepRunner *runner, const SkepWritePlan *plan, GError **error);
bool skep_write_plan_execute(const SkepRunner *runner, const SkepWritePlan *plan, GError **error);
