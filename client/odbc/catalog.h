/* The catalog functions. Hive's databases are schemas, and there are no catalogs, so a catalog's name is
 * passed over. A name that is NULL or empty matches all. */
#pragma once

#include "client/odbc/statement.h"

typedef struct {
    const char *catalog, *schema, *table;
} OdbcName;

bool odbc_list_tables(OdbcStatement *statement, OdbcName name, const char *types);
bool odbc_list_columns(OdbcStatement *statement, OdbcName name, const char *column);
bool odbc_list_primary_keys(OdbcStatement *statement, OdbcName name);
bool odbc_list_foreign_keys(OdbcStatement *statement, OdbcName parent, OdbcName child);

/* There are no procedures, and no column is known to be unique, since keys are not enforced. */
typedef enum { ODBC_STATISTICS, ODBC_SPECIAL_COLUMNS, ODBC_PROCEDURES, ODBC_PROCEDURE_COLUMNS } OdbcEmptyList;
bool odbc_list_nothing(OdbcStatement *statement, OdbcEmptyList list);
