/* The C types, and reading a parameter's value from one. Buffers may be unaligned. */
#include "client/odbc/value.h"

typedef union {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float single;
    double real;
    SQL_NUMERIC_STRUCT numeric;
    SQL_DATE_STRUCT date;
    SQL_TIME_STRUCT time;
    SQL_TIMESTAMP_STRUCT timestamp;
    SQLGUID guid;
    SQL_INTERVAL_STRUCT interval;
} Fixed;

SQLSMALLINT odbc_modern_type(SQLSMALLINT type) {
    return (SQLSMALLINT)(type >= SQL_DATE && type <= SQL_TIMESTAMP ? type - SQL_DATE + SQL_TYPE_DATE : type);
}

int odbc_c_type_bytes(SQLSMALLINT c_type) {
    switch (odbc_modern_type(c_type)) {
    case SQL_C_CHAR:
    case SQL_C_WCHAR:
    case SQL_C_BINARY:
        return 0;
    case SQL_C_BIT:
    case SQL_C_TINYINT:
    case SQL_C_STINYINT:
    case SQL_C_UTINYINT:
        return 1;
    case SQL_C_SHORT:
    case SQL_C_SSHORT:
    case SQL_C_USHORT:
        return 2;
    case SQL_C_LONG:
    case SQL_C_SLONG:
    case SQL_C_ULONG:
    case SQL_C_FLOAT:
        return 4;
    case SQL_C_TYPE_DATE:
    case SQL_C_TYPE_TIME:
        return 6;
    case SQL_C_SBIGINT:
    case SQL_C_UBIGINT:
    case SQL_C_DOUBLE:
        return 8;
    case SQL_C_TYPE_TIMESTAMP:
    case SQL_C_GUID:
        return 16;
    case SQL_C_NUMERIC:
        return sizeof(SQL_NUMERIC_STRUCT);
    default:
        return odbc_is_interval(c_type) ? (int)sizeof(SQL_INTERVAL_STRUCT) : -1;
    }
}

SQLSMALLINT odbc_default_c_type(SQLSMALLINT sql_type) {
    sql_type = odbc_modern_type(sql_type);
    switch (sql_type) {
    case SQL_CHAR:
    case SQL_VARCHAR:
    case SQL_LONGVARCHAR:
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return SQL_C_CHAR;
    case SQL_WLONGVARCHAR ... SQL_WCHAR:
        return SQL_C_WCHAR;
    case SQL_LONGVARBINARY ... SQL_BINARY:
        return SQL_C_BINARY;
    case SQL_TINYINT:
        return SQL_C_STINYINT;
    case SQL_SMALLINT:
        return SQL_C_SSHORT;
    case SQL_INTEGER:
        return SQL_C_SLONG;
    case SQL_BIGINT:
        return SQL_C_SBIGINT;
    case SQL_FLOAT:
        return SQL_C_DOUBLE;
    case SQL_BIT:
    case SQL_REAL:
    case SQL_DOUBLE:
    case SQL_GUID:
    case SQL_TYPE_DATE ... SQL_TYPE_TIMESTAMP:
    case SQL_INTERVAL_YEAR ... SQL_INTERVAL_MINUTE_TO_SECOND:
        return sql_type; /* the C type has the same code */
    default:
        return 0;
    }
}

static OdbcValue whole(int64_t number) {
    return (OdbcValue){.kind = ODBC_WHOLE, .whole = number};
}

static OdbcValue spelt(OdbcKind kind, const GString *text) {
    return (OdbcValue){.kind = kind, .bytes = text->str, .length = text->len};
}

static const char *load_numeric(const SQL_NUMERIC_STRUCT *numeric, GString *scratch, OdbcValue *value) {
    SkepUInt128 magnitude = 0;
    for (int i = SQL_MAX_NUMERIC_LEN; i--;)
        magnitude = magnitude << 8 | numeric->val[i];
    if (magnitude >= (SkepUInt128)skep_pow10(SKEP_MAX_PRECISION))
        return "22003";
    char digits[SKEP_VALUE_TEXT_BYTES];
    SkepInt128 unscaled = numeric->sign == 1 ? (SkepInt128)magnitude : -(SkepInt128)magnitude;
    int scale = CLAMP(numeric->scale, 0, SKEP_MAX_PRECISION);
    g_string_append_len(scratch, digits, (gssize)skep_format_decimal(digits, unscaled, scale));
    if (scale != numeric->scale)
        g_string_append_printf(scratch, "E%d", scale - numeric->scale);
    *value = spelt(ODBC_DECIMAL, scratch);
    return NULL;
}

/* A field out of range makes text that no conversion accepts. */
static const char *load_moment(SQLSMALLINT c_type, const Fixed *fixed, GString *scratch, OdbcValue *value) {
    const SQL_TIMESTAMP_STRUCT *timestamp = &fixed->timestamp;
    if (c_type == SQL_C_TYPE_TIME)
        g_string_printf(scratch, "%02u:%02u:%02u", fixed->time.hour, fixed->time.minute, fixed->time.second);
    else
        g_string_printf(scratch, "%04d-%02u-%02u", fixed->date.year, fixed->date.month, fixed->date.day);
    if (c_type == SQL_C_TYPE_TIMESTAMP) {
        if (timestamp->fraction >= SKEP_NANOS_PER_SECOND)
            return "22008";
        g_string_append_printf(scratch, " %02u:%02u:%02u.%09u", timestamp->hour, timestamp->minute,
                               timestamp->second, (unsigned)timestamp->fraction);
        size_t length = scratch->len;
        while (scratch->str[length - 1] == '0')
            length--;
        g_string_truncate(scratch, length - (timestamp->fraction == 0));
    }
    *value = spelt((OdbcKind)(ODBC_DATE + c_type - SQL_C_TYPE_DATE), scratch);
    return NULL;
}

static void spell_guid(const SQLGUID *guid, GString *out) {
    g_string_printf(out, "%08x-%04x-%04x", (unsigned)guid->Data1, guid->Data2, guid->Data3);
    for (int i = 0; i < 8; i++)
        g_string_append_printf(out, "%s%02x", i == 0 || i == 2 ? "-" : "", guid->Data4[i]);
}

static const char *load_bytes(SQLSMALLINT c_type, const void *data, SQLLEN length, GString *scratch,
                              OdbcValue *value) {
    if (length < 0 && length != SQL_NTS)
        return "HY090";
    if (c_type != SQL_C_WCHAR) {
        *value = (OdbcValue){.kind = c_type == SQL_C_CHAR ? ODBC_TEXT : ODBC_BINARY,
                             .bytes = data,
                             .length = length == SQL_NTS ? strlen(data) : (size_t)length};
        return NULL;
    }
    /* Row-wise binding may leave it at an odd address. */
    size_t n_bytes = length == SQL_NTS ? 0 : (size_t)length;
    while (length == SQL_NTS && (((const char *)data)[n_bytes] || ((const char *)data)[n_bytes + 1]))
        n_bytes += sizeof(SQLWCHAR);
    g_autofree SQLWCHAR *aligned = (uintptr_t)data % sizeof(SQLWCHAR) ? g_memdup2(data, n_bytes) : NULL;
    if (n_bytes % sizeof(SQLWCHAR) ||
        !odbc_narrow(aligned ? aligned : data, n_bytes / sizeof(SQLWCHAR), scratch))
        return "22021";
    *value = spelt(ODBC_TEXT, scratch);
    return NULL;
}

const char *odbc_value_load(SQLSMALLINT c_type, const void *data, SQLLEN length, GString *scratch,
                            OdbcValue *value) {
    c_type = odbc_modern_type(c_type);
    int n_bytes = odbc_c_type_bytes(c_type);
    g_string_truncate(scratch, 0);
    if (n_bytes <= 0)
        return n_bytes ? "HY003" : load_bytes(c_type, data, length, scratch, value);
    Fixed fixed = {.interval = {0}};
    memcpy(&fixed, data, (size_t)n_bytes);
    switch (c_type) {
    case SQL_C_BIT:
    case SQL_C_UTINYINT:
        *value = whole(fixed.u8);
        return NULL;
    case SQL_C_TINYINT:
    case SQL_C_STINYINT:
        *value = whole(fixed.i8);
        return NULL;
    case SQL_C_SHORT:
    case SQL_C_SSHORT:
        *value = whole(fixed.i16);
        return NULL;
    case SQL_C_USHORT:
        *value = whole(fixed.u16);
        return NULL;
    case SQL_C_LONG:
    case SQL_C_SLONG:
        *value = whole(fixed.i32);
        return NULL;
    case SQL_C_ULONG:
        *value = whole(fixed.u32);
        return NULL;
    case SQL_C_SBIGINT:
        *value = whole(fixed.i64);
        return NULL;
    case SQL_C_UBIGINT:
        g_string_printf(scratch, "%" G_GUINT64_FORMAT, fixed.u64);
        *value = spelt(ODBC_DECIMAL, scratch);
        return NULL;
    case SQL_C_FLOAT:
        *value = (OdbcValue){.kind = ODBC_SINGLE, .real = fixed.single};
        return NULL;
    case SQL_C_DOUBLE:
        *value = (OdbcValue){.kind = ODBC_DOUBLE, .real = fixed.real};
        return NULL;
    case SQL_C_NUMERIC:
        return load_numeric(&fixed.numeric, scratch, value);
    case SQL_C_TYPE_DATE ... SQL_C_TYPE_TIMESTAMP:
        return load_moment(c_type, &fixed, scratch, value);
    case SQL_C_GUID:
        spell_guid(&fixed.guid, scratch);
        break;
    default:
        odbc_interval_spell(c_type, &fixed.interval, scratch);
    }
    *value = spelt(ODBC_TEXT, scratch);
    return NULL;
}
