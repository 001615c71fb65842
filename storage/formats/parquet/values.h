/* Turns a column's stored values into vectors of its field's type. */
#pragma once

#include "storage/formats/parquet/footer.h"

typedef struct {
    const SkepParquetColumn *column;
    const SkepEnvironment *environment;
    GTimeZone *zone;     /* on whose clocks the stored instants are shown; NULL to leave them */
    SkepPhys last_width; /* that integers last needed: the guess for the next ones */
} SkepParquetDecoder;

/* Fails if the column cannot be read as its field's type. */
bool skep_parquet_decoder_init(SkepParquetDecoder *decoder, const SkepParquetIndex *index,
                               const SkepParquetColumn *column, const SkepEnvironment *environment,
                               GError **error);

/* The selected values (NULL: all) of `n_values` that are PLAIN and of a fixed size. The result may point into
 * them. It has NULLs where a value does not fit the field. */
const SkepVector *skep_parquet_decode_fixed(SkepParquetDecoder *decoder, const uint8_t *values,
                                            uint32_t n_values, const SkepSelection *selection,
                                            SkepArena *arena, GError **error);
/* The same for BYTE_ARRAY or BOOLEAN values that are already a FLAT vector. */
const SkepVector *skep_parquet_decode_vector(SkepParquetDecoder *decoder, const SkepVector *stored,
                                             SkepArena *arena, GError **error);

/* What the footer says of a chunk, as far as it holds for the values that the decoder would return. */
SkepBlockStatistics skep_parquet_statistics(const SkepFileIndex *index, uint32_t block, uint32_t field);
