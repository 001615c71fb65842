/* What the passes share: walking and building plans, and questions about expressions.
 *
 * A query is a set of trees: the root's, and one under each SHARED node. A walk stops at a REFERENCE. A
 * rewrite of a node returns one that has at least its columns, in any order; the walkers restore the order
 * where a parent depends on it. */
#pragma once

#include "planner/optimizer/optimizer.h"

typedef struct {
    SkepQuery *query;
    SkepArena *arena;
    const SkepOptimizerContext *context;
    const char *const *disabled_passes;
    GPtrArray *profiles;                /* by column id; see estimate.h */
    struct SkepViewMatch *view_matches; /* see use_views.c */
} SkepOptimizer;

/* Lists */

typedef struct {
    uint32_t n;
    const SkepExpr **items;
} SkepExprList;

typedef struct {
    uint32_t n;
    SkepPlan **items;
} SkepPlanList;

void skep_exprs_add(SkepOptimizer *optimizer, SkepExprList *list, const SkepExpr *expr);
/* Adds the operands of `expr` if it is of `kind` (AND or OR), at any depth, and otherwise itself. */
void skep_exprs_add_operands(SkepOptimizer *optimizer, SkepExprList *list, SkepExprKind kind,
                             const SkepExpr *expr);
/* Keeps the first of equal expressions. */
void skep_exprs_drop_repeats(SkepExprList *list);

/* Finds columns in a list of them in constant time. */
typedef struct {
    const SkepColumnId *columns;
    uint32_t mask;
    uint32_t *slots; /* a position plus one */
} SkepColumnIndex;

SkepColumnIndex skep_index_outputs(SkepOptimizer *optimizer, const SkepPlan *node);
/* Both give SKEP_NO_COLUMN for a column that is not there. */
uint32_t skep_index_find(const SkepColumnIndex *index, SkepColumnId column);
uint32_t skep_output_position(const SkepPlan *node, SkepColumnId column);

/* Expressions */

/* Whether it must run on no rows but those that the query gives it, and once on each. */
static inline bool skep_expr_is_pinned(const SkepExpr *expr) {
    return expr->flags & (SKEP_FN_VOLATILE | SKEP_FN_MAY_FAIL);
}

typedef enum { SKEP_USES_NONE, SKEP_USES_INSIDE, SKEP_USES_OUTSIDE, SKEP_USES_BOTH } SkepColumnUse;

/* Whether its columns are in the index. */
SkepColumnUse skep_expr_uses(const SkepExpr *expr, const SkepColumnIndex *index);
static inline bool skep_expr_is_column(const SkepExpr *expr, SkepColumnId column) {
    return expr->kind == SKEP_EXPR_COLUMN && expr->column == column;
}

/* What EXPLAIN calls a new column that holds it. */
static inline const char *skep_expr_name(const SkepQuery *query, const SkepExpr *expr) {
    return expr->kind == SKEP_EXPR_COLUMN ? query->columns[expr->column].name : "_value";
}

/* Sets flags[id] for each of its columns. */
void skep_expr_flag_columns(const SkepExpr *expr, bool *flags);
/* Whether it has at most so many nodes, found in no more steps than that. */
bool skep_expr_fits(const SkepExpr *expr, size_t max_nodes);
/* Whether it is certainly NULL, or certainly not TRUE, when all the columns of the index are NULL. */
bool skep_expr_is_strict(const SkepExpr *expr, const SkepColumnIndex *nulls);
bool skep_expr_rejects_nulls(const SkepExpr *expr, const SkepColumnIndex *nulls);
/* Replaces column i of the index by definitions[i]. NULL if it needs a definition that is NULL. */
const SkepExpr *skep_expr_inline(SkepOptimizer *optimizer, const SkepExpr *expr, const SkepColumnIndex *index,
                                 const SkepExpr *const *definitions);
const SkepExpr *skep_expr_logic(SkepOptimizer *optimizer, SkepExprKind and_or, SkepExprList operands);

/* Nodes */

/* Calls `visit` with the address of each expression of one node. */
void skep_node_visit_exprs(SkepPlan *node, void (*visit)(const SkepExpr **slot, void *data), void *data);
void skep_node_flag_columns(SkepPlan *node, bool *flags);
bool skep_node_is_pinned(SkepPlan *node);
bool skep_node_has_outputs(const SkepPlan *node, uint32_t n_outputs, const SkepColumnId *outputs);
/* Whether it is a PROJECT, EXPAND, AGGREGATE, WINDOW, GENERATE or UNION. */
bool skep_node_defines_outputs(const SkepPlan *node);
/* Each output of such a node, or of a REFERENCE, in terms of one child's columns. Testing a definition below
 * the node is like testing the output above it; NULL where there is no such. */
const SkepExpr **skep_node_definitions(SkepOptimizer *optimizer, const SkepPlan *node, uint32_t child);
/* How many outputs a WINDOW or GENERATE has after its child's; and the refreshing of such a node. */
uint32_t skep_node_added_columns(const SkepPlan *node);
void skep_node_refresh_added(SkepArena *arena, SkepPlan *node);
/* After its children have changed: a node that passes columns on gets all that they offer. */
void skep_node_refresh_outputs(SkepOptimizer *optimizer, SkepPlan *node);

/* How many rows of its child a LIMIT reads. */
static inline uint64_t skep_limit_reach(const SkepPlan *node) {
    return node->limit.offset + MIN(node->limit.count, SKEP_NO_LIMIT - node->limit.offset);
}

/* Its outputs as expressions, in a list that cannot grow. */
SkepExprList skep_columns_of(SkepOptimizer *optimizer, const SkepPlan *node);
/* A node with a new column for each of the expressions, and its other fields zero. */
SkepPlan *skep_node_like(SkepOptimizer *optimizer, SkepPlanKind kind, SkepPlanList children,
                         SkepExprList exprs);
/* `exprs` is kept, not copied. */
SkepPlan *skep_project_new(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                           const SkepColumnId *outputs, const SkepExpr **exprs);
/* Exactly these columns of `child`: itself, or a selection, which is a PROJECT that only passes columns on.
 */
SkepPlan *skep_select(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                      const SkepColumnId *outputs);
SkepPlan *skep_select_flagged(SkepOptimizer *optimizer, SkepPlan *child, const bool *flags);
SkepPlan *skep_skip_selections(SkepPlan *node);
/* Extends `*node` by a new column that holds `expr`, and returns that column. */
const SkepExpr *skep_compute_below(SkepOptimizer *optimizer, SkepPlan **node, const SkepExpr *expr);
/* The columns of `child`, and then `outputs` with the values `exprs`. */
SkepPlan *skep_extend(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                      const SkepColumnId *outputs, const SkepExpr *const *exprs);
/* `child` itself if there are no conjuncts. */
SkepPlan *skep_filter_new(SkepOptimizer *optimizer, SkepPlan *child, SkepExprList conjuncts);
/* With a new column for each of a SHARED node's. */
SkepPlan *skep_reference_new(SkepOptimizer *optimizer, SkepPlan *shared);
/* No rows, with the columns of `node`. */
SkepPlan *skep_empty_new(SkepOptimizer *optimizer, const SkepPlan *node);

/* Walks */

typedef SkepPlan *(*SkepRewrite)(SkepOptimizer *optimizer, SkepPlan *node, void *data);

/* The nodes of one kind in all trees, each after those below it. */
SkepPlanList skep_nodes_of_kind(SkepOptimizer *optimizer, SkepPlanKind kind);

/* Returns `node`. */
SkepPlan *skep_rewrite_children(SkepOptimizer *optimizer, SkepPlan *node, SkepRewrite rewrite, void *data);
/* Rewrites the root of each tree, a SHARED one before those that refer to it. */
void skep_rewrite_trees(SkepOptimizer *optimizer, SkepRewrite rewrite, void *data);
/* Rewrites every node, after its children. */
void skep_rewrite_nodes(SkepOptimizer *optimizer, SkepRewrite rewrite, void *data);
