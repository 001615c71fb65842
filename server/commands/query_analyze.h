/* ANALYZE TABLE ... COMPUTE STATISTICS, as ordinary aggregate queries whose answers go to the metastore. */
#pragma once

#include "server/commands/query_run.h"

typedef struct SkepAnalysis SkepAnalysis;

/* It lives in the context's arena. */
SkepAnalysis *skep_analysis_bind(const SkepRunner *runner, const SkepStatement *statement, GError **error);
/* The query that counts rows, for EXPLAIN. */
SkepQuery *skep_analysis_query(const SkepAnalysis *analysis);
bool skep_analysis_execute(const SkepRunner *runner, SkepAnalysis *analysis, GError **error);
