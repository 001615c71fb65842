/* Tells ThreadSanitizer of the order that GLib imposes on threads. GLib is not instrumented, and builds its
 * locks on futexes, which the sanitizer does not see. Linked into that build alone, these definitions stand
 * in front of GLib's own, for skep and for the other libraries. Each states only what the real function
 * promises.
 */
#include <dlfcn.h>
#include <gio/gio.h>
#include <sanitizer/tsan_interface.h>
#include <stdatomic.h>

static void *find_real(void *_Atomic *cache, const char *name) {
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (!function)
        atomic_store_explicit(cache, function = dlsym(RTLD_NEXT, name), memory_order_relaxed);
    return function;
}

#define REAL(name)                                                                                           \
    ({                                                                                                       \
        static void *_Atomic cache;                                                                          \
        (__typeof__(&(name)))find_real(&cache, #name);                                                       \
    })

/* Locks */

void g_mutex_lock(GMutex *mutex) {
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex) {
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex) {
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time) {
    __tsan_release(mutex);
    gboolean was_signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return was_signalled;
}

/* Initialising once. GLib's headers read the flag inline, with an atomic load that the sanitizer sees. */

typedef struct {
    GOnce *once;
    GThreadFunc initialise;
    void *argument;
} Once;

static void *initialise_and_release(void *data) {
    const Once *call = data;
    void *result = call->initialise(call->argument);
    __tsan_release((void *)&call->once->status);
    return result;
}

void *g_once_impl(GOnce *once, GThreadFunc initialise, void *argument) {
    void *result = REAL(g_once_impl)(once, initialise_and_release, &(Once){once, initialise, argument});
    __tsan_acquire((void *)&once->status);
    return result;
}

gboolean(g_once_init_enter)(volatile void *location) {
    gboolean is_first = REAL(g_once_init_enter)(location);
    __tsan_acquire((void *)location);
    return is_first;
}

void(g_once_init_leave)(volatile void *location, gsize result) {
    __tsan_release((void *)location);
    REAL(g_once_init_leave)(location, result);
}

/* Counted references: whoever lets go last comes after all the others. */

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box) {
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

void g_atomic_rc_box_release_full(void *box, GDestroyNotify clear) {
    __tsan_release(box);
    clear_box = clear;
    REAL(g_atomic_rc_box_release_full)(box, acquire_and_clear);
}

void g_atomic_rc_box_release(void *box) {
    g_atomic_rc_box_release_full(box, NULL);
}

/* A queue allocates and frees under a lock of its own. These calls never wait, so another lock can mirror it.
 */

static GMutex queue_lock;

void g_async_queue_push(GAsyncQueue *queue, void *item) {
    g_mutex_lock(&queue_lock);
    REAL(g_async_queue_push)(queue, item);
    g_mutex_unlock(&queue_lock);
}

void *g_async_queue_try_pop(GAsyncQueue *queue) {
    g_mutex_lock(&queue_lock);
    void *item = REAL(g_async_queue_try_pop)(queue);
    g_mutex_unlock(&queue_lock);
    return item;
}
