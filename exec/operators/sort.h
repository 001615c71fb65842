/* The sort, for an operator that holds more rows than it can sort in memory. */
#pragma once

#include "exec/operators/sorter.h"
#include "exec/operators/spool.h"

/* Emits all the schema's columns, as `node`. Takes over `rows`, a finished spool of one partition. Only from
 * the task's own thread. */
bool skep_sort_spool(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                     SkepSpool *rows, SkepConsumer *out, GError **error);

/* Drains a partition of a finished spool into a new one, whose partitions follow each other in the schema's
 * order. An odd one holds the rows of one key, however many. An even one holds all the rows of each of its
 * keys, and about one in `n_wanted` of the whole, or fewer. Only from the task's own thread. */
SkepSpool *skep_cut_ranges(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                           SkepSpool *rows, uint32_t partition, uint64_t n_wanted, GError **error);
