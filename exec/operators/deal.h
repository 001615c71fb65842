/* Which task of a stage reads each block of a scan. That depends only on the plan, so tasks agree whatever
 * each one skips, and a task that runs again reads the same blocks.
 *
 * On one machine blocks go to the tasks in turn. On a cluster that would have every task read every footer,
 * so the files are laid end to end and cut into stripes, which go to the tasks in turn. */
#pragma once

#include "exec/operators/task.h"

typedef struct {
    uint32_t task, n_tasks;
    uint64_t stripe_bytes; /* 0 on one machine */
} SkepDeal;

SkepDeal skep_deal(const SkepTask *task, const SkepScan *scan);

/* The first file's place is 0, and each later one's is this much more than that of the one before. */
static inline uint64_t skep_deal_step(const SkepDeal *deal, const SkepFileStatus *file) {
    return deal->stripe_bytes ? file->size : 1;
}

/* A file that is not to be divided has one block. */
bool skep_deal_has_block(const SkepDeal *deal, const SkepFileStatus *file, uint64_t place, uint32_t block,
                         uint32_t n_blocks);
/* Whether it may have any, however many there are. */
bool skep_deal_meets_file(const SkepDeal *deal, const SkepFileStatus *file, uint64_t place);
