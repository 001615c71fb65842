/* What the functions on ARRAY, MAP, STRUCT and UNIONTYPE share. */
#pragma once

#include "common/list.h"
#include "exec/functions/scalar.h"

const SkepType *skep_array_type(const SkepType *element);
/* Refuses argument `i` unless it is of a nested `kind`. */
bool skep_want_nested(const SkepSignature *signature, uint32_t i, SkepTypeKind kind, GError **error);
/* Refuses argument `i` unless it is constant text. */
bool skep_want_name(const SkepSignature *signature, uint32_t i, GError **error);
/* Gives every `step`th argument from `first` on the type that `rule` finds for them all, and returns it. If
 * they are all NULL, or there are none, that is STRING. */
const SkepType *skep_unify_arguments(SkepSignature *signature, uint32_t first, uint32_t step,
                                     const SkepType *(*rule)(const SkepType *, const SkepType *),
                                     GError **error);
/* Row by row, every `step`th argument from `first` on. */
const SkepVector *skep_interleave_arguments(const SkepCall *call, uint32_t first, uint32_t step);

/* Joins each row's strings. A NULL among them is written as that row of `null_text`, if there is one. */
const SkepVector *skep_join_strings(const SkepCall *call, const SkepVector *list, const SkepVector *separator,
                                    const SkepVector *null_text, GError **error);

/* The position of a STRUCT's field, in any case, or else an error. */
#define SKEP_NO_FIELD UINT32_MAX
uint32_t skep_find_field(const SkepType *type, const SkepValue *name, GError **error);
/* NULL where the struct is. */
const SkepVector *skep_field_of(SkepArena *arena, const SkepVector *structs, uint32_t field);

/* The elements, or keys, of a packed list that equal their row of `values`. */
uint64_t *skep_match_elements(SkepArena *arena, const SkepVector *list, const SkepVector *values);
/* For each row, the place of the first such, from 1; or else 0. */
uint32_t *skep_find_elements(SkepArena *arena, const SkepVector *list, const SkepVector *values);
/* The call's result: for each row the element, or value, at such a place, or else NULL. Overwrites `places`.
 */
const SkepVector *skep_pick_elements(const SkepCall *call, const SkepVector *list, uint32_t *places);
