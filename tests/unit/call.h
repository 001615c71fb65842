/* Calls a scalar function on vectors, as the binder and the evaluator would between them. */
#pragma once

#include "common/cast.h"
#include "exec/functions/function.h"

enum { MAX_CALL_ARGS = 4 };

/* NULL if the function refuses the types or the values. */
static const SkepVector *call_function(SkepArena *arena, const char *name, uint32_t n_args,
                                       const SkepVector *const *given, const SkepType *const *given_types,
                                       const SkepType **result_type) {
    const SkepFunction *function = skep_function_find(name);
    const SkepType *types[MAX_CALL_ARGS];
    const SkepVector *args[MAX_CALL_ARGS];
    memcpy(types, given_types, n_args * sizeof(void *));
    SkepSignature signature = {
        .name = name, .n_args = n_args, .args = types, .constants = (const SkepValue *[MAX_CALL_ARGS]){NULL}};
    if (!function->resolve(&signature, NULL))
        return NULL;
    *result_type = signature.result;
    SkepEnvironment environment = {.database = "default", .user = "user"};
    void *state = NULL;
    SkepCall call = {.n_rows = given[0]->n_rows,
                     .n_args = n_args,
                     .args = args,
                     .arg_types = types,
                     .result_type = signature.result,
                     .arena = arena,
                     .environment = &environment,
                     .state = &state};
    for (uint32_t i = 0; i < n_args; i++) {
        args[i] = skep_cast(arena, given[i], given_types[i], types[i], &environment, NULL);
        if (!(function->flags & SKEP_FN_NULL_IF_ANY_NULL))
            continue;
        if (args[i]->shape == SKEP_SHAPE_CONSTANT && skep_vector_is_null(args[i], 0))
            return skep_vector_nulls(arena, signature.result, call.n_rows);
        call.valid = skep_bits_and(arena, call.valid, skep_vector_validity(arena, args[i]), call.n_rows);
    }
    const SkepVector *result = function->run(&call, NULL);
    if (state)
        function->free_state(state);
    return result && call.valid ? skep_vector_mask(arena, result, call.valid) : result;
}
