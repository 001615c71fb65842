/* Open addressing over 8-byte slots, each 32 bits of hash and an entry's number plus one. A batch is probed
 * by hash alone; the keys are then checked a column at a time, and the rare rows that met another key with
 * their hash probe on. The stored bits also give a slot's position, so growing needs no keys. */
#include "common/key_table.h"

#include "common/batch.h"
#include "common/compare.h"
#include "common/hash.h"

#if SKEP_X86
#include <immintrin.h>
#endif

#define TAG_BITS (~(uint64_t)UINT32_MAX)
enum {

    LINE_SLOTS = 8,
    PREFETCH_ROWS = 32,
    FEWEST_SLOTS = 512 /* a few keys should rarely collide */
};

struct SkepKeyTable {
    SkepBudget *budget;
    uint32_t n_keys;
    SkepBuilder **columns;
    SkepBuffer slots;
    uint32_t n_slots, n_entries;
    bool probes_lines; /* a cache line at a time, so every probe starts at the first slot of one */
    uint32_t n_hashed; /* the entries before this have slots; the rest were known to be new */
};

SkepKeyTable *skep_key_table_new(uint32_t n_keys, const SkepType *const *types, SkepBudget *budget) {
    SkepKeyTable *table = g_new0(SkepKeyTable, 1);
    *table = (SkepKeyTable){.budget = budget,
                            .n_keys = n_keys,
                            .probes_lines = skep_isa() == SKEP_ISA_AVX512,
                            .columns = g_new(SkepBuilder *, n_keys)};
    for (uint32_t k = 0; k < n_keys; k++)
        table->columns[k] = skep_builder_new(types[k], budget);
    return table;
}

void skep_key_table_free(SkepKeyTable *table) {
    if (!table)
        return;
    for (uint32_t k = 0; k < table->n_keys; k++)
        skep_builder_free(table->columns[k]);
    skep_buffer_clear(&table->slots);
    g_free(table->columns);
    g_free(table);
}

uint32_t skep_key_table_count(const SkepKeyTable *table) {
    return table->n_entries;
}

const SkepVector *skep_key_table_column(const SkepKeyTable *table, uint32_t key) {
    return skep_builder_vector(table->columns[key]);
}

size_t skep_key_table_size(const SkepKeyTable *table) {
    size_t n_bytes = (size_t)table->n_entries * 2 * sizeof(uint64_t);
    for (uint32_t k = 0; k < table->n_keys; k++)
        n_bytes += skep_builder_size(table->columns[k]);
    return n_bytes;
}

void skep_key_table_reset(SkepKeyTable *table) {
    for (uint32_t k = 0; k < table->n_keys; k++)
        skep_builder_reset(table->columns[k]);
    if (table->n_hashed)
        memset(table->slots.data, 0, table->n_slots * sizeof(uint64_t));
    table->n_entries = table->n_hashed = 0;
}

SKEP_INLINE uint32_t home_slot(uint64_t hash, uint32_t n_slots, bool by_line) {
    return skep_hash_to_range(hash, n_slots) & (by_line ? ~(uint32_t)(LINE_SLOTS - 1) : UINT32_MAX);
}

/* The first slot from `at` on that is empty or has the tag. */
typedef uint32_t Seek(const uint64_t *slots, uint32_t n_slots, uint32_t at, uint64_t tag);

SKEP_INLINE uint32_t seek_by_slot(const uint64_t *slots, uint32_t n_slots, uint32_t at, uint64_t tag) {
    while (((slots[at] ^ tag) > UINT32_MAX) & (slots[at] != 0))
        at = (at + 1) & (n_slots - 1);
    return at;
}

#if SKEP_X86
/* A line is seldom full, so this loop's branch is predictable where the other's is not. */
SKEP_AVX512 SKEP_INLINE uint32_t seek_by_line(const uint64_t *slots, uint32_t n_slots, uint32_t at,
                                              uint64_t tag) {
    for (;; at = (at + LINE_SLOTS) & (n_slots - 1)) {
        __m512i line = _mm512_load_si512(slots + at);
        unsigned stops = _mm512_testn_epi64_mask(line, line) |
                         _mm512_testn_epi64_mask(_mm512_xor_si512(line, _mm512_set1_epi64((int64_t)tag)),
                                                 _mm512_set1_epi64((int64_t)TAG_BITS));
        if (G_LIKELY(stops))
            return at + __builtin_ctz(stops);
    }
}
#endif

SKEP_INLINE void place(uint64_t *slots, uint32_t n_slots, bool by_line, uint64_t slot) {
    uint32_t at = home_slot(slot, n_slots, by_line), n_used = 0;
    for (uint32_t i = 0; by_line && i < LINE_SLOTS; i++)
        n_used += slots[at + i] != 0;
    for (at = (at + n_used) & (n_slots - 1); slots[at];)
        at = (at + 1) & (n_slots - 1);
    slots[at] = slot;
}

/* Keeps the table at most half full. */
static bool make_room(SkepKeyTable *table, size_t n_entries, GError **error) {
    if (n_entries * 2 <= table->n_slots)
        return true;
    if (n_entries > (size_t)1 << 30)
        return skep_fail(error, SKEP_ERROR_LIMIT, "More than 2^30 distinct keys would be held in one table");
    uint32_t n_slots = MAX((uint32_t)1 << g_bit_storage(n_entries * 2 - 1), FEWEST_SLOTS);
    SkepBuffer larger = {0};
    if (!skep_buffer_zeroed(&larger, table->budget, n_slots * sizeof(uint64_t), error))
        return false;
    const uint64_t *slots = table->slots.data;
    for (uint32_t i = 0; i < table->n_slots; i++)
        if (slots[i])
            place(larger.data, n_slots, table->probes_lines, slots[i]);
    skep_buffer_clear(&table->slots);
    table->slots = larger;
    table->n_slots = n_slots;
    return true;
}

/* Gives slots to the entries that were appended without. */
static bool hash_the_rest(SkepKeyTable *table, size_t n_coming, SkepArena *scratch, GError **error) {
    if (!make_room(table, table->n_entries + n_coming, error))
        return false;
    while (table->n_hashed < table->n_entries) {
        SkepArenaMark mark = skep_arena_mark(scratch);
        uint32_t n = MIN(table->n_entries - table->n_hashed, SKEP_BATCH_ROWS);
        const SkepVector **keys = skep_arena_new0(scratch, const SkepVector *, table->n_keys);
        for (uint32_t k = 0; k < table->n_keys; k++)
            keys[k] = skep_vector_slice(scratch, skep_key_table_column(table, k), table->n_hashed, n);
        const uint64_t *hashes = skep_hash_rows(scratch, table->n_keys, keys, n, SKEP_KEY_TABLE_SEED);
        for (uint32_t i = 0; i < n; i++)
            place(table->slots.data, table->n_slots, table->probes_lines,
                  (hashes[i] & TAG_BITS) | ++table->n_hashed);
        skep_arena_release(scratch, mark);
    }
    return true;
}

/* One round of probing. `cursors` holds each row's next slot, or is NULL to start from its hash. Lists the
 * rows that made a new entry if `added` is set, and returns their count. */
SKEP_INLINE uint32_t probe_with(Seek *seek, SkepKeyTable *table, const uint64_t *hashes,
                                const uint32_t *cursors, uint32_t n_rows, uint32_t *numbers,
                                uint32_t *added) {
    uint64_t *slots = table->slots.data, unused;
    uint32_t n_slots = table->n_slots, n_entries = table->n_entries, n_added = 0;
    bool by_line = table->probes_lines;
    for (uint32_t i = 0; i < MIN(n_rows, PREFETCH_ROWS); i++)
        __builtin_prefetch(&slots[skep_hash_to_range(hashes[i], n_slots)]);
    for (uint32_t i = 0; i < n_rows; i++) {
        __builtin_prefetch(&slots[skep_hash_to_range(hashes[MIN(i + PREFETCH_ROWS, n_rows - 1)], n_slots)]);
        uint64_t tag = hashes[i] & TAG_BITS;
        uint32_t at = seek(slots, n_slots, cursors ? cursors[i] : home_slot(tag, n_slots, by_line), tag);
        uint64_t slot = slots[at];
        if (added) {
            /* Without a branch, and without a store that the next probe of a hot key would have to wait for.
             */
            uint64_t is_new = slot == 0, *targets[] = {&unused, &slots[at]};
            added[n_added] = i;
            n_added += is_new;
            *targets[is_new] = slot |= -is_new & (tag | (n_entries + n_added));
        }
        numbers[i] = (uint32_t)slot - 1;
    }
    table->n_entries = table->n_hashed = n_entries + n_added;
    return n_added;
}

#if SKEP_X86
SKEP_AVX512 static uint32_t probe_lines(SkepKeyTable *table, const uint64_t *hashes, uint32_t n_rows,
                                        uint32_t *numbers, uint32_t *added) {
    return probe_with(seek_by_line, table, hashes, NULL, n_rows, numbers, added);
}
#endif

static uint32_t probe(SkepKeyTable *table, const uint64_t *hashes, const uint32_t *cursors, uint32_t n_rows,
                      uint32_t *numbers, uint32_t *added) {
#if SKEP_X86
    if (table->probes_lines && !cursors)
        return probe_lines(table, hashes, n_rows, numbers, added);
#endif
    return probe_with(seek_by_slot, table, hashes, cursors, n_rows, numbers, added);
}

/* The rows whose entry holds another key. */
static SkepSelection find_strangers(const SkepKeyTable *table, const SkepVector *const *keys,
                                    const uint32_t *numbers, bool some_absent, SkepArena *scratch) {
    uint32_t n = keys[0]->n_rows;
    SkepSelection entries = {.rows = numbers, .n_rows = n}, found;
    const SkepSelection *checked = NULL;
    if (some_absent) {
        const SkepVector *as_vector = skep_vector_wrap(scratch, SKEP_PHYS_I32, n, numbers);
        found = skep_selection_from_mask(scratch, skep_between(scratch, as_vector, 0, INT32_MAX), n);
        checked = &found;
        entries = *skep_selection_compose(scratch, &entries, checked);
    }
    uint64_t *wrong = skep_bits_new(scratch, entries.n_rows, false);
    for (uint32_t k = 0; k < table->n_keys; k++) {
        SkepArenaMark mark = skep_arena_mark(scratch);
        const uint64_t *same =
            skep_compare(scratch, SKEP_COMPARE_NOT_DISTINCT, skep_vector_take(scratch, keys[k], checked),
                         skep_vector_take(scratch, skep_key_table_column(table, k), &entries));
        for (size_t w = 0; w < skep_bits_words(entries.n_rows); w++)
            wrong[w] |= ~same[w];
        skep_arena_release(scratch, mark);
    }
    SkepSelection strangers = skep_selection_from_mask(scratch, wrong, entries.n_rows);
    return *skep_selection_compose(scratch, checked, &strangers);
}

static uint32_t slot_after(const SkepKeyTable *table, uint64_t hash, uint32_t number) {
    const uint64_t *slots = table->slots.data;
    uint32_t at = home_slot(hash, table->n_slots, table->probes_lines);
    while ((uint32_t)slots[at] != number + 1)
        at = (at + 1) & (table->n_slots - 1);
    return (at + 1) & (table->n_slots - 1);
}

static bool append_keys(SkepKeyTable *table, const SkepVector *const *keys, const SkepSelection *rows,
                        SkepArena *scratch, GError **error) {
    for (uint32_t k = 0; k < table->n_keys; k++)
        if (!skep_builder_append(table->columns[k], skep_vector_take(scratch, keys[k], rows), scratch, error))
            return false;
    return true;
}

static bool resolve(SkepKeyTable *table, const SkepVector *const *keys, const uint64_t *hashes,
                    const uint32_t *cursors, bool adding, uint32_t *numbers, SkepArena *scratch,
                    GError **error) {
    uint32_t n = keys[0]->n_rows;
    if (!hashes)
        hashes = skep_hash_rows(scratch, table->n_keys, keys, n, SKEP_KEY_TABLE_SEED);
    if (adding) {
        uint32_t *added = skep_arena_array(scratch, uint32_t, n);
        SkepSelection new_rows = {.rows = added, .n_rows = probe(table, hashes, cursors, n, numbers, added)};
        if (!append_keys(table, keys, new_rows.n_rows == n ? NULL : &new_rows, scratch, error))
            return false;
        if (new_rows.n_rows == n)
            return true;
    } else {
        probe(table, hashes, cursors, n, numbers, NULL);
    }
    SkepSelection strangers = find_strangers(table, keys, numbers, !adding, scratch);
    if (G_LIKELY(strangers.n_rows == 0))
        return true;
    const SkepVector **retried = skep_arena_new0(scratch, const SkepVector *, table->n_keys);
    for (uint32_t k = 0; k < table->n_keys; k++)
        retried[k] = skep_vector_take(scratch, keys[k], &strangers);
    uint32_t *next = skep_arena_array(scratch, uint32_t, strangers.n_rows);
    uint32_t *found = skep_arena_array(scratch, uint32_t, strangers.n_rows);
    for (uint32_t i = 0; i < strangers.n_rows; i++)
        next[i] = slot_after(table, hashes[strangers.rows[i]], numbers[strangers.rows[i]]);
    if (!resolve(table, retried, NULL, next, adding, found, scratch, error))
        return false;
    for (uint32_t i = 0; i < strangers.n_rows; i++)
        numbers[strangers.rows[i]] = found[i];
    return true;
}

/* Whether one integer key strictly ascends from the table's greatest, as it does when the input is sorted.
 * Then no row needs looking up, but the first may be the table's last entry, which `n_known` tells. */
static bool ascends(const SkepKeyTable *table, const SkepVector *key, uint32_t *n_known, SkepArena *scratch) {
    const SkepVector *stored = skep_key_table_column(table, 0);
    if (table->n_keys > 1 || stored->phys > SKEP_PHYS_I64 || key->shape != SKEP_SHAPE_FLAT ||
        key->phys > SKEP_PHYS_I64 || key->valid)
        return false;
    int64_t first = skep_load(key->data, key->phys, 0);
    uint32_t n_pairs = key->n_rows - 1;
    uint32_t last = table->n_entries - 1;
    *n_known = table->n_entries && first == stored->max && !skep_vector_is_null(stored, last) &&
               first == skep_load(stored->data, stored->phys, last);
    return (table->n_entries == 0 || first > stored->max || *n_known) &&
           skep_bits_count(skep_compare(scratch, SKEP_COMPARE_LT, skep_vector_slice(scratch, key, 0, n_pairs),
                                        skep_vector_slice(scratch, key, 1, n_pairs)),
                           n_pairs) == n_pairs;
}

bool skep_key_table_add(SkepKeyTable *table, const SkepVector *const *keys, uint32_t *numbers,
                        SkepArena *scratch, GError **error) {
    return skep_key_table_add_hashed(table, keys, NULL, numbers, scratch, error);
}

bool skep_key_table_add_hashed(SkepKeyTable *table, const SkepVector *const *keys, const uint64_t *hashes,
                               uint32_t *numbers, SkepArena *scratch, GError **error) {
    uint32_t n = keys[0]->n_rows, n_known;
    if (n == 0)
        return true;
    SkepArenaMark mark = skep_arena_mark(scratch);
    bool ok;
    if (ascends(table, keys[0], &n_known, scratch)) {
        uint32_t first = table->n_entries - n_known;
        for (uint32_t i = 0; i < n; i++)
            numbers[i] = first + i;
        table->n_entries = first + n;
        ok = skep_builder_append(table->columns[0], skep_vector_slice(scratch, keys[0], n_known, n - n_known),
                                 scratch, error);
    } else {
        ok = hash_the_rest(table, n, scratch, error) &&
             resolve(table, keys, hashes, NULL, true, numbers, scratch, error);
    }
    skep_arena_release(scratch, mark);
    return ok;
}

uint64_t *skep_key_table_contains(SkepKeyTable *table, const SkepVector *const *keys, SkepArena *arena,
                                  GError **error) {
    uint32_t n = keys[0]->n_rows, *numbers = skep_arena_array(arena, uint32_t, n);
    if (!hash_the_rest(table, 1, arena, error) ||
        !resolve(table, keys, NULL, NULL, false, numbers, arena, error))
        return NULL;
    return skep_between(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, n, numbers), 0, INT32_MAX);
}

bool skep_key_table_append(SkepKeyTable *table, const SkepVector *const *keys, const SkepSelection *rows,
                           SkepArena *scratch, GError **error) {
    table->n_entries += rows->n_rows;
    return append_keys(table, keys, rows, scratch, error);
}
