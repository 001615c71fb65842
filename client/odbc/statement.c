/* A statement's life, its attributes, and cancelling it. */
#include "client/odbc/statement.h"

#include "client/calls.h"

static void clear_late_value(void *any) {
    OdbcLateValue *value = any;
    if (value->bytes)
        g_string_free(value->bytes, true);
}

OdbcStatement *odbc_statement_new(OdbcConnection *connection) {
    OdbcStatement *statement = g_new0(OdbcStatement, 1);
    odbc_handle_init(&statement->handle, SQL_HANDLE_STMT, &connection->lock);
    statement->connection = connection;
    odbc_descriptor_init(statement->ard = &statement->own_ard, ODBC_APPLICATION, connection, statement);
    odbc_descriptor_init(statement->apd = &statement->own_apd, ODBC_APPLICATION, connection, statement);
    odbc_descriptor_init(&statement->ird, ODBC_COLUMNS, connection, statement);
    odbc_descriptor_init(&statement->ipd, ODBC_PARAMETERS, connection, statement);
    odbc_descriptor_init(&statement->targets, ODBC_PARAMETERS, connection, statement);
    statement->no_scan = connection->settings.skips_escapes;
    statement->metadata_id = connection->metadata_id;
    statement->retrieve_data = SQL_RD_ON;
    statement->old_rowset_size = 1;
    statement->cursor_name = g_strdup_printf("SQL_CUR%08X", g_direct_hash(statement));
    statement->late_values = g_array_new(false, false, sizeof(OdbcLateValue));
    g_array_set_clear_func(statement->late_values, clear_late_value);
    statement->pieces.converted = g_byte_array_new();
    return statement;
}

void odbc_statement_free(OdbcStatement *statement) {
    odbc_forget_statement(statement);
    OdbcDescriptor *own[] = {&statement->own_ard, &statement->own_apd, &statement->ird, &statement->ipd,
                             &statement->targets};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        odbc_descriptor_clear(own[i]);
    g_free(statement->cursor_name);
    g_array_unref(statement->late_values);
    g_byte_array_unref(statement->pieces.converted);
    odbc_handle_clear(&statement->handle);
    g_free(statement);
}

SQLRETURN SQLFreeStmt(SQLHSTMT handle, SQLUSMALLINT option) {
    if (option == SQL_DROP) {
        odbc_free_child(((OdbcStatement *)handle)->connection, handle);
        return SQL_SUCCESS;
    }
    OdbcStatement *statement = odbc_enter(handle);
    if (option == SQL_CLOSE) {
        odbc_close_cursor(statement);
    } else if (option == SQL_UNBIND) {
        odbc_descriptor_resize(statement->ard, 0);
    } else {
        odbc_descriptor_resize(statement->apd, 0);
        odbc_descriptor_resize(&statement->ipd, 0);
    }
    return odbc_leave(handle, true);
}

bool odbc_begin_call(OdbcStatement *statement) {
    OdbcConnection *connection = statement->connection;
    g_mutex_lock(&connection->cancel_lock);
    bool is_cancelled = statement->handle.is_cancelled;
    connection->caller = is_cancelled ? NULL : statement;
    g_mutex_unlock(&connection->cancel_lock);
    return !is_cancelled || odbc_post(statement, SKEP_STATE_CANCELLED, "The statement was cancelled");
}

bool odbc_end_call(void *handle, OdbcStatement *statement, const GError *error) {
    OdbcConnection *connection = statement->connection;
    g_mutex_lock(&connection->cancel_lock);
    connection->caller = NULL;
    skep_client_take_interrupt(
        connection->client); /* one that came too late must not hit another statement */
    g_mutex_unlock(&connection->cancel_lock);
    return !error || odbc_connection_fail(handle, connection, error);
}

SQLRETURN SQLCancel(SQLHSTMT handle) {
    OdbcStatement *statement = handle;
    OdbcConnection *connection = statement->connection;
    g_mutex_lock(&connection->cancel_lock);
    bool is_busy = statement->handle.is_busy || connection->caller == statement;
    statement->handle.is_cancelled = is_busy;
    if (connection->caller == statement)
        skep_client_interrupt(connection->client);
    g_mutex_unlock(&connection->cancel_lock);
    if (is_busy || !statement->awaits_data)
        return SQL_SUCCESS;
    odbc_forget_late_values(odbc_enter(handle));
    return odbc_leave(handle, true);
}

/* Attributes */

/* Those that are a field of a descriptor's header. */
static OdbcDescriptor *find_header_field(OdbcStatement *statement, SQLINTEGER attribute, SQLSMALLINT *id) {
    const struct {
        SQLINTEGER attribute;
        SQLSMALLINT id;
        OdbcDescriptor *descriptor;
    } places[] = {
        {SQL_ATTR_ROW_ARRAY_SIZE, SQL_DESC_ARRAY_SIZE, statement->ard},
        {SQL_ATTR_ROW_BIND_TYPE, SQL_DESC_BIND_TYPE, statement->ard},
        {SQL_ATTR_ROW_BIND_OFFSET_PTR, SQL_DESC_BIND_OFFSET_PTR, statement->ard},
        {SQL_ATTR_ROW_OPERATION_PTR, SQL_DESC_ARRAY_STATUS_PTR, statement->ard},
        {SQL_ATTR_ROW_STATUS_PTR, SQL_DESC_ARRAY_STATUS_PTR, &statement->ird},
        {SQL_ATTR_ROWS_FETCHED_PTR, SQL_DESC_ROWS_PROCESSED_PTR, &statement->ird},
        {SQL_ATTR_PARAMSET_SIZE, SQL_DESC_ARRAY_SIZE, statement->apd},
        {SQL_ATTR_PARAM_BIND_TYPE, SQL_DESC_BIND_TYPE, statement->apd},
        {SQL_ATTR_PARAM_BIND_OFFSET_PTR, SQL_DESC_BIND_OFFSET_PTR, statement->apd},
        {SQL_ATTR_PARAM_OPERATION_PTR, SQL_DESC_ARRAY_STATUS_PTR, statement->apd},
        {SQL_ATTR_PARAM_STATUS_PTR, SQL_DESC_ARRAY_STATUS_PTR, &statement->ipd},
        {SQL_ATTR_PARAMS_PROCESSED_PTR, SQL_DESC_ROWS_PROCESSED_PTR, &statement->ipd},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        if (places[i].attribute == attribute) {
            *id = places[i].id;
            return places[i].descriptor;
        }
    return NULL;
}

static SQLULEN *find_stored(OdbcStatement *statement, SQLINTEGER attribute) {
    switch (attribute) {
    case SQL_ATTR_QUERY_TIMEOUT:
        return &statement->timeout_seconds;
    case SQL_ATTR_MAX_ROWS:
        return &statement->max_rows;
    case SQL_ATTR_NOSCAN:
        return &statement->no_scan;
    case SQL_ATTR_METADATA_ID:
        return &statement->metadata_id;
    case SQL_ATTR_RETRIEVE_DATA:
        return &statement->retrieve_data;
    case SQL_ROWSET_SIZE:
        return &statement->old_rowset_size;
    default:
        return NULL;
    }
}

typedef struct {
    SQLINTEGER attribute;
    SQLULEN value;
    const char *state, *reason; /* for asking for another */
} Fixed;

static const Fixed fixed_attributes[] = {
    {SQL_ATTR_CURSOR_TYPE, SQL_CURSOR_FORWARD_ONLY, "01S02", "Cursors are forward-only"},
    {SQL_ATTR_CURSOR_SCROLLABLE, SQL_NONSCROLLABLE, "HYC00", "Cursors are forward-only"},
    {SQL_ATTR_KEYSET_SIZE, 0, "01S02", "Cursors have no keysets"},
    {SQL_ATTR_CONCURRENCY, SQL_CONCUR_READ_ONLY, "01S02", "Cursors are read-only"},
    {SQL_ATTR_SIMULATE_CURSOR, SQL_SC_NON_UNIQUE, "01S02", "Cursors are read-only"},
    {SQL_ATTR_CURSOR_SENSITIVITY, SQL_INSENSITIVE, "01S02", "Cursors are insensitive"},
    {SQL_ATTR_MAX_LENGTH, 0, "01S02", "Values are not cut to a length"},
    {SQL_ATTR_USE_BOOKMARKS, SQL_UB_OFF, "HYC00", "There are no bookmarks"},
    {SQL_ATTR_FETCH_BOOKMARK_PTR, 0, "HYC00", "There are no bookmarks"},
    {SQL_ATTR_ASYNC_ENABLE, SQL_ASYNC_ENABLE_OFF, "HYC00", "Calls cannot be asynchronous"},
    {SQL_ATTR_ENABLE_AUTO_IPD, SQL_FALSE, "HYC00", "Parameters are described only by SQLDescribeParam"},
};

static const Fixed *find_fixed(OdbcStatement *statement, SQLINTEGER attribute) {
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_attributes); i++)
        if (fixed_attributes[i].attribute == attribute)
            return &fixed_attributes[i];
    odbc_post(statement, "HY092", "There is no such statement attribute as %d", (int)attribute);
    return NULL;
}

bool odbc_get_statement_attribute(OdbcStatement *statement, SQLINTEGER attribute, OdbcOut out) {
    SQLSMALLINT id;
    OdbcField field;
    OdbcDescriptor *descriptor = find_header_field(statement, attribute, &id);
    if (descriptor)
        return odbc_descriptor_read(statement, descriptor, 0, id, &field) &&
               odbc_give_number(out, ODBC_LENGTH, field.number);
    if (attribute >= SQL_ATTR_APP_ROW_DESC && attribute <= SQL_ATTR_IMP_PARAM_DESC) {
        OdbcDescriptor *all[] = {statement->ard, statement->apd, &statement->ird, &statement->ipd};
        return odbc_give_number(out, ODBC_POINTER, (SQLLEN)all[attribute - SQL_ATTR_APP_ROW_DESC]);
    }
    const OdbcCursor *cursor = &statement->cursor;
    if (attribute == SQL_ATTR_ROW_NUMBER)
        return odbc_give_number(out, ODBC_LENGTH,
                                cursor->n_in_rowset ? (SQLLEN)(cursor->n_delivered - cursor->n_in_rowset + 1)
                                                    : 0);
    const SQLULEN *stored = find_stored(statement, attribute);
    if (stored)
        return odbc_give_number(out, ODBC_LENGTH, (SQLLEN)*stored);
    const Fixed *fixed = find_fixed(statement, attribute);
    return fixed && odbc_give_number(out, ODBC_LENGTH, (SQLLEN)fixed->value);
}

static bool choose_descriptor(OdbcStatement *statement, OdbcDescriptor *chosen, OdbcDescriptor *own,
                              OdbcDescriptor **current) {
    if (chosen && chosen != own && (chosen->statement || chosen->connection != statement->connection))
        return odbc_post(statement, "HY017", "That descriptor belongs to another statement or connection");
    *current = chosen ? chosen : own;
    return true;
}

bool odbc_set_statement_attribute(OdbcStatement *statement, SQLINTEGER attribute, void *value) {
    SQLSMALLINT id;
    OdbcDescriptor *descriptor = find_header_field(statement, attribute, &id);
    if (descriptor)
        return odbc_descriptor_write(statement, descriptor, 0, id, value);
    if (attribute == SQL_ATTR_APP_ROW_DESC)
        return choose_descriptor(statement, value, &statement->own_ard, &statement->ard);
    if (attribute == SQL_ATTR_APP_PARAM_DESC)
        return choose_descriptor(statement, value, &statement->own_apd, &statement->apd);
    SQLULEN *stored = find_stored(statement, attribute);
    if (stored) {
        *stored = attribute == SQL_ATTR_QUERY_TIMEOUT ? MIN((SQLULEN)value, INT32_MAX) : (SQLULEN)value;
        return true;
    }
    const Fixed *fixed = find_fixed(statement, attribute);
    return fixed &&
           ((SQLULEN)value == fixed->value || odbc_post(statement, fixed->state, "%s", fixed->reason));
}
