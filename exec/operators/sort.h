/* The sort, for an operator that holds more rows than it can sort in memory. */
#pragma once

#include "exec/operators/sorter.h"
#include "exec/operators/spool.h"

/* Emits all the schema's columns, as `node`. Takes over `rows`, a finished spool of one partition. Only from
 * the task's own thread. */
bool skep_sort_spool(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                     SkepSpool *rows, SkepConsumer *out, GError **error);
