/* A question about a function is a query of one call, whose value is the answer. Answers are kept by all that
 * they depend on, the versions of the files included, so a worker is asked again once a file is replaced. */
#include "server/commands/user_code.h"

#include "exec/cache/lru.h"
#include "exec/extension/answer.h"
#include "server/access/authorize.h"
#include "server/commands/query_run.h"
#include "server/commands/session_state.h"
#include "server/commands/table_code.h"
#include "storage/fs/relative.h"

#define ANSWER_CACHE_BYTES (8 << 20)
#define ANSWER_OVERHEAD_BYTES 200

static SkepLru answers = {.limit_bytes = ANSWER_CACHE_BYTES, .release = g_atomic_rc_box_release};

/* A function as the statement has found it. */
typedef struct {
    SkepUserCall bare; /* without arguments */
    SkepUserManual manual;
    uint32_t n_calls;
    struct Resolved {
        SkepDigest question;
        SkepUserFunction *function;
    } * calls;
} Known;

typedef struct {
    SkepCodeHost interface;
    SkepCommand *command;
    uint32_t n_known;
    Known **known;
} Host;

const char *skep_resource_path(const SkepCommand *command, const char *location, GError **error) {
    return skep_fs_path(skep_anchor_local(command->request->conf, location, command->arena), command->arena,
                        error);
}

/* Finding the code */

static bool is_native(const SkepFunctionDefinition *definition) {
    bool has_jar = false;
    for (uint32_t i = 0; i < definition->n_resources; i++)
        has_jar |= definition->resources[i].kind == SKEP_RESOURCE_JAR;
    return definition->n_resources && !has_jar && definition->resources[0].kind == SKEP_RESOURCE_FILE &&
           !strchr(definition->class_name, '.');
}

static bool add_resource(const SkepCommand *command, SkepResourceKind kind, const char *location,
                         SkepUserCode *code, GError **error) {
    const char *path = skep_resource_path(command, location, error);
    SkepFileKind found;
    SkepFileStatus file;
    if (!path || !skep_fs_stat(path, &found, &file, error))
        return false;
    if (found == SKEP_FS_ABSENT)
        return skep_fail(error, SKEP_ERROR_SEMANTIC, "%s does not exist", path);
    SkepResource *resources = (SkepResource *)code->resources;
    for (uint32_t i = 0; i < code->n_resources && !code->is_native; i++)
        if (resources[i].kind == kind && g_str_equal(resources[i].location, path))
            return true;
    SkepResource resource = {kind, path,
                             skep_resource_version(&file, &command->request->environment, command->arena)};
    skep_arena_append(command->arena, resources, code->n_resources, resource);
    code->resources = resources;
    return true;
}

static bool add_resources(const SkepCommand *command, SkepResourceKind kind, SkepNameList locations,
                          SkepUserCode *code, GError **error) {
    for (uint32_t i = 0; i < locations.n_names; i++)
        if (!add_resource(command, kind, locations.names[i], code, error))
            return false;
    return true;
}

static bool find_code(const SkepCommand *command, const SkepFunctionDefinition *definition,
                      SkepUserCall *call, GError **error) {
    call->code.is_native = is_native(definition);
    for (uint32_t i = 0; i < definition->n_resources; i++)
        if (!add_resource(command, definition->resources[i].kind, definition->resources[i].location,
                          &call->code, error))
            return false;
    if (call->code.is_native)
        return true;
    SkepSession *session = command->request->session;
    if (!add_resources(command, SKEP_RESOURCE_JAR, skep_session_jars(session, command->arena), &call->code,
                       error) ||
        !add_resources(command, SKEP_RESOURCE_FILE,
                       skep_session_resources(session, SKEP_RESOURCE_FILE, command->arena), &call->code,
                       error))
        return false;
    SkepProperties settings = skep_settings_for_code(command->request->conf, command->arena);
    call->n_settings = settings.n_items;
    call->settings = settings.items;
    return true;
}

/* Asking a worker */

static SkepDigest digest_question(const SkepCommand *command, SkepUserPurpose purpose,
                                  const SkepUserCall *call) {
    const SkepUserCode *code = &call->code;
    SkepDigest digest = {0};
    uint32_t numbers[] = {purpose,          code->is_native,   code->n_resources, call->n_args,
                          call->n_settings, call->is_distinct, call->is_star,     call->is_windowed};
    skep_digest_add(&digest, numbers, sizeof numbers);
    skep_digest_add_text(&digest, g_time_zone_get_identifier(command->request->environment.time_zone));
    skep_digest_add_text(&digest, code->name);
    skep_digest_add_text(&digest, code->entry);
    for (uint32_t i = 0; i < code->n_resources; i++) {
        skep_digest_add_number(&digest, code->resources[i].kind);
        skep_digest_add_text(&digest, code->resources[i].location);
        skep_digest_add_text(&digest, code->resources[i].version);
    }
    for (uint32_t i = 0; i < call->n_settings; i++) {
        skep_digest_add_text(&digest, call->settings[i].key);
        skep_digest_add_text(&digest, call->settings[i].value);
    }
    for (uint32_t i = 0; i < call->n_args; i++) {
        const SkepValue *value = call->constants[i];
        SkepPhys phys = call->arg_types[i]->phys;
        skep_digest_add_text(&digest, call->arg_types[i]->name);
        skep_digest_add_number(&digest, value ? 1 + value->is_null : 0);
        if (value && !value->is_null && phys >= SKEP_PHYS_STRING)
            skep_digest_add(&digest, value->bytes, value->length);
        else if (value && !value->is_null)
            skep_digest_add(&digest, &value->integer,
                            phys == SKEP_PHYS_F64 ? sizeof(double) : sizeof(SkepInt128));
    }
    return digest;
}

static void take_answer(const SkepValue *row, void *answer) {
    g_string_append_len(answer, row->bytes, row->length);
}

static bool run_question(SkepCommand *command, SkepUserPurpose purpose, const SkepUserCall *call,
                         GString *answer, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepUserSignature signature = {.arg_types = (const SkepType **)call->arg_types,
                                   .result = skep_type(SKEP_TYPE_STRING)};
    SkepUserFunction *function = skep_user_function_new(arena, purpose, call, &signature);
    const SkepExpr *cell = skep_expr_call(arena, &function->scalar, signature.result, 0, NULL);
    SkepQuery *query = skep_query_new(arena);
    SkepColumnId column = skep_query_add_column(query, "answer", signature.result);
    skep_query_add_user_function(query, function);
    query->root = skep_plan_new(query, SKEP_PLAN_VALUES, 0, NULL);
    query->root->values.n_rows = 1;
    query->root->values.cells = &cell;
    skep_plan_set_outputs(query, query->root, 1, &column);
    return skep_request_fetch(command->request, query, take_answer, answer, error);
}

/* In the command's arena. */
static const char *ask(SkepCommand *command, SkepUserPurpose purpose, const SkepUserCall *call,
                       GError **error) {
    SkepDigest question = digest_question(command, purpose, call);
    char *kept = skep_lru_get(&answers, question);
    if (!kept) {
        g_autoptr(GString) answer = g_string_new(NULL);
        if (!run_question(command, purpose, call, answer, error))
            return NULL;
        kept = g_atomic_rc_box_dup(answer->len + 1, answer->str);
        skep_lru_put(&answers, question, kept, answer->len + ANSWER_OVERHEAD_BYTES);
    }
    const char *answer = skep_arena_strdup(command->arena, kept);
    g_atomic_rc_box_release(kept);
    return answer;
}

/* What the binder calls */

static Known *get_to_know(Host *host, const char *name, const SkepFunctionDefinition *definition,
                          GError **error) {
    SkepCommand *command = host->command;
    for (uint32_t i = 0; i < host->n_known; i++)
        if (g_str_equal(host->known[i]->bare.code.name, name))
            return host->known[i];
    Known *known = skep_arena_new0(command->arena, Known, 1);
    known->bare.code = (SkepUserCode){.name = skep_arena_strdup(command->arena, name),
                                      .entry = skep_arena_strdup(command->arena, definition->class_name)};
    if (!find_code(command, definition, &known->bare, error)) {
        g_prefix_error(error, "Function %s: ", name);
        return NULL;
    }
    const char *answer = ask(command, SKEP_USER_INSPECT, &known->bare, error);
    if (!answer || !skep_user_read_manual(answer, &known->manual, command->arena, error))
        return NULL;
    skep_arena_append(command->arena, host->known, host->n_known, known);
    return known;
}

static const SkepUserManual *inspect(SkepCodeHost *host, const char *name,
                                     const SkepFunctionDefinition *definition, GError **error) {
    const Known *known = get_to_know((Host *)host, name, definition, error);
    return known ? &known->manual : NULL;
}

static SkepUserFunction *resolve(SkepCodeHost *host, const SkepFunctionDefinition *definition,
                                 const SkepUserCall *written, GError **error) {
    SkepCommand *command = ((Host *)host)->command;
    Known *known = get_to_know((Host *)host, written->code.name, definition, error);
    if (!known)
        return NULL;
    SkepUserCall call = *written;
    call.code = known->bare.code;
    call.n_settings = known->bare.n_settings;
    call.settings = known->bare.settings;
    SkepDigest question = digest_question(command, SKEP_USER_RESOLVE, &call);
    for (uint32_t i = 0; i < known->n_calls; i++)
        if (skep_digest_equal(&known->calls[i].question, &question))
            return known->calls[i].function;
    const char *answer = ask(command, SKEP_USER_RESOLVE, &call, error);
    SkepUserSignature signature;
    if (!answer ||
        !skep_user_read_signature(answer, &call, known->manual.shape, &signature, command->arena, error))
        return NULL;
    SkepUserFunction *function = skep_user_function_new(command->arena, SKEP_USER_RUN, &call, &signature);
    skep_arena_append(command->arena, known->calls, known->n_calls, ((struct Resolved){question, function}));
    return function;
}

static bool may_reflect(SkepCodeHost *host, const char *name, GError **error) {
    return skep_authorize_code(((Host *)host)->command, name, error);
}

static const SkepLayout *equip(SkepCodeHost *host, const SkepLayout *layout) {
    return skep_equip_layout(((Host *)host)->command, layout);
}

SkepCodeHost *skep_code_host_new(SkepCommand *command) {
    Host *host = skep_arena_new0(command->arena, Host, 1);
    *host = (Host){.interface = {inspect, resolve, may_reflect, equip}, .command = command};
    return &host->interface;
}
