/* Rows set aside by an operator, in partitions. They stay in memory until that is tight and go to disk after,
 * so an operator that works a partition at a time spills without knowing it.
 *
 * Threads append; then, after skep_spool_finish(), threads read. */
#pragma once

#include "common/builder.h"
#include "exec/operators/operator.h"

typedef struct SkepSpool SkepSpool;

/* What it spills is counted against `node`. */
SkepSpool *skep_spool_new(SkepExecution *execution, const SkepPlan *node, uint32_t n_partitions);
/* For an operator that appends to so many at once. */
SkepSpool *skep_spool_new_among(SkepExecution *execution, const SkepPlan *node, uint32_t n_partitions,
                                uint32_t n_spools);
void skep_spool_free(SkepSpool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepSpool, skep_spool_free)

bool skep_spool_append(SkepSpool *spool, SkepThread *thread, uint32_t partition, SkepBatch *batch,
                       GError **error);
/* Appends each row to its own partition. */
bool skep_spool_scatter(SkepSpool *spool, SkepThread *thread, const uint32_t *partitions, SkepBatch *batch,
                        GError **error);
/* Runs a plan into a new, finished spool of one partition. */
SkepSpool *skep_spool_collect(SkepExecution *execution, const SkepPlan *node, const SkepPlan *input,
                              GError **error);
void skep_spool_finish(SkepSpool *spool);

typedef struct {
    uint64_t n_rows, n_bytes;
    size_t n_blocks; /* of about a morsel each */
} SkepSpoolSize;

uint32_t skep_spool_n_partitions(const SkepSpool *spool);
SkepSpoolSize skep_spool_size(const SkepSpool *spool, uint32_t partition);
/* About what the partition takes as columns of these types, with `row_bytes` more for each row. */
uint64_t skep_spool_loaded_bytes(const SkepSpool *spool, uint32_t partition, uint32_t n_columns,
                                 const SkepType *const *types, size_t row_bytes);

typedef bool (*SkepBatchVisitor)(void *data, SkepThread *thread, SkepBatch *batch, GError **error);

/* Visits a partition's batches on one thread. */
bool skep_spool_read(const SkepSpool *spool, uint32_t partition, SkepThread *thread, SkepBatchVisitor visit,
                     void *data, GError **error);
/* The same for `n_rows` of its rows, from `first` on. Those of one thread are in the order of appending. */
bool skep_spool_read_rows(const SkepSpool *spool, uint32_t partition, uint64_t first, uint64_t n_rows,
                          SkepThread *thread, SkepBatchVisitor visit, void *data, GError **error);
/* Visits them on all threads, as a source that feeds `out`. Only from the task's own thread. */
bool skep_spool_run(const SkepSpool *spool, uint32_t partition, const SkepConsumer *out,
                    SkepBatchVisitor visit, void *data, GError **error);
/* The same for the last time: it frees each block once it is visited. */
bool skep_spool_drain(SkepSpool *spool, uint32_t partition, const SkepConsumer *out, SkepBatchVisitor visit,
                      void *data, GError **error);
/* Appends a partition's columns `first` to `first + n_columns - 1` to the builders, on one thread. */
bool skep_spool_load(const SkepSpool *spool, uint32_t partition, SkepThread *thread, uint32_t first,
                     uint32_t n_columns, SkepBuilder *const *builders, GError **error);
/* Frees a partition that will not be read again. Its size can still be asked. */
void skep_spool_discard(SkepSpool *spool, uint32_t partition);

/* The partition of each row by the hash of its keys. Uses with different seeds are independent. */
uint32_t *skep_partition_rows(SkepArena *arena, uint32_t n_keys, const SkepVector *const *keys,
                              uint32_t n_rows, uint64_t seed, uint32_t n_partitions);
enum {
    SKEP_SEED_EXCHANGE = 1,
    SKEP_SEED_JOIN,
    SKEP_SEED_JOIN_FILTER,
    SKEP_SEED_WINDOW,
    SKEP_SEED_AGGREGATE /* and up, by depth */
};

/* Calls `visit` with the rows of each partition that has some. */
bool skep_split_batch(SkepThread *thread, SkepBatch *batch, const uint32_t *partitions, uint32_t n_partitions,
                      bool (*visit)(void *data, SkepThread *thread, uint32_t partition, SkepBatch *rows,
                                    GError **error),
                      void *data, GError **error);
