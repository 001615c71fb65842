/* Between vectors and the columns of skep_function.h, which have one layout for each type. */
#pragma once

#include "common/environment.h"
#include "common/vector.h"
#include "exec/extension/skep_function.h"

/* Whether the header has a layout for it. */
bool skep_column_holds(const SkepType *type);

/* From a FLAT vector, whose buffers it borrows where it can. */
SkepUdfColumn skep_column_from_vector(SkepArena *arena, const SkepVector *vector, const SkepType *type);

/* A column for a function to fill. */
SkepUdfColumn skep_column_new(SkepArena *arena, const SkepType *type, uint32_t n_rows);
/* Gives a list, made so, room for at least that many elements. */
bool skep_column_reserve(SkepArena *arena, SkepUdfColumn *list, size_t n_elements, GError **error);
/* Its first rows, which are checked against the type. Nothing is borrowed from the function. */
const SkepVector *skep_column_to_vector(SkepArena *arena, const SkepUdfColumn *column, const SkepType *type,
                                        uint32_t n_rows, const SkepEnvironment *environment, GError **error);
