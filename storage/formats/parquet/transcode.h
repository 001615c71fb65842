/* Rewrites a page in one of the rarer encodings as PLAIN, so that one decoder serves them all. */
#pragma once

#include "storage/formats/parquet/footer.h"

/* Appends `n_values` to `out`, which is empty. The input is padded. */
bool skep_parquet_transcode(const SkepParquetColumn *column, int encoding, const uint8_t *in, size_t n_in,
                            uint32_t n_values, SkepBytes *out, SkepBudget *budget, GError **error);

/* The same for runs of one-bit values, which become a bitmap with its spare bits clear. */
bool skep_parquet_runs_to_bits(const uint8_t *in, size_t n_in, uint32_t n_values, SkepBytes *out,
                               SkepBudget *budget, GError **error);
