/* What all operators share: dispatch by kind, morsels, cancellation and the profile. */
#include "exec/operators/operator.h"

#include "common/hash.h"
#include "exec/operators/threads.h"

bool skep_run(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    static SkepRunNode *const runners[] = {
        [SKEP_PLAN_SCAN] = skep_run_scan,           [SKEP_PLAN_VALUES] = skep_run_values,
        [SKEP_PLAN_FILTER] = skep_run_filter,       [SKEP_PLAN_PROJECT] = skep_run_project,
        [SKEP_PLAN_EXPAND] = skep_run_expand,       [SKEP_PLAN_JOIN] = skep_run_join,
        [SKEP_PLAN_AGGREGATE] = skep_run_aggregate, [SKEP_PLAN_SORT] = skep_run_sort,
        [SKEP_PLAN_WINDOW] = skep_run_window,       [SKEP_PLAN_LIMIT] = skep_run_limit,
        [SKEP_PLAN_UNION] = skep_run_union,         [SKEP_PLAN_REFERENCE] = skep_run_reference,
        [SKEP_PLAN_EXCHANGE] = skep_run_exchange,   [SKEP_PLAN_GENERATE] = skep_run_generate,
        [SKEP_PLAN_FILE_SINK] = skep_run_file_sink, [SKEP_PLAN_TRANSFORM] = skep_run_transform,
    };
    if (node->kind >= G_N_ELEMENTS(runners) || !runners[node->kind])
        return skep_fail(error, SKEP_ERROR_INTERNAL, "A plan node has no operator");
    return skep_consumer_is_satisfied(out) || runners[node->kind](execution, node, out, error);
}

/* Charges the time from now on to `node`, and returns the node that had it. */
static const SkepPlan *charge_time_to(SkepExecution *execution, SkepThread *thread, const SkepPlan *node) {
    const SkepPlan *previous = thread->timed_node;
    if (execution->task->settings.profile) {
        int64_t now = skep_clock_nanos();
        if (previous)
            thread->nanos[previous->id] += now - thread->timed_since;
        thread->timed_node = node;
        thread->timed_since = now;
    }
    return previous;
}

bool skep_check_cancelled(const SkepExecution *execution, GError **error) {
    return !atomic_load_explicit(&execution->task->cancelled, memory_order_relaxed) ||
           skep_fail(error, SKEP_ERROR_CANCELLED, "The query was cancelled");
}

bool skep_emit(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, SkepThread *thread,
               SkepBatch *batch, GError **error) {
    if (!skep_check_cancelled(execution, error))
        return false;
    if (batch->n_rows == 0)
        return true;
    thread->n_rows[node->id] += batch->n_rows;
    const SkepPlan *producer = charge_time_to(execution, thread, out->node);
    bool ok = out->push(out, thread, batch, error);
    charge_time_to(execution, thread, producer);
    return ok;
}

bool skep_emit_rows(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, SkepThread *thread,
                    const SkepBatch *table, const SkepSelection *rows, GError **error) {
    uint32_t n_rows = rows ? rows->n_rows : table->n_rows, step = execution->task->settings.batch_rows;
    for (uint32_t start = 0; start < n_rows && !skep_consumer_is_satisfied(out); start += step) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        uint32_t n = MIN(step, n_rows - start);
        SkepBatch *batch =
            rows ? skep_batch_select(table, &(SkepSelection){.rows = rows->rows + start, .n_rows = n})
                 : skep_batch_slice(table, start, n);
        if (!skep_emit(execution, node, out, thread, batch, error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    return true;
}

static bool push_relay(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    return skep_emit(((SkepRelay *)self)->execution, self->node, self->next, thread, batch, error);
}

SkepRelay skep_relay(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out) {
    return (SkepRelay){{.push = push_relay, .node = node, .next = out}, execution};
}

bool skep_consumer_is_satisfied(const SkepConsumer *consumer) {
    while (consumer && !atomic_load_explicit(&consumer->satisfied, memory_order_relaxed))
        consumer = consumer->next;
    return consumer != NULL;
}

typedef struct {
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepConsumer *out;
    SkepMorselWork work;
    void *data;
    size_t end;
    atomic_size_t next;
    _Atomic(GError *) error; /* the first */
} Round;

static void take_morsels(void *data, uint32_t index) {
    Round *round = data;
    SkepExecution *execution = round->execution;
    SkepThread *thread = &execution->threads[index];
    const SkepPlan *previous = charge_time_to(execution, thread, round->node);
    while (!round->error && !skep_consumer_is_satisfied(round->out)) {
        size_t morsel = round->next++;
        if (morsel >= round->end)
            break;
        thread->morsel = execution->n_morsels + morsel;
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        GError *error = NULL, *none = NULL;
        bool ok = skep_check_cancelled(execution, &error) && round->work(round->data, thread, morsel, &error);
        if (!ok && !error)
            skep_set_error(&error, SKEP_ERROR_INTERNAL, SKEP_NO_POS, "An operator failed without a reason");
        if (!ok && !atomic_compare_exchange_strong(&round->error, &none, error))
            g_error_free(error);
        skep_arena_release(thread->scratch, mark);
    }
    charge_time_to(execution, thread, previous);
}

bool skep_run_morsels(SkepExecution *execution, const SkepPlan *node, const SkepConsumer *out,
                      size_t n_morsels, SkepMorselWork work, void *data, GError **error) {
    size_t n_alone = 0;
    for (const SkepConsumer *consumer = out; consumer; consumer = consumer->next)
        n_alone = consumer->needs_order ? n_morsels : MAX(n_alone, consumer->may_stop);
    if (n_alone + 1 >= n_morsels || execution->n_threads == 1)
        n_alone = n_morsels;
    Round round = {
        .execution = execution, .node = node, .out = out, .work = work, .data = data, .end = n_alone};
    take_morsels(&round, 0);
    if (n_alone < n_morsels && !round.error && !skep_consumer_is_satisfied(out)) {
        round.next = n_alone;
        round.end = n_morsels;
        skep_threads_run(MIN(execution->n_threads, n_morsels - n_alone), take_morsels, &round);
    }
    execution->n_morsels += n_morsels;
    if (!round.error)
        return true;
    g_propagate_error(error, round.error);
    return false;
}

bool skep_memory_is_tight(const SkepExecution *execution) {
    return execution->task->settings.force_spill ||
           execution->budget.used_bytes > execution->budget.limit_bytes / 2;
}

size_t skep_memory_share(const SkepExecution *execution) {
    size_t used = execution->budget.used_bytes;
    return (execution->budget.limit_bytes - MIN(used, execution->budget.limit_bytes)) / 3 /
           MAX(execution->n_holding_branches, 1);
}

uint64_t skep_thread_seed(const SkepExecution *execution, const SkepThread *thread, uint32_t node_id) {
    const SkepTask *task = execution->task;
    return skep_hash_mix(task->settings.seed + ((uint64_t)task->index << 32 | node_id)) + thread->morsel;
}

const SkepStageOutput *skep_stage_input(const SkepExecution *execution, const SkepPlan *border) {
    for (uint32_t i = 0; i < execution->task->n_inputs; i++)
        if (execution->task->inputs[i].border->id == border->id)
            return &execution->task->inputs[i];
    return NULL;
}
