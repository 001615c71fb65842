/* Appends vectors to make one long FLAT vector that owns its bytes. Integers stay at the narrowest width that
 * holds them all. One thread at a time. */
#pragma once

#include "common/batch.h"
#include "common/memory.h"

typedef struct SkepBuilder SkepBuilder;

SkepBuilder *skep_builder_new(const SkepType *type, SkepBudget *budget);
void skep_builder_free(SkepBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SkepBuilder, skep_builder_free)

/* Makes room, so that appending up to `n_rows` in all does not move the values. */
void skep_builder_expect(SkepBuilder *builder, size_t n_rows);
/* Takes a vector of any shape. `scratch` is used and left as it was. After an error, only free is legal. */
bool skep_builder_append(SkepBuilder *builder, const SkepVector *vector, SkepArena *scratch, GError **error);
/* All that has been appended; valid until the builder next changes. */
const SkepVector *skep_builder_vector(const SkepBuilder *builder);
/* The bytes that its values take, without spare capacity. */
size_t skep_builder_size(const SkepBuilder *builder);
/* Empties it, keeping its buffers. */
void skep_builder_reset(SkepBuilder *builder);

/* Appends a batch's columns from `first` on, one to each builder. */
bool skep_builders_append(SkepBuilder *const *builders, uint32_t first, uint32_t n_builders,
                          const SkepBatch *batch, GError **error);
/* What the builders hold, as a batch of any length. */
SkepBatch *skep_builders_batch(SkepBuilder *const *builders, uint32_t n_builders, uint32_t n_rows,
                               SkepArena *arena);
