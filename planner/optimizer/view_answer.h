/* Answering a block of a query from the rows of a materialized view. README.md has the rules. */
#pragma once

#include "planner/optimizer/select_block.h"

typedef struct {
    SkepPlan *plan;
    const SkepExpr **outputs; /* the block's, over the plan's columns */
    bool *is_replaced;        /* for each relation of the query; the plan holds the others */
    uint32_t n_columns_used;  /* of the view's */
    bool adds_tight_sums;     /* it is then right only if none of those is NULL */
} SkepViewAnswer;

/* `rows` gives the view's columns. If it is a scan, it gets a condition. The view's block may be of another
 * query, and if it has the same relations, so may the query's. With `has_parts`, `rows` may hold several rows
 * for one of the view's groups. */
bool skep_answer_from_view(SkepOptimizer *optimizer, const SkepSelectBlock *query,
                           const SkepSelectBlock *view, SkepPlan *rows, bool has_parts, SkepViewAnswer *out);
