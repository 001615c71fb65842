/* Compiles date patterns to tokens, and formats and parses by them. */
#include "common/date_pattern.h"

#include "common/value_text.h"
#include "common/zone_names.h"

#include <stdlib.h>

enum {
    SHORT_NAME_LETTERS = 3,
    LONG_NAME_LETTERS = 16,
    MAX_FIELD_DIGITS = 9,
    MAX_FIELD_BYTES = 64,
    MAX_SECTION_DEPTH = 100,
    MAX_SIMPLE_YEARS = 100000,
    MODIFIED_JULIAN_EPOCH = 40587, /* the number of 1970-01-01 */
    ABSENT = -1
};

const char *const skep_month_names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
const char *const skep_weekday_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                          "Friday", "Saturday", "Sunday"};
static const char *const half_day_names[] = {"AM", "PM"};
static const char *const era_names[] = {"BC", "AD", "Before Christ", "Anno Domini"};

static const char *const day_period_names[] = {
    "at night", "in the morning", "in the afternoon", "in the evening", "midnight", "noon", "mi", "n"};
enum { NIGHT, MORNING, AFTERNOON, EVENING, MIDNIGHT, NOON, NARROW_MIDNIGHT, NARROW_NOON };

/* Stand-ins for the letters that SimpleDateFormat gives another meaning. */
enum { ISO_WEEKDAY = '1', MILLISECOND = '2', WEEKDAY_IN_MONTH = '3' };

/* A run of one letter, a bracket of an optional section, or with a count of 0 a literal byte. */
typedef struct {
    char letter;
    uint8_t count, padded_width;
} Token;

struct SkepDatePattern {
    bool is_valid, is_simple;
    size_t n_tokens, max_bytes;
    Token tokens[];
};

/* Compiling */

static bool is_valid_run(char letter, size_t count) {
    static const struct {
        const char *letters;
        size_t max_count;
    } limits[] = {{"aFW", 1},          {"dhHkKmswV", 2}, {"D", 3},       {"Ozv", 4},
                  {"BGMLQqEecXxZ", 5}, {"S", 9},         {"gyuYnNA", 19}};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        if (strchr(limits[i].letters, letter))
            return count <= limits[i].max_count && (count == 1 || count >= 4 || !strchr("Bv", letter));
    return false;
}

/* Turns a run of SimpleDateFormat's into the one that writes the same here. */
static bool translate_simple_run(char *letter, size_t *count) {
    if (!strchr("GyYMLwWDdFEuaHkKhmsSzZX", *letter) || *count > (*letter == 'X' ? 3 : MAX_FIELD_BYTES / 2))
        return false;
    if (strchr("MLEz", *letter))
        *count = MIN(*count, 4);
    if (strchr("GZ", *letter))
        *count = 1;
    if (strchr("uSF", *letter))
        *letter = (char)(*letter == 'u' ? ISO_WEEKDAY : *letter == 'S' ? MILLISECOND : WEEKDAY_IN_MONTH);
    return true;
}

static SkepDatePattern *compile(const char *text, size_t length, bool is_simple) {
    SkepDatePattern *pattern = g_malloc0(sizeof *pattern + length * sizeof(Token));
    bool is_quoted = false, is_valid = true;
    size_t padded_width = 0;
    int depth = 0;
    for (const char *at = text, *end = text + length; at < end && is_valid;) {
        char letter = *at++;
        size_t count = 0;
        if (letter == '\'' && (at == end || *at != '\'')) {
            is_quoted = !is_quoted;
            continue;
        }
        if (letter == '\'') {
            at++;
        } else if (!is_quoted && g_ascii_isalpha(letter)) {
            for (count = 1; at < end && *at == letter; at++)
                count++;
            if (letter == 'p' && !is_simple && count <= MAX_FIELD_BYTES) {
                padded_width = count;
                continue;
            }
            is_valid = is_simple ? translate_simple_run(&letter, &count) : is_valid_run(letter, count);
        } else if (!is_quoted && !is_simple) {
            count = letter == '[' || letter == ']';
            depth += (letter == '[') - (letter == ']');
            is_valid =
                depth >= 0 && depth <= MAX_SECTION_DEPTH && letter != '#' && letter != '{' && letter != '}';
        }
        pattern->tokens[pattern->n_tokens++] = (Token){letter, (uint8_t)count, (uint8_t)padded_width};
        pattern->max_bytes += count > 0 || padded_width > 0 ? MAX_FIELD_BYTES : 1;
        padded_width = 0;
    }
    pattern->is_valid = is_valid && !is_quoted;
    pattern->is_simple = is_simple;
    return pattern;
}

SkepDatePattern *skep_date_pattern_new(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    return compile(text, length, false);
}

SkepDatePattern *skep_date_pattern_new_simple(const char *text, size_t length) {
    return compile(text, length, true);
}

bool skep_date_pattern_counts_weeks(const SkepDatePattern *pattern) {
    for (size_t i = 0; pattern->is_simple && i < pattern->n_tokens; i++)
        if (pattern->tokens[i].count > 0 &&
            strchr((char[]){'Y', 'w', 'W', WEEKDAY_IN_MONTH, 0}, pattern->tokens[i].letter))
            return true;
    return false;
}

void skep_date_pattern_free(SkepDatePattern *pattern) {
    g_free(pattern);
}

size_t skep_date_pattern_bytes(const SkepDatePattern *pattern) {
    return pattern->max_bytes;
}

/* Formatting. The `put_` functions write at `at` and return where they stopped. */

SKEP_INLINE char *put_pair(char *at, uint32_t number) {
    at[0] = (char)('0' + number / 10);
    at[1] = (char)('0' + number % 10);
    return at + 2;
}

SKEP_INLINE char *put_number(char *at, int64_t number, int min_digits) {
    if (min_digits == 2 && (uint64_t)number < 100)
        return put_pair(at, (uint32_t)number);
    if (min_digits == 4 && (uint64_t)number < 10000)
        return put_pair(put_pair(at, (uint32_t)number / 100), (uint32_t)number % 100);
    *at = '-';
    at += number < 0;
    for (int i = number ? skep_decimal_digits(number) : 1; i < min_digits; i++)
        *at++ = '0';
    return at + skep_format_integer(at, llabs(number));
}

static char *put_text(char *at, const char *text) {
    return mempcpy(at, text, MIN(strlen(text), MAX_FIELD_BYTES));
}

SKEP_INLINE char *put_year(char *at, int32_t year, int count) {
    if (count >= 4 && year > 9999 && !skep_decimal_fits(year, count))
        *at++ = '+';
    return put_number(at, count == 2 ? abs(year) % 100 : year, count);
}

static char *put_name(char *at, const char *name, int count) {
    return count == 4 ? put_text(at, name) : mempcpy(at, name, count == 5 ? 1 : SHORT_NAME_LETTERS);
}

static char *put_quarter(char *at, int32_t quarter, int count) {
    static const char *const endings[] = {"st quarter", "nd quarter", "rd quarter", "th quarter"};
    at = put_number(put_text(at, count == 3 ? "Q" : ""), quarter, count == 2 ? 2 : 1);
    return put_text(at, count == 4 ? endings[(quarter + 3) & 3] : "");
}

static char *put_offset(char *at, int32_t offset, Token token) {
    bool is_z = token.letter == 'Z', has_prefix = token.letter == 'O' || (is_z && token.count == 4);
    bool has_colon = has_prefix || token.count == 5 || (!is_z && token.count == 3);
    at = put_text(at, has_prefix ? "GMT" : "");
    if (offset == 0 && (has_prefix || token.letter == 'X' || (is_z && has_colon)))
        return put_text(at, has_prefix ? "" : "Z");
    at = put_number(put_text(at, offset < 0 ? "-" : "+"), abs(offset) / 3600,
                    has_prefix && token.count == 1 ? 1 : 2);
    if (is_z || token.count > 1 || offset % 3600 != 0)
        at = put_number(put_text(at, has_colon ? ":" : ""), abs(offset) / 60 % 60, 2);
    return at;
}

static char *put_zone(char *at, Token token, SkepInt128 nanos, GTimeZone *zone) {
    SkepInt128 instant = skep_local_to_utc(zone, nanos);
    int32_t offset = (int32_t)((nanos - instant) / SKEP_NANOS_PER_SECOND);
    if (token.letter == 'v' || (token.letter == 'z' && token.count == 4)) {
        SkepZoneStyle style = token.letter == 'z' ? SKEP_ZONE_SEASONAL
                              : token.count == 4  ? SKEP_ZONE_GENERIC
                                                  : SKEP_ZONE_GENERIC_SHORT;
        const char *name = skep_zone_name(zone, skep_timestamp_seconds(instant), style);
        return name ? put_text(at, name) : put_offset(at, offset, (Token){.letter = 'O', .count = 4});
    }
    if (token.letter != 'z' && token.letter != 'V')
        return put_offset(at, offset, token);
    if (!zone || token.letter == 'V')
        return put_text(at, zone ? g_time_zone_get_identifier(zone) : "UTC");
    return put_text(
        at, g_time_zone_get_abbreviation(zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL,
                                                                         skep_timestamp_seconds(instant))));
}

/* Weeks start on Sunday, and belong to the year that their Saturday is in. */
static char *put_week_field(char *at, Token token, int32_t days, SkepCivil date) {
    int32_t since_sunday = (skep_weekday(days) + 1) % 7, saturday = days - since_sunday + 6;
    int32_t week_year = skep_civil_from_days(saturday).year;
    switch (token.letter) {
    case 'Y':
        return put_year(at, week_year, token.count);
    case 'w':
        return put_number(at, (saturday - skep_days_from_civil(week_year, 1, 1)) / 7 + 1, token.count);
    case 'W':
        return put_number(at, (date.day + 12 - since_sunday) / 7, token.count);
    case 'F':
        return put_number(at, (date.day - 1) % 7 + 1, 1);
    case WEEKDAY_IN_MONTH:
        return put_number(at, (date.day - 1) / 7 + 1, token.count);
    case ISO_WEEKDAY:
        return put_number(at, skep_weekday(days) + 1, token.count);
    default:
        return token.letter != 'E' && token.count <= 2
                   ? put_number(at, since_sunday + 1, token.count)
                   : put_name(at, skep_weekday_names[skep_weekday(days)], token.count);
    }
}

static int day_period(int32_t second, bool is_narrow) {
    int32_t hour = second / 3600;
    if (second % (12 * 3600) < 60)
        return (is_narrow ? NARROW_MIDNIGHT : MIDNIGHT) + hour / 12;
    return hour < 21 ? hour / 6 : NIGHT;
}

static char *put_rare_field(char *at, Token token, SkepMoment moment, SkepCivil date, GTimeZone *zone) {
    int32_t hour = moment.second / 3600;
    int64_t nano_of_day = moment.second * SKEP_NANOS_PER_SECOND + moment.nanos;
    switch (token.letter) {
    case '[':
    case ']':
        return at;
    case 'u':
        return put_year(at, date.year, token.count);
    case 'G':
        return put_text(at, era_names[(date.year > 0) + 2 * (token.count == 4)]) - (token.count == 5);
    case 'Q':
    case 'q':
        return put_quarter(at, (date.month + 2) / 3, token.count);
    case 'D':
        return put_number(at, moment.days - skep_days_from_civil(date.year, 1, 0), token.count);
    case 'k':
        return put_number(at, hour == 0 ? 24 : hour, token.count);
    case 'K':
        return put_number(at, hour % 12, token.count);
    case 'h':
        return put_number(at, (hour + 11) % 12 + 1, token.count);
    case 'a':
        return put_text(at, half_day_names[hour / 12]);
    case 'B':
        return put_text(at, day_period_names[day_period(moment.second, token.count == 5)]);
    case 'g':
        return put_number(at, moment.days + MODIFIED_JULIAN_EPOCH, token.count);
    case 'S':
        return put_number(at, moment.nanos / (int32_t)skep_pow10(SKEP_NANO_DIGITS - token.count),
                          token.count);
    case MILLISECOND:
        return put_number(at, moment.nanos / 1000000, token.count);
    case 'n':
        return put_number(at, moment.nanos, token.count);
    case 'N':
        return put_number(at, nano_of_day, token.count);
    case 'A':
        return put_number(at, nano_of_day / 1000000, token.count);
    default:
        return strchr("zvVZXxO", token.letter) ? put_zone(at, token, skep_timestamp(moment), zone)
                                               : put_week_field(at, token, moment.days, date);
    }
}

SKEP_INLINE char *put_token(char *at, Token token, SkepMoment moment, SkepCivil date, GTimeZone *zone) {
    if (token.count == 0) {
        *at = token.letter;
        return at + 1;
    }
    switch (token.letter) {
    case 'y':
        return put_year(at, date.year > 0 ? date.year : 1 - date.year, token.count);
    case 'M':
    case 'L':
        return token.count <= 2 ? put_number(at, date.month, token.count)
                                : put_name(at, skep_month_names[date.month - 1], token.count);
    case 'd':
        return put_number(at, date.day, token.count);
    case 'H':
        return put_number(at, moment.second / 3600, token.count);
    case 'm':
        return put_number(at, moment.second / 60 % 60, token.count);
    case 's':
        return put_number(at, moment.second % 60, token.count);
    default:
        return put_rare_field(at, token, moment, date, zone);
    }
}

char *skep_date_pattern_format(const SkepDatePattern *pattern, SkepInt128 nanos, GTimeZone *zone, char *out) {
    if (!pattern->is_valid)
        return NULL;
    SkepMoment moment = skep_moment(nanos);
    SkepCivil date = skep_civil_from_days(moment.days);
    for (const Token *token = pattern->tokens, *end = token + pattern->n_tokens; token < end; token++) {
        char *start = out;
        out = put_token(out, *token, moment, date, zone);
        if (out - start < token->padded_width) {
            size_t n_spaces = token->padded_width - (out - start);
            memmove(start + n_spaces, start, out - start);
            memset(start, ' ', n_spaces);
            out += n_spaces;
        }
    }
    return out;
}

/* Parsing */

typedef struct {
    const char *at, *end;
    GTimeZone *zone;
    int32_t era, year, month, day, day_of_year, weekday, hour, half_day_hour, half_day, minute, second, nanos;
    int32_t day_period, julian_day, millis;
} Reading;

bool skep_read_name(const char **at, const char *end, const char *const *names, int n_names,
                    size_t max_letters, int32_t *index) {
    for (*index = 0; *index < n_names; (*index)++) {
        size_t length = strnlen(names[*index], max_letters);
        if ((size_t)(end - *at) >= length && g_ascii_strncasecmp(*at, names[*index], length) == 0) {
            *at += length;
            return true;
        }
    }
    return false;
}

static bool read_number(Reading *reading, int min_digits, int max_digits, int32_t low, int32_t high,
                        int32_t *out) {
    const char *start = reading->at;
    uint64_t number = 0;
    reading->at = skep_parse_digits(
        start, start + MIN(reading->end - start, MIN(max_digits, MAX_FIELD_DIGITS)), &number);
    *out = (int32_t)number;
    return reading->at - start >= min_digits && *out >= low && *out <= high;
}

static bool read_name(Reading *reading, const char *const *names, int n_names, int count, int32_t *out) {
    return skep_read_name(&reading->at, reading->end, names, n_names,
                          count == 4 ? LONG_NAME_LETTERS : SHORT_NAME_LETTERS, out);
}

/* As in Java, an abbreviation stands for its region, whichever season it names. */
static bool read_zone(Reading *reading, Token token) {
    bool is_named = token.letter == 'z' || token.letter == 'v';
    const char *start = reading->at, *region = is_named && token.count == 4
                                                   ? skep_read_zone_name(&reading->at, reading->end)
                                                   : NULL;
    while (!region && reading->at < reading->end &&
           (g_ascii_isalnum(*reading->at) || (*reading->at && strchr("/_+-:", *reading->at))))
        reading->at++;
    size_t length = reading->at - start;
    region = region ? region : skep_zone_abbreviated(start, length);
    reading->zone = skep_time_zone_find(region ? region : start, region ? strlen(region) : length);
    return reading->zone != NULL;
}

static bool read_token(Reading *reading, Token token) {
    for (int i = 1; i < token.padded_width && reading->at < reading->end && *reading->at == ' '; i++)
        reading->at++;
    if (token.count == 0)
        return reading->at < reading->end &&
               (*reading->at++ == token.letter ||
                g_ascii_tolower(reading->at[-1]) == g_ascii_tolower(token.letter));
    switch (token.letter) {
    case 'G':
        return read_name(reading, token.count == 4 ? era_names + 2 : era_names, 2, token.count,
                         &reading->era);
    case 'y':
    case 'u':
        if (!read_number(reading, token.count, token.count == 2 ? 2 : MAX(token.count, 4), 0, 999999,
                         &reading->year))
            return false;
        reading->year += token.count == 2 ? 2000 : 0;
        return reading->year > 0 || token.letter == 'u';
    case 'M':
    case 'L':
        if (token.count <= 2)
            return read_number(reading, token.count, 2, 1, 12, &reading->month);
        return read_name(reading, skep_month_names, 12, token.count, &reading->month) && ++reading->month;
    case 'd':
        return read_number(reading, token.count, 2, 1, 31, &reading->day);
    case 'D':
        return read_number(reading, token.count, 3, 1, 366, &reading->day_of_year);
    case 'E':
        return read_name(reading, skep_weekday_names, 7, token.count, &reading->weekday);
    case 'H':
    case 'k':
        return read_number(reading, token.count, 2, 0, 24, &reading->hour);
    case 'h':
    case 'K':
        return read_number(reading, token.count, 2, 0, 12, &reading->half_day_hour);
    case 'a':
        return read_name(reading, half_day_names, 2, token.count, &reading->half_day);
    case 'B':
        return skep_read_name(&reading->at, reading->end, day_period_names,
                              token.count == 5 ? NARROW_NOON + 1 : NOON + 1, G_MAXINT, &reading->day_period);
    case 'g':
        return read_number(reading, token.count, MAX_FIELD_DIGITS, 0, 3000000, &reading->julian_day);
    case 'm':
        return read_number(reading, token.count, 2, 0, 59, &reading->minute);
    case 's':
        return read_number(reading, token.count, 2, 0, 59, &reading->second);
    case 'n':
        return read_number(reading, token.count, MAX_FIELD_DIGITS, 0, INT32_MAX, &reading->nanos);
    case 'S':
        if (!read_number(reading, token.count, token.count, 0, INT32_MAX, &reading->nanos))
            return false;
        reading->nanos *= (int32_t)skep_pow10(SKEP_NANO_DIGITS - token.count);
        return true;
    default:
        return strchr("zvVZXxO", token.letter) && read_zone(reading, token);
    }
}

/* Reads up to the bracket that closes this section, and leaves `*token` there whether or not the text fits.
 */
static bool read_section(Reading *reading, const Token **token, const Token *end) {
    bool fits = true;
    for (; *token < end && !((*token)->count > 0 && (*token)->letter == ']'); *token += *token < end) {
        if ((*token)->count == 0 || (*token)->letter != '[') {
            fits = fits && read_token(reading, **token);
            continue;
        }
        Reading attempt = *reading;
        (*token)++;
        if (read_section(&attempt, token, end))
            *reading = attempt;
    }
    return fits;
}

/* A day past the end of its month becomes the last, as in Java's "smart" resolver. */
static bool resolve_days(const Reading *reading, int32_t *days) {
    int32_t year = reading->era == 0 ? 1 - reading->year : reading->year;
    if (reading->julian_day != ABSENT) {
        *days = reading->julian_day - MODIFIED_JULIAN_EPOCH;
        return true;
    }
    if (reading->month != ABSENT && reading->day != ABSENT)
        *days = skep_days_from_civil(year, reading->month,
                                     MIN(reading->day, skep_days_in_month(year, reading->month)));
    else if (reading->day_of_year != ABSENT && reading->day_of_year <= 365 + skep_is_leap_year(year))
        *days = skep_days_from_civil(year, 1, reading->day_of_year);
    else
        return false;
    return reading->year != ABSENT && (reading->weekday == ABSENT || reading->weekday == skep_weekday(*days));
}

/* Parsing as SimpleDateFormat does */

static bool is_numeric(Token token) {
    return token.count > 0 && !strchr("GEazZX", token.letter) &&
           !(strchr("ML", token.letter) && token.count > 2);
}

static bool read_either_name(Reading *reading, const char *const *names, int n_names, int32_t *out) {
    return read_name(reading, names, n_names, 4, out) || read_name(reading, names, n_names, 3, out);
}

static bool read_simple_name(Reading *reading, Token token) {
    switch (token.letter) {
    case 'G':
        return read_name(reading, era_names, 2, 1, &reading->era);
    case 'E':
        return read_either_name(reading, skep_weekday_names, 7, &reading->weekday);
    case 'a':
        return read_name(reading, half_day_names, 2, 1, &reading->half_day);
    case 'M':
    case 'L':
        return read_either_name(reading, skep_month_names, 12, &reading->month) && ++reading->month;
    default:
        return read_zone(reading, (Token){.letter = 'z', .count = 4});
    }
}

/* Two digits name a year in the century that began 80 years ago. */
static int32_t year_ending_in(int32_t digits) {
    int32_t first = skep_civil_from_days((int32_t)(g_get_real_time() / G_TIME_SPAN_DAY)).year - 80;
    return first + (digits + 100 - first % 100) % 100;
}

/* A number takes every digit that it finds, unless another follows it at once. */
static bool read_simple_number(Reading *reading, Token token, bool is_abutted) {
    const char *start = reading->at;
    bool is_negative = start < reading->end && *start == '-';
    int32_t number = 0;
    reading->at += is_negative;
    if (!read_number(reading, 1, is_abutted ? token.count - is_negative : MAX_FIELD_DIGITS, 0, INT32_MAX,
                     &number))
        return false;
    number = is_negative ? -number : number;
    switch (token.letter) {
    case 'y':
        reading->year =
            token.count <= 2 && !is_negative && reading->at - start == 2 ? year_ending_in(number) : number;
        return true;
    case 'D':
        reading->month = 1;
        G_GNUC_FALLTHROUGH;
    case 'd':
        reading->day = number;
        return true;
    case 'H':
    case 'k':
        reading->hour = token.letter == 'k' && number == 24 ? 0 : number;
        return true;
    case 'h':
    case 'K':
        reading->half_day_hour = token.letter == 'h' && number == 12 ? 0 : number;
        return true;
    default:
        *(token.letter == 'm'           ? &reading->minute
          : token.letter == 's'         ? &reading->second
          : token.letter == MILLISECOND ? &reading->millis
          : token.letter == ISO_WEEKDAY ? &reading->weekday
                                        : &reading->month) = number;
        return true;
    }
}

static bool parse_simply(const SkepDatePattern *pattern, Reading *reading, SkepInt128 *nanos) {
    for (const Token *token = pattern->tokens, *end = token + pattern->n_tokens; token < end; token++) {
        while (token->count > 0 && reading->at < reading->end &&
               (*reading->at == ' ' || *reading->at == '\t'))
            reading->at++;
        if (!(token->count == 0 ? reading->at < reading->end && *reading->at++ == token->letter
              : is_numeric(*token)
                  ? read_simple_number(reading, *token, token + 1 < end && is_numeric(token[1]))
                  : read_simple_name(reading, *token)))
            return false;
    }
    int64_t months =
        (reading->era == 0 ? 1 - (int64_t)reading->year : reading->year) * 12 + reading->month - 1;
    if (llabs(months) > (int64_t)MAX_SIMPLE_YEARS * 12 || abs(reading->day) > MAX_SIMPLE_YEARS * 365)
        return false;
    int32_t month = (int32_t)(months % 12 + 12) % 12;
    int64_t days = skep_days_from_civil((int32_t)(months - month) / 12, month + 1, 1) + reading->day - 1;
    int64_t hour =
        reading->hour != INT32_MIN ? reading->hour : reading->half_day * 12 + reading->half_day_hour;
    SkepInt128 millis =
        (((days * 24 + hour) * 60 + reading->minute) * 60 + reading->second) * 1000 + reading->millis;
    *nanos = skep_local_to_utc(reading->zone, millis * 1000000);
    return true;
}

bool skep_date_pattern_parse(const SkepDatePattern *pattern, const char *text, size_t length, GTimeZone *zone,
                             SkepInt128 *nanos) {
    Reading reading = {.at = text, .end = text + length, .zone = zone};
    if (pattern->is_simple) {
        reading.year = 1970;
        reading.era = reading.month = reading.day = 1;
        reading.hour = INT32_MIN;
        return pattern->is_valid && parse_simply(pattern, &reading, nanos);
    }
    reading.era = reading.year = reading.month = reading.day = reading.day_of_year = reading.weekday = ABSENT;
    reading.hour = reading.half_day_hour = reading.half_day = reading.day_period = reading.julian_day =
        ABSENT;
    const Token *token = pattern->tokens;
    SkepMoment moment = {0};
    if (!pattern->is_valid || !read_section(&reading, &token, token + pattern->n_tokens) ||
        reading.at != reading.end || !resolve_days(&reading, &moment.days))
        return false;
    if (reading.day_period != ABSENT)
        reading.half_day = reading.day_period == NIGHT      ? reading.half_day_hour % 12 >= 9
                           : reading.day_period >= MIDNIGHT ? reading.day_period % 2
                                                            : reading.day_period != MORNING;
    /* With no AM or PM, Java drops the time of day. This takes it as AM, as Hive did before version 4. */
    if (reading.hour == ABSENT && reading.half_day_hour != ABSENT)
        reading.hour = (reading.half_day == 1 ? 12 : 0) + reading.half_day_hour % 12;
    if (reading.hour != ABSENT)
        moment = (SkepMoment){moment.days, reading.hour * 3600 + reading.minute * 60 + reading.second,
                              reading.nanos};
    *nanos = skep_local_to_utc(reading.zone, skep_timestamp(moment));
    return moment.second <= SKEP_SECONDS_PER_DAY;
}
