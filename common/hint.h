/* The nearest name to a misspelt one. */
#pragma once

#include "common/arena.h"

typedef struct {
    const char *wanted, *best;
    size_t distance;
} SkepHint;

void skep_hint_consider(SkepHint *hint, const char *candidate);
/* The end of a message: "; did you mean 'x'?", or "". */
const char *skep_hint_text(SkepArena *arena, const SkepHint *hint);
