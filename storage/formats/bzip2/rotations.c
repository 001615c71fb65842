/* Induced sorting (Nong, Zhang and Chan's SA-IS), on a ring. It takes linear time whatever the text repeats.
 *
 * A rotation rises if it is less than the next, and is a valley if it rises and the one before does not. The
 * order of the valleys induces that of the rest. To find it, the stretches between valleys are ranked, and
 * the text of their ranks, at most half as long, is sorted in the same way.
 *
 * A key is twice a letter, plus one if its rotation rises. The loops have no branches to mispredict: what a
 * pass does not place goes to a spare slot. */
#include "storage/formats/bzip2/rotations.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    const uint32_t *keys;
    uint32_t n, n_keys;
    uint32_t *order;  /* and the spare slot */
    uint32_t *starts; /* of each key's rotations in the order, and their end */
    uint32_t *next;   /* where a key's next rotation goes */
} Ring;

static inline uint32_t before(uint32_t at, uint32_t n) {
    return (at ? at : n) - 1;
}

static inline uint32_t after(uint32_t at, uint32_t n) {
    return at + 1 < n ? at + 1 : 0;
}

static inline uint32_t is_valley(const uint32_t *keys, uint32_t at, uint32_t n) {
    return keys[at] & ~keys[before(at, n)] & 1;
}

/* False if the letters are all the same. */
static bool make_keys(uint32_t *text, uint32_t n) {
    uint32_t other = 0;
    while (other < n && text[other] == text[n - 1])
        other++;
    if (other == n)
        return false;
    for (uint32_t i = n, key = 2 * text[other]; i-- > 0;)
        text[i] = key = 2 * text[i] + (2 * text[i] < key);
    return true;
}

/* `valleys` are in order, as far as that is known. */
static void induce(const Ring *ring, const uint32_t *valleys, uint32_t n_valleys) {
    const uint32_t *keys = ring->keys, n = ring->n;
    uint32_t *order = ring->order, *next = ring->next;
    /* Whatever follows a rising rotation induces nothing in the first pass, so it serves for an empty slot.
     */
    for (uint32_t i = 0, empty = after(valleys[0], n); i < n; i++)
        order[i] = empty;
    memcpy(next, ring->starts + 1, ring->n_keys * sizeof *next);
    for (uint32_t i = n_valleys; i-- > 0;)
        order[--next[keys[valleys[i]]]] = valleys[i];

    for (uint32_t key = 0; key < ring->n_keys; key++)
        next[key] = key & 1 ? n : ring->starts[key];
    for (uint32_t i = 0; i < n; i++) {
        uint32_t at = before(order[i], n), key = keys[at], slot = next[key];
        next[key] = slot + (~key & 1);
        order[slot] = at;
    }
    for (uint32_t key = 0; key < ring->n_keys; key++)
        next[key] = key & 1 ? ring->starts[key + 1] : n;
    for (uint32_t i = n; i-- > 0;) {
        uint32_t at = before(order[i], n), key = keys[at];
        order[next[key] -= key & 1] = at;
    }
}

/* From two valleys, up to and with the next. */
static bool stretches_differ(const uint32_t *keys, uint32_t n, uint32_t a, uint32_t b) {
    while (keys[a] == keys[b]) {
        uint32_t last = keys[a];
        a = after(a, n);
        b = after(b, n);
        if (keys[a] & ~last & 1)
            return keys[a] != keys[b];
    }
    return true;
}

uint32_t *skep_sort_rotations(uint32_t *text, uint32_t n, uint32_t n_letters, uint32_t *room) {
    uint32_t *order = room, n_keys = 2 * n_letters;
    if (!make_keys(text, n)) {
        for (uint32_t i = 0; i < n; i++)
            order[i] = i;
        return order;
    }
    uint32_t *starts = order + n + 1, *next = starts + n_keys + 1, *valleys = next + n_keys, n_valleys = 0;
    Ring ring = {text, n, n_keys, order, starts, next};
    memset(starts, 0, (n_keys + 1) * sizeof *starts);
    for (uint32_t i = 0; i < n; i++) {
        starts[text[i] + 1]++;
        valleys[n_valleys] = i;
        n_valleys += is_valley(text, i, n);
    }
    for (uint32_t key = 0; key < n_keys; key++)
        starts[key + 1] += starts[key];
    induce(&ring, valleys, n_valleys);

    uint32_t *sorted = valleys + n_valleys, rank = 0;
    for (uint32_t i = 0, n_sorted = 0; i < n; i++) {
        sorted[n_sorted] = order[i];
        n_sorted += is_valley(text, order[i], n);
    }
    for (uint32_t i = 0; i < n_valleys; i++)
        order[sorted[i]] = rank += i > 0 && stretches_differ(text, n, sorted[i - 1], sorted[i]);
    if (rank + 1 < n_valleys) {
        for (uint32_t i = 0; i < n_valleys; i++)
            sorted[i] = order[valleys[i]];
        const uint32_t *by_ranks = skep_sort_rotations(sorted, n_valleys, rank + 1, sorted + n_valleys);
        for (uint32_t i = 0; i < n_valleys; i++)
            sorted[i] = valleys[by_ranks[i]];
    }
    induce(&ring, sorted, n_valleys);
    return order;
}
