/* The type of a column of text: one that parses all its values and loses nothing of any, or else STRING. So
 * 007 and +4930123 are text, and a number with more digits than a DOUBLE keeps is a DECIMAL. */
#pragma once

#include "common/type.h"

/* Starts as all zeros. */
typedef struct {
    uint32_t ruled_out;                      /* a bit for each SkepTypeKind */
    uint32_t n_whole_digits, n_scale_digits; /* the most in any number */
    uint64_t n_typed, n_untyped; /* values that on their own have a type but STRING, and the others */
    uint64_t n_figures; /* of the others, those with digits and no letters, such as 1,5 or 01/02/2026 */
    char example[32];   /* the start of the first of the others */
} SkepGuess;

/* A value that is not NULL. */
void skep_guess_add(SkepGuess *guess, const char *text, size_t length);
/* Adds the values that another has seen. */
void skep_guess_merge(SkepGuess *guess, const SkepGuess *other);
/* STRING if there was no value. */
const SkepType *skep_guess_type(const SkepGuess *guess);
