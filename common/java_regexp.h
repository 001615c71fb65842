/* Rewrites a regular expression from Java's spelling to PCRE2's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SKEP_JAVA_CASELESS = 1 << 0,
    SKEP_JAVA_DOTALL = 1 << 1,
    SKEP_JAVA_MULTILINE = 1 << 2,
    SKEP_JAVA_COMMENTS = 1 << 3,
    SKEP_JAVA_UNICODE_CASE = 1 << 4,
    SKEP_JAVA_UNICODE_CLASSES = 1 << 5,
} SkepJavaFlags;

/* What is inside a look-behind's parentheses, in Java's spelling. */
typedef struct {
    size_t start, length;
    SkepJavaFlags flags; /* in force there */
    bool is_negated;
    uint32_t first_group;
    uint64_t max_characters; /* no match is longer */
} SkepLookbehind;

/* What is malformed is left so, for PCRE2 to refuse. Given an array of SkepLookbehind, it adds each there and
 * writes in its place a callout of its number, from 1. `suffix`, in PCRE2's spelling, must match after it. */
GString *skep_regexp_from_java(const char *text, size_t length, SkepJavaFlags flags, GArray *lookbehinds,
                               const char *suffix);
