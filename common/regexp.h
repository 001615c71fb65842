/* Regular expressions in Java's syntax, over UTF-8 that may be malformed. A compiled one holds its last
 * match, so it serves one thread at a time. */
#pragma once

#include "common/error.h"

typedef struct SkepRegexp SkepRegexp;

typedef enum {
    SKEP_REGEXP_WHOLE = 1 << 0,    /* must match all of the text, like Matcher.matches() */
    SKEP_REGEXP_CASELESS = 1 << 1, /* as if it began with (?i) */
    SKEP_REGEXP_DOTALL = 1 << 2,   /* as if it began with (?s) */
} SkepRegexpFlags;

#define SKEP_REGEXP_UNSET SIZE_MAX

SkepRegexp *skep_regexp_new(const char *pattern, size_t length, SkepRegexpFlags flags, GError **error);
void skep_regexp_free(SkepRegexp *regexp);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepRegexp, skep_regexp_free)

/* Not counting group 0, the whole match. */
uint32_t skep_regexp_n_groups(const SkepRegexp *regexp);
/* Negative if no group has the name. */
int skep_regexp_group_named(const SkepRegexp *regexp, const char *name);

/* The first match at or after `offset`: group g starts at [2 * g] and stops at [2 * g + 1], both
 * SKEP_REGEXP_UNSET if it took no part. Valid until the next call. NULL if there is none, or with an error if
 * the search is too costly. */
const size_t *skep_regexp_find(SkepRegexp *regexp, const char *text, size_t length, size_t offset,
                               GError **error);
