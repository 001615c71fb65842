/* The patterns of SHOW ... LIKE and of JDBC's metadata calls. `%`, `*` and `.*` match any text, `_` and `.`
 * any character, `|` separates alternatives, and a backslash escapes. Case does not count. NULL or "" matches
 * everything. */
#pragma once

#include <glib.h>
#include <stdbool.h>

GStrv skep_name_pattern_new(const char *pattern);
bool skep_name_pattern_matches(GStrv pattern, const char *name);
