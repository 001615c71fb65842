/* Cuts a plan into stages at its EXCHANGE and SHARED nodes. */
#pragma once

#include "exec/operators/task.h"

typedef struct SkepStage SkepStage;

typedef struct {
    SkepStage *stage;
    bool is_read; /* otherwise it only serves to make join filters from */
} SkepStageInput;

struct SkepStage {
    uint32_t number;
    /* The last stage's border is the query's root. The paths are left to the caller. */
    SkepStageOutput output;
    uint32_t n_inputs;
    SkepStageInput *inputs;
    /* Whether its operators make the same rows from the same rows, whatever their order. Expressions are not
     * looked at. */
    bool is_determinate;
};

/* How many tasks a stage gets, if it can be divided. */
typedef struct {
    uint32_t n_tasks;
    /* If not 0, a stage gets fewer if it has little input, and a multiple if that keeps a task's share of the
     * input near this. */
    uint64_t task_bytes;
} SkepSpread;

/* In an order in which they can run: inputs first, and a join's right side before its left. If no stage would
 * have several tasks, there is one stage, the whole plan. */
SkepStage **skep_stages_cut(SkepArena *arena, const SkepQuery *query, SkepSpread spread, uint32_t *n_stages);

bool skep_stage_is_broadcast(const SkepStage *stage);
