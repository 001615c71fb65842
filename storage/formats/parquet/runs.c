/* A run opens with a varint whose lowest bit tells its kind: a count and one value, or a count of groups of
 * eight values packed from the least significant bit up. */
#include "storage/formats/parquet/runs.h"

#include "storage/formats/bytes.h"

#include "storage/formats/simd.h"

#define GROUP 8
/* Shorter repeats cost a reader more than they save. */
#define SHORTEST_REPEAT 32

/* A word with 1 in each lane, by the lanes' width. */
static const uint64_t lane_ones[] = {0x0101010101010101, 0x0001000100010001, 0x0000000100000001};

void skep_unpacker_init(SkepUnpacker *unpacker, unsigned bit_width, SkepPhys min_lanes) {
    SkepPhys lanes = bit_width <= 8 ? SKEP_PHYS_I8 : bit_width <= 16 ? SKEP_PHYS_I16 : SKEP_PHYS_I32;
    lanes = MAX(lanes, min_lanes);
    *unpacker = (SkepUnpacker){.bit_width = bit_width, .lanes = lanes};
    unsigned lane_bytes = 1U << lanes, per_word = 8 >> lanes;
    for (unsigned i = 0; i < 64; i++) {
        unsigned first_bit = i / 8 * per_word * bit_width, byte = i % 8;
        unpacker->gather[i] = (uint8_t)(first_bit / 8 + byte);
        unpacker->shifts[i] =
            (uint8_t)(first_bit % 8 + (byte >> lanes) * bit_width + (byte & (lane_bytes - 1)) * 8);
    }
    for (unsigned lane = 0; lane < per_word; lane++)
        unpacker->keep |= (((uint64_t)1 << bit_width) - 1) << (lane * lane_bytes * 8);
}

SKEP_INLINE void unpack_lanes(const uint8_t *packed, unsigned bit_width, size_t first, size_t n_values,
                              void *out, SkepPhys lanes) {
    uint64_t mask = ((uint64_t)1 << bit_width) - 1;
    for (size_t i = 0, bit = first * bit_width; i < n_values; i++, bit += bit_width)
        skep_store(out, lanes, i, (int64_t)(skep_read_u64(packed + bit / 8) >> bit % 8 & mask));
}

#if SKEP_X86
/* A register of values in three instructions, whatever the width. */
SKEP_AVX512 static void unpack_avx512(const SkepUnpacker *unpacker, const uint8_t *packed, size_t n_values,
                                      uint8_t *out) {
    __m512i gather = _mm512_loadu_si512(unpacker->gather), shifts = _mm512_loadu_si512(unpacker->shifts);
    __m512i keep = _mm512_set1_epi64((int64_t)unpacker->keep);
    size_t step = (size_t)unpacker->bit_width * 8 >> unpacker->lanes;
    for (const uint8_t *end = out + (n_values << unpacker->lanes); out < end; out += 64, packed += step) {
        __m512i words = _mm512_permutexvar_epi8(gather, _mm512_loadu_si512(packed));
        _mm512_storeu_si512(out, _mm512_and_si512(_mm512_multishift_epi64_epi8(shifts, words), keep));
    }
}
#endif

static void unpack(const SkepUnpacker *unpacker, const uint8_t *packed, size_t first, size_t n_values,
                   uint8_t *out) {
    unsigned bit_width = unpacker->bit_width;
    /* Two 31-bit values can straddle nine bytes. Other widths are vectorized from a group's start. */
    bool vectorized = skep_isa() == SKEP_ISA_AVX512 && bit_width != 31;
    size_t n_scalar = vectorized ? MIN(n_values, (0 - first) % GROUP) : n_values;
    if (n_scalar > 0)
        SKEP_WITH_WIDTH(unpacker->lanes, lanes, unpack_lanes(packed, bit_width, first, n_scalar, out, lanes));
#if SKEP_X86
    if (n_scalar < n_values)
        unpack_avx512(unpacker, packed + (first + n_scalar) / GROUP * bit_width, n_values - n_scalar,
                      out + (n_scalar << unpacker->lanes));
#endif
}

static void repeat(uint32_t value, SkepPhys lanes, size_t n_values, uint8_t *out) {
    uint64_t word = value * lane_ones[lanes], words[] = {word, word, word, word};
    for (size_t i = 0; i < n_values << lanes; i += sizeof words)
        memcpy(out + i, words, sizeof words);
}

SKEP_INLINE bool next_run(SkepRuns *runs, unsigned bit_width) {
    uint64_t header;
    if (!skep_read_varint(&runs->at, runs->end, &header) || header > UINT32_MAX)
        return false;
    size_t count = header >> 1, n_left = (size_t)(runs->end - runs->at), n_bytes;
    if (header & 1) {
        runs->packed = runs->at;
        n_bytes = count * bit_width;
        count *= GROUP;
        if (n_bytes > n_left) { /* some writers leave off the last run's padding */
            n_bytes = n_left;
            count = n_left * 8 / bit_width;
        }
    } else {
        runs->packed = NULL;
        n_bytes = (bit_width + 7) / 8;
        runs->value = (uint32_t)(skep_read_u32(runs->at) & (((uint64_t)1 << (8 * n_bytes)) - 1));
        if (n_bytes > n_left || (uint64_t)runs->value >> bit_width)
            return false;
    }
    runs->at += n_bytes;
    runs->n_used = 0;
    runs->n_values = (uint32_t)MIN(count, UINT32_MAX);
    return true;
}

bool skep_runs_read(SkepRuns *runs, const SkepUnpacker *unpacker, void *out, uint32_t n_values) {
    for (uint8_t *at = out; n_values > 0;) {
        if (runs->n_used == runs->n_values && !next_run(runs, unpacker->bit_width))
            return false;
        uint32_t n = MIN(n_values, runs->n_values - runs->n_used);
        if (at) {
            if (runs->packed)
                unpack(unpacker, runs->packed, runs->n_used, n, at);
            else
                repeat(runs->value, unpacker->lanes, n, at);
            at += (size_t)n << unpacker->lanes;
        }
        runs->n_used += n;
        n_values -= n;
    }
    return true;
}

bool skep_runs_repeat(SkepRuns runs, unsigned bit_width, uint32_t value, uint32_t n_values) {
    return next_run(&runs, bit_width) && !runs.packed && runs.value == value && runs.n_values >= n_values;
}

size_t skep_runs_bound(size_t n_values, unsigned bit_width) {
    return (n_values / GROUP + 1) * bit_width + (n_values / SHORTEST_REPEAT + 1) * 2 * SKEP_VARINT_BYTES;
}

SKEP_INLINE uint32_t load_unsigned(const void *values, SkepPhys phys, size_t i) {
    return (uint32_t)((uint64_t)skep_load(values, phys, i) & UINT64_MAX >> (64 - (8 << phys)));
}

/* Packs `n_joined` values, which have at most 56 bits in all, with each store. */
SKEP_INLINE uint8_t *pack(const void *values, SkepPhys phys, size_t start, size_t end, unsigned bit_width,
                          unsigned n_joined, uint8_t *out) {
    uint64_t pending = 0;
    unsigned n_bits = 0;
    for (size_t i = start; i < end; i += n_joined) {
        uint64_t joined = 0;
        for (unsigned k = 0; k < n_joined; k++)
            joined |= (uint64_t)load_unsigned(values, phys, i + k) << k * bit_width;
        pending |= joined << n_bits;
        n_bits += n_joined * bit_width;
        memcpy(out, &pending, sizeof pending);
        out += n_bits / 8;
        pending >>= n_bits & ~7U;
        n_bits %= 8;
    }
    return out;
}

SKEP_INLINE uint8_t *write_packed(const void *values, SkepPhys phys, size_t start, size_t end,
                                  unsigned bit_width, uint8_t *out) {
    if (start == end)
        return out;
    out = skep_write_varint(out, (end - start + GROUP - 1) / GROUP << 1 | 1);
    size_t whole_end = end - (end - start) % GROUP;
    if (bit_width <= 7)
        out = pack(values, phys, start, whole_end, bit_width, 8, out);
    else if (bit_width <= 14)
        out = pack(values, phys, start, whole_end, bit_width, 4, out);
    else
        out = pack(values, phys, start, whole_end, bit_width, 1, out);
    uint32_t last[GROUP] = {0};
    for (size_t i = whole_end; i < end; i++)
        last[i - whole_end] = load_unsigned(values, phys, i);
    return whole_end < end ? pack(last, SKEP_PHYS_I32, 0, GROUP, bit_width, 1, out) : out;
}

/* Whether each of the SHORTEST_REPEAT values from `start` on is `value`. */
SKEP_INLINE bool repeats(const void *values, SkepPhys phys, size_t start, uint32_t value) {
    uint64_t word = value * lane_ones[phys], differences = 0;
    for (size_t i = 0; i < (size_t)SHORTEST_REPEAT << phys; i += sizeof word)
        differences |= skep_read_u64((const uint8_t *)values + (start << phys) + i) ^ word;
    return differences == 0;
}

/* A repeat can only follow whole groups. */
SKEP_INLINE void write_runs(const void *values, SkepPhys phys, size_t n_values, unsigned bit_width,
                            uint8_t **at) {
    uint8_t *out = *at;
    size_t n_written = 0;
    for (size_t start = 0; start + SHORTEST_REPEAT <= n_values;) {
        uint32_t value = load_unsigned(values, phys, start);
        size_t end = start;
        while (end + SHORTEST_REPEAT <= n_values && repeats(values, phys, end, value))
            end += SHORTEST_REPEAT;
        if (end == start) {
            start += SHORTEST_REPEAT;
            continue;
        }
        while (end < n_values && load_unsigned(values, phys, end) == value)
            end++;
        out = write_packed(values, phys, n_written, start, bit_width, out);
        out = skep_write_varint(out, (end - start) << 1);
        memcpy(out, &value, sizeof value);
        out += (bit_width + 7) / 8;
        n_written = start = end;
    }
    *at = write_packed(values, phys, n_written, n_values, bit_width, out);
}

SKEP_INLINE void write_any_runs_body(const void *values, SkepPhys phys, size_t n_values, unsigned bit_width,
                                     uint8_t **at) {
    if (phys == SKEP_PHYS_I8)
        write_runs(values, SKEP_PHYS_I8, n_values, bit_width, at);
    else if (phys == SKEP_PHYS_I16)
        write_runs(values, SKEP_PHYS_I16, n_values, bit_width, at);
    else
        write_runs(values, SKEP_PHYS_I32, n_values, bit_width, at);
}
SKEP_DEFINE_KERNEL(write_any_runs,
                   (const void *values, SkepPhys phys, size_t n_values, unsigned bit_width, uint8_t **at),
                   (values, phys, n_values, bit_width, at))

size_t skep_runs_write(const void *values, SkepPhys phys, size_t n_values, unsigned bit_width, uint8_t *out) {
    uint8_t *end = out;
    write_any_runs(values, phys, n_values, bit_width, &end);
    return (size_t)(end - out);
}
