/* A nested column is cut into the values of its parts, which are then decoded as columns in their turn. */
#include "storage/formats/binary/decode.h"

#include "common/datetime.h"
#include "common/list.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/binary/values.h"

SKEP_INLINE bool is_null(SkepSpan span) {
    return span.length == SKEP_BINARY_NULL.length;
}

const SkepVector *skep_binary_fail(const char *path, const char *column, const SkepType *type,
                                   GError **error) {
    skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS,
                   "%s is damaged, or its column %s was not written as %s by a LazyBinary serde", path,
                   column, type->name);
    return NULL;
}

/* Where values end */

/* The seconds' lower 31 bits. If the top bit is set, the nanoseconds follow with their digits reversed; if
 * those are negative, they are complemented, and the seconds' upper bits follow. */
SKEP_INLINE uint32_t timestamp_size(const uint8_t *at) {
    if (!(*at & 0x80))
        return 4;
    uint32_t size = 4 + skep_vint_size(at + 4);
    return skep_vint_value(at + 4) < 0 ? size + skep_vint_size(at + size) : size;
}

/* The scale, and then the length and bytes of the unscaled value. */
SKEP_INLINE uint64_t decimal_size(const uint8_t *at) {
    uint32_t size = skep_vint_size(at);
    return (uint64_t)size + skep_vint_size(at + size) + (uint32_t)skep_vint_value(at + size);
}

/* The bytes of a value that has no length before it. */
SKEP_INLINE uint64_t value_size(SkepTypeKind kind, const uint8_t *at) {
    switch (kind) {
    case SKEP_TYPE_VOID:
        return 0;
    case SKEP_TYPE_BOOLEAN:
    case SKEP_TYPE_TINYINT:
        return 1;
    case SKEP_TYPE_SMALLINT:
        return 2;
    case SKEP_TYPE_FLOAT:
        return 4;
    case SKEP_TYPE_DOUBLE:
        return 8;
    case SKEP_TYPE_DECIMAL:
        return decimal_size(at);
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return timestamp_size(at);
    default:
        return skep_vint_size(at);
    }
}

/* Finds a value inside another, and moves `at` past it. */
SKEP_INLINE bool find_value(const SkepType *type, const uint8_t *bytes, uint32_t *at, uint32_t end,
                            SkepSpan *span) {
    const uint8_t *first = bytes + *at;
    uint64_t start = *at, length;
    if (type->phys == SKEP_PHYS_STRING) {
        start += skep_vint_size(first);
        length = (uint32_t)skep_vint_value(first);
    } else if (skep_type_is_nested(type)) {
        start += 4;
        length = skep_read_big_u32(first);
    } else {
        length = value_size(type->kind, first);
    }
    *span = (SkepSpan){(uint32_t)start, (uint32_t)length};
    *at = (uint32_t)(start + length);
    return start + length <= end;
}

/* Before each eight fields is a byte, with a bit for each that is not NULL. */
bool skep_binary_split(SkepBinaryValues structs, const SkepType *const *types, uint32_t n_fields,
                       SkepSpan *const *fields) {
    for (uint32_t row = 0; row < structs.n_values; row++) {
        SkepSpan whole = structs.spans[row];
        uint32_t at = whole.start, end = is_null(whole) ? at : at + whole.length, present = 0;
        for (uint32_t field = 0; field < n_fields; field++, present >>= 1) {
            if (field % 8 == 0)
                present = at < end ? structs.bytes[at++] : 0;
            SkepSpan span = SKEP_BINARY_NULL;
            if ((present & 1) && !find_value(types[field], structs.bytes, &at, end, &span))
                return false;
            if (fields[field])
                fields[field][row] = span;
        }
    }
    return true;
}

/* Primitives */

SKEP_INLINE bool read_timestamp(const uint8_t *at, SkepInt128 *out) {
    int64_t seconds = skep_read_big_u32(at) & INT32_MAX, reversed = *at & 0x80 ? skep_vint_value(at + 4) : 0;
    if (reversed < 0) {
        reversed = ~reversed;
        seconds += (int64_t)(int32_t)skep_vint_value(at + 4 + skep_vint_size(at + 4)) * (INT64_C(1) << 31);
    }
    int64_t nanos = 0;
    for (int64_t unit = SKEP_NANOS_PER_SECOND / 10; reversed > 0 && unit > 0; unit /= 10) {
        nanos = nanos * 10 + reversed % 10;
        reversed /= 10;
        if (reversed == 0)
            nanos *= unit;
    }
    *out = (SkepInt128)seconds * SKEP_NANOS_PER_SECOND + nanos;
    return reversed == 0;
}

SKEP_INLINE int64_t read_integer(SkepTypeKind kind, const uint8_t *at) {
    switch (kind) {
    case SKEP_TYPE_BOOLEAN:
        return *at != 0;
    case SKEP_TYPE_TINYINT:
        return (int8_t)*at;
    case SKEP_TYPE_SMALLINT:
        return (int16_t)(at[0] << 8 | at[1]);
    case SKEP_TYPE_INT:
        return (int32_t)skep_vint_value(at);
    default:
        return skep_vint_value(at);
    }
}

SKEP_INLINE double read_real(SkepTypeKind kind, const uint8_t *at) {
    float single;
    double real;
    memcpy(&single, &(uint32_t){skep_read_big_u32(at)}, sizeof single);
    memcpy(&real, &(uint64_t){skep_read_big_u64(at)}, sizeof real);
    return kind == SKEP_TYPE_FLOAT ? single : real;
}

/* Of BOOLEAN to BIGINT, FLOAT and DOUBLE. A NULL's span is read too, which is harmless. */
SKEP_INLINE SkepVector *decode_numbers(SkepTypeKind kind, SkepBinaryValues values, SkepArena *arena) {
    bool is_real = kind == SKEP_TYPE_FLOAT || kind == SKEP_TYPE_DOUBLE, is_damaged = false;
    SkepVector *vector = skep_vector_new(arena, is_real ? SKEP_PHYS_F64 : SKEP_PHYS_I64, values.n_values);
    void *restrict out = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.spans[i].start;
        is_damaged |= (values.spans[i].length != value_size(kind, at)) & !is_null(values.spans[i]);
        if (is_real)
            ((double *)out)[i] = read_real(kind, at);
        else
            ((int64_t *)out)[i] = read_integer(kind, at);
    }
    return is_damaged ? NULL : vector;
}

/* One that the table's type cannot hold is NULL. */
static SkepVector *decode_decimals(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    SkepPhys phys = MAX(type->phys, SKEP_PHYS_I64);
    SkepVector *vector = skep_vector_new(arena, phys, values.n_values);
    for (size_t i = 0; i < values.n_values; i++) {
        SkepSpan span = values.spans[i];
        const uint8_t *at = values.bytes + span.start;
        SkepInt128 value = 0;
        if (!is_null(span)) {
            if (at[0] > INT8_MAX || at[1] > INT8_MAX || at[1] + 2U != span.length)
                return NULL;
            if (!skep_read_big_decimal(at + 2, at[1], at[0], type, &value))
                values.spans[i] = SKEP_BINARY_NULL;
        }
        if (phys == SKEP_PHYS_I128)
            ((SkepInt128 *)vector->data)[i] = value;
        else
            ((int64_t *)vector->data)[i] = (int64_t)value;
    }
    return vector;
}

static SkepVector *decode_timestamps(SkepBinaryValues values, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, values.n_values);
    SkepInt128 *out = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.spans[i].start;
        out[i] = 0;
        if (!is_null(values.spans[i]) &&
            (timestamp_size(at) != values.spans[i].length || !read_timestamp(at, &out[i])))
            return NULL;
    }
    return vector;
}

static SkepVector *decode_strings(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, values.n_values);
    SkepString *restrict out = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        SkepSpan span = values.spans[i];
        out[i] = skep_string((const char *)values.bytes + span.start, is_null(span) ? 0 : span.length);
    }
    skep_values_fit_text(vector, type);
    return vector;
}

/* Nested values */

static SkepBinaryValues values_new(const uint8_t *bytes, uint32_t n_values, SkepArena *arena) {
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, n_values);
    for (size_t i = 0; i < n_values; i++)
        spans[i] = SKEP_BINARY_NULL;
    return (SkepBinaryValues){bytes, spans, n_values};
}

/* A count, a bit for each element (or key and value) that is not NULL, and then those. */
static bool find_elements(SkepBinaryValues lists, const SkepType *type, const SkepSpan *places,
                          const SkepBinaryValues *parts) {
    for (uint32_t row = 0; row < lists.n_values; row++) {
        if (places[row].length == 0)
            continue;
        SkepSpan whole = lists.spans[row];
        uint32_t bits = whole.start + skep_vint_size(lists.bytes + whole.start),
                 end = whole.start + whole.length;
        uint32_t at = bits + (places[row].length * type->n_children + 7) / 8;
        for (uint32_t i = 0, bit = 0; i < places[row].length; i++) {
            for (uint32_t part = 0; part < type->n_children; part++, bit++) {
                if ((lists.bytes[bits + bit / 8] >> bit % 8 & 1) &&
                    !find_value(type->children[part], lists.bytes, &at, end,
                                &parts[part].spans[places[row].start + i]))
                    return false;
            }
        }
        if (at != end)
            return false;
    }
    return true;
}

/* Entries with a NULL key, or with the key of an earlier one, are dropped. */
static SkepVector *decode_lists(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    SkepSpan *places = skep_arena_array(arena, SkepSpan, values.n_values);
    uint64_t n_elements = 0;
    for (uint32_t row = 0; row < values.n_values; row++) {
        SkepSpan span = values.spans[row];
        const uint8_t *at = values.bytes + span.start, *end = at + (is_null(span) ? 0 : span.length);
        int64_t count = 0;
        if (!is_null(span) &&
            (!skep_read_vint(&at, end, &count) || count < 0 || count > (end - at) * 8 / type->n_children))
            return NULL;
        places[row] = (SkepSpan){(uint32_t)n_elements, (uint32_t)count};
        n_elements += (uint64_t)count;
    }
    if (n_elements > SKEP_MAX_ELEMENTS)
        return NULL;
    SkepBinaryValues parts[2] = {0};
    const SkepVector *children[2] = {0};
    for (uint32_t i = 0; i < type->n_children; i++)
        parts[i] = values_new(values.bytes, (uint32_t)n_elements, arena);
    if (!find_elements(values, type, places, parts))
        return NULL;
    for (uint32_t i = 0; i < type->n_children; i++) {
        if (!(children[i] = skep_binary_decode(parts[i], type->children[i], arena)))
            return NULL;
    }
    SkepVector *list = skep_list_new(arena, values.n_values, places, NULL, children[0], children[1]);
    if (type->kind == SKEP_TYPE_ARRAY)
        return list;
    uint64_t *kept = skep_bits_copy(arena, skep_vector_validity(arena, children[0]), n_elements);
    return skep_vector_alias(arena, skep_list_distinct(arena, skep_list_keep(arena, list, kept), false));
}

/* A tag, and then that alternative unless it is NULL. */
static const SkepVector *find_alternatives(SkepBinaryValues values, const SkepType *type,
                                           SkepSpan *const *alternatives, SkepArena *arena) {
    SkepVector *tags = skep_vector_new(arena, SKEP_PHYS_I8, values.n_values);
    for (uint32_t row = 0; row < values.n_values; row++) {
        SkepSpan span = values.spans[row];
        uint8_t tag = ((uint8_t *)tags->data)[row] = is_null(span) ? 0 : values.bytes[span.start];
        uint32_t at = span.start + 1;
        if (span.length == 0 || tag >= type->n_children ||
            (!is_null(span) && span.length > 1 &&
             !find_value(type->children[tag], values.bytes, &at, span.start + span.length,
                         &alternatives[tag][row])))
            return NULL;
    }
    return tags;
}

/* Of a STRUCT or a UNIONTYPE. */
static SkepVector *decode_structs(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    SkepVector *vector = skep_struct_new(arena, values.n_values, skep_type_n_vectors(type));
    SkepSpan **parts = skep_arena_new0(arena, SkepSpan *, type->n_children);
    for (uint32_t i = 0; i < type->n_children; i++)
        parts[i] = values_new(values.bytes, values.n_values, arena).spans;
    bool ok =
        type->kind == SKEP_TYPE_STRUCT
            ? skep_binary_split(values, type->children, type->n_children, parts)
            : (vector->children[type->n_children] = find_alternatives(values, type, parts, arena)) != NULL;
    for (uint32_t i = 0; ok && i < type->n_children; i++) {
        vector->children[i] = skep_binary_decode((SkepBinaryValues){values.bytes, parts[i], values.n_values},
                                                 type->children[i], arena);
        ok = vector->children[i] != NULL;
    }
    return ok ? vector : NULL;
}

static SkepVector *decode_by_type(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return decode_numbers(SKEP_TYPE_BOOLEAN, values, arena);
    case SKEP_TYPE_TINYINT:
        return decode_numbers(SKEP_TYPE_TINYINT, values, arena);
    case SKEP_TYPE_SMALLINT:
        return decode_numbers(SKEP_TYPE_SMALLINT, values, arena);
    case SKEP_TYPE_INT:
    case SKEP_TYPE_DATE:
        return decode_numbers(SKEP_TYPE_INT, values, arena);
    case SKEP_TYPE_BIGINT:
        return decode_numbers(SKEP_TYPE_BIGINT, values, arena);
    case SKEP_TYPE_FLOAT:
        return decode_numbers(SKEP_TYPE_FLOAT, values, arena);
    case SKEP_TYPE_DOUBLE:
        return decode_numbers(SKEP_TYPE_DOUBLE, values, arena);
    case SKEP_TYPE_DECIMAL:
        return decode_decimals(values, type, arena);
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return decode_timestamps(values, arena);
    case SKEP_TYPE_ARRAY:
    case SKEP_TYPE_MAP:
        return decode_lists(values, type, arena);
    case SKEP_TYPE_STRUCT:
    case SKEP_TYPE_UNION:
        return decode_structs(values, type, arena);
    default:
        return type->phys == SKEP_PHYS_STRING ? decode_strings(values, type, arena) : NULL;
    }
}

const SkepVector *skep_binary_decode(SkepBinaryValues values, const SkepType *type, SkepArena *arena) {
    if (type->kind == SKEP_TYPE_VOID)
        return skep_vector_nulls(arena, type, values.n_values);
    SkepVector *vector = decode_by_type(values, type, arena);
    if (!vector)
        return NULL;
    int8_t *restrict is_valid = skep_arena_array(arena, int8_t, values.n_values);
    for (size_t i = 0; i < values.n_values; i++)
        is_valid[i] = (int8_t)!is_null(values.spans[i]);
    return skep_values_finish(arena, vector, is_valid);
}
