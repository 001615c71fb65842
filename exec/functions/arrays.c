/* Functions on arrays. Most decide which elements to keep, or in what order, and then take them all at once.
 */
#include "common/batch.h"
#include "common/compare.h"
#include "exec/functions/nested.h"

#include <stdlib.h>

static const SkepVector *packed_input(const SkepCall *call) {
    return skep_vector_pack_list(call->arena, call->args[0]);
}

static bool resolve_same(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    return skep_want_nested(signature, 0, SKEP_TYPE_ARRAY, error);
}

/* An array and a value, which meet on one type of element. */
static bool resolve_with_value(SkepSignature *signature, GError **error) {
    if (!resolve_same(signature, error))
        return false;
    const SkepType *element = signature->args[0]->children[0],
                   *common = skep_common_type_for_union(element, signature->args[1]);
    if (!common)
        return skep_wrong_argument(signature, 1, element->name, error);
    signature->result = signature->args[0] = skep_array_type(common);
    signature->args[1] = common;
    return true;
}

static bool resolve_search(SkepSignature *signature, GError **error) {
    if (!resolve_with_value(signature, error))
        return false;
    signature->result =
        skep_type(strcmp(signature->name, "array_contains") == 0 ? SKEP_TYPE_BOOLEAN : SKEP_TYPE_INT);
    return true;
}

static const SkepVector *run_search(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    uint32_t *places = skep_find_elements(call->arena, packed_input(call), call->args[1]);
    for (uint32_t row = 0; call->result_type->kind == SKEP_TYPE_BOOLEAN && row < call->n_rows; row++)
        places[row] = places[row] > 0;
    return skep_vector_narrow(call->arena,
                              skep_vector_wrap(call->arena, SKEP_PHYS_I32, call->n_rows, places));
}

static const SkepVector *run_remove(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = packed_input(call);
    const uint64_t *equal = skep_match_elements(call->arena, list, call->args[1]);
    return skep_list_keep(call->arena, list, skep_bits_not(call->arena, equal, list->children[0]->n_rows));
}

static const SkepVector *run_compact(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = packed_input(call), *elements = list->children[0];
    return skep_list_keep(
        call->arena, list,
        skep_bits_copy(call->arena, skep_vector_validity(call->arena, elements), elements->n_rows));
}

static const SkepVector *run_distinct(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return skep_list_distinct(call->arena, packed_input(call), false);
}

/* Two arrays */

static bool resolve_pair(SkepSignature *signature, GError **error) {
    return skep_want_nested(signature, 0, SKEP_TYPE_ARRAY, error) &&
           skep_want_nested(signature, 1, SKEP_TYPE_ARRAY, error) &&
           (signature->result = skep_unify_arguments(signature, 0, 1, skep_common_type_for_union, error));
}

/* Each row's elements of `a`, then of `b`; packed, and NULL where `a` is. */
static const SkepVector *chain(SkepArena *arena, const SkepVector *a, const SkepVector *b) {
    const SkepVector *halves =
        skep_vector_pack_list(arena, skep_vector_interleave(arena, (const SkepVector *[]){a, b}, 2));
    const SkepSpan *half = halves->data;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, a->n_rows);
    for (uint32_t row = 0; row < a->n_rows; row++, half += 2)
        spans[row] = (SkepSpan){half[0].start, half[0].length + half[1].length};
    return skep_list_new(arena, a->n_rows, spans, a->valid, halves->children[0], NULL);
}

static const SkepVector *run_append(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++)
        spans[row] = (SkepSpan){row, 1};
    return chain(call->arena, call->args[0],
                 skep_list_new(call->arena, call->n_rows, spans, NULL, call->args[1], NULL));
}

static const SkepVector *run_union(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return skep_list_distinct(call->arena, chain(call->arena, call->args[0], call->args[1]), false);
}

/* The distinct elements of the first array that are, or are not, in the second. */
static const SkepVector *sift(const SkepCall *call, bool keeps_shared) {
    const SkepVector *first = packed_input(call), *both = chain(call->arena, first, call->args[1]);
    const uint32_t *firsts = skep_list_firsts(call->arena, both);
    const SkepSpan *spans = both->data;
    uint64_t *shared = skep_bits_new(call->arena, both->children[0]->n_rows, false);
    uint64_t *kept = skep_bits_new(call->arena, both->children[0]->n_rows, false);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        uint32_t middle = spans[row].start + ((const SkepSpan *)first->data)[row].length;
        for (uint32_t i = middle; i < spans[row].start + spans[row].length; i++)
            skep_bit_set(shared, firsts[i]);
        for (uint32_t i = spans[row].start; i < middle; i++) {
            if (firsts[i] == i && skep_bit_get(shared, i) == keeps_shared)
                skep_bit_set(kept, i);
        }
    }
    return skep_list_keep(call->arena, both, kept);
}

static const SkepVector *run_except(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return sift(call, false);
}

static const SkepVector *run_intersect(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return sift(call, true);
}

/* Order */

static bool resolve_extreme(SkepSignature *signature, GError **error) {
    if (!resolve_same(signature, error))
        return false;
    signature->result = signature->args[0]->children[0];
    return true;
}

static const SkepVector *extreme(const SkepCall *call, int sign) {
    const SkepVector *list = packed_input(call), *elements = list->children[0];
    const SkepSpan *spans = list->data;
    uint32_t *places = skep_arena_array(call->arena, uint32_t, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        uint32_t start = spans[row].start, best = 0;
        for (uint32_t i = 0; i < spans[row].length; i++) {
            if (!skep_vector_is_null(elements, start + i) &&
                (best == 0 || sign * skep_row_order(elements, start + i, elements, start + best - 1) > 0))
                best = i + 1;
        }
        places[row] = best;
    }
    return skep_pick_elements(call, list, places);
}

static const SkepVector *run_min(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extreme(call, -1);
}

static const SkepVector *run_max(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extreme(call, 1);
}

typedef struct {
    uint32_t n_keys;
    const SkepVector **keys;
    bool is_descending;
} Order;

/* Ties keep their order. */
static int compare_elements(const void *a, const void *b, void *data) {
    const Order *order = data;
    uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    for (uint32_t key = 0; key < order->n_keys; key++) {
        int sign = skep_row_order(order->keys[key], i, order->keys[key], j);
        if (sign != 0)
            return order->is_descending ? -sign : sign;
    }
    return (i > j) - (i < j);
}

static const SkepVector *sort_elements(SkepArena *arena, const SkepVector *list, Order *order) {
    SkepSelection sorted = skep_selection_range(arena, 0, list->children[0]->n_rows);
    uint32_t *rows = (uint32_t *)sorted.rows;
    const SkepSpan *spans = list->data;
    for (uint32_t row = 0; row < list->n_rows; row++)
        qsort_r(rows + spans[row].start, spans[row].length, sizeof *rows, compare_elements, order);
    return skep_list_new(arena, list->n_rows, spans, list->valid,
                         skep_vector_take(arena, list->children[0], &sorted),
                         list->n_children > 1 ? skep_vector_take(arena, list->children[1], &sorted) : NULL);
}

static bool resolve_sort(SkepSignature *signature, GError **error) {
    return resolve_same(signature, error) &&
           (signature->args[0]->children[0]->kind != SKEP_TYPE_UNION ||
            skep_wrong_argument(signature, 0, "an array of values that have an order", error));
}

static const SkepVector *run_sort(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    const SkepVector *list = packed_input(call);
    return sort_elements(call->arena, list, &(Order){1, list->children, false});
}

static const SkepVector *sort_maps(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    if (!skep_type_is_nested(type))
        return vector;
    SkepVector *sorted =
        skep_vector_alias(arena, skep_vector_pack_list(arena, skep_vector_flatten(arena, vector)));
    sorted->children = skep_arena_copy(arena, sorted->children, sorted->n_children * sizeof(void *));
    for (uint32_t i = 0; i < type->n_children; i++)
        sorted->children[i] = sort_maps(arena, sorted->children[i], type->children[i]);
    return type->kind == SKEP_TYPE_MAP ? sort_elements(arena, sorted, &(Order){1, sorted->children, false})
                                       : sorted;
}

static bool resolve_sort_maps(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = signature->args[0];
    return true;
}

static const SkepVector *run_sort_maps(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return sort_maps(call->arena, call->args[0], call->result_type);
}

static bool is_word(const SkepValue *value, const char *word) {
    return value->length == strlen(word) && g_ascii_strncasecmp(value->bytes, word, value->length) == 0;
}

static bool resolve_sort_by(SkepSignature *signature, GError **error) {
    if (!resolve_same(signature, error))
        return false;
    if (signature->args[0]->children[0]->kind != SKEP_TYPE_STRUCT)
        return skep_wrong_argument(signature, 0, "an array of structs", error);
    for (uint32_t i = 1; i < signature->n_args; i++) {
        if (!skep_want_name(signature, i, error))
            return false;
    }
    return true;
}

static const SkepVector *run_sort_by(const SkepCall *call, GError **error) {
    const SkepVector *list = packed_input(call);
    Order order = {.keys = skep_arena_new0(call->arena, const SkepVector *, call->n_args)};
    for (uint32_t i = 1; i < call->n_args; i++) {
        SkepValue name = skep_vector_value(call->args[i], 0);
        if (i > 1 && i + 1 == call->n_args && (is_word(&name, "asc") || is_word(&name, "desc"))) {
            order.is_descending = is_word(&name, "desc");
            break;
        }
        uint32_t field = skep_find_field(call->result_type->children[0], &name, error);
        if (field == SKEP_NO_FIELD)
            return NULL;
        order.keys[order.n_keys++] = skep_field_of(call->arena, list->children[0], field);
    }
    return sort_elements(call->arena, list, &order);
}

/* Slicing and joining */

/* The usage gives the types of all but arrays. */
static bool resolve_rest(SkepSignature *signature, GError **error) {
    if (!resolve_same(signature, error) || !skep_resolve_usage(signature, error))
        return false;
    signature->result = signature->result ? signature->result : signature->args[0];
    return true;
}

static const SkepVector *run_slice(const SkepCall *call, GError **error) {
    const SkepVector *list = call->args[0];
    SkepSpan *spans = skep_arena_array(call->arena, SkepSpan, call->n_rows);
    for (uint32_t row = 0; row < call->n_rows; row++) {
        spans[row] = (SkepSpan){0, 0};
        if (call->valid && !skep_bit_get(call->valid, row))
            continue;
        SkepSpan whole = ((const SkepSpan *)list->data)[row];
        SkepInt128 start = skep_vector_value(call->args[1], row).integer,
                   length = skep_vector_value(call->args[2], row).integer;
        if (start < 0 || length < 0) {
            skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS,
                           "The start and length of array_slice cannot be negative");
            return NULL;
        }
        if (start + length <= whole.length)
            spans[row] = (SkepSpan){whole.start + (uint32_t)start, (uint32_t)length};
    }
    return skep_list_new(call->arena, call->n_rows, spans, NULL, list->children[0], NULL);
}

/* The arguments are a list's span, as one number; the separator; and the text of a NULL. The state is the
 * elements. */
static bool join_row(SkepRow *row) {
    const SkepVector *strings = *row->call->state;
    const SkepValue *separator = &row->args[1];
    SkepSpan span;
    memcpy(&span, &row->args[0].integer, sizeof span);
    bool is_first = true;
    for (uint32_t i = span.start; i < span.start + span.length; i++) {
        SkepValue part = skep_vector_is_null(strings, i) ? row->args[2] : skep_vector_value(strings, i);
        if (part.is_null)
            continue;
        if (!is_first)
            g_string_append_len(row->text, separator->bytes, separator->length);
        g_string_append_len(row->text, part.bytes, part.length);
        is_first = false;
        if (!skep_check_length(row, row->text->len))
            return false;
    }
    return skep_return_text(row);
}

const SkepVector *skep_join_strings(const SkepCall *call, const SkepVector *list, const SkepVector *separator,
                                    const SkepVector *null_text, GError **error) {
    SkepCall inner = *call;
    void *strings = (void *)list->children[0];
    inner.state = &strings;
    inner.n_args = 3;
    inner.args = (const SkepVector *[]){
        skep_vector_wrap(call->arena, SKEP_PHYS_I64, call->n_rows, list->data), separator, null_text};
    inner.valid =
        skep_bits_and(call->arena, list->valid, skep_vector_validity(call->arena, separator), call->n_rows);
    return skep_map_rows(&inner, join_row, error);
}

static const SkepVector *run_join(const SkepCall *call, GError **error) {
    SkepArena *arena = call->arena;
    const SkepVector *list = packed_input(call);
    const SkepSpan *spans = list->data;
    uint64_t *has_elements = skep_bits_new(arena, call->n_rows, false);
    for (uint32_t row = 0; row < call->n_rows; row++)
        has_elements[row / 64] |= (uint64_t)(spans[row].length > 0) << row % 64;
    const SkepVector *strings =
        skep_format_plainly(arena, list->children[0], call->arg_types[0]->children[0], call->environment);
    return skep_join_strings(
        call, skep_list_new(arena, call->n_rows, spans, has_elements, strings, NULL), call->args[1],
        call->n_args > 2 ? call->args[2] : skep_vector_nulls(arena, call->result_type, call->n_rows), error);
}

// clang-format off
const SkepFunction skep_array_functions[] = {
    {.name = "array_contains", .resolve = resolve_search, .run = run_search,
     .usage = "array_contains(array elements, any value) -> boolean",
     .summary = "Whether an element equals the value. Never NULL.",
     .example = "array_contains(array(1, 2), 2)", .result = "true"},
    {.name = "array_position", .flags = SKEP_STRICT, .resolve = resolve_search, .run = run_search,
     .usage = "array_position(array elements, any value) -> int",
     .summary = "The place of the first equal element, from 1; 0 if there is none.",
     .example = "array_position(array(5, 6), 6)", .result = "2"},
    {.name = "array_remove", .flags = SKEP_STRICT, .resolve = resolve_with_value, .run = run_remove,
     .usage = "array_remove(array elements, any value) -> array",
     .summary = "The elements that do not equal the value.",
     .example = "array_remove(array(1, 2, 1), 1)", .result = "[2]"},
    {.name = "array_append", .resolve = resolve_with_value, .run = run_append,
     .usage = "array_append(array elements, any value) -> array",
     .summary = "The elements and then the value.", .example = "array_append(array(1), 2)", .result = "[1,2]"},
    {.name = "array_compact", .resolve = resolve_same, .run = run_compact,
     .usage = "array_compact(array elements) -> array",
     .summary = "The elements that are not NULL.", .example = "array_compact(array(1, NULL))", .result = "[1]"},
    {.name = "array_distinct", .resolve = resolve_same, .run = run_distinct,
     .usage = "array_distinct(array elements) -> array",
     .summary = "The elements without repeats.", .example = "array_distinct(array(2, 1, 2))", .result = "[2,1]"},
    {.name = "array_union", .flags = SKEP_STRICT, .resolve = resolve_pair, .run = run_union,
     .usage = "array_union(array first, array second) -> array",
     .summary = "The distinct elements of either array.",
     .example = "array_union(array(1, 2), array(2, 3))", .result = "[1,2,3]"},
    {.name = "array_intersect", .flags = SKEP_STRICT, .resolve = resolve_pair, .run = run_intersect,
     .usage = "array_intersect(array first, array second) -> array",
     .summary = "The distinct elements that are in both arrays.",
     .example = "array_intersect(array(1, 2), array(2, 3))", .result = "[2]"},
    {.name = "array_except", .flags = SKEP_STRICT, .resolve = resolve_pair, .run = run_except,
     .usage = "array_except(array first, array second) -> array",
     .summary = "The distinct elements that are only in the first array.",
     .example = "array_except(array(1, 2), array(2, 3))", .result = "[1]"},
    {.name = "array_min", .resolve = resolve_extreme, .run = run_min, .usage = "array_min(array elements) -> any",
     .summary = "The least element that is not NULL.", .example = "array_min(array(2, NULL, 1))", .result = "1"},
    {.name = "array_max", .resolve = resolve_extreme, .run = run_max, .usage = "array_max(array elements) -> any",
     .summary = "The greatest element.", .example = "array_max(array(2, NULL, 1))", .result = "2"},
    {.name = "sort_array", .resolve = resolve_sort, .run = run_sort, .usage = "sort_array(array elements) -> array",
     .summary = "The elements in ascending order, NULLs first.",
     .example = "sort_array(array(2, NULL, 1))", .result = "[null,1,2]"},
    {.name = "sort_array_by", .resolve = resolve_sort_by, .run = run_sort_by,
     .usage = "sort_array_by(array structs, string field, ...) -> array",
     .summary = "Structs in the order of some fields. The last argument may be 'ASC' or 'DESC'.",
     .example = "sort_array_by(array(struct(1), struct(2)), 'col1', 'DESC').col1", .result = "[2,1]"},
    {.name = "sort_maps", .resolve = resolve_sort_maps, .run = run_sort_maps, .usage = "sort_maps(any x) -> any",
     .summary = "x with the entries of each map in it in the order of their keys, which is how maps are compared.",
     .example = "map_keys(sort_maps(map(2, 'b', 1, 'a')))", .result = "[1,2]"},
    {.name = "array_slice", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_rest, .run = run_slice,
     .usage = "array_slice(array elements, int start, int length) -> array",
     .summary = "So many elements from a place counted from 0; none if the array is too short.",
     .example = "array_slice(array(1, 2, 3), 1, 2)", .result = "[2,3]"},
    {.name = "array_join", .resolve = resolve_rest, .run = run_join,
     .usage = "array_join(array elements, string separator[, string null_text]) -> string",
     .summary = "Joins the elements, leaving out NULLs unless they have a text. NULL for an empty array.",
     .example = "array_join(array(1, NULL, 2), '-')", .result = "1-2"},
    {0}};
// clang-format on
