/* A Snappy decoder that can stop and go on. A reader asks for a window's worth of bytes at a time, so it
 * finds them still in the processor's cache, and never pays for the end of a page that it does not reach.
 *
 * The input and the output are both padded. Damaged input fails; it never reaches outside them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *in_start, *in, *in_end;
    uint8_t *out_start, *out, *out_end; /* all before `out` is final */
    int word_bytes; /* 8, or set to 5, 6 or 7 if the output is numbers of that size; only speed depends on it
                     */
} SkepSnappyStream;

/* Fails unless the input says that it holds `n_out` bytes. */
bool skep_snappy_begin(SkepSnappyStream *stream, const uint8_t *in, size_t n_in, uint8_t *out, size_t n_out);
/* Decodes until at least the first `n_bytes` (at most `n_out`) are final. */
bool skep_snappy_fill(SkepSnappyStream *stream, size_t n_bytes);
