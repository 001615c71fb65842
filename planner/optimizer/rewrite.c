/* Walking and building plans, and questions about expressions. */
#include "planner/optimizer/rewrite.h"

#include "planner/optimizer/join.h"

void skep_exprs_add(SkepOptimizer *optimizer, SkepExprList *list, const SkepExpr *expr) {
    skep_arena_append(optimizer->arena, list->items, list->n, expr);
}

void skep_exprs_add_operands(SkepOptimizer *optimizer, SkepExprList *list, SkepExprKind kind,
                             const SkepExpr *expr) {
    if (expr->kind != kind) {
        skep_exprs_add(optimizer, list, expr);
        return;
    }
    for (uint32_t i = 0; i < expr->n_args; i++)
        skep_exprs_add_operands(optimizer, list, kind, expr->args[i]);
}

void skep_exprs_drop_repeats(SkepExprList *list) {
    if (list->n < 2)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new(skep_expr_hash, skep_expr_equal);
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < list->n; i++)
        if (g_hash_table_add(seen, (void *)list->items[i]))
            list->items[n_kept++] = list->items[i];
    list->n = n_kept;
}

static uint32_t *find_slot(const SkepColumnIndex *index, SkepColumnId column) {
    uint32_t at = column * UINT32_C(2654435761) >> 8 & index->mask;
    while (index->slots[at] && index->columns[index->slots[at] - 1] != column)
        at = (at + 1) & index->mask;
    return &index->slots[at];
}

SkepColumnIndex skep_index_outputs(SkepOptimizer *optimizer, const SkepPlan *node) {
    uint32_t n_slots = 2U << g_bit_storage(node->n_outputs);
    SkepColumnIndex index = {node->outputs, n_slots - 1,
                             skep_arena_new0(optimizer->arena, uint32_t, n_slots)};
    for (uint32_t i = 0; i < node->n_outputs; i++)
        *find_slot(&index, node->outputs[i]) = i + 1;
    return index;
}

uint32_t skep_index_find(const SkepColumnIndex *index, SkepColumnId column) {
    uint32_t slot = *find_slot(index, column);
    return slot ? slot - 1 : SKEP_NO_COLUMN;
}

uint32_t skep_output_position(const SkepPlan *node, SkepColumnId column) {
    for (uint32_t i = 0; i < node->n_outputs; i++)
        if (node->outputs[i] == column)
            return i;
    return SKEP_NO_COLUMN;
}

SkepColumnUse skep_expr_uses(const SkepExpr *expr, const SkepColumnIndex *index) {
    if (expr->kind == SKEP_EXPR_COLUMN)
        return skep_index_find(index, expr->column) == SKEP_NO_COLUMN ? SKEP_USES_OUTSIDE : SKEP_USES_INSIDE;
    SkepColumnUse use = SKEP_USES_NONE;
    for (uint32_t i = 0; i < expr->n_args && use != SKEP_USES_BOTH; i++)
        use |= skep_expr_uses(expr->args[i], index);
    return use;
}

static void flag_column(const SkepExpr *column, void *flags) {
    ((bool *)flags)[column->column] = true;
}

void skep_expr_flag_columns(const SkepExpr *expr, bool *flags) {
    skep_expr_visit_columns(expr, flag_column, flags);
}

static bool spend_nodes(const SkepExpr *expr, size_t *n_left) {
    if (*n_left == 0)
        return false;
    --*n_left;
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (!spend_nodes(expr->args[i], n_left))
            return false;
    return true;
}

bool skep_expr_fits(const SkepExpr *expr, size_t max_nodes) {
    return spend_nodes(expr, &max_nodes);
}

typedef bool (*NullTest)(const SkepExpr *expr, const SkepColumnIndex *nulls);

static bool some_argument_gives(bool answer, NullTest test, const SkepExpr *expr,
                                const SkepColumnIndex *nulls) {
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (test(expr->args[i], nulls) == answer)
            return true;
    return false;
}

bool skep_expr_is_strict(const SkepExpr *expr, const SkepColumnIndex *nulls) {
    switch (expr->kind) {
    case SKEP_EXPR_COLUMN:
        return skep_index_find(nulls, expr->column) != SKEP_NO_COLUMN;
    case SKEP_EXPR_CONSTANT:
        return expr->value.is_null;
    case SKEP_EXPR_CAST:
    case SKEP_EXPR_NOT:
    case SKEP_EXPR_IN:
        return skep_expr_is_strict(expr->args[0], nulls);
    case SKEP_EXPR_CALL:
        return (expr->function->flags & SKEP_FN_NULL_IF_ANY_NULL) &&
               some_argument_gives(true, skep_expr_is_strict, expr, nulls);
    case SKEP_EXPR_COMPARE:
        return expr->comparison != SKEP_COMPARE_NOT_DISTINCT &&
               some_argument_gives(true, skep_expr_is_strict, expr, nulls);
    case SKEP_EXPR_AND:
    case SKEP_EXPR_OR:
    case SKEP_EXPR_COALESCE:
        return !some_argument_gives(false, skep_expr_is_strict, expr, nulls);
    case SKEP_EXPR_CASE:
        for (uint32_t i = 1; i < expr->n_args; i += 2)
            if (!skep_expr_is_strict(expr->args[i], nulls))
                return false;
        return skep_expr_is_strict(expr->args[expr->n_args - 1], nulls);
    default:
        return false;
    }
}

bool skep_expr_rejects_nulls(const SkepExpr *expr, const SkepColumnIndex *nulls) {
    if (expr->kind == SKEP_EXPR_AND)
        return some_argument_gives(true, skep_expr_rejects_nulls, expr, nulls);
    if (expr->kind == SKEP_EXPR_OR)
        return !some_argument_gives(false, skep_expr_rejects_nulls, expr, nulls);
    if (expr->kind == SKEP_EXPR_NOT && expr->args[0]->kind == SKEP_EXPR_IS_NULL)
        return skep_expr_is_strict(expr->args[0]->args[0], nulls);
    return skep_expr_is_strict(expr, nulls);
}

typedef struct {
    const SkepColumnIndex *index;
    const SkepExpr *const *definitions;
    bool is_blocked;
} Inlining;

static const SkepExpr *definition_of(const SkepExpr *column, void *data) {
    Inlining *inlining = data;
    uint32_t position = skep_index_find(inlining->index, column->column);
    if (position == SKEP_NO_COLUMN)
        return NULL;
    inlining->is_blocked |= !inlining->definitions[position];
    return inlining->definitions[position];
}

const SkepExpr *skep_expr_inline(SkepOptimizer *optimizer, const SkepExpr *expr, const SkepColumnIndex *index,
                                 const SkepExpr *const *definitions) {
    Inlining inlining = {index, definitions, false};
    expr = skep_expr_substitute(optimizer->arena, expr, definition_of, &inlining);
    return inlining.is_blocked ? NULL : expr;
}

const SkepExpr *skep_expr_logic(SkepOptimizer *optimizer, SkepExprKind and_or, SkepExprList operands) {
    return skep_expr_new(optimizer->arena, and_or, skep_type(SKEP_TYPE_BOOLEAN), operands.n, operands.items);
}

static void visit_all(size_t n, const SkepExpr **exprs, void (*visit)(const SkepExpr **, void *),
                      void *data) {
    for (size_t i = 0; i < n; i++)
        visit(&exprs[i], data);
}

void skep_node_visit_exprs(SkepPlan *node, void (*visit)(const SkepExpr **slot, void *data), void *data) {
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
    case SKEP_PLAN_FILTER: {
        SkepCondition *condition = node->kind == SKEP_PLAN_SCAN ? &node->scan.condition : &node->filter;
        visit_all(condition->n_conjuncts, condition->conjuncts, visit, data);
        for (uint32_t i = 0; i < condition->n_probes; i++)
            visit(&condition->probes[i].key, data);
        break;
    }
    case SKEP_PLAN_VALUES:
        visit_all((size_t)node->values.n_rows * node->n_outputs, node->values.cells, visit, data);
        break;
    case SKEP_PLAN_PROJECT:
        visit_all(node->n_outputs, node->project.exprs, visit, data);
        break;
    case SKEP_PLAN_EXPAND:
        visit_all((size_t)node->expand.n_projections * node->n_outputs, node->expand.exprs, visit, data);
        break;
    case SKEP_PLAN_JOIN:
        for (uint32_t i = 0; i < node->join.n_keys; i++) {
            visit(&node->join.keys[i].left, data);
            visit(&node->join.keys[i].right, data);
        }
        visit_all(node->join.n_conjuncts, node->join.conjuncts, visit, data);
        break;
    case SKEP_PLAN_AGGREGATE:
        visit_all(node->aggregate.n_keys, node->aggregate.keys, visit, data);
        for (uint32_t i = 0; i < node->aggregate.n_calls; i++)
            if (node->aggregate.calls[i].arg)
                visit(&node->aggregate.calls[i].arg, data);
        break;
    case SKEP_PLAN_SORT:
        for (uint32_t i = 0; i < node->sort.n_keys; i++)
            visit(&node->sort.keys[i].expr, data);
        break;
    case SKEP_PLAN_WINDOW:
        visit_all(node->window.n_partition_keys, node->window.partition_keys, visit, data);
        for (uint32_t i = 0; i < node->window.n_order_keys; i++)
            visit(&node->window.order_keys[i].expr, data);
        for (uint32_t i = 0; i < node->window.n_calls; i++)
            visit_all(node->window.calls[i].n_args, node->window.calls[i].args, visit, data);
        break;
    case SKEP_PLAN_GENERATE:
        visit_all(node->generate.n_args, node->generate.args, visit, data);
        break;
    case SKEP_PLAN_EXCHANGE:
        visit_all(node->exchange.n_keys, node->exchange.keys, visit, data);
        break;
    default:
        break;
    }
}

static void flag_slot(const SkepExpr **slot, void *flags) {
    skep_expr_flag_columns(*slot, flags);
}

void skep_node_flag_columns(SkepPlan *node, bool *flags) {
    skep_node_visit_exprs(node, flag_slot, flags);
}

static void note_pinned(const SkepExpr **slot, void *is_pinned) {
    *(bool *)is_pinned |= skep_expr_is_pinned(*slot);
}

bool skep_node_is_pinned(SkepPlan *node) {
    bool is_pinned = false;
    skep_node_visit_exprs(node, note_pinned, &is_pinned);
    return is_pinned;
}

bool skep_node_defines_outputs(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_PROJECT || node->kind == SKEP_PLAN_EXPAND ||
           node->kind == SKEP_PLAN_AGGREGATE || node->kind == SKEP_PLAN_WINDOW ||
           node->kind == SKEP_PLAN_GENERATE || node->kind == SKEP_PLAN_UNION;
}

static const SkepExpr *define_output(SkepOptimizer *optimizer, const SkepPlan *node, uint32_t child,
                                     uint32_t i) {
    switch (node->kind) {
    case SKEP_PLAN_PROJECT:
        return node->project.exprs[i];
    case SKEP_PLAN_EXPAND:
        for (size_t p = 1; p < node->expand.n_projections; p++)
            if (!skep_expr_equal(node->expand.exprs[i], node->expand.exprs[p * node->n_outputs + i]))
                return NULL;
        return node->expand.exprs[i];
    case SKEP_PLAN_AGGREGATE:
        return i < node->aggregate.n_keys ? node->aggregate.keys[i] : NULL;
    case SKEP_PLAN_WINDOW:
        for (uint32_t k = 0; k < node->window.n_partition_keys; k++)
            if (skep_expr_is_column(node->window.partition_keys[k], node->outputs[i]))
                return node->window.partition_keys[k];
        return NULL;
    case SKEP_PLAN_GENERATE:
        return i < node->children[0]->n_outputs ? skep_query_column(optimizer->query, node->outputs[i])
                                                : NULL;
    case SKEP_PLAN_UNION:
        return skep_query_column(optimizer->query, node->children[child]->outputs[i]);
    default:
        return skep_query_column(optimizer->query, node->reference.columns[i]);
    }
}

const SkepExpr **skep_node_definitions(SkepOptimizer *optimizer, const SkepPlan *node, uint32_t child) {
    const SkepExpr **definitions = skep_arena_new0(optimizer->arena, const SkepExpr *, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        const SkepExpr *expr = define_output(optimizer, node, child, i);
        if (expr)
            definitions[i] =
                skep_expr_cast(optimizer->arena, expr, skep_plan_output_type(optimizer->query, node, i));
    }
    return definitions;
}

static void refresh_join_outputs(SkepOptimizer *optimizer, SkepPlan *node) {
    SkepColumnId *outputs = skep_arena_new0(optimizer->arena, SkepColumnId,
                                            node->children[0]->n_outputs + node->children[1]->n_outputs + 1);
    uint32_t n = 0;
    for (uint32_t side = 0; side < 2; side++)
        if (skep_join_traits(node)->gives_columns[side])
            for (uint32_t i = 0; i < node->children[side]->n_outputs; i++)
                outputs[n++] = node->children[side]->outputs[i];
    if (node->join.kind == SKEP_JOIN_MARK)
        outputs[n++] = node->join.mark;
    node->n_outputs = n;
    node->outputs = outputs;
}

uint32_t skep_node_added_columns(const SkepPlan *node) {
    return node->kind == SKEP_PLAN_WINDOW     ? node->window.n_calls
           : node->kind == SKEP_PLAN_GENERATE ? node->generate.result_type->n_children
                                              : 0;
}

void skep_node_refresh_added(SkepArena *arena, SkepPlan *node) {
    const SkepPlan *child = node->children[0];
    uint32_t n_added = skep_node_added_columns(node), n_outputs = child->n_outputs + n_added;
    SkepColumnId *outputs = skep_arena_new0(arena, SkepColumnId, n_outputs);
    for (uint32_t i = 0; i < n_outputs; i++)
        outputs[i] =
            i < child->n_outputs ? child->outputs[i] : node->outputs[node->n_outputs - (n_outputs - i)];
    node->n_outputs = n_outputs;
    node->outputs = outputs;
}

void skep_node_refresh_outputs(SkepOptimizer *optimizer, SkepPlan *node) {
    if (skep_plan_passes_columns(node))
        skep_plan_set_outputs(optimizer->query, node, node->children[0]->n_outputs,
                              node->children[0]->outputs);
    else if (node->kind == SKEP_PLAN_JOIN)
        refresh_join_outputs(optimizer, node);
    else if (node->kind == SKEP_PLAN_WINDOW || node->kind == SKEP_PLAN_GENERATE)
        skep_node_refresh_added(optimizer->arena, node);
}

SkepExprList skep_columns_of(SkepOptimizer *optimizer, const SkepPlan *node) {
    SkepExprList columns = {node->n_outputs,
                            skep_arena_new0(optimizer->arena, const SkepExpr *, node->n_outputs)};
    for (uint32_t i = 0; i < node->n_outputs; i++)
        columns.items[i] = skep_query_column(optimizer->query, node->outputs[i]);
    return columns;
}

SkepPlan *skep_node_like(SkepOptimizer *optimizer, SkepPlanKind kind, SkepPlanList children,
                         SkepExprList exprs) {
    SkepQuery *query = optimizer->query;
    SkepPlan *node = skep_plan_new(query, kind, children.n, children.items);
    node->n_outputs = exprs.n;
    node->outputs = skep_arena_new0(optimizer->arena, SkepColumnId, exprs.n);
    for (uint32_t i = 0; i < exprs.n; i++)
        node->outputs[i] =
            skep_query_add_column(query, skep_expr_name(query, exprs.items[i]), exprs.items[i]->type);
    return node;
}

SkepPlan *skep_project_new(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                           const SkepColumnId *outputs, const SkepExpr **exprs) {
    SkepPlan *node = skep_plan_new(optimizer->query, SKEP_PLAN_PROJECT, 1, &child);
    skep_plan_set_outputs(optimizer->query, node, n_outputs, outputs);
    node->project.exprs = exprs;
    node->estimated_rows = child->estimated_rows;
    return node;
}

bool skep_node_has_outputs(const SkepPlan *node, uint32_t n_outputs, const SkepColumnId *outputs) {
    return node->n_outputs == n_outputs &&
           (n_outputs == 0 || memcmp(node->outputs, outputs, n_outputs * sizeof *outputs) == 0);
}

SkepPlan *skep_select(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                      const SkepColumnId *outputs) {
    if (!skep_node_has_outputs(child, n_outputs, outputs))
        child = skep_skip_selections(child);
    if (skep_node_has_outputs(child, n_outputs, outputs))
        return child;
    const SkepExpr **exprs = skep_arena_new0(optimizer->arena, const SkepExpr *, n_outputs);
    for (uint32_t i = 0; i < n_outputs; i++)
        exprs[i] = skep_query_column(optimizer->query, outputs[i]);
    return skep_project_new(optimizer, child, n_outputs, outputs, exprs);
}

SkepPlan *skep_select_flagged(SkepOptimizer *optimizer, SkepPlan *child, const bool *flags) {
    SkepColumnId *outputs = skep_arena_new0(optimizer->arena, SkepColumnId, child->n_outputs);
    uint32_t n = 0;
    for (uint32_t i = 0; i < child->n_outputs; i++)
        if (flags[child->outputs[i]])
            outputs[n++] = child->outputs[i];
    return skep_select(optimizer, child, n, outputs);
}

SkepPlan *skep_skip_selections(SkepPlan *node) {
    for (; node->kind == SKEP_PLAN_PROJECT; node = node->children[0])
        for (uint32_t i = 0; i < node->n_outputs; i++) {
            if (!skep_expr_is_column(node->project.exprs[i], node->outputs[i]))
                return node;
        }
    return node;
}

SkepPlan *skep_extend(SkepOptimizer *optimizer, SkepPlan *child, uint32_t n_outputs,
                      const SkepColumnId *outputs, const SkepExpr *const *exprs) {
    uint32_t n_kept = child->n_outputs, n_all = n_kept + n_outputs;
    SkepColumnId *all_outputs = skep_arena_new0(optimizer->arena, SkepColumnId, n_all);
    const SkepExpr **all_exprs = skep_arena_new0(optimizer->arena, const SkepExpr *, n_all);
    for (uint32_t i = 0; i < n_all; i++) {
        all_outputs[i] = i < n_kept ? child->outputs[i] : outputs[i - n_kept];
        all_exprs[i] = i < n_kept ? skep_query_column(optimizer->query, all_outputs[i]) : exprs[i - n_kept];
    }
    return skep_project_new(optimizer, child, n_all, all_outputs, all_exprs);
}

const SkepExpr *skep_compute_below(SkepOptimizer *optimizer, SkepPlan **node, const SkepExpr *expr) {
    SkepColumnId column = skep_query_add_column(optimizer->query, "_value", expr->type);
    *node = skep_extend(optimizer, *node, 1, &column, &expr);
    return skep_query_column(optimizer->query, column);
}

SkepPlan *skep_filter_new(SkepOptimizer *optimizer, SkepPlan *child, SkepExprList conjuncts) {
    if (conjuncts.n == 0)
        return child;
    SkepPlan *node = skep_plan_new(optimizer->query, SKEP_PLAN_FILTER, 1, &child);
    node->filter = (SkepCondition){.n_conjuncts = conjuncts.n, .conjuncts = conjuncts.items};
    return node;
}

SkepPlan *skep_reference_new(SkepOptimizer *optimizer, SkepPlan *shared) {
    SkepPlan *reference = skep_node_like(optimizer, SKEP_PLAN_REFERENCE, (SkepPlanList){1, &shared},
                                         skep_columns_of(optimizer, shared));
    reference->reference.columns =
        skep_arena_copy(optimizer->arena, shared->outputs, shared->n_outputs * sizeof(SkepColumnId));
    return reference;
}

SkepPlan *skep_empty_new(SkepOptimizer *optimizer, const SkepPlan *node) {
    SkepPlan *empty = skep_plan_new(optimizer->query, SKEP_PLAN_VALUES, 0, NULL);
    skep_plan_set_outputs(optimizer->query, empty, node->n_outputs, node->outputs);
    return empty;
}

static void collect(SkepOptimizer *optimizer, SkepPlan *node, SkepPlanKind kind, bool *seen,
                    SkepPlanList *out) {
    if (seen[node->id])
        return;
    seen[node->id] = true;
    for (uint32_t i = 0; i < node->n_children; i++)
        collect(optimizer, node->children[i], kind, seen, out);
    if (node->kind == kind)
        skep_arena_append(optimizer->arena, out->items, out->n, node);
}

SkepPlanList skep_nodes_of_kind(SkepOptimizer *optimizer, SkepPlanKind kind) {
    SkepPlanList nodes = {0};
    bool *seen = skep_arena_new0(optimizer->arena, bool, optimizer->query->n_nodes);
    collect(optimizer, optimizer->query->root, kind, seen, &nodes);
    return nodes;
}

static SkepPlan *rewrite_in_order(SkepOptimizer *optimizer, SkepPlan *node, SkepRewrite rewrite, void *data) {
    uint32_t n_outputs = node->n_outputs;
    const SkepColumnId *outputs =
        skep_arena_copy(optimizer->arena, node->outputs, n_outputs * sizeof *outputs);
    return skep_select(optimizer, rewrite(optimizer, node, data), n_outputs, outputs);
}

SkepPlan *skep_rewrite_children(SkepOptimizer *optimizer, SkepPlan *node, SkepRewrite rewrite, void *data) {
    if (node->kind == SKEP_PLAN_REFERENCE)
        return node;
    bool by_position = node->kind == SKEP_PLAN_UNION || node->kind == SKEP_PLAN_FILE_SINK ||
                       node->kind == SKEP_PLAN_TRANSFORM;
    for (uint32_t i = 0; i < node->n_children; i++)
        node->children[i] = by_position ? rewrite_in_order(optimizer, node->children[i], rewrite, data)
                                        : rewrite(optimizer, node->children[i], data);
    if (node->kind != SKEP_PLAN_JOIN)
        skep_node_refresh_outputs(optimizer, node);
    return node;
}

void skep_rewrite_trees(SkepOptimizer *optimizer, SkepRewrite rewrite, void *data) {
    SkepPlanList shared = skep_nodes_of_kind(optimizer, SKEP_PLAN_SHARED);
    for (uint32_t i = 0; i < shared.n; i++)
        skep_rewrite_children(optimizer, shared.items[i], rewrite, data);
    optimizer->query->root = rewrite_in_order(optimizer, optimizer->query->root, rewrite, data);
}

typedef struct {
    SkepRewrite rewrite;
    void *data;
} Walk;

static SkepPlan *rewrite_upward(SkepOptimizer *optimizer, SkepPlan *node, void *data) {
    const Walk *walk = data;
    return walk->rewrite(optimizer, skep_rewrite_children(optimizer, node, rewrite_upward, data), walk->data);
}

void skep_rewrite_nodes(SkepOptimizer *optimizer, SkepRewrite rewrite, void *data) {
    skep_rewrite_trees(optimizer, rewrite_upward, &(Walk){rewrite, data});
}
