/* A group's state is its last value and a count; each value links to the one before it. */
#include "exec/functions/value_lists.h"

SkepValueLists *skep_value_lists(SkepAccumulator *accumulator, const SkepType *type, bool is_distinct) {
    if (accumulator->values)
        return accumulator->values;
    SkepValueLists *lists = accumulator->values = g_new0(SkepValueLists, 1);
    if (is_distinct)
        lists->distinct = skep_key_table_new(2, (const SkepType *[]){skep_type(SKEP_TYPE_INT), type},
                                             accumulator->heap.budget);
    else
        lists->values = skep_builder_new(type, accumulator->heap.budget);
    return lists;
}

void skep_value_lists_free(SkepValueLists *lists) {
    if (!lists)
        return;
    skep_builder_free(lists->values);
    skep_builder_free(lists->parameters);
    skep_key_table_free(lists->distinct);
    skep_buffer_clear(&lists->previous);
    g_free(lists);
}

size_t skep_value_lists_size(const SkepValueLists *lists) {
    if (!lists)
        return 0;
    return lists->previous.capacity + (lists->parameters ? skep_builder_size(lists->parameters) : 0) +
           (lists->distinct ? skep_key_table_size(lists->distinct) : skep_builder_size(lists->values));
}

size_t skep_value_list_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(SkepValueList);
}

static const SkepVector *all_values(const SkepValueLists *lists) {
    return lists->distinct ? skep_key_table_column(lists->distinct, 1) : skep_builder_vector(lists->values);
}

bool skep_value_lists_add(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *values,
                          SkepArena *arena, GError **error) {
    SkepValueLists *lists = accumulator->values;
    const SkepVector *pair[] = {skep_vector_wrap(arena, SKEP_PHYS_I32, values->n_rows, groups), values};
    if (values->valid) {
        SkepSelection known = skep_selection_from_mask(
            arena, skep_bits_copy(arena, skep_vector_validity(arena, values), values->n_rows),
            values->n_rows);
        pair[0] = skep_vector_take(arena, pair[0], &known);
        pair[1] = skep_vector_take(arena, pair[1], &known);
    }
    uint32_t n_before = all_values(lists)->n_rows;
    if (!(lists->distinct
              ? skep_key_table_add(lists->distinct, pair, skep_arena_array(arena, uint32_t, pair[0]->n_rows),
                                   arena, error)
              : skep_builder_append(lists->values, pair[1], arena, error)))
        return false;
    uint32_t n_added = all_values(lists)->n_rows - n_before;
    if (lists->distinct)
        pair[0] = skep_vector_resize(
            arena, skep_vector_slice(arena, skep_key_table_column(lists->distinct, 0), n_before, n_added),
            SKEP_PHYS_I32);
    if (!skep_buffer_grow(&lists->previous, accumulator->heap.budget,
                          ((size_t)n_before + n_added) * sizeof(uint32_t), n_before * sizeof(uint32_t),
                          error))
        return false;
    uint32_t *previous = lists->previous.data;
    for (uint32_t i = 0; i < n_added; i++) {
        SkepValueList *list =
            (SkepValueList *)accumulator->states.data + ((const uint32_t *)pair[0]->data)[i];
        previous[n_before + i] = list->last;
        list->last = n_before + i;
        list->length++;
    }
    return true;
}

bool skep_value_lists_merge(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *lists,
                            SkepArena *arena, GError **error) {
    lists = skep_vector_pack_list(arena, lists);
    uint32_t *element_groups = skep_arena_array(arena, uint32_t, lists->children[0]->n_rows);
    for (uint32_t i = 0; i < lists->n_rows; i++) {
        SkepSpan span = ((const SkepSpan *)lists->data)[i];
        for (uint32_t j = 0; j < span.length; j++)
            element_groups[span.start + j] = groups[i];
    }
    return skep_value_lists_add(accumulator, element_groups, lists->children[0], arena, error);
}

const SkepVector *skep_value_lists_emit(const SkepAccumulator *accumulator, const SkepType *type,
                                        const SkepSelection *groups, SkepArena *arena) {
    const SkepValueList *states = accumulator->states.data;
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_LIST, groups->n_rows);
    SkepSpan *spans = out->data;
    uint32_t n_elements = 0;
    for (uint32_t i = 0; i < groups->n_rows; i++) {
        spans[i] = (SkepSpan){n_elements, states[groups->rows[i]].length};
        n_elements += spans[i].length;
    }
    out->n_children = 1;
    out->children = skep_arena_new0(arena, const SkepVector *, 1);
    if (n_elements == 0) {
        out->children[0] = skep_vector_flatten(arena, skep_vector_nulls(arena, type, 0));
        return out;
    }
    const uint32_t *previous = accumulator->values->previous.data;
    uint32_t *rows = skep_arena_array(arena, uint32_t, n_elements);
    for (uint32_t i = 0; i < groups->n_rows; i++)
        for (uint32_t j = spans[i].length, row = states[groups->rows[i]].last; j-- > 0; row = previous[row])
            rows[spans[i].start + j] = row;
    out->children[0] = skep_vector_take(arena, all_values(accumulator->values),
                                        &(SkepSelection){.rows = rows, .n_rows = n_elements});
    return out;
}
