/* Conversions between types: CAST itself, and the rules by which Hive converts without being asked. */
#pragma once

#include "common/environment.h"
#include "common/vector.h"

/* `input` is FLAT or CONSTANT, of any width and length. What does not convert
 * is NULL. A cast that changes nothing in memory, like INT to BIGINT, returns `input`; others may borrow from
 * it. Fails only if the cast is not allowed. */
const SkepVector *skep_cast(SkepArena *arena, const SkepVector *input, const SkepType *from,
                            const SkepType *to, const SkepEnvironment *environment, GError **error);

/* Whether skep_cast() can do it. */
bool skep_cast_is_allowed(const SkepType *from, const SkepType *to);
/* Whether it goes between a number or BOOLEAN and a date or time, which hive.strict.timestamp.conversion
 * forbids. */
bool skep_cast_mixes_time_and_number(const SkepType *from, const SkepType *to);
/* Whether Hive does it unasked, as for the argument of a function. */
bool skep_cast_is_implicit(const SkepType *from, const SkepType *to);

/* The type that both operands take. Each returns NULL if there is none. */
const SkepType *skep_common_type_for_comparison(const SkepType *a, const SkepType *b);
const SkepType *skep_common_type_for_case(const SkepType *a, const SkepType *b); /* and IF, COALESCE */
const SkepType *skep_common_type_for_union(const SkepType *a, const SkepType *b);

/* The DECIMAL that Hive uses for a value of this type: decimal(10,0) for INT, decimal(38,18) for text. */
const SkepType *skep_decimal_type_of(const SkepType *type);
/* Hive's result type for an operation whose exact result needs so many digits: past 38 it gives up fraction
 * digits, down to six. */
const SkepType *skep_decimal_type_bounded(int precision, int scale);
