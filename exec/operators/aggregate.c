/* GROUP BY. Each thread aggregates into a table of its own, small enough to stay in cache. A table that fills
 * up is flushed, as exported states partitioned by key, to a spool. Each partition is then merged in one
 * table; if even that is too large for memory, the partition is flushed and split in the same way.
 *
 * Text keys are too bulky to spool again at each flush. A full table of them is merged into the shards, and
 * while it gains little its rows go straight there. Each grouping set has all of this to itself. */
#include "exec/operators/aggregate_parts.h"

enum {
    CACHED_GROUPS = 1 << 17,
    FEW_GROUPS = 1 << 13, /* are merged by one thread */
    DEEPEST_SPLIT = 5,
    SHARDS_PER_THREAD = 8,
    MOST_SHARDS = 256,
    FEWEST_ROWS_PER_SHARD = 64, /* of a batch that goes straight to them */
    BYPASSED_BATCHES = 1024,
    BLIND_GROUPS = 7 * SKEP_BATCH_ROWS,
};

typedef SkepGroupRun Aggregation;
typedef SkepGroupTable Table;

static Table *table_of(const Aggregation *aggregation, const SkepThread *thread) {
    Table **table = &aggregation->tables[thread->index];
    return *table = *table ? *table : skep_group_table_new(aggregation);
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
    bool bypasses = table->n_batches_to_bypass > 0;
    table->n_batches_to_bypass -= bypasses;
    if (bypasses && aggregation->n_shards)
        return skep_shards_add(aggregation, thread, columns, batch->n_rows, aggregation->takes_states, error);
    skep_grouper_set_blind(table->grouper, bypasses);
    if (!skep_group_table_add(aggregation, table, columns, NULL, batch->n_rows, aggregation->takes_states,
                              thread->scratch, error))
        return false;
    size_t most_groups =
        bypasses ? BLIND_GROUPS : MAX(CACHED_GROUPS, skep_grouper_direct_capacity(table->grouper));
    if (table->n_groups <= most_groups && (!bypasses || table->n_batches_to_bypass > 0) &&
        !skep_group_table_is_too_large(aggregation, table, aggregation->table_limit_bytes))
        return true;
    /* The next stage merges states anyway. */
    if (aggregation->gives_states)
        return skep_group_table_emit(aggregation, table, thread, error);
    if (!aggregation->n_shards) {
        /* While looking keys up gains little, the table only gathers rows into batches for the spool. */
        if (!bypasses && 2 * table->n_rows < 3 * (uint64_t)table->n_groups)
            table->n_batches_to_bypass = BYPASSED_BATCHES;
        aggregation->has_flushed = true;
        return skep_group_table_flush(aggregation, table, thread, aggregation->spool, SKEP_GROUP_PARTITIONS,
                                      0, error);
    }
    aggregation->has_filled_shards = true;
    if (table->n_rows < 3 * (uint64_t)table->n_groups &&
        aggregation->n_shards * FEWEST_ROWS_PER_SHARD <= SKEP_BATCH_ROWS)
        table->n_batches_to_bypass = BYPASSED_BATCHES;
    return skep_shards_merge(aggregation, table, thread, error);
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
        !skep_group_table_add(aggregation, table, batch->columns, NULL, batch->n_rows, true, thread->scratch,
                              error))
        return false;
    if (merge->depth == DEEPEST_SPLIT ||
        !skep_group_table_is_too_large(aggregation, table, aggregation->table_limit_bytes))
        return true;
    if (!merge->overflow)
        merge->overflow = skep_spool_new(aggregation->execution, aggregation->node, SKEP_GROUP_PARTITIONS);
    return skep_group_table_flush(aggregation, table, thread, merge->overflow, SKEP_GROUP_PARTITIONS,
                                  merge->depth + 1, error);
}

static bool merge_partition(const Aggregation *aggregation, SkepSpool *spool, uint32_t partition,
                            uint32_t depth, SkepThread *thread, GError **error) {
    Merge merge = {.aggregation = aggregation, .depth = depth};
    bool ok = skep_spool_read(spool, partition, thread, merge_batch, &merge, error);
    g_autoptr(SkepSpool) overflow = merge.overflow;
    skep_spool_discard(spool, partition);
    Table *table = table_of(aggregation, thread);
    if (!ok || !overflow)
        return ok && skep_group_table_emit(aggregation, table, thread, error);
    if (!skep_group_table_flush(aggregation, table, thread, overflow, SKEP_GROUP_PARTITIONS, depth + 1,
                                error))
        return false;
    skep_spool_finish(overflow);
    for (uint32_t p = 0; p < SKEP_GROUP_PARTITIONS && ok; p++)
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
    bool ok = !table || skep_group_table_flush(aggregation, table, thread, aggregation->spool,
                                               aggregation->n_partitions, 0, error);
    skep_group_table_free(aggregation, table);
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
    Table *table = g_steal_pointer(&aggregation->tables[owner]);
    bool ok = !table || skep_shards_merge(aggregation, table, thread, error);
    skep_group_table_free(aggregation, table);
    return ok;
}

static bool emit_shard_morsel(void *data, SkepThread *thread, size_t shard, GError **error) {
    Aggregation *aggregation = data;
    Table *table = g_steal_pointer(&aggregation->shards[shard].table);
    bool ok = !table || skep_group_table_emit(aggregation, table, thread, error);
    skep_group_table_free(aggregation, table);
    return ok;
}

/* A lone morsel runs on thread 0, whose table takes in the few groups of the others. */
static bool emit_morsel(void *data, SkepThread *thread, size_t morsel G_GNUC_UNUSED, GError **error) {
    Aggregation *aggregation = data;
    Table *table = table_of(aggregation, thread);
    bool ok = true;
    for (uint32_t t = 1; ok && t < aggregation->execution->n_threads; t++) {
        Table *other = g_steal_pointer(&aggregation->tables[t]);
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        ok = !other || !other->n_groups ||
             skep_group_table_absorb(aggregation, table, other, thread->scratch, error);
        skep_arena_release(thread->scratch, mark);
        skep_group_table_free(aggregation, other);
    }
    return ok && skep_group_table_emit(aggregation, table, thread, error);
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
    if (!has_flushed && (n_other_groups == 0 || n_groups <= SKEP_BATCH_ROWS))
        return skep_run_morsels(execution, aggregation->node, aggregation->out, 1, emit_morsel, aggregation,
                                error);
    aggregation->n_partitions =
        has_flushed ? SKEP_GROUP_PARTITIONS : CLAMP(n_groups / FEW_GROUPS, 1, SKEP_GROUP_PARTITIONS);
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
    *aggregation =
        (Aggregation){.consumer = {.push = push, .node = first},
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
                      .spool = skep_spool_new_among(execution, node, SKEP_GROUP_PARTITIONS, n_sets)};
    SkepExprSet inputs = {0};
    for (uint32_t k = 0; k < spec->n_keys; k++) {
        if (!skep_grouping_has_key(aggregation, k))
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
    aggregation->shards =
        g_aligned_alloc0(aggregation->n_shards, sizeof(SkepGroupShard), _Alignof(SkepGroupShard));
    /* Growing a table can triple it for a moment, and joins below it have yet to take their share. */
    size_t share = execution->task->settings.force_spill ? 0 : skep_memory_share(execution) / n_sets;
    aggregation->table_limit_bytes = share / 4 / execution->n_threads;
    aggregation->shard_limit_bytes = share * 2 / 3 / MAX(aggregation->n_shards, 1);
}

static void end(Aggregation *aggregation) {
    for (uint32_t t = 0; t < aggregation->execution->n_threads; t++)
        skep_group_table_free(aggregation, aggregation->tables[t]);
    for (uint32_t s = 0; s < aggregation->n_shards; s++)
        skep_group_table_free(aggregation, aggregation->shards[s].table);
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
