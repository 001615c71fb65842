/* The constant arguments of a user's function. One of a nested type is a value whose bytes are an encoded
 * vector of one row. */
#pragma once

#include "exec/plan/expr.h"

/* NULL if the argument is not constant, or only a worker may compute it. */
const SkepValue *skep_user_constant(SkepArena *arena, const SkepExpr *arg,
                                    const SkepEnvironment *environment);
/* As a vector of one row, which is NULL if `constant` is. */
const SkepVector *skep_user_constant_vector(SkepArena *arena, const SkepType *type,
                                            const SkepValue *constant);
