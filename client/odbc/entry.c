/* The entry points that take or give text, each once narrow and once wide. The others are beside their work.
 */
#include "client/odbc/catalog.h"

/* Reading diagnostics takes the lock, but must not drop them as odbc_enter() does. */
static SQLRETURN give_diagnostic(OdbcHandle *handle, SQLSMALLINT number, OdbcOut state, SQLINTEGER *native,
                                 OdbcOut message) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(handle->lock);
    if (number < 1 || (guint)number > handle->diagnostics->len)
        return number < 1 ? SQL_ERROR : SQL_NO_DATA;
    const OdbcDiagnostic *diagnostic = &g_array_index(handle->diagnostics, OdbcDiagnostic, number - 1);
    odbc_copy_text(state, diagnostic->state);
    odbc_give_number((OdbcOut){.buffer = native}, ODBC_INTEGER, diagnostic->number);
    return odbc_copy_text(message, diagnostic->message) ? SQL_SUCCESS : SQL_SUCCESS_WITH_INFO;
}

static bool find_header_field(const OdbcHandle *handle, SQLSMALLINT id, OdbcField *field) {
    const OdbcStatement *statement = handle->type == SQL_HANDLE_STMT ? (const OdbcStatement *)handle : NULL;
    if (id == SQL_DIAG_NUMBER)
        *field = (OdbcField){ODBC_INTEGER, .number = handle->diagnostics->len};
    else if (id == SQL_DIAG_RETURNCODE)
        *field = (OdbcField){ODBC_SHORT, .number = handle->outcome};
    else if (statement && (id == SQL_DIAG_ROW_COUNT || id == SQL_DIAG_CURSOR_ROW_COUNT))
        *field =
            (OdbcField){ODBC_LENGTH, .number = id == SQL_DIAG_ROW_COUNT ? statement->n_changed_rows : -1};
    else if (statement && id == SQL_DIAG_DYNAMIC_FUNCTION)
        *field = (OdbcField){ODBC_STRING, .text = statement->cursor.is_open ? "SELECT CURSOR" : ""};
    else if (statement && id == SQL_DIAG_DYNAMIC_FUNCTION_CODE)
        *field = (OdbcField){ODBC_INTEGER, .number = statement->cursor.is_open ? SQL_DIAG_SELECT_CURSOR
                                                                               : SQL_DIAG_UNKNOWN_STATEMENT};
    else
        return false;
    return true;
}

static bool find_record_field(const OdbcDiagnostic *diagnostic, SQLSMALLINT id, OdbcField *field) {
    const char *state = diagnostic->state;
    bool is_class_odbc = g_str_has_prefix(state, "IM");
    bool is_subclass_odbc = is_class_odbc || state[2] == 'S' || state[2] == 'T';
    *field = (OdbcField){ODBC_STRING, .text = ""};
    if (id == SQL_DIAG_SQLSTATE || id == SQL_DIAG_MESSAGE_TEXT)
        field->text = id == SQL_DIAG_SQLSTATE ? state : diagnostic->message;
    else if (id == SQL_DIAG_CLASS_ORIGIN || id == SQL_DIAG_SUBCLASS_ORIGIN)
        field->text =
            (id == SQL_DIAG_CLASS_ORIGIN ? is_class_odbc : is_subclass_odbc) ? "ODBC 3.0" : "ISO 9075";
    else if (id == SQL_DIAG_NATIVE || id == SQL_DIAG_COLUMN_NUMBER)
        *field = (OdbcField){ODBC_INTEGER,
                             .number = id == SQL_DIAG_NATIVE ? diagnostic->number : diagnostic->column};
    else if (id == SQL_DIAG_ROW_NUMBER)
        *field = (OdbcField){ODBC_LENGTH, .number = diagnostic->row};
    else
        return id == SQL_DIAG_CONNECTION_NAME || id == SQL_DIAG_SERVER_NAME;
    return true;
}

static SQLRETURN give_diagnostic_field(OdbcHandle *handle, SQLSMALLINT number, SQLSMALLINT id, OdbcOut out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(handle->lock);
    OdbcField field;
    if (!find_header_field(handle, id, &field)) {
        if (number >= 1 && (guint)number > handle->diagnostics->len)
            return SQL_NO_DATA;
        if (number < 1 ||
            !find_record_field(&g_array_index(handle->diagnostics, OdbcDiagnostic, number - 1), id, &field))
            return SQL_ERROR;
    }
    bool has_fitted = field.width == ODBC_STRING ? odbc_copy_text(out, field.text)
                                                 : odbc_give_number(out, field.width, field.number);
    return has_fitted ? SQL_SUCCESS : SQL_SUCCESS_WITH_INFO;
}

static bool give_native_sql(OdbcConnection *connection, const char *text, OdbcOut out) {
    g_autoptr(OdbcSql) sql = odbc_sql_new(connection, text ? text : "", !connection->settings.skips_escapes);
    return sql && odbc_give_text(connection, out, sql->text->str);
}

static bool give_column_attribute(OdbcStatement *statement, SQLUSMALLINT column, SQLUSMALLINT id,
                                  OdbcOut text, SQLLEN *number) {
    OdbcField field;
    if (!odbc_descriptor_read(statement, &statement->ird, column, (SQLSMALLINT)id, &field))
        return false;
    return field.width == ODBC_STRING
               ? odbc_give_text(statement, text, field.text)
               : odbc_give_number((OdbcOut){.buffer = number}, ODBC_LENGTH, field.number);
}

static bool set_cursor_name(OdbcStatement *statement, const char *name) {
    if (!name || !*name)
        return odbc_post(statement, "34000", "A cursor's name cannot be empty");
    g_free(statement->cursor_name);
    statement->cursor_name = g_strdup(name);
    return true;
}

#define CHARACTER SQLCHAR
#define ENTRY(name) name
#define IN_CHARACTERS ODBC_NARROW
#define IN_BYTES ODBC_NARROW
#include "client/odbc/entry.inc"

#define CHARACTER SQLWCHAR
#define ENTRY(name) name##W
#define IN_CHARACTERS ODBC_WIDE_CHARACTERS
#define IN_BYTES ODBC_WIDE_BYTES
#include "client/odbc/entry.inc"
