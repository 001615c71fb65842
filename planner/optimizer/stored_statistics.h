/* What the metastore knows of the partitions that a scan reads. */
#pragma once

#include "planner/optimizer/rewrite.h"
#include "storage/metastore/summary.h"

typedef struct {
    double n_rows, n_bytes; /* of the rows that the summaries describe; not above 0 if unknown */
    SkepSummary *summaries; /* by field; NULL if none was wanted */
} SkepStoredStatistics;

/* `wanted` flags the fields whose summaries are needed, and is NULL if nothing depends on estimates. */
bool skep_stored_statistics(SkepOptimizer *optimizer, const SkepScan *scan, const bool *wanted,
                            SkepStoredStatistics *out, GError **error);
