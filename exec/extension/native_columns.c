#include "exec/extension/native_columns.h"

#include "common/cast.h"
#include "common/datetime.h"
#include "common/decimal.h"
#include "common/list.h"

#define MAX_NARROW_PRECISION 18
#define MAX_ELEMENTS (1U << 27)
#define MAX_TEXT_BYTES ((size_t)256 << 20)
#define MAX_BATCH_TEXT_BYTES ((size_t)2 << 30)
#define MAX_DAYS 36500000 /* on either side of 1970, which is well within the calendar's reach */

/* What lies before the children of a result's column. */
typedef struct {
    const SkepType *type;
    uint32_t capacity; /* of each child */
    SkepUdfColumn children[];
} Family;

static Family *family_of(const SkepUdfColumn *column) {
    return (Family *)((char *)column->children - offsetof(Family, children));
}

bool skep_column_holds(const SkepType *type) {
    for (uint32_t i = 0; i < type->n_children; i++)
        if (!skep_column_holds(type->children[i]))
            return false;
    return type->kind <= SKEP_TYPE_TIMESTAMP || (skep_type_is_nested(type) && type->kind != SKEP_TYPE_UNION);
}

static SkepPhys integer_width(const SkepType *type) {
    if (type->kind == SKEP_TYPE_DECIMAL)
        return type->precision > MAX_NARROW_PRECISION ? SKEP_PHYS_I128 : SKEP_PHYS_I64;
    return type->phys;
}

/* Texts, times and lists happen to be as wide as skep's own. */
static size_t value_size(const SkepType *type) {
    return type->kind == SKEP_TYPE_FLOAT ? sizeof(float) : skep_phys_size(integer_width(type));
}
G_STATIC_ASSERT(sizeof(SkepUdfText) == sizeof(SkepString) && sizeof(SkepUdfTime) == sizeof(SkepInt128) &&
                sizeof(SkepUdfList) == sizeof(SkepSpan));

static void *zeros(SkepArena *arena, size_t n_bytes) {
    return memset(skep_arena_buffer(arena, n_bytes), 0, n_bytes);
}

/* Arguments */

static void *values_of(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    size_t n = vector->n_rows;
    if (type->kind == SKEP_TYPE_FLOAT) {
        float *values = skep_arena_array(arena, float, n);
        for (size_t i = 0; i < n; i++)
            values[i] = (float)((const double *)vector->data)[i];
        return values;
    }
    if (type->phys == SKEP_PHYS_STRING) {
        const SkepString *strings = vector->data;
        SkepUdfText *values = skep_arena_array(arena, SkepUdfText, n);
        for (size_t i = 0; i < n; i++)
            values[i] = (SkepUdfText){skep_string_bytes(&strings[i]), strings[i].length};
        return values;
    }
    if (type->kind == SKEP_TYPE_TIMESTAMP) {
        SkepUdfTime *values = skep_arena_array(arena, SkepUdfTime, n);
        for (size_t i = 0; i < n; i++) {
            SkepInt128 nanos =
                skep_vector_is_null(vector, i) ? 0 : skep_load_wide(vector->data, vector->phys, i);
            int64_t seconds = skep_timestamp_seconds(nanos);
            values[i] =
                (SkepUdfTime){seconds, (int64_t)(nanos - (SkepInt128)seconds * SKEP_NANOS_PER_SECOND)};
        }
        return values;
    }
    return skep_phys_is_integer(type->phys) ? skep_vector_resize(arena, vector, integer_width(type))->data
                                            : vector->data;
}

SkepUdfColumn skep_column_from_vector(SkepArena *arena, const SkepVector *vector, const SkepType *type) {
    vector = skep_vector_pack_list(arena, vector); /* or each batch would convert all of a table's elements */
    SkepUdfColumn column = {.type = type->name,
                            .values = values_of(arena, vector, type),
                            .is_null = zeros(arena, vector->n_rows),
                            .children = skep_arena_new0(arena, SkepUdfColumn, type->n_children),
                            .n_children = type->n_children};
    if (vector->valid)
        skep_bits_to_bytes((int8_t *)column.is_null, skep_bits_not(arena, vector->valid, vector->n_rows),
                           vector->n_rows);
    for (uint32_t i = 0; i < type->n_children; i++)
        column.children[i] = skep_column_from_vector(arena, skep_vector_flatten(arena, vector->children[i]),
                                                     type->children[i]);
    return column;
}

/* Results */

SkepUdfColumn skep_column_new(SkepArena *arena, const SkepType *type, uint32_t n_rows) {
    Family *family = skep_arena_alloc(arena, sizeof(Family) + type->n_children * sizeof(SkepUdfColumn));
    family->type = type;
    family->capacity = type->phys == SKEP_PHYS_LIST ? 0 : n_rows;
    for (uint32_t i = 0; i < type->n_children; i++)
        family->children[i] = skep_column_new(arena, type->children[i], family->capacity);
    return (SkepUdfColumn){.type = type->name,
                           .values = zeros(arena, n_rows * value_size(type)),
                           .is_null = zeros(arena, n_rows),
                           .children = family->children,
                           .n_children = type->n_children};
}

static void grow_children(SkepArena *arena, Family *family, uint32_t capacity) {
    for (uint32_t i = 0; i < family->type->n_children; i++) {
        SkepUdfColumn *child = &family->children[i];
        const SkepType *type = family->type->children[i];
        size_t size = value_size(type);
        child->values = memcpy(zeros(arena, capacity * size), child->values, family->capacity * size);
        child->is_null = memcpy(zeros(arena, capacity), child->is_null, family->capacity);
        if (type->kind == SKEP_TYPE_STRUCT)
            grow_children(arena, family_of(child), capacity);
    }
    family->capacity = capacity;
}

bool skep_column_reserve(SkepArena *arena, SkepUdfColumn *list, size_t n_elements, GError **error) {
    if (!g_str_has_prefix(list->type, "array") && !g_str_has_prefix(list->type, "map"))
        return skep_fail(error, SKEP_ERROR_DATA, "it reserved elements in a column of type %s", list->type);
    if (n_elements > MAX_ELEMENTS)
        return skep_fail(error, SKEP_ERROR_LIMIT, "it may make at most %u elements for one batch",
                         MAX_ELEMENTS);
    Family *family = family_of(list);
    if (n_elements > family->capacity)
        grow_children(arena, family, MAX(n_elements, MIN(2 * family->capacity, MAX_ELEMENTS)));
    return true;
}

static const uint64_t *bits_of_zeros(SkepArena *arena, const uint8_t *bytes, size_t n) {
    int8_t *is_zero = skep_arena_array(arena, int8_t, n);
    for (size_t i = 0; i < n; i++)
        is_zero[i] = (int8_t)(bytes[i] == 0);
    uint64_t *bits = skep_bits_new(arena, n, false);
    skep_bits_from_bytes(bits, is_zero, n);
    return bits;
}

static const uint64_t *validity_of(SkepArena *arena, const SkepUdfColumn *column, size_t n_rows) {
    uint8_t any = 0;
    for (size_t i = 0; i < n_rows; i++)
        any |= column->is_null[i];
    return any ? bits_of_zeros(arena, column->is_null, n_rows) : NULL;
}

static bool take_texts(SkepArena *arena, const SkepUdfColumn *column, SkepVector *out, GError **error) {
    const SkepUdfText *texts = column->values;
    size_t n_bytes = 0, longest = 0;
    for (uint32_t i = 0; i < out->n_rows; i++) {
        size_t length = column->is_null[i] ? 0 : texts[i].length;
        n_bytes += length;
        longest = MAX(longest, length);
    }
    if (longest > MAX_TEXT_BYTES || n_bytes > MAX_BATCH_TEXT_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "it may make strings of at most %zu MiB each, and %zu MiB for one batch",
                         MAX_TEXT_BYTES >> 20, MAX_BATCH_TEXT_BYTES >> 20);
    char *bytes = skep_arena_buffer(arena, n_bytes);
    SkepString *strings = out->data = skep_arena_array(arena, SkepString, out->n_rows);
    for (uint32_t i = 0; i < out->n_rows; i++) {
        size_t length = column->is_null[i] ? 0 : texts[i].length;
        if (length)
            memcpy(bytes, texts[i].bytes, length);
        strings[i] = skep_string(bytes, length);
        bytes += length;
    }
    return true;
}

static bool take_lists(SkepArena *arena, const SkepUdfColumn *column, SkepVector *out, uint32_t *n_elements,
                       GError **error) {
    const SkepUdfList *lists = column->values;
    SkepSpan *spans = out->data = skep_arena_array(arena, SkepSpan, out->n_rows);
    *n_elements = 0;
    for (uint32_t i = 0; i < out->n_rows; i++) {
        spans[i] = column->is_null[i] ? (SkepSpan){0} : (SkepSpan){lists[i].start, lists[i].length};
        if ((uint64_t)spans[i].start + spans[i].length > family_of(column)->capacity)
            return skep_fail(error, SKEP_ERROR_DATA, "it gave a list beyond the elements that it reserved");
        *n_elements = MAX(*n_elements, spans[i].start + spans[i].length);
    }
    return true;
}

static bool fail_range(const SkepType *type, GError **error) {
    return skep_fail(error, SKEP_ERROR_DATA, "it gave a value that is no %s", type->name);
}

static bool take_times(SkepArena *arena, const SkepUdfColumn *column, SkepVector *out, GError **error) {
    const int64_t max_seconds = MAX_DAYS * SKEP_SECONDS_PER_DAY;
    SkepInt128 *nanos = out->data = skep_arena_array(arena, SkepInt128, out->n_rows);
    for (uint32_t i = 0; i < out->n_rows; i++) {
        SkepUdfTime time = column->is_null[i] ? (SkepUdfTime){0} : ((const SkepUdfTime *)column->values)[i];
        if (time.seconds > max_seconds || time.seconds < -max_seconds || time.nanos < 0 ||
            time.nanos >= SKEP_NANOS_PER_SECOND)
            return fail_range(skep_type(SKEP_TYPE_TIMESTAMP), error);
        nanos[i] = (SkepInt128)time.seconds * SKEP_NANOS_PER_SECOND + time.nanos;
    }
    return true;
}

static bool check_range(const SkepVector *vector, const SkepType *type, SkepInt128 most, GError **error) {
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        SkepInt128 value = skep_load_wide(vector->data, vector->phys, i);
        if ((value > most || value < -most) && !skep_vector_is_null(vector, i))
            return fail_range(type, error);
    }
    return true;
}

static const SkepVector *nested_to_vector(SkepArena *arena, const SkepUdfColumn *column, const SkepType *type,
                                          SkepVector *out, const SkepEnvironment *environment,
                                          GError **error) {
    uint32_t n_inner = out->n_rows;
    if (type->phys == SKEP_PHYS_LIST && !take_lists(arena, column, out, &n_inner, error))
        return NULL;
    out->n_children = type->n_children;
    out->children = skep_arena_new0(arena, const SkepVector *, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++) {
        const SkepVector *child = skep_column_to_vector(arena, &column->children[i], type->children[i],
                                                        n_inner, environment, error);
        if (!child)
            return NULL;
        out->children[i] = type->phys == SKEP_PHYS_LIST ? child : skep_vector_mask(arena, child, out->valid);
    }
    return type->kind == SKEP_TYPE_MAP ? skep_list_distinct(arena, out, true) : out;
}

const SkepVector *skep_column_to_vector(SkepArena *arena, const SkepUdfColumn *column, const SkepType *type,
                                        uint32_t n_rows, const SkepEnvironment *environment, GError **error) {
    SkepVector *out = skep_vector_wrap(arena, integer_width(type), n_rows, column->values);
    out->valid = validity_of(arena, column, n_rows);
    bool ok = true;
    switch (type->kind) {
    case SKEP_TYPE_VOID:
        return skep_vector_flatten(arena, skep_vector_nulls(arena, type, n_rows));
    case SKEP_TYPE_BOOLEAN:
        return skep_vector_from_bits(
            arena, skep_bits_not(arena, bits_of_zeros(arena, column->values, n_rows), n_rows), out->valid,
            n_rows);
    case SKEP_TYPE_FLOAT:
        out->data = skep_arena_array(arena, double, n_rows);
        for (uint32_t i = 0; i < n_rows; i++)
            ((double *)out->data)[i] = ((const float *)column->values)[i];
        break;
    case SKEP_TYPE_DECIMAL:
        ok = check_range(out, type, skep_powers_of_ten[type->precision] - 1, error);
        break;
    case SKEP_TYPE_DATE:
        ok = check_range(out, type, MAX_DAYS, error);
        break;
    case SKEP_TYPE_TIMESTAMP:
        ok = take_times(arena, column, out, error);
        break;
    case SKEP_TYPE_STRING:
    case SKEP_TYPE_BINARY:
        return take_texts(arena, column, out, error) ? out : NULL;
    case SKEP_TYPE_VARCHAR:
    case SKEP_TYPE_CHAR:
        return take_texts(arena, column, out, error)
                   ? skep_cast(arena, out, skep_type(SKEP_TYPE_STRING), type, environment, error)
                   : NULL;
    default:
        if (skep_type_is_nested(type))
            return nested_to_vector(arena, column, type, out, environment, error);
    }
    return ok ? skep_vector_narrow(arena, out) : NULL;
}
