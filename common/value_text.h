/* Values to and from text, as Hive reads and writes them.
 *
 * Parsers read a field as LazySimpleSerDe does, and return false for what it makes NULL. They read no byte
 * past `length`. Each takes the usual spelling inline and leaves the rest to its `_general` twin. CAST is a
 * little more forgiving; for that, see common/cast.h. */
#pragma once

#include "common/datetime.h"
#include "common/decimal.h"
#include "common/environment.h"

/* Parsing */

/* Drops spaces and control characters from both ends, as Java's String.trim() does. */
void skep_trim_blanks(const char **text, size_t *length);

bool skep_parse_integer_general(const char *text, size_t length, int64_t *out);
bool skep_parse_decimal_general(const char *text, size_t length, const SkepType *type, SkepInt128 *out);
bool skep_parse_date_general(const char *text, size_t length, int32_t *days);

/* "true" or "false" in any case. */
bool skep_parse_boolean(const char *text, size_t length, bool *out);
bool skep_parse_double(const char *text, size_t length, double *out);
/* Rounded once, to single precision. */
bool skep_parse_float(const char *text, size_t length, double *out);
bool skep_parse_timestamp(const char *text, size_t length, SkepInt128 *nanos);
/* As CAST reads it: a zone is ignored, and a date with no readable time is its midnight. */
bool skep_parse_timestamp_leniently(const char *text, size_t length, SkepInt128 *nanos);
/* A time with no zone of its own is in `zone`. */
bool skep_parse_timestamp_local(const char *text, size_t length, GTimeZone *zone, SkepInt128 *nanos);
bool skep_parse_interval_year_month(const char *text, size_t length, int32_t *months); /* "-1-2" */
bool skep_parse_interval_day_time(const char *text, size_t length, SkepInt128 *nanos); /* "-1 2:03:04.5" */

/* Reads digits onto the end of `*number`, which wraps past 19 of them, and returns where they stop. */
SKEP_INLINE const char *skep_parse_digits(const char *at, const char *end, uint64_t *number) {
    uint64_t sum = *number;
    for (; at < end && (uint8_t)(*at - '0') <= 9; at++)
        sum = sum * 10 + (uint8_t)(*at - '0');
    *number = sum;
    return at;
}

/* An integral `type`. A fraction is dropped. */
SKEP_INLINE bool skep_parse_integer(const char *text, size_t length, const SkepType *type, int64_t *out) {
    uint64_t number = 0;
    if (length - 1 < 18 && skep_parse_digits(text, text + length, &number) == text + length)
        *out = (int64_t)number;
    else if (!skep_parse_integer_general(text, length, out))
        return false;
    int spare_bits = 64 - (8 << type->phys);
    return (int64_t)((uint64_t)*out << spare_bits) >> spare_bits == *out;
}

/* Unscaled, and rounded to the type's scale. */
SKEP_INLINE bool skep_parse_decimal(const char *text, size_t length, const SkepType *type, SkepInt128 *out) {
    if (length - 1 < 18 && type->scale <= 18) {
        bool is_negative = *text == '-';
        const char *start = text + is_negative, *end = text + length;
        uint64_t number = 0;
        const char *point = skep_parse_digits(start, end, &number);
        ptrdiff_t n_fraction = point < end ? end - point - 1 : 0;
        if (point > start && n_fraction <= type->scale &&
            (point == end || (*point == '.' && skep_parse_digits(point + 1, end, &number) == end))) {
            SkepInt128 value = (SkepInt128)number * (uint64_t)skep_pow10(type->scale - (int)n_fraction);
            *out = is_negative ? -value : value;
            return value < skep_pow10(type->precision);
        }
    }
    return skep_parse_decimal_general(text, length, type, out);
}

SKEP_INLINE bool skep_parse_date(const char *text, size_t length, int32_t *days) {
    if (length == 10) {
        uint64_t head;
        memcpy(&head, text, 8);
        head = GUINT64_FROM_LE(head) ^ UINT64_C(0x2D30302D30303030); /* "0000-00-" */
        uint32_t tens = (uint8_t)(text[8] - '0'), units = (uint8_t)(text[9] - '0');
        uint64_t strays = (head | (head + UINT64_C(0x0006060006060606))) & UINT64_C(0xFFF0F0FFF0F0F0F0);
        uint64_t pairs = head * 10 + (head >> 8);
        int32_t year = (int32_t)((pairs & 0xFF) * 100 + (pairs >> 16 & 0xFF));
        int32_t month = (int32_t)(pairs >> 40 & 0xFF), day = (int32_t)(tens * 10 + units);
        if (!strays && units <= 9 && month >= 1 && month <= 12 && day >= 1 &&
            day <= skep_days_in_month(year, month)) {
            *days = skep_days_from_civil(year, month, day);
            return true;
        }
    }
    return skep_parse_date_general(text, length, days);
}

/* The bytes of the first `n_characters` characters of UTF-8, or all if there are fewer; and their number. */
size_t skep_utf8_prefix_bytes(const char *text, size_t length, size_t n_characters);
size_t skep_utf8_length(const char *text, size_t length);
/* How much of the text a value of a text type keeps: CHAR and VARCHAR are cut, and CHAR loses its padding. */
size_t skep_text_kept_bytes(const char *text, size_t length, const SkepType *type);

/* Any primitive type; text and BINARY are borrowed as they are. `environment` may be NULL for UTC. */
SkepValue skep_parse_value(const char *text, size_t length, const SkepType *type,
                           const SkepEnvironment *environment);

/* Formatting. Each writes to `out`, which has room for SKEP_VALUE_TEXT_BYTES, and returns the length. None
 * adds a terminator. */

#define SKEP_VALUE_TEXT_BYTES 128

size_t skep_format_integer(char *out, int64_t value);
/* With every digit of the scale: "1.50". */
size_t skep_format_decimal(char *out, SkepInt128 unscaled, int scale);
/* As Java does: "1.0", "1.0E7", "NaN". */
size_t skep_format_double(char *out, double value);
size_t skep_format_float(char *out, double value);
size_t skep_format_date(char *out, int32_t days);
size_t skep_format_timestamp(char *out, SkepInt128 nanos);
size_t skep_format_timestamp_local(char *out, SkepInt128 nanos, GTimeZone *zone);
size_t skep_format_interval_year_month(char *out, int32_t months);
size_t skep_format_interval_day_time(char *out, SkepInt128 nanos);
/* A value that is not NULL, of a primitive type other than text and BINARY. BOOLEAN is in lower case. */
size_t skep_format_scalar(char *out, const SkepValue *value, const SkepType *type,
                          const SkepEnvironment *environment);

/* As HiveServer2 shows values and text files hold them: CHAR is padded, BINARY is its bytes, and nested
 * values are in Hive's JSON. `environment` may be NULL for UTC. */

/* A value of a primitive type, terminated; NULL for a NULL. */
char *skep_format_value(SkepArena *arena, const SkepValue *value, const SkepType *type,
                        const SkepEnvironment *environment);
/* A vector of any type and shape as FLAT strings with the same NULLs. It may borrow from `vector`. */
const SkepVector *skep_format_vector(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                     const SkepEnvironment *environment);
/* The same as Java's toString() gives it: a decimal has no zeros at the end of its fraction. */
const SkepVector *skep_format_plainly(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                      const SkepEnvironment *environment);
