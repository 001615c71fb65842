/* Table functions, which make any number of rows from one. */
#pragma once

#include "exec/functions/function.h"

/* The rows made from a batch, which may be more than a batch holds. */
typedef struct {
    uint32_t n_rows;
    const uint32_t *sources;    /* for each, the row that it came from; ascending */
    const SkepVector **columns; /* one per field of the result */
    bool has_more;              /* so it must be run again, with the same arguments */
} SkepGenerated;

typedef struct SkepTableFunction {
    const char *name;
    uint32_t min_args, max_args;
    /* The result is a STRUCT of the columns, under their default names. */
    bool (*resolve)(SkepSignature *signature, GError **error);
    /* Arguments are FLAT or CONSTANT, and may be NULL. */
    bool (*run)(const SkepCall *call, SkepGenerated *out, GError **error);
    /* Optional: the rows, without sources, that each of its states makes once the input has ended. */
    bool (*drain)(const SkepCall *call, SkepGenerated *out, GError **error);
    GDestroyNotify free_state;
    const struct SkepUserFunction *user; /* NULL if it is built in */
    const char *usage, *summary, *example, *result;
} SkepTableFunction;

/* By lower-case name; NULL if there is none. */
const SkepTableFunction *skep_table_function_find(const char *name);
const SkepTableFunction *skep_table_function_list(size_t *n_functions);
