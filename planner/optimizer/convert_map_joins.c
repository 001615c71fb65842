/* Makes a map join of each join whose right side is better copied to every task than both sides shuffled. */
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

/* What a hash table adds to each row. */
#define ENTRY_BYTES 8

static double side_bytes(const SkepOptimizer *optimizer, const SkepPlan *side) {
    return side->estimated_rows * (skep_estimate_row_bytes(optimizer, side) + ENTRY_BYTES);
}

static SkepPlan *convert(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->kind != SKEP_PLAN_JOIN || skep_join_tracks_right(node))
        return node;
    const SkepConf *conf = optimizer->context->conf;
    double build_bytes = side_bytes(optimizer, node->children[1]);
    double n_tasks = (double)skep_conf_int(conf, "skep.exec.workers.per.query");
    bool fits = build_bytes <=
                (double)(int64_t)skep_conf_bytes(conf, "hive.auto.convert.join.noconditionaltask.size");
    bool moves_less = build_bytes * (n_tasks - 1) <= side_bytes(optimizer, node->children[0]) + build_bytes;
    if (skep_is_hinted(node->children[1]) ||
        (skep_conf_bool(conf, "hive.auto.convert.join") && fits && moves_less))
        node->join.strategy = SKEP_JOIN_MAP;
    return node;
}

void skep_convert_map_joins(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, convert, NULL);
}
