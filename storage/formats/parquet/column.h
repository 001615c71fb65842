/* Reads windows of rows from one column chunk. */
#pragma once

#include "storage/formats/format.h"

typedef struct SkepParquetColumnReader SkepParquetColumnReader;

/* The field is in the file. The spec is borrowed. */
SkepParquetColumnReader *skep_parquet_column_new(const SkepReadSpec *spec, uint32_t field, GError **error);
void skep_parquet_column_free(SkepParquetColumnReader *reader);

/* The selected rows, at least one, of the window that starts at `first_row`. A window is the one before or
 * lies after it; the result is borrowed until a later window is read. */
const SkepVector *skep_parquet_column_read(SkepParquetColumnReader *reader, uint32_t first_row,
                                           uint32_t n_rows, const SkepSelection *selection, SkepArena *arena,
                                           GError **error);
