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

static const SkepVector *assemble_nested(SkepArena *arena, const SkepPiece *pieces, uint32_t n_pieces,
                                         uint32_t n_rows) {
    const SkepVector **parts = skep_arena_new0(arena, const SkepVector *, n_pieces);
    uint32_t *sources = skep_arena_array(arena, uint32_t, n_rows), n_done = 0;
    for (uint32_t i = 0; i < n_pieces; i++) {
        parts[i] = pieces[i].values;
        for (uint32_t row = 0; row < parts[i]->n_rows; row++)
            sources[pieces[i].rows->rows[row]] = n_done++;
    }
    return skep_vector_take(arena, skep_vector_concat(arena, parts, n_pieces),
                            &(SkepSelection){sources, n_rows, NULL});
}

const SkepVector *skep_vector_assemble(SkepArena *arena, const SkepPiece *pieces, uint32_t n_pieces,
                                       uint32_t n_rows) {
    if (!pieces[0].rows)
        return pieces[0].values;
    if (pieces[0].values->phys >= SKEP_PHYS_LIST)
        return assemble_nested(arena, pieces, n_pieces, n_rows);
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
    uint64_t *valid = skep_bits_new(arena, n_rows, true);
    for (uint32_t i = 0; i < n_pieces; i++)
        scatter(out, valid, skep_vector_resize(arena, pieces[i].values, phys), pieces[i].rows->rows);
    return out;
}
