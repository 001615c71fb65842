/* A signal handler has no argument, so the shell's only globals are here. */
#include "client/shell/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#define PATIENCE_MICROS (3 * G_TIME_SPAN_SECOND)

static SkepClient *_Atomic aim;
static atomic_int_fast64_t pending_since;

/* A server that ignores a cancel must not trap the user. */
static void on_interrupt(int number) {
    int64_t now = g_get_monotonic_time();
    if (pending_since && now - pending_since > PATIENCE_MICROS) {
        signal(number, SIG_DFL);
        raise(number);
    }
    if (!pending_since)
        pending_since = now;
    skep_client_interrupt(aim);
}

void skep_interrupts_aim(SkepClient *client) {
    if (client)
        aim = client;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = client ? on_interrupt : SIG_DFL}, NULL);
}

bool skep_interrupts_pending(void) {
    return pending_since != 0;
}

void skep_interrupts_forget(void) {
    pending_since = 0;
}
