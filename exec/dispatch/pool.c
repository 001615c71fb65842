/* Queries start in the order that they came, up to a fixed number at once. Each is granted the memory that it
 * asks for, less what must be held back so that every other place can still be filled; so grants never add up
 * to more than the pool's. Threads are overcommitted twice, because most queries are short and the kernel
 * shares cores better than a guess made at the start.
 *
 * No estimate tells short queries from long ones, so some places are express: when the others are held by
 * long queries, a waiting one gets a trial there, and goes back to its place in the queue if it has not
 * ended. A trial is a small part of what the running ones have used, which bounds the work that is wasted. */
#include "exec/dispatch/pool.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIN_QUERY_BYTES ((size_t)128 << 20)
#define RESERVED_FRACTION 3 /* one part in this many of the memory is split evenly among the places */
#define USUAL_PLACES 10
#define PLACES_PER_EXPRESS 5
#define TRIAL_FRACTION 8
#define SHORTEST_TRIAL_MICROS (30 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_TRIAL_MICROS (500 * G_TIME_SPAN_MILLISECOND)
#define SAMPLE_CACHE_BYTES ((size_t)128 << 20)

static void fill_defaults(SkepPoolSettings *settings) {
    if (!settings->n_threads)
        settings->n_threads = g_get_num_processors();
    if (!settings->memory_bytes)
        settings->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2;
    if (!settings->max_queries) {
        size_t n_affordable = settings->memory_bytes / RESERVED_FRACTION / MIN_QUERY_BYTES;
        settings->max_queries = (uint32_t)CLAMP(n_affordable, 2, MAX(settings->n_threads, USUAL_PLACES));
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
        skep_process_retire(g_queue_pop_head(&pool->idle));
    skep_ledger_free(pool->ledger);
    skep_lru_clear(&pool->samples);
    skep_fs_remove(pool->settings.scratch_folder, NULL);
    g_free((char *)pool->settings.scratch_folder);
    g_free(pool);
}

static void grant(SkepDispatcher *pool, const SkepRunOptions *options, int64_t trial_micros,
                  SkepShare *share) {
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
                                                                : free_bytes,
                    .start_micros = g_get_monotonic_time(),
                    .trial_micros = trial_micros};
    pool->granted_bytes += share->memory_bytes;
    pool->n_express += trial_micros > 0;
    pool->start_sum_micros += trial_micros ? 0 : share->start_micros;
}

typedef struct {
    SkepDispatcher *pool;
    SkepArrival arrival;
    int64_t arrival_micros;
    GCond woken;
} Waiter;

static uint32_t n_express_places(const SkepDispatcher *pool) {
    return pool->settings.max_queries / PLACES_PER_EXPRESS;
}

static bool has_turn(const Waiter *waiter) {
    const SkepDispatcher *pool = waiter->pool;
    return pool->waiting.head->data == waiter &&
           pool->n_running - pool->n_express < pool->settings.max_queries - n_express_places(pool);
}

/* The one to which a free express place would go, if there is both. */
static Waiter *next_to_try(const SkepDispatcher *pool) {
    for (const GList *link = pool->waiting.head; link && pool->n_express < n_express_places(pool);
         link = link->next)
        if (((Waiter *)link->data)->arrival == SKEP_ARRIVAL_MAY_TRY)
            return link->data;
    return NULL;
}

/* 0 while the running queries are young, since a place will then probably come free soon. */
static int64_t trial_micros(const SkepDispatcher *pool) {
    int64_t n = pool->n_running - pool->n_express;
    if (n == 0)
        return 0;
    int64_t mean_age_micros = g_get_monotonic_time() - pool->start_sum_micros / n;
    int64_t micros = mean_age_micros * MIN(pool->settings.n_threads, n) / n / TRIAL_FRACTION;
    return micros < SHORTEST_TRIAL_MICROS ? 0 : MIN(micros, LONGEST_TRIAL_MICROS);
}

static void wake_first(SkepDispatcher *pool) {
    if (pool->waiting.head)
        g_cond_signal(&((Waiter *)pool->waiting.head->data)->woken);
    if (next_to_try(pool))
        g_cond_signal(&next_to_try(pool)->woken);
}

static void wake_cancelled(GCancellable *cancellable G_GNUC_UNUSED, void *data) {
    Waiter *waiter = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&waiter->pool->lock);
    g_cond_signal(&waiter->woken);
}

static bool take_turn(Waiter *waiter, const SkepRunOptions *options, SkepShare *share, GError **error) {
    SkepDispatcher *pool = waiter->pool;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    if (waiter->arrival != SKEP_ARRIVAL_AGAIN && pool->settings.max_waiting &&
        pool->waiting.length >= pool->settings.max_waiting)
        return skep_fail(error, SKEP_ERROR_LIMIT,
                         "The limit of %u waiting queries is reached (skep.pool.max.queued)",
                         pool->settings.max_waiting);
    GList link = {.data = waiter};
    GList *ahead = pool->waiting.tail;
    while (ahead && ((Waiter *)ahead->data)->arrival_micros > waiter->arrival_micros)
        ahead = ahead->prev;
    g_queue_insert_after_link(&pool->waiting, ahead, &link);
    bool cancelled, has_waited = false;
    int64_t trial = 0;
    while (!(cancelled = g_cancellable_is_cancelled(options->cancellable)) && !has_turn(waiter)) {
        bool is_next = next_to_try(pool) == waiter;
        if (is_next && (trial = trial_micros(pool)))
            break;
        if (!has_waited && options->log)
            options->log("Waiting for other queries to finish", options->data);
        has_waited = true;
        if (is_next)
            g_cond_wait_until(&waiter->woken, &pool->lock, g_get_monotonic_time() + SHORTEST_TRIAL_MICROS);
        else
            g_cond_wait(&waiter->woken, &pool->lock);
    }
    g_queue_unlink(&pool->waiting, &link);
    if (!cancelled)
        grant(pool, options, trial, share);
    share->arrival_micros = waiter->arrival_micros;
    wake_first(pool);
    return !cancelled || skep_fail(error, SKEP_ERROR_CANCELLED, "The query was cancelled");
}

bool skep_pool_admit(SkepDispatcher *pool, const SkepRunOptions *options, SkepArrival arrival,
                     SkepShare *share, GError **error) {
    Waiter waiter = {.pool = pool,
                     .arrival = arrival,
                     .arrival_micros =
                         arrival == SKEP_ARRIVAL_AGAIN ? share->arrival_micros : g_get_monotonic_time()};
    g_cond_init(&waiter.woken);
    GCancellable *cancellable = options->cancellable;
    gulong watch =
        cancellable ? g_cancellable_connect(cancellable, G_CALLBACK(wake_cancelled), &waiter, NULL) : 0;
    bool ok = take_turn(&waiter, options, share, error);
    g_cancellable_disconnect(cancellable, watch);
    g_cond_clear(&waiter.woken);
    return ok;
}

void skep_pool_leave(SkepDispatcher *pool, const SkepShare *share) {
    g_mutex_lock(&pool->lock);
    pool->n_running--;
    pool->n_express -= share->trial_micros > 0;
    pool->start_sum_micros -= share->trial_micros ? 0 : share->start_micros;
    pool->granted_bytes -= share->memory_bytes;
    wake_first(pool);
    g_mutex_unlock(&pool->lock);
}

bool skep_pool_is_contended(SkepDispatcher *pool) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&pool->lock);
    return pool->n_running > 1;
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
        skep_process_retire(surplus);
}

void skep_pool_drop_evicted(SkepDispatcher *pool) {
    g_mutex_lock(&pool->lock);
    for (GList *link = pool->idle.head; link; link = link->next)
        skep_process_drop_evicted(link->data);
    g_mutex_unlock(&pool->lock);
}
