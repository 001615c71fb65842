/* Functions of dates and times. */
#include "common/date_pattern.h"
#include "exec/functions/exact.h"
#include "exec/functions/rounding.h"

#include <math.h>

enum { SECONDS_PER_MONTH = 31 * 86400 }; /* as months_between() counts */

/* About 300,000 years, which the calendar can handle. */
#define MAX_SECONDS INT64_C(10000000000000)

typedef enum { YEAR, QUARTER, MONTH, WEEK, DAY, DAY_OF_WEEK, HOUR, MINUTE, SECOND } Part;

static GTimeZone *zone_of(const SkepRow *row) {
    return row->call->environment->time_zone;
}

static void *compile_pattern(const char *text, size_t length, GError **error) {
    return skep_date_pattern_new(text, length, error);
}

static void *compile_simple_pattern(const char *text, size_t length, GError **error G_GNUC_UNUSED) {
    return skep_date_pattern_new_simple(text, length);
}

static void *compile_simple_reader(const char *text, size_t length, GError **error) {
    SkepDatePattern *pattern = skep_date_pattern_new_simple(text, length);
    if (!skep_date_pattern_counts_weeks(pattern))
        return pattern;
    skep_date_pattern_free(pattern);
    skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS,
                   "Reading a time by Y, w, W or F is not supported with "
                   "hive.datetime.formatter=SIMPLE; the year is y");
    return NULL;
}

static const SkepCompiler patterns = {compile_pattern, (GDestroyNotify)skep_date_pattern_free},
                          simple_patterns = {compile_simple_pattern, (GDestroyNotify)skep_date_pattern_free},
                          simple_readers = {compile_simple_reader, (GDestroyNotify)skep_date_pattern_free};

/* The argument at `index`, or the usual pattern if the call ends before it. */
static const SkepDatePattern *pattern_of(SkepRow *row, uint32_t index, const SkepCompiler *compiler) {
    static const char usual_text[] = "yyyy-MM-dd HH:mm:ss";
    static const SkepValue usual = {.bytes = usual_text, .length = sizeof usual_text - 1};
    return skep_compiled(row->call, index < row->call->n_args ? &row->args[index] : &usual, compiler,
                         &row->error);
}

static bool return_formatted(SkepRow *row, const SkepDatePattern *pattern, SkepInt128 nanos,
                             GTimeZone *zone) {
    char *start = pattern ? skep_row_room(row, skep_date_pattern_bytes(pattern)) : NULL;
    char *end = start ? skep_date_pattern_format(pattern, nanos, zone, start) : NULL;
    return end && skep_return_space(row, end - start);
}

/* Parts of dates */

SKEP_INLINE int32_t date_part(int32_t days, Part part) {
    if (part == DAY_OF_WEEK)
        return (skep_weekday(days) + 1) % 7 + 1;
    if (part == WEEK) { /* ISO 8601: a week belongs to the year of its Thursday */
        uint32_t thursday = (uint32_t)days - skep_weekday(days) + 3;
        return (
            int32_t)((thursday - skep_days_from_civil(skep_civil_from_days((int32_t)thursday).year, 1, 1)) /
                         7 +
                     1);
    }
    SkepCivil date = skep_civil_from_days(days);
    return part == YEAR      ? date.year
           : part == QUARTER ? (date.month + 2) / 3
           : part == MONTH   ? date.month
                             : date.day;
}

SKEP_INLINE void extract_rows(void *restrict out, SkepPhys width, const int32_t *restrict days, size_t n_rows,
                              Part part) {
    for (size_t i = 0; i < n_rows; i++)
        skep_store(out, width, i, date_part(days[i], part));
}

/* A year has 16 or 32 bits, and the other parts have 8. */
SKEP_INLINE void extract_body(const SkepVector *out, const int32_t *days, Part part) {
    if (part == YEAR && out->phys == SKEP_PHYS_I16)
        extract_rows(out->data, SKEP_PHYS_I16, days, out->n_rows, YEAR);
    else if (part == YEAR)
        extract_rows(out->data, SKEP_PHYS_I32, days, out->n_rows, YEAR);
    else if (part == QUARTER)
        extract_rows(out->data, SKEP_PHYS_I8, days, out->n_rows, QUARTER);
    else if (part == MONTH)
        extract_rows(out->data, SKEP_PHYS_I8, days, out->n_rows, MONTH);
    else if (part == WEEK)
        extract_rows(out->data, SKEP_PHYS_I8, days, out->n_rows, WEEK);
    else if (part == DAY)
        extract_rows(out->data, SKEP_PHYS_I8, days, out->n_rows, DAY);
    else
        extract_rows(out->data, SKEP_PHYS_I8, days, out->n_rows, DAY_OF_WEEK);
}
SKEP_DEFINE_KERNEL(extract, (const SkepVector *out, const int32_t *days, Part part), (out, days, part))

static const SkepVector *extract_from_dates(const SkepCall *call, Part part) {
    static const int8_t greatest[] = {
        [QUARTER] = 4, [MONTH] = 12, [WEEK] = 53, [DAY] = 31, [DAY_OF_WEEK] = 7};
    const SkepVector *input = skep_vector_flatten(call->arena, call->args[0]);
    const int32_t *days = skep_vector_resize(call->arena, input, SKEP_PHYS_I32)->data;
    bool is_bounded = input->phys != SKEP_PHYS_I128 && input->min >= skep_days_from_civil(INT16_MIN, 1, 1) &&
                      input->max <= skep_days_from_civil(INT16_MAX, 1, 1);
    SkepVector *result =
        part == YEAR ? skep_vector_new(call->arena, is_bounded ? SKEP_PHYS_I16 : SKEP_PHYS_I32, call->n_rows)
                     : skep_ranged_vector(call, 1, greatest[part]);
    extract(result, days, part);
    if (part != YEAR)
        return result;
    if (!is_bounded) {
        result->valid = call->valid;
        return skep_vector_narrow(call->arena, result);
    }
    result->min = date_part((int32_t)input->min, YEAR);
    result->max = date_part((int32_t)input->max, YEAR);
    return result;
}

static bool resolve_or_keep(SkepSignature *signature, bool keeps_argument, GError **error) {
    signature->result = skep_type(SKEP_TYPE_INT);
    return keeps_argument || skep_resolve_usage(signature, error);
}

static bool resolve_month_part(SkepSignature *signature, GError **error) {
    return resolve_or_keep(signature, signature->args[0]->kind == SKEP_TYPE_INTERVAL_YEAR_MONTH, error);
}

static bool resolve_day(SkepSignature *signature, GError **error) {
    return resolve_or_keep(signature, signature->args[0]->kind == SKEP_TYPE_INTERVAL_DAY_TIME, error);
}

/* Text may be a time with no date. */
static bool resolve_clock_part(SkepSignature *signature, GError **error) {
    return resolve_or_keep(signature, skep_type_is_text(signature->args[0]), NULL) ||
           resolve_day(signature, error);
}

static bool interval_years_row(SkepRow *row) {
    return skep_return_integer(row, (int32_t)row->args[0].integer / 12);
}

static bool interval_months_row(SkepRow *row) {
    return skep_return_integer(row, (int32_t)row->args[0].integer % 12);
}

static bool interval_days_row(SkepRow *row) {
    return skep_return_integer(row, row->args[0].integer / SKEP_NANOS_PER_DAY);
}

static const SkepVector *extract_part(const SkepCall *call, Part part, SkepRowFunction of_interval) {
    return call->arg_types[0]->kind == SKEP_TYPE_DATE ? extract_from_dates(call, part)
                                                      : skep_map_rows(call, of_interval, NULL);
}

static const SkepVector *run_year(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_part(call, YEAR, interval_years_row);
}

static const SkepVector *run_month(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_part(call, MONTH, interval_months_row);
}

static const SkepVector *run_day(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_part(call, DAY, interval_days_row);
}

static const SkepVector *run_quarter(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_from_dates(call, QUARTER);
}

static const SkepVector *run_weekofyear(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_from_dates(call, WEEK);
}

static const SkepVector *run_dayofweek(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_from_dates(call, DAY_OF_WEEK);
}

static bool return_clock_part(SkepRow *row, int32_t unit_seconds, int32_t n_units) {
    const SkepValue *value = &row->args[0];
    SkepInt128 nanos = value->integer;
    if (row->call->arg_types[0]->kind == SKEP_TYPE_INTERVAL_DAY_TIME)
        return skep_return_integer(row, nanos / SKEP_NANOS_PER_SECOND / unit_seconds % n_units);
    if (skep_type_is_text(row->call->arg_types[0]) &&
        !skep_parse_timestamp_leniently(value->bytes, value->length, &nanos)) {
        g_string_append_len(g_string_append(row->text, "1970-01-01T"), value->bytes, value->length);
        if (!skep_parse_timestamp(row->text->str, row->text->len, &nanos))
            return false;
    }
    return skep_return_integer(row, skep_moment(nanos).second / unit_seconds % n_units);
}

static bool hour_row(SkepRow *row) {
    return return_clock_part(row, 3600, 24);
}

static bool minute_row(SkepRow *row) {
    return return_clock_part(row, 60, 60);
}

static bool second_row(SkepRow *row) {
    return return_clock_part(row, 1, 60);
}

/* Timestamps from 1678 to 2261 fit 64 bits, where dividing by a constant is a multiplication. */
SKEP_INLINE const SkepVector *extract_clock_part(const SkepCall *call, int64_t unit_seconds, int64_t n_units,
                                                 SkepRowFunction of_any) {
    const SkepVector *input = call->arg_types[0]->kind == SKEP_TYPE_TIMESTAMP
                                  ? skep_vector_narrow(call->arena, call->args[0])
                                  : NULL;
    if (!input || input->phys != SKEP_PHYS_I64 || !skep_stride(input))
        return skep_map_rows(call, of_any, NULL);
    SkepVector *result = skep_ranged_vector(call, 0, n_units - 1);
    const int64_t *nanos = input->data;
    int8_t *out = result->data;
    for (size_t i = 0, n_rows = call->n_rows; i < n_rows; i++) {
        int64_t units = skep_floor_divide(nanos[i], unit_seconds * SKEP_NANOS_PER_SECOND);
        out[i] = (int8_t)(units - skep_floor_divide(units, n_units) * n_units);
    }
    return result;
}

static const SkepVector *run_hour(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_clock_part(call, 3600, 24, hour_row);
}

static const SkepVector *run_minute(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_clock_part(call, 60, 60, minute_row);
}

static const SkepVector *run_second(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return extract_clock_part(call, 1, 60, second_row);
}

/* Moving and rounding dates */

/* The binder's cast has done the work. */
static const SkepVector *run_to_date(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return call->args[0];
}

static const SkepVector *run_add_days(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return skep_exact_arithmetic(call, SKEP_EXACT_ADD);
}

static const SkepVector *run_subtract_days(const SkepCall *call, GError **error G_GNUC_UNUSED) {
    return skep_exact_arithmetic(call, SKEP_EXACT_SUBTRACT);
}

/* Several of Hive's date functions are older than its DATE type, and return text. */
static bool return_date_text(SkepRow *row, int32_t days) {
    char *text = skep_row_room(row, SKEP_VALUE_TEXT_BYTES);
    return text && skep_return_space(row, skep_format_date(text, days));
}

static int32_t end_of_month(int32_t days) {
    SkepCivil date = skep_civil_from_days(days);
    return skep_days_from_civil(date.year, date.month, skep_days_in_month(date.year, date.month));
}

SKEP_ROW_FUNCTION(last_day) {
    return return_date_text(row, end_of_month((int32_t)row->args[0].integer));
}

SKEP_ROW_FUNCTION(add_months) {
    SkepMoment moment = skep_moment(row->args[0].integer);
    bool is_last = moment.days == end_of_month(moment.days);
    moment.days = skep_add_months(moment.days, (int32_t)row->args[1].integer);
    if (is_last)
        moment.days = end_of_month(moment.days);
    if (row->call->n_args == 2)
        return return_date_text(row, moment.days);
    return return_formatted(row, pattern_of(row, 2, &simple_patterns), skep_timestamp(moment), NULL);
}

SKEP_ROW_FUNCTION(next_day) {
    const SkepValue *name = &row->args[1];
    int32_t days = (int32_t)row->args[0].integer;
    for (int32_t weekday = 0; weekday < 7; weekday++) {
        const char *full = skep_weekday_names[weekday];
        if ((name->length == 2 || name->length == 3 || name->length == strlen(full)) &&
            g_ascii_strncasecmp(name->bytes, full, name->length) == 0)
            return return_date_text(row,
                                    (int32_t)((int64_t)days + (weekday - skep_weekday(days) + 6) % 7 + 1));
    }
    return false;
}

SKEP_ROW_FUNCTION(months_between) {
    SkepMoment a = skep_moment(row->args[0].integer), b = skep_moment(row->args[1].integer);
    SkepCivil a_date = skep_civil_from_days(a.days), b_date = skep_civil_from_days(b.days);
    int64_t months = (int64_t)(a_date.year - b_date.year) * 12 + a_date.month - b_date.month;
    if (a_date.day == b_date.day || (a.days == end_of_month(a.days) && b.days == end_of_month(b.days)))
        return skep_return_real(row, (double)months);
    int64_t seconds =
        months * SECONDS_PER_MONTH + (a_date.day - b_date.day) * SKEP_SECONDS_PER_DAY + a.second - b.second;
    SkepDecimal rounded = {skep_divide_half_up(seconds * skep_pow10(8), SECONDS_PER_MONTH), 8};
    return skep_return_real(row, skep_decimal_to_double(rounded));
}

static int32_t start_of(int32_t days, Part part) {
    if (part >= WEEK)
        return part == WEEK ? days - skep_weekday(days) : days;
    SkepCivil date = skep_civil_from_days(days);
    return skep_days_from_civil(
        date.year, part == YEAR ? 1 : date.month - (part == QUARTER ? (date.month - 1) % 3 : 0), 1);
}

static bool resolve_trunc(SkepSignature *signature, GError **error) {
    if (skep_type_is_numeric(signature->args[0]) || signature->n_args == 1)
        return skep_resolve_trunc_number(signature, error);
    if (skep_type_is_numeric(signature->args[1]))
        return skep_wrong_argument(signature, 1, "the name of a unit", error);
    return skep_resolve_usage(signature, error);
}

SKEP_ROW_FUNCTION(trunc) {
    static const struct {
        const char *name;
        Part part;
    } units[] = {{"MONTH", MONTH}, {"MON", MONTH}, {"MM", MONTH},  {"QUARTER", QUARTER},
                 {"Q", QUARTER},   {"YEAR", YEAR}, {"YYYY", YEAR}, {"YY", YEAR}};
    if (row->args[0].is_null)
        return false;
    if (row->call->arg_types[0]->kind != SKEP_TYPE_DATE)
        return skep_trunc_number(row);
    const SkepValue *unit = &row->args[1];
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (!unit->is_null && skep_text_is(unit, units[i].name))
            return return_date_text(row, start_of((int32_t)row->args[0].integer, units[i].part));
    return false;
}

static bool resolve_floor(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    return signature->result->kind == SKEP_TYPE_TIMESTAMP_LOCAL || skep_resolve_usage(signature, error);
}

static bool return_floor(SkepRow *row, Part part) {
    GTimeZone *zone = row->call->result_type->kind == SKEP_TYPE_TIMESTAMP_LOCAL ? zone_of(row) : NULL;
    SkepMoment moment = skep_moment(skep_utc_to_local(zone, row->args[0].integer));
    int32_t unit_seconds = part == SECOND ? 1 : part == MINUTE ? 60 : part == HOUR ? 3600 : 24 * 3600;
    moment = (SkepMoment){start_of(moment.days, part), moment.second - moment.second % unit_seconds, 0};
    return skep_return_integer(row, skep_local_to_utc(zone, skep_timestamp(moment)));
}

SKEP_ROW_FUNCTION(tumbling_window) {
    SkepInt128 nanos = row->args[0].integer, width = row->args[1].integer;
    if (width <= 0)
        return false;
    SkepInt128 past_start = (nanos - (row->call->n_args > 2 ? row->args[2].integer : 0)) % width;
    return skep_return_integer(row, nanos - past_start - (past_start < 0 ? width : 0));
}

static bool resolve_tumbling_window(SkepSignature *signature, GError **error) {
    return (signature->args[1]->kind == SKEP_TYPE_INTERVAL_DAY_TIME ||
            skep_wrong_argument(signature, 1, "an interval of days or less", error)) &&
           skep_resolve_usage(signature, error);
}

static bool resolve_hybrid_calendar(SkepSignature *signature, GError **error) {
    signature->result = signature->args[0];
    return signature->result->kind == SKEP_TYPE_DATE || skep_resolve_usage(signature, error);
}

/* Before 15 October 1582, gives the date that the Julian calendar has for the same day. */
SKEP_ROW_FUNCTION(hybrid_calendar) {
    bool is_date = row->call->result_type->kind == SKEP_TYPE_DATE;
    SkepMoment moment =
        is_date ? (SkepMoment){.days = (int32_t)row->args[0].integer} : skep_moment(row->args[0].integer);
    if (moment.days < skep_days_from_civil(1582, 10, 15)) {
        /* The calendars agree from 1 March 200, and drift by the Gregorian leap days that are left out. */
        int64_t centuries =
            skep_floor_divide((int64_t)moment.days - skep_days_from_civil(200, 3, 1), 36525) + 2;
        moment.days -= (int32_t)(centuries - skep_floor_divide(centuries, 4) - 2);
    }
    return skep_return_integer(row, is_date ? moment.days : skep_timestamp(moment));
}

// clang-format off
#define FLOOR_FUNCTION(unit, part) SKEP_ROW_FUNCTION(floor_##unit) { return return_floor(row, part); }
FLOOR_FUNCTION(year, YEAR)
FLOOR_FUNCTION(quarter, QUARTER)
FLOOR_FUNCTION(month, MONTH)
FLOOR_FUNCTION(week, WEEK)
FLOOR_FUNCTION(day, DAY)
FLOOR_FUNCTION(hour, HOUR)
FLOOR_FUNCTION(minute, MINUTE)
FLOOR_FUNCTION(second, SECOND)
// clang-format on

/* Patterns, the epoch and zones */

SKEP_ROW_FUNCTION(date_format) {
    return return_formatted(row, pattern_of(row, 1, &patterns), row->args[0].integer, zone_of(row));
}

SKEP_ROW_FUNCTION(simple_date_format) {
    return return_formatted(row, pattern_of(row, 1, &simple_patterns), row->args[0].integer, zone_of(row));
}

static bool format_seconds(SkepRow *row, const SkepCompiler *compiler) {
    SkepInt128 seconds = row->args[0].integer;
    return skep_magnitude(seconds) < MAX_SECONDS &&
           return_formatted(row, pattern_of(row, 1, compiler),
                            skep_utc_to_local(zone_of(row), seconds * SKEP_NANOS_PER_SECOND), zone_of(row));
}

SKEP_ROW_FUNCTION(from_unixtime) {
    return format_seconds(row, &patterns);
}

SKEP_ROW_FUNCTION(simple_from_unixtime) {
    return format_seconds(row, &simple_patterns);
}

static bool resolve_unix_timestamp(SkepSignature *signature, GError **error) {
    if (signature->n_args > 0 && !skep_type_is_text(signature->args[0])) {
        const SkepType *instant = skep_type(SKEP_TYPE_TIMESTAMP_LOCAL);
        if (!skep_cast_is_implicit(signature->args[0], instant))
            return skep_wrong_argument(signature, 0, "text, a date or a timestamp", error);
        signature->args[0] = instant;
    }
    return skep_resolve_usage(signature, error);
}

static SkepInt128 statement_start(const SkepRow *row) {
    return (SkepInt128)row->call->environment->start_micros * 1000;
}

static bool read_instant(SkepRow *row, const SkepCompiler *compiler, SkepInt128 *nanos) {
    const SkepValue *text = &row->args[0];
    if (row->call->n_args == 1 && compiler == &patterns)
        return memchr(text->bytes, ':', text->length) &&
               skep_parse_timestamp_local(text->bytes, text->length, zone_of(row), nanos);
    const SkepDatePattern *pattern = pattern_of(row, 1, compiler);
    return pattern && skep_date_pattern_parse(pattern, text->bytes, text->length, zone_of(row), nanos);
}

SKEP_INLINE bool return_seconds(SkepRow *row, const SkepCompiler *compiler) {
    bool has_argument = row->call->n_args > 0;
    SkepInt128 nanos = has_argument ? row->args[0].integer : statement_start(row);
    if (has_argument && skep_type_is_text(row->call->arg_types[0]) && !read_instant(row, compiler, &nanos))
        return false;
    return skep_return_integer(row, skep_timestamp_seconds(nanos));
}

SKEP_ROW_FUNCTION(unix_timestamp) {
    return return_seconds(row, &patterns);
}

SKEP_ROW_FUNCTION(simple_unix_timestamp) {
    return return_seconds(row, &simple_readers);
}

static bool resolve_epoch_milli(SkepSignature *signature, GError **error) {
    signature->result = skep_type(SKEP_TYPE_BIGINT);
    return signature->args[0]->kind == SKEP_TYPE_TIMESTAMP_LOCAL || skep_resolve_usage(signature, error);
}

SKEP_ROW_FUNCTION(to_epoch_milli) {
    return skep_return_integer(row, skep_timestamp_seconds(row->args[0].integer * 1000));
}

/* A number counts from 1970 as it does in a CAST, whatever hive.strict.timestamp.conversion says. */
static bool resolve_zone_shift(SkepSignature *signature, GError **error) {
    if (skep_type_is_numeric(signature->args[0]))
        signature->args[0] = skep_type(SKEP_TYPE_TIMESTAMP);
    return skep_resolve_usage(signature, error);
}

static void *find_zone(const char *name, size_t length, GError **error) {
    GTimeZone *zone = skep_time_zone_find(name, length);
    if (zone)
        return g_time_zone_ref(zone);
    skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Unknown time zone '%.*s'",
                   (int)skep_utf8_prefix_bytes(name, length, 200), name);
    return NULL;
}

static bool shift_zone(SkepRow *row, SkepInt128 (*shift)(GTimeZone *, SkepInt128)) {
    static const SkepCompiler zones = {find_zone, (GDestroyNotify)g_time_zone_unref};
    GTimeZone *zone = skep_compiled(row->call, &row->args[1], &zones, &row->error);
    return zone && skep_return_integer(row, shift(zone, row->args[0].integer));
}

SKEP_ROW_FUNCTION(from_utc_timestamp) {
    return shift_zone(row, skep_utc_to_local);
}

SKEP_ROW_FUNCTION(to_utc_timestamp) {
    return shift_zone(row, skep_local_to_utc);
}

SKEP_ROW_FUNCTION(current_timestamp) {
    return skep_return_integer(row, skep_utc_to_local(zone_of(row), statement_start(row)));
}

SKEP_ROW_FUNCTION(current_date) {
    return current_timestamp_row(row) && skep_return_integer(row, skep_moment(row->result.integer).days);
}

// clang-format off
#define PART_OF(type, part) \
    .name = #part, .flags = SKEP_STRICT, .run = run_##part, .usage = #part "(" #type " t) -> int"
#define FLOOR_TO(unit) \
    .name = "floor_" #unit, .flags = SKEP_STRICT, .resolve = resolve_floor, .run = run_floor_##unit, \
    .usage = "floor_" #unit "(timestamp t) -> timestamp", \
    .summary = "The start of the " #unit " that t is in.", \
    .example = "floor_" #unit "(TIMESTAMP '2024-05-17 10:11:12.5')"
const SkepFunction skep_date_functions[] = {
    {PART_OF(date, year), .resolve = resolve_month_part,
     .summary = "The year of a date, or an interval's years.",
     .example = "year('2024-05-17')", .result = "2024"},
    {PART_OF(date, quarter), .summary = "The quarter, from 1 to 4.",
     .example = "quarter('2024-05-17')", .result = "2"},
    {PART_OF(date, month), .resolve = resolve_month_part,
     .summary = "The month, from 1 to 12, or an interval's months.",
     .example = "month('2024-05-17')", .result = "5"},
    {PART_OF(date, day), .resolve = resolve_day, .summary = "The day of the month, or an interval's days.",
     .example = "day('2024-05-17')", .result = "17"},
    {PART_OF(date, weekofyear), .summary = "The ISO 8601 week, from 1 to 53.",
     .example = "weekofyear('2021-01-03')", .result = "53"},
    {PART_OF(date, dayofweek), .summary = "The day of the week, from 1 for Sunday.",
     .example = "dayofweek('2024-05-17')", .result = "6"},
    {PART_OF(timestamp, hour), .resolve = resolve_clock_part, .summary = "The hour of a time or an interval.",
     .example = "hour('2024-05-17 10:11:12')", .result = "10"},
    {PART_OF(timestamp, minute), .resolve = resolve_clock_part,
     .summary = "The minute of a time or an interval.",
     .example = "minute('2024-05-17 10:11:12')", .result = "11"},
    {PART_OF(timestamp, second), .resolve = resolve_clock_part,
     .summary = "The second of a time or an interval.",
     .example = "second('10:11:12')", .result = "12"},
    {.name = "to_date", .flags = SKEP_STRICT, .run = run_to_date, .usage = "to_date(date t) -> date",
     .summary = "The date of a timestamp or text.",
     .example = "to_date('2024-05-17 10:11:12')", .result = "2024-05-17"},
    {.name = "date_add", .flags = SKEP_STRICT, .run = run_add_days,
     .usage = "date_add(date start, int days) -> date",
     .summary = "The date so many days later.",
     .example = "date_add('2024-02-28', 2)", .result = "2024-03-01"},
    {.name = "date_sub", .flags = SKEP_STRICT, .run = run_subtract_days,
     .usage = "date_sub(date start, int days) -> date",
     .summary = "The date so many days earlier.",
     .example = "date_sub('2024-03-01', 1)", .result = "2024-02-29"},
    {.name = "datediff", .flags = SKEP_STRICT, .run = run_subtract_days,
     .usage = "datediff(date end, date start) -> int",
     .summary = "The days from start to end.",
     .example = "datediff('2024-03-01', '2024-02-01')", .result = "29"},
    {.name = "add_months", .flags = SKEP_CHECKS_PARAMETERS, .run = run_add_months,
     .usage = "add_months(timestamp start, int months[, string pattern]) -> string",
     .summary = "The date so many months later. The last day of a month stays the last.",
     .example = "add_months('2024-02-29', 1)", .result = "2024-03-31"},
    {.name = "months_between", .flags = SKEP_STRICT, .run = run_months_between,
     .usage = "months_between(timestamp end, timestamp start) -> double",
     .summary = "The months from start to end, with a day as 1/31 of a month.",
     .example = "months_between('2024-03-31', '2024-01-15')", .result = "2.51612903"},
    {.name = "last_day", .flags = SKEP_STRICT, .run = run_last_day, .usage = "last_day(date t) -> string",
     .summary = "The last day of the month.", .example = "last_day('2024-02-10')", .result = "2024-02-29"},
    {.name = "next_day", .flags = SKEP_STRICT, .run = run_next_day,
     .usage = "next_day(date start, string weekday) -> string",
     .summary = "The first such weekday after start, named in full or by two or three letters.",
     .example = "next_day('2024-05-17', 'Mon')", .result = "2024-05-20"},
    {.name = "trunc", .resolve = resolve_trunc, .run = run_trunc,
     .usage = "trunc(date t[, string unit]) -> string",
     .summary = "The first day of the 'MM', 'Q' or 'YYYY'. Given a number and a count, drops further digits.",
     .example = "trunc('2024-05-17', 'Q')", .result = "2024-04-01"},
    {FLOOR_TO(year), .result = "2024-01-01 00:00:00"},
    {FLOOR_TO(quarter), .result = "2024-04-01 00:00:00"},
    {FLOOR_TO(month), .result = "2024-05-01 00:00:00"},
    {FLOOR_TO(week), .result = "2024-05-13 00:00:00"},
    {FLOOR_TO(day), .result = "2024-05-17 00:00:00"},
    {FLOOR_TO(hour), .result = "2024-05-17 10:00:00"},
    {FLOOR_TO(minute), .result = "2024-05-17 10:11:00"},
    {FLOOR_TO(second), .result = "2024-05-17 10:11:12"},
    {.name = "tumbling_window", .flags = SKEP_STRICT, .resolve = resolve_tumbling_window,
     .run = run_tumbling_window,
     .usage = "tumbling_window(timestamp t, interval width[, timestamp origin]) -> timestamp",
     .summary = "The start of the window that t is in, counting windows from an origin or from 1970.",
     .example = "tumbling_window(TIMESTAMP '2024-05-17 10:11:12', INTERVAL '5' MINUTE)",
     .result = "2024-05-17 10:10:00"},
    {.name = "datetime_legacy_hybrid_calendar", .flags = SKEP_STRICT, .resolve = resolve_hybrid_calendar,
     .run = run_hybrid_calendar, .usage = "datetime_legacy_hybrid_calendar(timestamp t) -> timestamp",
     .summary = "A date or timestamp as Hive 2 showed it, which is by the Julian calendar before October 1582.",
     .example = "datetime_legacy_hybrid_calendar(DATE '0601-03-07')", .result = "0601-03-04"},
    {.name = "to_epoch_milli", .flags = SKEP_STRICT, .resolve = resolve_epoch_milli, .run = run_to_epoch_milli,
     .usage = "to_epoch_milli(timestamp t) -> bigint", .summary = "The milliseconds since 1970.",
     .example = "to_epoch_milli(TIMESTAMP '1970-01-01 00:00:01.5')", .result = "1500"},
    {.name = "date_format", .flags = SKEP_CHECKS_PARAMETERS, .run = run_date_format,
     .usage = "date_format(timestamp t, string pattern) -> string",
     .summary = "Writes a time by a pattern of Java's DateTimeFormatter. NULL if the pattern is invalid.",
     .example = "date_format('2024-05-17', 'EEE d MMM yyyy')", .result = "Fri 17 May 2024"},
    {.name = "from_unixtime", .flags = SKEP_CHECKS_PARAMETERS, .run = run_from_unixtime,
     .usage = "from_unixtime(bigint seconds[, string pattern]) -> string",
     .summary = "Writes seconds since 1970 as a time in the session's zone.",
     .example = "from_unixtime(1715940672, 'yyyy-MM')", .result = "2024-05"},
    {.name = "unix_timestamp", .flags = SKEP_CHECKS_PARAMETERS | SKEP_FN_AMBIENT, .resolve = resolve_unix_timestamp,
     .run = run_unix_timestamp,
     .usage = "unix_timestamp([time t[, string pattern]]) -> bigint",
     .summary = "The seconds since 1970 of a time in the session's zone, by default the statement's start.",
     .example = "unix_timestamp('02/01/1970 +0000', 'dd/MM/yyyy Z')", .result = "86400"},
    {.name = "simple_date_format", .flags = SKEP_CHECKS_PARAMETERS, .run = run_simple_date_format,
     .usage = "simple_date_format(timestamp t, string pattern) -> string",
     .summary = "date_format with a pattern of Java's SimpleDateFormat, as under hive.datetime.formatter=SIMPLE.",
     .example = "simple_date_format('2024-05-17', 'u')", .result = "5"},
    {.name = "simple_from_unixtime", .flags = SKEP_CHECKS_PARAMETERS, .run = run_simple_from_unixtime,
     .usage = "simple_from_unixtime(bigint seconds[, string pattern]) -> string",
     .summary = "from_unixtime with a pattern of SimpleDateFormat.",
     .example = "simple_from_unixtime(0, 'u')", .result = "4"},
    {.name = "simple_unix_timestamp", .flags = SKEP_CHECKS_PARAMETERS | SKEP_FN_AMBIENT, .resolve = resolve_unix_timestamp,
     .run = run_simple_unix_timestamp,
     .usage = "simple_unix_timestamp([time t[, string pattern]]) -> bigint",
     .summary = "unix_timestamp with a pattern of SimpleDateFormat, which reads leniently.",
     .example = "simple_unix_timestamp('1970-1-32 or so', 'yyyy-MM-dd')", .result = "2678400"},
    {.name = "from_utc_timestamp", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_zone_shift,
     .run = run_from_utc_timestamp, .usage = "from_utc_timestamp(timestamp t, string zone) -> timestamp",
     .summary = "What a zone's clocks show at a time in UTC.",
     .example = "from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')", .result = "2024-07-01 14:00:00"},
    {.name = "to_utc_timestamp", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_zone_shift,
     .run = run_to_utc_timestamp, .usage = "to_utc_timestamp(timestamp t, string zone) -> timestamp",
     .summary = "The time in UTC when a zone's clocks show t.",
     .example = "to_utc_timestamp('2024-01-01 12:00:00', 'Europe/Paris')", .result = "2024-01-01 11:00:00"},
    {.name = "current_timestamp", .flags = SKEP_FN_AMBIENT, .run = run_current_timestamp,
     .usage = "current_timestamp() -> timestamp",
     .summary = "When the statement began, in the session's zone.",
     .example = "current_timestamp() > TIMESTAMP '2024-01-01 00:00:00'", .result = "true"},
    {.name = "current_date", .flags = SKEP_FN_AMBIENT, .run = run_current_date,
     .usage = "current_date() -> date",
     .summary = "The day on which the statement began, in the session's zone.",
     .example = "current_date() = to_date(current_timestamp())", .result = "true"},
    {0}};
// clang-format on
