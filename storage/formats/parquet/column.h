/* Reads windows of rows from one column chunk. */
#pragma once

#include "storage/formats/parquet/page_index.h"

typedef struct SkepParquetColumnReader SkepParquetColumnReader;

/* Reads the chunk of a page index, which is borrowed. For a child of a nested column, every level counts as a
 * row. */
SkepParquetColumnReader *skep_parquet_column_new(SkepParquetPageIndex *page_index, GError **error);
void skep_parquet_column_free(SkepParquetColumnReader *reader);

/* The selected rows, at least one, of the window that starts at `first_row`. A window is the one before or
 * lies after it; the result is borrowed until a later window is read. */
const SkepVector *skep_parquet_column_read(SkepParquetColumnReader *reader, uint32_t first_row,
                                           uint32_t n_rows, const SkepSelection *selection, SkepArena *arena,
                                           GError **error);

/* For a child: the levels of so many of the table's rows, the first of which starts at `first_level`. They
 * are a window, as above. */
bool skep_parquet_column_levels(SkepParquetColumnReader *reader, uint32_t first_level, uint32_t n_rows,
                                SkepParquetLevels *levels, SkepArena *arena, GError **error);
