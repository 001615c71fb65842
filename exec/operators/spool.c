/* Each thread packs encoded batches into its own blocks, and when memory is tight writes its full ones out.
 */
#include "exec/operators/spool.h"

#include "common/batch_file.h"
#include "common/codec.h"
#include "common/hash.h"

enum { SMALLEST_BLOCK_BYTES = 8 << 10, LARGEST_BLOCK_BYTES = 512 << 10 };

typedef struct Block {
    struct Block *next, *next_resident;
    SkepBuffer memory;      /* empty once it is on disk */
    SkepBatchRecord record; /* its size and rows, and its place on disk */
    uint32_t partition;
} Block;

typedef struct {
    _Alignas(64) Block *first, *last; /* in the order they were begun */
    Block *resident;                  /* the closed ones that are still in memory */
    Block **open;                     /* by partition */
} Writer;

typedef struct {
    Block **blocks;
    SkepSpoolSize size;
} Partition;

struct SkepSpool {
    SkepExecution *execution;
    const SkepPlan *node;
    uint32_t n_partitions;
    size_t block_bytes;
    Writer *writers;
    Partition *partitions;
    GMutex file_lock;
    SkepBatchFile *file;
};

SkepSpool *skep_spool_new(SkepExecution *execution, const SkepPlan *node, uint32_t n_partitions) {
    return skep_spool_new_among(execution, node, n_partitions, 1);
}

SkepSpool *skep_spool_new_among(SkepExecution *execution, const SkepPlan *node, uint32_t n_partitions,
                                uint32_t n_spools) {
    SkepSpool *spool = g_new0(SkepSpool, 1);
    /* Open blocks cannot spill, so together they get a small part of the budget. */
    size_t affordable = execution->budget.limit_bytes / 16 / execution->n_threads / n_partitions / n_spools;
    *spool = (SkepSpool){.execution = execution,
                         .node = node,
                         .n_partitions = n_partitions,
                         .block_bytes =
                             execution->task->settings.force_spill ? 0 : MIN(affordable, LARGEST_BLOCK_BYTES),
                         .writers = g_aligned_alloc0(execution->n_threads, sizeof(Writer), _Alignof(Writer)),
                         .partitions = g_new0(Partition, n_partitions)};
    g_mutex_init(&spool->file_lock);
    return spool;
}

void skep_spool_free(SkepSpool *spool) {
    if (!spool)
        return;
    for (uint32_t t = 0; t < spool->execution->n_threads; t++) {
        for (Block *block = spool->writers[t].first, *next; block; block = next) {
            next = block->next;
            skep_buffer_clear(&block->memory);
            g_free(block);
        }
        g_free(spool->writers[t].open);
    }
    for (uint32_t p = 0; p < spool->n_partitions; p++)
        g_free(spool->partitions[p].blocks);
    skep_batch_file_close(spool->file);
    g_mutex_clear(&spool->file_lock);
    g_free(spool->partitions);
    g_aligned_free(spool->writers);
    g_free(spool);
}

static bool spill_block(SkepSpool *spool, Block *block, GError **error) {
    SkepTask *task = spool->execution->task;
    g_mutex_lock(&spool->file_lock);
    if (!spool->file)
        spool->file = skep_batch_file_create_unnamed(task->settings.scratch_folder, error);
    SkepBatchFile *file = spool->file;
    g_mutex_unlock(&spool->file_lock);
    if (!file || !skep_batch_file_write_bytes(file, block->memory.data, &block->record, error))
        return false;
    task->profile[spool->node->id].spilled_bytes += block->record.n_bytes;
    skep_buffer_clear(&block->memory);
    return true;
}

/* Closes a full block. If memory is tight it goes to disk, with those closed before it. */
static bool close_block(SkepSpool *spool, Writer *writer, Block *full, GError **error) {
    writer->open[full->partition] = NULL;
    full->next_resident = writer->resident;
    writer->resident = full;
    if (!skep_memory_is_tight(spool->execution))
        return true;
    for (; writer->resident; writer->resident = writer->resident->next_resident)
        if (!spill_block(spool, writer->resident, error))
            return false;
    return true;
}

static Block *block_with_room(SkepSpool *spool, Writer *writer, uint32_t partition, size_t n_bytes,
                              GError **error) {
    if (!writer->open)
        writer->open = g_new0(Block *, spool->n_partitions);
    Block *block = writer->open[partition];
    if (block && spool->block_bytes && block->record.n_bytes + n_bytes <= block->memory.capacity)
        return block;
    size_t wanted = block ? block->memory.capacity * 2 : SMALLEST_BLOCK_BYTES;
    if (block && !close_block(spool, writer, block, error))
        return NULL;
    block = g_new0(Block, 1);
    block->partition = partition;
    *(writer->last ? &writer->last->next : &writer->first) = block;
    writer->last = writer->open[partition] = block;
    /* A whole number of batches like this one wastes least. */
    wanted = MAX(MIN(wanted, spool->block_bytes) / n_bytes, 1) * n_bytes;
    return skep_buffer_reserve(&block->memory, &spool->execution->budget, wanted, error) ? block : NULL;
}

bool skep_spool_append(SkepSpool *spool, SkepThread *thread, uint32_t partition, SkepBatch *batch,
                       GError **error) {
    if (batch->n_rows == 0)
        return true;
    SkepArenaMark mark = skep_arena_mark(thread->scratch);
    const SkepBatch *prepared = skep_codec_prepare_batch(batch, error);
    Block *block = prepared ? block_with_room(spool, &spool->writers[thread->index], partition,
                                              skep_codec_batch_size(prepared), error)
                            : NULL;
    if (!block)
        return false;
    block->record.n_bytes +=
        skep_codec_write_batch(prepared, (char *)block->memory.data + block->record.n_bytes);
    block->record.n_rows += batch->n_rows;
    skep_arena_release(thread->scratch, mark);
    /* Input that comes a partition at a time would otherwise leave a large open block in each. */
    return block->record.n_bytes <= spool->block_bytes ||
           close_block(spool, &spool->writers[thread->index], block, error);
}

uint32_t *skep_partition_rows(SkepArena *arena, uint32_t n_keys, const SkepVector *const *keys,
                              uint32_t n_rows, uint64_t seed, uint32_t n_partitions) {
    uint32_t *partitions = skep_arena_array(arena, uint32_t, n_rows);
    SkepArenaMark mark = skep_arena_mark(arena);
    const uint64_t *hashes = skep_hash_rows(arena, n_keys, keys, n_rows, seed);
    for (uint32_t i = 0; i < n_rows; i++)
        partitions[i] = skep_hash_to_range(hashes[i], n_partitions);
    skep_arena_release(arena, mark);
    return partitions;
}

bool skep_split_batch(SkepThread *thread, SkepBatch *batch, const uint32_t *partitions, uint32_t n_partitions,
                      bool (*visit)(void *data, SkepThread *thread, uint32_t partition, SkepBatch *rows,
                                    GError **error),
                      void *data, GError **error) {
    if (!skep_batch_load_all(batch, error))
        return false;
    uint32_t *ends = skep_arena_new0(thread->scratch, uint32_t, n_partitions + 1);
    uint32_t *rows = skep_arena_array(thread->scratch, uint32_t, batch->n_rows);
    for (uint32_t i = 0; i < batch->n_rows; i++)
        ends[partitions[i] + 1]++;
    for (uint32_t p = 0; p < n_partitions; p++)
        ends[p + 1] += ends[p];
    for (uint32_t i = 0; i < batch->n_rows; i++)
        rows[ends[partitions[i]]++] = i;
    for (uint32_t p = 0, start = 0; p < n_partitions; start = ends[p++]) {
        if (ends[p] == start)
            continue;
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepSelection chosen = {.rows = rows + start, .n_rows = ends[p] - start};
        if (!visit(data, thread, p,
                   chosen.n_rows == batch->n_rows ? batch : skep_batch_select(batch, &chosen), error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    return true;
}

static bool append_rows(void *spool, SkepThread *thread, uint32_t partition, SkepBatch *rows,
                        GError **error) {
    return skep_spool_append(spool, thread, partition, rows, error);
}

bool skep_spool_scatter(SkepSpool *spool, SkepThread *thread, const uint32_t *partitions, SkepBatch *batch,
                        GError **error) {
    return skep_split_batch(thread, batch, partitions, spool->n_partitions, append_rows, spool, error);
}

typedef struct {
    SkepConsumer consumer;
    SkepSpool *spool;
} Collector;

static bool collect(SkepConsumer *self, SkepThread *thread, SkepBatch *batch, GError **error) {
    return skep_spool_append(((Collector *)self)->spool, thread, 0, batch, error);
}

SkepSpool *skep_spool_collect(SkepExecution *execution, const SkepPlan *node, const SkepPlan *input,
                              GError **error) {
    g_autoptr(SkepSpool) spool = skep_spool_new(execution, node, 1);
    Collector collector = {{.push = collect, .node = node}, spool};
    if (!skep_run(execution, input, &collector.consumer, error))
        return NULL;
    skep_spool_finish(spool);
    return g_steal_pointer(&spool);
}

void skep_spool_finish(SkepSpool *spool) {
    for (uint32_t t = 0; t < spool->execution->n_threads; t++) {
        for (Block *block = spool->writers[t].first; block; block = block->next) {
            Partition *partition = &spool->partitions[block->partition];
            size_t n = partition->size.n_blocks++;
            if ((n & (n - 1)) == 0)
                partition->blocks = g_renew(Block *, partition->blocks, MAX(2 * n, 1));
            partition->blocks[n] = block;
            partition->size.n_rows += block->record.n_rows;
            partition->size.n_bytes += block->record.n_bytes;
        }
    }
}

uint32_t skep_spool_n_partitions(const SkepSpool *spool) {
    return spool->n_partitions;
}

SkepSpoolSize skep_spool_size(const SkepSpool *spool, uint32_t partition) {
    return spool->partitions[partition].size;
}

uint64_t skep_spool_loaded_bytes(const SkepSpool *spool, uint32_t partition, uint32_t n_columns,
                                 const SkepType *const *types, size_t row_bytes) {
    /* Numbers in a short batch may be narrower than in the whole, and a dictionary hides the size of its
     * strings. */
    for (uint32_t i = 0; i < n_columns; i++)
        row_bytes += types[i]->phys == SKEP_PHYS_STRING ? 2 * sizeof(SkepString) : 2;
    SkepSpoolSize size = skep_spool_size(spool, partition);
    return size.n_bytes + size.n_rows * row_bytes;
}

static bool read_block(const SkepSpool *spool, const Block *block, SkepThread *thread, SkepBatchVisitor visit,
                       void *data, GError **error) {
    g_auto(SkepBuffer) loaded = {0};
    const char *bytes = block->memory.data;
    if (!bytes) {
        if (!skep_buffer_reserve(&loaded, &spool->execution->budget, block->record.n_bytes, error) ||
            !skep_batch_file_read_bytes(spool->file, &block->record, loaded.data, error))
            return false;
        bytes = loaded.data;
    }
    for (size_t at = 0; at < block->record.n_bytes; at += skep_codec_encoded_size(bytes + at)) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        if (!visit(data, thread, skep_codec_read_batch(thread->scratch, bytes + at), error))
            return false;
        skep_arena_release(thread->scratch, mark);
    }
    return skep_check_cancelled(spool->execution, error);
}

typedef struct {
    uint64_t at, first, end;
    SkepBatchVisitor visit;
    void *data;
} Stretch;

static bool visit_stretch(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Stretch *stretch = data;
    uint64_t start = stretch->at, from = MAX(start, stretch->first);
    stretch->at += batch->n_rows;
    uint64_t to = MIN(stretch->at, stretch->end);
    if (from >= to)
        return true;
    return stretch->visit(
        stretch->data, thread,
        to - from == batch->n_rows ? batch : skep_batch_slice(batch, from - start, to - from), error);
}

bool skep_spool_read_rows(const SkepSpool *spool, uint32_t partition, uint64_t first, uint64_t n_rows,
                          SkepThread *thread, SkepBatchVisitor visit, void *data, GError **error) {
    const Partition *from = &spool->partitions[partition];
    Stretch stretch = {0, first, first + n_rows, visit, data};
    for (size_t i = 0; i < from->size.n_blocks && stretch.at < stretch.end; i++) {
        if (stretch.at + from->blocks[i]->record.n_rows <= first)
            stretch.at += from->blocks[i]->record.n_rows;
        else if (!read_block(spool, from->blocks[i], thread, visit_stretch, &stretch, error))
            return false;
    }
    return true;
}

bool skep_spool_read(const SkepSpool *spool, uint32_t partition, SkepThread *thread, SkepBatchVisitor visit,
                     void *data, GError **error) {
    return skep_spool_read_rows(spool, partition, 0, skep_spool_size(spool, partition).n_rows, thread, visit,
                                data, error);
}

typedef struct {
    const SkepSpool *spool;
    uint32_t partition;
    SkepBatchVisitor visit;
    void *data;
    bool frees;
} Reading;

static bool read_morsel(void *data, SkepThread *thread, size_t morsel, GError **error) {
    const Reading *reading = data;
    Block *block = reading->spool->partitions[reading->partition].blocks[morsel];
    bool ok = read_block(reading->spool, block, thread, reading->visit, reading->data, error);
    if (reading->frees)
        skep_buffer_clear(&block->memory);
    return ok;
}

static bool read_on_all_threads(Reading reading, const SkepConsumer *out, GError **error) {
    const SkepSpool *spool = reading.spool;
    return skep_run_morsels(spool->execution, spool->node, out,
                            skep_spool_size(spool, reading.partition).n_blocks, read_morsel, &reading, error);
}

bool skep_spool_run(const SkepSpool *spool, uint32_t partition, const SkepConsumer *out,
                    SkepBatchVisitor visit, void *data, GError **error) {
    return read_on_all_threads((Reading){spool, partition, visit, data, false}, out, error);
}

bool skep_spool_drain(SkepSpool *spool, uint32_t partition, const SkepConsumer *out, SkepBatchVisitor visit,
                      void *data, GError **error) {
    return read_on_all_threads((Reading){spool, partition, visit, data, true}, out, error);
}

typedef struct {
    uint32_t first, n_columns;
    SkepBuilder *const *builders;
} Loading;

static bool load_batch(void *data, SkepThread *thread G_GNUC_UNUSED, SkepBatch *batch, GError **error) {
    const Loading *loading = data;
    return skep_builders_append(loading->builders, loading->first, loading->n_columns, batch, error);
}

bool skep_spool_load(const SkepSpool *spool, uint32_t partition, SkepThread *thread, uint32_t first,
                     uint32_t n_columns, SkepBuilder *const *builders, GError **error) {
    for (uint32_t i = 0; i < n_columns; i++)
        skep_builder_expect(builders[i], skep_spool_size(spool, partition).n_rows);
    return skep_spool_read(spool, partition, thread, load_batch, &(Loading){first, n_columns, builders},
                           error);
}

void skep_spool_discard(SkepSpool *spool, uint32_t partition) {
    Partition *from = &spool->partitions[partition];
    for (size_t i = 0; i < from->size.n_blocks; i++)
        skep_buffer_clear(&from->blocks[i]->memory);
}
