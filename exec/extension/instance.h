/* A running copy of a user's function, and the kernels that drive one. */
#pragma once

#include "exec/extension/user_function.h"

typedef struct {
    const SkepUserFunction *function;
    const SkepLanguageOps *language;
    void *own;
} SkepUserInstance;

const SkepLanguageOps *skep_user_language(const SkepUserCode *code);

SkepUserInstance *skep_user_instance_open(const SkepUserFunction *function, SkepBudget *budget,
                                          GError **error);
void skep_user_instance_close(void *instance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepUserInstance, skep_user_instance_close)

/* Puts the function's name before the error, unless `ok`, which it returns. */
bool skep_user_blame(const SkepUserFunction *function, bool ok, GError **error);

/* Rows [start, start + n_rows) of each vector, FLAT. */
const SkepVector *const *skep_user_arguments(SkepArena *arena, const SkepVector *const *args, uint32_t n_args,
                                             uint32_t start, uint32_t n_rows);

/* aggregate.c */
SkepAggregateFunction skep_user_aggregate(const SkepUserFunction *function);
const SkepVector *skep_user_aggregate_of_nothing(const SkepCall *call, GError **error);
