/* Turns a request's settings into the dispatcher's options, and its reports into the request's log and
 * progress. */
#include "server/commands/query_run.h"

#include "exec/dispatch/spark.h"
#include "exec/plan/json.h"
#include "planner/optimizer/optimizer.h"
#include "server/commands/session_state.h"
#include "server/history.h"
#include "server/result.h"
#include "server/result_cache.h"

#define MIN_RESULT_BYTES ((uint64_t)1 << 20) /* so one large result does not stop everyone's small ones */
#define MAX_VARIABLE_BYTES 20000             /* a longer setting is left out of a script's environment */

static void log_line(const char *line, void *request) {
    skep_request_log(request, SKEP_LOG_WARN, "%s", line);
}

static void set_progress(uint64_t n_blocks_done, uint64_t n_blocks_found, void *data) {
    SkepRequest *request = data;
    request->n_steps = n_blocks_found;
    request->n_steps_done = n_blocks_done;
}

static SkepIsa isa_cap(const SkepConf *conf) {
    const char *choice = skep_conf_choice(conf, "skep.exec.simd");
    return g_str_equal(choice, "none")   ? SKEP_ISA_BASE
           : g_str_equal(choice, "avx2") ? SKEP_ISA_AVX2
                                         : SKEP_ISA_AVX512;
}

static SkepRunOptions run_options(const SkepRunner *runner) {
    SkepRequest *request = runner->request;
    const SkepConf *conf = request->conf;
    uint64_t spool_bytes = skep_conf_bytes(conf, "skep.result.spool.size");
    return (SkepRunOptions){
        .environment = &request->environment,
        .n_workers = runner->is_ready_made || runner->context->write_id
                         ? 1
                         : (uint32_t)skep_conf_int(conf, "skep.exec.workers.per.query"),
        .max_threads = (uint32_t)skep_conf_int(conf, "skep.exec.threads"),
        .memory_limit_bytes = skep_conf_bytes(conf, "skep.exec.memory.limit"),
        .result_limit_bytes = spool_bytes - MIN(skep_results_spooled_bytes(), spool_bytes - MIN_RESULT_BYTES),
        .failing_charge = skep_conf_int(conf, "skep.exec.memory.failing.charge"),
        .batch_rows = (uint32_t)skep_conf_int(conf, "skep.exec.batch.rows"),
        .isa_cap = isa_cap(conf),
        .use_cache = !runner->is_ready_made && skep_conf_bool(conf, "hive.llap.io.enabled"),
        .force_spill = skep_conf_bool(conf, "skep.exec.spill.force"),
        .profile = runner->profiles,
        .cancellable = request->cancellable,
        .log = log_line,
        .progress = set_progress,
        .data = request};
}

static const SkepSample *sample(const SkepQuery *query, const SkepPlan *scan, void *data, GError **error) {
    const SkepRunner *runner = data;
    SkepRunOptions options = run_options(runner);
    return skep_sample_scan(runner->request->server->dispatcher, query, scan, &options, error);
}

/* A worker that dies cannot say why, but users' code is the likeliest cause. */
static void name_suspects(const SkepQuery *query, GError **error) {
    if (!query->n_user_functions || !error || !g_error_matches(*error, SKEP_ERROR, SKEP_ERROR_INTERNAL))
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < query->n_user_functions; i++) {
        const char *name = query->user_functions[i]->call.code.name;
        if (g_hash_table_add(seen, (void *)name))
            g_string_append_printf(names, "%s%s", i ? " or " : "", name);
    }
    g_prefix_error(error, "Function %s may have crashed: ", names->str);
}

bool skep_request_fetch(SkepRequest *request, const SkepQuery *query, SkepRowVisitor visit, void *data,
                        GError **error) {
    SkepRunOptions options = run_options(&(SkepRunner){.request = request, .is_ready_made = true});
    g_autoptr(SkepRunResult) result =
        skep_dispatcher_run(request->server->dispatcher, query, &options, error);
    if (!result)
        name_suspects(query, error);
    return result && skep_run_result_visit(result, visit, data, error);
}

static bool fetch(const SkepQuery *query, SkepRowVisitor visit, void *visit_data, void *runner,
                  GError **error) {
    return skep_request_fetch(((const SkepRunner *)runner)->request, query, visit, visit_data, error);
}

bool skep_runner_optimize(const SkepRunner *runner, SkepQuery *query, GError **error) {
    SkepOptimizerContext context = {.catalog = runner->context->catalog,
                                    .own = runner->own,
                                    .conf = runner->request->conf,
                                    .environment = &runner->request->environment,
                                    .sample = sample,
                                    .fetch = fetch,
                                    .binding = runner->context,
                                    .sample_data = (void *)runner,
                                    .explains = runner->explains,
                                    .timings = runner->timings};
    return runner->is_ready_made || skep_optimize(query, &context, error);
}

SkepProperties skep_settings_for_code(const SkepConf *conf, SkepArena *arena) {
    g_autoptr(GPtrArray) lines = skep_conf_list(conf, false);
    SkepProperty *settings = NULL;
    uint32_t n_settings = 0;
    for (uint32_t i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        size_t key_length = strcspn(line, ":=");
        const char *key = skep_arena_strndup(arena, line, key_length);
        if (line[key_length] == '=' && !skep_suggests_secret(key))
            skep_arena_append(arena, settings, n_settings,
                              ((SkepProperty){key, skep_arena_strdup(arena, line + key_length + 1)}));
    }
    return (SkepProperties){n_settings, settings};
}

static void add_variable(SkepArena *arena, SkepTransform *transform, const char *key, const char *value) {
    char *name = g_strcanon(skep_arena_strdup(arena, key), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    if (*name && strlen(value) <= MAX_VARIABLE_BYTES)
        skep_arena_append(arena, transform->variables, transform->n_variables,
                          ((SkepProperty){name, skep_arena_strdup(arena, value)}));
}

/* As in Hive, a script finds the settings in its environment, with '_' for each sign in their keys. */
static void equip_script(const SkepRequest *request, SkepArena *arena, SkepPlan *node) {
    SkepNameList resources = skep_session_resources(request->session, SKEP_RESOURCE_FILE, arena);
    node->transform.n_resources = resources.n_names;
    node->transform.resources = resources.names;
    SkepProperties settings = skep_settings_for_code(request->conf, arena);
    for (uint32_t i = 0; i < settings.n_items; i++)
        add_variable(arena, &node->transform, settings.items[i].key, settings.items[i].value);
    const char *key = skep_conf_text(request->conf, "hive.script.operator.id.env.var");
    key = key ? key : "HIVE_SCRIPT_OPERATOR_ID";
    add_variable(arena, &node->transform, key, skep_arena_printf(arena, "SCR_%u", node->id));
}

static SkepRunResult *run_or_reuse(const SkepRunner *runner, const SkepQuery *query,
                                   const SkepRunOptions *options, GError **error) {
    const SkepServer *server = runner->request->server;
    if (!runner->may_reuse)
        return skep_dispatcher_run(server->dispatcher, query, options, error);
    return skep_result_cache_run(
        server->results, server->dispatcher, query, options,
        skep_conf_int(runner->request->conf, "hive.query.results.cache.max.entry.size"), error);
}

static void choose_engine(const SkepRunner *runner, const SkepQuery *query, SkepRunOptions *options) {
    SkepRequest *request = runner->request;
    if (runner->is_ready_made ||
        g_ascii_strcasecmp(skep_conf_text(request->conf, "hive.execution.engine"), "spark") != 0)
        return;
    const char *objection = runner->context->write_id
                                ? "surrogate_key() needs a single process"
                                : skep_spark_objection(request->server->spark, query, request->conf);
    if (objection) {
        skep_request_log(request, SKEP_LOG_INFO, "Running on the server and not on Spark: %s", objection);
        return;
    }
    skep_request_log(request, SKEP_LOG_INFO, "Running on Spark");
    options->spark = request->server->spark;
    options->name = request->query_id;
    options->is_unrepeatable = runner->context->is_unrepeatable || query->n_user_functions > 0;
}

static void log_stages(SkepRequest *request, const SkepRunResult *result) {
    skep_request_log(request, SKEP_LOG_INFO, "Spark application: %s", result->application);
    for (uint32_t s = 0; s < result->n_stages; s++) {
        const SkepStageCost *cost = &result->stages[s];
        skep_request_log(request, SKEP_LOG_INFO,
                         "Stage-%u: tasks: %u, repeated: %u, CPU: %.2f s, bytes in: %" G_GUINT64_FORMAT
                         ", bytes out: %" G_GUINT64_FORMAT,
                         s + 1, cost->n_tasks, cost->n_repeats, (double)cost->micros / G_USEC_PER_SEC,
                         cost->read_bytes, cost->written_bytes);
    }
}

SkepRunResult *skep_runner_run(const SkepRunner *runner, const SkepQuery *query, GError **error) {
    const SkepPlan **nodes = skep_query_nodes(query->arena, query);
    for (uint32_t id = 0; id < query->n_nodes; id++)
        if (nodes[id] && nodes[id]->kind == SKEP_PLAN_TRANSFORM)
            equip_script(runner->request, query->arena, (SkepPlan *)nodes[id]);
    SkepRunOptions options = run_options(runner);
    choose_engine(runner, query, &options);
    SkepOutline *outline = skep_history_add_plan(runner->request, query);
    options.profile |= outline != NULL;
    SkepRunResult *result = run_or_reuse(runner, query, &options, error);
    if (!result) {
        name_suspects(query, error);
        return NULL;
    }
    if (result->application)
        log_stages(runner->request, result);
    if (result->n_tasks == 0)
        skep_request_log(runner->request, SKEP_LOG_INFO,
                         "The rows come from the result cache: no file has changed");
    else
        skep_history_add_counts(runner->request, outline, result->profile, result->peak_memory_bytes);
    return result;
}

bool skep_run_result_visit(const SkepRunResult *result, SkepRowVisitor visit, void *data, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    for (uint32_t f = 0; f < result->n_files; f++) {
        size_t n_records;
        const SkepBatchRecord *records = skep_batch_file_records(result->files[f], &n_records);
        for (size_t r = 0; r < n_records; r++, skep_arena_reset(arena)) {
            SkepBatch *batch = skep_batch_file_read(result->files[f], &records[r], arena, error);
            if (!batch || !skep_batch_load_all(batch, error))
                return false;
            SkepValue *values = skep_arena_new0(arena, SkepValue, batch->n_columns);
            for (uint32_t row = 0; row < batch->n_rows; row++) {
                for (uint32_t c = 0; c < batch->n_columns; c++)
                    values[c] = skep_vector_value(batch->columns[c], row);
                visit(values, data);
            }
        }
    }
    return true;
}
