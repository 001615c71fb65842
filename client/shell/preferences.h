/* What --NAME=VALUE and !set NAME VALUE change, under beeline's names. */
#pragma once

#include "common/error.h"

typedef struct SkepOutputFormat SkepOutputFormat;

typedef struct {
    const SkepOutputFormat *format;
    bool shows_header, shows_time, is_silent, is_verbose, goes_on_after_errors;
    bool hides_nulls, escapes_line_ends, never_quotes;
    int header_interval, max_column_width, timeout_seconds;
    char delimiter[8]; /* one character */
} SkepPreferences;

SkepPreferences skep_preferences_default(void);
/* The name is in any letter case. */
bool skep_preferences_set(SkepPreferences *preferences, const char *name, const char *value, GError **error);
/* Whether it is true or false, and so needs no value on the command line. */
bool skep_preference_is_flag(const char *name);
/* A line for each. */
char *skep_preferences_describe(const SkepPreferences *preferences);
