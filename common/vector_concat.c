/* Putting vectors end to end. */
#include "common/vector.h"

static const uint64_t *concat_validity(SkepArena *arena, const SkepVector *const *parts, uint32_t n_parts,
                                       uint32_t n_rows) {
    uint64_t *valid = NULL;
    for (uint32_t i = 0, start = 0; i < n_parts; start += parts[i++]->n_rows) {
        for (size_t word = 0; parts[i]->valid && word < skep_bits_words(parts[i]->n_rows); word++) {
            uint64_t nulls = ~parts[i]->valid[word] & skep_bits_live(word, parts[i]->n_rows);
            if (!nulls)
                continue;
            valid = valid ? valid : skep_bits_new(arena, n_rows, true);
            valid[start / 64 + word] &= ~(nulls << start % 64);
            valid[start / 64 + word + 1] &= ~(nulls >> 1 >> (63 - start % 64));
        }
    }
    return valid;
}

static void concat_children(SkepArena *arena, SkepVector *whole, const SkepVector *const *parts,
                            uint32_t n_parts) {
    whole->n_children = parts[0]->n_children;
    whole->children = skep_arena_new0(arena, const SkepVector *, whole->n_children);
    const SkepVector **children = skep_arena_new0(arena, const SkepVector *, n_parts);
    for (uint32_t child = 0; child < whole->n_children; child++) {
        for (uint32_t i = 0; i < n_parts; i++)
            children[i] = parts[i]->children[child];
        whole->children[child] = skep_vector_concat(arena, children, n_parts);
    }
    SkepSpan *span = whole->data;
    for (uint32_t i = 0, n_before = 0; whole->phys == SKEP_PHYS_LIST && i < n_parts; i++) {
        for (uint32_t row = 0; row < parts[i]->n_rows; row++)
            span++->start += n_before;
        n_before += parts[i]->children[0]->n_rows;
    }
}

const SkepVector *skep_vector_concat(SkepArena *arena, const SkepVector *const *parts, uint32_t n_parts) {
    if (n_parts == 1)
        return parts[0];
    bool is_coded = true;
    for (uint32_t i = 0; i < n_parts; i++)
        is_coded &= parts[i]->shape == SKEP_SHAPE_DICTIONARY && parts[i]->dictionary == parts[0]->dictionary;
    const SkepVector **flat = skep_arena_new0(arena, const SkepVector *, n_parts);
    SkepPhys phys = SKEP_PHYS_I8;
    int64_t min = INT64_MAX, max = INT64_MIN;
    uint32_t n_rows = 0;
    for (uint32_t i = 0; i < n_parts; i++) {
        flat[i] = is_coded ? skep_vector_codes(arena, parts[i])
                           : skep_vector_pack_list(arena, skep_vector_flatten(arena, parts[i]));
        phys = MAX(phys, flat[i]->phys);
        min = MIN(min, flat[i]->min);
        max = MAX(max, flat[i]->max);
        n_rows += flat[i]->n_rows;
    }

    SkepVector *whole = skep_vector_new(arena, phys, n_rows);
    whole->min = min;
    whole->max = max;
    whole->valid = concat_validity(arena, flat, n_parts, n_rows);
    char *out = whole->data;
    for (uint32_t i = 0; phys != SKEP_PHYS_STRUCT && i < n_parts;
         out += flat[i++]->n_rows * skep_phys_size(phys))
        skep_convert_width(out, phys, flat[i]->data, flat[i]->phys, flat[i]->n_rows);
    if (phys >= SKEP_PHYS_LIST)
        concat_children(arena, whole, flat, n_parts);
    return is_coded ? skep_vector_encode(arena, whole, parts[0]->dictionary, parts[0]->dictionary_id) : whole;
}

const SkepVector *skep_vector_interleave(SkepArena *arena, const SkepVector *const *parts, uint32_t n_parts) {
    uint32_t n_rows = parts[0]->n_rows, *rows = skep_arena_array(arena, uint32_t, (size_t)n_rows * n_parts),
             *out = rows;
    for (uint32_t row = 0; row < n_rows; row++) {
        for (uint32_t i = 0; i < n_parts; i++)
            *out++ = i * n_rows + row;
    }
    return skep_vector_take(arena, skep_vector_concat(arena, parts, n_parts),
                            &(SkepSelection){rows, n_rows * n_parts, NULL});
}
