/* `(a, b) IN ((1, 2), ...)` arrives as a long OR of `a = 1 AND b = 2`, and NOT IN as an AND of
 * `a <> 1 OR b <> 2`. Such arguments become one hash table, so that a row costs one look-up. */
#include "exec/expr/node.h"

enum { MIN_TUPLES = 16 };

/* Whether `arg` holds to constants the same values as `model` does, in the same order. */
static bool is_tuple(const SkepNode *node, const SkepNode *arg, const SkepNode *model) {
    bool is_or = node->expr->kind == SKEP_EXPR_OR;
    if (arg->expr->kind != (is_or ? SKEP_EXPR_AND : SKEP_EXPR_OR) || arg->n_args != model->n_args ||
        arg->expr->flags & (SKEP_FN_VOLATILE | SKEP_FN_MAY_FAIL))
        return false;
    for (uint32_t k = 0; k < arg->n_args; k++) {
        const SkepExpr *test = arg->args[k]->expr;
        if (test->kind != SKEP_EXPR_COMPARE ||
            test->comparison != (is_or ? SKEP_COMPARE_EQ : SKEP_COMPARE_NE) ||
            test->args[1]->kind != SKEP_EXPR_CONSTANT || test->args[1]->value.is_null ||
            arg->args[k]->args[0] != model->args[k]->args[0])
            return false;
    }
    return true;
}

/* Moves them to the front, and keeps the others in order. */
static void gather(SkepNode *node, SkepArena *arena) {
    const SkepNode *model = NULL;
    SkepNode **others = skep_arena_new0(arena, SkepNode *, node->n_args);
    uint32_t n_others = 0;
    for (uint32_t i = 0; i < node->n_args; i++) {
        SkepNode *arg = node->args[i];
        if (is_tuple(node, arg, model ? model : arg))
            model = node->args[node->n_tuples++] = arg;
        else
            others[n_others++] = arg;
    }
    memcpy((void *)(node->args + node->n_tuples), (void *)others, n_others * sizeof(SkepNode *));
}

bool skep_node_load_tuples(SkepEvaluator *evaluator, SkepNode *node, SkepArena *arena, GError **error) {
    if (node->has_sought_tuples || node->n_args < MIN_TUPLES)
        return true;
    node->has_sought_tuples = true;
    gather(node, arena);
    if (!node->n_tuples)
        return true;
    uint32_t n_keys = node->args[0]->n_args;
    const SkepType **types = skep_arena_new0(evaluator->arena, const SkepType *, n_keys);
    const SkepVector **keys = skep_arena_new0(arena, const SkepVector *, n_keys);
    for (uint32_t k = 0; k < n_keys; k++) {
        SkepValue *values = skep_arena_array(arena, SkepValue, node->n_tuples);
        types[k] = node->args[0]->args[k]->arg_types[0];
        for (uint32_t i = 0; i < node->n_tuples; i++) {
            const SkepExpr *constant = node->args[i]->args[k]->expr->args[1];
            values[i] = constant->value;
            types[k] = constant->type->phys > types[k]->phys ? constant->type : types[k];
        }
        keys[k] = skep_vector_from_values(arena, types[k], values, node->n_tuples);
    }
    node->list = skep_key_table_new(n_keys, types, &evaluator->budget);
    return skep_key_table_add(node->list, keys, skep_arena_array(arena, uint32_t, node->n_tuples), arena,
                              error);
}

const uint64_t *skep_node_find_tuples(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame,
                                      const uint64_t **valid, GError **error) {
    SkepArena *arena = frame.batch->arena;
    const SkepNode *model = node->args[0];
    const SkepVector **keys = skep_arena_new0(arena, const SkepVector *, model->n_args);
    *valid = NULL;
    for (uint32_t k = 0; k < model->n_args; k++) {
        keys[k] = skep_node_value(evaluator, model->args[k]->args[0], frame, error);
        if (!keys[k])
            return NULL;
        *valid = skep_bits_and(arena, *valid, skep_vector_validity(arena, keys[k]), frame.batch->n_rows);
    }
    return skep_key_table_contains(node->list, keys, arena, error);
}
