/* The types that a native function declares. */
#pragma once

#include "exec/extension/language.h"
#include "exec/extension/skep_function.h"

/* Matches a call to the function's `arguments`, and sets each type to the one that it is cast to. */
bool skep_native_match_arguments(const SkepUdf *udf, uint32_t n_args, const SkepType **types, GError **error);
/* Reads the name of the type that the function gives. */
const SkepType *skep_native_result_type(const SkepUdf *udf, const char *name, GError **error);
