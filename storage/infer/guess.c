/* The table's parsers forgive much: they read "1.9" as the INT 1, and "2024-01-02x" as a date. So a value
 * must have a type's plain spelling too. */
#include "storage/infer/guess.h"

#include "common/value_text.h"

#include <float.h>
#include <math.h>

#define KIND(name) (1U << SKEP_TYPE_##name)
#define DATE_BYTES 10
#define MAX_TYPED_BYTES 64

static size_t count_digits(const char *at, const char *end) {
    uint64_t ignored = 0;
    return (size_t)(skep_parse_digits(at, end, &ignored) - at);
}

/* Copies the digits before any exponent, from the first to the last that is not 0. Returns their number. */
static int significant_digits(const char *at, const char *end, char *out) {
    int n_digits = 0, n_kept = 0;
    for (; at < end && g_ascii_tolower(*at) != 'e'; at++) {
        if (g_ascii_isdigit(*at) && (n_digits > 0 || *at != '0'))
            out[n_digits++] = *at;
        n_kept = *at >= '1' ? n_digits : n_kept;
    }
    out[n_kept] = '\0';
    return n_kept;
}

/* Whether the DOUBLE, printed to as many digits, gives the same ones. */
static bool double_keeps(const char *text, size_t length) {
    char given[MAX_TYPED_BYTES + 1], printed[2 * MAX_TYPED_BYTES], kept[sizeof printed];
    int n_digits = significant_digits(text, text + length, given);
    double value;
    if (!skep_parse_double(text, length, &value) || (n_digits > 0 && !isnormal(value)))
        return false;
    if (n_digits <= DBL_DIG)
        return true;
    int n_printed = g_snprintf(printed, sizeof printed, "%.*e", n_digits - 1, value);
    significant_digits(printed, printed + n_printed, kept);
    return g_str_equal(given, kept);
}

static uint32_t kinds_of_number(SkepGuess *guess, const char *text, size_t length) {
    const char *end = text + length, *start = text + (*text == '-');
    size_t n_whole = count_digits(start, end);
    const char *at = start + n_whole;
    size_t n_scale = at < end && *at == '.' ? count_digits(at + 1, end) : 0;
    at += n_scale ? n_scale + 1 : 0;
    if (n_whole + n_scale == 0 || (n_whole > 1 && *start == '0'))
        return 0;
    if (at < end) {
        bool has_exponent = g_ascii_tolower(*at) == 'e' && g_ascii_isdigit(end[-1]);
        return has_exponent && double_keeps(text, length) ? KIND(DOUBLE) : 0;
    }
    guess->n_whole_digits = MAX(guess->n_whole_digits, (uint32_t)n_whole);
    guess->n_scale_digits = MAX(guess->n_scale_digits, (uint32_t)n_scale);
    int64_t integer;
    bool is_integer = !n_scale && skep_parse_integer(text, length, skep_type(SKEP_TYPE_BIGINT), &integer);
    bool is_double = n_whole + n_scale <= DBL_DIG || (n_scale && double_keeps(text, length));
    return KIND(DECIMAL) | (is_integer ? KIND(BIGINT) : 0) | (is_double ? KIND(DOUBLE) : 0);
}

static uint32_t kinds_of_time(const char *text, size_t length) {
    int32_t days;
    SkepInt128 nanos;
    if (!g_ascii_isdigit(text[DATE_BYTES - 1]) || !skep_parse_date(text, DATE_BYTES, &days))
        return 0;
    if (length == DATE_BYTES)
        return KIND(DATE);
    if (skep_parse_timestamp(text, length, &nanos))
        return KIND(TIMESTAMP);
    const char *sign = text + length - strlen("+00:00");
    bool has_offset = text[length - 1] == 'Z' || (sign > text + DATE_BYTES && (*sign == '+' || *sign == '-'));
    g_autoptr(GTimeZone) unused = has_offset ? g_time_zone_new_utc() : NULL;
    return has_offset && skep_parse_timestamp_local(text, length, unused, &nanos) ? KIND(TIMESTAMP_LOCAL) : 0;
}

static uint32_t kinds_of(SkepGuess *guess, const char *text, size_t length) {
    bool truth;
    double real;
    if (length == 0 || length > MAX_TYPED_BYTES)
        return 0;
    if (length >= DATE_BYTES && text[4] == '-' && text[7] == '-' && count_digits(text, text + 4) == 4)
        return kinds_of_time(text, length);
    if (skep_parse_boolean(text, length, &truth))
        return KIND(BOOLEAN);
    if (text[length - 1] == 'N' || text[length - 1] == 'y') /* NaN, Infinity */
        return skep_parse_double(text, length, &real) ? KIND(DOUBLE) : 0;
    return kinds_of_number(guess, text, length);
}

static bool is_figure(const char *text, size_t length) {
    bool has_digit = false;
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_isalpha(text[i]))
            return false;
        has_digit |= g_ascii_isdigit(text[i]);
    }
    return has_digit;
}

void skep_guess_add(SkepGuess *guess, const char *text, size_t length) {
    uint32_t kinds = kinds_of(guess, text, length);
    guess->ruled_out |= ~kinds;
    guess->n_figures += !kinds && is_figure(text, length);
    if (kinds)
        guess->n_typed++;
    else if (guess->n_untyped++ == 0)
        memcpy(guess->example, text, MIN(length, sizeof guess->example - 1));
}

void skep_guess_merge(SkepGuess *guess, const SkepGuess *other) {
    if (!guess->n_untyped)
        memcpy(guess->example, other->example, sizeof guess->example);
    guess->ruled_out |= other->ruled_out;
    guess->n_whole_digits = MAX(guess->n_whole_digits, other->n_whole_digits);
    guess->n_scale_digits = MAX(guess->n_scale_digits, other->n_scale_digits);
    guess->n_typed += other->n_typed;
    guess->n_figures += other->n_figures;
    guess->n_untyped += other->n_untyped;
}

const SkepType *skep_guess_type(const SkepGuess *guess) {
    static const SkepTypeKind preferred[] = {SKEP_TYPE_BOOLEAN,   SKEP_TYPE_BIGINT,
                                             SKEP_TYPE_DOUBLE,    SKEP_TYPE_DATE,
                                             SKEP_TYPE_TIMESTAMP, SKEP_TYPE_TIMESTAMP_LOCAL};
    uint32_t kinds = guess->n_typed ? ~guess->ruled_out : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(preferred); i++)
        if (kinds & 1U << preferred[i])
            return skep_type(preferred[i]);
    if (kinds & KIND(DECIMAL) && guess->n_whole_digits + guess->n_scale_digits <= SKEP_MAX_PRECISION)
        return skep_type_decimal(SKEP_MAX_PRECISION, (int)guess->n_scale_digits);
    return skep_type(SKEP_TYPE_STRING);
}
