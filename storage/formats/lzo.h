/* A decoder of LZO1X blocks, written from the description of the stream: liblzo2 is under the GPL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fails on damaged input, and with `*n_out` above `capacity` if the result does not fit. */
bool skep_lzo_decode(const uint8_t *in, size_t n_in, uint8_t *out, size_t capacity, size_t *n_out);
