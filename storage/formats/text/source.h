/* The bytes of a text file in order, inflated if it is compressed. */
#pragma once

#include "common/memory.h"
#include "storage/fs/fs.h"

#include <zlib.h>

/* Initialise the first five members, and leave the rest zero. It must not move once it has been read. */
typedef struct {
    const char *path;
    SkepInput *input;
    uint64_t offset, end; /* what is left of the file */
    bool is_compressed;   /* by gzip or zlib; then it starts at 0 */

    z_stream stream;
    SkepBuffer compressed;
    bool is_started, is_between_members;
} SkepTextSource;

/* Reads `*n_bytes`, under 2 GB, and lowers that number only at the end. */
bool skep_text_source_read(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                           GError **error);
void skep_text_source_clear(SkepTextSource *source);
