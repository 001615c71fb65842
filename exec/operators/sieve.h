/* Applies a SkepCondition to batches, for scans and filters. It tests the cheapest and most selective part
 * first, so that later parts load their columns for fewer rows, and drops join filters that remove too
 * little. One thread. */
#pragma once

#include "exec/operators/cutoff.h"

typedef struct SkepSieve SkepSieve;

/* `inputs` names the columns of the batches to come. It uses the join filters published so far. */
SkepSieve *skep_sieve_new(SkepExecution *execution, const SkepCondition *condition, uint32_t n_inputs,
                          const SkepColumnId *inputs);
/* Also drops the rows whose value of one input falls short, where that pays. Once, before it is applied. */
void skep_sieve_add_cutoff(SkepSieve *sieve, SkepCutoff *cutoff, uint32_t input);
void skep_sieve_free(SkepSieve *sieve);

/* The rows that pass, perhaps none, as a lazy batch. */
SkepBatch *skep_sieve_apply(SkepSieve *sieve, const SkepThread *thread, SkepBatch *batch, GError **error);
/* The same among the rows whose bit in `open` is set (NULL: all). No other can fail it. The bits are
 * borrowed. */
SkepBatch *skep_sieve_apply_among(SkepSieve *sieve, const SkepThread *thread, SkepBatch *batch,
                                  uint64_t *open, GError **error);

/* What is known of some rows without reading them. */
typedef struct {
    int64_t n_rows; /* -1 if unknown */
    const SkepBlockStatistics *(*statistics)(void *data, uint32_t input);
    /* Optional: whether the input may have one of the values, which are of its type and not NULL. */
    bool (*may_hold)(void *data, uint32_t input, uint32_t n_values, const SkepValue *values);
    void *data;
} SkepRowsSummary;

/* False if none of those rows can pass. */
bool skep_sieve_may_pass(const SkepSieve *sieve, const SkepRowsSummary *rows);
