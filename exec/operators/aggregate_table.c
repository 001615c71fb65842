/* One table of groups: their keys, and the states of each call. */
#include "exec/operators/aggregate_parts.h"

enum { FORCED_GROUPS = 16, FLUSHED_ROWS = 1 << 15, MEMO_BYTES = 16 << 20 };

typedef SkepGroupRun Aggregation;
typedef SkepGroupTable Table;

Table *skep_group_table_new(const Aggregation *aggregation) {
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

void skep_group_table_reset(const Aggregation *aggregation, Table *table) {
    skep_grouper_reset(table->grouper);
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        skep_accumulator_reset(&table->accumulators[c]);
    table->n_groups = 0;
    table->n_rows = 0;
}

void skep_group_table_free(const Aggregation *aggregation, Table *table) {
    if (!table)
        return;
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        skep_accumulator_clear(&table->accumulators[c]);
    skep_grouper_free(table->grouper);
    g_free(table->accumulators);
    g_free(table);
}

bool skep_group_table_is_too_large(const Aggregation *aggregation, const Table *table, size_t limit_bytes) {
    size_t n_bytes = skep_key_table_size(skep_grouper_keys(table->grouper));
    for (uint32_t c = 0; c < aggregation->n_calls; c++)
        n_bytes += skep_accumulator_size(&table->accumulators[c]);
    /* Operators set their limits before they know of each other's needs, so all may be at them at once. */
    const SkepBudget *budget = &aggregation->execution->budget;
    bool is_scarce = budget->used_bytes > budget->limit_bytes / 4 * 3;
    return table->n_groups > FORCED_GROUPS && n_bytes > (is_scarce ? limit_bytes / 4 : limit_bytes);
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
    for (const SkepAccumulator *a = table->accumulators; a < table->accumulators + aggregation->n_calls;
         a++) {
        if (a->function->user)
            continue;
        for (size_t i = 0, state_bytes = a->function->state_size(a->input_type); i < grouping->n_rows; i++)
            __builtin_prefetch((const char *)a->states.data + grouping->groups[i] * state_bytes);
    }
}

bool skep_group_table_add(const Aggregation *aggregation, Table *table, const SkepVector *const *columns,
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

SkepBatch *skep_group_table_rows(const Aggregation *aggregation, const Table *table, bool as_states,
                                 SkepArena *arena) {
    Groups groups = {aggregation, table, as_states};
    SkepBatch *batch = skep_batch_new(arena, aggregation->n_keys + aggregation->n_calls, table->n_groups);
    batch->load = load_groups;
    batch->source = skep_arena_copy(arena, &groups, sizeof groups);
    return batch;
}

bool skep_group_table_absorb(const Aggregation *aggregation, Table *table, Table *other, SkepArena *arena,
                             GError **error) {
    SkepBatch *rows =
        skep_batch_slice(skep_group_table_rows(aggregation, other, true, arena), 0, other->n_groups);
    for (uint32_t k = 0; k < aggregation->n_keys; k++)
        if (!skep_batch_column(rows, k, error))
            return false;
    SkepGrouping grouping;
    table->n_rows += other->n_rows;
    if (!skep_grouper_assign(table->grouper, rows->columns, NULL, rows->n_rows, &grouping, arena, error) ||
        !add_states(aggregation, table, error))
        return false;
    for (uint32_t c = 0; c < aggregation->n_calls; c++) {
        const SkepAggregateFunction *function = aggregation->calls[c].function;
        SkepAccumulator *own = &table->accumulators[c];
        SkepArenaMark mark = skep_arena_mark(arena);
        const SkepVector *states =
            function->adopt ? NULL : skep_batch_fetch(rows, aggregation->n_keys + c, NULL, error);
        if (function->adopt ? !function->adopt(own, &grouping, &other->accumulators[c], arena, error)
                            : !states || !function->merge(own, &grouping, skep_vector_flatten(arena, states),
                                                          arena, error))
            return false;
        skep_arena_release(arena, mark);
    }
    return true;
}

bool skep_group_table_flush(const Aggregation *aggregation, Table *table, SkepThread *thread,
                            SkepSpool *spool, uint32_t n_partitions, uint32_t depth, GError **error) {
    const SkepBatch *all = skep_group_table_rows(aggregation, table, true, thread->scratch);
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
    skep_group_table_reset(aggregation, table);
    return true;
}

static SkepBatch *with_all_keys(const Aggregation *aggregation, const SkepBatch *groups) {
    const SkepAggregate *spec = aggregation->spec;
    uint32_t *from = skep_arena_array(groups->arena, uint32_t, spec->n_keys + spec->n_calls);
    for (uint32_t i = 0, n_taken = 0; i < spec->n_keys + spec->n_calls; i++)
        from[i] = i >= spec->n_keys || skep_grouping_has_key(aggregation, i) ? n_taken++ : SKEP_NO_COLUMN;
    SkepBatch *all = skep_batch_rearrange(groups, from, spec->n_keys + spec->n_calls);
    for (uint32_t k = 0; k < spec->n_keys; k++)
        if (!skep_grouping_has_key(aggregation, k))
            all->columns[k] =
                k == spec->sets.key
                    ? skep_vector_constant(groups->arena, spec->keys[k]->type,
                                           &(SkepValue){.integer = aggregation->set->marker}, groups->n_rows)
                    : skep_vector_nulls(groups->arena, spec->keys[k]->type, groups->n_rows);
    return all;
}

bool skep_group_table_emit(const Aggregation *aggregation, Table *table, SkepThread *thread, GError **error) {
    if (aggregation->set && table->n_rows == 0)
        return true;
    if (!add_states(aggregation, table, error)) /* the one group of no keys, if no row came */
        return false;
    const SkepBatch *groups =
        skep_group_table_rows(aggregation, table, aggregation->gives_states, thread->scratch);
    bool ok = skep_emit_rows(aggregation->execution, aggregation->node, aggregation->out, thread,
                             aggregation->set ? with_all_keys(aggregation, groups) : groups, NULL, error);
    skep_group_table_reset(aggregation, table);
    return ok;
}
