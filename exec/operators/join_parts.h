/* What the parts of the join operator share. */
#pragma once

#include "exec/operators/join_table.h"
#include "exec/operators/projector.h"

/* A pair batch has the left child's columns, then the stored columns of the right, then the mark. */
typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepJoin *spec;
    SkepConsumer *out;
    bool gives_pairs, gives_left_misses, tracks_left, tracks_right;

    SkepExprSet stored;
    SkepJoinSchema schema;
    uint32_t n_left, n_pair_columns;
    SkepColumnId *pair_ids;
    bool *left_is_used;
    uint32_t *output_columns; /* in a pair batch */
    SkepProjector *right_projector, *key_projector;
    const SkepExpr *residual;
    SkepEvaluator **residuals; /* by thread */

    struct SkepSeenKeys *seen; /* by thread, if one right row of a key is as good as many */
    atomic_bool right_has_rows, right_has_null;
    uint32_t n_partitions;
    atomic_uint n_unmatchable_batches;
    SkepSpool *right_rows, *partitioned; /* the second takes whichever side is being partitioned */
    SkepJoinTable *table;
    SkepBuffer right_matched; /* a byte a row */

    /* For several passes. Each batch of left rows then ends with a column: the place of its bits in this. */
    SkepBuffer left_matched;
    SkepSpool *dealt;
    atomic_uint_fast64_t n_dealt;
    bool is_last_pass;
} SkepJoinRun;

/* join.c */

/* Runs a child into `push`, which gets the join as its consumer and streams to `next`, if any. */
bool skep_join_run_side(SkepJoinRun *join, uint32_t side,
                        bool (*push)(SkepConsumer *, SkepThread *, SkepBatch *, GError **),
                        SkepConsumer *next, GError **error);
/* The stored right rows that no NULL key keeps from matching; NULL if that is all of them. */
const uint64_t *skep_join_matchable_rows(const SkepJoinRun *join, const SkepBatch *rows);

/* join_probe.c */

/* Joins a partition of right rows, which it frees, to one of `left_rows`, or with none to the whole left
 * child. A spooled left row is its columns, its keys, and room for its place among `left_matched`. */
bool skep_join_pass(SkepJoinRun *join, SkepSpool *right_rows, uint32_t right_partition,
                    const SkepSpool *left_rows, uint32_t partition, GError **error);

/* join_partitions.c. Both are for when the right side has been spooled. */

/* 0 if the left side can stream past one table. */
uint32_t skep_join_count_partitions(const SkepJoinRun *join);
bool skep_join_run_partitions(SkepJoinRun *join, GError **error);
