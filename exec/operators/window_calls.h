/* Computes window calls over rows that are sorted by partition and then by order. */
#pragma once

#include "common/builder.h"
#include "exec/operators/operator.h"

/* For each row, the rows [starts[row], ends[row]) that it has something in common with. */
typedef struct {
    const uint32_t *starts, *ends;
} SkepExtents;

/* Some whole partitions. */
typedef struct {
    SkepExecution *execution;
    SkepArena *arena;
    uint32_t n_rows;
    SkepExtents partitions, peers;
    const SkepType *order_type; /* of the only order key, if a frame needs its values; else NULL */
    const SkepVector *order_key;
    bool descending;
} SkepWindowRows;

/* Appends the call's value for every row to `out`. Its arguments are FLAT, and in the rows' order. */
bool skep_window_compute(const SkepWindowRows *rows, const SkepWindowCall *call,
                         const SkepVector *const *args, const SkepType *result_type, SkepBuilder *out,
                         GError **error);

/* window_aggregate.c: the same for an aggregate over the given frames. */
bool skep_window_aggregate(const SkepWindowRows *rows, const SkepWindowCall *call, const SkepVector *input,
                           SkepExtents frames, const SkepType *result_type, SkepBuilder *out, GError **error);
