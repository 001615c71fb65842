/* Computes window calls over rows that are sorted by partition and then by order. */
#pragma once

#include "common/builder.h"
#include "exec/operators/operator.h"

/* For each row, the rows [starts[row], ends[row]) that it has something in common with. */
typedef struct {
    const uint32_t *starts, *ends;
} SkepExtents;

/* Summaries of the runs of rows that a call's frames hold, before and after those in memory; NULL for none.
 */
typedef struct {
    const SkepVector *before, *after;
} SkepBeyond;

/* The rows to give values for, among those in memory, and what of their partition is not in memory. */
typedef struct {
    uint32_t start, n_rows;
    uint64_t n_before, n_after;
    uint64_t n_peers_before, n_peers_after; /* of every one of these rows */
    uint64_t n_groups_before;               /* of peers, before that of row `start` */
    SkepBeyond *beyond;                     /* by call */
} SkepWindowExcerpt;

/* Some whole partitions, or a stretch of one. */
typedef struct {
    SkepExecution *execution;
    SkepArena *arena;
    uint32_t n_rows;
    SkepExtents partitions, peers;
    const SkepType *order_type; /* of the only order key, if a frame needs its values; else NULL */
    const SkepVector *order_key;
    bool descending;
    SkepWindowExcerpt excerpt;
    SkepBeyond beyond; /* of the call in hand */
} SkepWindowRows;

SkepExtents skep_window_frames(const SkepWindowRows *rows, SkepWindowFrame frame);

/* Appends the call's value for every row of the excerpt to `out`. Its arguments are FLAT, and in the rows'
 * order. */
bool skep_window_compute(const SkepWindowRows *rows, const SkepWindowCall *call,
                         const SkepVector *const *args, const SkepType *result_type, SkepBuilder *out,
                         GError **error);

/* Appends one value that stands for all the rows, at most a batch of them, in the frames of a call. */
bool skep_window_summarize(const SkepWindowRows *rows, const SkepWindowCall *call,
                           const SkepVector *const *args, const SkepType *result_type, SkepBuilder *out,
                           GError **error);
const SkepType *skep_window_summary_type(const SkepWindowCall *call, const SkepType *result_type);

/* window_aggregate.c: the same two for an aggregate. */
bool skep_window_summarize_aggregate(const SkepWindowRows *rows, const SkepWindowCall *call,
                                     const SkepVector *input, const SkepType *result_type, SkepBuilder *out,
                                     GError **error);
bool skep_window_aggregate(const SkepWindowRows *rows, const SkepWindowCall *call, const SkepVector *input,
                           SkepExtents frames, const SkepType *result_type, SkepBuilder *out, GError **error);
