/* Facts of the ORC format that reading and writing share. */
#pragma once

#include "storage/formats/compression.h"

#include <orc.pb-c.h>

#define SKEP_ORC_MAGIC "ORC"
#define SKEP_ORC_MAGIC_BYTES 3
#define SKEP_ORC_CHUNK_HEADER_BYTES 3
#define SKEP_ORC_MAX_CHUNK_BYTES ((1 << 23) - 1)
#define SKEP_ORC_N_ROLES (ORC__ROLE__BLOOM_UTF8 + 1)
#define SKEP_ORC_EPOCH_SECONDS INT64_C(1420070400) /* timestamps count from 2015 */
#define SKEP_ORC_NANOS_PER_MILLI 1000000

/* Version 2 of the integer encoding: the top two bits of a run's first byte. */
enum { SKEP_ORC_RUN_REPEAT, SKEP_ORC_RUN_DIRECT, SKEP_ORC_RUN_PATCHED, SKEP_ORC_RUN_DELTA };
#define SKEP_ORC_RUN_VALUES 512
#define SKEP_ORC_MIN_REPEAT 3

/* The libraries that write ORC. skep has no registered number, and takes one far from those. */
enum { SKEP_ORC_WRITER_JAVA = 0, SKEP_ORC_WRITER_CPP = 1, SKEP_ORC_WRITER_SKEP = 0x736b };

/* Versions of the Java writer, by what each mended. Other writers start at the UTC one. */
enum {
    SKEP_ORC_VERSION_STATISTICS = 1, /* of strings and decimals: HIVE-8732 */
    SKEP_ORC_VERSION_UTF8_BLOOM = 3, /* HIVE-12055 */
    SKEP_ORC_VERSION_UTC = 6,        /* in the bounds of timestamps: ORC-135 */
};

typedef struct {
    const char *name;
    SkepCompression compression;
} SkepOrcCodec;

/* By their numbers in a PostScript. */
static const SkepOrcCodec skep_orc_codecs[] = {
    {"none", SKEP_COMPRESSION_NONE},     {"zlib", SKEP_COMPRESSION_DEFLATE},
    {"snappy", SKEP_COMPRESSION_SNAPPY}, {"lzo", SKEP_COMPRESSION_LZO},
    {"lz4", SKEP_COMPRESSION_LZ4},       {"zstd", SKEP_COMPRESSION_ZSTD},
    {"brotli", SKEP_COMPRESSION_BROTLI},
};

/* The bits that a run's five-bit code stands for. */
SKEP_INLINE unsigned skep_orc_width(unsigned code) {
    return code < 24 ? code + 1 : code < 28 ? 2 * code - 22 : 8 * code - 184;
}

/* The least code with so many bits. */
SKEP_INLINE unsigned skep_orc_width_code(unsigned n_bits) {
    return n_bits <= 24 ? n_bits - (n_bits > 0) : n_bits <= 32 ? (n_bits + 23) / 2 : (n_bits + 191) / 8;
}

/* ORC fills a byte from its top bit, and skep's bitmaps from the bottom. */
SKEP_INLINE uint64_t skep_orc_mirror_bytes(uint64_t word) {
    word = (word & 0x5555555555555555) << 1 | (word >> 1 & 0x5555555555555555);
    word = (word & 0x3333333333333333) << 2 | (word >> 2 & 0x3333333333333333);
    return (word & 0x0f0f0f0f0f0f0f0f) << 4 | (word >> 4 & 0x0f0f0f0f0f0f0f0f);
}

#define skep_orc_damaged(error, ...) skep_fail(error, SKEP_ERROR_CORRUPT, __VA_ARGS__)
