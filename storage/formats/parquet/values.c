/* Values are decoded in two steps: to the type that the file says they have, and then, if the table says
 * otherwise, to the field's. */
#include "storage/formats/parquet/values.h"

#include "common/cast.h"
#include "common/value_text.h"
#include "storage/formats/dense.h"
#include "storage/formats/simd.h"

/* Once this share of the rows is selected, narrowing them all is cheaper than picking them out first. */
#define DENSE_SHARE 8

typedef int32_t UnalignedInt32 __attribute__((aligned(1)));
typedef int64_t UnalignedInt64 __attribute__((aligned(1)));

static bool can_convert(const SkepType *from, const SkepType *to) {
    if (from == to || from->kind == SKEP_TYPE_VOID)
        return true;
    if (skep_type_is_text(to))
        return from->kind != SKEP_TYPE_DATE;
    if (to->kind == SKEP_TYPE_BINARY)
        return from->kind == SKEP_TYPE_STRING;
    if (to->kind == SKEP_TYPE_TIMESTAMP_LOCAL)
        return from->kind == SKEP_TYPE_TIMESTAMP;
    return skep_type_is_numeric(from) && skep_type_is_numeric(to);
}

bool skep_parquet_decoder_init(SkepParquetDecoder *decoder, const SkepParquetIndex *index,
                               const SkepParquetColumn *column, const SkepEnvironment *environment,
                               GError **error) {
    *decoder = (SkepParquetDecoder){.column = column, .environment = environment};
    if (!column->type)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "no SQL type holds the file's values");
    if (!can_convert(column->type, column->field_type))
        return skep_fail(error, SKEP_ERROR_DATA, "the file's %s values cannot be read as %s",
                         column->type->kind == SKEP_TYPE_DECIMAL ? "decimal" : column->type->name,
                         column->field_type->name);
    if (column->is_instant && column->field_type->kind != SKEP_TYPE_TIMESTAMP_LOCAL) {
        bool is_int96 = column->physical == SKEP_PARQUET_INT96;
        skep_clock_init(&decoder->clock,
                        is_int96 && index->writer_zone ? index->writer_zone : environment->time_zone,
                        is_int96 && index->has_legacy_zone);
    }
    return true;
}

/* Integers */

/* The bounds of 32-bit values are kept in 32 bits, or the loop would widen every lane. */
SKEP_INLINE void narrow_rows(const void *restrict in, bool is_wide, void *restrict out, SkepPhys phys,
                             SkepVector *vector) {
    int32_t min_32 = INT32_MAX, max_32 = INT32_MIN;
    int64_t min_64 = INT64_MAX, max_64 = INT64_MIN;
    for (size_t i = 0, n = vector->n_rows; i < n; i++) {
        int64_t value = is_wide ? ((const UnalignedInt64 *)in)[i] : ((const UnalignedInt32 *)in)[i];
        min_32 = MIN(min_32, (int32_t)value);
        max_32 = MAX(max_32, (int32_t)value);
        min_64 = MIN(min_64, value);
        max_64 = MAX(max_64, value);
        skep_store(out, phys, i, value);
    }
    vector->min = is_wide ? min_64 : min_32;
    vector->max = is_wide ? max_64 : max_32;
}

/* Fills the vector, whether or not the values fit its width, and sets its range. */
SKEP_INLINE void narrow_body(const void *in, size_t value_bytes, SkepVector *vector) {
    if (value_bytes == 4) {
        SKEP_WITH_WIDTH(vector->phys, width, narrow_rows(in, false, vector->data, width, vector));
    } else {
        SKEP_WITH_WIDTH(vector->phys, width, narrow_rows(in, true, vector->data, width, vector));
    }
}
SKEP_DEFINE_KERNEL(narrow, (const void *in, size_t value_bytes, SkepVector *vector),
                   (in, value_bytes, vector))

/* One pass, unless the values need more bits than the ones before them. */
static SkepVector *decode_integers(SkepParquetDecoder *decoder, const void *values, size_t value_bytes,
                                   uint32_t n_values, SkepArena *arena) {
    for (;;) {
        SkepVector *vector = skep_vector_new(arena, decoder->last_width, n_values);
        narrow(values, value_bytes, vector);
        decoder->last_width = skep_phys_for_range(vector->min, vector->max);
        if (decoder->last_width <= vector->phys)
            return vector;
    }
}

static const SkepVector *decode_unsigned(const uint8_t *values, size_t value_bytes, uint32_t n_values,
                                         SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, n_values);
    SkepInt128 *out = vector->data;
    for (size_t i = 0; i < n_values; i++)
        out[i] = value_bytes == 4 ? skep_read_u32(values + i * 4) : skep_read_u64(values + i * 8);
    return skep_vector_narrow(arena, vector);
}

/* Decimals in big-endian two's complement */

SKEP_INLINE int64_t read_short_decimal(const uint8_t *bytes, size_t length) {
    return (int64_t)GUINT64_FROM_BE(skep_read_u64(bytes)) >> (64 - 8 * length);
}

bool skep_parquet_read_decimal(const uint8_t *bytes, size_t length, SkepInt128 *value) {
    for (; length > sizeof *value; bytes++, length--) {
        if (bytes[0] != (uint8_t)((int8_t)bytes[1] >> 7))
            return false;
    }
    SkepUInt128 bits =
        (SkepUInt128)GUINT64_FROM_BE(skep_read_u64(bytes)) << 64 | GUINT64_FROM_BE(skep_read_u64(bytes + 8));
    *value = length > 0 ? (SkepInt128)bits >> (128 - 8 * length) : 0;
    return skep_decimal_fits(*value, SKEP_MAX_PRECISION);
}

#if SKEP_X86
/* Each value's bytes go, reversed, to the top of a lane, and a shift brings them down with their sign. */
SKEP_AVX512 static void widen_decimals_avx512(const uint8_t *values, size_t length, size_t n_values,
                                              int64_t *out) {
    uint8_t places[64];
    for (size_t i = 0; i < sizeof places; i++)
        places[i] = (uint8_t)(i / 8 * length + 7 - i % 8);
    __m512i gather = _mm512_loadu_si512(places), shift = _mm512_set1_epi64((int64_t)(64 - 8 * length));
    for (size_t i = 0; i < n_values; i += 8) {
        __m512i lanes = _mm512_permutexvar_epi8(gather, _mm512_loadu_si512(values + i * length));
        _mm512_storeu_si512(out + i, _mm512_srav_epi64(lanes, shift));
    }
}
#endif

static void widen_decimals(const uint8_t *values, size_t length, size_t n_values, int64_t *out) {
#if SKEP_X86
    if (skep_isa() == SKEP_ISA_AVX512) {
        widen_decimals_avx512(values, length, n_values, out);
        return;
    }
#endif
    for (size_t i = 0; i < n_values; i++)
        out[i] = read_short_decimal(values + i * length, length);
}

static const SkepVector *decode_short_decimals(SkepParquetDecoder *decoder, const uint8_t *values,
                                               uint32_t n_values, SkepArena *arena) {
    int64_t *wide = skep_arena_array(arena, int64_t, n_values);
    widen_decimals(values, decoder->column->value_bytes, n_values, wide);
    return decode_integers(decoder, wide, sizeof *wide, n_values, arena);
}

static const SkepVector *decode_long_decimals(const SkepVector *strings, SkepArena *arena, GError **error) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, strings->n_rows);
    const SkepString *in = strings->data;
    for (size_t i = 0; i < strings->n_rows; i++) {
        if (!skep_parquet_read_decimal((const uint8_t *)skep_string_bytes(&in[i]), in[i].length,
                                       (SkepInt128 *)vector->data + i)) {
            skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "a decimal has more than 38 digits");
            return NULL;
        }
    }
    return skep_vector_narrow(arena, vector);
}

/* Dates and times */

/* An INT96 with more than a day of nanoseconds is a time that clocks skipped (see plain.c), so it takes the
 * offset of the day before. */
static const SkepVector *decode_timestamps(SkepParquetDecoder *decoder, const uint8_t *values,
                                           uint32_t n_values, SkepArena *arena) {
    const SkepParquetColumn *column = decoder->column;
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I128, n_values);
    SkepInt128 *out = vector->data;
    for (size_t i = 0; i < n_values; i++, values += column->value_bytes) {
        int64_t count = (int64_t)skep_read_u64(values), carried = 0;
        if (column->physical != SKEP_PARQUET_INT96) {
            out[i] = (SkepInt128)count * column->nanos_per_unit;
        } else if (column->type->kind == SKEP_TYPE_TIMESTAMP) {
            int32_t days = (int32_t)(skep_read_u32(values + 8) - SKEP_PARQUET_JULIAN_1970);
            days = column->is_hybrid && days < SKEP_FIRST_GREGORIAN_DAY ? skep_from_hybrid_day(days) : days;
            out[i] = (SkepInt128)days * SKEP_NANOS_PER_DAY + count;
            carried = count >= SKEP_NANOS_PER_DAY ? SKEP_NANOS_PER_DAY : 0;
        } else {
            out[i] = count;
            continue;
        }
        if (decoder->clock.zone)
            out[i] = skep_clock_to_local(&decoder->clock, out[i] - carried) + carried;
    }
    return skep_vector_narrow(arena, vector);
}

/* From the stored type to the field's */

static bool is_exact_number(const SkepType *type) {
    return skep_type_is_integral(type) || type->kind == SKEP_TYPE_DECIMAL;
}

static int scale_of(const SkepType *type) {
    return type->kind == SKEP_TYPE_DECIMAL ? type->scale : 0;
}

bool skep_parquet_may_add_nulls(const SkepParquetColumn *column) {
    const SkepType *from = column->type, *to = column->field_type;
    return !from || !can_convert(from, to) || (from != to && !skep_type_is_text(to));
}

bool skep_parquet_is_verbatim(const SkepParquetColumn *column) {
    const SkepType *from = column->type, *to = column->field_type;
    if (!from || !can_convert(from, to))
        return false;
    if (is_exact_number(from) && is_exact_number(to))
        return scale_of(from) == scale_of(to);
    return from == to || (from->kind == SKEP_TYPE_STRING && to->kind == SKEP_TYPE_BINARY) ||
           (from->kind == SKEP_TYPE_FLOAT && to->kind == SKEP_TYPE_DOUBLE) ||
           (column->is_instant && to->kind == SKEP_TYPE_TIMESTAMP_LOCAL);
}

bool skep_parquet_holds_range(const SkepType *type, SkepInt128 min, SkepInt128 max) {
    if (type->kind == SKEP_TYPE_DECIMAL)
        return skep_decimal_fits(min, type->precision) && skep_decimal_fits(max, type->precision);
    return !skep_type_is_integral(type) || (skep_fits_int64(min) && skep_fits_int64(max) &&
                                            skep_phys_for_range((int64_t)min, (int64_t)max) <= type->phys);
}

static bool holds_vector(const SkepType *type, const SkepVector *vector) {
    return !is_exact_number(type) || (vector->phys <= MIN(type->phys, SKEP_PHYS_I64) &&
                                      skep_parquet_holds_range(type, vector->min, vector->max));
}

/* Where CAST would wrap, truncate or overflow to infinity, Hive's Parquet reader gives NULL. */
static const SkepVector *drop_altered(const SkepParquetDecoder *decoder, const SkepVector *stored,
                                      const SkepVector *cast, SkepArena *arena, GError **error) {
    const SkepType *from = decoder->column->type, *to = decoder->column->field_type;
    const SkepVector *back = skep_cast(arena, cast, to, from, decoder->environment, error);
    if (!back)
        return NULL;
    uint64_t *valid = skep_bits_copy(arena, back->valid, stored->n_rows);
    for (size_t i = 0; i < stored->n_rows; i++) {
        bool is_kept;
        if (stored->phys == SKEP_PHYS_F64) {
            double before = ((const double *)stored->data)[i], after = ((const double *)back->data)[i];
            is_kept = before == after || (to->kind == SKEP_TYPE_FLOAT && !__builtin_isinf(after));
        } else {
            is_kept =
                skep_load_wide(stored->data, stored->phys, i) == skep_load_wide(back->data, back->phys, i);
        }
        if (!is_kept)
            skep_bit_clear(valid, i);
    }
    return skep_vector_mask(arena, cast, valid);
}

static const SkepVector *convert(const SkepParquetDecoder *decoder, const SkepVector *stored,
                                 SkepArena *arena, GError **error) {
    const SkepType *from = decoder->column->type, *to = decoder->column->field_type;
    if (from == to || (skep_parquet_is_verbatim(decoder->column) && holds_vector(to, stored)))
        return stored;
    if (skep_type_is_text(to) && (from->kind == SKEP_TYPE_BOOLEAN || from->kind == SKEP_TYPE_DECIMAL)) {
        stored = skep_format_plainly(arena, stored, from, NULL);
        from = skep_type(SKEP_TYPE_STRING);
    }
    const SkepVector *cast = skep_cast(arena, stored, from, to, decoder->environment, error);
    if (cast &&
        (skep_type_is_integral(to) || (to->kind == SKEP_TYPE_FLOAT && from->kind == SKEP_TYPE_DOUBLE)))
        return drop_altered(decoder, stored, cast, arena, error);
    return cast;
}

const SkepVector *skep_parquet_decode_vector(SkepParquetDecoder *decoder, const SkepVector *stored,
                                             SkepArena *arena, GError **error) {
    if (decoder->column->type->kind == SKEP_TYPE_DECIMAL)
        stored = decode_long_decimals(stored, arena, error);
    return stored ? convert(decoder, stored, arena, error) : NULL;
}

/* Values of a fixed size */

SKEP_INLINE void pick_sized(uint8_t *restrict out, const uint8_t *restrict in, size_t size, size_t n_copied,
                            const SkepSelection *selection) {
    const uint32_t *rows = selection->rows;
    for (size_t i = 0, n = selection->n_rows; i < n; i++)
        memcpy(out + i * size, in + rows[i] * size, n_copied);
}

static const uint8_t *pick(const uint8_t *values, size_t size, const SkepSelection *selection,
                           SkepArena *arena) {
    uint8_t *out = skep_arena_buffer(arena, selection->n_rows * size);
    if (size == 4)
        pick_sized(out, values, 4, 4, selection);
    else if (size == 8)
        pick_sized(out, values, 8, 8, selection);
    else
        pick_sized(out, values, size, 16, selection);
    return out;
}

static const SkepVector *view_byte_arrays(const uint8_t *values, size_t size, uint32_t n_values,
                                          const SkepSelection *selection, SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRING, selection ? selection->n_rows : n_values);
    for (size_t i = 0; i < vector->n_rows; i++)
        ((SkepString *)vector->data)[i] =
            skep_string((const char *)values + (selection ? selection->rows[i] : i) * size, (uint32_t)size);
    return vector;
}

static const SkepVector *decode_stored(SkepParquetDecoder *decoder, const uint8_t *values, uint32_t n_values,
                                       SkepArena *arena) {
    const SkepParquetColumn *column = decoder->column;
    if (column->type->kind == SKEP_TYPE_TIMESTAMP || column->physical == SKEP_PARQUET_INT96)
        return decode_timestamps(decoder, values, n_values, arena);
    if (column->type->phys == SKEP_PHYS_F64)
        return skep_reals_from_bytes(values, column->value_bytes, n_values, arena);
    if (column->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY)
        return decode_short_decimals(decoder, values, n_values, arena);
    const SkepVector *vector = decode_integers(decoder, values, column->value_bytes, n_values, arena);
    if (column->is_unsigned && vector->min < 0)
        return decode_unsigned(values, column->value_bytes, n_values, arena);
    return column->is_hybrid ? skep_from_hybrid_dates(arena, vector) : vector;
}

const SkepVector *skep_parquet_decode_fixed(SkepParquetDecoder *decoder, const uint8_t *values,
                                            uint32_t n_values, const SkepSelection *selection,
                                            SkepArena *arena, GError **error) {
    const SkepParquetColumn *column = decoder->column;
    size_t size = column->value_bytes;
    if (column->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY &&
        (column->type->kind != SKEP_TYPE_DECIMAL || size > 8))
        return skep_parquet_decode_vector(decoder, view_byte_arrays(values, size, n_values, selection, arena),
                                          arena, error);

    bool is_cheap = column->physical != SKEP_PARQUET_INT96 && column->type->phys != SKEP_PHYS_F64 &&
                    column->type->kind != SKEP_TYPE_TIMESTAMP;
    if (selection && !(is_cheap && selection->mask && selection->n_rows >= n_values / DENSE_SHARE)) {
        values = pick(values, size, selection, arena);
        n_values = selection->n_rows;
        selection = NULL;
    }
    const SkepVector *stored = decode_stored(decoder, values, n_values, arena);
    return convert(decoder, selection ? skep_vector_take(arena, stored, selection) : stored, arena, error);
}
