/* Making vectors, and looking at single values. */
#include "common/vector.h"

#include <math.h>
#include <stdatomic.h>

SkepPhys skep_phys_for_range(int64_t min, int64_t max) {
    if (min >= INT8_MIN && max <= INT8_MAX)
        return SKEP_PHYS_I8;
    if (min >= INT16_MIN && max <= INT16_MAX)
        return SKEP_PHYS_I16;
    return min >= INT32_MIN && max <= INT32_MAX ? SKEP_PHYS_I32 : SKEP_PHYS_I64;
}

SkepVector *skep_vector_wrap(SkepArena *arena, SkepPhys phys, uint32_t n_rows, const void *data) {
    int64_t max = phys < SKEP_PHYS_I64 ? ((int64_t)1 << (8 * skep_phys_size(phys) - 1)) - 1 : INT64_MAX;
    SkepVector vector = {.phys = phys, .n_rows = n_rows, .data = (void *)data, .min = -max - 1, .max = max};
    return skep_vector_alias(arena, &vector);
}

SkepVector *skep_vector_new(SkepArena *arena, SkepPhys phys, uint32_t n_rows) {
    return skep_vector_wrap(arena, phys, n_rows, skep_arena_buffer(arena, skep_phys_size(phys) * n_rows));
}

SkepVector *skep_vector_alias(SkepArena *arena, const SkepVector *vector) {
    return skep_arena_copy(arena, vector, sizeof *vector);
}

SkepVector *skep_vector_from_values(SkepArena *arena, const SkepType *type, const SkepValue *values,
                                    uint32_t n_rows) {
    SkepVector *vector = skep_vector_new(arena, type->phys, n_rows);
    size_t width = skep_phys_size(type->phys);
    uint64_t *valid = NULL;
    for (uint32_t i = 0; i < n_rows; i++) {
        const SkepValue *value = &values[i];
        char *slot = (char *)vector->data + i * width;
        if (value->is_null) {
            valid = valid ? valid : skep_bits_new(arena, n_rows, true);
            skep_bit_clear(valid, i);
            memset(slot, 0, width);
        } else if (type->phys == SKEP_PHYS_STRING) {
            *(SkepString *)slot =
                skep_string(skep_arena_copy(arena, value->bytes, value->length), value->length);
        } else {
            memcpy(slot, &value->integer, width); /* little-endian; a double shares the union */
        }
    }
    vector->valid = valid;
    return (SkepVector *)skep_vector_narrow(arena, vector);
}

SkepVector *skep_vector_constant(SkepArena *arena, const SkepType *type, const SkepValue *value,
                                 uint32_t n_rows) {
    if (skep_type_is_nested(type))
        return skep_vector_nulls(arena, type, n_rows);
    SkepVector *vector = skep_vector_from_values(arena, type, value, 1);
    vector->shape = SKEP_SHAPE_CONSTANT;
    vector->n_rows = n_rows;
    return vector;
}

SkepVector *skep_vector_nulls(SkepArena *arena, const SkepType *type, uint32_t n_rows) {
    if (!skep_type_is_nested(type))
        return skep_vector_constant(arena, type, &(SkepValue){.is_null = true}, n_rows);
    SkepVector *vector = skep_vector_new(arena, type->phys, n_rows);
    memset(vector->data, 0, skep_phys_size(type->phys) * n_rows);
    vector->valid = skep_bits_new(arena, n_rows, false);
    vector->n_children = skep_type_n_vectors(type);
    vector->children = skep_arena_new0(arena, const SkepVector *, vector->n_children);
    for (uint32_t i = 0; i < vector->n_children; i++)
        vector->children[i] = skep_vector_nulls(arena, skep_type_of_vector(type, i),
                                                type->phys == SKEP_PHYS_STRUCT ? n_rows : 0);
    return vector;
}

SkepVector *skep_vector_from_bits(SkepArena *arena, const uint64_t *truth, const uint64_t *valid,
                                  uint32_t n_rows) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I8, n_rows);
    skep_bits_to_bytes(vector->data, truth, n_rows);
    vector->valid = valid;
    vector->min = 0;
    vector->max = 1;
    return vector;
}

SkepVector *skep_vector_encode(SkepArena *arena, const SkepVector *codes, const SkepVector *dictionary,
                               uint64_t dictionary_id) {
    SkepVector *vector = skep_vector_alias(arena, codes);
    vector->shape = SKEP_SHAPE_DICTIONARY;
    vector->min = MAX(vector->min, 0);
    vector->max = MIN(vector->max, (int64_t)dictionary->n_rows - 1);
    vector->dictionary = dictionary;
    vector->dictionary_id = dictionary_id;
    return vector;
}

SkepVector *skep_vector_codes(SkepArena *arena, const SkepVector *vector) {
    SkepVector *codes = skep_vector_alias(arena, vector);
    codes->shape = SKEP_SHAPE_FLAT;
    codes->dictionary = NULL;
    codes->dictionary_id = 0;
    return codes;
}

uint64_t skep_dictionary_id_new(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

const uint64_t *skep_vector_validity(SkepArena *arena, const SkepVector *vector) {
    if (vector->shape != SKEP_SHAPE_CONSTANT)
        return vector->valid;
    return skep_vector_is_null(vector, 0) ? skep_bits_new(arena, vector->n_rows, false) : NULL;
}

const SkepVector *skep_vector_mask(SkepArena *arena, const SkepVector *vector, const uint64_t *valid) {
    if (!valid || valid == vector->valid)
        return vector;
    if (vector->shape == SKEP_SHAPE_CONSTANT)
        vector = skep_vector_flatten(arena, vector);
    SkepVector *masked = skep_vector_alias(arena, vector);
    masked->valid = skep_bits_and(arena, vector->valid, valid, vector->n_rows);
    return masked;
}

SkepValue skep_vector_value(const SkepVector *vector, uint32_t row) {
    if (skep_vector_is_null(vector, row))
        return (SkepValue){.is_null = true};
    if (vector->shape == SKEP_SHAPE_DICTIONARY)
        return skep_vector_value(vector->dictionary, skep_load(vector->data, vector->phys, row));
    if (vector->shape == SKEP_SHAPE_CONSTANT)
        row = 0;
    if (vector->phys == SKEP_PHYS_F64)
        return (SkepValue){.real = ((const double *)vector->data)[row]};
    if (vector->phys != SKEP_PHYS_STRING)
        return (SkepValue){.integer = skep_load_wide(vector->data, vector->phys, row)};
    const SkepString *string = (const SkepString *)vector->data + row;
    return (SkepValue){.bytes = skep_string_bytes(string), .length = string->length};
}

int skep_value_compare(const SkepType *type, const SkepValue *a, const SkepValue *b) {
    if (type->phys == SKEP_PHYS_F64) {
        if (isnan(a->real) || isnan(b->real))
            return !!isnan(a->real) - !!isnan(b->real);
        return (a->real > b->real) - (a->real < b->real);
    }
    if (type->phys != SKEP_PHYS_STRING)
        return (a->integer > b->integer) - (a->integer < b->integer);
    uint32_t shared = MIN(a->length, b->length);
    int order = shared ? memcmp(a->bytes, b->bytes, shared) : 0;
    return order ? order : (a->length > b->length) - (a->length < b->length);
}
