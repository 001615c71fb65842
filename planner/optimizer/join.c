/* The kinds of join, their conditions, and the pass that gives every join its keys. */
#include "planner/optimizer/join.h"

#include "planner/optimizer/passes.h"

// clang-format off
static const SkepJoinTraits traits[] = {
    [SKEP_JOIN_INNER]      = {.gives_columns = {1, 1}, .gives_unmatched = {0, 0}, .can_flip = true, .flipped = SKEP_JOIN_INNER},
    [SKEP_JOIN_LEFT]       = {.gives_columns = {1, 1}, .gives_unmatched = {1, 0}, .can_flip = true, .flipped = SKEP_JOIN_RIGHT},
    [SKEP_JOIN_RIGHT]      = {.gives_columns = {1, 1}, .gives_unmatched = {0, 1}, .can_flip = true, .flipped = SKEP_JOIN_LEFT},
    [SKEP_JOIN_FULL]       = {.gives_columns = {1, 1}, .gives_unmatched = {1, 1}, .can_flip = true, .flipped = SKEP_JOIN_FULL},
    [SKEP_JOIN_SEMI]       = {.gives_columns = {1, 0}, .gives_unmatched = {0, 0}, .can_flip = true, .flipped = SKEP_JOIN_RIGHT_SEMI},
    [SKEP_JOIN_ANTI]       = {.gives_columns = {1, 0}, .gives_unmatched = {1, 0}, .can_flip = true, .flipped = SKEP_JOIN_RIGHT_ANTI},
    [SKEP_JOIN_RIGHT_SEMI] = {.gives_columns = {0, 1}, .gives_unmatched = {0, 0}, .can_flip = true, .flipped = SKEP_JOIN_SEMI},
    [SKEP_JOIN_RIGHT_ANTI] = {.gives_columns = {0, 1}, .gives_unmatched = {0, 1}, .can_flip = true, .flipped = SKEP_JOIN_ANTI},
    [SKEP_JOIN_MARK]       = {.gives_columns = {1, 0}, .gives_unmatched = {1, 0}},
    [SKEP_JOIN_SINGLE]     = {.gives_columns = {1, 1}, .gives_unmatched = {1, 0}},
};
// clang-format on

const SkepJoinTraits *skep_join_kind_traits(SkepJoinKind kind) {
    return &traits[kind];
}

bool skep_join_pads(const SkepPlan *node, uint32_t side) {
    return skep_join_traits(node)->gives_columns[side] && skep_join_traits(node)->gives_unmatched[!side];
}

bool skep_join_tracks_right(const SkepPlan *node) {
    return skep_join_traits(node)->gives_unmatched[1] || node->join.kind == SKEP_JOIN_RIGHT_SEMI;
}

bool skep_join_can_flip(const SkepPlan *node) {
    return skep_join_traits(node)->can_flip && !node->join.null_aware;
}

void skep_join_flip(SkepPlan *node) {
    SkepPlan *left = node->children[0];
    node->children[0] = node->children[1];
    node->children[1] = left;
    node->join.kind = skep_join_traits(node)->flipped;
    for (uint32_t i = 0; i < node->join.n_keys; i++) {
        SkepJoinKey *key = &node->join.keys[i];
        *key = (SkepJoinKey){key->right, key->left, key->nulls_match};
    }
}

void skep_join_face_left(SkepPlan *node) {
    if (skep_join_tracks_right(node) && node->join.kind != SKEP_JOIN_FULL)
        skep_join_flip(node);
}

SkepExprList skep_join_condition(SkepOptimizer *optimizer, const SkepPlan *node) {
    SkepExprList condition = {0};
    for (uint32_t i = 0; i < node->join.n_keys; i++) {
        const SkepJoinKey *key = &node->join.keys[i];
        SkepComparison comparison = key->nulls_match ? SKEP_COMPARE_NOT_DISTINCT : SKEP_COMPARE_EQ;
        skep_exprs_add(optimizer, &condition,
                       skep_expr_compare(optimizer->arena, comparison, key->left, key->right));
    }
    for (uint32_t i = 0; i < node->join.n_conjuncts; i++)
        skep_exprs_add_operands(optimizer, &condition, SKEP_EXPR_AND, node->join.conjuncts[i]);
    return condition;
}

bool skep_expr_is_equality(const SkepExpr *expr) {
    return expr->kind == SKEP_EXPR_COMPARE &&
           (expr->comparison == SKEP_COMPARE_EQ || expr->comparison == SKEP_COMPARE_NOT_DISTINCT);
}

static void add_key(SkepOptimizer *optimizer, SkepJoin *join, const SkepExpr *equality, bool is_reversed) {
    SkepJoinKey key = {equality->args[is_reversed], equality->args[!is_reversed],
                       equality->comparison == SKEP_COMPARE_NOT_DISTINCT};
    for (uint32_t i = 0; i < join->n_keys; i++)
        if (skep_expr_equal(join->keys[i].left, key.left) &&
            skep_expr_equal(join->keys[i].right, key.right)) {
            join->keys[i].nulls_match &= key.nulls_match;
            return;
        }
    skep_arena_append(optimizer->arena, join->keys, join->n_keys, key);
}

void skep_join_set_condition(SkepOptimizer *optimizer, SkepPlan *node, SkepExprList condition) {
    SkepColumnIndex right = skep_index_outputs(optimizer, node->children[1]);
    SkepExprList rest = {0};
    node->join.n_keys = 0;
    node->join.keys = NULL;
    for (uint32_t i = 0; i < condition.n; i++) {
        const SkepExpr *expr = condition.items[i];
        if (skep_expr_is_equality(expr)) {
            SkepColumnUse first = skep_expr_uses(expr->args[0], &right);
            SkepColumnUse second = skep_expr_uses(expr->args[1], &right);
            if (first && second && (first ^ second) == SKEP_USES_BOTH) {
                add_key(optimizer, &node->join, expr, first == SKEP_USES_INSIDE);
                continue;
            }
        }
        skep_exprs_add(optimizer, &rest, expr);
    }
    node->join.n_conjuncts = rest.n;
    node->join.conjuncts = rest.items;
}

bool skep_is_hinted(const SkepPlan *node) {
    if (node->n_children == 0 || node->kind == SKEP_PLAN_REFERENCE)
        return node->prefers_build;
    for (uint32_t i = 0; i < node->n_children; i++)
        if (!skep_is_hinted(node->children[i]))
            return false;
    return true;
}

/* Leaves outlive rewrites, so they carry the hint. */
static void spread_hint(SkepPlan *node) {
    if (node->kind == SKEP_PLAN_REFERENCE)
        return;
    for (uint32_t i = 0; i < node->n_children; i++) {
        node->children[i]->prefers_build = true;
        spread_hint(node->children[i]);
    }
}

static SkepPlan *extract_keys(SkepOptimizer *optimizer, SkepPlan *node, void *data G_GNUC_UNUSED) {
    if (node->prefers_build)
        spread_hint(node);
    if (node->kind != SKEP_PLAN_JOIN || node->join.n_conjuncts == 0)
        return node;
    if (!node->join.null_aware) {
        skep_join_set_condition(optimizer, node, skep_join_condition(optimizer, node));
        return node;
    }
    /* The left of an IN may be a constant, and is a key all the same. */
    const SkepExpr *equality = node->join.conjuncts[0];
    g_assert(node->join.n_conjuncts == 1 && skep_expr_is_equality(equality));
    SkepColumnIndex right = skep_index_outputs(optimizer, node->children[1]);
    add_key(optimizer, &node->join, equality, skep_expr_uses(equality->args[0], &right) == SKEP_USES_INSIDE);
    node->join.n_conjuncts = 0;
    return node;
}

void skep_extract_join_keys(SkepOptimizer *optimizer) {
    skep_rewrite_nodes(optimizer, extract_keys, NULL);
}
