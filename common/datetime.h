/* The proleptic Gregorian calendar, and time zones. The conversions between days and dates have no tables,
 * loops or branches, so that loops over them vectorize; they accept any input, and are right for years within
 * a million of ours. The arithmetic is Neri and Schneider's, "Euclidean affine functions" (2022). */
#pragma once

#include "common/vector.h"

#define SKEP_NANO_DIGITS 9
#define SKEP_NANOS_PER_SECOND INT64_C(1000000000)
#define SKEP_SECONDS_PER_DAY INT64_C(86400)
#define SKEP_NANOS_PER_DAY (SKEP_SECONDS_PER_DAY * SKEP_NANOS_PER_SECOND)

/* Whole 400-year cycles added to make every year positive, and the days from 1 March of the shifted year 0 to
 * 1970-01-01. */
#define SKEP_CALENDAR_SHIFT_YEARS (400u * 2600)
#define SKEP_CALENDAR_SHIFT_DAYS (719468u + 146097u * 2600)

typedef struct {
    int32_t year, month, day; /* months and days count from 1 */
} SkepCivil;

/* A TIMESTAMP taken apart. */
typedef struct {
    int32_t days;   /* since 1970-01-01 */
    int32_t second; /* of the day */
    int32_t nanos;  /* of the second */
} SkepMoment;

SKEP_INLINE SkepCivil skep_civil_from_days(int32_t days) {
    uint32_t quarter_days = 4 * ((uint32_t)days + SKEP_CALENDAR_SHIFT_DAYS) + 3;
    uint32_t century = quarter_days / 146097;
    uint32_t of_century = quarter_days % 146097 | 3;
    uint32_t day_of_year = of_century % 1461 / 4; /* from 1 March */
    uint32_t month_and_day = 2141 * day_of_year + 197913;
    uint32_t is_next_year = day_of_year >= 306;
    return (SkepCivil){
        .year = (int32_t)(100 * century + of_century / 1461 + is_next_year - SKEP_CALENDAR_SHIFT_YEARS),
        .month = (int32_t)((month_and_day >> 16) - 12 * is_next_year),
        .day = (int32_t)((month_and_day & 0xFFFF) / 2141 + 1)};
}

SKEP_INLINE int32_t skep_days_from_civil(int32_t year, int32_t month, int32_t day) {
    uint32_t is_early = month <= 2;
    uint32_t years = (uint32_t)year + SKEP_CALENDAR_SHIFT_YEARS - is_early;
    uint32_t months = (uint32_t)month + 12 * is_early;
    uint32_t centuries = years / 100;
    return (int32_t)(1461 * years / 4 - centuries + centuries / 4 + (979 * months - 2919) / 32 +
                     (uint32_t)day - 1 - SKEP_CALENDAR_SHIFT_DAYS);
}

SKEP_INLINE bool skep_is_leap_year(int32_t year) {
    return (year & (year % 100 == 0 ? 15 : 3)) == 0;
}

SKEP_INLINE int32_t skep_days_in_month(int32_t year, int32_t month) {
    return month == 2 ? 28 + skep_is_leap_year(year) : 30 | ((month ^ month >> 3) & 1);
}

/* 0 for Monday to 6 for Sunday. */
SKEP_INLINE int32_t skep_weekday(int32_t days) {
    return (int32_t)(((uint32_t)days + SKEP_CALENDAR_SHIFT_DAYS + 2) % 7);
}

/* Rounds down. `divisor` is positive. */
SKEP_INLINE int64_t skep_floor_divide(int64_t dividend, int64_t divisor) {
    return dividend / divisor - (dividend % divisor < 0);
}

/* The whole seconds of a timestamp, rounded down. */
SKEP_INLINE int64_t skep_timestamp_seconds(SkepInt128 nanos) {
    if (nanos == (int64_t)nanos)
        return skep_floor_divide((int64_t)nanos, SKEP_NANOS_PER_SECOND);
    return (int64_t)(nanos / SKEP_NANOS_PER_SECOND - (nanos % SKEP_NANOS_PER_SECOND < 0));
}

SKEP_INLINE SkepMoment skep_moment(SkepInt128 nanos) {
    int64_t seconds = skep_timestamp_seconds(nanos);
    int64_t days = skep_floor_divide(seconds, SKEP_SECONDS_PER_DAY);
    return (SkepMoment){.days = (int32_t)days,
                        .second = (int32_t)((uint64_t)seconds - (uint64_t)days * SKEP_SECONDS_PER_DAY),
                        .nanos = (int32_t)((uint64_t)nanos - (uint64_t)seconds * SKEP_NANOS_PER_SECOND)};
}

SKEP_INLINE SkepInt128 skep_timestamp(SkepMoment moment) {
    return (SkepInt128)(moment.days * SKEP_SECONDS_PER_DAY + moment.second) * SKEP_NANOS_PER_SECOND +
           moment.nanos;
}

/* The same day of another month, or that month's last if it is shorter. */
int32_t skep_add_months(int32_t days, int32_t months);

/* Between an instant and what a zone's clocks show, both in nanoseconds; a NULL zone is UTC. As in Java, a
 * time that clocks skip moves forward by the gap, and one that they repeat is the earlier. */
SkepInt128 skep_utc_to_local(GTimeZone *zone, SkepInt128 nanos);
SkepInt128 skep_local_to_utc(GTimeZone *zone, SkepInt128 nanos);

/* By a region's name or an offset: "Europe/Paris", "UTC", "GMT+1", "-08:00", "PST". NULL if there is no such
 * zone. Zones live as long as the process. */
GTimeZone *skep_time_zone_find(const char *name, size_t length);
