/* The registry of window functions. Their kernels are in exec/operators/window_calls.c, as they need whole
 * partitions. */
#include "exec/functions/window.h"

static bool gives_int(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = skep_type(SKEP_TYPE_INT);
    return true;
}

static bool gives_double(SkepSignature *signature, GError **error G_GNUC_UNUSED) {
    signature->result = skep_type(SKEP_TYPE_DOUBLE);
    return true;
}

static bool wants_count(SkepSignature *signature, uint32_t arg, int least, GError **error) {
    const SkepValue *count = signature->constants[arg];
    if (count && !count->is_null && skep_type_is_integral(signature->args[arg]) && count->integer >= least &&
        count->integer <= INT32_MAX)
        return true;
    return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE,
                     "Argument %u of %s must be a constant INT of at least %d", arg + 1, signature->name,
                     least);
}

static bool resolve_ntile(SkepSignature *signature, GError **error) {
    bool varies = !signature->constants[0] && skep_type_is_integral(signature->args[0]) &&
                  signature->args[0]->kind != SKEP_TYPE_BIGINT;
    return (varies || wants_count(signature, 0, 1, error)) && gives_int(signature, error);
}

static bool resolve_neighbour(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    if (signature->n_args > 2)
        signature->args[2] = signature->result;
    return signature->n_args < 2 || wants_count(signature, 1, 0, error);
}

static bool resolve_edge(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    return signature->n_args < 2 ||
           (signature->constants[1] && signature->args[1]->kind == SKEP_TYPE_BOOLEAN) ||
           skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE, "Argument 2 of %s must be TRUE or FALSE",
                     signature->name);
}

/* Hive lets the ranking functions have arguments, and ignores them. */
// clang-format off
static const SkepWindowFunction functions[] = {
    {.name = "cume_dist", .kind = SKEP_WINDOW_CUME_DIST, .max_args = UINT32_MAX, .resolve = gives_double,
     .usage = "cume_dist()", .summary = "The share of the partition's rows that sort no later than this one.",
     .example = "cume_dist() OVER (ORDER BY 'a')", .result = "1.0"},
    {.name = "dense_rank", .kind = SKEP_WINDOW_DENSE_RANK, .max_args = UINT32_MAX, .resolve = gives_int,
     .usage = "dense_rank()", .summary = "The rank of the row, with no gaps after ties.",
     .example = "dense_rank() OVER (ORDER BY 'a')", .result = "1"},
    {.name = "first_value", .kind = SKEP_WINDOW_FIRST_VALUE, .min_args = 1, .max_args = 2, .resolve = resolve_edge,
     .takes_frame = true, .usage = "first_value(x[, ignore_nulls])", .summary = "x in the first row of the frame.",
     .example = "first_value(7) OVER ()", .result = "7"},
    {.name = "lag", .kind = SKEP_WINDOW_LAG, .min_args = 1, .max_args = 3, .resolve = resolve_neighbour,
     .usage = "lag(x[, n[, default]])", .summary = "x in the row n before, by default 1.",
     .example = "lag(7, 1, 0) OVER ()", .result = "0"},
    {.name = "last_value", .kind = SKEP_WINDOW_LAST_VALUE, .min_args = 1, .max_args = 2, .resolve = resolve_edge,
     .takes_frame = true, .usage = "last_value(x[, ignore_nulls])", .summary = "x in the last row of the frame.",
     .example = "last_value(7) OVER ()", .result = "7"},
    {.name = "lead", .kind = SKEP_WINDOW_LEAD, .min_args = 1, .max_args = 3, .resolve = resolve_neighbour,
     .usage = "lead(x[, n[, default]])", .summary = "x in the row n after, by default 1.",
     .example = "lead(7) OVER ()", .result = "NULL"},
    {.name = "ntile", .kind = SKEP_WINDOW_NTILE, .min_args = 1, .max_args = 1, .resolve = resolve_ntile,
     .usage = "ntile(n)", .summary = "Which of n nearly equal parts of the partition the row is in.",
     .example = "ntile(4) OVER ()", .result = "1"},
    {.name = "percent_rank", .kind = SKEP_WINDOW_PERCENT_RANK, .max_args = UINT32_MAX, .resolve = gives_double,
     .usage = "percent_rank()", .summary = "(rank - 1) / (rows in the partition - 1).",
     .example = "percent_rank() OVER (ORDER BY 'a')", .result = "0.0"},
    {.name = "rank", .kind = SKEP_WINDOW_RANK, .max_args = UINT32_MAX, .resolve = gives_int,
     .usage = "rank()", .summary = "The rank of the row, with gaps after ties.",
     .example = "rank() OVER (ORDER BY 'a')", .result = "1"},
    {.name = "row_number", .kind = SKEP_WINDOW_ROW_NUMBER, .resolve = gives_int,
     .usage = "row_number()", .summary = "The number of the row in its partition, from 1.",
     .example = "row_number() OVER ()", .result = "1"},
};
// clang-format on

const SkepWindowFunction *skep_window_function_find(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

const SkepWindowFunction *skep_window_function_list(size_t *n_functions) {
    *n_functions = G_N_ELEMENTS(functions);
    return functions;
}
