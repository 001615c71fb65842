/* A part of a plan in the form in which queries and materialized views are compared: relations, conjuncts,
 * perhaps a grouping, and outputs. The order of its joins, its aliases and its projections are gone. */
#pragma once

#include "exec/cache/identity.h"
#include "planner/optimizer/rewrite.h"

/* A scan, or any other subtree that is not inner joins, filters and projections. Two that have the same
 * digest give the same rows, in the columns that have the same digests. A scan's leaves out its condition. */
typedef struct {
    SkepPlan *node;
    bool has_digest;
    SkepDigest digest;
    SkepDigest *columns; /* by output */
} SkepBlockRelation;

/* Expressions are over the columns of the relations and the results of the calls. None is pinned. */
typedef struct {
    uint32_t n_relations;
    SkepBlockRelation *relations;
    SkepExprList conjuncts; /* with those of its scans */
    bool is_grouped;
    SkepPlan *aggregate;
    SkepExprList keys, results; /* the latter has the column of each call */
    SkepAggregateCall *calls;
    SkepExprList having;
    SkepExprList outputs; /* one for each of the node's */
} SkepSelectBlock;

typedef enum {
    SKEP_BLOCK_GROUPED = 1 << 0,   /* down through an aggregate, which is otherwise a relation */
    SKEP_BLOCK_UNORDERED = 1 << 1, /* through sorts too, for the order of its rows does not matter */
} SkepBlockFlags;

/* NULL if it is to be grouped and is not, or if its expressions would grow too large. */
const SkepSelectBlock *skep_select_block(SkepOptimizer *optimizer, SkepPlan *node, SkepBlockFlags flags);

/* Of a subtree's rows and columns, the same in any process. False if it has a node that is not compared. */
bool skep_digest_rows(SkepPlan *node, SkepDigest *out);
