/* The table of types. Whatever ODBC has no type for, or few applications read, is text. */
#include "client/odbc/types.h"

#define ZONED_CHARACTERS 64 /* enough for an interval, or a timestamp and its zone */
#define MAX_UTF8_BYTES 4

typedef struct {
    const char *name;
    SQLSMALLINT sql_type;
    OdbcKind kind;
    int size, display_size; /* 0 if they depend on the column */
    const char *prefix, *suffix;
} Type;

// clang-format off
static const Type types[] = {
    [SKEP_HIVE_BOOLEAN] = {"BOOLEAN", SQL_BIT, ODBC_WHOLE, 1, 1, NULL, NULL},
    [SKEP_HIVE_TINYINT] = {"TINYINT", SQL_TINYINT, ODBC_WHOLE, 3, 4, NULL, NULL},
    [SKEP_HIVE_SMALLINT] = {"SMALLINT", SQL_SMALLINT, ODBC_WHOLE, 5, 6, NULL, NULL},
    [SKEP_HIVE_INT] = {"INT", SQL_INTEGER, ODBC_WHOLE, 10, 11, NULL, NULL},
    [SKEP_HIVE_BIGINT] = {"BIGINT", SQL_BIGINT, ODBC_WHOLE, 19, 20, NULL, NULL},
    [SKEP_HIVE_FLOAT] = {"FLOAT", SQL_REAL, ODBC_SINGLE, 7, 15, NULL, NULL},
    [SKEP_HIVE_DOUBLE] = {"DOUBLE", SQL_DOUBLE, ODBC_DOUBLE, 15, 24, NULL, NULL},
    [SKEP_HIVE_DECIMAL] = {"DECIMAL", SQL_DECIMAL, ODBC_DECIMAL, 0, 0, NULL, NULL},
    [SKEP_HIVE_DATE] = {"DATE", SQL_TYPE_DATE, ODBC_DATE, 10, 10, "DATE '", "'"},
    [SKEP_HIVE_TIMESTAMP] = {"TIMESTAMP", SQL_TYPE_TIMESTAMP, ODBC_TIMESTAMP, 29, 29, "TIMESTAMP '", "'"},
    [SKEP_HIVE_BINARY] = {"BINARY", SQL_VARBINARY, ODBC_BINARY, 0, 0, "unhex('", "')"},
    [SKEP_HIVE_STRING] = {"STRING", SQL_VARCHAR, ODBC_TEXT, 0, 0, "'", "'"},
    [SKEP_HIVE_VARCHAR] = {"VARCHAR", SQL_VARCHAR, ODBC_TEXT, 0, 0, "'", "'"},
    [SKEP_HIVE_CHAR] = {"CHAR", SQL_CHAR, ODBC_TEXT, 0, 0, "'", "'"},
    [SKEP_HIVE_ARRAY] = {"ARRAY", SQL_VARCHAR, ODBC_TEXT, 0, 0, NULL, NULL},
    [SKEP_HIVE_MAP] = {"MAP", SQL_VARCHAR, ODBC_TEXT, 0, 0, NULL, NULL},
    [SKEP_HIVE_STRUCT] = {"STRUCT", SQL_VARCHAR, ODBC_TEXT, 0, 0, NULL, NULL},
    [SKEP_HIVE_UNION] = {"UNIONTYPE", SQL_VARCHAR, ODBC_TEXT, 0, 0, NULL, NULL},
    [SKEP_HIVE_VOID] = {"VOID", SQL_VARCHAR, ODBC_TEXT, 0, 0, NULL, NULL},
    [SKEP_HIVE_INTERVAL_YEAR_MONTH] =
        {"INTERVAL_YEAR_MONTH", SQL_VARCHAR, ODBC_TEXT, ZONED_CHARACTERS, 0, "INTERVAL '", "' YEAR TO MONTH"},
    [SKEP_HIVE_INTERVAL_DAY_TIME] =
        {"INTERVAL_DAY_TIME", SQL_VARCHAR, ODBC_TEXT, ZONED_CHARACTERS, 0, "INTERVAL '", "' DAY TO SECOND"},
    [SKEP_HIVE_TIMESTAMP_LOCAL] =
        {"TIMESTAMP WITH LOCAL TIME ZONE", SQL_VARCHAR, ODBC_TEXT, ZONED_CHARACTERS, 0, "TIMESTAMPLOCALTZ '", "'"},
};
// clang-format on

SkepHiveType odbc_find_type(const char *name) {
    size_t length = strcspn(name, "(<");
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (types[i].name && strlen(types[i].name) == length &&
            !g_ascii_strncasecmp(types[i].name, name, length))
            return (SkepHiveType)i;
    return SKEP_HIVE_STRING;
}

SQLSMALLINT odbc_type_code(const OdbcTypeOptions *options, SQLSMALLINT sql_type) {
    bool was_renamed = options->is_odbc_2 && sql_type >= SQL_TYPE_DATE && sql_type <= SQL_TYPE_TIMESTAMP;
    return (SQLSMALLINT)(was_renamed ? sql_type - SQL_TYPE_DATE + SQL_DATE : sql_type);
}

void odbc_describe_type(const OdbcTypeOptions *options, const SkepHeading *heading, OdbcRecord *record) {
    const Type *type = &types[heading->type];
    bool is_text = type->kind == ODBC_TEXT,
         is_nested = heading->type >= SKEP_HIVE_ARRAY && heading->type <= SKEP_HIVE_UNION;
    bool is_number = type->kind <= ODBC_DECIMAL && heading->type != SKEP_HIVE_BOOLEAN;
    SQLSMALLINT wide_type = type->sql_type == SQL_CHAR ? SQL_WCHAR : SQL_WVARCHAR;
    odbc_record_set_type(record,
                         (SQLSMALLINT)(is_text && options->has_wide_types ? wide_type : type->sql_type));
    SQLLEN size = type->size                   ? type->size
                  : heading->precision > 0     ? heading->precision
                  : type->kind == ODBC_DECIMAL ? SKEP_MAX_PRECISION
                  : is_text                    ? options->string_length
                                               : options->binary_length;
    record->length = (SQLULEN)size;
    record->display_size = type->display_size;
    record->octet_length = odbc_c_type_bytes(odbc_default_c_type(type->sql_type));
    record->precision = (SQLSMALLINT)MIN(size, INT16_MAX);
    if (type->kind == ODBC_DECIMAL) {
        record->scale = (SQLSMALLINT)heading->scale;
        record->display_size = record->octet_length = size + 2 + (heading->scale == size); /* as in -0.5 */
    } else if (type->kind == ODBC_DATE || type->kind == ODBC_TIMESTAMP) {
        record->precision = record->scale = type->kind == ODBC_DATE ? 0 : SKEP_NANO_DIGITS;
    } else if (type->kind >= ODBC_TEXT) {
        record->display_size = is_text ? size : 2 * size;
        record->octet_length = is_text ? size * MAX_UTF8_BYTES : size;
    }
    record->kind = type->kind;
    record->type_name = type->name;
    record->literal_prefix = type->prefix;
    record->literal_suffix = type->suffix;
    record->radix = is_number ? 10 : 0;
    record->is_unsigned = (SQLSMALLINT)!is_number;
    record->is_case_sensitive = is_text;
    record->searchable = (SQLSMALLINT)(is_nested ? SQL_PRED_NONE : is_text ? SQL_SEARCHABLE : SQL_PRED_BASIC);
    record->nullable = SQL_NULLABLE;
}
