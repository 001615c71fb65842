/* An errand that nobody has started is run by whoever waits for it, so errands may wait for errands. */
#include "storage/fs/requests.h"

#include <stdatomic.h>

#define MAX_THREADS 32
#define MAX_HELPERS 15 /* of one skep_requests_for_each() */

/* What the queue holds, since an errand may be gone before its turn. */
typedef struct SkepTicket {
    SkepErrand *errand; /* NULL once somebody has claimed it */
    bool is_done;
    GMutex lock;
    GCond ended;
} Ticket;

static void clear_ticket(void *data) {
    Ticket *ticket = data;
    g_mutex_clear(&ticket->lock);
    g_cond_clear(&ticket->ended);
}

static SkepErrand *claim(Ticket *ticket) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&ticket->lock);
    return g_steal_pointer(&ticket->errand);
}

static void run_queued(void *data, void *unused G_GNUC_UNUSED) {
    Ticket *ticket = data;
    SkepErrand *errand = claim(ticket);
    if (errand) {
        errand->run(errand, &errand->error);
        g_mutex_lock(&ticket->lock);
        ticket->is_done = true;
        g_cond_signal(&ticket->ended);
        g_mutex_unlock(&ticket->lock);
    }
    g_atomic_rc_box_release_full(ticket, clear_ticket);
}

static void *start_pool(void *unused G_GNUC_UNUSED) {
    return g_thread_pool_new(run_queued, NULL, MAX_THREADS, FALSE, NULL);
}

void skep_errand_send(SkepErrand *errand) {
    static GOnce pool = G_ONCE_INIT;
    Ticket *ticket = errand->ticket = g_atomic_rc_box_new0(Ticket);
    ticket->errand = errand;
    g_mutex_init(&ticket->lock);
    g_cond_init(&ticket->ended);
    g_thread_pool_push(g_once(&pool, start_pool, NULL), g_atomic_rc_box_acquire(ticket), NULL);
}

/* Returns whether it is the caller's to run. */
static bool take_back(SkepErrand *errand) {
    Ticket *ticket = g_steal_pointer(&errand->ticket);
    if (!ticket)
        return false;
    bool is_unstarted = claim(ticket);
    g_mutex_lock(&ticket->lock);
    while (!is_unstarted && !ticket->is_done)
        g_cond_wait(&ticket->ended, &ticket->lock);
    g_mutex_unlock(&ticket->lock);
    g_atomic_rc_box_release_full(ticket, clear_ticket);
    return is_unstarted;
}

bool skep_errand_await(SkepErrand *errand, GError **error) {
    if (take_back(errand))
        errand->run(errand, &errand->error);
    if (errand->error)
        g_propagate_error(error, g_error_copy(errand->error));
    return !errand->error;
}

void skep_errand_drop(SkepErrand *errand) {
    take_back(errand);
    g_clear_error(&errand->error);
}

typedef struct {
    size_t n;
    atomic_size_t next;
    bool (*run)(void *data, size_t number, GError **error);
    void *data;
} Loop;

typedef struct {
    SkepErrand errand;
    Loop *loop;
} Helper;

static bool help(SkepErrand *errand, GError **error) {
    Loop *loop = ((Helper *)errand)->loop;
    for (size_t number; (number = loop->next++) < loop->n;) {
        if (!loop->run(loop->data, number, error)) {
            loop->next = loop->n;
            return false;
        }
    }
    return true;
}

bool skep_requests_for_each(size_t n, bool (*run)(void *data, size_t number, GError **error), void *data,
                            GError **error) {
    Loop loop = {.n = n, .run = run, .data = data};
    Helper own = {.loop = &loop}, helpers[MAX_HELPERS];
    size_t n_helpers = MIN(MAX(n, 1) - 1, MAX_HELPERS);
    for (size_t i = 0; i < n_helpers; i++) {
        helpers[i] = (Helper){{.run = help}, &loop};
        skep_errand_send(&helpers[i].errand);
    }
    bool ok = help(&own.errand, error);
    for (size_t i = 0; i < n_helpers; i++) {
        ok = ok && skep_errand_await(&helpers[i].errand, error);
        skep_errand_drop(&helpers[i].errand);
    }
    return ok;
}
