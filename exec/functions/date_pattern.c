/* Formats and parses by pattern. A pattern is short, so it is read afresh for each value. */
#include "exec/functions/date_pattern.h"

#include <stdlib.h>

enum { SHORT_NAME_LENGTH = 3, MAX_FIELD_DIGITS = 9, MAX_YEAR = 999999, ABSENT = -1 };

static const char *const month_names[] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
static const char *const weekday_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                            "Friday", "Saturday", "Sunday"};
static const char *const half_day_names[] = {"AM", "PM"};

const char *skep_weekday_name(int32_t weekday) {
    return weekday_names[weekday];
}

typedef struct {
    const char *at, *end;
    bool is_quoted;
} Scanner;

/* A run of one letter, or with a count of 0 a literal byte. */
typedef struct {
    char letter;
    int count;
} Token;

static bool next_token(Scanner *scanner, Token *token) {
    while (scanner->at < scanner->end) {
        *token = (Token){.letter = *scanner->at++};
        if (token->letter != '\'') {
            if (!scanner->is_quoted && (g_ascii_isalpha(token->letter) || token->letter == '['))
                for (token->count = 1; scanner->at < scanner->end && *scanner->at == token->letter;
                     scanner->at++)
                    token->count++;
            return true;
        }
        if (scanner->at < scanner->end && *scanner->at == '\'') {
            scanner->at++;
            return true;
        }
        scanner->is_quoted = !scanner->is_quoted;
    }
    return false;
}

/* Formatting */

static bool put_number(GString *out, int64_t number, int min_digits) {
    char digits[SKEP_VALUE_TEXT_BYTES];
    int n_digits = (int)skep_format_integer(digits, llabs(number));
    if (number < 0)
        g_string_append_c(out, '-');
    for (int i = n_digits; i < min_digits; i++)
        g_string_append_c(out, '0');
    g_string_append_len(out, digits, n_digits);
    return true;
}

static bool put_short_number(GString *out, int64_t number, int count) {
    return count <= 2 && put_number(out, number, count);
}

static bool put_year(GString *out, int32_t year, int count) {
    if (count >= 4 && count < 10 && year >= skep_pow10(count))
        g_string_append_c(out, '+');
    return put_number(out, count == 2 ? abs(year) % 100 : year, count);
}

static bool put_name(GString *out, const char *name, int count) {
    g_string_append_len(out, name, count == 4 ? -1 : count == 5 ? 1 : SHORT_NAME_LENGTH);
    return count <= 5;
}

static bool put_offset(GString *out, int32_t offset, Token token) {
    bool is_z = token.letter == 'Z',
         has_colon = is_z ? token.count > 3 : token.count == 3 || token.count == 5;
    bool has_prefix = is_z && token.count == 4;
    if (has_prefix)
        g_string_append(out, "GMT");
    if (offset == 0 && (token.letter == 'X' || (is_z && has_colon))) {
        g_string_append(out, has_prefix ? "" : "Z");
        return token.count <= 5;
    }
    g_string_append_c(out, offset < 0 ? '-' : '+');
    put_number(out, abs(offset) / 3600, 2);
    if (is_z || token.count > 1 || offset % 3600 != 0) {
        g_string_append(out, has_colon ? ":" : "");
        put_number(out, abs(offset) / 60 % 60, 2);
    }
    return token.count <= 5;
}

static bool put_zone(GString *out, Token token, SkepInt128 nanos, GTimeZone *zone) {
    SkepInt128 instant = skep_local_to_utc(zone, nanos);
    if (token.letter != 'z' && token.letter != 'V')
        return put_offset(out, (int32_t)((nanos - instant) / SKEP_NANOS_PER_SECOND), token);
    const char *name = "UTC";
    if (zone && token.letter == 'V')
        name = g_time_zone_get_identifier(zone);
    else if (zone)
        name = g_time_zone_get_abbreviation(
            zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, skep_timestamp_seconds(instant)));
    g_string_append(out, name);
    return true;
}

static bool put_date_field(GString *out, Token token, int32_t days) {
    SkepCivil date = skep_civil_from_days(days);
    /* Weeks start on Sunday, and belong to the year that their Saturday is in. */
    int32_t since_sunday = (skep_weekday(days) + 1) % 7, saturday = days - since_sunday + 6;
    int32_t week_year = skep_civil_from_days(saturday).year;
    switch (token.letter) {
    case 'y':
        return put_year(out, date.year > 0 ? date.year : 1 - date.year, token.count);
    case 'u':
        return put_year(out, date.year, token.count);
    case 'Y':
        return put_year(out, week_year, token.count);
    case 'G':
        g_string_append(out, date.year > 0 ? "AD" : "BC");
        return token.count <= 3;
    case 'Q':
    case 'q':
        g_string_append(out, token.count == 3 ? "Q" : "");
        return put_short_number(out, (date.month + 2) / 3, token.count == 3 ? 1 : token.count);
    case 'M':
    case 'L':
        return put_short_number(out, date.month, token.count) ||
               put_name(out, month_names[date.month - 1], token.count);
    case 'd':
        return put_short_number(out, date.day, token.count);
    case 'D':
        return put_number(out, days - skep_days_from_civil(date.year, 1, 0), token.count);
    case 'w':
        return put_short_number(out, (saturday - skep_days_from_civil(week_year, 1, 1)) / 7 + 1, token.count);
    case 'W':
        return put_short_number(out, (date.day + 12 - since_sunday) / 7, token.count);
    case 'F':
        return put_short_number(out, (date.day - 1) % 7 + 1, token.count);
    case 'e':
    case 'c':
    case 'E':
        return (token.letter != 'E' && put_short_number(out, since_sunday + 1, token.count)) ||
               put_name(out, weekday_names[skep_weekday(days)], token.count);
    default:
        return false;
    }
}

static bool put_field(GString *out, Token token, SkepMoment moment, GTimeZone *zone) {
    int32_t hour = moment.second / 3600;
    switch (token.letter) {
    case 'H':
        return put_short_number(out, hour, token.count);
    case 'k':
        return put_short_number(out, hour == 0 ? 24 : hour, token.count);
    case 'K':
        return put_short_number(out, hour % 12, token.count);
    case 'h':
        return put_short_number(out, (hour + 11) % 12 + 1, token.count);
    case 'a':
        g_string_append(out, half_day_names[hour / 12]);
        return token.count == 1;
    case 'm':
        return put_short_number(out, moment.second / 60 % 60, token.count);
    case 's':
        return put_short_number(out, moment.second % 60, token.count);
    case 'S':
        return token.count <= SKEP_NANO_DIGITS &&
               put_number(out, moment.nanos / (int32_t)skep_pow10(SKEP_NANO_DIGITS - token.count),
                          token.count);
    case 'n':
        return put_number(out, moment.nanos, token.count);
    case 'z':
    case 'V':
    case 'Z':
    case 'X':
    case 'x':
        return put_zone(out, token, skep_timestamp(moment), zone);
    default:
        return put_date_field(out, token, moment.days);
    }
}

bool skep_date_pattern_format(const SkepValue *pattern, SkepInt128 nanos, GTimeZone *zone, GString *out) {
    Scanner scanner = {.at = pattern->bytes, .end = pattern->bytes + pattern->length};
    SkepMoment moment = skep_moment(nanos);
    for (Token token; next_token(&scanner, &token);)
        if (token.count == 0)
            g_string_append_c(out, token.letter);
        else if (!put_field(out, token, moment, zone))
            return false;
    return !scanner.is_quoted;
}

/* Parsing */

typedef struct {
    const char *at, *end;
    GTimeZone *zone;
    int32_t year, month, day, day_of_year, weekday, hour, half_day_hour, half_day, minute, second, fraction;
} Reading;

static bool read_number(Reading *reading, int min_digits, int max_digits, int32_t low, int32_t high,
                        int32_t *out) {
    const char *start = reading->at;
    uint64_t number = 0;
    reading->at = skep_parse_digits(
        start, start + MIN(reading->end - start, MIN(max_digits, MAX_FIELD_DIGITS)), &number);
    *out = (int32_t)number;
    return reading->at - start >= min_digits && *out >= low && *out <= high;
}

static bool read_short_number(Reading *reading, Token token, int32_t low, int32_t high, int32_t *out) {
    return read_number(reading, token.count, 2, low, high, out);
}

static bool read_name(Reading *reading, const char *const *names, int n_names, int count, int32_t *out) {
    for (*out = 0; *out < n_names; (*out)++) {
        size_t length = strnlen(names[*out], count == 4 ? SIZE_MAX / 2 : SHORT_NAME_LENGTH);
        if ((size_t)(reading->end - reading->at) >= length &&
            g_ascii_strncasecmp(reading->at, names[*out], length) == 0) {
            reading->at += length;
            return true;
        }
    }
    return false;
}

static bool read_zone(Reading *reading) {
    const char *start = reading->at;
    while (reading->at < reading->end &&
           (g_ascii_isalnum(*reading->at) || (*reading->at && strchr("/_+-:", *reading->at))))
        reading->at++;
    reading->zone = skep_time_zone_find(start, reading->at - start);
    return reading->zone != NULL;
}

static bool read_field(Reading *reading, Token token) {
    switch (token.letter) {
    case 'y':
    case 'u':
        if (!read_number(reading, token.count, token.count == 2 ? 2 : MAX(token.count, 4), 0, MAX_YEAR,
                         &reading->year))
            return false;
        reading->year += token.count == 2 ? 2000 : 0;
        return reading->year > 0 || token.letter == 'u';
    case 'M':
    case 'L':
        if (token.count <= 2)
            return read_short_number(reading, token, 1, 12, &reading->month);
        return read_name(reading, month_names, 12, token.count, &reading->month) && ++reading->month;
    case 'd':
        return read_short_number(reading, token, 1, 31, &reading->day);
    case 'D':
        return read_number(reading, token.count, 3, 1, 366, &reading->day_of_year);
    case 'E':
        return read_name(reading, weekday_names, 7, token.count, &reading->weekday);
    case 'H':
    case 'k':
        return read_short_number(reading, token, 0, 24, &reading->hour);
    case 'h':
    case 'K':
        return read_short_number(reading, token, 0, 12, &reading->half_day_hour);
    case 'a':
        return read_name(reading, half_day_names, 2, token.count, &reading->half_day);
    case 'm':
        return read_short_number(reading, token, 0, 59, &reading->minute);
    case 's':
        return read_short_number(reading, token, 0, 59, &reading->second);
    case 'S':
        return read_number(reading, token.count, token.count, 0, INT32_MAX, &reading->fraction);
    default:
        return strchr("zVZXx", token.letter) && read_zone(reading);
    }
}

/* A day past the end of its month becomes the last, as in Java's "smart" resolver. */
static bool resolve_days(const Reading *reading, int32_t *days) {
    if (reading->month != ABSENT && reading->day != ABSENT)
        *days = skep_days_from_civil(reading->year, reading->month,
                                     MIN(reading->day, skep_days_in_month(reading->year, reading->month)));
    else if (reading->day_of_year != ABSENT && reading->day_of_year <= 365 + skep_is_leap_year(reading->year))
        *days = skep_days_from_civil(reading->year, 1, reading->day_of_year);
    else
        return false;
    return reading->year != ABSENT && (reading->weekday == ABSENT || reading->weekday == skep_weekday(*days));
}

bool skep_date_pattern_parse(const SkepValue *pattern, const SkepValue *text, GTimeZone *zone,
                             int64_t *seconds) {
    Scanner scanner = {.at = pattern->bytes, .end = pattern->bytes + pattern->length};
    Reading reading = {.at = text->bytes, .end = text->bytes + text->length, .zone = zone};
    reading.year = reading.month = reading.day = reading.day_of_year = reading.weekday = ABSENT;
    reading.hour = reading.half_day_hour = reading.half_day = ABSENT;
    for (Token token; next_token(&scanner, &token);) {
        bool matches = token.count > 0 ? read_field(&reading, token)
                                       : reading.at < reading.end &&
                                             g_ascii_tolower(*reading.at++) == g_ascii_tolower(token.letter);
        if (!matches)
            return false;
    }
    SkepMoment moment = {0};
    if (reading.at != reading.end || !resolve_days(&reading, &moment.days))
        return false;
    if (reading.hour == ABSENT && reading.half_day_hour != ABSENT && reading.half_day != ABSENT)
        reading.hour = reading.half_day * 12 + reading.half_day_hour % 12;
    if (reading.hour != ABSENT)
        moment.second = reading.hour * 3600 + reading.minute * 60 + reading.second;
    *seconds = skep_timestamp_seconds(skep_local_to_utc(reading.zone, skep_timestamp(moment)));
    return moment.second <= SKEP_SECONDS_PER_DAY;
}
