/* A worker has two threads of its own. One reads the channel and runs each task itself, so that starting a
 * task wakes one thread. The main thread waits for interrupts, and ends the process when the server has gone.
 * A thread cannot get back the priority that it has yielded, so a new one takes over after that task. */
#include "exec/worker/worker.h"

#include "conf/conf.h"
#include "exec/cache/column_cache.h"
#include "exec/operators/threads.h"
#include "exec/plan/json.h"
#include "exec/worker/order.h"
#include "exec/worker/sampler.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define TASK_STACK_BYTES ((size_t)64 << 20)
#define IDLE_MILLIS 5000    /* after which pooled memory goes back to the system */
#define PROGRESS_MILLIS 500 /* for an executor, which does not ask */
#define MALLOC_KEPT_BYTES (32 << 20)

typedef struct {
    int output;
    SkepColumnCache *cache;
    SkepArena *query_arena, *task_arena;
    const SkepQuery *query;
    const SkepPlan **nodes;
    GTimeZone *time_zone; /* the last task's, held so that GLib need not read it again */

    GMutex lock; /* guards the rest, and sending */
    SkepTask *task;
    uint32_t n_tasks, cancelled_task;
    pthread_t thread; /* that runs tasks */
    pid_t thread_id;
    bool has_yielded; /* so its successor is waiting for it to end */
} Worker;

/* A failure means that the server has gone, which the main thread will hear. */
static void send_message(Worker *worker, SkepMessageKind kind, json_t *message, int fd) {
    g_mutex_lock(&worker->lock);
    skep_channel_send(worker->output, kind, message, fd);
    g_mutex_unlock(&worker->lock);
}

static void send_log(const char *line, void *worker) {
    send_message(worker, SKEP_MESSAGE_LOG, json_pack("{so}", "line", skep_json_text(line)), -1);
}

static void send_segment(uint64_t id, int fd, size_t n_bytes, void *worker) {
    send_message(worker, SKEP_MESSAGE_SEGMENT,
                 json_pack("{sI sI}", "id", (json_int_t)id, "bytes", (json_int_t)n_bytes), fd);
}

static SkepOrder *read_order(Worker *worker, const json_t *message) {
    const json_t *query = json_object_get(message, "query");
    if (query) {
        skep_arena_reset(worker->query_arena);
        worker->query = skep_query_from_json(worker->query_arena, query);
        worker->nodes = skep_query_nodes(worker->query_arena, worker->query);
    }
    skep_arena_reset(worker->task_arena);
    SkepOrder *order = skep_order_from_json(worker->task_arena, message, worker->query, worker->nodes);
    g_clear_pointer(&worker->time_zone, g_time_zone_unref);
    worker->time_zone = order->task.environment->time_zone;
    order->task.cache = order->use_cache ? worker->cache : NULL;
    order->task.log = send_log;
    order->task.log_data = worker;
    return order;
}

static void set_task(Worker *worker, SkepTask *task) {
    g_mutex_lock(&worker->lock);
    worker->task = task;
    if (task)
        task->cancelled = ++worker->n_tasks == worker->cancelled_task;
    g_mutex_unlock(&worker->lock);
}

static void give_memory_back(void) {
    skep_memory_trim(0);
    malloc_trim(0);
}

static void run_task(Worker *worker, const json_t *message) {
    SkepOrder *order = read_order(worker, message);
    skep_isa_cap(order->isa_cap);
    skep_column_cache_set_room(worker->cache, order->cache_room_bytes);

    g_autoptr(GError) error = NULL;
    json_t *sample = NULL;
    set_task(worker, &order->task);
    if (!worker->time_zone)
        skep_set_error(&error, SKEP_ERROR_INTERNAL, SKEP_NO_POS,
                       "A worker cannot load the session's time zone");
    else if (order->samples)
        sample = skep_sampler_run(&order->task, &error);
    else
        skep_task_run(&order->task, &error);
    set_task(worker, NULL);

    json_t *report = skep_report_to_json(&order->task, error);
    g_autoptr(GArray) used = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    size_t refused_bytes = skep_column_cache_take_usage(worker->cache, used);
    json_object_set_new(report, "used", skep_message_from_numbers(used));
    json_object_set_new(report, "refused", json_integer((json_int_t)refused_bytes));
    if (sample)
        json_object_set_new(report, "sample", sample);
    send_message(worker, SKEP_MESSAGE_DONE, report, -1);
    /* A query that was stopped may have been far larger than those that will follow. */
    if (error)
        give_memory_back();
}

static void drop_segments(Worker *worker, const json_t *message) {
    g_autoptr(GArray) ids = skep_message_numbers(json_object_get(message, "ids"));
    for (uint32_t i = 0; i < ids->len; i++)
        skep_column_cache_drop(worker->cache, g_array_index(ids, uint64_t, i));
}

static bool has_yielded(Worker *worker) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&worker->lock);
    return worker->has_yielded;
}

static void *serve(void *data) {
    Worker *worker = data;
    if (has_yielded(worker)) {
        pthread_join(worker->thread, NULL);
        skep_threads_dismiss();
    }
    g_mutex_lock(&worker->lock);
    worker->thread = pthread_self();
    worker->thread_id = gettid();
    worker->has_yielded = false;
    g_mutex_unlock(&worker->lock);
    while (!has_yielded(worker)) {
        if (poll(&(struct pollfd){.fd = SKEP_CHANNEL_FD, .events = POLLIN}, 1, IDLE_MILLIS) == 0)
            give_memory_back();
        SkepMessageKind kind;
        int fd;
        json_auto_t *message = skep_channel_receive(SKEP_CHANNEL_FD, &kind, &fd);
        if (!message)
            exit(0); /* with its handlers, in which a sanitizer looks for leaks */
        if (kind == SKEP_MESSAGE_TASK)
            run_task(worker, message);
        else if (kind == SKEP_MESSAGE_DROP)
            drop_segments(worker, message);
        else if (fd >= 0)
            skep_column_cache_map(worker->cache, skep_message_integer(message, "id"), fd);
        if (fd >= 0)
            close(fd);
    }
    return NULL;
}

/* Returns the error number. */
static int start_serving(Worker *worker) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TASK_STACK_BYTES);
    int failure = pthread_create(&thread, &attributes, serve, worker);
    pthread_attr_destroy(&attributes);
    return failure;
}

static void handle_interrupt(Worker *worker, SkepInterrupt interrupt) {
    g_mutex_lock(&worker->lock);
    SkepTask *task = interrupt.task == worker->n_tasks ? worker->task : NULL;
    if (interrupt.kind == SKEP_INTERRUPT_CANCEL) {
        worker->cancelled_task = interrupt.task; /* which may not have started yet */
        if (task)
            task->cancelled = true;
    } else if (task && interrupt.kind == SKEP_INTERRUPT_CACHE_FULL) {
        skep_column_cache_set_room(worker->cache, 0);
    } else if (task && interrupt.kind == SKEP_INTERRUPT_YIELD) {
        if (!worker->has_yielded && (worker->has_yielded = start_serving(worker) == 0)) {
            skep_thread_yield(worker->thread_id);
            skep_threads_yield();
        }
    } else if (task) {
        skep_channel_send(worker->output, SKEP_MESSAGE_PROGRESS,
                          json_pack("{sI sI}", "done", (json_int_t)task->n_blocks_done, "found",
                                    (json_int_t)task->n_blocks_found),
                          -1);
    }
    g_mutex_unlock(&worker->lock);
}

static void prepare_process(void) {
    prctl(PR_SET_NAME, "skep-worker");
    /* A terminal or a service manager signals the whole group; it is for the server to wind queries down. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    /* A write past a limit on file size, or to a script that has ended, is then an error and not a crash. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Each task would otherwise fault its arenas in anew. */
    mallopt(M_MMAP_THRESHOLD, MALLOC_KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, MALLOC_KEPT_BYTES);
    /* Short of memory, the kernel should kill a worker and not the server. */
    g_file_set_contents_full("/proc/self/oom_score_adj", "500", -1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

/* Moves the pipes out of the way of whatever users' code prints, and drops what the server would not pass on.
 */
static bool join_executor(Worker *worker) {
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (skep_suggests_secret(*name))
            g_unsetenv(*name);
    if (dup3(STDIN_FILENO, SKEP_CHANNEL_FD, O_CLOEXEC) < 0)
        return false;
    worker->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return worker->output >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && freopen("/dev/null", "r", stdin);
}

static void await_executor_end(Worker *worker) {
    while (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = SKEP_CHANNEL_FD}, 1, PROGRESS_MILLIS)) == 0) {
        g_mutex_lock(&worker->lock);
        SkepInterrupt interrupt = {SKEP_INTERRUPT_PROGRESS, worker->n_tasks};
        g_mutex_unlock(&worker->lock);
        handle_interrupt(worker, interrupt);
    }
}

int skep_worker_main(bool has_pipes) {
    static Worker worker = {.output = SKEP_CHANNEL_FD};
    int type;
    if (has_pipes
            ? !join_executor(&worker)
            : getsockopt(SKEP_INTERRUPT_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0) {
        g_printerr("skep: workers are started by `skep serve`\n");
        return 2;
    }
    prepare_process();
    worker.cache = skep_column_cache_new(send_segment, &worker);
    worker.query_arena = skep_arena_new();
    worker.task_arena = skep_arena_new();

    int failure = start_serving(&worker);
    if (failure) {
        g_printerr("skep: a worker cannot start its thread: %s\n", g_strerror(failure));
        return 1;
    }
    SkepInterrupt interrupt;
    if (has_pipes)
        await_executor_end(&worker);
    while (!has_pipes && TEMP_FAILURE_RETRY(recv(SKEP_INTERRUPT_FD, &interrupt, sizeof interrupt,
                                                 MSG_WAITALL)) == sizeof interrupt)
        handle_interrupt(&worker, interrupt);
    _exit(0); /* exit handlers must not run under a task */
}
