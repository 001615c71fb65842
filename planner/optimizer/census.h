/* Counts the values in a sample, and tells from that how many its table has. */
#pragma once

#include "common/vector.h"

typedef struct {
    double n_values; /* rows in which not every column is NULL */
    double n_distinct, n_seen_once, n_seen_twice;
    double n_runs;  /* of equal neighbours */
    double n_bytes; /* of strings */
} SkepCensus;

/* Of the combinations of some FLAT columns of primitive types, of at most SKEP_BATCH_ROWS rows. */
SkepCensus skep_census_take(uint32_t n_columns, const SkepVector *const *columns);
/* The distinct values of a table of which the sample is this share. */
double skep_census_extrapolate(const SkepCensus *census, double coverage);
/* Whether it has repeats enough for that to be more than a lower bound. */
bool skep_census_is_telling(const SkepCensus *census);
