/* Starts the server's parts in order, runs the main loop, and stops them in reverse. The main loop accepts
 * connections, fires timeouts and closes what lies idle; all else happens on other threads. */
#include "server/serve.h"

#include "exec/dispatch/spark.h"
#include "server/compactor.h"
#include "server/listener.h"
#include "server/registration.h"
#include "server/result_cache.h"
#include "storage/metastore/transaction.h"
#include "storage/table/janitor.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/resource.h>

#define DRAIN_POLL_MILLIS 50

typedef struct {
    guint sources[2];
    bool is_draining, is_stopping;
} Signals;

static gboolean interrupt(void *signals) {
    ((Signals *)signals)->is_stopping = true;
    return G_SOURCE_CONTINUE;
}

static gboolean terminate(void *data) {
    Signals *signals = data;
    signals->is_stopping |= signals->is_draining;
    signals->is_draining = true;
    return G_SOURCE_CONTINUE;
}

/* The main loop will hear of them, even if they come before it runs. */
static void catch_signals(Signals *signals) {
    signal(SIGPIPE, SIG_IGN);
    signals->sources[0] = g_unix_signal_add(SIGTERM, terminate, signals);
    signals->sources[1] = g_unix_signal_add(SIGINT, interrupt, signals);
}

static void release_signals(Signals *signals) {
    for (size_t i = 0; i < G_N_ELEMENTS(signals->sources); i++)
        g_clear_handle_id(&signals->sources[i], g_source_remove);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Signals, release_signals)

/* Every connection, open result and cached segment holds a descriptor. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static SkepDispatcher *start_workers(const SkepConf *conf, const char *scratch, GError **error) {
    g_autofree char *folder = g_build_filename(scratch, "workers", NULL);
    SkepPoolSettings settings = {
        .scratch_folder = folder,
        .n_threads = (uint32_t)skep_conf_int(conf, "skep.pool.threads"),
        .max_queries = (uint32_t)skep_conf_int(conf, "skep.pool.max.queries"),
        .max_waiting = (uint32_t)skep_conf_int(conf, "skep.pool.max.queued"),
        .memory_bytes = skep_conf_bytes(conf, "skep.pool.memory"),
        .cache_bytes = skep_conf_bytes(conf, "hive.llap.io.memory.size"),
    };
    return skep_dispatcher_start(&settings, error);
}

static gboolean wake(void *data G_GNUC_UNUSED) {
    return G_SOURCE_CONTINUE;
}

/* Connections are still accepted, since some HTTP clients make one for each fetch. */
static void drain(const SkepConf *conf, SkepService *service, const Signals *signals) {
    int64_t start = g_get_monotonic_time(),
            limit_millis = skep_conf_millis(conf, "hive.server2.graceful.stop.timeout");
    guint poller = g_timeout_add(DRAIN_POLL_MILLIS, wake, NULL);
    while (!signals->is_stopping &&
           (g_get_monotonic_time() - start) / G_TIME_SPAN_MILLISECOND < limit_millis &&
           skep_service_drain(service))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(poller);
}

static bool is_signalled(const Signals *signals) {
    return signals->is_stopping || signals->is_draining;
}

static void answer_while(SkepRegistrationState state, const SkepRegistration *registration,
                         const Signals *signals) {
    while (!is_signalled(signals) && skep_registration_state(registration) == state)
        g_main_context_iteration(NULL, TRUE);
}

static void outlast_sessions(SkepService *service, const Signals *signals) {
    guint poller = g_timeout_add(DRAIN_POLL_MILLIS, wake, NULL);
    while (!is_signalled(signals) && skep_service_n_sessions(service))
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(poller);
}

static void say_ready(const SkepListener *listener) {
    printf("skep " SKEP_VERSION " is ready: %s\n", skep_listener_url(listener));
    if (skep_listener_console_url(listener))
        printf("Its console is at %s\n", skep_listener_console_url(listener));
    fflush(stdout);
}

static bool answer(const SkepServer *server, SkepListener *listener, SkepRegistration *registration,
                   Signals *signals, GError **error) {
    g_autoptr(SkepService) service = skep_service_new(server);
    skep_listener_start(listener, service);
    skep_registration_start(registration);
    answer_while(SKEP_REGISTRATION_JOINING, registration, signals);
    if (skep_registration_state(registration) == SKEP_REGISTRATION_SETTLED)
        say_ready(listener);
    answer_while(SKEP_REGISTRATION_SETTLED, registration, signals);
    if (skep_registration_state(registration) == SKEP_REGISTRATION_DELETED)
        outlast_sessions(service, signals);
    /* First, so that no client is sent to a server that would refuse it. */
    bool has_served = skep_registration_leave(registration, error);
    drain(server->conf, service, signals);

    /* From here another signal ends the process at once, which the commit protocol survives. */
    release_signals(signals);
    skep_service_stop(service);
    skep_listener_stop(listener);
    return has_served;
}

bool skep_serve(SkepHome *home, const SkepConf *conf, GError **error) {
    g_auto(Signals) signals = {0};
    catch_signals(&signals);
    raise_descriptor_limit();
    SkepCatalogOptions options;
    if (!skep_home_lock(home, error) || !skep_home_catalog_options(home, conf, &options, error))
        return false;
    g_autoptr(SkepGate) gate = skep_gate_new(conf, skep_home_password_path(home), error);
    options.is_guarded = gate && skep_gate_door(gate)->needs_login;
    g_autoptr(SkepListener) listener = gate ? skep_listener_new(conf, gate, error) : NULL;
    g_autoptr(SkepRegistration) registration =
        listener ? skep_registration_new(conf, gate, listener, error) : NULL;
    const char *scratch = registration ? skep_home_make_scratch(home, conf, error) : NULL;
    /* The first worker warms up while the metastore opens. */
    g_autoptr(SkepDispatcher) dispatcher = scratch ? start_workers(conf, scratch, error) : NULL;
    g_autoptr(SkepCatalog) catalog = dispatcher ? skep_catalog_open(&options, error) : NULL;
    if (!catalog)
        return false;
    catalog->txn_timeout_millis = skep_conf_millis(conf, "hive.txn.timeout");
    g_autoptr(SkepJanitor) janitor G_GNUC_UNUSED = skep_janitor_start(catalog);
    g_autoptr(SkepHistory) history =
        skep_listener_console_url(listener)
            ? skep_history_new(skep_conf_int(conf, "hive.server2.webui.max.historic.queries"))
            : NULL;
    g_autoptr(SkepResultCache) results =
        skep_result_cache_new(skep_conf_int(conf, "hive.query.results.cache.max.size"));
    g_autofree char *spark_folder = g_build_filename(scratch, "spark", NULL);
    g_autoptr(SkepSpark) spark = skep_spark_new(conf, spark_folder);
    SkepServer server = {.conf = conf,
                         .scratch_folder = scratch,
                         .catalog = catalog,
                         .dispatcher = dispatcher,
                         .spark = spark,
                         .results = results,
                         .gate = gate,
                         .history = history};
    g_autoptr(SkepCompactor) compactor = skep_compactor_start(&server, error);
    if (!compactor)
        return false;
    skep_home_announce(home, skep_listener_url(listener));
    return answer(&server, listener, registration, &signals, error);
}
