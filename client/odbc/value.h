/* One value on its way: from the server to an application's buffer, or from such a buffer to a literal.
 *
 * A conversion returns NULL if it is exact, and otherwise a SQLSTATE, which may be a warning. */
#pragma once

#include "client/odbc/text.h"
#include "common/value_text.h"

/* From ODBC_DECIMAL on, a value is bytes, and its kind says what they spell. */
typedef enum {
    ODBC_NULL,
    ODBC_WHOLE,
    ODBC_SINGLE,
    ODBC_DOUBLE,
    ODBC_DECIMAL,
    ODBC_DATE,
    ODBC_TIME,
    ODBC_TIMESTAMP,
    ODBC_TEXT,
    ODBC_BINARY,
} OdbcKind;

typedef struct {
    OdbcKind kind;
    union {
        int64_t whole;
        double real;
        const char *bytes; /* borrowed */
    };
    size_t length;
} OdbcValue;

/* How far a value has been delivered. Reset it to zeros but for `converted`, which is only room. */
typedef struct {
    size_t n_given_bytes;
    bool is_converted;
    GByteArray *converted; /* as UTF-16 or hexadecimal, so that each piece does not convert it again */
} OdbcPieces;

/* An application's buffer. */
typedef struct {
    SQLSMALLINT type;             /* not SQL_C_DEFAULT */
    SQLSMALLINT precision, scale; /* of SQL_C_NUMERIC */
    void *data;
    SQLLEN capacity; /* of text and binary */
    SQLLEN length;   /* the bytes that there were to give */
} OdbcBuffer;

/* The value is not NULL. */
const char *odbc_value_store(const OdbcValue *value, OdbcBuffer *buffer, OdbcPieces *pieces);
/* `length` counts bytes, or is SQL_NTS. The value may borrow from `data` and from `scratch`. */
const char *odbc_value_load(SQLSMALLINT c_type, const void *data, SQLLEN length, GString *scratch,
                            OdbcValue *value);
/* Appends it as a HiveQL literal of that SQL type. */
const char *odbc_value_quote(const OdbcValue *value, SQLSMALLINT sql_type, GString *sql);

/* The bytes of a C type; 0 for text and binary, and -1 if there is no such type. */
int odbc_c_type_bytes(SQLSMALLINT c_type);
/* What SQL_C_DEFAULT means for a SQL type; 0 if there is no such type. */
SQLSMALLINT odbc_default_c_type(SQLSMALLINT sql_type);
/* ODBC 2's codes for dates and times as ODBC 3's, and any other as it is. */
SQLSMALLINT odbc_modern_type(SQLSMALLINT type);

static inline bool odbc_is_interval(SQLSMALLINT type) {
    return type >= SQL_INTERVAL_YEAR && type <= SQL_INTERVAL_MINUTE_TO_SECOND;
}

/* Shared by the conversions. */

/* Bytes as they are, and a number as Hive prints it. */
OdbcValue odbc_value_spell(const OdbcValue *value, char scratch[SKEP_VALUE_TEXT_BYTES]);
const char *odbc_value_number(const OdbcValue *value, SkepDecimal *number);
void odbc_spell_hexadecimal(const char *bytes, size_t length, char *out);
/* As Hive writes intervals: "-1-2" and "1 02:03:04.5". */
const char *odbc_interval_store(const OdbcValue *value, SQLSMALLINT c_type, SQL_INTERVAL_STRUCT *interval);
void odbc_interval_spell(SQLSMALLINT c_type, const SQL_INTERVAL_STRUCT *interval, GString *out);
bool odbc_interval_has_months(SQLSMALLINT type);
