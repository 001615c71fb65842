/* The bytes of a text file in order, inflated if it is compressed, and in UTF-8. */
#pragma once

#include "storage/formats/bytes.h"
#include "storage/fs/fs.h"

#include <gio/gio.h>
#include <zlib.h>

/* Initialise the first six members, and leave the rest zero. It must not move once it has been read. A file
 * that is compressed or has an encoding is read from its start. */
typedef struct {
    const char *path;
    SkepInput *input;
    uint64_t offset, end; /* what is left of the file */
    bool is_compressed;   /* by gzip or zlib */
    const char *encoding; /* one that iconv knows; NULL for UTF-8 */

    z_stream stream;
    SkepBuffer compressed;
    bool is_started, is_between_members;

    GCharsetConverter *converter;
    SkepBytes encoded, decoded; /* that have not been passed on yet */
    bool is_drained;
} SkepTextSource;

/* Reads `*n_bytes`, under 2 GB, and lowers that number only at the end. */
bool skep_text_source_read(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                           GError **error);
void skep_text_source_clear(SkepTextSource *source);
