/* The language of native functions: the host's side of skep_function.h. */
#include "common/batch.h"
#include "common/cast.h"
#include "exec/extension/constant.h"
#include "exec/extension/native_columns.h"
#include "exec/extension/native_library.h"
#include "exec/extension/native_signature.h"

#define ALIGNMENT 16
#define MAX_STATE_BYTES (1 << 20)
#define MAX_ALLOCATED_BYTES ((size_t)2 << 30)

typedef struct {
    SkepUdfContext context; /* first, so that the function's calls can find the rest */
    const SkepUserCall *call;
    SkepLibrary *library;
    const SkepUdf *udf;
    SkepArena *own_arena;
    const SkepType **arg_types, *result;
    bool was_opened;

    /* Of the call that is under way. */
    SkepArena *arena;
    size_t allocated_bytes;
    GError *error;

    SkepBudget own_budget; /* unless it is an aggregate */
    SkepHeap kept;
    SkepBuffer states;
    size_t stride;
    uint32_t n_groups;

    size_t row; /* where a table function stands */
    uint64_t position;
} Native;

/* What the function may call. The first error stands. */

static GError **error_of(Native *native) {
    return native->error ? NULL : &native->error;
}

G_GNUC_PRINTF(2, 3) static bool fail(SkepUdfContext *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return skep_fail(error_of((Native *)context), SKEP_ERROR_DATA, "%s", message);
}

static void *allocate(SkepUdfContext *context, size_t n_bytes) {
    Native *native = (Native *)context;
    if (n_bytes > MAX_ALLOCATED_BYTES - native->allocated_bytes) {
        skep_set_error(error_of(native), SKEP_ERROR_LIMIT, SKEP_NO_POS,
                       "it may allocate at most %zu MiB for one batch", MAX_ALLOCATED_BYTES >> 20);
        return NULL;
    }
    native->allocated_bytes += n_bytes;
    return skep_arena_alloc(native->arena, n_bytes);
}

static void *keep(SkepUdfContext *context, size_t n_bytes) {
    Native *native = (Native *)context;
    /* No budget grants the greatest, and sums of it do not wrap around. */
    return skep_heap_alloc(&native->kept, CLAMP(n_bytes, 1, SIZE_MAX >> 4), ALIGNMENT, error_of(native));
}

static bool reserve(SkepUdfContext *context, SkepUdfColumn *list, size_t n_elements) {
    Native *native = (Native *)context;
    return skep_column_reserve(native->arena, list, n_elements, error_of(native));
}

/* Each call of the function lies between these two. */

static SkepUdfContext *enter(Native *native, SkepArena *arena) {
    native->arena = arena;
    native->allocated_bytes = 0;
    return &native->context;
}

static bool leave(Native *native, bool ok, GError **error) {
    native->arena = native->own_arena;
    if (!native->error)
        return ok || skep_fail(error, SKEP_ERROR_DATA, "it failed, and gave no reason");
    g_propagate_error(error, g_steal_pointer(&native->error));
    return false;
}

/* Opening */

static void close_native(void *instance) {
    Native *native = instance;
    if (native->was_opened && native->udf->close)
        native->udf->close(enter(native, native->own_arena));
    g_clear_error(&native->error);
    skep_heap_clear(&native->kept);
    skep_buffer_clear(&native->states);
    g_clear_pointer(&native->library, skep_library_release);
    skep_arena_free(native->own_arena);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Native, close_native)

static Native *load(const SkepUserCall *call, SkepBudget *budget, GError **error) {
    const SkepUserCode *code = &call->code;
    SkepArena *arena = skep_arena_new();
    const char **files = skep_arena_new0(arena, const char *, code->n_resources);
    for (uint32_t i = 1; i < code->n_resources; i++)
        files[i - 1] = code->resources[i].location;
    g_autoptr(Native) native = skep_arena_new0(arena, Native, 1);
    *native =
        (Native){.context = {NULL, call->n_args, code->n_resources - 1, files, fail, allocate, keep, reserve},
                 .call = call,
                 .own_arena = arena,
                 .own_budget.limit_bytes = MAX_ALLOCATED_BYTES,
                 .kept.budget = budget ? budget : &native->own_budget};
    if (!(native->library = skep_library_load(&code->resources[0], error)) ||
        !(native->udf = skep_library_find(native->library, code->entry, error)))
        return NULL;
    if (native->udf->state_size > MAX_STATE_BYTES) {
        skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "its state_size may be at most %d bytes",
                       MAX_STATE_BYTES);
        return NULL;
    }
    native->stride = (native->udf->state_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return g_steal_pointer(&native);
}

static SkepUdfColumn *columns_of(const Native *native, const SkepVector *const *args,
                                 const SkepSelection *rows, SkepArena *arena) {
    SkepUdfColumn *columns = skep_arena_new0(arena, SkepUdfColumn, native->call->n_args);
    for (uint32_t i = 0; i < native->call->n_args; i++) {
        columns[i] =
            skep_column_from_vector(arena, skep_vector_take(arena, args[i], rows), native->arg_types[i]);
        columns[i].is_constant = native->call->constants[i] != NULL;
    }
    return columns;
}

/* One row: the constants, and NULLs for the rest. */
static const SkepVector **constant_arguments(const Native *native, GError **error) {
    const SkepUserCall *call = native->call;
    SkepArena *arena = native->own_arena;
    const SkepVector **args = skep_arena_new0(arena, const SkepVector *, call->n_args);
    for (uint32_t i = 0; i < call->n_args; i++) {
        const SkepValue *value = call->constants[i];
        const SkepVector *arg =
            !value || value->is_null
                ? skep_vector_nulls(arena, native->arg_types[i], 1)
                : skep_cast(arena, skep_user_constant_vector(arena, call->arg_types[i], value),
                            call->arg_types[i], native->arg_types[i], call->environment, error);
        if (!arg)
            return NULL;
        args[i] = skep_vector_flatten(arena, arg);
    }
    return args;
}

/* Settles the types, and runs the function's `open`. */
static bool start(Native *native, GError **error) {
    const SkepUserCall *call = native->call;
    const SkepUdf *udf = native->udf;
    SkepArena *arena = native->own_arena;
    const char *result = udf->result;
    native->arg_types = skep_arena_copy(arena, call->arg_types, call->n_args * sizeof(void *));
    if (!skep_native_match_arguments(udf, call->n_args, native->arg_types, error))
        return false;
    const SkepVector **args = constant_arguments(native, error);
    if (!args)
        return false;
    native->was_opened = true;
    /* What it keeps now would go with the first states that are dropped. */
    native->context.keep = allocate;
    bool ok = !udf->open || udf->open(enter(native, arena), columns_of(native, args, NULL, arena), &result);
    native->context.keep = keep;
    if (native->error && native->error->code == SKEP_ERROR_DATA)
        native->error->code = SKEP_ERROR_WRONG_ARGUMENTS;
    return leave(native, ok, error) && (native->result = skep_native_result_type(udf, result, error));
}

static bool inspect(const SkepUserCall *call, SkepUserManual *out, SkepArena *arena, GError **error) {
    g_autoptr(Native) native = load(call, NULL, error);
    if (!native)
        return false;
    const SkepUdf *udf = native->udf;
    *out = (SkepUserManual){.shape = udf->evaluate ? SKEP_USER_SCALAR
                                     : udf->update ? SKEP_USER_AGGREGATE
                                                   : SKEP_USER_TABLE,
                            .help = skep_arena_strdup(arena, udf->help)};
    return true;
}

static bool resolve(const SkepUserCall *call, SkepUserSignature *out, SkepArena *arena, GError **error) {
    g_autoptr(Native) native = load(call, NULL, error);
    if (!native || !start(native, error))
        return false;
    *out = (SkepUserSignature){.arg_types =
                                   skep_arena_copy(arena, native->arg_types, call->n_args * sizeof(void *)),
                               .result = native->result,
                               .state = native->udf->update ? skep_type(SKEP_TYPE_BINARY) : NULL,
                               .is_volatile = native->udf->flags & SKEP_UDF_VOLATILE};
    return true;
}

static void *open_native(const SkepUserCall *call, const SkepUserSignature *signature, SkepBudget *budget,
                         GError **error) {
    g_autoptr(Native) native = load(call, budget, error);
    if (!native || !start(native, error))
        return NULL;
    if (native->result == signature->result)
        return g_steal_pointer(&native);
    skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "it named the result type %s, and now names %s",
                   signature->result->name, native->result->name);
    return NULL;
}

/* Running */

/* The rows that the function is given, and in `*n_rows` their number; NULL if that is all. */
static const SkepSelection *given_rows(const Native *native, const SkepVector *const *args, uint32_t *n_rows,
                                       SkepArena *arena) {
    const uint64_t *valid = NULL;
    for (uint32_t i = 0; i < native->call->n_args && !(native->udf->flags & SKEP_UDF_TAKES_NULLS); i++)
        valid = skep_bits_and(arena, valid, args[i]->valid, *n_rows);
    if (!valid || skep_bits_count(valid, *n_rows) == *n_rows)
        return NULL;
    SkepSelection rows = skep_selection_from_mask(arena, skep_bits_copy(arena, valid, *n_rows), *n_rows);
    *n_rows = rows.n_rows;
    return skep_arena_copy(arena, &rows, sizeof rows);
}

static const SkepVector *result_of(Native *native, bool ok, const SkepUdfColumn *column, const SkepType *type,
                                   uint32_t n_rows, SkepArena *arena, GError **error) {
    return leave(native, ok, error)
               ? skep_column_to_vector(arena, column, type, n_rows, native->call->environment, error)
               : NULL;
}

static const SkepVector *evaluate(void *instance, const SkepVector *const *args, uint32_t n_rows,
                                  SkepArena *arena, GError **error) {
    Native *native = instance;
    uint32_t n_given = n_rows;
    const SkepSelection *rows = given_rows(native, args, &n_given, arena);
    if (n_given == 0)
        return skep_vector_nulls(arena, native->result, n_rows);
    SkepUdfColumn out = skep_column_new(arena, native->result, n_given);
    bool ok =
        native->udf->evaluate(enter(native, arena), columns_of(native, args, rows, arena), n_given, &out);
    const SkepVector *result = result_of(native, ok, &out, native->result, n_given, arena, error);
    if (!result || !rows)
        return result;
    uint32_t *places = memset(skep_arena_array(arena, uint32_t, n_rows), 0, n_rows * sizeof(uint32_t));
    for (uint32_t i = 0; i < n_given; i++)
        places[rows->rows[i]] = i;
    return skep_vector_mask(arena, skep_vector_take(arena, result, &(SkepSelection){places, n_rows, NULL}),
                            rows->mask);
}

static bool check_progress(const Native *native, const SkepUdfRows *made, uint32_t n_rows, GError **error) {
    bool is_sound = made->n_made <= SKEP_BATCH_ROWS && made->row >= native->row;
    for (size_t i = 0, last = native->row; is_sound && i < made->n_made; last = made->sources[i++])
        is_sound = made->sources[i] >= last && made->sources[i] <= MIN(made->row, n_rows - 1);
    if (!is_sound)
        return skep_fail(error, SKEP_ERROR_DATA,
                         "it made more rows than there is room for, or their sources are out of order");
    return made->n_made || made->row > native->row || made->position != native->position ||
           skep_fail(error, SKEP_ERROR_DATA, "it neither made a row nor moved on");
}

static bool generate(void *instance, const SkepVector *const *args, uint32_t n_rows, SkepGenerated *out,
                     bool *has_more, SkepArena *arena, GError **error) {
    Native *native = instance;
    const SkepSelection *rows = given_rows(native, args, &n_rows, arena);
    *out = (SkepGenerated){0};
    if (n_rows == 0)
        return true;
    SkepUdfColumn columns = skep_column_new(arena, native->result, SKEP_BATCH_ROWS);
    uint32_t *sources =
        memset(skep_arena_array(arena, uint32_t, SKEP_BATCH_ROWS), 0, SKEP_BATCH_ROWS * sizeof(uint32_t));
    SkepUdfRows made = {native->row, native->position, 0, SKEP_BATCH_ROWS, sources, columns.children};
    bool ok =
        native->udf->generate(enter(native, arena), columns_of(native, args, rows, arena), n_rows, &made);
    ok = ok && check_progress(native, &made, n_rows, error_of(native));
    const SkepVector *result = result_of(native, ok, &columns, native->result, made.n_made, arena, error);
    if (!result)
        return false;
    for (size_t i = 0; rows && i < made.n_made; i++)
        sources[i] = rows->rows[sources[i]];
    *out = (SkepGenerated){.n_rows = made.n_made, .sources = sources, .columns = result->children};
    *has_more = made.row < n_rows;
    native->row = *has_more ? made.row : 0;
    native->position = *has_more ? made.position : 0;
    return true;
}

/* Aggregates */

static bool resize(void *instance, uint32_t n_groups, GError **error) {
    Native *native = instance;
    size_t n_kept = MIN(n_groups, native->n_groups) * native->stride, n_bytes = n_groups * native->stride;
    if (n_groups == 0)
        skep_heap_clear(&native->kept);
    else if (skep_buffer_grow(&native->states, native->kept.budget, n_bytes, n_kept, error))
        memset((char *)native->states.data + n_kept, 0, n_bytes - n_kept);
    else
        return false;
    native->n_groups = n_groups;
    return true;
}

static size_t size(const void *instance) {
    const Native *native = instance;
    return native->n_groups * native->stride + native->kept.total_bytes;
}

static void **states_of(const Native *native, const uint32_t *groups, const SkepSelection *rows,
                        uint32_t n_rows, SkepArena *arena) {
    void **states = skep_arena_array(arena, void *, n_rows);
    char *first = native->states.data;
    for (size_t i = 0, stride = native->stride; i < n_rows; i++)
        states[i] = first + groups[rows ? rows->rows[i] : i] * stride;
    return states;
}

static bool update(void *instance, const uint32_t *groups, const SkepVector *const *args, uint32_t n_rows,
                   SkepArena *arena, GError **error) {
    Native *native = instance;
    const SkepSelection *rows = given_rows(native, args, &n_rows, arena);
    return n_rows == 0 ||
           leave(native,
                 native->udf->update(enter(native, arena), states_of(native, groups, rows, n_rows, arena),
                                     columns_of(native, args, rows, arena), n_rows),
                 error);
}

static bool merge(void *instance, const uint32_t *groups, const SkepVector *states, SkepArena *arena,
                  GError **error) {
    Native *native = instance;
    uint32_t n_rows = states->n_rows;
    SkepUdfText *saved = skep_column_from_vector(arena, states, skep_type(SKEP_TYPE_BINARY)).values;
    for (uint32_t i = 0; i < n_rows; i++)
        if ((uintptr_t)saved[i].bytes % ALIGNMENT)
            saved[i].bytes = skep_arena_copy(arena, saved[i].bytes, saved[i].length);
    return leave(native,
                 native->udf->merge(enter(native, arena), states_of(native, groups, NULL, n_rows, arena),
                                    saved, n_rows),
                 error);
}

static const SkepVector *export(void *instance, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error) {
    Native *native = instance;
    const SkepUdf *udf = native->udf;
    void **states = states_of(native, groups, NULL, n_rows, arena);
    SkepUdfColumn out = skep_column_new(arena, skep_type(SKEP_TYPE_BINARY), n_rows);
    SkepUdfText *saved = out.values;
    for (uint32_t i = 0; !udf->save && i < n_rows; i++)
        saved[i] = (SkepUdfText){states[i], udf->state_size};
    bool ok = !udf->save || udf->save(enter(native, arena), states, n_rows, saved);
    return result_of(native, ok, &out, skep_type(SKEP_TYPE_BINARY), n_rows, arena, error);
}

static const SkepVector *finish(void *instance, const uint32_t *groups, uint32_t n_rows, SkepArena *arena,
                                GError **error) {
    Native *native = instance;
    SkepUdfColumn out = skep_column_new(arena, native->result, n_rows);
    bool ok = native->udf->finish(enter(native, arena), states_of(native, groups, NULL, n_rows, arena),
                                  n_rows, &out);
    return result_of(native, ok, &out, native->result, n_rows, arena, error);
}

const SkepLanguageOps skep_native_language = {.inspect = inspect,
                                              .resolve = resolve,
                                              .open = open_native,
                                              .close = close_native,
                                              .evaluate = evaluate,
                                              .generate = generate,
                                              .resize = resize,
                                              .update = update,
                                              .merge = merge,
                                              .export = export,
                                              .finish = finish,
                                              .size = size};
