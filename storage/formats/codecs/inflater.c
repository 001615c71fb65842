/* Decompressing piece by piece. A stream is a run of members: gzip's, zstd's frames, Hadoop's frames. A
 * deflated member that is all at hand goes to libdeflate, which starts sooner than ISA-L but cannot
 * stream. */
#include "storage/formats/codecs/hadoop.h"

#include "storage/formats/bzip2/bzip2.h"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zstd.h>

#define PIECE_BYTES ((size_t)128 << 10)
#define WHOLE_MEMBER_BYTES ((size_t)4 << 20)
#define MAX_PLAIN_BYTES ((size_t)INT32_MAX)
#define MAX_CHUNK_BYTES ((size_t)256 << 20)
#define USUAL_CHUNK_BYTES ((size_t)256 << 10)
#define GZIP_MAGIC 0x1F

struct SkepInflater {
    const SkepHadoopCodec *codec;
    const char *path;
    SkepBudget *budget;
    bool is_in_member;
    size_t n_owed; /* plain bytes of the current frame that are still to come */

    /* Each is made when it is first needed. */
    struct libdeflate_decompressor *whole;
    struct inflate_state *streaming;
    SkepBzip2Reader bzip2;
    ZSTD_DCtx *zstd;
};

/* One call's input and output. */
typedef struct {
    const uint8_t *in;
    size_t n_in, n_used;
    SkepBytes *out;
} Step;

SkepInflater *skep_inflater_new(const SkepHadoopCodec *codec, const char *path, SkepBudget *budget) {
    return g_memdup2(&(SkepInflater){.codec = codec, .path = path, .budget = budget}, sizeof(SkepInflater));
}

void skep_inflater_free(SkepInflater *inflater) {
    if (!inflater)
        return;
    libdeflate_free_decompressor(inflater->whole);
    g_free(inflater->streaming);
    skep_buffer_clear(&inflater->bzip2.work);
    ZSTD_freeDCtx(inflater->zstd);
    g_free(inflater);
}

static bool fail_damaged(const SkepInflater *inflater, const char *reason, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "Compressed file %s is damaged: %s", inflater->path, reason);
}

static bool fail_memory(const SkepInflater *inflater, GError **error) {
    return skep_fail(error, SKEP_ERROR_MEMORY, "No memory to decompress %s", inflater->path);
}

/* Uses nothing if the member is too large, cut short or damaged. */
static bool try_whole_member(SkepInflater *inflater, Step *step, GError **error) {
    if (!inflater->whole && !(inflater->whole = libdeflate_alloc_decompressor()))
        return fail_memory(inflater, error);
    size_t capacity = MIN(WHOLE_MEMBER_BYTES, step->n_in * 32), n_used, n_made;
    uint8_t *room = skep_bytes_room(step->out, inflater->budget, capacity, error);
    if (!room)
        return false;
    if ((inflater->codec->compression == SKEP_COMPRESSION_GZIP ? libdeflate_gzip_decompress_ex
                                                               : libdeflate_zlib_decompress_ex)(
            inflater->whole, step->in, step->n_in, room, capacity, &n_used, &n_made) == LIBDEFLATE_SUCCESS) {
        step->n_used = n_used;
        step->out->size += n_made;
    }
    return true;
}

/* ISA-L loses its place in a header that comes in pieces, so that is read apart, when all of it is at hand.
 */
static int start_member(SkepInflater *inflater, Step *step) {
    if (!inflater->streaming)
        inflater->streaming = g_new(struct inflate_state, 1);
    struct inflate_state *stream = inflater->streaming;
    isal_inflate_init(stream);
    stream->next_in = (uint8_t *)step->in;
    stream->avail_in = (uint32_t)step->n_in;
    bool is_gzip = *step->in == GZIP_MAGIC;
    int status = is_gzip ? isal_read_gzip_header(stream, &(struct isal_gzip_header){0})
                         : isal_read_zlib_header(stream, &(struct isal_zlib_header){0});
    stream->crc_flag = is_gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB_NO_HDR_VER;
    inflater->is_in_member = status == ISAL_DECOMP_OK;
    step->n_used = inflater->is_in_member ? step->n_in - stream->avail_in : 0;
    return status;
}

static bool step_deflated(SkepInflater *inflater, Step *step, uint8_t *room, GError **error) {
    if (!inflater->is_in_member)
        return start_member(inflater, step) >= 0 ||
               fail_damaged(inflater, "its header is not gzip's or zlib's", error);
    struct inflate_state *stream = inflater->streaming;
    stream->next_in = (uint8_t *)step->in;
    stream->avail_in = (uint32_t)step->n_in;
    stream->next_out = room;
    stream->avail_out = PIECE_BYTES;
    int status = isal_inflate(stream);
    step->n_used = step->n_in - stream->avail_in;
    step->out->size += PIECE_BYTES - stream->avail_out;
    inflater->is_in_member = stream->block_state != ISAL_BLOCK_FINISH;
    if (stream->read_in_length >= 8 && (stream->avail_in > 0 || !inflater->is_in_member)) {
        /* What it has read ahead may be the next member's. */
        size_t n_ahead = MIN((size_t)stream->read_in_length / 8, step->n_used);
        step->n_used -= n_ahead;
        stream->read_in_length -= 8 * (int32_t)n_ahead;
    }
    return status == ISAL_DECOMP_OK ||
           fail_damaged(inflater,
                        status == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong"
                                                          : "it is not soundly deflated",
                        error);
}

static bool step_bzip2(SkepInflater *inflater, Step *step, GError **error) {
    g_autoptr(GError) fault = NULL;
    bool ok = skep_bzip2_step(&inflater->bzip2, step->in, step->n_in, &step->n_used, step->out,
                              inflater->budget, &fault);
    inflater->is_in_member = inflater->bzip2.is_in_stream;
    if (!ok && g_error_matches(fault, SKEP_ERROR, SKEP_ERROR_CORRUPT))
        return fail_damaged(inflater, "it is not sound bzip2", error);
    if (!ok)
        g_propagate_error(error, g_steal_pointer(&fault));
    return ok;
}

static bool step_zstd(SkepInflater *inflater, Step *step, uint8_t *room, GError **error) {
    if (!inflater->zstd && !(inflater->zstd = ZSTD_createDCtx()))
        return fail_memory(inflater, error);
    ZSTD_inBuffer in = {step->in, step->n_in, 0};
    ZSTD_outBuffer out = {room, PIECE_BYTES, 0};
    size_t status = ZSTD_decompressStream(inflater->zstd, &out, &in);
    step->n_used = in.pos;
    step->out->size += out.pos;
    inflater->is_in_member = status != 0;
    return !ZSTD_isError(status) || fail_damaged(inflater, ZSTD_getErrorName(status), error);
}

/* Takes the size that opens a frame, or one whole chunk. */
static bool step_frame(SkepInflater *inflater, Step *step, GError **error) {
    static const char reason[] = "it is not in the frames that Hadoop writes";
    if (step->n_in < sizeof(uint32_t))
        return true;
    size_t size = GUINT32_FROM_BE(skep_read_u32(step->in)), n_made = 0;
    if (size > (inflater->is_in_member ? MAX_CHUNK_BYTES : MAX_PLAIN_BYTES))
        return fail_damaged(inflater, reason, error);
    if (!inflater->is_in_member) {
        inflater->n_owed = size;
        size = 0;
    } else if (size > step->n_in - sizeof(uint32_t)) {
        return true;
    } else {
        SkepCompression compression = inflater->codec->compression;
        for (size_t capacity = MIN(inflater->n_owed, USUAL_CHUNK_BYTES);;
             capacity = MIN(inflater->n_owed, 2 * capacity)) {
            uint8_t *room = skep_bytes_room(step->out, inflater->budget, capacity, error);
            if (!room)
                return false;
            if (skep_decompress_at_most(compression, step->in + sizeof(uint32_t), size, room, capacity,
                                        &n_made))
                break;
            if (capacity == inflater->n_owed || !skep_compression_is_plausible(compression, size, capacity))
                return fail_damaged(inflater, reason, error);
        }
    }
    step->n_used = sizeof(uint32_t) + size;
    step->out->size += n_made;
    inflater->n_owed -= n_made;
    inflater->is_in_member = inflater->n_owed > 0;
    return true;
}

static bool take_step(SkepInflater *inflater, Step *step, GError **error) {
    SkepCompression compression = inflater->codec->compression;
    if (inflater->codec->is_framed)
        return step_frame(inflater, step, error);
    if (compression == SKEP_COMPRESSION_BZIP2)
        return step_bzip2(inflater, step, error);
    bool is_deflated = compression == SKEP_COMPRESSION_GZIP || compression == SKEP_COMPRESSION_ZLIB;
    if (is_deflated && !inflater->is_in_member && !try_whole_member(inflater, step, error))
        return false;
    if (step->n_used > 0)
        return true;
    uint8_t *room = skep_bytes_room(step->out, inflater->budget, PIECE_BYTES, error);
    if (!room)
        return false;
    return (is_deflated ? step_deflated : step_zstd)(inflater, step, room, error);
}

bool skep_inflate_piece(SkepInflater *inflater, const void *in, size_t n_in, bool is_last, size_t *n_used,
                        SkepBytes *out, GError **error) {
    Step step = {.in = in, .n_in = n_in, .out = out};
    size_t old_size = out->size;
    *n_used = 0;
    if (n_in == 0 && !inflater->is_in_member)
        return true;
    if (!take_step(inflater, &step, error))
        return false;
    *n_used = step.n_used;
    return !is_last || step.n_used > 0 || out->size > old_size ||
           fail_damaged(inflater, "it ends too soon", error);
}

bool skep_inflate_all(SkepInflater *inflater, const void *in, size_t n_in, SkepBytes *out, GError **error) {
    for (size_t at = 0, n_used; at < n_in || inflater->is_in_member; at += n_used) {
        if (!skep_inflate_piece(inflater, (const uint8_t *)in + at, n_in - at, true, &n_used, out, error))
            return false;
        if (out->size > MAX_PLAIN_BYTES)
            return fail_damaged(inflater, "a block holds over 2 GB", error);
    }
    return true;
}

size_t skep_inflater_join(SkepInflater *inflater, const void *in, size_t n_in) {
    return skep_bzip2_join(&inflater->bzip2, in, n_in);
}
