/* Timestamps, between how a file counts them and how skep does. */
#pragma once

#include "storage/formats/calendar.h"
#include "storage/formats/orc/tail.h"

/* What the writer's clocks showed, from a column's two streams. `clock` is NULL for UTC. */
const SkepVector *skep_orc_join_timestamps(const SkepVector *seconds, const SkepVector *nanos,
                                           SkepClock *clock, const SkepOrcIndex *index, SkepArena *arena);
/* The other way, in UTC and the proleptic calendar, from a FLAT vector with no NULLs. */
void skep_orc_split_timestamps(const SkepVector *timestamps, int64_t *seconds, int64_t *nanos);

SKEP_INLINE int64_t skep_orc_millis(SkepInt128 timestamp) {
    return (int64_t)((uint64_t)skep_timestamp_seconds(timestamp) * 1000 +
                     skep_moment(timestamp).nanos / 1000000);
}
