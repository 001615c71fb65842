/* Reads the columns of one row group, putting nested ones together from their leaves. */
#pragma once

#include "storage/formats/format.h"

void skep_parquet_block_ranges(const SkepReadSpec *spec, GArray *ranges);
void *skep_parquet_reader_open(const SkepReadSpec *spec, GError **error);
bool skep_parquet_reader_advance(void *reader, uint32_t *n_rows, GError **error);
const SkepVector *skep_parquet_reader_read(void *reader, uint32_t field, const SkepSelection *selection,
                                           SkepArena *arena, GError **error);
bool skep_parquet_reader_bounds(void *reader, uint32_t field, SkepBlockStatistics *out, GError **error);
bool skep_parquet_reader_may_hold(void *reader, uint32_t field, uint32_t n_values, const SkepValue *values,
                                  bool *may_hold, GError **error);
const SkepVector *skep_parquet_reader_offsets(void *reader, const SkepSelection *selection, SkepArena *arena);
void skep_parquet_reader_close(void *reader);
