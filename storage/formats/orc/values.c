/* Values are decoded to the type that the file says they have, and then converted if the table says
 * otherwise. Strings point into their stream's buffer. */
#include "storage/formats/orc/values.h"

#include "common/decimal.h"
#include "storage/formats/dense.h"
#include "storage/formats/orc/convert.h"

#define MAX_SHORT_DIGITS 18
#define MAX_STORED_SCALE 1000

static SkepOrcDecoder *open_stream(const SkepOrcValues *values, Orc__Role role, SkepOrcCoding coding,
                                   bool is_signed) {
    const SkepOrcStripe *stripe = values->stripe;
    return skep_orc_decoder_new(&stripe->source, stripe->columns[values->column->id].extents[role], coding,
                                is_signed);
}

static const Orc__Encoding *encoding_of(const SkepOrcValues *values) {
    return values->stripe->footer->encodings[values->column->id];
}

static SkepOrcDecoder *open_integers(const SkepOrcValues *values, Orc__Role role, bool is_signed) {
    bool is_v2 = encoding_of(values)->scheme >= ORC__SCHEME__DIRECT_V2;
    return open_stream(values, role, is_v2 ? SKEP_ORC_CODING_V2 : SKEP_ORC_CODING_V1, is_signed);
}

static SkepOrcDecoder *open_data(const SkepOrcValues *values) {
    switch (values->column->kind) {
    case ORC__KIND__STRUCT:
        return NULL;
    case ORC__KIND__LIST:
    case ORC__KIND__MAP:
        return open_integers(values, ORC__ROLE__LENGTH, false);
    case ORC__KIND__BOOLEAN:
        return open_stream(values, ORC__ROLE__DATA, SKEP_ORC_CODING_BITS, false);
    case ORC__KIND__BYTE:
    case ORC__KIND__UNION:
        return open_stream(values, ORC__ROLE__DATA, SKEP_ORC_CODING_BYTES, true);
    case ORC__KIND__DECIMAL:
        return open_stream(values, ORC__ROLE__DATA, SKEP_ORC_CODING_VARINTS, true);
    default:
        if (values->is_coded || skep_phys_is_integer(values->column->stored->phys))
            return open_integers(values, ORC__ROLE__DATA, !values->is_coded);
        return open_stream(values, ORC__ROLE__DATA, SKEP_ORC_CODING_RAW, false);
    }
}

bool skep_orc_values_init(SkepOrcValues *values, SkepOrcStripe *stripe, const SkepOrcColumn *column,
                          GError **error) {
    *values = (SkepOrcValues){.stripe = stripe, .column = column};
    Orc__Scheme scheme = encoding_of(values)->scheme;
    bool holds_strings = column->stored && column->stored->phys == SKEP_PHYS_STRING;
    values->is_coded = scheme == ORC__SCHEME__DICTIONARY || scheme == ORC__SCHEME__DICTIONARY_V2;
    if (scheme > ORC__SCHEME__DICTIONARY_V2 || (values->is_coded && !holds_strings))
        return skep_orc_damaged(error, "its encoding does not suit its type");
    if (column->kind == ORC__KIND__TIMESTAMP && stripe->is_zone_unknown)
        return skep_fail(error, SKEP_ERROR_DATA, "it was written in the unknown time zone '%s'",
                         stripe->footer->time_zone);
    values->data = open_data(values);
    if (holds_strings && !values->is_coded)
        values->extra = open_integers(values, ORC__ROLE__LENGTH, false);
    else if (column->kind == ORC__KIND__DECIMAL || column->kind == ORC__KIND__TIMESTAMP ||
             column->kind == ORC__KIND__INSTANT)
        values->extra = open_integers(values, ORC__ROLE__SECONDARY, column->kind == ORC__KIND__DECIMAL);
    return true;
}

void skep_orc_values_clear(SkepOrcValues *values) {
    skep_orc_decoder_free(values->data);
    skep_orc_decoder_free(values->extra);
    skep_orc_decoder_free(values->dictionary_bytes);
    skep_buffer_clear(&values->entries);
}

/* Strings */

const uint32_t *skep_orc_read_lengths(SkepOrcDecoder *decoder, uint32_t n_lengths, uint64_t *sum,
                                      SkepArena *arena, GError **error) {
    const SkepVector *vector = skep_orc_decode_integers(decoder, n_lengths, arena, error);
    if (!vector)
        return NULL;
    if (vector->min < 0 || vector->max > INT32_MAX) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "a length is damaged");
        return NULL;
    }
    const uint32_t *lengths = skep_vector_resize(arena, vector, SKEP_PHYS_I32)->data;
    uint64_t total = 0;
    for (size_t i = 0; i < n_lengths; i++)
        total += lengths[i];
    *sum = total;
    return lengths;
}

/* As skep_string(), without the branches on length, which text mispredicts. */
static void cut_strings(SkepString *restrict out, const uint8_t *bytes, const uint32_t *lengths, size_t n) {
    static const uint8_t masks[2 * SKEP_STRING_INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                                255, 255, 255, 255, 255, 255};
    for (size_t i = 0; i < n; i++) {
        size_t length = lengths[i];
        const uint8_t *mask = masks + SKEP_STRING_INLINE_BYTES - MIN(length, SKEP_STRING_INLINE_BYTES);
        uint64_t tail = skep_read_u64(bytes + 4) & skep_read_u64(mask + 4);
        uint64_t is_long = 0 - (uint64_t)(length > SKEP_STRING_INLINE_BYTES);
        out[i].words[0] = length | (uint64_t)(skep_read_u32(bytes) & skep_read_u32(mask)) << 32;
        out[i].words[1] = tail ^ ((tail ^ (uintptr_t)bytes) & is_long);
        bytes += length;
    }
}

static bool make_strings(const SkepOrcValues *values, SkepOrcDecoder *source, const uint32_t *lengths,
                         uint64_t n_bytes, SkepVector *out, GError **error) {
    const uint8_t *bytes = skep_orc_decode_raw(source, n_bytes, error);
    if (!bytes)
        return false;
    cut_strings(out->data, bytes, lengths, out->n_rows);
    skep_orc_fit_strings(out->data, out->n_rows, values->column->stored, values->column->type);
    return true;
}

static const SkepVector *read_strings(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                      GError **error) {
    uint64_t n_bytes;
    const uint32_t *lengths = skep_orc_read_lengths(values->extra, n_values, &n_bytes, arena, error);
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, n_values);
    return lengths && make_strings(values, values->data, lengths, n_bytes, vector, error) ? vector : NULL;
}

/* A piece at a time, so that memory is taken only for entries that are really there. */
static bool read_entry_lengths(const SkepOrcValues *values, SkepBytes *all, uint64_t *n_bytes,
                               SkepArena *arena, GError **error) {
    g_autoptr(SkepOrcDecoder) decoder = open_integers(values, ORC__ROLE__LENGTH, false);
    for (uint32_t n_left = encoding_of(values)->n_entries, n; n_left > 0; n_left -= n) {
        SkepArenaMark mark = skep_arena_mark(arena);
        uint64_t sum;
        n = MIN(n_left, SKEP_BATCH_ROWS);
        const uint32_t *lengths = skep_orc_read_lengths(decoder, n, &sum, arena, error);
        if (!lengths ||
            !skep_bytes_append(all, values->stripe->source.budget, lengths, n * sizeof *lengths, error))
            return false;
        *n_bytes += sum;
        skep_arena_release(arena, mark);
    }
    return true;
}

static bool load_dictionary(SkepOrcValues *values, SkepArena *arena, GError **error) {
    uint32_t n_entries = encoding_of(values)->n_entries;
    if (n_entries == 0 || n_entries > INT32_MAX)
        return skep_orc_damaged(error, "the size of its dictionary is damaged");
    SkepBytes lengths = {0};
    uint64_t n_bytes = 0;
    values->dictionary_bytes = open_stream(values, ORC__ROLE__DICTIONARY_DATA, SKEP_ORC_CODING_RAW, false);
    bool ok = read_entry_lengths(values, &lengths, &n_bytes, arena, error) &&
              skep_buffer_reserve(&values->entries, values->stripe->source.budget,
                                  n_entries * sizeof(SkepString), error);
    values->dictionary =
        (SkepVector){.phys = SKEP_PHYS_STRING, .n_rows = n_entries, .data = values->entries.data};
    values->dictionary_id = skep_dictionary_id_new();
    ok = ok && make_strings(values, values->dictionary_bytes, lengths.buffer.data, n_bytes,
                            &values->dictionary, error);
    skep_bytes_clear(&lengths);
    return ok;
}

static const SkepVector *read_coded(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                    GError **error) {
    if (values->dictionary.n_rows == 0 && !load_dictionary(values, arena, error))
        return NULL;
    const SkepVector *codes = skep_orc_decode_integers(values->data, n_values, arena, error);
    if (codes && (codes->min < 0 || codes->max >= values->dictionary.n_rows)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "a code lies outside its dictionary");
        return NULL;
    }
    return codes ? skep_vector_encode(arena, codes, &values->dictionary, values->dictionary_id) : NULL;
}

/* Decimals. Each has its own scale: Hive drops the zeros at the end of a fraction. */

SKEP_INLINE void scale_up_body(int64_t *restrict out, const int64_t *digits, const int8_t *scales, int scale,
                               size_t n) {
    int64_t factors[MAX_SHORT_DIGITS + 1];
    for (int i = 0; i <= MAX_SHORT_DIGITS; i++)
        factors[i] = (int64_t)skep_pow10(i);
    for (size_t i = 0; i < n; i++)
        out[i] = digits[i] * factors[scale - scales[i]];
}
SKEP_DEFINE_KERNEL(scale_up,
                   (int64_t *restrict out, const int64_t *digits, const int8_t *scales, int scale, size_t n),
                   (out, digits, scales, scale, n))

static bool has_digits(const SkepVector *vector, int n_digits) {
    return vector->phys <= SKEP_PHYS_I64 && n_digits >= 0 && skep_decimal_fits(vector->min, n_digits) &&
           skep_decimal_fits(vector->max, n_digits);
}

static const SkepVector *rescale(const SkepVector *digits, const SkepVector *scales, const SkepType *type,
                                 SkepArena *arena) {
    const SkepVector *scaled = scales->min == type->scale && scales->max == type->scale ? digits : NULL;
    if (!scaled && scales->min >= 0 && scales->max <= type->scale &&
        has_digits(digits, MAX_SHORT_DIGITS - (type->scale - (int)scales->min))) {
        SkepVector *product = skep_vector_new(arena, SKEP_PHYS_I64, digits->n_rows);
        scale_up(product->data, skep_vector_resize(arena, digits, SKEP_PHYS_I64)->data, scales->data,
                 type->scale, digits->n_rows);
        scaled = skep_vector_narrow(arena, product);
    }
    if (scaled && has_digits(scaled, type->precision))
        return scaled;

    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, digits->n_rows);
    uint64_t *valid = skep_bits_new(arena, digits->n_rows, true);
    for (size_t i = 0; i < digits->n_rows; i++) {
        SkepDecimal value = {skep_load_wide(digits->data, digits->phys, i),
                             (int)skep_load(scales->data, scales->phys, i)};
        SkepInt128 *out = (SkepInt128 *)vector->data + i;
        if (!skep_decimal_fits(value.unscaled, SKEP_MAX_PRECISION) ||
            !skep_decimal_rescale(value, type, out)) {
            *out = 0;
            skep_bit_clear(valid, i);
            vector->valid = valid;
        }
    }
    return skep_vector_narrow(arena, vector);
}

static const SkepVector *read_decimals(SkepOrcValues *values, const SkepType *type, uint32_t n_values,
                                       SkepArena *arena, GError **error) {
    const SkepVector *digits = skep_orc_decode_integers(values->data, n_values, arena, error);
    const SkepVector *scales =
        digits ? skep_orc_decode_integers(values->extra, n_values, arena, error) : NULL;
    if (scales && (scales->min < -MAX_STORED_SCALE || scales->max > MAX_STORED_SCALE)) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "the scale of a decimal is damaged");
        return NULL;
    }
    return scales ? rescale(digits, scales, type, arena) : NULL;
}

/* The rest */

static const SkepVector *read_reals(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                    GError **error) {
    size_t size = values->column->kind == ORC__KIND__FLOAT ? sizeof(float) : sizeof(double);
    const uint8_t *bytes = skep_orc_decode_raw(values->data, n_values * size, error);
    return bytes ? skep_reals_from_bytes(bytes, size, n_values, arena) : NULL;
}

static const SkepVector *read_timestamps(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                         GError **error) {
    SkepOrcStripe *stripe = values->stripe;
    const SkepVector *seconds = skep_orc_decode_integers(values->data, n_values, arena, error);
    const SkepVector *nanos =
        seconds ? skep_orc_decode_integers(values->extra, n_values, arena, error) : NULL;
    SkepClock *clock =
        values->column->kind == ORC__KIND__TIMESTAMP && stripe->clock.zone ? &stripe->clock : NULL;
    return nanos ? skep_orc_join_timestamps(seconds, nanos, clock, stripe->index, arena) : NULL;
}

static const SkepVector *read_dates(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                    GError **error) {
    const SkepVector *days = skep_orc_decode_integers(values->data, n_values, arena, error);
    if (days && days->phys > SKEP_PHYS_I32) {
        skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "a date is damaged");
        return NULL;
    }
    return days && values->stripe->index->is_hybrid ? skep_from_hybrid_dates(arena, days) : days;
}

static const SkepVector *read_stored(SkepOrcValues *values, const SkepType *type, uint32_t n_values,
                                     SkepArena *arena, GError **error) {
    if (type->phys == SKEP_PHYS_STRING)
        return (values->is_coded ? read_coded : read_strings)(values, n_values, arena, error);
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN: {
        const uint64_t *bits = skep_orc_decode_bits(values->data, n_values, arena, error);
        return bits ? skep_vector_from_bits(arena, bits, NULL, n_values) : NULL;
    }
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        return read_reals(values, n_values, arena, error);
    case SKEP_TYPE_DECIMAL:
        return read_decimals(values, type, n_values, arena, error);
    case SKEP_TYPE_DATE:
        return read_dates(values, n_values, arena, error);
    case SKEP_TYPE_TIMESTAMP:
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return read_timestamps(values, n_values, arena, error);
    default:
        return skep_orc_decode_integers(values->data, n_values, arena, error);
    }
}

const SkepVector *skep_orc_values_read(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                       GError **error) {
    const SkepType *to = values->column->type, *from = values->column->stored;
    if (from->kind == SKEP_TYPE_DECIMAL && to->kind == SKEP_TYPE_DECIMAL)
        from = to;
    const SkepVector *stored = read_stored(values, from, n_values, arena, error);
    return stored ? skep_orc_convert(stored, from, to, values->stripe->spec->environment, arena, error)
                  : NULL;
}
