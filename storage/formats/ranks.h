/* From rows to values, in a column that stores nothing for its NULLs. */
#pragma once

#include "common/vector.h"

/* For each row, the place of its value among the `n_values`, at least one, that `valid` marks. The result is
 * I32, and borrows `valid`. A NULL gets a neighbour's place, so the places can be used as a selection. */
const SkepVector *skep_rank_rows(SkepArena *arena, const uint64_t *valid, uint32_t n_rows, uint32_t n_values);
