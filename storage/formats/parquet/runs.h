/* Parquet's hybrid of repeated and bit-packed runs, which holds dictionary codes, levels and booleans. */
#pragma once

#include "common/vector.h"

/* Unpacks unsigned numbers of one bit width into lanes of one size. */
typedef struct {
    unsigned bit_width;
    SkepPhys lanes; /* at most 32 bits */
    /* For AVX-512: the bytes that each 64-bit word of the result needs, where in them each byte of the result
     * starts, and the bits of a word to keep. */
    uint8_t gather[64], shifts[64];
    uint64_t keep;
} SkepUnpacker;

/* `bit_width` is at most 32. The lanes are the narrowest that hold it, and no narrower than `min_lanes`. */
void skep_unpacker_init(SkepUnpacker *unpacker, unsigned bit_width, SkepPhys min_lanes);

/* A place in a padded sequence of runs, which may be copied. Initialise it as {.at = start, .end = end}. */
typedef struct {
    const uint8_t *at, *end; /* the runs after this one */
    const uint8_t *packed;   /* this run's bits, or NULL if it repeats `value` */
    uint32_t value;
    uint32_t n_used, n_values;
} SkepRuns;

/* Decodes the next `n_values` into a padded buffer, or skips them if `out` is NULL. Fails on damage. */
bool skep_runs_read(SkepRuns *runs, const SkepUnpacker *unpacker, void *out, uint32_t n_values);
/* Whether the next `n_values` are one run of `value`. */
bool skep_runs_repeat(SkepRuns runs, unsigned bit_width, uint32_t value, uint32_t n_values);

/* The most bytes that skep_runs_write() takes. */
size_t skep_runs_bound(size_t n_values, unsigned bit_width);
/* Encodes values, which have at most 32 bits, into a padded buffer, and returns the size. */
size_t skep_runs_write(const void *values, SkepPhys phys, size_t n_values, unsigned bit_width, uint8_t *out);
