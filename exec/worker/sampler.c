/* Every row has a priority, a hash of its place, and the sample is the rows with the lowest in the chosen
 * blocks. That makes it uniform, and the same whichever fields are read. One pass is enough even where rows
 * cannot be counted first: a block keeps the rows below a threshold that falls as it turns out to be longer.
 */
#include "exec/worker/sampler.h"

#include "common/batch_file.h"
#include "common/builder.h"
#include "exec/cache/table_file.h"
#include "exec/operators/threads.h"
#include "exec/plan/json.h"
#include "storage/table/acid.h"

#include <xxhash.h>

#define SAMPLED_BLOCKS 16
/* Of small blocks more are read, up to these. */
#define MAX_SAMPLED_BLOCKS 256
#define SMALL_SAMPLE_BYTES ((double)(4 << 20))
/* How many times its share of the sample a block keeps, until the shares are known. */
#define SURPLUS 1.5

typedef struct {
    uint32_t priority, row;
} Candidate;

typedef struct {
    const SkepTableFile *file;
    uint32_t number;
    double weight, quota; /* its size, and the rows that it should keep */
    uint64_t n_rows;
    GArray *priorities;    /* of the rows kept */
    SkepBuilder **columns; /* the same rows */
} Block;

typedef struct Sampler Sampler;
typedef bool (*Job)(Sampler *sampler, void *item, GError **error);

struct Sampler {
    SkepTask *task;
    const SkepPlan *node;
    SkepArena *arena;
    SkepBudget budget;
    uint32_t n_wanted;
    uint32_t *wanted;
    GArray *files, *blocks;
    uint64_t n_blocks, n_bytes, n_counted_rows, n_uncounted_bytes, n_deleted_rows;

    Job job;
    GArray *items;
    atomic_size_t n_taken;
    _Atomic(GError *) error;
};

static bool check_cancelled(const Sampler *sampler, GError **error) {
    return !sampler->task->cancelled || skep_fail(error, SKEP_ERROR_CANCELLED, "The query was cancelled");
}

static void run_jobs(void *data, G_GNUC_UNUSED uint32_t thread) {
    Sampler *sampler = data;
    GArray *items = sampler->items;
    for (size_t i; !sampler->error && (i = sampler->n_taken++) < items->len;) {
        GError *error = NULL, *none = NULL;
        bool ok = check_cancelled(sampler, &error) &&
                  sampler->job(sampler, items->data + i * g_array_get_element_size(items), &error);
        if (!ok && !atomic_compare_exchange_strong(&sampler->error, &none, error))
            g_error_free(error);
    }
}

static bool for_each_in_parallel(Sampler *sampler, GArray *items, Job job, GError **error) {
    sampler->job = job;
    sampler->items = items;
    sampler->n_taken = 0;
    skep_threads_run(MAX(MIN(sampler->task->settings.n_threads, items->len), 1), run_jobs, sampler);
    if (!sampler->error)
        return true;
    g_propagate_error(error, sampler->error);
    return false;
}

/* Footers */

static bool load_index(G_GNUC_UNUSED Sampler *sampler, void *file, GError **error) {
    return skep_table_file_load(file, error);
}

/* Each delete event takes a row off the count. The sample keeps such rows, which are much like the others. */
static bool count_deletes(Sampler *sampler, const SkepScanPartition *partition, SkepLayoutDigester *digester,
                          GError **error) {
    SkepScanPartition deletes = {.layout = partition->layout, .files = partition->acid->deletes.files};
    bool ok = true;
    for (uint32_t f = 0; ok && f < partition->acid->deletes.n_files; f++) {
        SkepTableFile file = skep_table_file(&deletes, f, digester);
        ok = skep_table_file_load(&file, error);
        for (uint32_t b = 0; ok && b < file.index->n_blocks; b++)
            sampler->n_deleted_rows += file.index->block_rows[b];
        skep_table_file_release(&file);
    }
    return ok;
}

static bool load_files(Sampler *sampler, GError **error) {
    const SkepScan *scan = &sampler->node->scan;
    SkepLayoutDigester digester = {0};
    for (uint32_t p = 0; p < scan->n_partitions; p++) {
        if (scan->partitions[p].acid && !count_deletes(sampler, &scan->partitions[p], &digester, error))
            return false;
        for (uint32_t f = 0; f < scan->partitions[p].n_files; f++) {
            SkepTableFile file = skep_table_file(&scan->partitions[p], f, &digester);
            g_array_append_val(sampler->files, file);
        }
    }
    if (!for_each_in_parallel(sampler, sampler->files, load_index, error))
        return false;
    for (uint32_t f = 0; f < sampler->files->len; f++) {
        const SkepFileIndex *index = g_array_index(sampler->files, SkepTableFile, f).index;
        sampler->n_blocks += index->n_blocks;
        for (uint32_t b = 0; b < index->n_blocks; b++) {
            sampler->n_bytes += index->block_bytes[b];
            if (index->block_rows)
                sampler->n_counted_rows += index->block_rows[b];
            else
                sampler->n_uncounted_bytes += index->block_bytes[b];
        }
    }
    return true;
}

static json_t *summarize_output(const Sampler *sampler, uint32_t output) {
    const SkepScan *scan = &sampler->node->scan;
    const SkepType *type = skep_plan_output_type(sampler->task->query, sampler->node, output);
    SkepBlockStatistics all = {.n_distinct = -1};
    bool range_is_known = true;
    for (uint32_t f = 0; f < sampler->files->len; f++) {
        const SkepTableFile *file = &g_array_index(sampler->files, SkepTableFile, f);
        for (uint32_t b = 0; b < file->index->n_blocks; b++) {
            SkepBlockStatistics one = skep_table_file_statistics(file, b, scan, output);
            all.n_nulls = all.n_nulls < 0 || one.n_nulls < 0 ? -1 : all.n_nulls + one.n_nulls;
            all.n_distinct = MAX(all.n_distinct, one.n_distinct);
            if (!one.has_range) {
                range_is_known &= skep_scan_is_key(scan, output) ||
                                  (file->index->block_rows && one.n_nulls == file->index->block_rows[b]);
                continue;
            }
            if (!all.has_range || skep_value_compare(type, &one.min, &all.min) < 0)
                all.min = one.min;
            if (!all.has_range || skep_value_compare(type, &one.max, &all.max) > 0)
                all.max = one.max;
            all.has_range = true;
        }
    }
    json_t *json = json_pack("[II]", (json_int_t)all.n_nulls, (json_int_t)all.n_distinct);
    if (all.has_range && range_is_known) {
        json_array_append_new(json, skep_json_value(type, &all.min));
        json_array_append_new(json, skep_json_value(type, &all.max));
    }
    return json;
}

/* Rows */

static void choose_blocks(Sampler *sampler) {
    double n_small = SMALL_SAMPLE_BYTES * (double)sampler->n_blocks / (double)MAX(sampler->n_bytes, 1);
    uint64_t n_chosen = MIN((uint64_t)CLAMP(n_small, SAMPLED_BLOCKS, MAX_SAMPLED_BLOCKS), sampler->n_blocks);
    uint64_t n_passed = 0;
    double total_weight = 0;
    const SkepTableFile *file = (const SkepTableFile *)sampler->files->data;
    for (uint64_t i = 0; i < n_chosen; i++) {
        uint64_t ordinal = (2 * i + 1) * sampler->n_blocks / (2 * n_chosen);
        for (; ordinal >= n_passed + file->index->n_blocks; file++)
            n_passed += file->index->n_blocks;
        Block block = {.file = file, .number = (uint32_t)(ordinal - n_passed)};
        block.weight = sampler->n_uncounted_bytes || !file->index->block_rows
                           ? (double)file->index->block_bytes[block.number]
                           : (double)file->index->block_rows[block.number];
        total_weight += block.weight;
        g_array_append_val(sampler->blocks, block);
    }
    for (uint32_t i = 0; i < sampler->blocks->len; i++) {
        Block *block = &g_array_index(sampler->blocks, Block, i);
        block->quota = SURPLUS * SKEP_BATCH_ROWS * block->weight / MAX(total_weight, 1);
        block->priorities = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        block->columns = skep_arena_new0(sampler->arena, SkepBuilder *, sampler->node->n_outputs);
        for (uint32_t c = 0; c < sampler->node->n_outputs; c++)
            block->columns[c] = skep_builder_new(
                skep_plan_output_type(sampler->task->query, sampler->node, c), &sampler->budget);
    }
}

static SkepSelection pick_rows(const Sampler *sampler, Block *block, uint32_t n_rows, SkepArena *arena) {
    const int64_t *block_rows = block->file->index->block_rows;
    double n_known = block_rows ? (double)block_rows[block->number] : (double)(block->n_rows + n_rows);
    double threshold = block->quota / n_known * UINT32_MAX;
    uint64_t *mask = skep_bits_new(arena, n_rows, false);
    uint64_t seed = block - (Block *)sampler->blocks->data;
    for (uint32_t row = 0; row < n_rows; row++, block->n_rows++) {
        uint32_t priority = (uint32_t)XXH3_64bits_withSeed(&block->n_rows, sizeof block->n_rows, seed);
        if (priority <= threshold) {
            skep_bit_set(mask, row);
            g_array_append_val(block->priorities, priority);
        }
    }
    return skep_selection_from_mask(arena, mask, n_rows);
}

static bool keep_rows(const Sampler *sampler, Block *block, void *reader, const SkepSelection *selection,
                      SkepArena *arena, GError **error) {
    const SkepScan *scan = &sampler->node->scan;
    const SkepScanPartition *partition = block->file->partition;
    for (uint32_t c = 0; selection->n_rows && c < sampler->node->n_outputs; c++) {
        const SkepVector *values =
            scan->fields[c] < scan->n_fields
                ? partition->layout->format->reader_read(reader, scan->fields[c], selection, arena, error)
                : skep_table_file_constant(block->file, sampler->task->query, sampler->node, c,
                                           selection->n_rows, arena);
        if (!values || !skep_builder_append(block->columns[c], values, arena, error))
            return false;
    }
    return true;
}

static bool read_block(Sampler *sampler, void *item, GError **error) {
    Block *block = item;
    const SkepLayout *layout = block->file->partition->layout;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepBadValues *bad_values = skep_arena_new0(arena, SkepBadValues, layout->n_fields);
    SkepArenaMark mark = skep_arena_mark(arena);
    g_autoptr(SkepInput) input = skep_input_open(block->file->status, error);
    SkepReadSpec spec = {.layout = layout,
                         .file = block->file->status,
                         .index = block->file->index,
                         .input = input,
                         .block = block->number,
                         .window_rows = SKEP_BATCH_ROWS,
                         .n_wanted = sampler->n_wanted,
                         .wanted = sampler->wanted,
                         .bad_values = bad_values,
                         .environment = sampler->task->environment,
                         .budget = &sampler->budget};
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(SkepByteRange));
    if (input && layout->format->block_ranges) {
        layout->format->block_ranges(&spec, ranges);
        skep_input_expect(input, ranges->len, (SkepByteRange *)ranges->data, spec.budget);
    }
    void *reader = input ? layout->format->reader_open(&spec, error) : NULL;
    if (!reader)
        return false;
    bool ok = true;
    for (uint32_t n_rows = 1; ok && n_rows; skep_arena_release(arena, mark)) {
        ok = check_cancelled(sampler, error) && layout->format->reader_advance(reader, &n_rows, error);
        if (ok && n_rows) {
            SkepSelection selection = pick_rows(sampler, block, n_rows, arena);
            ok = keep_rows(sampler, block, reader, &selection, arena, error);
        }
    }
    layout->format->reader_close(reader);
    return ok;
}

static int by_priority(gconstpointer a, gconstpointer b) {
    uint32_t x = ((const Candidate *)a)->priority, y = ((const Candidate *)b)->priority;
    return (x > y) - (x < y);
}

/* Among the kept rows of all blocks, laid end to end, those with the lowest priorities. */
static SkepSelection choose_rows(const Sampler *sampler) {
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (uint32_t b = 0; b < sampler->blocks->len; b++) {
        const GArray *priorities = g_array_index(sampler->blocks, Block, b).priorities;
        for (uint32_t i = 0; i < priorities->len; i++) {
            Candidate candidate = {g_array_index(priorities, uint32_t, i), candidates->len};
            g_array_append_val(candidates, candidate);
        }
    }
    g_array_sort(candidates, by_priority);
    uint64_t *mask = skep_bits_new(sampler->arena, candidates->len, false);
    for (uint32_t i = 0; i < MIN(candidates->len, SKEP_BATCH_ROWS); i++)
        skep_bit_set(mask, g_array_index(candidates, Candidate, i).row);
    return skep_selection_from_mask(sampler->arena, mask, candidates->len);
}

static bool write_rows(Sampler *sampler, GError **error) {
    g_autoptr(SkepBatchFile) file = skep_batch_file_create(sampler->task->output_paths[0], error);
    SkepSelection selection = choose_rows(sampler);
    if (!file || !selection.n_rows)
        return file != NULL;
    g_autoptr(GPtrArray) builders = g_ptr_array_new_with_free_func((GDestroyNotify)skep_builder_free);
    SkepBatch *batch = skep_batch_new(sampler->arena, sampler->node->n_outputs, selection.n_rows);
    for (uint32_t c = 0; c < batch->n_columns; c++) {
        SkepBuilder *all =
            skep_builder_new(skep_plan_output_type(sampler->task->query, sampler->node, c), &sampler->budget);
        g_ptr_array_add(builders, all);
        for (uint32_t b = 0; b < sampler->blocks->len; b++) {
            Block *block = &g_array_index(sampler->blocks, Block, b);
            if (block->priorities->len &&
                !skep_builder_append(all, skep_builder_vector(block->columns[c]), sampler->arena, error))
                return false;
            g_clear_pointer(&block->columns[c], skep_builder_free);
        }
        batch->columns[c] = skep_vector_take(sampler->arena, skep_builder_vector(all), &selection);
    }
    return skep_batch_file_append(file, batch, 0, error);
}

/* Rows that no index counts are estimated from the bytes per row of the blocks that were read. */
static json_t *summarize(const Sampler *sampler) {
    double n_rows_read = 0, n_bytes_read = 0;
    for (uint32_t b = 0; b < sampler->blocks->len; b++) {
        const Block *block = &g_array_index(sampler->blocks, Block, b);
        if (!block->file->index->block_rows) {
            n_rows_read += (double)block->n_rows;
            n_bytes_read += (double)block->file->index->block_bytes[block->number];
        }
    }
    double n_uncounted_bytes = (double)sampler->n_uncounted_bytes;
    double n_estimated = n_bytes_read ? n_rows_read * (n_uncounted_bytes / n_bytes_read)
                                      : (double)sampler->n_counted_rows * n_uncounted_bytes /
                                            MAX((double)sampler->n_bytes - n_uncounted_bytes, 1);
    json_t *fields = json_array();
    for (uint32_t c = 0; c < sampler->node->n_outputs; c++)
        json_array_append_new(fields, summarize_output(sampler, c));
    return json_pack(
        "{sI si sI so}", "rows",
        (json_int_t)(sampler->n_counted_rows - MIN(sampler->n_deleted_rows, sampler->n_counted_rows)) +
            (json_int_t)n_estimated,
        "exact", n_bytes_read == n_uncounted_bytes, "bytes", (json_int_t)sampler->n_bytes, "fields", fields);
}

json_t *skep_sampler_run(SkepTask *task, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(SkepTableFile));
    g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    g_array_set_clear_func(files, (GDestroyNotify)skep_table_file_release);
    Sampler sampler = {.task = task,
                       .node = task->root,
                       .arena = arena,
                       .budget.limit_bytes = task->settings.memory_limit_bytes,
                       .files = files,
                       .blocks = blocks};
    sampler.wanted = skep_scan_wanted_fields(arena, task->root, &sampler.n_wanted);
    if (!load_files(&sampler, error))
        return NULL;
    choose_blocks(&sampler);
    bool ok = for_each_in_parallel(&sampler, blocks, read_block, error) && write_rows(&sampler, error);
    for (uint32_t b = 0; b < blocks->len; b++) {
        Block *block = &g_array_index(blocks, Block, b);
        g_array_unref(block->priorities);
        for (uint32_t c = 0; c < task->root->n_outputs; c++)
            g_clear_pointer(&block->columns[c], skep_builder_free);
    }
    return ok ? summarize(&sampler) : NULL;
}
