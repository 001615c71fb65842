/* Vectors and batches as bytes with offsets and no pointers: the one format of spills, exchanges, results and
 * the column cache. It keeps narrow widths and ranges, and numbers are read in place. Only skep's own
 * processes write it, so it is trusted. Encodings start on a 16-byte boundary, have a size that is a multiple
 * of 16, and must be followed by SKEP_PADDING_BYTES of readable memory. */
#pragma once

#include "common/batch.h"

/* What to encode for a vector: narrowed, rid of a dictionary longer than itself and of unused list elements.
 */
const SkepVector *skep_codec_prepare(SkepArena *arena, const SkepVector *vector);
/* These two take a prepared vector. Writing returns the size. */
size_t skep_codec_size(const SkepVector *prepared);
size_t skep_codec_write(const SkepVector *prepared, void *out);
/* The selected rows (NULL: all). The result may point into `encoded`. */
const SkepVector *skep_codec_read(SkepArena *arena, const void *encoded, const SkepSelection *selection);

/* The same for a batch. Preparing loads every column; reading is lazy. */
SkepBatch *skep_codec_prepare_batch(SkepBatch *batch, GError **error);
size_t skep_codec_batch_size(const SkepBatch *prepared);
size_t skep_codec_write_batch(const SkepBatch *prepared, void *out);
SkepBatch *skep_codec_read_batch(SkepArena *arena, const void *encoded);

/* The size of an encoded vector or batch. */
size_t skep_codec_encoded_size(const void *encoded);
