/* The bytes of a text file in order: decompressed, in UTF-8, and without a byte order mark or blank lines at
 * the end. */
#pragma once

#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/text/framing.h"

#include <gio/gio.h>

#define SKEP_USUAL_LINE_BYTES ((size_t)512)

/* Bytes that are taken from the front. */
typedef struct {
    SkepBytes bytes;
    size_t n_taken;
} SkepByteQueue;

/* Initialise the first nine members, and leave the rest zero. */
typedef struct {
    const char *path;
    SkepInput *input;
    uint64_t offset, end; /* what is left of the file */
    const SkepHadoopCodec *codec;
    bool is_stream; /* or else the range is passed on as it is */
    const SkepTextFraming *framing;
    /* A record that starts here or later is another block's. Places in the text count from the first
     * `offset`. */
    uint64_t limit;
    /* Unless 0, only the bzip2 blocks that start before this offset are ours, and `limit` is lowered when
     * their end is reached. Past the file's start, the text then opens with a fragment of a line. */
    uint64_t range_end;

    const char *encoding; /* empty for UTF-8; NULL until the first bytes have been seen */
    SkepInflater *inflater;
    uint64_t inflated_end; /* as a place in the text */
    GCharsetConverter *converter;
    SkepByteQueue compressed, encoded, ready;
    bool is_started, is_drained;
} SkepTextSource;

/* Reads `*n_bytes`, under 2 GB, and lowers that number only at the end. */
bool skep_text_source_read(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                           GError **error);
void skep_text_source_clear(SkepTextSource *source);
