/* One vectorized pass over 512 integers chooses their encoding. They are cut into shorter runs only when that
 * saves much: long runs decode several times faster, and the codec finds what repeats. Widths are powers of
 * two or whole bytes, which codecs also compress best. */
#include "storage/formats/orc/packing.h"

#include "storage/formats/orc/spec.h"

#define MAX_LITERAL_BYTES 128
#define MAX_REPEATED_BYTES 130
#define MAX_SHORT_REPEAT 10
#define DELTA_HEADER_BITS 64

SKEP_INLINE uint64_t zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

SKEP_INLINE uint64_t stored_form(int64_t value, bool is_signed) {
    return is_signed ? zigzag(value) : (uint64_t)value;
}

uint8_t *skep_orc_pack_bytes(uint8_t *out, const uint8_t *bytes, size_t n_bytes) {
    for (size_t n; n_bytes > 0; bytes += n, n_bytes -= n) {
        for (n = 0; n < MIN(n_bytes, MAX_LITERAL_BYTES); n++) {
            if (n + 2 < n_bytes && !((bytes[n] ^ bytes[n + 1]) | (bytes[n] ^ bytes[n + 2])))
                break;
        }
        if (n > 0) {
            *out++ = (uint8_t)(0x100 - n);
            out = mempcpy(out, bytes, n);
            continue;
        }
        while (n < MIN(n_bytes, MAX_REPEATED_BYTES) && bytes[n] == *bytes)
            n++;
        *out++ = (uint8_t)(n - SKEP_ORC_MIN_REPEAT);
        *out++ = *bytes;
    }
    return out;
}

/* Integers */

SKEP_INLINE unsigned aligned_width(uint64_t bits) {
    unsigned width = 64 - (unsigned)__builtin_clzll(bits | 1);
    return width <= 2 ? width : width <= 4 ? 4 : (width + 7) / 8 * 8;
}

SKEP_INLINE uint8_t *put_whole_bytes(uint8_t *out, uint64_t value, unsigned width) {
    uint64_t word = GUINT64_TO_BE(value << (64 - width));
    memcpy(out, &word, sizeof word);
    return out + width / 8;
}

SKEP_INLINE void put_within_bytes(uint8_t *restrict out, const uint64_t *values, size_t n_bytes,
                                  unsigned width) {
    for (size_t byte = 0; byte < n_bytes; byte++) {
        uint64_t bits = 0;
        for (size_t i = 0; i < 8 / width; i++)
            bits = bits << width | values[byte * (8 / width) + i];
        out[byte] = (uint8_t)bits;
    }
}

/* `values` has room for seven more. */
SKEP_INLINE uint8_t *put_bits(uint8_t *restrict out, uint64_t *values, size_t n_values, unsigned width) {
    size_t n_bytes = (n_values * width + 7) / 8;
    memset(values + n_values, 0, 7 * sizeof *values);
    if (width == 1)
        put_within_bytes(out, values, n_bytes, 1);
    else if (width == 2)
        put_within_bytes(out, values, n_bytes, 2);
    else if (width == 4)
        put_within_bytes(out, values, n_bytes, 4);
    else if (width == 8)
        put_within_bytes(out, values, n_bytes, 8);
    for (size_t i = 0; width > 8 && i < n_values; i++)
        put_whole_bytes(out + i * (width / 8), values[i], width);
    return out + n_bytes;
}

SKEP_INLINE uint8_t *put_header(uint8_t *out, unsigned kind, unsigned width, size_t n_values) {
    *out++ = (uint8_t)(kind << 6 | skep_orc_width_code(width) << 1 | (n_values - 1) >> 8);
    *out++ = (uint8_t)(n_values - 1);
    return out;
}

SKEP_INLINE uint8_t *put_direct(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed,
                                unsigned width) {
    uint64_t stored[SKEP_ORC_RUN_VALUES + 7];
    for (size_t i = 0; i < n_values; i++)
        stored[i] = stored_form(values[i], is_signed);
    return put_bits(put_header(out, SKEP_ORC_RUN_DIRECT, width, n_values), stored, n_values, width);
}

/* A width of 0 says that all steps are the first. */
SKEP_INLINE uint8_t *put_delta(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed,
                               unsigned width) {
    out = put_header(out, SKEP_ORC_RUN_DELTA, width, n_values);
    out = skep_write_varint(out, stored_form(values[0], is_signed));
    out = skep_write_varint(out, zigzag(values[1] - values[0]));
    if (width == 0)
        return out;
    uint64_t steps[SKEP_ORC_RUN_VALUES + 7];
    for (size_t i = 2; i < n_values; i++)
        steps[i - 2] = (uint64_t)ABS(values[i] - values[i - 1]);
    return put_bits(out, steps, n_values - 2, width);
}

SKEP_INLINE uint8_t *put_repeat(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed) {
    if (n_values > MAX_SHORT_REPEAT)
        return put_delta(out, values, n_values, is_signed, 0);
    uint64_t value = stored_form(*values, is_signed);
    unsigned width = aligned_width(value | 0x80);
    *out++ = (uint8_t)((width / 8 - 1) << 3 | (n_values - SKEP_ORC_MIN_REPEAT));
    return put_whole_bytes(out, value, width);
}

static uint8_t *put_runs(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed,
                         unsigned width) {
    size_t written = 0;
    for (size_t start = 0, end = 0; start < n_values; start = end) {
        while (end < n_values && values[end] == values[start])
            end++;
        if (end - start < SKEP_ORC_MIN_REPEAT)
            continue;
        if (written < start)
            out = put_direct(out, values + written, start - written, is_signed, width);
        out = put_repeat(out, values + start, end - start, is_signed);
        written = end;
    }
    return written < n_values ? put_direct(out, values + written, n_values - written, is_signed, width) : out;
}

SKEP_INLINE uint8_t *put_piece(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed) {
    uint64_t bits = stored_form(*values, is_signed), n_changes = 0;
    int64_t least_step = INT64_MAX, greatest_step = INT64_MIN;
    for (size_t i = 1; i < n_values; i++) {
        int64_t step = (int64_t)((uint64_t)values[i] - (uint64_t)values[i - 1]);
        bits |= stored_form(values[i], is_signed);
        n_changes += step != 0;
        least_step = MIN(least_step, step);
        greatest_step = MAX(greatest_step, step);
    }
    unsigned width = aligned_width(bits), step_width = width;
    bool has_steps = n_values > SKEP_ORC_MIN_REPEAT && bits >> 62 == 0;
    if (has_steps && least_step == greatest_step && n_values > MAX_SHORT_REPEAT)
        return put_delta(out, values, n_values, is_signed, 0);
    /* The first step gives the direction, and the code for one bit is taken. */
    if (has_steps && (least_step >= 0 || (greatest_step <= 0 && values[1] < values[0])))
        step_width = aligned_width((uint64_t)MAX(greatest_step, -least_step) | 2);
    size_t direct_bits = n_values * width, delta_bits = n_values * step_width + DELTA_HEADER_BITS;
    if (2 * (n_changes + 1) * (width + 16) < MIN(direct_bits, delta_bits))
        return put_runs(out, values, n_values, is_signed, width);
    return delta_bits < direct_bits ? put_delta(out, values, n_values, is_signed, step_width)
                                    : put_direct(out, values, n_values, is_signed, width);
}

SKEP_INLINE void put_pieces_body(uint8_t **out, const int64_t *values, size_t n_values, bool is_signed) {
    for (size_t first = 0; first < n_values; first += SKEP_ORC_RUN_VALUES)
        *out = put_piece(*out, values + first, MIN(n_values - first, SKEP_ORC_RUN_VALUES), is_signed);
}
SKEP_DEFINE_KERNEL(put_pieces, (uint8_t * *out, const int64_t *values, size_t n_values, bool is_signed),
                   (out, values, n_values, is_signed))

uint8_t *skep_orc_pack_integers(uint8_t *out, const int64_t *values, size_t n_values, bool is_signed) {
    put_pieces(&out, values, n_values, is_signed);
    return out;
}

/* Varints */

static uint8_t *put_long_varint(uint8_t *out, SkepInt128 value) {
    SkepUInt128 bits = (SkepUInt128)value << 1 ^ (SkepUInt128)(value >> 127);
    for (; bits >> 64; bits >>= 7)
        *out++ = (uint8_t)(bits | 0x80);
    return skep_write_varint(out, (uint64_t)bits);
}

/* With no branch on its length, up to eight bytes. */
SKEP_INLINE uint8_t *put_varint(uint8_t *out, uint64_t word) {
    if (word >> 56)
        return skep_write_varint(out, word);
    word = (word & 0x000000000fffffff) | (word << 4 & 0x0fffffff00000000);
    word = (word & 0x00003fff00003fff) | (word << 2 & 0x3fff00003fff0000);
    word = (word & 0x007f007f007f007f) | (word << 1 & 0x7f007f007f007f00);
    unsigned n_more = (63 - (unsigned)__builtin_clzll(word | 1)) / 8;
    word |= 0x8080808080808080 & ~(UINT64_MAX << 8 * n_more);
    memcpy(out, &word, sizeof word);
    return out + n_more + 1;
}

SKEP_INLINE uint8_t *put_varints(uint8_t *out, const void *values, SkepPhys phys, size_t n_values) {
    for (size_t i = 0; i < n_values; i++)
        out = put_varint(out, zigzag(skep_load(values, phys, i)));
    return out;
}

uint8_t *skep_orc_pack_varints(uint8_t *out, const SkepVector *values) {
    if (values->phys != SKEP_PHYS_I128) {
        SKEP_WITH_WIDTH(values->phys, width, out = put_varints(out, values->data, width, values->n_rows));
        return out;
    }
    for (size_t i = 0; i < values->n_rows; i++)
        out = put_long_varint(out, ((const SkepInt128 *)values->data)[i]);
    return out;
}
