/* Orders and reports as JSON. */
#include "exec/worker/order.h"

#include "exec/plan/json.h"
#include "jvm/settings.h"
#include "storage/fs/settings.h"

static json_t *paths_to_json(const char *const *paths, size_t n_paths) {
    json_t *json = json_array();
    for (size_t i = 0; i < n_paths; i++)
        json_array_append_new(json, skep_json_text(paths[i]));
    return json;
}

static const char **paths_from_json(SkepArena *arena, const json_t *json) {
    const char **paths = skep_arena_new0(arena, const char *, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++)
        paths[i] = skep_json_get_text(arena, json_array_get(json, i));
    return paths;
}

static void set_integer(json_t *json, const char *key, uint64_t number) {
    if (number) /* a missing key reads as 0 */
        json_object_set_new_nocheck(json, key, json_integer((json_int_t)number));
}

static void set_text(json_t *json, const char *key, const char *text) {
    json_object_set_new_nocheck(json, key, skep_json_text(text));
}

static const char *get_text(SkepArena *arena, const json_t *json, const char *key) {
    return skep_json_get_text(arena, json_object_get(json, key));
}

json_t *skep_order_to_json(const SkepOrder *order) {
    const SkepTask *task = &order->task;
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < task->n_inputs; i++) {
        const SkepStageOutput *input = &task->inputs[i];
        json_array_append_new(
            inputs, json_pack("{si si si so}", "border", (int)input->border->id, "tasks", (int)input->n_tasks,
                              "partitions", (int)input->n_partitions, "paths",
                              paths_to_json(input->paths, (size_t)input->n_tasks * input->n_partitions)));
    }
    json_t *json = json_pack("{so so}", "inputs", inputs, "outputs",
                             paths_to_json(task->output_paths, task->n_output_paths));
    if (skep_fs_settings())
        json_object_set_new(json, "file systems", json_deep_copy(skep_fs_settings()));
    set_integer(json, "root", task->root->id);
    set_integer(json, "index", task->index);
    set_integer(json, "tasks", task->n_tasks);
    set_integer(json, "threads", task->settings.n_threads);
    set_integer(json, "batch", task->settings.batch_rows);
    set_integer(json, "memory", task->settings.memory_limit_bytes);
    set_integer(json, "result", task->settings.result_limit_bytes);
    set_integer(json, "failing", task->settings.failing_charge);
    set_integer(json, "spill", task->settings.force_spill);
    set_integer(json, "profile", task->settings.profile);
    set_integer(json, "cluster", task->settings.is_on_cluster);
    set_integer(json, "seed", task->settings.seed);
    set_text(json, "scratch", task->settings.scratch_folder);
    set_text(json, "zone", g_time_zone_get_identifier(task->environment->time_zone));
    set_integer(json, "start", task->environment->start_micros);
    set_text(json, "database", task->environment->database);
    set_text(json, "user", task->environment->user);
    set_integer(json, "booleans", task->environment->has_extended_booleans);
    json_object_set_new(json, "java", skep_java_settings_to_json(task->environment->java));
    set_integer(json, "isa", order->isa_cap);
    set_integer(json, "cache", order->use_cache);
    set_integer(json, "room", order->cache_room_bytes);
    set_integer(json, "samples", order->samples);
    return json;
}

static SkepStageOutput *inputs_from_json(SkepArena *arena, const json_t *json, const SkepPlan *const *nodes) {
    SkepStageOutput *inputs = skep_arena_new0(arena, SkepStageOutput, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *input = json_array_get(json, i);
        inputs[i] = (SkepStageOutput){.border = nodes[skep_message_integer(input, "border")],
                                      .n_tasks = skep_message_integer(input, "tasks"),
                                      .n_partitions = skep_message_integer(input, "partitions"),
                                      .is_dealt = skep_message_integer(input, "dealt"),
                                      .paths = paths_from_json(arena, json_object_get(input, "paths"))};
    }
    return inputs;
}

SkepOrder *skep_order_from_json(SkepArena *arena, const json_t *json, const SkepQuery *query,
                                const SkepPlan *const *nodes) {
    skep_fs_adopt_settings(json_object_get(json, "file systems"));
    SkepEnvironment *environment = skep_arena_new0(arena, SkepEnvironment, 1);
    *environment =
        (SkepEnvironment){.time_zone = g_time_zone_new_identifier(get_text(arena, json, "zone")),
                          .start_micros = skep_message_integer(json, "start"),
                          .database = get_text(arena, json, "database"),
                          .user = get_text(arena, json, "user"),
                          .has_extended_booleans = skep_message_integer(json, "booleans"),
                          .java = skep_java_settings_from_json(arena, json_object_get(json, "java"))};
    const json_t *inputs = json_object_get(json, "inputs"), *outputs = json_object_get(json, "outputs");
    SkepOrder *order = skep_arena_new0(arena, SkepOrder, 1);
    *order = (SkepOrder){.task = {.query = query,
                                  .root = nodes[skep_message_integer(json, "root")],
                                  .index = skep_message_integer(json, "index"),
                                  .n_tasks = skep_message_integer(json, "tasks"),
                                  .n_inputs = json_array_size(inputs),
                                  .inputs = inputs_from_json(arena, inputs, nodes),
                                  .n_output_paths = json_array_size(outputs),
                                  .output_paths = paths_from_json(arena, outputs),
                                  .settings = {.n_threads = skep_message_integer(json, "threads"),
                                               .batch_rows = skep_message_integer(json, "batch"),
                                               .memory_limit_bytes = skep_message_integer(json, "memory"),
                                               .result_limit_bytes = skep_message_integer(json, "result"),
                                               .failing_charge = skep_message_integer(json, "failing"),
                                               .force_spill = skep_message_integer(json, "spill"),
                                               .profile = skep_message_integer(json, "profile"),
                                               .is_on_cluster = skep_message_integer(json, "cluster"),
                                               .scratch_folder = get_text(arena, json, "scratch"),
                                               .seed = skep_message_integer(json, "seed")},
                                  .environment = environment,
                                  .profile = skep_arena_new0(arena, SkepNodeProfile, query->n_nodes)},
                         .isa_cap = (SkepIsa)skep_message_integer(json, "isa"),
                         .use_cache = skep_message_integer(json, "cache"),
                         .cache_room_bytes = skep_message_integer(json, "room"),
                         .samples = skep_message_integer(json, "samples")};
    return order;
}

/* A node's counts, in the report's one flat array. */
enum { COUNT_NODE, COUNT_ROWS, COUNT_NANOS, COUNT_SPILLED, COUNT_SKIPPED, N_COUNTS };

json_t *skep_report_to_json(const SkepTask *task, const GError *error) {
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint32_t id = 0; id < task->query->n_nodes; id++) {
        const SkepNodeProfile *node = &task->profile[id];
        if (node->n_rows || node->nanos || node->spilled_bytes || node->n_skipped_rows)
            g_array_append_vals(
                counts,
                ((uint64_t[]){id, node->n_rows, node->nanos, node->spilled_bytes, node->n_skipped_rows}),
                N_COUNTS);
    }
    json_t *json = json_pack("{so}", "counts", skep_message_from_numbers(counts));
    set_integer(json, "peak", task->peak_memory_bytes);
    set_integer(json, "done", task->n_blocks_done);
    set_integer(json, "found", task->n_blocks_found);
    if (error) {
        set_integer(json, "error", error->domain == SKEP_ERROR ? error->code : SKEP_ERROR_INTERNAL);
        set_integer(json, "line", skep_error_pos(error).line);
        set_integer(json, "column", skep_error_pos(error).column);
        set_text(json, "message", error->message);
    }
    return json;
}

bool skep_report_check(const json_t *report, GError **error) {
    if (!json_object_get(report, "message"))
        return true;
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepPos pos = {skep_message_integer(report, "line"), skep_message_integer(report, "column")};
    return skep_set_error(error, (int)skep_message_integer(report, "error"), pos, "%s",
                          get_text(arena, report, "message"));
}

void skep_report_add(const json_t *report, SkepNodeProfile *profile, size_t *peak_memory_bytes) {
    g_autoptr(GArray) all = skep_message_numbers(json_object_get(report, "counts"));
    for (uint32_t i = 0; i < all->len; i += N_COUNTS) {
        const uint64_t *counts = &g_array_index(all, uint64_t, i);
        SkepNodeProfile *node = &profile[counts[COUNT_NODE]];
        node->n_rows += counts[COUNT_ROWS];
        node->nanos += counts[COUNT_NANOS];
        node->spilled_bytes += counts[COUNT_SPILLED];
        node->n_skipped_rows += counts[COUNT_SKIPPED];
    }
    *peak_memory_bytes += skep_message_integer(report, "peak");
}
