/* Variance and standard deviation, by Welford's running update and Chan's merge, which stay accurate where a
 * sum of squares would cancel. */
#include "exec/functions/aggregate_family.h"

#include <math.h>

typedef struct {
    double count, mean, squares; /* the last is the sum of squared distances from the mean */
} Moments;

enum { N_MOMENTS = sizeof(Moments) / sizeof(double) };

static const SkepType *state_type(const SkepType *input_type, const SkepType *result_type G_GNUC_UNUSED) {
    const SkepType *fields[N_MOMENTS] = {input_type, input_type, input_type};
    return skep_type_nested(SKEP_TYPE_STRUCT, N_MOMENTS, fields,
                            (const char *[]){"count", "mean", "squares"});
}

static size_t state_size(const SkepType *input_type G_GNUC_UNUSED) {
    return sizeof(Moments);
}

SKEP_INLINE void combine(Moments *into, Moments other) {
    double count = into->count + other.count, distance = other.mean - into->mean,
           step = distance * (other.count / count);
    into->squares += other.squares + distance * step * into->count;
    into->mean += step;
    into->count = count;
}

static bool update(const SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                   SkepArena *arena G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    Moments *states = accumulator->states;
    for (size_t w = 0; w < skep_bits_words(input->n_rows); w++) {
        for (uint64_t word = skep_known_rows(input, w); word; word &= word - 1) {
            size_t i = w * 64 + __builtin_ctzll(word);
            combine(&states[grouping->groups[i]], (Moments){1, ((const double *)input->data)[i], 0});
        }
    }
    return true;
}

static bool merge(const SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                  SkepArena *arena G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    const double *counts = input->children[0]->data, *means = input->children[1]->data,
                 *squares = input->children[2]->data;
    for (size_t i = 0; i < input->n_rows; i++)
        if (counts[i] > 0)
            combine((Moments *)accumulator->states + grouping->groups[i],
                    (Moments){counts[i], means[i], squares[i]});
    return true;
}

static const SkepVector *export(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error G_GNUC_UNUSED) {
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_STRUCT, groups->n_rows);
    out->n_children = N_MOMENTS;
    out->children = skep_arena_new0(arena, const SkepVector *, N_MOMENTS);
    for (size_t m = 0; m < N_MOMENTS; m++) {
        SkepVector *moment = skep_vector_new(arena, SKEP_PHYS_F64, groups->n_rows);
        for (size_t i = 0; i < groups->n_rows; i++)
            ((double *)moment->data)[i] =
                ((const double *)accumulator->states)[(size_t)groups->rows[i] * N_MOMENTS + m];
        out->children[m] = moment;
    }
    return out;
}

static const SkepVector *finish(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, bool is_sample, bool takes_root) {
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_F64, groups->n_rows);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (size_t i = 0; i < groups->n_rows; i++) {
        const Moments *state = (const Moments *)accumulator->states + groups->rows[i];
        double variance = state->count > is_sample ? state->squares / (state->count - is_sample) : 0;
        ((double *)out->data)[i] = takes_root ? sqrt(variance) : variance;
        if (state->count > is_sample)
            skep_bit_set(valid, i);
    }
    out->valid = valid;
    return out;
}

#define DEFINE_FINISH(name, is_sample, takes_root)                                                           \
    static const SkepVector *name(const SkepAccumulator *accumulator, const SkepSelection *groups,           \
                                  SkepArena *arena, GError **error G_GNUC_UNUSED) {                          \
        return finish(accumulator, groups, arena, is_sample, takes_root);                                    \
    }
DEFINE_FINISH(var_pop, false, false)
DEFINE_FINISH(var_samp, true, false)
DEFINE_FINISH(stddev_pop, false, true)
DEFINE_FINISH(stddev_samp, true, true)

// clang-format off
#define ENTRY(function_name, finisher, text, of_one_row) \
    {.name = (function_name), .min_args = 1, .max_args = 1, .resolve = skep_aggregate_wants_double, \
     .state_type = state_type, .state_size = state_size, .update = update, .merge = merge, .export = export, \
     .finish = (finisher), .usage = function_name "(x)", .summary = (text), .example = function_name "(5)", \
     .result = (of_one_row)}
const SkepAggregateFunction skep_variance_aggregates[] = {
    ENTRY("variance", var_pop, "The same as var_pop.", "0.0"),
    ENTRY("var_pop", var_pop, "The population variance of x.", "0.0"),
    ENTRY("var_samp", var_samp, "The sample variance of x.", "NULL"),
    ENTRY("std", stddev_pop, "The same as stddev_pop.", "0.0"),
    ENTRY("stddev", stddev_pop, "The same as stddev_pop.", "0.0"),
    ENTRY("stddev_pop", stddev_pop, "The population standard deviation of x.", "0.0"),
    ENTRY("stddev_samp", stddev_samp, "The sample standard deviation of x.", "NULL"),
    {0},
};
// clang-format on
