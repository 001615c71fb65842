/* Cutting strings keeps their order, so they are cut as they come. */
#include "storage/formats/parquet/bounds.h"

enum { LEAST, GREATEST };

static const SkepType *order_of(SkepParquetForm form) {
    if (form.physical == SKEP_PARQUET_FLOAT || form.physical == SKEP_PARQUET_DOUBLE)
        return skep_type(SKEP_TYPE_DOUBLE);
    return skep_type(form.physical == SKEP_PARQUET_BYTE_ARRAY ? SKEP_TYPE_BINARY : SKEP_TYPE_TIMESTAMP);
}

static SkepValue end_of(const SkepParquetBounds *bounds, SkepParquetForm form, int end) {
    SkepValue value = bounds->ends[end];
    if (form.physical == SKEP_PARQUET_BYTE_ARRAY)
        value.bytes = bounds->texts[end];
    return value;
}

static void widen(SkepParquetBounds *bounds, SkepParquetForm form, SkepValue min, SkepValue max) {
    for (int end = LEAST; end <= GREATEST; end++) {
        SkepValue value = end == LEAST ? min : max, known = end_of(bounds, form, end);
        int order = skep_value_compare(order_of(form), &value, &known);
        if (bounds->has_values && (end == LEAST ? order >= 0 : order <= 0))
            continue;
        if (form.physical == SKEP_PARQUET_BYTE_ARRAY) {
            value.length = MIN(value.length, sizeof bounds->texts[end]);
            memcpy(bounds->texts[end], value.bytes, value.length);
        }
        bounds->ends[end] = value;
    }
    bounds->has_values = true;
}

SKEP_INLINE uint32_t prefix_of(const SkepString *string) {
    return GUINT32_FROM_BE(skep_read_u32(string->prefix));
}

/* Most strings are ruled out by their first four bytes. */
static void add_strings(SkepParquetBounds *bounds, SkepParquetForm form, const SkepVector *vector) {
    const SkepString *strings = vector->data;
    uint32_t low = UINT32_MAX, high = 0, min = 0, max = 0;
    for (size_t i = 0; i < vector->n_rows; i++) {
        low = MIN(low, prefix_of(&strings[i]));
        high = MAX(high, prefix_of(&strings[i]));
    }
    for (uint32_t i = 1; i < vector->n_rows; i++) {
        if (prefix_of(&strings[i]) == low && skep_string_compare(&strings[i], &strings[min]) < 0)
            min = i;
        if (prefix_of(&strings[i]) == high && skep_string_compare(&strings[i], &strings[max]) > 0)
            max = i;
    }
    widen(bounds, form, skep_vector_value(vector, min), skep_vector_value(vector, max));
}

static void add_reals(SkepParquetBounds *bounds, SkepParquetForm form, const double *values,
                      size_t n_values) {
    double min = values[0], max = values[0];
    bool has_nan = false;
    for (size_t i = 0; i < n_values; i++) {
        min = MIN(min, values[i]);
        max = MAX(max, values[i]);
        has_nan |= __builtin_isnan(values[i]) != 0;
    }
    bounds->is_unordered |= has_nan;
    widen(bounds, form, (SkepValue){.real = min}, (SkepValue){.real = max});
}

static void add_integers(SkepParquetBounds *bounds, SkepParquetForm form, const SkepVector *vector) {
    int64_t narrow_min = 0, narrow_max = 0;
    bool is_narrow = skep_vector_range(vector, &narrow_min, &narrow_max);
    SkepInt128 min = narrow_min, max = narrow_max;
    for (size_t i = 0; !is_narrow && i < vector->n_rows; i++) {
        SkepInt128 value = ((const SkepInt128 *)vector->data)[i];
        min = i == 0 ? value : MIN(min, value);
        max = i == 0 ? value : MAX(max, value);
    }
    widen(bounds, form, (SkepValue){.integer = min}, (SkepValue){.integer = max});
}

void skep_parquet_bounds_add(SkepParquetBounds *bounds, SkepParquetForm form, const SkepVector *vector) {
    if (form.physical == SKEP_PARQUET_INT96)
        bounds->has_values = bounds->is_unordered = true;
    else if (vector->phys == SKEP_PHYS_STRING)
        add_strings(bounds, form, vector);
    else if (vector->phys == SKEP_PHYS_F64)
        add_reals(bounds, form, vector->data, vector->n_rows);
    else
        add_integers(bounds, form, vector);
}

void skep_parquet_bounds_merge(SkepParquetBounds *bounds, SkepParquetForm form,
                               const SkepParquetBounds *other) {
    bounds->is_unordered |= other->is_unordered;
    if (other->has_values)
        widen(bounds, form, end_of(other, form, LEAST), end_of(other, form, GREATEST));
}

/* A string is cut between characters. The greatest then ends at an ASCII one, which is raised. */
static bool encode_text(SkepValue value, int end, SkepParquetBound *bound) {
    const uint8_t *text = (const uint8_t *)value.bytes;
    uint32_t length = MIN(value.length, SKEP_PARQUET_BOUND_BYTES);
    memcpy(bound->bytes, text, length);
    bound->is_cut = length < value.length;
    while (bound->is_cut && length > 0 && (end == LEAST ? text[length] >> 6 == 2 : text[length - 1] >= 0x7f))
        length--;
    bound->length = length;
    if (!bound->is_cut || end == LEAST)
        return true;
    if (length > 0)
        bound->bytes[length - 1]++;
    return length > 0;
}

static bool encode_end(const SkepParquetBounds *bounds, SkepParquetForm form, int end,
                       SkepParquetBound *bound) {
    SkepValue value = end_of(bounds, form, end);
    if (form.physical == SKEP_PARQUET_BYTE_ARRAY)
        return encode_text(value, end, bound);
    if (order_of(form)->phys == SKEP_PHYS_F64 && value.real == 0)
        value.real = end == LEAST ? -0.0 : 0.0;
    *bound = (SkepParquetBound){.length = form.value_bytes};
    skep_parquet_put_value(form, &value, bound->bytes);
    return true;
}

bool skep_parquet_bounds_encode(const SkepParquetBounds *bounds, SkepParquetForm form, SkepParquetBound *min,
                                SkepParquetBound *max) {
    return bounds->has_values && !bounds->is_unordered && encode_end(bounds, form, LEAST, min) &&
           encode_end(bounds, form, GREATEST, max);
}
