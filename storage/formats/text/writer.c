/* A serde's records go out as lines. They are converted and compressed in pieces, each a whole stream of the
 * codec's, so that a reader can take one at a time to the faster decoder. */
#include "storage/formats/text/writer.h"

#include "storage/formats/codecs/hadoop.h"
#include "storage/formats/text/framing.h"

#define BUFFERED_BYTES ((size_t)128 << 10)
#define COMPRESSED_PIECE_BYTES ((size_t)1 << 20)

typedef struct {
    SkepWriteSpec spec;
    SkepTextFraming framing;
    const SkepHadoopCodec *codec;
    void *encoder;
    SkepBytes lines, compressed;
    bool has_written;
} Writer;

const char *skep_text_file_suffix(const SkepLayout *layout) {
    const SkepHadoopCodec *codec;
    return skep_output_codec(layout, &codec, NULL) && codec ? codec->suffix : NULL;
}

static bool write_encoded(Writer *writer, const char *bytes, size_t n_bytes, GError **error) {
    writer->has_written = true;
    if (!writer->codec)
        return n_bytes == 0 || skep_output_write(writer->spec.output, bytes, n_bytes, error);
    size_t done = 0;
    do {
        size_t n_piece =
            n_bytes - done < 2 * COMPRESSED_PIECE_BYTES ? n_bytes - done : COMPRESSED_PIECE_BYTES;
        writer->compressed.size = 0;
        if (!skep_codec_compress(writer->codec, bytes + done, n_piece, &writer->compressed,
                                 writer->spec.budget, error) ||
            !skep_output_write(writer->spec.output, writer->compressed.buffer.data, writer->compressed.size,
                               error))
            return false;
        done += n_piece;
    } while (done < n_bytes);
    return true;
}

static bool write_text(Writer *writer, const char *text, size_t n_bytes, GError **error) {
    const char *encoding = writer->framing.encoding;
    static const char mark[] = "\xEF\xBB\xBF";
    /* Readers drop a file's byte order mark, so a first value that starts with one needs another before it.
     */
    if (!*encoding && !writer->has_written && n_bytes >= strlen(mark) &&
        memcmp(text, mark, strlen(mark)) == 0 && !write_encoded(writer, mark, strlen(mark), error))
        return false;
    if (!*encoding)
        return write_encoded(writer, text, n_bytes, error);
    size_t n_made, n_mark = 0;
    g_autofree char *encoded = skep_encode_text(encoding, text, n_bytes, &n_made, error);
    if (!encoded)
        return false;
    if (writer->has_written) { /* each conversion starts with the encoding's byte order mark, if it has one */
        gsize n_once = 0, n_twice = 0;
        g_free(g_convert("\n", 1, encoding, "UTF-8", NULL, &n_once, NULL));
        g_free(g_convert("\n\n", 2, encoding, "UTF-8", NULL, &n_twice, NULL));
        n_mark = MIN(2 * n_once - n_twice, n_made);
    }
    return write_encoded(writer, encoded + n_mark, n_made - n_mark, error);
}

static bool write_lines(Writer *writer, GError **error) {
    size_t n_bytes = writer->lines.size;
    writer->lines.size = 0;
    return n_bytes == 0 || write_text(writer, writer->lines.buffer.data, n_bytes, error);
}

/* Readers skip the header and footer, so the file must have them. */
static bool add_spare_lines(Writer *writer, const char *line, uint32_t n_lines, GError **error) {
    for (uint32_t i = 0; i < n_lines; i++) {
        if (!skep_bytes_append(&writer->lines, writer->spec.budget, line, strlen(line), error))
            return false;
    }
    return true;
}

void *skep_text_writer_open(const SkepWriteSpec *spec, GError **error) {
    const SkepSerde *serde = spec->layout->serde;
    if (!serde->encoder_open) {
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                       "Writing with the serde %s is not supported", serde->class_name);
        return NULL;
    }
    Writer *writer = g_new0(Writer, 1);
    writer->spec = *spec;
    if (!skep_text_framing_init(&writer->framing, spec->layout, NULL, error) ||
        !skep_output_codec(spec->layout, &writer->codec, error) ||
        !(writer->encoder = serde->encoder_open(&writer->spec, error)) ||
        !add_spare_lines(writer, "\n", writer->framing.n_header_lines, error))
        g_clear_pointer(&writer, skep_text_writer_close);
    return writer;
}

bool skep_text_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    SkepRecords records;
    if (batch->n_rows == 0)
        return true;
    if (!writer->spec.layout->serde->encode(writer->encoder, batch, &records, error))
        return false;
    size_t enough = writer->codec ? COMPRESSED_PIECE_BYTES * 3 / 4 : BUFFERED_BYTES;
    SkepSpan last = records.spans[records.n_records - 1];
    size_t n_bytes = (size_t)last.start + last.length + 1;
    if (n_bytes >= enough)
        return write_lines(writer, error) && write_text(writer, records.bytes, n_bytes, error);
    return skep_bytes_append(&writer->lines, writer->spec.budget, records.bytes, n_bytes, error) &&
           (writer->lines.size < enough || write_lines(writer, error));
}

bool skep_text_writer_flush(void *state, GError **error) {
    Writer *writer = state;
    bool ok = write_lines(writer, error);
    skep_bytes_clear(&writer->lines);
    skep_bytes_clear(&writer->compressed);
    return ok;
}

/* A blank footer could be taken for the blank lines that end a file. */
bool skep_text_writer_finish(void *state, GError **error) {
    Writer *writer = state;
    return add_spare_lines(writer, "-\n", writer->framing.n_footer_lines, error) &&
           write_lines(writer, error) && (writer->has_written || write_encoded(writer, "", 0, error));
}

void skep_text_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    if (writer->encoder)
        writer->spec.layout->serde->encoder_close(writer->encoder);
    skep_bytes_clear(&writer->lines);
    skep_bytes_clear(&writer->compressed);
    g_free(writer);
}
