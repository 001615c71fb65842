/* Keeps requests for remote files under way ahead of the threads that read them. The items are a scan's
 * blocks and small files, in the order in which threads will take them. */
#pragma once

#include "storage/fs/fs.h"

typedef struct SkepLookahead SkepLookahead;

/* Opens an item's file and announces what will be read of it, adding the bytes; NULL if nothing will be. */
typedef SkepInput *(*SkepLookaheadRequest)(void *data, size_t item, size_t *n_bytes);

/* A scan that may stop early starts with a short lead, which grows. */
SkepLookahead *skep_lookahead_new(size_t n_items, uint32_t n_threads, bool may_stop);
/* Gives an item's input, which may be NULL, and makes requests on this thread for those that follow. */
SkepInput *skep_lookahead_take(SkepLookahead *lookahead, size_t item, SkepLookaheadRequest request,
                               void *data);
void skep_lookahead_free(SkepLookahead *lookahead);
