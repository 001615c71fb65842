/* The threads poll the metastore, since other servers and Hive share the queue. */
#include "server/compactor.h"

#include "server/commands/compact.h"
#include "server/threads.h"
#include "storage/table/cleaner.h"
#include "storage/table/compaction.h"

#define RETRY_MILLIS (INT64_C(7) * 24 * 3600 * 1000)

struct SkepCompactor {
    const SkepServer *server;
    SkepCompactionThresholds thresholds;
    GCancellable *stopping;
    SkepThreads threads;
};

static GMutex wake_mutex;
static GCond woken;
static uint64_t n_wakes;

void skep_compactor_wake(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&wake_mutex);
    n_wakes++;
    g_cond_broadcast(&woken);
}

/* `*seen` counts the wakes that the thread has answered. False once it is told to stop. */
static bool rest(const SkepCompactor *compactor, uint64_t *seen) {
    const SkepConf *conf = compactor->server->conf;
    int64_t millis = MIN(skep_conf_millis(conf, "hive.compactor.cleaner.run.interval"),
                         skep_conf_millis(conf, "hive.compactor.check.interval"));
    int64_t end = g_get_monotonic_time() + millis * G_TIME_SPAN_MILLISECOND;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&wake_mutex);
    while (n_wakes == *seen && g_cond_wait_until(&woken, &wake_mutex, end))
        continue;
    *seen = n_wakes;
    return !g_cancellable_is_cancelled(compactor->stopping);
}

/* A failure that lasts would otherwise fill the log. Takes `error`, which may be NULL. */
static void report(const SkepCompactor *compactor, GError *error, char **last) {
    if (error && g_strcmp0(error->message, *last) != 0 && !g_cancellable_is_cancelled(compactor->stopping))
        g_warning("Compaction: %s", error->message);
    g_free(*last);
    *last = error ? g_strdup(error->message) : NULL;
    g_clear_error(&error);
}

/* Workers */

static void cancel(GCancellable *stopping G_GNUC_UNUSED, void *cancellable) {
    g_cancellable_cancel(cancellable);
}

static bool compact(const SkepCompactor *compactor, const SkepCompaction *compaction, GError **error) {
    g_autoptr(SkepSession) session =
        skep_session_new(compactor->server, &(SkepIdentity){.user = "compactor", .address = ""});
    g_autoptr(SkepRequest) request = skep_request_new(session, "", NULL, error);
    if (!request)
        return false;
    gulong handler =
        g_cancellable_connect(compactor->stopping, G_CALLBACK(cancel), request->cancellable, NULL);
    bool ok = skep_run_compaction(request, compactor->server->catalog, compaction, error);
    g_cancellable_disconnect(compactor->stopping, handler);
    return ok;
}

static void work_through_queue(const SkepCompactor *compactor, GError **failure) {
    SkepCatalog *catalog = compactor->server->catalog;
    g_autoptr(SkepArena) arena = skep_arena_new();
    if (!skep_requeue_abandoned(catalog, failure))
        return;
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_READ, arena);
    SkepCompactionList queue = skep_read_queue(&txn, SKEP_COMPACTION_INITIATED);
    if (!skep_txn_end(&txn, failure))
        return;
    for (uint32_t i = 0; i < queue.n_compactions && !g_cancellable_is_cancelled(compactor->stopping); i++) {
        GError *error = NULL;
        if (skep_can_run_compaction(&queue.compactions[i]))
            compact(compactor, &queue.compactions[i], &error);
        skep_note_failure(error, failure);
    }
}

static void run_worker(void *data) {
    const SkepCompactor *compactor = data;
    g_autofree char *last_error = NULL;
    for (uint64_t seen = 0; rest(compactor, &seen);) {
        GError *error = NULL;
        work_through_queue(compactor, &error);
        report(compactor, error, &last_error);
    }
}

/* The initiator and the cleaner */

static void run_chores(void *data) {
    const SkepCompactor *compactor = data;
    const SkepServer *server = compactor->server;
    const SkepConf *conf = server->conf;
    g_autofree char *last_error = NULL;
    int64_t since = 0, checked = g_get_monotonic_time();
    for (uint64_t seen = 0; rest(compactor, &seen);) {
        GError *error = NULL;
        int64_t waited_millis = (g_get_monotonic_time() - checked) / G_TIME_SPAN_MILLISECOND;
        if (skep_conf_bool(conf, "hive.compactor.initiator.on") &&
            waited_millis >= skep_conf_millis(conf, "hive.compactor.check.interval")) {
            skep_initiate_compactions(server->catalog, &compactor->thresholds, &since, compactor->stopping,
                                      &error);
            checked = g_get_monotonic_time();
        }
        if (skep_conf_bool(conf, "hive.compactor.cleaner.on"))
            skep_clean(server->catalog, skep_conf_millis(conf, "hive.compactor.aborted.txn.time.threshold"),
                       compactor->stopping, &error);
        report(compactor, error, &last_error);
    }
}

static bool read_thresholds(const SkepConf *conf, SkepCompactionThresholds *thresholds, GError **error) {
    const char *share = skep_conf_text(conf, "hive.compactor.delta.pct.threshold");
    char *end;
    *thresholds = (SkepCompactionThresholds){
        .max_deltas = skep_conf_int(conf, "hive.compactor.delta.num.threshold"),
        .max_delta_share = g_ascii_strtod(share, &end),
        .max_failures = skep_conf_int(conf, "hive.compactor.initiator.failed.compacts.threshold"),
        .retry_millis = RETRY_MILLIS};
    /* Hive's own template writes it as Java does, with an f. */
    return (end != share && (!*end || g_str_equal(end, "f")) && thresholds->max_delta_share >= 0) ||
           skep_fail(error, SKEP_ERROR_SEMANTIC,
                     "hive.compactor.delta.pct.threshold must be a fraction such as 0.1, not '%s'", share);
}

SkepCompactor *skep_compactor_start(const SkepServer *server, GError **error) {
    g_autoptr(SkepCompactor) compactor = g_new0(SkepCompactor, 1);
    compactor->server = server;
    compactor->stopping = g_cancellable_new();
    skep_threads_init(&compactor->threads);
    if (!read_thresholds(server->conf, &compactor->thresholds, error))
        return NULL;
    int64_t n_threads = skep_acid_check_schema(server->catalog, NULL)
                            ? 1 + skep_conf_int(server->conf, "hive.compactor.worker.threads")
                            : 0;
    for (int64_t i = 0; i < n_threads; i++)
        if (!skep_threads_start(&compactor->threads, SIZE_MAX, "compactors", i ? run_worker : run_chores,
                                compactor, error))
            return NULL;
    return g_steal_pointer(&compactor);
}

void skep_compactor_stop(SkepCompactor *compactor) {
    if (!compactor)
        return;
    g_cancellable_cancel(compactor->stopping);
    skep_compactor_wake();
    skep_threads_clear(&compactor->threads);
    g_object_unref(compactor->stopping);
    g_free(compactor);
}
