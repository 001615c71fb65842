/* The built-in functions as a whole, whatever their kind. */
#pragma once

#include "storage/metastore/catalog.h"

typedef enum {
    SKEP_BUILTIN_SCALAR,
    SKEP_BUILTIN_AGGREGATE,
    SKEP_BUILTIN_WINDOW,
    SKEP_BUILTIN_TABLE,
    SKEP_BUILTIN_FORM, /* the binder turns it into other expressions */
} SkepBuiltinKind;

typedef struct {
    const char *name, *usage, *summary, *example, *result; /* the last two may be NULL */
    SkepBuiltinKind kind;
} SkepFunctionManual;

/* Of every kind, sorted by name. */
const SkepFunctionManual *skep_builtins(size_t *n_functions);
const SkepFunctionManual *skep_builtin_find(const char *name);
