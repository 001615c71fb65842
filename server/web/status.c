/* The server's vital signs: one list of figures, given as JSON to the console and as text to Prometheus. */
#include "server/web/call.h"

#include "exec/dispatch/status.h"
#include "storage/metastore/catalog.h"

#include <time.h>
#include <unistd.h>

typedef struct {
    size_t private_bytes, shared_bytes; /* resident; the column cache and the program's code are shared */
    double cpu_seconds;
} Usage;

/* All zeros for a process that has just ended. */
static Usage usage_of(pid_t pid) {
    Usage usage = {0};
    g_autofree char *path = g_strdup_printf("/proc/%d/statm", pid);
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL)) {
        size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
        char *next = strchrnul(text, ' ');
        size_t resident_bytes = g_ascii_strtoull(next, &next, 10) * page_bytes;
        usage.shared_bytes = g_ascii_strtoull(next, NULL, 10) * page_bytes;
        usage.private_bytes = resident_bytes - MIN(usage.shared_bytes, resident_bytes);
    }
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
        usage.cpu_seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    return usage;
}

typedef struct {
    const char *name, *help;
    double value;
} Gauge;

typedef struct {
    SkepTally tally;
    Usage server;
    json_t *workers;
    size_t n_gauges;
    const Gauge *gauges;
} Signs;

static Signs take_signs(const SkepWebCall *call) {
    g_auto(SkepPoolStatus) pool = skep_dispatcher_status(call->server->dispatcher);
    Signs signs = {.tally = skep_history_tally(call->server->history),
                   .server = usage_of(getpid()),
                   .workers = json_array()};
    size_t n_busy = 0, worker_bytes = 0;
    for (guint i = 0; i < pool.workers->len; i++) {
        SkepWorkerStatus worker = g_array_index(pool.workers, SkepWorkerStatus, i);
        Usage usage = usage_of(worker.pid);
        n_busy += worker.is_busy;
        worker_bytes += usage.private_bytes;
        json_array_append_new(signs.workers,
                              json_pack("{si sb sI sI sf}", "pid", worker.pid, "is_busy", worker.is_busy,
                                        "private_bytes", (json_int_t)usage.private_bytes, "shared_bytes",
                                        (json_int_t)usage.shared_bytes, "cpu_seconds", usage.cpu_seconds));
    }
    // clang-format off
    const Gauge gauges[] = {
        {"start_time_seconds", "When the server started, since 1970.", (double)signs.tally.start_micros / 1e6},
        {"sessions", "Open sessions.", (double)skep_service_n_sessions(call->link->service)},
        {"statements_running", "Statements that have not ended.", (double)signs.tally.by_outcome[SKEP_OUTCOME_RUNNING]},
        {"queries_running", "Queries that have a share of the pool.", pool.n_running},
        {"queries_running_limit", "Queries that may have one at once.", pool.settings.max_queries},
        {"queries_waiting", "Queries that wait for one.", pool.n_waiting},
        {"threads", "The threads of the pool.", pool.settings.n_threads},
        {"workers", "Worker processes.", pool.workers->len},
        {"workers_busy", "Worker processes that serve a query.", (double)n_busy},
        {"workers_memory_bytes", "The private resident memory of all workers.", (double)worker_bytes},
        {"server_memory_bytes", "The private resident memory of the server process.", (double)signs.server.private_bytes},
        {"memory_granted_bytes", "The memory that running queries may use.", (double)pool.granted_bytes},
        {"memory_limit_bytes", "The memory of the pool.", (double)pool.settings.memory_bytes},
        {"cache_bytes", "What the column cache holds.", (double)pool.cached_bytes},
        {"cache_limit_bytes", "What the column cache may hold.", (double)pool.settings.cache_bytes},
        {"results_bytes", "The files of results that are not closed.", (double)skep_results_spooled_bytes()},
        {"results_limit_bytes", "The most that they may take.", (double)skep_conf_bytes(call->server->conf, "skep.result.spool.size")},
    };
    // clang-format on
    signs.n_gauges = G_N_ELEMENTS(gauges);
    signs.gauges = skep_arena_copy(call->arena, gauges, sizeof gauges);
    return signs;
}

json_t *skep_api_status(SkepWebCall *call, GError **error G_GNUC_UNUSED) {
    Signs signs = take_signs(call);
    json_t *json =
        json_pack("{ss sf so}", "version", SKEP_VERSION, "uptime_seconds",
                  (double)(g_get_real_time() - signs.tally.start_micros) / 1e6, "processes", signs.workers);
    for (size_t i = 0; i < signs.n_gauges; i++)
        json_object_set_new(json, signs.gauges[i].name, json_real(signs.gauges[i].value));
    for (SkepOutcome outcome = 0; outcome < SKEP_OUTCOME_RUNNING; outcome++)
        json_object_set_new(json, skep_outcome_name(outcome),
                            json_integer((json_int_t)signs.tally.by_outcome[outcome]));
    return json;
}

static void add_family(GString *out, const char *name, const char *type, const char *help) {
    g_string_append_printf(out, "# HELP skep_%s %s\n# TYPE skep_%s %s\n", name, help, name, type);
}

static void add_statements(GString *out, const SkepTally *tally) {
    static const char durations[] = "statement_duration_seconds";
    uint64_t n_ended = 0;
    add_family(out, "statements_total", "counter", "Statements that have ended.");
    for (SkepOutcome outcome = 0; outcome < SKEP_OUTCOME_RUNNING; outcome++) {
        n_ended += tally->by_outcome[outcome];
        g_string_append_printf(out, "skep_statements_total{outcome=\"%s\"} %lu\n", skep_outcome_name(outcome),
                               tally->by_outcome[outcome]);
    }
    add_family(out, durations, "histogram", "The time from a statement's arrival to its end.");
    for (size_t i = 0; i < SKEP_N_DURATION_BOUNDS; i++)
        g_string_append_printf(out, "skep_%s_bucket{le=\"%g\"} %lu\n", durations, skep_duration_bounds[i],
                               tally->within_bound[i]);
    g_string_append_printf(out, "skep_%s_bucket{le=\"+Inf\"} %lu\nskep_%s_sum %.6f\nskep_%s_count %lu\n",
                           durations, n_ended, durations, tally->total_seconds, durations, n_ended);
}

bool skep_send_metrics(SkepWebCall *call, GError **error) {
    Signs signs = take_signs(call);
    json_decref(signs.workers);
    g_autoptr(GString) out = g_string_new(NULL);
    add_family(out, "build_info", "gauge", "The version, as a label.");
    g_string_append(out, "skep_build_info{version=\"" SKEP_VERSION "\"} 1\n");
    for (const Gauge *gauge = signs.gauges; gauge < signs.gauges + signs.n_gauges; gauge++) {
        add_family(out, gauge->name, "gauge", gauge->help);
        g_string_append_printf(out, "skep_%s %.16g\n", gauge->name, gauge->value);
    }
    add_family(out, "server_cpu_seconds_total", "counter", "The processor time of the server process.");
    g_string_append_printf(out, "skep_server_cpu_seconds_total %.6f\n", signs.server.cpu_seconds);
    add_statements(out, &signs.tally);
    call->has_replied = true;
    return skep_http_reply(call->http, HTTP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8", out->str,
                           out->len, error);
}

/* Anyone may ask, so it gives no detail. */
bool skep_send_health(SkepWebCall *call, GError **error) {
    SkepNameList databases;
    const char *trouble = skep_service_is_draining(call->link->service) ? "stopping\n"
                          : skep_catalog_databases(call->server->catalog, call->arena, &databases, NULL)
                              ? NULL
                              : "the metastore does not answer\n";
    const char *text = trouble ? trouble : "ok\n";
    call->has_replied = true;
    return skep_http_reply(call->http, trouble ? HTTP_STATUS_SERVICE_UNAVAILABLE : HTTP_STATUS_OK,
                           "text/plain; charset=utf-8", text, strlen(text), error);
}
