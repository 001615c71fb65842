/* Frees a subquery's plan from the columns of the rows that it serves, in one of two ways.
 *
 * Pulling moves the predicates that use outer columns up, until they are the join's condition. It costs
 * nothing, but some nodes block it. Pushing always works: the subquery is computed once for each distinct
 * combination of the outer values (the domain), which every node carries along as extra columns, and is
 * joined back on them (Neumann and Kemper, "Unnesting Arbitrary Queries").
 *
 * Both build new nodes and leave the given ones as they are. Columns from further out count as constants, and
 * are dealt with when their own query's turn comes. */
#include "planner/binder/binding.h"

typedef struct {
    SkepBinder *binder;
    SkepPos pos;
    SkepExprList columns;   /* the outer ones that are used */
    GHashTable *outer;      /* the same, as a set */
    GHashTable *correlated; /* the nodes that use one, or are above such a node */
    SkepPlan *domain;       /* copied wherever it is needed */
} Correlation;

typedef struct {
    GHashTable *outer;
    bool found;
} Search;

static void search_slot(const SkepExpr **slot, void *data) {
    Search *search = data;
    search->found = search->found || skep_binder_reads(*slot, search->outer);
}

static bool node_reads_outer(const Correlation *correlation, SkepPlan *node) {
    Search search = {.outer = correlation->outer};
    skep_node_visit_exprs(node, search_slot, &search);
    return search.found;
}

static bool mark_correlated(Correlation *correlation, SkepPlan *node) {
    bool found = node_reads_outer(correlation, node);
    for (uint32_t i = 0; i < node->n_children && node->kind != SKEP_PLAN_REFERENCE; i++)
        found |= mark_correlated(correlation, node->children[i]);
    if (found)
        g_hash_table_add(correlation->correlated, node);
    return found;
}

static bool is_correlated(const Correlation *correlation, const SkepPlan *node) {
    return g_hash_table_contains(correlation->correlated, node);
}

static SkepPlan *copy_over(SkepBinder *binder, const SkepPlan *node, SkepPlan *child) {
    SkepPlan *copy = skep_binder_copy_node(binder, node);
    copy->children[0] = child;
    return copy;
}

static GHashTable *pairing(SkepExprList from, SkepExprList to) {
    GHashTable *replacements = column_table_new();
    for (uint32_t i = 0; i < from.n && i < to.n; i++)
        g_hash_table_insert(replacements, column_key(from.items[i]->column), (void *)to.items[i]);
    return replacements;
}

static SkepExprList join_conjuncts(SkepBinder *binder, const SkepPlan *join) {
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < join->join.n_conjuncts; i++)
        add_expr(binder, &conjuncts, join->join.conjuncts[i]);
    return conjuncts;
}

static SkepPlan *rejoin(SkepBinder *binder, const SkepPlan *join, SkepPlan *left, SkepPlan *right,
                        SkepExprList conjuncts) {
    SkepPlan *copy = copy_over(binder, join, left);
    copy->children[1] = right;
    copy->join.n_conjuncts = conjuncts.n;
    copy->join.conjuncts = conjuncts.items;
    skep_binder_refresh_join(binder, copy);
    return copy;
}

/* Pulling. Each function adds to `pulled` conjuncts over its result and the outer columns, or returns NULL.
 */

static SkepPlan *pull(Correlation *correlation, SkepPlan *node, SkepExprList *pulled);

/* Returns the conjuncts that stay. */
static SkepExprList pull_conjuncts(Correlation *correlation, SkepExprList conjuncts, SkepExprList *pulled) {
    SkepExprList kept = {0};
    for (uint32_t i = 0; i < conjuncts.n; i++) {
        const SkepExpr *conjunct = conjuncts.items[i];
        add_expr(correlation->binder, skep_binder_reads(conjunct, correlation->outer) ? pulled : &kept,
                 conjunct);
    }
    return kept;
}

static SkepPlan *pull_from_child(Correlation *correlation, SkepPlan *node, SkepExprList *pulled) {
    SkepPlan *child =
        node_reads_outer(correlation, node) ? NULL : pull(correlation, node->children[0], pulled);
    return child ? copy_over(correlation->binder, node, child) : NULL;
}

static SkepPlan *pull_through_project(Correlation *correlation, SkepPlan *node, SkepExprList *pulled) {
    SkepBinder *binder = correlation->binder;
    SkepExprList below = {0};
    SkepPlan *copy = pull_from_child(correlation, node, &below);
    if (!copy)
        return NULL;
    SkepExprList inputs = skep_binder_outputs(binder, copy->children[0]);
    g_autoptr(GHashTable) carried = pairing(inputs, skep_binder_carry(binder, copy, inputs));
    for (uint32_t i = 0; i < below.n; i++)
        add_expr(binder, pulled, skep_binder_substitute(binder, below.items[i], carried));
    return copy;
}

/* `inner = outer` picks one value of `inner`, so grouping by it too leaves each group as it would be. */
static SkepPlan *pull_through_aggregate(Correlation *correlation, SkepPlan *node, SkepExprList *pulled) {
    SkepBinder *binder = correlation->binder;
    SkepExprList below = {0};
    SkepPlan *copy = pull_from_child(correlation, node, &below);
    if (!copy)
        return NULL;
    g_autoptr(GHashTable) inputs = skep_binder_output_set(copy->children[0]);
    for (uint32_t i = 0; i < below.n; i++) {
        const SkepExpr *conjunct = below.items[i];
        if (skep_binder_reads(conjunct, inputs)) {
            if (conjunct->kind != SKEP_EXPR_COMPARE || (conjunct->comparison != SKEP_COMPARE_EQ &&
                                                        conjunct->comparison != SKEP_COMPARE_NOT_DISTINCT))
                return NULL;
            bool is_inner_first = skep_binder_reads(conjunct->args[0], inputs);
            const SkepExpr *inner = conjunct->args[!is_inner_first], *outer = conjunct->args[is_inner_first];
            if (skep_binder_reads(inner, correlation->outer) || skep_binder_reads(outer, inputs))
                return NULL;
            conjunct = skep_expr_compare(binder->arena, conjunct->comparison, outer,
                                         skep_binder_carry(binder, copy, EXPR_LIST(inner)).items[0]);
        }
        add_expr(binder, pulled, conjunct);
    }
    return copy;
}

/* A predicate may leave only a side whose rows the join neither pads nor merely looks for. */
static SkepPlan *pull_through_join(Correlation *correlation, SkepPlan *node, SkepExprList *pulled) {
    SkepJoinKind kind = node->join.kind;
    SkepExprList conjuncts = join_conjuncts(correlation->binder, node);
    if (kind == SKEP_JOIN_INNER)
        conjuncts = pull_conjuncts(correlation, conjuncts, pulled);
    else if (kind == SKEP_JOIN_FULL || node_reads_outer(correlation, node) ||
             is_correlated(correlation, node->children[kind != SKEP_JOIN_RIGHT]))
        return NULL;
    SkepPlan *left = pull(correlation, node->children[0], pulled);
    SkepPlan *right = left ? pull(correlation, node->children[1], pulled) : NULL;
    return right ? rejoin(correlation->binder, node, left, right, conjuncts) : NULL;
}

static SkepPlan *pull(Correlation *correlation, SkepPlan *node, SkepExprList *pulled) {
    if (!is_correlated(correlation, node))
        return node;
    switch (node->kind) {
    case SKEP_PLAN_FILTER: {
        SkepPlan *child = pull(correlation, node->children[0], pulled);
        SkepExprList conjuncts = {node->filter.n_conjuncts, node->filter.conjuncts};
        return child ? skep_binder_filter(correlation->binder, child,
                                          pull_conjuncts(correlation, conjuncts, pulled))
                     : NULL;
    }
    case SKEP_PLAN_PROJECT:
        return pull_through_project(correlation, node, pulled);
    case SKEP_PLAN_AGGREGATE:
        return node->aggregate.n_keys ? pull_through_aggregate(correlation, node, pulled) : NULL;
    case SKEP_PLAN_JOIN:
        return pull_through_join(correlation, node, pulled);
    case SKEP_PLAN_SORT:
        return pull(correlation, node->children[0], pulled);
    default:
        return NULL;
    }
}

/* Pushing. Each function gives the node's rows for every row of the domain, whose columns it puts in
 * `domain`. */

static SkepPlan *push(Correlation *correlation, SkepPlan *node, SkepExprList *domain);

static SkepPlan *new_domain(Correlation *correlation, SkepExprList *domain) {
    SkepPlan *plan = skep_binder_copy_tree(correlation->binder, correlation->domain, NULL);
    *domain = skep_binder_outputs(correlation->binder, plan);
    return plan;
}

static void read_domain(Correlation *correlation, SkepPlan *node, SkepExprList domain) {
    g_autoptr(GHashTable) replacements = pairing(correlation->columns, domain);
    skep_binder_substitute_in_node(correlation->binder, node, replacements);
}

static SkepPlan *push_through_unary(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepPlan *child = push(correlation, node->children[0], domain);
    SkepPlan *copy = copy_over(correlation->binder, node, child);
    read_domain(correlation, copy, *domain);
    if (node->kind == SKEP_PLAN_FILTER)
        skep_plan_set_outputs(correlation->binder->query, copy, child->n_outputs, child->outputs);
    else
        *domain = skep_binder_carry(correlation->binder, copy, *domain);
    return copy;
}

const SkepExpr *skep_binder_or_empty(SkepBinder *binder, const SkepAggregate *aggregate, uint32_t call,
                                     const SkepColumnId *columns) {
    const SkepAggregateFunction *function = aggregate->calls[call].function;
    const SkepExpr *result = column_expr(binder, columns[call]);
    /* Only a user's function knows its result for no rows, which a count(*) that comes with it reveals. */
    for (uint32_t i = 0; function->user && i < aggregate->n_calls; i++)
        if (!aggregate->calls[i].arg)
            return skep_binder_choice(
                binder, SKEP_EXPR_CASE,
                EXPR_LIST(skep_binder_test(binder, SKEP_EXPR_IS_NULL, column_expr(binder, columns[i])),
                          skep_expr_call(binder->arena, &function->user->scalar, result->type, 0, NULL),
                          result),
                SKEP_NO_POS);
    if (!function->is_never_null)
        return result;
    const SkepExpr *empty =
        result->type->kind == SKEP_TYPE_ARRAY
            ? skep_expr_call(binder->query->arena, skep_function_find("array"), result->type, 0, NULL)
            : skep_binder_integer(binder, SKEP_TYPE_BIGINT, 0);
    return skep_binder_choice(binder, SKEP_EXPR_COALESCE, EXPR_LIST(result, empty), SKEP_NO_POS);
}

/* An aggregate without keys must give a row also where the domain's value found no input. */
static SkepPlan *push_through_total(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepBinder *binder = correlation->binder;
    SkepExprList keys, conjuncts = {0}, results = {0};
    SkepPlan *grouped = push_through_unary(correlation, node, &keys);
    SkepColumnId *outputs = grouped->outputs + keys.n;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        outputs[i] = skep_binder_column_for(binder, column_expr(binder, outputs[i]));
    for (uint32_t i = 0; i < node->n_outputs; i++)
        add_expr(binder, &results, skep_binder_or_empty(binder, &node->aggregate, i, outputs));
    SkepPlan *all = new_domain(correlation, domain);
    skep_binder_pair_up(binder, &conjuncts, *domain, keys);
    SkepPlan *project = skep_binder_project(
        binder, skep_binder_join(binder, SKEP_JOIN_LEFT, all, grouped, conjuncts), results);
    skep_plan_set_outputs(binder->query, project, node->n_outputs, node->outputs);
    *domain = skep_binder_carry(binder, project, *domain);
    return project;
}

/* After a FULL join the domain's values are on whichever side is there. */
static SkepPlan *merge_domains(SkepBinder *binder, SkepPlan *join, SkepExprList left, SkepExprList right,
                               SkepExprList *domain) {
    SkepExprList merged = {0};
    for (uint32_t i = 0; i < left.n && i < right.n; i++)
        add_expr(binder, &merged,
                 skep_binder_choice(binder, SKEP_EXPR_COALESCE, EXPR_LIST(left.items[i], right.items[i]),
                                    SKEP_NO_POS));
    SkepPlan *project = skep_binder_project(binder, join, skep_binder_outputs(binder, join));
    skep_plan_set_outputs(binder->query, project, join->n_outputs, join->outputs);
    *domain = skep_binder_carry(binder, project, merged);
    return project;
}

static SkepPlan *push_through_join(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepBinder *binder = correlation->binder;
    SkepJoinKind kind = node->join.kind;
    SkepPlan *left = node->children[0], *right = node->children[1];
    bool into_right = is_correlated(correlation, right) || kind == SKEP_JOIN_RIGHT || kind == SKEP_JOIN_FULL;
    bool into_left = is_correlated(correlation, left) || !into_right ||
                     (kind != SKEP_JOIN_INNER && kind != SKEP_JOIN_RIGHT);
    SkepExprList on_left = {0}, on_right = {0}, conjuncts = join_conjuncts(binder, node);
    left = into_left ? push(correlation, left, &on_left) : left;
    right = into_right ? push(correlation, right, &on_right) : right;
    skep_binder_pair_up(binder, &conjuncts, on_left, on_right);
    SkepPlan *copy = rejoin(binder, node, left, right, conjuncts);
    *domain = into_left && kind != SKEP_JOIN_RIGHT ? on_left : on_right;
    read_domain(correlation, copy, *domain);
    return kind == SKEP_JOIN_FULL ? merge_domains(binder, copy, on_left, on_right, domain) : copy;
}

static SkepPlan *push_through_union(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepBinder *binder = correlation->binder;
    SkepPlanList children = {0};
    for (uint32_t i = 0; i < node->n_children; i++) {
        SkepPlan *child = push(correlation, node->children[i], domain);
        child = skep_binder_project(binder, child, skep_binder_outputs(binder, node->children[i]));
        skep_binder_carry(binder, child, *domain);
        skep_arena_append(binder->arena, children.items, children.n, child);
    }
    SkepPlan *copy = skep_binder_union(binder, children);
    memcpy(copy->outputs, node->outputs, node->n_outputs * sizeof(SkepColumnId));
    *domain = (SkepExprList){domain->n, skep_binder_outputs(binder, copy).items + node->n_outputs};
    return copy;
}

static void partition_by_domain(SkepBinder *binder, SkepWindow *window, SkepExprList domain) {
    SkepExprList keys = {0};
    for (uint32_t i = 0; i < domain.n + window->n_partition_keys; i++)
        add_expr(binder, &keys, i < domain.n ? domain.items[i] : window->partition_keys[i - domain.n]);
    window->n_partition_keys = keys.n;
    window->partition_keys = keys.items;
}

/* For a WINDOW or GENERATE, which pass all their input's columns on. */
static SkepPlan *push_through_addition(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepPlan *copy = copy_over(correlation->binder, node, push(correlation, node->children[0], domain));
    read_domain(correlation, copy, *domain);
    if (node->kind == SKEP_PLAN_WINDOW)
        partition_by_domain(correlation->binder, &copy->window, *domain);
    skep_node_refresh_added(correlation->binder->arena, copy);
    return copy;
}

/* Numbers the rows of each value of the domain, in the order of the SORT under the LIMIT if there is one. */
static SkepPlan *push_through_limit(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepBinder *binder = correlation->binder;
    SkepPlan *input = node->children[0];
    if (input->kind == SKEP_PLAN_PROJECT) {
        SkepPlan *limit =
            skep_binder_limit(binder, input->children[0], node->limit.offset, node->limit.count);
        SkepPlan *project = copy_over(binder, input, limit);
        mark_correlated(correlation, project);
        return push(correlation, project, domain);
    }
    SkepPlan *window = skep_binder_number_rows(binder, input, (SkepExprList){0});
    SkepColumnId number = window->outputs[window->n_outputs - 1];
    if (input->kind == SKEP_PLAN_SORT) {
        window->window.n_order_keys = input->sort.n_keys;
        window->window.order_keys = input->sort.keys;
    }
    SkepExprList bounds = {0};
    for (uint32_t is_upper = 0; is_upper < 2; is_upper++) {
        uint64_t bound = MIN(is_upper ? skep_limit_reach(node) : node->limit.offset, INT32_MAX);
        add_expr(binder, &bounds,
                 skep_expr_compare(binder->arena, is_upper ? SKEP_COMPARE_LE : SKEP_COMPARE_GT,
                                   column_expr(binder, number),
                                   skep_binder_integer(binder, SKEP_TYPE_INT, (int64_t)bound)));
    }
    return skep_binder_filter(binder, push_through_addition(correlation, window, domain), bounds);
}

static SkepPlan *push(Correlation *correlation, SkepPlan *node, SkepExprList *domain) {
    SkepBinder *binder = correlation->binder;
    *domain = correlation->columns;
    if (binder->error)
        return node;
    if (!is_correlated(correlation, node))
        return skep_binder_join(binder, SKEP_JOIN_INNER, node, new_domain(correlation, domain),
                                (SkepExprList){0});
    switch (node->kind) {
    case SKEP_PLAN_AGGREGATE:
        return (node->aggregate.n_keys ? push_through_unary : push_through_total)(correlation, node, domain);
    case SKEP_PLAN_FILTER:
    case SKEP_PLAN_PROJECT:
    case SKEP_PLAN_EXPAND:
        return push_through_unary(correlation, node, domain);
    case SKEP_PLAN_JOIN:
        return push_through_join(correlation, node, domain);
    case SKEP_PLAN_UNION:
        return push_through_union(correlation, node, domain);
    case SKEP_PLAN_SORT:
        return push(correlation, node->children[0], domain);
    case SKEP_PLAN_WINDOW:
    case SKEP_PLAN_GENERATE:
        return push_through_addition(correlation, node, domain);
    case SKEP_PLAN_LIMIT:
        return push_through_limit(correlation, node, domain);
    default:
        skep_binder_fail(binder, SKEP_ERROR_UNSUPPORTED, correlation->pos,
                         "TRANSFORM in a correlated subquery is not supported");
        return node;
    }
}

/* The outer rows are computed once for both their uses, unless they in turn depend on a query further out. */
static void make_domain(Correlation *correlation, SkepPlan **outer) {
    SkepBinder *binder = correlation->binder;
    if (skep_binder_free_columns(binder, *outer).n == 0) {
        SkepPlan *shared = skep_binder_share(binder, skep_binder_copy_tree(binder, *outer, NULL));
        SkepPlan *reference = skep_binder_reference(binder, shared);
        skep_plan_set_outputs(binder->query, reference, (*outer)->n_outputs, (*outer)->outputs);
        *outer = reference;
    }
    correlation->domain = skep_binder_distinct(binder, *outer, correlation->columns);
}

SkepPlan *skep_binder_decorrelate(SkepBinder *binder, SkepPlan **outer, SkepPlan *inner,
                                  SkepExprList *conjuncts, SkepPos pos) {
    g_autoptr(GHashTable) outputs = skep_binder_output_set(*outer);
    g_autoptr(GHashTable) correlated = g_hash_table_new(NULL, NULL);
    Correlation correlation = {.binder = binder, .pos = pos, .outer = outputs, .correlated = correlated};
    SkepExprList free_columns = skep_binder_free_columns(binder, inner);
    for (uint32_t i = 0; i < free_columns.n; i++)
        if (skep_binder_reads(free_columns.items[i], outputs))
            add_expr(binder, &correlation.columns, free_columns.items[i]);
    if (binder->error || correlation.columns.n == 0)
        return inner;
    mark_correlated(&correlation, inner);
    bool is_aggregate = inner->kind == SKEP_PLAN_AGGREGATE;
    SkepPlan *plan = (is_aggregate ? pull_through_aggregate : pull)(&correlation, inner, conjuncts);
    if (plan)
        return plan;
    SkepExprList domain;
    *conjuncts = (SkepExprList){0};
    make_domain(&correlation, outer);
    plan = (is_aggregate ? push_through_unary : push)(&correlation, inner, &domain);
    skep_binder_pair_up(binder, conjuncts, correlation.columns, domain);
    return plan;
}
