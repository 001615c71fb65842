/* As in Hive, each key is an empty BytesWritable, and each value is the serde's record. */
#include "storage/formats/sequence/writer.h"

#include "storage/formats/binary/cells.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/sequence/header.h"
#include "storage/formats/text/encoding.h"

#define KEY_BYTES 4
#define RECORD_HEAD_BYTES (8 + KEY_BYTES) /* its length, the key's length and the key */
#define SYNC_INTERVAL_BYTES ((size_t)128 << 10)
#define BLOCK_BYTES ((size_t)1 << 20)

typedef struct {
    SkepWriteSpec spec;
    void *encoder;
    SkepSequenceHeader header;
    char encoding[SKEP_ENCODING_NAME_BYTES];
    SkepBytes out;             /* what goes between two sync marks */
    SkepBytes values, lengths; /* that wait to be compressed */
    SkepBytes piece;           /* of a block, compressed */
    uint32_t n_records;        /* in `values` */
    bool has_written;
} Writer;

static bool choose_compression(const SkepLayout *layout, SkepSequenceHeader *header, GError **error) {
    const char *type = skep_layout_property(layout, SKEP_COMPRESSION_TYPE_KEY);
    if (type && g_ascii_strcasecmp(type, "NONE") == 0)
        return true;
    if (!skep_output_codec(layout, &header->codec, error))
        return false;
    header->has_blocks = header->codec && type && g_ascii_strcasecmp(type, "BLOCK") == 0;
    return !header->codec || header->has_blocks || !type || g_ascii_strcasecmp(type, "RECORD") == 0 ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     SKEP_COMPRESSION_TYPE_KEY " is NONE, RECORD or BLOCK, not '%s'", type);
}

static void release_buffers(Writer *writer) {
    skep_bytes_clear(&writer->out);
    skep_bytes_clear(&writer->values);
    skep_bytes_clear(&writer->lengths);
    skep_bytes_clear(&writer->piece);
}

void skep_sequence_writer_close(void *state) {
    Writer *writer = state;
    if (!writer)
        return;
    if (writer->encoder)
        writer->spec.layout->serde->encoder_close(writer->encoder);
    release_buffers(writer);
    g_free(writer);
}

void *skep_sequence_writer_open(const SkepWriteSpec *spec, GError **error) {
    const SkepSerde *serde = spec->layout->serde;
    if (!serde->encoder_open) {
        skep_set_error(error, SKEP_ERROR_SEMANTIC, SKEP_NO_POS, "The serde %s cannot write",
                       serde->class_name);
        return NULL;
    }
    Writer *writer = g_new0(Writer, 1);
    writer->spec = *spec;
    writer->header.contents = serde->is_binary ? SKEP_HOLDS_BYTES : SKEP_HOLDS_TEXT;
    if (!skep_layout_encoding(spec->layout, true, writer->encoding, error) ||
        !choose_compression(spec->layout, &writer->header, error) ||
        !(writer->encoder = serde->encoder_open(&writer->spec, error)) ||
        !skep_sequence_header_write(&writer->header, 0, spec->output, error))
        g_clear_pointer(&writer, skep_sequence_writer_close);
    return writer;
}

SKEP_INLINE bool append_vint(SkepBytes *out, size_t value, SkepBudget *budget, GError **error) {
    uint8_t *at = skep_bytes_room(out, budget, SKEP_VINT_BYTES, error);
    if (at)
        out->size += (size_t)(skep_write_vint(at, (int64_t)value) - at);
    return at != NULL;
}

SKEP_INLINE bool append_value(const Writer *writer, SkepBytes *out, const char *record, uint32_t length,
                              GError **error) {
    uint8_t *start = skep_bytes_room(out, writer->spec.budget, (size_t)length + SKEP_VINT_BYTES, error);
    if (!start)
        return false;
    uint8_t *at = writer->header.contents == SKEP_HOLDS_TEXT ? skep_write_vint(start, length)
                                                             : skep_write_big(start, length, 4);
    out->size += (size_t)(skep_copy_padded(at, record, length) - start);
    return true;
}

static bool append_piece(Writer *writer, const void *bytes, size_t n_bytes, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    writer->piece.size = 0;
    return skep_codec_compress(writer->header.codec, bytes, n_bytes, &writer->piece, budget, error) &&
           append_vint(&writer->out, writer->piece.size, budget, error) &&
           skep_bytes_append(&writer->out, budget, writer->piece.buffer.data, writer->piece.size, error);
}

/* The number of records; and compressed apart, the keys' lengths, the keys, the values' lengths and the
 * values. */
static bool make_block(Writer *writer, GError **error) {
    SkepBudget *budget = writer->spec.budget;
    size_t n_records = writer->n_records;
    g_auto(SkepBuffer) keys = {0};
    if (!skep_buffer_zeroed(&keys, budget, n_records * (KEY_BYTES + 1), error))
        return false;
    const void *key_lengths = memset((uint8_t *)keys.data + n_records * KEY_BYTES, KEY_BYTES, n_records);
    bool ok = skep_sequence_append_sync(&writer->header, &writer->out, budget, error) &&
              append_vint(&writer->out, n_records, budget, error) &&
              append_piece(writer, key_lengths, n_records, error) &&
              append_piece(writer, keys.data, n_records * KEY_BYTES, error) &&
              append_piece(writer, writer->lengths.buffer.data, writer->lengths.size, error) &&
              append_piece(writer, writer->values.buffer.data, writer->values.size, error);
    writer->n_records = 0;
    writer->values.size = writer->lengths.size = 0;
    return ok;
}

static bool write_out(Writer *writer, GError **error) {
    if (writer->n_records > 0 && !make_block(writer, error))
        return false;
    size_t n_bytes = writer->out.size;
    writer->out.size = 0;
    writer->has_written |= n_bytes > 0;
    return n_bytes == 0 || skep_output_write(writer->spec.output, writer->out.buffer.data, n_bytes, error);
}

static bool add_to_block(Writer *writer, const char *record, uint32_t length, GError **error) {
    size_t start = writer->values.size;
    writer->n_records++;
    return append_value(writer, &writer->values, record, length, error) &&
           append_vint(&writer->lengths, writer->values.size - start, writer->spec.budget, error) &&
           (writer->values.size < BLOCK_BYTES || write_out(writer, error));
}

static bool add_record(Writer *writer, const char *record, uint32_t length, GError **error) {
    SkepBytes *out = &writer->out, *value = &writer->values;
    SkepBudget *budget = writer->spec.budget;
    if (out->size == 0 && writer->has_written &&
        !skep_sequence_append_sync(&writer->header, out, budget, error))
        return false;
    size_t start = out->size;
    value->size = 0;
    if (!skep_bytes_append(out, budget, (uint8_t[RECORD_HEAD_BYTES]){[7] = KEY_BYTES}, RECORD_HEAD_BYTES,
                           error) ||
        !append_value(writer, writer->header.codec ? value : out, record, length, error) ||
        (writer->header.codec &&
         !skep_codec_compress(writer->header.codec, value->buffer.data, value->size, out, budget, error)))
        return false;
    uint32_t n_bytes = GUINT32_TO_BE((uint32_t)(out->size - start - RECORD_HEAD_BYTES + KEY_BYTES));
    memcpy((uint8_t *)out->buffer.data + start, &n_bytes, sizeof n_bytes);
    return out->size < SYNC_INTERVAL_BYTES || write_out(writer, error);
}

static bool add(Writer *writer, const char *record, uint32_t length, GError **error) {
    return (writer->header.has_blocks ? add_to_block : add_record)(writer, record, length, error);
}

static bool add_encoded(Writer *writer, const char *record, uint32_t length, SkepArena *arena,
                        GError **error) {
    size_t n_bytes;
    g_autofree char *encoded = skep_encode_text(writer->encoding, record, length, &n_bytes, error);
    return encoded &&
           add(writer, memcpy(skep_arena_buffer(arena, n_bytes), encoded, n_bytes), (uint32_t)n_bytes, error);
}

bool skep_sequence_writer_append(void *state, SkepBatch *batch, GError **error) {
    Writer *writer = state;
    SkepRecords records;
    bool ok = writer->spec.layout->serde->encode(writer->encoder, batch, &records, error);
    for (uint32_t i = 0; ok && i < records.n_records; i++) {
        SkepSpan span = records.spans[i];
        ok = *writer->encoding
                 ? add_encoded(writer, records.bytes + span.start, span.length, batch->arena, error)
                 : add(writer, records.bytes + span.start, span.length, error);
    }
    return ok;
}

bool skep_sequence_writer_flush(void *state, GError **error) {
    bool ok = write_out(state, error);
    release_buffers(state);
    return ok;
}
