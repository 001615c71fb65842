/* Keeps a hot key from loading one task of a shuffle join. */
#pragma once

#include "exec/operators/operator.h"

/* The join whose input an exchange is, if it is a HASH exchange; else NULL. */
const SkepPlan *skep_exchange_join(SkepExecution *execution, const SkepPlan *exchange);

/* What one task reads of a HASH exchange: of each partition, the batches whose first row is in [first, end).
 */
typedef struct {
    uint64_t first, end;
} SkepStretch;

/* One for each partition. */
const SkepStretch *skep_balance_stage(SkepExecution *execution, const SkepStageOutput *stage, GError **error);
