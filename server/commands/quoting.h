/* Names and text as HiveQL spells them, so that they read back the same. */
#pragma once

#include "common/arena.h"
#include "common/type.h"

/* In backticks. */
const char *skep_quote_name(const char *name, SkepArena *arena);
/* With backslash escapes for the control characters, the backslash and the characters of `also`. */
const char *skep_escape_text(const char *text, const char *also, SkepArena *arena);
/* In single quotes. */
const char *skep_quote_text(const char *text, SkepArena *arena);
/* With the names of its fields in backticks. */
void skep_append_type(GString *sql, const SkepType *type, SkepArena *arena);
