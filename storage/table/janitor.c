/* Two threads that wake now and then: emptying the trash may take longer than a lease lasts. */
#include "storage/table/janitor.h"
#include "storage/metastore/txn_upkeep.h"
#include "storage/table/trash.h"

#define ROUND_SECONDS (SKEP_LEASE_SECONDS / 6)

typedef bool (*Chore)(SkepCatalog *catalog, int64_t now_seconds, GError **error);

struct SkepJanitor {
    SkepCatalog *catalog;
    GMutex mutex;
    GCond stop_requested;
    bool stopping;
    GThread *leases, *trash;
};

static bool tend_intents(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    g_autoptr(SkepArena) arena = skep_arena_new();
    SkepTxn txn = skep_txn_begin(catalog, SKEP_TXN_CHANGE, arena);
    skep_intents_renew(&txn, now_seconds);
    skep_acid_tend(&txn, now_seconds);
    skep_intents_settle(&txn, NULL, now_seconds, NULL);
    return skep_txn_end(&txn, error) && (!txn.has_revoked || tend_intents(catalog, now_seconds, error));
}

static bool tidy(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    return skep_acid_trim(catalog, now_seconds, error) && skep_trash_expire(catalog, now_seconds, error);
}

bool skep_janitor_sweep(SkepCatalog *catalog, int64_t now_seconds, GError **error) {
    return tend_intents(catalog, now_seconds, error) && tidy(catalog, now_seconds, error);
}

/* False once it is told to stop. */
static bool rest(SkepJanitor *janitor) {
    int64_t end = g_get_monotonic_time() + ROUND_SECONDS * G_TIME_SPAN_SECOND;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&janitor->mutex);
    while (!janitor->stopping && g_cond_wait_until(&janitor->stop_requested, &janitor->mutex, end))
        continue;
    return !janitor->stopping;
}

static void *repeat(SkepJanitor *janitor, Chore chore) {
    do {
        g_autoptr(GError) error = NULL;
        if (!chore(janitor->catalog, skep_now_seconds(), &error))
            g_warning("%s", error->message);
    } while (rest(janitor));
    return NULL;
}

static void *run_leases(void *janitor) {
    return repeat(janitor, tend_intents);
}

static void *run_trash(void *janitor) {
    return rest(janitor) ? repeat(janitor, tidy) : NULL; /* not while the server starts */
}

SkepJanitor *skep_janitor_start(SkepCatalog *catalog) {
    SkepJanitor *janitor = g_new0(SkepJanitor, 1);
    janitor->catalog = catalog;
    g_mutex_init(&janitor->mutex);
    g_cond_init(&janitor->stop_requested);
    janitor->leases = g_thread_new("leases", run_leases, janitor);
    janitor->trash = g_thread_new("trash", run_trash, janitor);
    return janitor;
}

void skep_janitor_stop(SkepJanitor *janitor) {
    if (!janitor)
        return;
    g_mutex_lock(&janitor->mutex);
    janitor->stopping = true;
    g_cond_broadcast(&janitor->stop_requested);
    g_mutex_unlock(&janitor->mutex);
    g_thread_join(janitor->leases);
    g_thread_join(janitor->trash);
    g_cond_clear(&janitor->stop_requested);
    g_mutex_clear(&janitor->mutex);
    g_free(janitor);
}
