/* Values are told apart by 32-bit hashes, which is exact enough for a few thousand. */
#include "planner/optimizer/census.h"

#include <xxhash.h>

#define MIN_REPEATS 16
#define SLOT_BITS 14
#define N_SLOTS (1 << SLOT_BITS)
G_STATIC_ASSERT(N_SLOTS >= 2 * SKEP_BATCH_ROWS);

static uint64_t value_bits(const SkepVector *vector, uint32_t row, uint64_t *n_bytes) {
    if (vector->phys != SKEP_PHYS_STRING)
        return (uint64_t)skep_load_wide(vector->data,
                                        vector->phys == SKEP_PHYS_F64 ? SKEP_PHYS_I64 : vector->phys, row);
    const SkepString *string = (const SkepString *)vector->data + row;
    *n_bytes += string->length;
    return XXH3_64bits(skep_string_bytes(string), string->length);
}

SkepCensus skep_census_take(uint32_t n_columns, const SkepVector *const *columns) {
    uint32_t hashes[N_SLOTS];
    uint8_t counts[N_SLOTS] = {0}; /* stop at 3 */
    uint32_t n_values = 0, n_runs = 0, previous = 0;
    uint32_t n_seen_more[4] = {0}; /* values seen more than 0, 1 and 2 times; the last is spare */
    uint64_t n_bytes = 0;
    for (uint32_t row = 0; row < columns[0]->n_rows; row++) {
        uint64_t bits = 0;
        bool has_value = false;
        for (uint32_t c = 0; c < n_columns; c++) {
            bool is_null = skep_vector_is_null(columns[c], row);
            bits += is_null ? UINT64_MAX / 3 : value_bits(columns[c], row, &n_bytes);
            bits = (bits ^ bits >> 32) * UINT64_C(0x9E3779B97F4A7C15);
            has_value |= !is_null;
        }
        if (!has_value)
            continue;
        uint32_t hash = (uint32_t)(bits >> 32), slot = hash >> (32 - SLOT_BITS);
        while (counts[slot] && hashes[slot] != hash)
            slot = (slot + 1) % N_SLOTS;
        hashes[slot] = hash;
        n_seen_more[counts[slot]]++;
        counts[slot] += counts[slot] < 3;
        n_runs += n_values++ == 0 || hash != previous;
        previous = hash;
    }
    return (SkepCensus){.n_values = n_values,
                        .n_distinct = n_seen_more[0],
                        .n_seen_once = n_seen_more[0] - n_seen_more[1],
                        .n_seen_twice = n_seen_more[1] - n_seen_more[2],
                        .n_runs = n_runs,
                        .n_bytes = (double)n_bytes};
}

/* Chao's estimator: the values seen once and twice tell how many were not seen. It ignores the common values,
 * which keeps a skewed column from looking small. */
double skep_census_extrapolate(const SkepCensus *census, double coverage) {
    double once = census->n_seen_once;
    double unseen = coverage >= 1 ? 0
                                  : once * (once - 1) /
                                        (2 * (census->n_seen_twice + 1) + once * coverage / (1 - coverage));
    return MAX(1, census->n_distinct + unseen);
}

bool skep_census_is_telling(const SkepCensus *census) {
    return census->n_values - census->n_distinct >= MIN_REPEATS;
}
