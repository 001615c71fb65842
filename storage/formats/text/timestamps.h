/* The property timestamp.formats: patterns to try before the usual spelling of a TIMESTAMP. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

/* Patterns are separated by commas; a backslash keeps one. "millis" stands for milliseconds since 1970. */
GPtrArray *skep_timestamp_formats_new(const char *list, GError **error);
/* As in Hive, a fraction of a millisecond is dropped. */
bool skep_timestamp_formats_parse(const GPtrArray *formats, const char *text, size_t length,
                                  SkepInt128 *nanos);
