/* Runs end where row groups do, and every chunk but the last is full. A group's position therefore follows
 * from the number of plain bytes before it. */
#include "storage/formats/orc/encoder.h"

#include "storage/formats/orc/packing.h"

#define MIN_COMPRESSED_BYTES 32

typedef struct {
    uint64_t byte, bit;
} Mark;

void skep_orc_encoder_clear(SkepOrcEncoder *encoder) {
    SkepBytes *parts[] = {&encoder->stored, &encoder->plain, &encoder->chunk_starts, &encoder->marks,
                          &encoder->bitmap};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        skep_bytes_clear(parts[i]);
    encoder->n_compressed = encoder->n_bits = 0;
}

size_t skep_orc_encoder_size(const SkepOrcEncoder *encoder) {
    return encoder->stored.size + encoder->plain.size + encoder->bitmap.size;
}

static uint64_t plain_offset(const SkepOrcEncoder *encoder) {
    return encoder->n_compressed + encoder->plain.size;
}

bool skep_orc_encoder_mark(SkepOrcEncoder *encoder, GError **error) {
    Mark mark = {plain_offset(encoder), encoder->n_bits};
    return skep_bytes_append(&encoder->marks, encoder->sink->budget, &mark, sizeof mark, error);
}

static bool add_chunk(SkepOrcEncoder *encoder, const uint8_t *bytes, size_t n_bytes, GError **error) {
    SkepOrcSink *sink = encoder->sink;
    uint64_t start = encoder->stored.size;
    uint32_t header = (uint32_t)n_bytes << 1 | 1;
    encoder->n_compressed += n_bytes;
    if (n_bytes >= MIN_COMPRESSED_BYTES) {
        if (!skep_compress_quickly(sink->compression, bytes, n_bytes, &sink->scratch, sink->budget, error))
            return false;
        if (sink->scratch.size < n_bytes) {
            bytes = sink->scratch.buffer.data;
            header = (uint32_t)sink->scratch.size << 1;
        }
    }
    return skep_bytes_append(&encoder->chunk_starts, sink->budget, &start, sizeof start, error) &&
           skep_bytes_append(&encoder->stored, sink->budget, &header, SKEP_ORC_CHUNK_HEADER_BYTES, error) &&
           skep_bytes_append(&encoder->stored, sink->budget, bytes, header >> 1, error);
}

uint8_t *skep_orc_encoder_room(SkepOrcEncoder *encoder, size_t n_bytes, GError **error) {
    return skep_bytes_room(&encoder->plain, encoder->sink->budget, n_bytes, error);
}

bool skep_orc_encoder_commit(SkepOrcEncoder *encoder, const uint8_t *end, GError **error) {
    uint8_t *start = encoder->plain.buffer.data, *at = start;
    size_t chunk_bytes = encoder->sink->chunk_bytes;
    for (; encoder->sink->compression != SKEP_COMPRESSION_NONE && (size_t)(end - at) >= chunk_bytes;
         at += chunk_bytes) {
        if (!add_chunk(encoder, at, chunk_bytes, error))
            return false;
    }
    encoder->plain.size = (size_t)(end - at);
    if (at > start)
        memmove(start, at, encoder->plain.size);
    return true;
}

bool skep_orc_encode_integers(SkepOrcEncoder *encoder, const int64_t *values, size_t n_values, bool is_signed,
                              GError **error) {
    uint8_t *room = skep_orc_encoder_room(encoder, n_values * SKEP_ORC_PACKED_INTEGER_BYTES, error);
    return room &&
           skep_orc_encoder_commit(encoder, skep_orc_pack_integers(room, values, n_values, is_signed), error);
}

bool skep_orc_encode_bytes(SkepOrcEncoder *encoder, const uint8_t *bytes, size_t n_bytes, GError **error) {
    uint8_t *room = skep_orc_encoder_room(encoder, n_bytes * SKEP_ORC_PACKED_BYTE_BYTES, error);
    return room && skep_orc_encoder_commit(encoder, skep_orc_pack_bytes(room, bytes, n_bytes), error);
}

bool skep_orc_encode_bits(SkepOrcEncoder *encoder, const uint64_t *bits, size_t n_bits, GError **error) {
    if (!skep_bytes_room(&encoder->bitmap, encoder->sink->budget, skep_bits_words(n_bits) * 8, error))
        return false;
    uint64_t *out = (uint64_t *)encoder->bitmap.buffer.data + encoder->n_bits / 64;
    unsigned shift = encoder->n_bits % 64;
    uint64_t low = shift ? *out : 0;
    for (size_t i = 0; i < skep_bits_words(n_bits); i++) {
        uint64_t word = (bits ? bits[i] : UINT64_MAX) & skep_bits_live(i, n_bits);
        *out++ = low | word << shift;
        low = word >> 1 >> (63 - shift);
    }
    *out = low;
    encoder->n_bits += n_bits;
    encoder->bitmap.size = skep_bits_words(encoder->n_bits) * 8;
    return true;
}

static bool encode_bitmap(SkepOrcEncoder *encoder, GError **error) {
    uint64_t *words = encoder->bitmap.buffer.data;
    for (size_t i = 0; i < skep_bits_words(encoder->n_bits); i++)
        words[i] = skep_orc_mirror_bytes(words[i]);
    Mark *marks = encoder->marks.buffer.data;
    for (size_t i = 0, n_marks = encoder->marks.size / sizeof *marks; i < n_marks; i++) {
        size_t start = marks[i].bit / 8, end = (i + 1 < n_marks ? marks[i + 1].bit : encoder->n_bits + 7) / 8;
        marks[i].byte = plain_offset(encoder);
        if (!skep_orc_encode_bytes(encoder, (const uint8_t *)words + start, end - start, error))
            return false;
    }
    return true;
}

bool skep_orc_encoder_finish(SkepOrcEncoder *encoder, GError **error) {
    if (encoder->n_bits > 0 && !encode_bitmap(encoder, error))
        return false;
    if (encoder->sink->compression == SKEP_COMPRESSION_NONE) {
        encoder->stored = encoder->plain;
        encoder->plain = (SkepBytes){0};
    }
    bool ok = encoder->plain.size == 0 ||
              add_chunk(encoder, encoder->plain.buffer.data, encoder->plain.size, error);
    skep_bytes_clear(&encoder->plain);
    return ok;
}

bool skep_orc_encode_message(SkepOrcEncoder *encoder, const ProtobufCMessage *message, GError **error) {
    uint8_t *room = skep_orc_encoder_room(encoder, protobuf_c_message_get_packed_size(message), error);
    return room && skep_orc_encoder_commit(encoder, room + protobuf_c_message_pack(message, room), error) &&
           skep_orc_encoder_finish(encoder, error);
}

size_t skep_orc_encoder_positions(const SkepOrcEncoder *encoder, size_t group, uint64_t *out) {
    Mark mark = ((const Mark *)encoder->marks.buffer.data)[group];
    uint64_t *at = out;
    if (encoder->sink->compression != SKEP_COMPRESSION_NONE) {
        bool is_at_end = mark.byte == encoder->n_compressed;
        const uint64_t *starts = encoder->chunk_starts.buffer.data;
        *at++ = is_at_end ? encoder->stored.size : starts[mark.byte / encoder->sink->chunk_bytes];
        mark.byte = is_at_end ? 0 : mark.byte % encoder->sink->chunk_bytes;
    }
    *at++ = mark.byte;
    if (skep_orc_has_runs(encoder->coding))
        *at++ = 0;
    if (encoder->coding == SKEP_ORC_CODING_BITS)
        *at++ = mark.bit % 8;
    return (size_t)(at - out);
}
