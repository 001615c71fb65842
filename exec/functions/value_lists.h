/* For aggregates that keep their input: one column of values, threaded into a list for each group. */
#pragma once

#include "common/key_table.h"
#include "exec/functions/aggregate.h"

/* The state of one group. */
typedef struct {
    uint32_t last, length;
    uint32_t parameter; /* its row of `parameters`, counted from 1; 0 until it has one */
} SkepValueList;

typedef struct SkepValueLists {
    SkepBuilder *values;    /* or, to keep each once for each group: */
    SkepKeyTable *distinct; /* of (group, value) */
    SkepBuffer previous;
    SkepBuilder *parameters; /* the function's other argument, for each group that has seen it */
} SkepValueLists;

/* The accumulator's lists, made on first use. */
SkepValueLists *skep_value_lists(SkepAccumulator *accumulator, const SkepType *type, bool is_distinct);
void skep_value_lists_free(SkepValueLists *lists);
size_t skep_value_lists_size(const SkepValueLists *lists);

size_t skep_value_list_size(const SkepType *input_type);

/* These two append what is not NULL: values, or the elements of lists. The lists must have been made. */
bool skep_value_lists_add(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *values,
                          SkepArena *arena, GError **error);
bool skep_value_lists_merge(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *lists,
                            SkepArena *arena, GError **error);
/* Each group's values as an ARRAY of `type`, in the order they came. */
const SkepVector *skep_value_lists_emit(const SkepAccumulator *accumulator, const SkepType *type,
                                        const SkepSelection *groups, SkepArena *arena);
