/* Builds AGGREGATE nodes, for the passes that make several out of one. */
#pragma once

#include "planner/optimizer/rewrite.h"

/* Initialise it as {optimizer}. */
typedef struct {
    SkepOptimizer *optimizer;
    SkepExprList keys, key_columns, call_columns;
    uint32_t n_calls;
    SkepAggregateCall *calls;
} SkepAggregation;

/* Each returns the output column. Equal calls share one. */
const SkepExpr *skep_aggregation_add_key(SkepAggregation *aggregation, const SkepExpr *key,
                                         SkepColumnId output);
const SkepExpr *skep_aggregation_add_new_key(SkepAggregation *aggregation, const SkepExpr *key);
const SkepExpr *skep_aggregation_add_call(SkepAggregation *aggregation, SkepAggregateCall call);
/* A call of a function by name, on an argument of a type that it takes, or on NULL for count(*). */
SkepAggregateCall skep_aggregate_call(SkepOptimizer *optimizer, const char *name, const SkepExpr *arg);
bool skep_call_is(const SkepAggregateCall *call, const char *name);

/* A sum of DECIMALs whose type could not be made wide enough. It is NULL if it overflows, and adding it to
 * others would take that for a group without values. */
bool skep_is_tight_sum(const SkepAggregateCall *call);
/* Whether its result over a group follows from its results over the parts of the group. */
bool skep_call_rolls_up(const SkepAggregateCall *call);
/* The result of `call`, from function `name` over `part`, which holds its results for the parts of a group.
 */
const SkepExpr *skep_aggregation_combine(SkepAggregation *aggregation, const SkepAggregateCall *call,
                                         const char *name, const SkepExpr *part);
const SkepExpr *skep_aggregation_roll_up(SkepAggregation *aggregation, const SkepAggregateCall *call,
                                         const SkepExpr *part);

SkepPlan *skep_aggregation_finish(SkepAggregation *aggregation, SkepPlan *child);
/* The same, as a stand-in for `original`, whose key columns it has and whose calls give `results`. */
SkepPlan *skep_aggregation_replace(SkepAggregation *aggregation, SkepPlan *child, const SkepPlan *original,
                                   const SkepExpr *const *results);

/* COALESCE(count, fallback) */
const SkepExpr *skep_count_or(SkepOptimizer *optimizer, const SkepExpr *count, int64_t fallback);
