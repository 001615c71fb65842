/* What may be assumed of how a scan's rows lie in its files; see storage/table/buckets.h. */
#pragma once

#include "planner/optimizer/rewrite.h"

/* Whether a value is read from such files as it was written. A CSV table reads a NULL as an empty string. */
bool skep_layout_keeps_values(const SkepLayout *layout);

/* The seal of the partition's bucket files, or NULL if they are of no use. */
const char *skep_partition_bucket_seal(SkepOptimizer *optimizer, const SkepScan *scan, uint32_t partition);

/* The scan's column for a field of its table, by name; NULL if it does not give that. */
const SkepExpr *skep_scan_column(SkepOptimizer *optimizer, const SkepPlan *scan, const char *name);

/* Far above real use. A table that declares more is read as if it had none. */
#define SKEP_MAX_USED_BUCKETS (1 << 20)

/* The most groups into which the buckets of both counts fall alike: their greatest common divisor. */
uint32_t skep_common_buckets(uint32_t a, uint32_t b);
