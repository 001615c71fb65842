/* What a worker and its JVM say to each other: some texts, and some rows as columns of any type. */
#pragma once

#include "common/vector.h"

typedef struct {
    uint32_t n_texts;
    const char *const *texts; /* by custom, a request's first says what is asked */
    uint32_t n_rows, n_columns;
    const SkepType *const *types;
    const SkepVector *const
        *columns; /* of any shape in a request, and FLAT in a reply; may be NULL for no rows */
} SkepJavaMessage;
