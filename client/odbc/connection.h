/* Environments and connections. */
#pragma once

#include "client/job.h"
#include "client/odbc/settings.h"

typedef struct {
    OdbcHandle handle;
    GMutex lock;
    SQLINTEGER version;
} OdbcEnvironment;

struct OdbcConnection {
    OdbcHandle handle;
    GMutex lock;
    OdbcEnvironment *environment;
    OdbcSettings settings;
    SkepClient *client;     /* NULL until it is connected */
    GHashTable *statements; /* sets of the handles that it owns */
    GHashTable *descriptors;

    GMutex cancel_lock;    /* guards `caller`, and is never held for long */
    OdbcStatement *caller; /* whose call the client is making */

    SQLUINTEGER autocommit, access_mode, login_seconds, reply_seconds, metadata_id;
    bool has_changes; /* that a rollback would have to undo */
};

bool odbc_connect(OdbcConnection *connection, const char *connection_string);
bool odbc_connect_to_source(OdbcConnection *connection, const char *source, const char *user,
                            const char *password);
/* Frees a statement or a descriptor, whose lock is not held. */
void odbc_free_child(OdbcConnection *connection, OdbcHandle *child);
/* Posts an error of the client's with the state that ODBC has for it. */
bool odbc_connection_fail(void *handle, const OdbcConnection *connection, const GError *error);
/* Lasts until the call on `handle` ends. NULL after an error. */
const char *odbc_current_database(void *handle, OdbcConnection *connection);

bool odbc_get_connection_attribute(OdbcConnection *connection, SQLINTEGER attribute, OdbcOut out);
bool odbc_set_connection_attribute(OdbcConnection *connection, SQLINTEGER attribute, void *value);
bool odbc_get_info(OdbcConnection *connection, SQLUSMALLINT id, OdbcOut out);
