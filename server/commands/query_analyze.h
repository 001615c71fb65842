/* ANALYZE TABLE ... COMPUTE STATISTICS, as an ordinary aggregate query whose answers go to the metastore. */
#pragma once

#include "server/commands/query_run.h"
#include "server/result.h"
#include "storage/metastore/catalog.h"

typedef struct SkepAnalysis SkepAnalysis;

/* It lives in the context's arena. */
SkepAnalysis *skep_analysis_bind(const SkepRunner *runner, const SkepStatement *statement, GError **error);
/* Its query, for EXPLAIN. */
SkepQuery *skep_analysis_query(const SkepAnalysis *analysis);
bool skep_analysis_execute(const SkepRunner *runner, SkepAnalysis *analysis, GError **error);

/* What DESCRIBE FORMATTED shows of one field, for a partition or, with NULL, for the table. */
SkepResult *skep_describe_column_statistics(SkepCatalog *catalog, const SkepTable *table,
                                            const SkepPartition *partition, uint32_t field, SkepArena *arena,
                                            GError **error);
