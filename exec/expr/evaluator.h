/* Evaluates expressions over batches. An evaluator belongs to one thread: it remembers work done on
 * dictionaries, and holds the kernels' state. The planner folds constants, prunes partitions and tests
 * samples with it too. */
#pragma once

#include "common/batch.h"
#include "exec/plan/expr.h"

typedef struct SkepEvaluator SkepEvaluator;

/* `inputs` names the columns of the batches to come. Subexpressions that `exprs` share are computed once. The
 * expressions and the environment are borrowed. */
SkepEvaluator *skep_evaluator_new(uint32_t n_exprs, const SkepExpr *const *exprs, uint32_t n_inputs,
                                  const SkepColumnId *inputs, const SkepEnvironment *environment);
void skep_evaluator_free(SkepEvaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepEvaluator, skep_evaluator_free)

/* Sets what volatile functions draw from. */
void skep_evaluator_seed(SkepEvaluator *evaluator, uint64_t seed);

/* Fills `out` with one vector per expression, of any shape, valid as long as the batch and until the next
 * call. */
bool skep_evaluator_run(SkepEvaluator *evaluator, SkepBatch *batch, const SkepVector **out, GError **error);
/* The rows for which BOOLEAN expression number `index` is true, as a bitmap that the caller may change. */
uint64_t *skep_evaluator_test(SkepEvaluator *evaluator, uint32_t index, SkepBatch *batch, GError **error);

/* The value of an expression of a primitive type that uses no columns. Its bytes are put in the arena. */
bool skep_expr_evaluate(SkepArena *arena, const SkepExpr *expr, const SkepEnvironment *environment,
                        SkepValue *out, GError **error);
