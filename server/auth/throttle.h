/* Counts failed logins, by address and by a name from an address. A name alone is not counted, because anyone
 * could then lock its owner out. Safe from any thread. */
#pragma once

#include "common/error.h"

typedef struct SkepThrottle SkepThrottle;

/* An address may fail ten times as often as one name from it. */
SkepThrottle *skep_throttle_new(int64_t max_failures, int64_t period_millis);
void skep_throttle_free(SkepThrottle *throttle);

/* Fails with SKEP_ERROR_LIMIT until the period since the first of too many failures is over. */
bool skep_throttle_check(SkepThrottle *throttle, const char *address, const char *user, GError **error);
void skep_throttle_note_failure(SkepThrottle *throttle, const char *address, const char *user);
