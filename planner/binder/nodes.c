/* Building and copying plan nodes. Every column that a node computes gets a fresh id. */
#include "planner/binder/binding.h"

static const SkepExpr *replacement(const SkepExpr *column, void *replacements) {
    return g_hash_table_lookup(replacements, column_key(column->column));
}

const SkepExpr *skep_binder_substitute(SkepBinder *binder, const SkepExpr *expr, GHashTable *replacements) {
    if (binder->error || g_hash_table_size(replacements) == 0)
        return expr;
    return skep_expr_substitute(binder->arena, expr, replacement, replacements);
}

typedef struct {
    SkepBinder *binder;
    GHashTable *columns;
    SkepExprList found;
} Walk;

static void substitute_slot(const SkepExpr **slot, void *data) {
    Walk *walk = data;
    *slot = skep_binder_substitute(walk->binder, *slot, walk->columns);
}

void skep_binder_substitute_in_node(SkepBinder *binder, SkepPlan *node, GHashTable *replacements) {
    skep_node_visit_exprs(node, substitute_slot, &(Walk){.binder = binder, .columns = replacements});
}

bool skep_binder_reads(const SkepExpr *expr, GHashTable *columns) {
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (skep_binder_reads(expr->args[i], columns))
            return true;
    return expr->kind == SKEP_EXPR_COLUMN && g_hash_table_contains(columns, column_key(expr->column));
}

static void add_outputs(GHashTable *columns, const SkepPlan *plan) {
    for (uint32_t i = 0; i < plan->n_outputs; i++)
        g_hash_table_add(columns, column_key(plan->outputs[i]));
}

GHashTable *skep_binder_output_set(const SkepPlan *plan) {
    GHashTable *columns = column_table_new();
    add_outputs(columns, plan);
    return columns;
}

static void note_if_free(const SkepExpr *column, void *data) {
    Walk *walk = data;
    if (g_hash_table_add(walk->columns, column_key(column->column)))
        add_expr(walk->binder, &walk->found, column);
}

static void note_free_in_slot(const SkepExpr **slot, void *walk) {
    skep_expr_visit_columns(*slot, note_if_free, walk);
}

static void note_free_in_tree(Walk *walk, SkepPlan *plan) {
    if (!skep_binder_spend(walk->binder, 1))
        return;
    for (uint32_t i = 0; i < plan->n_children && plan->kind != SKEP_PLAN_REFERENCE; i++)
        note_free_in_tree(walk, plan->children[i]);
    skep_node_visit_exprs(plan, note_free_in_slot, walk);
    add_outputs(walk->columns, plan);
}

SkepExprList skep_binder_free_columns(SkepBinder *binder, SkepPlan *plan) {
    g_autoptr(GHashTable) seen = column_table_new();
    Walk walk = {.binder = binder, .columns = seen};
    note_free_in_tree(&walk, plan);
    return walk.found;
}

SkepExprList skep_binder_outputs(SkepBinder *binder, const SkepPlan *plan) {
    SkepExprList outputs = {0};
    for (uint32_t i = 0; i < plan->n_outputs; i++)
        add_expr(binder, &outputs, column_expr(binder, plan->outputs[i]));
    return outputs;
}

SkepColumnId skep_binder_column_for(SkepBinder *binder, const SkepExpr *expr) {
    SkepQuery *query = binder->query;
    const char *name = expr->kind == SKEP_EXPR_COLUMN
                           ? query->columns[expr->column].name
                           : skep_arena_printf(binder->arena, "_col%u", query->n_columns);
    return skep_query_add_column(query, name, expr->type);
}

/* A node with an output for each of `exprs`. */
static SkepPlan *computing_node(SkepBinder *binder, SkepPlanKind kind, SkepPlanList children,
                                SkepExprList exprs) {
    SkepPlan *node = skep_plan_new(binder->query, kind, children.n, children.items);
    node->n_outputs = exprs.n;
    node->outputs = skep_arena_new0(binder->arena, SkepColumnId, exprs.n);
    for (uint32_t i = 0; i < exprs.n; i++)
        node->outputs[i] = skep_binder_column_for(binder, exprs.items[i]);
    skep_binder_spend(binder, exprs.n);
    return node;
}

static void *copy_array(SkepBinder *binder, const void *items, size_t n_items, size_t item_bytes) {
    return skep_arena_copy(binder->arena, items, n_items * item_bytes);
}

static const SkepExpr **copy_exprs(SkepBinder *binder, const SkepExpr **exprs, size_t n_exprs) {
    return copy_array(binder, exprs, n_exprs, sizeof(void *));
}

SkepPlan *skep_binder_values(SkepBinder *binder, uint32_t n_rows, SkepExprList cells) {
    SkepPlan *node = computing_node(binder, SKEP_PLAN_VALUES, (SkepPlanList){0},
                                    (SkepExprList){cells.n / n_rows, cells.items});
    node->values.n_rows = n_rows;
    node->values.cells = cells.items;
    return node;
}

SkepPlan *skep_binder_project(SkepBinder *binder, SkepPlan *child, SkepExprList exprs) {
    SkepPlan *node = computing_node(binder, SKEP_PLAN_PROJECT, (SkepPlanList){1, &child}, exprs);
    node->project.exprs = copy_exprs(binder, exprs.items, exprs.n);
    return node;
}

SkepPlan *skep_binder_filter(SkepBinder *binder, SkepPlan *child, SkepExprList conjuncts) {
    if (conjuncts.n == 0)
        return child;
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_FILTER, 1, &child);
    node->filter.n_conjuncts = conjuncts.n;
    node->filter.conjuncts = copy_exprs(binder, conjuncts.items, conjuncts.n);
    return node;
}

SkepPlan *skep_binder_limit(SkepBinder *binder, SkepPlan *child, uint64_t offset, uint64_t count) {
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_LIMIT, 1, &child);
    node->limit.offset = offset;
    node->limit.count = count;
    return node;
}

SkepPlan *skep_binder_distinct(SkepBinder *binder, SkepPlan *child, SkepExprList keys) {
    SkepPlan *node = computing_node(binder, SKEP_PLAN_AGGREGATE, (SkepPlanList){1, &child}, keys);
    node->aggregate.n_keys = keys.n;
    node->aggregate.keys = copy_exprs(binder, keys.items, keys.n);
    return node;
}

SkepPlan *skep_binder_union(SkepBinder *binder, SkepPlanList children) {
    return computing_node(binder, SKEP_PLAN_UNION, children, skep_binder_outputs(binder, children.items[0]));
}

void skep_binder_refresh_join(SkepBinder *binder, SkepPlan *join) {
    const SkepPlan *left = join->children[0], *right = join->children[1];
    SkepJoinKind kind = join->join.kind;
    const SkepColumnId *added = kind == SKEP_JOIN_MARK ? &join->join.mark : right->outputs;
    uint32_t n_added = kind == SKEP_JOIN_SEMI || kind == SKEP_JOIN_ANTI ? 0
                       : kind == SKEP_JOIN_MARK                         ? 1
                                                                        : right->n_outputs;
    join->n_outputs = left->n_outputs + n_added;
    join->outputs = skep_arena_new0(binder->arena, SkepColumnId, join->n_outputs);
    for (uint32_t i = 0; i < join->n_outputs; i++)
        join->outputs[i] = i < left->n_outputs ? left->outputs[i] : added[i - left->n_outputs];
    skep_binder_spend(binder, join->n_outputs);
}

SkepPlan *skep_binder_join(SkepBinder *binder, SkepJoinKind kind, SkepPlan *left, SkepPlan *right,
                           SkepExprList conjuncts) {
    SkepPlan *node = skep_plan_new(binder->query, SKEP_PLAN_JOIN, 2, (SkepPlan *[]){left, right});
    node->join.kind = kind;
    node->join.n_conjuncts = conjuncts.n;
    node->join.conjuncts = copy_exprs(binder, conjuncts.items, conjuncts.n);
    if (kind == SKEP_JOIN_MARK)
        node->join.mark = skep_query_add_column(binder->query, "_matched", skep_type(SKEP_TYPE_BOOLEAN));
    skep_binder_refresh_join(binder, node);
    return node;
}

void skep_binder_pair_up(SkepBinder *binder, SkepExprList *conjuncts, SkepExprList a, SkepExprList b) {
    for (uint32_t i = 0; i < a.n && i < b.n; i++)
        add_expr(binder, conjuncts,
                 skep_expr_compare(binder->arena, SKEP_COMPARE_NOT_DISTINCT, a.items[i], b.items[i]));
}

SkepPlan *skep_binder_share(SkepBinder *binder, SkepPlan *plan) {
    return skep_plan_new(binder->query, SKEP_PLAN_SHARED, 1, &plan);
}

SkepPlan *skep_binder_reference(SkepBinder *binder, SkepPlan *shared) {
    SkepPlan *node = computing_node(binder, SKEP_PLAN_REFERENCE, (SkepPlanList){1, &shared},
                                    skep_binder_outputs(binder, shared));
    node->reference.columns = copy_array(binder, shared->outputs, shared->n_outputs, sizeof(SkepColumnId));
    return node;
}

SkepPlan *skep_binder_extend(SkepBinder *binder, SkepPlanKind kind, SkepPlan *child, SkepExprList columns) {
    SkepPlan *node = skep_plan_new(binder->query, kind, 1, &child);
    for (uint32_t i = 0; i < child->n_outputs + columns.n; i++)
        skep_arena_append(binder->arena, node->outputs, node->n_outputs,
                          i < child->n_outputs ? child->outputs[i]
                                               : columns.items[i - child->n_outputs]->column);
    skep_binder_spend(binder, node->n_outputs);
    return node;
}

static void copy_window(SkepBinder *binder, SkepWindow *window) {
    window->partition_keys = copy_exprs(binder, window->partition_keys, window->n_partition_keys);
    window->order_keys = copy_array(binder, window->order_keys, window->n_order_keys, sizeof(SkepSortKey));
    window->calls = copy_array(binder, window->calls, window->n_calls, sizeof(SkepWindowCall));
    for (uint32_t i = 0; i < window->n_calls; i++)
        window->calls[i].args = copy_exprs(binder, window->calls[i].args, window->calls[i].n_args);
}

static void copy_details(SkepBinder *binder, SkepPlan *node) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
        node->scan.fields = copy_array(binder, node->scan.fields, node->n_outputs, sizeof(uint32_t));
        break;
    case SKEP_PLAN_VALUES:
        node->values.cells =
            copy_exprs(binder, node->values.cells, (size_t)node->values.n_rows * node->n_outputs);
        skep_binder_spend(binder, (size_t)node->values.n_rows * node->n_outputs);
        break;
    case SKEP_PLAN_FILTER:
        node->filter.conjuncts = copy_exprs(binder, node->filter.conjuncts, node->filter.n_conjuncts);
        break;
    case SKEP_PLAN_PROJECT:
        node->project.exprs = copy_exprs(binder, node->project.exprs, node->n_outputs);
        break;
    case SKEP_PLAN_EXPAND:
        node->expand.exprs =
            copy_exprs(binder, node->expand.exprs, (size_t)node->expand.n_projections * node->n_outputs);
        break;
    case SKEP_PLAN_JOIN:
        node->join.keys = copy_array(binder, node->join.keys, node->join.n_keys, sizeof(SkepJoinKey));
        node->join.conjuncts = copy_exprs(binder, node->join.conjuncts, node->join.n_conjuncts);
        break;
    case SKEP_PLAN_AGGREGATE:
        node->aggregate.keys = copy_exprs(binder, node->aggregate.keys, node->aggregate.n_keys);
        node->aggregate.calls =
            copy_array(binder, node->aggregate.calls, node->aggregate.n_calls, sizeof(SkepAggregateCall));
        break;
    case SKEP_PLAN_SORT:
        node->sort.keys = copy_array(binder, node->sort.keys, node->sort.n_keys, sizeof(SkepSortKey));
        break;
    case SKEP_PLAN_WINDOW:
        copy_window(binder, &node->window);
        break;
    case SKEP_PLAN_GENERATE:
        node->generate.args = copy_exprs(binder, node->generate.args, node->generate.n_args);
        break;
    case SKEP_PLAN_REFERENCE:
        node->reference.columns =
            copy_array(binder, node->reference.columns, node->n_outputs, sizeof(SkepColumnId));
        break;
    default:
        break;
    }
}

SkepPlan *skep_binder_copy_node(SkepBinder *binder, const SkepPlan *node) {
    SkepPlan *copy = skep_arena_copy(binder->arena, node, sizeof *node);
    copy->id = binder->query->n_nodes++;
    copy->children = copy_array(binder, node->children, node->n_children, sizeof(void *));
    skep_plan_set_outputs(binder->query, copy, node->n_outputs, node->outputs);
    copy_details(binder, copy);
    skep_binder_spend(binder, node->n_outputs);
    return copy;
}

static SkepColumnId renumber(SkepBinder *binder, SkepColumnId column, GHashTable *replacements) {
    const SkepExpr *known = g_hash_table_lookup(replacements, column_key(column));
    if (!known) {
        known = column_expr(binder, skep_binder_column_for(binder, column_expr(binder, column)));
        g_hash_table_insert(replacements, column_key(column), (void *)known);
    }
    return known->column;
}

SkepPlan *skep_binder_copy_tree(SkepBinder *binder, const SkepPlan *plan, GHashTable *replacements) {
    g_autoptr(GHashTable) renamed = replacements ? g_hash_table_ref(replacements) : column_table_new();
    SkepPlan *copy = skep_binder_copy_node(binder, plan);
    for (uint32_t i = 0; i < copy->n_children && copy->kind != SKEP_PLAN_REFERENCE && !binder->error; i++)
        copy->children[i] = skep_binder_copy_tree(binder, plan->children[i], renamed);
    skep_binder_substitute_in_node(binder, copy, renamed);
    for (uint32_t i = 0; i < copy->n_outputs; i++)
        copy->outputs[i] = renumber(binder, copy->outputs[i], renamed);
    if (copy->kind == SKEP_PLAN_JOIN && copy->join.kind == SKEP_JOIN_MARK)
        copy->join.mark = renumber(binder, copy->join.mark, renamed);
    return copy;
}

/* `items` with `added` put in before item number `at`. */
static void *insert(SkepBinder *binder, const void *items, size_t n_items, size_t at, const void *added,
                    size_t n_added, size_t item_bytes) {
    char *result = skep_arena_alloc(binder->arena, (n_items + n_added) * item_bytes);
    if (n_items) {
        memcpy(result, items, at * item_bytes);
        memcpy(result + (at + n_added) * item_bytes, (const char *)items + at * item_bytes,
               (n_items - at) * item_bytes);
    }
    if (n_added)
        memcpy(result + at * item_bytes, added, n_added * item_bytes);
    return result;
}

SkepExprList skep_binder_carry(SkepBinder *binder, SkepPlan *node, SkepExprList exprs) {
    SkepExprList columns = {0};
    SkepColumnId *ids = skep_arena_new0(binder->arena, SkepColumnId, exprs.n);
    for (uint32_t i = 0; i < exprs.n; i++) {
        ids[i] = skep_binder_column_for(binder, exprs.items[i]);
        add_expr(binder, &columns, column_expr(binder, ids[i]));
    }
    uint32_t at = node->n_outputs;
    if (node->kind == SKEP_PLAN_AGGREGATE) {
        at = node->aggregate.n_keys;
        node->aggregate.keys =
            insert(binder, node->aggregate.keys, at, at, exprs.items, exprs.n, sizeof(void *));
        node->aggregate.n_keys += exprs.n;
    } else if (node->kind == SKEP_PLAN_PROJECT) {
        node->project.exprs =
            insert(binder, node->project.exprs, at, at, exprs.items, exprs.n, sizeof(void *));
    } else {
        SkepExprList cells = {0};
        for (size_t row = 0; row < node->expand.n_projections; row++)
            for (uint32_t i = 0; i < at + exprs.n; i++)
                add_expr(binder, &cells, i < at ? node->expand.exprs[row * at + i] : exprs.items[i - at]);
        node->expand.exprs = cells.items;
    }
    node->outputs = insert(binder, node->outputs, node->n_outputs, at, ids, exprs.n, sizeof(SkepColumnId));
    node->n_outputs += exprs.n;
    return columns;
}
