/* From the type that a file holds to the table's, by ORC's rules, which are not quite CAST's. */
#pragma once

#include "common/environment.h"
#include "common/vector.h"

/* Both are primitive. */
bool skep_orc_can_convert(const SkepType *from, const SkepType *to);

/* Trims and cuts stored strings in place. If `to` is text or BINARY, that is all the conversion they need. */
void skep_orc_fit_strings(SkepString *strings, size_t n_strings, const SkepType *from, const SkepType *to);

/* Integers among `values` have their range. What does not fit is NULL. */
const SkepVector *skep_orc_convert(const SkepVector *values, const SkepType *from, const SkepType *to,
                                   const SkepEnvironment *environment, SkepArena *arena, GError **error);

/* Whether an integral type or BOOLEAN holds the number. */
SKEP_INLINE bool skep_orc_holds(const SkepType *type, SkepInt128 value) {
    SkepInt128 bound = (SkepInt128)1 << (8 * skep_phys_size(type->phys) - 1);
    return type->kind == SKEP_TYPE_BOOLEAN ? value == 0 || value == 1 : value >= -bound && value < bound;
}
