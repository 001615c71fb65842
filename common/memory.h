/* Memory that grows with the data. It is charged to a query's budget and comes from a process-wide pool of
 * huge pages, because reusing memory is many times faster than faulting it in. Safe from any thread. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#include <stdatomic.h>

typedef struct {
    size_t limit_bytes;
    atomic_size_t used_bytes, peak_bytes;
    uint64_t failing_charge;        /* for tests: the one to refuse, counting from 1; 0 for none */
    atomic_uint_fast64_t n_charges; /* counted only then */
} SkepBudget;

/* Accounts for memory held elsewhere. A refusal is SKEP_ERROR_MEMORY. */
bool skep_budget_charge(SkepBudget *budget, size_t n_bytes, GError **error);
void skep_budget_refund(SkepBudget *budget, size_t n_bytes);

/* Aligned to 64 bytes and padded. All zeros is an empty buffer. */
typedef struct {
    void *data;
    size_t capacity;
    SkepBudget *budget;
} SkepBuffer;

/* Makes the capacity at least `n_bytes`, at least doubling it, and keeps the first `n_kept` bytes. */
bool skep_buffer_grow(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, size_t n_kept, GError **error);
/* The same, keeping nothing. */
bool skep_buffer_reserve(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, GError **error);
/* The same, with the first `n_bytes` zeroed. */
bool skep_buffer_zeroed(SkepBuffer *buffer, SkepBudget *budget, size_t n_bytes, GError **error);
void skep_buffer_clear(SkepBuffer *buffer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SkepBuffer, skep_buffer_clear)

/* Many pieces that never move and are freed together, such as the bytes of strings. One thread at a time.
 * Initialise it as {.budget = budget}. */
typedef struct {
    SkepBudget *budget;
    struct SkepHeapBlock *blocks;
    char *next, *end;
    size_t total_bytes;
} SkepHeap;

/* Not zeroed; may be over-read but not overwritten. `alignment` is a power of two, at most 64. */
void *skep_heap_alloc(SkepHeap *heap, size_t n_bytes, size_t alignment, GError **error);
/* Takes over the pieces of a heap with the same budget, which is left empty. */
void skep_heap_adopt(SkepHeap *heap, SkepHeap *other);
void skep_heap_clear(SkepHeap *heap);

/* Gives the system back the pool's idle memory beyond `keep_bytes`. */
void skep_memory_trim(size_t keep_bytes);
