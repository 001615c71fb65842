/* Helpers sleep on one condition variable, and each takes one index of the round in progress. */
#include "exec/operators/threads.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

/* Consumers and expressions nest as deeply as the statement does. */
#define STACK_BYTES ((size_t)64 << 20)

/* Such a thread gets a fourteenth of the time of one that has not yielded. */
#define YIELDED_NICENESS 12

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake, done;
    uint32_t n_helpers, n_unclaimed, n_running;
    void (*work)(void *data, uint32_t index);
    void *data;
    GSList *ids; /* of the helpers */
    uintptr_t generation;
} crew = {
    .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .done = PTHREAD_COND_INITIALIZER};

static void *help(void *generation) {
    pthread_mutex_lock(&crew.lock);
    if (crew.generation == GPOINTER_TO_SIZE(generation))
        crew.ids = g_slist_prepend(crew.ids, GINT_TO_POINTER(gettid()));
    while (crew.generation == GPOINTER_TO_SIZE(generation)) {
        if (crew.n_unclaimed == 0) {
            pthread_cond_wait(&crew.wake, &crew.lock);
            continue;
        }
        uint32_t index = crew.n_unclaimed--;
        crew.n_running++;
        pthread_mutex_unlock(&crew.lock);
        crew.work(crew.data, index);
        pthread_mutex_lock(&crew.lock);
        if (--crew.n_running == 0)
            pthread_cond_signal(&crew.done);
    }
    pthread_mutex_unlock(&crew.lock);
    return NULL;
}

static bool add_helper(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, help, GSIZE_TO_POINTER(crew.generation)) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void skep_threads_run(uint32_t n_threads, void (*work)(void *data, uint32_t index), void *data) {
    pthread_mutex_lock(&crew.lock);
    while (crew.n_helpers + 1 < n_threads && add_helper())
        crew.n_helpers++;
    crew.work = work;
    crew.data = data;
    crew.n_unclaimed = n_threads - 1;
    pthread_cond_broadcast(&crew.wake);
    pthread_mutex_unlock(&crew.lock);

    work(data, 0);

    pthread_mutex_lock(&crew.lock);
    crew.n_unclaimed = 0; /* the work is shared out, so a helper that has not woken yet is not needed */
    while (crew.n_running > 0)
        pthread_cond_wait(&crew.done, &crew.lock);
    pthread_mutex_unlock(&crew.lock);
}

void skep_thread_yield(pid_t thread) {
    setpriority(PRIO_PROCESS, (id_t)thread, getpriority(PRIO_PROCESS, (id_t)getpid()) + YIELDED_NICENESS);
}

void skep_threads_yield(void) {
    pthread_mutex_lock(&crew.lock);
    for (const GSList *id = crew.ids; id; id = id->next)
        skep_thread_yield(GPOINTER_TO_INT(id->data));
    pthread_mutex_unlock(&crew.lock);
}

void skep_threads_dismiss(void) {
    pthread_mutex_lock(&crew.lock);
    g_clear_slist(&crew.ids, NULL);
    crew.n_helpers = 0;
    crew.generation++;
    pthread_cond_broadcast(&crew.wake);
    pthread_mutex_unlock(&crew.lock);
}
