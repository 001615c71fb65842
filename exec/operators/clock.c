/* Where the kernel itself keeps time by the processor's counter, that is read directly: it takes less than
 * half as long as clock_gettime(), and does not wait for the instructions before it. */
#include "exec/operators/clock.h"

#include <glib.h>
#include <stdbool.h>
#include <time.h>

#define CALIBRATION_NANOS 100000
#define CALIBRATION_TRIES 4

static int64_t kernel_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

#if defined(__x86_64__)

typedef struct {
    int64_t ticks, nanos;
} Reading;

static int64_t first_ticks;
static double nanos_per_tick; /* 0 if the counter is not used */

static int64_t ticks(void) {
    return (int64_t)__builtin_ia32_rdtsc();
}

/* The quickest of a few tries, since the thread may be stopped between the two clocks. */
static Reading read_both(void) {
    Reading best = {0};
    for (int64_t i = 0, least = INT64_MAX; i < CALIBRATION_TRIES; i++) {
        int64_t before = ticks(), nanos = kernel_nanos(), taken = ticks() - before;
        if (taken < least) {
            least = taken;
            best = (Reading){before, nanos};
        }
    }
    return best;
}

void skep_clock_prepare(void) {
    static bool is_prepared;
    if (is_prepared)
        return;
    is_prepared = true;
    g_autofree char *source = NULL;
    if (!g_file_get_contents("/sys/devices/system/clocksource/clocksource0/current_clocksource", &source,
                             NULL, NULL) ||
        !g_str_equal(source, "tsc\n"))
        return;
    Reading first = read_both(), last = first;
    while (last.nanos - first.nanos < CALIBRATION_NANOS)
        last = read_both();
    first_ticks = first.ticks;
    nanos_per_tick = (double)(last.nanos - first.nanos) / (double)(last.ticks - first.ticks);
}

int64_t skep_clock_nanos(void) {
    return nanos_per_tick > 0 ? (int64_t)((double)(ticks() - first_ticks) * nanos_per_tick) : kernel_nanos();
}

#else

void skep_clock_prepare(void) {}

int64_t skep_clock_nanos(void) {
    return kernel_nanos();
}

#endif
