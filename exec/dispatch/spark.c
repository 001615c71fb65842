/* One query on Spark, over a connection of its own to spark/Query.java:
 *   from the driver, the "slots" that it has for tasks, and its "application";
 *   to it, a "request" that describes the stages, then the plan, and then each stage's order;
 *   from it, all that workers say, with their "stage" and "task", and at last the outcome.
 * To cancel, the server shuts its side. The driver answers once no worker of the query runs. */
#include "exec/dispatch/run.h"
#include "exec/dispatch/spark_driver.h"
#include "exec/plan/json.h"

#include <sys/socket.h>
#include <unistd.h>

#define CANCEL_GRACE_MILLIS 10000
#define MAX_ATTEMPTS 3

typedef struct {
    SkepRun run;
    SkepSpark *spark;
    int socket;
    const char *folder;    /* where the driver puts what it collects */
    bool *must_run_once;   /* by stage, like the next */
    int64_t *first_rounds; /* in which Spark ran its tasks, counted from 1 */
    bool is_spoiled;
} Job;

static void fail(Job *job, GError *error) {
    if (skep_run_fail(&job->run, error))
        shutdown(job->socket, SHUT_WR);
}

/* The stages */

static bool is_determinate(const Job *job, const SkepStage *stage) {
    return stage->is_determinate && !job->run.options->is_unrepeatable;
}

/* Spark repeats what follows an indeterminate task that it runs again, but a job that has ended keeps what it
 * saw. A SHARED stage may be read in several jobs, which must all see the same rows. */
static bool *find_unrepeatable_stages(const Job *job, bool *may_vary) {
    const SkepRun *run = &job->run;
    uint32_t n_stages = run->result->n_stages;
    bool *must_run_once = skep_arena_new0(run->arena, bool, n_stages);
    for (uint32_t s = 0; s < n_stages; s++) {
        const SkepStage *stage = run->stages[s];
        may_vary[s] = !is_determinate(job, stage);
        for (uint32_t i = 0; i < stage->n_inputs; i++)
            may_vary[s] |= !skep_stage_is_broadcast(stage->inputs[i].stage) && stage->inputs[i].is_read &&
                           may_vary[stage->inputs[i].stage->number];
        must_run_once[s] = may_vary[s] && stage->output.border->kind == SKEP_PLAN_SHARED;
    }
    return must_run_once;
}

static json_t *describe_stage(const Job *job, const SkepStage *stage, const bool *may_vary) {
    json_t *inputs = json_array();
    for (const SkepStageInput *input = stage->inputs; input < stage->inputs + stage->n_inputs; input++) {
        const char *extent = skep_stage_is_broadcast(input->stage) ? "WHOLE"
                             : input->is_read                      ? "SHARE"
                             : !may_vary[input->stage->number]     ? "IF_SMALL"
                                                                   : NULL;
        if (extent)
            json_array_append_new(inputs,
                                  json_pack("{si ss}", "stage", input->stage->number, "extent", extent));
    }
    const SkepStageOutput *output = &stage->output;
    uint32_t n_partitions = output->border->kind == SKEP_PLAN_SHARED ? output->n_tasks : output->n_partitions;
    return json_pack("{si si si si sb so}", "border", output->border->id, "tasks", output->n_tasks, "files",
                     output->n_partitions, "partitions", n_partitions, "determinate",
                     is_determinate(job, stage), "inputs", inputs);
}

static bool send_request(Job *job) {
    const SkepRun *run = &job->run;
    const SkepRunOptions *options = run->options;
    bool *may_vary = skep_arena_new0(run->arena, bool, run->result->n_stages);
    job->first_rounds = skep_arena_new0(run->arena, int64_t, run->result->n_stages);
    job->must_run_once = find_unrepeatable_stages(job, may_vary);
    json_t *stages = json_array();
    for (uint32_t s = 0; s < run->result->n_stages; s++)
        json_array_append_new(stages, describe_stage(job, run->stages[s], may_vary));
    json_int_t limit_bytes =
        options->result_limit_bytes ? (json_int_t)options->result_limit_bytes : INT64_MAX;
    bool ok = skep_channel_send(
                  job->socket, SKEP_MESSAGE_TASK,
                  json_pack("{s{so so sI so}}", "request", "name", skep_json_text(options->name), "folder",
                            skep_json_text(job->folder), "limit", limit_bytes, "stages", stages),
                  -1) &&
              skep_channel_send(job->socket, SKEP_MESSAGE_TASK, json_pack("{sO}", "query", run->query), -1);
    size_t memory_bytes = skep_conf_bytes(job->spark->conf, "skep.spark.task.memory");
    for (uint32_t s = 0; ok && s < run->result->n_stages; s++) {
        SkepOrder order = skep_run_order(run, s);
        order.task.settings.memory_limit_bytes =
            options->memory_limit_bytes ? MIN(options->memory_limit_bytes, memory_bytes) : memory_bytes;
        order.task.settings.is_on_cluster = true;
        ok = skep_channel_send(job->socket, SKEP_MESSAGE_TASK, skep_order_to_json(&order), -1);
    }
    return ok;
}

/* What the driver says */

static void hear_worker(Job *job, SkepMessageKind kind, const json_t *message) {
    SkepRun *run = &job->run;
    uint64_t stage = skep_message_integer(message, "stage"), task = skep_message_integer(message, "task");
    GError *error = NULL;
    if (stage >= run->result->n_stages || task >= run->result->stages[stage].n_tasks) {
        fail(job, g_error_new_literal(SKEP_ERROR, SKEP_ERROR_INTERNAL,
                                      "Spark reports a task that does not exist"));
        return;
    }
    if (kind == SKEP_MESSAGE_DONE) {
        SkepStageCost *cost = &run->result->stages[stage];
        const json_t *costs = json_object_get(message, "costs");
        bool is_repeat = run->tasks[stage][task].has_reported;
        cost->n_repeats += is_repeat;
        cost->read_bytes += skep_message_integer(costs, "read");
        cost->written_bytes += skep_message_integer(costs, "written");
        cost->micros += skep_message_integer(costs, "micros");
        /* Within one round, as when it speculates, Spark keeps one attempt's output before any is read. */
        int64_t round = skep_message_integer(message, "round"), *first = &job->first_rounds[stage];
        *first = *first ? *first : round;
        job->is_spoiled |= is_repeat && job->must_run_once[stage] && round != *first;
    }
    if (!skep_run_hear(run, stage, task, kind, message, &error))
        fail(job, error);
}

static void hear_outcome(Job *job, const json_t *outcome) {
    SkepRun *run = &job->run;
    const json_t *files = json_object_get(outcome, "files");
    const char *failure = skep_json_get_text(run->arena, json_object_get(outcome, "failure"));
    job->is_spoiled = !run->error && (job->is_spoiled || json_is_true(json_object_get(outcome, "spoiled")));
    if (job->is_spoiled)
        failure = "it lost rows that it cannot compute in the same way again";
    GError *error = NULL;
    if (failure)
        skep_set_error(&error, SKEP_ERROR_IO, SKEP_NO_POS, "The query failed on Spark: %s", failure);
    else if (!files)
        skep_fail_large_result(&error);
    if (error)
        fail(job, error);
    const char **paths = skep_arena_new0(run->arena, const char *, json_array_size(files));
    for (size_t i = 0; i < json_array_size(files); i++)
        paths[i] = skep_json_get_text(run->arena, json_array_get(files, i));
    skep_run_open_result(run, paths, json_array_size(files));
}

/* Returns false if the driver has not spoken in time after a failure. */
static bool await_message(Job *job, GPollFD cancellable) {
    GPollFD polled[] = {{.fd = job->socket, .events = G_IO_IN}, cancellable};
    while (!polled[0].revents) {
        if (g_cancellable_is_cancelled(job->run.options->cancellable))
            fail(job, skep_cancelled_error());
        if (g_poll(polled, job->run.error ? 1 : 2, job->run.error ? CANCEL_GRACE_MILLIS : -1) == 0)
            return false;
    }
    return true;
}

static json_t *receive(int socket, SkepMessageKind *kind) {
    int fd;
    return skep_channel_receive(socket, kind, &fd); /* Java cannot send a descriptor */
}

static void await_outcome(Job *job) {
    GCancellable *cancellable = job->run.options->cancellable;
    GPollFD polled = {.fd = -1};
    bool polls_cancellable = g_cancellable_make_pollfd(cancellable, &polled);
    for (bool is_over = false; !is_over && await_message(job, polled);) {
        SkepMessageKind kind;
        json_auto_t *message = receive(job->socket, &kind);
        is_over = !json_object_get(message, "stage");
        if (!message)
            fail(job, skep_spark_lost_error(job->spark));
        else if (is_over)
            hear_outcome(job, message);
        else
            hear_worker(job, kind, message);
    }
    if (polls_cancellable)
        g_cancellable_release_fd(cancellable);
}

static void run_job(Job *job) {
    g_autofree char *folder = g_build_filename(job->spark->folder, "query-XXXXXX", NULL);
    if (!g_mkdtemp(folder)) {
        skep_fail_errno(&job->run.error, "Cannot make a folder in %s", job->spark->folder);
        return;
    }
    job->folder = folder;
    if (send_request(job))
        await_outcome(job);
    else
        fail(job, skep_spark_lost_error(job->spark));
    skep_fs_remove(folder, NULL);
}

static SkepRunResult *attempt(const SkepQuery *query, const SkepRunOptions *options, bool *is_spoiled,
                              GError **error) {
    Job job = {.spark = options->spark,
               .socket = skep_spark_connect(options->spark, options->cancellable, error)};
    *is_spoiled = false;
    if (job.socket < 0)
        return NULL;
    SkepMessageKind kind;
    json_auto_t *greeting = receive(job.socket, &kind);
    SkepSpread spread = {.n_tasks = options->n_workers};
    if (options->n_workers <= 1)
        spread = (SkepSpread){.n_tasks = MAX(skep_message_integer(greeting, "slots"), 1),
                              .task_bytes = skep_conf_bytes(job.spark->conf, "skep.spark.task.memory") / 2};
    job.run = skep_run_begin(query, options, spread);
    job.run.result->application = g_strdup(json_string_value(json_object_get(greeting, "application")));
    run_job(&job);
    close(job.socket);
    *is_spoiled = job.is_spoiled;
    return skep_run_end(&job.run, error);
}

SkepRunResult *skep_spark_run(const SkepQuery *query, const SkepRunOptions *options, GError **error) {
    for (int n_attempts = 1;; n_attempts++) {
        bool is_spoiled;
        g_autoptr(GError) failure = NULL;
        SkepRunResult *result = attempt(query, options, &is_spoiled, &failure);
        if (!is_spoiled || n_attempts == MAX_ATTEMPTS) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return result;
        }
        if (options->log)
            options->log(
                "Spark lost rows that it cannot compute in the same way again, so the query starts over",
                options->data);
    }
}
