/* The sink's files: their names, their writers, and the memory that those hold.
 *
 * A group starts with one file that all threads share, so small writes make few files. Once it is large, and
 * if nothing asks for a single file, each thread gets its own. */
#include "exec/operators/file_sink_parts.h"

#define SHARED_FILE_ROWS ((uint64_t)256 * 1024)
#define MAX_SEALED_FILES 32 /* remote ones on their way, which take local disk */
/* Memory may be short for other reasons, and that must not make row groups tiny. */
#define MIN_FLUSHED_ROWS ((uint64_t)SKEP_BATCH_ROWS)

/* Hive takes a bucket's number from the start of a name, and ignores all after the first dot. Spark takes it
 * from the end. Other names sort by the time of their write. */
static char *file_name(const SkepSink *sink, const SkepSinkGroup *group, uint32_t thread, uint32_t bucket) {
    const SkepFileSink *plan = sink->plan;
    const SkepFormat *format = plan->layout->format;
    const char *suffix = format->file_suffix ? format->file_suffix(plan->layout) : NULL;
    const char *seal = plan->slots[group->slot].seal;
    g_autofree char *tag = g_strdup_printf("%08x%s%s", sink->attempt, *seal ? "-" : "", seal);
    suffix = suffix ? suffix : "";
    if (!plan->write_id)
        return g_strdup_printf(plan->events.kind ? SKEP_ACID_FILE_PREFIX "%05u" : "%06u_0", bucket);
    if (plan->events.kind)
        return g_strdup_printf(SKEP_ACID_FILE_PREFIX "%05u.%s%08x", bucket, plan->write_id, sink->attempt);
    if (plan->numbering == SKEP_FILES_BY_BUCKET)
        return g_strdup_printf("%06u_0.%s%s_%05u%s", group->number, plan->write_id, tag, group->number,
                               suffix);
    if (plan->numbering == SKEP_FILES_BY_REDUCER)
        return g_strdup_printf("%s%06u_000_%s%s", plan->write_id, group->number, tag, suffix);
    return g_strdup_printf("%s%03u_%03u_%s%s", plan->write_id, sink->execution->task->index, thread, tag,
                           suffix);
}

/* In a table without buckets, each of a partition's files stands for one. */
static SkepSinkFile *add_file(SkepSink *sink, SkepSinkGroup *group, uint32_t thread) {
    const SkepTask *task = sink->execution->task;
    SkepSinkFile *file = g_new0(SkepSinkFile, 1);
    file->bucket = sink->plan->numbering == SKEP_FILES_UNNUMBERED
                       ? task->index + task->n_tasks * group->n_files++
                       : group->number;
    g_autofree char *name = file_name(sink, group, thread, file->bucket);
    file->path = g_build_path("/", group->partition, sink->plan->slots[group->slot].folder, name, NULL);
    file->full_path = g_build_filename(sink->plan->folder, file->path, NULL);
    file->spec = (SkepWriteSpec){.layout = sink->written,
                                 .path = file->full_path,
                                 .environment = sink->execution->environment,
                                 .budget = &sink->execution->budget};
    if (sink->plan->gathers_statistics)
        file->summarizer =
            skep_summarizer_new(sink->plan->layout->n_fields, sink->plan->layout->fields, file->spec.budget);
    g_ptr_array_add(sink->files, file);
    g_hash_table_add(sink->open_files, file);
    return file;
}

void skep_sink_file_free(void *data) {
    SkepSinkFile *file = data;
    if (file->writer)
        file->spec.layout->format->writer_close(file->writer);
    skep_output_free(file->spec.output);
    skep_output_free(file->sealed);
    skep_summarizer_free(file->summarizer);
    g_clear_pointer(&file->summary, g_bytes_unref);
    g_free(file->path);
    g_free(file->full_path);
    g_free(file);
}

static bool append_locked(SkepSink *sink, SkepSinkFile *file, SkepBatch *batch, GError **error) {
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

static bool flush_file(SkepSink *sink, SkepSinkFile *file, uint64_t min_rows, GError **error) {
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
static bool give_memory_back(SkepSink *sink, GError **error) {
    const SkepExecution *execution = sink->execution;
    uint64_t n_buffered = sink->n_buffered_rows;
    if (n_buffered < MIN_FLUSHED_ROWS ||
        (execution->budget.used_bytes < execution->budget.limit_bytes / 4 * 3 &&
         !execution->task->settings.force_spill))
        return true;
    bool ok = true;
    g_mutex_lock(&sink->lock);
    GHashTableIter files;
    g_hash_table_iter_init(&files, sink->open_files);
    for (void *file; ok && g_hash_table_iter_next(&files, &file, NULL);)
        ok = flush_file(sink, file, MAX(n_buffered / g_hash_table_size(sink->open_files), 1), error);
    g_mutex_unlock(&sink->lock);
    return ok;
}

bool skep_sink_write(SkepSink *sink, SkepThread *thread, SkepSinkGroup *group, SkepBatch *batch,
                     GError **error) {
    if (!skep_batch_load_all(batch, error) ||
        (sink->plan->events.kind == SKEP_EVENTS_DELETES &&
         !(batch = skep_sink_choose_deletes(sink, group, batch, error))))
        return false;
    if (batch->n_rows == 0)
        return true;
    SkepBatch fields = *batch;
    fields.n_columns = sink->plan->layout->n_fields;
    bool is_large = atomic_fetch_add(&group->n_rows, batch->n_rows) >= SHARED_FILE_ROWS;
    bool may_divide = group->index < sink->n_direct && sink->plan->numbering == SKEP_FILES_UNNUMBERED &&
                      !sink->consumer.needs_order;
    uint32_t owner = is_large && may_divide ? thread->index : 0;
    if (!group->files[owner]) {
        g_mutex_lock(&sink->lock);
        if (!group->files[owner])
            group->files[owner] = add_file(sink, group, owner);
        g_mutex_unlock(&sink->lock);
    }
    SkepSinkFile *file = group->files[owner];
    if (sink->plan->events.kind && file->bucket >= SKEP_MAX_ACID_BUCKETS)
        return skep_fail(
            error, SKEP_ERROR_LIMIT,
            "A transactional table has at most %d buckets, or files from one write to a partition",
            SKEP_MAX_ACID_BUCKETS);
    g_mutex_lock(&file->lock);
    skep_summarizer_add(file->summarizer, &fields, thread->scratch);
    bool ok = append_locked(
        sink, file, sink->plan->events.kind ? skep_sink_make_events(sink, file, batch) : &fields, error);
    g_mutex_unlock(&file->lock);
    return ok && give_memory_back(sink, error);
}

static bool make_durable(SkepSinkFile *file, GError **error) {
    g_autoptr(SkepOutput) output = g_steal_pointer(&file->sealed);
    SkepFileKind kind;
    SkepFileStatus status;
    if (!skep_output_finish(output, error) || !skep_fs_stat(file->full_path, &kind, &status, error))
        return false;
    if (kind != SKEP_FS_FILE)
        return skep_fail(error, SKEP_ERROR_IO, "The file %s was removed while it was being written",
                         file->full_path);
    file->n_bytes = status.size;
    return true;
}

static bool make_one_durable(void *files, size_t number, GError **error) {
    return make_durable(((SkepSinkFile **)files)[number], error);
}

bool skep_sink_settle(SkepSink *sink, uint32_t min_files, GError **error) {
    g_mutex_lock(&sink->lock);
    gsize n_files = 0;
    g_autofree void **files =
        sink->sealed_files->len >= min_files ? g_ptr_array_steal(sink->sealed_files, &n_files) : NULL;
    g_mutex_unlock(&sink->lock);
    return skep_fs_for_each(sink->plan->folder, n_files, make_one_durable, files, error);
}

/* A file without a writer has failed the task already. */
bool skep_sink_finish_file(SkepSink *sink, SkepSinkFile *file, GError **error) {
    g_mutex_lock(&file->lock);
    bool ok = !file->writer || (file->spec.layout->format->writer_finish(file->writer, error) &&
                                skep_output_seal(file->spec.output, error));
    bool is_sealed = ok && file->writer;
    if (file->writer)
        file->spec.layout->format->writer_close(g_steal_pointer(&file->writer));
    if (is_sealed)
        file->sealed = g_steal_pointer(&file->spec.output);
    file->summary = skep_summarizer_finish(g_steal_pointer(&file->summarizer));
    sink->n_buffered_rows -= file->n_buffered_rows;
    file->n_buffered_rows = 0;
    g_mutex_unlock(&file->lock);
    g_mutex_lock(&sink->lock);
    g_hash_table_remove(sink->open_files, file);
    bool is_sent = is_sealed && !skep_fs_is_local(file->full_path);
    if (is_sent)
        g_ptr_array_add(sink->sealed_files, file);
    g_mutex_unlock(&sink->lock);
    return is_sent ? skep_sink_settle(sink, MAX_SEALED_FILES, error)
                   : ok && (!is_sealed || make_durable(file, error));
}
