/* Nested values in text. Each level of a type has its own separator: a MAP takes two levels, and the others
 * one. */
#pragma once

#include "storage/formats/text/fields.h"

/* As skep_text_parse_fields(), for any type whose own separator is number `level`. */
const SkepVector *skep_text_parse_any(const SkepTextFields *fields, const SkepType *type, uint32_t level,
                                      SkepArena *arena);

/* Fields in the same text, all NULL as yet. */
SkepTextFields skep_text_new_parts(const SkepTextFields *parent, uint32_t n_fields, SkepArena *arena);
