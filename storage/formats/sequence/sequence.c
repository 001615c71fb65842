/* Reads SequenceFiles. A window's values are gathered in one buffer and handed to the table's serde. As in
 * Hive, keys are ignored. */
#include "storage/formats/sequence/sequence.h"

#include "storage/formats/binary/numbers.h"
#include "storage/formats/sequence/header.h"
#include "storage/formats/sequence/writer.h"
#include "storage/formats/text/encoding.h"

#define FORMAT_NAME "SequenceFile"
#define AHEAD_BYTES ((size_t)128 << 10)

typedef struct {
    SkepFileIndex base;
    SkepArena *arena;
    SkepSequenceHeader header;
    uint64_t start; /* of the first record */
} Index;

typedef struct {
    SkepReadSpec spec;
    const SkepSequenceHeader *header;
    void *decoder; /* NULL if rows are only counted */
    SkepInflater *inflater;
    SkepFileCursor cursor;
    uint64_t limit; /* of the range */

    SkepBytes values; /* the window's, and those of the rest of its last block */
    size_t next;      /* where in them the next value is */
    SkepBytes lengths;
    size_t next_length;
    uint32_t n_left; /* in the block */
    uint64_t offset; /* in the file, of the block or record */

    char encoding[SKEP_ENCODING_NAME_BYTES];
    SkepBytes converted; /* the window in UTF-8, unless it was so */

    uint32_t n_rows;
    SkepSpan spans[SKEP_BATCH_ROWS];
    uint64_t offsets[SKEP_BATCH_ROWS];
} Reader;

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return skep_sequence_could_hold(head, n_bytes, false);
}

static SkepFileIndex *index_new(const SkepLayout *layout G_GNUC_UNUSED, const SkepFileStatus *file,
                                SkepInput *input, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    Index *index = skep_arena_new0(arena, Index, 1);
    SkepBudget budget;
    g_auto(SkepFileCursor) cursor = skep_cursor_for_index(FORMAT_NAME, file, input, &budget);
    if (file->size > 0 && !skep_sequence_header_read(&cursor, false, &index->header, error))
        return NULL;
    index->start = cursor.offset;
    index->arena = g_steal_pointer(&arena);
    skep_index_ranges(&index->base, index->start, file->size, index->arena);
    return &index->base;
}

static void index_free(SkepFileIndex *index) {
    skep_arena_free(((Index *)index)->arena);
}

static void reader_close(void *state) {
    Reader *reader = state;
    if (reader->decoder)
        reader->spec.layout->serde->decoder_close(reader->decoder);
    g_clear_pointer(&reader->inflater, skep_inflater_free);
    skep_cursor_clear(&reader->cursor);
    skep_bytes_clear(&reader->values);
    skep_bytes_clear(&reader->lengths);
    skep_bytes_clear(&reader->converted);
    g_free(reader);
}

/* The first range owns the records before the first mark too. Another starts at its first mark's escape. */
static bool find_start(Reader *reader, GError **error) {
    SkepFileCursor *cursor = &reader->cursor;
    if (reader->spec.block == 0)
        return true;
    if (!skep_cursor_find_sync(cursor, reader->header->sync, reader->limit, error))
        return false;
    cursor->offset -= skep_cursor_left(cursor) > 0 ? sizeof(uint32_t) : 0;
    return true;
}

static void *reader_open(const SkepReadSpec *spec, GError **error) {
    const Index *index = (const Index *)spec->index;
    Reader *reader = g_new0(Reader, 1);
    reader->spec = *spec;
    reader->header = &index->header;
    reader->cursor =
        (SkepFileCursor){FORMAT_NAME,  spec->file,  spec->input,
                         spec->budget, AHEAD_BYTES, .offset = index->start + spec->block * SKEP_RANGE_BYTES};
    reader->limit = reader->cursor.offset + SKEP_RANGE_BYTES;
    if (index->header.codec)
        reader->inflater = skep_inflater_new(index->header.codec, spec->file->path, spec->budget);
    if (!skep_layout_encoding(spec->layout, true, reader->encoding, error) ||
        !skep_bytes_room(&reader->values, spec->budget, 0, error) ||
        !skep_bytes_room(&reader->lengths, spec->budget, 0, error) || !find_start(reader, error) ||
        (spec->n_wanted > 0 && !(reader->decoder = spec->layout->serde->decoder_open(&reader->spec, error))))
        g_clear_pointer(&reader, reader_close);
    return reader;
}

/* Adds the next value to the window, without the length that it starts with. */
SKEP_INLINE bool take_value(Reader *reader, uint64_t n_bytes, GError **error) {
    const uint8_t *at = (const uint8_t *)reader->values.buffer.data + reader->next;
    bool is_text = reader->header->contents == SKEP_HOLDS_TEXT;
    uint32_t n_prefix = is_text ? skep_vint_size(at) : 4;
    uint64_t length = is_text ? (uint64_t)skep_vint_value(at) : skep_read_big_u32(at);
    if (n_bytes > reader->values.size - reader->next || n_bytes < n_prefix || length != n_bytes - n_prefix)
        return skep_cursor_fail(&reader->cursor, "a value's length is wrong", error);
    reader->spans[reader->n_rows] = (SkepSpan){(uint32_t)reader->next + n_prefix, (uint32_t)length};
    reader->next += n_bytes;
    return true;
}

/* The key's length, the key and the value. */
SKEP_INLINE bool read_record(Reader *reader, uint32_t n_bytes, GError **error) {
    const uint8_t *record = skep_cursor_take(&reader->cursor, (uint64_t)n_bytes + 4, error);
    if (!record)
        return false;
    uint32_t key_bytes = skep_read_big_u32(record);
    if (key_bytes >= n_bytes)
        return skep_cursor_fail(&reader->cursor, "a key's length is wrong", error);
    if (!reader->decoder)
        return true;
    const uint8_t *value = record + 4 + key_bytes;
    SkepBytes *values = &reader->values;
    return (reader->inflater
                ? skep_inflate_all(reader->inflater, value, n_bytes - key_bytes, values, error)
                : skep_bytes_append(values, reader->spec.budget, value, n_bytes - key_bytes, error)) &&
           take_value(reader, values->size - reader->next, error);
}

/* Appends one of a block's four pieces to `out`, or skips it. */
static bool read_piece(Reader *reader, SkepBytes *out, GError **error) {
    uint32_t n_bytes;
    if (!skep_cursor_read_count(&reader->cursor, &n_bytes, error))
        return false;
    if (!out)
        return skep_cursor_skip(&reader->cursor, n_bytes, error);
    const uint8_t *bytes = skep_cursor_take(&reader->cursor, n_bytes, error);
    return bytes && skep_inflate_all(reader->inflater, bytes, n_bytes, out, error);
}

static bool read_block(Reader *reader, GError **error) {
    reader->next_length = reader->lengths.size = 0;
    return skep_cursor_read_count(&reader->cursor, &reader->n_left, error) &&
           read_piece(reader, NULL, error) && read_piece(reader, NULL, error) &&
           read_piece(reader, &reader->lengths, error) &&
           read_piece(reader, reader->decoder ? &reader->values : NULL, error) &&
           (reader->n_left > 0 || skep_cursor_fail(&reader->cursor, "a block has no records", error));
}

SKEP_INLINE bool take_from_block(Reader *reader, GError **error) {
    const uint8_t *lengths = reader->lengths.buffer.data, *at = lengths + reader->next_length;
    const uint8_t *end = lengths + reader->lengths.size;
    int64_t n_bytes;
    if (!skep_read_vint(&at, end, &n_bytes) || (--reader->n_left == 0) != (at == end))
        return skep_cursor_fail(&reader->cursor, "a block's number of records is wrong", error);
    reader->next_length = (size_t)(at - lengths);
    return !reader->decoder || take_value(reader, (uint64_t)n_bytes, error);
}

/* Sets `*is_found` unless the range has no more. */
SKEP_INLINE bool next_row(Reader *reader, bool *is_found, GError **error) {
    SkepFileCursor *cursor = &reader->cursor;
    *is_found = true;
    while (reader->n_left == 0 && skep_cursor_left(cursor) > 0) {
        reader->offset = cursor->offset;
        const uint8_t *head = skep_cursor_take(cursor, sizeof(uint32_t), error);
        if (!head)
            return false;
        if (skep_read_u32(head) != SKEP_SYNC_ESCAPE)
            return reader->header->has_blocks ? skep_cursor_fail(cursor, "a sync mark is missing", error)
                                              : read_record(reader, skep_read_big_u32(head), error);
        bool is_past_range = cursor->offset >= reader->limit;
        if (!skep_cursor_pass_sync(cursor, reader->header->sync, error))
            return false;
        if (is_past_range)
            cursor->offset = reader->spec.file->size;
        else if (reader->header->has_blocks && !read_block(reader, error))
            return false;
    }
    *is_found = reader->n_left > 0;
    return !*is_found || take_from_block(reader, error);
}

/* Each record is converted by itself, and in UTF-16 has a byte order mark of its own. */
static bool convert_window(Reader *reader, SkepRecords *records, GError **error) {
    SkepBytes *out = &reader->converted;
    out->size = 0;
    for (uint32_t i = 0; i < reader->n_rows; i++) {
        SkepSpan *span = &reader->spans[i];
        const char *record = records->bytes + span->start, *encoding = reader->encoding;
        if (span->length < 2 || memcmp(record, "\xFF\xFE", 2) != 0)
            encoding = skep_unmarked_encoding(encoding);
        gsize n_made, n_mark = strlen(SKEP_BYTE_ORDER_MARK);
        g_autoptr(GError) fault = NULL;
        g_autofree char *text = g_convert(record, span->length, "UTF-8", encoding, NULL, &n_made, &fault);
        if (!text)
            return skep_fail_encoding(reader->spec.file->path, reader->encoding, fault, error);
        n_mark *= g_str_has_prefix(text, SKEP_BYTE_ORDER_MARK);
        *span = (SkepSpan){(uint32_t)out->size, (uint32_t)(n_made - n_mark)};
        if (!skep_bytes_append(out, reader->spec.budget, text + n_mark, n_made - n_mark + 1, error) ||
            !skep_cursor_check_window(&reader->cursor, out->size, error))
            return false;
    }
    records->bytes = out->buffer.data;
    return true;
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    if (reader->n_left < reader->spec.window_rows) {
        skep_bytes_drop(&reader->values, 0, reader->next);
        reader->next = 0;
    }
    for (reader->n_rows = 0; reader->n_rows < reader->spec.window_rows; reader->n_rows++) {
        bool is_found;
        if (!next_row(reader, &is_found, error))
            return false;
        if (!is_found)
            break;
        reader->offsets[reader->n_rows] = reader->offset;
    }
    if (!skep_cursor_check_window(&reader->cursor, reader->next, error))
        return false;
    *n_rows = reader->n_rows;
    SkepRecords records = {reader->values.buffer.data, reader->spans, reader->n_rows};
    return !reader->decoder || *n_rows == 0 ||
           ((!*reader->encoding || convert_window(reader, &records, error)) &&
            reader->spec.layout->serde->decoder_load(reader->decoder, &records, error));
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    const Reader *reader = state;
    return reader->spec.layout->serde->decoder_read(reader->decoder, field, selection, arena, error);
}

static const SkepVector *reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    return skep_vector_take(arena, skep_vector_wrap(arena, SKEP_PHYS_I64, reader->n_rows, reader->offsets),
                            selection);
}

static const char *const property_keys[] = {SKEP_COMPRESS_OUTPUT_KEY, SKEP_OUTPUT_CODEC_KEY,
                                            SKEP_COMPRESSION_TYPE_KEY, NULL};

const SkepFormat skep_sequence_format = {
    .name = "SEQUENCEFILE",
    .input_format = "org.apache.hadoop.mapred.SequenceFileInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    .property_keys = property_keys,
    .recognises = recognises,
    .index_new = index_new,
    .index_free = index_free,
    .reader_open = reader_open,
    .reader_advance = reader_advance,
    .reader_read = reader_read,
    .reader_offsets = reader_offsets,
    .reader_close = reader_close,
    .writer_open = skep_sequence_writer_open,
    .writer_append = skep_sequence_writer_append,
    .writer_flush = skep_sequence_writer_flush,
    .writer_finish = skep_sequence_writer_flush,
    .writer_close = skep_sequence_writer_close,
};
