/* Patterns like "yyyy-MM-dd HH:mm:ss", with the meaning that Java's DateTimeFormatter gives them in the
 * United States. Quoted text is literal. Optional sections, in brackets, are not understood. */
#pragma once

#include "exec/functions/scalar.h"

/* Appends a wall-clock time in `zone`, which is NULL for UTC. False if the pattern is invalid. */
bool skep_date_pattern_format(const SkepValue *pattern, SkepInt128 nanos, GTimeZone *zone, GString *out);
/* Reads an instant, in seconds since 1970 in UTC. A time with no zone of its own is in `zone`. */
bool skep_date_pattern_parse(const SkepValue *pattern, const SkepValue *text, GTimeZone *zone,
                             int64_t *seconds);

/* The English name of a day from 0 for Monday. */
const char *skep_weekday_name(int32_t weekday);
