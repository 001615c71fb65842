/* Rewrites a regular expression from Java's spelling to PCRE2's. */
#pragma once

#include <glib.h>

/* What is malformed is left so, for PCRE2 to refuse. */
GString *skep_regexp_from_java(const char *text, size_t length);
