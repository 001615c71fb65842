/* libdeflate takes only whole buffers, so compressed text is streamed through zlib. */
#include "storage/formats/text/source.h"

#define COMPRESSED_PIECE_BYTES ((size_t)128 << 10)
#define ENCODED_PIECE_BYTES ((size_t)16 << 10)
#define MOST_GROWTH 4 /* from any encoding to UTF-8 */
#define GZIP_OR_ZLIB_HEADER 32

static bool read_stored(SkepTextSource *source, void *out, size_t *n_bytes, GError **error) {
    *n_bytes = MIN(*n_bytes, source->end - source->offset);
    source->offset += *n_bytes;
    return *n_bytes == 0 || skep_input_read(source->input, source->offset - *n_bytes, out, *n_bytes, error);
}

static bool read_compressed(SkepTextSource *source, char *out, size_t *n_bytes, GError **error) {
    z_stream *stream = &source->stream;
    stream->next_out = (Bytef *)out;
    stream->avail_out = (uInt)*n_bytes;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0) {
            size_t n_read = COMPRESSED_PIECE_BYTES;
            if (!read_stored(source, source->compressed.data, &n_read, error))
                return false;
            if (n_read == 0 && source->is_between_members)
                break;
            stream->next_in = source->compressed.data;
            stream->avail_in = (uInt)n_read;
        }
        int status = inflate(stream, Z_NO_FLUSH);
        source->is_between_members = status == Z_STREAM_END;
        if (source->is_between_members)
            status = inflateReset(stream);
        if (status != Z_OK)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "Compressed file %s is damaged: %s", source->path,
                             stream->msg ? stream->msg : "it ends too soon");
    }
    *n_bytes -= stream->avail_out;
    return true;
}

static bool read_inflated(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                          GError **error) {
    if (!source->is_compressed)
        return read_stored(source, out, n_bytes, error);
    if (!source->is_started) {
        if (!skep_buffer_reserve(&source->compressed, budget, COMPRESSED_PIECE_BYTES, error))
            return false;
        if (inflateInit2(&source->stream, MAX_WBITS + GZIP_OR_ZLIB_HEADER) != Z_OK)
            return skep_fail(error, SKEP_ERROR_MEMORY, "No memory to decompress %s", source->path);
        source->is_started = true;
    }
    return read_compressed(source, out, n_bytes, error);
}

static void drop_front(SkepBytes *bytes, size_t n_bytes) {
    bytes->size -= n_bytes;
    memmove(bytes->buffer.data, (char *)bytes->buffer.data + n_bytes, bytes->size);
}

static bool decode_piece(SkepTextSource *source, SkepBudget *budget, GError **error) {
    size_t n_read = ENCODED_PIECE_BYTES, n_used, n_made;
    char *in = (char *)skep_bytes_room(&source->encoded, budget, n_read, error);
    if (!in || !read_inflated(source, in, &n_read, budget, error))
        return false;
    source->encoded.size += n_read;
    source->is_drained = source->encoded.size == 0;
    size_t n_room = source->encoded.size * MOST_GROWTH;
    uint8_t *out = skep_bytes_room(&source->decoded, budget, n_room, error);
    if (!out || source->is_drained)
        return out != NULL;
    g_autoptr(GError) fault = NULL;
    if (g_converter_convert(G_CONVERTER(source->converter), source->encoded.buffer.data, source->encoded.size,
                            out, n_room, G_CONVERTER_NO_FLAGS, &n_used, &n_made, &fault) == G_CONVERTER_ERROR)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "Text file %s is not in %s: %s", source->path,
                         source->encoding, fault->message);
    drop_front(&source->encoded, n_used);
    source->decoded.size += n_made;
    return true;
}

bool skep_text_source_read(SkepTextSource *source, char *out, size_t *n_bytes, SkepBudget *budget,
                           GError **error) {
    if (!source->encoding)
        return read_inflated(source, out, n_bytes, budget, error);
    if (!source->converter &&
        !(source->converter = g_charset_converter_new("UTF-8", source->encoding, error)))
        return false;
    while (source->decoded.size < *n_bytes && !source->is_drained) {
        if (!decode_piece(source, budget, error))
            return false;
    }
    *n_bytes = MIN(*n_bytes, source->decoded.size);
    memcpy(out, source->decoded.buffer.data, *n_bytes);
    drop_front(&source->decoded, *n_bytes);
    return true;
}

void skep_text_source_clear(SkepTextSource *source) {
    g_clear_object(&source->converter);
    skep_bytes_clear(&source->encoded);
    skep_bytes_clear(&source->decoded);
    if (source->is_started)
        inflateEnd(&source->stream);
    source->is_started = false;
    skep_buffer_clear(&source->compressed);
}
