/* GENERATE: a table function's rows, each beside the row that it came from. The input's columns stay lazy. */
#include "exec/functions/table_function.h"
#include "exec/operators/projector.h"

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    SkepProjector *arguments;
    const SkepType **arg_types, *result_type;
    void **states; /* by thread */
} Generate;

/* Adds a row of NULLs for each input row that made none. */
static void pad(const SkepCall *call, SkepGenerated *made) {
    SkepArena *arena = call->arena;
    size_t most = (size_t)made->n_rows + call->n_rows;
    uint32_t *sources = skep_arena_array(arena, uint32_t, most),
             *rows = skep_arena_array(arena, uint32_t, most), n_rows = 0;
    uint64_t *valid = skep_bits_new(arena, most, true);
    for (uint32_t source = 0, i = 0; source < call->n_rows; source++) {
        if (i == made->n_rows || made->sources[i] != source) {
            skep_bit_clear(valid, n_rows);
            sources[n_rows] = source;
            rows[n_rows++] = 0;
        }
        for (; i < made->n_rows && made->sources[i] == source; i++) {
            sources[n_rows] = source;
            rows[n_rows++] = i;
        }
    }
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
    *made = (SkepGenerated){n_rows, sources, columns};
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
    SkepCall call = {.n_rows = batch->n_rows,
                     .n_args = arguments->n_columns,
                     .args = args,
                     .arg_types = generate->arg_types,
                     .result_type = generate->result_type,
                     .arena = arena,
                     .environment = generate->execution->environment,
                     .state = &generate->states[thread->index]};
    SkepGenerated made;
    if (!node->generate.function->run(&call, &made, error))
        return false;
    if (node->generate.is_outer)
        pad(&call, &made);

    uint32_t *from = skep_arena_array(arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        from[i] = i < batch->n_columns ? i : SKEP_NO_COLUMN;
    SkepBatch *rows = skep_batch_rearrange(
        skep_batch_select(batch, &(SkepSelection){made.sources, made.n_rows, NULL}), from, node->n_outputs);
    for (uint32_t i = batch->n_columns; i < node->n_outputs; i++)
        rows->columns[i] = made.columns[i - batch->n_columns];
    return skep_emit_rows(generate->execution, node, self->next, thread, rows, NULL, error);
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
                         .states = skep_arena_new0(execution->arena, void *, execution->n_threads)};
    for (uint32_t i = 0; i < plan->n_args; i++)
        generate.arg_types[i] = plan->args[i]->type;
    bool ok = skep_run(execution, node->children[0], &generate.consumer, error);
    for (uint32_t i = 0; i < execution->n_threads; i++) {
        if (generate.states[i])
            plan->function->free_state(generate.states[i]);
    }
    return ok;
}
