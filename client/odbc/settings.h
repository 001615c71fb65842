/* Connection strings and data sources. */
#pragma once

#include "client/odbc/types.h"
#include "client/target.h"

typedef struct {
    SkepTarget target;
    OdbcTypeOptions types;
    char *data_source;
    bool skips_escapes;
} OdbcSettings;

/* Reads the connection string, and then the data source that it names for whatever it leaves out. */
bool odbc_settings_read(void *handle, const char *connection_string, OdbcSettings *settings);
void odbc_settings_clear(OdbcSettings *settings);
/* Adds KEY={value}; unless the value is NULL or empty. */
void odbc_append_attribute(GString *connection_string, const char *key, const char *value);
