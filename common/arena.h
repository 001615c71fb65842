/* Memory freed by lifetime: a statement's syntax tree and plan, or a thread's vectors for one batch.
 * One thread at a time. An arena aborts when the machine has no memory, so what grows with the data belongs
 * in common/memory.h instead. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* Every buffer of values, from an arena or a budget, may be read and overwritten this far past its end. */
#define SKEP_PADDING_BYTES 64

typedef struct SkepArena SkepArena;

typedef struct {
    struct SkepArenaBlock *block;
    size_t used;
} SkepArenaMark;

SkepArena *skep_arena_new(void);
void skep_arena_free(SkepArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepArena, skep_arena_free)

/* Zeroed and aligned to 16 bytes. */
void *skep_arena_alloc(SkepArena *arena, size_t n_bytes) G_GNUC_MALLOC __attribute__((returns_nonnull));
#define skep_arena_new0(arena, Type, n) ((Type *)skep_arena_alloc(arena, sizeof(Type) * (size_t)(n)))

/* For values: not zeroed, aligned to 64 bytes, and padded. */
void *skep_arena_buffer(SkepArena *arena, size_t n_bytes) G_GNUC_MALLOC __attribute__((returns_nonnull));
#define skep_arena_array(arena, Type, n) ((Type *)skep_arena_buffer(arena, sizeof(Type) * (size_t)(n)))

void *skep_arena_copy(SkepArena *arena, const void *bytes, size_t n_bytes);
char *skep_arena_strdup(SkepArena *arena, const char *text); /* NULL stays NULL */
char *skep_arena_strndup(SkepArena *arena, const char *text, size_t length);
char *skep_arena_printf(SkepArena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Returns `items`, or a copy, with room for item number `n_items`. The array must have been grown from empty
 * by this function alone, which doubles it at each power of two. */
void *skep_arena_grow(SkepArena *arena, void *items, size_t n_items, size_t item_bytes);
#define skep_arena_append(arena, items, n_items, item)                                                       \
    do {                                                                                                     \
        __typeof__(*(items)) appended_ = (item);                                                             \
        (items) = skep_arena_grow(arena, (void *)(items), n_items, sizeof(__typeof__(appended_)));           \
        (items)[(n_items)++] = appended_;                                                                    \
    } while (0)

/* Releasing frees, for reuse, all that was allocated since the mark. */
SkepArenaMark skep_arena_mark(const SkepArena *arena);
void skep_arena_release(SkepArena *arena, SkepArenaMark mark);
void skep_arena_reset(SkepArena *arena);

/* The bytes that it has taken from the system. */
size_t skep_arena_size(const SkepArena *arena);
