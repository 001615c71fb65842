/* Values as HiveQL literals. HiveServer2 has no parameters, so this is all that keeps a value from being read
 * as SQL. Anything but a string is converted to its type first, and written from that. */
#include "client/odbc/value.h"

#include <math.h>

/* The server replaces ${name} and strips comments before it reads strings, and that stripping takes \\' for
 * an escaped quote. So a backslash is written by its number, as is the $ of ${. */
static const char *quote_text(const OdbcValue *value, GString *sql) {
    char scratch[SKEP_VALUE_TEXT_BYTES];
    OdbcValue text = odbc_value_spell(value, scratch);
    if (!odbc_is_utf8(text.bytes, text.length))
        return "22021";
    g_string_append_c(sql, '\'');
    for (const char *at = text.bytes, *end = at + text.length; at < end; at++) {
        if ((uint8_t)*at < ' ' || *at == '\\' || (*at == '$' && at + 1 < end && at[1] == '{'))
            g_string_append_printf(sql, "\\u%04X", (unsigned)*at);
        else if (*at == '\'')
            g_string_append(sql, "\\'");
        else
            g_string_append_c(sql, *at);
    }
    g_string_append_c(sql, '\'');
    return NULL;
}

/* Text stands for bytes in hexadecimal. */
static const char *quote_binary(const OdbcValue *value, GString *sql) {
    if (value->kind < ODBC_TEXT)
        return "07006";
    g_string_append(sql, "unhex('");
    if (value->kind == ODBC_BINARY) {
        size_t start = sql->len;
        odbc_spell_hexadecimal(value->bytes, value->length,
                               g_string_set_size(sql, start + 2 * value->length)->str + start);
    } else {
        for (size_t i = 0; i < value->length; i++)
            if (!g_ascii_isxdigit(value->bytes[i]) || value->length % 2)
                return "22018";
        g_string_append_len(sql, value->bytes, (gssize)value->length);
    }
    g_string_append(sql, "')");
    return NULL;
}

/* With all its digits: the server rounds it if a column has fewer. */
static const char *quote_decimal(const OdbcValue *value, GString *sql) {
    SkepDecimal number;
    const char *state = odbc_value_number(value, &number);
    if (state)
        return state;
    int scale = CLAMP(number.scale, 0, SKEP_MAX_PRECISION);
    SkepInt128 unscaled;
    if (!skep_decimal_at_scale(number, scale, &unscaled))
        return "22003";
    char text[SKEP_VALUE_TEXT_BYTES];
    g_string_append_len(sql, text, (gssize)skep_format_decimal(text, unscaled, scale));
    g_string_append(sql, "BD");
    return skep_decimal_trim(number).scale > scale ? "01S07" : NULL;
}

static void write_real(double real, bool is_single, GString *sql) {
    char text[SKEP_VALUE_TEXT_BYTES];
    int length = (int)(is_single ? skep_format_float(text, real) : skep_format_double(text, real));
    if (is_single || !isfinite(real) || (real == 0 && signbit(real)))
        g_string_append_printf(sql, "CAST('%.*s' AS %s)", length, text, is_single ? "FLOAT" : "DOUBLE");
    else
        g_string_append_c(g_string_append_len(sql, text, length), 'D');
}

/* `data` holds the default C type of the SQL type. */
static void write_converted(SQLSMALLINT c_type, const void *data, GString *sql) {
    g_autoptr(GString) scratch = g_string_new(NULL);
    OdbcValue value = {0};
    odbc_value_load(c_type, data, 0, scratch, &value);
    char digits[SKEP_VALUE_TEXT_BYTES];
    if (c_type == SQL_C_BIT) {
        g_string_append(sql, value.whole ? "TRUE" : "FALSE");
    } else if (value.kind == ODBC_WHOLE) {
        /* No suffix, which LIMIT would refuse. Hive reads a minus sign apart from the digits. */
        int length = (int)skep_format_integer(digits, value.whole);
        if (value.whole == INT64_MIN)
            g_string_append_printf(sql, "CAST('%.*s' AS BIGINT)", length, digits);
        else
            g_string_append_len(sql, digits, length);
    } else if (value.kind <= ODBC_DOUBLE) {
        write_real(value.real, value.kind == ODBC_SINGLE, sql);
    } else if (odbc_is_interval(c_type)) {
        g_string_append_printf(sql, "INTERVAL '%s' %s", scratch->str,
                               odbc_interval_has_months(c_type) ? "YEAR TO MONTH" : "DAY TO SECOND");
    } else {
        const char *type = value.kind == ODBC_DATE        ? "DATE "
                           : value.kind == ODBC_TIMESTAMP ? "TIMESTAMP "
                                                          : "";
        g_string_append_printf(sql, "%s'%s'", type, scratch->str);
    }
}

const char *odbc_value_quote(const OdbcValue *value, SQLSMALLINT sql_type, GString *sql) {
    if (value->kind == ODBC_NULL) {
        g_string_append(sql, "NULL");
        return NULL;
    }
    if (sql_type == SQL_DECIMAL || sql_type == SQL_NUMERIC)
        return quote_decimal(value, sql);
    SQLSMALLINT c_type = odbc_default_c_type(sql_type);
    if (c_type == SQL_C_CHAR || c_type == SQL_C_WCHAR)
        return quote_text(value, sql);
    if (c_type == SQL_C_BINARY)
        return quote_binary(value, sql);
    if (!c_type)
        return "HY004";
    SQL_INTERVAL_STRUCT widest;
    const char *state = odbc_value_store(value, &(OdbcBuffer){.type = c_type, .data = &widest}, NULL);
    if (state && !odbc_is_warning(state))
        return state;
    /* Only a number may lose its fraction on the way in. */
    if (state && value->kind > ODBC_DECIMAL)
        return odbc_is_interval(c_type) ? "22015" : c_type >= SQL_C_TYPE_DATE ? "22008" : "22001";
    write_converted(c_type, &widest, sql);
    return state;
}
