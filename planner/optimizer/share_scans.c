/* Reads a table once for all the branches of a union that scan it. One scan keeps the rows and columns that
 * any branch wants, and each branch filters those. They are stored meanwhile, so where a format reads single
 * columns cheaply this is done only if they are few. */
#include "planner/optimizer/estimate.h"
#include "planner/optimizer/passes.h"

#define FEW_ROWS 100000
#define MAX_COLUMNAR_SHARE 0.25

/* Where the scans of the same partitions of one table hang. */
typedef struct {
    uint32_t n;
    SkepPlan ***slots;
} Group;

static bool read_same_partitions(const SkepScan *a, const SkepScan *b) {
    for (uint32_t i = 0; i < a->n_partitions && a->n_partitions == b->n_partitions; i++)
        if (!g_str_equal(a->partitions[i].name, b->partitions[i].name))
            return false;
    return a->n_partitions == b->n_partitions;
}

static guint hash_scan(gconstpointer key) {
    const SkepScan *scan = key;
    return g_str_hash(scan->name) + (scan->n_partitions ? g_str_hash(scan->partitions[0].name) : 0);
}

static gboolean scans_equal(gconstpointer a, gconstpointer b) {
    return g_str_equal(((const SkepScan *)a)->name, ((const SkepScan *)b)->name) &&
           read_same_partitions(a, b);
}

typedef struct {
    SkepOptimizer *optimizer;
    GHashTable *by_scan;
    uint32_t n_groups;
    Group **groups;
} Finder;

/* Joins have their filters for a scan, and limits stop one early, so neither is looked into. */
static void find_scans(Finder *finder, SkepPlan **slot) {
    SkepPlan *node = *slot;
    SkepArena *arena = finder->optimizer->arena;
    if (node->kind == SKEP_PLAN_JOIN || node->kind == SKEP_PLAN_LIMIT || node->kind == SKEP_PLAN_REFERENCE ||
        node->kind == SKEP_PLAN_TRANSFORM)
        return;
    for (uint32_t i = 0; i < node->n_children; i++)
        find_scans(finder, &node->children[i]);
    if (node->kind != SKEP_PLAN_SCAN || node->scan.condition.n_probes > 0 || node->scan.n_partitions == 0)
        return;
    Group *group = g_hash_table_lookup(finder->by_scan, &node->scan);
    if (!group) {
        group = skep_arena_new0(arena, Group, 1);
        g_hash_table_insert(finder->by_scan, &node->scan, group);
        skep_arena_append(arena, finder->groups, finder->n_groups, group);
    }
    skep_arena_append(arena, group->slots, group->n, slot);
}

/* The rows that the one scan would keep, or a negative number if that is too many. */
static double rows_worth_storing(SkepOptimizer *optimizer, const Group *group) {
    double n_rows = 0, table_rows = 0;
    for (uint32_t i = 0; i < group->n; i++) {
        const SkepPlan *scan = *group->slots[i];
        n_rows += scan->estimated_rows;
        table_rows = MAX(table_rows, scan->estimated_rows);
        if (scan->n_outputs) {
            SkepProfile profile =
                skep_profile_of(optimizer, skep_query_column(optimizer->query, scan->outputs[0]));
            table_rows = MAX(table_rows, profile.table_rows);
        }
    }
    n_rows = MIN(n_rows, table_rows);
    bool is_columnar = (*group->slots[0])->scan.partitions[0].layout->format->statistics != NULL;
    return !is_columnar || n_rows <= MAX(FEW_ROWS, MAX_COLUMNAR_SHARE * table_rows) ? n_rows : -1;
}

/* The column of the one scan that reads the same as an output of `branch`. */
static SkepColumnId merged_column(SkepOptimizer *optimizer, SkepPlan *merged, const SkepPlan *branch,
                                  uint32_t output) {
    for (uint32_t i = 0; i < merged->n_outputs; i++)
        if (merged->scan.fields[i] == branch->scan.fields[output])
            return merged->outputs[i];
    SkepField field = optimizer->query->columns[branch->outputs[output]];
    SkepColumnId column = skep_query_add_column(optimizer->query, field.name, field.type);
    uint32_t n_fields = merged->n_outputs;
    skep_arena_append(optimizer->arena, merged->scan.fields, n_fields, branch->scan.fields[output]);
    skep_arena_append(optimizer->arena, merged->outputs, merged->n_outputs, column);
    return column;
}

static void merge_scans(SkepOptimizer *optimizer, const Group *group, double n_rows) {
    SkepQuery *query = optimizer->query;
    SkepPlan *merged = skep_plan_new(query, SKEP_PLAN_SCAN, 0, NULL);
    SkepPlan *shared = skep_plan_new(query, SKEP_PLAN_SHARED, 1, &merged);
    merged->scan = (*group->slots[0])->scan;
    merged->scan.fields = NULL;
    merged->n_outputs = 0;
    merged->estimated_rows = shared->estimated_rows = n_rows;
    SkepExprList wanted = {0}, conjuncts = {0};
    for (uint32_t b = 0; b < group->n; b++) {
        const SkepPlan *branch = *group->slots[b];
        SkepPlan *reference = skep_plan_new(query, SKEP_PLAN_REFERENCE, 1, &shared);
        skep_plan_set_outputs(query, reference, branch->n_outputs, branch->outputs);
        reference->estimated_rows = n_rows;
        reference->reference.columns = skep_arena_new0(optimizer->arena, SkepColumnId, branch->n_outputs);
        for (uint32_t i = 0; i < branch->n_outputs; i++)
            reference->reference.columns[i] = merged_column(optimizer, merged, branch, i);

        SkepExprList own = {branch->scan.condition.n_conjuncts, branch->scan.condition.conjuncts};
        SkepColumnIndex outputs = skep_index_outputs(optimizer, branch);
        skep_exprs_add(optimizer, &wanted,
                       skep_expr_inline(optimizer, skep_expr_logic(optimizer, SKEP_EXPR_AND, own), &outputs,
                                        skep_node_definitions(optimizer, reference, 0)));
        *group->slots[b] = skep_filter_new(optimizer, reference, own);
        (*group->slots[b])->estimated_rows = branch->estimated_rows;
    }
    const SkepExpr *condition = skep_simplify(optimizer, skep_expr_logic(optimizer, SKEP_EXPR_OR, wanted));
    if (condition->kind != SKEP_EXPR_CONSTANT)
        skep_exprs_add_operands(optimizer, &conjuncts, SKEP_EXPR_AND, condition);
    merged->scan.condition = (SkepCondition){.n_conjuncts = conjuncts.n, .conjuncts = conjuncts.items};
    skep_node_refresh_outputs(optimizer, shared);
}

static void share_in_union(SkepOptimizer *optimizer, SkepPlan *node) {
    g_autoptr(GHashTable) by_scan = g_hash_table_new(hash_scan, scans_equal);
    Finder finder = {.optimizer = optimizer, .by_scan = by_scan};
    for (uint32_t i = 0; i < node->n_children; i++)
        find_scans(&finder, &node->children[i]);
    for (uint32_t i = 0; i < finder.n_groups; i++) {
        double n_rows = finder.groups[i]->n > 1 ? rows_worth_storing(optimizer, finder.groups[i]) : -1;
        if (n_rows >= 0)
            merge_scans(optimizer, finder.groups[i], n_rows);
    }
}

/* `may_stop` is whether a LIMIT above could end the node's run early. */
static void share_under(SkepOptimizer *optimizer, SkepPlan *node, bool may_stop) {
    if (node->kind == SKEP_PLAN_UNION && !may_stop)
        share_in_union(optimizer, node);
    may_stop =
        node->kind == SKEP_PLAN_LIMIT || (may_stop && node->kind != SKEP_PLAN_AGGREGATE &&
                                          node->kind != SKEP_PLAN_SORT && node->kind != SKEP_PLAN_WINDOW);
    for (uint32_t i = 0; i < node->n_children && node->kind != SKEP_PLAN_REFERENCE; i++)
        share_under(optimizer, node->children[i], may_stop);
}

static SkepPlan *share_in_tree(SkepOptimizer *optimizer, SkepPlan *root, void *data G_GNUC_UNUSED) {
    share_under(optimizer, root, false);
    return root;
}

void skep_share_scans(SkepOptimizer *optimizer) {
    skep_rewrite_trees(optimizer, share_in_tree, NULL);
}
