/* Text to values: the spellings that the inline parsers of common/value_text.h leave alone. */
#include "common/value_text.h"

#include "common/number_text.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_EXPONENT = 100000, MAX_DATE_YEAR_DIGITS = 4, MAX_YEAR_DIGITS = 6 };

typedef struct {
    const char *at, *end;
} Cursor;

void skep_trim_blanks(const char **text, size_t *length) {
    for (; *length > 0 && (uint8_t) * *text <= ' '; (*length)--)
        (*text)++;
    while (*length > 0 && (uint8_t)(*text)[*length - 1] <= ' ')
        (*length)--;
}

static Cursor trimmed(const char *text, size_t length) {
    skep_trim_blanks(&text, &length);
    return (Cursor){text, text + length};
}

static bool at_end(const Cursor *cursor) {
    return cursor->at == cursor->end;
}

static bool at_digit(const Cursor *cursor) {
    return !at_end(cursor) && (uint8_t)(*cursor->at - '0') <= 9;
}

static bool accept(Cursor *cursor, char wanted) {
    if (at_end(cursor) || *cursor->at != wanted)
        return false;
    cursor->at++;
    return true;
}

static bool accept_minus(Cursor *cursor) {
    return !accept(cursor, '+') && accept(cursor, '-');
}

static bool rest_is(const Cursor *cursor, const char *word) {
    return (size_t)(cursor->end - cursor->at) == strlen(word) && memcmp(cursor->at, word, strlen(word)) == 0;
}

/* A run of digits, which must be no shorter and no longer than this, and at most `limit` in value. */
static bool read_field(Cursor *cursor, int min_digits, int max_digits, int32_t limit, int32_t *out) {
    uint64_t number = 0;
    const char *start = cursor->at;
    cursor->at = skep_parse_digits(start, cursor->end, &number);
    *out = (int32_t)number;
    return cursor->at - start >= min_digits && cursor->at - start <= max_digits && number <= (uint64_t)limit;
}

bool skep_parse_boolean(const char *text, size_t length, bool *out) {
    *out = length == 4;
    return (length == 4 || length == 5) && g_ascii_strncasecmp(text, *out ? "true" : "false", length) == 0;
}

bool skep_parse_integer_general(const char *text, size_t length, int64_t *out) {
    Cursor cursor = {text, text + length};
    bool is_negative = accept_minus(&cursor), has_digits = at_digit(&cursor);
    int64_t negated = 0; /* the negative numbers are one more */
    for (; at_digit(&cursor); cursor.at++)
        if (__builtin_mul_overflow(negated, 10, &negated) ||
            __builtin_sub_overflow(negated, *cursor.at - '0', &negated))
            return false;
    if (accept(&cursor, '.'))
        for (; at_digit(&cursor); cursor.at++)
            has_digits = true;
    *out = negated;
    return has_digits && at_end(&cursor) && (is_negative || !__builtin_sub_overflow(0, negated, out));
}

/* Sign, digits, point and exponent, as a decimal that keeps the first 38 significant digits. */
static bool read_number(Cursor *cursor, SkepDecimal *out, bool *is_exact) {
    bool is_negative = accept_minus(cursor), has_digits = false, has_point = false;
    SkepInt128 digits = 0;
    int64_t scale = 0;
    char first_dropped = 0;
    for (;; cursor->at++) {
        has_point = has_point || accept(cursor, '.');
        if (!at_digit(cursor))
            break;
        has_digits = true;
        scale += has_point;
        if (digits < skep_pow10(SKEP_MAX_PRECISION - 1)) {
            digits = digits * 10 + (*cursor->at - '0');
        } else {
            scale--;
            if (!first_dropped)
                first_dropped = *cursor->at;
        }
    }
    if (accept(cursor, 'e') || accept(cursor, 'E')) {
        bool is_fraction = accept_minus(cursor);
        int64_t exponent = 0;
        has_digits = has_digits && at_digit(cursor);
        for (; at_digit(cursor); cursor->at++)
            exponent = MIN(exponent * 10 + (*cursor->at - '0'), INT32_MAX);
        scale += is_fraction ? exponent : -exponent;
    }
    digits += first_dropped >= '5';
    *out = (SkepDecimal){is_negative ? -digits : digits, (int)CLAMP(scale, -MAX_EXPONENT, MAX_EXPONENT)};
    *is_exact = !first_dropped;
    return has_digits;
}

bool skep_parse_number(const char *text, size_t length, SkepDecimal *number) {
    Cursor cursor = trimmed(text, length);
    bool is_exact;
    return read_number(&cursor, number, &is_exact) && at_end(&cursor);
}

bool skep_parse_decimal_general(const char *text, size_t length, const SkepType *type, SkepInt128 *out) {
    SkepDecimal number;
    return skep_parse_number(text, length, &number) && skep_decimal_rescale(number, type, out);
}

/* Java's grammar, which has "NaN", "Infinity", hexadecimal and a suffix of 'd' or 'f'. */
static bool parse_real(const char *text, size_t length, bool is_single, double *out) {
    Cursor whole = trimmed(text, length), body = whole;
    double sign = accept_minus(&body) ? -1 : 1;
    if (!at_end(&body) && *body.at > '9') {
        *out = *body.at == 'N' ? NAN : sign * INFINITY;
        return rest_is(&body, "NaN") || rest_is(&body, "Infinity");
    }
    if (!at_end(&body) && ((whole.end[-1] | 0x20) == 'd' || (whole.end[-1] | 0x20) == 'f'))
        whole.end--;
    Cursor cursor = whole;
    SkepDecimal number;
    bool is_exact, is_decimal = read_number(&cursor, &number, &is_exact) && at_end(&cursor);
    /* A FLOAT of few digits is never near enough to a tie for rounding twice to matter. */
    if (is_decimal && is_exact &&
        (!is_single || (skep_decimal_fits(number.unscaled, 7) && abs(number.scale) <= 10))) {
        *out = copysign(skep_decimal_to_double(number), sign);
        *out = is_single ? (float)*out : *out;
        return true;
    }
    if (!is_decimal && (at_end(&cursor) || (*cursor.at | 0x20) != 'x'))
        return false;
    g_autofree char *copy = g_strndup(whole.at, whole.end - whole.at);
    char *stop;
    *out = is_single ? strtof(copy, &stop) : g_ascii_strtod(copy, &stop);
    return stop - copy == whole.end - whole.at && (is_decimal || strpbrk(copy, "pP"));
}

bool skep_parse_double(const char *text, size_t length, double *out) {
    /* Up to 15 digits and a power of ten are both exact, so their quotient is correctly rounded. */
    if (length - 1 < 15) {
        const char *start = text + (*text == '-'), *end = text + length;
        uint64_t digits = 0;
        const char *point = skep_parse_digits(start, end, &digits);
        if (point > start &&
            (point == end || (*point == '.' && skep_parse_digits(point + 1, end, &digits) == end))) {
            *out = (double)(int64_t)digits /
                   (double)(int64_t)skep_pow10(point < end ? (int)(end - point - 1) : 0);
            *out = start > text ? -*out : *out;
            return true;
        }
    }
    return parse_real(text, length, false, out);
}

bool skep_parse_float(const char *text, size_t length, double *out) {
    return parse_real(text, length, true, out);
}

static bool read_date(Cursor *cursor, int max_year_digits, int32_t *days) {
    int32_t year, month, day, sign = accept(cursor, '-') ? -1 : 1;
    if (!read_field(cursor, 1, max_year_digits, INT32_MAX, &year) || !accept(cursor, '-') ||
        !read_field(cursor, 1, 2, 12, &month) || month == 0 || !accept(cursor, '-') ||
        !read_field(cursor, 1, 2, skep_days_in_month(year, month), &day) || day == 0)
        return false;
    *days = skep_days_from_civil(sign * year, month, day);
    return true;
}

/* Whatever follows the date is ignored. */
bool skep_parse_date_general(const char *text, size_t length, int32_t *days) {
    Cursor cursor = trimmed(text, length);
    return read_date(&cursor, MAX_DATE_YEAR_DIGITS, days);
}

/* How a time of day may be spelled. */
typedef struct {
    int min_digits;
    bool may_omit_seconds, may_exceed_nanos;
} TimeSyntax;

static bool read_time(Cursor *cursor, TimeSyntax syntax, SkepMoment *moment) {
    int32_t hour, minute, second = 0;
    if (!read_field(cursor, syntax.min_digits, 2, 23, &hour) || !accept(cursor, ':') ||
        !read_field(cursor, syntax.min_digits, 2, 59, &minute))
        return false;
    bool has_seconds = accept(cursor, ':');
    if (has_seconds ? !read_field(cursor, syntax.min_digits, 2, 59, &second) : !syntax.may_omit_seconds)
        return false;
    moment->second = hour * 3600 + minute * 60 + second;
    moment->nanos = 0;
    if (!has_seconds || !accept(cursor, '.'))
        return true;
    Cursor fraction = {cursor->at, cursor->at + MIN(cursor->end - cursor->at, SKEP_NANO_DIGITS)};
    if (!read_field(&fraction, 1, SKEP_NANO_DIGITS, INT32_MAX, &moment->nanos))
        return false;
    moment->nanos *= (int32_t)skep_pow10(SKEP_NANO_DIGITS - (int)(fraction.at - cursor->at));
    for (cursor->at = fraction.at; syntax.may_exceed_nanos && at_digit(cursor);)
        cursor->at++;
    return true;
}

/* A date and a time, in SQL's form or ISO 8601's. */
static bool read_timestamp(Cursor *cursor, bool may_exceed_nanos, SkepInt128 *nanos) {
    SkepMoment moment;
    if (!read_date(cursor, MAX_YEAR_DIGITS, &moment.days))
        return false;
    bool is_iso = accept(cursor, 'T');
    if (!(is_iso || accept(cursor, ' ')) ||
        !read_time(cursor, (TimeSyntax){is_iso ? 2 : 1, is_iso, may_exceed_nanos}, &moment))
        return false;
    *nanos = skep_timestamp(moment);
    return true;
}

static GTimeZone *read_zone(Cursor *cursor) {
    accept(cursor, ' ');
    return skep_time_zone_find(cursor->at, cursor->end - cursor->at);
}

bool skep_parse_timestamp(const char *text, size_t length, SkepInt128 *nanos) {
    Cursor cursor = trimmed(text, length);
    return read_timestamp(&cursor, false, nanos) && at_end(&cursor);
}

bool skep_parse_timestamp_leniently(const char *text, size_t length, SkepInt128 *nanos) {
    Cursor cursor = trimmed(text, length);
    const char *start = cursor.at;
    if (read_timestamp(&cursor, true, nanos) &&
        (at_end(&cursor) || (!memchr(start, 'T', cursor.at - start) && read_zone(&cursor))))
        return true;
    int32_t days;
    if (!skep_parse_date(text, length, &days))
        return false;
    *nanos = skep_timestamp((SkepMoment){.days = days});
    return true;
}

bool skep_parse_timestamp_local(const char *text, size_t length, GTimeZone *zone, SkepInt128 *nanos) {
    Cursor cursor = trimmed(text, length);
    if (!read_timestamp(&cursor, true, nanos)) {
        SkepMoment midnight = {0};
        cursor = trimmed(text, length);
        if (!read_date(&cursor, MAX_YEAR_DIGITS, &midnight.days))
            return false;
        *nanos = skep_timestamp(midnight);
    }
    if (!at_end(&cursor) && (zone = read_zone(&cursor)) == NULL)
        return false;
    *nanos = skep_local_to_utc(zone, *nanos);
    return true;
}

bool skep_parse_interval_year_month(const char *text, size_t length, int32_t *months) {
    Cursor cursor = trimmed(text, length);
    int32_t sign = accept_minus(&cursor) ? -1 : 1, years;
    if (!read_field(&cursor, 1, 10, INT32_MAX / 12 - 1, &years) || !accept(&cursor, '-') ||
        !read_field(&cursor, 1, 10, 11, months))
        return false;
    *months = sign * (years * 12 + *months);
    return at_end(&cursor);
}

bool skep_parse_interval_day_time(const char *text, size_t length, SkepInt128 *nanos) {
    Cursor cursor = trimmed(text, length);
    int sign = accept_minus(&cursor) ? -1 : 1;
    SkepMoment moment;
    if (!read_field(&cursor, 1, 10, INT32_MAX, &moment.days) || !accept(&cursor, ' ') ||
        !read_time(&cursor, (TimeSyntax){.min_digits = 1, .may_exceed_nanos = true}, &moment))
        return false;
    *nanos = sign * skep_timestamp(moment);
    return at_end(&cursor);
}

static bool starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

size_t skep_utf8_prefix_bytes(const char *text, size_t length, size_t n_characters) {
    if (n_characters >= length)
        return length;
    for (size_t i = 0; i < length; i++)
        if (starts_character(text[i]) && n_characters-- == 0)
            return i;
    return length;
}

size_t skep_utf8_length(const char *text, size_t length) {
    size_t n_characters = 0;
    for (size_t i = 0; i < length; i++)
        n_characters += starts_character(text[i]);
    return n_characters;
}

size_t skep_text_kept_bytes(const char *text, size_t length, const SkepType *type) {
    if (type->kind == SKEP_TYPE_CHAR || type->kind == SKEP_TYPE_VARCHAR)
        length = skep_utf8_prefix_bytes(text, length, type->length);
    while (type->kind == SKEP_TYPE_CHAR && length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

SkepValue skep_parse_value(const char *text, size_t length, const SkepType *type,
                           const SkepEnvironment *environment) {
    SkepValue value = {0};
    bool is_valid = false, truth = false;
    int32_t small = 0;
    int64_t large = 0;
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        is_valid = skep_parse_boolean(text, length, &truth);
        value.integer = truth;
        break;
    case SKEP_TYPE_TINYINT ... SKEP_TYPE_BIGINT:
        is_valid = skep_parse_integer(text, length, type, &large);
        value.integer = large;
        break;
    case SKEP_TYPE_DECIMAL:
        is_valid = skep_parse_decimal(text, length, type, &value.integer);
        break;
    case SKEP_TYPE_FLOAT:
        is_valid = skep_parse_float(text, length, &value.real);
        break;
    case SKEP_TYPE_DOUBLE:
        is_valid = skep_parse_double(text, length, &value.real);
        break;
    case SKEP_TYPE_STRING ... SKEP_TYPE_BINARY:
        return (SkepValue){.bytes = text, .length = (uint32_t)skep_text_kept_bytes(text, length, type)};
    case SKEP_TYPE_DATE:
        is_valid = skep_parse_date(text, length, &small);
        value.integer = small;
        break;
    case SKEP_TYPE_TIMESTAMP:
        is_valid = skep_parse_timestamp(text, length, &value.integer);
        break;
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        is_valid = skep_parse_timestamp_local(text, length, environment ? environment->time_zone : NULL,
                                              &value.integer);
        break;
    case SKEP_TYPE_INTERVAL_YEAR_MONTH:
        is_valid = skep_parse_interval_year_month(text, length, &small);
        value.integer = small;
        break;
    case SKEP_TYPE_INTERVAL_DAY_TIME:
        is_valid = skep_parse_interval_day_time(text, length, &value.integer);
        break;
    default:
        break;
    }
    return is_valid ? value : (SkepValue){.is_null = true};
}
