/* Shards are tables that divide the keys by hash and are shared by all threads, each under its own lock. Only
 * a shard that outgrows its memory is flushed. */
#include "common/hash.h"
#include "exec/operators/aggregate_parts.h"

typedef SkepGroupRun Aggregation;
typedef SkepGroupTable Table;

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
    SkepGroupShard *shard = &aggregation->shards[number];
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&shard->lock);
    if (shard->is_broken)
        return true;
    Table *table = shard->table = shard->table ? shard->table : skep_group_table_new(aggregation);
    bool ok = skep_group_table_add(aggregation, table, rows->columns, hashes, rows->n_rows,
                                   absorption->are_states, thread->scratch, error);
    /* While memory is plentiful, a grouping set may use the shares of the others. */
    size_t n_shares =
        skep_memory_is_tight(aggregation->execution) ? 1 : MAX(aggregation->spec->sets.n_sets, 1);
    if (ok && skep_group_table_is_too_large(aggregation, table, aggregation->shard_limit_bytes * n_shares)) {
        aggregation->has_flushed = true;
        ok = skep_group_table_flush(aggregation, table, thread, aggregation->spool, SKEP_GROUP_PARTITIONS, 0,
                                    error);
        skep_group_table_free(aggregation, g_steal_pointer(&shard->table)); /* emptied, it keeps its memory */
    }
    shard->is_broken = !ok;
    return ok;
}

bool skep_shards_add(Aggregation *aggregation, SkepThread *thread, const SkepVector *const *columns,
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

bool skep_shards_merge(Aggregation *aggregation, Table *table, SkepThread *thread, GError **error) {
    const SkepBatch *all = skep_group_table_rows(aggregation, table, true, thread->scratch);
    /* No shard may get more than a batch. */
    for (uint32_t start = 0; start < all->n_rows; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *rows = skep_batch_slice(all, start, MIN(SKEP_BATCH_ROWS, all->n_rows - start));
        if (!skep_batch_load_all(rows, error) ||
            !skep_shards_add(aggregation, thread, rows->columns, rows->n_rows, true, error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    skep_group_table_reset(aggregation, table);
    return true;
}
