/* The values of a primitive column, without its NULLs, from its streams. */
#pragma once

#include "storage/formats/orc/decoder.h"
#include "storage/formats/orc/stripe.h"

typedef struct {
    SkepOrcStripe *stripe;
    const SkepOrcColumn *column;
    SkepOrcDecoder *data, *extra; /* in the order of their positions; either may be NULL */

    bool is_coded;
    SkepOrcDecoder *dictionary_bytes;
    SkepBuffer entries;
    SkepVector dictionary; /* no rows until it is loaded */
    uint64_t dictionary_id;
} SkepOrcValues;

/* For a nested column it only opens the stream of lengths or tags, as `data`. */
bool skep_orc_values_init(SkepOrcValues *values, SkepOrcStripe *stripe, const SkepOrcColumn *column,
                          GError **error);
void skep_orc_values_clear(SkepOrcValues *values);

/* The next `n_values`, at least one, in the table's type. Strings last until the next call. */
const SkepVector *skep_orc_values_read(SkepOrcValues *values, uint32_t n_values, SkepArena *arena,
                                       GError **error);

/* The next lengths of strings or lists, and their sum. */
const uint32_t *skep_orc_read_lengths(SkepOrcDecoder *decoder, uint32_t n_lengths, uint64_t *sum,
                                      SkepArena *arena, GError **error);
