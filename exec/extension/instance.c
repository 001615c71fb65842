#include "exec/extension/instance.h"

const SkepLanguageOps *skep_user_language(const SkepUserCode *code) {
    return code->is_native ? &skep_native_language : &skep_java_language;
}

bool skep_user_blame(const SkepUserFunction *function, bool ok, GError **error) {
    if (!ok)
        g_prefix_error(error, "Function %s: ", function->call.code.name);
    return ok;
}

SkepUserInstance *skep_user_instance_open(const SkepUserFunction *function, SkepBudget *budget,
                                          GError **error) {
    g_assert(function->local.environment); /* which only a worker gives it */
    SkepUserInstance instance = {function, skep_user_language(&function->call.code), NULL};
    instance.own = instance.language->open(&function->local, &function->signature, budget, error);
    return skep_user_blame(function, instance.own, error) ? g_memdup2(&instance, sizeof instance) : NULL;
}

void skep_user_instance_close(void *data) {
    SkepUserInstance *instance = data;
    instance->language->close(instance->own);
    g_free(instance);
}

const SkepVector *const *skep_user_arguments(SkepArena *arena, const SkepVector *const *args, uint32_t n_args,
                                             uint32_t start, uint32_t n_rows) {
    const SkepVector **part = skep_arena_new0(arena, const SkepVector *, n_args);
    for (uint32_t i = 0; i < n_args; i++)
        part[i] = skep_vector_flatten(arena, skep_vector_slice(arena, args[i], start, n_rows));
    return part;
}
