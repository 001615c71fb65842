/* CASE and COALESCE. Each branch is evaluated for just the rows that take it, and scattered into the result.
 */
#include "exec/expr/node.h"

typedef struct {
    const SkepVector *values;
    const SkepSelection *rows; /* of the result; NULL for all */
} Piece;

SKEP_INLINE void scatter_rows(char *restrict out, const SkepVector *values, size_t width,
                              const uint32_t *rows) {
    const char *in = values->data;
    size_t step = values->shape == SKEP_SHAPE_CONSTANT ? 0 : width;
    for (size_t i = 0, n = values->n_rows; i < n; i++)
        memcpy(out + rows[i] * width, in + i * step, width);
}

static void scatter(SkepVector *out, uint64_t *valid, const SkepVector *values, const uint32_t *rows) {
    if (skep_phys_size(out->phys) == 16) {
        scatter_rows(out->data, values, 16, rows);
    } else {
        SKEP_WITH_WIDTH(out->phys, width, scatter_rows(out->data, values, skep_phys_size(width), rows));
    }
    for (uint32_t i = 0; values->valid && i < values->n_rows; i++) {
        if (skep_vector_is_null(values, i)) {
            skep_bit_clear(valid, rows[i]);
            out->valid = valid;
        }
    }
}

static const SkepVector *assemble(SkepArena *arena, Piece *pieces, uint32_t n_pieces, uint32_t n_rows,
                                  GError **error) {
    if (n_pieces == 1)
        return pieces[0].values;
    SkepPhys phys = SKEP_PHYS_I8;
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (uint32_t i = 0; i < n_pieces; i++) {
        if (pieces[i].values->shape == SKEP_SHAPE_DICTIONARY)
            pieces[i].values = skep_vector_flatten(arena, pieces[i].values);
        phys = MAX(phys, pieces[i].values->phys);
        min = MIN(min, pieces[i].values->min);
        max = MAX(max, pieces[i].values->max);
    }
    if (phys >= SKEP_PHYS_LIST) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "CASE and COALESCE over nested types are not supported");
        return NULL;
    }
    SkepVector *out = skep_vector_new(arena, phys, n_rows);
    out->min = min;
    out->max = max;
    uint64_t *valid = skep_bits_new(arena, n_rows, true);
    for (uint32_t i = 0; i < n_pieces; i++) {
        const SkepVector *values = pieces[i].values;
        scatter(out, valid, skep_phys_is_integer(phys) ? skep_vector_resize(arena, values, phys) : values,
                pieces[i].rows->rows);
    }
    return out;
}

static const SkepSelection *select_mask(SkepArena *arena, uint64_t *mask, uint32_t n_rows) {
    SkepSelection rows = skep_selection_from_mask(arena, mask, n_rows);
    return skep_arena_copy(arena, &rows, sizeof rows);
}

const SkepVector *skep_node_choose(SkepEvaluator *evaluator, SkepNode *node, SkepFrame frame,
                                   GError **error) {
    SkepArena *arena = frame.batch->arena;
    uint32_t n_rows = frame.batch->n_rows, n_pieces = 0;
    bool is_case = node->expr->kind == SKEP_EXPR_CASE;
    Piece *pieces = skep_arena_new0(arena, Piece, node->n_args);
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
        pieces[n_pieces++] = (Piece){values, skep_selection_compose(arena, open, rows)};
        if (!rows)
            return assemble(arena, pieces, n_pieces, n_rows, error);
        const SkepSelection *rest = select_mask(arena, skep_bits_not(arena, taken, n_open), n_open);
        open = skep_selection_compose(arena, open, rest);
        frame = skep_frame_select(evaluator, frame, rest);
    }
}
