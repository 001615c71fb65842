/* Writes rows into a staging folder, in a subfolder for each dynamic partition, and gives a row for each
 * file.
 *
 * A partition starts with one file that all threads share, so small writes make few files. Once it is large
 * each thread gets a file of its own. Sorted rows, and those of small tables, keep their
 * order. */
#include "exec/operators/file_sink.h"

#include "common/value_text.h"
#include "exec/cache/table_file.h"
#include "exec/operators/operator.h"
#include "storage/metastore/partition_name.h"

#define SHARED_FILE_ROWS (256 * 1024)
#define ORDERED_INPUT_BYTES ((uint64_t)8 << 20)
/* Memory may be tight for reasons of its own, and that must not make row groups tiny. */
#define MIN_FLUSHED_ROWS ((uint64_t)4 * SKEP_BATCH_ROWS)

enum { OUTPUT_PATH, OUTPUT_ROWS, OUTPUT_BYTES, N_OUTPUTS };

typedef struct {
    GMutex lock; /* guards all but `path` */
    char *path;  /* relative to the staging folder */
    char *full_path;
    SkepWriteSpec spec;
    void *writer;
    uint64_t n_rows, n_buffered_rows, n_bytes;
} File;

typedef struct {
    char *name;
    atomic_uint_fast64_t n_rows;
    File *files[]; /* by thread; the first is made with the partition, and is the shared one */
} Partition;

/* One thread's memory of a combination of keys. */
typedef struct {
    Partition *partition;
    uint32_t n_rows; /* in the batch being split */
    uint32_t *rows;
} Route;

typedef struct {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const SkepFileSink *plan;
    uint32_t attempt;    /* random, so that a task that is run again uses new names */
    GHashTable **routes; /* by thread: from the bytes of a row's keys to a Route */
    atomic_uint_fast64_t n_buffered_rows;

    GMutex lock; /* guards the rest */
    GHashTable *partitions;
    GPtrArray *files;
} Sink;

/* Files */

static File *add_file(Sink *sink, const char *partition, uint32_t thread) {
    File *file = g_new0(File, 1);
    file->path =
        g_strdup_printf("%s%s%s%03u_%03u_%08x", partition, *partition ? "/" : "", sink->plan->file_prefix,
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

static bool write_rows(Sink *sink, const SkepThread *thread, Partition *partition, SkepBatch *batch,
                       GError **error) {
    if (!skep_batch_load_all(batch, error))
        return false;
    bool is_large = atomic_fetch_add(&partition->n_rows, batch->n_rows) >= (uint64_t)SHARED_FILE_ROWS;
    uint32_t number = is_large && !sink->consumer.needs_order ? thread->index : 0;
    if (!partition->files[number]) {
        g_mutex_lock(&sink->lock);
        partition->files[number] = add_file(sink, partition->name, number);
        g_mutex_unlock(&sink->lock);
    }
    File *file = partition->files[number];
    g_mutex_lock(&file->lock);
    bool ok = append_locked(sink, file, batch, error);
    g_mutex_unlock(&file->lock);
    return ok;
}

/* Flushes the files that hold at least their share of the buffered rows. */
static bool give_memory_back(Sink *sink, GError **error) {
    bool ok = true;
    g_mutex_lock(&sink->lock);
    uint64_t n_buffered = sink->n_buffered_rows, share = MAX(n_buffered / sink->files->len, 1);
    for (uint32_t i = 0; ok && n_buffered >= MIN_FLUSHED_ROWS && i < sink->files->len; i++) {
        File *file = sink->files->pdata[i];
        g_mutex_lock(&file->lock);
        if (file->writer && file->n_buffered_rows >= share) {
            sink->n_buffered_rows -= file->n_buffered_rows;
            file->n_buffered_rows = 0;
            ok = file->spec.layout->format->writer_flush(file->writer, error);
            if (!ok)
                file->spec.layout->format->writer_close(g_steal_pointer(&file->writer));
        }
        g_mutex_unlock(&file->lock);
    }
    g_mutex_unlock(&sink->lock);
    return ok;
}

static bool finish_file(void *data, G_GNUC_UNUSED SkepThread *thread, size_t number, GError **error) {
    File *file = ((Sink *)data)->files->pdata[number];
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
    close_file(file);
    return true;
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
    Partition *partition = g_hash_table_lookup(sink->partitions, name);
    if (!partition && *name && g_hash_table_size(sink->partitions) >= sink->plan->max_partitions) {
        skep_file_sink_refuse_partitions(sink->plan, error);
    } else if (!partition) {
        partition = g_malloc0(sizeof *partition + sink->execution->n_threads * sizeof(File *));
        partition->name = g_strdup(name);
        partition->files[0] = add_file(sink, name, 0);
        g_hash_table_insert(sink->partitions, partition->name, partition);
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

/* Bytes that are equal only for equal keys; cheaper than the partition's name. */
static void pack_keys(const Sink *sink, const SkepVector *const *keys, uint32_t row, GString *packed) {
    g_string_truncate(packed, 0);
    for (uint32_t k = 0; k < sink->plan->n_dynamic_keys; k++) {
        SkepValue value = skep_vector_value(keys[k], row);
        SkepPhys phys = key_type(sink, k)->phys;
        g_string_append_c(packed, value.is_null);
        if (value.is_null)
            continue;
        if (phys == SKEP_PHYS_STRING) {
            g_string_append_len(packed, (const char *)&value.length, sizeof value.length);
            g_string_append_len(packed, value.bytes, value.length);
        } else if (phys == SKEP_PHYS_F64) {
            g_string_append_len(packed, (const char *)&value.real, sizeof value.real);
        } else {
            int64_t halves[] = {(int64_t)value.integer, (int64_t)(value.integer >> 64)};
            g_string_append_len(packed, (const char *)halves,
                                phys == SKEP_PHYS_I128 ? sizeof halves : sizeof *halves);
        }
    }
}

static void string_free(void *string) {
    g_string_free(string, TRUE);
}

static Route *route_row(Sink *sink, const SkepThread *thread, const SkepVector *const *keys, uint32_t row,
                        GString *packed, GError **error) {
    GHashTable **routes = &sink->routes[thread->index];
    if (!*routes)
        *routes =
            g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, string_free, g_free);
    pack_keys(sink, keys, row, packed);
    Route *route = g_hash_table_lookup(*routes, packed);
    if (route)
        return route;
    Partition *partition = partition_of_row(sink, keys, row, error);
    if (!partition)
        return NULL;
    route = g_new0(Route, 1);
    route->partition = partition;
    g_hash_table_insert(*routes, g_string_new_len(packed->str, (gssize)packed->len), route);
    return route;
}

/* Lists the rows of each route that the batch takes. */
static bool split_batch(Sink *sink, const SkepThread *thread, const SkepBatch *batch, GPtrArray *taken,
                        GError **error) {
    const SkepVector *const *keys = batch->columns + sink->plan->layout->n_fields;
    bool is_constant = true;
    for (uint32_t k = 0; k < sink->plan->n_dynamic_keys; k++)
        is_constant &= keys[k]->shape == SKEP_SHAPE_CONSTANT;
    g_autoptr(GString) packed = g_string_new("");
    Route **route_of_row = skep_arena_array(thread->scratch, Route *, batch->n_rows);
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        Route *route =
            is_constant && row ? route_of_row[0] : route_row(sink, thread, keys, row, packed, error);
        if (!route)
            return false;
        if (route->n_rows++ == 0)
            g_ptr_array_add(taken, route);
        route_of_row[row] = route;
    }
    for (uint32_t i = 0; i < taken->len; i++) {
        Route *route = taken->pdata[i];
        route->rows = skep_arena_array(thread->scratch, uint32_t, route->n_rows);
        route->n_rows = 0;
    }
    for (uint32_t row = 0; row < batch->n_rows; row++)
        route_of_row[row]->rows[route_of_row[row]->n_rows++] = row;
    return true;
}

static bool push(SkepConsumer *consumer, SkepThread *thread, SkepBatch *batch, GError **error) {
    Sink *sink = (Sink *)consumer;
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    if (!skep_batch_load_all(batch, error) || !split_batch(sink, thread, batch, taken, error))
        return false;
    SkepBatch fields = *batch;
    fields.n_columns = sink->plan->layout->n_fields;
    for (uint32_t i = 0; i < taken->len; i++) {
        Route *route = taken->pdata[i];
        SkepSelection selection = {.rows = route->rows, .n_rows = route->n_rows};
        route->n_rows = 0;
        SkepArenaMark mark = skep_arena_mark(thread->scratch);
        bool ok = write_rows(sink, thread, route->partition,
                             taken->len == 1 ? &fields : skep_batch_select(&fields, &selection), error);
        skep_arena_release(thread->scratch, mark);
        if (!ok || (sink->n_buffered_rows >= MIN_FLUSHED_ROWS && skep_memory_is_tight(sink->execution) &&
                    !give_memory_back(sink, error)))
            return false;
    }
    return true;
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
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, partition_free);
    g_autofree GHashTable **routes = g_new0(GHashTable *, execution->n_threads);
    Sink sink = {
        .consumer = {.push = push, .node = node, .needs_order = should_keep_order(node->children[0])},
        .execution = execution,
        .node = node,
        .plan = &node->sink,
        .attempt = g_random_int(),
        .routes = routes,
        .partitions = partitions,
        .files = files};
    bool ok = skep_run(execution, node->children[0], &sink.consumer, error) &&
              skep_run_morsels(execution, node, NULL, files->len, finish_file, &sink, error) &&
              emit_files(&sink, out, error);
    for (uint32_t i = 0; i < execution->n_threads; i++)
        g_clear_pointer(&routes[i], g_hash_table_unref);
    return ok;
}
