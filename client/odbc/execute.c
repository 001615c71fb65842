/* Preparing, describing and running statements. Preparing asks the server nothing. */
#include "client/odbc/statement.h"

/* An array of parameters for INSERT ... VALUES goes in statements of about this size. */
#define INSERT_BYTES (8 << 20)

void odbc_forget_statement(OdbcStatement *statement) {
    odbc_close_cursor(statement);
    odbc_forget_late_values(statement);
    g_clear_pointer(&statement->sql, odbc_sql_free);
    odbc_descriptor_resize(&statement->ird, 0);
    odbc_descriptor_resize(&statement->targets, 0);
    statement->has_columns = statement->has_targets = false;
    statement->n_changed_rows = -1;
}

bool odbc_prepare(OdbcStatement *statement, const char *text) {
    odbc_forget_statement(statement);
    statement->sql = odbc_sql_new(statement, text ? text : "", statement->no_scan == SQL_NOSCAN_OFF);
    return statement->sql;
}

/* Runs it to its end, and describes its result in `columns`. */
static SkepJob *run(OdbcStatement *statement, const char *text, OdbcDescriptor *columns, GError **error) {
    OdbcConnection *connection = statement->connection;
    g_autoptr(SkepJob) job =
        skep_job_execute(connection->client, text, (int64_t)statement->timeout_seconds, error);
    if (job && statement->handle.is_cancelled) /* starting a job forgot it */
        skep_client_interrupt(connection->client);
    const SkepHeading *headings;
    size_t n_headings;
    if (!job || !skep_job_wait(job, error) || !skep_job_headings(job, &headings, &n_headings, error))
        return NULL;
    if (n_headings > INT16_MAX) {
        skep_failure_set(error, "54000", 0, "The result has more than %d columns", INT16_MAX);
        return NULL;
    }
    odbc_descriptor_resize(columns, 0);
    for (size_t i = 0; i < n_headings; i++) {
        OdbcRecord *record = odbc_descriptor_reach(columns, (unsigned)i + 1);
        odbc_describe_type(&connection->settings.types, &headings[i], record);
        record->name = g_strdup(headings[i].name);
    }
    return g_steal_pointer(&job);
}

static bool probe(void *handle, OdbcStatement *statement, const char *text, OdbcDescriptor *columns) {
    g_autoptr(GError) error = NULL;
    if (!odbc_begin_call(statement))
        return false;
    g_autoptr(SkepJob) job = run(statement, text, columns, &error);
    return odbc_end_call(handle, statement, handle ? error : NULL) && job;
}

bool odbc_describe_columns(void *handle, OdbcStatement *statement) {
    const OdbcSql *sql = statement->sql;
    if (statement->has_columns || !sql || (sql->kind != ODBC_SQL_QUERY && sql->kind != ODBC_SQL_INQUIRY))
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    odbc_splice_nulls(statement, sql->kind == ODBC_SQL_QUERY ? sql->limit_offset : sql->text->len, text);
    g_string_append(text, sql->kind == ODBC_SQL_QUERY ? " LIMIT 0" : "");
    return statement->has_columns = probe(handle, statement, text->str, &statement->ird);
}

/* A marker that is a whole item of INSERT's VALUES has its column's type. Any other is text, which Hive
 * converts as it needs; so is that one, for a user who may not read the table. */
static bool describe_parameter(OdbcStatement *statement, unsigned number, OdbcRecord *record) {
    const OdbcSql *sql = statement->sql;
    if (!sql || number < 1 || number > sql->n_parameters)
        return odbc_post(statement, "07009", "There is no parameter %u", number);
    if (sql->target_query && !statement->has_targets)
        probe(NULL, statement, sql->target_query, &statement->targets);
    statement->has_targets = true;
    odbc_describe_type(&statement->connection->settings.types, &(SkepHeading){.type = SKEP_HIVE_STRING},
                       record);
    /* Only a repeated marker puts a parameter later than its own place. */
    for (guint i = number - 1; i < sql->markers->len; i++) {
        const OdbcMarker *marker = &g_array_index(sql->markers, OdbcMarker, i);
        if (marker->parameter != number - 1)
            continue;
        if (marker->column >= 0 && (guint)marker->column < statement->targets.records->len)
            *record = *odbc_record(&statement->targets, (size_t)marker->column);
        break;
    }
    return odbc_is_sound(statement);
}

SQLRETURN SQLDescribeParam(SQLHSTMT handle, SQLUSMALLINT number, SQLSMALLINT *type, SQLULEN *size,
                           SQLSMALLINT *digits, SQLSMALLINT *nullable) {
    OdbcRecord record = {0};
    if (!describe_parameter(odbc_enter(handle), number, &record))
        return odbc_leave(handle, false);
    odbc_give_description(&record, type, size, digits, nullable);
    return odbc_leave(handle, true);
}

static bool send_text(OdbcStatement *statement, const char *text) {
    OdbcConnection *connection = statement->connection;
    g_autoptr(GError) error = NULL;
    if (!odbc_begin_call(statement))
        return false;
    g_autoptr(SkepJob) job = run(statement, text, &statement->ird, &error);
    if (!odbc_end_call(statement, statement, error))
        return false;
    statement->has_columns = true;
    connection->has_changes |=
        statement->sql->kind == ODBC_SQL_CHANGE && connection->autocommit == SQL_AUTOCOMMIT_OFF;
    if (statement->ird.records->len)
        statement->cursor = (OdbcCursor){.is_open = true, .job = g_steal_pointer(&job)};
    else if (skep_job_n_modified(job) >= 0)
        statement->n_changed_rows = MAX(statement->n_changed_rows, 0) + skep_job_n_modified(job);
    return true;
}

static void set_statuses(OdbcStatement *statement, size_t first, size_t end, SQLUSMALLINT status) {
    for (size_t row = first; statement->ipd.statuses && row < end; row++)
        statement->ipd.statuses[row] = odbc_is_row_ignored(statement, row) ? SQL_PARAM_UNUSED : status;
    if (statement->ipd.n_processed)
        *statement->ipd.n_processed = status == SQL_PARAM_UNUSED ? 0 : end;
}

/* It stops at the first row that fails, since applications overlook a warning that a row was left out. */
static bool send_rows(OdbcStatement *statement) {
    const OdbcSql *sql = statement->sql;
    size_t n_rows = sql->n_parameters ? statement->apd->array_size : 1;
    set_statuses(statement, 0, n_rows, SQL_PARAM_UNUSED);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t row = 0, first = 0; row < n_rows; row++) {
        if (!odbc_is_row_ignored(statement, row)) {
            bool is_first = text->len == 0;
            if (!odbc_splice_row(statement, row, is_first ? 0 : sql->rows_offset,
                                 g_string_append(text, is_first ? "" : ","))) {
                set_statuses(statement, row, row + 1, SQL_PARAM_ERROR);
                return false;
            }
        }
        if (sql->rows_offset && text->len < INSERT_BYTES && row + 1 < n_rows)
            continue;
        odbc_close_cursor(statement);
        bool is_ok = (sql->n_parameters && !text->len) || send_text(statement, text->str);
        set_statuses(statement, first, row + 1, is_ok ? SQL_PARAM_SUCCESS : SQL_PARAM_ERROR);
        if (!is_ok)
            return false;
        first = row + 1;
        g_string_truncate(text, 0);
    }
    if (sql->is_searched && statement->n_changed_rows == 0 &&
        !statement->connection->settings.types.is_odbc_2)
        statement->handle.outcome = SQL_NO_DATA;
    return true;
}

bool odbc_execute(OdbcStatement *statement) {
    const OdbcSql *sql = statement->sql;
    if (!sql)
        return odbc_post(statement, "HY010", "No statement is prepared");
    if (sql->kind == ODBC_SQL_CHANGE && statement->connection->access_mode == SQL_MODE_READ_ONLY)
        return odbc_post(statement, "25006", "The connection is read-only");
    if (sql->kind != ODBC_SQL_CHANGE && sql->n_parameters && statement->apd->array_size > 1)
        return odbc_post(statement, "HYC00", "A query takes one row of parameters at a time");
    odbc_close_cursor(statement);
    statement->n_changed_rows = -1;
    if (!odbc_check_parameters(statement))
        return false;
    if (statement->late_values->len == 0)
        return send_rows(statement);
    statement->awaits_data = true;
    statement->handle.outcome = SQL_NEED_DATA;
    return true;
}

SQLRETURN SQLExecute(SQLHSTMT handle) {
    return odbc_leave(handle, odbc_execute(odbc_enter(handle)));
}

SQLRETURN SQLParamData(SQLHSTMT handle, SQLPOINTER *token) {
    OdbcStatement *statement = odbc_enter(handle);
    if (!statement->awaits_data)
        return odbc_leave(handle, odbc_post(handle, "HY010", "No parameter awaits data"));
    if (odbc_ask_late_value(statement, token))
        return odbc_leave(handle, true);
    bool is_ok = send_rows(statement);
    odbc_forget_late_values(statement);
    return odbc_leave(handle, is_ok);
}

SQLRETURN SQLRowCount(SQLHSTMT handle, SQLLEN *n_rows) {
    OdbcStatement *statement = odbc_enter(handle);
    return odbc_leave(handle,
                      odbc_give_number((OdbcOut){.buffer = n_rows}, ODBC_LENGTH, statement->n_changed_rows));
}

SQLRETURN SQLNumResultCols(SQLHSTMT handle, SQLSMALLINT *n_columns) {
    OdbcStatement *statement = odbc_enter(handle);
    return odbc_leave(handle, odbc_describe_columns(handle, statement) &&
                                  odbc_give_number((OdbcOut){.buffer = n_columns}, ODBC_SHORT,
                                                   statement->ird.records->len));
}
