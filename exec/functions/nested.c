/* Making nested values, and reaching into them. */
#include "exec/functions/nested.h"

#include "common/compare.h"
#include "common/hint.h"

const SkepType *skep_array_type(const SkepType *element) {
    return skep_type_nested(SKEP_TYPE_ARRAY, 1, &element, NULL);
}

bool skep_want_nested(const SkepSignature *signature, uint32_t i, SkepTypeKind kind, GError **error) {
    const char *wanted = kind == SKEP_TYPE_ARRAY ? "an array" : kind == SKEP_TYPE_MAP ? "a map" : "a struct";
    return signature->args[i]->kind == kind || skep_wrong_argument(signature, i, wanted, error);
}

const SkepType *skep_unify_arguments(SkepSignature *signature, uint32_t first, uint32_t step,
                                     const SkepType *(*rule)(const SkepType *, const SkepType *),
                                     GError **error) {
    const SkepType *common = skep_type(SKEP_TYPE_VOID);
    for (uint32_t i = first; i < signature->n_args; i += step) {
        const SkepType *wider = rule(common, signature->args[i]);
        if (!wider) {
            skep_wrong_argument(signature, i, common->name, error);
            return NULL;
        }
        common = wider;
    }
    if (common->kind == SKEP_TYPE_VOID)
        common = skep_type(SKEP_TYPE_STRING);
    for (uint32_t i = first; i < signature->n_args; i += step)
        signature->args[i] = common;
    return common;
}

const SkepVector *skep_interleave_arguments(const SkepCall *call, uint32_t first, uint32_t step) {
    const SkepVector **parts = NULL;
    uint32_t n_parts = 0;
    for (uint32_t i = first; i < call->n_args; i += step)
        skep_arena_append(call->arena, parts, n_parts, call->args[i]);
    return skep_vector_interleave(call->arena, parts, n_parts);
}

/* Constructors */

static bool resolve_array(SkepSignature *signature, GError **error) {
    const SkepType *element = skep_unify_arguments(signature, 0, 1, skep_common_type_for_case, error);
    signature->result = element ? skep_array_type(element) : NULL;
    return element != NULL;
}

static bool want_pairs(const SkepSignature *signature, GError **error) {
    return signature->n_args % 2 == 0 || skep_fail(error, SKEP_ERROR_ARGUMENT_COUNT,
                                                   "The arguments of %s must come in pairs", signature->name);
}

static bool resolve_map(SkepSignature *signature, GError **error) {
    const SkepType *children[2];
    if (!want_pairs(signature, error))
        return false;
    for (uint32_t i = 0; i < 2; i++) {
        if (!(children[i] = skep_unify_arguments(signature, i, 2, skep_common_type_for_case, error)))
            return false;
    }
    if (skep_type_is_nested(children[0]))
        return skep_wrong_argument(signature, 0, "of a primitive type", error);
    signature->result = skep_type_nested(SKEP_TYPE_MAP, 2, children, NULL);
    return true;
}

/* An ARRAY or a MAP. */
static const SkepVector *run_list(const SkepCall *call, GError **error) {
    uint32_t n_children = call->result_type->n_children, length = call->n_args / n_children;
    if (!skep_check_elements((uint64_t)call->n_rows * length, error))
        return NULL;
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++)
        spans[row] = (SkepSpan){row * length, length};
    const SkepVector *children[2] = {0};
    for (uint32_t i = 0; i < n_children; i++)
        children[i] = length > 0 ? skep_interleave_arguments(call, i, n_children)
                                 : skep_vector_nulls(call->arena, call->result_type->children[i], 0);
    const SkepVector *list = skep_list_new(call->arena, call->n_rows, spans, NULL, children[0], children[1]);
    return n_children == 2 && length > 1 ? skep_list_distinct(call->arena, list, true) : list;
}

static bool resolve_struct(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < signature->n_args; i++)
        g_ptr_array_add(names, g_strdup_printf("col%u", i + 1));
    signature->result = skep_type_nested(SKEP_TYPE_STRUCT, signature->n_args, signature->args,
                                         (const char *const *)names->pdata);
    return true;
}

bool skep_want_name(const SkepSignature *signature, uint32_t i, GError **error) {
    const SkepValue *name = signature->constants[i];
    return (name && !name->is_null && skep_type_is_text(signature->args[i])) ||
           skep_wrong_argument(signature, i, "a constant name", error);
}

static bool resolve_named_struct(SkepSignature *signature, GError **error) {
    if (!want_pairs(signature, error))
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    for (uint32_t i = 0; i < signature->n_args; i += 2) {
        if (!skep_want_name(signature, i, error))
            return false;
        char *name = g_ascii_strdown(signature->constants[i]->bytes, signature->constants[i]->length);
        g_ptr_array_add(names, name);
        g_ptr_array_add(types, (void *)signature->args[i + 1]);
        if (!*name || strpbrk(name, ":,<>()")) /* it would change the meaning of the type's name */
            return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "'%s' cannot name a field of a struct", name);
    }
    signature->result = skep_type_nested(SKEP_TYPE_STRUCT, types->len, (const SkepType *const *)types->pdata,
                                         (const char *const *)names->pdata);
    return true;
}

/* With or without a name before each value. */
static const SkepVector *run_struct(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    SkepVector *result = skep_struct_new(call->arena, call->n_rows, call->result_type->n_children);
    uint32_t step = call->n_args / result->n_children;
    for (uint32_t i = 0; i < result->n_children; i++)
        result->children[i] = skep_vector_flatten(call->arena, call->args[i * step + step - 1]);
    return result;
}

static bool resolve_create_union(SkepSignature *signature, GError **error) {
    if (signature->n_args - 1 > INT8_MAX)
        return skep_fail(error, SKEP_ERROR_ARGUMENT_COUNT, "A union has at most %d alternatives", INT8_MAX);
    signature->result = skep_type_nested(SKEP_TYPE_UNION, signature->n_args - 1, signature->args + 1, NULL);
    return skep_type_is_integral(signature->args[0]) || skep_wrong_argument(signature, 0, "int", error);
}

static const SkepVector *run_create_union(const SkepCall *call, GError **error) {
    SkepArena *arena = call->arena;
    const SkepVector *tags = skep_vector_flatten(arena, call->args[0]);
    uint32_t n_alternatives = call->n_args - 1;
    int64_t min, max;
    if (skep_vector_range(tags, &min, &max) && (min < 0 || max >= n_alternatives)) {
        skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS,
                       "create_union has no alternative number %" G_GINT64_FORMAT, min < 0 ? min : max);
        return NULL;
    }
    SkepVector *result = skep_struct_new(arena, call->n_rows, n_alternatives + 1);
    for (uint32_t i = 0; i < n_alternatives; i++)
        result->children[i] = skep_vector_mask(arena, call->args[i + 1], skep_between(arena, tags, i, i));
    result->children[n_alternatives] = skep_vector_narrow(arena, tags);
    result->valid = tags->valid;
    return result;
}

/* Each union within it becomes a struct of its alternatives. */
static const SkepType *without_unions(const SkepType *type) {
    if (!skep_type_is_nested(type))
        return type;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    g_autoptr(GPtrArray) tags = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < type->n_children; i++) {
        g_ptr_array_add(children, (void *)without_unions(type->children[i]));
        g_ptr_array_add(tags, g_strdup_printf("tag_%u", i));
    }
    bool is_union = type->kind == SKEP_TYPE_UNION;
    return skep_type_nested(is_union ? SKEP_TYPE_STRUCT : type->kind, type->n_children,
                            (const SkepType *const *)children->pdata,
                            is_union ? (const char *const *)tags->pdata : type->child_names);
}

static bool resolve_extract_union(SkepSignature *signature, GError **error) {
    if (signature->n_args == 2) {
        const SkepType *type = signature->args[0];
        const SkepValue *tag = signature->constants[1];
        if (type->kind != SKEP_TYPE_UNION)
            return skep_wrong_argument(signature, 0, "a union", error);
        if (!tag || tag->is_null || !skep_type_is_integral(signature->args[1]) || tag->integer < 0 ||
            tag->integer >= type->n_children)
            return skep_wrong_argument(signature, 1, "a constant tag of the union", error);
        signature->result = type->children[tag->integer];
        return true;
    }
    signature->result = without_unions(signature->args[0]);
    return signature->result != signature->args[0] ||
           skep_wrong_argument(signature, 0, "or contain a union", error);
}

/* The alternatives that a row does not hold are NULL already. */
static const SkepVector *drop_tags(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    if (!skep_type_is_nested(type))
        return vector;
    SkepVector *result = skep_vector_alias(arena, vector);
    result->n_children = type->n_children;
    result->children = skep_arena_new0(arena, const SkepVector *, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++)
        result->children[i] = drop_tags(arena, vector->children[i], type->children[i]);
    return result;
}

static const SkepVector *run_extract_union(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    if (call->n_args == 2)
        return skep_field_of(call->arena, call->args[0],
                             (uint32_t)skep_vector_value(call->args[1], 0).integer);
    return drop_tags(call->arena, call->args[0], call->arg_types[0]);
}

/* Access */

uint32_t skep_find_field(const SkepType *type, const SkepValue *name, GError **error) {
    for (uint32_t i = 0; i < type->n_children; i++) {
        const char *field = type->child_names[i];
        if (strlen(field) == name->length && g_ascii_strncasecmp(field, name->bytes, name->length) == 0)
            return i;
    }
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepHint hint = {.wanted = skep_arena_strndup(arena, name->bytes, name->length)};
    for (uint32_t i = 0; i < type->n_children; i++)
        skep_hint_consider(&hint, type->child_names[i]);
    skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "There is no field '%s' in %s%s", hint.wanted,
                   type->name, skep_hint_text(arena, &hint));
    return SKEP_NO_FIELD;
}

static const SkepType *struct_of(const SkepType *type) {
    return type->kind == SKEP_TYPE_ARRAY ? type->children[0] : type;
}

static bool resolve_dot(SkepSignature *signature, GError **error) {
    enum { ERROR_INVALID_DOT = 10042 };
    const SkepType *type = struct_of(signature->args[0]);
    if (type->kind != SKEP_TYPE_STRUCT)
        return skep_fail(error, ERROR_INVALID_DOT, "Only a struct or an array of structs has fields, not %s",
                         signature->args[0]->name);
    uint32_t field = skep_want_name(signature, 1, error)
                         ? skep_find_field(type, signature->constants[1], error)
                         : SKEP_NO_FIELD;
    if (field == SKEP_NO_FIELD)
        return false;
    signature->result =
        type == signature->args[0] ? type->children[field] : skep_array_type(type->children[field]);
    return true;
}

const SkepVector *skep_field_of(SkepArena *arena, const SkepVector *structs, uint32_t field) {
    return skep_vector_mask(arena, structs->children[field], structs->valid);
}

static const SkepVector *run_dot(const SkepCall *call, GError **error) {
    const SkepVector *input = call->args[0];
    SkepValue name = skep_vector_value(call->args[1], 0);
    uint32_t field = skep_find_field(struct_of(call->arg_types[0]), &name, error);
    if (field == SKEP_NO_FIELD)
        return NULL;
    if (input->phys == SKEP_PHYS_STRUCT)
        return skep_field_of(call->arena, input, field);
    return skep_list_new(call->arena, input->n_rows, input->data, input->valid,
                         skep_field_of(call->arena, input->children[0], field), NULL);
}

static bool resolve_index(SkepSignature *signature, GError **error) {
    enum { ERROR_MAP_INDEX = 10032, ERROR_NOT_INDEXED = 10033 };
    const SkepType *type = signature->args[0], *index = signature->args[1];
    if (type->kind != SKEP_TYPE_ARRAY && type->kind != SKEP_TYPE_MAP)
        return skep_fail(error, ERROR_NOT_INDEXED, "Only an array or a map can be indexed, not %s",
                         type->name);
    signature->result = type->children[type->n_children - 1];
    if (type->kind == SKEP_TYPE_ARRAY)
        return skep_cast_is_implicit(index, skep_type(SKEP_TYPE_INT)) ||
               skep_fail(error, SKEP_ERROR_SEMANTIC, "The index of an array must be an int, not %s",
                         index->name);
    if (!skep_cast_is_implicit(index, type->children[0]))
        return skep_fail(error, ERROR_MAP_INDEX, "The keys of the map are %s, not %s",
                         type->children[0]->name, index->name);
    signature->args[1] = type->children[0];
    return true;
}

uint64_t *skep_match_elements(SkepArena *arena, const SkepVector *list, const SkepVector *values) {
    const SkepVector *elements = skep_vector_flatten(arena, list->children[0]);
    SkepSelection owners = {values->shape == SKEP_SHAPE_CONSTANT ? NULL : skep_list_owners(arena, list),
                            elements->n_rows, NULL};
    values = skep_vector_take(arena, values, &owners);
    uint64_t *equal = skep_compare(arena, SKEP_COMPARE_EQ, elements, values);
    const uint64_t *valid =
        skep_bits_and(arena, elements->valid, skep_vector_validity(arena, values), elements->n_rows);
    for (size_t word = 0; valid && word < skep_bits_words(elements->n_rows); word++)
        equal[word] &= valid[word];
    return equal;
}

uint32_t *skep_find_elements(SkepArena *arena, const SkepVector *list, const SkepVector *values) {
    const uint64_t *equal = skep_match_elements(arena, list, values);
    const SkepSpan *spans = list->data;
    uint32_t *places = skep_arena_array(arena, uint32_t, list->n_rows);
    for (uint32_t row = 0; row < list->n_rows; row++) {
        uint32_t at = spans[row].start, end = at + spans[row].length;
        while (at < end && !(equal[at / 64] >> at % 64))
            at = (at | 63) + 1;
        at += at < end ? (uint32_t)__builtin_ctzll(equal[at / 64] >> at % 64) : 0;
        places[row] = at < end ? at - spans[row].start + 1 : 0;
    }
    return places;
}

const SkepVector *skep_pick_elements(const SkepCall *call, const SkepVector *list, uint32_t *places) {
    const SkepVector *elements = list->children[list->n_children - 1];
    if (elements->n_rows == 0)
        return skep_vector_nulls(call->arena, call->result_type, call->n_rows);
    const SkepSpan *spans = list->data;
    int8_t *is_found = skep_arena_array(call->arena, int8_t, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        is_found[row] = (int8_t)(places[row] - 1 < spans[row].length);
        places[row] = is_found[row] ? spans[row].start + places[row] - 1 : 0;
    }
    uint64_t *found = skep_bits_new(call->arena, call->n_rows, false);
    skep_bits_from_bytes(found, is_found, call->n_rows);
    const SkepVector *picked =
        skep_vector_take(call->arena, elements, &(SkepSelection){places, call->n_rows, NULL});
    return skep_bits_count(found, call->n_rows) == call->n_rows
               ? picked
               : skep_vector_mask(call->arena, picked, found);
}

static const SkepVector *run_index(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = call->args[0], *index = call->args[1];
    if (list->n_children == 2) {
        list = skep_vector_pack_list(call->arena, list);
        return skep_pick_elements(call, list, skep_find_elements(call->arena, list, index));
    }
    uint32_t *places = skep_arena_array(call->arena, uint32_t, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++)
        places[row] = (uint32_t)skep_load(index->data, index->phys, row * skep_stride(index)) + 1;
    return skep_pick_elements(call, list, places);
}

static bool resolve_size(SkepSignature *signature, GError **error) {
    signature->result = skep_type(SKEP_TYPE_INT);
    return signature->args[0]->phys == SKEP_PHYS_LIST || signature->args[0]->kind == SKEP_TYPE_VOID ||
           skep_wrong_argument(signature, 0, "an array or a map", error);
}

static const SkepVector *run_size(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = call->args[0];
    SkepVector *sizes = skep_vector_new(call->arena, SKEP_PHYS_I32, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        bool is_null = list->phys != SKEP_PHYS_LIST || skep_vector_is_null(list, row);
        ((int32_t *)sizes->data)[row] = is_null ? -1 : (int32_t)((const SkepSpan *)list->data)[row].length;
    }
    return skep_vector_narrow(call->arena, sizes);
}

static bool resolve_map_side(SkepSignature *signature, GError **error) {
    if (!skep_want_nested(signature, 0, SKEP_TYPE_MAP, error))
        return false;
    signature->result =
        skep_array_type(signature->args[0]->children[strcmp(signature->name, "map_values") == 0]);
    return true;
}

static const SkepVector *map_side(const SkepCall *call, uint32_t side) {
    const SkepVector *map = skep_vector_pack_list(call->arena, call->args[0]);
    return skep_list_new(call->arena, call->n_rows, map->data, NULL, map->children[side], NULL);
}

static const SkepVector *run_map_keys(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return map_side(call, 0);
}

static const SkepVector *run_map_values(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return map_side(call, 1);
}

// clang-format off
const SkepFunction skep_nested_functions[] = {
    {.name = "array", .max_args = UINT32_MAX, .resolve = resolve_array, .run = run_list,
     .usage = "array([any value, ...]) -> array",
     .summary = "An array of the values.", .example = "array(1, 2)", .result = "[1,2]"},
    {.name = "map", .max_args = UINT32_MAX, .resolve = resolve_map, .run = run_list,
     .usage = "map([any key, any value, ...]) -> map",
     .summary = "A map of the pairs. A repeated key has its last value.",
     .example = "map('a', 1, 'b', 2)", .result = "{\"a\":1,\"b\":2}"},
    {.name = "struct", .resolve = resolve_struct, .run = run_struct, .usage = "struct(any value, ...) -> struct",
     .summary = "A struct with the fields col1, col2 and so on.",
     .example = "struct(1, 'a')", .result = "{\"col1\":1,\"col2\":\"a\"}"},
    {.name = "named_struct", .resolve = resolve_named_struct, .run = run_struct,
     .usage = "named_struct(string name, any value, ...) -> struct",
     .summary = "A struct with the given fields.", .example = "named_struct('x', 1)", .result = "{\"x\":1}"},
    {.name = "create_union", .flags = SKEP_FN_MAY_FAIL, .resolve = resolve_create_union, .run = run_create_union,
     .usage = "create_union(int tag, any value, ...) -> uniontype",
     .summary = "A union that holds the value numbered tag, from 0.",
     .example = "create_union(1, 'a', 2)", .result = "{1:2}"},
    {.name = "extract_union", .resolve = resolve_extract_union, .run = run_extract_union,
     .usage = "extract_union(any value[, int tag]) -> any",
     .summary = "Turns each union in the value into a struct of tag_0, tag_1 and so on; or gives one tag's value.",
     .example = "extract_union(create_union(1, 'a', 2)).tag_1", .result = "2"},
    {.name = ".", .resolve = resolve_dot, .run = run_dot, .usage = ".(struct value, string name) -> any",
     .summary = "A field of a struct, or of each struct in an array.",
     .example = "named_struct('x', 1).x", .result = "1"},
    {.name = "index", .flags = SKEP_STRICT, .resolve = resolve_index, .run = run_index,
     .usage = "index(any collection, any index) -> any",
     .summary = "An array's element, counted from 0, or a map's value; NULL if there is none.",
     .example = "array('a', 'b')[1]", .result = "b"},
    {.name = "size", .resolve = resolve_size, .run = run_size, .usage = "size(any collection) -> int",
     .summary = "The number of elements of an array or a map; -1 for NULL.",
     .example = "size(array(5, 6))", .result = "2"},
    {.name = "map_keys", .resolve = resolve_map_side, .run = run_map_keys, .usage = "map_keys(map pairs) -> array",
     .summary = "The keys of a map; none for NULL.", .example = "map_keys(map(1, 'a'))", .result = "[1]"},
    {.name = "map_values", .resolve = resolve_map_side, .run = run_map_values,
     .usage = "map_values(map pairs) -> array",
     .summary = "The values of a map; none for NULL.", .example = "map_values(map('a', 1))", .result = "[1]"},
    {0}};
// clang-format on
