/* A file's blocks are ranges of bytes, and each owns the lines that start in it. A compressed file is one
 * block. */
#include "storage/formats/text/text.h"

#include "storage/formats/text/lines.h"
#include "storage/formats/text/nested.h"
#include "storage/formats/text/timestamps.h"
#include "storage/formats/text/writer.h"

#define BLOCK_BYTES ((uint64_t)4 << 20)
#define HEAD_BYTES 256
#define TAIL_PIECE_BYTES 4096

typedef struct {
    SkepFileIndex base;
    bool is_compressed;
    bool is_stream;      /* it is compressed or has an encoding, so it can only be read from its start */
    uint64_t start, end; /* without the header and footer, unless it is a stream */
    uint64_t n_lines;    /* between a stream's header and footer; UINT64_MAX if it has no footer */
    uint64_t block_bytes[];
} Index;

typedef struct {
    SkepReadSpec spec;
    SkepTextDialect dialect;
    SkepTextLines lines;
    GPtrArray *timestamp_formats;
    uint64_t n_lines_left;
    uint64_t **counted; /* by field: NULL, or the rows of the window whose bad value has been counted */
} Reader;

static bool starts_with(const uint8_t *head, size_t n_bytes, const char *magic) {
    return n_bytes >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0;
}

/* Text may start with the same letters as another format, so those need more evidence. */
static const char *other_format(const uint8_t *head, size_t n_bytes) {
    static const struct {
        const char *name, *magic, *evidence;
        size_t evidence_bytes;
    } others[] = {
        {"Avro", "Obj\x01", "avro.", 5},    {"ORC", "ORC", "\0", 1},
        {"Parquet", "PAR1\x15", "", 0},     {"RCFile", "RCF\x01", "\0", 1},
        {"SequenceFile", "SEQ\x06", "", 0}, {"UTF-16", "\xFF\xFE", "", 0},
        {"UTF-16", "\xFE\xFF", "", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (starts_with(head, n_bytes, others[i].magic) &&
            memmem(head, MIN(n_bytes, HEAD_BYTES), others[i].evidence, others[i].evidence_bytes))
            return others[i].name;
    }
    return NULL;
}

static bool recognises(const uint8_t *head, size_t n_bytes) {
    return !other_format(head, n_bytes);
}

/* As in Hadoop, a file's name says how it is compressed. */
static bool check_contents(const SkepFileStatus *file, SkepInput *input, bool *is_compressed,
                           GError **error) {
    static const char *const unbuilt[] = {".bz2", ".lz4", ".lzo", ".lzo_deflate", ".snappy", ".zst"};
    for (size_t i = 0; i < G_N_ELEMENTS(unbuilt); i++) {
        if (g_str_has_suffix(file->path, unbuilt[i]))
            return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Text compressed as %s is not supported: %s",
                             unbuilt[i], file->path);
    }
    *is_compressed = g_str_has_suffix(file->path, ".gz") || g_str_has_suffix(file->path, ".deflate");
    uint8_t head[HEAD_BYTES];
    size_t n_bytes = MIN(file->size, sizeof head);
    if (!skep_input_read(input, 0, head, n_bytes, error))
        return false;
    if (!*is_compressed &&
        (starts_with(head, n_bytes, "\x1F\x8B\x08") || starts_with(head, n_bytes, "\x28\xB5\x2F\xFD")))
        return skep_fail(error, SKEP_ERROR_CORRUPT,
                         "Text file %s is compressed, but its name does not say so", file->path);
    const char *format = other_format(head, n_bytes);
    return !format || skep_fail(error, SKEP_ERROR_CORRUPT,
                                "%s is in a table of UTF-8 text, but its format is %s", file->path, format);
}

static bool skip_header(SkepTextLines *lines, const SkepTextDialect *dialect, GError **error) {
    return skep_text_lines_skip_mark(lines, error) &&
           skep_text_lines_skip(lines, dialect->n_header_lines, error);
}

static SkepTextSource source_of(const Index *index, const SkepFileStatus *file, SkepInput *input,
                                const SkepTextDialect *dialect) {
    return (SkepTextSource){.path = file->path,
                            .input = input,
                            .end = index->end,
                            .is_compressed = index->is_compressed,
                            .encoding = *dialect->encoding ? dialect->encoding : NULL};
}

/* Finds where the header ends, or for a stream, how many lines there are between it and the footer. */
static bool survey(Index *index, const SkepFileStatus *file, SkepInput *input, const SkepTextDialect *dialect,
                   GError **error) {
    SkepBudget budget = {.limit_bytes = (size_t)1 << 30};
    SkepTextLines lines = {
        .source = source_of(index, file, input, dialect), .limit = UINT64_MAX, .budget = &budget};
    bool ok = skip_header(&lines, dialect, error);
    if (ok && !index->is_stream) {
        index->start = MIN(skep_text_lines_offset(&lines), file->size);
    } else if (ok && dialect->n_footer_lines > 0) {
        uint64_t n_lines = 0;
        while ((ok = skep_text_lines_advance(&lines, SKEP_BATCH_ROWS, error)) && lines.n_lines > 0)
            n_lines += lines.n_lines;
        index->n_lines = n_lines - MIN(n_lines, dialect->n_footer_lines);
    }
    skep_text_lines_clear(&lines);
    return ok;
}

/* Moves `*end` back over so many lines. */
static bool find_end(SkepInput *input, uint32_t n_lines, uint64_t start, uint64_t *end, GError **error) {
    char piece[TAIL_PIECE_BYTES], next = 0;
    for (uint64_t at = *end, piece_start = at; n_lines > 0 && at > start; at--) {
        if (at == piece_start) {
            piece_start -= MIN(sizeof piece, at - start);
            if (!skep_input_read(input, piece_start, piece, at - piece_start, error))
                return false;
        }
        char byte = piece[at - 1 - piece_start];
        if (at < *end && (byte == '\n' || (byte == '\r' && next != '\n'))) {
            *end = at;
            n_lines--;
        }
        next = byte;
    }
    if (n_lines > 0)
        *end = start;
    return true;
}

static SkepFileIndex *index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                GError **error) {
    SkepTextDialect dialect;
    Index head = {.end = file->size, .n_lines = UINT64_MAX};
    if (!skep_text_dialect_init(&dialect, layout, error) ||
        !check_contents(file, input, &head.is_compressed, error))
        return NULL;
    head.is_stream = head.is_compressed || *dialect.encoding;
    if ((file->size > 0 && !survey(&head, file, input, &dialect, error)) ||
        (!head.is_stream && !find_end(input, dialect.n_footer_lines, head.start, &head.end, error)))
        return NULL;

    uint64_t n_bytes = head.end - head.start;
    uint32_t n_blocks = head.is_stream ? n_bytes > 0 : (uint32_t)((n_bytes + BLOCK_BYTES - 1) / BLOCK_BYTES);
    size_t size = sizeof(Index) + n_blocks * sizeof(uint64_t);
    Index *index = memcpy(g_malloc(size), &head, sizeof head);
    index->base =
        (SkepFileIndex){.n_blocks = n_blocks, .block_bytes = index->block_bytes, .memory_bytes = size};
    for (uint32_t i = 0; i < n_blocks; i++)
        index->block_bytes[i] = i + 1 < n_blocks ? BLOCK_BYTES : n_bytes - i * BLOCK_BYTES;
    return &index->base;
}

static void index_free(SkepFileIndex *index) {
    g_free(index);
}

static void forget_counted(Reader *reader) {
    for (uint32_t i = 0; i < reader->spec.n_wanted; i++)
        g_clear_pointer(&reader->counted[reader->spec.wanted[i]], g_free);
}

static void reader_close(void *state) {
    Reader *reader = state;
    if (!reader)
        return;
    forget_counted(reader);
    skep_text_lines_clear(&reader->lines);
    g_clear_pointer(&reader->timestamp_formats, g_ptr_array_unref);
    g_free(reader->counted);
    g_free(reader);
}

static void *reader_open(const SkepReadSpec *spec, GError **error) {
    const Index *index = (const Index *)spec->index;
    Reader *reader = g_new0(Reader, 1);
    reader->spec = *spec;
    reader->counted = g_new0(uint64_t *, spec->layout->n_fields);
    reader->n_lines_left = index->n_lines;
    bool ok = skep_text_dialect_init(&reader->dialect, spec->layout, error);
    if (ok && reader->dialect.timestamp_formats) {
        reader->timestamp_formats = skep_timestamp_formats_new(reader->dialect.timestamp_formats, error);
        ok = reader->timestamp_formats != NULL;
    }
    uint64_t start = index->start + spec->block * BLOCK_BYTES;
    SkepTextLines *lines = &reader->lines;
    lines->source = source_of(index, spec->file, spec->input, &reader->dialect);
    lines->source.offset =
        start - (spec->block > 0); /* to see whether the block's first byte starts a line */
    lines->dialect = spec->n_wanted > 0 ? &reader->dialect : NULL;
    lines->limit = index->is_stream ? UINT64_MAX : start + index->block_bytes[spec->block];
    lines->budget = spec->budget;
    if (!ok || (index->is_stream && !skip_header(lines, &reader->dialect, error)) ||
        (spec->block > 0 && !skep_text_lines_skip_fragment(lines, error)))
        g_clear_pointer(&reader, reader_close);
    return reader;
}

static bool reader_advance(void *state, uint32_t *n_rows, GError **error) {
    Reader *reader = state;
    forget_counted(reader);
    if (!skep_text_lines_advance(&reader->lines,
                                 (uint32_t)MIN(reader->spec.window_rows, reader->n_lines_left), error))
        return false;
    *n_rows = reader->lines.n_lines;
    reader->n_lines_left -= *n_rows;
    return true;
}

/* A line that has too few fields is NULL in the rest. */
SKEP_INLINE void locate_rows(const Reader *reader, uint32_t field, bool is_first, const uint32_t *rows,
                             const SkepTextFields *fields, SkepSpan *restrict spans) {
    const SkepTextDialect *dialect = &reader->dialect;
    const uint32_t *marks = reader->lines.marks.buffer.data, *ends = reader->lines.ends;
    const char *text = fields->text;
    bool takes_rest = dialect->last_takes_rest && field + 1 == reader->spec.layout->n_fields;
    size_t null_length = dialect->null_length;
    uint8_t null_first = (uint8_t)dialect->null_text[0], first_mask = null_length > 0 ? 0xFF : 0;
    for (size_t i = 0, n = fields->n_fields; i < n; i++) {
        size_t row = rows ? rows[i] : i, before = (size_t)ends[row] + field, last = ends[row + 1];
        if (G_LIKELY(before < last)) {
            uint32_t start = is_first ? skep_text_line_start(text, marks[before]) : marks[before] + 1;
            uint32_t length = marks[takes_rest ? last : before + 1] - start;
            spans[i] = (SkepSpan){start, length};
            size_t difference = (length ^ null_length) | ((text[start] ^ null_first) & first_mask);
            if (G_LIKELY(difference) || memcmp(text + start, dialect->null_text, null_length) != 0)
                continue;
        }
        spans[i] = (SkepSpan){0, 0};
        skep_bit_clear(fields->valid, i);
    }
}

/* An empty field is a NULL by any other name, and is not counted. */
static void count_bad_values(Reader *reader, uint32_t field, const uint32_t *rows,
                             const SkepTextFields *fields) {
    SkepBadValues *bad = &reader->spec.bad_values[field];
    for (size_t word = 0; word < skep_bits_words(fields->n_fields); word++) {
        for (uint64_t nulls = ~fields->valid[word] & skep_bits_live(word, fields->n_fields); nulls;
             nulls &= nulls - 1) {
            size_t i = word * 64 + (size_t)__builtin_ctzll(nulls), row = rows ? rows[i] : i;
            SkepSpan span = fields->spans[i];
            if (span.length == 0)
                continue;
            if (!reader->counted[field])
                reader->counted[field] = g_new0(uint64_t, skep_bits_words(SKEP_BATCH_ROWS));
            if (skep_bit_get(reader->counted[field], row))
                continue;
            skep_bit_set(reader->counted[field], row);
            if (bad->count++ == 0) {
                g_autofree char *example =
                    g_utf8_make_valid(fields->text + span.start, MIN(span.length, sizeof bad->example));
                const char *end;
                g_utf8_validate_len(example, MIN(strlen(example), sizeof bad->example - 1), &end);
                g_strlcpy(bad->example, example, (size_t)(end - example) + 1);
            }
        }
    }
}

static const SkepVector *reader_read(void *state, uint32_t field, const SkepSelection *selection,
                                     SkepArena *arena, GError **error G_GNUC_UNUSED) {
    Reader *reader = state;
    const SkepField *column = &reader->spec.layout->fields[field];
    const uint32_t *rows = selection ? selection->rows : NULL;
    uint32_t n_rows = selection ? selection->n_rows : reader->lines.n_lines;
    SkepSpan *spans = skep_arena_array(arena, SkepSpan, n_rows);
    SkepTextFields fields = {.dialect = &reader->dialect,
                             .environment = reader->spec.environment,
                             .timestamp_formats = reader->timestamp_formats,
                             .text = reader->lines.text.buffer.data,
                             .spans = spans,
                             .n_fields = n_rows,
                             .valid = skep_bits_new(arena, n_rows, true)};
    if (field == 0)
        locate_rows(reader, field, true, rows, &fields, spans);
    else
        locate_rows(reader, field, false, rows, &fields, spans);
    const SkepVector *vector = skep_text_parse_any(&fields, column->type, 1, arena);
    if (vector->valid)
        count_bad_values(reader, field, rows, &fields);
    return vector;
}

static const SkepVector *reader_offsets(void *state, const SkepSelection *selection, SkepArena *arena) {
    const SkepTextLines *lines = &((Reader *)state)->lines;
    SkepVector *offsets =
        skep_vector_new(arena, SKEP_PHYS_I64, selection ? selection->n_rows : lines->n_lines);
    for (uint32_t i = 0; i < offsets->n_rows; i++)
        ((uint64_t *)offsets->data)[i] = skep_text_line_offset(lines, selection ? selection->rows[i] : i);
    return offsets;
}

const SkepFormat skep_text_format = {
    .name = "TEXTFILE",
    .input_format = "org.apache.hadoop.mapred.TextInputFormat",
    .output_format = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
    .serde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    .property_keys = skep_text_property_keys,
    .recognises = recognises,
    .index_new = index_new,
    .index_free = index_free,
    .reader_open = reader_open,
    .reader_advance = reader_advance,
    .reader_read = reader_read,
    .reader_offsets = reader_offsets,
    .reader_close = reader_close,
    .writer_open = skep_text_writer_open,
    .writer_append = skep_text_writer_append,
    .writer_flush = skep_text_writer_flush,
    .writer_finish = skep_text_writer_finish,
    .writer_close = skep_text_writer_close,
};
