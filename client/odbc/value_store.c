/* Values to C types, by the tables in appendix D of the ODBC reference. Buffers may be unaligned. The
 * long conversions are kept out of line, so that the short ones need no stack frame. */
#include "client/odbc/value.h"

#include "common/number_text.h"

#include <math.h>

#define GUID_CHARACTERS 36

OdbcValue odbc_value_spell(const OdbcValue *value, char scratch[SKEP_VALUE_TEXT_BYTES]) {
    if (value->kind >= ODBC_DECIMAL)
        return *value;
    size_t length = value->kind == ODBC_WHOLE    ? skep_format_integer(scratch, value->whole)
                    : value->kind == ODBC_SINGLE ? skep_format_float(scratch, (float)value->real)
                                                 : skep_format_double(scratch, value->real);
    return (OdbcValue){.kind = ODBC_DECIMAL, .bytes = scratch, .length = length};
}

void odbc_spell_hexadecimal(const char *bytes, size_t length, char *out) {
    for (size_t i = 0; i < length; i++) {
        out[2 * i] = "0123456789ABCDEF"[(uint8_t)bytes[i] >> 4];
        out[2 * i + 1] = "0123456789ABCDEF"[bytes[i] & 15];
    }
}

const char *odbc_value_number(const OdbcValue *value, SkepDecimal *number) {
    bool truth;
    switch (value->kind) {
    case ODBC_WHOLE:
        *number = (SkepDecimal){value->whole, 0};
        return NULL;
    case ODBC_SINGLE:
    case ODBC_DOUBLE:
        if (!isfinite(value->real))
            return "22003";
        if (fabs(value->real) < 0x1p64 && value->real == trunc(value->real))
            *number = (SkepDecimal){(SkepInt128)value->real, 0};
        else
            *number = skep_decimal_from_double(value->kind == ODBC_SINGLE ? (float)value->real : value->real,
                                               value->kind == ODBC_SINGLE);
        return NULL;
    case ODBC_DECIMAL:
    case ODBC_TEXT:
        if (skep_parse_number(value->bytes, value->length, number))
            return NULL;
        if (!skep_parse_boolean(value->bytes, value->length, &truth))
            return "22018";
        *number = (SkepDecimal){truth, 0};
        return NULL;
    default:
        return "07006";
    }
}

/* Unscaled, and cut toward zero. */
G_NO_INLINE static const char *truncate_number(const OdbcValue *value, int scale, SkepInt128 *out) {
    SkepDecimal number;
    const char *state = odbc_value_number(value, &number);
    if (state)
        return state;
    if (number.scale <= scale)
        return skep_decimal_at_scale(number, scale, out) ? NULL : "22003";
    if (number.scale - scale > SKEP_MAX_PRECISION) {
        *out = 0;
        return number.unscaled ? "01S07" : NULL;
    }
    SkepInt128 divisor = skep_pow10(number.scale - scale);
    *out = number.unscaled / divisor;
    return *out * divisor == number.unscaled ? NULL : "01S07";
}

SKEP_INLINE void put(OdbcBuffer *buffer, const void *bytes, size_t n_bytes) {
    memcpy(buffer->data, bytes, n_bytes);
    buffer->length = (SQLLEN)n_bytes;
}

SKEP_INLINE const char *store_whole(const OdbcValue *value, OdbcBuffer *buffer, size_t n_bytes,
                                    SkepInt128 least, SkepInt128 most) {
    SkepInt128 whole = value->whole;
    const char *state = value->kind == ODBC_WHOLE ? NULL : truncate_number(value, 0, &whole);
    if (state && !odbc_is_warning(state))
        return state;
    if (whole < least || whole > most)
        return "22003";
    uint64_t bits = (uint64_t)whole;
    put(buffer, (char *)&bits + (G_BYTE_ORDER == G_BIG_ENDIAN ? sizeof bits - n_bytes : 0), n_bytes);
    return state;
}

G_NO_INLINE static const char *store_bit(const OdbcValue *value, OdbcBuffer *buffer) {
    SkepDecimal number;
    if (!odbc_value_number(value, &number) && number.unscaled < 0)
        return "22003";
    return store_whole(value, buffer, 1, 0, 1);
}

static const char *store_real(const OdbcValue *value, OdbcBuffer *buffer) {
    double real = value->kind == ODBC_WHOLE ? (double)value->whole : value->real;
    if (value->kind == ODBC_DECIMAL || value->kind == ODBC_TEXT) {
        SkepDecimal number;
        if (!skep_parse_double(value->bytes, value->length, &real))
            return "22018";
        if (isinf(real) && skep_parse_number(value->bytes, value->length, &number))
            return "22003";
    } else if (value->kind > ODBC_DECIMAL) {
        return "07006";
    }
    if (buffer->type == SQL_C_DOUBLE) {
        put(buffer, &real, sizeof real);
        return NULL;
    }
    float single = (float)real;
    if (isinf(single) && !isinf(real))
        return "22003";
    put(buffer, &single, sizeof single);
    return NULL;
}

G_NO_INLINE static const char *store_numeric(const OdbcValue *value, OdbcBuffer *buffer) {
    SkepInt128 unscaled = 0;
    const char *state = truncate_number(value, buffer->scale, &unscaled);
    if (state && !odbc_is_warning(state))
        return state;
    int precision = buffer->precision > 0 ? MIN(buffer->precision, SKEP_MAX_PRECISION) : SKEP_MAX_PRECISION;
    if (!skep_decimal_fits(unscaled, precision))
        return "22003";
    SQL_NUMERIC_STRUCT numeric = {(SQLCHAR)precision, (SQLSCHAR)buffer->scale, unscaled >= 0, {0}};
    for (int i = 0; i < SQL_MAX_NUMERIC_LEN; i++)
        numeric.val[i] = (SQLCHAR)(skep_magnitude(unscaled) >> 8 * i);
    put(buffer, &numeric, sizeof numeric);
    return state;
}

static int32_t today(void) {
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return skep_days_from_civil(g_date_time_get_year(now), g_date_time_get_month(now),
                                g_date_time_get_day_of_month(now));
}

/* Returns which of the three kinds the text spells, or ODBC_NULL. A time alone is today's. */
static OdbcKind read_moment(const char *text, size_t length, SkepMoment *moment) {
    skep_trim_blanks(&text, &length);
    *moment = (SkepMoment){0};
    const char *colon = memchr(text, ':', length);
    if (!colon) {
        for (size_t i = 0; i < length; i++)
            if (!g_ascii_isdigit(text[i]) && text[i] != '-')
                return ODBC_NULL;
        return skep_parse_date(text, length, &moment->days) ? ODBC_DATE : ODBC_NULL;
    }
    SkepInt128 nanos;
    if (colon - text > 2) {
        if (!skep_parse_timestamp(text, length, &nanos))
            return ODBC_NULL;
        *moment = skep_moment(nanos);
        return ODBC_TIMESTAMP;
    }
    g_autoptr(GString) dated = g_string_append_len(g_string_new("1970-01-01 "), text, (gssize)length);
    if (!skep_parse_timestamp(dated->str, dated->len, &nanos))
        return ODBC_NULL;
    *moment = skep_moment(nanos);
    moment->days = today();
    return ODBC_TIME;
}

G_NO_INLINE static const char *store_moment(const OdbcValue *value, OdbcBuffer *buffer, SQLSMALLINT type) {
    if (value->kind < ODBC_DATE || value->kind > ODBC_TEXT)
        return "07006";
    SkepMoment moment;
    OdbcKind kind = read_moment(value->bytes, value->length, &moment);
    if (kind == ODBC_NULL)
        return value->kind == ODBC_TEXT ? "22018" : "22007";
    if ((kind == ODBC_TIME && type == SQL_C_TYPE_DATE) || (kind == ODBC_DATE && type == SQL_C_TYPE_TIME))
        return value->kind == ODBC_TEXT ? "22018" : "07006";
    SQL_TIME_STRUCT time = {(SQLUSMALLINT)(moment.second / 3600), (SQLUSMALLINT)(moment.second / 60 % 60),
                            (SQLUSMALLINT)(moment.second % 60)};
    if (type == SQL_C_TYPE_TIME) {
        put(buffer, &time, sizeof time);
        return moment.nanos ? "01S07" : NULL;
    }
    SkepCivil civil = skep_civil_from_days(moment.days);
    SQL_DATE_STRUCT date = {(SQLSMALLINT)civil.year, (SQLUSMALLINT)civil.month, (SQLUSMALLINT)civil.day};
    if (date.year != civil.year)
        return "22008";
    if (type == SQL_C_TYPE_DATE) {
        put(buffer, &date, sizeof date);
        return moment.second || moment.nanos ? "01S07" : NULL;
    }
    SQL_TIMESTAMP_STRUCT timestamp = {
        date.year, date.month, date.day, time.hour, time.minute, time.second, (SQLUINTEGER)moment.nanos};
    put(buffer, &timestamp, sizeof timestamp);
    return NULL;
}

G_NO_INLINE static const char *store_guid(const OdbcValue *value, OdbcBuffer *buffer) {
    if (value->kind != ODBC_TEXT)
        return "07006";
    g_autofree char *text = g_strndup(value->bytes, value->length);
    if (value->length != GUID_CHARACTERS || !g_uuid_string_is_valid(text))
        return "22018";
    SkepUInt128 bits = 0;
    for (const char *at = text; *at; at++)
        if (*at != '-')
            bits = bits << 4 | (unsigned)g_ascii_xdigit_value(*at);
    SQLGUID guid = {(uint32_t)(bits >> 96), (uint16_t)(bits >> 80), (uint16_t)(bits >> 64), {0}};
    for (int i = 0; i < 8; i++)
        guid.Data4[i] = (uint8_t)(bits >> (56 - 8 * i));
    put(buffer, &guid, sizeof guid);
    return NULL;
}

G_NO_INLINE static const char *store_interval(const OdbcValue *value, OdbcBuffer *buffer) {
    SQL_INTERVAL_STRUCT interval = {0};
    const char *state = odbc_interval_store(value, buffer->type, &interval);
    if (!state || odbc_is_warning(state))
        put(buffer, &interval, sizeof interval);
    return state;
}

/* Gives as many of the bytes that are left as fit before a terminator of `unit` bytes. */
SKEP_INLINE const char *store_piece(const char *bytes, size_t n_bytes, size_t unit, OdbcBuffer *buffer,
                                    OdbcPieces *pieces) {
    size_t n_left = n_bytes - MIN(pieces->n_given_bytes, n_bytes), capacity = (size_t)buffer->capacity;
    buffer->length = (SQLLEN)n_left;
    if (capacity < unit)
        return "01004";
    size_t n_given = MIN(n_left, unit == sizeof(SQLWCHAR) ? (capacity - unit) & ~(size_t)1 : capacity - unit);
    char *out = buffer->data;
    if (n_given)
        memcpy(out, bytes + pieces->n_given_bytes, n_given);
    if (unit)
        out[n_given] = out[n_given + unit - 1] = '\0';
    pieces->n_given_bytes += n_given;
    return n_given < n_left ? "01004" : NULL;
}

/* The characters without which a number or a time would be another one. */
static size_t n_essential_characters(const OdbcValue *spelt) {
    if (spelt->kind >= ODBC_TEXT)
        return 0;
    const char *point = memchr(spelt->bytes, '.', spelt->length);
    return point && !memchr(spelt->bytes, 'E', spelt->length) ? (size_t)(point - spelt->bytes)
                                                              : spelt->length;
}

G_NO_INLINE static void convert_whole_value(OdbcValue text, bool is_wide, OdbcPieces *pieces) {
    g_autoptr(GString) digits = NULL;
    if (text.kind == ODBC_BINARY) {
        digits = g_string_sized_new(2 * text.length);
        odbc_spell_hexadecimal(text.bytes, text.length, digits->str);
        text.bytes = digits->str;
        text.length *= 2;
    }
    GByteArray *converted = g_byte_array_set_size(pieces->converted, 0);
    if (is_wide) {
        g_byte_array_set_size(converted, (guint)(text.length * sizeof(SQLWCHAR)));
        size_t n_units = odbc_widen(text.bytes, text.length, (SQLWCHAR *)converted->data);
        g_byte_array_set_size(converted, (guint)(n_units * sizeof(SQLWCHAR)));
    } else {
        g_byte_array_append(converted, (const guint8 *)text.bytes, (guint)text.length);
    }
    pieces->is_converted = true;
}

static const char *store_text(const OdbcValue *value, OdbcBuffer *buffer, OdbcPieces *pieces, size_t unit) {
    char scratch[SKEP_VALUE_TEXT_BYTES];
    OdbcValue text = odbc_value_spell(value, scratch);
    size_t room = (size_t)buffer->capacity >> (unit - 1);
    bool is_first = pieces->n_given_bytes == 0;
    /* A buffer with no room at all asks only for the length. */
    if (text.length >= room && is_first && room > 1 && n_essential_characters(&text) >= room)
        return "22003";
    if (text.kind != ODBC_BINARY && unit == 1)
        return store_piece(text.bytes, text.length, unit, buffer, pieces);
    if (text.kind != ODBC_BINARY && text.length < room && is_first && (uintptr_t)buffer->data % unit == 0) {
        size_t n_units = odbc_widen(text.bytes, text.length, buffer->data);
        ((SQLWCHAR *)buffer->data)[n_units] = 0;
        buffer->length = (SQLLEN)(n_units * unit);
        return NULL;
    }
    if (!pieces->is_converted)
        convert_whole_value(text, unit > 1, pieces);
    return store_piece((const char *)pieces->converted->data, pieces->converted->len, unit, buffer, pieces);
}

const char *odbc_value_store(const OdbcValue *value, OdbcBuffer *buffer, OdbcPieces *pieces) {
    switch (buffer->type) {
    case SQL_C_CHAR:
        if (value->kind >= ODBC_DECIMAL && value->kind <= ODBC_TEXT &&
            (SQLLEN)value->length < buffer->capacity)
            return store_piece(value->bytes, value->length, 1, buffer, pieces);
        return store_text(value, buffer, pieces, 1);
    case SQL_C_WCHAR:
        return store_text(value, buffer, pieces, sizeof(SQLWCHAR));
    case SQL_C_BINARY:
        return value->kind < ODBC_DECIMAL ? "07006"
                                          : store_piece(value->bytes, value->length, 0, buffer, pieces);
    case SQL_C_BIT:
        return store_bit(value, buffer);
    case SQL_C_TINYINT:
    case SQL_C_STINYINT:
        return store_whole(value, buffer, 1, INT8_MIN, INT8_MAX);
    case SQL_C_UTINYINT:
        return store_whole(value, buffer, 1, 0, UINT8_MAX);
    case SQL_C_SHORT:
    case SQL_C_SSHORT:
        return store_whole(value, buffer, 2, INT16_MIN, INT16_MAX);
    case SQL_C_USHORT:
        return store_whole(value, buffer, 2, 0, UINT16_MAX);
    case SQL_C_LONG:
    case SQL_C_SLONG:
        return store_whole(value, buffer, 4, INT32_MIN, INT32_MAX);
    case SQL_C_ULONG:
        return store_whole(value, buffer, 4, 0, UINT32_MAX);
    case SQL_C_SBIGINT:
        return store_whole(value, buffer, 8, INT64_MIN, INT64_MAX);
    case SQL_C_UBIGINT:
        return store_whole(value, buffer, 8, 0, UINT64_MAX);
    case SQL_C_FLOAT:
    case SQL_C_DOUBLE:
        return store_real(value, buffer);
    case SQL_C_NUMERIC:
        return store_numeric(value, buffer);
    case SQL_C_DATE ... SQL_C_TIMESTAMP:
    case SQL_C_TYPE_DATE ... SQL_C_TYPE_TIMESTAMP:
        return store_moment(value, buffer, odbc_modern_type(buffer->type));
    case SQL_C_GUID:
        return store_guid(value, buffer);
    case SQL_C_INTERVAL_YEAR ... SQL_C_INTERVAL_MINUTE_TO_SECOND:
        return store_interval(value, buffer);
    default:
        return "HY003";
    }
}
