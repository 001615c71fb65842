/* What conditions on partition keys tell the metastore, so that it need not read every partition. */
#pragma once

#include "planner/optimizer/rewrite.h"
#include "storage/metastore/partition_search.h"

/* One for each partition key of the scan's table. A partition for which all of `conjuncts` hold passes them.
 */
const SkepKeyFilter *skep_key_filters(SkepOptimizer *optimizer, const SkepPlan *scan, SkepExprList conjuncts);
