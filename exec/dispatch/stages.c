/* One walk of the plan, which starts a stage at each border that it has not met before. */
#include "exec/dispatch/stages.h"

#include "exec/cache/table_file.h"
#include "storage/table/acid.h"

#include <math.h>

#define MIN_TASK_BYTES (8 << 20)
#define MAX_TASKS SKEP_MAX_ACID_BUCKETS /* since a task that writes may stand for a bucket */
#define GUESSED_VALUE_BYTES 8

typedef struct {
    SkepArena *arena;
    SkepSpread spread;
    bool is_fused;
    double *scanned_bytes; /* by node id: under it, plus one; 0 until known */
    uint32_t n_stages;
    SkepStage **stages;
    SkepStage **by_border;      /* by node id; set once the stage is in `stages` */
    SkepStage **filter_sources; /* by join filter: the stage that is its join's right side, if there is one */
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

bool skep_stage_is_broadcast(const SkepStage *stage) {
    return is_exchange(stage->output.border, SKEP_EXCHANGE_BROADCAST);
}

static double scanned_bytes(Cutter *cutter, const SkepPlan *node) {
    double *known = &cutter->scanned_bytes[node->id];
    if (*known == 0) {
        *known = 1 + (node->kind == SKEP_PLAN_SCAN ? (double)skep_scan_stored_bytes(&node->scan) : 0);
        for (uint32_t i = 0; i < node->n_children; i++)
            *known += scanned_bytes(cutter, node->children[i]);
    }
    return *known;
}

/* What the tasks of one stage divide among them. */
static double input_bytes(Cutter *cutter, const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return scanned_bytes(cutter, node);
    if (is_border(node))
        return is_exchange(node, SKEP_EXCHANGE_BROADCAST)
                   ? 0
                   : node->children[0]->estimated_rows * node->n_outputs * GUESSED_VALUE_BYTES;
    double n_bytes = 0;
    for (uint32_t i = 0; i < node->n_children; i++)
        n_bytes += input_bytes(cutter, node->children[i]);
    return n_bytes;
}

/* An estimate can add rounds of tasks, but only the size of files can make a stage smaller than one round. */
static uint32_t count_tasks(Cutter *cutter, const SkepPlan *top) {
    SkepSpread spread = cutter->spread;
    if (!spread.task_bytes)
        return spread.n_tasks;
    double n_rounds = fmax(ceil(input_bytes(cutter, top) / (double)spread.task_bytes / spread.n_tasks), 1);
    n_rounds = fmin(n_rounds, MAX(MAX_TASKS / spread.n_tasks, 1)); /* a part of a round leaves slots idle */
    double n_worthwhile = ceil(scanned_bytes(cutter, top) / MIN_TASK_BYTES);
    return (uint32_t)fmin(fmin(n_rounds * spread.n_tasks, n_worthwhile), MAX_TASKS);
}

static bool is_order_free(const SkepAggregateCall *call) {
    const char *name = call->function->name;
    return g_strv_contains((const char *[]){"count", "min", "max", NULL}, name) ||
           (g_str_equal(name, "sum") && call->result_type->phys != SKEP_PHYS_F64);
}

/* A partial aggregate's rows may differ, but each group's all go to one task, whose own aggregate is judged.
 */
static bool is_determinate(const SkepPlan *node) {
    for (uint32_t i = 0; node->kind == SKEP_PLAN_AGGREGATE && i < node->aggregate.n_calls; i++)
        if (node->aggregate.phase != SKEP_PHASE_PARTIAL && !is_order_free(&node->aggregate.calls[i]))
            return false;
    if (node->kind == SKEP_PLAN_SORT)
        return node->sort.limit == SKEP_NO_LIMIT;
    return node->kind != SKEP_PLAN_LIMIT && node->kind != SKEP_PLAN_WINDOW &&
           node->kind != SKEP_PLAN_TRANSFORM;
}

static void add_input(Cutter *cutter, SkepStage *stage, SkepStage *input, bool is_read) {
    for (uint32_t i = 0; input && i < stage->n_inputs; i++)
        if (stage->inputs[i].stage == input)
            return;
    if (input)
        skep_arena_append(cutter->arena, stage->inputs, stage->n_inputs, ((SkepStageInput){input, is_read}));
}

static SkepStage *add_stage(Cutter *cutter, const SkepPlan *border, const SkepPlan *top);

static void walk(Cutter *cutter, SkepStage *stage, const SkepPlan *node) {
    if (is_border(node)) {
        SkepStage *input = cutter->by_border[node->id];
        if (!input)
            input = add_stage(cutter, node, node->children[0]);
        if (is_exchange(node, SKEP_EXCHANGE_HASH))
            input->output.n_partitions = stage->output.n_tasks;
        add_input(cutter, stage, input, true);
        return;
    }
    stage->is_determinate &= is_determinate(node);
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
        add_input(cutter, stage, cutter->filter_sources[condition->probes[i].filter], false);
}

static SkepStage *add_stage(Cutter *cutter, const SkepPlan *border, const SkepPlan *top) {
    SkepStage *stage = skep_arena_new0(cutter->arena, SkepStage, 1);
    stage->output = (SkepStageOutput){.border = border, .n_tasks = 1, .n_partitions = 1};
    if (!cutter->is_fused) {
        stage->is_determinate = true;
        if (is_divisible(top) && !is_fed_by_gather(top))
            stage->output.n_tasks = count_tasks(cutter, top);
        walk(cutter, stage, top);
    }
    stage->number = cutter->n_stages;
    skep_arena_append(cutter->arena, cutter->stages, cutter->n_stages, stage);
    return cutter->by_border[border->id] = stage;
}

SkepStage **skep_stages_cut(SkepArena *arena, const SkepQuery *query, SkepSpread spread, uint32_t *n_stages) {
    Cutter cutter = {.arena = arena,
                     .spread = spread,
                     .scanned_bytes = skep_arena_new0(arena, double, query->n_nodes),
                     .by_border = skep_arena_new0(arena, SkepStage *, query->n_nodes),
                     .filter_sources = skep_arena_new0(arena, SkepStage *, query->n_join_filters)};
    const SkepPlan *root = query->root;
    cutter.is_fused =
        spread.task_bytes ? scanned_bytes(&cutter, root) <= MIN_TASK_BYTES : spread.n_tasks <= 1;
    add_stage(&cutter, root, is_border(root) ? root->children[0] : root);
    *n_stages = cutter.n_stages;
    return cutter.stages;
}
