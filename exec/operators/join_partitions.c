/* A join whose table would not fit in memory. Both sides are partitioned by key, and the partitions joined
 * one after another. A partition that is still too large, for a hot key or for want of keys, has its right
 * rows dealt to several passes over its left rows. */
#include "exec/operators/join_parts.h"

enum { MOST_PARTITIONS = 1024, FORCED_PARTITIONS = 3, FORCED_PASSES = 2 };

typedef SkepJoinRun Join;

static bool spool_left(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    const Join *join = (Join *)self;
    const SkepBatch *keys = skep_projector_load(join->key_projector, thread, batch, error);
    if (!keys)
        return false;
    SkepBatch *rows = skep_batch_new(thread->scratch, join->n_left + keys->n_columns + 1, batch->n_rows);
    const SkepVector *unused = skep_vector_nulls(thread->scratch, skep_type(SKEP_TYPE_VOID), batch->n_rows);
    for (uint32_t c = 0; c < join->n_left; c++)
        if (!(rows->columns[c] = join->left_is_used[c] ? skep_batch_column(batch, c, error) : unused))
            return false;
    memcpy(rows->columns + join->n_left, keys->columns, keys->n_columns * sizeof(void *));
    rows->columns[rows->n_columns - 1] = unused;
    const uint32_t *partitions = skep_partition_rows(thread->scratch, keys->n_columns, keys->columns,
                                                     batch->n_rows, SKEP_SEED_JOIN, join->n_partitions);
    return skep_spool_scatter(join->partitioned, thread, partitions, rows, error);
}

static bool partition_right(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    const SkepVector **keys = skep_arena_new0(thread->scratch, const SkepVector *, join->schema.n_keys);
    for (uint32_t k = 0; k < join->schema.n_keys; k++)
        if (!(keys[k] = skep_batch_column(batch, join->schema.key_columns[k], error)))
            return false;
    uint32_t *partitions = skep_partition_rows(thread->scratch, join->schema.n_keys, keys, batch->n_rows,
                                               SKEP_SEED_JOIN, join->n_partitions);
    /* Rows that match nothing may go anywhere, and there can be too many for one partition. */
    const uint64_t *known = skep_join_matchable_rows(join, batch);
    uint32_t anywhere = known ? join->n_unmatchable_batches++ % join->n_partitions : 0;
    for (uint32_t i = 0; known && i < batch->n_rows; i++)
        partitions[i] = skep_bit_get(known, i) ? partitions[i] : anywhere;
    return skep_spool_scatter(join->partitioned, thread, partitions, batch, error);
}

static bool deal_right(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    uint32_t *passes = skep_arena_array(thread->scratch, uint32_t, batch->n_rows);
    uint64_t first = atomic_fetch_add(&join->n_dealt, batch->n_rows);
    for (uint32_t i = 0, n_passes = skep_spool_n_partitions(join->dealt); i < batch->n_rows; i++)
        passes[i] = (first + i) % n_passes;
    return skep_spool_scatter(join->dealt, thread, passes, batch, error);
}

static bool number_left(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Join *join = data;
    SkepBatch *numbered = skep_batch_rearrange(
        batch, skep_selection_range(thread->scratch, 0, batch->n_columns).rows, batch->n_columns);
    SkepValue place = {.integer = atomic_fetch_add(&join->n_dealt, skep_bits_words(batch->n_rows))};
    numbered->columns[batch->n_columns - 1] =
        skep_vector_constant(thread->scratch, skep_type(SKEP_TYPE_BIGINT), &place, batch->n_rows);
    return skep_spool_append(join->dealt, thread, 0, numbered, error);
}

static SkepSpool *deal(Join *join, SkepSpool *from, uint32_t partition, SkepBatchVisitor visit,
                       uint32_t n_partitions, GError **error) {
    g_autoptr(SkepSpool) dealt = join->dealt = skep_spool_new(join->execution, join->node, n_partitions);
    join->n_dealt = 0;
    if (!skep_spool_drain(from, partition, NULL, visit, join, error))
        return NULL;
    skep_spool_finish(dealt);
    return g_steal_pointer(&dealt);
}

/* How many times over a partition of right rows would fill the memory that a table may have. */
static double overfill(const Join *join, uint32_t partition) {
    uint64_t n_bytes = skep_spool_loaded_bytes(join->right_rows, partition, join->schema.n_columns,
                                               join->schema.types, SKEP_JOIN_INDEX_ROW_BYTES);
    return (double)n_bytes / (double)MIN(skep_memory_share(join->execution) + 1,
                                         SKEP_JOIN_TABLE_ROWS * SKEP_JOIN_INDEX_ROW_BYTES / 4);
}

static bool join_partition(Join *join, uint32_t partition, GError **error) {
    SkepExecution *execution = join->execution;
    double wanted = execution->task->settings.force_spill ? FORCED_PASSES : overfill(join, partition) / 2 + 1;
    uint32_t n_passes =
        MIN((uint64_t)MIN(wanted, MOST_PARTITIONS), skep_spool_size(join->right_rows, partition).n_rows);
    if (n_passes <= 1)
        return skep_join_pass(join, join->right_rows, partition, join->partitioned, partition, error);
    g_autoptr(SkepSpool) right = deal(join, join->right_rows, partition, deal_right, n_passes, error);
    g_autoptr(SkepSpool) numbered = NULL;
    bool ok = right && (!join->tracks_left ||
                        ((numbered = deal(join, join->partitioned, partition, number_left, 1, error)) &&
                         skep_buffer_zeroed(&join->left_matched, &execution->budget,
                                            (join->n_dealt + 1) * sizeof(uint64_t), error)));
    for (uint32_t pass = 0; ok && pass < n_passes; pass++) {
        join->is_last_pass = pass + 1 == n_passes;
        ok = skep_join_pass(join, right, pass, numbered ? numbered : join->partitioned,
                            numbered ? 0 : partition, error);
    }
    skep_buffer_clear(&join->left_matched);
    return ok;
}

bool skep_join_run_partitions(Join *join, GError **error) {
    join->partitioned = skep_spool_new(join->execution, join->node, join->n_partitions);
    if (!skep_spool_drain(join->right_rows, 0, NULL, partition_right, join, error))
        return false;
    skep_spool_free(join->right_rows);
    join->right_rows = join->partitioned;
    skep_spool_finish(join->right_rows);
    join->partitioned = skep_spool_new(join->execution, join->node, join->n_partitions);
    if (!skep_join_run_side(join, 0, spool_left, NULL, error))
        return false;
    skep_spool_finish(join->partitioned);
    for (uint32_t p = 0; p < join->n_partitions && !skep_consumer_is_satisfied(join->out); p++) {
        if (!join_partition(join, p, error))
            return false;
        skep_spool_discard(join->partitioned, p);
    }
    return true;
}

uint32_t skep_join_count_partitions(const Join *join) {
    if (join->execution->task->settings.force_spill)
        return join->schema.n_keys ? FORCED_PARTITIONS : 1;
    double times = overfill(join, 0);
    if (join->schema.n_keys == 0)
        return times > 2;
    /* Spooling the left side will take more memory, so aim lower than what is free now. */
    return times <= 1 ? 0 : (uint32_t)MIN(times * 3 + 1, MOST_PARTITIONS);
}
