/* TRANSFORM: streams rows through a script, in the text format's own writer and reader.
 *
 * The thread that feeds a script also drains it, and pushes on what it printed; so neither side can block the
 * other, and a script may print any number of rows at any time. Each thread has a script of its own, unless
 * one must take all the rows. As in Hive, no rows start no script. */
#include "exec/operators/operator.h"
#include "exec/operators/script.h"

#define PARSED_BYTES ((size_t)512 << 10) /* at a time, unless a LIMIT is waiting */

typedef struct Transform Transform;

typedef struct {
    Transform *transform;
    SkepThread *thread; /* that is using it now */
    SkepScript *script;
    SkepWriteSpec spec;
    void *writer;
    bool has_exited;
    size_t n_searched; /* printed bytes that are known to hold no line end */
} Lane;

struct Transform {
    SkepConsumer consumer;
    SkepExecution *execution;
    const SkepPlan *node;
    const char *folder;
    bool may_stop;
    uint32_t *fields; /* 0, 1, 2... */
    Lane *lanes;      /* by thread */
};

/* Reading */

typedef struct {
    const SkepFormat *format;
    void *reader;
} Reading;

static const SkepVector *load_column(const SkepBatch *batch, uint32_t column, const SkepSelection *selection,
                                     GError **error) {
    const Reading *reading = batch->source;
    return reading->format->reader_read(reading->reader, column, selection, batch->arena, error);
}

static bool emit_block(const Lane *lane, const SkepReadSpec *spec, GError **error) {
    const Transform *transform = lane->transform;
    SkepConsumer *out = transform->consumer.next;
    Reading reading = {spec->layout->format, spec->layout->format->reader_open(spec, error)};
    if (!reading.reader)
        return false;
    bool ok = true;
    for (uint32_t n_rows = 1; ok && n_rows && !skep_consumer_is_satisfied(out);) {
        ok = reading.format->reader_advance(reading.reader, &n_rows, error);
        SkepArenaMark mark = skep_arena_mark(lane->thread->scratch);
        SkepBatch *batch = skep_batch_new(lane->thread->scratch, transform->node->n_outputs, n_rows);
        batch->load = load_column;
        batch->source = &reading;
        ok = ok && skep_emit(transform->execution, transform->node, out, lane->thread, batch, error);
        skep_arena_release(lane->thread->scratch, mark);
    }
    reading.format->reader_close(reading.reader);
    return ok;
}

/* Reads the first `n_bytes` that the script has printed as if they were a file. */
static bool emit_text(const Lane *lane, size_t n_bytes, GError **error) {
    SkepExecution *execution = lane->transform->execution;
    const SkepLayout *layout = lane->transform->node->transform.output;
    SkepFileStatus file = {.path = "the script's output", .size = n_bytes};
    g_autoptr(SkepInput) input = skep_input_from_memory(&file, lane->script->printed.data);
    SkepFileIndex *index = layout->format->index_new(layout, &file, input, error);
    if (!index)
        return false;
    SkepArenaMark mark = skep_arena_mark(lane->thread->scratch);
    SkepReadSpec spec = {.layout = layout,
                         .file = &file,
                         .index = index,
                         .input = input,
                         .window_rows = execution->task->settings.batch_rows,
                         .n_wanted = layout->n_fields,
                         .wanted = lane->transform->fields,
                         .bad_values =
                             skep_arena_new0(lane->thread->scratch, SkepBadValues, layout->n_fields),
                         .environment = execution->environment,
                         .budget = &execution->budget};
    bool ok = true;
    for (; ok && spec.block < index->n_blocks; spec.block++)
        ok = emit_block(lane, &spec, error);
    skep_arena_release(lane->thread->scratch, mark);
    layout->format->index_free(index);
    return ok;
}

/* Emits the whole lines that have been printed, if there are enough; and after the last, all that is left. */
static bool emit_lines(Lane *lane, GError **error) {
    SkepScript *script = lane->script;
    char *text = script->printed.data;
    size_t n_bytes = script->n_printed;
    if (n_bytes == 0 || (script->output >= 0 && n_bytes < PARSED_BYTES && !lane->transform->may_stop))
        return true;
    if (script->output >= 0) {
        const char *last = memrchr(text + lane->n_searched, '\n', n_bytes - lane->n_searched);
        n_bytes = last ? (size_t)(last + 1 - text) : 0;
    }
    if (n_bytes && !emit_text(lane, n_bytes, error))
        return false;
    lane->n_searched = script->n_printed -= n_bytes;
    memmove(text, text + n_bytes, script->n_printed);
    return true;
}

/* Writing */

static bool is_wanted(const Lane *lane) {
    return !skep_consumer_is_satisfied(lane->transform->consumer.next);
}

static bool exchange(Lane *lane, const char **bytes, size_t *n_bytes, GError **error) {
    return skep_check_cancelled(lane->transform->execution, error) &&
           skep_script_exchange(lane->script, bytes, n_bytes, error) && emit_lines(lane, error);
}

static bool feed(void *data, const void *start, size_t n_bytes, GError **error) {
    Lane *lane = data;
    for (const char *bytes = start; n_bytes && is_wanted(lane);)
        if (!exchange(lane, &bytes, &n_bytes, error))
            return false;
    return true;
}

static bool start_lane(Lane *lane, GError **error) {
    SkepExecution *execution = lane->transform->execution;
    const SkepTransform *plan = &lane->transform->node->transform;
    lane->spec = (SkepWriteSpec){.layout = plan->input,
                                 .path = "the script's input",
                                 .output = skep_output_to_function(feed, lane),
                                 .environment = execution->environment,
                                 .budget = &execution->budget,
                                 .is_verbatim = true};
    lane->writer = plan->input->format->writer_open(&lane->spec, error);
    lane->script =
        lane->writer ? skep_script_start(plan, lane->transform->folder, &execution->budget, error) : NULL;
    return lane->script != NULL;
}

/* Waits for the rest of the output and for the exit. Input must be closed by now, by either side. */
static bool drain(Lane *lane, GError **error) {
    const char *nothing = "";
    while (!lane->has_exited && is_wanted(lane))
        if (!exchange(lane, &nothing, &(size_t){0}, error) ||
            (lane->script->output < 0 && is_wanted(lane) &&
             !skep_script_check_exit(lane->script, &lane->has_exited, error)))
            return false;
    return true;
}

static bool push(SkepConsumer *consumer, SkepThread *thread, SkepBatch *batch, GError **error) {
    Lane *lane = &((Transform *)consumer)->lanes[thread->index];
    lane->thread = thread;
    if (!lane->script && !start_lane(lane, error))
        return false;
    /* A script such as `head` may stop reading. If it has failed, there is no need to read on. */
    if (lane->script->input < 0) {
        consumer->satisfied = consumer->needs_order;
        return drain(lane, error);
    }
    return lane->spec.layout->format->writer_append(lane->writer, batch, error);
}

static bool finish_lane(void *data, SkepThread *thread, size_t number, GError **error) {
    Lane *lane = &((Transform *)data)->lanes[number];
    const SkepTask *task = lane->transform->execution->task;
    lane->thread = thread;
    if (!lane->script)
        return true;
    if (!lane->spec.layout->format->writer_finish(lane->writer, error))
        return false;
    skep_script_close_input(lane->script);
    if (!drain(lane, error))
        return false;
    if (task->log && lane->script->complaints->len) {
        g_autofree char *line = g_strdup_printf("The script '%s' said: %s", lane->script->command,
                                                g_strchomp(lane->script->complaints->str));
        task->log(line, task->log_data);
    }
    return true;
}

/* The operator */

bool skep_run_transform(SkepExecution *execution, const SkepPlan *node, SkepConsumer *out, GError **error) {
    g_autofree char *folder =
        skep_script_make_folder(&node->transform, execution->task->settings.scratch_folder, error);
    if (!folder)
        return false;
    Transform transform = {
        .consumer = {.push = push, .node = node, .next = out, .needs_order = node->transform.takes_all_rows},
        .execution = execution,
        .node = node,
        .folder = folder,
        .fields = skep_arena_new0(execution->arena, uint32_t, node->n_outputs),
        .lanes = skep_arena_new0(execution->arena, Lane, execution->n_threads)};
    for (const SkepConsumer *consumer = out; consumer; consumer = consumer->next)
        transform.may_stop |= consumer->may_stop;
    for (uint32_t i = 0; i < node->n_outputs; i++)
        transform.fields[i] = i;
    for (uint32_t i = 0; i < execution->n_threads; i++)
        transform.lanes[i].transform = &transform;

    bool ok =
        skep_run(execution, node->children[0], &transform.consumer, error) &&
        skep_run_morsels(execution, node, out, transform.consumer.needs_order ? 1 : execution->n_threads,
                         finish_lane, &transform, error);
    for (Lane *lane = transform.lanes; lane < transform.lanes + execution->n_threads; lane++) {
        skep_script_free(lane->script);
        if (lane->writer)
            lane->spec.layout->format->writer_close(lane->writer);
        skep_output_free(lane->spec.output);
    }
    skep_fs_remove(folder, NULL);
    return ok;
}
