/* Lazy batches, and the views that select their rows or columns. */
#include "common/batch.h"

typedef struct {
    const SkepBatch *input;
    SkepSelection rows;
    const uint32_t *columns;
} View;

SkepBatch *skep_batch_new(SkepArena *arena, uint32_t n_columns, uint32_t n_rows) {
    SkepBatch *batch = skep_arena_alloc(arena, sizeof *batch + n_columns * sizeof(void *));
    *batch = (SkepBatch){.n_rows = n_rows,
                         .n_columns = n_columns,
                         .columns = (const SkepVector **)(batch + 1),
                         .arena = arena};
    return batch;
}

const SkepVector *skep_batch_fetch(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                   GError **error) {
    if (batch->columns[column])
        return skep_vector_take(batch->arena, batch->columns[column], selection);
    return batch->load(batch, column, selection, error);
}

const SkepVector *skep_batch_column(SkepBatch *batch, uint32_t column, GError **error) {
    return batch->columns[column] = skep_batch_fetch(batch, column, NULL, error);
}

bool skep_batch_load_all(SkepBatch *batch, GError **error) {
    for (uint32_t i = 0; i < batch->n_columns; i++)
        if (!skep_batch_column(batch, i, error))
            return false;
    return true;
}

static SkepBatch *view_new(View view, uint32_t n_columns, uint32_t n_rows, SkepColumnLoader load) {
    SkepBatch *batch = skep_batch_new(view.input->arena, n_columns, n_rows);
    batch->source = skep_arena_copy(batch->arena, &view, sizeof view);
    batch->load = load;
    return batch;
}

static const SkepVector *load_selected(const SkepBatch *batch, uint32_t column,
                                       const SkepSelection *selection, GError **error) {
    const View *view = batch->source;
    return skep_batch_fetch(view->input, column, skep_selection_compose(batch->arena, &view->rows, selection),
                            error);
}

SkepBatch *skep_batch_select(const SkepBatch *batch, const SkepSelection *selection) {
    return view_new((View){.input = batch, .rows = *selection}, batch->n_columns, selection->n_rows,
                    load_selected);
}

SkepBatch *skep_batch_slice(const SkepBatch *batch, uint32_t start, uint32_t n_rows) {
    SkepSelection rows = skep_selection_range(batch->arena, start, n_rows);
    return skep_batch_select(batch, &rows);
}

static const SkepVector *load_rearranged(const SkepBatch *batch, uint32_t column,
                                         const SkepSelection *selection, GError **error) {
    const View *view = batch->source;
    return skep_batch_fetch(view->input, view->columns[column], selection, error);
}

SkepBatch *skep_batch_rearrange(const SkepBatch *batch, const uint32_t *from, uint32_t n_columns) {
    return view_new((View){.input = batch, .columns = from}, n_columns, batch->n_rows, load_rearranged);
}

SkepSelection skep_selection_range(SkepArena *arena, uint32_t start, uint32_t n_rows) {
    uint32_t *rows = skep_arena_array(arena, uint32_t, n_rows);
    for (uint32_t i = 0; i < n_rows; i++)
        rows[i] = start + i;
    return (SkepSelection){.rows = rows, .n_rows = n_rows};
}

SkepSelection skep_selection_from_mask(SkepArena *arena, uint64_t *mask, uint32_t n_rows) {
    if (n_rows % 64)
        mask[n_rows / 64] &= skep_bits_live(n_rows / 64, n_rows);
    uint32_t *rows = skep_arena_array(arena, uint32_t, skep_bits_count(mask, n_rows));
    return (SkepSelection){.rows = rows, .n_rows = skep_bits_to_rows(mask, n_rows, rows), .mask = mask};
}

const SkepSelection *skep_selection_compose(SkepArena *arena, const SkepSelection *outer,
                                            const SkepSelection *inner) {
    if (!outer || !inner)
        return outer ? outer : inner;
    const SkepVector *rows =
        skep_vector_take(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, outer->n_rows, outer->rows), inner);
    SkepSelection composed = {.rows = rows->data, .n_rows = inner->n_rows};
    return skep_arena_copy(arena, &composed, sizeof composed);
}
