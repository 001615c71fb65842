/* Sets up and takes down the execution of a task. */
#include "exec/extension/user_function.h"
#include "exec/operators/exchange.h"
#include "exec/operators/join_filter.h"

bool skep_task_run(SkepTask *task, GError **error) {
    const SkepQuery *query = task->query;
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (uint32_t i = 0; i < query->n_user_functions; i++)
        if (!skep_user_function_prepare(query->user_functions[i], task->environment,
                                        task->settings.scratch_folder, arena, error))
            return false;
    uint32_t n_threads = MAX(task->settings.n_threads, 1);
    SkepExecution execution = {
        .task = task,
        .query = query,
        .environment = task->environment,
        .budget = {.limit_bytes = task->settings.memory_limit_bytes,
                   .failing_charge = task->settings.failing_charge},
        .arena = arena,
        .n_threads = n_threads,
        .threads = skep_arena_array(arena, SkepThread, n_threads),
        .join_filters = skep_arena_new0(arena, SkepJoinFilter *, query->n_join_filters),
        .shared = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)skep_spool_free),
    };
    skep_clock_prepare();
    for (uint32_t t = 0; t < n_threads; t++) {
        size_t n_bytes = 2 * sizeof(uint64_t) * query->n_nodes;
        uint64_t *counts = memset(skep_arena_buffer(arena, n_bytes), 0, n_bytes);
        execution.threads[t] = (SkepThread){
            .index = t, .scratch = skep_arena_new(), .n_rows = counts, .nanos = counts + query->n_nodes};
    }

    bool ok = skep_import_join_filters(&execution, error) && skep_write_output(&execution, error);

    g_hash_table_unref(execution.shared);
    for (uint32_t i = 0; i < query->n_join_filters; i++)
        skep_join_filter_free(execution.join_filters[i]);
    for (uint32_t t = 0; t < n_threads; t++) {
        for (uint32_t id = 0; id < query->n_nodes; id++) {
            task->profile[id].n_rows += execution.threads[t].n_rows[id];
            task->profile[id].nanos += execution.threads[t].nanos[id];
        }
        skep_arena_free(execution.threads[t].scratch);
    }
    if (execution.budget.used_bytes)
        g_critical("A task kept %zu bytes of its budget", (size_t)execution.budget.used_bytes);
    if (ok && execution.budget.n_charges < execution.budget.failing_charge && task->log)
        task->log("No charge was refused", task->log_data);
    task->peak_memory_bytes = execution.budget.peak_bytes;
    return ok;
}
