/* Aggregate functions. A function keeps one fixed-size state per group, in an array, and all zeros is the
 * state of a group with no rows. A state can be exported as a value and merged back, which is all that
 * threads, spills and exchanges need. */
#pragma once

#include "common/memory.h"
#include "exec/functions/function.h"

/* The states of one aggregate in one table. */
typedef struct {
    const struct SkepAggregateFunction *function;
    const SkepType *input_type; /* NULL for count(*) */
    const SkepType *state_type, *result_type;
    SkepBuffer states;
    uint32_t n_groups;
    SkepHeap heap;                 /* for what states point to */
    struct SkepValueLists *values; /* of a function that keeps its input; made on first use */
    void *foreign;                 /* the states of a user's function, which `states` does not hold */
} SkepAccumulator;

/* Which group each row of a batch belongs to. */
typedef struct {
    uint32_t n_rows;
    const uint32_t *groups;
    /* If the rows fall in only a few groups: those, with a bitmap of each one's rows (spare bits clear).
     * `groups` is then still valid. Masked SIMD sums beat scattered updates of the same few states. */
    uint32_t n_masks;
    const uint32_t *mask_groups;
    const uint64_t *const *masks;
} SkepGrouping;

typedef bool (*SkepAccumulate)(SkepAccumulator *accumulator, const SkepGrouping *grouping,
                               const SkepVector *input, SkepArena *arena, GError **error);
typedef const SkepVector *(*SkepEmit)(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                      SkepArena *arena, GError **error);

typedef struct SkepAggregateFunction {
    const char *name;
    uint32_t min_args, max_args;
    bool (*resolve)(SkepSignature *signature, GError **error);
    /* The type of an exported state. */
    const SkepType *(*state_type)(const SkepType *input_type, const SkepType *result_type);
    size_t (*state_size)(const SkepType *input_type);
    SkepAccumulate update, merge; /* from FLAT input, and from FLAT exported states */
    SkepEmit export, finish;
    /* Optional, for large states: merges all of another's without a copy. That one may then only be cleared.
     */
    bool (*adopt)(SkepAccumulator *accumulator, const SkepGrouping *grouping, SkepAccumulator *other,
                  SkepArena *arena, GError **error);
    bool is_never_null;                  /* over no rows it gives 0, or an empty array */
    bool ignores_duplicates;             /* so DISTINCT changes nothing */
    const struct SkepUserFunction *user; /* NULL if it is built in */
    /* In place of `state_type` and `state_size`, for a user's function, which keeps its own states. */
    struct {
        const SkepType *type;
        bool (*grow)(SkepAccumulator *accumulator, uint32_t n_groups, GError **error);
        size_t (*size)(const void *states);
        GDestroyNotify reset, free;
    } foreign;
    const char *usage, *summary, *example, *result;
} SkepAggregateFunction;

/* By lower-case name; NULL if there is none. Several arguments are resolved one by one, and then reach the
 * kernels as one STRUCT, which the binder makes with the function `struct`. `avg` has no kernels: the
 * optimizer turns it into a sum and a count, which other aggregates can then share. */
const SkepAggregateFunction *skep_aggregate_find(const char *name);
const SkepAggregateFunction *const *skep_aggregate_list(size_t *n_functions);

const SkepType *skep_aggregate_state_type(const SkepAggregateFunction *function, const SkepType *input_type,
                                          const SkepType *result_type);

SkepAccumulator skep_accumulator(const SkepAggregateFunction *function, const SkepType *input_type,
                                 const SkepType *result_type, SkepBudget *budget);
/* Adds empty groups. */
bool skep_accumulator_grow(SkepAccumulator *accumulator, uint32_t n_groups, GError **error);
/* The bytes that its groups take, without spare capacity. */
size_t skep_accumulator_size(const SkepAccumulator *accumulator);
/* Resetting drops the groups and keeps the array. Both invalidate what it has emitted. */
void skep_accumulator_reset(SkepAccumulator *accumulator);
void skep_accumulator_clear(SkepAccumulator *accumulator);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepAccumulator, skep_accumulator_clear)
