/* The messages are unpacked into a heap that lasts only while the index is made. */
#include "storage/formats/orc/tail.h"

#include "storage/formats/orc/skipping.h"

/* Blocks are as large as still keeps threads busy, because each decompresses again the chunks that it shares
 * with its neighbours, and its stripe's dictionaries. At 16 MB that was 15% of TPC-H in zlib. */
#define FILE_BLOCKS 4
#define MIN_BLOCK_BYTES (8 << 20)
#define MAX_BLOCK_BYTES (32 << 20)
#define MIN_BLOCK_ROWS (1 << 19)
#define MAX_BLOCK_ROWS (1 << 21)
#define MAX_STRIPE_BLOCKS 256

#define DEFAULT_CHUNK_BYTES (256 << 10)
#define MAX_TAIL_MEMORY_BYTES ((size_t)1 << 30)

typedef struct {
    SkepOrcIndex *index;
    uint64_t file_bytes;
    SkepBudget budget;
    SkepHeap heap;
    SkepOrcSource source;
    SkepOrcExtent metadata, footer;
} Tail;

static bool read_postscript(Tail *tail, GError **error) {
    SkepOrcIndex *index = tail->index;
    char magic[SKEP_ORC_MAGIC_BYTES] = {0};
    uint8_t n_bytes = 0;
    if (tail->file_bytes > sizeof magic &&
        (!skep_input_read(tail->source.input, 0, magic, sizeof magic, error) ||
         !skep_input_read(tail->source.input, tail->file_bytes - 1, &n_bytes, 1, error)))
        return false;
    if (memcmp(magic, SKEP_ORC_MAGIC, sizeof magic) != 0)
        return skep_orc_damaged(error, "it is not in that format");
    if (n_bytes >= tail->file_bytes)
        return skep_orc_damaged(error, "it is cut short");
    uint64_t end = tail->file_bytes - 1 - n_bytes;
    const Orc__PostScript *script = skep_orc_read_message(&tail->source, (SkepOrcExtent){end, n_bytes},
                                                          &orc__post_script__descriptor, &tail->heap, error);
    if (!script)
        return false;
    if (script->footer_bytes == 0 || script->footer_bytes > end ||
        script->metadata_bytes > end - script->footer_bytes ||
        (script->magic && strcmp(script->magic, SKEP_ORC_MAGIC) != 0) ||
        (script->codec > 0 && script->chunk_bytes > SKEP_ORC_MAX_CHUNK_BYTES + 1))
        return skep_orc_damaged(error, "it is cut short, or its PostScript is damaged");
    if (script->n_version > 0 && script->version[0] > 0)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "version %u of the format is not supported",
                         script->version[0]);
    if (script->codec >= G_N_ELEMENTS(skep_orc_codecs))
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED, "its codec %u is not supported", script->codec);
    tail->source.compression = index->compression = skep_orc_codecs[script->codec].compression;
    tail->source.chunk_bytes = index->chunk_bytes =
        script->has_chunk_bytes ? script->chunk_bytes : DEFAULT_CHUNK_BYTES;
    index->writer_version = script->writer_version;
    tail->footer = (SkepOrcExtent){end - script->footer_bytes, script->footer_bytes};
    tail->metadata = (SkepOrcExtent){tail->footer.offset - script->metadata_bytes, script->metadata_bytes};
    return true;
}

static bool read_stripes(const Tail *tail, const Orc__Footer *footer, GError **error) {
    SkepOrcStripeInfo *stripes = tail->index->stripes = g_new(SkepOrcStripeInfo, footer->n_stripes);
    uint64_t n_rows = 0, end = 0, limit = tail->metadata.offset;
    for (size_t i = 0; i < footer->n_stripes; i++) {
        const Orc__Stripe *stripe = footer->stripes[i];
        uint64_t footer_offset = stripe->offset + stripe->index_bytes + stripe->data_bytes;
        if (stripe->offset < end || stripe->offset > limit || stripe->index_bytes > limit ||
            stripe->data_bytes > limit || footer_offset > limit ||
            stripe->footer_bytes > limit - footer_offset || stripe->n_rows > UINT32_MAX)
            return skep_orc_damaged(error, "its stripe %zu is out of bounds", i);
        stripes[i] =
            (SkepOrcStripeInfo){stripe->offset, stripe->n_rows, {footer_offset, stripe->footer_bytes}};
        end = footer_offset + stripe->footer_bytes;
        n_rows += stripe->n_rows;
    }
    tail->index->base.memory_bytes += footer->n_stripes * sizeof *stripes;
    return !footer->has_n_rows || n_rows == footer->n_rows ||
           skep_orc_damaged(error, "its stripes and its footer disagree about the number of rows");
}

static uint64_t divide_up(uint64_t dividend, uint64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

static uint64_t rows_per_block(const Orc__Footer *footer, const Orc__Stripe *stripe) {
    if (footer->group_rows == 0 || stripe->index_bytes == 0 || stripe->n_rows == 0)
        return MAX(stripe->n_rows, 1);
    uint64_t most_bytes = CLAMP(footer->content_bytes / FILE_BLOCKS + 1, MIN_BLOCK_BYTES, MAX_BLOCK_BYTES);
    uint64_t most_rows = CLAMP(footer->n_rows / FILE_BLOCKS + 1, MIN_BLOCK_ROWS, MAX_BLOCK_ROWS);
    uint64_t n_blocks = MAX(divide_up(stripe->data_bytes, most_bytes), divide_up(stripe->n_rows, most_rows));
    uint64_t n_groups = divide_up(stripe->n_rows, footer->group_rows);
    return divide_up(n_groups, MIN(n_blocks, MAX_STRIPE_BLOCKS)) * footer->group_rows;
}

static void cut_blocks(SkepOrcIndex *index, const Orc__Footer *footer) {
    size_t n_blocks = 0;
    for (size_t i = 0; i < footer->n_stripes; i++)
        n_blocks += divide_up(footer->stripes[i]->n_rows, rows_per_block(footer, footer->stripes[i]));
    int64_t *rows = g_new(int64_t, n_blocks + 1); /* rows can be counted even if there are none */
    uint64_t *bytes = g_new(uint64_t, n_blocks + 1);
    index->blocks = g_new(SkepOrcBlock, n_blocks + 1);
    for (uint32_t i = 0; i < footer->n_stripes; i++) {
        const Orc__Stripe *stripe = footer->stripes[i];
        uint64_t step = rows_per_block(footer, stripe);
        for (uint64_t first = 0; first < stripe->n_rows; first += step) {
            uint32_t block = index->base.n_blocks++;
            index->blocks[block] = (SkepOrcBlock){i, first};
            rows[block] = (int64_t)MIN(step, stripe->n_rows - first);
            bytes[block] = (uint64_t)((SkepInt128)stripe->data_bytes * rows[block] / stripe->n_rows);
        }
    }
    index->base.block_rows = rows;
    index->base.block_bytes = bytes;
    index->base.memory_bytes += n_blocks * (sizeof *rows + sizeof *bytes + sizeof *index->blocks);
}

static void keep_bound(SkepOrcIndex *index, SkepValue *bound) {
    if (!index->bounds)
        index->bounds = g_string_chunk_new(256);
    bound->bytes = g_string_chunk_insert_len(index->bounds, bound->bytes, bound->length);
    index->base.memory_bytes += bound->length + 1;
}

static void keep_statistics(SkepOrcIndex *index, size_t stripe, size_t n_columns,
                            Orc__Statistics *const *columns) {
    for (uint32_t field = 0; field < index->schema.n_fields; field++) {
        const SkepOrcColumn *column = &index->schema.fields[field];
        SkepBlockStatistics *kept = &index->statistics[stripe * index->schema.n_fields + field];
        *kept = skep_orc_believe(index, column, column->id < n_columns ? columns[column->id] : NULL,
                                 index->stripes[stripe].n_rows, false);
        if (kept->has_range && column->type->phys == SKEP_PHYS_STRING) {
            keep_bound(index, &kept->min);
            keep_bound(index, &kept->max);
        }
    }
}

/* The footer's serve for a file of one stripe. */
static bool read_statistics(Tail *tail, const Orc__Footer *footer, GError **error) {
    SkepOrcIndex *index = tail->index;
    const Orc__Metadata *metadata = NULL;
    if (footer->n_stripes != 1) {
        metadata = skep_orc_read_message(&tail->source, tail->metadata, &orc__metadata__descriptor,
                                         &tail->heap, error);
        if (!metadata || metadata->n_stripes != footer->n_stripes)
            return metadata != NULL;
    }
    size_t n_kept = footer->n_stripes * index->schema.n_fields;
    if (!skep_budget_charge(&tail->budget, n_kept * sizeof *index->statistics, error))
        return false;
    index->statistics = g_new(SkepBlockStatistics, n_kept);
    index->base.memory_bytes += n_kept * sizeof *index->statistics;
    if (!metadata)
        keep_statistics(index, 0, footer->n_statistics, footer->statistics);
    for (size_t i = 0; metadata && i < metadata->n_stripes; i++)
        keep_statistics(index, i, metadata->stripes[i]->n_columns, metadata->stripes[i]->columns);
    return true;
}

static const Orc__Footer *read_footer(Tail *tail, GError **error) {
    static const Orc__Footer none = ORC__FOOTER__INIT;
    /* Hadoop jobs leave empty files for tasks with no output. */
    if (tail->file_bytes == 0)
        return &none;
    return read_postscript(tail, error) ? skep_orc_read_message(&tail->source, tail->footer,
                                                                &orc__footer__descriptor, &tail->heap, error)
                                        : NULL;
}

static bool read_tail(Tail *tail, const SkepLayout *layout, GError **error) {
    SkepOrcIndex *index = tail->index;
    const Orc__Footer *footer = read_footer(tail, error);
    if (!footer)
        return false;
    index->is_hybrid = footer->has_calendar ? footer->calendar != ORC__CALENDAR__PROLEPTIC
                                            : footer->writer != SKEP_ORC_WRITER_CPP &&
                                                  skep_orc_read_options(layout).assumes_hybrid;
    index->group_rows = footer->group_rows;
    index->n_columns = (uint32_t)footer->n_types;
    index->writer = footer->writer;
    index->has_sound_blooms = skep_orc_has_sound_blooms(footer);
    if (!skep_orc_schema_init(&index->schema, layout, footer, error) || !read_stripes(tail, footer, error))
        return false;
    cut_blocks(index, footer);
    index->base.memory_bytes += sizeof *index + index->schema.memory_bytes;
    return read_statistics(tail, footer, error);
}

static void start_tail(Tail *tail, SkepOrcIndex *index, const SkepFileStatus *file, SkepInput *input) {
    *tail = (Tail){.index = index,
                   .file_bytes = file->size,
                   .budget = {.limit_bytes = MAX_TAIL_MEMORY_BYTES},
                   .heap = {.budget = &tail->budget},
                   .source = {.input = input, .budget = &tail->budget}};
}

static bool end_tail(Tail *tail, bool ok, const SkepFileStatus *file, GError **error) {
    skep_heap_clear(&tail->heap);
    if (!ok)
        g_prefix_error(error, "Cannot read ORC file %s: ", file->path);
    return ok;
}

bool skep_orc_read_fields(const SkepFileStatus *file, SkepInput *input, SkepArena *arena, uint32_t *n_fields,
                          SkepField **fields, GError **error) {
    Tail tail;
    start_tail(&tail, skep_arena_new0(arena, SkepOrcIndex, 1), file, input);
    const Orc__Footer *footer = read_footer(&tail, error);
    return end_tail(&tail, footer && skep_orc_schema_describe(footer, arena, n_fields, fields, error), file,
                    error);
}

SkepFileIndex *skep_orc_index_new(const SkepLayout *layout, const SkepFileStatus *file, SkepInput *input,
                                  GError **error) {
    Tail tail;
    start_tail(&tail, g_new0(SkepOrcIndex, 1), file, input);
    if (end_tail(&tail, read_tail(&tail, layout, error), file, error))
        return &tail.index->base;
    skep_orc_index_free(&tail.index->base);
    return NULL;
}

void skep_orc_index_free(SkepFileIndex *base) {
    SkepOrcIndex *index = (SkepOrcIndex *)base;
    if (!index)
        return;
    g_free((void *)base->block_rows);
    g_free((void *)base->block_bytes);
    skep_orc_schema_clear(&index->schema);
    g_free(index->stripes);
    g_free(index->blocks);
    g_free(index->statistics);
    g_clear_pointer(&index->bounds, g_string_chunk_free);
    g_free(index);
}

SkepBlockStatistics skep_orc_block_statistics(const SkepFileIndex *base, uint32_t block, uint32_t field) {
    const SkepOrcIndex *index = (const SkepOrcIndex *)base;
    size_t stripe = index->blocks[block].stripe;
    int64_t n_rows = base->block_rows[block], n_stripe_rows = (int64_t)index->stripes[stripe].n_rows;
    if (!index->statistics)
        return skep_orc_believe(index, &index->schema.fields[field], NULL, n_rows, false);
    SkepBlockStatistics statistics = index->statistics[stripe * index->schema.n_fields + field];
    if (statistics.n_nulls > 0 && n_rows < n_stripe_rows)
        statistics.n_nulls = statistics.n_nulls == n_stripe_rows ? n_rows : -1;
    return statistics;
}
