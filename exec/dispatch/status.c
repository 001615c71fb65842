/* The pool keeps only its idle workers, so a busy one is any other that has not ended. */
#include "exec/dispatch/status.h"

#include "exec/dispatch/pool.h"

static bool is_idle(const SkepDispatcher *pool, pid_t pid) {
    const GList *link = pool->idle.head;
    while (link && ((const SkepProcess *)link->data)->pid != pid)
        link = link->next;
    return link != NULL;
}

SkepPoolStatus skep_dispatcher_status(SkepDispatcher *pool) {
    g_autoptr(GArray) pids = skep_process_ids();
    SkepPoolStatus status = {.settings = pool->settings,
                             .cached_bytes = pool->settings.cache_bytes - skep_ledger_room(pool->ledger),
                             .workers = g_array_new(FALSE, FALSE, sizeof(SkepWorkerStatus))};
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    status.n_running = pool->n_running;
    status.n_waiting = pool->waiting.length;
    status.granted_bytes = pool->granted_bytes;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        SkepWorkerStatus worker = {pid, !is_idle(pool, pid)};
        g_array_append_val(status.workers, worker);
    }
    return status;
}

void skep_pool_status_clear(SkepPoolStatus *status) {
    g_clear_pointer(&status->workers, g_array_unref);
}
