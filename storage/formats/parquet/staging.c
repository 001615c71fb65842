/* Types are stored as Hive stores them, except that short decimals are integers, which read faster. */
#include "storage/formats/parquet/staging.h"

#include "common/datetime.h"

#define PAGE_BYTES ((size_t)1 << 20)
#define MAX_BATCH_BYTES ((size_t)1 << 30)
#define MAX_BOUND_BYTES 256

static bool choose_physical(const SkepType *type, SkepParquetPhysical *physical) {
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        *physical = SKEP_PARQUET_BOOLEAN;
        return true;
    case SKEP_TYPE_DECIMAL:
        *physical = type->precision <= 9    ? SKEP_PARQUET_INT32
                    : type->precision <= 18 ? SKEP_PARQUET_INT64
                                            : SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY;
        return true;
    case SKEP_TYPE_FLOAT:
    case SKEP_TYPE_DOUBLE:
        *physical = type->kind == SKEP_TYPE_FLOAT ? SKEP_PARQUET_FLOAT : SKEP_PARQUET_DOUBLE;
        return true;
    case SKEP_TYPE_TIMESTAMP: /* INT64 holds either its range or its nanoseconds, but not both */
        *physical = SKEP_PARQUET_INT96;
        return true;
    default:
        *physical = type->phys == SKEP_PHYS_STRING   ? SKEP_PARQUET_BYTE_ARRAY
                    : type->kind == SKEP_TYPE_BIGINT ? SKEP_PARQUET_INT64
                                                     : SKEP_PARQUET_INT32;
        return type->phys == SKEP_PHYS_STRING || skep_type_is_integral(type) || type->kind == SKEP_TYPE_DATE;
    }
}

bool skep_parquet_staging_init(SkepParquetStaging *staging, GError **error) {
    static const uint8_t value_bytes[] = {1, 4, 8, 12, 4, 8, 0, 16};
    staging->cuts = g_array_new(false, false, sizeof(SkepParquetCut));
    staging->min_text = g_string_new(NULL);
    staging->max_text = g_string_new(NULL);
    if (!choose_physical(staging->field.type, &staging->physical))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "Column %s holds the type %s, which cannot be written as Parquet",
                         staging->field.name, staging->field.type->name);
    staging->value_bytes = value_bytes[staging->physical];
    return true;
}

void skep_parquet_staging_encode(const SkepParquetStaging *staging, const SkepValue *value, uint8_t *out) {
    if (staging->physical == SKEP_PARQUET_FLOAT) {
        memcpy(out, &(float){(float)value->real}, sizeof(float));
    } else if (staging->physical == SKEP_PARQUET_INT96) {
        SkepMoment moment = skep_moment(value->integer);
        uint64_t words[] = {moment.second * SKEP_NANOS_PER_SECOND + moment.nanos,
                            (uint32_t)moment.days + SKEP_PARQUET_JULIAN_1970};
        memcpy(out, words, sizeof words);
    } else if (staging->physical == SKEP_PARQUET_FIXED_LEN_BYTE_ARRAY) {
        uint64_t words[] = {GUINT64_TO_BE((uint64_t)(value->integer >> 64)),
                            GUINT64_TO_BE((uint64_t)value->integer)};
        memcpy(out, words, sizeof words);
    } else {
        memcpy(out, &value->integer, sizeof value->integer); /* a double shares the union */
    }
}

static void set_bound(SkepParquetStaging *staging, SkepValue *bound, GString *text, const SkepValue *value) {
    *bound = *value;
    if (staging->physical != SKEP_PARQUET_BYTE_ARRAY)
        return;
    staging->is_unbounded |= value->length > MAX_BOUND_BYTES;
    bound->length = MIN(value->length, MAX_BOUND_BYTES);
    bound->bytes = g_string_append_len(g_string_truncate(text, 0), value->bytes, bound->length)->str;
}

static void widen_bounds(SkepParquetStaging *staging, SkepValue min, SkepValue max) {
    const SkepType *type = staging->field.type;
    if (!staging->has_bounds || skep_value_compare(type, &min, &staging->min) < 0)
        set_bound(staging, &staging->min, staging->min_text, &min);
    if (!staging->has_bounds || skep_value_compare(type, &max, &staging->max) > 0)
        set_bound(staging, &staging->max, staging->max_text, &max);
    staging->has_bounds = true;
}

/* These three take FLAT vectors that have rows and no NULLs. */

static bool stage_strings(SkepParquetStaging *staging, const SkepVector *vector, GError **error) {
    const SkepString *strings = vector->data;
    size_t n_bytes = 0;
    uint32_t min = 0, max = 0;
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        n_bytes += sizeof(uint32_t) + strings[i].length;
        min = skep_string_compare(&strings[i], &strings[min]) < 0 ? i : min;
        max = skep_string_compare(&strings[i], &strings[max]) > 0 ? i : max;
    }
    if (n_bytes > MAX_BATCH_BYTES)
        return skep_fail(error, SKEP_ERROR_LIMIT, "%u values of column %s take over 1 GB", vector->n_rows,
                         staging->field.name);
    widen_bounds(staging, skep_vector_value(vector, min), skep_vector_value(vector, max));
    uint8_t *out = skep_bytes_room(&staging->values, staging->budget, n_bytes, error);
    if (!out)
        return false;
    for (uint32_t i = 0; i < vector->n_rows; i++) {
        out = mempcpy(out, &strings[i].length, sizeof(uint32_t));
        out = mempcpy(out, skep_string_bytes(&strings[i]), strings[i].length);
    }
    staging->values.size += n_bytes;
    return true;
}

static void stage_integers(SkepParquetStaging *staging, const SkepVector *vector, uint8_t *out) {
    SkepPhys phys = staging->value_bytes == 1   ? SKEP_PHYS_I8
                    : staging->value_bytes == 4 ? SKEP_PHYS_I32
                                                : SKEP_PHYS_I64;
    skep_convert_width(out, phys, vector->data, vector->phys, vector->n_rows);
    int64_t min, max;
    if (skep_vector_range(vector, &min, &max))
        widen_bounds(staging, (SkepValue){.integer = min}, (SkepValue){.integer = max});
}

static void stage_others(SkepParquetStaging *staging, const SkepVector *vector, uint8_t *out) {
    for (uint32_t i = 0; i < vector->n_rows; i++, out += staging->value_bytes) {
        SkepValue value = skep_vector_value(vector, i);
        skep_parquet_staging_encode(staging, &value, out);
        widen_bounds(staging, value, value);
    }
    /* INT96 has no order, and readers disagree about NaN's place in it. */
    staging->is_unbounded |= staging->physical == SKEP_PARQUET_INT96 ||
                             (vector->phys == SKEP_PHYS_F64 && __builtin_isnan(staging->max.real));
}

static bool stage_values(SkepParquetStaging *staging, const SkepVector *vector, GError **error) {
    staging->n_values += vector->n_rows;
    if (staging->physical == SKEP_PARQUET_BYTE_ARRAY)
        return stage_strings(staging, vector, error);
    size_t n_bytes = (size_t)vector->n_rows * staging->value_bytes;
    uint8_t *out = skep_bytes_room(&staging->values, staging->budget, n_bytes, error);
    if (!out)
        return false;
    staging->values.size += n_bytes;
    if (staging->physical <= SKEP_PARQUET_INT64)
        stage_integers(staging, vector, out);
    else
        stage_others(staging, vector, out);
    return true;
}

static SkepParquetCut last_cut(const SkepParquetStaging *staging) {
    return staging->cuts->len ? g_array_index(staging->cuts, SkepParquetCut, staging->cuts->len - 1)
                              : (SkepParquetCut){0};
}

bool skep_parquet_staging_append(SkepParquetStaging *staging, const SkepParquetLevels *levels,
                                 const SkepVector *values, SkepArena *arena, GError **error) {
    if (!skep_bytes_append(&staging->definitions, staging->budget, levels->definitions, levels->n_levels,
                           error) ||
        !skep_bytes_append(&staging->repetitions, staging->budget, levels->repetitions,
                           staging->max_repetition ? levels->n_levels : 0, error) ||
        (values->n_rows > 0 && !stage_values(staging, skep_vector_flatten(arena, values), error)))
        return false;
    if (staging->values.size - last_cut(staging).n_bytes >= PAGE_BYTES)
        skep_parquet_staging_cut(staging);
    return true;
}

void skep_parquet_staging_cut(SkepParquetStaging *staging) {
    SkepParquetCut cut = {staging->definitions.size, staging->n_values, staging->values.size};
    if (cut.n_levels > last_cut(staging).n_levels)
        g_array_append_val(staging->cuts, cut);
}

void skep_parquet_staging_reset(SkepParquetStaging *staging) {
    skep_bytes_clear(&staging->values);
    skep_bytes_clear(&staging->definitions);
    skep_bytes_clear(&staging->repetitions);
    g_array_set_size(staging->cuts, 0);
    staging->n_values = 0;
    staging->has_bounds = staging->is_unbounded = false;
}

void skep_parquet_staging_clear(SkepParquetStaging *staging) {
    skep_parquet_staging_reset(staging);
    g_ptr_array_unref(staging->path);
    g_array_unref(staging->cuts);
    g_string_free(staging->min_text, true);
    g_string_free(staging->max_text, true);
}
