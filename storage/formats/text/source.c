/* A stream passes through queues: compressed, encoded, ready. The last of what is ready is held back until it
 * is known not to be the file's tail. */
#include "storage/formats/text/source.h"

#include "storage/formats/bzip2/bzip2.h"

#define COMPRESSED_BYTES ((size_t)2 << 20) /* at hand, so that most members are whole */
#define ENCODED_PIECE_BYTES ((size_t)64 << 10)
#define MAX_FALSE_STARTS 8
#define MOST_GROWTH 4 /* from any encoding to UTF-8 */

static char *front(const SkepByteQueue *queue) {
    return queue->bytes.size ? (char *)queue->bytes.buffer.data + queue->n_taken : NULL;
}

static size_t n_waiting(const SkepByteQueue *queue) {
    return queue->bytes.size - queue->n_taken;
}

/* The bytes to append to. What was taken is dropped once that costs less than taking it did. */
static SkepBytes *back(SkepByteQueue *queue) {
    if (queue->n_taken > 0 && queue->n_taken >= n_waiting(queue)) {
        memmove(queue->bytes.buffer.data, front(queue), n_waiting(queue));
        queue->bytes.size -= queue->n_taken;
        queue->n_taken = 0;
    }
    return &queue->bytes;
}

static bool read_stored(SkepTextSource *source, void *out, size_t *n_bytes, GError **error) {
    *n_bytes = MIN(*n_bytes, source->end - source->offset);
    source->offset += *n_bytes;
    return *n_bytes == 0 || skep_input_read(source->input, source->offset - *n_bytes, out, *n_bytes, error);
}

static bool append_stored(SkepTextSource *source, SkepBytes *out, size_t n_bytes, SkepBudget *budget,
                          GError **error) {
    uint8_t *room = skep_bytes_room(out, budget, MIN(n_bytes, source->end - source->offset), error);
    if (!room || !read_stored(source, room, &n_bytes, error))
        return false;
    out->size += n_bytes;
    return true;
}

/* Appends nothing only at the end. */
static bool append_inflated(SkepTextSource *source, SkepBytes *out, SkepBudget *budget, GError **error) {
    if (!source->codec)
        return append_stored(source, out, ENCODED_PIECE_BYTES, budget, error);
    SkepByteQueue *in = &source->compressed;
    for (size_t old_size = out->size, n_used = 1; out->size == old_size; in->n_taken += n_used) {
        if (n_used == 0 && source->offset == source->end)
            break;
        if ((n_used == 0 || n_waiting(in) < COMPRESSED_BYTES / 2) &&
            !append_stored(source, back(in), COMPRESSED_BYTES, budget, error))
            return false;
        if (source->range_end && source->offset - n_waiting(in) >= source->range_end)
            source->limit = MIN(source->limit, source->inflated_end + 1);
        if (!skep_inflate_piece(source->inflater, front(in), n_waiting(in), source->offset == source->end,
                                &n_used, out, error))
            return false;
        source->inflated_end += out->size - old_size;
    }
    return true;
}

static bool append_decoded(SkepTextSource *source, SkepBytes *out, SkepBudget *budget, GError **error) {
    SkepByteQueue *in = &source->encoded;
    if (!source->converter &&
        !(source->converter = g_charset_converter_new("UTF-8", source->encoding, error)))
        return false;
    for (size_t old_size = out->size, n_used, n_made; out->size == old_size; in->n_taken += n_used) {
        if (!append_inflated(source, back(in), budget, error))
            return false;
        if (n_waiting(in) == 0)
            break;
        size_t n_room = n_waiting(in) * MOST_GROWTH;
        uint8_t *room = skep_bytes_room(out, budget, n_room, error);
        if (!room)
            return false;
        g_autoptr(GError) fault = NULL;
        if (g_converter_convert(G_CONVERTER(source->converter), front(in), n_waiting(in), room, n_room,
                                G_CONVERTER_NO_FLAGS, &n_used, &n_made, &fault) == G_CONVERTER_ERROR)
            return skep_fail_encoding(source->path, source->encoding, fault, error);
        out->size += n_made;
    }
    return true;
}

/* Inflates the first block of the range. What only looks like a block fails its checksum and is passed over.
 * So is a damaged one, which the range before reports, since it always reads on into the next. */
static bool join_range(SkepTextSource *source, SkepBudget *budget, GError **error) {
    SkepByteQueue *in = &source->compressed;
    uint64_t origin = source->offset;
    source->encoding = "";
    for (uint64_t from = origin, n_tries = 1;; n_tries++) {
        source->offset = from;
        in->bytes.size = in->n_taken = source->ready.bytes.size = 0;
        if (!append_stored(source, &in->bytes, source->range_end - from + SKEP_BZIP2_JOIN_BYTES, budget,
                           error))
            return false;
        in->n_taken = skep_inflater_join(source->inflater, front(in), n_waiting(in));
        if ((source->is_drained = n_waiting(in) == 0))
            return true;
        from += in->n_taken + 1;
        source->inflated_end = origin + 1;
        g_autoptr(GError) fault = NULL;
        if (skep_bytes_append(&source->ready.bytes, budget, "-", 1, &fault) &&
            append_inflated(source, &source->ready.bytes, budget, &fault))
            return true;
        if (!g_error_matches(fault, SKEP_ERROR, SKEP_ERROR_CORRUPT) || n_tries > MAX_FALSE_STARTS) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
    }
}

static bool start_stream(SkepTextSource *source, SkepBudget *budget, GError **error) {
    if (source->codec)
        source->inflater = skep_inflater_new(source->codec, source->path, budget);
    if (source->range_end && source->offset > 0)
        return join_range(source, budget, error);
    SkepBytes *first = &source->encoded.bytes;
    if (!append_inflated(source, first, budget, error))
        return false;
    source->encoding = skep_text_encoding(source->framing, first->buffer.data, first->size);
    if (!*source->encoding) {
        source->ready = source->encoded;
        source->encoded = (SkepByteQueue){0};
    }
    return true;
}

static bool make_ready(SkepTextSource *source, size_t n_bytes, SkepBudget *budget, GError **error) {
    SkepByteQueue *ready = &source->ready;
    while (!source->is_drained && n_waiting(ready) < n_bytes + SKEP_TEXT_TAIL_BYTES) {
        size_t n_before = n_waiting(ready);
        if (!(*source->encoding ? append_decoded : append_inflated)(source, back(ready), budget, error))
            return false;
        source->is_drained = n_waiting(ready) == n_before;
        size_t n_tail = MIN(n_before, SKEP_TEXT_TAIL_BYTES);
        if (source->is_drained && n_tail > 0)
            ready->bytes.size -=
                n_tail - skep_text_trim_end(source->framing, front(ready) + n_before - n_tail, n_tail);
    }
    return true;
}

bool skep_text_source_read(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                           GError **error) {
    if (!source->is_stream)
        return read_stored(source, out, n_bytes, error);
    if ((!source->encoding && !start_stream(source, budget, error)) ||
        !make_ready(source, *n_bytes, budget, error))
        return false;
    SkepByteQueue *ready = &source->ready;
    size_t n_mark = strlen(SKEP_BYTE_ORDER_MARK);
    if (!source->is_started && n_waiting(ready) >= n_mark &&
        memcmp(front(ready), SKEP_BYTE_ORDER_MARK, n_mark) == 0) {
        ready->n_taken += n_mark;
        source->inflated_end -= n_mark;
        source->limit -= n_mark;
    }
    source->is_started = true;
    *n_bytes = MIN(*n_bytes, n_waiting(ready));
    if (*n_bytes > 0)
        memcpy(out, front(ready), *n_bytes);
    ready->n_taken += *n_bytes;
    return true;
}

void skep_text_source_clear(SkepTextSource *source) {
    g_clear_object(&source->converter);
    g_clear_pointer(&source->inflater, skep_inflater_free);
    skep_bytes_clear(&source->compressed.bytes);
    skep_bytes_clear(&source->encoded.bytes);
    skep_bytes_clear(&source->ready.bytes);
}
