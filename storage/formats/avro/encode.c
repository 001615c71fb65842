/* From the leaves up. A value under a NULL, or in an alternative that was not chosen, has an empty cell. */
#include "storage/formats/avro/encode.h"

#include "common/datetime.h"
#include "storage/formats/avro/types.h"
#include "storage/formats/avro/wire.h"
#include "storage/formats/binary/numbers.h"

#define DECIMAL_BYTES 17 /* with its length */

typedef struct {
    const SkepAvroSchema *schema; /* without its null */
    const SkepType *type;
    const SkepVector *vector; /* FLAT */
    const uint64_t *live;     /* the rows to encode; NULL for all */
    const uint64_t *present;  /* those of them that are not NULL */
    int null_branch;
    bool is_nullable; /* a union of null and `schema`, so a value follows its branch */
    SkepArena *arena;
} Column;

static bool encode(const SkepAvroSchema *schema, const SkepType *type, const SkepVector *vector,
                   const uint64_t *live, SkepArena *arena, SkepCells *out, GError **error);

static bool cells_init(const Column *column, uint64_t row_bytes, uint64_t other_bytes, SkepCells *cells,
                       GError **error) {
    uint32_t n_rows = column->vector->n_rows;
    return skep_cells_init(cells, n_rows, n_rows * (row_bytes + 2) + other_bytes, column->arena, error);
}

/* Starts a row's cell, and says whether a value is to follow. */
SKEP_INLINE bool start_cell(const Column *column, const SkepCells *cells, uint32_t row, uint8_t **at) {
    skep_cells_start(cells, row, *at);
    if (!column->present || skep_bit_get(column->present, row)) {
        **at = column->null_branch == 0 ? 2 : 0;
        *at += column->is_nullable;
        return true;
    }
    if (column->null_branch >= 0 && (!column->live || skep_bit_get(column->live, row)))
        *at = skep_avro_write_long(*at, column->null_branch);
    return false;
}

SKEP_INLINE uint8_t *write_scalar(SkepTypeKind kind, const SkepVector *vector, uint32_t row, uint8_t *at) {
    switch (kind) {
    case SKEP_TYPE_BOOLEAN:
        *at = (uint8_t)((const int64_t *)vector->data)[row];
        return at + 1;
    case SKEP_TYPE_FLOAT: {
        float single = (float)((const double *)vector->data)[row];
        return mempcpy(at, &single, sizeof single);
    }
    case SKEP_TYPE_DOUBLE:
        return mempcpy(at, (const double *)vector->data + row, sizeof(double));
    case SKEP_TYPE_DECIMAL: {
        SkepInt128 value = skep_load_wide(vector->data, vector->phys, row);
        unsigned n_bytes = skep_big_integer_size(value);
        *at = (uint8_t)(2 * n_bytes);
        return skep_write_big_integer(at + 1, value, n_bytes);
    }
    case SKEP_TYPE_TIMESTAMP: {
        SkepMoment moment = skep_moment(skep_load_wide(vector->data, vector->phys, row));
        return skep_avro_write_long(at, (moment.days * SKEP_SECONDS_PER_DAY + moment.second) * 1000 +
                                            moment.nanos / 1000000);
    }
    case SKEP_TYPE_STRING: {
        const SkepString *string = (const SkepString *)vector->data + row;
        return skep_copy_string(skep_avro_write_long(at, string->length), string);
    }
    default:
        return skep_avro_write_long(at, ((const int64_t *)vector->data)[row]);
    }
}

/* Takes the column by value, so that stores of bytes do not make the loop read it again. */
SKEP_INLINE bool encode_scalars(SkepTypeKind kind, Column column, SkepCells *out, GError **error) {
    SkepVector vector = *column.vector;
    if (!cells_init(&column, DECIMAL_BYTES, kind == SKEP_TYPE_STRING ? skep_strings_total(&vector) : 0, out,
                    error))
        return false;
    SkepCells cells = *out;
    uint8_t *at = cells.bytes;
    for (uint32_t row = 0; row < cells.n_cells; row++) {
        if (start_cell(&column, &cells, row, &at))
            at = write_scalar(kind, &vector, row, at);
    }
    return skep_cells_finish(&cells, at);
}

/* A fixed or an enum, which allow only some strings. */
static bool encode_restricted(const Column *column, SkepCells *out, GError **error) {
    const SkepAvroSchema *schema = column->schema;
    g_autoptr(GHashTable) symbols = skep_avro_names_new(schema);
    if (!cells_init(column, SKEP_VARINT_BYTES, skep_strings_total(column->vector), out, error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < out->n_cells; row++) {
        const SkepString *string = (const SkepString *)column->vector->data + row;
        if (!start_cell(column, out, row, &at))
            continue;
        if (schema->kind == SKEP_AVRO_FIXED) {
            if (string->length != schema->size)
                return skep_fail(error, SKEP_ERROR_DATA, "the fixed %s takes %u bytes, and a value has %u",
                                 schema->name, schema->size, string->length);
            at = skep_copy_string(at, string);
            continue;
        }
        g_autofree char *text = g_utf8_make_valid(skep_string_bytes(string), string->length);
        int symbol = skep_avro_names_find(symbols, text, false);
        if (symbol < 0)
            return skep_fail(error, SKEP_ERROR_DATA, "the enum %s lacks the symbol '%.100s'", schema->name,
                             text);
        at = skep_avro_write_long(at, symbol);
    }
    return skep_cells_finish(out, at);
}

static bool encode_lists(const Column *column, SkepCells *out, GError **error) {
    static const SkepAvroSchema key_schema = {.kind = SKEP_AVRO_STRING, .name = "key", .null_branch = -1};
    const SkepVector *list = column->vector;
    const SkepSpan *spans = list->data;
    uint64_t *live = skep_bits_new(column->arena, list->children[0]->n_rows, false);
    for (uint32_t row = 0; row < list->n_rows; row++) {
        for (uint32_t i = 0;
             (!column->present || skep_bit_get(column->present, row)) && i < spans[row].length; i++)
            skep_bit_set(live, spans[row].start + i);
    }
    SkepCells parts[2];
    uint32_t n_parts = column->type->n_children;
    for (uint32_t i = 0; i < n_parts; i++) {
        if (!encode(i + 1 < n_parts ? &key_schema : column->schema->members[0].schema,
                    column->type->children[i], list->children[i], live, column->arena, &parts[i], error))
            return false;
    }
    if (!cells_init(column, SKEP_VARINT_BYTES + 1, skep_cells_total(parts, n_parts), out, error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < out->n_cells; row++) {
        if (!start_cell(column, out, row, &at))
            continue;
        if (spans[row].length > 0)
            at = skep_avro_write_long(at, spans[row].length);
        for (uint32_t i = 0; i < spans[row].length; i++) {
            for (uint32_t part = 0; part < n_parts; part++)
                at = skep_copy_cells(at, &parts[part], spans[row].start + i, 1);
        }
        *at++ = 0;
    }
    return skep_cells_finish(out, at);
}

static bool encode_records(const Column *column, SkepCells *out, GError **error) {
    uint32_t n_fields = column->type->n_children;
    SkepCells *fields = skep_arena_new0(column->arena, SkepCells, n_fields);
    for (uint32_t i = 0; i < n_fields; i++) {
        if (!encode(column->schema->members[i].schema, column->type->children[i], column->vector->children[i],
                    column->present, column->arena, &fields[i], error))
            return false;
    }
    if (!cells_init(column, 0, skep_cells_total(fields, n_fields), out, error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < out->n_cells; row++) {
        start_cell(column, out, row, &at);
        for (uint32_t i = 0; i < n_fields; i++)
            at = skep_copy_cells(at, &fields[i], row, 1);
    }
    return skep_cells_finish(out, at);
}

static const SkepVector *tags_of(const SkepType *type, const SkepVector *vector, SkepArena *arena) {
    return skep_vector_for_cells(arena, vector->children[type->n_children], skep_type(SKEP_TYPE_TINYINT));
}

static uint32_t branch_of(const Column *column, uint32_t tag) {
    return tag + (column->null_branch >= 0 && (int)tag >= column->null_branch);
}

static bool encode_unions(const Column *column, SkepCells *out, GError **error) {
    const SkepType *type = column->type;
    const int64_t *tags = tags_of(type, column->vector, column->arena)->data;
    uint32_t n_rows = column->vector->n_rows;
    SkepCells *alternatives = skep_arena_new0(column->arena, SkepCells, type->n_children);
    for (uint32_t tag = 0; tag < type->n_children; tag++) {
        uint64_t *chosen = skep_bits_copy(column->arena, column->present, n_rows);
        for (uint32_t row = 0; row < n_rows; row++) {
            if (tags[row] != tag)
                skep_bit_clear(chosen, row);
        }
        if (!encode(column->schema->members[branch_of(column, tag)].schema, type->children[tag],
                    column->vector->children[tag], chosen, column->arena, &alternatives[tag], error))
            return false;
    }
    if (!cells_init(column, 2, skep_cells_total(alternatives, type->n_children), out, error))
        return false;
    uint8_t *at = out->bytes;
    for (uint32_t row = 0; row < n_rows; row++) {
        if (start_cell(column, out, row, &at))
            at = skep_copy_cells(skep_avro_write_long(at, branch_of(column, (uint32_t)tags[row])),
                                 &alternatives[tags[row]], row, 1);
    }
    return skep_cells_finish(out, at);
}

/* To Avro, a union whose alternative is NULL is itself null. */
static const uint64_t *validity_of(const SkepType *type, const SkepVector *vector, SkepArena *arena) {
    if (type->kind == SKEP_TYPE_VOID)
        return skep_bits_new(arena, vector->n_rows, false);
    if (type->kind != SKEP_TYPE_UNION)
        return vector->valid;
    const int64_t *tags = tags_of(type, vector, arena)->data;
    uint64_t *valid = skep_bits_copy(arena, vector->valid, vector->n_rows);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        if ((uint64_t)tags[row] >= type->n_children || skep_vector_is_null(vector->children[tags[row]], row))
            skep_bit_clear(valid, row);
    }
    return valid;
}

static size_t count_rows(const uint64_t *bits, uint32_t n_rows) {
    return bits ? skep_bits_count(bits, n_rows) : n_rows;
}

static bool encode(const SkepAvroSchema *schema, const SkepType *type, const SkepVector *vector,
                   const uint64_t *live, SkepArena *arena, SkepCells *out, GError **error) {
    vector = skep_vector_for_cells(arena, vector, type);
    Column column = {.schema = skep_avro_without_null(schema),
                     .type = type,
                     .vector = vector,
                     .live = live,
                     .present = skep_bits_and(arena, live, validity_of(type, vector, arena), vector->n_rows),
                     .null_branch = schema->null_branch,
                     .is_nullable = skep_avro_without_null(schema) != schema,
                     .arena = arena};
    if (schema->null_branch < 0 && schema->kind != SKEP_AVRO_NULL &&
        count_rows(column.present, vector->n_rows) < count_rows(live, vector->n_rows))
        return skep_fail(error, SKEP_ERROR_DATA, "a %s is NULL, which the table's schema does not allow",
                         schema->name);
    if (column.schema->kind == SKEP_AVRO_FIXED || column.schema->kind == SKEP_AVRO_ENUM)
        return encode_restricted(&column, out, error);
    switch (type->phys == SKEP_PHYS_STRING ? SKEP_TYPE_STRING : type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return encode_scalars(SKEP_TYPE_BOOLEAN, column, out, error);
    case SKEP_TYPE_FLOAT:
        return encode_scalars(SKEP_TYPE_FLOAT, column, out, error);
    case SKEP_TYPE_DOUBLE:
        return encode_scalars(SKEP_TYPE_DOUBLE, column, out, error);
    case SKEP_TYPE_DECIMAL:
        return encode_scalars(SKEP_TYPE_DECIMAL, column, out, error);
    case SKEP_TYPE_TIMESTAMP:
        return encode_scalars(SKEP_TYPE_TIMESTAMP, column, out, error);
    case SKEP_TYPE_STRING:
        return encode_scalars(SKEP_TYPE_STRING, column, out, error);
    case SKEP_TYPE_ARRAY:
    case SKEP_TYPE_MAP:
        return encode_lists(&column, out, error);
    case SKEP_TYPE_STRUCT:
        return encode_records(&column, out, error);
    case SKEP_TYPE_UNION:
        return encode_unions(&column, out, error);
    default:
        return encode_scalars(SKEP_TYPE_BIGINT, column, out, error);
    }
}

bool skep_avro_encode(const SkepAvroSchema *schema, const SkepType *type, const SkepVector *vector,
                      SkepArena *arena, SkepCells *out, GError **error) {
    return encode(schema, type, vector, NULL, arena, out, error);
}
