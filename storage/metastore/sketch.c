/* A hash's low bits pick a register, and its rank is the place of the first set bit above those.
 *
 * The bytes are "HLL"; a byte with the register bits in its high half, and in its low three bits 0 if sparse
 * or else the bits of a rank, where 7 means 8; the count as a varint; and then either the number of entries
 * and their differences as varints, or the ranks packed from the high bit down. */
#include "storage/metastore/sketch.h"

#include <math.h>
#include <stdlib.h>

enum {
    REGISTER_BITS = 10,
    KEY_BITS = 25,
    RANK_BITS = 6,
    RANK_MASK = (1 << RANK_BITS) - 1,
    N_SLOTS = SKEP_SKETCH_REGISTERS / 4,
    MAX_ENTRIES = 153,
    MIN_FILTERING_RANK = 3,
    MAX_LINEAR_COUNT = 900,
};

static const uint8_t magic[] = {'H', 'L', 'L'};

SKEP_INLINE uint32_t rank_of(uint64_t hash) {
    return (uint32_t)__builtin_ctzll(hash >> REGISTER_BITS | UINT64_C(1) << (64 - REGISTER_BITS)) + 1;
}

SKEP_INLINE void raise_rank(SkepSketch *sketch, uint64_t key, uint32_t rank) {
    if (G_UNLIKELY(rank > sketch->ranks[key % SKEP_SKETCH_REGISTERS]))
        sketch->ranks[key % SKEP_SKETCH_REGISTERS] = (uint8_t)rank;
}

static void make_dense(SkepSketch *sketch) {
    SkepSketch sparse = *sketch;
    *sketch = (SkepSketch){.is_dense = true};
    skep_sketch_merge(sketch, &sparse);
}

static void add_entry(SkepSketch *sketch, uint32_t entry) {
    uint32_t key = entry >> RANK_BITS, slot = key % N_SLOTS;
    if (sketch->is_dense) {
        raise_rank(sketch, key, entry & RANK_MASK);
        return;
    }
    while (sketch->entries[slot] && sketch->entries[slot] >> RANK_BITS != key)
        slot = (slot + 1) % N_SLOTS;
    sketch->n_entries += !sketch->entries[slot];
    sketch->entries[slot] = MAX(sketch->entries[slot], entry);
    if (sketch->n_entries > MAX_ENTRIES)
        make_dense(sketch);
}

SKEP_INLINE uint8_t lowest_rank(const SkepSketch *sketch) {
    uint8_t lowest = RANK_MASK;
    for (size_t i = 0; i < SKEP_SKETCH_REGISTERS; i++)
        lowest = sketch->ranks[i] < lowest ? sketch->ranks[i] : lowest;
    return lowest;
}

SKEP_INLINE void add_hashes_body(SkepSketch *sketch, const uint64_t *hashes, size_t n_hashes) {
    size_t i = 0;
    for (; i < n_hashes && !sketch->is_dense; i++) {
        uint32_t entry = (uint32_t)(hashes[i] % (1 << KEY_BITS)) << RANK_BITS | rank_of(hashes[i]);
        /* One branch for the first slots that it may be in, which is then well predicted. */
        uint32_t difference = UINT32_MAX;
        for (size_t k = 0; k < 2; k++)
            difference = MIN(difference, sketch->entries[(hashes[i] + k) % N_SLOTS] ^ entry);
        if (difference)
            add_entry(sketch, entry);
    }
    /* Once every register is high, few hashes can raise one, and a vector of them is passed over at once. */
    uint8_t lowest = n_hashes - i >= 64 ? lowest_rank(sketch) : 0;
    uint64_t low_bits = ((UINT64_C(1) << lowest) - 1) << REGISTER_BITS;
    for (; lowest >= MIN_FILTERING_RANK && i + 64 <= n_hashes; i += 64) {
        uint64_t candidates = 0;
        for (uint64_t k = 0; k < 64; k++)
            candidates |= (uint64_t)((hashes[i + k] & low_bits) == 0) << k;
        for (; candidates; candidates &= candidates - 1)
            raise_rank(sketch, hashes[i + __builtin_ctzll(candidates)],
                       rank_of(hashes[i + __builtin_ctzll(candidates)]));
    }
    for (; i < n_hashes; i++)
        raise_rank(sketch, hashes[i], rank_of(hashes[i]));
}
SKEP_DEFINE_KERNEL(add_hashes, (SkepSketch * sketch, const uint64_t *hashes, size_t n_hashes),
                   (sketch, hashes, n_hashes))

void skep_sketch_add(SkepSketch *sketch, const uint64_t *hashes, size_t n_hashes) {
    add_hashes(sketch, hashes, n_hashes);
}

void skep_sketch_merge(SkepSketch *sketch, const SkepSketch *other) {
    if (other->is_dense && !sketch->is_dense)
        make_dense(sketch);
    for (size_t i = 0; other->is_dense && i < SKEP_SKETCH_REGISTERS; i++)
        sketch->ranks[i] = MAX(sketch->ranks[i], other->ranks[i]);
    for (size_t i = 0; !other->is_dense && i < N_SLOTS; i++)
        if (other->entries[i])
            add_entry(sketch, other->entries[i]);
}

/* What a share of empty registers adds to the harmonic sum, after Ertl (2017). It spares a table of biases.
 */
static double weigh_empty(double share) {
    double weight = share;
    for (int k = 0; k < 32 && share > 0; k++) {
        share *= share;
        weight += ldexp(share, k);
    }
    return weight;
}

int64_t skep_sketch_count(const SkepSketch *sketch) {
    if (!sketch->is_dense)
        return sketch->n_entries;
    const double m = SKEP_SKETCH_REGISTERS;
    const int point = 52; /* the sum of 2^-rank is in fixed point, so the loop vectorizes */
    uint64_t n_empty = 0, sum = 0;
    for (size_t i = 0; i < SKEP_SKETCH_REGISTERS; i++) {
        n_empty += sketch->ranks[i] == 0;
        sum += UINT64_C(1) << point >> sketch->ranks[i];
    }
    double empty = (double)n_empty / m;
    if (n_empty && -m * log(empty) < MAX_LINEAR_COUNT)
        return llround(-m * log(empty));
    double weight = ldexp((double)sum, -point) + m * (weigh_empty(empty) - empty);
    return (int64_t)fmin(0.7213 / (1 + 1.079 / m) * m * m / weight, 0x1p60);
}

static int compare_entries(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

static uint8_t *write_entries(const SkepSketch *sketch, uint8_t *at) {
    uint32_t sorted[N_SLOTS], n_entries = 0;
    for (size_t i = 0; i < N_SLOTS; i++)
        if (sketch->entries[i])
            sorted[n_entries++] = sketch->entries[i];
    qsort(sorted, n_entries, sizeof *sorted, compare_entries);
    at = skep_write_varint(at, n_entries);
    for (size_t i = 0; i < n_entries; i++)
        at = skep_write_varint(at, sorted[i] - (i ? sorted[i - 1] : 0));
    return at;
}

size_t skep_sketch_write(const SkepSketch *sketch, uint8_t *out) {
    uint8_t all_ranks = 0;
    for (size_t i = 0; sketch->is_dense && i < SKEP_SKETCH_REGISTERS; i++)
        all_ranks |= sketch->ranks[i];
    uint32_t width = sketch->is_dense ? g_bit_storage(all_ranks | 1) : 0;
    int64_t count = skep_sketch_count(sketch);
    uint8_t *at = mempcpy(out, magic, sizeof magic);
    *at++ = (uint8_t)(REGISTER_BITS << 4 | width);
    at = skep_write_varint(at, MAX(count, 1));
    if (!sketch->is_dense)
        return write_entries(sketch, at) - out;
    for (size_t i = 0; i < SKEP_SKETCH_REGISTERS; i += 8) {
        uint64_t eight = 0;
        for (size_t k = 0; k < 8; k++)
            eight = eight << width | sketch->ranks[i + k];
        for (uint32_t k = width; k-- > 0;)
            *at++ = (uint8_t)(eight >> 8 * k);
    }
    return at - out;
}

/* Hive writes them in any order, so differences wrap around. */
static bool read_entries(SkepSketch *sketch, const uint8_t *at, const uint8_t *end) {
    uint64_t n_entries, difference;
    if (!skep_read_varint(&at, end, &n_entries))
        return false;
    for (uint32_t entry = 0; n_entries > 0; n_entries--) {
        if (!skep_read_varint(&at, end, &difference))
            return false;
        entry += (uint32_t)difference;
        if (entry & RANK_MASK)
            add_entry(sketch, entry);
    }
    return true;
}

static bool read_ranks(SkepSketch *sketch, const uint8_t *at, const uint8_t *end, uint32_t width) {
    if ((size_t)(end - at) < (size_t)SKEP_SKETCH_REGISTERS / 8 * width)
        return false;
    sketch->is_dense = true;
    for (size_t i = 0; i < SKEP_SKETCH_REGISTERS; i += 8) {
        uint64_t eight = 0;
        for (uint32_t k = 0; k < width; k++)
            eight = eight << 8 | *at++;
        for (size_t k = 8; k-- > 0; eight >>= width)
            sketch->ranks[i + k] = eight & ((1U << width) - 1) & RANK_MASK;
    }
    return true;
}

bool skep_sketch_read(SkepSketch *sketch, const uint8_t *bytes, size_t n_bytes) {
    *sketch = (SkepSketch){0};
    if (n_bytes <= sizeof magic || memcmp(bytes, magic, sizeof magic) != 0 ||
        bytes[sizeof magic] >> 4 != REGISTER_BITS)
        return false;
    const uint8_t *at = bytes + sizeof magic + 1, *end = bytes + n_bytes;
    uint32_t width = bytes[sizeof magic] & 7;
    if (skep_read_varint(&at, end, &(uint64_t){0}) &&
        (width ? read_ranks(sketch, at, end, width + (width == 7)) : read_entries(sketch, at, end)))
        return true;
    *sketch = (SkepSketch){0};
    return false;
}
