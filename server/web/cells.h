/* A stretch of a statement's result as text, which the page and the download both show. */
#pragma once

#include "server/service/operation.h"

typedef struct {
    uint32_t n_rows, n_columns;
    const SkepResultColumn *columns;
    const SkepVector **texts;
    SkepArena *arena;
} SkepCells;

/* 1 to `max_rows` rows from number `start_row`, or none past the end. They last as long as `arena` and the
 * operation. */
bool skep_cells_read(SkepOperation *operation, uint64_t start_row, uint64_t max_rows, SkepArena *arena,
                     SkepCells *cells, GError **error);
/* As other clients show it, but BINARY is in hexadecimal. NULL for a NULL. It need not be UTF-8. */
const char *skep_cell(const SkepCells *cells, uint32_t row, uint32_t column, size_t *length);
