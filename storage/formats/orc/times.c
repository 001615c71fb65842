/* A file counts seconds from when its writer's clocks showed the start of 2015. Before 1970, a time with a
 * millisecond or more of fraction has its second rounded up, as Java's division once did by mistake.
 *
 * The last second of 1969 thus becomes the first of 1970, and other writers lose it. skep tells it apart by
 * leaving the zeros at the end of its fraction, or if there are none to leave, by a negative fraction. */
#include "storage/formats/orc/times.h"

#include "storage/formats/orc/spec.h"

/* Bounds under which nanoseconds fit 64 bits. */
#define MAX_SHORT_SECONDS INT64_C(7000000000)
/* Far past any year that is shown, and it keeps sums from overflowing. */
#define MAX_SECONDS (INT64_C(1) << 46)

/* The low three bits count the zeros that were taken off the end, less one. Some writers store negatives. */
SKEP_INLINE int32_t expand_nanos(int64_t stored) {
    static const uint32_t scales[] = {1, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    return (int32_t)((uint32_t)(stored >> 3) * scales[stored & 7]);
}

SKEP_INLINE int64_t mend_second(int64_t second, int32_t nanos) {
    return second - (second < 0 && nanos >= SKEP_ORC_NANOS_PER_MILLI);
}

SKEP_INLINE void join_short_body(int64_t *restrict out, const int64_t *seconds, const int64_t *nanos,
                                 size_t n) {
    for (size_t i = 0; i < n; i++) {
        int32_t fraction = expand_nanos(nanos[i]);
        out[i] =
            mend_second(seconds[i] + SKEP_ORC_EPOCH_SECONDS, fraction) * SKEP_NANOS_PER_SECOND + fraction;
    }
}
SKEP_DEFINE_KERNEL(join_short,
                   (int64_t *restrict out, const int64_t *seconds, const int64_t *nanos, size_t n),
                   (out, seconds, nanos, n))

static SkepInt128 join(int64_t second, int32_t nanos, SkepClock *clock, bool is_hybrid) {
    SkepInt128 time = (SkepInt128)mend_second(second, nanos) * SKEP_NANOS_PER_SECOND + nanos;
    time = clock ? skep_clock_to_local(clock, time) : time;
    if (!is_hybrid || time >= (SkepInt128)SKEP_FIRST_GREGORIAN_DAY * SKEP_NANOS_PER_DAY)
        return time;
    SkepMoment moment = skep_moment(time);
    moment.days = skep_from_hybrid_day(moment.days);
    return skep_timestamp(moment);
}

static bool has_zeros_left(int64_t stored) {
    return stored % 800 == 0 && stored / 8 >= SKEP_ORC_NANOS_PER_MILLI;
}

const SkepVector *skep_orc_join_timestamps(const SkepVector *seconds, const SkepVector *nanos,
                                           SkepClock *clock, const SkepOrcIndex *index, SkepArena *arena) {
    const int64_t *whole = skep_vector_resize(arena, seconds, SKEP_PHYS_I64)->data;
    const int64_t *fractions = skep_vector_resize(arena, nanos, SKEP_PHYS_I64)->data;
    bool may_end_1969 = index->writer == SKEP_ORC_WRITER_SKEP && seconds->min <= -SKEP_ORC_EPOCH_SECONDS;
    bool is_short =
        !clock && !may_end_1969 && seconds->min > -MAX_SHORT_SECONDS && seconds->max < MAX_SHORT_SECONDS;
    SkepVector *vector = skep_vector_new(arena, is_short ? SKEP_PHYS_I64 : SKEP_PHYS_I128, seconds->n_rows);
    if (is_short)
        join_short(vector->data, whole, fractions, vector->n_rows);
    SkepInt128 start = (SkepInt128)SKEP_ORC_EPOCH_SECONDS * SKEP_NANOS_PER_SECOND, *out = vector->data;
    int64_t epoch = skep_timestamp_seconds(clock ? skep_clock_to_utc(clock, start) : start);
    for (size_t i = 0; !is_short && i < vector->n_rows; i++) {
        int64_t second = CLAMP(whole[i], -MAX_SECONDS, MAX_SECONDS) + epoch;
        out[i] = join(second, expand_nanos(fractions[i]), clock, index->is_hybrid);
        if (may_end_1969 && second == 0 && has_zeros_left(fractions[i]))
            out[i] -= SKEP_NANOS_PER_SECOND;
    }
    return skep_vector_narrow(arena, vector);
}

static int64_t shorten_nanos(int32_t nanos) {
    if (nanos == 0 || nanos % 100)
        return (int64_t)nanos * 8;
    int code = 1;
    for (nanos /= 100; nanos % 10 == 0; nanos /= 10)
        code++;
    return (int64_t)nanos * 8 + code;
}

void skep_orc_split_timestamps(const SkepVector *timestamps, int64_t *seconds, int64_t *nanos) {
    for (size_t i = 0; i < timestamps->n_rows; i++) {
        SkepInt128 time = skep_load_wide(timestamps->data, timestamps->phys, i);
        int64_t second = skep_timestamp_seconds(time);
        int32_t fraction = (int32_t)(time - (SkepInt128)second * SKEP_NANOS_PER_SECOND);
        bool is_rounded = second < 0 && fraction >= SKEP_ORC_NANOS_PER_MILLI;
        seconds[i] = second + is_rounded - SKEP_ORC_EPOCH_SECONDS;
        nanos[i] = shorten_nanos(fraction);
        if (is_rounded && second == -1)
            nanos[i] = 8 * (fraction % 100 == 0 ? fraction : (int64_t)time);
    }
}
