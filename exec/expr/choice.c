/* CASE and COALESCE. Each branch is evaluated for just the rows that take it, and scattered into the result.
 */
#include "exec/expr/node.h"

static const SkepSelection *select_mask(SkepArena *arena, uint64_t *mask, uint32_t n_rows) {
    SkepSelection rows = skep_selection_from_mask(arena, mask, n_rows);
    return skep_arena_copy(arena, &rows, sizeof rows);
}

const SkepVector *skep_node_choose(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame,
                                   GError **error) {
    SkepArena *arena = frame.batch->arena;
    uint32_t n_rows = frame.batch->n_rows, n_pieces = 0;
    bool is_case = node->expr->kind == SKEP_EXPR_CASE;
    SkepPiece *pieces = skep_arena_new0(arena, SkepPiece, node->n_args);
    const SkepSelection *open = NULL; /* the rows of the result that `frame` holds */
    for (uint32_t i = 0;; i += is_case ? 2 : 1) {
        uint32_t n_open = frame.batch->n_rows;
        bool is_last = i + 1 == node->n_args;
        const SkepVector *values = NULL;
        uint64_t *taken = NULL;
        if (is_case && !is_last)
            taken = skep_node_test(evaluator, node->args[i], frame, true, error);
        else if ((values = skep_node_value(evaluator, node->args[i], frame, error)))
            taken = skep_bits_copy(arena, is_last ? NULL : skep_vector_validity(arena, values), n_open);
        if (!taken)
            return NULL;
        size_t n_taken = skep_bits_count(taken, n_open);
        if (n_taken == 0 && !is_last)
            continue;
        const SkepSelection *rows = n_taken < n_open ? select_mask(arena, taken, n_open) : NULL;
        if (values)
            values = skep_vector_take(arena, values, rows);
        else
            values = skep_node_value(evaluator, node->args[i + 1],
                                     rows ? skep_frame_select(evaluator, frame, rows) : frame, error);
        if (!values)
            return NULL;
        pieces[n_pieces++] = (SkepPiece){values, skep_selection_compose(arena, open, rows)};
        if (!rows)
            return skep_vector_assemble(arena, pieces, n_pieces, n_rows);
        const SkepSelection *rest = select_mask(arena, skep_bits_not(arena, taken, n_open), n_open);
        open = skep_selection_compose(arena, open, rest);
        frame = skep_frame_select(evaluator, frame, rest);
    }
}
