/* The codec libraries behind one call. Their contexts are costly to make, so each thread keeps its own. */
#include "storage/formats/compression.h"

#include "storage/formats/snappy.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#define GZIP_LEVEL 6

typedef struct {
    ZSTD_DCtx *zstd_reader;
    ZSTD_CCtx *zstd_writer;
    struct libdeflate_decompressor *gzip_reader;
    struct libdeflate_compressor *gzip_writer;
} Contexts;

static void contexts_free(void *data) {
    Contexts *contexts = data;
    ZSTD_freeDCtx(contexts->zstd_reader);
    ZSTD_freeCCtx(contexts->zstd_writer);
    libdeflate_free_decompressor(contexts->gzip_reader);
    libdeflate_free_compressor(contexts->gzip_writer);
    g_free(contexts);
}

static Contexts *thread_contexts(void) {
    static GPrivate key = G_PRIVATE_INIT(contexts_free);
    Contexts *contexts = g_private_get(&key);
    if (!contexts) {
        contexts = g_new(Contexts, 1);
        *contexts = (Contexts){ZSTD_createDCtx(), ZSTD_createCCtx(), libdeflate_alloc_decompressor(),
                               libdeflate_alloc_compressor(GZIP_LEVEL)};
        if (!contexts->zstd_reader || !contexts->zstd_writer || !contexts->gzip_reader ||
            !contexts->gzip_writer)
            g_error("No memory for the codecs");
        g_private_set(&key, contexts);
    }
    return contexts;
}

bool skep_compression_is_plausible(SkepCompression compression, size_t n_in, size_t n_out) {
    static const size_t best_ratios[] = {
        [SKEP_COMPRESSION_NONE] = 1,     [SKEP_COMPRESSION_SNAPPY] = 22, [SKEP_COMPRESSION_GZIP] = 1032,
        [SKEP_COMPRESSION_ZSTD] = 32768, [SKEP_COMPRESSION_LZ4] = 255,   [SKEP_COMPRESSION_LZ4_HADOOP] = 255,
    };
    return n_out <= n_in * best_ratios[compression];
}

/* A gzip stream may have several members. */
static bool gunzip(const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out) {
    while (n_out > 0) {
        size_t n_read, n_written;
        if (libdeflate_gzip_decompress_ex(thread_contexts()->gzip_reader, in, n_in, out, n_out, &n_read,
                                          &n_written) != LIBDEFLATE_SUCCESS)
            return false;
        in += n_read;
        n_in -= n_read;
        out += n_written;
        n_out -= n_written;
    }
    return true;
}

static bool lz4_block(const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out) {
    return LZ4_decompress_safe((const char *)in, (char *)out, (int)n_in, (int)n_out) == (int)n_out;
}

static bool lz4_frames(const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out) {
    while (n_in >= 8) {
        size_t n_plain = GUINT32_FROM_BE(skep_read_u32(in)),
               n_packed = GUINT32_FROM_BE(skep_read_u32(in + 4));
        if (n_plain > n_out || n_packed > n_in - 8 || !lz4_block(in + 8, n_packed, out, n_plain))
            return false;
        in += 8 + n_packed;
        n_in -= 8 + n_packed;
        out += n_plain;
        n_out -= n_plain;
    }
    return n_in == 0 && n_out == 0;
}

bool skep_decompress(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                     size_t n_out) {
    SkepSnappyStream stream;
    switch (compression) {
    case SKEP_COMPRESSION_NONE:
        memcpy(out, in, MIN(n_in, n_out));
        return n_in == n_out;
    case SKEP_COMPRESSION_SNAPPY:
        return skep_snappy_begin(&stream, in, n_in, out, n_out) && skep_snappy_fill(&stream, n_out);
    case SKEP_COMPRESSION_GZIP:
        return gunzip(in, n_in, out, n_out);
    case SKEP_COMPRESSION_ZSTD:
        return ZSTD_decompressDCtx(thread_contexts()->zstd_reader, out, n_out, in, n_in) == n_out;
    case SKEP_COMPRESSION_LZ4:
        return lz4_block(in, n_in, out, n_out);
    case SKEP_COMPRESSION_LZ4_HADOOP:
        /* Arrow before 2.0 wrote raw blocks under this codec's name. */
        return lz4_frames(in, n_in, out, n_out) || lz4_block(in, n_in, out, n_out);
    }
    return false;
}

bool skep_compress(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                   SkepBudget *budget, GError **error) {
    out->size = 0;
    size_t size = snappy_max_compressed_length(n_in) + ZSTD_COMPRESSBOUND(0); /* Snappy grows the most */
    uint8_t *room = skep_bytes_room(out, budget, size, error);
    if (!room)
        return false;
    switch (compression) {
    case SKEP_COMPRESSION_NONE:
        return skep_bytes_append(out, budget, in, n_in, error);
    case SKEP_COMPRESSION_SNAPPY:
        out->size = snappy_compress((const char *)in, n_in, (char *)room, &size) == SNAPPY_OK ? size : 0;
        break;
    case SKEP_COMPRESSION_GZIP:
        out->size = libdeflate_gzip_compress(thread_contexts()->gzip_writer, in, n_in, room, size);
        break;
    case SKEP_COMPRESSION_ZSTD:
        size = ZSTD_compressCCtx(thread_contexts()->zstd_writer, room, size, in, n_in, ZSTD_CLEVEL_DEFAULT);
        out->size = ZSTD_isError(size) ? 0 : size;
        break;
    case SKEP_COMPRESSION_LZ4:
        out->size = (size_t)LZ4_compress_default((const char *)in, (char *)room, (int)n_in, (int)size);
        break;
    case SKEP_COMPRESSION_LZ4_HADOOP:
        break;
    }
    return out->size > 0 || skep_fail(error, SKEP_ERROR_INTERNAL, "Cannot compress %zu bytes", n_in);
}
