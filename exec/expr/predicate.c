/* Three-valued logic on bitmaps. A predicate is asked for the rows where it is true, or for those where it is
 * false; NOT swaps the question, so NULLs need no rules of their own. */
#include "exec/expr/node.h"

enum {
    SHORT_LIST = 8,     /* integers of an IN that are quicker compared one by one than hashed */
    NARROWING_RATIO = 4 /* AND and OR go on with a smaller frame once this few rows are undecided */
};

static bool load_list(SkepEvaluator *evaluator, SkepNode *node, SkepArena *arena, GError **error) {
    const SkepExpr *expr = node->expr;
    const SkepType *type = expr->args[0]->type;
    SkepValue *values = skep_arena_array(arena, SkepValue, expr->n_args);
    uint32_t n_values = 0;
    for (uint32_t i = 1; i < expr->n_args; i++) {
        if (expr->args[i]->value.is_null)
            node->list_has_null = true;
        else
            values[n_values++] = expr->args[i]->value;
        type = expr->args[i]->type->phys > type->phys ? expr->args[i]->type : type;
    }
    const SkepVector *items = skep_vector_from_values(arena, type, values, n_values);
    node->list = skep_key_table_new(1, &type, &evaluator->budget);
    return skep_key_table_add(node->list, &items, skep_arena_array(arena, uint32_t, n_values), arena, error);
}

static uint64_t *in_list(SkepNode *node, const SkepVector *input, SkepArena *arena, GError **error) {
    const SkepVector *items = skep_key_table_column(node->list, 0);
    if (items->n_rows > SHORT_LIST || items->phys > SKEP_PHYS_I64)
        return skep_key_table_contains(node->list, &input, arena, error);
    input = skep_vector_flatten(arena, input);
    uint64_t *found = skep_bits_new(arena, input->n_rows, false);
    for (uint32_t i = 0; i < items->n_rows; i++) {
        int64_t item = skep_load(items->data, items->phys, i);
        const uint64_t *equal = skep_between(arena, input, item, item);
        for (size_t w = 0; w < skep_bits_words(input->n_rows); w++)
            found[w] |= equal[w];
    }
    return found;
}

/* The outcome of a COMPARE or IN, which counts only in the rows of `valid`. */
static uint64_t *outcome(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                         const uint64_t **valid, SkepArena *arena, GError **error) {
    uint32_t n_rows = args[0]->n_rows;
    *valid = skep_vector_validity(arena, args[0]);
    if (node->expr->kind == SKEP_EXPR_COMPARE) {
        *valid = node->expr->comparison == SKEP_COMPARE_NOT_DISTINCT
                     ? NULL
                     : skep_bits_and(arena, *valid, skep_vector_validity(arena, args[1]), n_rows);
        return skep_compare(arena, node->expr->comparison, args[0], args[1]);
    }
    if (!node->list && !load_list(evaluator, node, arena, error))
        return NULL;
    uint64_t *found = in_list(node, args[0], arena, error);
    if (found && node->list_has_null)
        *valid = skep_bits_and(arena, *valid, skep_bits_copy(arena, found, n_rows), n_rows);
    return found;
}

const SkepVector *skep_node_compare(SkepEvaluator *evaluator, SkepNode *node, const SkepVector *const *args,
                                    SkepArena *arena, GError **error) {
    const uint64_t *valid, *truth = outcome(evaluator, node, args, &valid, arena, error);
    return truth ? skep_vector_from_bits(arena, truth, valid, args[0]->n_rows) : NULL;
}

static uint64_t *keep_wanted(uint64_t *truth, const uint64_t *valid, bool wanted, uint32_t n_rows) {
    if (wanted && !valid)
        return truth;
    for (size_t w = 0; w < skep_bits_words(n_rows); w++)
        truth[w] = (wanted ? truth[w] : ~truth[w]) & (valid ? valid[w] : UINT64_MAX);
    return truth;
}

static uint64_t *test_value(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted,
                            GError **error) {
    SkepArena *arena = frame.batch->arena;
    const SkepVector *value = skep_node_value(evaluator, node, frame, error);
    if (!value)
        return NULL;
    value = skep_vector_resize(arena, skep_vector_flatten(arena, value), SKEP_PHYS_I8);
    uint64_t *truth = skep_arena_array(arena, uint64_t, skep_bits_words(value->n_rows));
    skep_bits_from_bytes(truth, value->data, value->n_rows);
    return keep_wanted(truth, value->valid, wanted, value->n_rows);
}

/* Goes straight to a bitmap, unless a dictionary makes the value cheaper. */
static uint64_t *test_comparison(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted,
                                 GError **error) {
    const SkepVector *args[2] = {NULL, NULL};
    for (uint32_t i = 0; i == 0 || (i == 1 && node->n_args > 1); i++) {
        if (!(args[i] = skep_node_value(evaluator, node->args[i], frame, error)))
            return NULL;
        if (args[i]->shape == SKEP_SHAPE_DICTIONARY)
            return test_value(evaluator, node, frame, wanted, error);
    }
    const uint64_t *valid;
    uint64_t *truth = outcome(evaluator, node, args, &valid, frame.batch->arena, error);
    return truth ? keep_wanted(truth, valid, wanted, frame.batch->n_rows) : NULL;
}

/* Tests only the rows of `open`; the others give either answer. */
static uint64_t *test_some(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, uint64_t *open,
                           bool wanted, GError **error) {
    SkepArena *arena = frame.batch->arena;
    SkepSelection rows = skep_selection_from_mask(arena, open, frame.batch->n_rows);
    const uint64_t *narrow =
        skep_node_test(evaluator, node, skep_frame_select(evaluator, frame, &rows), wanted, error);
    if (!narrow)
        return NULL;
    uint64_t *wide = skep_bits_new(arena, frame.batch->n_rows, false);
    for (uint32_t i = 0; i < rows.n_rows; i++)
        wide[rows.rows[i] / 64] |= (uint64_t)skep_bit_get(narrow, i) << (rows.rows[i] % 64);
    return wide;
}

/* Leaves in `open` the rows where all of `args` are `wanted`, or else where none is. */
static bool test_each(SkepEvaluator *evaluator, SkepNode *const *args, uint32_t n_args, SkepFrame frame,
                      bool wanted, bool all, uint64_t *open, GError **error) {
    uint32_t n_rows = frame.batch->n_rows;
    size_t n_open = skep_bits_count(open, n_rows);
    for (uint32_t i = 0; i < n_args && n_open > 0; i++) {
        SkepNode *arg = args[i];
        bool narrows =
            n_open * NARROWING_RATIO < n_rows || (n_open < n_rows && arg->expr->flags & SKEP_FN_MAY_FAIL);
        const uint64_t *passed = narrows ? test_some(evaluator, arg, frame, open, wanted, error)
                                         : skep_node_test(evaluator, arg, frame, wanted, error);
        if (!passed)
            return false;
        for (size_t w = 0; w < skep_bits_words(n_rows); w++)
            open[w] &= all ? passed[w] : ~passed[w];
        n_open = skep_bits_count(open, n_rows);
    }
    return true;
}

/* The same for the tuples. A row with a NULL equals none, but it may not be known to differ from them all. */
static bool test_tuples(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted, bool all,
                        uint64_t *open, GError **error) {
    uint32_t n_rows = frame.batch->n_rows;
    const uint64_t *valid, *found = skep_node_find_tuples(evaluator, node, frame, &valid, error);
    if (!found)
        return false;
    if (all && valid) {
        for (size_t w = 0; w < skep_bits_words(n_rows); w++)
            open[w] = ~valid[w];
        if (!test_each(evaluator, node->args, node->n_tuples, frame, wanted, all, open, error))
            return false;
    }
    for (size_t w = 0; w < skep_bits_words(n_rows); w++)
        open[w] = (open[w] | (valid ? valid[w] : 0)) & ~found[w];
    return true;
}

/* The rows where all the arguments are `wanted`, or where any is. */
static uint64_t *test_arguments(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted,
                                bool all, GError **error) {
    uint64_t *open = skep_bits_new(frame.batch->arena, frame.batch->n_rows, true);
    bool ok = skep_node_load_tuples(evaluator, node, frame.batch->arena, error) &&
              (!node->n_tuples || test_tuples(evaluator, node, frame, wanted, all, open, error)) &&
              test_each(evaluator, node->args + node->n_tuples, node->n_args - node->n_tuples, frame, wanted,
                        all, open, error);
    return ok ? keep_wanted(open, NULL, all, frame.batch->n_rows) : NULL;
}

uint64_t *skep_node_test(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, bool wanted,
                         GError **error) {
    switch (node->expr->kind) {
    case SKEP_EXPR_AND:
        return test_arguments(evaluator, node, frame, wanted, wanted, error);
    case SKEP_EXPR_OR:
        return test_arguments(evaluator, node, frame, wanted, !wanted, error);
    case SKEP_EXPR_NOT:
        return skep_node_test(evaluator, node->args[0], frame, !wanted, error);
    case SKEP_EXPR_IS_NULL: {
        SkepArena *arena = frame.batch->arena;
        const SkepVector *value = skep_node_value(evaluator, node->args[0], frame, error);
        if (!value)
            return NULL;
        uint64_t *valid = skep_bits_copy(arena, skep_vector_validity(arena, value), value->n_rows);
        return keep_wanted(valid, NULL, !wanted, value->n_rows);
    }
    case SKEP_EXPR_COMPARE:
    case SKEP_EXPR_IN:
        return test_comparison(evaluator, node, frame, wanted, error);
    default:
        return test_value(evaluator, node, frame, wanted, error);
    }
}

/* AND, OR or NOT from one value of each argument, because a volatile one may answer two questions
 * differently. */
static const SkepVector *logic_in_one_pass(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame,
                                           GError **error) {
    SkepArena *arena = frame.batch->arena;
    uint32_t n_rows = frame.batch->n_rows;
    bool deciding = node->expr->kind != SKEP_EXPR_AND; /* NOT is an OR of one argument, inverted */
    uint64_t *open = skep_bits_new(arena, n_rows, true), *valid = skep_bits_new(arena, n_rows, true);
    for (uint32_t i = 0; i < node->n_args && skep_bits_count(open, n_rows); i++) {
        SkepSelection rows = skep_selection_from_mask(arena, skep_bits_copy(arena, open, n_rows), n_rows);
        const SkepVector *value =
            skep_node_value(evaluator, node->args[i], skep_frame_select(evaluator, frame, &rows), error);
        if (!value)
            return NULL;
        value = skep_vector_flatten(arena, value);
        for (uint32_t r = 0; r < rows.n_rows; r++) {
            if (skep_vector_is_null(value, r)) {
                skep_bit_clear(valid, rows.rows[r]);
            } else if (skep_load(value->data, value->phys, r) == deciding) {
                skep_bit_set(valid, rows.rows[r]);
                skep_bit_clear(open, rows.rows[r]);
            }
        }
    }
    return skep_vector_from_bits(arena, keep_wanted(open, NULL, node->expr->kind != SKEP_EXPR_OR, n_rows),
                                 valid, n_rows);
}

const SkepVector *skep_node_logic(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame, GError **error) {
    uint32_t n_rows = frame.batch->n_rows;
    if (node->expr->flags & SKEP_FN_VOLATILE && node->expr->kind != SKEP_EXPR_IS_NULL)
        return logic_in_one_pass(evaluator, node, frame, error);
    const uint64_t *is_true = skep_node_test(evaluator, node, frame, true, error);
    if (!is_true)
        return NULL;
    uint64_t *valid = NULL;
    if (node->expr->kind != SKEP_EXPR_IS_NULL) {
        if (!(valid = skep_node_test(evaluator, node, frame, false, error)))
            return NULL;
        for (size_t w = 0; w < skep_bits_words(n_rows); w++)
            valid[w] |= is_true[w];
    }
    return skep_vector_from_bits(frame.batch->arena, is_true,
                                 valid && skep_bits_count(valid, n_rows) < n_rows ? valid : NULL, n_rows);
}
