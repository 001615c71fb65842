/* Types are stored as Hive stores them. Decimals would read faster as integers, but Hive then misreads those
 * in a map, or in a column whose scale has changed. */
#include "storage/formats/parquet/plain.h"

#include "common/decimal.h"

#define FIRST_DAY_OF_1900 (-25567)

static uint32_t decimal_bytes(int precision) {
    uint32_t n_bytes = 1;
    while (n_bytes < sizeof(SkepInt128) && skep_decimal_fits((SkepInt128)1 << (8 * n_bytes - 1), precision))
        n_bytes++;
    return n_bytes;
}

bool skep_parquet_choose_form(const SkepType *type, const SkepParquetWriteOptions *options,
                              SkepParquetForm *form) {
    if (type->phys == SKEP_PHYS_STRING)
        *form = (SkepParquetForm){SKEP_PARQUET_BYTE_ARRAY, 0};
    else if (type->kind == SKEP_TYPE_BOOLEAN)
        *form = (SkepParquetForm){SKEP_PARQUET_BOOLEAN, 1};
    else if (type->kind == SKEP_TYPE_DECIMAL)
        *form = (SkepParquetForm){SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY, decimal_bytes(type->precision)};
    else if (type->kind == SKEP_TYPE_FLOAT)
        *form = (SkepParquetForm){SKEP_PARQUET_FLOAT, 4};
    else if (type->kind == SKEP_TYPE_DOUBLE)
        *form = (SkepParquetForm){SKEP_PARQUET_DOUBLE, 8};
    else if (type->kind == SKEP_TYPE_TIMESTAMP && !options->time_unit)
        *form = (SkepParquetForm){SKEP_PARQUET_INT96, 12};
    else if (type->kind == SKEP_TYPE_TIMESTAMP || type->kind == SKEP_TYPE_BIGINT)
        *form = (SkepParquetForm){SKEP_PARQUET_INT64, 8};
    else if (skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE)
        *form = (SkepParquetForm){SKEP_PARQUET_INT32, 4};
    else
        return false;
    return true;
}

/* Dates and times */

/* Hive moves forward a time that the zone's clocks skip, and a day that the hybrid calendar skips. It reads
 * the same from an earlier day with more than a day of nanoseconds, from which our reader gets the true
 * value. */
static SkepInt128 store_int96(SkepParquetTimes *times, SkepInt128 local) {
    SkepInt128 utc = skep_clock_to_utc(&times->clock, local);
    SkepMoment moment = skep_moment(utc);
    int32_t days = moment.days,
            n_carried = times->clock.zone && skep_clock_to_local(&times->clock, utc) != local;
    if (days < FIRST_DAY_OF_1900) {
        times->has_old_int96 = true;
        int32_t n_skipped = days - (SKEP_FIRST_GREGORIAN_DAY - SKEP_SKIPPED_DAYS - 1);
        n_carried = n_skipped > 0 && n_skipped <= SKEP_SKIPPED_DAYS ? n_skipped : n_carried;
        days = skep_to_hybrid_day(days);
    }
    int64_t nanos = (n_carried * SKEP_SECONDS_PER_DAY + moment.second) * SKEP_NANOS_PER_SECOND + moment.nanos;
    return (SkepInt128)((uint32_t)(days - n_carried) + SKEP_PARQUET_JULIAN_1970) << 64 | nanos;
}

static const SkepVector *store_timestamps(SkepParquetTimes *times, const SkepVector *vector,
                                          SkepArena *arena) {
    int64_t unit = skep_parquet_nanos_per_unit[times->options->time_unit];
    SkepVector *stored = skep_vector_new(arena, unit ? SKEP_PHYS_I64 : SKEP_PHYS_I128, vector->n_rows);
    uint64_t *valid = skep_bits_copy(arena, vector->valid, vector->n_rows);
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        SkepInt128 value = skep_bit_get(valid, i) ? skep_load_wide(vector->data, vector->phys, i) : 0;
        if (!unit) {
            ((SkepInt128 *)stored->data)[i] = store_int96(times, value);
            continue;
        }
        value = skep_fits_int64(value) ? skep_floor_divide((int64_t)value, unit)
                                       : value / unit - (value % unit < 0);
        ((int64_t *)stored->data)[i] = (int64_t)value;
        if (!skep_fits_int64(value))
            skep_bit_clear(valid, i);
    }
    stored->valid = skep_bits_count(valid, vector->n_rows) < vector->n_rows ? valid : NULL;
    return stored;
}

const SkepVector *skep_parquet_store(SkepParquetTimes *times, const SkepType *type, const SkepVector *vector,
                                     SkepArena *arena) {
    if (type->kind == SKEP_TYPE_TIMESTAMP)
        return store_timestamps(times, skep_vector_flatten(arena, vector), arena);
    if (type->kind != SKEP_TYPE_DATE)
        return vector;
    vector = skep_vector_flatten(arena, vector);
    int64_t min, max;
    if (vector->min >= SKEP_FIRST_GREGORIAN_DAY || !skep_vector_range(vector, &min, &max) ||
        min >= SKEP_FIRST_GREGORIAN_DAY)
        return vector;
    times->has_old_dates = true;
    return times->options->has_hybrid_dates ? skep_to_hybrid_dates(arena, vector) : vector;
}

/* Sizes */

SKEP_INLINE size_t sum_lengths(const SkepString *strings, const void *codes, SkepPhys phys, size_t n_rows) {
    size_t n_bytes = 0;
    for (size_t i = 0; i < n_rows; i++)
        n_bytes += strings[codes ? (size_t)skep_load(codes, phys, i) : i].length;
    return n_bytes;
}

size_t skep_parquet_measure(const SkepVector *vector, SkepArena *arena) {
    size_t n_rows = vector->n_rows, n_bytes = 0;
    const SkepVector *values = vector->shape == SKEP_SHAPE_DICTIONARY ? vector->dictionary : vector;
    if (values->phys < SKEP_PHYS_STRING)
        return n_rows * skep_phys_size(values->phys);
    if (values->phys > SKEP_PHYS_STRING) {
        vector = skep_vector_pack_list(arena, vector);
        for (uint32_t i = 0; i < vector->n_children; i++)
            n_bytes += skep_parquet_measure(vector->children[i], arena);
    } else if (vector->shape == SKEP_SHAPE_DICTIONARY) {
        SKEP_WITH_WIDTH(vector->phys, width,
                        n_bytes = sum_lengths(values->data, vector->data, width, n_rows));
    } else if (vector->shape == SKEP_SHAPE_CONSTANT) {
        n_bytes = n_rows * ((const SkepString *)vector->data)->length;
    } else {
        n_bytes = sum_lengths(vector->data, NULL, SKEP_PHYS_I8, n_rows);
    }
    return n_bytes + n_rows * sizeof(uint32_t);
}

/* PLAIN */

void skep_parquet_put_value(SkepParquetForm form, const SkepValue *value, uint8_t *out) {
    if (form.physical == SKEP_PARQUET_FLOAT) {
        memcpy(out, &(float){(float)value->real}, sizeof(float));
    } else if (form.physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY) {
        SkepUInt128 bits = (SkepUInt128)value->integer << (128 - 8 * form.value_bytes);
        uint64_t words[] = {GUINT64_TO_BE((uint64_t)(bits >> 64)), GUINT64_TO_BE((uint64_t)bits)};
        memcpy(out, words, sizeof words);
    } else {
        memcpy(out, &value->integer, sizeof value->integer); /* a double shares the union */
    }
}

/* A short string is held as PLAIN has it: its length, and then its bytes. */
static void put_strings(const SkepString *strings, size_t n_strings, uint8_t *out) {
    for (size_t i = 0; i < n_strings; i++) {
        SkepString string = strings[i];
        memcpy(out, &string, sizeof string);
        out += sizeof string.length;
        if (string.length > SKEP_PADDING_BYTES)
            memcpy(out, string.pointer, string.length);
        else if (string.length > SKEP_STRING_INLINE_BYTES)
            memcpy(out, string.pointer, SKEP_PADDING_BYTES);
        out += string.length;
    }
}

SKEP_INLINE void put_short_decimals(const void *values, SkepPhys phys, size_t n_values, size_t size,
                                    uint8_t *out) {
    for (size_t i = 0; i < n_values; i++) {
        uint64_t word = GUINT64_TO_BE((uint64_t)skep_load(values, phys, i) << (64 - 8 * size));
        memcpy(out + i * size, &word, sizeof word);
    }
}

void skep_parquet_put_plain(SkepParquetForm form, const SkepVector *vector, uint8_t *out, SkepArena *arena) {
    vector = skep_vector_flatten(arena, vector);
    size_t size = form.value_bytes, n_rows = vector->n_rows;
    if (form.physical == SKEP_PARQUET_BYTE_ARRAY) {
        put_strings(vector->data, n_rows, out);
    } else if (form.physical == SKEP_PARQUET_DOUBLE) {
        memcpy(out, vector->data, n_rows * size);
    } else if (form.physical <= SKEP_PARQUET_INT64) {
        skep_convert_width(out, (SkepPhys)__builtin_ctzl(size), vector->data, vector->phys, n_rows);
    } else if (size <= sizeof(int64_t) && vector->phys <= SKEP_PHYS_I64) {
        SKEP_WITH_WIDTH(vector->phys, width, put_short_decimals(vector->data, width, n_rows, size, out));
    } else {
        for (size_t i = 0; i < n_rows; i++) {
            SkepValue value = {0};
            if (vector->phys == SKEP_PHYS_F64)
                value.real = ((const double *)vector->data)[i];
            else
                value.integer = skep_load_wide(vector->data, vector->phys, i);
            skep_parquet_put_value(form, &value, out + i * size);
        }
    }
}
