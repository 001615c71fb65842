/* The operators that hold no rows: VALUES, FILTER, PROJECT, EXPAND, LIMIT and UNION. */
#include "common/builder.h"
#include "exec/operators/projector.h"
#include "exec/operators/sieve.h"

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    union {
        SkepSieve **sieves;         /* by thread */
        SkepProjector **projectors; /* by projection */
        atomic_uint_fast64_t n_seen;
    };
} Stream;

static Stream stream_new(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out,
                         bool (*push)(SkepConsumer *, SkepThread *, SkepBatch *, GError **)) {
    return (Stream){.consumer = {.push = push, .node = node, .next = out}, .execution = execution};
}

static bool pass_on(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    return batch && skep_emit(((Stream *)self)->execution, self->node, self->next, thread, batch, error);
}

static bool append_cell(const SkepExecution *execution, SkepThread *thread, const SkepExpr *cell,
                        uint64_t seed, SkepBuilder *column, GError **error) {
    const SkepVector *value;
    g_autoptr(SkepEvaluator) evaluator = NULL;
    if (cell->kind == SKEP_EXPR_CONSTANT) {
        value = skep_vector_constant(thread->scratch, cell->type, &cell->value, 1);
    } else {
        evaluator = skep_evaluator_new(1, &cell, 0, NULL, execution->environment);
        skep_evaluator_seed(evaluator, seed);
        if (!skep_evaluator_run(evaluator, skep_batch_new(thread->scratch, 0, 1), &value, error))
            return false;
    }
    return skep_builder_append(column, value, thread->scratch, error);
}

static bool emit_values(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    Stream *stream = data;
    SkepExecution *execution = stream->execution;
    const SkepPlan *node = stream->consumer.node;
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func((GDestroyNotify)skep_builder_free);
    SkepBatch *all = skep_batch_new(thread->scratch, node->n_outputs, node->values.n_rows);
    uint64_t seed = skep_thread_seed(execution, thread, node->id);
    for (uint32_t c = 0; c < node->n_outputs; c++) {
        SkepBuilder *column =
            skep_builder_new(skep_plan_output_type(execution->query, node, c), &execution->budget);
        g_ptr_array_add(columns, column);
        for (size_t row = 0; row < node->values.n_rows; row++) {
            SkepArenaMark mark = skep_arena_mark(thread->scratch);
            if (!append_cell(execution, thread, node->values.cells[row * node->n_outputs + c], seed++, column,
                             error))
                return false;
            skep_arena_release(thread->scratch, mark);
        }
        all->columns[c] = skep_builder_vector(column);
    }
    return skep_emit_rows(execution, node, stream->consumer.next, thread, all, NULL, error);
}

bool skep_run_values(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    Stream stream = stream_new(execution, node, out, NULL);
    return skep_run_morsels(execution, node, out, execution->task->index == 0, emit_values, &stream, error);
}

static bool push_filter(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    Stream *stream = (Stream *)self;
    const SkepPlan *input = self->node->children[0];
    SkepSieve **sieve = &stream->sieves[thread->index];
    if (!*sieve)
        *sieve = skep_sieve_new(stream->execution, &self->node->filter, input->n_outputs, input->outputs);
    return pass_on(self, thread, skep_sieve_apply(*sieve, thread, batch, error), error);
}

bool skep_run_filter(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    Stream stream = stream_new(execution, node, out, push_filter);
    stream.sieves = skep_arena_new0(execution->arena, SkepSieve *, execution->n_threads);
    bool ok = skep_run(execution, node->children[0], &stream.consumer, error);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        skep_sieve_free(stream.sieves[i]);
    return ok;
}

static uint32_t count_projections(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_EXPAND ? node->expand.n_projections : 1;
}

static bool push_projections(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    for (uint32_t i = 0; i < count_projections(self->node); i++)
        if (!pass_on(self, thread,
                     skep_projector_apply(((Stream *)self)->projectors[i], thread, batch, error), error))
            return false;
    return true;
}

static bool run_projections(SkepExecution *execution, const SkepPlan *node, const SkepExpr **exprs,
                            SkepConsumer *out, GError **error) {
    uint32_t n_projections = count_projections(node);
    Stream stream = stream_new(execution, node, out, push_projections);
    stream.projectors = skep_arena_new0(execution->arena, SkepProjector *, n_projections);
    for (size_t i = 0; i < n_projections; i++)
        stream.projectors[i] = skep_projector_new(execution, node->children[0], node->n_outputs,
                                                  node->n_outputs ? exprs + i * node->n_outputs : NULL);
    bool ok = skep_run(execution, node->children[0], &stream.consumer, error);
    for (uint32_t i = 0; i < n_projections; i++)
        skep_projector_free(stream.projectors[i]);
    return ok;
}

bool skep_run_project(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    return run_projections(execution, node, node->project.exprs, out, error);
}

bool skep_run_expand(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    return run_projections(execution, node, node->expand.exprs, out, error);
}

static bool push_limit(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    uint64_t offset = self->node->limit.offset,
             end = offset + MIN(self->node->limit.count, UINT64_MAX - offset);
    uint64_t start = atomic_fetch_add(&((Stream *)self)->n_seen, batch->n_rows);
    uint64_t first = MAX(start, offset), last = MIN(start + batch->n_rows, end);
    if (first < last &&
        !pass_on(self, thread,
                 last - first < batch->n_rows ? skep_batch_slice(batch, first - start, last - first) : batch,
                 error))
        return false;
    if (last == end)
        self->satisfied = true;
    return true;
}

static bool is_sorted(const SkepPlan *node) {
    while (node->kind == SKEP_PLAN_FILTER || node->kind == SKEP_PLAN_PROJECT ||
           node->kind == SKEP_PLAN_LIMIT || node->kind == SKEP_PLAN_EXCHANGE)
        node = node->children[0];
    return node->kind == SKEP_PLAN_SORT;
}

bool skep_run_limit(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    Stream stream = stream_new(execution, node, out, push_limit);
    /* Pages of an unsorted table must not overlap either. */
    stream.consumer.needs_order = is_sorted(node) || node->limit.offset > 0;
    stream.consumer.may_stop = true;
    stream.consumer.satisfied = node->limit.count == 0;
    return skep_run(execution, node->children[0], &stream.consumer, error);
}
