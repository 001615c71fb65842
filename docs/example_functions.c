/* A native function of each shape. native-functions.md says how to build and call them. */
#include <math.h>
#include <skep_function.h>

/* A scalar function gives a value for each row. */

static bool evaluate_distance(SkepUdfContext *context, const SkepUdfColumn *args, size_t n_rows,
                              SkepUdfColumn *out) {
    (void)context;
    const double *x = args[0].values, *y = args[1].values;
    double *distances = out->values;
    for (size_t i = 0; i < n_rows; i++)
        distances[i] = sqrt(x[i] * x[i] + y[i] * y[i]);
    return true;
}

SKEP_UDF_EXPORT const SkepUdf distance = {
    .version = SKEP_UDF_VERSION,
    .arguments = "double, double",
    .result = "double",
    .help = "_FUNC_(x, y) - How far a point is from the origin.",
    .evaluate = evaluate_distance,
};

/* An aggregate keeps a state for each group. Threads and processes each see some of the rows, and then merge
 * their states. */

typedef struct {
    double total, weight;
} Mean;

static bool update_mean(SkepUdfContext *context, void *const *states, const SkepUdfColumn *args,
                        size_t n_rows) {
    const double *values = args[0].values, *weights = args[1].values;
    for (size_t i = 0; i < n_rows; i++) {
        if (weights[i] < 0)
            return context->fail(context, "the weight %g is negative", weights[i]);
        Mean *mean = states[i];
        mean->total += values[i] * weights[i];
        mean->weight += weights[i];
    }
    return true;
}

static bool merge_mean(SkepUdfContext *context, void *const *states, const SkepUdfText *saved,
                       size_t n_rows) {
    (void)context;
    for (size_t i = 0; i < n_rows; i++) {
        Mean *mean = states[i];
        const Mean *other = (const void *)saved[i].bytes;
        mean->total += other->total;
        mean->weight += other->weight;
    }
    return true;
}

static bool finish_mean(SkepUdfContext *context, void *const *states, size_t n_rows, SkepUdfColumn *out) {
    (void)context;
    double *means = out->values;
    for (size_t i = 0; i < n_rows; i++) {
        const Mean *mean = states[i];
        if (mean->weight == 0)
            out->is_null[i] = 1;
        else
            means[i] = mean->total / mean->weight;
    }
    return true;
}

SKEP_UDF_EXPORT const SkepUdf weighted_mean = {
    .version = SKEP_UDF_VERSION,
    .arguments = "double, double",
    .result = "double",
    .help = "_FUNC_(value, weight) - The mean of the values, each counted by its weight.",
    .state_size = sizeof(Mean),
    .update = update_mean,
    .merge = merge_mean,
    .finish = finish_mean,
};

/* A table function makes any number of rows from each. It stops when there is no room for more, and takes up
 * from `row` and `position` when it is called again. */

static bool generate_words(SkepUdfContext *context, const SkepUdfColumn *args, size_t n_rows,
                           SkepUdfRows *out) {
    (void)context;
    const SkepUdfText *texts = args[0].values;
    SkepUdfText *words = out->columns[0].values;
    int32_t *places = out->columns[1].values;
    while (out->row < n_rows && out->n_made < out->capacity) {
        SkepUdfText text = texts[out->row];
        size_t start = out->position, end = start;
        while (end < text.length && text.bytes[end] != ' ')
            end++;
        if (end > start) {
            words[out->n_made] = (SkepUdfText){text.bytes + start, end - start};
            places[out->n_made] = (int32_t)start;
            out->sources[out->n_made++] = (uint32_t)out->row;
        }
        out->position = end < text.length ? end + 1 : 0;
        out->row += end == text.length;
    }
    return true;
}

SKEP_UDF_EXPORT const SkepUdf words = {
    .version = SKEP_UDF_VERSION,
    .arguments = "string",
    .result = "struct<word:string,place:int>",
    .help = "_FUNC_(text) - A row for each word, with the number of bytes before it.",
    .generate = generate_words,
};
