/* Joins two tables that are bucketed by the join's keys a bucket at a time. That needs no exchange, and
 * memory for one bucket only. A side that is small enough for a map join stays one, unless a hint asks
 * otherwise. */
#include "exec/plan/equalities.h"
#include "planner/optimizer/arrangement.h"
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"
#include "storage/table/buckets.h"

/* Each round has its cost, so finer buckets are taken several at once. */
#define MAX_ROUNDS 256

typedef struct {
    SkepPlan *scan;
    const SkepTable *table;
    const SkepExpr **keys; /* in the scan's columns; NULL for one that is more than a column */
} Side;

static bool all_files_are_sealed(SkepOptimizer *optimizer, const SkepScan *scan) {
    const char *seal = NULL;
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        const SkepScanPartition *partition = &scan->partitions[p];
        if (p == 0 || scan->declared[p] != scan->declared[p - 1])
            seal = skep_partition_bucket_seal(optimizer, scan, p);
        for (uint32_t f = 0; f < partition->n_files; f++)
            if (!seal || !skep_file_has_seal(partition->files[f].path, seal))
                return false;
    }
    return true;
}

static bool find_side(SkepOptimizer *optimizer, const SkepPlan *join, uint32_t number, Side *side) {
    SkepPlan *scan = join->children[number];
    while (scan->kind == SKEP_PLAN_FILTER || scan->kind == SKEP_PLAN_PROJECT)
        scan = scan->children[0];
    if (scan->kind != SKEP_PLAN_SCAN || scan->scan.table->storage.n_buckets < 2 ||
        !all_files_are_sealed(optimizer, &scan->scan))
        return false;
    *side = (Side){scan, scan->scan.table,
                   skep_arena_new0(optimizer->arena, const SkepExpr *, join->join.n_keys)};
    for (uint32_t k = 0; k < join->join.n_keys; k++) {
        const SkepExpr *key =
            join->join.keys[k].nulls_match ? NULL : skep_join_key_side(&join->join.keys[k], number);
        for (const SkepPlan *node = join->children[number]; key && node != scan; node = node->children[0]) {
            if (node->kind == SKEP_PLAN_PROJECT)
                key = key->kind == SKEP_EXPR_COLUMN
                          ? node->project.exprs[skep_output_position(node, key->column)]
                          : NULL;
        }
        side->keys[k] = key && key->kind == SKEP_EXPR_COLUMN ? key : NULL;
    }
    return true;
}

/* Whether key `k` equates the columns of these names, and equal values of theirs have equal hashes. */
static bool key_equates(SkepOptimizer *optimizer, const Side *sides, uint32_t k, const char *left,
                        const char *right) {
    const SkepExpr *columns[] = {skep_scan_column(optimizer, sides[0].scan, left),
                                 skep_scan_column(optimizer, sides[1].scan, right)};
    for (uint32_t i = 0; i < 2; i++)
        if (!columns[i] || !sides[i].keys[k] || sides[i].keys[k]->column != columns[i]->column)
            return false;
    return columns[0]->type == columns[1]->type && skep_type_hashes_reliably(columns[0]->type);
}

static bool are_bucketed_alike(SkepOptimizer *optimizer, const SkepJoin *join, const Side *sides) {
    SkepNameList left = sides[0].table->bucket_columns, right = sides[1].table->bucket_columns;
    if (left.n_names == 0 || left.n_names != right.n_names ||
        skep_bucketing_version(sides[0].table) != skep_bucketing_version(sides[1].table))
        return false;
    for (uint32_t c = 0; c < left.n_names; c++) {
        uint32_t k = 0;
        while (k < join->n_keys && !key_equates(optimizer, sides, k, left.names[c], right.names[c]))
            k++;
        if (k == join->n_keys)
            return false;
    }
    return true;
}

static bool are_sorted_by_keys(SkepOptimizer *optimizer, const SkepJoin *join, const Side *sides) {
    if (sides[0].table->n_sort_columns < join->n_keys || sides[1].table->n_sort_columns < join->n_keys)
        return false;
    for (uint32_t k = 0; k < join->n_keys; k++) {
        const SkepSortColumn *left = &sides[0].table->sort_columns[k],
                             *right = &sides[1].table->sort_columns[k];
        if (left->descending || right->descending ||
            !key_equates(optimizer, sides, k, left->name, right->name))
            return false;
    }
    return true;
}

static SkepJoinStrategy choose(SkepOptimizer *optimizer, const SkepPlan *node, const Side *sides) {
    const SkepConf *conf = optimizer->context->conf;
    bool is_asked = skep_conf_bool(conf, "hive.optimize.bucketmapjoin");
    if (node->join.strategy == SKEP_JOIN_MAP)
        return is_asked && skep_is_hinted(node->children[1]) ? SKEP_JOIN_BUCKET_MAP : SKEP_JOIN_UNDECIDED;
    if (skep_conf_bool(conf, "hive.auto.convert.sortmerge.join") &&
        are_sorted_by_keys(optimizer, &node->join, sides))
        return SKEP_JOIN_BUCKET_MERGE;
    return is_asked || skep_conf_bool(conf, "hive.convert.join.bucket.mapjoin.tez") ? SKEP_JOIN_BUCKET_MAP
                                                                                    : SKEP_JOIN_UNDECIDED;
}

static uint32_t count_rounds(const Side *sides) {
    uint32_t n_common =
        skep_common_buckets(sides[0].table->storage.n_buckets, sides[1].table->storage.n_buckets);
    uint32_t n_rounds = MIN(n_common, MAX_ROUNDS);
    while (n_common % n_rounds)
        n_rounds--;
    return n_rounds;
}

static SkepPlan *convert(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    Side sides[2];
    if (node->kind != SKEP_PLAN_JOIN || node->join.null_aware || !find_side(optimizer, node, 0, &sides[0]) ||
        !find_side(optimizer, node, 1, &sides[1]) || !are_bucketed_alike(optimizer, &node->join, sides))
        return node;
    SkepJoinStrategy strategy = choose(optimizer, node, sides);
    uint32_t n_rounds = count_rounds(sides);
    if (strategy == SKEP_JOIN_UNDECIDED || n_rounds < 2)
        return node;
    node->join.strategy = strategy;
    node->join.n_buckets = sides[0].scan->scan.n_buckets = sides[1].scan->scan.n_buckets = n_rounds;
    return node;
}

void skep_join_buckets(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, convert, NULL);
}
