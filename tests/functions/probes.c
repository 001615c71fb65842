/* Native functions that between them use all of skep_function.h, and some that misuse it. */
#include <skep_function.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ANSWER
#define ANSWER 1
#endif

#define UNUSED __attribute__((unused))
#define SCALAR(name)                                                                                         \
    static bool name(SkepUdfContext *context UNUSED, const SkepUdfColumn *args UNUSED, size_t n_rows UNUSED, \
                     SkepUdfColumn *out UNUSED)
#define FUNCTION(name, ...) SKEP_UDF_EXPORT const SkepUdf name = {.version = SKEP_UDF_VERSION, __VA_ARGS__}

static bool is_a(const SkepUdfColumn *column, const char *type) {
    return strncmp(column->type, type, strlen(type)) == 0;
}

/* same(x) copies a value of any type. */

static size_t width_of(const SkepUdfColumn *column) {
    if (is_a(column, "decimal"))
        return strtol(column->type + strlen("decimal("), NULL, 10) > 18 ? 16 : 8;
    return is_a(column, "boolean") || is_a(column, "tinyint")                     ? 1
           : is_a(column, "smallint")                                             ? 2
           : is_a(column, "int") || is_a(column, "float") || is_a(column, "date") ? 4
           : is_a(column, "bigint") || is_a(column, "double")                     ? 8
                                                                                  : 16;
}

/* Lists grow one at a time, so that their children move. */
static bool copy(SkepUdfContext *context, const SkepUdfColumn *in, size_t start, size_t n,
                 SkepUdfColumn *out) {
    memcpy(out->is_null + start, in->is_null + start, n);
    bool ok = true;
    for (size_t row = start; (is_a(in, "array") || is_a(in, "map")) && row < start + n; row++) {
        SkepUdfList list = ((SkepUdfList *)out->values)[row] = ((const SkepUdfList *)in->values)[row];
        ok = ok && context->reserve(context, out, list.start + list.length);
        for (uint32_t i = 0; i < in->n_children; i++)
            ok = ok && copy(context, &in->children[i], list.start, list.length, &out->children[i]);
    }
    for (uint32_t i = 0; is_a(in, "struct") && i < in->n_children; i++)
        ok = ok && copy(context, &in->children[i], start, n, &out->children[i]);
    size_t width = width_of(in);
    if (!in->n_children)
        memcpy((char *)out->values + start * width, (const char *)in->values + start * width, n * width);
    return ok;
}

static bool open_same(SkepUdfContext *context UNUSED, const SkepUdfColumn *args, const char **result) {
    *result = args[0].type;
    return true;
}

SCALAR(run_same) {
    return copy(context, args, 0, n_rows, out);
}

FUNCTION(same, .arguments = "any", .open = open_same, .evaluate = run_same);
FUNCTION(same_or_null, .flags = SKEP_UDF_TAKES_NULLS, .arguments = "any", .open = open_same,
         .evaluate = run_same);

/* layout(...) prints what lies in memory. */

SCALAR(run_layout) {
    enum { ROOM = 200 };
    for (size_t i = 0; i < n_rows; i++) {
        char *text = context->allocate(context, ROOM);
        if (!text)
            return false;
        SkepUdfTime time = ((const SkepUdfTime *)args[4].values)[i];
        int length = snprintf(text, ROOM, "%d %g %ld %d %ld %ld", ((const uint8_t *)args[0].values)[i],
                              ((const float *)args[1].values)[i], ((const int64_t *)args[2].values)[i],
                              ((const int32_t *)args[3].values)[i], time.seconds, time.nanos);
        ((SkepUdfText *)out->values)[i] = (SkepUdfText){text, length};
    }
    return true;
}

FUNCTION(layout, .arguments = "boolean, float, decimal(9,2), date, timestamp", .result = "string",
         .evaluate = run_layout);

/* scaled(factor, x, ...) adds up the x and multiplies by a constant, and by the number in its file if any. */

static bool open_scaled(SkepUdfContext *context, const SkepUdfColumn *args, const char **result UNUSED) {
    if (!args[0].is_constant || args[0].is_null[0])
        return context->fail(context, "the factor must be a constant");
    char line[32] = "1";
    FILE *file = context->n_files ? fopen(context->files[0], "r") : NULL;
    if (file && (!fgets(line, sizeof line, file)) + fclose(file))
        return false;
    int64_t *factor = context->data = malloc(sizeof *factor);
    *factor = *(const int64_t *)args[0].values * strtol(line, NULL, 10);
    return true;
}

static void close_scaled(SkepUdfContext *context) {
    free(context->data);
}

SCALAR(run_scaled) {
    for (uint32_t arg = 1; arg < context->n_args; arg++)
        for (size_t i = 0; i < n_rows; i++)
            ((int64_t *)out->values)[i] += ((const int64_t *)args[arg].values)[i] * *(int64_t *)context->data;
    return true;
}

FUNCTION(scaled, .arguments = "bigint, bigint, ...", .result = "bigint", .open = open_scaled,
         .close = close_scaled, .evaluate = run_scaled);

/* ticket() never gives a number twice in a process, and answer() tells one build from another. */

SCALAR(run_ticket) {
    static _Atomic int64_t last;
    for (size_t i = 0; i < n_rows; i++)
        ((int64_t *)out->values)[i] = ++last;
    return true;
}

SCALAR(run_answer) {
    for (size_t i = 0; i < n_rows; i++)
        ((int32_t *)out->values)[i] = ANSWER;
    return true;
}

FUNCTION(ticket, .flags = SKEP_UDF_VOLATILE, .result = "bigint", .evaluate = run_ticket);
FUNCTION(answer, .arguments = "any", .result = "int", .evaluate = run_answer);

/* debt(x) is -count(*): it sees NULLs, and for no rows is greater than for any. It is NULL for 13 rows. */

static bool update_debt(SkepUdfContext *context UNUSED, void *const *states, const SkepUdfColumn *args UNUSED,
                        size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++)
        --*(int64_t *)states[i];
    return true;
}

static bool merge_debt(SkepUdfContext *context UNUSED, void *const *states, const SkepUdfText *saved,
                       size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++)
        *(int64_t *)states[i] += *(const int64_t *)saved[i].bytes;
    return true;
}

static bool finish_debt(SkepUdfContext *context UNUSED, void *const *states, size_t n_rows,
                        SkepUdfColumn *out) {
    for (size_t i = 0; i < n_rows; i++)
        out->is_null[i] = (((int64_t *)out->values)[i] = *(int64_t *)states[i]) == -13;
    return true;
}

#define DEBT                                                                                                 \
    .flags = SKEP_UDF_TAKES_NULLS, .result = "bigint", .state_size = sizeof(int64_t), .update = update_debt, \
    .merge = merge_debt, .finish = finish_debt
FUNCTION(debt, .arguments = "any", DEBT);
FUNCTION(debt_of_rows, DEBT);

/* last_text(s) is max(s) of texts that are not empty, with a state that holds a pointer. */

static bool merge_last(SkepUdfContext *context, void *const *states, const SkepUdfText *texts,
                       size_t n_rows) {
    for (size_t i = 0; i < n_rows; i++) {
        SkepUdfText *last = states[i], text = texts[i];
        size_t shared = last->length < text.length ? last->length : text.length;
        int order = shared ? memcmp(text.bytes, last->bytes, shared) : 0;
        if (order < 0 || (order == 0 && text.length <= last->length))
            continue;
        char *bytes = context->keep(context, text.length);
        if (!bytes)
            return false;
        *last = (SkepUdfText){memcpy(bytes, text.bytes, text.length), text.length};
    }
    return true;
}

static bool update_last(SkepUdfContext *context, void *const *states, const SkepUdfColumn *args,
                        size_t n_rows) {
    return merge_last(context, states, args[0].values, n_rows);
}

static bool save_last(SkepUdfContext *context UNUSED, void *const *states, size_t n_rows,
                      SkepUdfText *saved) {
    for (size_t i = 0; i < n_rows; i++)
        saved[i] = *(SkepUdfText *)states[i];
    return true;
}

static bool finish_last(SkepUdfContext *context, void *const *states, size_t n_rows, SkepUdfColumn *out) {
    for (size_t i = 0; i < n_rows; i++)
        out->is_null[i] = ((SkepUdfText *)states[i])->length == 0;
    return save_last(context, states, n_rows, out->values);
}

FUNCTION(last_text, .arguments = "string", .result = "string", .state_size = sizeof(SkepUdfText),
         .update = update_last, .merge = merge_last, .save = save_last, .finish = finish_last);

/* series(n) counts from 0 to n - 1. */

static bool generate_series(SkepUdfContext *context UNUSED, const SkepUdfColumn *args, size_t n_rows,
                            SkepUdfRows *out) {
    while (out->row < n_rows && out->n_made < out->capacity) {
        if ((int64_t)out->position < ((const int64_t *)args[0].values)[out->row]) {
            ((int64_t *)out->columns[0].values)[out->n_made] = (int64_t)out->position++;
            out->sources[out->n_made++] = out->row;
        } else {
            out->row++;
            out->position = 0;
        }
    }
    return true;
}

FUNCTION(series, .arguments = "bigint", .result = "struct<i:bigint>", .generate = generate_series);

/* Misuse */

SCALAR(run_crash) {
    abort();
}

SCALAR(run_forever) {
    for (volatile bool always = true; always;)
        ;
    return true;
}

SCALAR(run_silent) {
    return false;
}

SCALAR(run_huge) {
    memset(out->values, 0x7f, n_rows * (is_a(out, "array") ? sizeof(SkepUdfList) : width_of(out)));
    return true;
}

SCALAR(run_greedy) {
    return context->allocate(context, SIZE_MAX);
}

static bool open_crash(SkepUdfContext *context UNUSED, const SkepUdfColumn *args UNUSED,
                       const char **result UNUSED) {
    abort();
}

static bool generate_nothing(SkepUdfContext *context UNUSED, const SkepUdfColumn *args UNUSED,
                             size_t n_rows UNUSED, SkepUdfRows *out UNUSED) {
    return true;
}

static bool generate_astray(SkepUdfContext *context UNUSED, const SkepUdfColumn *args UNUSED, size_t n_rows,
                            SkepUdfRows *out) {
    out->sources[out->n_made++] = out->row = n_rows;
    return true;
}

FUNCTION(crash, .result = "int", .evaluate = run_crash);
FUNCTION(crash_early, .result = "int", .open = open_crash, .evaluate = run_answer);
FUNCTION(forever, .result = "int", .evaluate = run_forever);
FUNCTION(silent, .result = "int", .evaluate = run_silent);
FUNCTION(greedy, .result = "int", .evaluate = run_greedy);
FUNCTION(huge, .arguments = "any", .open = open_same, .evaluate = run_huge);
FUNCTION(stuck, .result = "struct<i:int>", .generate = generate_nothing);
FUNCTION(astray, .result = "struct<i:int>", .generate = generate_astray);
FUNCTION(no_columns, .result = "int", .generate = generate_nothing);
FUNCTION(no_type, .result = "integer32", .evaluate = run_answer);
FUNCTION(no_shape, .result = "int", .update = update_debt);
SKEP_UDF_EXPORT const SkepUdf from_the_future = {.version = SKEP_UDF_VERSION + 1};
SKEP_UDF_EXPORT const char mere_data = 1;

SKEP_UDF_EXPORT int mere_code(void) {
    return 0;
}
