/* Runs one query on the caller's thread: stage after stage, each as tasks on the query's workers.
 *
 * The first failure cancels the stage's other tasks, and a worker that does not obey in time is killed. A
 * task is sent again only if its worker died without reading it; one that crashed a worker would crash the
 * next. A query that proves long lets shorter ones have the cores first, or starts again if it was on trial.
 */
#include "exec/dispatch/pool.h"

#include "exec/dispatch/run.h"
#include "exec/operators/script.h"
#include "exec/plan/json.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRESS_MICROS (250 * G_TIME_SPAN_MILLISECOND)
#define REVIEW_MICROS (25 * G_TIME_SPAN_MILLISECOND)
#define LONG_QUERY_MICROS (100 * G_TIME_SPAN_MILLISECOND) /* of processor time */
/* Tasks look for a cancel between batches. One that is stuck in a costly batch is cheaper to replace. */
#define CANCEL_GRACE_MICROS (100 * G_TIME_SPAN_MILLISECOND)

/* A place for a worker. Task i of each stage runs in slot i. */
typedef struct {
    SkepProcess *process; /* NULL until needed, and once lost */
    bool is_busy, was_lost, has_yielded;
    int64_t counted_micros; /* its worker's processor time when it was last added to the query's */
} Slot;

typedef struct {
    SkepDispatcher *pool;
    SkepRun common;
    SkepShare share;
    json_t **sample;
    uint32_t n_slots;
    Slot *slots;
    GPollFD *polled; /* one for each slot, then the cancellable's */

    const SkepStage *stage;
    SkepOrder order;
    uint32_t n_busy;
    uint64_t *input_bytes;   /* by task, from hash exchanges */
    int64_t deadline_micros; /* for the next review, or after an error for the tasks to end */
    int64_t used_micros, n_reviews;
    bool outlasted_trial;
} Run;

static void fail(Run *run, GError *error) {
    if (!skep_run_fail(&run->common, error))
        return;
    run->deadline_micros = g_get_monotonic_time() + CANCEL_GRACE_MICROS;
    for (uint32_t i = 0; i < run->n_slots; i++)
        if (run->slots[i].is_busy)
            skep_process_interrupt(run->slots[i].process, SKEP_INTERRUPT_CANCEL);
}

static void set_busy(Run *run, Slot *slot, bool is_busy) {
    run->n_busy += (uint32_t)is_busy - (uint32_t)slot->is_busy;
    slot->is_busy = is_busy;
    run->polled[slot - run->slots] =
        (GPollFD){.fd = is_busy ? slot->process->channel : -1, .events = G_IO_IN};
}

static void lose_worker(Run *run, Slot *slot) {
    set_busy(run, slot, false);
    int pid = slot->process->pid, status = skep_process_end(g_steal_pointer(&slot->process));
    slot->was_lost = true;
    skep_script_remove_folders(run->pool->settings.scratch_folder, pid);
    fail(run, WIFSIGNALED(status) ? g_error_new(SKEP_ERROR, SKEP_ERROR_INTERNAL,
                                                "The query's worker process %d ended on signal %d (%s)", pid,
                                                WTERMSIG(status), g_strsignal(WTERMSIG(status)))
                                  : g_error_new(SKEP_ERROR, SKEP_ERROR_INTERNAL,
                                                "The query's worker process %d exited with status %d", pid,
                                                WEXITSTATUS(status)));
}

/* A task that a hot key has given most of the stage's input also gets most of the threads. */
static uint32_t threads_for(const Run *run, uint32_t task) {
    uint32_t n_tasks = run->stage->output.n_tasks, n_even = MAX(run->share.n_threads / n_tasks, 1);
    uint64_t own_bytes = run->input_bytes[task], all_bytes = 1;
    for (uint32_t p = 0; p < n_tasks; p++)
        all_bytes += run->input_bytes[p];
    return MAX(n_even, (own_bytes * run->share.n_threads + all_bytes / 2) / all_bytes);
}

static bool send_order(Run *run, Slot *slot) {
    SkepProcess *process = slot->process;
    const SkepStageOutput *output = &run->stage->output;
    skep_process_drop_evicted(process);
    if (run->order.use_cache)
        skep_process_map_new(process);
    run->order.task.index = (uint32_t)(slot - run->slots);
    run->order.task.output_paths = output->paths + (size_t)run->order.task.index * output->n_partitions;
    run->order.task.settings.n_threads = threads_for(run, run->order.task.index);
    run->order.cache_room_bytes = skep_ledger_room(run->pool->ledger);
    json_t *message = skep_order_to_json(&run->order);
    if (process->query_number != run->share.number)
        json_object_set(message, "query", run->common.query);
    process->query_number = run->share.number;
    process->n_tasks++;
    slot->has_yielded = false;
    slot->counted_micros = skep_process_micros(process);
    return skep_process_send(process, SKEP_MESSAGE_TASK, message, -1);
}

/* Ends a worker that never read its order. Returns whether to try another: a new one's death is no accident.
 */
static bool discard_unstarted(Run *run, Slot *slot) {
    if (!slot->process->has_been_idle || run->common.error) {
        lose_worker(run, slot);
        return false;
    }
    set_busy(run, slot, false);
    skep_process_end(g_steal_pointer(&slot->process));
    return true;
}

static void start_task(Run *run, Slot *slot) {
    do {
        GError *error = NULL;
        if (!slot->process && !(slot->process = skep_pool_take_worker(run->pool, &error))) {
            fail(run, error);
            return;
        }
        if (send_order(run, slot)) {
            set_busy(run, slot, true);
            return;
        }
    } while (discard_unstarted(run, slot));
}

static void hear(Run *run, const Slot *slot, SkepMessageKind kind, const json_t *message) {
    GError *error = NULL;
    if (!skep_run_hear(&run->common, run->stage->number, (uint32_t)(slot - run->slots), kind, message,
                       &error))
        fail(run, error);
}

static void count_time(Run *run, Slot *slot) {
    int64_t micros = MAX(skep_process_micros(slot->process), slot->counted_micros);
    run->used_micros += micros - slot->counted_micros;
    slot->counted_micros = micros;
}

static void finish_task(Run *run, Slot *slot, const json_t *report) {
    count_time(run, slot);
    set_busy(run, slot, false);
    slot->process->has_been_idle = true;
    g_autoptr(GArray) used = skep_message_numbers(json_object_get(report, "used"));
    if (skep_ledger_record_use(run->pool->ledger, used, skep_message_integer(report, "refused"),
                               g_get_monotonic_time()))
        skep_pool_drop_evicted(run->pool);
    hear(run, slot, SKEP_MESSAGE_DONE, report);
    if (run->sample && !run->common.error)
        *run->sample = json_incref(json_object_get(report, "sample"));
}

static void receive(Run *run, Slot *slot) {
    SkepMessageKind kind;
    int fd;
    json_auto_t *message = skep_channel_receive(slot->process->channel, &kind, &fd);
    if (!message) {
        /* A socket is reset when its other end closes with bytes unread. */
        if (errno != ECONNRESET)
            lose_worker(run, slot);
        else if (discard_unstarted(run, slot))
            start_task(run, slot);
    } else if (kind == SKEP_MESSAGE_DONE) {
        finish_task(run, slot, message);
    } else if (kind == SKEP_MESSAGE_SEGMENT) {
        SkepSegmentHandle handle = {skep_message_integer(message, "id"), fd};
        if (!skep_ledger_publish(run->pool->ledger, &slot->process->pins, handle,
                                 skep_message_integer(message, "bytes")))
            skep_process_interrupt(slot->process, SKEP_INTERRUPT_CACHE_FULL);
    } else {
        hear(run, slot, kind, message);
    }
}

static void review(Run *run, Slot *slot) {
    count_time(run, slot);
    if (run->n_reviews % (PROGRESS_MICROS / REVIEW_MICROS) == 0)
        skep_process_interrupt(slot->process, SKEP_INTERRUPT_PROGRESS);
    if (run->share.trial_micros && run->used_micros > run->share.trial_micros) {
        run->outlasted_trial = true;
        fail(run, g_error_new_literal(SKEP_ERROR, SKEP_ERROR_CANCELLED, "The query outlasted its trial"));
    } else if (!run->share.trial_micros && !slot->has_yielded && run->used_micros > LONG_QUERY_MICROS &&
               skep_pool_is_contended(run->pool)) {
        slot->has_yielded = true;
        skep_process_interrupt(slot->process, SKEP_INTERRUPT_YIELD);
    }
}

static void pass_deadline(Run *run) {
    bool had_failed = run->common.error != NULL;
    run->deadline_micros = g_get_monotonic_time() + REVIEW_MICROS;
    run->n_reviews++;
    for (Slot *slot = run->slots; slot < run->slots + run->n_slots; slot++) {
        if (slot->is_busy && had_failed)
            lose_worker(run, slot);
        else if (slot->is_busy && !run->common.error)
            review(run, slot);
    }
}

static void await_tasks(Run *run) {
    while (run->n_busy) {
        if (!run->common.error && g_cancellable_is_cancelled(run->common.options->cancellable))
            fail(run, skep_cancelled_error());
        int64_t wait_micros = run->deadline_micros - g_get_monotonic_time();
        if (wait_micros <= 0) {
            pass_deadline(run);
            continue;
        }
        uint32_t n_polled = run->n_slots + !run->common.error;
        if (g_poll(run->polled, n_polled, (int)(wait_micros / G_TIME_SPAN_MILLISECOND) + 1) <= 0)
            continue;
        for (uint32_t i = 0; i < run->n_slots; i++)
            if (run->polled[i].revents)
                receive(run, &run->slots[i]);
    }
}

static size_t n_paths(const SkepStage *stage) {
    return (size_t)stage->output.n_tasks * stage->output.n_partitions;
}

static void prepare_stage(Run *run, SkepStage *stage) {
    SkepStageOutput *output = &stage->output;
    const char **paths = skep_arena_new0(run->common.arena, const char *, n_paths(stage));
    for (size_t i = 0; i < n_paths(stage); i++)
        paths[i] =
            skep_arena_printf(run->common.arena, "%s/%" G_GUINT64_FORMAT "-%u-%zu",
                              run->pool->settings.scratch_folder, run->share.number, output->border->id, i);
    output->paths = paths;
    SkepStageOutput *inputs = skep_arena_new0(run->common.arena, SkepStageOutput, stage->n_inputs);
    run->input_bytes = skep_arena_new0(run->common.arena, uint64_t, output->n_tasks);
    for (uint32_t i = 0; i < stage->n_inputs; i++) {
        inputs[i] = stage->inputs[i].stage->output;
        struct stat info;
        for (size_t f = 0; output->n_tasks > 1 && inputs[i].n_partitions == output->n_tasks &&
                           f < n_paths(stage->inputs[i].stage);
             f++)
            if (stat(inputs[i].paths[f], &info) == 0)
                run->input_bytes[f % output->n_tasks] += info.st_size;
    }

    run->order = skep_run_order(&run->common, stage->number);
    run->order.use_cache = run->common.options->use_cache;
    run->order.samples = run->sample != NULL;
    SkepTask *task = &run->order.task;
    task->n_inputs = stage->n_inputs;
    task->inputs = inputs;
    task->n_output_paths = output->n_partitions;
    task->settings.scratch_folder = run->pool->settings.scratch_folder;
    task->settings.memory_limit_bytes = run->share.memory_bytes / output->n_tasks;
    run->stage = stage;
    run->deadline_micros = g_get_monotonic_time() + REVIEW_MICROS;
}

static void run_stage(Run *run, SkepStage *stage) {
    prepare_stage(run, stage);
    for (uint32_t i = 0; i < stage->output.n_tasks && !run->common.error; i++)
        start_task(run, &run->slots[i]);
    await_tasks(run);
}

static void run_stages(Run *run) {
    SkepStage **stages = run->common.stages;
    uint32_t n_started = 0;
    while (n_started < run->common.result->n_stages && !run->common.error)
        run_stage(run, stages[n_started++]);
    const SkepStage *last = stages[run->common.result->n_stages - 1];
    if (!run->common.error)
        skep_run_open_result(&run->common, last->output.paths, n_paths(last));
    for (uint32_t s = 0; s < n_started; s++)
        for (size_t i = 0; i < n_paths(stages[s]); i++)
            unlink(stages[s]->output.paths[i]);
}

/* Runs a query that has been admitted, and leaves the pool. Gives NULL and no error if it failed a trial. */
static SkepRunResult *attempt(SkepDispatcher *pool, const SkepQuery *query, const SkepRunOptions *options,
                              const SkepShare *share, json_t **sample, GError **error) {
    uint32_t n_slots = MAX(options->n_workers, 1);
    Run run = {.pool = pool,
               .common = skep_run_begin(query, options, (SkepSpread){.n_tasks = n_slots}),
               .share = *share,
               .sample = sample,
               .n_slots = n_slots};
    SkepArena *arena = run.common.arena;
    run.slots = skep_arena_new0(arena, Slot, run.n_slots);
    run.polled = skep_arena_new0(arena, GPollFD, run.n_slots + 1);
    for (uint32_t i = 0; i <= run.n_slots; i++)
        run.polled[i].fd = -1;
    bool polls_cancellable = g_cancellable_make_pollfd(options->cancellable, &run.polled[run.n_slots]);

    run_stages(&run);

    if (polls_cancellable)
        g_cancellable_release_fd(options->cancellable);
    /* In reverse, so that the next query's tasks meet the workers that read the same blocks. */
    for (uint32_t i = run.n_slots; i-- > 0;)
        if (run.slots[i].process || run.slots[i].was_lost)
            skep_pool_return_worker(pool, run.slots[i].process);
    skep_pool_leave(pool, &run.share);
    return skep_run_end(&run.common, run.outlasted_trial ? NULL : error);
}

static bool has_effects(const SkepQuery *query) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    const SkepPlan **nodes = skep_query_nodes(arena, query);
    for (uint32_t id = 0; id < query->n_nodes; id++)
        if (nodes[id] && (nodes[id]->kind == SKEP_PLAN_FILE_SINK || nodes[id]->kind == SKEP_PLAN_TRANSFORM))
            return true;
    return query->n_user_functions > 0;
}

SkepRunResult *skep_pool_run(SkepDispatcher *pool, const SkepQuery *query, const SkepRunOptions *options,
                             json_t **sample, GError **error) {
    SkepArrival arrival = has_effects(query) ? SKEP_ARRIVAL_ONCE : SKEP_ARRIVAL_MAY_TRY;
    for (SkepShare share = {0}; skep_pool_admit(pool, options, arrival, &share, error);
         arrival = SKEP_ARRIVAL_AGAIN) {
        GError *failure = NULL;
        SkepRunResult *result = attempt(pool, query, options, &share, sample, &failure);
        if (failure)
            g_propagate_error(error, failure);
        if (result || failure)
            return result;
    }
    return NULL;
}
