/* Making and freeing handles, connecting, and the attributes of environments and connections. */
#include "client/odbc/connection.h"

#include "client/odbc/statement.h"

#define MAX_TIMEOUT_SECONDS 2000000

static void free_statement(void *statement) {
    odbc_statement_free(statement);
}

/* Statements that use it go back to their own. */
static void free_descriptor(void *any) {
    OdbcDescriptor *descriptor = any;
    GHashTableIter statements;
    g_hash_table_iter_init(&statements, descriptor->connection->statements);
    for (OdbcStatement *statement; g_hash_table_iter_next(&statements, (void **)&statement, NULL);) {
        statement->ard = statement->ard == descriptor ? &statement->own_ard : statement->ard;
        statement->apd = statement->apd == descriptor ? &statement->own_apd : statement->apd;
    }
    odbc_descriptor_clear(descriptor);
    g_free(descriptor);
}

static OdbcEnvironment *new_environment(void) {
    OdbcEnvironment *environment = g_new0(OdbcEnvironment, 1);
    g_mutex_init(&environment->lock);
    odbc_handle_init(&environment->handle, SQL_HANDLE_ENV, &environment->lock);
    environment->version = SQL_OV_ODBC3;
    return environment;
}

static OdbcConnection *new_connection(OdbcEnvironment *environment) {
    OdbcConnection *connection = g_new0(OdbcConnection, 1);
    g_mutex_init(&connection->lock);
    g_mutex_init(&connection->cancel_lock);
    odbc_handle_init(&connection->handle, SQL_HANDLE_DBC, &connection->lock);
    connection->environment = environment;
    connection->statements = g_hash_table_new_full(NULL, NULL, free_statement, NULL);
    connection->descriptors = g_hash_table_new_full(NULL, NULL, free_descriptor, NULL);
    connection->autocommit = SQL_AUTOCOMMIT_ON;
    return connection;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE *out) {
    if (type == SQL_HANDLE_ENV) {
        *out = new_environment();
        return SQL_SUCCESS;
    }
    OdbcConnection *connection = odbc_enter(parent);
    if (type == SQL_HANDLE_DBC) {
        *out = new_connection(parent);
    } else if (type == SQL_HANDLE_STMT) {
        g_hash_table_add(connection->statements, *out = odbc_statement_new(connection));
    } else {
        odbc_descriptor_init(*out = g_new(OdbcDescriptor, 1), ODBC_APPLICATION, connection, NULL);
        g_hash_table_add(connection->descriptors, *out);
    }
    return odbc_leave(parent, true);
}

static void disconnect(OdbcConnection *connection) {
    g_hash_table_remove_all(connection->statements);
    g_hash_table_remove_all(connection->descriptors);
    g_clear_pointer(&connection->client, skep_client_free);
    odbc_settings_clear(&connection->settings);
    connection->has_changes = false;
}

void odbc_free_child(OdbcConnection *connection, OdbcHandle *child) {
    g_mutex_lock(&connection->lock);
    g_hash_table_remove(child->type == SQL_HANDLE_STMT ? connection->statements : connection->descriptors,
                        child);
    g_mutex_unlock(&connection->lock);
}

SQLRETURN SQLFreeHandle(SQLSMALLINT type, SQLHANDLE any) {
    OdbcHandle *handle = any;
    if (type == SQL_HANDLE_DESC && ((OdbcDescriptor *)any)->statement)
        return odbc_leave(
            any, odbc_post(odbc_enter(any), "HY017", "A statement's own descriptor cannot be freed"));
    if (type == SQL_HANDLE_STMT || type == SQL_HANDLE_DESC) {
        odbc_free_child(type == SQL_HANDLE_STMT ? ((OdbcStatement *)any)->connection
                                                : ((OdbcDescriptor *)any)->connection,
                        handle);
        return SQL_SUCCESS;
    }
    if (type == SQL_HANDLE_DBC) {
        OdbcConnection *connection = any;
        disconnect(connection);
        g_hash_table_unref(connection->statements);
        g_hash_table_unref(connection->descriptors);
        g_mutex_clear(&connection->cancel_lock);
    }
    g_mutex_clear(handle->lock);
    odbc_handle_clear(handle);
    g_free(handle);
    return SQL_SUCCESS;
}

SQLRETURN SQLSetEnvAttr(SQLHENV handle, SQLINTEGER attribute, SQLPOINTER value,
                        SQLINTEGER length G_GNUC_UNUSED) {
    OdbcEnvironment *environment = odbc_enter(handle);
    if (attribute == SQL_ATTR_ODBC_VERSION)
        environment->version = (SQLINTEGER)(SQLLEN)value;
    else if (attribute != SQL_ATTR_OUTPUT_NTS || !value)
        odbc_post(handle, "HYC00", "Environment attribute %d cannot be set so", (int)attribute);
    return odbc_leave(handle, odbc_is_sound(handle));
}

SQLRETURN SQLGetEnvAttr(SQLHENV handle, SQLINTEGER attribute, SQLPOINTER value,
                        SQLINTEGER capacity G_GNUC_UNUSED, SQLINTEGER *length) {
    OdbcEnvironment *environment = odbc_enter(handle);
    if (attribute != SQL_ATTR_ODBC_VERSION && attribute != SQL_ATTR_OUTPUT_NTS)
        return odbc_leave(handle,
                          odbc_post(handle, "HY092", "There is no environment attribute %d", (int)attribute));
    SQLINTEGER number = attribute == SQL_ATTR_ODBC_VERSION ? environment->version : SQL_TRUE;
    return odbc_leave(handle,
                      odbc_give_number((OdbcOut){.buffer = value, .length = length}, ODBC_INTEGER, number));
}

/* Pools drop a connection whose state is of class 08, and Hive gives 08S01 to any query that fails. */
bool odbc_connection_fail(void *handle, const OdbcConnection *connection, const GError *error) {
    const char *state = skep_failure_sqlstate(error);
    bool is_alive = connection->client && !skep_client_is_broken(connection->client);
    return odbc_post_failure(handle, error, is_alive && g_str_has_prefix(state, "08") ? "HY000" : state);
}

bool odbc_connect(OdbcConnection *connection, const char *connection_string) {
    OdbcSettings *settings = &connection->settings;
    odbc_settings_clear(settings);
    settings->types.is_odbc_2 = connection->environment->version == SQL_OV_ODBC2;
    settings->target.connect_seconds = (int)connection->login_seconds;
    settings->target.reply_seconds = (int)connection->reply_seconds;
    if (!odbc_settings_read(connection, connection_string, settings))
        return false;
    g_autoptr(GError) error = NULL;
    connection->client = skep_client_open(&settings->target, &error);
    return connection->client || odbc_connection_fail(connection, connection, error);
}

bool odbc_connect_to_source(OdbcConnection *connection, const char *source, const char *user,
                            const char *password) {
    g_autoptr(GString) connection_string = g_string_new(NULL);
    odbc_append_attribute(connection_string, "DSN", source && *source ? source : "Default");
    odbc_append_attribute(connection_string, "UID", user);
    odbc_append_attribute(connection_string, "PWD", password);
    return odbc_connect(connection, connection_string->str);
}

SQLRETURN SQLDisconnect(SQLHDBC handle) {
    disconnect(odbc_enter(handle));
    return odbc_leave(handle, true);
}

const char *odbc_current_database(void *handle, OdbcConnection *connection) {
    g_autoptr(GError) error = NULL;
    g_autoptr(SkepJob) job = skep_job_execute(connection->client, "SELECT current_database()", 0, &error);
    const SkepFetch *fetch = job ? skep_job_fetch(job, &error) : NULL;
    if (!fetch) {
        odbc_connection_fail(handle, connection, error);
        return NULL;
    }
    char scratch[SKEP_SERIES_TEXT_BYTES];
    SkepText name =
        fetch->n_rows && fetch->n_columns ? skep_series_text(fetch->columns, 0, scratch) : (SkepText){"", 0};
    return odbc_take_text(handle, ODBC_NARROW, name.bytes, (SQLLEN)name.length);
}

/* Every statement commits by itself. Manual mode is allowed, since many applications insist on it, and a
 * rollback fails exactly when it would have had something to undo. */
SQLRETURN SQLEndTran(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT completion) {
    OdbcConnection *connection = odbc_enter(handle);
    if (type != SQL_HANDLE_DBC) /* the driver manager visits each connection */
        return odbc_leave(handle, true);
    if (completion == SQL_ROLLBACK && connection->has_changes)
        odbc_post(handle, "HYC00", "Nothing was rolled back: each statement was committed as it ran");
    connection->has_changes = false;
    return odbc_leave(handle, odbc_is_sound(handle));
}

static SQLUINTEGER *find_attribute(OdbcConnection *connection, SQLINTEGER attribute) {
    switch (attribute) {
    case SQL_ATTR_AUTOCOMMIT:
        return &connection->autocommit;
    case SQL_ATTR_ACCESS_MODE:
        return &connection->access_mode;
    case SQL_ATTR_LOGIN_TIMEOUT:
        return &connection->login_seconds;
    case SQL_ATTR_CONNECTION_TIMEOUT:
        return &connection->reply_seconds;
    case SQL_ATTR_METADATA_ID:
        return &connection->metadata_id;
    default:
        return NULL;
    }
}

bool odbc_get_connection_attribute(OdbcConnection *connection, SQLINTEGER attribute, OdbcOut out) {
    const SQLUINTEGER *stored = find_attribute(connection, attribute);
    if (stored)
        return odbc_give_number(out, ODBC_INTEGER, *stored);
    switch (attribute) {
    case SQL_ATTR_CONNECTION_DEAD:
        return odbc_give_number(out, ODBC_INTEGER,
                                !connection->client || skep_client_is_broken(connection->client));
    case SQL_ATTR_CURRENT_CATALOG:
        return odbc_give_text(connection, out, "");
    case SQL_ATTR_TXN_ISOLATION:
        return odbc_give_number(out, ODBC_INTEGER, SQL_TXN_READ_COMMITTED);
    case SQL_ATTR_AUTO_IPD:
    case SQL_ATTR_PACKET_SIZE:
        return odbc_give_number(out, ODBC_INTEGER, 0);
    case SQL_ATTR_ASYNC_ENABLE:
        return odbc_give_number(out, ODBC_LENGTH, SQL_ASYNC_ENABLE_OFF);
    default:
        return odbc_post(connection, "HY092", "There is no connection attribute %d", (int)attribute);
    }
}

bool odbc_set_connection_attribute(OdbcConnection *connection, SQLINTEGER attribute, void *value) {
    SQLUINTEGER number = (SQLUINTEGER)(SQLULEN)value, *stored = find_attribute(connection, attribute);
    if (attribute == SQL_ATTR_AUTOCOMMIT && number != SQL_AUTOCOMMIT_OFF)
        connection->has_changes = false;
    if (attribute == SQL_ATTR_CONNECTION_TIMEOUT && connection->client && number != connection->reply_seconds)
        return odbc_post(connection, "01S02", "The connection timeout is fixed once connected");
    if (stored)
        *stored = MIN(number, MAX_TIMEOUT_SECONDS);
    switch (attribute) {
    case SQL_ATTR_AUTOCOMMIT:
        return number != SQL_AUTOCOMMIT_OFF ||
               odbc_post(connection, "01000",
                         "Each statement still commits as it runs, and cannot be rolled back");
    case SQL_ATTR_TXN_ISOLATION:
        return number == SQL_TXN_READ_COMMITTED ||
               odbc_post(connection, "01S02", "The isolation is READ COMMITTED");
    case SQL_ATTR_CURRENT_CATALOG:
        return odbc_post(connection, "01S02", "There are no catalogs; Hive's databases are schemas");
    case SQL_ATTR_PACKET_SIZE:
        return odbc_post(connection, "01S02", "The packet size is not fixed");
    case SQL_ATTR_QUIET_MODE:
        return true;
    case SQL_ATTR_ASYNC_ENABLE:
        return !number || odbc_post(connection, "HYC00", "Calls cannot be asynchronous");
    default:
        /* Refusing SQL_ATTR_ANSI_APP tells the driver manager that both kinds of application are served
         * alike. */
        return stored ||
               odbc_post(connection, "HY092", "There is no connection attribute %d", (int)attribute);
    }
}
