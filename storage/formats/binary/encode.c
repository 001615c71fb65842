/* From the leaves up. Inside another value, a cell is empty exactly when it is NULL. */
#include "storage/formats/binary/encode.h"

#include "common/datetime.h"
#include "common/value_text.h"
#include "storage/formats/binary/decode.h"
#include "storage/formats/binary/numbers.h"

#define SCALAR_BYTES 18 /* of the longest, a DECIMAL */
#define LENGTH_BYTES 4  /* before a nested value that is inside another */

typedef struct {
    const SkepVector *vector; /* FLAT */
    const SkepType *type;
    bool is_inside; /* another value, so strings and nested values follow their lengths */
    SkepArena *arena;
} Column;

static bool encode(const SkepVector *vector, const SkepType *type, bool is_inside, SkepArena *arena,
                   SkepCells *out, GError **error);

SKEP_INLINE bool has_value(const SkepCells *cells, uint32_t i) {
    return cells->offsets[i + 1] > cells->offsets[i];
}

SKEP_INLINE uint8_t *write_timestamp(uint8_t *at, SkepInt128 timestamp) {
    int64_t seconds = skep_timestamp_seconds(timestamp), reversed = 0;
    for (int64_t nanos = skep_moment(timestamp).nanos, digit = 0;
         digit < SKEP_NANO_DIGITS && (nanos || reversed); digit++) {
        reversed = reversed * 10 + nanos % 10;
        nanos /= 10;
    }
    bool is_long = seconds >> 31 != 0;
    at = skep_write_big(at, ((uint32_t)seconds & INT32_MAX) | (uint32_t)(is_long || reversed) << 31, 4);
    if (is_long)
        return skep_write_vint(skep_write_vint(at, ~reversed), seconds >> 31);
    return reversed ? skep_write_vint(at, reversed) : at;
}

SKEP_INLINE uint8_t *write_scalar(SkepTypeKind kind, const SkepVector *vector, int scale, uint32_t row,
                                  uint8_t *at) {
    switch (kind) {
    case SKEP_TYPE_TINYINT:
    case SKEP_TYPE_SMALLINT:
        return skep_write_big(at, ((const uint64_t *)vector->data)[row], kind == SKEP_TYPE_TINYINT ? 1 : 2);
    case SKEP_TYPE_FLOAT:
        return skep_write_big(at, skep_read_u32(&(float){(float)((const double *)vector->data)[row]}), 4);
    case SKEP_TYPE_DOUBLE:
        return skep_write_big(at, skep_read_u64((const double *)vector->data + row), 8);
    case SKEP_TYPE_DECIMAL: {
        SkepInt128 value = skep_load_wide(vector->data, vector->phys, row);
        /* As in Hive, without the zeros that end its fraction. */
        for (; scale > 0 && (skep_fits_int64(value) ? (int64_t)value % 10 : value % 10) == 0; scale--)
            value = skep_fits_int64(value) ? (int64_t)value / 10 : value / 10;
        unsigned n_bytes = skep_big_integer_size(value);
        at[0] = (uint8_t)scale;
        at[1] = (uint8_t)n_bytes;
        return skep_write_big_integer(at + 2, value, n_bytes);
    }
    case SKEP_TYPE_TIMESTAMP:
        return write_timestamp(at, skep_load_wide(vector->data, vector->phys, row));
    default:
        return skep_write_vint(at, ((const int64_t *)vector->data)[row]);
    }
}

SKEP_INLINE bool encode_scalars(SkepTypeKind kind, const Column *column, SkepCells *out, GError **error) {
    SkepVector vector = *column->vector; /* a copy, which stores of bytes cannot change */
    int scale = column->type->scale;
    if (!skep_cells_init(out, vector.n_rows, (uint64_t)vector.n_rows * SCALAR_BYTES, column->arena, error))
        return false;
    SkepCells cells = *out;
    uint8_t *at = cells.bytes;
    for (uint32_t row = 0; row < cells.n_cells; row++) {
        skep_cells_start(&cells, row, at);
        if (!vector.valid || skep_bit_get(vector.valid, row))
            at = write_scalar(kind, &vector, scale, row, at);
    }
    return skep_cells_finish(&cells, at);
}

/* Only a STRING has a way to be empty, and that takes one value from it. */
static bool write_short_cell(const SkepType *type, const SkepString *string, uint8_t *at, GError **error) {
    *at = string->length ? (uint8_t)string->inline_bytes[0] : SKEP_BINARY_EMPTY_STRING;
    if (type->kind == SKEP_TYPE_STRING ? string->length == 0 || *at != SKEP_BINARY_EMPTY_STRING
                                       : string->length > 0)
        return true;
    return skep_fail(
        error, SKEP_ERROR_DATA,
        "LazyBinaryColumnarSerDe has no way to store %s as a %s: use ColumnarSerDe or another format",
        string->length ? "the single byte 0xBF" : "an empty value", type->name);
}

static bool encode_strings(const Column *column, SkepCells *out, GError **error) {
    SkepVector vector = column->type->kind == SKEP_TYPE_CHAR
                            ? *skep_format_vector(column->arena, column->vector, column->type, NULL)
                            : *column->vector;
    if (!skep_cells_init(out, vector.n_rows,
                         (uint64_t)vector.n_rows * SKEP_VINT_BYTES + skep_strings_total(&vector),
                         column->arena, error))
        return false;
    SkepCells cells = *out;
    uint8_t *at = cells.bytes;
    bool is_inside = column->is_inside;
    for (uint32_t row = 0; row < cells.n_cells; row++) {
        const SkepString *string = (const SkepString *)vector.data + row;
        skep_cells_start(&cells, row, at);
        if (vector.valid && !skep_bit_get(vector.valid, row))
            continue;
        if (is_inside)
            at = skep_copy_string(skep_write_vint(at, string->length), string);
        else if (string->length > 1)
            at = skep_copy_string(at, string);
        else if (!write_short_cell(column->type, string, at++, error))
            return false;
    }
    return skep_cells_finish(&cells, at);
}

SKEP_INLINE uint8_t *write_struct(uint8_t *at, const SkepCells *fields, uint32_t n_fields, uint32_t row) {
    for (uint32_t first = 0; first < n_fields; first += 8) {
        uint8_t *place = at++;
        unsigned present = 0;
        for (uint32_t i = 0; i < 8 && first + i < n_fields; i++) {
            present |= (unsigned)has_value(&fields[first + i], row) << i;
            at = skep_copy_cells(at, &fields[first + i], row, 1);
        }
        *place = (uint8_t)present;
    }
    return at;
}

static uint8_t *write_list(uint8_t *at, const SkepCells *parts, uint32_t n_parts, SkepSpan span) {
    uint8_t *present = skep_write_vint(at, span.length);
    size_t n_bytes = ((size_t)span.length * n_parts + 7) / 8, bit = 0;
    at = (uint8_t *)memset(present, 0, n_bytes) + n_bytes;
    for (uint32_t i = span.start; i < span.start + span.length; i++) {
        for (uint32_t part = 0; part < n_parts; part++, bit++) {
            present[bit / 8] |= (uint8_t)(has_value(&parts[part], i) << bit % 8);
            at = skep_copy_cells(at, &parts[part], i, 1);
        }
    }
    return at;
}

static uint8_t *write_nested(uint8_t *at, const Column *column, const SkepCells *parts, uint32_t row) {
    uint32_t n_parts = column->type->n_children;
    if (column->type->kind == SKEP_TYPE_STRUCT)
        return write_struct(at, parts, n_parts, row);
    if (column->type->kind != SKEP_TYPE_UNION)
        return write_list(at, parts, n_parts, ((const SkepSpan *)column->vector->data)[row]);
    uint8_t tag = *at = (uint8_t)skep_vector_value(column->vector->children[n_parts], row).integer;
    return skep_copy_cells(at + 1, &parts[tag], row, 1);
}

static SkepCells *encode_parts(const SkepVector *const *vectors, const SkepType *const *types,
                               uint32_t n_parts, SkepArena *arena, GError **error) {
    SkepCells *parts = skep_arena_new0(arena, SkepCells, n_parts);
    for (uint32_t i = 0; i < n_parts; i++) {
        if (!encode(vectors[i], types[i], true, arena, &parts[i], error))
            return NULL;
    }
    return parts;
}

static bool encode_nested(const Column *column, SkepCells *out, GError **error) {
    const SkepVector *vector = column->vector;
    uint32_t n_parts = column->type->n_children;
    const SkepCells *parts =
        encode_parts(vector->children, column->type->children, n_parts, column->arena, error);
    if (!parts)
        return false;
    uint64_t n_bits = n_parts ? (uint64_t)n_parts * parts[0].n_cells : 0;
    uint64_t max_bytes = (uint64_t)vector->n_rows * (LENGTH_BYTES + SKEP_VINT_BYTES + 1) + n_bits / 8;
    if (!skep_cells_init(out, vector->n_rows, max_bytes + skep_cells_total(parts, n_parts), column->arena,
                         error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < out->n_cells; row++) {
        skep_cells_start(out, row, at);
        if (skep_vector_is_null(vector, row))
            continue;
        uint8_t *start = at + (column->is_inside ? LENGTH_BYTES : 0);
        at = write_nested(start, column, parts, row);
        if (column->is_inside)
            memcpy(start - LENGTH_BYTES, &(uint32_t){GUINT32_TO_BE((uint32_t)(at - start))}, LENGTH_BYTES);
    }
    return skep_cells_finish(out, at);
}

static bool encode(const SkepVector *vector, const SkepType *type, bool is_inside, SkepArena *arena,
                   SkepCells *out, GError **error) {
    Column column = {skep_vector_for_cells(arena, vector, type), type, is_inside, arena};
    if (type->phys == SKEP_PHYS_STRING)
        return encode_strings(&column, out, error);
    if (skep_type_is_nested(type))
        return encode_nested(&column, out, error);
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
    case SKEP_TYPE_TINYINT:
        return encode_scalars(SKEP_TYPE_TINYINT, &column, out, error);
    case SKEP_TYPE_SMALLINT:
        return encode_scalars(SKEP_TYPE_SMALLINT, &column, out, error);
    case SKEP_TYPE_FLOAT:
        return encode_scalars(SKEP_TYPE_FLOAT, &column, out, error);
    case SKEP_TYPE_DOUBLE:
        return encode_scalars(SKEP_TYPE_DOUBLE, &column, out, error);
    case SKEP_TYPE_DECIMAL:
        return encode_scalars(SKEP_TYPE_DECIMAL, &column, out, error);
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return encode_scalars(SKEP_TYPE_TIMESTAMP, &column, out, error);
    case SKEP_TYPE_INTERVAL_YEAR_MONTH:
    case SKEP_TYPE_INTERVAL_DAY_TIME:
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Storing %s by a LazyBinary serde is not supported",
                         type->name);
    default:
        return encode_scalars(SKEP_TYPE_BIGINT, &column, out, error);
    }
}

bool skep_binary_encode_column(const SkepVector *vector, const SkepType *type, SkepArena *arena,
                               SkepCells *out, GError **error) {
    return encode(vector, type, false, arena, out, error);
}

bool skep_binary_encode_rows(const SkepVector *const *columns, const SkepType *const *types,
                             uint32_t n_columns, uint32_t n_rows, SkepArena *arena, SkepCells *out,
                             GError **error) {
    const SkepCells *fields = encode_parts(columns, types, n_columns, arena, error);
    if (!fields ||
        !skep_cells_init(out, n_rows,
                         (uint64_t)n_rows * (n_columns / 8 + 1) + skep_cells_total(fields, n_columns), arena,
                         error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < n_rows; row++) {
        skep_cells_start(out, row, at);
        at = write_struct(at, fields, n_columns, row);
    }
    return skep_cells_finish(out, at);
}
