/* UNION ALL. Branches run one after another, but for those whose scans the optimizer has put in one convoy.
 *
 * Running a branch sets up its operators and ends in a call to its scan. A scan in a convoy does not read: it
 * leaves its consumer with the convoy and starts the next branch from where it is. The last to arrive reads
 * for all, and then each branch finishes as the calls return. They start last first, so they finish in order.
 */
#include "exec/operators/scan.h"

typedef struct SkepConvoy {
    uint32_t number;
    SkepConsumer *out;
    uint32_t n_branches, n_waiting; /* the first `n_waiting` have not started */
    const SkepPlan **branches;
    uint32_t n_riders;
    SkepScanRider *riders; /* filled from the end */
    struct SkepConvoy *outer;
} Convoy;

/* The convoy of the branch's scan, or 0. A union further down has its own. */
static uint32_t convoy_of(const SkepExecution *execution, const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return node->scan.convoy;
    if (node->kind == SKEP_PLAN_UNION || node->kind == SKEP_PLAN_REFERENCE ||
        skep_stage_input(execution, node))
        return 0;
    uint32_t convoy = 0;
    for (uint32_t i = 0; !convoy && i < node->n_children; i++)
        convoy = convoy_of(execution, node->children[i]);
    return convoy;
}

/* A branch may end without reaching its scan, as under a join with nothing to match. */
static bool start_waiting(SkepExecution *execution, Convoy *convoy, GError **error) {
    while (convoy->n_waiting > 0)
        if (!skep_run(execution, convoy->branches[--convoy->n_waiting], convoy->out, error))
            return false;
    return true;
}

bool skep_run_scan(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    Convoy *convoy = execution->convoy;
    while (convoy && convoy->number != node->scan.convoy)
        convoy = convoy->outer;
    if (!convoy)
        return skep_scan_for_riders(execution, 1, &(SkepScanRider){node, out}, error);
    convoy->riders[convoy->n_branches - ++convoy->n_riders] = (SkepScanRider){node, out};
    if (!start_waiting(execution, convoy, error))
        return false;
    uint32_t n_riders = convoy->n_riders;
    convoy->n_riders = 0;
    return n_riders == 0 ||
           skep_scan_for_riders(execution, n_riders, convoy->riders + convoy->n_branches - n_riders, error);
}

/* Runs the branches from `first` on that are in its convoy, and marks them as run. */
static bool run_convoy(SkepExecution *execution, const SkepPlan *node, uint32_t first,
                       const uint32_t *convoys, bool *has_run, SkepConsumer *out, GError **error) {
    Convoy convoy = {.number = convoys[first], .out = out, .outer = execution->convoy};
    uint32_t n_holding = 0, n_outer_holding = execution->n_holding_branches;
    for (uint32_t i = first; i < node->n_children; i++) {
        if (convoys[i] != convoy.number)
            continue;
        has_run[i] = true;
        n_holding += skep_plan_holds_rows(node->children[i]);
        skep_arena_append(execution->arena, convoy.branches, convoy.n_branches, node->children[i]);
    }
    convoy.n_waiting = convoy.n_branches;
    convoy.riders = skep_arena_new0(execution->arena, SkepScanRider, convoy.n_branches);
    execution->convoy = &convoy;
    execution->n_holding_branches += n_holding;
    bool ok = start_waiting(execution, &convoy, error);
    execution->n_holding_branches = n_outer_holding;
    execution->convoy = convoy.outer;
    return ok;
}

bool skep_run_union(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    SkepRelay relay = skep_relay(execution, node, out);
    uint32_t *convoys = skep_arena_new0(execution->arena, uint32_t, node->n_children);
    bool *has_run = skep_arena_new0(execution->arena, bool, node->n_children), ok = true;
    for (uint32_t i = 0; i < node->n_children; i++)
        convoys[i] = convoy_of(execution, node->children[i]);
    for (uint32_t i = 0; ok && i < node->n_children; i++)
        ok = has_run[i] ||
             (convoys[i] ? run_convoy(execution, node, i, convoys, has_run, &relay.consumer, error)
                         : skep_run(execution, node->children[i], &relay.consumer, error));
    return ok;
}
