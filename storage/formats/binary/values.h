/* The last steps of decoding a column, which the binary formats share. */
#pragma once

#include "common/vector.h"

/* Gives a FLAT vector its NULLs, from a padded 0 or 1 for each row, and integers their narrowest width. */
const SkepVector *skep_values_finish(SkepArena *arena, SkepVector *vector, const int8_t *is_valid);

/* Cuts FLAT strings to the length of a CHAR or VARCHAR; does nothing for another type. */
void skep_values_fit_text(SkepVector *strings, const SkepType *type);
