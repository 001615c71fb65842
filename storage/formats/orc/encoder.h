/* One stream of a stripe that is being written: compressed as it grows, with the position of each row group.
 */
#pragma once

#include "storage/formats/orc/runs.h"

/* What a file's streams share. */
typedef struct {
    SkepCompression compression;
    size_t chunk_bytes;
    SkepBudget *budget;
    SkepBytes scratch;
} SkepOrcSink;

/* Initialise the first three, and zero the rest. */
typedef struct {
    SkepOrcSink *sink;
    Orc__Role role;
    SkepOrcCoding coding;

    SkepBytes stored; /* the whole stream, once it is finished */
    SkepBytes plain;  /* what is not compressed yet */
    uint64_t n_compressed;
    SkepBytes chunk_starts, marks;
    SkepBytes bitmap; /* of BITS, which are encoded at the end because a row group can end within a byte */
    uint64_t n_bits;
} SkepOrcEncoder;

/* Empties it, for the next stripe or for good. */
void skep_orc_encoder_clear(SkepOrcEncoder *encoder);
size_t skep_orc_encoder_size(const SkepOrcEncoder *encoder);

/* Starts a row group. */
bool skep_orc_encoder_mark(SkepOrcEncoder *encoder, GError **error);

/* Room for `n_bytes` of encoded values, of which commit keeps those before `end`. */
uint8_t *skep_orc_encoder_room(SkepOrcEncoder *encoder, size_t n_bytes, GError **error);
bool skep_orc_encoder_commit(SkepOrcEncoder *encoder, const uint8_t *end, GError **error);

bool skep_orc_encode_integers(SkepOrcEncoder *encoder, const int64_t *values, size_t n_values, bool is_signed,
                              GError **error);
bool skep_orc_encode_bytes(SkepOrcEncoder *encoder, const uint8_t *bytes, size_t n_bytes, GError **error);
/* NULL is all ones. */
bool skep_orc_encode_bits(SkepOrcEncoder *encoder, const uint64_t *bits, size_t n_bits, GError **error);
/* Appends it and finishes the stream. */
bool skep_orc_encode_message(SkepOrcEncoder *encoder, const ProtobufCMessage *message, GError **error);

bool skep_orc_encoder_finish(SkepOrcEncoder *encoder, GError **error);

#define SKEP_ORC_MAX_POSITIONS 4
/* Writes a row group's positions in a finished stream, and returns how many there are. */
size_t skep_orc_encoder_positions(const SkepOrcEncoder *encoder, size_t group, uint64_t *out);
