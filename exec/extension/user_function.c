/* The making of a user's function, and its kernels as a scalar or a table function. */
#include "exec/cache/identity.h"
#include "exec/extension/answer.h"
#include "exec/extension/instance.h"

/* Resources */

static const char *identity_of(const SkepFileStatus *file, SkepArena *arena) {
    SkepDigest digest = {0};
    skep_digest_add_file(&digest, file);
    return skep_arena_printf(arena, "%016" G_GINT64_MODIFIER "x", digest.low);
}

const char *skep_resource_version(const SkepFileStatus *file, const SkepEnvironment *environment,
                                  SkepArena *arena) {
    const char *identity = identity_of(file, arena);
    return skep_file_is_settled(file)
               ? identity
               : skep_arena_printf(arena, "%s-%" G_GINT64_FORMAT, identity, environment->start_micros);
}

/* Two versions of one function must not meet in a query: their aggregates' states may differ. */
static bool fetch(SkepResource *resource, const char *folder, SkepArena *arena, GError **error) {
    SkepFileKind kind;
    SkepFileStatus file = {.path = resource->location};
    if (!skep_fs_stat(resource->location, &kind, &file, error))
        return false;
    if (kind == SKEP_FS_ABSENT || !g_str_has_prefix(resource->version, identity_of(&file, arena)))
        return skep_fail(error, SKEP_ERROR_IO, "%s has changed since the statement began",
                         resource->location);
    return skep_fs_is_local(resource->location) ||
           (resource->location = skep_fs_localize(resource->location, folder, arena, error));
}

bool skep_user_function_prepare(SkepUserFunction *function, const SkepEnvironment *environment,
                                const char *folder, SkepArena *arena, GError **error) {
    const SkepUserCode *code = &function->call.code;
    SkepResource *resources = skep_arena_new0(arena, SkepResource, code->n_resources);
    for (uint32_t i = 0; i < code->n_resources; i++) {
        resources[i] = code->resources[i];
        if (!skep_user_blame(function, fetch(&resources[i], folder, arena, error), error))
            return false;
    }
    function->local = function->call;
    function->local.code.resources = resources;
    function->local.environment = environment;
    return true;
}

/* Kernels */

static SkepUserInstance *instance_of(const SkepCall *call, GError **error) {
    if (!*call->state)
        *call->state = skep_user_instance_open(call->user, NULL, error);
    return *call->state;
}

static const SkepVector *evaluate(const SkepCall *call, GError **error) {
    if (call->n_rows == 0)
        return skep_vector_nulls(call->arena, call->result_type, 0);
    const SkepUserInstance *instance = instance_of(call, error);
    if (!instance)
        return NULL;
    const SkepVector **parts = NULL;
    uint32_t n_parts = 0;
    for (uint32_t start = 0; start < call->n_rows; start += SKEP_BATCH_ROWS) {
        uint32_t n_rows = MIN(SKEP_BATCH_ROWS, call->n_rows - start);
        const SkepVector *part = instance->language->evaluate(
            instance->own, skep_user_arguments(call->arena, call->args, call->n_args, start, n_rows), n_rows,
            call->arena, error);
        if (!skep_user_blame(call->user, part, error))
            return NULL;
        skep_arena_append(call->arena, parts, n_parts, part);
    }
    return n_parts == 1 ? parts[0] : skep_vector_concat(call->arena, parts, n_parts);
}

static bool generate(const SkepCall *call, SkepGenerated *out, GError **error) {
    const SkepUserInstance *instance = instance_of(call, error);
    bool has_more = false;
    if (!instance)
        return false;
    bool ok = instance->language->generate(
        instance->own, skep_user_arguments(call->arena, call->args, call->n_args, 0, call->n_rows),
        call->n_rows, out, &has_more, call->arena, error);
    out->has_more = has_more;
    return skep_user_blame(call->user, ok, error);
}

static bool drain(const SkepCall *call, SkepGenerated *out, GError **error) {
    const SkepUserInstance *instance = instance_of(call, error);
    bool has_more = false;
    if (!instance)
        return false;
    bool ok = instance->language->drain(instance->own, out, &has_more, call->arena, error);
    out->has_more = has_more;
    return skep_user_blame(call->user, ok, error);
}

SkepUserFunction *skep_user_function_new(SkepArena *arena, SkepUserPurpose purpose, const SkepUserCall *call,
                                         const SkepUserSignature *signature) {
    SkepUserFunction *function = skep_arena_new0(arena, SkepUserFunction, 1);
    *function = (SkepUserFunction){.purpose = purpose, .call = *call, .signature = *signature};
    function->scalar = (SkepFunction){.name = call->code.name,
                                      .flags = SKEP_FN_UNBOUNDED | SKEP_FN_MAY_FAIL |
                                               (signature->is_volatile ? SKEP_FN_VOLATILE : 0),
                                      .run = purpose != SKEP_USER_RUN ? skep_user_answer
                                             : signature->state       ? skep_user_aggregate_of_nothing
                                                                      : evaluate,
                                      .free_state = skep_user_instance_close,
                                      .user = function};
    function->aggregate = skep_user_aggregate(function);
    function->table = (SkepTableFunction){.name = call->code.name,
                                          .run = generate,
                                          .drain = skep_user_language(&call->code)->drain ? drain : NULL,
                                          .free_state = skep_user_instance_close,
                                          .user = function};
    return function;
}
