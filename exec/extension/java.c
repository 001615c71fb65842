/* Functions in Java. Each instance is a handler in the worker's JVM: see jvm/host/UserFunction.java. */
#include "exec/extension/constant.h"
#include "exec/extension/language.h"
#include "jvm/handler.h"
#include "jvm/settings.h"

typedef struct {
    SkepJavaHandler *handler;
    const SkepUserCall *call;
    const SkepUserSignature *signature;
    bool is_busy;       /* it has failed, or is in the middle of an answer */
    size_t heap_bytes;  /* that an aggregate's states take */
    size_t heap_weight; /* the bytes of the budget that a byte of the heap counts as */
} Instance;

static SkepJavaHandler *open_handler(const SkepUserCall *call, SkepArena *arena, GError **error) {
    const SkepResource *first = call->code.resources, *end = first + call->code.n_resources;
    const char **jars = NULL;
    uint32_t n_jars = 0;
    for (const SkepResource *resource = first; resource < end; resource++)
        if (resource->kind == SKEP_RESOURCE_JAR)
            skep_arena_append(arena, jars, n_jars, resource->location);
    g_autoptr(SkepJavaHandler) handler =
        skep_java_handler_open(call->environment, "UserFunction", jars, n_jars, error);
    for (const SkepResource *resource = first; handler && resource < end; resource++)
        if (resource->kind != SKEP_RESOURCE_JAR &&
            !skep_java_handler_lend(handler, resource->location, error))
            return NULL;
    return g_steal_pointer(&handler);
}

/* In the form that Call.java reads. */
static SkepJavaMessage describe_call(const SkepUserCall *call, const char *verb, SkepArena *arena) {
    char *kinds = skep_arena_alloc(arena, call->n_args + 1);
    const SkepVector **row = skep_arena_new0(arena, const SkepVector *, call->n_args);
    for (uint32_t i = 0; i < call->n_args; i++) {
        kinds[i] = call->constants[i] ? 'c' : '-';
        row[i] = skep_user_constant_vector(arena, call->arg_types[i], call->constants[i]);
    }
    const char *form =
        skep_arena_printf(arena, "%s%s", call->is_distinct ? "d" : "", call->is_star ? "*" : "");
    const char *head[] = {verb, call->code.name, call->code.entry, form, kinds};
    uint32_t n_texts = G_N_ELEMENTS(head);
    const char **texts = skep_arena_new0(arena, const char *, n_texts + 2 * call->n_settings);
    memcpy(texts, head, sizeof head);
    for (uint32_t i = 0; i < call->n_settings; i++) {
        texts[n_texts++] = call->settings[i].key;
        texts[n_texts++] = call->settings[i].value;
    }
    return (SkepJavaMessage){.n_texts = n_texts,
                             .texts = texts,
                             .n_rows = 1,
                             .n_columns = call->n_args,
                             .types = call->arg_types,
                             .columns = row};
}

static bool fail_damaged(GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "The JVM sent a damaged reply");
}

static SkepJavaHandler *present(const SkepUserCall *call, const char *verb, uint32_t n_wanted_texts,
                                SkepArena *arena, SkepJavaMessage *reply, GError **error) {
    g_autoptr(SkepJavaHandler) handler = open_handler(call, arena, error);
    SkepJavaMessage request = describe_call(call, verb, arena);
    bool ok = handler && skep_java_handler_call(handler, &request, arena, reply, error) &&
              (reply->n_texts == n_wanted_texts || fail_damaged(error));
    return ok ? g_steal_pointer(&handler) : NULL;
}

static bool inspect(const SkepUserCall *call, SkepUserManual *out, SkepArena *arena, GError **error) {
    SkepJavaMessage reply = {0};
    g_autoptr(SkepJavaHandler) handler = present(call, "inspect", 3, arena, &reply, error);
    uint64_t shape;
    if (!handler)
        return false;
    if (!g_ascii_string_to_unsigned(reply.texts[0], 10, SKEP_USER_SCALAR, SKEP_USER_TABLE, &shape, NULL))
        return fail_damaged(error);
    *out = (SkepUserManual){.shape = shape,
                            .help = *reply.texts[1] ? reply.texts[1] : NULL,
                            .extended_help = *reply.texts[2] ? reply.texts[2] : NULL};
    return true;
}

static bool resolve(const SkepUserCall *call, SkepUserSignature *out, SkepArena *arena, GError **error) {
    SkepJavaMessage reply = {0};
    g_autoptr(SkepJavaHandler) handler = present(call, "resolve", 2, arena, &reply, error);
    if (!handler || !(out->result = skep_type_parse(reply.texts[0], error)))
        return false;
    out->state = skep_type(SKEP_TYPE_BINARY);
    out->is_volatile = g_str_equal(reply.texts[1], "true");
    return true;
}

static void *open_instance(const SkepUserCall *call, const SkepUserSignature *signature, SkepBudget *budget,
                           GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepJavaMessage reply = {0};
    g_autoptr(SkepJavaHandler) handler = present(call, "open", 2, arena, &reply, error);
    const SkepType *result = handler ? skep_type_parse(reply.texts[0], error) : NULL;
    if (!result)
        return NULL;
    if (result != signature->result) {
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS,
                       "It gave the type %s when the query was compiled, and now gives %s",
                       signature->result->name, result->name);
        return NULL;
    }
    /* States should spill when they fill as much of the heap as they may of the budget. */
    size_t weight = budget ? budget->limit_bytes / call->environment->java->heap_bytes + 1 : 0;
    Instance instance = {
        .handler = g_steal_pointer(&handler), .call = call, .signature = signature, .heap_weight = weight};
    return g_memdup2(&instance, sizeof instance);
}

/* `request` needs no texts. */
static bool ask(Instance *instance, const char *verb, SkepJavaMessage request, SkepArena *arena,
                SkepJavaMessage *reply, GError **error) {
    request.n_texts = 1;
    request.texts = &verb;
    instance->is_busy = !skep_java_handler_call(instance->handler, &request, arena, reply, error);
    return !instance->is_busy;
}

/* Waits, so that what close() writes is there when the query ends. */
static void close_instance(void *data) {
    Instance *instance = data;
    g_autoptr(SkepArena) arena = skep_arena_new();
    if (!instance->is_busy)
        ask(instance, "close", (SkepJavaMessage){0}, arena, &(SkepJavaMessage){0}, NULL);
    skep_java_handler_free(instance->handler);
    g_free(instance);
}

/* A request with room for that many columns. */
typedef struct {
    SkepJavaMessage message;
    const SkepType **types;
    const SkepVector **columns;
} Rows;

static Rows new_rows(SkepArena *arena, uint32_t n_rows, uint32_t max_columns) {
    Rows rows = {.types = skep_arena_new0(arena, const SkepType *, max_columns),
                 .columns = skep_arena_new0(arena, const SkepVector *, max_columns)};
    rows.message = (SkepJavaMessage){.n_rows = n_rows, .types = rows.types, .columns = rows.columns};
    return rows;
}

static void add_column(Rows *rows, const SkepType *type, const SkepVector *column) {
    rows->types[rows->message.n_columns] = type;
    rows->columns[rows->message.n_columns++] = column;
}

/* Java has the constants already. There is room for one more column. */
static Rows argument_rows(const Instance *instance, const SkepVector *const *args, uint32_t n_rows,
                          SkepArena *arena) {
    const SkepUserCall *call = instance->call;
    Rows rows = new_rows(arena, n_rows, call->n_args + 1);
    for (uint32_t i = 0; i < call->n_args; i++)
        if (!call->constants[i])
            add_column(&rows, call->arg_types[i], args[i]);
    return rows;
}

static const SkepVector *ask_for_column(Instance *instance, const char *verb, SkepJavaMessage request,
                                        const SkepType *type, SkepArena *arena, GError **error) {
    SkepJavaMessage reply = {.n_columns = 1, .types = &type};
    bool ok = ask(instance, verb, request, arena, &reply, error) &&
              (reply.n_rows == request.n_rows || fail_damaged(error));
    return ok ? reply.columns[0] : NULL;
}

static const SkepVector *evaluate(void *data, const SkepVector *const *args, uint32_t n_rows,
                                  SkepArena *arena, GError **error) {
    Instance *instance = data;
    return ask_for_column(instance, "evaluate", argument_rows(instance, args, n_rows, arena).message,
                          instance->signature->result, arena, error);
}

static const uint32_t *read_sources(const SkepVector *numbers, uint32_t n_input_rows, SkepArena *arena) {
    const uint32_t *sources = skep_vector_resize(arena, numbers, SKEP_PHYS_I32)->data;
    for (uint32_t i = 0; i < numbers->n_rows; i++)
        if (sources[i] >= MAX(n_input_rows, 1) || (i && sources[i] < sources[i - 1]))
            return NULL;
    return sources;
}

static bool ask_for_rows(Instance *instance, const char *verb, SkepJavaMessage request, SkepGenerated *out,
                         bool *has_more, SkepArena *arena, GError **error) {
    const SkepType *result = instance->signature->result;
    Rows wanted = new_rows(arena, 0, result->n_children + 1);
    for (uint32_t i = 0; i <= result->n_children; i++)
        add_column(&wanted, i < result->n_children ? result->children[i] : skep_type(SKEP_TYPE_INT), NULL);
    SkepJavaMessage reply = wanted.message;
    if (!ask(instance, verb, instance->is_busy ? (SkepJavaMessage){0} : request, arena, &reply, error))
        return false;
    *has_more = instance->is_busy = reply.n_texts > 0;
    for (uint32_t i = 0; i < reply.n_columns; i++)
        wanted.columns[i] = reply.n_rows
                                ? reply.columns[i]
                                : skep_vector_flatten(arena, skep_vector_nulls(arena, wanted.types[i], 0));
    *out =
        (SkepGenerated){.n_rows = reply.n_rows,
                        .columns = wanted.columns,
                        .sources = read_sources(wanted.columns[result->n_children], request.n_rows, arena)};
    return out->sources || fail_damaged(error);
}

static bool generate(void *instance, const SkepVector *const *args, uint32_t n_rows, SkepGenerated *out,
                     bool *has_more, SkepArena *arena, GError **error) {
    return ask_for_rows(instance, "generate", argument_rows(instance, args, n_rows, arena).message, out,
                        has_more, arena, error);
}

static bool drain(void *instance, SkepGenerated *out, bool *has_more, SkepArena *arena, GError **error) {
    return ask_for_rows(instance, "drain", (SkepJavaMessage){0}, out, has_more, arena, error);
}

static SkepJavaMessage with_groups(Rows rows, const uint32_t *groups, SkepArena *arena) {
    add_column(&rows, skep_type(SKEP_TYPE_INT),
               skep_vector_wrap(arena, SKEP_PHYS_I32, rows.message.n_rows, groups));
    return rows.message;
}

static bool change_states(Instance *instance, const char *verb, SkepJavaMessage request, SkepArena *arena,
                          GError **error) {
    SkepJavaMessage reply = {0};
    if (!ask(instance, verb, request, arena, &reply, error) || !(reply.n_texts || fail_damaged(error)))
        return false;
    instance->heap_bytes = CLAMP(g_ascii_strtoll(reply.texts[0], NULL, 10), 0, INT64_C(1) << 40);
    return true;
}

/* Java makes a group's state when it first hears of it. */
static bool resize(void *instance, uint32_t n_groups, GError **error) {
    if (n_groups)
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    return change_states(instance, "clear", (SkepJavaMessage){0}, arena, error);
}

static bool update(void *instance, const uint32_t *groups, const SkepVector *const *args, uint32_t n_rows,
                   SkepArena *arena, GError **error) {
    return change_states(instance, "update",
                         with_groups(argument_rows(instance, args, n_rows, arena), groups, arena), arena,
                         error);
}

static bool merge(void *instance, const uint32_t *groups, const SkepVector *states, SkepArena *arena,
                  GError **error) {
    Rows rows = new_rows(arena, states->n_rows, 2);
    add_column(&rows, skep_type(SKEP_TYPE_BINARY), states);
    return change_states(instance, "merge", with_groups(rows, groups, arena), arena, error);
}

static const SkepVector *export(void *instance, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error) {
    return ask_for_column(instance, "export", with_groups(new_rows(arena, n_rows, 1), groups, arena),
                          skep_type(SKEP_TYPE_BINARY), arena, error);
}

static const SkepVector *finish(void *data, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error) {
    Instance *instance = data;
    return ask_for_column(instance, "finish", with_groups(new_rows(arena, n_rows, 1), groups, arena),
                          instance->signature->result, arena, error);
}

static size_t size(const void *data) {
    const Instance *instance = data;
    return instance->heap_bytes * instance->heap_weight;
}

const SkepLanguageOps skep_java_language = {
    .inspect = inspect,
    .resolve = resolve,
    .open = open_instance,
    .close = close_instance,
    .evaluate = evaluate,
    .generate = generate,
    .drain = drain,
    .resize = resize,
    .update = update,
    .merge = merge,
    .export = export,
    .finish = finish,
    .size = size,
};
