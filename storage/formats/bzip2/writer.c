/* Blocks have the format's smallest size, so that their sorting stays in the processor's cache. */
#include "storage/formats/bzip2/bzip2.h"

#include "storage/formats/bzip2/rotations.h"
#include "storage/formats/bzip2/stages.h"
#include "storage/formats/text/search.h"

#include <stdlib.h>

#define BLOCK_BYTES 99900
#define MAX_RUN 255
#define MAX_CODE_BITS 17
#define COST_BITS 10 /* hold the length of a group in one table */
#define REFINEMENTS 2
#define MAX_PACKED_BYTES (3 * (size_t)BLOCK_BYTES)

typedef struct {
    uint8_t *at;
    uint64_t waiting;
    unsigned n_waiting;
} Bits;

typedef struct {
    uint32_t n_bytes, first_row, n_symbols, alphabet_size;
    uint8_t bytes[BLOCK_BYTES], last_column[BLOCK_BYTES];
    bool is_used[256];
    uint16_t symbols[BLOCK_BYTES + 32];
    uint8_t selectors[BLOCK_BYTES / SKEP_BZIP2_GROUP + 1], lengths[SKEP_BZIP2_TABLES][SKEP_BZIP2_SYMBOLS];
    uint32_t words[BLOCK_BYTES + SKEP_ROTATIONS_WORDS(BLOCK_BYTES)];
} Block;

/* From 1 to 56 bits. */
SKEP_INLINE void put(Bits *bits, uint64_t value, unsigned n_bits) {
    bits->waiting = bits->waiting << n_bits | value;
    bits->n_waiting += n_bits;
    uint64_t word = GUINT64_TO_BE(bits->waiting << (64 - bits->n_waiting));
    memcpy(bits->at, &word, sizeof word);
    bits->at += bits->n_waiting / 8;
    bits->n_waiting %= 8;
}

/* Takes as much as fits, with a count of more after each four equal bytes. Gives the end of what it took. */
static const uint8_t *fill(Block *block, const uint8_t *at, const uint8_t *end) {
    block->n_bytes = 0;
    while (at < end && block->n_bytes + 1 < BLOCK_BYTES) {
        const uint8_t *limit = at + MIN((size_t)(end - at), BLOCK_BYTES - 1 - block->n_bytes);
        const uint8_t *run = skep_bzip2_find_run(at, limit), *stop = run < limit ? run + 4 : limit;
        memcpy(block->bytes + block->n_bytes, at, (size_t)(stop - at));
        block->n_bytes += (uint32_t)(stop - at);
        if (run == limit)
            return limit;
        for (at = stop; at < end && at - stop < MAX_RUN - 4 && *at == *run;)
            at++;
        block->bytes[block->n_bytes++] = (uint8_t)(at - stop);
    }
    return at;
}

static void transform(Block *block) {
    uint32_t n = block->n_bytes;
    memset(block->is_used, 0, sizeof block->is_used);
    for (uint32_t i = 0; i < n; i++)
        block->is_used[block->words[i] = block->bytes[i]] = true;
    const uint32_t *order = skep_sort_rotations(block->words, n, 256, block->words + n);
    for (uint32_t row = 0; row < n; row++) {
        if (G_UNLIKELY(order[row] == 0))
            block->first_row = row;
        block->last_column[row] = block->bytes[(order[row] ? order[row] : n) - 1];
    }
}

/* A count of repeats is the bits of one more than it, lowest first and without the highest. */
SKEP_INLINE uint16_t *put_repeats(uint16_t *out, uint32_t n_repeats) {
    typedef int16_t Digits __attribute__((vector_size(16), aligned(2), may_alias));
    uint32_t number = n_repeats + 1;
    for (;; number >>= 8, out += 8) {
        *(Digits *)out = -(((Digits){1, 2, 4, 8, 16, 32, 64, 128} & (int16_t)(number & 0xFF)) != 0);
        if (G_LIKELY(number < 1 << 8))
            return out + (31 - __builtin_clz(number));
    }
}

static void make_symbols(Block *block) {
    uint8_t recent[256] = {0};
    uint32_t n_used = 0, n_runs = 0, *starts = block->words;
    for (uint32_t byte = 0; byte < 256; byte++) {
        if (block->is_used[byte])
            recent[n_used++] = (uint8_t)byte;
    }
    for (uint32_t i = 0, last = recent[0]; i < block->n_bytes; last = block->last_column[i++]) {
        starts[n_runs] = i;
        n_runs += block->last_column[i] != last;
    }
    starts[n_runs] = block->n_bytes;
    uint16_t *out = put_repeats(block->symbols, starts[0]);
    for (uint32_t i = 0; i < n_runs; i++) {
        uint8_t byte = block->last_column[starts[i]];
        uint32_t found = skep_match_byte((const char *)recent, (char)byte);
        uint32_t place = found ? (uint32_t)__builtin_ctz(found)
                               : (uint32_t)((uint8_t *)memchr(recent, byte, n_used) - recent);
        skep_bzip2_move_to_front(recent, place);
        *out++ = (uint16_t)(place + 1);
        out = put_repeats(out, starts[i + 1] - starts[i] - 1);
    }
    *out++ = (uint16_t)(n_used + 1);
    block->alphabet_size = n_used + 2;
    block->n_symbols = (uint32_t)(out - block->symbols);
}

static int compare_words(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Huffman's, by two queues. If a code comes out too long, the counts are flattened. */
static void choose_lengths(const uint32_t *counts, uint32_t n, uint8_t *lengths) {
    enum { SYMBOL_BITS = 9 };
    uint32_t leaves[SKEP_BZIP2_SYMBOLS], weights[2 * SKEP_BZIP2_SYMBOLS] = {0};
    uint32_t parents[2 * SKEP_BZIP2_SYMBOLS] = {0}, depths[2 * SKEP_BZIP2_SYMBOLS] = {0};
    for (uint32_t i = 0; i < n; i++)
        leaves[i] = counts[i] << SYMBOL_BITS | i;
    qsort(leaves, n, sizeof *leaves, compare_words);
    for (uint32_t shift = SYMBOL_BITS, longest = UINT32_MAX; longest > MAX_CODE_BITS; shift++) {
        for (uint32_t i = 0; i < n; i++)
            weights[i] = (leaves[i] >> shift) + 1;
        for (uint32_t node = n, leaf = 0, inner = n; node < 2 * n - 1; node++) {
            weights[node] = 0;
            for (int i = 0; i < 2; i++) {
                uint32_t child =
                    leaf < n && (inner == node || weights[leaf] <= weights[inner]) ? leaf++ : inner++;
                weights[node] += weights[child];
                parents[child] = node;
            }
        }
        longest = 0;
        for (uint32_t node = 2 * n - 2; node-- > 0;) {
            depths[node] = depths[parents[node]] + 1;
            longest = MAX(longest, depths[node]);
        }
    }
    for (uint32_t i = 0; i < n; i++)
        lengths[leaves[i] % (1 << SYMBOL_BITS)] = (uint8_t)depths[i];
}

/* `costs` has each symbol's length in every table. Without it, groups are sorted by their share of repeats.
 */
static uint8_t choose_table(const uint16_t *symbols, uint32_t n, const uint64_t *costs) {
    uint64_t sum = 0, best = UINT64_MAX;
    for (uint32_t i = 0; i < n; i++)
        sum += costs ? costs[symbols[i]] : symbols[i] < 2;
    if (!costs)
        return (uint8_t)MIN(sum / SKEP_BZIP2_TABLES, SKEP_BZIP2_TABLES - 1);
    for (uint32_t table = 0; table < SKEP_BZIP2_TABLES; table++, sum >>= COST_BITS)
        best = MIN(best, sum % (1 << COST_BITS) << 8 | table);
    return (uint8_t)best;
}

static void choose_tables(Block *block) {
    uint64_t costs[SKEP_BZIP2_SYMBOLS];
    for (int round = 0; round <= REFINEMENTS; round++) {
        uint32_t counts[SKEP_BZIP2_TABLES][SKEP_BZIP2_SYMBOLS] = {0};
        for (uint32_t start = 0; start < block->n_symbols; start += SKEP_BZIP2_GROUP) {
            uint32_t n = MIN(block->n_symbols - start, SKEP_BZIP2_GROUP);
            uint8_t table = choose_table(block->symbols + start, n, round > 0 ? costs : NULL);
            block->selectors[start / SKEP_BZIP2_GROUP] = table;
            for (uint32_t i = 0; i < n; i++)
                counts[table][block->symbols[start + i]]++;
        }
        memset(costs, 0, sizeof costs);
        for (uint32_t table = 0; table < SKEP_BZIP2_TABLES; table++) {
            choose_lengths(counts[table], block->alphabet_size, block->lengths[table]);
            for (uint32_t i = 0; i < block->alphabet_size; i++)
                costs[i] |= (uint64_t)block->lengths[table][i] << table * COST_BITS;
        }
    }
}

static void put_used_bytes(Bits *bits, const Block *block) {
    uint32_t rows[16] = {0};
    for (uint32_t byte = 0; byte < 256; byte++)
        rows[byte / 16] = rows[byte / 16] << 1 | block->is_used[byte];
    for (int i = 0; i < 16; i++)
        put(bits, rows[i] != 0, 1);
    for (int i = 0; i < 16; i++) {
        if (rows[i])
            put(bits, rows[i], 16);
    }
}

static void put_selectors(Bits *bits, const Block *block) {
    uint32_t n_groups = (block->n_symbols + SKEP_BZIP2_GROUP - 1) / SKEP_BZIP2_GROUP;
    uint8_t recent[256] = {0, 1, 2, 3, 4, 5};
    put(bits, SKEP_BZIP2_TABLES, 3);
    put(bits, n_groups, 15);
    for (uint32_t i = 0; i < n_groups; i++) {
        uint32_t place =
            (uint32_t)__builtin_ctz(skep_match_byte((const char *)recent, (char)block->selectors[i]));
        skep_bzip2_move_to_front(recent, place);
        put(bits, (2U << place) - 2, place + 1);
    }
}

static void put_table(Bits *bits, const uint8_t *lengths, uint32_t n, uint32_t *codes) {
    uint32_t next_codes[MAX_CODE_BITS + 2] = {0}, length = lengths[0];
    put(bits, length, 5);
    for (uint32_t i = 0; i < n; i++) {
        for (; length != lengths[i]; length = length < lengths[i] ? length + 1 : length - 1)
            put(bits, length < lengths[i] ? 2 : 3, 2);
        put(bits, 0, 1);
        next_codes[length + 1]++;
    }
    for (length = 1; length <= MAX_CODE_BITS; length++)
        next_codes[length] = (next_codes[length - 1] + next_codes[length]) << 1;
    for (uint32_t i = 0; i < n; i++)
        codes[i] = next_codes[lengths[i]]++;
}

static Bits put_block(Bits bits, const Block *block, uint32_t checksum) {
    put(&bits, SKEP_BZIP2_BLOCK_MAGIC, SKEP_BZIP2_MAGIC_BITS);
    put(&bits, checksum, 32);
    put(&bits, block->first_row, 1 + 24);
    put_used_bytes(&bits, block);
    put_selectors(&bits, block);
    uint32_t codes[SKEP_BZIP2_TABLES][SKEP_BZIP2_SYMBOLS];
    for (uint32_t table = 0; table < SKEP_BZIP2_TABLES; table++)
        put_table(&bits, block->lengths[table], block->alphabet_size, codes[table]);
    Bits local = bits; /* whose address is not taken, so that it stays in registers */
    for (uint32_t start = 0; start < block->n_symbols; start += SKEP_BZIP2_GROUP) {
        uint32_t table = block->selectors[start / SKEP_BZIP2_GROUP];
        for (uint32_t i = start, stop = MIN(start + SKEP_BZIP2_GROUP, block->n_symbols); i < stop; i++)
            put(&local, codes[table][block->symbols[i]], block->lengths[table][block->symbols[i]]);
    }
    return local;
}

bool skep_bzip2_compress(const uint8_t *in, size_t n_in, SkepBytes *out, SkepBudget *budget, GError **error) {
    g_auto(SkepBuffer) work = {0};
    if (!skep_buffer_reserve(&work, budget, sizeof(Block), error) ||
        !skep_bytes_append(out, budget, "BZh1", 4, error))
        return false;
    Block *block = work.data;
    Bits bits = {0};
    uint32_t stream_checksum = 0;
    for (size_t done = 0, n_taken;; done += n_taken) {
        if (!(bits.at = skep_bytes_room(out, budget, MAX_PACKED_BYTES, error)))
            return false;
        if (done == n_in)
            break;
        n_taken = (size_t)(fill(block, in + done, in + n_in) - (in + done));
        uint32_t checksum = skep_bzip2_checksum(in + done, n_taken);
        stream_checksum = skep_bzip2_add_checksum(stream_checksum, checksum);
        transform(block);
        make_symbols(block);
        choose_tables(block);
        bits = put_block(bits, block, checksum);
        out->size = (size_t)(bits.at - (uint8_t *)out->buffer.data);
    }
    put(&bits, SKEP_BZIP2_END_MAGIC, SKEP_BZIP2_MAGIC_BITS);
    put(&bits, (uint64_t)stream_checksum << 7, 32 + 7);
    out->size = (size_t)(bits.at - (uint8_t *)out->buffer.data);
    return true;
}
