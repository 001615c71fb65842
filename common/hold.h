/* The memory that clients' messages and statements hold in the server, under one limit for the process.
 * The first 256 KiB of each hold are not counted, so a server that is full still takes small calls, such as
 * the one that closes a large statement. A hold belongs to one thread at a time. */
#pragma once

#include "common/error.h"

/* All zeros holds nothing. */
typedef struct {
    size_t n_bytes;
} SkepHold;

/* Before any thread holds anything. Until then there is no limit. */
void skep_holds_set_limit(size_t limit_bytes);
/* A refusal is SKEP_ERROR_LIMIT, and changes nothing. */
bool skep_hold_add(SkepHold *hold, size_t n_bytes, GError **error);
void skep_hold_clear(SkepHold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepHold, skep_hold_clear)

/* About what a statement's text, syntax tree and plan will take, before any of them is made. */
size_t skep_statement_footprint(const char *text);
