/* Text and attribute values in the application's buffers. Narrow text is UTF-8 and wide text is UTF-16;
 * inside the driver all text is UTF-8. */
#pragma once

#include "client/odbc/handle.h"

/* Some wide functions count characters, and some bytes. */
typedef enum { ODBC_NARROW, ODBC_WIDE_CHARACTERS, ODBC_WIDE_BYTES } OdbcEncoding;

/* Where a function returns text or an attribute. Any pointer may be NULL. */
typedef struct {
    OdbcEncoding encoding;
    void *buffer;
    SQLLEN capacity;
    SQLSMALLINT *short_length;
    SQLINTEGER *length;
} OdbcOut;

/* The C type of an attribute or field. */
typedef enum { ODBC_SHORT, ODBC_INTEGER, ODBC_LENGTH, ODBC_POINTER, ODBC_STRING } OdbcWidth;

/* An argument, which lasts until the call ends. NULL if it is, or after posting an error. */
const char *odbc_take_text(void *handle, OdbcEncoding encoding, const void *text, SQLLEN length);
/* Returns whether all of it fitted. */
bool odbc_copy_text(OdbcOut out, const char *text);
/* The same with a warning if it did not. */
bool odbc_give_text(void *handle, OdbcOut out, const char *text);
/* Of any width but ODBC_STRING. Returns true. */
bool odbc_give_number(OdbcOut out, OdbcWidth width, SQLLEN number);

/* `out` has room for `length` units. Bytes that are not UTF-8 become U+FFFD. Returns the units written. */
size_t odbc_widen(const char *text, size_t length, SQLWCHAR *out);
/* Appends UTF-8. Fails on half a surrogate pair. */
bool odbc_narrow(const SQLWCHAR *text, size_t n_units, GString *out);
size_t odbc_wide_length(const SQLWCHAR *text);
/* Unlike GLib's check, it allows U+0000. */
bool odbc_is_utf8(const char *text, size_t length);
