/* The pool is address space advised to use huge pages, with a list of its free extents. Taking the first that
 * fits keeps reusing the pages that are resident already. */
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES ((size_t)4 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define REGION_BYTES ((size_t)64 << 30)
#define LARGEST_HEAP_BLOCK_BYTES ((size_t)1 << 20)
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SMALLEST_POOLED_BYTES SIZE_MAX /* so that the sanitizer sees every buffer */
#else
#define SMALLEST_POOLED_BYTES ((size_t)32 << 10)
#endif

typedef struct {
    char *start;
    size_t n_bytes;
} Extent;

static struct {
    GMutex lock;
    GArray *free; /* of Extent, by address, with none adjacent */
} pool;

static size_t round_up(size_t n, size_t unit) {
    return (n + unit - 1) & ~(unit - 1);
}

static void add_extent(Extent extent) {
    Extent *extents = (Extent *)pool.free->data;
    guint at = 0;
    for (guint high = pool.free->len; at < high;) {
        guint middle = (at + high) / 2;
        if (extents[middle].start < extent.start)
            at = middle + 1;
        else
            high = middle;
    }
    if (at < pool.free->len && extent.start + extent.n_bytes == extents[at].start) {
        extent.n_bytes += extents[at].n_bytes;
        g_array_remove_index(pool.free, at);
    }
    if (at > 0 && extents[at - 1].start + extents[at - 1].n_bytes == extent.start)
        extents[at - 1].n_bytes += extent.n_bytes;
    else
        g_array_insert_val(pool.free, at, extent);
}

static bool add_region(size_t n_bytes) {
    n_bytes = round_up(n_bytes, HUGE_PAGE_BYTES);
    char *start = mmap(NULL, n_bytes + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return false;
    start += -(uintptr_t)start & (HUGE_PAGE_BYTES - 1);
    madvise(start, n_bytes, MADV_HUGEPAGE);
    madvise(start, n_bytes, MADV_DONTFORK);
    add_extent((Extent){start, n_bytes});
    return true;
}

static void *first_fit(size_t n_bytes) {
    for (guint i = 0; i < pool.free->len; i++) {
        Extent *extent = &g_array_index(pool.free, Extent, i);
        if (extent->n_bytes < n_bytes)
            continue;
        char *start = extent->start;
        extent->start += n_bytes;
        extent->n_bytes -= n_bytes;
        if (extent->n_bytes == 0)
            g_array_remove_index(pool.free, i);
        return start;
    }
    return NULL;
}

static void *pool_take(size_t n_bytes) {
    if (n_bytes < SMALLEST_POOLED_BYTES)
        return aligned_alloc(64, n_bytes);
    g_mutex_lock(&pool.lock);
    if (!pool.free)
        pool.free = g_array_new(false, false, sizeof(Extent));
    void *start = first_fit(n_bytes);
    /* Where address space is rationed, only what is needed can be had. */
    if (!start && (add_region(MAX(n_bytes, REGION_BYTES)) || add_region(n_bytes)))
        start = first_fit(n_bytes);
    g_mutex_unlock(&pool.lock);
    return start;
}

static void pool_give(void *start, size_t n_bytes) {
    if (n_bytes < SMALLEST_POOLED_BYTES) {
        free(start);
        return;
    }
    g_mutex_lock(&pool.lock);
    add_extent((Extent){start, n_bytes});
    g_mutex_unlock(&pool.lock);
}

void skep_memory_trim(size_t keep_bytes) {
    g_mutex_lock(&pool.lock);
    for (guint i = 0; pool.free && i < pool.free->len; i++) {
        Extent extent = g_array_index(pool.free, Extent, i);
        size_t kept = MIN(round_up(keep_bytes, PAGE_BYTES), extent.n_bytes);
        keep_bytes -= MIN(keep_bytes, kept);
        if (kept < extent.n_bytes)
            madvise(extent.start + kept, extent.n_bytes - kept, MADV_DONTNEED);
    }
    g_mutex_unlock(&pool.lock);
}

bool skep_budget_charge(SkepBudget *budget, size_t n_bytes, GError **error) {
    size_t used = atomic_fetch_add(&budget->used_bytes, n_bytes) + n_bytes;
    if (used > budget->limit_bytes || used < n_bytes ||
        (budget->failing_charge && ++budget->n_charges == budget->failing_charge)) {
        skep_budget_refund(budget, n_bytes);
        g_autofree char *limit = g_format_size_full(budget->limit_bytes, G_FORMAT_SIZE_IEC_UNITS);
        return skep_fail(error, SKEP_ERROR_MEMORY,
                         "The query needs more than its %s of memory (skep.exec.memory.limit)", limit);
    }
    size_t peak = atomic_load(&budget->peak_bytes);
    while (used > peak && !atomic_compare_exchange_weak(&budget->peak_bytes, &peak, used)) {
    }
    return true;
}

void skep_budget_refund(SkepBudget *budget, size_t n_bytes) {
    atomic_fetch_sub(&budget->used_bytes, n_bytes);
}

bool skep_buffer_grow(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, size_t n_kept, GError **error) {
    if (buffer->data && n_bytes <= buffer->capacity)
        return true;
    size_t total = MIN(MAX(n_bytes, buffer->capacity * 2), SIZE_MAX / 4) + SKEP_PADDING_BYTES;
    total = round_up(total, total + 64 <= SMALLEST_POOLED_BYTES ? 64 : PAGE_BYTES);
    if (n_kept == 0)
        skep_buffer_clear(buffer);
    if (!skep_budget_charge(budget, total, error))
        return false;
    void *data = pool_take(total);
    if (!data) {
        skep_budget_refund(budget, total);
        return skep_fail(error, SKEP_ERROR_MEMORY, "The system refused %zu bytes of memory", total);
    }
    if (n_kept && buffer->data)
        memcpy(data, buffer->data, n_kept);
    skep_buffer_clear(buffer);
    *buffer = (SkepBuffer){data, total - SKEP_PADDING_BYTES, budget};
    return true;
}

bool skep_buffer_reserve(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, GError **error) {
    return skep_buffer_grow(buffer, budget, n_bytes, 0, error);
}

bool skep_buffer_zeroed(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, GError **error) {
    if (!skep_buffer_reserve(buffer, budget, n_bytes, error))
        return false;
    memset(buffer->data, 0, n_bytes);
    return true;
}

static void release(SkepBuffer buffer) {
    skep_budget_refund(buffer.budget, buffer.capacity + SKEP_PADDING_BYTES);
    pool_give(buffer.data, buffer.capacity + SKEP_PADDING_BYTES);
}

void skep_buffer_clear(SkepBuffer *buffer) {
    SkepBuffer held = *buffer;
    *buffer = (SkepBuffer){0};
    if (held.data)
        release(held);
}

typedef struct SkepHeapBlock {
    _Alignas(64) SkepBuffer buffer; /* that this header is the start of */
    struct SkepHeapBlock *next;
} HeapBlock;

void *skep_heap_alloc(SkepHeap *heap, size_t n_bytes, size_t alignment, GError **error) {
    size_t gap = -(uintptr_t)heap->next & (alignment - 1);
    if (!heap->next || gap + n_bytes > (size_t)(heap->end - heap->next)) {
        SkepBuffer buffer = {0};
        size_t wanted = MAX(n_bytes, CLAMP(heap->total_bytes, 1024, LARGEST_HEAP_BLOCK_BYTES));
        if (!skep_buffer_reserve(&buffer, heap->budget, sizeof(HeapBlock) + wanted, error))
            return NULL;
        HeapBlock *block = buffer.data;
        *block = (HeapBlock){buffer, heap->blocks};
        heap->blocks = block;
        heap->next = (char *)(block + 1);
        heap->end = (char *)buffer.data + buffer.capacity;
        heap->total_bytes += buffer.capacity;
        gap = 0;
    }
    char *start = heap->next + gap;
    heap->next = start + n_bytes;
    return start;
}

void skep_heap_adopt(SkepHeap *heap, SkepHeap *other) {
    HeapBlock **end = &heap->blocks;
    while (*end)
        end = &(*end)->next;
    *end = other->blocks;
    heap->total_bytes += other->total_bytes;
    *other = (SkepHeap){.budget = other->budget};
}

void skep_heap_clear(SkepHeap *heap) {
    while (heap->blocks) {
        HeapBlock *block = heap->blocks;
        heap->blocks = block->next;
        release(block->buffer);
    }
    *heap = (SkepHeap){.budget = heap->budget};
}
