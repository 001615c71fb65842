/* Copies text to and from the application. GLib's UTF-16 functions allocate and stop at U+0000, which values
 * may hold, so the two loops are here. */
#include "client/odbc/text.h"

#define REPLACEMENT_CHARACTER 0xFFFD

size_t odbc_widen(const char *text, size_t length, SQLWCHAR *out) {
    SQLWCHAR *next = out;
    for (const char *end = text + length; text < end;) {
        if ((uint8_t)*text < 0x80) {
            *next++ = (uint8_t)*text++;
            continue;
        }
        gunichar c = g_utf8_get_char_validated(text, end - text);
        bool is_valid = g_unichar_validate(c);
        text = is_valid ? g_utf8_next_char(text) : text + 1;
        if (is_valid && c > 0xFFFF) {
            *next++ = (SQLWCHAR)(0xD800 | (c - 0x10000) >> 10);
            c = 0xDC00 | (c & 0x3FF);
        }
        *next++ = is_valid ? (SQLWCHAR)c : REPLACEMENT_CHARACTER;
    }
    return (size_t)(next - out);
}

bool odbc_narrow(const SQLWCHAR *text, size_t n_units, GString *out) {
    for (size_t i = 0; i < n_units; i++) {
        gunichar c = text[i];
        if (c >> 10 == 0xD800 >> 10 && i + 1 < n_units && text[i + 1] >> 10 == 0xDC00 >> 10)
            c = 0x10000 + ((c & 0x3FF) << 10 | (text[++i] & 0x3FF));
        if (c < 0x80)
            g_string_append_c(out, (char)c);
        else if (g_unichar_validate(c))
            g_string_append_unichar(out, c);
        else
            return false;
    }
    return true;
}

size_t odbc_wide_length(const SQLWCHAR *text) {
    size_t n_units = 0;
    while (text[n_units])
        n_units++;
    return n_units;
}

bool odbc_is_utf8(const char *text, size_t length) {
    const char *end = text + length;
    while (!g_utf8_validate_len(text, (size_t)(end - text), &text))
        if (*text++)
            return false;
    return true;
}

const char *odbc_take_text(void *handle, OdbcEncoding encoding, const void *text, SQLLEN length) {
    if (!text)
        return NULL;
    if (length < 0 && length != SQL_NTS) {
        odbc_post(handle, "HY090", "Invalid string length %ld", (long)length);
        return NULL;
    }
    GString *copy = g_string_new(NULL);
    bool is_valid = true;
    if (encoding == ODBC_NARROW)
        g_string_append_len(copy, text, length == SQL_NTS ? -1 : length);
    else if (length == SQL_NTS)
        is_valid = odbc_narrow(text, odbc_wide_length(text), copy);
    else
        is_valid = odbc_narrow(text, (size_t)length / (encoding == ODBC_WIDE_BYTES ? 2 : 1), copy);
    while (copy->len && !copy->str[copy->len - 1]) /* some applications count the terminator */
        copy->len--;
    is_valid = is_valid && g_utf8_validate_len(copy->str, copy->len, NULL);
    char *taken = g_string_free(copy, false);
    g_ptr_array_add(((OdbcHandle *)handle)->temporaries, taken);
    if (!is_valid)
        odbc_post(handle, "22021", "An argument is not valid %s, or holds U+0000",
                  encoding == ODBC_NARROW ? "UTF-8" : "UTF-16");
    return is_valid ? taken : NULL;
}

static void give_length(OdbcOut out, size_t length) {
    if (out.short_length)
        *out.short_length = (SQLSMALLINT)MIN(length, INT16_MAX);
    if (out.length)
        *out.length = (SQLINTEGER)MIN(length, INT32_MAX);
}

bool odbc_copy_text(OdbcOut out, const char *text) {
    size_t n_units = strlen(text), unit_bytes = 1, counted = out.encoding == ODBC_WIDE_BYTES ? 2 : 1;
    g_autoptr(GString) wide = NULL;
    if (out.encoding != ODBC_NARROW) {
        wide = g_string_sized_new(n_units * sizeof(SQLWCHAR));
        n_units = odbc_widen(text, n_units, (SQLWCHAR *)wide->str);
        unit_bytes = sizeof(SQLWCHAR);
    }
    give_length(out, n_units * counted);
    size_t room = (size_t)MAX(out.capacity, 0) / counted;
    if (out.buffer && room) {
        size_t n_bytes = MIN(n_units, room - 1) * unit_bytes;
        memcpy(out.buffer, wide ? wide->str : text, n_bytes);
        memset((char *)out.buffer + n_bytes, 0, unit_bytes);
    }
    return !out.buffer || n_units < room;
}

bool odbc_give_text(void *handle, OdbcOut out, const char *text) {
    return odbc_copy_text(out, text) || odbc_post(handle, "01004", "String data, right truncated");
}

bool odbc_give_number(OdbcOut out, OdbcWidth width, SQLLEN number) {
    SQLSMALLINT as_short = (SQLSMALLINT)number;
    SQLINTEGER as_integer = (SQLINTEGER)number;
    const void *value = width == ODBC_SHORT     ? (void *)&as_short
                        : width == ODBC_INTEGER ? (void *)&as_integer
                                                : &number;
    size_t n_bytes = width == ODBC_SHORT     ? sizeof as_short
                     : width == ODBC_INTEGER ? sizeof as_integer
                                             : sizeof number;
    if (out.buffer)
        memcpy(out.buffer, value, n_bytes);
    give_length(out, n_bytes);
    return true;
}
