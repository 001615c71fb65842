/* Encodes LazyBinary values, a column at a time. Vectors may have any shape. */
#pragma once

#include "storage/formats/binary/cells.h"

/* As an RCFile holds them: with no lengths, and a NULL as no bytes. Fails for a value that would be read
 * back as another. */
bool skep_binary_encode_column(const SkepVector *vector, const SkepType *type, SkepArena *arena,
                               SkepCells *out, GError **error);

/* As LazyBinarySerDe's records. */
bool skep_binary_encode_rows(const SkepVector *const *columns, const SkepType *const *types,
                             uint32_t n_columns, uint32_t n_rows, SkepArena *arena, SkepCells *out,
                             GError **error);
