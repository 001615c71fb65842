/* Work on the elements of ARRAY and MAP vectors, all rows at once. */
#pragma once

#include "common/vector.h"

/* The most elements that are made for one batch of rows. */
#define SKEP_MAX_ELEMENTS (1U << 27)
bool skep_check_elements(uint64_t n_elements, GError **error);

/* A list over `first` and, for a MAP, `second`. Everything is borrowed; `valid` may be NULL. */
SkepVector *skep_list_new(SkepArena *arena, uint32_t n_rows, const SkepSpan *spans, const uint64_t *valid,
                          const SkepVector *first, const SkepVector *second);
/* A STRUCT with no NULLs, whose children the caller sets. */
SkepVector *skep_struct_new(SkepArena *arena, uint32_t n_rows, uint32_t n_children);

/* The rest take a packed list: see skep_vector_pack_list(). */

/* The row of each element. */
uint32_t *skep_list_owners(SkepArena *arena, const SkepVector *list);
/* For each element, the first of its row whose first child is equal to its own. NULLs are equal. */
uint32_t *skep_list_firsts(SkepArena *arena, const SkepVector *list);
/* The list with only the elements whose bit is set. */
const SkepVector *skep_list_keep(SkepArena *arena, const SkepVector *list, uint64_t *kept);
/* Of elements with equal first children, only the first. A MAP's key keeps its first or last value. */
const SkepVector *skep_list_distinct(SkepArena *arena, const SkepVector *list, bool takes_last_value);
