/* A nested column's offsets give those of its parts, which are then decoded as columns in their turn. */
#include "storage/formats/avro/decode.h"

#include "common/cast.h"
#include "common/list.h"
#include "storage/formats/avro/wire.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/binary/values.h"

/* Items that take no bytes are not bounded by the file's size. */
#define MAX_EMPTY_ITEMS (1U << 20)
/* About 580,000 years, well within those that the calendar knows. */
#define MAX_DAYS 212000000

static const SkepVector *finish(SkepVector *vector, SkepAvroValues values, SkepArena *arena) {
    int8_t *restrict is_valid = skep_arena_array(arena, int8_t, values.n_values);
    for (size_t i = 0; i < values.n_values; i++)
        is_valid[i] = (int8_t)(values.offsets[i] != 0);
    return skep_values_finish(arena, vector, is_valid);
}

/* As many values in the same bytes, all NULL. */
static SkepAvroValues values_new(SkepAvroValues like, uint32_t n_values, SkepArena *arena) {
    return (SkepAvroValues){like.bytes, like.end, skep_arena_new0(arena, uint32_t, n_values), n_values};
}

/* Primitives */

static SkepVector *decode_integers(SkepAvroKind kind, SkepAvroValues values, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I64, values.n_values);
    int64_t *restrict out = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        if (kind == SKEP_AVRO_BOOLEAN)
            out[i] = *at == 1;
        else
            out[i] = kind == SKEP_AVRO_INT ? (int32_t)skep_avro_read_long(&at) : skep_avro_read_long(&at);
    }
    return vector;
}

static SkepVector *decode_reals(const SkepAvroPlan *plan, SkepAvroValues values, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_F64, values.n_values);
    double *restrict out = vector->data;
    SkepAvroKind kind = plan->writer->kind;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        if (kind == SKEP_AVRO_DOUBLE) {
            memcpy(&out[i], at, sizeof(double));
        } else if (kind == SKEP_AVRO_FLOAT) {
            float single;
            memcpy(&single, at, sizeof single);
            out[i] = single;
        } else {
            int64_t integer = skep_avro_read_long(&at);
            out[i] = plan->type->kind == SKEP_TYPE_FLOAT ? (float)integer : (double)integer;
        }
    }
    return vector;
}

/* Of bytes, a string or a fixed; moves `at` to them. */
SKEP_INLINE uint32_t read_length(const SkepAvroSchema *writer, const uint8_t **at, uint32_t offset) {
    if (writer->kind == SKEP_AVRO_FIXED)
        return offset ? writer->size : 0;
    return (uint32_t)skep_avro_read_count(at);
}

static SkepVector *decode_strings(const SkepAvroSchema *writer, SkepAvroValues values, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, values.n_values);
    SkepString *restrict out = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        uint32_t length = read_length(writer, &at, values.offsets[i]);
        out[i] = skep_string((const char *)at, length);
    }
    return vector;
}

/* One that the table's type cannot hold is NULL. */
static SkepVector *decode_decimals(const SkepAvroPlan *plan, SkepAvroValues values, SkepArena *arena) {
    SkepPhys phys = MAX(plan->type->phys, SKEP_PHYS_I64);
    SkepVector *vector = skep_vector_new(arena, phys, values.n_values);
    int scale = CLAMP(plan->writer->scale, 0, G_MAXINT16);
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        uint32_t length = read_length(plan->writer, &at, values.offsets[i]);
        SkepInt128 value = 0;
        if (values.offsets[i] && !skep_read_big_decimal(at, length, scale, plan->type, &value))
            values.offsets[i] = 0;
        if (phys == SKEP_PHYS_I128)
            ((SkepInt128 *)vector->data)[i] = value;
        else
            ((int64_t *)vector->data)[i] = (int64_t)value;
    }
    return vector;
}

static SkepVector *decode_dates(const SkepAvroDecoder *decoder, SkepAvroValues values, SkepArena *arena) {
    SkepVector *vector = decode_integers(SKEP_AVRO_INT, values, arena);
    int64_t *days = vector->data;
    for (size_t i = 0; i < values.n_values; i++) {
        if (G_UNLIKELY(ABS(days[i]) > MAX_DAYS))
            values.offsets[i] = 0;
        else if (decoder->is_hybrid && days[i] < SKEP_FIRST_GREGORIAN_DAY)
            days[i] = skep_from_hybrid_day((int32_t)days[i]);
    }
    return vector;
}

static SkepVector *decode_timestamps(SkepAvroDecoder *decoder, const SkepAvroSchema *writer,
                                     SkepAvroValues values, SkepArena *arena) {
    const char *logical = writer->logical_type;
    int64_t unit_nanos = g_str_has_suffix(logical, "-nanos")    ? 1
                         : g_str_has_suffix(logical, "-micros") ? 1000
                                                                : 1000000;
    bool is_instant = decoder->clock.zone && !g_str_has_prefix(logical, "local-");
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, values.n_values);
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        SkepInt128 nanos = (SkepInt128)skep_avro_read_long(&at) * unit_nanos;
        if (G_UNLIKELY(skep_magnitude(nanos) > (SkepUInt128)MAX_DAYS * SKEP_NANOS_PER_DAY))
            nanos = values.offsets[i] = 0;
        if (is_instant)
            nanos = skep_clock_to_local(&decoder->clock, nanos);
        if (decoder->is_hybrid && nanos < (SkepInt128)SKEP_FIRST_GREGORIAN_DAY * SKEP_NANOS_PER_DAY) {
            SkepMoment moment = skep_moment(nanos);
            moment.days = skep_from_hybrid_day(moment.days);
            nanos = skep_timestamp(moment);
        }
        ((SkepInt128 *)vector->data)[i] = nanos;
    }
    return vector;
}

static SkepVector *decode_primitives(SkepAvroDecoder *decoder, const SkepAvroPlan *plan,
                                     SkepAvroValues values, SkepArena *arena) {
    if (plan->type->phys == SKEP_PHYS_STRING) {
        SkepVector *strings = decode_strings(plan->writer, values, arena);
        skep_values_fit_text(strings, plan->type);
        return strings;
    }
    switch (plan->type->kind) {
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        return decode_reals(plan, values, arena);
    case SKEP_TYPE_DECIMAL:
        return decode_decimals(plan, values, arena);
    case SKEP_TYPE_DATE:
        return decode_dates(decoder, values, arena);
    case SKEP_TYPE_TIMESTAMP:
        return decode_timestamps(decoder, plan->writer, values, arena);
    default:
        return decode_integers(plan->writer->kind, values, arena);
    }
}

static SkepVector *decode_symbols(const SkepAvroPlan *plan, SkepAvroValues values, SkepArena *arena,
                                  GError **error) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, values.n_values);
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        uint64_t symbol = skep_avro_read_count(&at);
        ((SkepString *)vector->data)[i] = plan->symbols[symbol];
        if (values.offsets[i] && plan->symbols[symbol].length == 0) {
            skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "the table's enum lacks the symbol %s",
                           plan->writer->members[symbol].name);
            return NULL;
        }
    }
    return vector;
}

/* Nested values */

SKEP_INLINE const uint8_t *after_value(const SkepAvroSchema *schema, const uint8_t *at, const uint8_t *end) {
    at = skep_avro_skip(schema->kind, schema, at, end, 0);
    g_assert(at); /* the reader has checked it */
    return at;
}

static const uint8_t *after_key(const uint8_t *at) {
    uint64_t length = skep_avro_read_count(&at);
    return at + length;
}

/* Counts one list's items, and with `offsets` finds them too; a map's are at their keys. */
static uint32_t find_items(const SkepAvroSchema *list, SkepAvroValues values, uint32_t row,
                           uint32_t *offsets) {
    const SkepAvroSchema *item = list->members[0].schema;
    const uint8_t *at = values.bytes + values.offsets[row];
    uint32_t n_items = 0;
    for (uint64_t count; (count = skep_avro_read_run(&at)) > 0; n_items += (uint32_t)count) {
        if (!offsets && list->kind == SKEP_AVRO_ARRAY && item->takes_no_bytes)
            continue;
        for (uint32_t i = 0; i < count; i++) {
            if (offsets)
                offsets[n_items + i] = (uint32_t)(at - values.bytes);
            if (list->kind == SKEP_AVRO_MAP)
                at = after_key(at);
            at = after_value(item, at, values.end);
        }
    }
    return n_items;
}

static SkepVector *decode_lists(SkepAvroDecoder *decoder, const SkepAvroPlan *plan, SkepAvroValues values,
                                SkepArena *arena, GError **error) {
    const SkepAvroSchema *list = plan->writer;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, values.n_values);
    uint64_t n_items = 0;
    for (uint32_t i = 0; i < values.n_values; i++) {
        spans[i] = (SkepSpan){(uint32_t)n_items, find_items(list, values, i, NULL)};
        n_items += spans[i].length;
    }
    if (list->kind == SKEP_AVRO_ARRAY && list->members[0].schema->takes_no_bytes &&
        n_items > MAX_EMPTY_ITEMS) {
        skep_set_error(error, SKEP_ERROR_LIMIT, SKEP_NO_POS, "arrays hold over %u items that take no bytes",
                       MAX_EMPTY_ITEMS);
        return NULL;
    }
    if (!skep_check_elements(n_items, error))
        return NULL;
    SkepAvroValues items = values_new(values, (uint32_t)n_items, arena);
    for (uint32_t i = 0; i < values.n_values; i++)
        find_items(list, values, i, items.offsets + spans[i].start);
    const SkepVector *keys = list->kind == SKEP_AVRO_MAP ? decode_strings(list, items, arena) : NULL;
    for (size_t i = 0; keys && i < n_items; i++)
        items.offsets[i] = (uint32_t)(after_key(items.bytes + items.offsets[i]) - items.bytes);
    const SkepVector *decoded = skep_avro_decode(decoder, plan->children[0], items, arena, error);
    if (!decoded)
        return NULL;
    if (!keys)
        return skep_list_new(arena, values.n_values, spans, NULL, decoded, NULL);
    return skep_vector_alias(
        arena,
        skep_list_distinct(arena, skep_list_new(arena, values.n_values, spans, NULL, keys, decoded), true));
}

static SkepAvroValues values_copy(SkepAvroValues values, SkepArena *arena) {
    values.offsets = skep_arena_copy(arena, values.offsets, values.n_values * sizeof *values.offsets);
    return values;
}

static SkepVector *decode_records(SkepAvroDecoder *decoder, const SkepAvroPlan *plan, SkepAvroValues values,
                                  SkepArena *arena, GError **error) {
    int last_source = -1;
    for (uint32_t i = 0; i < plan->type->n_children; i++)
        last_source = MAX(last_source, plan->sources[i]);
    SkepAvroValues *fields = skep_arena_new0(arena, SkepAvroValues, last_source + 2);
    fields[0] = values;
    for (int field = 0; field < last_source; field++) {
        const SkepAvroSchema *schema = plan->writer->members[field].schema;
        fields[field + 1] = values_copy(fields[field], arena);
        uint32_t *offsets = fields[field + 1].offsets;
        for (size_t i = 0; i < values.n_values; i++) {
            if (offsets[i])
                offsets[i] =
                    (uint32_t)(after_value(schema, values.bytes + offsets[i], values.end) - values.bytes);
        }
    }
    SkepVector *vector = skep_struct_new(arena, values.n_values, plan->type->n_children);
    for (uint32_t i = 0; i < plan->type->n_children; i++) {
        vector->children[i] = skep_avro_decode(
            decoder, plan->children[i], values_copy(fields[MAX(plan->sources[i], 0)], arena), arena, error);
        if (!vector->children[i])
            return NULL;
    }
    return vector;
}

static SkepVector *decode_tagged(SkepAvroDecoder *decoder, const SkepAvroPlan *plan, SkepAvroValues values,
                                 SkepArena *arena, GError **error) {
    const SkepType *type = plan->type;
    SkepVector *vector = skep_struct_new(arena, values.n_values, type->n_children + 1);
    for (uint32_t i = 0; i < type->n_children; i++)
        vector->children[i] = skep_vector_nulls(arena, type->children[i], values.n_values);
    vector->children[type->n_children] =
        skep_vector_flatten(arena, skep_vector_constant(arena, skep_type(SKEP_TYPE_TINYINT),
                                                        &(SkepValue){.integer = plan->tag}, values.n_values));
    vector->children[plan->tag] =
        skep_avro_decode(decoder, plan->children[0], values_copy(values, arena), arena, error);
    return vector->children[plan->tag] ? vector : NULL;
}

/* Decodes each branch's values apart, and puts them back in order. */
static const SkepVector *decode_branches(SkepAvroDecoder *decoder, const SkepAvroPlan *plan,
                                         SkepAvroValues values, SkepArena *arena, GError **error) {
    uint32_t n_branches = plan->writer->n_members, n_pieces = 0;
    uint32_t *starts = skep_arena_new0(arena, uint32_t, n_branches + 2);
    uint32_t *branches = skep_arena_array(arena, uint32_t, values.n_values);
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        branches[i] = (uint32_t)skep_avro_read_count(&at);
        values.offsets[i] = values.offsets[i] ? (uint32_t)(at - values.bytes) : 0;
        starts[branches[i] + 2]++;
    }
    for (uint32_t branch = 2; branch < n_branches + 2; branch++)
        starts[branch] += starts[branch - 1];
    uint32_t *rows = skep_arena_array(arena, uint32_t, values.n_values);
    uint32_t *offsets = skep_arena_array(arena, uint32_t, values.n_values);
    for (uint32_t i = 0; i < values.n_values; i++) {
        uint32_t place = starts[branches[i] + 1]++;
        rows[place] = i;
        offsets[place] = values.offsets[i];
    }
    SkepPiece *pieces = skep_arena_new0(arena, SkepPiece, n_branches);
    for (uint32_t branch = 0; branch < n_branches; branch++) {
        SkepSelection chosen = {rows + starts[branch], starts[branch + 1] - starts[branch], NULL};
        if (chosen.n_rows == 0)
            continue;
        SkepAvroValues part = {values.bytes, values.end, offsets + starts[branch], chosen.n_rows};
        pieces[n_pieces] = (SkepPiece){skep_avro_decode(decoder, plan->children[branch], part, arena, error),
                                       skep_arena_copy(arena, &chosen, sizeof chosen)};
        if (!pieces[n_pieces++].values)
            return NULL;
    }
    return n_pieces ? skep_vector_assemble(arena, pieces, n_pieces, values.n_values)
                    : skep_vector_nulls(arena, plan->type, 0);
}

/* A union of null and one other. */
static const SkepVector *decode_nullable(SkepAvroDecoder *decoder, const SkepAvroPlan *plan,
                                         SkepAvroValues values, SkepArena *arena, GError **error) {
    uint64_t value_branch = !plan->writer->null_branch;
    for (size_t i = 0; i < values.n_values; i++) {
        const uint8_t *at = values.bytes + values.offsets[i];
        bool has_value = (skep_avro_read_count(&at) == value_branch) & (values.offsets[i] != 0);
        values.offsets[i] = has_value ? (uint32_t)(at - values.bytes) : 0;
    }
    return skep_avro_decode(decoder, plan->children[value_branch], values, arena, error);
}

static const SkepVector *decode_mismatch(const SkepAvroPlan *plan, SkepAvroValues values, SkepArena *arena,
                                         GError **error) {
    for (size_t i = 0; i < values.n_values; i++) {
        if (values.offsets[i]) {
            skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "%s", plan->problem);
            return NULL;
        }
    }
    return skep_vector_nulls(arena, plan->type, values.n_values);
}

const SkepVector *skep_avro_decode(SkepAvroDecoder *decoder, const SkepAvroPlan *plan, SkepAvroValues values,
                                   SkepArena *arena, GError **error) {
    SkepVector *vector = NULL;
    switch (plan->kind) {
    case SKEP_AVRO_PLAN_NULLS:
        return skep_vector_nulls(arena, plan->type, values.n_values);
    case SKEP_AVRO_PLAN_MISMATCH:
        return decode_mismatch(plan, values, arena, error);
    case SKEP_AVRO_PLAN_BRANCHES:
        return skep_avro_without_null(plan->writer) != plan->writer
                   ? decode_nullable(decoder, plan, values, arena, error)
                   : decode_branches(decoder, plan, values, arena, error);
    case SKEP_AVRO_PLAN_DEFAULT:
        for (size_t i = 0; i < values.n_values; i++)
            values.offsets[i] = values.offsets[i] ? SKEP_AVRO_ZEROS : 0;
        values.bytes = plan->bytes;
        values.end = plan->end;
        return skep_avro_decode(decoder, plan->children[0], values, arena, error);
    case SKEP_AVRO_PLAN_CAST: {
        const SkepVector *stored = skep_avro_decode(decoder, plan->children[0], values, arena, error);
        return stored ? skep_cast(arena, stored, plan->children[0]->type, plan->type, decoder->environment,
                                  error)
                      : NULL;
    }
    case SKEP_AVRO_PLAN_PRIMITIVE:
        vector = decode_primitives(decoder, plan, values, arena);
        break;
    case SKEP_AVRO_PLAN_SYMBOLS:
        vector = decode_symbols(plan, values, arena, error);
        break;
    case SKEP_AVRO_PLAN_LIST:
        vector = decode_lists(decoder, plan, values, arena, error);
        break;
    case SKEP_AVRO_PLAN_RECORD:
        vector = decode_records(decoder, plan, values, arena, error);
        break;
    case SKEP_AVRO_PLAN_TAGGED:
        vector = decode_tagged(decoder, plan, values, arena, error);
        break;
    }
    return vector ? finish(vector, values, arena) : NULL;
}
