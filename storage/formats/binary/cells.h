/* A column's values as a file stores them, end to end. Encoders work a column at a time and from the leaves
 * up: a nested value, or a row, is made by joining the cells of its parts. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

typedef struct {
    uint8_t *bytes;    /* padded */
    uint32_t *offsets; /* cell i ends where cell i + 1 starts */
    uint32_t n_cells;
} SkepCells;

/* With room for so many bytes in all. The caller starts and fills each, and then finishes them. */
bool skep_cells_init(SkepCells *cells, uint32_t n_cells, uint64_t max_bytes, SkepArena *arena,
                     GError **error);

SKEP_INLINE void skep_cells_start(const SkepCells *cells, uint32_t i, const uint8_t *at) {
    cells->offsets[i] = (uint32_t)(at - cells->bytes);
}

/* Returns true. */
SKEP_INLINE bool skep_cells_finish(const SkepCells *cells, const uint8_t *end) {
    skep_cells_start(cells, cells->n_cells, end);
    return true;
}

SKEP_INLINE uint32_t skep_cells_size(const SkepCells *cells) {
    return cells->offsets[cells->n_cells];
}

/* The bytes of several columns' cells together. */
uint64_t skep_cells_total(const SkepCells *columns, uint32_t n_columns);
/* The bytes of a FLAT vector of strings. */
uint64_t skep_strings_total(const SkepVector *strings);

/* Between padded buffers. Returns the end of the copy. */
SKEP_INLINE uint8_t *skep_copy_padded(uint8_t *out, const void *in, size_t n_bytes) {
    if (n_bytes <= 32)
        memcpy(out, in, 32);
    else
        memcpy(out, in, n_bytes);
    return out + n_bytes;
}

SKEP_INLINE uint8_t *skep_copy_string(uint8_t *out, const SkepString *string) {
    if (string->length > SKEP_STRING_INLINE_BYTES)
        return skep_copy_padded(out, string->pointer, string->length);
    memcpy(out, string->inline_bytes, SKEP_STRING_INLINE_BYTES);
    return out + string->length;
}

/* Cells [first, first + n_cells). */
SKEP_INLINE uint8_t *skep_copy_cells(uint8_t *out, const SkepCells *cells, uint32_t first, uint32_t n_cells) {
    uint32_t start = cells->offsets[first];
    return skep_copy_padded(out, cells->bytes + start, cells->offsets[first + n_cells] - start);
}

/* FLAT, with a list's elements packed, and integers of a type that needs at most 64 bits at that width. */
const SkepVector *skep_vector_for_cells(SkepArena *arena, const SkepVector *vector, const SkepType *type);
