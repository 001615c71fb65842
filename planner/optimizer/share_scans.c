/* Puts the branches of a union that read the same files in a convoy, so that one pass over the files feeds
 * them all. Each scan keeps its own columns, condition and join filters. Of a branch with several scans, the
 * largest takes part. */
#include "exec/cache/table_file.h"
#include "planner/optimizer/passes.h"

/* A convoy's branches run at once, so each that holds rows needs its own part of the query's memory. */
#define HOLDING_BRANCH_BYTES ((size_t)16 << 20)
/* They also nest on the stack. */
#define MAX_BRANCHES 1024

typedef struct {
    SkepScan *first;
    uint32_t n_branches, n_holding;
} Convoy;

static bool have_same_files(const SkepScanPartition *a, const SkepScanPartition *b) {
    for (uint32_t i = 0; i < a->n_files && a->n_files == b->n_files; i++)
        if (!g_str_equal(a->files[i].path, b->files[i].path))
            return false;
    return a->n_files == b->n_files && g_str_equal(a->name, b->name);
}

static guint hash_scan(gconstpointer key) {
    const SkepScan *scan = key;
    return g_str_hash(scan->name) + g_str_hash(scan->partitions[0].name);
}

static gboolean scans_equal(gconstpointer first, gconstpointer second) {
    const SkepScan *a = first, *b = second;
    bool equal = g_str_equal(a->name, b->name) && a->n_partitions == b->n_partitions;
    for (uint32_t i = 0; equal && i < a->n_partitions; i++)
        equal = have_same_files(&a->partitions[i], &b->partitions[i]);
    return equal;
}

/* A script's input is fed by threads of its own, and a bucket join runs its scans many times. */
static void find_largest_scan(SkepPlan *node, SkepScan **largest, uint64_t *n_bytes) {
    if (node->kind == SKEP_PLAN_UNION || node->kind == SKEP_PLAN_REFERENCE ||
        node->kind == SKEP_PLAN_TRANSFORM)
        return;
    for (uint32_t i = 0; i < node->n_children; i++)
        find_largest_scan(node->children[i], largest, n_bytes);
    if (node->kind == SKEP_PLAN_SCAN && !node->scan.n_buckets && !node->scan.index_name &&
        skep_scan_stored_bytes(&node->scan) > *n_bytes) {
        *largest = &node->scan;
        *n_bytes = skep_scan_stored_bytes(&node->scan);
    }
}

static void form_convoys(SkepOptimizer *optimizer, SkepPlan *node, uint32_t *n_convoys) {
    size_t max_holding =
        skep_conf_bytes(optimizer->context->conf, "skep.exec.memory.limit") / HOLDING_BRANCH_BYTES;
    g_autoptr(GHashTable) by_files = g_hash_table_new_full(hash_scan, scans_equal, NULL, g_free);
    for (uint32_t i = 0; i < node->n_children; i++) {
        SkepScan *scan = NULL;
        find_largest_scan(node->children[i], &scan, &(uint64_t){0});
        if (!scan)
            continue;
        bool holds = skep_plan_holds_rows(node->children[i]);
        Convoy *convoy = g_hash_table_lookup(by_files, scan);
        if (!convoy || convoy->n_branches == MAX_BRANCHES || convoy->n_holding + holds > max_holding) {
            g_hash_table_replace(by_files, scan, g_memdup2(&(Convoy){scan, 1, holds}, sizeof(Convoy)));
            continue;
        }
        if (convoy->n_branches++ == 1)
            convoy->first->convoy = ++*n_convoys;
        convoy->n_holding += holds;
        scan->convoy = convoy->first->convoy;
    }
}

void skep_share_scans(SkepOptimizer *optimizer) {
    SkepPlanList unions = skep_nodes_of_kind(optimizer, SKEP_PLAN_UNION);
    uint32_t n_convoys = 0;
    for (uint32_t i = 0; i < unions.n; i++)
        form_convoys(optimizer, unions.items[i], &n_convoys);
}
