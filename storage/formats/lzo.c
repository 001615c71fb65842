/* An LZO1X block is a list of instructions. Most copy earlier output and then up to three literal bytes; what
 * an instruction below 16 means depends on how many literal bytes came just before it. */
#include "storage/formats/lzo.h"

#include <string.h>

#define MANY_LITERALS 4
#define END_DISTANCE 16384

typedef struct {
    const uint8_t *in, *in_end;
    uint8_t *out;
    size_t size, capacity;
    bool is_short; /* of input */
} Decoder;

static size_t next_byte(Decoder *decoder) {
    decoder->is_short |= decoder->in == decoder->in_end;
    return decoder->is_short ? 1 : *decoder->in++;
}

/* A length of zero stands for `mask`, 255 for each zero byte that follows, and the byte after those. */
static size_t read_length(Decoder *decoder, size_t instruction, size_t mask) {
    if (instruction & mask)
        return instruction & mask;
    size_t length = mask, byte;
    while ((byte = next_byte(decoder)) == 0)
        length += 255;
    return length + byte;
}

static bool add_literals(Decoder *decoder, size_t length) {
    if (length > (size_t)(decoder->in_end - decoder->in) || (decoder->size += length) > decoder->capacity)
        return false;
    memcpy(decoder->out + decoder->size - length, decoder->in, length);
    decoder->in += length;
    return true;
}

static bool add_copy(Decoder *decoder, size_t distance, size_t length) {
    if (decoder->is_short || distance > decoder->size || (decoder->size += length) > decoder->capacity)
        return false;
    for (size_t at = decoder->size - length; at < decoder->size; at++)
        decoder->out[at] = decoder->out[at - distance];
    return true;
}

/* Decodes up to and including an end marker. */
static bool decode_block(Decoder *decoder) {
    size_t n_literals = 0;
    if (*decoder->in > 17) {
        n_literals = next_byte(decoder) - 17;
        if (!add_literals(decoder, n_literals))
            return false;
    }
    while (!decoder->is_short) {
        size_t instruction = next_byte(decoder), tail = instruction, length, distance;
        if (instruction >= 64) {
            length = (instruction >> 5) + 1;
            distance = (next_byte(decoder) << 3) + (instruction >> 2 & 7) + 1;
        } else if (instruction >= 16) {
            length = read_length(decoder, instruction, instruction >= 32 ? 31 : 7) + 2;
            tail = next_byte(decoder);
            distance = (next_byte(decoder) << 6) + (tail >> 2);
            distance += instruction >= 32 ? 1 : END_DISTANCE + ((instruction & 8) << 11);
            if (instruction < 32 && distance == END_DISTANCE)
                return !decoder->is_short;
        } else if (n_literals > 0) {
            length = n_literals >= MANY_LITERALS ? 3 : 2;
            distance = (next_byte(decoder) << 2) + (instruction >> 2) + (length == 3 ? 2049 : 1);
        } else {
            n_literals = read_length(decoder, instruction, 15) + 3;
            if (!add_literals(decoder, n_literals))
                return false;
            continue;
        }
        n_literals = tail & 3;
        if (!add_copy(decoder, distance, length) || !add_literals(decoder, n_literals))
            return false;
    }
    return false;
}

bool skep_lzo_decode(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    Decoder decoder = {.in = in, .in_end = in + n_in, .out = out, .capacity = capacity};
    bool ok = true;
    while (ok && decoder.in < decoder.in_end)
        ok = decode_block(&decoder);
    *n_out = decoder.size;
    return ok;
}
