/* The statistics of a column that is being written, over a row group, a stripe or the file. */
#pragma once

#include "common/vector.h"
#include "storage/formats/orc/spec.h"

/* All zeros is that of no rows. */
typedef struct {
    uint64_t n_values;
    bool has_null;
    bool is_unbounded;  /* it has a value that other readers would not order rightly */
    SkepValue min, max; /* strings are borrowed */
    SkepInt128 total;   /* of integers, or of the lengths of strings */
    double real_total;
} SkepOrcSummary;

/* Of FLAT values of a primitive type, at least one and none NULL. Bounds that are strings go in the arena. */
SkepOrcSummary skep_orc_summarise(const SkepVector *values, const SkepType *type, SkepArena *arena);
/* With an arena, new bounds that are strings are copied there. */
void skep_orc_summary_add(SkepOrcSummary *summary, const SkepOrcSummary *more, const SkepType *type,
                          SkepArena *arena);
Orc__Statistics *skep_orc_summary_message(const SkepOrcSummary *summary, const SkepType *type,
                                          SkepArena *arena);

/* A message in an arena, from its generated initialiser. */
#define skep_orc_message(arena, Type, initialiser)                                                           \
    ((Type *)skep_arena_copy(arena, &(Type)initialiser, sizeof(Type)))
/* Sets an optional number. */
#define SKEP_ORC_SET(message, field, value) ((message)->has_##field = true, (message)->field = (value))
