/* Rows that the driver holds itself, as the catalog functions' results are. */
#pragma once

#include "client/odbc/value.h"

typedef struct {
    size_t n_columns;
    GArray *values; /* OdbcValue, row after row; their texts are terminated */
    GStringChunk *texts;
} OdbcTable;

void odbc_table_init(OdbcTable *table, size_t n_columns);
/* All zeros is cleared already. */
void odbc_table_clear(OdbcTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OdbcTable, odbc_table_clear)

/* Copies a value onto the end. */
void odbc_table_add(OdbcTable *table, OdbcValue value);
void odbc_table_add_row(OdbcTable *table, const OdbcValue *row);
/* Stably, by these columns, which count from 1 and end with 0. */
void odbc_table_sort(OdbcTable *table, const int *columns);

static inline size_t odbc_table_n_rows(const OdbcTable *table) {
    return table->values->len / table->n_columns;
}

static inline const OdbcValue *odbc_table_row(const OdbcTable *table, size_t row) {
    return &g_array_index(table->values, OdbcValue, row * table->n_columns);
}
