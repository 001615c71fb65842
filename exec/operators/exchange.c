/* Borders between stages. Fused, an exchange passes batches on and a shared plan is spooled once; apart, both
 * are read from files. */
#include "exec/operators/exchange.h"

#include "common/batch_file.h"
#include "exec/operators/balance.h"
#include "exec/operators/join_filter.h"
#include "exec/operators/projector.h"

/* Fewer rows than this are gathered up before they are written. */
enum { SHORT_BATCH_ROWS = SKEP_BATCH_ROWS / 4 };

typedef struct {
    const SkepBatchFile *file;
    const SkepBatchRecord *record;
} Piece;

typedef struct {
    const Piece *pieces;
    SkepBatchVisitor visit;
    void *data;
} Reading;

static bool read_piece(void *data, SkepThread *thread, size_t morsel, GError **error) {
    const Reading *reading = data;
    SkepBatch *batch = skep_batch_file_read(reading->pieces[morsel].file, reading->pieces[morsel].record,
                                            thread->scratch, error);
    return batch && reading->visit(reading->data, thread, batch, error);
}

/* Visits this task's part of a stage's output, or the whole of it. */
static bool read_stage(SkepExecution *execution, const SkepStageOutput *stage, bool whole,
                       const SkepConsumer *out, SkepBatchVisitor visit, void *data, GError **error) {
    const SkepTask *task = execution->task;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)skep_batch_file_close);
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(Piece));
    whole |= stage->is_dealt;
    bool by_partition = !whole && stage->border->kind == SKEP_PLAN_EXCHANGE &&
                        stage->border->exchange.kind == SKEP_EXCHANGE_HASH;
    bool by_batch = !whole && stage->border->kind == SKEP_PLAN_SHARED;
    const SkepStretch *stretches = by_partition ? skep_balance_stage(execution, stage, error) : NULL;
    if (by_partition && !stretches)
        return false;
    uint64_t *n_rows = skep_arena_new0(execution->arena, uint64_t, stage->n_partitions);
    size_t n_batches = 0;
    for (uint32_t i = 0; i < stage->n_tasks * stage->n_partitions; i++) {
        uint32_t p = i % stage->n_partitions;
        SkepStretch stretch = stretches ? stretches[p] : (SkepStretch){0, UINT64_MAX};
        if (stretch.first == stretch.end)
            continue;
        SkepBatchFile *file = skep_batch_file_open(stage->paths[i], error);
        if (!file)
            return false;
        g_ptr_array_add(files, file);
        size_t n_records;
        const SkepBatchRecord *records = skep_batch_file_records(file, &n_records);
        for (size_t r = 0; r < n_records; n_rows[p] += records[r++].n_rows)
            if (by_batch ? n_batches++ % task->n_tasks == task->index
                         : n_rows[p] >= stretch.first && n_rows[p] < stretch.end)
                g_array_append_vals(pieces, &(Piece){file, &records[r]}, 1);
    }
    return skep_run_morsels(execution, stage->border, out, pieces->len, read_piece,
                            &(Reading){(Piece *)pieces->data, visit, data}, error);
}

typedef struct {
    SkepExecution *execution;
    const SkepPlan *node;
    SkepConsumer *out;
    const uint32_t *columns; /* NULL for all */
} Forwarding;

static bool forward(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Forwarding *to = data;
    return skep_emit(to->execution, to->node, to->out, thread,
                     to->columns ? skep_batch_rearrange(batch, to->columns, to->node->n_outputs) : batch,
                     error);
}

bool skep_run_exchange(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    const SkepStageOutput *stage = skep_stage_input(execution, node);
    SkepRelay relay = skep_relay(execution, node, out);
    if (!stage)
        return skep_run(execution, node->children[0], &relay.consumer, error);
    return read_stage(execution, stage, false, out, forward, &(Forwarding){execution, node, out, NULL},
                      error);
}

bool skep_run_reference(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    const SkepPlan *shared = node->children[0];
    uint32_t *columns = skep_arena_new0(execution->arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++)
        columns[i] = skep_column_position(shared->n_outputs, shared->outputs, node->reference.columns[i]);
    Forwarding to = {execution, node, out, columns};
    const SkepStageOutput *stage = skep_stage_input(execution, shared);
    if (stage)
        return read_stage(execution, stage, false, out, forward, &to, error);
    SkepSpool *rows = g_hash_table_lookup(execution->shared, shared);
    if (!rows) {
        if (!(rows = skep_spool_collect(execution, shared, shared->children[0], error)))
            return false;
        execution->threads[0].n_rows[shared->id] = skep_spool_size(rows, 0).n_rows;
        g_hash_table_insert(execution->shared, (void *)shared, rows);
    }
    return skep_spool_run(rows, 0, out, forward, &to, error);
}

typedef struct {
    SkepProjector *projector;
    SkepSpool *keys;
} Import;

static bool import_keys(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Import *import = data;
    SkepBatch *keys = skep_projector_apply(import->projector, thread, batch, error);
    return keys && skep_spool_append(import->keys, thread, 0, keys, error);
}

static bool import_filter(SkepExecution *execution, const SkepPlan *join, SkepFilterSource source,
                          GError **error) {
    const SkepStageOutput *stage = skep_stage_input(execution, join->children[1]);
    const SkepExpr *key = join->join.keys[source.key].right;
    if (!stage || stage->is_dealt || key->flags & SKEP_FN_VOLATILE)
        return true;
    g_autoptr(SkepProjector) projector = skep_projector_new(execution, stage->border, 1, &key);
    g_autoptr(SkepSpool) keys = skep_spool_new(execution, join, 1);
    if (!read_stage(execution, stage, true, NULL, import_keys, &(Import){projector, keys}, error))
        return false;
    skep_spool_finish(keys);
    return skep_join_filter_publish(execution, join, source.filter, keys, 0, error);
}

/* Marks the filters that are probed in this stage and not published in it. */
static void find_missing_filters(const SkepExecution *execution, const SkepPlan *node, bool *missing) {
    for (uint32_t i = 0; i < node->n_children; i++)
        if (node->children[i]->kind != SKEP_PLAN_SHARED && !skep_stage_input(execution, node->children[i]))
            find_missing_filters(execution, node->children[i], missing);
    const SkepCondition *condition = node->kind == SKEP_PLAN_SCAN     ? &node->scan.condition
                                     : node->kind == SKEP_PLAN_FILTER ? &node->filter
                                                                      : NULL;
    for (uint32_t i = 0; condition && i < condition->n_probes; i++)
        missing[condition->probes[i].filter] = true;
    for (uint32_t i = 0; node->kind == SKEP_PLAN_JOIN && i < node->join.n_filters; i++)
        missing[node->join.filters[i].filter] = false;
}

static bool import_filters(SkepExecution *execution, const SkepPlan *node, const bool *missing, bool *visited,
                           GError **error) {
    if (visited[node->id])
        return true;
    visited[node->id] = true;
    for (uint32_t i = 0; node->kind == SKEP_PLAN_JOIN && i < node->join.n_filters; i++)
        if (missing[node->join.filters[i].filter] &&
            !import_filter(execution, node, node->join.filters[i], error))
            return false;
    for (uint32_t i = 0; i < node->n_children; i++)
        if (!import_filters(execution, node->children[i], missing, visited, error))
            return false;
    return true;
}

bool skep_import_join_filters(SkepExecution *execution, GError **error) {
    const SkepQuery *query = execution->query;
    if (execution->task->n_inputs == 0)
        return true;
    bool *missing = skep_arena_new0(execution->arena, bool, query->n_join_filters);
    find_missing_filters(execution, execution->task->root, missing);
    return import_filters(execution, query->root, missing,
                          skep_arena_new0(execution->arena, bool, query->n_nodes), error);
}

/* Short batches that one thread has for one file. */
typedef struct {
    SkepBuilder **columns;
    uint32_t n_rows;
    uint64_t morsel;
} Pending;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *input;
    GPtrArray *files;
    SkepProjector *keys;  /* NULL for one file */
    const SkepPlan *join; /* that has those keys, if any */
    bool keeps_order;
    Pending *pending; /* thread by thread, then file by file */
} Output;

bool skep_fail_large_result(GError **error) {
    return skep_fail(error, SKEP_ERROR_LIMIT,
                     "The result is larger than the room that open results leave (skep.result.spool.size): "
                     "write it to a table, or close other results");
}

static bool append(const Output *output, size_t partition, SkepBatch *rows, uint64_t morsel, GError **error) {
    SkepBatchFile *file = output->files->pdata[partition];
    uint64_t limit_bytes = output->keeps_order ? output->execution->task->settings.result_limit_bytes : 0;
    return skep_batch_file_append(file, rows, morsel, error) &&
           (!limit_bytes || skep_batch_file_size(file) <= limit_bytes || skep_fail_large_result(error));
}

static bool write_pending(const Output *output, size_t slot, SkepArena *arena, GError **error) {
    Pending *pending = &output->pending[slot];
    if (pending->n_rows == 0)
        return true;
    SkepBatch *rows = skep_builders_batch(pending->columns, output->input->n_outputs, pending->n_rows, arena);
    if (!append(output, slot % output->files->len, rows, pending->morsel, error))
        return false;
    for (uint32_t c = 0; c < rows->n_columns; c++)
        skep_builder_reset(pending->columns[c]);
    pending->n_rows = 0;
    return true;
}

static bool write_rows(void *data, SkepThread *thread, uint32_t partition, SkepBatch *rows, GError **error) {
    const Output *output = data;
    size_t slot = (size_t)thread->index * output->files->len + partition;
    Pending *pending = &output->pending[slot];
    bool is_long = rows->n_rows >= SHORT_BATCH_ROWS;
    if ((is_long || pending->n_rows + rows->n_rows > SKEP_BATCH_ROWS ||
         (output->keeps_order && pending->morsel != thread->morsel) ||
         skep_memory_is_tight(output->execution)) &&
        !write_pending(output, slot, thread->scratch, error))
        return false;
    if (is_long)
        return append(output, partition, rows, thread->morsel, error);
    if (!pending->columns) {
        pending->columns = g_new(SkepBuilder *, rows->n_columns);
        for (uint32_t c = 0; c < rows->n_columns; c++)
            pending->columns[c] =
                skep_builder_new(skep_plan_output_type(output->execution->query, output->input, c),
                                 &output->execution->budget);
    }
    pending->n_rows += rows->n_rows;
    pending->morsel = thread->morsel;
    return skep_builders_append(pending->columns, 0, rows->n_columns, rows, error);
}

static bool push_output(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Output *output = (Output *)self;
    if (!output->keys)
        return write_rows(self, thread, 0, batch, error);
    const SkepBatch *keys = skep_projector_load(output->keys, thread, batch, error);
    if (!keys)
        return false;
    uint32_t n_files = output->files->len;
    uint32_t *partitions = skep_partition_rows(thread->scratch, keys->n_columns, keys->columns, batch->n_rows,
                                               SKEP_SEED_EXCHANGE, n_files);
    /* Rows that can match nothing may go anywhere. Morsels differ from one run of a task to the next. */
    const SkepTask *task = output->execution->task;
    uint32_t anywhere = (task->index + (task->settings.is_on_cluster ? 0 : thread->morsel)) % n_files;
    for (uint32_t k = 0; output->join && k < keys->n_columns; k++) {
        const uint64_t *known = output->join->join.keys[k].nulls_match
                                    ? NULL
                                    : skep_vector_validity(thread->scratch, keys->columns[k]);
        for (uint32_t i = 0; known && i < batch->n_rows; i++)
            partitions[i] = skep_bit_get(known, i) ? partitions[i] : anywhere;
    }
    return skep_split_batch(thread, batch, partitions, n_files, write_rows, self, error);
}

bool skep_write_output(SkepExecution *execution, GError **error) {
    const SkepTask *task = execution->task;
    const SkepPlan *root = task->root;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)skep_batch_file_close);
    for (uint32_t i = 0; i < task->n_output_paths; i++) {
        SkepBatchFile *file = skep_batch_file_create(task->output_paths[i], error);
        if (!file)
            return false;
        g_ptr_array_add(files, file);
    }
    bool is_border = root->kind == SKEP_PLAN_SHARED ||
                     (root->kind == SKEP_PLAN_EXCHANGE && !skep_stage_input(execution, root));
    const SkepPlan *input = is_border ? root->children[0] : root;
    g_autoptr(SkepProjector) keys =
        files->len > 1 ? skep_projector_new(execution, input, root->exchange.n_keys, root->exchange.keys)
                       : NULL;
    size_t n_slots = (size_t)execution->n_threads * files->len;
    Output output = {.consumer = {.push = push_output, .node = root},
                     .execution = execution,
                     .input = input,
                     .files = files,
                     .keys = keys,
                     .join = keys ? skep_exchange_join(execution, root) : NULL,
                     .keeps_order = root == execution->query->root,
                     .pending = skep_arena_new0(execution->arena, Pending, n_slots)};
    bool ok = skep_run(execution, input, &output.consumer, error);
    for (size_t slot = 0; slot < n_slots; slot++) {
        ok = ok && write_pending(&output, slot, execution->threads[0].scratch, error);
        for (uint32_t c = 0; output.pending[slot].columns && c < input->n_outputs; c++)
            skep_builder_free(output.pending[slot].columns[c]);
        g_free(output.pending[slot].columns);
    }
    return ok;
}
