/* Hive's types as ODBC describes them. */
#pragma once

#include "client/fetch.h"
#include "client/odbc/descriptor.h"

/* What the connection string chooses. */
typedef struct {
    int string_length, binary_length; /* reported for types that have no limit; no value is cut to them */
    bool has_wide_types;              /* SQL_WVARCHAR for text */
    bool is_odbc_2;
} OdbcTypeOptions;

/* Fills all that depends on the heading's type. */
void odbc_describe_type(const OdbcTypeOptions *options, const SkepHeading *heading, OdbcRecord *record);
/* By the TYPE_NAME of a catalog result, such as "array<int>". One that is not known is STRING. */
SkepHiveType odbc_find_type(const char *name);
/* The code that this version of ODBC has for a type. */
SQLSMALLINT odbc_type_code(const OdbcTypeOptions *options, SQLSMALLINT sql_type);
