/* What every ODBC handle starts with: its lock and its diagnostics. Each entry point is
 *
 *     return odbc_leave(handle, work(odbc_enter(handle), ...));
 *
 * where the work posts diagnostics and returns false on an error. A connection's statements and descriptors
 * share its lock. The driver manager has checked handles and the order of calls. */
#pragma once

#include "common/error.h"

#include <sql.h>
#include <sqlext.h>
#include <stdatomic.h>

typedef struct {
    char state[SQL_SQLSTATE_SIZE + 1];
    SQLINTEGER number;
    char *message;
    SQLLEN row;        /* of the rowset or parameter array, from 1 */
    SQLINTEGER column; /* or parameter */
} OdbcDiagnostic;

typedef struct {
    SQLSMALLINT type;
    GMutex *lock;
    GArray *diagnostics;
    GPtrArray *temporaries; /* freed when the call ends */
    SQLRETURN outcome;      /* of the latest call. Work that ends in SQL_NO_DATA or SQL_NEED_DATA sets it. */
    bool has_error;
    atomic_bool is_busy, is_cancelled; /* SQLCancel uses these without the lock */
} OdbcHandle;

void odbc_handle_init(OdbcHandle *handle, SQLSMALLINT type, GMutex *lock);
void odbc_handle_clear(OdbcHandle *handle);

/* Locks the handle, drops its diagnostics and returns it. */
void *odbc_enter(SQLHANDLE handle);
SQLRETURN odbc_leave(SQLHANDLE handle, bool is_ok);

/* A state of class 01 is a warning. These return whether it is one, so work can end with either. */
bool odbc_post(void *handle, const char *state, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* With the state's standard message, about one value. */
bool odbc_post_at(void *handle, const char *state, SQLLEN row, SQLINTEGER column);
/* An error of the client library. */
bool odbc_post_failure(void *handle, const GError *error, const char *state);

static inline bool odbc_is_warning(const char *state) {
    return state[0] == '0' && state[1] == '1';
}

/* Whether this call has posted no error yet. */
static inline bool odbc_is_sound(const void *handle) {
    return !((const OdbcHandle *)handle)->has_error;
}
