/* A block is decoded in four passes: Huffman codes and move-to-front, links, the walk along them, and runs.
 *
 * The walk undoes the Burrows-Wheeler transform, and each of its steps waits for a cache miss. So it is cut
 * at every 512th row into legs, many of which are walked at once and then put in order. */
#include "storage/formats/bzip2/bzip2.h"

#include "storage/formats/bzip2/stages.h"

#include <bzlib.h>

#define MAX_BLOCK_BYTES 900000
#define MAX_SELECTORS (1 << 15)
#define MAX_CODE_BITS 20
#define QUICK_BITS 10
#define LEG_ROWS 512
#define LANES 16
#define SLACK 64

/* Reading past the end gives padding, and is noticed afterwards. */
typedef struct {
    const uint8_t *bytes;
    size_t at, end; /* in bits */
} Bits;

typedef struct {
    uint16_t quick[1 << QUICK_BITS];    /* symbol << 5 | length; 0 for a longer code */
    uint32_t limits[MAX_CODE_BITS + 1]; /* past the codes of each length, aligned left */
    uint16_t firsts[MAX_CODE_BITS + 1]; /* where in `symbols` each length starts */
    uint16_t symbols[SKEP_BZIP2_SYMBOLS];
} Table;

typedef struct {
    uint32_t start, length, next_row;
} Leg;

typedef struct {
    Table tables[SKEP_BZIP2_TABLES];
    uint8_t selectors[MAX_SELECTORS], recent[256];
    uint32_t n_selectors, n_symbols, n_bytes;
    Leg legs[MAX_BLOCK_BYTES / LEG_ROWS + 1];
    uint8_t bytes[MAX_BLOCK_BYTES + SLACK], walked[MAX_BLOCK_BYTES + SLACK];
    uint32_t links[MAX_BLOCK_BYTES]; /* next row << 8 | byte */
} Block;

/* At least 57 bits, aligned left. */
SKEP_INLINE uint64_t peek(const Bits *bits) {
    return GUINT64_FROM_BE(skep_read_u64(bits->bytes + MIN(bits->at, bits->end) / 8)) << (bits->at % 8);
}

static uint64_t take(Bits *bits, unsigned n_bits) {
    uint64_t value = peek(bits) >> (64 - n_bits);
    bits->at += n_bits;
    return value;
}

static bool read_table(Bits *bits, uint32_t n_symbols, Table *table) {
    uint8_t lengths[SKEP_BZIP2_SYMBOLS];
    uint16_t places[MAX_CODE_BITS + 1] = {0};
    uint32_t length = (uint32_t)take(bits, 5);
    for (uint32_t symbol = 0; symbol < n_symbols; symbol++) {
        for (int i = 0; take(bits, 1); i++) {
            if (i > 2 * MAX_CODE_BITS)
                return false;
            length = take(bits, 1) ? length - 1 : length + 1;
        }
        if (length < 1 || length > MAX_CODE_BITS)
            return false;
        places[lengths[symbol] = (uint8_t)length]++;
    }
    table->limits[0] = 0;
    for (uint32_t i = 1, place = 0; i <= MAX_CODE_BITS; i++) {
        table->limits[i] = table->limits[i - 1] + ((uint32_t)places[i] << (MAX_CODE_BITS - i));
        table->firsts[i] = (uint16_t)place;
        place += places[i];
        places[i] = table->firsts[i];
    }
    if (table->limits[MAX_CODE_BITS] > 1U << MAX_CODE_BITS)
        return false;
    for (uint32_t symbol = 0; symbol < n_symbols; symbol++)
        table->symbols[places[lengths[symbol]]++] = (uint16_t)symbol;
    memset(table->quick, 0, sizeof table->quick);
    for (uint32_t i = 0, code = 0; i < places[QUICK_BITS]; i++) {
        uint32_t symbol = table->symbols[i];
        for (uint32_t n = 1U << (QUICK_BITS - lengths[symbol]); n > 0; n--)
            table->quick[code++] = (uint16_t)(symbol << 5 | lengths[symbol]);
    }
    return true;
}

/* The bytes in use, which table each group of symbols takes, and the tables. */
static bool read_tables(Bits *bits, Block *block) {
    uint32_t n_used = 0;
    uint64_t rows = take(bits, 16);
    for (uint32_t row = 0; row < 16; row++) {
        uint64_t used = rows >> (15 - row) & 1 ? take(bits, 16) : 0;
        for (uint32_t i = 0; i < 16; i++) {
            if (used >> (15 - i) & 1)
                block->recent[n_used++] = (uint8_t)(16 * row + i);
        }
    }
    block->n_symbols = n_used + 2;
    uint32_t n_tables = (uint32_t)take(bits, 3);
    block->n_selectors = (uint32_t)take(bits, 15);
    if (n_used == 0 || n_tables < 2 || n_tables > SKEP_BZIP2_TABLES)
        return false;
    uint8_t order[SKEP_BZIP2_TABLES] = {0, 1, 2, 3, 4, 5};
    for (uint32_t i = 0; i < block->n_selectors; i++) {
        uint32_t place = (uint32_t)__builtin_clzll(~peek(bits) | 1);
        bits->at += MIN(place, n_tables) + 1;
        if (place >= n_tables)
            return false;
        block->selectors[i] = order[place];
        memmove(order + 1, order, place);
        order[0] = block->selectors[i];
    }
    for (uint32_t i = 0; i < n_tables; i++) {
        if (!read_table(bits, block->n_symbols, &block->tables[i]))
            return false;
    }
    return true;
}

/* As an entry of `quick`; 0 if there is no such code. */
static uint32_t find_long_code(const Table *table, uint32_t code) {
    for (uint32_t length = QUICK_BITS + 1; length <= MAX_CODE_BITS; length++) {
        if (code < table->limits[length]) {
            uint32_t rank = (code - table->limits[length - 1]) >> (MAX_CODE_BITS - length);
            return (uint32_t)table->symbols[table->firsts[length] + rank] << 5 | length;
        }
    }
    return 0;
}

/* Symbols 0 and 1 are the digits of a count of repeats. They take the path of the others, as a move of the
 * front byte to the front, since a branch between the two cannot be predicted. */
static bool read_symbols(Bits *state, Block *block) {
    Bits bits = *state;
    uint8_t *recent = block->recent;
    uint32_t n_bytes = 0, digit = 0, last_symbol = block->n_symbols - 1;
    for (uint32_t group = 0; group < block->n_selectors; group++) {
        const Table *table = &block->tables[block->selectors[group]];
        uint64_t ahead = 0;
        for (uint32_t i = 0; i < SKEP_BZIP2_GROUP; i++) {
            if (i % 2 == 0)
                ahead = peek(&bits);
            uint32_t entry = table->quick[ahead >> (64 - QUICK_BITS)];
            if (G_UNLIKELY(entry == 0))
                entry = find_long_code(table, (uint32_t)(ahead >> (64 - MAX_CODE_BITS)));
            uint32_t symbol = entry >> 5, length = entry & 31;
            ahead <<= length;
            bits.at += length;
            uint32_t is_digit = 0 - (uint32_t)(symbol < 2), place = (symbol - 1) & ~is_digit;
            uint32_t count = (((symbol + 1) << digit) & is_digit) | (1 & ~is_digit);
            digit = (digit + 1) & is_digit;
            if (G_UNLIKELY(symbol == last_symbol || length == 0 || count > MAX_BLOCK_BYTES - n_bytes)) {
                *state = bits;
                block->n_bytes = n_bytes;
                return symbol == last_symbol;
            }
            uint8_t byte = skep_bzip2_move_to_front(recent, place);
            *(SkepBytes16 *)(block->bytes + n_bytes) = (SkepBytes16){0} + byte;
            if (G_UNLIKELY(count > sizeof(SkepBytes16)))
                memset(block->bytes + n_bytes, byte, count);
            n_bytes += count;
        }
    }
    *state = bits;
    return false;
}

/* The bytes come in runs, so four parts are taken in turn, lest each count wait for the one before. */
static void link_rows(Block *block) {
    enum { PARTS = 4 };
    uint32_t places[PARTS][256] = {0}, n_bytes = block->n_bytes, n_part = n_bytes / PARTS;
    const uint8_t *bytes = block->bytes;
    for (uint32_t i = 0; i < n_part; i++) {
        for (uint32_t part = 0; part < PARTS; part++)
            places[part][bytes[part * n_part + i]]++;
    }
    for (uint32_t row = PARTS * n_part; row < n_bytes; row++)
        places[PARTS - 1][bytes[row]]++;
    for (uint32_t i = 0, place = 0; i < PARTS * 256; i++) {
        uint32_t count = places[i % PARTS][i / PARTS];
        places[i % PARTS][i / PARTS] = place;
        place += count;
    }
    for (uint32_t i = 0; i < n_part; i++) {
        for (uint32_t part = 0, row = i; part < PARTS; part++, row += n_part)
            block->links[places[part][bytes[row]]++] = row << 8 | bytes[row];
    }
    for (uint32_t row = PARTS * n_part; row < n_bytes; row++)
        block->links[places[PARTS - 1][bytes[row]]++] = row << 8 | bytes[row];
}

/* Stops when a lane has no leg to go on with. The links are a permutation, so no row is visited twice, and
 * each lane stays within its share of `walked`. */
static void walk_legs(Block *block) {
    uint32_t n_legs = (block->n_bytes + LEG_ROWS - 1) / LEG_ROWS, share = block->n_bytes / LANES + 1;
    memset(block->legs, 0, n_legs * sizeof(Leg));
    if (n_legs < LANES)
        return;
    uint32_t rows[LANES], step = 0, n_started = LANES;
    Leg *legs[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        rows[lane] = lane * LEG_ROWS;
        (legs[lane] = &block->legs[lane])->start = lane * share;
    }
    for (; n_started + LANES <= n_legs; step++) {
        for (uint32_t lane = 0, at = step; lane < LANES; lane++, at += share) {
            uint32_t link = block->links[rows[lane]];
            block->walked[at] = (uint8_t)link;
            rows[lane] = link >> 8;
            if (G_LIKELY(rows[lane] % LEG_ROWS))
                continue;
            *legs[lane] = (Leg){legs[lane]->start, at + 1 - legs[lane]->start, rows[lane]};
            rows[lane] = n_started * LEG_ROWS;
            (legs[lane] = &block->legs[n_started++])->start = at + 1;
        }
    }
    for (uint32_t lane = 0; lane < LANES; lane++)
        *legs[lane] = (Leg){legs[lane]->start, lane * share + step - legs[lane]->start, rows[lane]};
}

/* Replaces the bytes with the text. What no leg covers is walked here. */
static void join_legs(Block *block, uint32_t row) {
    for (uint32_t done = 0; done < block->n_bytes;) {
        const Leg *leg = &block->legs[row / LEG_ROWS];
        if (row % LEG_ROWS == 0 && leg->length > 0) {
            uint32_t length = MIN(leg->length, block->n_bytes - done);
            memcpy(block->bytes + done, block->walked + leg->start, length);
            done += length;
            row = leg->next_row;
        } else {
            block->bytes[done++] = (uint8_t)block->links[row];
            row = block->links[row] >> 8;
        }
    }
}

/* Four equal bytes are followed by a count of more. */
static bool expand_runs(const Block *block, SkepBytes *out, SkepBudget *budget, GError **error) {
    for (const uint8_t *at = block->bytes, *end = at + block->n_bytes; at < end;) {
        const uint8_t *run = skep_bzip2_find_run(at, end);
        size_t n_plain = (size_t)(run - at) + MIN(end - run, 4), n_more = end - run > 4 ? run[4] : 0;
        uint8_t *room = skep_bytes_room(out, budget, n_plain + n_more, error);
        if (!room)
            return false;
        memcpy(room, at, n_plain);
        memset(room + n_plain, at[n_plain - 1], n_more);
        out->size += n_plain + n_more;
        at += n_plain + 1;
    }
    return true;
}

static bool fail_damaged(GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "A bzip2 block is damaged");
}

/* Hadoop's writer scrambles a block that it finds too slow to sort, by a table that only libbz2 has. */
static bool read_scrambled(Bits bits, SkepBytes *out, SkepBudget *budget, GError **error) {
    g_auto(SkepBuffer) aligned = {0};
    size_t n_in = 4 + (bits.end - bits.at + 7) / 8;
    if (!skep_buffer_reserve(&aligned, budget, n_in, error))
        return false;
    char *in = memcpy(aligned.data, (char[]){'B', 'Z', 'h', '9'}, 4);
    for (size_t i = 4; i < n_in; i++)
        in[i] = (char)take(&bits, 8);
    bz_stream stream = {.next_in = in, .avail_in = (unsigned)n_in};
    int status = BZ2_bzDecompressInit(&stream, 0, 0);
    while (status == BZ_OK && stream.avail_out == 0 &&
           (stream.next_out = (char *)skep_bytes_room(out, budget, MAX_BLOCK_BYTES, error))) {
        stream.avail_out = MAX_BLOCK_BYTES;
        status = BZ2_bzDecompress(&stream);
        out->size += MAX_BLOCK_BYTES - stream.avail_out;
    }
    BZ2_bzDecompressEnd(&stream);
    return status == BZ_OK ? stream.next_out != NULL : fail_damaged(error);
}

/* After its magic and checksum. Does nothing if it reads past the end. */
static bool read_block(SkepBzip2Reader *reader, Bits *bits, uint32_t checksum, SkepBytes *out,
                       SkepBudget *budget, GError **error) {
    if (!skep_buffer_reserve(&reader->work, budget, sizeof(Block), error))
        return false;
    Block *block = reader->work.data;
    bool is_scrambled = take(bits, 1);
    uint32_t first_row = (uint32_t)take(bits, 24);
    bool is_sound = read_tables(bits, block) && read_symbols(bits, block) && first_row < block->n_bytes;
    if (!is_sound && bits->at + MAX_CODE_BITS > bits->end)
        bits->at = bits->end + 1;
    if (bits->at > bits->end)
        return true;
    if (!is_sound)
        return fail_damaged(error);
    reader->checksum = skep_bzip2_add_checksum(reader->checksum, checksum);
    if (is_scrambled)
        return read_scrambled((Bits){bits->bytes, reader->bit, bits->at}, out, budget, error);
    link_rows(block);
    walk_legs(block);
    join_legs(block, first_row);
    size_t start = out->size;
    return expand_runs(block, out, budget, error) &&
           (skep_bzip2_checksum((const uint8_t *)out->buffer.data + start, out->size - start) == checksum ||
            fail_damaged(error));
}

bool skep_bzip2_step(SkepBzip2Reader *reader, const uint8_t *in, size_t n_in, size_t *n_used, SkepBytes *out,
                     SkepBudget *budget, GError **error) {
    *n_used = 0;
    Bits bits = {in, reader->bit, 8 * n_in};
    if (bits.at + SKEP_BZIP2_MAGIC_BITS + 32 > bits.end)
        return true;
    if (!reader->is_in_stream) {
        *reader = (SkepBzip2Reader){.is_in_stream = true, .work = reader->work};
        *n_used = 4;
        return (memcmp(in, "BZh", 3) == 0 && in[3] >= '1' && in[3] <= '9') || fail_damaged(error);
    }
    uint64_t magic = take(&bits, SKEP_BZIP2_MAGIC_BITS);
    uint32_t checksum = (uint32_t)take(&bits, 32);
    if (magic == SKEP_BZIP2_END_MAGIC && (reader->is_joined || checksum == reader->checksum)) {
        reader->is_in_stream = false;
        bits.at = (bits.at + 7) / 8 * 8;
    } else if (magic != SKEP_BZIP2_BLOCK_MAGIC) {
        return fail_damaged(error);
    } else if (!read_block(reader, &bits, checksum, out, budget, error)) {
        return false;
    }
    if (bits.at <= bits.end) {
        *n_used = bits.at / 8;
        reader->bit = bits.at % 8;
    }
    return true;
}

size_t skep_bzip2_join(SkepBzip2Reader *reader, const uint8_t *in, size_t n_in) {
    for (size_t at = 0; at + SKEP_BZIP2_JOIN_BYTES < n_in; at++) {
        uint64_t word = GUINT64_FROM_BE(skep_read_u64(in + at));
        for (unsigned bit = 0; bit < 8; bit++) {
            if (word << bit >> (64 - SKEP_BZIP2_MAGIC_BITS) == SKEP_BZIP2_BLOCK_MAGIC) {
                *reader = (SkepBzip2Reader){true, true, (uint8_t)bit, .work = reader->work};
                return at;
            }
        }
    }
    return n_in;
}
