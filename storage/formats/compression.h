/* Block codecs: for pieces that are held in memory whole. All buffers are padded and under 2 GB. */
#pragma once

#include "storage/formats/bytes.h"

typedef enum {
    SKEP_COMPRESSION_NONE,
    SKEP_COMPRESSION_SNAPPY, /* one raw block */
    SKEP_COMPRESSION_GZIP,   /* one member or several */
    SKEP_COMPRESSION_ZSTD,
    SKEP_COMPRESSION_LZ4,        /* one raw block */
    SKEP_COMPRESSION_LZ4_HADOOP, /* blocks framed by their sizes */
    SKEP_COMPRESSION_DEFLATE,    /* with no header: ORC's ZLIB and Avro's deflate */
    SKEP_COMPRESSION_ZLIB,       /* Hadoop's DefaultCodec */
    SKEP_COMPRESSION_XZ,
    SKEP_COMPRESSION_BZIP2,      /* one stream or several; read only by skep_decompress_append() */
    SKEP_COMPRESSION_BROTLI,     /* read only */
    SKEP_COMPRESSION_LZO,        /* one raw LZO1X block; read only */
    SKEP_COMPRESSION_LZO_HADOOP, /* framed likewise; read only */
} SkepCompression;

/* Whether the codec could make `n_out` bytes of `n_in`: the check to make before allocating them. */
bool skep_compression_is_plausible(SkepCompression compression, size_t n_in, size_t n_out);

/* Fails unless the result is exactly `n_out` bytes. */
bool skep_decompress(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out);

/* For a result of at most `capacity` bytes. Sets `*n_out` to its size. */
bool skep_decompress_at_most(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                             size_t capacity, size_t *n_out);

/* For a result of unknown size, which is appended to `out`. The caller adds the file's name to the error. */
bool skep_decompress_append(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                            SkepBudget *budget, GError **error);

/* Replaces what `out` holds. */
bool skep_compress(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                   SkepBudget *budget, GError **error);
/* The same at the codec's fastest level. */
bool skep_compress_quickly(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                           SkepBudget *budget, GError **error);
