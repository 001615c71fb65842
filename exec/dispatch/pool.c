/* Queries start in the order that they came, up to a fixed number at once. Each is granted the memory that it
 * asks for, less what must be held back so that every other place can still be filled; so grants never add up
 * to more than the pool's. Threads are overcommitted twice, because most queries are short and the kernel
 * shares cores better than a guess made at the start. */
#include "exec/dispatch/pool.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIN_QUERY_BYTES ((size_t)128 << 20)
#define RESERVED_FRACTION 3 /* one part in this many of the memory is split evenly among the places */
#define SAMPLE_CACHE_BYTES ((size_t)128 << 20)
#define CANCEL_CHECK_MICROS (20 * G_TIME_SPAN_MILLISECOND)

static void fill_defaults(SkepPoolSettings *settings) {
    if (!settings->n_threads)
        settings->n_threads = g_get_num_processors();
    if (!settings->memory_bytes)
        settings->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
    if (!settings->max_queries) {
        size_t n_affordable = settings->memory_bytes / RESERVED_FRACTION / MIN_QUERY_BYTES;
        settings->max_queries = (uint32_t)CLAMP(n_affordable, 2, MAX(settings->n_threads, 8));
    }
}

/* Cache segments, results and a write's partitions are each a descriptor. Workers inherit the limit. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

SkepDispatcher *skep_dispatcher_start(const SkepPoolSettings *settings, GError **error) {
    const char *folder = settings->scratch_folder;
    if (!skep_fs_remove(folder, error))
        return NULL;
    if (g_mkdir_with_parents(folder, S_IRWXU) != 0) {
        skep_fail_errno(error, "Cannot make the folder %s", folder);
        return NULL;
    }
    raise_descriptor_limit();
    SkepDispatcher *pool = g_new0(SkepDispatcher, 1);
    pool->settings = *settings;
    pool->settings.scratch_folder = g_strdup(folder);
    fill_defaults(&pool->settings);
    pool->ledger = skep_ledger_new(settings->cache_bytes);
    pool->samples.limit_bytes = SAMPLE_CACHE_BYTES;
    pool->samples.release = g_atomic_rc_box_release;
    SkepProcess *first = skep_process_start(pool->ledger, error);
    if (!first) {
        skep_dispatcher_stop(pool);
        return NULL;
    }
    skep_pool_return_worker(pool, first);
    return pool;
}

void skep_dispatcher_stop(SkepDispatcher *pool) {
    if (!pool)
        return;
    while (pool->idle.length)
        skep_process_end(g_queue_pop_head(&pool->idle));
    skep_ledger_free(pool->ledger);
    skep_lru_clear(&pool->samples);
    skep_fs_remove(pool->settings.scratch_folder, NULL);
    g_free((char *)pool->settings.scratch_folder);
    g_free(pool);
}

static void grant(SkepDispatcher *pool, const SkepRunOptions *options, SkepShare *share) {
    const SkepPoolSettings *settings = &pool->settings;
    pool->n_running++;
    size_t place_bytes = settings->memory_bytes / RESERVED_FRACTION / settings->max_queries;
    size_t free_bytes = settings->memory_bytes - pool->granted_bytes -
                        place_bytes * (settings->max_queries - pool->n_running);
    uint32_t n_wanted = options->max_threads ? options->max_threads : settings->n_threads;
    *share =
        (SkepShare){.number = ++pool->n_admitted,
                    .n_threads = CLAMP(2 * n_wanted / pool->n_running, 1, n_wanted),
                    .memory_bytes = options->memory_limit_bytes ? MIN(options->memory_limit_bytes, free_bytes)
                                                                : free_bytes};
    pool->granted_bytes += share->memory_bytes;
}

static bool must_wait(SkepDispatcher *pool, const SkepShare *share) {
    return pool->waiting.head->data != share || pool->n_running == pool->settings.max_queries;
}

bool skep_pool_admit(SkepDispatcher *pool, const SkepRunOptions *options, SkepShare *share, GError **error) {
    GList link = {.data = share};
    g_mutex_lock(&pool->lock);
    g_queue_push_tail_link(&pool->waiting, &link);
    if (must_wait(pool, share) && options->log)
        options->log("Waiting for other queries to finish", options->data);
    bool cancelled;
    while (!(cancelled = g_cancellable_is_cancelled(options->cancellable)) && must_wait(pool, share))
        g_cond_wait_until(&pool->changed, &pool->lock, g_get_monotonic_time() + CANCEL_CHECK_MICROS);
    g_queue_unlink(&pool->waiting, &link);
    if (!cancelled)
        grant(pool, options, share);
    if (pool->waiting.length)
        g_cond_broadcast(&pool->changed);
    g_mutex_unlock(&pool->lock);
    return !cancelled || skep_fail(error, SKEP_ERROR_CANCELLED, "The query was cancelled");
}

void skep_pool_leave(SkepDispatcher *pool, const SkepShare *share) {
    g_mutex_lock(&pool->lock);
    pool->n_running--;
    pool->granted_bytes -= share->memory_bytes;
    if (pool->waiting.length)
        g_cond_broadcast(&pool->changed);
    g_mutex_unlock(&pool->lock);
}

SkepProcess *skep_pool_take_worker(SkepDispatcher *pool, GError **error) {
    g_mutex_lock(&pool->lock);
    SkepProcess *process = g_queue_pop_head(&pool->idle);
    g_mutex_unlock(&pool->lock);
    return process ? process : skep_process_start(pool->ledger, error);
}

void skep_pool_return_worker(SkepDispatcher *pool, SkepProcess *process) {
    bool is_spare = !process;
    if (is_spare && !(process = skep_process_start(pool->ledger, NULL)))
        return;
    process->has_been_idle = true;
    g_mutex_lock(&pool->lock);
    skep_process_drop_evicted(process);
    g_queue_push_nth(&pool->idle, process, is_spare ? -1 : 0);
    SkepProcess *surplus =
        pool->idle.length > pool->settings.max_queries ? g_queue_pop_tail(&pool->idle) : NULL;
    g_mutex_unlock(&pool->lock);
    if (surplus)
        skep_process_end(surplus);
}

void skep_pool_drop_evicted(SkepDispatcher *pool) {
    g_mutex_lock(&pool->lock);
    for (GList *link = pool->idle.head; link; link = link->next)
        skep_process_drop_evicted(link->data);
    g_mutex_unlock(&pool->lock);
}
