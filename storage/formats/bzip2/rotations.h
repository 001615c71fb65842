/* Sorts the rotations of a text, for the Burrows-Wheeler transform. */
#pragma once

#include <stdint.h>

/* The room that the sort needs, in words, for a text of bytes. */
#define SKEP_ROTATIONS_WORDS(n) (8 * (size_t)(n) + 2048)

/* `text` has `n` > 0 letters below `n_letters`, and is overwritten. Gives where each rotation starts, in
 * their order, at the start of `room`. */
uint32_t *skep_sort_rotations(uint32_t *text, uint32_t n, uint32_t n_letters, uint32_t *room);
