/* Cuts a plan into stages at its EXCHANGE and SHARED nodes. */
#pragma once

#include "exec/operators/task.h"

typedef struct SkepStage {
    SkepStageOutput
        output; /* the last stage's border is the query's root; the paths are left to the caller */
    uint32_t n_inputs;
    struct SkepStage **inputs; /* that it reads, or makes join filters from */
} SkepStage;

/* In an order in which they can run: inputs first, and a join's right side before its left. With one worker
 * there is one stage, the whole plan. */
SkepStage **skep_stages_cut(SkepArena *arena, const SkepQuery *query, uint32_t n_workers, uint32_t *n_stages);
