/* The built-in functions as a whole, for SHOW FUNCTIONS and for CREATE FUNCTION, which gives one of them
 * another name if it names Hive's class for it. */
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

/* What a Java class of Hive's stands for, or NULL. */
const SkepFunctionManual *skep_builtin_for_class(const char *class_name);
