/* A statement handle: its SQL, its parameters and its cursor. */
#pragma once

#include "client/odbc/connection.h"
#include "client/odbc/sql.h"
#include "client/odbc/table.h"

typedef struct {
    bool is_open, is_at_end;
    SkepJob *job; /* or the rows are the table's */
    OdbcTable table;
    const SkepSeries *series; /* of the job's latest fetch */
    size_t n_rows, next_row;  /* of that fetch, or of the table */
    SQLULEN n_delivered, n_in_rowset;
    unsigned piece_column; /* that SQLGetData last read, from 1 */
    bool is_piece_last;
} OdbcCursor;

/* A parameter's value that comes through SQLPutData. */
typedef struct {
    size_t row;
    unsigned parameter;
    GString *bytes; /* NULL until some come */
    bool is_null;
} OdbcLateValue;

struct OdbcStatement {
    OdbcHandle handle;
    OdbcConnection *connection;
    OdbcDescriptor own_ard, own_apd, ird, ipd, *ard, *apd;
    SQLULEN timeout_seconds, max_rows, no_scan, metadata_id, retrieve_data, old_rowset_size;
    char *cursor_name;

    OdbcSql *sql;
    bool has_columns, has_targets; /* the IRD describes this SQL; and `targets` its INSERT's columns */
    OdbcDescriptor targets;
    SQLLEN n_changed_rows;

    GArray *late_values; /* in the order of rows and parameters */
    guint n_late_asked;
    atomic_bool awaits_data;

    OdbcCursor cursor;
    OdbcPieces pieces;
};

/* statement.c */

OdbcStatement *odbc_statement_new(OdbcConnection *connection);
void odbc_statement_free(OdbcStatement *statement);
/* Around calls of the client, so that SQLCancel reaches them. This fails if it came already. */
bool odbc_begin_call(OdbcStatement *statement);
/* Posts `error`, if there is one, on `handle`. */
bool odbc_end_call(void *handle, OdbcStatement *statement, const GError *error);
bool odbc_get_statement_attribute(OdbcStatement *statement, SQLINTEGER attribute, OdbcOut out);
bool odbc_set_statement_attribute(OdbcStatement *statement, SQLINTEGER attribute, void *value);

/* execute.c */

bool odbc_prepare(OdbcStatement *statement, const char *text);
bool odbc_execute(OdbcStatement *statement);
/* Drops the SQL, the cursor and the description of the result. */
void odbc_forget_statement(OdbcStatement *statement);
/* Makes the IRD describe the prepared statement, if it does not, without running anything that has effects.
 */
bool odbc_describe_columns(void *handle, OdbcStatement *statement);

/* parameters.c */

/* Checks the bindings, and lists the values that SQLPutData must bring. */
bool odbc_check_parameters(OdbcStatement *statement);
void odbc_forget_late_values(OdbcStatement *statement);
/* Moves on to the next of them, unless all have come. */
bool odbc_ask_late_value(OdbcStatement *statement, void **token);
bool odbc_is_row_ignored(const OdbcStatement *statement, size_t row);
/* Appends the SQL from `offset` on, with that row of the parameters. */
bool odbc_splice_row(OdbcStatement *statement, size_t row, size_t offset, GString *out);
/* The SQL up to `end`, with each parameter as a NULL of its type. */
void odbc_splice_nulls(const OdbcStatement *statement, size_t end, GString *out);

/* cursor.c */

void odbc_close_cursor(OdbcStatement *statement);
/* A value as a fetch holds it. `kind` is its column's. */
SKEP_INLINE OdbcValue odbc_series_value(const SkepSeries *series, size_t row, OdbcKind kind) {
    if (skep_series_is_null(series, row))
        return (OdbcValue){.kind = ODBC_NULL};
    switch (series->kind) {
    case SKEP_SERIES_BOOLS:
        return (OdbcValue){.kind = ODBC_WHOLE, .whole = series->bools[row]};
    case SKEP_SERIES_I8:
        return (OdbcValue){.kind = ODBC_WHOLE, .whole = series->i8[row]};
    case SKEP_SERIES_I16:
        return (OdbcValue){.kind = ODBC_WHOLE, .whole = series->i16[row]};
    case SKEP_SERIES_I32:
        return (OdbcValue){.kind = ODBC_WHOLE, .whole = series->i32[row]};
    case SKEP_SERIES_I64:
        return (OdbcValue){.kind = ODBC_WHOLE, .whole = series->i64[row]};
    case SKEP_SERIES_DOUBLES:
        return (OdbcValue){.kind = kind == ODBC_SINGLE ? kind : ODBC_DOUBLE, .real = series->doubles[row]};
    default:
        return (OdbcValue){.kind = kind >= ODBC_DECIMAL ? kind : ODBC_TEXT,
                           .bytes = series->texts[row].bytes,
                           .length = series->texts[row].length};
    }
}
