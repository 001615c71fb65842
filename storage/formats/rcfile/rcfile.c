/* Reads RCFiles. Each row group is a block: a key, which has the length of every cell, and then each
 * column's cells. A column is fetched and decompressed when it is first read. */
#include "storage/formats/rcfile/rcfile.h"

#include "storage/formats/binary/decode.h"
#include "storage/formats/binary/numbers.h"
#include "storage/formats/rcfile/writer.h"
#include "storage/formats/sequence/header.h"
#include "storage/formats/text/cells.h"

#define FORMAT_NAME "RCFile"
#define LONG_RUN 16

typedef struct {
    uint64_t offset; /* of its lengths, or of the sync mark before them */
    uint64_t key_offset;
    uint32_t key_bytes, stored_key_bytes, value_bytes;
} Group;

typedef struct {
    SkepFileIndex base;
    SkepArena *arena;
    const SkepHadoopCodec *codec;
    Group *groups;
} Index;

typedef struct {
    uint64_t offset;
    uint32_t n_bytes, n_stored_bytes;
    SkepBytes cells; /* has no buffer until it is fetched */

    const uint8_t *lengths,
        *lengths_end; /* those of rows from `n_found` on; NULL if the file lacks the column */
    uint32_t n_found, next_start, length, n_repeats;
    SkepBuffer spans; /* of the window that ends at `n_found` */
} Column;

typedef struct {
    SkepReadSpec spec;
    const Group *group;
    SkepCellReader *text; /* NULL for the binary serde */
    SkepInflater *inflater;
    SkepFileCursor cursor;
    SkepBytes key;
    uint32_t n_group_rows, first_row, n_rows;
    Column columns[];
} Reader;

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return skep_sequence_could_hold(head, n_bytes, true);
}

/* The index */

/* The first length counts the key as it is before compression, and the columns as they are after. */
static bool skip_group(SkepFileCursor *cursor, uint32_t n_bytes, Group *group, GError **error) {
    if (!skep_cursor_read_u32(cursor, &group->key_bytes, error) ||
        !skep_cursor_read_u32(cursor, &group->stored_key_bytes, error))
        return false;
    if (n_bytes > INT32_MAX || group->key_bytes > n_bytes)
        return skep_cursor_fail(cursor, "a row group's lengths are wrong", error);
    group->key_offset = cursor->offset;
    group->value_bytes = n_bytes - group->key_bytes;
    return skep_cursor_skip(cursor, (uint64_t)group->stored_key_bytes + group->value_bytes, error);
}

static bool find_groups(Index *index, SkepFileCursor *cursor, GError **error) {
    SkepSequenceHeader header;
    if (!skep_sequence_header_read(cursor, true, &header, error))
        return false;
    index->codec = header.codec;
    for (Group group = {.offset = cursor->offset}; skep_cursor_left(cursor) > 0;) {
        uint32_t n_bytes;
        if (!skep_cursor_read_u32(cursor, &n_bytes, error) ||
            (n_bytes == SKEP_SYNC_ESCAPE ? !skep_cursor_pass_sync(cursor, header.sync, error)
                                         : !skip_group(cursor, n_bytes, &group, error)))
            return false;
        if (n_bytes != SKEP_SYNC_ESCAPE) {
            skep_arena_append(index->arena, index->groups, index->base.n_blocks, group);
            group.offset = cursor->offset;
        }
    }
    return true;
}

static SkepFileIndex *index_new(const SkepLayout *layout G_GNUC_UNUSED, const SkepFileStatus *file,
                                SkepInput *input, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    Index *index = skep_arena_new0(arena, Index, 1);
    index->arena = arena;
    SkepBudget budget;
    g_auto(SkepFileCursor) cursor = skep_cursor_for_index(FORMAT_NAME, file, input, &budget);
    if (file->size > 0 && !find_groups(index, &cursor, error))
        return NULL;
    uint64_t *block_bytes = skep_arena_new0(arena, uint64_t, index->base.n_blocks);
    for (uint32_t i = 0; i < index->base.n_blocks; i++)
        block_bytes[i] = (uint64_t)index->groups[i].stored_key_bytes + index->groups[i].value_bytes;
    index->base.block_bytes = block_bytes;
    index->base.memory_bytes = skep_arena_size(g_steal_pointer(&arena));
    return &index->base;
}

static void index_free(SkepFileIndex *index) {
    skep_arena_free(((Index *)index)->arena);
}

/* A row group */

static bool fetch(Reader *reader, uint64_t offset, uint32_t n_stored_bytes, uint32_t n_bytes, SkepBytes *out,
                  GError **error) {
    SkepFileCursor *cursor = &reader->cursor;
    cursor->offset = offset;
    uint8_t *room = skep_bytes_room(out, reader->spec.budget, reader->inflater ? 0 : n_stored_bytes, error);
    if (!room)
        return false;
    if (!reader->inflater) {
        out->size = n_stored_bytes;
        if (!skep_input_read(reader->spec.input, offset, room, n_stored_bytes, error))
            return false;
    } else if (n_bytes > 0) {
        const uint8_t *stored = skep_cursor_peek(cursor, n_stored_bytes, error);
        if (!stored || !skep_inflate_all(reader->inflater, stored, n_stored_bytes, out, error))
            return false;
    }
    return out->size == n_bytes || skep_cursor_fail(cursor, "a key or a column has the wrong size", error);
}

static bool read_count(const uint8_t **at, const uint8_t *end, uint32_t *count) {
    int64_t value = 0;
    bool ok = skep_read_vint(at, end, &value) && value >= 0 && value <= INT32_MAX;
    *count = (uint32_t)value;
    return ok;
}

/* The number of rows; and for each column, its size as stored, its size, and the lengths of its cells. */
static bool parse_key(Reader *reader) {
    const uint8_t *at = reader->key.buffer.data, *end = at + reader->key.size;
    uint64_t start = reader->group->key_offset + reader->group->stored_key_bytes, offset = start;
    if (!read_count(&at, end, &reader->n_group_rows))
        return false;
    for (uint32_t i = 0; at < end; i++) {
        Column column = {.offset = offset};
        uint32_t n_lengths;
        if (!read_count(&at, end, &column.n_stored_bytes) || !read_count(&at, end, &column.n_bytes) ||
            !read_count(&at, end, &n_lengths) || n_lengths > (size_t)(end - at))
            return false;
        column.lengths = at;
        column.lengths_end = at += n_lengths;
        offset += column.n_stored_bytes;
        if (i < reader->spec.layout->n_fields)
            reader->columns[i] = column;
    }
    return offset - start == reader->group->value_bytes && reader->columns[0].lengths;
}

/* Finds the next cells. A negative length is the complement of how many more times the last one comes. */
static bool find_cells(Column *column, uint32_t n_cells, SkepSpan *restrict spans) {
    const uint8_t *at = column->lengths, *end = column->lengths_end;
    uint64_t start = column->next_start;
    uint32_t length = column->length, n_repeats = column->n_repeats;
    for (size_t i = 0; i < n_cells; i++) {
        for (; n_repeats >= LONG_RUN && i + LONG_RUN < n_cells; n_repeats -= LONG_RUN) {
            for (size_t last = i + LONG_RUN; i < last; i++, start += length)
                spans[i] = (SkepSpan){(uint32_t)start, length};
        }
        if (G_UNLIKELY(n_repeats == 0 && (int8_t)*at < -112)) {
            int64_t value;
            if (!skep_read_vint(&at, end, &value) || value != (int32_t)value)
                return false;
            length = value < 0 ? length : (uint32_t)value;
            n_repeats = value < 0 ? (uint32_t)~value - 1 : 0;
        } else { /* with no branch, since runs are short and random */
            int32_t value = n_repeats ? ~(int32_t)n_repeats : (int8_t)*at;
            at += n_repeats == 0;
            length = value < 0 ? length : (uint32_t)value;
            n_repeats = value < 0 ? (uint32_t)~value - 1 : 0;
        }
        if (G_UNLIKELY(at > end || n_repeats > INT32_MAX))
            return false;
        spans[i] = (SkepSpan){(uint32_t)start, length};
        start += length;
    }
    column->lengths = at;
    column->next_start = (uint32_t)start;
    column->length = length;
    column->n_repeats = n_repeats;
    column->n_found += n_cells;
    return start <= column->n_bytes;
}

/* Finds a column's cells, a window at a time, as far as a row that ends one. */
static bool find_up_to(Reader *reader, Column *column, uint32_t end_row, GError **error) {
    uint32_t window_rows = reader->spec.window_rows;
    if (!column->spans.data &&
        !skep_buffer_reserve(&column->spans, reader->spec.budget, window_rows * sizeof(SkepSpan), error))
        return false;
    bool ok = true;
    while (ok && column->n_found < end_row)
        ok = find_cells(column, MIN(window_rows, end_row - column->n_found), column->spans.data);
    if (end_row == reader->n_group_rows)
        ok = ok && column->next_start == column->n_bytes && column->n_repeats == 0 &&
             column->lengths == column->lengths_end;
    return ok || skep_cursor_fail(&reader->cursor, "the lengths of a column's values are wrong", error);
}

static bool read_key(Reader *reader, GError **error) {
    const Group *group = reader->group;
    if (!fetch(reader, group->key_offset, group->stored_key_bytes, group->key_bytes, &reader->key, error))
        return false;
    if (!parse_key(reader))
        return skep_cursor_fail(&reader->cursor, "a row group's key is malformed", error);
    /* Nothing else would check the number of rows. */
    bool reads_a_column = reader->spec.n_wanted > 0 && reader->columns[reader->spec.wanted[0]].lengths;
    return reads_a_column || find_up_to(reader, &reader->columns[0], reader->n_group_rows, error);
}

static void reader_close(void *state) {
    Reader *reader = state;
    for (uint32_t i = 0; i < reader->spec.layout->n_fields; i++) {
        skep_bytes_clear(&reader->columns[i].cells);
        skep_buffer_clear(&reader->columns[i].spans);
    }
    g_clear_pointer(&reader->text, skep_cell_reader_free);
    g_clear_pointer(&reader->inflater, skep_inflater_free);
    skep_cursor_clear(&reader->cursor);
    skep_bytes_clear(&reader->key);
    g_free(reader);
}

static void *reader_open(const SkepReadSpec *spec, GError **error) {
    const Index *index = (const Index *)spec->index;
    Reader *reader = g_malloc0(sizeof(Reader) + ((size_t)spec->layout->n_fields + 1) * sizeof(Column));
    reader->spec = *spec;
    reader->group = &index->groups[spec->block];
    reader->cursor = (SkepFileCursor){FORMAT_NAME, spec->file, spec->input, .budget = spec->budget};
    if (index->codec)
        reader->inflater = skep_inflater_new(index->codec, spec->file->path, spec->budget);
    if ((spec->layout->format == &skep_rcfile_text_format &&
         !(reader->text = skep_cell_reader_new(&reader->spec, error))) ||
        !read_key(reader, error))
        g_clear_pointer(&reader, reader_close);
    return reader;
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error G_GNUC_UNUSED) {
    Reader *reader = state;
    reader->first_row += reader->n_rows;
    *n_rows = reader->n_rows = MIN(reader->spec.window_rows, reader->n_group_rows - reader->first_row);
    if (reader->text)
        skep_cell_reader_advance(reader->text);
    return true;
}

static const SkepVector *decode_binary(const Reader *reader, uint32_t field, const SkepSelection *selection,
                                       SkepArena *arena, GError **error) {
    const SkepField *column = &reader->spec.layout->fields[field];
    const SkepSpan *cells = reader->columns[field].spans.data;
    uint32_t n_rows = selection ? selection->n_rows : reader->n_rows;
    SkepBinaryValues values = {reader->columns[field].cells.buffer.data,
                               skep_arena_array(arena, SkepSpan, n_rows), n_rows};
    bool is_string = column->type->kind == SKEP_TYPE_STRING;
    for (uint32_t i = 0; i < n_rows; i++) {
        SkepSpan cell = cells[selection ? selection->rows[i] : i];
        values.spans[i] = cell.length ? cell : SKEP_BINARY_NULL;
        if (is_string && cell.length == 1 && values.bytes[cell.start] == SKEP_BINARY_EMPTY_STRING)
            values.spans[i].length = 0;
    }
    const SkepVector *vector = skep_binary_decode(values, column->type, arena);
    return vector ? vector : skep_binary_fail(reader->spec.file->path, column->name, column->type, error);
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error) {
    Reader *reader = state;
    Column *column = &reader->columns[field];
    if (!column->lengths)
        return skep_vector_nulls(arena, reader->spec.layout->fields[field].type,
                                 selection ? selection->n_rows : reader->n_rows);
    if ((!column->cells.buffer.data &&
         !fetch(reader, column->offset, column->n_stored_bytes, column->n_bytes, &column->cells, error)) ||
        !find_up_to(reader, column, reader->first_row + reader->n_rows, error))
        return NULL;
    return reader->text ? skep_cell_reader_read(reader->text, field, column->cells.buffer.data,
                                                column->spans.data, reader->n_rows, selection, arena)
                        : decode_binary(reader, field, selection, arena, error);
}

static const SkepVector *reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const Reader *reader = state;
    return skep_vector_constant(arena, skep_type(SKEP_TYPE_BIGINT),
                                &(SkepValue){.integer = reader->group->offset},
                                selection ? selection->n_rows : reader->n_rows);
}

static const char *const property_keys[] = {SKEP_COMPRESS_OUTPUT_KEY, SKEP_OUTPUT_CODEC_KEY,
                                            SKEP_RCFILE_GROUP_BYTES_KEY, NULL};

#define RCFILE_FORMAT                                                                                        \
    .input_format = "org.apache.hadoop.hive.ql.io.RCFileInputFormat",                                        \
    .output_format = "org.apache.hadoop.hive.ql.io.RCFileOutputFormat", .property_keys = property_keys,      \
    .recognises = recognises, .index_new = index_new, .index_free = index_free, .reader_open = reader_open,  \
    .reader_advance = reader_advance, .reader_read = reader_read, .reader_offsets = reader_offsets,          \
    .reader_close = reader_close, .writer_open = skep_rcfile_writer_open,                                    \
    .writer_append = skep_rcfile_writer_append, .writer_flush = skep_rcfile_writer_flush,                    \
    .writer_finish = skep_rcfile_writer_flush, .writer_close = skep_rcfile_writer_close

const SkepFormat skep_rcfile_format = {.name = "RCFILE",
                                       .serde =
                                           "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe",
                                       RCFILE_FORMAT};

const SkepFormat skep_rcfile_text_format = {
    .name = "RCFILE_TEXT", .serde = "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe", RCFILE_FORMAT};
