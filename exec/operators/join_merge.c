/* Rows are compared by a 64-bit prefix of their first key, and by their keys only where that cannot tell. The
 * right side arrives as sorted runs, one or more for each file, which are merged in pairs. */
#include "exec/operators/join_merge.h"

#include "common/compare.h"

typedef struct __attribute__((packed)) {
    int64_t prefix;
    uint32_t row;
} Entry;

/* How the rows of one side compare with those of the list. */
typedef struct {
    const SkepMergeList *list;
    const SkepVector *const *keys;
    bool prefix_decides;
} Order;

static Order order_of(const SkepMergeList *list, const SkepVector *const *keys) {
    return (Order){list, keys,
                   list->n_keys == 1 && keys[0]->phys <= SKEP_PHYS_I64 &&
                       list->keys[0]->phys <= SKEP_PHYS_I64};
}

SKEP_INLINE int compare(const Order *order, Entry entry, Entry listed) {
    int result = (entry.prefix > listed.prefix) - (entry.prefix < listed.prefix);
    for (uint32_t k = 0; !order->prefix_decides && result == 0 && k < order->list->n_keys; k++)
        result = skep_row_order(order->keys[k], entry.row, order->list->keys[k], listed.row);
    return result;
}

SKEP_INLINE int64_t prefix_of(const SkepVector *key, uint32_t row) {
    if (key->phys <= SKEP_PHYS_I64)
        return skep_load(key->data, key->phys, row);
    SkepValue value = skep_vector_value(key, row);
    if (key->phys == SKEP_PHYS_I128)
        return (int64_t)CLAMP(value.integer, INT64_MIN, INT64_MAX);
    uint64_t head = 0;
    memcpy(&head, value.bytes, MIN(value.length, sizeof head));
    return (int64_t)(GUINT64_FROM_BE(head) ^ (uint64_t)1 << 63);
}

SKEP_INLINE bool has_null(uint32_t n_keys, const SkepVector *const *keys, uint32_t row) {
    for (uint32_t k = 0; k < n_keys; k++)
        if (keys[k]->valid && !skep_bit_get(keys[k]->valid, row))
            return true;
    return false;
}

static uint32_t end_of_run(const Order *order, const Entry *entries, uint32_t start, uint32_t n_entries) {
    uint32_t end = MIN(start + 1, n_entries);
    while (end < n_entries && compare(order, entries[end], entries[end - 1]) >= 0)
        end++;
    return end;
}

/* Merges each two runs, and returns how many runs that makes. */
static uint32_t merge_pairs(const Order *order, const Entry *in, Entry *out, uint32_t n_entries) {
    uint32_t n_runs = 0;
    for (uint32_t a = 0, b; a < n_entries; a = b, n_runs++) {
        uint32_t a_end = b = end_of_run(order, in, a, n_entries), b_end = end_of_run(order, in, b, n_entries);
        while (a < a_end || b < b_end)
            *out++ = a < a_end && (b == b_end || compare(order, in[a], in[b]) <= 0) ? in[a++] : in[b++];
    }
    return n_runs;
}

static bool sort_entries(SkepMergeList *list, const Order *order, SkepBudget *budget, GError **error) {
    if (end_of_run(order, list->entries.data, 0, list->n_entries) == list->n_entries)
        return true;
    g_auto(SkepBuffer) other = {0};
    if (!skep_buffer_reserve(&other, budget, list->n_entries * sizeof(Entry), error))
        return false;
    for (uint32_t n_runs = 2; n_runs > 1;) {
        n_runs = merge_pairs(order, list->entries.data, other.data, list->n_entries);
        SkepBuffer merged = other;
        other = list->entries;
        list->entries = merged;
    }
    return true;
}

bool skep_merge_list_build(SkepMergeList *list, uint32_t n_keys, const SkepVector *const *keys,
                           uint32_t *next, SkepBudget *budget, GError **error) {
    uint32_t n_rows = keys[0]->n_rows;
    *list = (SkepMergeList){.n_keys = n_keys, .keys = keys};
    if (!skep_buffer_reserve(&list->entries, budget, n_rows * sizeof(Entry), error))
        return false;
    Entry *entries = list->entries.data;
    for (uint32_t row = 0; row < n_rows; row++)
        if (!has_null(n_keys, keys, row))
            entries[list->n_entries++] = (Entry){prefix_of(keys[0], row), row};
    Order order = order_of(list, keys);
    if (!sort_entries(list, &order, budget, error))
        return false;

    entries = list->entries.data;
    memset(next, 0xff, n_rows * sizeof *next);
    uint32_t n_distinct = MIN(list->n_entries, 1);
    for (uint32_t i = 1; i < list->n_entries; i++) {
        if (compare(&order, entries[i], entries[i - 1]) == 0)
            next[entries[i - 1].row] = entries[i].row;
        else
            entries[n_distinct++] = entries[i];
    }
    list->has_duplicates = n_distinct < list->n_entries;
    list->n_entries = n_distinct;
    return true;
}

/* The first place from `at` on that is not before the entry, by steps that double. */
SKEP_INLINE uint32_t gallop(const Order *order, Entry entry, uint32_t at) {
    const Entry *entries = order->list->entries.data;
    uint32_t end = at, n_entries = order->list->n_entries;
    for (uint32_t step = 1; end < n_entries && compare(order, entry, entries[end]) > 0; step *= 2) {
        at = end + 1;
        end = MIN(end + step, n_entries);
    }
    while (at < end) {
        uint32_t middle = at + (end - at) / 2;
        if (compare(order, entry, entries[middle]) > 0)
            at = middle + 1;
        else
            end = middle;
    }
    return at;
}

void skep_merge_list_find(const SkepMergeList *list, const SkepVector *const *keys, uint32_t n_rows,
                          uint32_t *rows, SkepArena *arena) {
    const SkepVector **flat = skep_arena_new0(arena, const SkepVector *, list->n_keys);
    for (uint32_t k = 0; k < list->n_keys; k++)
        flat[k] = skep_vector_flatten(arena, keys[k]);
    Order order = order_of(list, flat);
    const Entry *entries = list->entries.data;
    for (uint32_t row = 0, at = 0; row < n_rows; row++) {
        rows[row] = UINT32_MAX;
        if (has_null(list->n_keys, flat, row))
            continue;
        Entry entry = {prefix_of(flat[0], row), row};
        bool steps_back = at > 0 && compare(&order, entry, entries[at - 1]) <= 0;
        at = gallop(&order, entry, steps_back ? 0 : at);
        if (at < list->n_entries && compare(&order, entry, entries[at]) == 0)
            rows[row] = entries[at].row;
    }
}
