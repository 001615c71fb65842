/* Moves each conjunct as far down as it stays true to the query, in the end into a scan. On the way,
 * predicates turn outer joins into inner ones and marks into semi joins, and cross equalities to the other
 * side of a join.
 *
 * A pinned conjunct stays where it is. Others may pass below it, since it then only sees fewer rows. */
#include "planner/optimizer/join.h"
#include "planner/optimizer/passes.h"

/* Bounds on copying: of a predicate into a union's branches, and of predicates across one join key. */
#define MAX_COPIED_NODES 1000000
#define MAX_CROSSING 32
#define MAX_INLINED_DEFINITION_NODES 200

typedef enum {
    ROLE_REQUIRED,
    ROLE_IMPLIED, /* follows from others: worth testing early, and never on the output of a join */
    ROLE_WITNESS, /* is tested above. It is carried down, with some columns missing, only to end outer joins
                   */
} Role;

typedef struct {
    const SkepExpr *expr;
    Role role;
} Predicate;

typedef struct {
    uint32_t n;
    Predicate *items;
} Predicates;

typedef struct {
    SkepOptimizer *optimizer;
    SkepExprList *demands; /* by the id of a SHARED node: what each of its references asks of its rows */
} Pusher;

static SkepPlan *push(Pusher *pusher, SkepPlan *node, Predicates predicates);

static void add(Pusher *pusher, Predicates *list, const SkepExpr *expr, Role role) {
    if (expr->kind == SKEP_EXPR_AND) {
        for (uint32_t i = 0; i < expr->n_args; i++)
            add(pusher, list, expr->args[i], role);
    } else if (expr->kind != SKEP_EXPR_CONSTANT || expr->value.is_null || !expr->value.integer) {
        skep_arena_append(pusher->optimizer->arena, list->items, list->n, ((Predicate){expr, role}));
    }
}

/* Tests the predicates on the output of `node`. */
static SkepPlan *place(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    SkepOptimizer *optimizer = pusher->optimizer;
    SkepExprList conjuncts = {0};
    bool is_scan = node->kind == SKEP_PLAN_SCAN && !skep_node_is_pinned(node);
    for (uint32_t i = 0; is_scan && i < node->scan.condition.n_conjuncts; i++)
        skep_exprs_add(optimizer, &conjuncts, node->scan.condition.conjuncts[i]);
    for (uint32_t i = 0; i < predicates.n; i++) {
        Role role = predicates.items[i].role;
        if (role == ROLE_REQUIRED || (role == ROLE_IMPLIED && node->kind != SKEP_PLAN_JOIN))
            skep_exprs_add(optimizer, &conjuncts, predicates.items[i].expr);
    }
    skep_exprs_drop_repeats(&conjuncts);
    if (!is_scan)
        return skep_filter_new(optimizer, node, conjuncts);
    node->scan.condition = (SkepCondition){.n_conjuncts = conjuncts.n, .conjuncts = conjuncts.items};
    return node;
}

static SkepPlan *push_filter(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    SkepOptimizer *optimizer = pusher->optimizer;
    SkepExprList conjuncts = {0}, pinned = {0};
    for (uint32_t i = 0; i < node->filter.n_conjuncts; i++)
        skep_exprs_add_operands(optimizer, &conjuncts, SKEP_EXPR_AND, node->filter.conjuncts[i]);
    for (uint32_t i = 0; i < conjuncts.n; i++) {
        if (skep_expr_is_pinned(conjuncts.items[i]))
            skep_exprs_add(optimizer, &pinned, conjuncts.items[i]);
        else
            add(pusher, &predicates, conjuncts.items[i], ROLE_REQUIRED);
    }
    SkepPlan *child = push(pusher, node->children[0], predicates);
    /* A cross join gives every row of either side to the first conjunct anyway, so that may be its key. */
    if (pinned.n > 0 && !(pinned.items[0]->flags & SKEP_FN_VOLATILE) && child->kind == SKEP_PLAN_JOIN &&
        child->join.kind == SKEP_JOIN_INNER && child->join.n_keys + child->join.n_conjuncts == 0) {
        skep_join_set_condition(optimizer, child, (SkepExprList){1, pinned.items});
        pinned = (SkepExprList){pinned.n - 1, pinned.items + 1};
    }
    return skep_filter_new(optimizer, child, pinned);
}

/* What `expr` implies about the columns of the index alone; NULL if nothing. */
static const SkepExpr *implied_for(SkepOptimizer *optimizer, const SkepExpr *expr,
                                   const SkepColumnIndex *columns) {
    if (expr->kind != SKEP_EXPR_AND && expr->kind != SKEP_EXPR_OR)
        return skep_expr_uses(expr, columns) == SKEP_USES_INSIDE ? expr : NULL;
    SkepExprList operands = {0};
    for (uint32_t i = 0; i < expr->n_args; i++) {
        const SkepExpr *implied = implied_for(optimizer, expr->args[i], columns);
        if (implied)
            skep_exprs_add(optimizer, &operands, implied);
        else if (expr->kind == SKEP_EXPR_OR)
            return NULL;
    }
    return operands.n ? skep_expr_logic(optimizer, expr->kind, operands) : NULL;
}

/* Restates predicates on the outputs of `node` for one of its children, and sets passed[i] if number i could
 * be. */
static Predicates restate(Pusher *pusher, const SkepPlan *node, uint32_t child, Predicates predicates,
                          bool *passed) {
    SkepOptimizer *optimizer = pusher->optimizer;
    Predicates below = {0};
    if (predicates.n == 0 || (node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.n_keys == 0))
        return below;
    SkepColumnIndex outputs = skep_index_outputs(optimizer, node);
    const SkepExpr **definitions = skep_node_definitions(optimizer, node, child);
    SkepPlan defined = {0};
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        if (definitions[i] && !skep_expr_is_pinned(definitions[i]) &&
            skep_expr_fits(definitions[i], MAX_INLINED_DEFINITION_NODES))
            skep_arena_append(optimizer->arena, defined.outputs, defined.n_outputs, node->outputs[i]);
        else
            definitions[i] = NULL;
    }
    SkepColumnIndex defined_outputs = skep_index_outputs(optimizer, &defined);
    for (uint32_t i = 0; i < predicates.n; i++) {
        Predicate predicate = predicates.items[i];
        if (!skep_expr_fits(predicate.expr, MAX_COPIED_NODES / node->n_children))
            continue;
        const SkepExpr *restated = skep_expr_inline(optimizer, predicate.expr, &outputs, definitions);
        passed[i] = restated != NULL;
        if (!restated && predicate.role != ROLE_WITNESS) {
            const SkepExpr *implied = implied_for(optimizer, predicate.expr, &defined_outputs);
            restated = implied ? skep_expr_inline(optimizer, implied, &outputs, definitions) : NULL;
            predicate.role = ROLE_IMPLIED;
        }
        if (restated)
            add(pusher, &below, restated == predicate.expr ? restated : skep_simplify(optimizer, restated),
                predicate.role);
    }
    return below;
}

static bool is_empty(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_PROJECT || (node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.n_keys > 0))
        return is_empty(node->children[0]);
    return node->kind == SKEP_PLAN_VALUES && node->values.n_rows == 0;
}

static SkepPlan *drop_empty_branches(SkepOptimizer *optimizer, SkepPlan *node) {
    uint32_t n_kept = 0;
    for (uint32_t i = 0; i < node->n_children; i++)
        if (!is_empty(node->children[i]))
            node->children[n_kept++] = node->children[i];
    if (n_kept == 0)
        return skep_empty_new(optimizer, node);
    node->n_children = n_kept;
    if (n_kept > 1)
        return node;
    return skep_project_new(optimizer, node->children[0], node->n_outputs, node->outputs,
                            skep_node_definitions(optimizer, node, 0));
}

static SkepPlan *push_keeping_outputs(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    uint32_t n_outputs = node->n_outputs;
    const SkepColumnId *outputs = node->outputs;
    return skep_select(pusher->optimizer, push(pusher, node, predicates), n_outputs, outputs);
}

static SkepPlan *push_through(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    bool *passed = skep_arena_new0(pusher->optimizer->arena, bool, predicates.n);
    bool is_union = node->kind == SKEP_PLAN_UNION;
    for (uint32_t i = 0; i < node->n_children; i++) {
        Predicates below = restate(pusher, node, i, predicates, passed);
        node->children[i] = (is_union ? push_keeping_outputs : push)(pusher, node->children[i], below);
    }
    skep_node_refresh_outputs(pusher->optimizer, node);
    Predicates above = {0};
    for (uint32_t i = 0; i < predicates.n; i++)
        if (!passed[i])
            add(pusher, &above, predicates.items[i].expr, predicates.items[i].role);
    return place(pusher, is_union ? drop_empty_branches(pusher->optimizer, node) : node, above);
}

static void note_demand(Pusher *pusher, const SkepPlan *reference, Predicates predicates) {
    SkepOptimizer *optimizer = pusher->optimizer;
    Predicates below =
        restate(pusher, reference, 0, predicates, skep_arena_new0(optimizer->arena, bool, predicates.n));
    SkepExprList conjuncts = {0};
    for (uint32_t i = 0; i < below.n; i++)
        if (below.items[i].role != ROLE_WITNESS)
            skep_exprs_add(optimizer, &conjuncts, below.items[i].expr);
    skep_exprs_add(optimizer, &pusher->demands[reference->children[0]->id],
                   skep_expr_logic(optimizer, SKEP_EXPR_AND, conjuncts));
}

/* Joins */

/* Whether no two rows agree on all of `columns`. */
static bool is_unique_on(SkepOptimizer *optimizer, const SkepPlan *node, SkepExprList columns) {
    switch (node->kind) {
    case SKEP_PLAN_VALUES:
        return node->values.n_rows <= 1;
    case SKEP_PLAN_LIMIT:
        return node->limit.count <= 1 || is_unique_on(optimizer, node->children[0], columns);
    case SKEP_PLAN_FILTER:
    case SKEP_PLAN_SORT:
    case SKEP_PLAN_SHARED:
        return is_unique_on(optimizer, node->children[0], columns);
    case SKEP_PLAN_PROJECT:
    case SKEP_PLAN_REFERENCE: {
        const SkepExpr **definitions = skep_node_definitions(optimizer, node, 0);
        SkepExprList below = {0};
        for (uint32_t i = 0; i < columns.n; i++)
            if (columns.items[i]->kind == SKEP_EXPR_COLUMN)
                skep_exprs_add(optimizer, &below,
                               definitions[skep_output_position(node, columns.items[i]->column)]);
        return is_unique_on(optimizer, node->children[0], below);
    }
    case SKEP_PLAN_AGGREGATE: {
        uint32_t n_keys_covered = 0;
        skep_exprs_drop_repeats(&columns);
        for (uint32_t i = 0; i < columns.n; i++)
            n_keys_covered += columns.items[i]->kind == SKEP_EXPR_COLUMN &&
                              skep_output_position(node, columns.items[i]->column) < node->aggregate.n_keys;
        return n_keys_covered == node->aggregate.n_keys;
    }
    default:
        return false;
    }
}

static bool has_one_row(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_PROJECT || node->kind == SKEP_PLAN_REFERENCE ||
        node->kind == SKEP_PLAN_SHARED)
        return has_one_row(node->children[0]);
    return (node->kind == SKEP_PLAN_AGGREGATE && node->aggregate.n_keys == 0) ||
           (node->kind == SKEP_PLAN_VALUES && node->values.n_rows == 1);
}

static bool any_rejects_nulls(Predicates predicates, const SkepColumnIndex *nulls) {
    for (uint32_t i = 0; i < predicates.n; i++)
        if (skep_expr_rejects_nulls(predicates.items[i].expr, nulls))
            return true;
    return false;
}

/* An uncorrelated scalar subquery that rows are filtered by is joined to one row first. What that gives is an
 * ordinary relation, which can be joined early and make a join filter. */
static void check_row_apart(SkepOptimizer *optimizer, SkepPlan *node, Predicates predicates) {
    SkepPlan *subquery = node->children[1];
    SkepColumnIndex columns = skep_index_outputs(optimizer, subquery);
    if (!any_rejects_nulls(predicates, &columns))
        return;
    SkepPlan *one = skep_plan_new(optimizer->query, SKEP_PLAN_VALUES, 0, NULL);
    one->values.n_rows = 1;
    SkepPlan *check = skep_plan_new(optimizer->query, SKEP_PLAN_JOIN, 2, (SkepPlan *[]){one, subquery});
    check->join.kind = SKEP_JOIN_SINGLE;
    skep_node_refresh_outputs(optimizer, check);
    node->join.kind = SKEP_JOIN_INNER;
    node->children[1] = check;
}

/* Gives the join the plainest kind that leaves the same rows once the predicates have been tested. */
static void simplify_kind(SkepOptimizer *optimizer, SkepPlan *node, Predicates predicates) {
    SkepJoin *join = &node->join;
    if (join->kind == SKEP_JOIN_SINGLE) {
        SkepExprList keys = {0};
        for (uint32_t i = 0; i < join->n_keys; i++)
            skep_exprs_add(optimizer, &keys, join->keys[i].right);
        if (is_unique_on(optimizer, node->children[1], keys))
            join->kind = SKEP_JOIN_LEFT;
        else if (join->n_keys + join->n_conjuncts == 0 && node->children[0]->kind != SKEP_PLAN_VALUES)
            check_row_apart(optimizer, node, predicates);
    }
    if (join->kind == SKEP_JOIN_LEFT || join->kind == SKEP_JOIN_RIGHT || join->kind == SKEP_JOIN_FULL) {
        static const SkepJoinKind by_padding[2][2] = {{SKEP_JOIN_INNER, SKEP_JOIN_LEFT},
                                                      {SKEP_JOIN_RIGHT, SKEP_JOIN_FULL}};
        bool pads[2];
        for (uint32_t side = 0; side < 2; side++) {
            SkepColumnIndex columns = skep_index_outputs(optimizer, node->children[side]);
            bool always_matches = join->n_keys + join->n_conjuncts == 0 && has_one_row(node->children[side]);
            pads[side] =
                skep_join_pads(node, side) && !always_matches && !any_rejects_nulls(predicates, &columns);
        }
        join->kind = by_padding[pads[0]][pads[1]];
    }
    skep_join_face_left(node);
}

/* Whether `expr` is `key IS NULL` for a right key, which is so just for the rows that found no match. */
static bool selects_unmatched(const SkepJoin *join, const SkepExpr *expr) {
    if (expr->kind != SKEP_EXPR_IS_NULL || expr->args[0]->kind != SKEP_EXPR_COLUMN)
        return false;
    for (uint32_t i = 0; i < join->n_keys; i++)
        if (!join->keys[i].nulls_match && skep_expr_is_column(join->keys[i].right, expr->args[0]->column))
            return true;
    return false;
}

/* Makes a semi or anti join of one whose matches a predicate only tests for. The columns that it then lacks
 * are constants. NULL if there is no such predicate. */
static SkepPlan *convert_to_semi(SkepOptimizer *optimizer, SkepPlan *node, Predicates predicates) {
    SkepJoin *join = &node->join;
    for (uint32_t i = 0; i < predicates.n; i++) {
        const SkepExpr *expr = predicates.items[i].expr;
        if (predicates.items[i].role == ROLE_WITNESS)
            continue;
        bool is_negated = expr->kind == SKEP_EXPR_NOT;
        if (join->kind == SKEP_JOIN_MARK &&
            skep_expr_is_column(is_negated ? expr->args[0] : expr, join->mark)) {
            const SkepExpr *mark = skep_expr_boolean(optimizer->arena, !is_negated);
            join->kind = is_negated ? SKEP_JOIN_ANTI : SKEP_JOIN_SEMI;
            join->null_aware &= is_negated;
            skep_node_refresh_outputs(optimizer, node);
            return skep_extend(optimizer, node, 1, &join->mark, &mark);
        }
        if (join->kind == SKEP_JOIN_LEFT && selects_unmatched(join, expr)) {
            const SkepPlan *right = node->children[1];
            const SkepExpr **nulls = skep_arena_new0(optimizer->arena, const SkepExpr *, right->n_outputs);
            for (uint32_t c = 0; c < right->n_outputs; c++)
                nulls[c] =
                    skep_expr_null(optimizer->arena, skep_plan_output_type(optimizer->query, right, c));
            join->kind = SKEP_JOIN_ANTI;
            skep_node_refresh_outputs(optimizer, node);
            return skep_extend(optimizer, node, right->n_outputs, right->outputs, nulls);
        }
    }
    return NULL;
}

/* Hands a predicate to the sides that `may_filter`, whole if it can. Returns whether it did so. */
static bool hand_down(Pusher *pusher, Predicate predicate, const SkepColumnIndex sides[2],
                      const bool may_filter[2], Predicates below[2]) {
    SkepColumnUse uses[2] = {skep_expr_uses(predicate.expr, &sides[0]),
                             skep_expr_uses(predicate.expr, &sides[1])};
    for (uint32_t side = 0; side < 2; side++)
        if (may_filter[side] && !(uses[side] & SKEP_USES_OUTSIDE)) {
            add(pusher, &below[side], predicate.expr, predicate.role);
            return true;
        }
    for (uint32_t side = 0; side < 2; side++) {
        if (!may_filter[side] || !(uses[side] & SKEP_USES_INSIDE))
            continue;
        add(pusher, &below[side], predicate.expr, ROLE_WITNESS);
        const SkepExpr *implied = predicate.role == ROLE_WITNESS
                                      ? NULL
                                      : implied_for(pusher->optimizer, predicate.expr, &sides[side]);
        if (implied)
            add(pusher, &below[side], skep_simplify(pusher->optimizer, implied), ROLE_IMPLIED);
    }
    return false;
}

/* Whether it only compares one column with constants, and so holds for any column equal to that one. */
static bool only_compares(const SkepExpr *expr, SkepColumnId column) {
    if (expr->kind == SKEP_EXPR_COMPARE || expr->kind == SKEP_EXPR_IN)
        return skep_expr_is_column(expr->args[0], column) &&
               expr->args[expr->n_args - 1]->kind == SKEP_EXPR_CONSTANT;
    if (expr->kind != SKEP_EXPR_AND && expr->kind != SKEP_EXPR_OR && expr->kind != SKEP_EXPR_NOT)
        return false;
    for (uint32_t i = 0; i < expr->n_args; i++)
        if (!only_compares(expr->args[i], column))
            return false;
    return true;
}

/* Gathers comparisons with constants, restated for the column `target`. */
typedef struct {
    SkepOptimizer *optimizer;
    const SkepExpr *target;
    SkepExprList facts;
} Crossing;

static const SkepExpr *crossing_target(const SkepExpr *column G_GNUC_UNUSED, void *crossing) {
    return ((Crossing *)crossing)->target;
}

static void offer_fact(Crossing *crossing, const SkepExpr *expr, SkepColumnId column) {
    if (crossing->facts.n < MAX_CROSSING && only_compares(expr, column))
        skep_exprs_add(crossing->optimizer, &crossing->facts,
                       skep_expr_substitute(crossing->optimizer->arena, expr, crossing_target, crossing));
}

/* Offers what the conditions under `node` say of one of its columns, where that is not NULL by padding. */
static void gather_facts(Crossing *crossing, const SkepPlan *node, SkepColumnId column) {
    uint32_t position = skep_output_position(node, column);
    if (position == SKEP_NO_COLUMN)
        return;
    const SkepExpr *source = NULL;
    switch (node->kind) {
    case SKEP_PLAN_SCAN:
    case SKEP_PLAN_FILTER: {
        const SkepCondition *condition = node->kind == SKEP_PLAN_SCAN ? &node->scan.condition : &node->filter;
        for (uint32_t i = 0; i < condition->n_conjuncts; i++)
            offer_fact(crossing, condition->conjuncts[i], column);
    }
        G_GNUC_FALLTHROUGH;
    case SKEP_PLAN_JOIN:
    case SKEP_PLAN_SORT:
    case SKEP_PLAN_LIMIT:
        for (uint32_t i = 0; i < node->n_children; i++)
            gather_facts(crossing, node->children[i], column);
        return;
    case SKEP_PLAN_PROJECT:
        source = node->project.exprs[position];
        break;
    case SKEP_PLAN_AGGREGATE:
        source = position < node->aggregate.n_keys ? node->aggregate.keys[position] : NULL;
        break;
    default:
        break;
    }
    if (source && source->kind == SKEP_EXPR_COLUMN)
        gather_facts(crossing, node->children[0], source->column);
}

/* From a.x = b.y and a.x > 5 follows b.y > 5. */
static void cross_keys(Pusher *pusher, const SkepPlan *node, const bool may_filter[2], Predicates below[2]) {
    for (uint32_t k = 0; k < node->join.n_keys; k++) {
        const SkepJoinKey *key = &node->join.keys[k];
        if (key->nulls_match || key->left->kind != SKEP_EXPR_COLUMN || key->right->kind != SKEP_EXPR_COLUMN)
            continue;
        uint32_t n_before[2] = {below[0].n, below[1].n};
        for (uint32_t from = 0; from < 2; from++) {
            if (!may_filter[!from])
                continue;
            SkepColumnId column = skep_join_key_side(key, from)->column;
            Crossing crossing = {.optimizer = pusher->optimizer, .target = skep_join_key_side(key, !from)};
            for (uint32_t i = 0; i < n_before[from]; i++)
                if (below[from].items[i].role != ROLE_WITNESS)
                    offer_fact(&crossing, below[from].items[i].expr, column);
            gather_facts(&crossing, node->children[from], column);
            skep_exprs_drop_repeats(&crossing.facts);
            for (uint32_t i = 0; i < crossing.facts.n; i++)
                add(pusher, &below[!from], crossing.facts.items[i], ROLE_IMPLIED);
        }
    }
}

static SkepPlan *push_join(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    SkepOptimizer *optimizer = pusher->optimizer;
    simplify_kind(optimizer, node, predicates);
    SkepPlan *converted = convert_to_semi(optimizer, node, predicates);
    if (converted)
        return push(pusher, converted, predicates);

    const SkepJoinTraits *traits = skep_join_traits(node);
    SkepColumnIndex sides[2];
    bool takes_predicates[2], takes_condition[2];
    for (uint32_t side = 0; side < 2; side++) {
        sides[side] = skep_index_outputs(optimizer, node->children[side]);
        takes_predicates[side] = traits->gives_columns[side] && !skep_join_pads(node, side);
        takes_condition[side] = !traits->gives_unmatched[side];
    }
    Predicates below[2] = {{0}, {0}}, above = {0};
    SkepExprList condition = {0};
    for (uint32_t i = 0; i < predicates.n; i++) {
        Predicate predicate = predicates.items[i];
        if (hand_down(pusher, predicate, sides, takes_predicates, below) || predicate.role != ROLE_REQUIRED)
            continue;
        if (node->join.kind == SKEP_JOIN_INNER)
            skep_exprs_add(optimizer, &condition, predicate.expr);
        else
            add(pusher, &above, predicate.expr, ROLE_REQUIRED);
    }
    if (!node->join.null_aware) {
        SkepExprList own = skep_join_condition(optimizer, node);
        for (uint32_t i = 0; i < own.n; i++)
            if (skep_expr_is_pinned(own.items[i]) ||
                !hand_down(pusher, (Predicate){own.items[i], ROLE_REQUIRED}, sides, takes_condition, below))
                skep_exprs_add(optimizer, &condition, own.items[i]);
        skep_exprs_drop_repeats(&condition);
        skep_join_set_condition(optimizer, node, condition);
        cross_keys(pusher, node, takes_condition, below);
    }
    for (uint32_t side = 0; side < 2; side++)
        node->children[side] = push(pusher, node->children[side], below[side]);
    return place(pusher, node, above);
}

static SkepPlan *push(Pusher *pusher, SkepPlan *node, Predicates predicates) {
    for (uint32_t i = 0; i < predicates.n; i++)
        if (predicates.items[i].expr->kind == SKEP_EXPR_CONSTANT)
            return skep_empty_new(pusher->optimizer, node);
    if (skep_node_defines_outputs(node))
        return push_through(pusher, node, predicates);
    switch (node->kind) {
    case SKEP_PLAN_FILTER:
        return push_filter(pusher, node, predicates);
    case SKEP_PLAN_JOIN:
        return push_join(pusher, node, predicates);
    case SKEP_PLAN_REFERENCE:
        note_demand(pusher, node, predicates);
        return place(pusher, node, predicates);
    default:
        break;
    }
    bool passes = node->kind == SKEP_PLAN_SORT && node->sort.limit == SKEP_NO_LIMIT;
    if (node->n_children)
        node->children[0] =
            push_keeping_outputs(pusher, node->children[0], passes ? predicates : (Predicates){0});
    return passes ? node : place(pusher, node, predicates);
}

void skep_push_predicates(SkepOptimizer *optimizer) {
    SkepPlanList shared = skep_nodes_of_kind(optimizer, SKEP_PLAN_SHARED);
    Pusher pusher = {optimizer, skep_arena_new0(optimizer->arena, SkepExprList, optimizer->query->n_nodes)};
    optimizer->query->root = push_keeping_outputs(&pusher, optimizer->query->root, (Predicates){0});
    /* A shared subtree need only give the rows that some reference wants. */
    for (uint32_t i = shared.n; i-- > 0;) {
        SkepPlan *node = shared.items[i];
        Predicates wanted = {0};
        add(&pusher, &wanted,
            skep_simplify(optimizer, skep_expr_logic(optimizer, SKEP_EXPR_OR, pusher.demands[node->id])),
            ROLE_IMPLIED);
        node->children[0] = push_keeping_outputs(&pusher, node->children[0], wanted);
    }
}
