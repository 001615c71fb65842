/* Writes rows into a staging folder, in a subfolder for each dynamic partition, and gives a row for each
 * file.
 *
 * The first few partitions are written as their rows come. Each starts with one file that all threads share,
 * so small writes make few files, and once it is large each thread gets its own. The rows of any further
 * partitions are set aside in buckets and written afterwards, a bucket at a time; so a thousand partitions
 * need neither a thousand open files nor tiny row groups. Sorted rows, and those of small tables, keep their
 * order. */
#include "exec/operators/file_sink.h"

#include "common/key_table.h"
#include "common/value_text.h"
#include "exec/cache/table_file.h"
#include "exec/operators/spool.h"
#include "storage/metastore/partition_name.h"

#define SHARED_FILE_ROWS ((uint64_t)256 * 1024)
#define ORDERED_INPUT_BYTES ((uint64_t)8 << 20)
#define N_DIRECT_PARTITIONS 8
#define N_BUCKETS 64
/* A bucket is read this much at a time, so that each of its partitions gets long runs of rows. */
#define MAX_RUN_BYTES ((size_t)16 << 20)
/* Memory may be short for other reasons, and that must not make row groups tiny. */
#define MIN_FLUSHED_ROWS ((uint64_t)SKEP_BATCH_ROWS)

enum { OUTPUT_PATH, OUTPUT_ROWS, OUTPUT_BYTES, N_OUTPUTS };

typedef struct {
    GMutex lock; /* guards all but the paths */
    char *path;  /* relative to the staging folder */
    char *full_path;
    SkepWriteSpec spec;
    void *writer;
    uint64_t n_rows, n_buffered_rows, n_bytes;
} File;

typedef struct {
    char *name;
    uint32_t number; /* in the order they were met */
    atomic_uint_fast64_t n_rows;
    File *files[]; /* by thread; the first is made with the partition, and is the shared one */
} Partition;

/* One thread's memory of the keys that it has met. */
typedef struct {
    SkepKeyTable *keys;
    GArray *numbers; /* of the partition of each */
} Router;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepFileSink *plan;
    uint32_t attempt;   /* random, so that a task that is run again uses new names */
    Router *routers;    /* by thread */
    SkepSpool *buckets; /* a row there has the table's fields, and then its partition's place in the bucket */
    atomic_uint_fast64_t n_buffered_rows;
    Partition *direct[N_DIRECT_PARTITIONS];

    GMutex lock; /* guards the rest */
    GHashTable *by_name;
    GPtrArray *partitions, *files;
} Sink;

/* Files */

static File *add_file(Sink *sink, const char *partition, uint32_t thread) {
    File *file = g_new0(File, 1);
    file->path =
        g_strdup_printf("%s%s%s%03u_%03u_%08x", partition, *partition ? "/" : "", sink->plan->write_id,
                        sink->execution->task->index, thread, sink->attempt);
    file->full_path = g_build_filename(sink->plan->folder, file->path, NULL);
    file->spec = (SkepWriteSpec){.layout = sink->plan->layout,
                                 .path = file->full_path,
                                 .environment = sink->execution->environment,
                                 .budget = &sink->execution->budget};
    g_ptr_array_add(sink->files, file);
    return file;
}

static void close_file(File *file) {
    if (file->writer)
        file->spec.layout->format->writer_close(g_steal_pointer(&file->writer));
    g_clear_pointer(&file->spec.output, skep_output_free);
}

static void file_free(void *data) {
    File *file = data;
    close_file(file);
    g_free(file->path);
    g_free(file->full_path);
    g_free(file);
}

static bool append_locked(Sink *sink, File *file, SkepBatch *batch, GError **error) {
    const SkepFormat *format = file->spec.layout->format;
    if (!file->spec.output && (file->spec.output = skep_output_create(file->full_path, error)))
        file->writer = format->writer_open(&file->spec, error);
    else if (file->spec.output && !file->writer) /* another thread failed here, and has the reason */
        return true;
    if (!file->writer)
        return false;
    file->n_rows += batch->n_rows;
    file->n_buffered_rows += batch->n_rows;
    sink->n_buffered_rows += batch->n_rows;
    if (format->writer_append(file->writer, batch, error))
        return true;
    format->writer_close(g_steal_pointer(&file->writer));
    return false;
}

static bool flush_file(Sink *sink, File *file, uint64_t min_rows, GError **error) {
    bool ok = true;
    g_mutex_lock(&file->lock);
    if (file->writer && file->n_buffered_rows >= min_rows) {
        sink->n_buffered_rows -= file->n_buffered_rows;
        file->n_buffered_rows = 0;
        ok = file->spec.layout->format->writer_flush(file->writer, error);
        if (!ok)
            file->spec.layout->format->writer_close(g_steal_pointer(&file->writer));
    }
    g_mutex_unlock(&file->lock);
    return ok;
}

/* Operators that spill stop at half of the budget, so writers may use the next quarter. Past that, the files
 * with at least their share of the buffered rows are flushed. */
static bool give_memory_back(Sink *sink, GError **error) {
    const SkepExecution *execution = sink->execution;
    uint64_t n_buffered = sink->n_buffered_rows;
    if (n_buffered < MIN_FLUSHED_ROWS ||
        (execution->budget.used_bytes < execution->budget.limit_bytes / 4 * 3 &&
         !execution->task->settings.force_spill))
        return true;
    bool ok = true;
    g_mutex_lock(&sink->lock);
    for (uint32_t i = 0; ok && i < sink->files->len; i++)
        ok = flush_file(sink, sink->files->pdata[i], MAX(n_buffered / sink->files->len, 1), error);
    g_mutex_unlock(&sink->lock);
    return ok;
}

/* Writes the table's fields, which are the batch's first columns. */
static bool write_rows(Sink *sink, const SkepThread *thread, Partition *partition, SkepBatch *batch,
                       GError **error) {
    if (!skep_batch_load_all(batch, error))
        return false;
    SkepBatch fields = *batch;
    fields.n_columns = sink->plan->layout->n_fields;
    bool is_large = atomic_fetch_add(&partition->n_rows, batch->n_rows) >= SHARED_FILE_ROWS;
    uint32_t number = is_large && partition->number < N_DIRECT_PARTITIONS && !sink->consumer.needs_order
                          ? thread->index
                          : 0;
    if (!partition->files[number]) {
        g_mutex_lock(&sink->lock);
        partition->files[number] = add_file(sink, partition->name, number);
        g_mutex_unlock(&sink->lock);
    }
    File *file = partition->files[number];
    g_mutex_lock(&file->lock);
    bool ok = append_locked(sink, file, &fields, error);
    g_mutex_unlock(&file->lock);
    return ok && give_memory_back(sink, error);
}

static bool finish_locked(File *file, GError **error) {
    SkepFileKind kind;
    SkepFileStatus status;
    if (!file->spec.layout->format->writer_finish(file->writer, error) ||
        !skep_output_finish(file->spec.output, error) ||
        !skep_fs_stat(file->full_path, &kind, &status, error))
        return false;
    if (kind != SKEP_FS_FILE)
        return skep_fail(error, SKEP_ERROR_IO, "The file %s was removed while it was being written",
                         file->full_path);
    file->n_bytes = status.size;
    return true;
}

/* A file without a writer has had no rows yet, or has failed the task already. */
static bool finish_file(Sink *sink, File *file, GError **error) {
    g_mutex_lock(&file->lock);
    bool ok = !file->writer || finish_locked(file, error);
    if (file->writer)
        close_file(file);
    sink->n_buffered_rows -= file->n_buffered_rows;
    file->n_buffered_rows = 0;
    g_mutex_unlock(&file->lock);
    return ok;
}

static bool finish_direct_file(void *data, G_GNUC_UNUSED SkepThread *thread, size_t number, GError **error) {
    Sink *sink = data;
    return finish_file(sink, sink->files->pdata[number], error);
}

/* Partitions */

static void partition_free(void *data) {
    g_free(((Partition *)data)->name);
    g_free(data);
}

bool skep_file_sink_refuse_partitions(const SkepFileSink *sink, GError **error) {
    return skep_fail(
        error, SKEP_ERROR_TOO_MANY_PARTITIONS,
        "The statement writes more than %u dynamic partitions of %s (hive.exec.max.dynamic.partitions)",
        sink->max_partitions, sink->name);
}

static Partition *find_partition(Sink *sink, const char *name, GError **error) {
    g_mutex_lock(&sink->lock);
    Partition *partition = g_hash_table_lookup(sink->by_name, name);
    if (!partition && *name && sink->partitions->len >= sink->plan->max_partitions) {
        skep_file_sink_refuse_partitions(sink->plan, error);
    } else if (!partition) {
        partition = g_malloc0(sizeof *partition + sink->execution->n_threads * sizeof(File *));
        partition->name = g_strdup(name);
        partition->number = sink->partitions->len;
        partition->files[0] = add_file(sink, name, 0);
        g_ptr_array_add(sink->partitions, partition);
        g_hash_table_insert(sink->by_name, partition->name, partition);
        if (partition->number < N_DIRECT_PARTITIONS)
            sink->direct[partition->number] = partition;
    }
    g_mutex_unlock(&sink->lock);
    return partition;
}

static const SkepType *key_type(const Sink *sink, uint32_t key) {
    return skep_plan_output_type(sink->execution->query, sink->node->children[0],
                                 sink->plan->layout->n_fields + key);
}

static Partition *partition_of_row(Sink *sink, const SkepVector *const *keys, uint32_t row, GError **error) {
    g_autoptr(GString) name = g_string_new("");
    for (uint32_t k = 0; k < sink->plan->n_dynamic_keys; k++) {
        SkepValue value = skep_vector_value(keys[k], row);
        char text[SKEP_VALUE_TEXT_BYTES];
        if (value.is_null)
            skep_partition_name_append(name, sink->plan->dynamic_keys[k], NULL, 0);
        else if (key_type(sink, k)->phys == SKEP_PHYS_STRING)
            skep_partition_name_append(name, sink->plan->dynamic_keys[k], value.bytes, value.length);
        else
            skep_partition_name_append(
                name, sink->plan->dynamic_keys[k], text,
                skep_format_scalar(text, &value, key_type(sink, k), sink->execution->environment));
    }
    return find_partition(sink, name->str, error);
}

/* The number of each row's partition. */
static uint32_t *route_rows(Sink *sink, const SkepThread *thread, const SkepBatch *batch, GError **error) {
    Router *router = &sink->routers[thread->index];
    uint32_t n_keys = sink->plan->n_dynamic_keys;
    if (!router->keys) {
        const SkepType **types = skep_arena_new0(thread->scratch, const SkepType *, n_keys);
        for (uint32_t k = 0; k < n_keys; k++)
            types[k] = key_type(sink, k);
        *router = (Router){skep_key_table_new(n_keys, types, &sink->execution->budget),
                           g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    }
    uint32_t *numbers = skep_arena_array(thread->scratch, uint32_t, batch->n_rows);
    if (!skep_key_table_add(router->keys, batch->columns + sink->plan->layout->n_fields, numbers,
                            thread->scratch, error))
        return NULL;
    const SkepVector **keys = skep_arena_new0(thread->scratch, const SkepVector *, n_keys);
    while (router->numbers->len < skep_key_table_count(router->keys)) {
        for (uint32_t k = 0; k < n_keys; k++)
            keys[k] = skep_key_table_column(router->keys, k);
        const Partition *partition = partition_of_row(sink, keys, router->numbers->len, error);
        if (!partition)
            return NULL;
        g_array_append_val(router->numbers, partition->number);
    }
    for (uint32_t row = 0; row < batch->n_rows; row++)
        numbers[row] = g_array_index(router->numbers, uint32_t, numbers[row]);
    return numbers;
}

/* A destination is a direct partition, or else a bucket. */
static bool deliver(void *data, SkepThread *thread, uint32_t destination, SkepBatch *rows, GError **error) {
    Sink *sink = data;
    if (destination < N_DIRECT_PARTITIONS)
        return write_rows(sink, thread, sink->direct[destination], rows, error);
    return skep_spool_append(sink->buckets, thread, destination - N_DIRECT_PARTITIONS, rows, error);
}

static bool push(SkepConsumer *consumer, SkepThread *thread, SkepBatch *batch, GError **error) {
    Sink *sink = (Sink *)consumer;
    if (sink->plan->n_dynamic_keys == 0)
        return write_rows(sink, thread, find_partition(sink, "", error), batch, error);
    uint32_t *numbers = skep_batch_load_all(batch, error) ? route_rows(sink, thread, batch, error) : NULL;
    if (!numbers)
        return false;
    uint32_t n_fields = sink->plan->layout->n_fields;
    SkepVector *places = skep_vector_new(thread->scratch, SKEP_PHYS_I32, batch->n_rows);
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        uint32_t deferred = MAX(numbers[row], N_DIRECT_PARTITIONS) - N_DIRECT_PARTITIONS;
        ((uint32_t *)places->data)[row] = deferred / N_BUCKETS;
        numbers[row] = MIN(numbers[row], N_DIRECT_PARTITIONS) + deferred % N_BUCKETS;
    }
    SkepBatch *placed = skep_batch_new(thread->scratch, n_fields + 1, batch->n_rows);
    memcpy(placed->columns, batch->columns, n_fields * sizeof(void *));
    placed->columns[n_fields] = places;
    return skep_split_batch(thread, placed, numbers, N_DIRECT_PARTITIONS + N_BUCKETS, deliver, sink, error);
}

/* Buckets */

typedef struct {
    Sink *sink;
    uint32_t first_partition, n_partitions; /* the others are N_BUCKETS apart */
    uint32_t n_columns;
    SkepBuilder **run;
} Bucket;

static Partition *partition_at(const Bucket *bucket, uint32_t place) {
    return bucket->sink->partitions->pdata[bucket->first_partition + place * N_BUCKETS];
}

static bool write_place(void *data, SkepThread *thread, uint32_t place, SkepBatch *rows, GError **error) {
    const Bucket *bucket = data;
    bool ok = true;
    for (uint32_t start = 0; ok && start < rows->n_rows; start += SKEP_BATCH_ROWS) {
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        ok = write_rows(bucket->sink, thread, partition_at(bucket, place),
                        skep_batch_slice(rows, start, MIN(rows->n_rows - start, SKEP_BATCH_ROWS)), error);
        skep_arena_release(thread->scratch, mark);
    }
    return ok;
}

static bool write_run(Bucket *bucket, SkepThread *thread, GError **error) {
    const SkepVector *places = skep_builder_vector(bucket->run[bucket->n_columns - 1]);
    if (places->n_rows == 0)
        return true;
    SkepBatch *run = skep_builders_batch(bucket->run, bucket->n_columns, places->n_rows, thread->scratch);
    bool ok = skep_split_batch(thread, run, skep_vector_resize(thread->scratch, places, SKEP_PHYS_I32)->data,
                               bucket->n_partitions, write_place, bucket, error);
    for (uint32_t c = 0; c < bucket->n_columns; c++)
        skep_builder_reset(bucket->run[c]);
    return ok;
}

static bool extend_run(void *data, SkepThread *thread, SkepBatch *batch, GError **error) {
    Bucket *bucket = data;
    const SkepExecution *execution = bucket->sink->execution;
    if (!skep_builders_append(bucket->run, 0, bucket->n_columns, batch, error))
        return false;
    size_t n_bytes = 0;
    for (uint32_t c = 0; c < bucket->n_columns; c++)
        n_bytes += skep_builder_size(bucket->run[c]);
    return n_bytes < MIN(MAX_RUN_BYTES, execution->budget.limit_bytes / 32 / execution->n_threads) ||
           write_run(bucket, thread, error);
}

static bool write_bucket(void *data, SkepThread *thread, size_t number, GError **error) {
    Sink *sink = data;
    const SkepLayout *layout = sink->plan->layout;
    Bucket bucket = {.sink = sink,
                     .first_partition = N_DIRECT_PARTITIONS + number,
                     .n_partitions =
                         (sink->partitions->len - N_DIRECT_PARTITIONS - number - 1) / N_BUCKETS + 1,
                     .n_columns = layout->n_fields + 1,
                     .run = skep_arena_new0(thread->scratch, SkepBuilder *, layout->n_fields + 1)};
    for (uint32_t c = 0; c < bucket.n_columns; c++)
        bucket.run[c] =
            skep_builder_new(c < layout->n_fields ? layout->fields[c].type : skep_type(SKEP_TYPE_INT),
                             &sink->execution->budget);
    bool ok = skep_spool_read(sink->buckets, number, thread, extend_run, &bucket, error) &&
              write_run(&bucket, thread, error);
    skep_spool_discard(sink->buckets, number);
    for (uint32_t c = 0; c < bucket.n_columns; c++)
        skep_builder_free(bucket.run[c]);
    for (uint32_t place = 0; ok && place < bucket.n_partitions; place++)
        ok = finish_file(sink, partition_at(&bucket, place)->files[0], error);
    return ok;
}

static bool write_buckets(Sink *sink, GError **error) {
    uint32_t n_deferred = MAX(sink->partitions->len, N_DIRECT_PARTITIONS) - N_DIRECT_PARTITIONS;
    skep_spool_finish(sink->buckets);
    return skep_run_morsels(sink->execution, sink->node, NULL, MIN(n_deferred, N_BUCKETS), write_bucket, sink,
                            error);
}

/* The operator */

/* Order costs the pipeline all but one of its threads. */
static bool should_keep_order(const SkepPlan *node) {
    if (node->kind == SKEP_PLAN_SCAN)
        return skep_scan_stored_bytes(&node->scan) <= ORDERED_INPUT_BYTES;
    if (node->kind == SKEP_PLAN_SORT || node->kind == SKEP_PLAN_AGGREGATE || node->kind == SKEP_PLAN_JOIN ||
        node->kind == SKEP_PLAN_REFERENCE)
        return node->kind == SKEP_PLAN_SORT;
    for (uint32_t i = 0; i < node->n_children; i++)
        if (!should_keep_order(node->children[i]))
            return false;
    return true;
}

static bool emit_files(const Sink *sink, SkepConsumer *out, GError **error) {
    SkepThread *thread = &sink->execution->threads[0];
    bool ok = true;
    for (uint32_t i = 0; ok && i < sink->files->len; i++) {
        const File *file = sink->files->pdata[i];
        SkepValue values[] = {[OUTPUT_PATH] = {.bytes = file->path, .length = (uint32_t)strlen(file->path)},
                              [OUTPUT_ROWS] = {.integer = file->n_rows},
                              [OUTPUT_BYTES] = {.integer = file->n_bytes}};
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        SkepBatch *batch = skep_batch_new(thread->scratch, N_OUTPUTS, 1);
        for (uint32_t c = 0; c < N_OUTPUTS; c++)
            batch->columns[c] = skep_vector_constant(
                thread->scratch, skep_plan_output_type(sink->execution->query, sink->node, c), &values[c], 1);
        ok = skep_emit(sink->execution, sink->node, out, thread, batch, error);
        skep_arena_release(thread->scratch, mark);
    }
    return ok;
}

bool skep_run_file_sink(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(file_free);
    g_autoptr(GPtrArray) partitions = g_ptr_array_new_with_free_func(partition_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(SkepSpool) buckets = skep_spool_new(execution, node, N_BUCKETS);
    Sink sink = {
        .consumer = {.push = push, .node = node, .needs_order = should_keep_order(node->children[0])},
        .execution = execution,
        .node = node,
        .plan = &node->sink,
        .attempt = g_random_int(),
        .routers = skep_arena_new0(execution->arena, Router, execution->n_threads),
        .buckets = buckets,
        .by_name = by_name,
        .partitions = partitions,
        .files = files};
    bool ok = skep_run(execution, node->children[0], &sink.consumer, error) &&
              skep_run_morsels(execution, node, NULL, files->len, finish_direct_file, &sink, error) &&
              write_buckets(&sink, error) && emit_files(&sink, out, error);
    for (uint32_t i = 0; i < execution->n_threads; i++) {
        g_clear_pointer(&sink.routers[i].keys, skep_key_table_free);
        g_clear_pointer(&sink.routers[i].numbers, g_array_unref);
    }
    return ok;
}
