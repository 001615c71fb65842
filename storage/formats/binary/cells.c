/* Room for encoded values. */
#include "storage/formats/binary/cells.h"

bool skep_cells_init(SkepCells *cells, uint32_t n_cells, uint64_t max_bytes, SkepArena *arena,
                     GError **error) {
    if (max_bytes > INT32_MAX)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "A batch of rows takes over 2 GB to store: lower skep.exec.batch.rows");
    *cells = (SkepCells){.bytes = skep_arena_buffer(arena, max_bytes),
                         .offsets = skep_arena_array(arena, uint32_t, (size_t)n_cells + 1),
                         .n_cells = n_cells};
    return true;
}

uint64_t skep_cells_total(const SkepCells *columns, uint32_t n_columns) {
    uint64_t n_bytes = 0;
    for (uint32_t i = 0; i < n_columns; i++)
        n_bytes += skep_cells_size(&columns[i]);
    return n_bytes;
}

uint64_t skep_strings_total(const SkepVector *strings) {
    uint64_t n_bytes = 0;
    for (uint32_t i = 0; i < strings->n_rows; i++)
        n_bytes += ((const SkepString *)strings->data)[i].length;
    return n_bytes;
}

const SkepVector *skep_vector_for_cells(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    vector = skep_vector_pack_list(arena, skep_vector_flatten(arena, vector));
    return type->phys <= SKEP_PHYS_I64 ? skep_vector_resize(arena, vector, SKEP_PHYS_I64) : vector;
}
