/* One walk of the plan, which starts a stage at each border that it has not met before. */
#include "exec/dispatch/stages.h"

typedef struct {
    SkepArena *arena;
    uint32_t n_workers, n_stages;
    SkepStage **stages;
    SkepStage **by_border;      /* by node id; set once the stage is in `stages` */
    SkepStage **filter_sources; /* by join filter: the stage that is its join's right side, if there is one */
    const SkepStage **reader;   /* by node id: the last stage that took that border as an input */
} Cutter;

static bool is_border(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_EXCHANGE || node->kind == SKEP_PLAN_SHARED;
}

static bool is_exchange(const SkepPlan *node, SkepExchangeKind kind) {
    return node->kind == SKEP_PLAN_EXCHANGE && node->exchange.kind == kind;
}

/* Whether tasks can each take a part of the rows that stream through a node. */
static bool is_divisible(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return !node->scan.is_fetched;
    if (node->kind == SKEP_PLAN_REFERENCE || node->kind == SKEP_PLAN_EXCHANGE)
        return node->kind != SKEP_PLAN_EXCHANGE || node->exchange.kind == SKEP_EXCHANGE_HASH;
    uint32_t n_streamed = node->kind == SKEP_PLAN_JOIN ? 1 : node->n_children;
    for (uint32_t i = 0; i < n_streamed; i++)
        if (is_divisible(node->children[i]))
            return true;
    return false;
}

static bool is_fed_by_gather(const SkepPlan *node) {
    if (is_border(node))
        return is_exchange(node, SKEP_EXCHANGE_GATHER);
    for (uint32_t i = 0; i < node->n_children; i++)
        if (is_fed_by_gather(node->children[i]))
            return true;
    return false;
}

static void add_input(Cutter *cutter, SkepStage *stage, SkepStage *input) {
    if (!input || cutter->reader[input->output.border->id] == stage)
        return;
    cutter->reader[input->output.border->id] = stage;
    skep_arena_append(cutter->arena, stage->inputs, stage->n_inputs, input);
}

static SkepStage *add_stage(Cutter *cutter, const SkepPlan *border, const SkepPlan *top);

static void walk(Cutter *cutter, SkepStage *stage, const SkepPlan *node) {
    if (is_border(node)) {
        SkepStage *input = cutter->by_border[node->id];
        if (!input)
            input = add_stage(cutter, node, node->children[0]);
        if (is_exchange(node, SKEP_EXCHANGE_HASH))
            input->output.n_partitions = stage->output.n_tasks;
        add_input(cutter, stage, input);
        return;
    }
    if (node->kind == SKEP_PLAN_JOIN) {
        walk(cutter, stage, node->children[1]);
        for (uint32_t i = 0; i < node->join.n_filters; i++)
            cutter->filter_sources[node->join.filters[i].filter] = cutter->by_border[node->children[1]->id];
        walk(cutter, stage, node->children[0]);
        return;
    }
    for (uint32_t i = 0; i < node->n_children; i++)
        walk(cutter, stage, node->children[i]);
    const SkepCondition *condition = node->kind == SKEP_PLAN_SCAN     ? &node->scan.condition
                                     : node->kind == SKEP_PLAN_FILTER ? &node->filter
                                                                      : NULL;
    for (uint32_t i = 0; condition && i < condition->n_probes; i++)
        add_input(cutter, stage, cutter->filter_sources[condition->probes[i].filter]);
}

static SkepStage *add_stage(Cutter *cutter, const SkepPlan *border, const SkepPlan *top) {
    SkepStage *stage = skep_arena_new0(cutter->arena, SkepStage, 1);
    stage->output = (SkepStageOutput){.border = border, .n_tasks = 1, .n_partitions = 1};
    if (cutter->n_workers > 1) {
        if (is_divisible(top) && !is_fed_by_gather(top))
            stage->output.n_tasks = cutter->n_workers;
        walk(cutter, stage, top);
    }
    skep_arena_append(cutter->arena, cutter->stages, cutter->n_stages, stage);
    return cutter->by_border[border->id] = stage;
}

SkepStage **skep_stages_cut(SkepArena *arena, const SkepQuery *query, uint32_t n_workers,
                            uint32_t *n_stages) {
    Cutter cutter = {.arena = arena,
                     .n_workers = n_workers,
                     .by_border = skep_arena_new0(arena, SkepStage *, query->n_nodes),
                     .filter_sources = skep_arena_new0(arena, SkepStage *, query->n_join_filters),
                     .reader = skep_arena_new0(arena, const SkepStage *, query->n_nodes)};
    const SkepPlan *root = query->root;
    add_stage(&cutter, root, is_border(root) ? root->children[0] : root);
    *n_stages = cutter.n_stages;
    return cutter.stages;
}
