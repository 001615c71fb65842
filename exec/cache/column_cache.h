/* A worker's view of the column cache: the segments that it has mapped, and the chunks in them.
 *
 * Finding and adding are for a scan's threads. Everything else is for the task's own thread while no morsel
 * runs, which is why finding needs no lock. A chunk that was found lasts until the end of the task. */
#pragma once

#include "exec/cache/chunk.h"
#include "exec/cache/identity.h"

typedef struct SkepColumnCache SkepColumnCache;

typedef struct {
    SkepDigest source; /* the file, its layout, the time zone and the size of a window */
    uint32_t block, field;
} SkepChunkKey;

/* Is lent the descriptor of each segment that this worker seals, from any thread. */
typedef void (*SkepSegmentPublisher)(uint64_t id, int fd, size_t n_bytes, void *data);

SkepColumnCache *skep_column_cache_new(SkepSegmentPublisher publish, void *data);
void skep_column_cache_free(SkepColumnCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepColumnCache, skep_column_cache_free)

/* Maps a segment that another worker published. The descriptor is borrowed. */
void skep_column_cache_map(SkepColumnCache *cache, uint64_t id, int fd);
void skep_column_cache_drop(SkepColumnCache *cache, uint64_t id);
/* How many more bytes may be published. Safe from any thread. */
void skep_column_cache_set_room(SkepColumnCache *cache, size_t n_bytes);
/* Appends the ids of the segments used since the last call, and returns the bytes that found no room. */
size_t skep_column_cache_take_usage(SkepColumnCache *cache, GArray *used_ids);

const SkepChunk *skep_column_cache_find(SkepColumnCache *cache, const SkepChunkKey *key);
/* Whether to build chunks of about `n_bytes`. A refusal counts as demand, for which the server makes room. */
bool skep_column_cache_admits(SkepColumnCache *cache, size_t n_bytes);
/* Copies the chunk into an open segment, if there is room. */
void skep_column_cache_add(SkepColumnCache *cache, const SkepChunkKey *key, const SkepChunk *chunk);
/* Seals the open segments, so that what was added can be found. */
void skep_column_cache_flush(SkepColumnCache *cache);
