/* What was typed, kept in ~/.skep_history, which only its owner can read. A shell that cannot use the file
 * goes without it. */
#pragma once

#include "common/error.h"

#define SKEP_HISTORY_ENTRIES 1000

/* The newest entries, oldest first. */
GStrv skep_history_load(void);
/* Unless it may hold a password. Several shells may add at once. */
void skep_history_add(const char *entry);
