/* The calendars and clocks by which Hadoop's files count time. skep's own calendar is the proleptic
 * Gregorian; Java's older one, the hybrid, is Julian before 15 October 1582. A date keeps its name from one
 * to the other.
 */
#pragma once

#include "common/datetime.h"

/* 1582-10-15. From this day on, the calendars agree. */
#define SKEP_FIRST_GREGORIAN_DAY (-141427)
/* Those before it that the hybrid calendar lacks. */
#define SKEP_SKIPPED_DAYS 10

/* A leap day that only the Julian calendar has becomes 1 March. */
int32_t skep_from_hybrid_day(int32_t days);
/* The skipped days move forward by ten. */
int32_t skep_to_hybrid_day(int32_t days);
/* The same for FLAT dates, which are returned as they are if none is that old. */
const SkepVector *skep_from_hybrid_dates(SkepArena *arena, const SkepVector *dates);
const SkepVector *skep_to_hybrid_dates(SkepArena *arena, const SkepVector *dates);

#define SKEP_CLOCK_SPANS 256

/* A time zone that remembers its offsets, which are slow to look up. One thread at a time. */
typedef struct {
    GTimeZone *zone; /* NULL for UTC */
    bool is_legacy;  /* as java.util.TimeZone, which has today's standard offset before 1900 */
    struct {
        int32_t number, offset;
    } spans[SKEP_CLOCK_SPANS];
} SkepClock;

/* Leaves `zone` NULL if it is UTC by any name. */
void skep_clock_init(SkepClock *clock, GTimeZone *zone, bool is_legacy);
/* As skep_utc_to_local() and skep_local_to_utc(). */
SkepInt128 skep_clock_to_local(SkepClock *clock, SkepInt128 nanos);
SkepInt128 skep_clock_to_utc(SkepClock *clock, SkepInt128 nanos);

/* The machine's zone, which is the one that Hive writes in. Java knows its identifier: it is UTC otherwise.
 */
GTimeZone *skep_machine_zone(void);
