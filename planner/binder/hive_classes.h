/* CREATE FUNCTION gives a built-in function another name if it names Hive's Java class for it. */
#pragma once

#include "planner/binder/builtins.h"

/* NULL for any other class. */
const SkepFunctionManual *skep_builtin_for_class(const char *class_name);
