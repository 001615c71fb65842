/* The reading half of the scan contract, for one block of an ORC file. */
#pragma once

#include "storage/formats/format.h"

void *skep_orc_reader_open(const SkepReadSpec *spec, GError **error);
bool skep_orc_reader_advance(void *reader, uint32_t *n_rows, GError **error);
const SkepVector *skep_orc_reader_read(void *reader, uint32_t field, const SkepSelection *selection,
                                       SkepArena *arena, GError **error);
bool skep_orc_reader_bounds(void *reader, uint32_t field, SkepBlockStatistics *out, GError **error);
bool skep_orc_reader_may_hold(void *reader, uint32_t field, uint32_t n_values, const SkepValue *values,
                              bool *may_hold, GError **error);
const SkepVector *skep_orc_reader_offsets(void *reader, const SkepSelection *selection, SkepArena *arena);
void skep_orc_reader_close(void *reader);
