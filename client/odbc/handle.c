/* The frame around every call, and posting diagnostics. */
#include "client/odbc/handle.h"

#include "client/failure.h"

/* A rowset may hold a million truncated values; its status array still tells of each row. */
#define MAX_WARNINGS 1000

static const struct {
    const char *state, *message;
} standard_messages[] = {
    {"01004", "String data, right truncated"},
    {"01S07", "Fractional truncation"},
    {"07002", "The parameter is not bound"},
    {"07006", "The value cannot be converted to that type"},
    {"07S01", "Parameters have no defaults"},
    {"22001", "The value has digits that its SQL type would lose"},
    {"22002", "The value is NULL, and there is no indicator variable"},
    {"22003", "Numeric value out of range"},
    {"22007", "Invalid datetime format"},
    {"22008", "Datetime field overflow"},
    {"22015", "Interval field overflow"},
    {"22018", "Invalid character value for cast specification"},
    {"22021", "The text is not valid UTF-8 or UTF-16"},
    {"22025", "Hive's LIKE cannot match a backslash that comes before a wildcard"},
    {"HY003", "Invalid application buffer type"},
    {"HY004", "Invalid SQL data type"},
    {"HY009", "Invalid use of null pointer"},
    {"HY090", "Invalid string or buffer length"},
};

static void clear_diagnostic(void *diagnostic) {
    g_free(((OdbcDiagnostic *)diagnostic)->message);
}

void odbc_handle_init(OdbcHandle *handle, SQLSMALLINT type, GMutex *lock) {
    handle->type = type;
    handle->lock = lock;
    handle->diagnostics = g_array_new(false, false, sizeof(OdbcDiagnostic));
    g_array_set_clear_func(handle->diagnostics, clear_diagnostic);
    handle->temporaries = g_ptr_array_new_with_free_func(g_free);
}

void odbc_handle_clear(OdbcHandle *handle) {
    g_array_unref(handle->diagnostics);
    g_ptr_array_unref(handle->temporaries);
}

void *odbc_enter(SQLHANDLE any) {
    OdbcHandle *handle = any;
    atomic_store_explicit(&handle->is_cancelled, false, memory_order_relaxed);
    atomic_store_explicit(&handle->is_busy, true, memory_order_release);
    g_mutex_lock(handle->lock);
    if (handle->diagnostics->len)
        g_array_set_size(handle->diagnostics, 0);
    handle->outcome = SQL_SUCCESS;
    handle->has_error = false;
    return handle;
}

SQLRETURN odbc_leave(SQLHANDLE any, bool is_ok) {
    OdbcHandle *handle = any;
    if (!is_ok)
        handle->outcome = SQL_ERROR;
    else if (handle->outcome == SQL_SUCCESS && handle->diagnostics->len)
        handle->outcome = SQL_SUCCESS_WITH_INFO;
    if (handle->temporaries->len)
        g_ptr_array_set_size(handle->temporaries, 0);
    SQLRETURN outcome = handle->outcome;
    atomic_store_explicit(&handle->is_busy, false, memory_order_release);
    g_mutex_unlock(handle->lock);
    return outcome;
}

/* The first error goes before any warning, since many applications read one record. */
static bool post(OdbcHandle *handle, const char *state, const char *message, OdbcDiagnostic diagnostic) {
    bool is_warning = odbc_is_warning(state), is_first_error = !is_warning && !handle->has_error;
    if (is_first_error || handle->diagnostics->len < MAX_WARNINGS) {
        g_strlcpy(diagnostic.state, state, sizeof diagnostic.state);
        diagnostic.message = g_strconcat("[skep][ODBC] ", message, NULL);
        g_array_insert_val(handle->diagnostics, is_first_error ? 0 : handle->diagnostics->len, diagnostic);
    }
    handle->has_error |= !is_warning;
    return is_warning;
}

static const OdbcDiagnostic nowhere = {.row = SQL_NO_ROW_NUMBER, .column = SQL_NO_COLUMN_NUMBER};

bool odbc_post(void *handle, const char *state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return post(handle, state, message, nowhere);
}

bool odbc_post_at(void *handle, const char *state, SQLLEN row, SQLINTEGER column) {
    const char *cause = "General error";
    for (size_t i = 0; i < G_N_ELEMENTS(standard_messages); i++)
        if (g_str_equal(standard_messages[i].state, state))
            cause = standard_messages[i].message;
    g_autofree char *message = g_strdup_printf("%s (value %d of row %ld)", cause, (int)column, (long)row);
    return post(handle, state, message, (OdbcDiagnostic){.row = row, .column = column});
}

bool odbc_post_failure(void *handle, const GError *error, const char *state) {
    OdbcDiagnostic diagnostic = nowhere;
    diagnostic.number = skep_failure_number(error);
    post(handle, odbc_is_warning(state) ? "HY000" : state, error->message, diagnostic);
    return false;
}
