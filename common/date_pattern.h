/* Patterns like "yyyy-MM-dd HH:mm:ss", with the meaning that Java's DateTimeFormatter gives them in the
 * United States. A compiled pattern is immutable. A NULL zone is UTC. */
#pragma once

#include "common/datetime.h"

typedef struct SkepDatePattern SkepDatePattern;

/* Never fails. A pattern that Java refuses compiles, and fits nothing. */
SkepDatePattern *skep_date_pattern_new(const char *text, size_t length, GError **error);
/* The same with the meaning that Java's older SimpleDateFormat gives: `u` is the weekday and `S` counts
 * milliseconds, and parsing carries over what is out of range and ignores what follows the last field. */
SkepDatePattern *skep_date_pattern_new_simple(const char *text, size_t length);
/* Whether a simple pattern has a field that counts weeks, by which nothing can be parsed. */
bool skep_date_pattern_counts_weeks(const SkepDatePattern *pattern);
void skep_date_pattern_free(SkepDatePattern *pattern);

/* The room that formatting needs. */
size_t skep_date_pattern_bytes(const SkepDatePattern *pattern);
/* Writes a wall-clock time in `zone`, and returns where it stopped; NULL if the pattern is invalid. */
char *skep_date_pattern_format(const SkepDatePattern *pattern, SkepInt128 nanos, GTimeZone *zone, char *out);
/* Reads an instant. A time with no zone of its own is in `zone`, so NULL leaves it as the clock shows it. */
bool skep_date_pattern_parse(const SkepDatePattern *pattern, const char *text, size_t length, GTimeZone *zone,
                             SkepInt128 *nanos);

/* In English: months from 0 for January, and days from 0 for Monday. */
extern const char *const skep_month_names[12], *const skep_weekday_names[7];
/* Steps over whichever of the names is next, in any case and cut to `max_letters`, and gives its index. */
bool skep_read_name(const char **at, const char *end, const char *const *names, int n_names,
                    size_t max_letters, int32_t *index);
