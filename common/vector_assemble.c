/* Putting one vector together from pieces. */
#include "common/batch.h"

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
    } else if (out->phys != SKEP_PHYS_STRUCT) {
        SKEP_WITH_WIDTH(out->phys, width, scatter_rows(out->data, values, skep_phys_size(width), rows));
    }
    for (uint32_t i = 0; values->valid && i < values->n_rows; i++) {
        if (skep_vector_is_null(values, i)) {
            skep_bit_clear(valid, rows[i]);
            out->valid = valid;
        }
    }
}

/* Gives `out` its children, and returns the pieces with their spans moved to suit those. */
static SkepPiece *assemble_children(SkepArena *arena, SkepVector *out, const SkepPiece *pieces,
                                    uint32_t n_pieces) {
    SkepPiece *parents = skep_arena_copy(arena, pieces, n_pieces * sizeof *pieces);
    SkepPiece *children = skep_arena_copy(arena, pieces, n_pieces * sizeof *pieces);
    uint32_t n_child_rows = out->phys == SKEP_PHYS_LIST ? 0 : out->n_rows;
    for (uint32_t i = 0; i < n_pieces && out->phys == SKEP_PHYS_LIST; i++) {
        const SkepVector *packed = parents[i].values = skep_vector_pack_list(arena, pieces[i].values);
        for (uint32_t row = 0; row < packed->n_rows; row++)
            ((SkepSpan *)packed->data)[row].start += n_child_rows;
        SkepSelection elements = skep_selection_range(arena, n_child_rows, packed->children[0]->n_rows);
        children[i].rows = skep_arena_copy(arena, &elements, sizeof elements);
        n_child_rows += elements.n_rows;
    }
    out->n_children = pieces[0].values->n_children;
    out->children = skep_arena_new0(arena, const SkepVector *, out->n_children);
    for (uint32_t c = 0; c < out->n_children; c++) {
        for (uint32_t i = 0; i < n_pieces; i++)
            children[i].values = parents[i].values->children[c];
        out->children[c] = skep_vector_assemble(arena, children, n_pieces, n_child_rows);
    }
    return parents;
}

const SkepVector *skep_vector_assemble(SkepArena *arena, const SkepPiece *pieces, uint32_t n_pieces,
                                       uint32_t n_rows) {
    if (!pieces[0].rows)
        return pieces[0].values;
    SkepPhys phys = SKEP_PHYS_I8;
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (uint32_t i = 0; i < n_pieces; i++) {
        const SkepVector *values =
            pieces[i].values->dictionary ? pieces[i].values->dictionary : pieces[i].values;
        phys = MAX(phys, values->phys);
        min = MIN(min, values->min);
        max = MAX(max, values->max);
    }
    SkepVector *out = skep_vector_new(arena, phys, n_rows);
    out->min = min;
    out->max = max;
    if (phys >= SKEP_PHYS_LIST)
        pieces = assemble_children(arena, out, pieces, n_pieces);
    uint64_t *valid = skep_bits_new(arena, n_rows, true);
    for (uint32_t i = 0; i < n_pieces; i++)
        scatter(out, valid, skep_vector_resize(arena, pieces[i].values, phys), pieces[i].rows->rows);
    return out;
}
