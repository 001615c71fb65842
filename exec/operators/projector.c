/* Columns that are only named pass through; the rest come from one evaluator per thread. */
#include "exec/operators/projector.h"

struct SkepProjector {
    SkepExecution *execution;
    const SkepPlan *input;
    uint32_t n_exprs, n_computed;
    uint32_t *sources;          /* for each expression, the input column that it names, or SKEP_NO_COLUMN */
    const SkepExpr **computed;  /* the others */
    SkepEvaluator **evaluators; /* by thread, made on first use */
};

SkepProjector *skep_projector_new(SkepExecution *execution, const SkepPlan *input, uint32_t n_exprs,
                                  const SkepExpr *const *exprs) {
    SkepProjector *projector = g_new(SkepProjector, 1);
    *projector = (SkepProjector){.execution = execution,
                                 .input = input,
                                 .n_exprs = n_exprs,
                                 .sources = g_new(uint32_t, n_exprs),
                                 .computed = g_new(const SkepExpr *, n_exprs),
                                 .evaluators = g_new0(SkepEvaluator *, execution->n_threads)};
    for (uint32_t i = 0; i < n_exprs; i++) {
        projector->sources[i] = exprs[i]->kind == SKEP_EXPR_COLUMN
                                    ? skep_column_position(input->n_outputs, input->outputs, exprs[i]->column)
                                    : SKEP_NO_COLUMN;
        if (projector->sources[i] == SKEP_NO_COLUMN)
            projector->computed[projector->n_computed++] = exprs[i];
    }
    return projector;
}

void skep_projector_free(SkepProjector *projector) {
    if (!projector)
        return;
    for (uint32_t i = 0; i < projector->execution->n_threads; i++)
        skep_evaluator_free(projector->evaluators[i]);
    g_free(projector->evaluators);
    g_free(projector->computed);
    g_free(projector->sources);
    g_free(projector);
}

SkepBatch *skep_projector_apply(SkepProjector *projector, const SkepThread *thread, SkepBatch *batch,
                                GError **error) {
    SkepBatch *out = skep_batch_rearrange(batch, projector->sources, projector->n_exprs);
    if (projector->n_computed == 0)
        return out;
    const SkepPlan *input = projector->input;
    SkepEvaluator **evaluator = &projector->evaluators[thread->index];
    if (!*evaluator)
        *evaluator = skep_evaluator_new(projector->n_computed, projector->computed, input->n_outputs,
                                        input->outputs, projector->execution->environment);
    skep_evaluator_seed(*evaluator, skep_thread_seed(projector->execution, thread, input->id));
    const SkepVector **values = skep_arena_new0(batch->arena, const SkepVector *, projector->n_computed);
    if (!skep_evaluator_run(*evaluator, batch, values, error))
        return NULL;
    for (uint32_t i = 0; i < projector->n_exprs; i++)
        if (projector->sources[i] == SKEP_NO_COLUMN)
            out->columns[i] = *values++;
    return out;
}

SkepBatch *skep_projector_load(SkepProjector *projector, const SkepThread *thread, SkepBatch *batch,
                               GError **error) {
    for (uint32_t i = 0; i < projector->n_exprs; i++)
        if (projector->sources[i] != SKEP_NO_COLUMN &&
            !skep_batch_column(batch, projector->sources[i], error))
            return NULL;
    SkepBatch *out = skep_projector_apply(projector, thread, batch, error);
    return out && skep_batch_load_all(out, error) ? out : NULL;
}

uint32_t skep_column_position(uint32_t n_columns, const SkepColumnId *columns, SkepColumnId wanted) {
    for (uint32_t i = 0; i < n_columns; i++)
        if (columns[i] == wanted)
            return i;
    return SKEP_NO_COLUMN;
}

uint32_t skep_expr_set_add(SkepExprSet *list, SkepArena *arena, const SkepExpr *expr) {
    for (uint32_t i = 0; i < list->n_exprs; i++)
        if (list->exprs[i]->hash == expr->hash && skep_expr_equal(list->exprs[i], expr))
            return i;
    uint32_t n_types = list->n_exprs;
    skep_arena_append(arena, list->types, n_types, expr->type);
    skep_arena_append(arena, list->exprs, list->n_exprs, expr);
    return list->n_exprs - 1;
}

SkepExprSet skep_expr_set_of_outputs(SkepExecution *execution, const SkepPlan *plan) {
    SkepExprSet list = {0};
    for (uint32_t i = 0; i < plan->n_outputs; i++) {
        const SkepType *type = skep_plan_output_type(execution->query, plan, i);
        skep_expr_set_add(&list, execution->arena,
                          skep_expr_column(execution->arena, plan->outputs[i], type));
    }
    return list;
}
