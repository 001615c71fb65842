/* Finishing decoded vectors. */
#include "storage/formats/binary/values.h"

#include "common/value_text.h"

const SkepVector *skep_values_finish(SkepArena *arena, SkepVector *vector, const int8_t *is_valid) {
    if (memchr(is_valid, 0, vector->n_rows)) {
        uint64_t *valid = skep_bits_new(arena, vector->n_rows, true);
        skep_bits_from_bytes(valid, is_valid, vector->n_rows);
        vector->valid = valid;
    }
    return skep_vector_narrow(arena, vector);
}

void skep_values_fit_text(SkepVector *strings, const SkepType *type) {
    if (type->kind != SKEP_TYPE_CHAR && type->kind != SKEP_TYPE_VARCHAR)
        return;
    SkepString *values = strings->data;
    for (uint32_t i = 0; i < strings->n_rows; i++) {
        const char *text = skep_string_bytes(&values[i]);
        values[i] = skep_string(text, (uint32_t)skep_text_kept_bytes(text, values[i].length, type));
    }
}
