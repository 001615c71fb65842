/* Reads a table. Each block of each file is a morsel, and each window of a block is a lazy batch.
 *
 * A field of a block comes from the column cache if it is there. If not it comes from the file: whole, to be
 * added to the cache, or else only for the rows and windows that someone asks for. A block with every field
 * in the cache opens no file.
 *
 * Files are taken in waves, so that a LIMIT reads few footers and a huge table does not hold all of its own.
 */
#include "exec/cache/column_cache.h"
#include "exec/cache/table_file.h"
#include "exec/operators/sieve.h"

#define MAX_WAVE_FILES 2048
#define WAVE_GROWTH 8
/* Stands in for a field when none is wanted, so that the cache can remember how many rows a block of text
 * has. */
#define ROW_COUNT_FIELD UINT32_MAX
/* A guess, for asking the cache for room. */
#define CACHED_BYTES_PER_VALUE 4

typedef struct {
    uint32_t file, block;
} Morsel;

/* Where one wanted field of the current block comes from. */
typedef struct {
    SkepChunkReader cached;  /* if it has a chunk */
    SkepChunkWriter *writer; /* kept from block to block */
    const SkepVector *whole; /* the current window, if it was read for the cache */
} Source;

typedef struct Scan Scan;

/* One thread's state. */
typedef struct {
    Scan *scan;
    SkepSieve *sieve;
    SkepArena *block_arena;
    SkepBlockStatistics *statistics; /* by output */
    Source *sources;                 /* by wanted field */
    uint32_t *missing;               /* the wanted fields that are not cached */
    SkepBadValues *block_bad_values; /* by field of the table */
    SkepBadValues *bad_values;       /* by wanted field, over all blocks */

    const SkepTableFile *file;
    SkepInput *input; /* of `file`, if it has been opened */
    SkepChunkKey key;
    SkepReadSpec spec;
    void *reader;
    int64_t n_rows; /* in the block; -1 if only the reader knows */
    uint32_t window;
    bool is_filling;
} Lane;

struct Scan {
    SkepExecution *execution;
    const SkepPlan *node;
    SkepConsumer *out;
    SkepArena *arena;
    SkepColumnCache *cache;
    bool may_stop, has_condition, wants_offsets;
    uint32_t n_wanted;
    uint32_t *wanted;
    uint32_t *source_of_output;
    Lane **lanes; /* by thread; NULL until it needs one */

    GArray *files, *morsels; /* of the current wave */
    GArray *ordinals;        /* of each of those files in the whole scan */
    GPtrArray *unindexed;
};

/* Lanes */

static Lane *lane_for(Scan *scan, uint32_t thread) {
    if (scan->lanes[thread])
        return scan->lanes[thread];
    const SkepPlan *node = scan->node;
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){.scan = scan,
                   .sieve =
                       skep_sieve_new(scan->execution, &node->scan.condition, node->n_outputs, node->outputs),
                   .block_arena = skep_arena_new(),
                   .statistics = g_new0(SkepBlockStatistics, node->n_outputs),
                   .sources = g_new0(Source, scan->n_wanted),
                   .missing = g_new0(uint32_t, scan->n_wanted),
                   .block_bad_values = g_new0(SkepBadValues, node->scan.n_fields),
                   .bad_values = g_new0(SkepBadValues, scan->n_wanted)};
    return scan->lanes[thread] = lane;
}

static void stop_filling(Lane *lane) {
    for (uint32_t i = 0; i < lane->scan->n_wanted; i++)
        g_clear_pointer(&lane->sources[i].writer, skep_chunk_writer_free);
    lane->is_filling = false;
}

static void leave_file(Lane *lane) {
    g_clear_pointer(&lane->input, skep_input_close);
    lane->file = NULL;
}

static void lane_free(Lane *lane) {
    stop_filling(lane);
    skep_sieve_free(lane->sieve);
    skep_arena_free(lane->block_arena);
    g_free(lane->statistics);
    g_free(lane->sources);
    g_free(lane->missing);
    g_free(lane->block_bad_values);
    g_free(lane->bad_values);
    g_free(lane);
}

static void add_bad_values(SkepBadValues *total, const SkepBadValues *more) {
    if (total->count)
        total->count += more->count;
    else if (more->count)
        *total = *more;
}

/* One block */

static bool block_may_pass(Lane *lane, const SkepTableFile *file, uint32_t block) {
    const SkepPlan *node = lane->scan->node;
    if (!lane->scan->has_condition)
        return true;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        lane->statistics[i] = skep_table_file_statistics(file, block, &node->scan, i);
    return skep_sieve_may_pass(lane->sieve, lane->statistics,
                               file->index->block_rows ? file->index->block_rows[block] : -1);
}

static void enter_file(Lane *lane, const SkepTableFile *file) {
    const SkepExecution *execution = lane->scan->execution;
    leave_file(lane);
    lane->file = file;
    lane->key.source = file->digest;
    skep_digest_add_text(&lane->key.source, g_time_zone_get_identifier(execution->environment->time_zone));
    skep_digest_add_number(&lane->key.source, execution->environment->has_extended_booleans);
    skep_digest_add_number(&lane->key.source, execution->task->settings.batch_rows);
}

/* Looks each wanted field up in the cache, and returns how many are not there. */
static uint32_t find_chunks(Lane *lane) {
    const Scan *scan = lane->scan;
    uint32_t n_missing = 0;
    for (uint32_t i = 0; i < scan->n_wanted; i++) {
        lane->key.field = scan->wanted[i];
        const SkepChunk *chunk = scan->cache ? skep_column_cache_find(scan->cache, &lane->key) : NULL;
        lane->sources[i].cached = (SkepChunkReader){.chunk = chunk, .dictionary_arena = lane->block_arena};
        lane->sources[i].whole = NULL;
        if (chunk) {
            lane->n_rows = (int64_t)chunk->n_rows;
            add_bad_values(&lane->bad_values[i], &chunk->bad_values);
        } else {
            lane->missing[n_missing++] = scan->wanted[i];
        }
    }
    return n_missing;
}

static bool should_fill(const Lane *lane, uint32_t n_missing) {
    const Scan *scan = lane->scan;
    if (!scan->cache || scan->may_stop || !lane->file->is_settled || skep_memory_is_tight(scan->execution))
        return false;
    size_t field_bytes = lane->n_rows >= 0 ? (size_t)lane->n_rows * CACHED_BYTES_PER_VALUE
                                           : lane->file->index->block_bytes[lane->key.block] /
                                                 MAX(scan->node->scan.n_fields, 1);
    return skep_column_cache_admits(scan->cache, field_bytes * n_missing);
}

static bool open_block(Lane *lane, const SkepTableFile *file, uint32_t block, GError **error) {
    SkepExecution *execution = lane->scan->execution;
    if (lane->file != file)
        enter_file(lane, file);
    lane->key.block = block;
    lane->n_rows = file->index->block_rows ? file->index->block_rows[block] : -1;
    uint32_t n_missing = find_chunks(lane);
    bool only_counts = lane->scan->wanted[0] == ROW_COUNT_FIELD;
    if (!lane->scan->wants_offsets && (n_missing == 0 || (only_counts && lane->n_rows >= 0)))
        return true;
    const SkepFormat *format = file->partition->layout->format;
    if (lane->scan->wants_offsets && !format->reader_offsets)
        return skep_fail(error, SKEP_ERROR_UNSUPPORTED,
                         "BLOCK__OFFSET__INSIDE__FILE is not supported for %s files", format->name);

    if (!lane->input && !(lane->input = skep_input_open(file->status, error)))
        return false;
    lane->is_filling = n_missing && should_fill(lane, n_missing);
    lane->spec = (SkepReadSpec){.layout = file->partition->layout,
                                .file = file->status,
                                .index = file->index,
                                .input = lane->input,
                                .block = block,
                                .window_rows = execution->task->settings.batch_rows,
                                .n_wanted = only_counts ? 0 : n_missing,
                                .wanted = lane->missing,
                                .bad_values = lane->block_bad_values,
                                .environment = execution->environment,
                                .budget = &execution->budget};
    lane->reader = format->reader_open(&lane->spec, error);
    return lane->reader != NULL;
}

/* Closes the reader. If the whole block was read for the cache, its chunks go there. */
static void close_block(Lane *lane, bool reached_end, SkepArena *scratch) {
    const Scan *scan = lane->scan;
    for (uint32_t i = 0; lane->reader && i < scan->n_wanted; i++) {
        Source *source = &lane->sources[i];
        if (source->cached.chunk)
            continue;
        SkepBadValues bad_values = {0};
        if (scan->wanted[i] != ROW_COUNT_FIELD) {
            bad_values = lane->block_bad_values[scan->wanted[i]];
            lane->block_bad_values[scan->wanted[i]].count = 0;
            add_bad_values(&lane->bad_values[i], &bad_values);
        }
        if (!lane->is_filling)
            continue;
        if (!source->writer) /* the block has no rows */
            source->writer = skep_chunk_writer_new(&scan->execution->budget);
        const SkepChunk *chunk =
            reached_end ? skep_chunk_writer_finish(source->writer, &bad_values, scratch) : NULL;
        lane->key.field = scan->wanted[i];
        if (chunk)
            skep_column_cache_add(scan->cache, &lane->key, chunk);
        else
            stop_filling(lane);
    }
    if (lane->reader)
        lane->spec.layout->format->reader_close(g_steal_pointer(&lane->reader));
    lane->is_filling = false;
    skep_arena_reset(lane->block_arena);
}

static bool advance(Lane *lane, uint32_t *n_rows, GError **error) {
    uint64_t window_rows = lane->scan->execution->task->settings.batch_rows;
    uint64_t start = lane->window * window_rows, n_known = MAX(lane->n_rows, 0);
    uint32_t n_expected = (uint32_t)MIN(window_rows, n_known - MIN(start, n_known));
    *n_rows = n_expected;
    if (!lane->reader)
        return true;
    if (!lane->spec.layout->format->reader_advance(lane->reader, n_rows, error))
        return false;
    if (lane->n_rows >= 0 && *n_rows != n_expected)
        return skep_fail(error, SKEP_ERROR_IO, "The file %s changed while it was being read",
                         lane->file->status->path);
    return true;
}

static const SkepVector *read_field(Lane *lane, uint32_t field, const SkepSelection *selection,
                                    SkepArena *arena, GError **error) {
    return lane->spec.layout->format->reader_read(lane->reader, field, selection, arena, error);
}

/* Reads the current window of each field that is not cached, and appends it to that field's chunk. */
static bool fill_window(Lane *lane, uint32_t n_rows, SkepArena *arena, GError **error) {
    const Scan *scan = lane->scan;
    if (skep_memory_is_tight(scan->execution))
        stop_filling(lane);
    for (uint32_t i = 0; lane->is_filling && i < scan->n_wanted; i++) {
        Source *source = &lane->sources[i];
        if (source->cached.chunk)
            continue;
        source->whole = scan->wanted[i] == ROW_COUNT_FIELD
                            ? skep_vector_nulls(arena, skep_type(SKEP_TYPE_BOOLEAN), n_rows)
                            : read_field(lane, scan->wanted[i], NULL, arena, error);
        if (!source->whole)
            return false;
        if (!source->writer)
            source->writer = skep_chunk_writer_new(&scan->execution->budget);
        if (!skep_chunk_writer_append(source->writer, source->whole, arena))
            stop_filling(lane);
    }
    return true;
}

static const SkepVector *load_column(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                     GError **error) {
    Lane *lane = batch->source;
    const Scan *scan = lane->scan;
    uint32_t field = scan->node->scan.fields[column], n_fields = scan->node->scan.n_fields;
    if (field == SKEP_FIELD_BLOCK_OFFSET)
        return lane->spec.layout->format->reader_offsets(lane->reader, selection, batch->arena);
    if (field >= n_fields)
        return skep_table_file_constant(lane->file, scan->execution->query, scan->node, column,
                                        selection ? selection->n_rows : batch->n_rows, batch->arena);
    Source *source = &lane->sources[scan->source_of_output[column]];
    if (source->cached.chunk)
        return skep_chunk_read(&source->cached, lane->window, selection, batch->arena);
    if (source->whole)
        return skep_vector_take(batch->arena, source->whole, selection);
    return read_field(lane, field, selection, batch->arena, error);
}

static bool push_window(Lane *lane, SkepThread *thread, uint32_t n_rows, GError **error) {
    const Scan *scan = lane->scan;
    SkepBatch *batch = skep_batch_new(thread->scratch, scan->node->n_outputs, n_rows);
    batch->load = load_column;
    batch->source = lane;
    bool was_filling = lane->is_filling;
    if (was_filling && !fill_window(lane, n_rows, thread->scratch, error))
        return false;
    if (scan->has_condition)
        batch = skep_sieve_apply(lane->sieve, thread, batch, error);
    bool ok = batch && skep_emit(scan->execution, scan->node, scan->out, thread, batch, error);
    for (uint32_t i = 0; was_filling && i < scan->n_wanted; i++)
        lane->sources[i].whole = NULL;
    return ok;
}

static bool scan_block(Lane *lane, SkepThread *thread, const SkepTableFile *file, uint32_t block,
                       GError **error) {
    bool ok = open_block(lane, file, block, error), reached_end = false;
    for (lane->window = 0; ok && !skep_consumer_is_satisfied(lane->scan->out); lane->window++) {
        uint32_t n_rows;
        ok = advance(lane, &n_rows, error);
        reached_end = ok && n_rows == 0;
        if (!ok || reached_end)
            break;
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        ok = push_window(lane, thread, n_rows, error);
        skep_arena_release(thread->scratch, mark);
    }
    close_block(lane, reached_end, thread->scratch);
    return ok;
}

static bool run_morsel(void *data, SkepThread *thread, size_t number, GError **error) {
    Scan *scan = data;
    Lane *lane = lane_for(scan, thread->index);
    Morsel morsel = g_array_index(scan->morsels, Morsel, number);
    const SkepTableFile *file = &g_array_index(scan->files, SkepTableFile, morsel.file);
    bool ok =
        !block_may_pass(lane, file, morsel.block) || scan_block(lane, thread, file, morsel.block, error);
    scan->execution->task->n_blocks_done++;
    return ok;
}

/* Waves of files */

/* Tests a partition's keys alone, which spares even the footers of those that a join filter rules out. */
static bool partition_may_pass(Scan *scan, const SkepScanPartition *partition) {
    const SkepScan *plan = &scan->node->scan;
    if (!scan->has_condition || !*partition->name)
        return true;
    Lane *lane = lane_for(scan, 0);
    for (uint32_t i = 0; i < scan->node->n_outputs; i++)
        lane->statistics[i] =
            !skep_scan_is_key(plan, i)
                ? (SkepBlockStatistics){.n_nulls = -1, .n_distinct = -1}
                : skep_key_statistics(&partition->keys[plan->fields[i] - plan->n_fields], 1);
    return skep_sieve_may_pass(lane->sieve, lane->statistics, 1);
}

static bool load_index(void *data, G_GNUC_UNUSED SkepThread *thread, size_t number, GError **error) {
    return skep_table_file_load(((Scan *)data)->unindexed->pdata[number], error);
}

static bool load_indexes(Scan *scan, GError **error) {
    g_ptr_array_set_size(scan->unindexed, 0);
    for (uint32_t i = 0; i < scan->files->len; i++)
        if (!g_array_index(scan->files, SkepTableFile, i).index)
            g_ptr_array_add(scan->unindexed, &g_array_index(scan->files, SkepTableFile, i));
    return skep_run_morsels(scan->execution, scan->node, NULL, scan->unindexed->len, load_index, scan, error);
}

/* A block's task depends only on its place in the plan, so that tasks agree whatever each one skips. */
static void list_morsels(Scan *scan) {
    SkepTask *task = scan->execution->task;
    g_array_set_size(scan->morsels, 0);
    for (Morsel morsel = {0}; morsel.file < scan->files->len; morsel.file++) {
        const SkepFileIndex *index = g_array_index(scan->files, SkepTableFile, morsel.file).index;
        uint32_t ordinal = g_array_index(scan->ordinals, uint32_t, morsel.file);
        for (morsel.block = 0; morsel.block < index->n_blocks; morsel.block++)
            if ((ordinal + morsel.block) % task->n_tasks == task->index)
                g_array_append_val(scan->morsels, morsel);
    }
    task->n_blocks_found += scan->morsels->len;
}

static bool run_wave(Scan *scan, GError **error) {
    bool ok = load_indexes(scan, error);
    if (ok) {
        list_morsels(scan);
        ok = skep_run_morsels(scan->execution, scan->node, scan->out, scan->morsels->len, run_morsel, scan,
                              error);
    }
    for (uint32_t i = 0; i < scan->execution->n_threads; i++)
        if (scan->lanes[i])
            leave_file(scan->lanes[i]);
    g_array_set_size(scan->files, 0);
    g_array_set_size(scan->ordinals, 0);
    return ok;
}

static bool run_waves(Scan *scan, GError **error) {
    const SkepScan *plan = &scan->node->scan;
    SkepLayoutDigester digester = {0};
    uint32_t wave_files = scan->may_stop ? 1 : MAX_WAVE_FILES, first_ordinal = 0;
    for (uint32_t p = 0; p < plan->n_partitions; first_ordinal += plan->partitions[p++].n_files) {
        const SkepScanPartition *partition = &plan->partitions[p];
        if (!partition_may_pass(scan, partition))
            continue;
        for (uint32_t f = 0; f < partition->n_files; f++) {
            if (skep_consumer_is_satisfied(scan->out))
                return true;
            SkepTableFile file = skep_table_file(partition, f, &digester);
            uint32_t ordinal = first_ordinal + f;
            g_array_append_val(scan->files, file);
            g_array_append_val(scan->ordinals, ordinal);
            if (scan->files->len < wave_files)
                continue;
            if (!run_wave(scan, error))
                return false;
            wave_files = MIN(wave_files * WAVE_GROWTH, MAX_WAVE_FILES);
        }
    }
    return run_wave(scan, error);
}

/* The scan */

static void choose_fields(Scan *scan) {
    const SkepPlan *node = scan->node;
    scan->wanted = skep_scan_wanted_fields(scan->arena, node, &scan->n_wanted);
    uint32_t *source_of_field = skep_arena_new0(scan->arena, uint32_t, node->scan.n_fields);
    for (uint32_t i = 0; i < scan->n_wanted; i++)
        source_of_field[scan->wanted[i]] = i;
    scan->source_of_output = skep_arena_new0(scan->arena, uint32_t, node->n_outputs);
    for (uint32_t i = 0; i < node->n_outputs; i++) {
        scan->wants_offsets |= node->scan.fields[i] == SKEP_FIELD_BLOCK_OFFSET;
        if (node->scan.fields[i] < node->scan.n_fields)
            scan->source_of_output[i] = source_of_field[node->scan.fields[i]];
    }
    if (scan->n_wanted == 0)
        skep_arena_append(scan->arena, scan->wanted, scan->n_wanted, ROW_COUNT_FIELD);
}

static void log_bad_values(const Scan *scan) {
    const SkepTask *task = scan->execution->task;
    for (uint32_t i = 0; task->log && i < scan->n_wanted; i++) {
        SkepBadValues total = {0};
        for (uint32_t t = 0; t < scan->execution->n_threads; t++)
            if (scan->lanes[t])
                add_bad_values(&total, &scan->lanes[t]->bad_values[i]);
        if (!total.count)
            continue;
        const SkepField *field = &scan->node->scan.partitions[0].layout->fields[scan->wanted[i]];
        g_autofree char *line = g_strdup_printf("%s.%s: %" G_GUINT64_FORMAT
                                                " %s not be read as %s and became NULL, such as '%.*s'",
                                                scan->node->scan.name, field->name, total.count,
                                                total.count == 1 ? "value could" : "values could",
                                                field->type->name, (int)sizeof total.example, total.example);
        task->log(line, task->log_data);
    }
}

bool skep_run_scan(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(SkepTableFile));
    g_autoptr(GArray) morsels = g_array_new(FALSE, FALSE, sizeof(Morsel));
    g_autoptr(GArray) ordinals = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GPtrArray) unindexed = g_ptr_array_new();
    g_array_set_clear_func(files, (GDestroyNotify)skep_table_file_release);
    Scan scan = {.execution = execution,
                 .node = node,
                 .out = out,
                 .arena = arena,
                 .cache = execution->task->cache,
                 .has_condition = node->scan.condition.n_conjuncts || node->scan.condition.n_probes,
                 .lanes = skep_arena_new0(arena, Lane *, execution->n_threads),
                 .files = files,
                 .morsels = morsels,
                 .ordinals = ordinals,
                 .unindexed = unindexed};
    for (const SkepConsumer *consumer = out; consumer; consumer = consumer->next)
        scan.may_stop |= consumer->may_stop;
    choose_fields(&scan);

    bool ok = run_waves(&scan, error);
    if (scan.cache)
        skep_column_cache_flush(scan.cache);
    log_bad_values(&scan);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        if (scan.lanes[i])
            lane_free(scan.lanes[i]);
    return ok;
}
