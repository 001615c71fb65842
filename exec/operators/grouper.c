/* The key table holds every group, and two shortcuts keep most rows away from it:
 *
 * - A memo. Dictionary codes and integers in a narrow range are digits of a small number, which indexes an
 * array of group numbers. It starts again when a dictionary or a range changes. Over integers alone it knows
 * every group, and then nothing is hashed.
 * - Runs. Where equal keys lie together, only the first row of each run is looked up. */
#include "exec/operators/grouper.h"

#include "common/batch.h"
#include "common/compare.h"

#define UNKNOWN UINT32_MAX
enum {
    SMALL_MEMO_CODES = 1 << 14,
    CODES_PER_ROW_SEEN = 32, /* clearing a memo must be paid for by the rows since the last time */
    BATCHES_BETWEEN_RUN_TRIALS = 16,
    MOST_MASKS = 6,
};

/* The values that one key's digit covers. NULL is the digit `n_values`, if the key has had one. */
typedef struct {
    uint64_t dictionary_id;
    int64_t min;
    uint64_t n_values;
    bool has_null;
} Digit;

struct SkepGrouper {
    uint32_t n_keys;
    SkepBudget *budget;
    SkepKeyTable *table;
    Digit *digits;
    SkepBuffer memo;
    size_t n_codes, most_codes; /* 0 codes: no memo */
    uint64_t n_rows_seen;
    uint32_t n_batches_until_runs;
    bool used_memo, is_blind;
    bool memo_is_complete; /* it has every group, so a code that it lacks is a new one */
};

SkepGrouper *skep_grouper_new(uint32_t n_keys, const SkepType *const *types, SkepBudget *budget,
                              size_t memo_limit_bytes) {
    SkepGrouper *grouper = g_new(SkepGrouper, 1);
    *grouper = (SkepGrouper){.n_keys = n_keys,
                             .budget = budget,
                             .table = skep_key_table_new(n_keys, types, budget),
                             .digits = g_new0(Digit, n_keys),
                             .most_codes = MIN(memo_limit_bytes / sizeof(uint32_t), INT32_MAX)};
    return grouper;
}

void skep_grouper_free(SkepGrouper *grouper) {
    if (!grouper)
        return;
    skep_key_table_free(grouper->table);
    skep_buffer_clear(&grouper->memo);
    g_free(grouper->digits);
    g_free(grouper);
}

void skep_grouper_set_blind(SkepGrouper *grouper, bool is_blind) {
    grouper->is_blind = is_blind;
}

uint32_t skep_grouper_count(const SkepGrouper *grouper) {
    return grouper->n_keys ? skep_key_table_count(grouper->table) : 1;
}

const SkepKeyTable *skep_grouper_keys(const SkepGrouper *grouper) {
    return grouper->table;
}

size_t skep_grouper_direct_capacity(const SkepGrouper *grouper) {
    return grouper->used_memo ? grouper->n_codes : 0;
}

void skep_grouper_reset(SkepGrouper *grouper) {
    skep_key_table_reset(grouper->table);
    grouper->n_codes = 0;
}

static bool covers(const Digit *digit, const SkepVector *key) {
    return key->phys <= SKEP_PHYS_I64 && key->dictionary_id == digit->dictionary_id &&
           (!key->valid || digit->has_null) && key->min >= digit->min &&
           (uint64_t)key->max - (uint64_t)digit->min < digit->n_values;
}

/* A digit that covers the key and, if it can, what the old one did. */
static bool widen(Digit *digit, const SkepVector *key, bool keeps_old, size_t most_values) {
    SkepInt128 min = key->min, max = key->max;
    if (key->shape == SKEP_SHAPE_DICTIONARY) {
        min = 0;
        max = key->dictionary->n_rows - 1;
    } else if (keeps_old && !digit->dictionary_id) {
        SkepInt128 old_max = (SkepInt128)digit->min + digit->n_values - 1, slack = digit->n_values / 8;
        min = min < digit->min ? MAX(min - slack, INT64_MIN) : digit->min;
        max = max > old_max ? MIN(max + slack, INT64_MAX) : old_max;
    }
    *digit = (Digit){key->dictionary_id, (int64_t)min, max - min + 1,
                     key->valid || (keeps_old && digit->has_null)};
    return key->phys <= SKEP_PHYS_I64 && min <= max && max - min < most_values;
}

SKEP_INLINE void append_digit_rows(uint32_t *restrict codes, const SkepVector *key, SkepPhys phys,
                                   const Digit *digit) {
    const void *values = key->data;
    uint32_t min = (uint32_t)digit->min, null = digit->n_values, base = null + digit->has_null;
    size_t n = key->n_rows;
    if (key->valid)
        for (size_t i = 0; i < n; i++)
            codes[i] = codes[i] * base +
                       (skep_bit_get(key->valid, i) ? (uint32_t)skep_load(values, phys, i) - min : null);
    else
        for (size_t i = 0; i < n; i++)
            codes[i] = codes[i] * base + ((uint32_t)skep_load(values, phys, i) - min);
}

SKEP_INLINE void append_digit_body(uint32_t *codes, const SkepVector *key, const Digit *digit) {
    SKEP_WITH_WIDTH(key->phys, width, append_digit_rows(codes, key, width, digit));
}
SKEP_DEFINE_KERNEL(append_digit, (uint32_t * codes, const SkepVector *key, const Digit *digit),
                   (codes, key, digit))

static uint32_t *make_codes(const SkepGrouper *grouper, const SkepVector *const *keys, uint32_t n,
                            SkepArena *arena) {
    uint32_t *codes = memset(skep_arena_array(arena, uint32_t, n), 0, n * sizeof *codes);
    for (uint32_t k = 0; k < grouper->n_keys; k++)
        append_digit(codes,
                     keys[k]->shape == SKEP_SHAPE_CONSTANT ? skep_vector_flatten(arena, keys[k]) : keys[k],
                     &grouper->digits[k]);
    return codes;
}

/* Enters the groups so far in an empty memo, if its digits are integers that cover them all. */
static bool complete_memo(SkepGrouper *grouper, SkepArena *arena) {
    uint32_t n_groups = skep_key_table_count(grouper->table), *memo = grouper->memo.data;
    const SkepVector **keys = skep_arena_new0(arena, const SkepVector *, grouper->n_keys);
    for (uint32_t k = 0; k < grouper->n_keys; k++)
        if (grouper->digits[k].dictionary_id ||
            (n_groups && !covers(&grouper->digits[k], skep_key_table_column(grouper->table, k))))
            return false;
    for (uint32_t start = 0; start < n_groups; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(arena);
        uint32_t n = MIN(SKEP_BATCH_ROWS, n_groups - start);
        for (uint32_t k = 0; k < grouper->n_keys; k++)
            keys[k] = skep_vector_slice(arena, skep_key_table_column(grouper->table, k), start, n);
        const uint32_t *codes = make_codes(grouper, keys, n, arena);
        for (uint32_t i = 0; i < n; i++)
            memo[codes[i]] = start + i;
        skep_arena_release(arena, mark);
    }
    return true;
}

/* Whether the memo covers the keys, or has been started afresh so that it does. May tighten the keys' ranges.
 */
static bool fit_memo(SkepGrouper *grouper, const SkepVector **keys, size_t most_codes, SkepArena *arena) {
    bool fits = grouper->n_codes > 0;
    for (uint32_t k = 0; k < grouper->n_keys; k++) {
        if (keys[k]->phys > SKEP_PHYS_I128)
            return false;
        if (!grouper->n_codes || !covers(&grouper->digits[k], keys[k])) {
            keys[k] = skep_vector_narrow(arena, keys[k]);
            fits = fits && covers(&grouper->digits[k], keys[k]);
        }
    }
    if (fits)
        return grouper->n_codes <= most_codes;
    most_codes = MIN(most_codes, grouper->n_rows_seen * CODES_PER_ROW_SEEN);
    Digit *digits = skep_arena_copy(arena, grouper->digits, grouper->n_keys * sizeof *digits);
    size_t n_codes = 1;
    for (uint32_t k = 0; k < grouper->n_keys; k++) {
        const SkepVector *stored = skep_key_table_column(grouper->table, k);
        if (!widen(&digits[k], keys[k], grouper->n_codes > 0, most_codes) ||
            (!keys[k]->dictionary && stored->n_rows && !widen(&digits[k], stored, true, most_codes)))
            return false;
        if ((n_codes *= digits[k].n_values + digits[k].has_null) > most_codes)
            return false;
    }
    grouper->n_codes = 0;
    if (!skep_buffer_reserve(&grouper->memo, grouper->budget, n_codes * sizeof(uint32_t), NULL))
        return false; /* it can do without */
    memset(grouper->memo.data, 0xff, n_codes * sizeof(uint32_t));
    memcpy(grouper->digits, digits, grouper->n_keys * sizeof *digits);
    grouper->n_codes = n_codes;
    grouper->n_rows_seen = 0;
    grouper->memo_is_complete = complete_memo(grouper, arena);
    return true;
}

/* The group of each chosen row. */
static uint32_t *look_up(SkepGrouper *grouper, const SkepVector *const *keys, const SkepSelection *rows,
                         SkepArena *arena, GError **error) {
    grouper->memo_is_complete = false;
    const SkepVector **chosen = skep_arena_new0(arena, const SkepVector *, grouper->n_keys);
    for (uint32_t k = 0; k < grouper->n_keys; k++)
        chosen[k] = skep_vector_take(arena, keys[k], rows);
    uint32_t *groups = skep_arena_array(arena, uint32_t, rows ? rows->n_rows : keys[0]->n_rows);
    return skep_key_table_add(grouper->table, chosen, groups, arena, error) ? groups : NULL;
}

static const uint32_t *by_memo(SkepGrouper *grouper, const SkepVector *const *keys, uint32_t n,
                               SkepArena *arena, GError **error) {
    uint32_t *codes = make_codes(grouper, keys, n, arena), *memo = grouper->memo.data;
    const SkepVector *known =
        skep_vector_take(arena, skep_vector_wrap(arena, SKEP_PHYS_I32, grouper->n_codes, memo),
                         &(SkepSelection){.rows = codes, .n_rows = n});
    uint64_t *is_unknown = skep_between(arena, known, -1, -1);
    if (skep_bits_count(is_unknown, n) == 0)
        return known->data;
    SkepSelection unknown = skep_selection_from_mask(arena, is_unknown, n);
    uint32_t *firsts = skep_arena_array(arena, uint32_t, unknown.n_rows), n_firsts = 0, *groups = known->data;
    uint32_t n_groups = skep_key_table_count(grouper->table);
    for (uint32_t i = 0; i < unknown.n_rows; i++) {
        uint32_t *entry = &memo[codes[unknown.rows[i]]];
        bool is_first = *entry == UNKNOWN;
        *entry = is_first ? n_groups + n_firsts : *entry;
        firsts[n_firsts] = unknown.rows[i];
        n_firsts += is_first;
    }
    SkepSelection fresh = {.rows = firsts, .n_rows = n_firsts};
    if (grouper->memo_is_complete) {
        if (!skep_key_table_append(grouper->table, keys, &fresh, arena, error))
            return NULL;
    } else {
        const uint32_t *found = look_up(grouper, keys, &fresh, arena, error);
        if (!found)
            return NULL;
        for (uint32_t i = 0; i < n_firsts; i++)
            memo[codes[firsts[i]]] = found[i];
    }
    for (uint32_t i = 0; i < unknown.n_rows; i++)
        groups[unknown.rows[i]] = memo[codes[unknown.rows[i]]];
    return groups;
}

/* Bit i is set if row i + 1 may start a run. NULL if there are too few repeats to gain from. */
static uint64_t *find_changes(const SkepGrouper *grouper, const SkepVector *const *keys, uint32_t n,
                              SkepArena *arena) {
    uint64_t *changes = skep_bits_new(arena, n, false);
    for (uint32_t k = 0; k < grouper->n_keys; k++) {
        const SkepVector *key =
            keys[k]->shape == SKEP_SHAPE_DICTIONARY ? skep_vector_codes(arena, keys[k]) : keys[k];
        const uint64_t *same =
            skep_compare(arena, SKEP_COMPARE_NOT_DISTINCT, skep_vector_slice(arena, key, 0, n - 1),
                         skep_vector_slice(arena, key, 1, n - 1));
        for (size_t w = 0; w < skep_bits_words(n - 1); w++)
            changes[w] |= ~same[w];
        if (skep_bits_count(changes, n - 1) * 3 > (size_t)n * 2)
            return NULL;
    }
    return changes;
}

static const uint32_t *by_runs(SkepGrouper *grouper, const SkepVector *const *keys, uint32_t n,
                               uint64_t *changes, SkepArena *arena, GError **error) {
    skep_bit_set(changes, n - 1); /* now the bits are the last row of each run */
    SkepSelection lasts = skep_selection_from_mask(arena, changes, n);
    const uint32_t *found = look_up(grouper, keys, &lasts, arena, error);
    if (!found)
        return NULL;
    uint32_t *groups = skep_arena_array(arena, uint32_t, n);
    for (uint32_t r = 0, start = 0; r < lasts.n_rows; start = lasts.rows[r++] + 1) {
        /* Eight at a time, running over into the next run's rows or the padding. */
        for (uint32_t i = start; i <= lasts.rows[r]; i += 8)
            for (size_t j = 0, group = found[r]; j < 8; j++)
                groups[i + j] = group;
    }
    return groups;
}

static const uint32_t *find_groups(SkepGrouper *grouper, const SkepVector **keys, uint32_t n,
                                   SkepArena *arena, GError **error) {
    if (grouper->is_blind) {
        SkepSelection groups = skep_selection_range(arena, skep_grouper_count(grouper), n);
        SkepSelection rows = skep_selection_range(arena, 0, n);
        grouper->used_memo = grouper->memo_is_complete = false;
        return skep_key_table_append(grouper->table, keys, &rows, arena, error) ? groups.rows : NULL;
    }
    grouper->n_rows_seen += n;
    grouper->used_memo = fit_memo(grouper, keys, MIN(SMALL_MEMO_CODES, grouper->most_codes), arena);
    if (!grouper->used_memo) {
        if (grouper->n_batches_until_runs == 0) {
            uint64_t *changes = find_changes(grouper, keys, n, arena);
            if (changes)
                return by_runs(grouper, keys, n, changes, arena, error);
            grouper->n_batches_until_runs = BATCHES_BETWEEN_RUN_TRIALS;
        }
        grouper->n_batches_until_runs--;
        grouper->used_memo = fit_memo(grouper, keys, grouper->most_codes, arena);
    }
    return grouper->used_memo ? by_memo(grouper, keys, n, arena, error)
                              : look_up(grouper, keys, NULL, arena, error);
}

static void add_masks(SkepGrouping *grouping, uint32_t n_groups, SkepArena *arena) {
    static const uint32_t numbers[MOST_MASKS] = {0, 1, 2, 3, 4, 5};
    uint32_t n = grouping->n_rows;
    SkepVector *groups = skep_vector_wrap(arena, SKEP_PHYS_I32, n, grouping->groups);
    groups->min = 0;
    groups->max = n_groups - 1;
    const SkepVector *narrow = n_groups > 1 ? skep_vector_resize(arena, groups, SKEP_PHYS_I8) : groups;
    const uint64_t **masks = skep_arena_new0(arena, const uint64_t *, n_groups);
    for (uint32_t g = 0; g < n_groups; g++) {
        uint64_t *mask = skep_between(arena, narrow, g, g);
        mask[(n - 1) / 64] &= skep_bits_live((n - 1) / 64, n);
        masks[g] = mask;
    }
    grouping->n_masks = n_groups;
    grouping->mask_groups = numbers;
    grouping->masks = masks;
}

bool skep_grouper_assign(SkepGrouper *grouper, const SkepVector *const *keys, const uint64_t *hashes,
                         uint32_t n_rows, SkepGrouping *out, SkepArena *arena, GError **error) {
    static const uint32_t zeros[SKEP_BATCH_ROWS + SKEP_PADDING_BYTES];
    *out = (SkepGrouping){.n_rows = n_rows, .groups = zeros};
    if (hashes) {
        uint32_t *groups = skep_arena_array(arena, uint32_t, n_rows);
        grouper->memo_is_complete = false;
        out->groups = groups;
        if (!skep_key_table_add_hashed(grouper->table, keys, hashes, groups, arena, error))
            return false;
    } else if (grouper->n_keys) {
        const SkepVector **tightened = skep_arena_copy(arena, keys, grouper->n_keys * sizeof(void *));
        if (!(out->groups = find_groups(grouper, tightened, n_rows, arena, error)))
            return false;
    }
    uint32_t n_groups = skep_grouper_count(grouper);
    if (n_groups == 1 || (n_groups <= MOST_MASKS && skep_isa() == SKEP_ISA_AVX512))
        add_masks(out, n_groups, arena);
    return true;
}
