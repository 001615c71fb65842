/* Turns a column's stored values into vectors of its field's type. */
#pragma once

#include "storage/formats/calendar.h"
#include "storage/formats/parquet/footer.h"

typedef struct {
    const SkepParquetColumn *column;
    const SkepEnvironment *environment;
    SkepClock clock;     /* on which the stored instants are shown */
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

/* Whether a leaf's values are its field's as they are stored, provided that they are in the field's range. */
bool skep_parquet_is_verbatim(const SkepParquetColumn *column);
/* Whether reading a leaf that holds no NULL could give one. */
bool skep_parquet_may_add_nulls(const SkepParquetColumn *column);
bool skep_parquet_holds_range(const SkepType *type, SkepInt128 min, SkepInt128 max);
/* Big-endian two's complement, in padded bytes. Fails past 38 digits. */
bool skep_parquet_read_decimal(const uint8_t *bytes, size_t length, SkepInt128 *value);
