/* The bitmap appears with the first NULL, and integers are widened in one pass when a value outgrows them. */
#include "common/builder.h"

struct SkepBuilder {
    const SkepType *type;
    SkepBudget *budget;
    SkepVector vector;
    SkepBuffer values, valid;
    SkepHeap bytes;
    size_t expected_rows;
    bool has_range;
    SkepBuilder **children;
};

SkepBuilder *skep_builder_new(const SkepType *type, SkepBudget *budget) {
    static const _Alignas(64) char no_values[SKEP_PADDING_BYTES];
    SkepBuilder *builder = g_new0(SkepBuilder, 1);
    uint32_t n_children = skep_type_n_vectors(type);
    *builder = (SkepBuilder){.type = type,
                             .budget = budget,
                             .vector = {.data = (void *)no_values,
                                        .n_children = n_children,
                                        .children = g_new(const SkepVector *, n_children)},
                             .bytes = {.budget = budget},
                             .children = g_new(SkepBuilder *, n_children)};
    for (uint32_t i = 0; i < n_children; i++) {
        builder->children[i] = skep_builder_new(skep_type_of_vector(type, i), budget);
        builder->vector.children[i] = &builder->children[i]->vector;
    }
    skep_builder_reset(builder);
    return builder;
}

void skep_builder_free(SkepBuilder *builder) {
    if (!builder)
        return;
    for (uint32_t i = 0; i < builder->vector.n_children; i++)
        skep_builder_free(builder->children[i]);
    skep_buffer_clear(&builder->values);
    skep_buffer_clear(&builder->valid);
    skep_heap_clear(&builder->bytes);
    g_free(builder->vector.children);
    g_free(builder->children);
    g_free(builder);
}

void skep_builder_reset(SkepBuilder *builder) {
    SkepVector *vector = &builder->vector;
    vector->phys = skep_phys_is_integer(builder->type->phys) ? SKEP_PHYS_I8 : builder->type->phys;
    vector->n_rows = 0;
    vector->valid = NULL;
    vector->min = vector->max = 0;
    builder->has_range = false;
    skep_heap_clear(&builder->bytes);
    for (uint32_t i = 0; i < vector->n_children; i++)
        skep_builder_reset(builder->children[i]);
}

void skep_builder_expect(SkepBuilder *builder, size_t n_rows) {
    builder->expected_rows = n_rows;
}

const SkepVector *skep_builder_vector(const SkepBuilder *builder) {
    return &builder->vector;
}

size_t skep_builder_size(const SkepBuilder *builder) {
    size_t n_bytes =
        builder->vector.n_rows * skep_phys_size(builder->vector.phys) + builder->bytes.total_bytes;
    for (uint32_t i = 0; i < builder->vector.n_children; i++)
        n_bytes += skep_builder_size(builder->children[i]);
    return n_bytes;
}

static bool make_room(SkepBuilder *builder, SkepPhys phys, size_t n_rows, GError **error) {
    SkepVector *vector = &builder->vector;
    size_t width = skep_phys_size(phys), n_bytes = MAX(n_rows, builder->expected_rows) * width;
    if (phys == vector->phys || vector->n_rows == 0) {
        if (!skep_buffer_grow(&builder->values, builder->budget, n_bytes, vector->n_rows * width, error))
            return false;
    } else {
        SkepBuffer wider = {0};
        if (!skep_buffer_reserve(&wider, builder->budget, n_bytes, error))
            return false;
        skep_convert_width(wider.data, phys, vector->data, vector->phys, vector->n_rows);
        skep_buffer_clear(&builder->values);
        builder->values = wider;
    }
    vector->phys = phys;
    vector->data = builder->values.data;
    return true;
}

static bool append_validity(SkepBuilder *builder, const SkepVector *input, GError **error) {
    SkepVector *vector = &builder->vector;
    if (!vector->valid && (!input->valid || skep_bits_count(input->valid, input->n_rows) == input->n_rows))
        return true;
    size_t start = vector->n_rows, old_bytes = skep_bits_words(start) * 8;
    if (!skep_buffer_grow(&builder->valid, builder->budget, skep_bits_words(start + input->n_rows) * 8 + 8,
                          vector->valid ? old_bytes : 0, error))
        return false;
    uint64_t *bits = builder->valid.data;
    if (!vector->valid)
        memset(bits, 0xff, old_bytes);
    vector->valid = bits;
    bits += start / 64;
    unsigned shift = start % 64;
    uint64_t carry = shift ? bits[0] & skep_bits_live(0, shift) : 0;
    for (size_t w = 0; w < skep_bits_words(input->n_rows); w++) {
        uint64_t word = input->valid ? input->valid[w] : UINT64_MAX;
        *bits++ = carry | word << shift;
        carry = shift ? word >> (64 - shift) : 0;
    }
    *bits = carry;
    return true;
}

static bool own_strings(SkepBuilder *builder, SkepString *strings, size_t n_rows, GError **error) {
    size_t n_bytes = 0;
    for (size_t i = 0; i < n_rows; i++)
        n_bytes += strings[i].length > SKEP_STRING_INLINE_BYTES ? strings[i].length : 0;
    if (n_bytes == 0)
        return true;
    char *bytes = skep_heap_alloc(&builder->bytes, n_bytes, 1, error);
    if (!bytes)
        return false;
    for (size_t i = 0; i < n_rows; i++) {
        if (strings[i].length > SKEP_STRING_INLINE_BYTES) {
            strings[i].pointer = memcpy(bytes, strings[i].pointer, strings[i].length);
            bytes += strings[i].length;
        }
    }
    return true;
}

/* Takes in the input's range, and returns the width that then holds everything. */
static SkepPhys widen_range(SkepBuilder *builder, const SkepVector *input) {
    SkepVector *vector = &builder->vector;
    int64_t min, max;
    if (!skep_vector_range(input, &min, &max)) {
        bool all_null = input->valid && skep_bits_count(input->valid, input->n_rows) == 0;
        return all_null ? vector->phys : SKEP_PHYS_I128;
    }
    vector->min = builder->has_range ? MIN(vector->min, min) : min;
    vector->max = builder->has_range ? MAX(vector->max, max) : max;
    builder->has_range = true;
    return MAX(vector->phys, skep_phys_for_range(min, max));
}

static bool append_flat(SkepBuilder *builder, const SkepVector *input, SkepArena *scratch, GError **error) {
    SkepVector *vector = &builder->vector;
    size_t n_rows = (size_t)vector->n_rows + input->n_rows;
    if (n_rows > INT32_MAX)
        return skep_fail(error, SKEP_ERROR_LIMIT, "More than %d values would be held in one table",
                         INT32_MAX);
    bool is_integer = skep_phys_is_integer(vector->phys);
    if (!make_room(builder, is_integer ? widen_range(builder, input) : vector->phys, n_rows, error) ||
        !append_validity(builder, input, error))
        return false;
    void *added = (char *)vector->data + vector->n_rows * skep_phys_size(vector->phys);
    if (vector->phys != SKEP_PHYS_STRUCT)
        skep_convert_width(added, vector->phys, input->data, input->phys, input->n_rows);
    if (vector->phys == SKEP_PHYS_STRING && !own_strings(builder, added, input->n_rows, error))
        return false;
    if (vector->phys == SKEP_PHYS_LIST)
        for (uint32_t i = 0; i < input->n_rows; i++)
            ((SkepSpan *)added)[i].start += vector->children[0]->n_rows;
    for (uint32_t i = 0; i < vector->n_children; i++)
        if (!skep_builder_append(builder->children[i], input->children[i], scratch, error))
            return false;
    vector->n_rows = n_rows;
    return true;
}

bool skep_builder_append(SkepBuilder *builder, const SkepVector *vector, SkepArena *scratch, GError **error) {
    if (vector->n_rows == 0)
        return true;
    SkepArenaMark mark = skep_arena_mark(scratch);
    bool ok = append_flat(builder, skep_vector_pack_list(scratch, skep_vector_flatten(scratch, vector)),
                          scratch, error);
    skep_arena_release(scratch, mark);
    return ok;
}

bool skep_builders_append(SkepBuilder *const *builders, uint32_t first, uint32_t n_builders,
                          const SkepBatch *batch, GError **error) {
    for (uint32_t i = 0; i < n_builders; i++) {
        SkepArenaMark mark = skep_arena_mark(batch->arena);
        const SkepVector *column = skep_batch_fetch(batch, first + i, NULL, error);
        if (!column || !skep_builder_append(builders[i], column, batch->arena, error))
            return false;
        skep_arena_release(batch->arena, mark);
    }
    return true;
}

SkepBatch *skep_builders_batch(SkepBuilder *const *builders, uint32_t n_builders, uint32_t n_rows,
                               SkepArena *arena) {
    SkepBatch *batch = skep_batch_new(arena, n_builders, n_rows);
    for (uint32_t i = 0; i < n_builders; i++)
        batch->columns[i] = &builders[i]->vector;
    return batch;
}
