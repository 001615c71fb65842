/* Calls a scalar function on vectors, as the evaluator would. */
#pragma once

#include "exec/functions/function.h"

/* The arguments are cast to nothing, so they must have types that the function takes as they are. */
static const SkepVector *call_function(SkepArena *arena, const char *name, const SkepVector *const args[2],
                                       const SkepType *types[2], const SkepType **result_type) {
    const SkepFunction *function = skep_function_find(name);
    SkepSignature signature = {
        .name = name, .n_args = 2, .args = types, .constants = (const SkepValue *[2]){NULL, NULL}};
    g_assert_true(function->resolve(&signature, NULL));
    *result_type = signature.result;
    void *state = NULL;
    SkepCall call = {.n_rows = args[0]->n_rows,
                     .n_args = 2,
                     .args = args,
                     .arg_types = types,
                     .result_type = signature.result,
                     .valid = skep_bits_and(arena, skep_vector_validity(arena, args[0]),
                                            skep_vector_validity(arena, args[1]), args[0]->n_rows),
                     .arena = arena,
                     .state = &state};
    const SkepVector *result = function->run(&call, NULL);
    function->free_state(state);
    return call.valid ? skep_vector_mask(arena, result, call.valid) : result;
}
