/* A task reads its own partition of both sides, unless one partition of a side is far larger than the rest.
 * That side's partitions are then laid end to end and cut evenly, and a task takes the whole of the other
 * side's partitions that its stretch meets. Every task sees the same files, and so cuts alike. */
#include "exec/operators/balance.h"

#include "common/batch_file.h"
#include "exec/plan/json.h"

#define TOLERATED_EXCESS 0.25

static const SkepStretch whole = {0, UINT64_MAX};

const SkepPlan *skep_exchange_join(SkepExecution *execution, const SkepPlan *exchange) {
    if (exchange->kind != SKEP_PLAN_EXCHANGE || exchange->exchange.kind != SKEP_EXCHANGE_HASH)
        return NULL;
    const SkepPlan **nodes = skep_query_nodes(execution->arena, execution->query);
    for (uint32_t id = 0; id < execution->query->n_nodes; id++)
        if (nodes[id] && nodes[id]->kind == SKEP_PLAN_JOIN &&
            (nodes[id]->children[0] == exchange || nodes[id]->children[1] == exchange))
            return nodes[id];
    return NULL;
}

typedef struct {
    uint64_t *n_rows; /* by partition */
    uint64_t total, largest;
} Sizes;

static bool measure(SkepArena *arena, const SkepStageOutput *stage, Sizes *sizes, GError **error) {
    *sizes = (Sizes){.n_rows = skep_arena_new0(arena, uint64_t, stage->n_partitions)};
    for (uint32_t i = 0; i < stage->n_tasks * stage->n_partitions; i++) {
        g_autoptr(SkepBatchFile) file = skep_batch_file_open(stage->paths[i], error);
        if (!file)
            return false;
        sizes->n_rows[i % stage->n_partitions] += skep_batch_file_n_rows(file);
        sizes->total += skep_batch_file_n_rows(file);
        sizes->largest = MAX(sizes->largest, sizes->n_rows[i % stage->n_partitions]);
    }
    return true;
}

/* A side may be cut if no row of the other is given for what it matches, or fails to, on this one. */
static bool may_cut(SkepJoinKind kind, uint32_t side) {
    bool faces_right =
        kind == SKEP_JOIN_RIGHT || kind == SKEP_JOIN_RIGHT_SEMI || kind == SKEP_JOIN_RIGHT_ANTI;
    return kind == SKEP_JOIN_INNER || (kind != SKEP_JOIN_FULL && faces_right == side);
}

static bool pays_to_cut(const Sizes *cut, const Sizes *other, uint32_t n_tasks) {
    double even = (double)cut->total / n_tasks, excess = (double)cut->largest - even;
    return excess > even * TOLERATED_EXCESS && excess > (double)other->largest;
}

const SkepStretch *skep_balance_stage(SkepExecution *execution, const SkepStageOutput *stage,
                                      GError **error) {
    const SkepTask *task = execution->task;
    SkepStretch *stretches = skep_arena_new0(execution->arena, SkepStretch, stage->n_partitions);
    for (uint32_t p = task->index; p < stage->n_partitions; p += task->n_tasks)
        stretches[p] = whole;
    const SkepPlan *join = task->n_tasks > 1 ? skep_exchange_join(execution, stage->border) : NULL;
    if (!join)
        return stretches;
    Sizes sizes[2];
    for (uint32_t side = 0; side < 2; side++)
        if (!measure(execution->arena, skep_stage_input(execution, join->children[side]), &sizes[side],
                     error))
            return NULL;
    uint32_t side = sizes[1].largest > sizes[0].largest;
    if (!may_cut(join->join.kind, side) || !pays_to_cut(&sizes[side], &sizes[!side], task->n_tasks))
        return stretches;
    uint64_t first = sizes[side].total * task->index / task->n_tasks;
    uint64_t end = sizes[side].total * (task->index + 1) / task->n_tasks;
    for (uint64_t p = 0, start = 0; p < stage->n_partitions; start += sizes[side].n_rows[p++]) {
        uint64_t stop = start + sizes[side].n_rows[p];
        stretches[p] = (SkepStretch){CLAMP(first, start, stop) - start, CLAMP(end, start, stop) - start};
        if (join->children[side] != stage->border && stretches[p].first < stretches[p].end)
            stretches[p] = whole;
    }
    return stretches;
}
