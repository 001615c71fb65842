/* What the optimizer can learn of a table from its files: footers, and a few thousand rows. A worker reads
 * them, and the server keeps the answer, field by field, by the identities of the files. */
#pragma once

#include "exec/dispatch/dispatcher.h"

typedef struct {
    /* Over all blocks. `n_distinct` is the most in any one block. For a partition key the range is exact. */
    SkepBlockStatistics statistics;
    const SkepVector *values; /* FLAT, of SkepSample.n_sampled rows; NULL if there are none */
} SkepFieldSample;

/* The sampled rows are scattered evenly over up to 16 blocks, which are scattered evenly over the table. They
 * come in the order of the files, and are the same rows for every field and every call. */
typedef struct {
    double n_rows;
    bool is_exact;           /* otherwise `n_rows` is estimated from bytes */
    uint64_t n_bytes;        /* as stored */
    uint32_t n_sampled;      /* at most SKEP_BATCH_ROWS; equal to `n_rows` for a small table */
    SkepFieldSample *fields; /* one for each of the node's outputs, partition keys included */
} SkepSample;

/* Samples the outputs of a SCAN node over the partitions that it has now, ignoring its condition. The result
 * lives in the query's arena. */
const SkepSample *skep_sample_scan(SkepDispatcher *dispatcher, const SkepQuery *query, const SkepPlan *scan,
                                   const SkepRunOptions *options, GError **error);
