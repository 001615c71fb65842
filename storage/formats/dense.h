/* Columnar files keep only the values that are not NULL, side by side. */
#pragma once

#include "common/vector.h"

/* For each row, the number of set bits before it, but at most `last`. `ranks` has room for whole words. */
void skep_rank_rows(const uint64_t *valid, size_t n_rows, uint32_t last, uint32_t *ranks);

/* Puts the values, of any shape, in the rows whose bit is set. The other rows are NULL. */
const SkepVector *skep_vector_spread(SkepArena *arena, const SkepVector *values, const SkepType *type,
                                     const uint64_t *valid, uint32_t n_rows);

/* A copy of numbers in IEEE 754 that take 4 or 8 bytes each. */
const SkepVector *skep_reals_from_bytes(const uint8_t *bytes, size_t value_bytes, uint32_t n_values,
                                        SkepArena *arena);
