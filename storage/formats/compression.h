/* Block codecs, for pieces whose size is known before they are decompressed. */
#pragma once

#include "storage/formats/bytes.h"

typedef enum {
    SKEP_COMPRESSION_NONE,
    SKEP_COMPRESSION_SNAPPY,
    SKEP_COMPRESSION_GZIP,
    SKEP_COMPRESSION_ZSTD,
    SKEP_COMPRESSION_LZ4,        /* one raw block */
    SKEP_COMPRESSION_LZ4_HADOOP, /* blocks framed by their sizes; read only */
} SkepCompression;

/* Whether the codec could make `n_out` bytes of `n_in`: the check to make before allocating them. */
bool skep_compression_is_plausible(SkepCompression compression, size_t n_in, size_t n_out);

/* Fails unless the result is exactly `n_out` bytes. Both buffers are padded and under 2 GB. */
bool skep_decompress(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out);

/* Replaces what `out` holds. */
bool skep_compress(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                   SkepBudget *budget, GError **error);
