/* json_read(). The text of all rows is taken apart one level of the type at a time. */
#include "common/json.h"
#include "exec/functions/nested.h"

typedef struct {
    const SkepCall *call;
    GArray *items; /* of SkepJsonItem, for the value in hand */
    GString *scratch;
} Reader;

static const SkepValue null = {.is_null = true};

static bool fail_value(const SkepValue *json, const SkepType *type, GError **error) {
    return skep_fail(error, SKEP_ERROR_DATA, "json_read cannot read %.*s as %s",
                     (int)skep_utf8_prefix_bytes(json->bytes, json->length, 100), json->bytes, type->name);
}

static bool is_absent(const SkepValue *json) {
    return json->is_null || *json->bytes == 'n';
}

static bool open_value(const Reader *reader, const SkepValue *json, const SkepType *type, GError **error) {
    g_array_set_size(reader->items, 0);
    return is_absent(json) ||
           (*json->bytes == (type->kind == SKEP_TYPE_ARRAY ? '[' : '{') &&
            skep_json_items(json, reader->items)) ||
           fail_value(json, type, error);
}

static const SkepVector *read_values(const Reader *reader, const SkepValue *values, uint32_t n_values,
                                     const SkepType *type, GError **error);

static const SkepVector *read_primitives(const Reader *reader, const SkepValue *values, uint32_t n_values,
                                         const SkepType *type, GError **error) {
    SkepArena *arena = reader->call->arena;
    SkepValue *parsed = skep_arena_array(arena, SkepValue, n_values);
    for (uint32_t i = 0; i < n_values; i++) {
        parsed[i] = null;
        if (is_absent(&values[i]))
            continue;
        SkepValue text =
            *values[i].bytes == '"' ? skep_json_show(&values[i], reader->scratch, arena) : values[i];
        parsed[i] = skep_parse_value(text.bytes, text.length, type, reader->call->environment);
        if (parsed[i].is_null && !fail_value(&values[i], type, error))
            return NULL;
    }
    return skep_vector_from_values(arena, type, parsed, n_values);
}

static const SkepVector *read_lists(const Reader *reader, const SkepValue *values, uint32_t n_values,
                                    const SkepType *type, GError **error) {
    SkepArena *arena = reader->call->arena;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, n_values);
    SkepValue *names = NULL, *elements = NULL;
    uint32_t n_names = 0, n_elements = 0;
    for (uint32_t i = 0; i < n_values; i++) {
        if (!open_value(reader, &values[i], type, error))
            return NULL;
        spans[i] = (SkepSpan){n_elements, reader->items->len};
        for (guint item = 0; item < reader->items->len; item++) {
            skep_arena_append(arena, names, n_names, g_array_index(reader->items, SkepJsonItem, item).name);
            skep_arena_append(arena, elements, n_elements,
                              g_array_index(reader->items, SkepJsonItem, item).value);
        }
    }
    const SkepVector *last =
        read_values(reader, elements, n_elements, type->children[type->n_children - 1], error);
    if (!last || type->kind == SKEP_TYPE_ARRAY)
        return last ? skep_list_new(arena, n_values, spans, NULL, last, NULL) : NULL;
    const SkepVector *keys = read_values(reader, names, n_names, type->children[0], error);
    return keys ? skep_list_distinct(arena, skep_list_new(arena, n_values, spans, NULL, keys, last), true)
                : NULL;
}

static const SkepVector *read_structs(const Reader *reader, const SkepValue *values, uint32_t n_values,
                                      const SkepType *type, GError **error) {
    SkepArena *arena = reader->call->arena;
    size_t n_cells = (size_t)n_values * type->n_children;
    if (!skep_check_elements(n_cells, error))
        return NULL;
    SkepValue *cells = skep_arena_array(arena, SkepValue, n_cells); /* by field, then row */
    for (size_t i = 0; i < n_cells; i++)
        cells[i] = null;
    for (uint32_t i = 0; i < n_values; i++) {
        if (!open_value(reader, &values[i], type, error))
            return NULL;
        for (guint item = 0; item < reader->items->len; item++) {
            const SkepJsonItem *member = &g_array_index(reader->items, SkepJsonItem, item);
            SkepValue name = skep_json_show(&member->name, reader->scratch, arena);
            size_t field = skep_find_field(type, &name, error);
            if (field == SKEP_NO_FIELD)
                return NULL;
            cells[field * n_values + i] = member->value;
        }
    }
    SkepVector *result = skep_struct_new(arena, n_values, type->n_children);
    for (size_t field = 0; field < type->n_children; field++) {
        if (!(result->children[field] =
                  read_values(reader, cells + field * n_values, n_values, type->children[field], error)))
            return NULL;
    }
    return result;
}

static const SkepVector *read_values(const Reader *reader, const SkepValue *values, uint32_t n_values,
                                     const SkepType *type, GError **error) {
    if (n_values == 0)
        return skep_vector_nulls(reader->call->arena, type, 0);
    if (!skep_type_is_nested(type))
        return read_primitives(reader, values, n_values, type, error);
    const SkepVector *vector =
        (type->phys == SKEP_PHYS_LIST ? read_lists : read_structs)(reader, values, n_values, type, error);
    uint64_t *valid = skep_bits_new(reader->call->arena, n_values, false);
    for (uint32_t i = 0; i < n_values; i++)
        valid[i / 64] |= (uint64_t)!is_absent(&values[i]) << i % 64;
    return vector ? skep_vector_mask(reader->call->arena, vector, valid) : NULL;
}

/* Checks a text by reading it as the one element of an array, which also finds a number's or a word's end. */
static bool find_value(const Reader *reader, SkepValue *text, GError **error) {
    if (text->is_null)
        return true;
    char *array = skep_arena_buffer(reader->call->arena, (size_t)text->length + 2);
    *array = '[';
    *(char *)mempcpy(array + 1, text->bytes, text->length) = ']';
    if (!skep_json_items(&(SkepValue){.bytes = array, .length = text->length + 2}, reader->items) ||
        reader->items->len > 1)
        return fail_value(text, reader->call->result_type, error);
    *text = reader->items->len > 0 ? g_array_index(reader->items, SkepJsonItem, 0).value : null;
    return true;
}

static const SkepVector *run_json_read(const SkepCall *call, GError **error) {
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(SkepJsonItem));
    g_autoptr(GString) scratch = g_string_new(NULL);
    Reader reader = {call, items, scratch};
    SkepValue *values = skep_arena_array(call->arena, SkepValue, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        values[row] = skep_vector_value(call->args[0], row);
        if (!find_value(&reader, &values[row], error))
            return NULL;
    }
    return read_values(&reader, values, call->n_rows, call->result_type, error);
}

static bool resolve_json_read(SkepSignature *signature, GError **error) {
    if (!skep_resolve_usage(signature, error) || !skep_want_name(signature, 1, error))
        return false;
    g_autofree char *name = g_strndup(signature->constants[1]->bytes, signature->constants[1]->length);
    signature->result = skep_type_parse(name, error);
    return signature->result &&
           (!strstr(signature->result->name, "uniontype<") ||
            skep_fail(error, SKEP_ERROR_UNSUPPORTED, "json_read of a uniontype is not supported"));
}

// clang-format off
const SkepFunction skep_json_read_functions[] = {
    {.name = "json_read", .flags = SKEP_STRICT | SKEP_FN_MAY_FAIL, .resolve = resolve_json_read, .run = run_json_read,
     .usage = "json_read(string json, string type) -> any",
     .summary = "Reads JSON as a value of the named type. JSON that does not suit it is an error.",
     .example = "json_read('{\"a\": [1, 2]}', 'struct<a:array<int>>').a", .result = "[1,2]"},
    {0}};
// clang-format on
