/* What a file says of its values, as far as it holds for those that the decoder would return. */
#pragma once

#include "storage/formats/parquet/footer.h"

SkepBlockStatistics skep_parquet_statistics(const SkepFileIndex *index, uint32_t block, uint32_t field);

/* Whether a leaf's bounds can be believed. Legacy ones were found by signed comparison. */
bool skep_parquet_has_true_bounds(const SkepParquetColumn *column, bool is_legacy);
/* Such bounds, in the field's type. False if they are absent or do not fit it. Strings are borrowed. */
bool skep_parquet_read_range(const SkepParquetColumn *column, SkepCompactBinary stored_min,
                             SkepCompactBinary stored_max, SkepValue *min, SkepValue *max);

/* The only bytes that read as a value of the field, borrowed from it or put in 16 bytes of `room`. False if
 * there may be others. */
bool skep_parquet_spell(const SkepParquetColumn *column, const SkepValue *value, uint8_t *room,
                        SkepCompactBinary *stored);
