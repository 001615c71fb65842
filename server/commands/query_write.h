/* INSERT and CREATE TABLE AS: a query under a file sink for each target, whose files are then committed. */
#pragma once

#include "server/commands/query_run.h"
#include "storage/table/write.h"

typedef struct SkepWritePlan SkepWritePlan;

/* It lives in the context's arena. */
SkepWritePlan *skep_write_plan_bind(const SkepRunner *runner, const SkepStatement *statement, GError **error);
/* The same for a build, of the rows of the query's root. It may write any number of partitions. */
SkepWritePlan *skep_write_plan_of_build(const SkepRunner *runner, SkepQuery *query, SkepWriteTarget target,
                                        GError **error);
/* Its root is the sink, or a UNION of the sinks. */
SkepQuery *skep_write_plan_query(const SkepWritePlan *plan);
bool skep_write_plan_execute(const SkepRunner *runner, SkepWritePlan *plan, GError **error);

/* For running it without a commit. Beginning locks the targets and points the sinks at staging folders, and
 * comes before optimizing, which lists the inputs. Ending, which must follow even a failure, drops what was
 * staged. */
bool skep_write_plan_begin(const SkepRunner *runner, SkepWritePlan *plan, GError **error);
void skep_write_plan_end(SkepWritePlan *plan);
