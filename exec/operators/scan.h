/* One pass over a table's files, for one SCAN node or for several that have the same files. */
#pragma once

#include "exec/operators/operator.h"

typedef struct {
    const SkepPlan *node;
    SkepConsumer *out;
} SkepScanRider;

bool skep_scan_for_riders(SkepExecution *execution, uint32_t n_riders, const SkepScanRider *riders,
                          GError **error);
