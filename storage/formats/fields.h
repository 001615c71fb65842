/* The columns that a file describes for itself, in the terms of a table. */
#pragma once

#include "storage/formats/format.h"

/* NULL if the type of any field is. */
const SkepType *skep_type_of_fields(SkepTypeKind kind, uint32_t n_fields, const SkepField *fields);
/* A file's name for a column, in lower case as a table would have it. The caller frees it. */
char *skep_fold_name(const char *name, size_t length);
