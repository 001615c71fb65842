/* A table of shared, immutable values by digest, which forgets the least recently used beyond a size. Values
 * are GLib atomic reference-counted boxes. Safe from any thread. */
#pragma once

#include "exec/cache/identity.h"

/* Fill in the first two, and leave the rest zero. */
typedef struct {
    size_t limit_bytes;
    GDestroyNotify release; /* gives up one reference to a value */
    GMutex lock;
    GHashTable *entries;
    GQueue order; /* the most recently used first */
    size_t used_bytes;
} SkepLru;

/* A new reference, or NULL. */
void *skep_lru_get(SkepLru *lru, SkepDigest key);
/* Takes a reference of its own, unless the key is there already. */
void skep_lru_put(SkepLru *lru, SkepDigest key, void *value, size_t n_bytes);
void skep_lru_clear(SkepLru *lru);
