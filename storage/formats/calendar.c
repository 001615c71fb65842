/* Both calendars count their years from 1 March here, so that a leap day is the last of its year. */
#include "storage/formats/calendar.h"

#define JULIAN_MARCH_0 INT64_C(-719470) /* 1 March of the Julian year 0 */
#define DAYS_IN_FOUR_YEARS 1461
#define START_OF_1900 INT64_C(-2208988800)
#define JANUARY_2036 INT64_C(2082758400)
#define SPAN_BITS 20 /* twelve days of seconds */

int32_t skep_from_hybrid_day(int32_t days) {
    if (days >= SKEP_FIRST_GREGORIAN_DAY)
        return days;
    int64_t quarter_days = 4 * (days - JULIAN_MARCH_0) + 3;
    int64_t year = skep_floor_divide(quarter_days, DAYS_IN_FOUR_YEARS);
    return (int32_t)(skep_days_from_civil((int32_t)year, 3, 1) +
                     (quarter_days - year * DAYS_IN_FOUR_YEARS) / 4);
}

int32_t skep_to_hybrid_day(int32_t days) {
    if (days >= SKEP_FIRST_GREGORIAN_DAY)
        return days;
    SkepCivil date = skep_civil_from_days(days);
    int32_t year = date.year - (date.month <= 2);
    return (int32_t)(JULIAN_MARCH_0 + skep_floor_divide((int64_t)year * DAYS_IN_FOUR_YEARS, 4) + days -
                     skep_days_from_civil(year, 3, 1));
}

static const SkepVector *rebase_dates(SkepArena *arena, const SkepVector *dates, int32_t (*rebase)(int32_t)) {
    if (dates->min >= SKEP_FIRST_GREGORIAN_DAY)
        return dates;
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I32, dates->n_rows);
    vector->valid = dates->valid;
    for (size_t i = 0; i < dates->n_rows; i++)
        ((int32_t *)vector->data)[i] = rebase((int32_t)skep_load(dates->data, dates->phys, i));
    return vector;
}

const SkepVector *skep_from_hybrid_dates(SkepArena *arena, const SkepVector *dates) {
    return rebase_dates(arena, dates, skep_from_hybrid_day);
}

const SkepVector *skep_to_hybrid_dates(SkepArena *arena, const SkepVector *dates) {
    return rebase_dates(arena, dates, skep_to_hybrid_day);
}

static int interval_at(GTimeZone *zone, int64_t seconds) {
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds);
}

static int32_t offset_at(GTimeZone *zone, int64_t seconds) {
    return g_time_zone_get_offset(zone, interval_at(zone, seconds));
}

void skep_clock_init(SkepClock *clock, GTimeZone *zone, bool is_legacy) {
    bool is_utc = !zone || (interval_at(zone, JANUARY_2036) == 0 && g_time_zone_get_offset(zone, 0) == 0);
    clock->zone = is_utc ? NULL : zone;
    clock->is_legacy = is_legacy;
    for (int32_t i = 0; !is_utc && i < SKEP_CLOCK_SPANS; i++)
        clock->spans[i].number = i + 1; /* which belongs in another place */
}

static int32_t clock_offset(SkepClock *clock, int64_t seconds) {
    GTimeZone *zone = clock->zone;
    if (clock->is_legacy && seconds < START_OF_1900)
        return MIN(offset_at(zone, JANUARY_2036), offset_at(zone, JANUARY_2036 + 182 * SKEP_SECONDS_PER_DAY));
    int32_t number = (int32_t)(seconds >> SPAN_BITS);
    size_t place = (uint32_t)number % SKEP_CLOCK_SPANS;
    if (clock->spans[place].number != number) {
        int64_t start = number * (INT64_C(1) << SPAN_BITS);
        int interval = interval_at(zone, start);
        if (interval != interval_at(zone, start + (1 << SPAN_BITS)))
            return offset_at(zone, seconds);
        clock->spans[place].number = number;
        clock->spans[place].offset = g_time_zone_get_offset(zone, interval);
    }
    return clock->spans[place].offset;
}

SkepInt128 skep_clock_to_local(SkepClock *clock, SkepInt128 nanos) {
    if (!clock->zone)
        return nanos;
    return nanos + (SkepInt128)clock_offset(clock, skep_timestamp_seconds(nanos)) * SKEP_NANOS_PER_SECOND;
}

SkepInt128 skep_clock_to_utc(SkepClock *clock, SkepInt128 nanos) {
    if (!clock->zone)
        return nanos;
    int64_t seconds = skep_timestamp_seconds(nanos);
    int32_t offset = clock_offset(clock, seconds - SKEP_SECONDS_PER_DAY);
    if (offset != clock_offset(clock, seconds + SKEP_SECONDS_PER_DAY))
        return skep_local_to_utc(clock->zone, nanos);
    return nanos - (SkepInt128)offset * SKEP_NANOS_PER_SECOND;
}

GTimeZone *skep_machine_zone(void) {
    static GTimeZone *zone;
    if (g_once_init_enter(&zone)) {
        g_autoptr(GTimeZone) local = g_time_zone_new_local();
        const char *name = g_time_zone_get_identifier(local);
        GTimeZone *region = strchr(name, '/') ? skep_time_zone_find(name, strlen(name)) : NULL;
        g_once_init_leave(&zone, region ? region : g_time_zone_new_utc());
    }
    return zone;
}
