/* ORDER BY, as a sample sort. Splitters drawn from the spooled rows cut them into ranges, each of which one
 * thread sorts in memory and emits as a morsel, so there is no merge, and spilling is the spool's business.
 * Rows equal to a splitter get a range of their own that needs no sorting, so a flood of one key cannot
 * overfill a range.
 *
 * With a small limit, each thread first keeps only its best rows, and drops any row that is no better than
 * the worst of those before its other columns are even read. */
#include "exec/operators/sort.h"

#include "common/hash.h"
#include "exec/operators/cutoff.h"
#include "exec/operators/projector.h"

enum {
    TOP_N_ROWS = 1 << 16,
    ROWS_PER_RANGE = 1 << 19,
    PARALLEL_ROWS = 1 << 15,
    FORCED_RANGES = 4,
    MOST_RANGES = 1 << 10,
    MOST_RANGES_FOR_SPEED = 32,
    SAMPLES_PER_RANGE = 64,
};

/* A thread's best rows. */
typedef struct {
    SkepSorter *rows;
    bool is_full;      /* so row `limit - 1` is the one to beat */
    bool is_too_large; /* for memory, so the thread spools all its rows instead */
} Best;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    SkepConsumer *out;
    uint32_t n_outputs; /* the first so many columns */
    uint64_t limit;
    SkepSortSchema schema, key_schema; /* the second is of the keys alone */
    const uint32_t *identity;
    SkepProjector *projector;
    Best *best; /* by thread; NULL without a small limit */
    SkepCutoff *cutoff;
    SkepSpool *rows, *ranges;
    uint32_t partition; /* of `rows` */
    uint32_t
        n_ranges; /* a power of two; spool partition 2r is range r, and 2r + 1 is the splitter after it */
    SkepSorter *samples;
    uint64_t n_sampled;
    uint32_t *splitters; /* rows of `samples` */
} Sort;

static const SkepVector **key_columns(const SkepSortSchema *schema, SkepBatch *batch, GError **error) {
    const SkepVector **keys = skep_arena_new0(batch->arena, const SkepVector *, schema->n_keys);
    for (uint32_t k = 0; k < schema->n_keys; k++)
        if (!(keys[k] = skep_batch_column(batch, schema->key_columns[k], error)))
            return NULL;
    return keys;
}

static bool keep_best(const Sort *sort, Best *best, SkepThread *thread, GError **error) {
    SkepSelection order;
    if (!skep_sorter_sort(best->rows, &order, error))
        return false;
    best->is_full = order.n_rows >= sort->limit;
    order.n_rows = MIN(order.n_rows, sort->limit);
    if (best->is_full && sort->cutoff) {
        SkepValue worst =
            skep_vector_value(skep_builder_vector(best->rows->columns[sort->schema.key_columns[0]]),
                              order.rows[order.n_rows - 1]);
        skep_cutoff_raise(sort->cutoff, &worst);
    }
    g_autoptr(SkepSorter) old = best->rows;
    best->rows = skep_sorter_new(&sort->schema, &sort->execution->budget);
    return skep_sorter_append(best->rows, skep_batch_select(skep_sorter_rows(old, thread->scratch), &order),
                              error);
}

static SkepBatch *drop_worse(const Sort *sort, const Best *best, SkepBatch *batch, GError **error) {
    SkepArena *arena = batch->arena;
    const SkepSortSchema *schema = &sort->schema;
    uint64_t *better = NULL, *tied;
    const SkepVector **keys = skep_arena_new0(arena, const SkepVector *, schema->n_keys);
    const SkepVector **worst = skep_arena_new0(arena, const SkepVector *, schema->n_keys);
    /* The first key usually decides, and then the others are not read. */
    for (uint32_t n_keys = 1, k = 0;; n_keys = schema->n_keys) {
        for (; k < n_keys; k++) {
            if (!(keys[k] = skep_batch_column(batch, schema->key_columns[k], error)))
                return NULL;
            const SkepVector *column = skep_builder_vector(best->rows->columns[schema->key_columns[k]]);
            worst[k] = skep_vector_repeat(arena, column, sort->limit - 1, batch->n_rows);
        }
        better = skep_sorts_before(arena, n_keys, schema->directions, keys, worst, &tied);
        if (n_keys == schema->n_keys || skep_bits_count(tied, batch->n_rows) == 0)
            break;
    }
    SkepSelection kept = skep_selection_from_mask(arena, better, batch->n_rows);
    return skep_batch_select(batch, &kept);
}

static bool spool_best(const Sort *sort, Best *best, SkepThread *thread, GError **error) {
    g_autoptr(SkepSorter) rows = g_steal_pointer(&best->rows);
    for (uint32_t start = 0, n = rows ? skep_sorter_count(rows) : 0; start < n; start += SKEP_BATCH_ROWS) {
        SkepBatch *part =
            skep_batch_slice(skep_sorter_rows(rows, thread->scratch), start, MIN(n - start, SKEP_BATCH_ROWS));
        if (!skep_spool_append(sort->rows, thread, 0, part, error))
            return false;
    }
    return true;
}

static bool push(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Sort *sort = (Sort *)self;
    if (!(batch = skep_projector_apply(sort->projector, thread, batch, error)))
        return false;
    Best *best = sort->best ? &sort->best[thread->index] : NULL;
    if (!best || best->is_too_large)
        return skep_spool_append(sort->rows, thread, 0, batch, error);
    if (!best->rows)
        best->rows = skep_sorter_new(&sort->schema, &sort->execution->budget);
    if (best->is_full && !(batch = drop_worse(sort, best, batch, error)))
        return false;
    if (batch->n_rows == 0)
        return true;
    if (!skep_sorter_append(best->rows, batch, error))
        return false;
    /* Growing, or keeping the best, takes as much again. */
    best->is_too_large =
        skep_sorter_size(best->rows) * 2 * sort->execution->n_threads > skep_memory_share(sort->execution);
    if (best->is_too_large)
        return spool_best(sort, best, thread, error);
    return skep_sorter_count(best->rows) <= sort->limit + sort->limit / 4 ||
           keep_best(sort, best, thread, error);
}

static bool spool_all_best(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    const Sort *sort = data;
    for (uint32_t t = 0; t < sort->execution->n_threads; t++)
        if (!spool_best(sort, &sort->best[t], thread, error))
            return false;
    return true;
}

static bool sample_batch(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Sort *sort = data;
    uint64_t stride =
        MAX(skep_spool_size(sort->rows, sort->partition).n_rows / sort->n_ranges / SAMPLES_PER_RANGE, 1);
    uint32_t *rows = skep_arena_array(thread->scratch, uint32_t, batch->n_rows), n = 0;
    /* One row from each stride, at a place that no period in the data can follow. */
    for (uint64_t s = sort->n_sampled / stride; s * stride < sort->n_sampled + batch->n_rows; s++) {
        uint64_t row = s * stride + skep_hash_mix(s) % stride - sort->n_sampled;
        if (row < batch->n_rows)
            rows[n++] = row;
    }
    sort->n_sampled += batch->n_rows;
    SkepBatch *keys = skep_batch_rearrange(batch, sort->schema.key_columns, sort->schema.n_keys);
    return n == 0 ||
           skep_sorter_append(sort->samples,
                              skep_batch_select(keys, &(SkepSelection){.rows = rows, .n_rows = n}), error);
}

static bool choose_splitters(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    Sort *sort = data;
    SkepSelection order;
    if (!skep_spool_read(sort->rows, sort->partition, thread, sample_batch, sort, error) ||
        !skep_sorter_sort(sort->samples, &order, error))
        return false;
    for (uint64_t r = 0; r < sort->n_ranges; r++)
        sort->splitters[r] = order.rows[MIN((r + 1) * order.n_rows / sort->n_ranges, order.n_rows - 1)];
    return true;
}

/* The rows that sort after splitter number `ranges[row] + offset`. */
static const uint64_t *after_splitters(const Sort *sort, const SkepVector *const *keys,
                                       const uint32_t *ranges, uint32_t offset, uint64_t **tied,
                                       SkepArena *arena) {
    uint32_t n = keys[0]->n_rows, *rows = skep_arena_array(arena, uint32_t, n);
    for (uint32_t i = 0; i < n; i++)
        rows[i] = sort->splitters[ranges[i] + offset];
    const SkepVector **splitters = skep_arena_new0(arena, const SkepVector *, sort->schema.n_keys);
    for (uint32_t k = 0; k < sort->schema.n_keys; k++)
        splitters[k] = skep_vector_take(arena, skep_builder_vector(sort->samples->columns[k]),
                                        &(SkepSelection){.rows = rows, .n_rows = n});
    return skep_sorts_before(arena, sort->schema.n_keys, sort->schema.directions, splitters, keys, tied);
}

/* A binary search of the splitters, a step at a time for the whole batch. */
static bool distribute(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Sort *sort = data;
    SkepArena *arena = thread->scratch;
    const SkepVector **keys = key_columns(&sort->schema, batch, error);
    if (!keys)
        return false;
    for (uint32_t k = 0; k < sort->schema.n_keys; k++)
        keys[k] = skep_vector_flatten(arena, keys[k]);
    uint32_t *ranges = skep_arena_new0(arena, uint32_t, batch->n_rows);
    for (uint32_t step = sort->n_ranges / 2; step > 0; step /= 2) {
        SkepArenaMark mark = skep_arena_mark(arena);
        const uint64_t *after = after_splitters(sort, keys, ranges, step - 1, NULL, arena);
        for (uint32_t i = 0; i < batch->n_rows; i++)
            ranges[i] += skep_bit_get(after, i) * step;
        skep_arena_release(arena, mark);
    }
    uint64_t *tied;
    after_splitters(sort, keys, ranges, 0, &tied, arena);
    for (uint32_t i = 0; i < batch->n_rows; i++)
        ranges[i] = 2 * ranges[i] + (skep_bit_get(tied, i) & (ranges[i] + 1 < sort->n_ranges));
    return skep_spool_scatter(sort->ranges, thread, ranges, batch, error);
}

/* What one partition may still emit under the limit. */
typedef struct {
    const Sort *sort;
    uint64_t n_allowed;
} Quota;

static bool emit_ordered(Quota *quota, SkepThread *thread, SkepBatch *rows, SkepSelection order,
                         GError **error) {
    const Sort *sort = quota->sort;
    order.n_rows = MIN(order.n_rows, quota->n_allowed);
    quota->n_allowed -= order.n_rows;
    return skep_emit_rows(sort->execution, sort->node, sort->out, thread,
                          skep_batch_rearrange(rows, sort->identity, sort->n_outputs), &order, error);
}

static bool emit_ties(void *quota, SkepThread *thread, SkepBatch *batch, GError **error) {
    return emit_ordered(quota, thread, batch, skep_selection_range(thread->scratch, 0, batch->n_rows), error);
}

static bool emit_partition(void *data, SkepThread *thread, size_t partition, GError **error) {
    const Sort *sort = data;
    Quota quota = {sort, sort->limit};
    for (uint32_t p = 0; p < partition && quota.n_allowed != SKEP_NO_LIMIT; p++)
        quota.n_allowed -= MIN(quota.n_allowed, skep_spool_size(sort->ranges, p).n_rows);
    if (quota.n_allowed == 0 || skep_spool_size(sort->ranges, partition).n_rows == 0)
        return true;
    if (partition % 2)
        return skep_spool_read(sort->ranges, partition, thread, emit_ties, &quota, error);
    g_autoptr(SkepSorter) sorter = skep_sorter_new(&sort->schema, &sort->execution->budget);
    if (!skep_spool_load(sort->ranges, partition, thread, 0, sort->schema.n_columns, sorter->columns, error))
        return false;
    skep_spool_discard(sort->ranges, partition);
    SkepSelection order;
    return skep_sorter_sort(sorter, &order, error) &&
           emit_ordered(&quota, thread, skep_sorter_rows(sorter, thread->scratch), order, error);
}

static uint32_t count_ranges(const Sort *sort) {
    const SkepExecution *execution = sort->execution;
    uint64_t n_rows = skep_spool_size(sort->rows, 0).n_rows;
    if (execution->task->settings.force_spill)
        return n_rows ? FORCED_RANGES : 1;
    uint64_t n_bytes = skep_spool_loaded_bytes(sort->rows, 0, sort->schema.n_columns, sort->schema.types,
                                               SKEP_SORT_ROW_BYTES);
    uint64_t for_memory = n_bytes * 2 * execution->n_threads / (skep_memory_share(execution) + 1);
    uint64_t for_threads = MIN(n_rows / PARALLEL_ROWS, (uint64_t)4 * execution->n_threads - 1);
    uint64_t wanted =
        MAX(MAX(for_memory, for_threads), MIN(n_rows / ROWS_PER_RANGE, MOST_RANGES_FOR_SPEED - 1));
    return wanted == 0 ? 1 : 1U << g_bit_storage(MIN(wanted, MOST_RANGES - 1));
}

static bool cut_ranges(Sort *sort, GError **error) {
    SkepExecution *execution = sort->execution;
    sort->samples = skep_sorter_new(&sort->key_schema, &execution->budget);
    sort->splitters = skep_arena_new0(execution->arena, uint32_t, sort->n_ranges);
    sort->ranges = skep_spool_new(execution, sort->node, 2 * sort->n_ranges - 1);
    if (!skep_run_morsels(execution, sort->node, NULL, 1, choose_splitters, sort, error) ||
        !skep_spool_drain(sort->rows, sort->partition, NULL, distribute, sort, error))
        return false;
    skep_spool_finish(sort->ranges);
    return true;
}

static bool sort_rows(Sort *sort, GError **error) {
    sort->n_ranges = count_ranges(sort);
    if (sort->n_ranges == 1)
        sort->ranges = g_steal_pointer(&sort->rows);
    else if (!cut_ranges(sort, error))
        return false;
    return skep_run_morsels(sort->execution, sort->node, sort->out, 2 * sort->n_ranges - 1, emit_partition,
                            sort, error);
}

static Sort sort_begin(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                       SkepSpool *rows, SkepConsumer *out) {
    SkepArena *arena = execution->arena;
    const SkepType **key_types = skep_arena_new0(arena, const SkepType *, schema->n_keys);
    for (uint32_t k = 0; k < schema->n_keys; k++)
        key_types[k] = schema->types[schema->key_columns[k]];
    const uint32_t *identity = skep_selection_range(arena, 0, MAX(schema->n_columns, schema->n_keys)).rows;
    return (Sort){.consumer = {.push = push, .node = node},
                  .execution = execution,
                  .node = node,
                  .out = out,
                  .n_outputs = schema->n_columns,
                  .limit = SKEP_NO_LIMIT,
                  .schema = *schema,
                  .key_schema = {schema->n_keys, schema->n_keys, key_types, identity, schema->directions},
                  .identity = identity,
                  .rows = rows};
}

static void sort_end(Sort *sort) {
    for (uint32_t t = 0; sort->best && t < sort->execution->n_threads; t++)
        skep_sorter_free(sort->best[t].rows);
    skep_sorter_free(sort->samples);
    skep_spool_free(sort->rows);
    skep_spool_free(sort->ranges);
}

SkepSpool *skep_cut_ranges(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                           SkepSpool *rows, uint32_t partition, uint64_t n_wanted, GError **error) {
    Sort sort = sort_begin(execution, node, schema, rows, NULL);
    sort.partition = partition;
    sort.n_ranges = 1U << g_bit_storage(CLAMP(n_wanted, 2, MOST_RANGES) - 1);
    SkepSpool *ranges = cut_ranges(&sort, error) ? g_steal_pointer(&sort.ranges) : NULL;
    sort.rows = NULL;
    sort_end(&sort);
    return ranges;
}

bool skep_sort_spool(SkepExecution *execution, const SkepPlan *node, const SkepSortSchema *schema,
                     SkepSpool *rows, SkepConsumer *out, GError **error) {
    Sort sort = sort_begin(execution, node, schema, rows, out);
    bool ok = sort_rows(&sort, error);
    sort_end(&sort);
    return ok;
}

bool skep_run_sort(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    SkepArena *arena = execution->arena;
    uint32_t n_keys = node->sort.n_keys;
    if (n_keys == 0)
        return skep_fail(error, SKEP_ERROR_INTERNAL, "A sort has no keys");
    if (node->sort.limit == 0)
        return true;
    SkepExprSet stored = skep_expr_set_of_outputs(execution, node);
    uint32_t *columns = skep_arena_new0(arena, uint32_t, n_keys);
    SkepDirection *directions = skep_arena_new0(arena, SkepDirection, n_keys);
    for (uint32_t k = 0; k < n_keys; k++) {
        const SkepSortKey *key = &node->sort.keys[k];
        columns[k] = skep_expr_set_add(&stored, arena, key->expr);
        directions[k] = (SkepDirection){key->descending, key->nulls_first};
    }
    g_autoptr(SkepProjector) projector =
        skep_projector_new(execution, node->children[0], stored.n_exprs, stored.exprs);
    SkepSortSchema schema = {stored.n_exprs, n_keys, stored.types, columns, directions};
    Sort sort = sort_begin(execution, node, &schema, skep_spool_new(execution, node, 1), out);
    sort.n_outputs = node->n_outputs;
    sort.limit = node->sort.limit;
    sort.projector = projector;
    sort.best = sort.limit <= TOP_N_ROWS ? skep_arena_new0(arena, Best, execution->n_threads) : NULL;
    g_autoptr(SkepCutoff) cutoff = sort.cutoff = sort.best ? skep_cutoff_new(execution, node) : NULL;
    bool ok = skep_run(execution, node->children[0], &sort.consumer, error) &&
              skep_run_morsels(execution, node, NULL, sort.best != NULL, spool_all_best, &sort, error);
    if (ok)
        skep_spool_finish(sort.rows);
    ok = ok && sort_rows(&sort, error);
    sort_end(&sort);
    return ok;
}
