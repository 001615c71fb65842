/* GROUP BY. Each thread aggregates into a table of its own, small enough to stay in cache. A table that fills
 * up is flushed, as exported states partitioned by key, to a spool. Each partition is then merged in one
 * table; if even that is too large for memory, the partition is flushed and split in the same way.
 *
 * Text keys are too bulky to spool again at each flush. A full table of them is merged into the shards, which
 * divide the keys by hash and are shared by all threads, and while it gains little its rows go straight
 * there. Only a shard that outgrows its memory is flushed. */
#include "common/hash.h"
#include "exec/operators/grouper.h"
#include "exec/operators/projector.h"
#include "exec/operators/spool.h"

enum {
    CACHED_GROUPS = 1 << 17,
    FORCED_GROUPS = 16,
    FEW_GROUPS = 1 << 13, /* are merged by one thread */
    N_PARTITIONS = 64,
    FLUSHED_ROWS = 1 << 15,
    MEMO_BYTES = 16 << 20,
    DEEPEST_SPLIT = 5,
    SHARDS_PER_THREAD = 8,
    MOST_SHARDS = 256,
    FEWEST_ROWS_PER_SHARD = 64, /* of a batch that goes straight to them */
    BYPASSED_BATCHES = 1024,
};

typedef struct {
    SkepGrouper *grouper;
    SkepAccumulator *accumulators;
    uint32_t n_groups; /* that have states */
    uint64_t n_rows;   /* since it was empty */
    uint32_t n_batches_to_bypass;
} Table;

typedef struct {
    _Alignas(64) GMutex lock;
    Table *table;
    bool is_broken; /* by an error, which another thread reports */
} Shard;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    SkepConsumer *out;
    const SkepAggregate *spec;
    const SkepGroupingSet *set; /* if it takes only one, whose absent keys it leaves out */
    uint32_t n_keys, n_calls;
    const SkepAggregateCall *calls;
    const SkepType **key_types;
    uint32_t *columns; /* of the keys and then the arguments, in the projector's batches */
    SkepProjector *projector;
    bool takes_states, gives_states;
    size_t table_limit_bytes, shard_limit_bytes;
    Table **tables;    /* by thread */
    uint32_t n_shards; /* 0 unless a key is text */
    Shard *shards;
    atomic_bool has_filled_shards, has_flushed;
    SkepSpool *spool;
    uint32_t n_partitions;
} Aggregation;

static Table *table_new(const Aggregation *aggregation) {
    SkepBudget *budget = &aggregation->execution->budget;
    Table *table = g_new(Table, 1);
    *table = (Table){.grouper = skep_grouper_new(aggregation->n_keys, aggregation->key_types, budget,
                                                 MIN(MEMO_BYTES, aggregation->table_limit_bytes / 4)),
                     .accumulators = g_new(SkepAccumulator, aggregation->n_calls)};
    for (uint32_t c = 0; c < aggregation->n_calls; c++) {
        const SkepAggregateCall *call = &aggregation->calls[c];
        table->accumulators[c] =
            skep_accumulator(call->function, call->input_type, call->result_type, budget);
    }
    return table;
}

static void table_reset(const Aggregation *aggregation, Table *table) {
    skep_grouper_reset(table->grouper);
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        skep_accumulator_reset(&table->accumulators[c]);
    table->n_groups = 0;
    table->n_rows = 0;
}

static void table_free(const Aggregation *aggregation, Table *table) {
    if (!table)
        return;
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        skep_accumulator_clear(&table->accumulators[c]);
    skep_grouper_free(table->grouper);
    g_free(table->accumulators);
    g_free(table);
}

static Table *table_of(const Aggregation *aggregation, const SkepThread *thread) {
    Table **table = &aggregation->tables[thread->index];
    return *table = *table ? *table : table_new(aggregation);
}

static bool table_is_too_large(const Aggregation *aggregation, const Table *table, size_t limit_bytes) {
    size_t n_bytes = skep_key_table_size(skep_grouper_keys(table->grouper));
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        n_bytes += skep_accumulator_size(&table->accumulators[c]);
    return table->n_groups > FORCED_GROUPS && n_bytes > limit_bytes;
}

static bool add_states(const Aggregation *aggregation, Table *table, GError **error) {
    table->n_groups = skep_grouper_count(table->grouper);
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        if (!skep_accumulator_grow(&table->accumulators[c], table->n_groups, error))
            return false;
    return true;
}

/* A shard is far larger than the cache, and the kernels' loops do too much to keep many misses in flight. */
static void prefetch_states(const Aggregation *aggregation, const Table *table,
                            const SkepGrouping *grouping) {
    for (const SkepAccumulator *a = table->accumulators; a < table->accumulators + aggregation->n_calls; a++)
        for (size_t i = 0, state_bytes = a->function->state_size(a->input_type); i < grouping->n_rows; i++)
            __builtin_prefetch((const char *)a->states.data + grouping->groups[i] * state_bytes);
}

/* `columns` holds the keys, then for each call its argument or its exported states. */
static bool accumulate(const Aggregation *aggregation, Table *table, const SkepVector *const *columns,
                       const uint64_t *hashes, uint32_t n_rows, bool are_states, SkepArena *arena,
                       GError **error) {
    SkepGrouping grouping;
    table->n_rows += n_rows;
    if (!skep_grouper_assign(table->grouper, columns, hashes, n_rows, &grouping, arena, error) ||
        !add_states(aggregation, table, error))
        return false;
    if (hashes)
        prefetch_states(aggregation, table, &grouping);
    for (uint32_t c = 0; c < aggregation->n_calls; c++) {
        const SkepAggregateFunction *function = aggregation->calls[c].function;
        const SkepVector *input = columns[aggregation->n_keys + c];
        SkepArenaMark mark = skep_arena_mark(arena);
        if (!(are_states ? function->merge
                         : function->update)(&table->accumulators[c], &grouping,
                                             input ? skep_vector_flatten(arena, input) : NULL, arena, error))
            return false;
        skep_arena_release(arena, mark);
    }
    return true;
}

typedef struct {
    const Aggregation *aggregation;
    const Table *table;
    bool as_states;
} Groups;

static const SkepVector *load_groups(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                     GError **error) {
    const Groups *groups = batch->source;
    const Aggregation *aggregation = groups->aggregation;
    if (column < aggregation->n_keys)
        return skep_vector_take(batch->arena,
                                skep_key_table_column(skep_grouper_keys(groups->table->grouper), column),
                                selection);
    const SkepAggregateFunction *function = aggregation->calls[column - aggregation->n_keys].function;
    return (groups->as_states ? function->export : function->finish)(
        &groups->table->accumulators[column - aggregation->n_keys], selection, batch->arena, error);
}

/* All of a table's groups. Use only slices of it. */
static SkepBatch *groups_batch(SkepArena *arena, Groups groups) {
    SkepBatch *batch = skep_batch_new(arena, groups.aggregation->n_keys + groups.aggregation->n_calls,
                                      groups.table->n_groups);
    batch->load = load_groups;
    batch->source = skep_arena_copy(arena, &groups, sizeof groups);
    return batch;
}

static bool flush(const Aggregation *aggregation, Table *table, SkepThread *thread, SkepSpool *spool,
                  uint32_t n_partitions, uint32_t depth, GError **error) {
    const SkepBatch *all = groups_batch(thread->scratch, (Groups){aggregation, table, true});
    uint32_t step = n_partitions > 1 ? FLUSHED_ROWS : SKEP_BATCH_ROWS;
    for (uint32_t start = 0; start < all->n_rows; start += step) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *rows = skep_batch_slice(all, start, MIN(step, all->n_rows - start));
        if (!skep_batch_load_all(rows, error))
            return false;
        const uint32_t *partitions =
            skep_partition_rows(thread->scratch, aggregation->n_keys, rows->columns, rows->n_rows,
                                SKEP_SEED_AGGREGATE + depth, n_partitions);
        if (!skep_spool_scatter(spool, thread, partitions, rows, error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    table_reset(aggregation, table);
    return true;
}

static bool has_key(const Aggregation *aggregation, uint32_t key) {
    return !aggregation->set || aggregation->set->has_key[key];
}

static SkepBatch *with_all_keys(const Aggregation *aggregation, const SkepBatch *groups) {
    const SkepAggregate *spec = aggregation->spec;
    uint32_t *from = skep_arena_array(groups->arena, uint32_t, spec->n_keys + spec->n_calls);
    for (uint32_t i = 0, n_taken = 0; i < spec->n_keys + spec->n_calls; i++)
        from[i] = i >= spec->n_keys || has_key(aggregation, i) ? n_taken++ : SKEP_NO_COLUMN;
    SkepBatch *all = skep_batch_rearrange(groups, from, spec->n_keys + spec->n_calls);
    for (uint32_t k = 0; k < spec->n_keys; k++)
        if (!has_key(aggregation, k))
            all->columns[k] =
                k == spec->sets.key
                    ? skep_vector_constant(groups->arena, spec->keys[k]->type,
                                           &(SkepValue){.integer = aggregation->set->marker}, groups->n_rows)
                    : skep_vector_nulls(groups->arena, spec->keys[k]->type, groups->n_rows);
    return all;
}

static bool emit(const Aggregation *aggregation, Table *table, SkepThread *thread, GError **error) {
    if (aggregation->set && table->n_rows == 0)
        return true;
    if (!add_states(aggregation, table, error)) /* the one group of no keys, if no row came */
        return false;
    const SkepBatch *groups =
        groups_batch(thread->scratch, (Groups){aggregation, table, aggregation->gives_states});
    bool ok = skep_emit_rows(aggregation->execution, aggregation->node, aggregation->out, thread,
                             aggregation->set ? with_all_keys(aggregation, groups) : groups, NULL, error);
    table_reset(aggregation, table);
    return ok;
}

typedef struct {
    Aggregation *aggregation;
    bool are_states;
} Absorption;

/* The last column holds the hashes. */
static bool add_to_shard(void *data, SkepThread *thread, uint32_t number, SkepBatch *rows, GError **error) {
    const Absorption *absorption = data;
    Aggregation *aggregation = absorption->aggregation;
    if (!skep_batch_load_all(rows, error))
        return false;
    const uint64_t *hashes = rows->columns[rows->n_columns - 1]->data;
    for (uint32_t c = 0; !absorption->are_states && c < aggregation->n_calls; c++)
        if (aggregation->columns[aggregation->n_keys + c] == SKEP_NO_COLUMN)
            rows->columns[aggregation->n_keys + c] = NULL;
    Shard *shard = &aggregation->shards[number];
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shard->lock);
    if (shard->is_broken)
        return true;
    Table *table = shard->table = shard->table ? shard->table : table_new(aggregation);
    bool ok = accumulate(aggregation, table, rows->columns, hashes, rows->n_rows, absorption->are_states,
                         thread->scratch, error);
    /* While memory is plentiful, a grouping set may use the shares of the others. */
    size_t n_shares =
        skep_memory_is_tight(aggregation->execution) ? 1 : MAX(aggregation->spec->sets.n_sets, 1);
    if (ok && table_is_too_large(aggregation, table, aggregation->shard_limit_bytes * n_shares)) {
        aggregation->has_flushed = true;
        ok = flush(aggregation, table, thread, aggregation->spool, N_PARTITIONS, 0, error);
    }
    shard->is_broken = !ok;
    return ok;
}

/* `columns` is as for accumulate(). */
static bool add_to_shards(Aggregation *aggregation, SkepThread *thread, const SkepVector *const *columns,
                          uint32_t n_rows, bool are_states, GError **error) {
    SkepArena *arena = thread->scratch;
    uint32_t n_columns = aggregation->n_keys + aggregation->n_calls,
             *shards = skep_arena_array(arena, uint32_t, n_rows);
    const uint64_t *hashes = skep_hash_rows(arena, aggregation->n_keys, columns, n_rows, SKEP_KEY_TABLE_SEED);
    for (uint32_t i = 0, n_shards = aggregation->n_shards; i < n_rows; i++)
        shards[i] = (hashes[i] & UINT32_MAX) * n_shards >> 32;
    SkepBatch *rows = skep_batch_new(arena, n_columns + 1, n_rows);
    for (uint32_t c = 0; c < n_columns; c++)
        rows->columns[c] =
            columns[c] ? columns[c] : skep_vector_nulls(arena, skep_type(SKEP_TYPE_VOID), n_rows);
    rows->columns[n_columns] = skep_vector_wrap(arena, SKEP_PHYS_I64, n_rows, hashes);
    return skep_split_batch(thread, rows, shards, aggregation->n_shards, add_to_shard,
                            &(Absorption){aggregation, are_states}, error);
}

static bool merge_into_shards(Aggregation *aggregation, Table *table, SkepThread *thread, GError **error) {
    const SkepBatch *all = groups_batch(thread->scratch, (Groups){aggregation, table, true});
    /* No shard may get more than a batch. */
    for (uint32_t start = 0; start < all->n_rows; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *rows = skep_batch_slice(all, start, MIN(SKEP_BATCH_ROWS, all->n_rows - start));
        if (!skep_batch_load_all(rows, error) ||
            !add_to_shards(aggregation, thread, rows->columns, rows->n_rows, true, error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    table_reset(aggregation, table);
    return true;
}

static bool push(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    Aggregation *aggregation = (Aggregation *)self;
    const SkepBatch *inputs = skep_projector_load(aggregation->projector, thread, batch, error);
    if (!inputs)
        return false;
    uint32_t n_columns = aggregation->n_keys + aggregation->n_calls;
    const SkepVector **columns = skep_arena_new0(thread->scratch, const SkepVector *, n_columns);
    for (uint32_t i = 0; i < n_columns; i++)
        columns[i] =
            aggregation->columns[i] == SKEP_NO_COLUMN ? NULL : inputs->columns[aggregation->columns[i]];
    Table *table = table_of(aggregation, thread);
    if (table->n_batches_to_bypass > 0) {
        table->n_batches_to_bypass--;
        return add_to_shards(aggregation, thread, columns, batch->n_rows, aggregation->takes_states, error);
    }
    if (!accumulate(aggregation, table, columns, NULL, batch->n_rows, aggregation->takes_states,
                    thread->scratch, error))
        return false;
    if (table->n_groups <= MAX(CACHED_GROUPS, skep_grouper_direct_capacity(table->grouper)) &&
        !table_is_too_large(aggregation, table, aggregation->table_limit_bytes))
        return true;
    /* The next stage merges states anyway. */
    if (aggregation->gives_states)
        return emit(aggregation, table, thread, error);
    if (!aggregation->n_shards) {
        aggregation->has_flushed = true;
        return flush(aggregation, table, thread, aggregation->spool, N_PARTITIONS, 0, error);
    }
    aggregation->has_filled_shards = true;
    if (table->n_rows < 3 * (uint64_t)table->n_groups &&
        aggregation->n_shards * FEWEST_ROWS_PER_SHARD <= SKEP_BATCH_ROWS)
        table->n_batches_to_bypass = BYPASSED_BATCHES;
    return merge_into_shards(aggregation, table, thread, error);
}

typedef struct {
    const Aggregation *aggregation;
    uint32_t depth;
    SkepSpool *overflow;
} Merge;

static bool merge_batch(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Merge *merge = data;
    const Aggregation *aggregation = merge->aggregation;
    Table *table = table_of(aggregation, thread);
    if (!skep_batch_load_all(batch, error) ||
        !accumulate(aggregation, table, batch->columns, NULL, batch->n_rows, true, thread->scratch, error))
        return false;
    if (merge->depth == DEEPEST_SPLIT ||
        !table_is_too_large(aggregation, table, aggregation->table_limit_bytes))
        return true;
    if (!merge->overflow)
        merge->overflow = skep_spool_new(aggregation->execution, aggregation->node, N_PARTITIONS);
    return flush(aggregation, table, thread, merge->overflow, N_PARTITIONS, merge->depth + 1, error);
}

static bool merge_partition(const Aggregation *aggregation, SkepSpool *spool, uint32_t partition,
                            uint32_t depth, SkepThread *thread, GError **error) {
    Merge merge = {.aggregation = aggregation, .depth = depth};
    bool ok = skep_spool_read(spool, partition, thread, merge_batch, &merge, error);
    g_autoptr(SkepSpool) overflow = merge.overflow;
    skep_spool_discard(spool, partition);
    Table *table = table_of(aggregation, thread);
    if (!ok || !overflow)
        return ok && emit(aggregation, table, thread, error);
    if (!flush(aggregation, table, thread, overflow, N_PARTITIONS, depth + 1, error))
        return false;
    skep_spool_finish(overflow);
    for (uint32_t p = 0; p < N_PARTITIONS && ok; p++)
        ok = merge_partition(aggregation, overflow, p, depth + 1, thread, error);
    return ok;
}

static bool merge_morsel(void *data, SkepThread *thread, size_t partition, GError **error) {
    const Aggregation *aggregation = data;
    return merge_partition(aggregation, aggregation->spool, partition, 0, thread, error);
}

static bool flush_and_free(const Aggregation *aggregation, Table **owner, SkepThread *thread,
                           GError **error) {
    Table *table = g_steal_pointer(owner);
    bool ok =
        !table || flush(aggregation, table, thread, aggregation->spool, aggregation->n_partitions, 0, error);
    table_free(aggregation, table);
    return ok;
}

/* The threads' tables, and then the shards. */
static bool flush_morsel(void *data, SkepThread *thread, size_t number, GError **error) {
    Aggregation *aggregation = data;
    uint32_t n_threads = aggregation->execution->n_threads;
    return flush_and_free(aggregation,
                          number < n_threads ? &aggregation->tables[number]
                                             : &aggregation->shards[number - n_threads].table,
                          thread, error);
}

static bool merge_table_morsel(void *data, SkepThread *thread, size_t owner, GError **error) {
    Aggregation *aggregation = data;
    return !aggregation->tables[owner] ||
           merge_into_shards(aggregation, aggregation->tables[owner], thread, error);
}

static bool emit_shard_morsel(void *data, SkepThread *thread, size_t shard, GError **error) {
    Aggregation *aggregation = data;
    Table *table = g_steal_pointer(&aggregation->shards[shard].table);
    bool ok = !table || emit(aggregation, table, thread, error);
    table_free(aggregation, table);
    return ok;
}

static bool emit_morsel(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    return emit(data, table_of(data, thread), thread, error);
}

static bool finish(Aggregation *aggregation, GError **error) {
    SkepExecution *execution = aggregation->execution;
    if (aggregation->has_filled_shards &&
        !skep_run_morsels(execution, aggregation->node, NULL, execution->n_threads, merge_table_morsel,
                          aggregation, error))
        return false;
    bool has_flushed = aggregation->has_flushed;
    if (aggregation->has_filled_shards && !has_flushed)
        return skep_run_morsels(execution, aggregation->node, aggregation->out, aggregation->n_shards,
                                emit_shard_morsel, aggregation, error);
    size_t n_groups = 0, n_other_groups = 0;
    for (uint32_t t = 0; t < execution->n_threads; t++) {
        const Table *table = aggregation->tables[t];
        n_groups += table ? table->n_groups : 0;
        n_other_groups += table && t > 0 ? table->n_groups : 0;
    }
    /* A lone morsel runs on thread 0, whose table then holds everything. */
    if (!has_flushed && n_other_groups == 0)
        return skep_run_morsels(execution, aggregation->node, aggregation->out, 1, emit_morsel, aggregation,
                                error);
    aggregation->n_partitions = has_flushed ? N_PARTITIONS : CLAMP(n_groups / FEW_GROUPS, 1, N_PARTITIONS);
    if (!skep_run_morsels(execution, aggregation->node, NULL,
                          execution->n_threads + (has_flushed ? aggregation->n_shards : 0), flush_morsel,
                          aggregation, error))
        return false;
    skep_spool_finish(aggregation->spool);
    return skep_run_morsels(execution, aggregation->node, aggregation->out, aggregation->n_partitions,
                            merge_morsel, aggregation, error);
}

/* The PARTIAL half of a FINAL node, if the exchange between them is fused and they can run as one. */
static const SkepPlan *fused_partial(const SkepExecution *execution, const SkepPlan *node) {
    const SkepPlan *border = node->children[0];
    if (node->aggregate.phase != SKEP_PHASE_FINAL || border->kind != SKEP_PLAN_EXCHANGE ||
        skep_stage_input(execution, border))
        return NULL;
    const SkepPlan *partial = border->children[0];
    return partial->kind == SKEP_PLAN_AGGREGATE && partial->aggregate.phase == SKEP_PHASE_PARTIAL ? partial
                                                                                                  : NULL;
}

/* `first` is the node that takes the rows: `node`, or the PARTIAL half of it. */
static void begin(Aggregation *aggregation, SkepExecution *execution, const SkepPlan *node,
                  const SkepPlan *first, const SkepGroupingSet *set, SkepConsumer *out) {
    SkepArena *arena = execution->arena;
    const SkepAggregate *spec = &first->aggregate;
    uint32_t n_sets = MAX(spec->sets.n_sets, 1);
    *aggregation = (Aggregation){.consumer = {.push = push, .node = first},
                                 .execution = execution,
                                 .node = node,
                                 .out = out,
                                 .spec = spec,
                                 .set = set,
                                 .n_calls = spec->n_calls,
                                 .calls = spec->calls,
                                 .key_types = skep_arena_new0(arena, const SkepType *, spec->n_keys),
                                 .columns = skep_arena_new0(arena, uint32_t, spec->n_keys + spec->n_calls),
                                 .takes_states = spec->phase == SKEP_PHASE_FINAL,
                                 .gives_states = node->aggregate.phase == SKEP_PHASE_PARTIAL,
                                 .tables = skep_arena_new0(arena, Table *, execution->n_threads),
                                 .spool = skep_spool_new_among(execution, node, N_PARTITIONS, n_sets)};
    SkepExprSet inputs = {0};
    for (uint32_t k = 0; k < spec->n_keys; k++) {
        if (!has_key(aggregation, k))
            continue;
        if (spec->keys[k]->type->phys == SKEP_PHYS_STRING)
            aggregation->n_shards = MIN(SHARDS_PER_THREAD * execution->n_threads, MOST_SHARDS);
        aggregation->key_types[aggregation->n_keys] = spec->keys[k]->type;
        aggregation->columns[aggregation->n_keys++] = skep_expr_set_add(&inputs, arena, spec->keys[k]);
    }
    for (uint32_t c = 0; c < spec->n_calls; c++)
        aggregation->columns[aggregation->n_keys + c] =
            spec->calls[c].arg ? skep_expr_set_add(&inputs, arena, spec->calls[c].arg) : SKEP_NO_COLUMN;
    aggregation->projector = skep_projector_new(execution, first->children[0], inputs.n_exprs, inputs.exprs);
    aggregation->shards = g_aligned_alloc0(aggregation->n_shards, sizeof(Shard), _Alignof(Shard));
    /* Growing a table can triple it for a moment, and joins below it have yet to take their share. */
    size_t share = execution->task->settings.force_spill ? 0 : skep_memory_share(execution) / n_sets;
    aggregation->table_limit_bytes = share / 4 / execution->n_threads;
    aggregation->shard_limit_bytes = share * 2 / 3 / MAX(aggregation->n_shards, 1);
}

static void end(Aggregation *aggregation) {
    for (uint32_t t = 0; t < aggregation->execution->n_threads; t++)
        table_free(aggregation, aggregation->tables[t]);
    for (uint32_t s = 0; s < aggregation->n_shards; s++)
        table_free(aggregation, aggregation->shards[s].table);
    g_aligned_free(aggregation->shards);
    skep_projector_free(aggregation->projector);
    skep_spool_free(aggregation->spool);
}

/* Hands each batch to the aggregation of its grouping set. */
typedef struct {
    SkepConsumer consumer;
    SkepProjector *marker;
    Aggregation *aggregations;
} Router;

static bool route(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Router *router = (Router *)self;
    const SkepBatch *markers = skep_projector_load(router->marker, thread, batch, error);
    if (!markers)
        return false;
    Aggregation *aggregation = router->aggregations;
    for (SkepInt128 marker = skep_vector_value(markers->columns[0], 0).integer;
         aggregation->set->marker != marker;)
        aggregation++;
    return push(&aggregation->consumer, thread, batch, error);
}

bool skep_run_aggregate(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    const SkepPlan *partial = fused_partial(execution, node), *first = partial ? partial : node;
    const SkepAggregate *spec = &first->aggregate;
    for (const SkepAggregateCall *call = spec->calls; call < spec->calls + spec->n_calls; call++)
        if (call->distinct || !call->function->update)
            return skep_fail(error, SKEP_ERROR_INTERNAL, "The aggregate %s was not rewritten",
                             call->function->name);
    uint32_t n_sets = spec->sets.n_sets, n = MAX(n_sets, 1);
    Aggregation *aggregations = skep_arena_new0(execution->arena, Aggregation, n);
    for (uint32_t s = 0; s < n; s++)
        begin(&aggregations[s], execution, node, first, n_sets ? &spec->sets.sets[s] : NULL, out);
    g_autoptr(SkepProjector) marker =
        n_sets ? skep_projector_new(execution, first->children[0], 1, &spec->keys[spec->sets.key]) : NULL;
    Router router = {{.push = route, .node = first}, marker, aggregations};
    bool ok =
        skep_run(execution, first->children[0], n_sets ? &router.consumer : &aggregations->consumer, error);
    for (uint32_t s = 0; s < n; s++) {
        ok = ok && finish(&aggregations[s], error);
        end(&aggregations[s]);
    }
    return ok;
}
