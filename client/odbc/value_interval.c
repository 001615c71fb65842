/* ODBC's thirteen interval types, to and from Hive's two. Fractions of a second are microseconds, which is
 * ODBC's default precision. */
#include "client/odbc/value.h"

#define MICROS_PER_SECOND 1000000
#define NANOS_PER_MICRO 1000

typedef enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND } Field;

/* In months, or in seconds. */
static const int64_t units[] = {12, 1, SKEP_SECONDS_PER_DAY, 3600, 60, 1};

/* In the order of the type codes. */
static const struct {
    Field first, last;
} spans[] = {{YEAR, YEAR},     {MONTH, MONTH}, {DAY, DAY},      {HOUR, HOUR},  {MINUTE, MINUTE},
             {SECOND, SECOND}, {YEAR, MONTH},  {DAY, HOUR},     {DAY, MINUTE}, {DAY, SECOND},
             {HOUR, MINUTE},   {HOUR, SECOND}, {MINUTE, SECOND}};

static SQLUINTEGER *field_of(SQL_INTERVAL_STRUCT *interval, Field field) {
    SQL_YEAR_MONTH_STRUCT *months = &interval->intval.year_month;
    SQL_DAY_SECOND_STRUCT *time = &interval->intval.day_second;
    return (SQLUINTEGER *[]){&months->year, &months->month, &time->day,
                             &time->hour,   &time->minute,  &time->second}[field];
}

bool odbc_interval_has_months(SQLSMALLINT type) {
    return spans[type - SQL_INTERVAL_YEAR].first <= MONTH;
}

/* In months, or in nanoseconds. A number counts the one field of a type that has one. */
static const char *read_total(const OdbcValue *value, SQLSMALLINT c_type, SkepInt128 *total) {
    Field first = spans[c_type - SQL_INTERVAL_YEAR].first;
    SkepDecimal number;
    if (first == spans[c_type - SQL_INTERVAL_YEAR].last && !odbc_value_number(value, &number)) {
        if (!skep_decimal_at_scale(number, SKEP_NANO_DIGITS, total) || !skep_fits_int64(*total))
            return "22015";
        *total *= units[first];
        bool is_cut = first <= MONTH && *total % SKEP_NANOS_PER_SECOND;
        *total /= first <= MONTH ? SKEP_NANOS_PER_SECOND : 1;
        return is_cut ? "01S07" : NULL;
    }
    if (value->kind != ODBC_TEXT)
        return "07006";
    if (first > MONTH)
        return skep_parse_interval_day_time(value->bytes, value->length, total) ? NULL : "22018";
    int32_t months;
    if (!skep_parse_interval_year_month(value->bytes, value->length, &months))
        return "22018";
    *total = months;
    return NULL;
}

const char *odbc_interval_store(const OdbcValue *value, SQLSMALLINT c_type, SQL_INTERVAL_STRUCT *interval) {
    SkepInt128 total = 0;
    const char *state = read_total(value, c_type, &total);
    if (state && !odbc_is_warning(state))
        return state;
    interval->interval_type = (SQLINTERVAL)(c_type - SQL_INTERVAL_YEAR + SQL_IS_YEAR);
    interval->interval_sign = (SQLSMALLINT)(total < 0);
    SkepUInt128 rest = skep_magnitude(total);
    Field last = spans[c_type - SQL_INTERVAL_YEAR].last;
    for (Field field = spans[c_type - SQL_INTERVAL_YEAR].first; field <= last; field++) {
        uint64_t unit = (uint64_t)(units[field] * (field <= MONTH ? 1 : SKEP_NANOS_PER_SECOND));
        if (rest / unit > UINT32_MAX)
            return "22015";
        *field_of(interval, field) = (SQLUINTEGER)(rest / unit);
        rest %= unit;
    }
    if (last == SECOND) {
        interval->intval.day_second.fraction = (SQLUINTEGER)(rest / NANOS_PER_MICRO);
        rest %= NANOS_PER_MICRO;
    }
    return rest ? "01S07" : state;
}

void odbc_interval_spell(SQLSMALLINT c_type, const SQL_INTERVAL_STRUCT *interval, GString *out) {
    SQL_INTERVAL_STRUCT fields = *interval;
    Field last = spans[c_type - SQL_INTERVAL_YEAR].last;
    int64_t total = 0, micros = last == SECOND ? fields.intval.day_second.fraction : 0;
    for (Field field = spans[c_type - SQL_INTERVAL_YEAR].first; field <= last; field++)
        total += *field_of(&fields, field) * units[field];
    g_string_append(out, fields.interval_sign ? "-" : "");
    if (last <= MONTH) {
        g_string_append_printf(out, "%" G_GINT64_FORMAT "-%d", total / 12, (int)(total % 12));
        return;
    }
    char text[SKEP_VALUE_TEXT_BYTES];
    SkepInt128 nanos = ((SkepInt128)total * MICROS_PER_SECOND + micros) * NANOS_PER_MICRO;
    g_string_append_len(out, text, (gssize)skep_format_interval_day_time(text, nanos));
}
