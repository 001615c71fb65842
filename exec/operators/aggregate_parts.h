/* What the parts of the aggregate operator share. */
#pragma once

#include "exec/operators/grouper.h"
#include "exec/operators/projector.h"
#include "exec/operators/spool.h"

/* Of the spools that full tables are flushed to. */
#define SKEP_GROUP_PARTITIONS 64

typedef struct {
    SkepGrouper *grouper;
    SkepAccumulator *accumulators;
    uint32_t n_groups; /* that have states */
    uint64_t n_rows;   /* since it was empty */
    uint32_t n_batches_to_bypass;
} SkepGroupTable;

typedef struct {
    _Alignas(64) GMutex lock;
    SkepGroupTable *table;
    bool is_broken; /* by an error, which another thread reports */
} SkepGroupShard;

/* An aggregate node at work, or one grouping set of it. */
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
    SkepGroupTable **tables; /* by thread */
    uint32_t n_shards;       /* 0 unless a key is text */
    SkepGroupShard *shards;
    atomic_bool has_filled_shards, has_flushed;
    SkepSpool *spool;
    uint32_t n_partitions;
} SkepGroupRun;

static inline bool skep_grouping_has_key(const SkepGroupRun *aggregation, uint32_t key) {
    return !aggregation->set || aggregation->set->has_key[key];
}

/* aggregate_table.c. One thread at a time may use a table. */

SkepGroupTable *skep_group_table_new(const SkepGroupRun *aggregation);
void skep_group_table_reset(const SkepGroupRun *aggregation, SkepGroupTable *table);
void skep_group_table_free(const SkepGroupRun *aggregation, SkepGroupTable *table);
bool skep_group_table_is_too_large(const SkepGroupRun *aggregation, const SkepGroupTable *table,
                                   size_t limit_bytes);
/* `columns` holds the keys, then for each call its argument or its exported states. `hashes` may be NULL. */
bool skep_group_table_add(const SkepGroupRun *aggregation, SkepGroupTable *table,
                          const SkepVector *const *columns, const uint64_t *hashes, uint32_t n_rows,
                          bool are_states, SkepArena *arena, GError **error);
/* All its groups. Use only slices of the batch. */
SkepBatch *skep_group_table_rows(const SkepGroupRun *aggregation, const SkepGroupTable *table, bool as_states,
                                 SkepArena *arena);
/* Merges in a table of at most a batch of groups, which may then only be freed. */
bool skep_group_table_absorb(const SkepGroupRun *aggregation, SkepGroupTable *table, SkepGroupTable *other,
                             SkepArena *arena, GError **error);
/* Both leave it empty. Each `depth` partitions the keys in another way. */
bool skep_group_table_flush(const SkepGroupRun *aggregation, SkepGroupTable *table, SkepThread *thread,
                            SkepSpool *spool, uint32_t n_partitions, uint32_t depth, GError **error);
bool skep_group_table_emit(const SkepGroupRun *aggregation, SkepGroupTable *table, SkepThread *thread,
                           GError **error);

/* aggregate_shards.c. Safe from all threads. */

/* At most a batch of rows, with columns as for skep_group_table_add(). */
bool skep_shards_add(SkepGroupRun *aggregation, SkepThread *thread, const SkepVector *const *columns,
                     uint32_t n_rows, bool are_states, GError **error);
/* Leaves the table empty. */
bool skep_shards_merge(SkepGroupRun *aggregation, SkepGroupTable *table, SkepThread *thread, GError **error);
