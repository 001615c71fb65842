/* Snappy's raw format: a length, then elements that are each a literal or a copy of earlier output. */
#include "storage/formats/snappy.h"

#include "storage/formats/bytes.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };

#define LONGEST_SHORT_LITERAL 60

bool skep_snappy_begin(SkepSnappyStream *stream, const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out) {
    *stream = (SkepSnappyStream){in, in + n_in, out, out, out + n_out};
    uint64_t length;
    return skep_read_varint(&stream->in, stream->in_end, &length) && length == n_out;
}

SKEP_INLINE void copy_earlier(uint8_t *out, size_t offset, size_t length) {
    if (offset >= 16) {
        for (size_t i = 0; i < length; i += 16)
            memcpy(out + i, out + i - offset, 16);
    } else if (offset >= 8) {
        for (size_t i = 0; i < length; i += 8)
            memcpy(out + i, out + i - offset, 8);
    } else {
        for (size_t i = 0; i < length; i++)
            out[i] = out[i - offset];
    }
}

/* Decodes one element of any kind. */
SKEP_INLINE bool decode_element(SkepSnappyStream *stream) {
    if (stream->in >= stream->in_end)
        return false;
    unsigned tag = *stream->in++, kind = tag & 3;
    size_t length = (tag >> 2) + 1, room = (size_t)(stream->out_end - stream->out);
    size_t n_extra = kind == COPY_4 ? 4 : kind;
    if (kind == LITERAL && length > LONGEST_SHORT_LITERAL)
        n_extra = length - LONGEST_SHORT_LITERAL;
    size_t extra = skep_read_u32(stream->in) & (((uint64_t)1 << (8 * n_extra)) - 1);
    stream->in += n_extra;
    if (stream->in > stream->in_end)
        return false;

    if (kind == LITERAL) {
        length = n_extra ? extra + 1 : length;
        if (length > room || length > (size_t)(stream->in_end - stream->in))
            return false;
        if (length <= 16)
            memcpy(stream->out, stream->in, 16);
        else
            memcpy(stream->out, stream->in, length);
        stream->in += length;
    } else {
        size_t offset = kind == COPY_1 ? extra | (tag >> 5) << 8 : extra;
        length = kind == COPY_1 ? (tag >> 2 & 7) + 4 : length;
        if (length > room || offset - 1 >= (size_t)(stream->out - stream->out_start))
            return false;
        copy_earlier(stream->out, offset, length);
    }
    stream->out += length;
    return true;
}

bool skep_snappy_fill(SkepSnappyStream *stream, size_t n_bytes) {
    SkepSnappyStream local = *stream; /* stores to the output cannot alias it */
    while (local.out < local.out_start + n_bytes) {
        if (!decode_element(&local))
            return false;
    }
    *stream = local;
    return local.out < local.out_end || local.in == local.in_end;
}
