/* The functions that only a window can compute. An aggregate may be used over a window too. */
#pragma once

#include "exec/functions/function.h"

typedef enum {
    SKEP_WINDOW_ROW_NUMBER,
    SKEP_WINDOW_RANK,
    SKEP_WINDOW_DENSE_RANK,
    SKEP_WINDOW_PERCENT_RANK,
    SKEP_WINDOW_CUME_DIST,
    SKEP_WINDOW_NTILE,       /* (constant count) */
    SKEP_WINDOW_LAG,         /* (value[, constant distance[, default]]) */
    SKEP_WINDOW_LEAD,        /* likewise */
    SKEP_WINDOW_FIRST_VALUE, /* (value[, constant: ignore NULLs]) */
    SKEP_WINDOW_LAST_VALUE,  /* likewise */
} SkepWindowKind;

typedef struct SkepWindowFunction {
    const char *name;
    SkepWindowKind kind;
    uint32_t min_args, max_args;
    bool (*resolve)(SkepSignature *signature, GError **error);
    bool takes_frame;
    const char *usage, *summary, *example, *result;
} SkepWindowFunction;

/* By lower-case name; NULL if there is none. */
const SkepWindowFunction *skep_window_function_find(const char *name);
const SkepWindowFunction *skep_window_function_list(size_t *n_functions);
