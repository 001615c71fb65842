/* Copies scattered stretches of lines together, so that an index's hits are parsed as one batch. */
#pragma once

#include "storage/formats/text/source.h"

#define SKEP_MAX_STRETCHES 64

/* All zeros is empty. */
typedef struct {
    const SkepByteRange *ranges;
    uint32_t n_ranges;
    uint64_t starts[SKEP_MAX_STRETCHES]; /* in `text` */
    SkepBytes text;
    SkepInput *input;
} SkepStretches;

/* Takes the lines that start in the ranges, which are borrowed, and makes the source read only those. */
bool skep_stretches_gather(SkepStretches *stretches, const SkepByteRange *ranges, uint32_t n_ranges,
                           SkepTextSource *source, SkepBudget *budget, GError **error);
/* From a place in the source to that in the file; the same if nothing was gathered. */
uint64_t skep_stretches_file_offset(const SkepStretches *stretches, uint64_t offset);
void skep_stretches_clear(SkepStretches *stretches);
