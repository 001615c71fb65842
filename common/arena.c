/* A bump allocator over a list of blocks. Released blocks stay on the list, so that a loop of mark and
 * release keeps reusing memory that is warm in the processor's cache. */
#include "common/arena.h"

#include <string.h>
#include <sys/mman.h>

enum { FIRST_BLOCK_BYTES = 8 << 10, LARGEST_BLOCK_BYTES = 1 << 20, HUGE_PAGE_BYTES = 2 << 20 };

typedef struct SkepArenaBlock {
    struct SkepArenaBlock *next;
    size_t capacity;
    _Alignas(64) char bytes[];
} Block;

struct SkepArena {
    Block *first, *current;
    size_t used, total;
};

static Block *block_new(SkepArena *arena, size_t capacity, Block *next) {
    Block *block = g_aligned_alloc(1, (sizeof(Block) + capacity + 63) & ~(size_t)63, 64);
    if (capacity >= (size_t)4 * HUGE_PAGE_BYTES) {
        char *start = block->bytes + (-(uintptr_t)block->bytes & (HUGE_PAGE_BYTES - 1));
        madvise(start, (capacity - HUGE_PAGE_BYTES) & -(size_t)HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    block->next = next;
    block->capacity = capacity;
    arena->total += capacity;
    return block;
}

SkepArena *skep_arena_new(void) {
    SkepArena *arena = g_new0(SkepArena, 1);
    arena->first = arena->current = block_new(arena, FIRST_BLOCK_BYTES, NULL);
    return arena;
}

void skep_arena_free(SkepArena *arena) {
    if (!arena)
        return;
    for (Block *block = arena->first, *next; block; block = next) {
        next = block->next;
        g_aligned_free(block);
    }
    g_free(arena);
}

static void next_block(SkepArena *arena, size_t n_bytes) {
    Block *next = arena->current->next;
    if (!next || next->capacity < n_bytes) {
        Block *rest = next ? next->next : NULL;
        if (next) {
            arena->total -= next->capacity;
            g_aligned_free(next);
        }
        next = block_new(arena, MAX(n_bytes, MIN(arena->total * 2, LARGEST_BLOCK_BYTES)), rest);
        arena->current->next = next;
    }
    arena->current = next;
}

static inline void *take(SkepArena *arena, size_t n_bytes, size_t alignment) {
    size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
    /* Padding at the end of each block makes every allocation safe to over-read. */
    if (G_UNLIKELY(start + n_bytes + SKEP_PADDING_BYTES > arena->current->capacity)) {
        next_block(arena, n_bytes + SKEP_PADDING_BYTES);
        start = 0;
    }
    arena->used = start + n_bytes;
    return arena->current->bytes + start;
}

void *skep_arena_alloc(SkepArena *arena, size_t n_bytes) {
    return memset(take(arena, n_bytes, 16), 0, n_bytes);
}

void *skep_arena_buffer(SkepArena *arena, size_t n_bytes) {
    return take(arena, n_bytes + SKEP_PADDING_BYTES, 64);
}

void *skep_arena_copy(SkepArena *arena, const void *bytes, size_t n_bytes) {
    void *copy = take(arena, n_bytes, 16);
    return n_bytes ? memcpy(copy, bytes, n_bytes) : copy;
}

char *skep_arena_strndup(SkepArena *arena, const char *text, size_t length) {
    char *copy = take(arena, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *skep_arena_strdup(SkepArena *arena, const char *text) {
    return text ? skep_arena_strndup(arena, text, strlen(text)) : NULL;
}

char *skep_arena_printf(SkepArena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return skep_arena_strdup(arena, text);
}

void *skep_arena_grow(SkepArena *arena, void *items, size_t n_items, size_t item_bytes) {
    if (n_items & (n_items - 1))
        return items;
    void *larger = skep_arena_alloc(arena, MAX(n_items * 2, 1) * item_bytes);
    return n_items ? memcpy(larger, items, n_items * item_bytes) : larger;
}

SkepArenaMark skep_arena_mark(const SkepArena *arena) {
    return (SkepArenaMark){arena->current, arena->used};
}

void skep_arena_release(SkepArena *arena, SkepArenaMark mark) {
    arena->current = mark.block;
    arena->used = mark.used;
}

void skep_arena_reset(SkepArena *arena) {
    skep_arena_release(arena, (SkepArenaMark){arena->first, 0});
}

size_t skep_arena_size(const SkepArena *arena) {
    return arena->total;
}
