/* Repeats within a row are found by hashing, so that a long list takes linear time. */
#include "common/list.h"

#include "common/batch.h"
#include "common/compare.h"
#include "common/hash.h"

bool skep_check_elements(uint64_t n_elements, GError **error) {
    return n_elements <= SKEP_MAX_ELEMENTS ||
           skep_fail(error, SKEP_ERROR_LIMIT, "One batch of rows would make more than %u elements or rows",
                     SKEP_MAX_ELEMENTS);
}

SkepVector *skep_struct_new(SkepArena *arena, uint32_t n_rows, uint32_t n_children) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_STRUCT, n_rows);
    vector->n_children = n_children;
    vector->children = skep_arena_new0(arena, const SkepVector *, n_children);
    return vector;
}

SkepVector *skep_list_new(SkepArena *arena, uint32_t n_rows, const SkepSpan *spans, const uint64_t *valid,
                          const SkepVector *first, const SkepVector *second) {
    SkepVector *list = skep_vector_wrap(arena, SKEP_PHYS_LIST, n_rows, spans);
    list->valid = valid;
    list->n_children = second ? 2 : 1;
    list->children = skep_arena_copy(arena, (const SkepVector *[]){first, second}, 2 * sizeof(void *));
    return list;
}

uint32_t *skep_list_owners(SkepArena *arena, const SkepVector *list) {
    enum { AT_ONCE = 8 };
    uint32_t *owners = skep_arena_array(arena, uint32_t, list->children[0]->n_rows);
    const SkepSpan *spans = list->data;
    for (uint32_t row = 0; row < list->n_rows; row++) {
        uint32_t *at = owners + spans[row].start, *end = at + spans[row].length;
        do { /* the next row, or the padding, takes the excess */
            for (int i = 0; i < AT_ONCE; i++)
                *at++ = row;
        } while (at < end);
    }
    return owners;
}

static size_t count_slots(uint32_t n_elements) {
    return (size_t)2 << g_bit_storage(n_elements);
}

uint32_t *skep_list_firsts(SkepArena *arena, const SkepVector *list) {
    const SkepVector *keys = skep_vector_flatten(arena, list->children[0]);
    const SkepSpan *spans = list->data;
    const uint64_t *hashes = skep_hash_rows(arena, 1, &keys, keys->n_rows, 0);
    uint32_t longest = 0, *firsts = skep_arena_array(arena, uint32_t, keys->n_rows);
    for (uint32_t row = 0; row < list->n_rows; row++)
        longest = MAX(longest, spans[row].length);
    /* A slot holds an element's number plus one, and is empty if that is of an earlier row. */
    uint32_t *slots = skep_arena_new0(arena, uint32_t, count_slots(longest));
    for (uint32_t row = 0; row < list->n_rows; row++) {
        uint32_t start = spans[row].start;
        size_t mask = count_slots(spans[row].length) - 1;
        for (uint32_t i = start; i < start + spans[row].length; i++) {
            size_t at = hashes[i] & mask;
            while (slots[at] > start &&
                   (hashes[slots[at] - 1] != hashes[i] || skep_row_order(keys, slots[at] - 1, keys, i) != 0))
                at = (at + 1) & mask;
            if (slots[at] <= start)
                slots[at] = i + 1;
            firsts[i] = slots[at] - 1;
        }
    }
    return firsts;
}

const SkepVector *skep_list_keep(SkepArena *arena, const SkepVector *list, uint64_t *kept) {
    SkepSelection elements = skep_selection_from_mask(arena, kept, list->children[0]->n_rows);
    if (elements.n_rows == list->children[0]->n_rows)
        return list;
    const SkepSpan *spans = list->data;
    SkepSpan *shorter = skep_arena_array(arena, SkepSpan, list->n_rows);
    for (uint32_t row = 0, end = 0; row < list->n_rows; row++) {
        uint32_t start = end;
        while (end < elements.n_rows && elements.rows[end] < spans[row].start + spans[row].length)
            end++;
        shorter[row] = (SkepSpan){start, end - start};
    }
    return skep_list_new(arena, list->n_rows, shorter, list->valid,
                         skep_vector_take(arena, list->children[0], &elements),
                         list->n_children > 1 ? skep_vector_take(arena, list->children[1], &elements) : NULL);
}

const SkepVector *skep_list_distinct(SkepArena *arena, const SkepVector *list, bool takes_last_value) {
    uint32_t n_elements = list->children[0]->n_rows, n_repeats = 0, *firsts = skep_list_firsts(arena, list);
    uint64_t *kept = skep_bits_new(arena, n_elements, true);
    for (uint32_t i = 0; i < n_elements; i++) {
        if (firsts[i] != i) {
            skep_bit_clear(kept, i);
            firsts[firsts[i]] = i; /* now the last */
            n_repeats++;
        }
    }
    if (takes_last_value && n_repeats > 0) {
        const SkepVector *values =
            skep_vector_take(arena, list->children[1], &(SkepSelection){firsts, n_elements, NULL});
        list = skep_list_new(arena, list->n_rows, list->data, list->valid, list->children[0], values);
    }
    return skep_list_keep(arena, list, kept);
}
