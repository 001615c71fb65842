/* Name patterns, as shell patterns: one for each alternative. */
#include "server/commands/name_pattern.h"

#include <fnmatch.h>

GStrv skep_name_pattern_new(const char *pattern) {
    g_autoptr(GString) glob = g_string_new(pattern && *pattern ? "" : "*");
    for (const char *at = pattern; at && *at; at++) {
        if (at[0] == '.' && at[1] == '*')
            continue;
        if (*at == '%' || *at == '*')
            g_string_append_c(glob, '*');
        else if (*at == '_' || *at == '.')
            g_string_append_c(glob, '?');
        else if (*at == '|')
            g_string_append_c(glob, '\n');
        else
            g_string_append_printf(glob, "\\%c", *at == '\\' && at[1] ? *++at : *at);
    }
    return g_strsplit(glob->str, "\n", -1);
}

bool skep_name_pattern_matches(GStrv pattern, const char *name) {
    for (; *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
