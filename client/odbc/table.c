/* Rows of values with their own texts. */
#include "client/odbc/table.h"

#define CHUNK_BYTES 4096

void odbc_table_init(OdbcTable *table, size_t n_columns) {
    *table =
        (OdbcTable){n_columns, g_array_new(false, false, sizeof(OdbcValue)), g_string_chunk_new(CHUNK_BYTES)};
}

void odbc_table_clear(OdbcTable *table) {
    g_clear_pointer(&table->values, g_array_unref);
    g_clear_pointer(&table->texts, g_string_chunk_free);
}

void odbc_table_add(OdbcTable *table, OdbcValue value) {
    if (value.kind >= ODBC_DECIMAL)
        value.bytes =
            g_string_chunk_insert_len(table->texts, value.length ? value.bytes : "", (gssize)value.length);
    g_array_append_val(table->values, value);
}

void odbc_table_add_row(OdbcTable *table, const OdbcValue *row) {
    for (size_t i = 0; i < table->n_columns; i++)
        odbc_table_add(table, row[i]);
}

static int compare_rows(const void *any_a, const void *any_b, void *columns) {
    int order = 0;
    for (const int *column = columns; *column && !order; column++) {
        const OdbcValue *a = (const OdbcValue *)any_a + *column - 1,
                        *b = (const OdbcValue *)any_b + *column - 1;
        if (a->kind != b->kind)
            order = (int)a->kind - (int)b->kind;
        else if (a->kind == ODBC_WHOLE)
            order = (a->whole > b->whole) - (a->whole < b->whole);
        else if (a->kind == ODBC_TEXT)
            order = strcmp(a->bytes, b->bytes);
    }
    return order;
}

void odbc_table_sort(OdbcTable *table, const int *columns) {
    g_qsort_with_data(table->values->data, (int)odbc_table_n_rows(table),
                      table->n_columns * sizeof(OdbcValue), compare_rows, (void *)columns);
}
