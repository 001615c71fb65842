/* Reads PageHeader and what follows it. Field ids are those of the specification's parquet.thrift. */
#include "storage/formats/parquet/page.h"

#include "storage/formats/parquet/runs.h"
#include "storage/formats/parquet/transcode.h"

#include <libdeflate.h>

#define USUAL_HEADER_BYTES 512
#define MAX_HEADER_BYTES (16 << 20) /* statistics may hold long strings */

const SkepParquetCodec skep_parquet_codecs[SKEP_PARQUET_CODECS] = {
    {"UNCOMPRESSED", true, SKEP_COMPRESSION_NONE}, {"SNAPPY", true, SKEP_COMPRESSION_SNAPPY},
    {"GZIP", true, SKEP_COMPRESSION_GZIP},         {"LZO", false, SKEP_COMPRESSION_LZO_HADOOP},
    {"BROTLI", false, SKEP_COMPRESSION_BROTLI},    {"LZ4", true, SKEP_COMPRESSION_LZ4_HADOOP},
    {"ZSTD", true, SKEP_COMPRESSION_ZSTD},         {"LZ4_RAW", true, SKEP_COMPRESSION_LZ4},
};

static bool fail_page(const SkepParquetPage *page, const char *fault, GError **error) {
    return skep_fail(error, SKEP_ERROR_CORRUPT, "the page at byte %" G_GUINT64_FORMAT " %s", page->offset,
                     fault);
}

bool skep_parquet_pages_init(SkepParquetPages *pages, const SkepReadSpec *spec,
                             const SkepParquetColumn *column, GError **error) {
    const SkepParquetIndex *index = (const SkepParquetIndex *)spec->index;
    const SkepParquetChunk *chunk = skep_parquet_chunk(index, spec->block, column);
    if ((uint32_t)chunk->codec >= SKEP_PARQUET_CODECS)
        return skep_fail(error, SKEP_ERROR_CORRUPT, "codec number %d is unknown", chunk->codec);
    *pages = (SkepParquetPages){.column = column,
                                .input = spec->input,
                                .budget = spec->budget,
                                .compression = skep_parquet_codecs[chunk->codec].compression,
                                .next_offset = chunk->offset,
                                .end_offset = chunk->offset + chunk->n_bytes};
    return true;
}

/* DataPageHeader, DictionaryPageHeader or DataPageHeaderV2. */
static void read_kind_header(SkepCompactReader *reader, bool is_v2, bool is_v1, SkepParquetPage *page) {
    for (int id = skep_compact_struct(reader); skep_compact_next(reader, &id);) {
        if (id == 1)
            page->n_levels = (uint32_t)skep_compact_i32(reader);
        else if (id == (is_v2 ? 4 : 2))
            page->encoding = skep_compact_i32(reader);
        else if (is_v1 && (id == 3 || id == 4))
            *(id == 3 ? &page->definition_encoding : &page->repetition_encoding) = skep_compact_i32(reader);
        else if (is_v2 && (id == 5 || id == 6))
            *(id == 5 ? &page->definition_bytes : &page->repetition_bytes) =
                (uint32_t)skep_compact_i32(reader);
        else if (is_v2 && id == 7)
            page->is_compressed = skep_compact_bool(reader);
        else
            skep_compact_skip(reader);
    }
}

/* Returns the header's size, or 0 if these bytes do not hold one. */
static size_t parse_header(const uint8_t *bytes, size_t n_bytes, SkepParquetPage *page) {
    SkepCompactReader reader = {.at = bytes, .end = bytes + n_bytes};
    *page = (SkepParquetPage){.kind = -1, .stored_bytes = UINT32_MAX, .is_compressed = true};
    for (int id = 0; skep_compact_next(&reader, &id);) {
        if (id == 1) {
            page->kind = skep_compact_i32(&reader);
        } else if (id == 2 || id == 3) {
            *(id == 2 ? &page->plain_bytes : &page->stored_bytes) = (uint32_t)skep_compact_i32(&reader);
        } else if (id == 4) {
            page->has_checksum = true;
            page->checksum = (uint32_t)skep_compact_i32(&reader);
        } else if (id == 5 || id == 7 || id == 8) {
            read_kind_header(&reader, id == 8, id == 5, page);
        } else {
            skep_compact_skip(&reader);
        }
    }
    return reader.failed ? 0 : (size_t)(reader.at - bytes);
}

static bool read_header(SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    uint64_t offset = pages->next_offset, n_left = pages->end_offset - offset;
    uint8_t usual[USUAL_HEADER_BYTES], *bytes = usual;
    g_auto(SkepBuffer) large = {0};
    size_t header_bytes;
    for (size_t n_bytes = MIN(sizeof usual, n_left);; bytes = large.data) {
        if (!skep_input_read(pages->input, offset, bytes, n_bytes, error))
            return false;
        header_bytes = parse_header(bytes, n_bytes, page);
        if (header_bytes > 0 || n_bytes >= MIN(n_left, MAX_HEADER_BYTES))
            break;
        n_bytes = MIN(n_bytes * 8, n_left);
        if (!skep_buffer_reserve(&large, pages->budget, n_bytes, error))
            return false;
    }
    page->offset = offset + header_bytes;
    uint64_t level_bytes = (uint64_t)page->definition_bytes + page->repetition_bytes;
    if (header_bytes == 0 || page->kind < 0 || page->stored_bytes > n_left - header_bytes ||
        (page->stored_bytes | page->plain_bytes | page->n_levels) > INT32_MAX ||
        level_bytes > MIN(page->stored_bytes, page->plain_bytes))
        return fail_page(page, "has a damaged header", error);
    pages->next_offset = page->offset + page->stored_bytes;
    return true;
}

bool skep_parquet_pages_next(SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    do {
        if (pages->next_offset == pages->end_offset)
            return skep_fail(error, SKEP_ERROR_CORRUPT, "its pages hold fewer rows than the footer says");
        if (!read_header(pages, page, error))
            return false;
    } while (page->kind != SKEP_PARQUET_DATA_PAGE && page->kind != SKEP_PARQUET_DATA_PAGE_V2 &&
             page->kind != SKEP_PARQUET_DICTIONARY_PAGE);
    return true;
}

bool skep_parquet_page_need(SkepParquetPage *page, size_t n_bytes, GError **error) {
    if (n_bytes <= page->n_ready)
        return true;
    if (n_bytes > page->value_bytes)
        return fail_page(page, "ends before its values do", error);
    if (!skep_snappy_fill(&page->stream, (size_t)(page->values - page->stream.out_start) + n_bytes))
        return fail_page(page, "does not decompress", error);
    page->n_ready = (size_t)(page->stream.out - page->values);
    return true;
}

/* Sets `values` to all that follows the levels of version 2. */
static bool decompress(const SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    size_t level_bytes = (size_t)page->definition_bytes + page->repetition_bytes;
    const uint8_t *in = (const uint8_t *)page->stored.data + level_bytes;
    size_t n_in = page->stored_bytes - level_bytes, n_out = page->plain_bytes - level_bytes;
    page->values = in;
    page->value_bytes = page->n_ready = n_out;
    if (pages->compression == SKEP_COMPRESSION_NONE || !page->is_compressed || n_out == 0)
        return n_in == n_out || n_out == 0 || fail_page(page, "has two sizes", error);
    if (!skep_compression_is_plausible(pages->compression, n_in, n_out))
        return fail_page(page, "claims an impossible size", error);
    if (!skep_buffer_reserve(&page->plain, pages->budget, n_out, error))
        return false;
    page->values = page->plain.data;
    bool ok;
    if (pages->compression == SKEP_COMPRESSION_SNAPPY) {
        page->n_ready = 0;
        ok = skep_snappy_begin(&page->stream, in, n_in, page->plain.data, n_out);
        if (pages->column->value_bytes > sizeof(int32_t) && pages->column->value_bytes < sizeof(int64_t))
            page->stream.word_bytes = (int)pages->column->value_bytes;
    } else {
        ok = skep_decompress(pages->compression, in, n_in, page->plain.data, n_out);
        skep_buffer_clear(&page->stored);
    }
    return ok || fail_page(page, "does not decompress", error);
}

/* A byte for each level. */
static bool unpack_levels(const SkepParquetPages *pages, const SkepParquetPage *page, SkepRuns runs,
                          unsigned max_level, SkepBuffer *levels, GError **error) {
    SkepUnpacker unpacker;
    skep_unpacker_init(&unpacker, g_bit_storage(max_level), SKEP_PHYS_I8);
    return skep_buffer_zeroed(levels, pages->budget, page->n_levels, error) &&
           (max_level == 0 || skep_runs_read(&runs, &unpacker, levels->data, page->n_levels) ||
            fail_page(page, "has damaged levels", error));
}

static bool read_child_levels(const SkepParquetPages *pages, SkepParquetPage *page, SkepRuns repetitions,
                              SkepRuns definitions, GError **error) {
    const SkepParquetColumn *column = pages->column;
    if (!unpack_levels(pages, page, repetitions, column->max_repetition, &page->repetitions, error) ||
        !unpack_levels(pages, page, definitions, column->max_definition, &page->definitions, error) ||
        !skep_buffer_zeroed(&page->levels.buffer, pages->budget,
                            skep_bits_words(page->n_levels) * sizeof(uint64_t), error))
        return false;
    const uint8_t *levels = page->definitions.data;
    uint64_t *valid = page->levels.buffer.data;
    for (size_t i = 0; i < page->n_levels; i++)
        valid[i / 64] |= (uint64_t)(levels[i] == column->max_definition) << i % 64;
    return true;
}

static bool read_levels(const SkepParquetPages *pages, SkepParquetPage *page, SkepRuns repetitions,
                        SkepRuns definitions, GError **error) {
    if (pages->column->is_child) {
        if (!read_child_levels(pages, page, repetitions, definitions, error))
            return false;
    } else if (pages->column->max_definition == 0 || skep_runs_repeat(definitions, 1, 1, page->n_levels)) {
        return true;
    } else if (!skep_parquet_runs_to_bits(definitions.at, (size_t)(definitions.end - definitions.at),
                                          page->n_levels, &page->levels, pages->budget, error)) {
        return false;
    }
    page->n_values = (uint32_t)skep_bits_count(page->levels.buffer.data, page->n_levels);
    page->valid = page->n_values < page->n_levels ? page->levels.buffer.data : NULL;
    return true;
}

/* The oldest files pack levels from the most significant bit down. They are rewritten as runs. */
static bool repack_levels(const SkepParquetPages *pages, const SkepParquetPage *page, unsigned bit_width,
                          SkepBuffer *repacked, SkepRuns *runs, GError **error) {
    g_auto(SkepBuffer) unpacked = {0};
    if (!skep_buffer_zeroed(&unpacked, pages->budget, page->n_levels, error) ||
        !skep_buffer_reserve(repacked, pages->budget, skep_runs_bound(page->n_levels, bit_width), error))
        return false;
    uint8_t *levels = unpacked.data, *out = repacked->data;
    for (size_t bit = 0; bit < (size_t)page->n_levels * bit_width; bit++)
        levels[bit / bit_width] =
            (uint8_t)(levels[bit / bit_width] << 1 | (page->values[bit / 8] >> (7 - bit % 8) & 1));
    *runs = (SkepRuns){.at = out,
                       .end = out + skep_runs_write(levels, SKEP_PHYS_I8, page->n_levels, bit_width, out)};
    return true;
}

/* In version 1 the levels are compressed with the values, and runs open with their size. */
static bool take_levels(const SkepParquetPages *pages, SkepParquetPage *page, unsigned max_level,
                        int encoding, SkepBuffer *repacked, SkepRuns *runs, GError **error) {
    if (max_level == 0)
        return true;
    bool is_packed = encoding == SKEP_PARQUET_BIT_PACKED;
    if (!is_packed && encoding != SKEP_PARQUET_RLE)
        return fail_page(page, "has levels in an unknown encoding", error);
    if (!is_packed && !skep_parquet_page_need(page, 4, error))
        return false;
    unsigned bit_width = g_bit_storage(max_level);
    size_t n_bytes =
        is_packed ? ((size_t)page->n_levels * bit_width + 7) / 8 : (size_t)skep_read_u32(page->values) + 4;
    if (!skep_parquet_page_need(page, n_bytes, error) ||
        (is_packed && !repack_levels(pages, page, bit_width, repacked, runs, error)))
        return false;
    if (!is_packed)
        *runs = (SkepRuns){.at = page->values + 4, .end = page->values + n_bytes};
    page->values += n_bytes;
    page->value_bytes -= n_bytes;
    page->n_ready -= n_bytes;
    return true;
}

static bool read_leading_levels(const SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    g_auto(SkepBuffer) repetition_room = {0}, definition_room = {0};
    SkepRuns repetitions = {0}, definitions = {0};
    return take_levels(pages, page, pages->column->max_repetition, page->repetition_encoding,
                       &repetition_room, &repetitions, error) &&
           take_levels(pages, page, pages->column->max_definition, page->definition_encoding,
                       &definition_room, &definitions, error) &&
           read_levels(pages, page, repetitions, definitions, error);
}

static bool transcode(const SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    if (!skep_parquet_page_need(page, page->value_bytes, error) ||
        !skep_parquet_transcode(pages->column, page->encoding, page->values, page->value_bytes,
                                page->n_values, &page->transcoded, pages->budget, error))
        return false;
    page->values = page->transcoded.buffer.data;
    page->value_bytes = page->n_ready = page->transcoded.size;
    skep_buffer_clear(&page->stored);
    skep_buffer_clear(&page->plain);
    return true;
}

bool skep_parquet_page_load(const SkepParquetPages *pages, SkepParquetPage *page, GError **error) {
    if (!skep_buffer_reserve(&page->stored, pages->budget, MAX(page->stored_bytes, 1), error) ||
        !skep_input_read(pages->input, page->offset, page->stored.data, page->stored_bytes, error))
        return false;
    const uint8_t *stored = page->stored.data;
    if (page->has_checksum && libdeflate_crc32(0, stored, page->stored_bytes) != page->checksum)
        return fail_page(page, "does not match its checksum", error);

    page->n_values = page->n_levels;
    SkepRuns repetitions = {.at = stored, .end = stored + page->repetition_bytes};
    SkepRuns definitions = {.at = repetitions.end, .end = repetitions.end + page->definition_bytes};
    if ((page->kind == SKEP_PARQUET_DATA_PAGE_V2 &&
         !read_levels(pages, page, repetitions, definitions, error)) ||
        !decompress(pages, page, error))
        return false;
    if (page->kind == SKEP_PARQUET_DATA_PAGE && !read_leading_levels(pages, page, error))
        return false;
    bool is_usable = page->encoding == SKEP_PARQUET_PLAIN ||
                     page->encoding == SKEP_PARQUET_PLAIN_DICTIONARY || skep_parquet_page_is_coded(page);
    return is_usable || page->n_values == 0 || transcode(pages, page, error);
}

void skep_parquet_page_clear(SkepParquetPage *page) {
    skep_buffer_clear(&page->stored);
    skep_buffer_clear(&page->plain);
    skep_buffer_clear(&page->repetitions);
    skep_buffer_clear(&page->definitions);
    skep_bytes_clear(&page->levels);
    skep_bytes_clear(&page->transcoded);
}
