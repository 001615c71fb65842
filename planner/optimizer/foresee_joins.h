/* Dynamic partition pruning before the listing. A join filter spares a scan the partitions that it rules out,
 * but only after they have all been read from the metastore and listed. Where a table of many partitions is
 * joined by its key to a small, filtered one, a worker reads the small one first. */
#pragma once

#include "planner/optimizer/rewrite.h"

typedef struct {
    const SkepPlan *source; /* the small table's scan */
    const SkepScan *read;   /* the same, with the files that were read ahead */
} SkepForesight;

typedef struct {
    SkepExprList
        *conjuncts; /* by node id: what a scan's partition keys must pass, for its rows to be joined */
    uint32_t n_sources;
    SkepForesight *sources;
} SkepForeseen;

SkepForeseen skep_foresee_joins(SkepOptimizer *optimizer);
/* Once the scans are listed: whether the small tables still have the files that were read. */
bool skep_foreseen_holds(const SkepForeseen *foreseen);
