/* The table functions, and their registry. */
#include "exec/functions/table_function.h"

#include "common/batch.h"
#include "common/json.h"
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
    *out = (SkepGenerated){list->children[0]->n_rows, skep_list_owners(call->arena, list), new_columns(call),
                           false};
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
    *out = (SkepGenerated){(uint32_t)n_rows, skep_list_owners(call->arena, list), new_columns(call), false};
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

/* Tuples: one row of strings, picked out of the first argument by the others */

static bool resolve_tuple(SkepSignature *signature, GError **error) {
    for (uint32_t i = 0; i < signature->n_args; i++) {
        if (!skep_type_is_text(signature->args[i]))
            return skep_wrong_argument(signature, i, "string", error);
        signature->args[i] = skep_type(SKEP_TYPE_STRING);
    }
    signature->result = numbered_columns("c", signature->n_args - 1, signature->args);
    return true;
}

static SkepGenerated one_row_each(const SkepCall *call) {
    return (SkepGenerated){call->n_rows, skep_selection_range(call->arena, 0, call->n_rows).rows,
                           new_columns(call), false};
}

/* A column of strings that are NULL until they are set. */
static SkepVector *new_strings(const SkepCall *call) {
    SkepVector *strings = skep_vector_new(call->arena, SKEP_PHYS_STRING, call->n_rows);
    memset(strings->data, 0, call->n_rows * sizeof(SkepString));
    strings->valid = skep_bits_new(call->arena, call->n_rows, false);
    return strings;
}

static void set_string(const SkepVector *strings, uint32_t row, SkepValue value) {
    if (value.is_null)
        return;
    ((SkepString *)strings->data)[row] = skep_string(value.bytes, value.length);
    skep_bit_set((uint64_t *)strings->valid, row);
}

/* Each text is scanned once, however many members are wanted. */
static bool run_json_tuple(const SkepCall *call, SkepGenerated *out, GError **error G_GNUC_UNUSED) {
    *out = one_row_each(call);
    uint32_t n_columns = call->n_args - 1;
    for (uint32_t i = 0; i < n_columns; i++)
        out->columns[i] = new_strings(call);
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(SkepJsonItem));
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        SkepValue json = skep_vector_value(call->args[0], row);
        if (json.is_null || !skep_json_items(&json, items))
            continue;
        SkepJsonItem *members = (SkepJsonItem *)items->data;
        guint n_members = items->len > 0 && members->name.length > 0 ? items->len : 0;
        for (guint i = 0; i < n_members; i++)
            members[i].name = skep_json_show(&members[i].name, scratch, call->arena);
        for (uint32_t column = 0; column < n_columns; column++) {
            SkepValue name = skep_vector_value(call->args[column + 1], row);
            guint i = name.is_null ? 0 : n_members;
            while (i > 0 && (members[i - 1].name.length != name.length ||
                             memcmp(members[i - 1].name.bytes, name.bytes, name.length) != 0))
                i--;
            if (i > 0)
                set_string(out->columns[column], row,
                           skep_json_show(&members[i - 1].value, scratch, call->arena));
        }
    }
    return true;
}

static const SkepVector *parse_url(const SkepCall *call, uint32_t n_args, const SkepVector *const *args,
                                   GError **error) {
    SkepCall scalar = *call;
    scalar.n_args = n_args;
    scalar.args = args;
    scalar.result_type = call->arg_types[0];
    for (uint32_t i = 0; i < n_args; i++)
        scalar.valid = skep_bits_and(call->arena, scalar.valid, skep_vector_validity(call->arena, args[i]),
                                     call->n_rows);
    return skep_function_find("parse_url")->run(&scalar, error);
}

/* "QUERY:key" names a parameter, and anything else a part. */
static bool run_parse_url_tuple(const SkepCall *call, SkepGenerated *out, GError **error) {
    static const char prefix[] = "QUERY:";
    const uint32_t prefix_length = sizeof prefix - 1;
    const SkepVector *query =
        skep_vector_constant(call->arena, call->arg_types[0],
                             &(SkepValue){.bytes = prefix, .length = prefix_length - 1}, call->n_rows);
    *out = one_row_each(call);
    for (uint32_t i = 1; i < call->n_args; i++) {
        const SkepVector *keys = new_strings(call);
        for (uint32_t row = 0; row < call->n_rows; row++) {
            SkepValue part = skep_vector_value(call->args[i], row);
            if (!part.is_null && part.length > prefix_length &&
                memcmp(part.bytes, prefix, prefix_length) == 0)
                set_string(
                    keys, row,
                    (SkepValue){.bytes = part.bytes + prefix_length, .length = part.length - prefix_length});
        }
        const SkepVector *parts =
            parse_url(call, 2, (const SkepVector *[]){call->args[0], call->args[i]}, error);
        const SkepVector *parameters =
            parts ? parse_url(call, 3, (const SkepVector *[]){call->args[0], query, keys}, error) : NULL;
        if (!parameters)
            return false;
        out->columns[i - 1] = new_strings(call);
        for (uint32_t row = 0; row < call->n_rows; row++)
            set_string(out->columns[i - 1], row,
                       skep_vector_value(skep_vector_is_null(keys, row) ? parts : parameters, row));
    }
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
    {.name = "json_tuple", .min_args = 2, .max_args = UINT32_MAX, .resolve = resolve_tuple, .run = run_json_tuple,
     .usage = "json_tuple(string json, string name, ...) -> (c0, c1, ...)",
     .summary = "One row with the named members of a JSON object; NULLs if it is malformed.",
     .example = "json_tuple('{\"a\": 1, \"b\": \"x\"}', 'b', 'a')", .result = "x, 1"},
    {.name = "parse_url_tuple", .min_args = 2, .max_args = UINT32_MAX,
     .resolve = resolve_tuple, .run = run_parse_url_tuple,
     .usage = "parse_url_tuple(string url, string part, ...) -> (c0, c1, ...)",
     .summary = "One row with parts of a URL, named as for parse_url or as QUERY:key.",
     .example = "parse_url_tuple('http://example.com/?q=bees', 'HOST', 'QUERY:q')", .result = "example.com, bees"},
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
