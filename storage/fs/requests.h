/* Work that mostly waits for a remote server, on threads that the whole process shares. */
#pragma once

#include "common/error.h"

/* One call that runs in the background. It starts as zeros, with `run` set. */
typedef struct SkepErrand {
    bool (*run)(struct SkepErrand *errand, GError **error);
    struct SkepTicket *ticket;
    GError *error;
} SkepErrand;

/* Errands start in the order in which they were sent. */
void skep_errand_send(SkepErrand *errand);
/* Waits for its end, or runs it here if it has not started. It may be asked again, by one thread at a time.
 */
bool skep_errand_await(SkepErrand *errand, GError **error);
/* Waits only if it has started, and frees its error. */
void skep_errand_drop(SkepErrand *errand);

/* Calls a function for each number below `n`, several at once, and for no more after a failure. */
bool skep_requests_for_each(size_t n, bool (*run)(void *data, size_t number, GError **error), void *data,
                            GError **error);
