#include "exec/extension/answer.h"
#include "exec/extension/instance.h"

#include <jansson.h>

/* In the worker */

static json_t *help_to_json(const char *help) {
    g_autofree char *valid = help ? g_utf8_make_valid(help, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *inspect(const SkepLanguageOps *language, const SkepUserCall *call, SkepArena *arena,
                       GError **error) {
    SkepUserManual manual = {0};
    return language->inspect(call, &manual, arena, error)
               ? json_pack("[ioo]", manual.shape, help_to_json(manual.help),
                           help_to_json(manual.extended_help))
               : NULL;
}

static json_t *resolve(const SkepLanguageOps *language, const SkepUserCall *call, SkepArena *arena,
                       GError **error) {
    SkepUserSignature signature = {
        .arg_types = skep_arena_copy(arena, call->arg_types, call->n_args * sizeof(void *))};
    if (!language->resolve(call, &signature, arena, error))
        return NULL;
    json_t *casts = json_array();
    for (uint32_t i = 0; i < call->n_args; i++)
        json_array_append_new(casts, signature.arg_types[i] == call->arg_types[i]
                                         ? json_null()
                                         : json_string(signature.arg_types[i]->name));
    json_t *json = json_pack("[os s? b]", casts, signature.result->name,
                             signature.state ? signature.state->name : NULL, signature.is_volatile);
    if (!json)
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "the name of its type is not UTF-8");
    return json;
}

const SkepVector *skep_user_answer(const SkepCall *call, GError **error) {
    const SkepUserFunction *function = call->user;
    json_auto_t *json = (function->purpose == SKEP_USER_INSPECT ? inspect : resolve)(
        skep_user_language(&function->call.code), &function->local, call->arena, error);
    if (!skep_user_blame(function, json, error))
        return NULL;
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    return skep_vector_constant(call->arena, call->result_type,
                                &(SkepValue){.bytes = text, .length = strlen(text)}, call->n_rows);
}

/* In the server */

static bool fail_unreadable(GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "A worker's description of a function cannot be read");
}

bool skep_user_read_manual(const char *answer, SkepUserManual *out, SkepArena *arena, GError **error) {
    json_auto_t *json = json_loads(answer, 0, NULL);
    json_t *help, *extended_help;
    int shape;
    if (json_unpack(json, "[ioo]", &shape, &help, &extended_help) != 0 || shape < SKEP_USER_SCALAR ||
        shape > SKEP_USER_TABLE)
        return fail_unreadable(error);
    *out = (SkepUserManual){shape, skep_arena_strdup(arena, json_string_value(help)),
                            skep_arena_strdup(arena, json_string_value(extended_help))};
    return true;
}

/* A null leaves `*type` as it is. */
static bool read_type(const json_t *name, const SkepType **type, GError **error) {
    if (json_is_string(name))
        *type = skep_type_parse(json_string_value(name), error);
    return !json_is_string(name) || *type;
}

bool skep_user_read_signature(const char *answer, const SkepUserCall *call, SkepUserShape shape,
                              SkepUserSignature *out, SkepArena *arena, GError **error) {
    json_auto_t *json = json_loads(answer, 0, NULL);
    json_t *casts, *result, *state;
    int is_volatile;
    if (json_unpack(json, "[ooob]", &casts, &result, &state, &is_volatile) != 0)
        return fail_unreadable(error);
    *out = (SkepUserSignature){.arg_types =
                                   skep_arena_copy(arena, call->arg_types, call->n_args * sizeof(void *)),
                               .is_volatile = is_volatile};
    for (uint32_t i = 0; i < call->n_args; i++)
        if (!read_type(json_array_get(casts, i), &out->arg_types[i], error))
            return false;
    if (!read_type(result, &out->result, error) ||
        (shape == SKEP_USER_AGGREGATE && !read_type(state, &out->state, error)))
        return false;
    return (out->result && (shape != SKEP_USER_AGGREGATE || out->state) &&
            (shape != SKEP_USER_TABLE || out->result->kind == SKEP_TYPE_STRUCT)) ||
           fail_unreadable(error);
}
