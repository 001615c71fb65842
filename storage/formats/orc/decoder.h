/* The values of one stream, any number at a time. */
#pragma once

#include "storage/formats/orc/runs.h"

typedef struct {
    SkepOrcStream stream;
    SkepOrcCoding coding;
    bool is_signed;
    SkepPhys phys;    /* the widest that its values have needed */
    size_t n_to_skip; /* values, after a seek */
    size_t bit;       /* of BITS: how many of the next byte's have been read */
    size_t n_carried;
    int64_t carried[SKEP_ORC_RUN_VALUES]; /* what is left of the last run, at `phys` */
} SkepOrcDecoder;

SkepOrcDecoder *skep_orc_decoder_new(const SkepOrcSource *source, SkepOrcExtent extent, SkepOrcCoding coding,
                                     bool is_signed);
void skep_orc_decoder_free(SkepOrcDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepOrcDecoder, skep_orc_decoder_free)

/* FLAT integers with their exact range, at the narrowest width. An unsigned value of 64 bits may be negative.
 */
const SkepVector *skep_orc_decode_integers(SkepOrcDecoder *decoder, uint32_t n_values, SkepArena *arena,
                                           GError **error);
const uint64_t *skep_orc_decode_bits(SkepOrcDecoder *decoder, uint32_t n_bits, SkepArena *arena,
                                     GError **error);
/* Of a RAW stream. They are padded, and last until the decoder is next used. */
const uint8_t *skep_orc_decode_raw(SkepOrcDecoder *decoder, size_t n_bytes, GError **error);

/* How many of a row group's positions are this stream's. */
size_t skep_orc_decoder_n_positions(const SkepOrcDecoder *decoder);
bool skep_orc_decoder_seek(SkepOrcDecoder *decoder, const uint64_t *positions, GError **error);
