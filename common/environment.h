/* What of a session can change the value of an expression. Fixed for the length of a statement. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GTimeZone *time_zone; /* hive.local.time.zone */
    int64_t start_micros; /* when the statement began, since 1970 in UTC */
    const char *database;
    const char *user;
    bool has_extended_booleans; /* text files may spell them T, F, 1 and 0 */
    const struct SkepJavaSettings *java;
    struct _GCancellable *cancellable; /* ends compiling; NULL in a worker, whose task is told instead */
} SkepEnvironment;

bool skep_environment_check_cancelled(const SkepEnvironment *environment, GError **error);
