/* bzip2, several times as fast as libbz2, and readable from any block. */
#pragma once

#include "storage/formats/bytes.h"

/* All zeros is at the start of a stream. */
typedef struct {
    bool is_in_stream;
    bool is_joined; /* midway, so that the stream's own checksum cannot be checked */
    uint8_t bit;    /* how many of the next byte are used */
    uint32_t checksum;
    SkepBuffer work;
} SkepBzip2Reader;

/* Takes a stream's head, a block or a stream's end from padded input, and nothing if that is not all there.
 * Damage is SKEP_ERROR_CORRUPT, after which the reader may join again. */
bool skep_bzip2_step(SkepBzip2Reader *reader, const uint8_t *in, size_t n_in, size_t *n_used, SkepBytes *out,
                     SkepBudget *budget, GError **error);
/* Finds the first byte in which a block seems to start, and makes that block the next step. Gives `n_in` if
 * there is none. The last SKEP_BZIP2_JOIN_BYTES are not tried. */
#define SKEP_BZIP2_JOIN_BYTES 6
size_t skep_bzip2_join(SkepBzip2Reader *reader, const uint8_t *in, size_t n_in);

/* Appends a whole stream. */
bool skep_bzip2_compress(const uint8_t *in, size_t n_in, SkepBytes *out, SkepBudget *budget, GError **error);
