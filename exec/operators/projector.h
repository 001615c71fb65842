/* Expressions as the columns of a batch, for every operator that has some. */
#pragma once

#include "exec/operators/operator.h"

/* Evaluates expressions over the batches of `input`, on any thread. */
typedef struct SkepProjector SkepProjector;
SkepProjector *skep_projector_new(SkepExecution *execution, const SkepPlan *input, uint32_t n_exprs,
                                  const SkepExpr *const *exprs);
void skep_projector_free(SkepProjector *projector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepProjector, skep_projector_free)
/* One column per expression. Those that only name a column stay lazy. */
SkepBatch *skep_projector_apply(SkepProjector *projector, const SkepThread *thread, SkepBatch *batch,
                                GError **error);
/* The same, with every column loaded. */
SkepBatch *skep_projector_load(SkepProjector *projector, const SkepThread *thread, SkepBatch *batch,
                               GError **error);

/* Distinct expressions, gathered for a projector. */
typedef struct {
    uint32_t n_exprs;
    const SkepExpr **exprs;
    const SkepType **types;
} SkepExprSet;

/* A list that starts with a plan's outputs. */
SkepExprSet skep_expr_set_of_outputs(SkepExecution *execution, const SkepPlan *plan);
/* Returns the position of the expression, adding it if it is new. */
uint32_t skep_expr_set_add(SkepExprSet *list, SkepArena *arena, const SkepExpr *expr);

/* SKEP_NO_COLUMN if it is absent. */
uint32_t skep_column_position(uint32_t n_columns, const SkepColumnId *columns, SkepColumnId wanted);
