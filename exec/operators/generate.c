/* GENERATE: a table function's rows, each beside the row that it came from. The input's columns stay lazy. */
#include "common/codec.h"
#include "exec/functions/table_function.h"
#include "exec/operators/projector.h"

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    SkepProjector *arguments;
    const SkepType **arg_types, *result_type;
    void **states;         /* by thread */
    SkepBuffer *last_rows; /* by thread, encoded; only if the function drains */
    bool has_run;
} Generate;

/* Adds a row of NULLs for each input row from `*first` on that made none, and moves that past the rows that
 * it has judged. */
static void pad(const SkepCall *call, SkepGenerated *made, uint32_t *first) {
    SkepArena *arena = call->arena;
    size_t most = (size_t)made->n_rows + call->n_rows;
    uint32_t *sources = skep_arena_array(arena, uint32_t, most),
             *rows = skep_arena_array(arena, uint32_t, most), n_rows = 0;
    uint64_t *valid = skep_bits_new(arena, most, true);
    uint32_t end = !made->has_more ? call->n_rows
                   : made->n_rows  ? made->sources[made->n_rows - 1] + 1
                                   : *first;
    /* The row before the first has made some already, and may go on. */
    for (uint32_t source = *first - (*first > 0), i = 0; source < end; source++) {
        if (source >= *first && (i == made->n_rows || made->sources[i] != source)) {
            skep_bit_clear(valid, n_rows);
            sources[n_rows] = source;
            rows[n_rows++] = 0;
        }
        for (; i < made->n_rows && made->sources[i] == source; i++) {
            sources[n_rows] = source;
            rows[n_rows++] = i;
        }
    }
    *first = end;
    if (n_rows == made->n_rows)
        return;
    const SkepType *type = call->result_type;
    const SkepVector **columns = skep_arena_new0(arena, const SkepVector *, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++)
        columns[i] =
            made->n_rows == 0
                ? skep_vector_nulls(arena, type->children[i], n_rows)
                : skep_vector_mask(
                      arena, skep_vector_take(arena, made->columns[i], &(SkepSelection){rows, n_rows, NULL}),
                      valid);
    *made = (SkepGenerated){n_rows, sources, columns, made->has_more};
}

static SkepCall call_of(Generate *generate, uint32_t state, SkepArena *arena) {
    const SkepGenerate *plan = &generate->consumer.node->generate;
    return (SkepCall){.n_args = plan->n_args,
                      .arg_types = generate->arg_types,
                      .result_type = generate->result_type,
                      .arena = arena,
                      .environment = generate->execution->environment,
                      .state = &generate->states[state],
                      .user = plan->function->user};
}

/* `beside` has a row for each that was made. */
static bool emit(const Generate *generate, SkepThread *thread, const SkepBatch *beside,
                 const SkepGenerated *made, GError **error) {
    const SkepPlan *node = generate->consumer.node;
    if (made->n_rows == 0)
        return skep_check_cancelled(generate->execution, error);
    uint32_t *from = skep_arena_array(beside->arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        from[i] = i < beside->n_columns ? i : SKEP_NO_COLUMN;
    SkepBatch *rows = skep_batch_rearrange(beside, from, node->n_outputs);
    for (uint32_t i = beside->n_columns; i < node->n_outputs; i++)
        rows->columns[i] = made->columns[i - beside->n_columns];
    return skep_emit_rows(generate->execution, node, generate->consumer.next, thread, rows, NULL, error);
}

static bool keep_last_row(Generate *generate, const SkepThread *thread, const SkepBatch *batch,
                          GError **error) {
    SkepBuffer *kept = &generate->last_rows[thread->index];
    const SkepBatch *row = skep_codec_prepare_batch(skep_batch_slice(batch, batch->n_rows - 1, 1), error);
    if (!row || !skep_buffer_reserve(kept, &generate->execution->budget, skep_codec_batch_size(row), error))
        return false;
    skep_codec_write_batch(row, kept->data);
    return true;
}

static bool push(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    Generate *generate = (Generate *)self;
    const SkepPlan *node = self->node;
    SkepArena *arena = batch->arena;
    const SkepBatch *arguments = skep_projector_load(generate->arguments, thread, batch, error);
    if (!arguments)
        return false;
    const SkepVector **args = skep_arena_new0(arena, const SkepVector *, arguments->n_columns);
    for (uint32_t i = 0; i < arguments->n_columns; i++) {
        const SkepVector *argument = arguments->columns[i];
        args[i] = argument->shape == SKEP_SHAPE_DICTIONARY ? skep_vector_flatten(arena, argument) : argument;
    }
    SkepCall call = call_of(generate, thread->index, arena);
    call.n_rows = batch->n_rows;
    call.args = args;
    SkepArenaMark mark = skep_arena_mark(arena);
    uint32_t n_padded = 0;
    for (SkepGenerated made = {.has_more = true}; made.has_more && !skep_consumer_is_satisfied(self->next);) {
        skep_arena_release(arena, mark);
        made = (SkepGenerated){0};
        if (!node->generate.function->run(&call, &made, error))
            return false;
        if (node->generate.is_outer)
            pad(&call, &made, &n_padded);
        if (!emit(generate, thread,
                  skep_batch_select(batch, &(SkepSelection){made.sources, made.n_rows, NULL}), &made, error))
            return false;
    }
    return !node->generate.function->drain || !batch->n_rows || keep_last_row(generate, thread, batch, error);
}

/* NULLs if the state has had no row. */
static const SkepBatch *repeat_last_row(const Generate *generate, size_t state, uint32_t n_rows,
                                        SkepArena *arena) {
    const SkepPlan *child = generate->consumer.node->children[0];
    const void *kept = generate->last_rows[state].data;
    if (kept)
        return skep_batch_select(skep_codec_read_batch(arena, kept),
                                 &(SkepSelection){skep_arena_new0(arena, uint32_t, n_rows), n_rows, NULL});
    SkepBatch *nulls = skep_batch_new(arena, child->n_outputs, n_rows);
    for (uint32_t i = 0; i < child->n_outputs; i++)
        nulls->columns[i] =
            skep_vector_nulls(arena, skep_plan_output_type(generate->execution->query, child, i), n_rows);
    return nulls;
}

/* The rows that one thread's state makes at the end lie beside its last input row, as those of a task do in
 * Hive. If no row came at all, one state is still asked. */
static bool drain(void *data, SkepThread *thread, size_t state, GError **error) {
    Generate *generate = data;
    const SkepPlan *node = generate->consumer.node;
    SkepArena *arena = thread->scratch;
    SkepCall call = call_of(generate, state, arena);
    SkepArenaMark mark = skep_arena_mark(arena);
    for (SkepGenerated made = {.has_more = *call.state || (state == 0 && !generate->has_run)};
         made.has_more && !skep_consumer_is_satisfied(generate->consumer.next);) {
        skep_arena_release(arena, mark);
        made = (SkepGenerated){0};
        if (!node->generate.function->drain(&call, &made, error) ||
            !emit(generate, thread, repeat_last_row(generate, state, made.n_rows, arena), &made, error))
            return false;
    }
    return true;
}

/* A STRUCT of the columns that the function adds. Kernels do not use the names. */
static const SkepType *result_type(const SkepExecution *execution, const SkepPlan *node) {
    uint32_t first = node->children[0]->n_outputs, n_columns = node->n_outputs - first;
    const SkepType **types = skep_arena_new0(execution->arena, const SkepType *, n_columns);
    const char **names = skep_arena_new0(execution->arena, const char *, n_columns);
    for (uint32_t i = 0; i < n_columns; i++) {
        types[i] = skep_plan_output_type(execution->query, node, first + i);
        names[i] = "col";
    }
    return skep_type_nested(SKEP_TYPE_STRUCT, n_columns, types, names);
}

bool skep_run_generate(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    const SkepGenerate *plan = &node->generate;
    g_autoptr(SkepProjector) arguments =
        skep_projector_new(execution, node->children[0], plan->n_args, plan->args);
    Generate generate = {.consumer = {.push = push, .node = node, .next = out},
                         .execution = execution,
                         .arguments = arguments,
                         .arg_types = skep_arena_new0(execution->arena, const SkepType *, plan->n_args),
                         .result_type = result_type(execution, node),
                         .states = skep_arena_new0(execution->arena, void *, execution->n_threads),
                         .last_rows = skep_arena_new0(execution->arena, SkepBuffer, execution->n_threads)};
    for (uint32_t i = 0; i < plan->n_args; i++)
        generate.arg_types[i] = plan->args[i]->type;
    bool ok = skep_run(execution, node->children[0], &generate.consumer, error);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        generate.has_run |= generate.states[i] != NULL;
    if (ok && plan->function->drain && (generate.has_run || execution->task->index == 0))
        ok = skep_run_morsels(execution, node, out, execution->n_threads, drain, &generate, error);
    for (uint32_t i = 0; i < execution->n_threads; i++) {
        if (generate.states[i])
            plan->function->free_state(generate.states[i]);
        skep_buffer_clear(&generate.last_rows[i]);
    }
    return ok;
}
