/* A segment is a sealed memfd: chunks, then an Entry for each, then a Trailer. So it describes itself, and
 * the server only passes descriptors around. Failing to make or map one is never an error; the scan reads the
 * file. */
#include "exec/cache/column_cache.h"

#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define FULL_SEGMENT_BYTES ((size_t)64 << 20)
#define SEGMENT_OVERHEAD_BYTES 4096 /* its trailer, and the rest of its last page */

typedef struct {
    SkepChunkKey key;
    uint64_t offset;
} Entry;

typedef struct {
    uint64_t n_entries;
    char padding[SKEP_PADDING_BYTES];
} Trailer;

typedef struct {
    uint64_t id;
    char *bytes;
    size_t n_bytes;
    atomic_bool used;
} Segment;

/* A segment being written, by one thread at a time. */
typedef struct {
    int fd;
    size_t chunk_bytes;
    size_t prepared_bytes; /* up to where it has been given huge pages */
    GArray *entries;
} OpenSegment;

struct SkepColumnCache {
    SkepSegmentPublisher publish;
    void *publish_data;
    GHashTable *segments; /* by id */
    GHashTable *chunks;   /* from an Entry, which lies in a segment, to that Segment */
    atomic_int_fast64_t room_bytes;
    atomic_size_t refused_bytes;
    GAsyncQueue *open;   /* OpenSegments that no thread is writing */
    GAsyncQueue *sealed; /* Segments that are not yet in the tables */
};

static guint key_hash(gconstpointer pointer) {
    const SkepChunkKey *key = pointer;
    return (guint)key->source.low + key->block * 0x9E3779B1U + key->field * 0x85EBCA6BU;
}

static gboolean key_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(SkepChunkKey)) == 0;
}

static void segment_free(void *data) {
    Segment *segment = data;
    munmap(segment->bytes, segment->n_bytes);
    g_free(segment);
}

/* Maps at a multiple of the huge page, without which huge pages cannot be used. */
static char *map_aligned(int fd, size_t n_bytes) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t mapped_bytes = (n_bytes + page_bytes - 1) / page_bytes * page_bytes;
    char *space = mmap(NULL, mapped_bytes + HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (space == MAP_FAILED)
        return space;
    size_t gap = -(uintptr_t)space % HUGE_PAGE_BYTES;
    if (gap)
        munmap(space, gap);
    munmap(space + gap + mapped_bytes, HUGE_PAGE_BYTES - gap);
    char *bytes = mmap(space + gap, n_bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0);
    if (bytes == MAP_FAILED)
        munmap(space + gap, mapped_bytes);
    return bytes;
}

static Segment *segment_map(uint64_t id, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    char *bytes = map_aligned(fd, status.st_size);
    if (bytes == MAP_FAILED)
        return NULL;
    Segment *segment = g_new(Segment, 1);
    *segment = (Segment){.id = id, .bytes = bytes, .n_bytes = status.st_size};
    return segment;
}

static const Entry *segment_entries(const Segment *segment, size_t *n_entries) {
    const Trailer *trailer = (const Trailer *)(segment->bytes + segment->n_bytes) - 1;
    *n_entries = trailer->n_entries;
    return (const Entry *)trailer - trailer->n_entries;
}

/* Two workers may publish the same chunk. All prefer the lower id, so that the other copy goes cold. */
static void segment_enter(SkepColumnCache *cache, Segment *segment) {
    g_hash_table_insert(cache->segments, &segment->id, segment);
    size_t n_entries;
    const Entry *entries = segment_entries(segment, &n_entries);
    for (size_t i = 0; i < n_entries; i++) {
        const Segment *rival = g_hash_table_lookup(cache->chunks, &entries[i]);
        if (!rival || rival->id > segment->id)
            g_hash_table_replace(cache->chunks, (void *)&entries[i], segment);
    }
}

SkepColumnCache *skep_column_cache_new(SkepSegmentPublisher publish, void *data) {
    SkepColumnCache *cache = g_new(SkepColumnCache, 1);
    *cache =
        (SkepColumnCache){.publish = publish,
                          .publish_data = data,
                          .segments = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, segment_free),
                          .chunks = g_hash_table_new(key_hash, key_equal),
                          .open = g_async_queue_new(),
                          .sealed = g_async_queue_new()};
    return cache;
}

void skep_column_cache_free(SkepColumnCache *cache) {
    skep_column_cache_flush(cache);
    g_hash_table_unref(cache->chunks);
    g_hash_table_unref(cache->segments);
    g_async_queue_unref(cache->open);
    g_async_queue_unref(cache->sealed);
    g_free(cache);
}

void skep_column_cache_map(SkepColumnCache *cache, uint64_t id, int fd) {
    Segment *segment = segment_map(id, fd);
    if (segment)
        segment_enter(cache, segment);
}

void skep_column_cache_drop(SkepColumnCache *cache, uint64_t id) {
    const Segment *segment = g_hash_table_lookup(cache->segments, &id);
    if (!segment)
        return;
    size_t n_entries;
    const Entry *entries = segment_entries(segment, &n_entries);
    for (size_t i = 0; i < n_entries; i++)
        if (g_hash_table_lookup(cache->chunks, &entries[i]) == segment)
            g_hash_table_remove(cache->chunks, &entries[i]);
    g_hash_table_remove(cache->segments, &id);
}

void skep_column_cache_set_room(SkepColumnCache *cache, size_t n_bytes) {
    cache->room_bytes = (int64_t)n_bytes;
}

size_t skep_column_cache_take_usage(SkepColumnCache *cache, GArray *used_ids) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, cache->segments);
    for (Segment *segment; g_hash_table_iter_next(&iterator, NULL, (void **)&segment);) {
        if (segment->used) {
            segment->used = false;
            g_array_append_val(used_ids, segment->id);
        }
    }
    return atomic_exchange(&cache->refused_bytes, 0);
}

const SkepChunk *skep_column_cache_find(SkepColumnCache *cache, const SkepChunkKey *key) {
    const Entry *entry;
    Segment *segment;
    if (!g_hash_table_lookup_extended(cache->chunks, key, (void **)&entry, (void **)&segment))
        return NULL;
    if (!segment->used)
        segment->used = true;
    return (const SkepChunk *)(segment->bytes + entry->offset);
}

bool skep_column_cache_admits(SkepColumnCache *cache, size_t n_bytes) {
    if (cache->room_bytes > (int64_t)(n_bytes + SEGMENT_OVERHEAD_BYTES))
        return true;
    cache->refused_bytes += n_bytes + SEGMENT_OVERHEAD_BYTES;
    return false;
}

static bool write_at(int fd, const void *bytes, size_t n_bytes, size_t offset) {
    return pwrite(fd, bytes, n_bytes, (off_t)offset) == (ssize_t)n_bytes;
}

/* Shared memory gets no huge pages unless they are asked for, which Linux allows since 6.1 for a range that
 * has one page already. Asking before the range is written saves copying it. A small segment does without.
 * Measured on TPC-H: a tenth off each warm scan, and half off the first. */
static void prepare_huge_pages(OpenSegment *open, size_t end) {
    size_t start = MAX(open->prepared_bytes, HUGE_PAGE_BYTES);
    if (end <= start)
        return;
    end = (end + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    open->prepared_bytes = end;
    for (size_t at = start + HUGE_PAGE_BYTES; at <= end; at += HUGE_PAGE_BYTES)
        if (!write_at(open->fd, "", 1, at - 1))
            return;
    char *bytes = map_aligned(open->fd, end);
    if (bytes == MAP_FAILED)
        return;
    madvise(bytes + start, end - start, MADV_COLLAPSE);
    munmap(bytes, end);
}

static void seal(SkepColumnCache *cache, OpenSegment *open) {
    Trailer trailer = {.n_entries = open->entries->len};
    size_t entry_bytes = trailer.n_entries * sizeof(Entry), n_bytes = open->chunk_bytes + entry_bytes;
    Segment *segment = NULL;
    if (trailer.n_entries && write_at(open->fd, open->entries->data, entry_bytes, open->chunk_bytes) &&
        write_at(open->fd, &trailer, sizeof trailer, n_bytes) &&
        ftruncate(open->fd, (off_t)(n_bytes + sizeof trailer)) == 0 &&
        fcntl(open->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        segment = segment_map((uint64_t)g_random_int() << 31 ^ g_random_int(), open->fd);
    if (segment) {
        segment->used = true;

        cache->publish(segment->id, open->fd, n_bytes + SEGMENT_OVERHEAD_BYTES, cache->publish_data);
        g_async_queue_push(cache->sealed, segment);
    }
    close(open->fd);
    g_array_unref(open->entries);
    g_free(open);
}

static OpenSegment *open_segment(void) {
    int fd = memfd_create("skep-cache", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return NULL;
    OpenSegment *open = g_new(OpenSegment, 1);
    *open = (OpenSegment){.fd = fd, .entries = g_array_new(FALSE, FALSE, sizeof(Entry))};
    return open;
}

/* Threads that add at the same moment write different segments, since the kernel serializes writes to one. */
void skep_column_cache_add(SkepColumnCache *cache, const SkepChunkKey *key, const SkepChunk *chunk) {
    OpenSegment *open = g_async_queue_try_pop(cache->open);
    int64_t cost = (int64_t)(chunk->n_bytes + sizeof(Entry) + (open ? 0 : SEGMENT_OVERHEAD_BYTES));
    if (atomic_fetch_sub(&cache->room_bytes, cost) < cost) {
        cache->refused_bytes += cost; /* the room stays below zero, so no more are built */
    } else {
        open = open ? open : open_segment();
        if (open)
            prepare_huge_pages(open, open->chunk_bytes + chunk->n_bytes);
        if (open && write_at(open->fd, chunk, chunk->n_bytes, open->chunk_bytes)) {
            Entry entry = {*key, open->chunk_bytes};
            g_array_append_val(open->entries, entry);
            open->chunk_bytes += chunk->n_bytes;
        }
    }
    if (open && open->chunk_bytes >= FULL_SEGMENT_BYTES)
        seal(cache, open);
    else if (open)
        g_async_queue_push(cache->open, open);
}

void skep_column_cache_flush(SkepColumnCache *cache) {
    for (OpenSegment *open; (open = g_async_queue_try_pop(cache->open));)
        seal(cache, open);
    for (Segment *segment; (segment = g_async_queue_try_pop(cache->sealed));)
        segment_enter(cache, segment);
}
