/* The English names of the most used time zones, as Java gives them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    SKEP_ZONE_SEASONAL,     /* "Pacific Daylight Time" */
    SKEP_ZONE_GENERIC,      /* "Pacific Time" */
    SKEP_ZONE_GENERIC_SHORT /* "PT" */
} SkepZoneStyle;

/* At an instant, in seconds; NULL if it has no name here. A NULL zone is UTC. */
const char *skep_zone_name(GTimeZone *zone, gint64 instant, SkepZoneStyle style);
/* Steps over a long name, in any case, and gives a region that has it; NULL if none is next. */
const char *skep_read_zone_name(const char **at, const char *end);
/* The first region that has the abbreviation, in any season; NULL if there is none. */
const char *skep_zone_abbreviated(const char *text, size_t length);
