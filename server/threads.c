/* Detached threads, counted so that the server can wait for the last. */
#include "server/threads.h"

#include <errno.h>
#include <pthread.h>

#define STACK_BYTES ((size_t)64 << 20)

typedef struct {
    SkepThreads *threads;
    void (*run)(void *data);
    void *data;
} Job;

void skep_threads_init(SkepThreads *threads) {
    g_mutex_init(&threads->lock);
    g_cond_init(&threads->ended);
    threads->n_running = 0;
}

void skep_threads_clear(SkepThreads *threads) {
    skep_threads_wait(threads, INT64_MAX);
    g_cond_clear(&threads->ended);
    g_mutex_clear(&threads->lock);
}

static void *run_job(void *data) {
    g_autofree Job *job = data;
    job->run(job->data);
    g_mutex_lock(&job->threads->lock);
    job->threads->n_running--;
    g_cond_broadcast(&job->threads->ended);
    g_mutex_unlock(&job->threads->lock);
    return NULL;
}

bool skep_threads_start(SkepThreads *threads, size_t limit, const char *plural, void (*run)(void *data),
                        void *data, GError **error) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&threads->lock);
    if (threads->n_running >= limit)
        return skep_fail(error, SKEP_ERROR_LIMIT, "The server is at its limit of %zu %s", limit, plural);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    Job *job = g_memdup2(&(Job){threads, run, data}, sizeof(Job));
    pthread_t thread;
    int cause = pthread_create(&thread, &attributes, run_job, job);
    pthread_attr_destroy(&attributes);
    if (cause != 0) {
        g_free(job);
        errno = cause;
        return skep_fail_errno(error, "Cannot start a thread");
    }
    threads->n_running++;
    return true;
}

void skep_threads_wait(SkepThreads *threads, int64_t deadline) {
    g_mutex_lock(&threads->lock);
    while (threads->n_running > 0 && g_cond_wait_until(&threads->ended, &threads->lock, deadline))
        continue;
    g_mutex_unlock(&threads->lock);
}
