#include "exec/dispatch/run.h"

#include "exec/dispatch/pool.h"
#include "exec/dispatch/spark.h"
#include "exec/plan/json.h"

SkepRun skep_run_begin(const SkepQuery *query, const SkepRunOptions *options, SkepSpread spread) {
    SkepRunResult *result = g_new0(SkepRunResult, 1);
    SkepRun run = {.options = options,
                   .arena = skep_arena_new(),
                   .query = skep_query_to_json(query),
                   .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
                   .result = result};
    run.stages = skep_stages_cut(run.arena, query, spread, &result->n_stages);
    run.tasks = skep_arena_new0(run.arena, SkepTaskProgress *, result->n_stages);
    result->profile = g_new0(SkepNodeProfile, query->n_nodes);
    result->stages = g_new0(SkepStageCost, result->n_stages);
    for (uint32_t s = 0; s < result->n_stages; s++) {
        uint32_t n_tasks = result->stages[s].n_tasks = run.stages[s]->output.n_tasks;
        run.tasks[s] = skep_arena_new0(run.arena, SkepTaskProgress, n_tasks);
        result->n_tasks += n_tasks;
    }
    return run;
}

GError *skep_cancelled_error(void) {
    return g_error_new_literal(SKEP_ERROR, SKEP_ERROR_CANCELLED, "The query was cancelled");
}

bool skep_run_fail(SkepRun *run, GError *error) {
    if (run->error) {
        g_error_free(error);
        return false;
    }
    run->error = error;
    return true;
}

SkepOrder skep_run_order(const SkepRun *run, uint32_t stage) {
    const SkepRunOptions *options = run->options;
    const SkepStageOutput *output = &run->stages[stage]->output;
    return (SkepOrder){
        .task = {.root = output->border,
                 .n_tasks = output->n_tasks,
                 .settings = {.batch_rows = options->batch_rows ? options->batch_rows : SKEP_BATCH_ROWS,
                              .result_limit_bytes = options->result_limit_bytes,
                              .failing_charge = options->failing_charge,
                              .force_spill = options->force_spill,
                              .profile = options->profile,
                              .seed = run->seed},
                 .environment = options->environment},
        .isa_cap = options->isa_cap};
}

/* Another attempt at a task starts from nothing, and progress must not go back. */
static void advance(uint64_t *own, uint64_t *total, uint64_t now) {
    *total += MAX(now, *own) - *own;
    *own = MAX(now, *own);
}

/* On a cluster most tasks wait, and each is taken to have as many blocks as those that have started. */
static void note_progress(SkepRun *run, SkepTaskProgress *own, const json_t *message) {
    SkepTaskProgress *total = &run->total;
    run->n_started += !own->has_started;
    own->has_started = true;
    advance(&own->n_blocks_done, &total->n_blocks_done, skep_message_integer(message, "done"));
    advance(&own->n_blocks_found, &total->n_blocks_found, skep_message_integer(message, "found"));
    uint64_t n_blocks = run->options->spark ? total->n_blocks_found * run->result->n_tasks / run->n_started
                                            : total->n_blocks_found;
    if (run->options->progress)
        run->options->progress(total->n_blocks_done, n_blocks, run->options->data);
}

bool skep_run_hear(SkepRun *run, uint32_t stage, uint32_t task, SkepMessageKind kind, const json_t *message,
                   GError **error) {
    const SkepRunOptions *options = run->options;
    SkepTaskProgress *own = &run->tasks[stage][task];
    if (kind == SKEP_MESSAGE_LOG) {
        if (options->log && !own->has_reported)
            options->log(skep_json_get_text(run->arena, json_object_get(message, "line")), options->data);
        return true;
    }
    note_progress(run, own, message);
    if (kind != SKEP_MESSAGE_DONE)
        return true;
    if (!skep_report_check(message, error))
        return false;
    if (!own->has_reported)
        skep_report_add(message, run->result->profile, &run->result->stages[stage].peak_memory_bytes);
    own->has_reported = true;
    return true;
}

void skep_run_open_result(SkepRun *run, const char *const *paths, size_t n_paths) {
    SkepRunResult *result = run->result;
    result->files = g_new0(SkepBatchFile *, n_paths);
    for (; result->n_files < n_paths && !run->error; result->n_files++)
        result->files[result->n_files] = skep_batch_file_open(paths[result->n_files], &run->error);
}

SkepRunResult *skep_run_end(SkepRun *run, GError **error) {
    g_autoptr(SkepRunResult) result = run->result;
    json_decref(run->query);
    skep_arena_free(run->arena);
    if (run->error) {
        g_propagate_error(error, run->error);
        return NULL;
    }
    for (uint32_t s = 0; s < result->n_stages; s++)
        result->peak_memory_bytes = MAX(result->peak_memory_bytes, result->stages[s].peak_memory_bytes);
    return g_steal_pointer(&result);
}

SkepRunResult *skep_dispatcher_run(SkepDispatcher *dispatcher, const SkepQuery *query,
                                   const SkepRunOptions *options, GError **error) {
    return options->spark ? skep_spark_run(query, options, error)
                          : skep_pool_run(dispatcher, query, options, NULL, error);
}

void skep_run_result_free(SkepRunResult *result) {
    if (!result)
        return;
    for (uint32_t i = 0; i < result->n_files; i++)
        g_clear_pointer(&result->files[i], skep_batch_file_close);
    g_free(result->files);
    g_free(result->profile);
    g_free(result->stages);
    g_free(result->application);
    g_free(result);
}
