/* Starts the server's parts in order, runs the main loop, and stops them in reverse. The main loop accepts
 * connections, fires timeouts and closes what lies idle; all else happens on other threads. */
#include "server/serve.h"

#include "exec/dispatch/dispatcher.h"
#include "server/listener.h"
#include "storage/table/janitor.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/resource.h>

static gboolean quit(void *loop) {
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

/* Every connection, open result and cached segment holds a descriptor. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static SkepDispatcher *start_workers(const SkepConf *conf, const char *scratch, GError **error) {
    g_autofree char *folder = g_build_filename(scratch, "workers", NULL);
    size_t cache_bytes = skep_conf_bytes(conf, "hive.llap.io.memory.size");
    SkepPoolSettings settings = {
        .scratch_folder = folder,
        .n_threads = (uint32_t)skep_conf_int(conf, "skep.pool.threads"),
        .max_queries = (uint32_t)skep_conf_int(conf, "skep.pool.max.queries"),
        .memory_bytes = skep_conf_bytes(conf, "skep.pool.memory"),
        .cache_bytes = MAX(cache_bytes, 1), /* 0 would ask for the default */
    };
    return skep_dispatcher_start(&settings, error);
}

static void answer_until_signal(const SkepServer *server, SkepListener *listener) {
    g_autoptr(SkepService) service = skep_service_new(server);
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    guint signals[] = {g_unix_signal_add(SIGTERM, quit, loop), g_unix_signal_add(SIGINT, quit, loop)};
    skep_listener_start(listener, service);
    printf("skep " SKEP_VERSION " is ready: %s\n", skep_listener_url(listener));
    fflush(stdout);
    g_main_loop_run(loop);

    /* From here a second signal ends the process at once, which the commit protocol survives. */
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        g_source_remove(signals[i]);
    skep_service_stop(service);
    skep_listener_stop(listener);
}

bool skep_serve(SkepHome *home, const SkepConf *conf, GError **error) {
    signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    SkepCatalogOptions options;
    if (!skep_home_lock(home, error) || !skep_home_catalog_options(home, conf, &options, error))
        return false;
    g_autoptr(SkepListener) listener = skep_listener_new(conf, error);
    const char *scratch = listener ? skep_home_make_scratch(home, conf, error) : NULL;
    /* The first worker warms up while the metastore opens. */
    g_autoptr(SkepDispatcher) dispatcher = scratch ? start_workers(conf, scratch, error) : NULL;
    g_autoptr(SkepCatalog) catalog = dispatcher ? skep_catalog_open(&options, error) : NULL;
    if (!catalog)
        return false;
    g_autoptr(SkepJanitor) janitor G_GNUC_UNUSED = skep_janitor_start(catalog);
    SkepServer server = {
        .conf = conf, .scratch_folder = scratch, .catalog = catalog, .dispatcher = dispatcher};
    answer_until_signal(&server, listener);
    return true;
}
