/* Variance, covariance and regression, by Welford's running update and Chan's merge, which stay accurate
 * where sums of squares would cancel. A function of one argument uses only the first three moments. */
#include "exec/functions/aggregate_family.h"

#include <math.h>

/* The last of each kind are sums of products of distances from the means. A function of two takes (y, x). */
typedef struct {
    double count, y_mean, yy;
    double x_mean, xx, xy;
} Moments;

static size_t count_moments(const SkepType *input_type) {
    return input_type->n_children ? 6 : 3;
}

static const SkepType *state_type(const SkepType *input_type, const SkepType *result_type G_GNUC_UNUSED) {
    const SkepType *real = skep_type(SKEP_TYPE_DOUBLE);
    return skep_type_nested(SKEP_TYPE_STRUCT, count_moments(input_type),
                            (const SkepType *[]){real, real, real, real, real, real},
                            (const char *[]){"count", "y_mean", "yy", "x_mean", "xx", "xy"});
}

static size_t state_size(const SkepType *input_type) {
    return count_moments(input_type) * sizeof(double);
}

SKEP_INLINE double *moments_of(const SkepAccumulator *accumulator, size_t n_moments, uint32_t group) {
    return (double *)accumulator->states.data + n_moments * group;
}

SKEP_INLINE void combine(double *state, Moments other, size_t n_moments) {
    Moments sum = {0};
    memcpy(&sum, state, n_moments * sizeof *state);
    double share = other.count / (sum.count + other.count), weight = share * sum.count;
    double dy = other.y_mean - sum.y_mean, dx = other.x_mean - sum.x_mean;
    sum = (Moments){.count = sum.count + other.count,
                    .y_mean = sum.y_mean + dy * share,
                    .yy = sum.yy + other.yy + dy * weight * dy,
                    .x_mean = sum.x_mean + dx * share,
                    .xx = sum.xx + other.xx + dx * weight * dx,
                    .xy = sum.xy + other.xy + dx * weight * dy};
    memcpy(state, &sum, n_moments * sizeof *state);
}

SKEP_INLINE void add_rows(SkepAccumulator *accumulator, const uint32_t *groups, const SkepVector *y,
                          const SkepVector *x, size_t n_moments) {
    for (size_t w = 0; w < skep_bits_words(y->n_rows); w++) {
        for (uint64_t word = skep_known_rows(y, w) & skep_known_rows(x, w); word; word &= word - 1) {
            size_t i = w * 64 + __builtin_ctzll(word);
            Moments one = {
                .count = 1, .y_mean = ((const double *)y->data)[i], .x_mean = ((const double *)x->data)[i]};
            combine(moments_of(accumulator, n_moments, groups[i]), one, n_moments);
        }
    }
}

static bool update(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                   SkepArena *arena, GError **error G_GNUC_UNUSED) {
    if (input->n_children)
        add_rows(accumulator, grouping->groups,
                 skep_vector_mask(arena, skep_vector_flatten(arena, input->children[0]), input->valid),
                 skep_vector_flatten(arena, input->children[1]), 6);
    else
        add_rows(accumulator, grouping->groups, input, input, 3);
    return true;
}

static bool merge(SkepAccumulator *accumulator, const SkepGrouping *grouping, const SkepVector *input,
                  SkepArena *arena G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    size_t n_moments = count_moments(accumulator->input_type);
    for (size_t i = 0; i < input->n_rows; i++) {
        Moments other = {0};
        for (size_t m = 0; m < n_moments; m++)
            ((double *)&other)[m] = ((const double *)input->children[m]->data)[i];
        if (other.count > 0)
            combine(moments_of(accumulator, n_moments, grouping->groups[i]), other, n_moments);
    }
    return true;
}

static const SkepVector *export(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, GError **error G_GNUC_UNUSED) {
    SkepVector *out = skep_vector_new(arena, SKEP_PHYS_STRUCT, groups->n_rows);
    out->n_children = count_moments(accumulator->input_type);
    out->children = skep_arena_new0(arena, const SkepVector *, out->n_children);
    for (size_t m = 0; m < out->n_children; m++) {
        SkepVector *moment = skep_vector_new(arena, SKEP_PHYS_F64, groups->n_rows);
        for (size_t i = 0; i < groups->n_rows; i++)
            ((double *)moment->data)[i] = moments_of(accumulator, out->n_children, groups->rows[i])[m];
        out->children[m] = moment;
    }
    return out;
}

/* A formula returns whether it has a result. */
static const SkepVector *finish(const SkepAccumulator *accumulator, const SkepSelection *groups,
                                SkepArena *arena, bool (*formula)(Moments m, double *out)) {
    size_t n_moments = count_moments(accumulator->input_type);
    bool is_count = accumulator->result_type->kind == SKEP_TYPE_BIGINT;
    SkepVector *out = skep_vector_new(arena, accumulator->result_type->phys, groups->n_rows);
    uint64_t *valid = skep_bits_new(arena, groups->n_rows, false);
    for (size_t i = 0; i < groups->n_rows; i++) {
        Moments m = {0};
        memcpy(&m, moments_of(accumulator, n_moments, groups->rows[i]), n_moments * sizeof(double));
        double result;
        valid[i / 64] |= (uint64_t)formula(m, &result) << i % 64;
        if (is_count)
            ((int64_t *)out->data)[i] = (int64_t)result;
        else
            ((double *)out->data)[i] = result;
    }
    out->valid = valid;
    return out;
}

static bool resolve_count(SkepSignature *signature, GError **error) {
    bool ok = skep_aggregate_wants_double(signature, error);
    signature->result = skep_type(SKEP_TYPE_BIGINT);
    return ok;
}

#define FORMULA(name, has_result, result)                                                                    \
    static bool name##_formula(Moments m, double *out) {                                                     \
        *out = (result);                                                                                     \
        return (has_result);                                                                                 \
    }                                                                                                        \
    static const SkepVector *name(const SkepAccumulator *accumulator, const SkepSelection *groups,           \
                                  SkepArena *arena, GError **error G_GNUC_UNUSED) {                          \
        return finish(accumulator, groups, arena, name##_formula);                                           \
    }

// clang-format off
FORMULA(var_pop,        m.count > 0,            m.yy / m.count)
FORMULA(var_samp,       m.count > 1,            m.yy / (m.count - 1))
FORMULA(stddev_pop,     m.count > 0,            sqrt(m.yy / m.count))
FORMULA(stddev_samp,    m.count > 1,            sqrt(m.yy / (m.count - 1)))
FORMULA(covar_pop,      m.count > 0,            m.xy / m.count)
FORMULA(covar_samp,     m.count > 1,            m.xy / (m.count - 1))
FORMULA(corr,           m.xx != 0 && m.yy != 0, m.xy / sqrt(m.xx) / sqrt(m.yy))
FORMULA(regr_count,     true,                   m.count)
FORMULA(regr_avgx,      m.count > 0,            m.x_mean)
FORMULA(regr_avgy,      m.count > 0,            m.y_mean)
FORMULA(regr_sxx,       m.count > 0,            m.xx)
FORMULA(regr_syy,       m.count > 0,            m.yy)
FORMULA(regr_sxy,       m.count > 0,            m.xy)
FORMULA(regr_slope,     m.xx != 0,              m.xy / m.xx)
FORMULA(regr_intercept, m.xx != 0,              m.y_mean - m.xy / m.xx * m.x_mean)
FORMULA(regr_r2,        m.xx != 0,              m.yy == 0 ? 1 : m.xy * m.xy / m.yy / m.xx)

#define KERNELS .state_type = state_type, .state_size = state_size, .update = update, .merge = merge, .export = export
#define OF_ONE(function_name, finisher, text, of_one_row) \
    {.name = (function_name), .min_args = 1, .max_args = 1, .resolve = skep_aggregate_wants_double, KERNELS, \
     .finish = (finisher), .usage = function_name "(x)", .summary = (text), .example = function_name "(5)", \
     .result = (of_one_row)}
#define OF_TWO(function, text, of_one_row) \
    {.name = #function, .min_args = 2, .max_args = 2, .resolve = skep_aggregate_wants_double, KERNELS, \
     .finish = (function), \
     .usage = #function "(y, x)", .summary = (text), .example = #function "(5, 3)", .result = (of_one_row)}
const SkepAggregateFunction skep_variance_aggregates[] = {
    OF_ONE("variance", var_pop, "The same as var_pop.", "0.0"),
    OF_ONE("var_pop", var_pop, "The population variance of x.", "0.0"),
    OF_ONE("var_samp", var_samp, "The sample variance of x.", "NULL"),
    OF_ONE("std", stddev_pop, "The same as stddev_pop.", "0.0"),
    OF_ONE("stddev", stddev_pop, "The same as stddev_pop.", "0.0"),
    OF_ONE("stddev_pop", stddev_pop, "The population standard deviation of x.", "0.0"),
    OF_ONE("stddev_samp", stddev_samp, "The sample standard deviation of x.", "NULL"),
    OF_TWO(covar_pop, "The population covariance.", "0.0"),
    OF_TWO(covar_samp, "The sample covariance.", "NULL"),
    OF_TWO(corr, "Pearson's correlation coefficient.", "NULL"),
    {.name = "regr_count", .min_args = 2, .max_args = 2, .resolve = resolve_count, KERNELS, .finish = regr_count,
     .is_never_null = true, .usage = "regr_count(y, x)", .summary = "The number of pairs with no NULL.",
     .example = "regr_count(5, 3)", .result = "1"},
    OF_TWO(regr_avgx, "The mean of x over those pairs.", "3.0"),
    OF_TWO(regr_avgy, "The mean of y over those pairs.", "5.0"),
    OF_TWO(regr_sxx, "The sum of x's squared distances from its mean.", "0.0"),
    OF_TWO(regr_syy, "The sum of y's squared distances from its mean.", "0.0"),
    OF_TWO(regr_sxy, "The sum of the products of those distances.", "0.0"),
    OF_TWO(regr_slope, "The slope of the least-squares line.", "NULL"),
    OF_TWO(regr_intercept, "Where that line meets x = 0.", "NULL"),
    OF_TWO(regr_r2, "The coefficient of determination.", "NULL"),
    {0},
};
// clang-format on
