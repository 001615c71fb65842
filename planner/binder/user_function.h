/* The built-in functions as a whole, for SHOW FUNCTIONS and for CREATE FUNCTION, which can only give one of
 * them another name. */
#pragma once

#include "storage/metastore/catalog.h"

typedef struct {
    const char *name, *usage, *summary, *example, *result; /* the last two may be NULL */
} SkepFunctionManual;

/* Of every kind, sorted by name. */
const SkepFunctionManual *skep_builtins(size_t *n_functions);
const SkepFunctionManual *skep_builtin_find(const char *name);

/* What a Java class of Hive's stands for, or NULL. */
const SkepFunctionManual *skep_builtin_for_class(const char *class_name);
