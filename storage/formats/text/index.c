/* Lines can be found from anywhere, so their blocks are just ranges of bytes. Where a record may hold a line
 * end, the only sure way to find one is from the start: such a file is read through once, without looking at
 * its fields, and its blocks are noted. */
#include "storage/formats/text/index.h"

#include "storage/formats/text/records.h"
#include "storage/formats/text/remarks.h"
#include "storage/formats/text/stretches.h"
#include "storage/formats/text/text.h"

#define BLOCK_BYTES ((uint64_t)4 << 20)
#define GATHERED_BYTES ((uint64_t)256 << 10)
#define HEAD_BYTES 256
#define TAIL_PIECE_BYTES 4096
#define SURVEY_BYTES ((size_t)3 << 30)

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
        {"SequenceFile", "SEQ\x06", "", 0}, {"ZIP or an Excel workbook", "PK\x03\x04", "\0", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (starts_with(head, n_bytes, others[i].magic) &&
            memmem(head, MIN(n_bytes, HEAD_BYTES), others[i].evidence, others[i].evidence_bytes))
            return others[i].name;
    }
    return NULL;
}

bool skep_text_recognises(const uint8_t *head, size_t n_bytes) {
    return !other_format(head, n_bytes);
}

/* What the name of a file should end with, if it starts as a compressed one does. */
static const char *due_suffix(const uint8_t *head, size_t n_bytes) {
    if (starts_with(head, n_bytes, "\x1F\x8B\x08"))
        return ".gz";
    if (starts_with(head, n_bytes, "BZh") && n_bytes > 4 && starts_with(head + 4, n_bytes - 4, "1AY&SY"))
        return ".bz2";
    return starts_with(head, n_bytes, "\x28\xB5\x2F\xFD") ? ".zst" : NULL;
}

static bool check_plain(const char *path, const uint8_t *head, size_t n_bytes, GError **error) {
    const char *suffix = due_suffix(head, n_bytes), *format = other_format(head, n_bytes);
    if (suffix)
        return skep_fail(error, SKEP_ERROR_CORRUPT,
                         "Text file %s is compressed, but its name does not say so: add %s to it", path,
                         suffix);
    if (g_str_has_suffix(path, ".lzo") || g_str_has_suffix(path, ".lzo_deflate") ||
        g_str_has_suffix(path, ".xz"))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "Text compressed as %s is not supported: %s",
                         strrchr(path, '.'), path);
    return !format || skep_fail(error, SKEP_ERROR_CORRUPT, "%s is in a table of text, but its format is %s",
                                path, format);
}

/* As in Hadoop, a file's name says how it is compressed. */
static bool inspect_head(SkepTextIndex *index, const SkepTextFraming *framing, const SkepFileStatus *file,
                         SkepInput *input, GError **error) {
    uint8_t head[HEAD_BYTES];
    size_t n_bytes = MIN(file->size, sizeof head);
    if ((index->codec = skep_codec_by_path(file->path)) != NULL || framing->is_verbatim)
        return true;
    if (!skep_input_read(input, 0, head, n_bytes, error) || !check_plain(file->path, head, n_bytes, error))
        return false;
    index->is_encoded = *skep_text_encoding(framing, head, n_bytes);
    if (starts_with(head, n_bytes, SKEP_BYTE_ORDER_MARK))
        index->start = strlen(SKEP_BYTE_ORDER_MARK);
    return true;
}

SkepTextSource skep_text_source_of(const SkepTextIndex *index, const SkepFileStatus *file, SkepInput *input,
                                   const SkepTextFraming *framing) {
    return (SkepTextSource){.path = file->path,
                            .input = input,
                            .offset = index->start,
                            .end = index->end,
                            .codec = index->codec,
                            .is_stream = skep_text_is_stream(index),
                            .framing = framing,
                            .limit = UINT64_MAX};
}

static bool trim_end(SkepTextIndex *index, const SkepLayout *layout, SkepInput *input,
                     const SkepTextFraming *framing, GError **error) {
    size_t n_tail = MIN(index->end - index->start, SKEP_TEXT_TAIL_BYTES);
    if (!framing->trims_end || n_tail == 0)
        return true;
    g_autofree char *tail = g_malloc(n_tail);
    if (!skep_input_read(input, index->end - n_tail, tail, n_tail, error))
        return false;
    size_t n_kept = skep_text_trim_end(framing, tail, n_tail);
    index->end -= n_tail - n_kept;
    if (framing->n_footer_lines == 0)
        index->remark = skep_text_tail_remark(layout, &framing->rules, tail, n_kept);
    return true;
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

static void allocate_some_blocks(SkepTextIndex *index, size_t n, bool has_rows) {
    index->starts_with_records = has_rows;
    index->block_starts = g_new(uint64_t, n);
    index->base.block_bytes = index->block_bytes = g_new(uint64_t, n);
    index->base.block_rows = index->block_rows = has_rows ? g_new0(int64_t, n) : NULL;
    index->base.memory_bytes = sizeof *index + 3 * n * sizeof(uint64_t);
}

/* Room for as many blocks as the records could need. */
static void allocate_blocks(SkepTextIndex *index, bool has_rows) {
    allocate_some_blocks(index, (index->end - index->start) / BLOCK_BYTES + 1, has_rows);
}

static bool records_are_lines(const SkepTextFraming *framing) {
    return !framing->rules.has_quotes && !framing->record_end;
}

/* Blocks of SKEP_TEXT_RANGES_KEY's stretches. Short stretches of lines share one. */
static void take_ranges(SkepTextIndex *index, const SkepTextFraming *framing, const char *ranges) {
    uint32_t n_ranges = 0, n_in_block = 0, most = records_are_lines(framing) ? SKEP_MAX_STRETCHES : 1;
    for (const char *c = ranges; *c; c++)
        n_ranges += *c == '-';
    allocate_some_blocks(index, n_ranges + 1, false);
    index->starts_with_records = true;
    index->stretches = g_new(SkepByteRange, n_ranges);
    index->first_stretches = g_new0(uint32_t, n_ranges + 1);
    uint32_t *n_blocks = &index->base.n_blocks;
    for (uint32_t i = 0; i < n_ranges; i++) {
        char *end;
        uint64_t first = g_ascii_strtoull(ranges, &end, 10), last = g_ascii_strtoull(end + 1, &end, 10);
        ranges = end + (*end == ',');
        if (first > last || last >= index->end)
            break;
        uint64_t n_bytes = last + 1 - first;
        if (i == 0 || n_in_block == most || index->block_bytes[*n_blocks - 1] + n_bytes > GATHERED_BYTES) {
            index->block_starts[*n_blocks] = first;
            index->block_bytes[(*n_blocks)++] = n_in_block = 0;
        }
        index->stretches[i] = (SkepByteRange){first, n_bytes};
        index->block_bytes[*n_blocks - 1] += n_bytes;
        index->first_stretches[*n_blocks] = i + 1;
        n_in_block++;
    }
}

static void add_block(SkepTextIndex *index, uint64_t start) {
    uint32_t block = index->base.n_blocks++;
    index->block_starts[block] = start;
    index->block_bytes[block] = index->end - start;
    if (block > 0)
        index->block_bytes[block - 1] = start - index->block_starts[block - 1];
}

/* Counts the rows of each block, less the footer's. */
static bool survey(SkepTextIndex *index, SkepTextRecords *records, GError **error) {
    allocate_blocks(index, true);
    for (uint64_t start = index->start, next_start = start;; start = skep_text_records_offset(records)) {
        if (!skep_text_records_advance(records, SKEP_BATCH_ROWS, error))
            return false;
        if (records->n_records == 0)
            break;
        if (start >= next_start) {
            add_block(index, start);
            next_start = skep_text_is_stream(index) ? UINT64_MAX : start + BLOCK_BYTES;
        }
        index->block_rows[index->base.n_blocks - 1] += records->n_records;
    }
    for (int64_t n_left = records->source.framing->n_footer_lines; n_left > 0 && index->base.n_blocks > 0;) {
        int64_t *n_rows = &index->block_rows[index->base.n_blocks - 1], n_dropped = MIN(n_left, *n_rows);
        n_left -= n_dropped;
        *n_rows -= n_dropped;
        index->base.n_blocks -= *n_rows == 0;
    }
    return true;
}

/* Lines of UTF-8 in bzip2 are cut into ranges too. The last is never short, so that it sees the whole tail.
 */
static bool cut_bzip2(SkepTextIndex *index, SkepTextRecords *records, GError **error) {
    char first;
    if (!skep_text_source_read(&records->source, &first, &(size_t){1}, records->budget, error))
        return false;
    allocate_blocks(index, false);
    add_block(index, 0);
    for (uint64_t start = BLOCK_BYTES; !*records->source.encoding && start + BLOCK_BYTES <= index->end;
         start += BLOCK_BYTES)
        add_block(index, start);
    return true;
}

static bool find_blocks(SkepTextIndex *index, const SkepLayout *layout, SkepTextRecords *records,
                        GError **error) {
    const SkepTextFraming *framing = records->source.framing;
    bool is_stream = skep_text_is_stream(index), has_footer = framing->n_footer_lines > 0;
    if (framing->n_header_lines > 0 && (!is_stream || has_footer)) {
        if (!skep_text_records_skip(records, framing->n_header_lines, error))
            return false;
        SkepSpan last = records->n_records ? records->spans[records->n_records - 1] : (SkepSpan){0, 0};
        const char *remark = skep_text_header_remark(
            layout, &framing->rules, (const char *)records->text.buffer.data + last.start, last.length);
        index->remark = remark ? remark : index->remark;
        index->start = is_stream ? 0 : skep_text_records_offset(records);
    }
    bool has_lines = records_are_lines(framing), is_lines = has_lines && !is_stream;
    if (has_lines && index->codec && index->codec->compression == SKEP_COMPRESSION_BZIP2 && !has_footer &&
        framing->n_header_lines <= 1 && index->end >= 2 * BLOCK_BYTES)
        return cut_bzip2(index, records, error);
    if (!is_lines && (has_footer || (!is_stream && index->end - index->start > BLOCK_BYTES)))
        return survey(index, records, error);
    if (!find_end(records->source.input, framing->n_footer_lines, index->start, &index->end, error))
        return false;
    allocate_blocks(index, false);
    for (uint64_t start = index->start; start < index->end; start += is_lines ? BLOCK_BYTES : index->end)
        add_block(index, start);
    return true;
}

SkepFileIndex *skep_text_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                   GError **error) {
    SkepTextFraming framing;
    if (!skep_text_framing_init(&framing, layout, file->path, error))
        return NULL;
    SkepTextIndex *index = g_new0(SkepTextIndex, 1);
    index->end = file->size;
    index->is_encoded = *framing.encoding;
    bool ok = inspect_head(index, &framing, file, input, error) &&
              (skep_text_is_stream(index) || trim_end(index, layout, input, &framing, error));
    SkepBudget budget = {.limit_bytes = SURVEY_BYTES};
    SkepTextRecords records = {.source = skep_text_source_of(index, file, input, &framing),
                               .budget = &budget};
    const char *ranges = skep_layout_property(layout, SKEP_TEXT_RANGES_KEY);
    if (ok && ranges && !skep_text_is_stream(index))
        take_ranges(index, &framing, ranges);
    else
        ok = ok && find_blocks(index, layout, &records, error);
    skep_text_records_clear(&records);
    if (ok)
        return &index->base;
    skep_text_index_free(&index->base);
    return NULL;
}

void skep_text_index_free(SkepFileIndex *base) {
    SkepTextIndex *index = (SkepTextIndex *)base;
    g_free(index->block_starts);
    g_free(index->block_bytes);
    g_free(index->block_rows);
    g_free(index->stretches);
    g_free(index->first_stretches);
    g_free(index);
}
