/* The table functions, and their registry. */
#include "exec/functions/table_function.h"

#include "common/batch.h"
#include "exec/functions/nested.h"

/* Columns that are named by a prefix and a number from 0. */
static const SkepType *numbered_columns(const char *prefix, uint32_t n_columns,
                                        const SkepType *const *types) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < n_columns; i++)
        g_ptr_array_add(names, g_strdup_printf("%s%u", prefix, i));
    return skep_type_nested(SKEP_TYPE_STRUCT, n_columns, types, (const char *const *)names->pdata);
}

static const SkepVector **new_columns(const SkepCall *call) {
    return skep_arena_new0(call->arena, const SkepVector *, call->result_type->n_children);
}

/* Elements */

static bool resolve_explode(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    if (type->phys != SKEP_PHYS_LIST)
        return skep_wrong_argument(signature, 0, "an array or a map", error);
    const char *const *names =
        type->kind == SKEP_TYPE_MAP ? (const char *[]){"key", "value"} : (const char *[]){"col"};
    signature->result = skep_type_nested(SKEP_TYPE_STRUCT, type->n_children, type->children, names);
    return true;
}

/* Makes a row of each element, and returns the list packed. */
static const SkepVector *unnest(const SkepCall *call, SkepGenerated *out) {
    const SkepVector *list = skep_vector_pack_list(call->arena, call->args[0]);
    *out = (SkepGenerated){list->children[0]->n_rows, skep_list_owners(call->arena, list), new_columns(call)};
    return list;
}

static bool run_explode(const SkepCall *call, SkepGenerated *out, GError **error G_GNUC_UNUSED) {
    out->columns = unnest(call, out)->children;
    return true;
}

static bool resolve_posexplode(SkepSignature *signature, GError **error) {
    if (!skep_want_nested(signature, 0, SKEP_TYPE_ARRAY, error))
        return false;
    const SkepType *types[] = {skep_type(SKEP_TYPE_INT), signature->args[0]->children[0]};
    signature->result = skep_type_nested(SKEP_TYPE_STRUCT, 2, types, (const char *[]){"pos", "val"});
    return true;
}

static bool run_posexplode(const SkepCall *call, SkepGenerated *out, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = unnest(call, out);
    SkepVector *places = skep_vector_new(call->arena, SKEP_PHYS_I32, out->n_rows);
    for (uint32_t i = 0; i < out->n_rows; i++)
        ((uint32_t *)places->data)[i] = i - ((const SkepSpan *)list->data)[out->sources[i]].start;
    out->columns[0] = skep_vector_narrow(call->arena, places);
    out->columns[1] = list->children[0];
    return true;
}

static bool resolve_inline(SkepSignature *signature, GError **error) {
    const SkepType *type = signature->args[0];
    if (type->kind != SKEP_TYPE_ARRAY || type->children[0]->kind != SKEP_TYPE_STRUCT)
        return skep_wrong_argument(signature, 0, "an array of structs", error);
    signature->result = type->children[0];
    return true;
}

static bool run_inline(const SkepCall *call, SkepGenerated *out, GError **error G_GNUC_UNUSED) {
    const SkepVector *structs = unnest(call, out)->children[0];
    for (uint32_t i = 0; i < structs->n_children; i++)
        out->columns[i] = skep_field_of(call->arena, structs, i);
    return true;
}

/* Repeats */

/* Makes each row as many times as the first argument says. */
static bool repeat_rows(const SkepCall *call, SkepGenerated *out, GError **error) {
    uint64_t n_rows = 0;
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        SkepValue count = skep_vector_value(call->args[0], row);
        spans[row] =
            (SkepSpan){(uint32_t)n_rows, count.is_null ? 0 : (uint32_t)CLAMP(count.integer, 0, UINT32_MAX)};
        n_rows += spans[row].length;
    }
    if (!skep_check_elements(n_rows, error))
        return false;
    const SkepVector *nothing = skep_vector_nulls(call->arena, skep_type(SKEP_TYPE_VOID), (uint32_t)n_rows);
    const SkepVector *list = skep_list_new(call->arena, call->n_rows, spans, NULL, nothing, NULL);
    *out = (SkepGenerated){(uint32_t)n_rows, skep_list_owners(call->arena, list), new_columns(call)};
    return true;
}

static bool resolve_stack(SkepSignature *signature, GError **error) {
    const SkepValue *count = signature->constants[0];
    if (!skep_type_is_integral(signature->args[0]) || !count || count->is_null || count->integer < 1)
        return skep_wrong_argument(signature, 0, "a constant of at least 1", error);
    uint32_t n_columns = (uint32_t)((signature->n_args - 2) / count->integer) + 1;
    for (uint32_t i = 0; i < n_columns; i++) {
        if (!skep_unify_arguments(signature, 1 + i, n_columns, skep_common_type_for_union, error))
            return false;
    }
    signature->result = numbered_columns("col", n_columns, signature->args + 1);
    return true;
}

static bool run_stack(const SkepCall *call, SkepGenerated *out, GError **error) {
    if (!repeat_rows(call, out, error))
        return false;
    uint32_t n_columns = call->result_type->n_children, height = out->n_rows / call->n_rows;
    const SkepVector **cells = skep_arena_new0(call->arena, const SkepVector *, height);
    for (uint32_t column = 0; column < n_columns; column++) {
        const SkepVector *nulls =
            skep_vector_nulls(call->arena, call->result_type->children[column], call->n_rows);
        for (size_t i = 0, arg = 1 + column; i < height; i++, arg += n_columns)
            cells[i] = arg < call->n_args ? call->args[arg] : nulls;
        out->columns[column] = skep_vector_interleave(call->arena, cells, height);
    }
    return true;
}

static bool resolve_replicate_rows(SkepSignature *signature, GError **error) {
    signature->result = numbered_columns("col", signature->n_args, signature->args);
    return skep_type_is_integral(signature->args[0]) || skep_wrong_argument(signature, 0, "bigint", error);
}

static bool run_replicate_rows(const SkepCall *call, SkepGenerated *out, GError **error) {
    if (!repeat_rows(call, out, error))
        return false;
    for (uint32_t i = 0; i < call->n_args; i++)
        out->columns[i] =
            skep_vector_take(call->arena, call->args[i], &(SkepSelection){out->sources, out->n_rows, NULL});
    return true;
}

// clang-format off
static const SkepTableFunction functions[] = {
    {.name = "explode", .min_args = 1, .max_args = 1, .resolve = resolve_explode, .run = run_explode,
     .usage = "explode(any collection) -> (col) or (key, value)",
     .summary = "A row for each element of an array, or each pair of a map.",
     .example = "explode(array(1, 2))", .result = "1; 2"},
    {.name = "inline", .min_args = 1, .max_args = 1, .resolve = resolve_inline, .run = run_inline,
     .usage = "inline(array structs) -> (each field)", .summary = "A row for each struct of an array.",
     .example = "inline(array(struct(1, 'a')))", .result = "1, a"},
    {.name = "posexplode", .min_args = 1, .max_args = 1, .resolve = resolve_posexplode, .run = run_posexplode,
     .usage = "posexplode(array elements) -> (pos, val)",
     .summary = "A row for each element, with its place from 0.",
     .example = "posexplode(array('a', 'b'))", .result = "0, a; 1, b"},
    {.name = "replicate_rows", .min_args = 2, .max_args = UINT32_MAX,
     .resolve = resolve_replicate_rows, .run = run_replicate_rows,
     .usage = "replicate_rows(bigint n, any value, ...) -> (col0, col1, ...)",
     .summary = "All of the arguments, n times.", .example = "replicate_rows(2L, 'a')", .result = "2, a; 2, a"},
    {.name = "stack", .min_args = 2, .max_args = UINT32_MAX, .resolve = resolve_stack, .run = run_stack,
     .usage = "stack(int n, any value, ...) -> (col0, col1, ...)",
     .summary = "Lays the values out in n rows, filling the end with NULLs.",
     .example = "stack(2, 1, 'a', 2, 'b')", .result = "1, a; 2, b"},
};
// clang-format on

const SkepTableFunction *skep_table_function_list(size_t *n_functions) {
    *n_functions = G_N_ELEMENTS(functions);
    return functions;
}

const SkepTableFunction *skep_table_function_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    }
    return NULL;
}
