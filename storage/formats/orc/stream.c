/* The bytes that are left of one chunk move to the front of the buffer and the next is put after them, so no
 * decoder sees a seam. */
#include "storage/formats/orc/stream.h"

#define MIN_READ_BYTES 16384
#define PLAIN_READ_BYTES 65536
/* The first guess at how far a chunk expands, so that short streams get small buffers. */
#define USUAL_RATIO 32

void skep_orc_stream_clear(SkepOrcStream *stream) {
    skep_buffer_clear(&stream->plain);
    skep_buffer_clear(&stream->stored);
}

static bool fail_short(GError **error) {
    return skep_orc_damaged(error, "a stream ends too soon");
}

/* Returns where `n_bytes` more can go. */
static uint8_t *make_room(SkepOrcStream *stream, size_t n_bytes, GError **error) {
    size_t n_ready = (size_t)(stream->end - stream->at);
    if (stream->at && stream->at != stream->plain.data)
        memmove(stream->plain.data, stream->at, n_ready);
    if (!skep_buffer_grow(&stream->plain, stream->source->budget, n_ready + n_bytes + SKEP_ORC_RUN_BYTES,
                          n_ready, error))
        return NULL;
    stream->at = stream->plain.data;
    stream->end = stream->at + n_ready;
    return (uint8_t *)stream->plain.data + n_ready;
}

/* Stored bytes. The header after them is read too, so a chunk costs one system call. */
static const uint8_t *fetch(SkepOrcStream *stream, uint64_t offset, size_t n_bytes, GError **error) {
    SkepOrcExtent *held = &stream->held;
    if (n_bytes > stream->extent.n_bytes - offset) {
        fail_short(error);
        return NULL;
    }
    if (offset < held->offset || offset + n_bytes > held->offset + held->n_bytes) {
        size_t n_wanted = MAX(n_bytes + SKEP_ORC_CHUNK_HEADER_BYTES, MIN_READ_BYTES);
        *held = (SkepOrcExtent){offset, MIN(n_wanted, stream->extent.n_bytes - offset)};
        if (!skep_buffer_reserve(&stream->stored, stream->source->budget, held->n_bytes, error) ||
            !skep_input_read(stream->source->input, stream->extent.offset + offset, stream->stored.data,
                             held->n_bytes, error))
            return NULL;
    }
    return (const uint8_t *)stream->stored.data + (offset - held->offset);
}

static bool load_plain(SkepOrcStream *stream, size_t n_wanted, GError **error) {
    stream->n_last = MIN(MAX(n_wanted, PLAIN_READ_BYTES), stream->extent.n_bytes - stream->last);
    stream->next += stream->n_last;
    uint8_t *room = make_room(stream, stream->n_last, error);
    return room && skep_input_read(stream->source->input, stream->extent.offset + stream->last, room,
                                   stream->n_last, error);
}

static bool load_chunk(SkepOrcStream *stream, GError **error) {
    const SkepOrcSource *source = stream->source;
    const uint8_t *stored = fetch(stream, stream->last, SKEP_ORC_CHUNK_HEADER_BYTES, error);
    if (!stored)
        return false;
    uint32_t header = skep_read_u32(stored) & 0xffffff, n_stored = header >> 1;
    SkepCompression compression = header & 1 ? SKEP_COMPRESSION_NONE : source->compression;
    stream->next += SKEP_ORC_CHUNK_HEADER_BYTES + n_stored;
    if (!(stored = fetch(stream, stream->last + SKEP_ORC_CHUNK_HEADER_BYTES, n_stored, error)))
        return false;
    size_t most = header & 1 ? n_stored : source->chunk_bytes;
    size_t guess = stream->plain.capacity > most ? most : MIN(most, (size_t)n_stored * USUAL_RATIO);
    for (size_t capacity = guess;; capacity = most) {
        uint8_t *room = make_room(stream, capacity, error);
        if (!room)
            return false;
        if (skep_decompress_at_most(compression, stored, n_stored, room, capacity, &stream->n_last))
            return true;
        if (capacity == most)
            return skep_orc_damaged(error, "a chunk does not decompress");
    }
}

/* Makes `n_bytes` ready, or all that there are. */
static bool fill(SkepOrcStream *stream, size_t n_bytes, GError **error) {
    while ((size_t)(stream->end - stream->at) < n_bytes && stream->next < stream->extent.n_bytes) {
        stream->last = stream->next;
        if (!(stream->source->compression == SKEP_COMPRESSION_NONE
                  ? load_plain(stream, n_bytes - (size_t)(stream->end - stream->at), error)
                  : load_chunk(stream, error)))
            return false;
        size_t n_skipped = MIN(stream->n_to_skip, stream->n_last);
        stream->end += stream->n_last;
        stream->at += n_skipped;
        stream->n_to_skip -= n_skipped;
    }
    return true;
}

bool skep_orc_stream_need(SkepOrcStream *stream, size_t n_bytes, GError **error) {
    if (!stream->at && !make_room(stream, 0, error))
        return false;
    return fill(stream, n_bytes, error) &&
           ((size_t)(stream->end - stream->at) >= n_bytes || fail_short(error));
}

const uint8_t *skep_orc_stream_runs(SkepOrcStream *stream, GError **error) {
    if (!fill(stream, SKEP_ORC_RUN_BYTES + 1, error) || !skep_orc_stream_need(stream, 1, error))
        return NULL;
    return stream->next < stream->extent.n_bytes ? stream->end - SKEP_ORC_RUN_BYTES : stream->end;
}

void skep_orc_stream_seek(SkepOrcStream *stream, const uint64_t *positions) {
    bool is_plain = stream->source->compression == SKEP_COMPRESSION_NONE;
    uint64_t within = is_plain ? positions[0] - stream->last : positions[1];
    if ((is_plain || positions[0] == stream->last) && within < stream->n_last) {
        stream->at = stream->end - stream->n_last + within;
        return;
    }
    stream->at = stream->end;
    stream->next = positions[0];
    stream->n_last = 0;
    stream->n_to_skip = is_plain ? 0 : within;
}

/* Messages */

typedef struct {
    SkepHeap *heap;
    GError *error;
} Allocation;

static void *allocate(void *data, size_t n_bytes) {
    Allocation *allocation = data;
    return allocation->error ? NULL
                             : skep_heap_alloc(allocation->heap, MAX(n_bytes, 1), 8, &allocation->error);
}

static void keep(void *data G_GNUC_UNUSED, void *pointer G_GNUC_UNUSED) {}

void *skep_orc_read_message(const SkepOrcSource *source, SkepOrcExtent extent,
                            const ProtobufCMessageDescriptor *descriptor, SkepHeap *heap, GError **error) {
    SkepOrcStream stream = {.source = source, .extent = extent};
    void *message = NULL;
    if (fill(&stream, SIZE_MAX, error)) {
        Allocation allocation = {heap, NULL};
        message = protobuf_c_message_unpack(descriptor, &(ProtobufCAllocator){allocate, keep, &allocation},
                                            (size_t)(stream.end - stream.at), stream.at);
        if (allocation.error)
            g_propagate_error(error, allocation.error);
        else if (!message)
            skep_set_error(error, SKEP_ERROR_CORRUPT, SKEP_NO_POS, "its %s is damaged",
                           descriptor->short_name);
    }
    skep_orc_stream_clear(&stream);
    return message;
}
