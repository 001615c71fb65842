/* Window functions. Rows are spooled by the hash of their partition, into shares small enough to stay near
 * the cache. One thread sorts a share, finds its partitions and peers, and computes each call over all of it
 * at once. A share that is far too large is cut up until its large partitions stand alone. */
#include "exec/operators/window.h"

#include "exec/operators/sort.h"

enum {
    ROWS_PER_SHARE = 1 << 17,
    PARALLEL_ROWS = 1 << 13,
    LARGE_ROWS = 1 << 19,
    MOST_SHARES_FOR_SPEED = 32,
    MOST_SHARES = 1024,
    FORCED_SHARES = 3,
    FORCED_LARGE_FRACTION = 8,
    CUTS = 4,
};

typedef SkepWindowRun Window;

/* Each partition of the spool holds whole window partitions. */
typedef struct {
    const Window *window;
    SkepSpool *rows;
    bool is_cut; /* so an odd one holds only one */
} Shares;

static bool push(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Window *window = (Window *)self;
    batch = skep_projector_apply(window->projector, thread, batch, error);
    return batch && skep_spool_append(window->rows, thread, 0, batch, error);
}

static bool distribute(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Shares *shares = data;
    const Window *window = shares->window;
    SkepBatch *keys =
        skep_batch_rearrange(batch, window->schema.key_columns, window->node->window.n_partition_keys);
    return skep_batch_load_all(batch, error) && skep_batch_load_all(keys, error) &&
           skep_spool_scatter(shares->rows, thread,
                              skep_partition_rows(thread->scratch, keys->n_columns, keys->columns,
                                                  batch->n_rows, SKEP_SEED_WINDOW,
                                                  skep_spool_n_partitions(shares->rows)),
                              batch, error);
}

/* Sets bit i where rows i and i + 1 differ in one of the keys. */
static void mark_changes(const Window *window, const SkepBatch *sorted, uint32_t first_key, uint32_t end_key,
                         uint64_t *changes) {
    SkepArena *arena = sorted->arena;
    uint32_t n_pairs = sorted->n_rows - 1;
    for (uint32_t k = first_key; k < end_key; k++) {
        SkepArenaMark mark = skep_arena_mark(arena);
        const SkepVector *key = skep_batch_fetch(sorted, window->schema.key_columns[k], NULL, NULL);
        const uint64_t *same =
            skep_compare(arena, SKEP_COMPARE_NOT_DISTINCT, skep_vector_slice(arena, key, 0, n_pairs),
                         skep_vector_slice(arena, key, 1, n_pairs));
        for (size_t w = 0; w < skep_bits_words(n_pairs); w++)
            changes[w] |= ~same[w];
        skep_arena_release(arena, mark);
    }
}

static SkepExtents extents_of(SkepArena *arena, const uint64_t *changes, uint32_t n) {
    uint32_t *starts = skep_arena_array(arena, uint32_t, n), *ends = skep_arena_array(arena, uint32_t, n);
    for (uint32_t row = 0, start = 0; row < n; row++) {
        starts[row] = start;
        start = skep_bit_get(changes, row) ? row + 1 : start;
    }
    for (uint32_t row = n, end = n; row-- > 0;)
        ends[row] = end = skep_bit_get(changes, row) ? row + 1 : end;
    return (SkepExtents){starts, ends};
}

SkepWindowRows skep_window_describe(const Window *window, SkepBatch *sorted) {
    const SkepWindow *spec = &window->node->window;
    SkepWindowRows rows = {.execution = window->execution, .arena = sorted->arena, .n_rows = sorted->n_rows};
    uint64_t *changes = skep_bits_new(rows.arena, rows.n_rows, false);
    mark_changes(window, sorted, 0, spec->n_partition_keys, changes);
    rows.peers = rows.partitions = extents_of(rows.arena, changes, rows.n_rows);
    if (spec->n_order_keys == 0)
        return rows;
    mark_changes(window, sorted, spec->n_partition_keys, window->schema.n_keys, changes);
    rows.peers = extents_of(rows.arena, changes, rows.n_rows);
    bool has_distances = false;
    for (uint32_t c = 0; c < spec->n_calls; c++) {
        SkepWindowFrame frame = spec->calls[c].frame;
        has_distances |= frame.is_range && (frame.start.offset || frame.end.offset);
    }
    const SkepType *type = spec->order_keys[0].expr->type;
    if (has_distances && spec->n_order_keys == 1 && type->phys <= SKEP_PHYS_F64 &&
        type->kind != SKEP_TYPE_BOOLEAN) {
        rows.order_type = type;
        rows.order_key = skep_batch_column(sorted, window->schema.key_columns[spec->n_partition_keys], NULL);
        rows.descending = spec->order_keys[0].descending;
    }
    return rows;
}

static bool compute_and_emit(const Window *window, SkepThread *thread, SkepBatch *sorted,
                             const SkepWindowExcerpt *excerpt, GError **error) {
    SkepExecution *execution = window->execution;
    const SkepPlan *node = window->node;
    SkepArena *arena = thread->scratch;
    uint32_t n_passed = node->children[0]->n_outputs;
    SkepWindowRows rows = skep_window_describe(window, sorted);
    rows.excerpt = excerpt ? *excerpt : (SkepWindowExcerpt){.n_rows = rows.n_rows};
    SkepBatch *out =
        skep_batch_rearrange(excerpt ? skep_batch_slice(sorted, excerpt->start, excerpt->n_rows) : sorted,
                             skep_selection_range(arena, 0, node->n_outputs).rows, node->n_outputs);
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)skep_builder_free);
    for (uint32_t c = 0; c < node->window.n_calls; c++) {
        const SkepWindowCall *call = &node->window.calls[c];
        const SkepType *type = skep_plan_output_type(execution->query, node, n_passed + c);
        SkepBuilder *result = skep_builder_new(type, &execution->budget);
        g_ptr_array_add(results, result);
        skep_builder_expect(result, rows.excerpt.n_rows);
        if (excerpt)
            rows.beyond = excerpt->beyond[c];
        SkepArenaMark mark = skep_arena_mark(arena);
        SkepBatch *args = skep_batch_rearrange(sorted, window->arg_columns[c], call->n_args);
        if (!skep_batch_load_all(args, error) ||
            !skep_window_compute(&rows, call, args->columns, type, result, error))
            return false;
        skep_arena_release(arena, mark);
        out->columns[n_passed + c] = skep_builder_vector(result);
    }
    return skep_emit_rows(execution, node, window->out, thread, out, NULL, error);
}

bool skep_window_emit(const Window *window, SkepThread *thread, SkepBatch *sorted,
                      const SkepWindowExcerpt *excerpt, GError **error) {
    SkepBudget *budget = &window->execution->budget;
    size_t working_bytes = (size_t)sorted->n_rows * SKEP_WINDOW_ROW_BYTES;
    if (!skep_budget_charge(budget, working_bytes, error))
        return false;
    bool ok = compute_and_emit(window, thread, sorted, excerpt, error);
    skep_budget_refund(budget, working_bytes);
    return ok;
}

static bool is_large(const Shares *shares, uint32_t share) {
    return skep_window_is_large(shares->window, skep_spool_size(shares->rows, share).n_rows);
}

static bool run_share(void *data, SkepThread *thread, size_t share, GError **error) {
    const Shares *shares = data;
    const Window *window = shares->window;
    if (skep_spool_size(shares->rows, share).n_rows == 0 || is_large(shares, share))
        return true;
    g_autoptr(SkepSorter) sorter = skep_sorter_new(&window->schema, &window->execution->budget);
    bool ok =
        skep_spool_load(shares->rows, share, thread, 0, window->schema.n_columns, sorter->columns, error);
    skep_spool_discard(shares->rows, share);
    SkepSelection order;
    return ok && skep_sorter_sort(sorter, &order, error) &&
           skep_window_emit(window, thread,
                            skep_batch_select(skep_sorter_rows(sorter, thread->scratch), &order), NULL,
                            error);
}

static bool run_shares(Shares *shares, GError **error) {
    const Window *window = shares->window;
    uint32_t n_shares = skep_spool_n_partitions(shares->rows);
    SkepSortSchema by_partition = window->schema;
    by_partition.n_keys = window->node->window.n_partition_keys;
    bool ok =
        skep_run_morsels(window->execution, window->node, window->out, n_shares, run_share, shares, error);
    for (uint32_t s = 0; ok && s < n_shares && !skep_consumer_is_satisfied(window->out); s++) {
        if (!is_large(shares, s))
            continue;
        if (by_partition.n_keys == 0 || (shares->is_cut && s % 2)) {
            ok = skep_window_run_large(window, shares->rows, s, error);
            continue;
        }
        g_autoptr(SkepSpool) cut =
            skep_cut_ranges(window->execution, window->node, &by_partition, shares->rows, s, CUTS, error);
        ok = cut && run_shares(&(Shares){window, cut, true}, error);
    }
    return ok;
}

static uint32_t size_shares(Window *window) {
    const SkepExecution *execution = window->execution;
    bool is_partitioned = window->node->window.n_partition_keys > 0;
    uint64_t n_rows = skep_spool_size(window->rows, 0).n_rows;
    if (execution->task->settings.force_spill) {
        window->fair_rows = window->affordable_rows = n_rows / FORCED_LARGE_FRACTION + 1;
        return is_partitioned ? FORCED_SHARES : 1;
    }
    uint64_t row_bytes = skep_spool_loaded_bytes(window->rows, 0, window->schema.n_columns,
                                                 window->schema.types, SKEP_WINDOW_ROW_BYTES) /
                         MAX(n_rows, 1);
    window->affordable_rows = skep_memory_share(execution) / execution->n_threads / (row_bytes + 1) + 1;
    uint64_t for_threads = MIN(n_rows / PARALLEL_ROWS, (uint64_t)4 * execution->n_threads);
    uint64_t for_speed = MAX(for_threads, MIN(n_rows / ROWS_PER_SHARE, MOST_SHARES_FOR_SPEED));
    uint32_t n_shares =
        is_partitioned ? CLAMP(MAX(2 * n_rows / window->affordable_rows, for_speed), 1, MOST_SHARES) : 1;
    window->fair_rows =
        execution->n_threads == 1 ? UINT64_MAX : MAX(LARGE_ROWS, n_rows / execution->n_threads);
    return n_shares;
}

static bool run(Window *window, GError **error) {
    if (!skep_run(window->execution, window->node->children[0], &window->consumer, error))
        return false;
    skep_spool_finish(window->rows);
    uint32_t n_shares = size_shares(window);
    if (n_shares == 1)
        return run_shares(&(Shares){window, window->rows, false}, error);
    g_autoptr(SkepSpool) hashed = skep_spool_new(window->execution, window->node, n_shares);
    Shares shares = {window, hashed, false};
    if (!skep_spool_drain(window->rows, 0, NULL, distribute, &shares, error))
        return false;
    skep_spool_finish(hashed);
    return run_shares(&shares, error);
}

bool skep_run_window(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    SkepArena *arena = execution->arena;
    const SkepWindow *spec = &node->window;
    const SkepPlan *input = node->children[0];
    SkepExprSet stored = skep_expr_set_of_outputs(execution, input);
    uint32_t n_keys = spec->n_partition_keys + spec->n_order_keys,
             *key_columns = skep_arena_new0(arena, uint32_t, n_keys);
    SkepDirection *directions = skep_arena_new0(arena, SkepDirection, n_keys);
    for (uint32_t k = 0; k < n_keys; k++) {
        SkepSortKey key = k < spec->n_partition_keys ? (SkepSortKey){.expr = spec->partition_keys[k]}
                                                     : spec->order_keys[k - spec->n_partition_keys];
        key_columns[k] = skep_expr_set_add(&stored, arena, key.expr);
        directions[k] = (SkepDirection){key.descending, key.nulls_first};
    }
    const uint32_t **arg_columns = skep_arena_new0(arena, const uint32_t *, spec->n_calls);
    for (uint32_t c = 0; c < spec->n_calls; c++) {
        const SkepWindowCall *call = &spec->calls[c];
        if (call->aggregate && !call->aggregate->update)
            return skep_fail(error, SKEP_ERROR_INTERNAL, "The aggregate %s was not rewritten",
                             call->aggregate->name);
        uint32_t *columns = skep_arena_new0(arena, uint32_t, call->n_args);
        for (uint32_t i = 0; i < call->n_args; i++)
            columns[i] = skep_expr_set_add(&stored, arena, call->args[i]);
        arg_columns[c] = columns;
    }
    if (stored.n_exprs == 0) /* a sorter counts its rows by a column */
        skep_expr_set_add(&stored, arena, skep_expr_boolean(arena, true));
    g_autoptr(SkepProjector) projector = skep_projector_new(execution, input, stored.n_exprs, stored.exprs);
    Window window = {.consumer = {.push = push, .node = node},
                     .execution = execution,
                     .node = node,
                     .out = out,
                     .schema = {stored.n_exprs, n_keys, stored.types, key_columns, directions},
                     .arg_columns = arg_columns,
                     .projector = projector,
                     .rows = skep_spool_new(execution, node, 1)};
    bool ok = run(&window, error);
    skep_spool_free(window.rows);

    return ok;
}
