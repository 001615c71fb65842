/* The codec libraries behind one call. Their contexts are costly to make, so each thread keeps its own. */
#include "storage/formats/compression.h"

#include "storage/formats/bzip2/bzip2.h"
#include "storage/formats/lzo.h"
#include "storage/formats/snappy.h"

#include <brotli/decode.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

#define DEFLATE_LEVEL 4 /* about the size of zlib's default */
#define QUICK_LEVEL 1
#define XZ_LEVEL 1
#define XZ_MEMORY_BYTES ((uint64_t)128 << 20)  /* twice what its highest level needs */
#define SHORT_BYTES 512                        /* too few to pay for Huffman codes of their own */
#define HADOOP_FRAME_BYTES ((size_t)128 << 10) /* half of Hadoop's buffer */
#define MAX_PLAIN_BYTES ((size_t)INT32_MAX)

typedef enum { DONE, DAMAGED, NO_ROOM } Outcome;

typedef struct {
    ZSTD_DCtx *zstd_reader;
    ZSTD_CCtx *zstd_writer;
    struct libdeflate_decompressor *inflater;
    struct libdeflate_compressor *deflaters[2]; /* the usual, and the quick */
    struct isal_zstream *short_deflater;
} Contexts;

static void contexts_free(void *data) {
    Contexts *contexts = data;
    ZSTD_freeDCtx(contexts->zstd_reader);
    ZSTD_freeCCtx(contexts->zstd_writer);
    libdeflate_free_decompressor(contexts->inflater);
    libdeflate_free_compressor(contexts->deflaters[0]);
    libdeflate_free_compressor(contexts->deflaters[1]);
    g_free(contexts->short_deflater);
    g_free(contexts);
}

static Contexts *thread_contexts(void) {
    static GPrivate key = G_PRIVATE_INIT(contexts_free);
    Contexts *contexts = g_private_get(&key);
    if (!contexts) {
        contexts = g_new(Contexts, 1);
        *contexts =
            (Contexts){ZSTD_createDCtx(),
                       ZSTD_createCCtx(),
                       libdeflate_alloc_decompressor(),
                       {libdeflate_alloc_compressor(DEFLATE_LEVEL), libdeflate_alloc_compressor(QUICK_LEVEL)},
                       g_new(struct isal_zstream, 1)};
        if (!contexts->zstd_reader || !contexts->zstd_writer || !contexts->inflater ||
            !contexts->deflaters[0] || !contexts->deflaters[1])
            g_error("No memory for the codecs");
        g_private_set(&key, contexts);
    }
    return contexts;
}

bool skep_compression_is_plausible(SkepCompression compression, size_t n_in, size_t n_out) {
    static const size_t best_ratios[] = {
        [SKEP_COMPRESSION_NONE] = 1,         [SKEP_COMPRESSION_SNAPPY] = 22,
        [SKEP_COMPRESSION_GZIP] = 1032,      [SKEP_COMPRESSION_ZSTD] = 32768,
        [SKEP_COMPRESSION_LZ4] = 255,        [SKEP_COMPRESSION_LZ4_HADOOP] = 255,
        [SKEP_COMPRESSION_DEFLATE] = 1032,   [SKEP_COMPRESSION_ZLIB] = 1032,
        [SKEP_COMPRESSION_BZIP2] = 1U << 21, [SKEP_COMPRESSION_BROTLI] = 1U << 23,
        [SKEP_COMPRESSION_XZ] = 8192,        [SKEP_COMPRESSION_LZO] = 255,
        [SKEP_COMPRESSION_LZO_HADOOP] = 255,
    };
    return n_out <= n_in * best_ratios[compression];
}

/* ---- Reading. Each decoder sets `*n_out` if it is done. ---- */

static Outcome inflate_outcome(enum libdeflate_result result) {
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return NO_ROOM;
    return result == LIBDEFLATE_SUCCESS ? DONE : DAMAGED;
}

static Outcome gzip_members(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    for (size_t at = 0, n_read, n_written; at < n_in; at += n_read, *n_out += n_written) {
        Outcome outcome = inflate_outcome(
            libdeflate_gzip_decompress_ex(thread_contexts()->inflater, in + at, n_in - at, out + *n_out,
                                          capacity - *n_out, &n_read, &n_written));
        if (outcome != DONE)
            return outcome;
    }
    return DONE;
}

static bool append_bzip2(const uint8_t *in, size_t n_in, SkepBytes *out, SkepBudget *budget, GError **error) {
    SkepBzip2Reader reader = {0};
    bool ok = true;
    for (size_t at = 0, n_used, start = out->size; ok && (at < n_in || reader.is_in_stream); at += n_used)
        ok = skep_bzip2_step(&reader, in + at, n_in - at, &n_used, out, budget, error) &&
             ((n_used > 0 && out->size - start <= MAX_PLAIN_BYTES) ||
              skep_fail(error, SKEP_ERROR_CORRUPT, "A compressed block is damaged"));
    skep_buffer_clear(&reader.work);
    return ok;
}

static Outcome xz_streams(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    uint64_t memory_bytes = XZ_MEMORY_BYTES;
    size_t at = 0;
    lzma_ret result = lzma_stream_buffer_decode(&memory_bytes, LZMA_CONCATENATED, NULL, in, &at, n_in, out,
                                                n_out, capacity);
    if (result == LZMA_BUF_ERROR)
        return NO_ROOM;
    return result == LZMA_OK ? DONE : DAMAGED;
}

static Outcome brotli_stream(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!state)
        g_error("No memory for the codecs");
    BrotliDecoderResult result = BrotliDecoderDecompressStream(state, &n_in, &in, &capacity, &out, n_out);
    BrotliDecoderDestroyInstance(state);
    if (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT)
        return NO_ROOM;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? DONE : DAMAGED;
}

static Outcome snappy_block(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    if (snappy_uncompressed_length((const char *)in, n_in, n_out) != SNAPPY_OK)
        return DAMAGED;
    if (*n_out > capacity)
        return NO_ROOM;
    SkepSnappyStream stream;
    return skep_snappy_begin(&stream, in, n_in, out, *n_out) && skep_snappy_fill(&stream, *n_out) ? DONE
                                                                                                  : DAMAGED;
}

/* The library does not tell damage from want of room. */
static Outcome lz4_block(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out) {
    int size = LZ4_decompress_safe((const char *)in, (char *)out, (int)n_in, (int)capacity);
    *n_out = (size_t)MAX(size, 0);
    return size < 0 ? NO_ROOM : DONE;
}

static Outcome decode(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                      size_t capacity, size_t *n_out);

/* A frame is its plain size, and then as many blocks as make that, each after its own size. */
static Outcome hadoop_frames(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                             size_t capacity, size_t *n_out) {
    for (size_t at = 0, end = 0; at < n_in || *n_out < end;) {
        if (n_in - at < sizeof(uint32_t))
            return DAMAGED;
        size_t size = GUINT32_FROM_BE(skep_read_u32(in + at)), n_written;
        at += sizeof(uint32_t);
        if (*n_out == end) {
            if ((end += size) > capacity)
                return NO_ROOM;
            continue;
        }
        if (size > n_in - at ||
            decode(compression, in + at, size, out + *n_out, end - *n_out, &n_written) != DONE)
            return DAMAGED;
        at += size;
        *n_out += n_written;
    }
    return DONE;
}

static Outcome decode(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                      size_t capacity, size_t *n_out) {
    *n_out = 0;
    switch (compression) {
    case SKEP_COMPRESSION_NONE:
        memcpy(out, in, *n_out = MIN(n_in, capacity));
        return n_in <= capacity ? DONE : NO_ROOM;
    case SKEP_COMPRESSION_SNAPPY:
        return snappy_block(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_GZIP:
        return gzip_members(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_ZSTD:
        *n_out = ZSTD_decompressDCtx(thread_contexts()->zstd_reader, out, capacity, in, n_in);
        if (ZSTD_getErrorCode(*n_out) == ZSTD_error_dstSize_tooSmall)
            return NO_ROOM;
        return ZSTD_isError(*n_out) ? DAMAGED : DONE;
    case SKEP_COMPRESSION_LZ4:
        return lz4_block(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_LZ4_HADOOP:
        /* Arrow before 2.0 wrote raw blocks under this codec's name. */
        if (hadoop_frames(SKEP_COMPRESSION_LZ4, in, n_in, out, capacity, n_out) == DONE)
            return DONE;
        return lz4_block(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_LZO_HADOOP:
        return hadoop_frames(SKEP_COMPRESSION_LZO, in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_DEFLATE:
        return inflate_outcome(
            libdeflate_deflate_decompress(thread_contexts()->inflater, in, n_in, out, capacity, n_out));
    case SKEP_COMPRESSION_ZLIB:
        return inflate_outcome(
            libdeflate_zlib_decompress(thread_contexts()->inflater, in, n_in, out, capacity, n_out));
    case SKEP_COMPRESSION_BZIP2:
        break;
    case SKEP_COMPRESSION_XZ:
        return xz_streams(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_BROTLI:
        return brotli_stream(in, n_in, out, capacity, n_out);
    case SKEP_COMPRESSION_LZO:
        if (skep_lzo_decode(in, n_in, out, capacity, n_out))
            return DONE;
        return *n_out > capacity ? NO_ROOM : DAMAGED;
    }
    return DAMAGED;
}

bool skep_decompress_at_most(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                             size_t capacity, size_t *n_out) {
    return decode(compression, in, n_in, out, capacity, n_out) == DONE;
}

bool skep_decompress(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                     size_t n_out) {
    size_t n_written;
    return decode(compression, in, n_in, out, n_out, &n_written) == DONE && n_written == n_out;
}

/* Starts with the room that `out` has, which earlier blocks of the file have made enough as a rule. */
bool skep_decompress_append(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                            SkepBudget *budget, GError **error) {
    if (compression == SKEP_COMPRESSION_BZIP2) /* an empty result is padded too */
        return skep_bytes_room(out, budget, 0, error) && append_bzip2(in, n_in, out, budget, error);
    for (size_t wanted = MIN(n_in * 4, MAX_PLAIN_BYTES);;) {
        uint8_t *room = skep_bytes_room(out, budget, wanted, error);
        if (!room)
            return false;
        size_t capacity = MIN(out->buffer.capacity - out->size, MAX_PLAIN_BYTES), n_written;
        Outcome outcome = decode(compression, in, n_in, room, capacity, &n_written);
        if (outcome == DONE) {
            out->size += n_written;
            return true;
        }
        if (outcome == DAMAGED || capacity == MAX_PLAIN_BYTES ||
            !skep_compression_is_plausible(compression, n_in, capacity))
            return skep_fail(error, SKEP_ERROR_CORRUPT, "A compressed block is damaged");
        wanted = MIN(capacity * 2, MAX_PLAIN_BYTES);
    }
}

/* ---- Writing ---- */

static size_t write_lz4_frames(const uint8_t *in, size_t n_in, uint8_t *out) {
    size_t n_out = 0;
    for (size_t at = 0; at < n_in; at += HADOOP_FRAME_BYTES) {
        int n_plain = (int)MIN(n_in - at, HADOOP_FRAME_BYTES);
        int n_packed = LZ4_compress_default((const char *)in + at, (char *)out + n_out + 8, n_plain,
                                            LZ4_COMPRESSBOUND(n_plain));
        memcpy(out + n_out, (uint32_t[]){GUINT32_TO_BE(n_plain), GUINT32_TO_BE(n_packed)}, 8);
        n_out += 8 + (size_t)n_packed;
    }
    return n_out;
}

/* With deflate's fixed codes. Gives 0 if it fails. */
static size_t deflate_short(SkepCompression compression, const uint8_t *in, size_t n_in, uint8_t *out,
                            size_t capacity) {
    struct isal_zstream *stream = thread_contexts()->short_deflater;
    isal_deflate_stateless_init(stream);
    isal_deflate_set_hufftables(stream, NULL, IGZIP_HUFFTABLE_STATIC);
    stream->gzip_flag = compression == SKEP_COMPRESSION_GZIP ? IGZIP_GZIP : IGZIP_ZLIB;
    stream->next_in = (uint8_t *)in;
    stream->avail_in = (uint32_t)n_in;
    stream->next_out = out;
    stream->avail_out = (uint32_t)capacity;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

static bool encode(SkepCompression compression, bool is_quick, const uint8_t *in, size_t n_in, SkepBytes *out,
                   SkepBudget *budget, GError **error) {
    out->size = 0;
    size_t size = snappy_max_compressed_length(n_in) + 1024; /* Snappy grows the most */
    uint8_t *room = skep_bytes_room(out, budget, size, error);
    if (!room)
        return false;
    if (is_quick && n_in > 0 && n_in <= SHORT_BYTES &&
        (compression == SKEP_COMPRESSION_GZIP || compression == SKEP_COMPRESSION_ZLIB) &&
        (out->size = deflate_short(compression, in, n_in, room, size)) > 0)
        return true;
    switch (compression) {
    case SKEP_COMPRESSION_NONE:
        return skep_bytes_append(out, budget, in, n_in, error);
    case SKEP_COMPRESSION_SNAPPY:
        out->size = snappy_compress((const char *)in, n_in, (char *)room, &size) == SNAPPY_OK ? size : 0;
        break;
    case SKEP_COMPRESSION_GZIP:
        out->size = libdeflate_gzip_compress(thread_contexts()->deflaters[is_quick], in, n_in, room, size);
        break;
    case SKEP_COMPRESSION_DEFLATE:
        out->size = libdeflate_deflate_compress(thread_contexts()->deflaters[is_quick], in, n_in, room, size);
        break;
    case SKEP_COMPRESSION_ZLIB:
        out->size = libdeflate_zlib_compress(thread_contexts()->deflaters[is_quick], in, n_in, room, size);
        break;
    case SKEP_COMPRESSION_ZSTD:
        size = ZSTD_compressCCtx(thread_contexts()->zstd_writer, room, size, in, n_in,
                                 is_quick ? QUICK_LEVEL : ZSTD_CLEVEL_DEFAULT);
        out->size = ZSTD_isError(size) ? 0 : size;
        break;
    case SKEP_COMPRESSION_LZ4:
        out->size = (size_t)LZ4_compress_default((const char *)in, (char *)room, (int)n_in, (int)size);
        break;
    case SKEP_COMPRESSION_BZIP2:
        return skep_bzip2_compress(in, n_in, out, budget, error);
    case SKEP_COMPRESSION_XZ:
        if (lzma_easy_buffer_encode(XZ_LEVEL, LZMA_CHECK_CRC64, NULL, in, n_in, room, &out->size, size) !=
            LZMA_OK)
            out->size = 0;
        break;
    case SKEP_COMPRESSION_LZ4_HADOOP:
        out->size = write_lz4_frames(in, n_in, room);
        break;
    case SKEP_COMPRESSION_LZO_HADOOP:
    case SKEP_COMPRESSION_BROTLI:
    case SKEP_COMPRESSION_LZO:
        break;
    }
    return out->size > 0 || skep_fail(error, SKEP_ERROR_INTERNAL, "Cannot compress %zu bytes", n_in);
}

bool skep_compress(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                   SkepBudget *budget, GError **error) {
    return encode(compression, false, in, n_in, out, budget, error);
}

bool skep_compress_quickly(SkepCompression compression, const uint8_t *in, size_t n_in, SkepBytes *out,
                           SkepBudget *budget, GError **error) {
    return encode(compression, true, in, n_in, out, budget, error);
}
