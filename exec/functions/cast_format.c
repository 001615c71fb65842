/* CAST(x AS type FORMAT 'pattern'), with the date patterns of SQL:2016. The parser makes it the call
 * cast_format(x, 'pattern', CAST(NULL AS type)). */
#include "common/date_pattern.h"
#include "exec/functions/scalar.h"

typedef enum {
    YEAR,
    MONTH,
    DAY,
    DAY_OF_YEAR,
    HOUR,
    HALF_DAY_HOUR,
    HALF_DAY,
    MINUTE,
    SECOND,
    SECOND_OF_DAY,
    FRACTION,
    ISO_YEAR,
    ISO_WEEK,
    ISO_WEEKDAY,
    WEEKDAY,
    QUARTER,
    WEEK_OF_YEAR,
    WEEK_OF_MONTH, /* the last four cannot be read */
    N_FIELDS,
    SEPARATOR,
    LITERAL,
    FILL_MODE,
    EXACT_MODE
} Field;

typedef struct {
    const char *keyword;
    Field field;
    int width; /* in digits, or in letters for a name */
    bool is_name;
} Keyword;

// clang-format off
static const Keyword keywords[] = { /* each before those that it starts with */
    {"YYYY", YEAR, 4, false}, {"YYY", YEAR, 3, false}, {"YY", YEAR, 2, false}, {"Y", YEAR, 1, false},
    {"RRRR", YEAR, 4, false}, {"RR", YEAR, 2, false},
    {"MONTH", MONTH, 9, true}, {"MON", MONTH, 3, true}, {"MM", MONTH, 2, false}, {"MI", MINUTE, 2, false},
    {"DDD", DAY_OF_YEAR, 3, false}, {"DD", DAY, 2, false}, {"DAY", ISO_WEEKDAY, 9, true},
    {"DY", ISO_WEEKDAY, 3, true}, {"D", WEEKDAY, 1, false},
    {"HH24", HOUR, 2, false}, {"HH12", HALF_DAY_HOUR, 2, false}, {"HH", HALF_DAY_HOUR, 2, false},
    {"SSSSS", SECOND_OF_DAY, 5, false}, {"SS", SECOND, 2, false}, {"FF", FRACTION, 0, false},
    {"A.M.", HALF_DAY, 4, true}, {"P.M.", HALF_DAY, 4, true}, {"AM", HALF_DAY, 2, true},
    {"PM", HALF_DAY, 2, true},
    {"IYYY", ISO_YEAR, 4, false}, {"IYY", ISO_YEAR, 3, false}, {"IY", ISO_YEAR, 2, false},
    {"IW", ISO_WEEK, 2, false}, {"ID", ISO_WEEKDAY, 2, false}, {"I", ISO_YEAR, 1, false},
    {"WW", WEEK_OF_YEAR, 2, false}, {"W", WEEK_OF_MONTH, 1, false}, {"Q", QUARTER, 1, false},
    {"FM", FILL_MODE, 0, false}, {"FX", EXACT_MODE, 0, false},
    {"T", LITERAL, 0, false}, {"Z", LITERAL, 0, false}};
// clang-format on

static const char separators[] = "-./,';: ";
static const char *const half_days[] = {"AM", "PM"}, *const dotted_half_days[] = {"A.M.", "P.M."};

typedef struct {
    Keyword as;
    const char *text; /* as written */
    size_t length;
    bool is_unpadded;
} Token;

typedef struct {
    bool is_exact;
    uint32_t fields; /* a bit for each */
    size_t n_tokens;
    Token tokens[]; /* followed by the pattern's text */
} Pattern;

static size_t count_separators(const char *at, const char *end) {
    size_t n = 0;
    while (at + n < end && at[n] && strchr(separators, at[n]))
        n++;
    return n;
}

static bool read_token(char **at, const char *end, Token *token) {
    *token = (Token){.as.field = SEPARATOR, .text = *at, .length = count_separators(*at, end)};
    if (**at == '"') {
        token->as.field = LITERAL;
        char *out = *at;
        for ((*at)++; *at < end && **at != '"'; token->length++) {
            *at += **at == '\\' && *at + 1 < end;
            *out++ = *(*at)++;
        }
        return (*at)++ < end;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(keywords) && token->length == 0; i++)
        if (g_ascii_strncasecmp(*at, keywords[i].keyword, strlen(keywords[i].keyword)) == 0) {
            token->as = keywords[i];
            token->length = strlen(keywords[i].keyword);
        }
    if (token->as.field == FRACTION && (*at)[2] >= '1' && (*at)[2] <= '9')
        token->as.width = (*at)[token->length++] - '0';
    *at += token->length;
    if (token->as.field == LITERAL)
        token->text = token->as.keyword;
    return token->length > 0;
}

static void *compile_pattern(const char *text, size_t length, GError **error) {
    Pattern *pattern = g_malloc0(sizeof *pattern + length * sizeof(Token) + length + 1);
    char *at = memcpy(pattern->tokens + length, text, length), *end = at + length;
    for (bool is_unpadded = false; at < end;) {
        Token *token = &pattern->tokens[pattern->n_tokens];
        if (!read_token(&at, end, token)) {
            skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Invalid date format '%.*s'",
                           (int)skep_utf8_prefix_bytes(text, length, 200), text);
            g_free(pattern);
            return NULL;
        }
        token->is_unpadded = is_unpadded;
        is_unpadded = token->as.field == FILL_MODE;
        pattern->is_exact |= token->as.field == EXACT_MODE;
        pattern->fields |= 1U << token->as.field;
        pattern->n_tokens += token->as.field < FILL_MODE;
    }
    return pattern;
}

static const char *const *names_of(const Token *token, int *n_names) {
    *n_names = token->as.field == MONTH ? 12 : token->as.field == ISO_WEEKDAY ? 7 : 2;
    return *n_names == 12         ? skep_month_names
           : *n_names == 7        ? skep_weekday_names
           : token->as.width == 2 ? half_days
                                  : dotted_half_days;
}

/* The Monday of a year's first ISO week. */
static int32_t first_monday(int32_t year) {
    int32_t fourth = skep_days_from_civil(year, 1, 4);
    return fourth - skep_weekday(fourth);
}

/* Writing */

static void split_time(SkepInt128 nanos, int32_t *fields) {
    SkepMoment moment = skep_moment(nanos);
    SkepCivil date = skep_civil_from_days(moment.days);
    int32_t weekday = skep_weekday(moment.days), hour = moment.second / 3600;
    int32_t day_of_year = moment.days - skep_days_from_civil(date.year, 1, 0);
    int32_t iso_year = skep_civil_from_days(moment.days - weekday + 3).year;
    int32_t all[N_FIELDS] = {[YEAR] = date.year,
                             [MONTH] = date.month,
                             [DAY] = date.day,
                             [DAY_OF_YEAR] = day_of_year,
                             [HOUR] = hour,
                             [HALF_DAY_HOUR] = (hour + 11) % 12 + 1,
                             [HALF_DAY] = hour / 12 + 1,
                             [MINUTE] = moment.second / 60 % 60,
                             [SECOND] = moment.second % 60,
                             [SECOND_OF_DAY] = moment.second,
                             [FRACTION] = moment.nanos,
                             [ISO_YEAR] = iso_year,
                             [ISO_WEEK] = (moment.days - first_monday(iso_year)) / 7 + 1,
                             [ISO_WEEKDAY] = weekday + 1,
                             [WEEKDAY] = (weekday + 1) % 7 + 1,
                             [QUARTER] = (date.month + 2) / 3,
                             [WEEK_OF_YEAR] = (day_of_year + 6) / 7,
                             [WEEK_OF_MONTH] = (date.day + 6) / 7};
    memcpy(fields, all, sizeof all);
}

/* A name takes its case from the first two letters of its keyword. */
static void append_name(GString *out, const Token *token, int32_t number) {
    int n_names;
    const char *name = names_of(token, &n_names)[number - 1];
    bool starts_upper = g_ascii_isupper(token->text[0]);
    bool is_upper = starts_upper && (token->as.field == HALF_DAY || g_ascii_isupper(token->text[1]));
    for (int i = 0; i < token->as.width && (*name || !token->is_unpadded); i++, name += *name != 0)
        g_string_append_c(out, (char)(!*name                                 ? ' '
                                      : is_upper || (starts_upper && i == 0) ? g_ascii_toupper(*name)
                                                                             : g_ascii_tolower(*name)));
}

static void append_token(GString *out, const Token *token, const int32_t *fields) {
    if (token->as.field > N_FIELDS) {
        g_string_append_len(out, token->text, (gssize)token->length);
        return;
    }
    int32_t number = fields[token->as.field];
    if (token->as.is_name) {
        append_name(out, token, number);
    } else if (token->as.field != FRACTION) {
        g_string_append_printf(out, "%0*d", token->is_unpadded ? 1 : token->as.width,
                               number % (int32_t)skep_pow10(token->as.width));
    } else {
        size_t start = out->len;
        g_string_append_printf(out, "%09d", number);
        g_string_truncate(out, start + (token->as.width ? token->as.width : SKEP_NANO_DIGITS));
        while (token->as.width == 0 && out->len > start + 1 && out->str[out->len - 1] == '0')
            g_string_truncate(out, out->len - 1);
    }
}

/* Reading */

/* A short year takes its first digits from this one; with RR, from the nearest century. */
static int32_t complete_year(const Token *token, int32_t year, int n_digits, int32_t this_year) {
    if (token->as.keyword[0] == 'R' && n_digits == 2)
        return year + (this_year + 50) / 100 * 100 - (year >= 50 ? 100 : 0);
    return year + this_year - this_year % (int32_t)skep_pow10(n_digits);
}

static bool read_field(const Pattern *pattern, const Token *token, const char **at, const char *end,
                       int32_t this_year, int32_t *out) {
    if (token->as.is_name) {
        int n_names;
        const char *const *names = names_of(token, &n_names);
        return skep_read_name(at, end, names, n_names, token->as.width, out) && ++*out;
    }
    const char *start = *at;
    uint64_t number = 0;
    *at = skep_parse_digits(
        start, start + MIN(end - start, token->as.width ? token->as.width : SKEP_NANO_DIGITS), &number);
    int n_digits = (int)(*at - start);
    *out = (int32_t)number;
    if (token->as.field == FRACTION)
        *out *= (int32_t)skep_pow10(SKEP_NANO_DIGITS - n_digits);
    if (token->as.field == YEAR || token->as.field == ISO_YEAR)
        *out = complete_year(token, *out, n_digits, this_year);
    return n_digits >= (pattern->is_exact && !token->is_unpadded ? MAX(token->as.width, 1) : 1);
}

static bool has(const Pattern *pattern, Field field) {
    return pattern->fields >> field & 1;
}

static bool is_readable(const Pattern *pattern) {
    for (Field field = WEEKDAY; field < N_FIELDS; field++)
        if (has(pattern, field))
            return false;
    if (has(pattern, ISO_YEAR))
        return has(pattern, ISO_WEEK) && has(pattern, ISO_WEEKDAY) && !has(pattern, YEAR);
    return has(pattern, YEAR) && (has(pattern, DAY_OF_YEAR) || (has(pattern, MONTH) && has(pattern, DAY)));
}

static bool join_date(const Pattern *pattern, const int32_t *fields, int32_t *days) {
    if (has(pattern, ISO_YEAR)) {
        *days = first_monday(fields[ISO_YEAR]) + (fields[ISO_WEEK] - 1) * 7 + fields[ISO_WEEKDAY] - 1;
        return fields[ISO_WEEK] >= 1 && fields[ISO_WEEKDAY] >= 1 && fields[ISO_WEEKDAY] <= 7 &&
               *days < first_monday(fields[ISO_YEAR] + 1);
    }
    bool is_ordinal = has(pattern, DAY_OF_YEAR);
    int32_t year = fields[YEAR], month = is_ordinal ? 1 : fields[MONTH],
            day = fields[is_ordinal ? DAY_OF_YEAR : DAY];
    *days = skep_days_from_civil(year, month, day);
    return month >= 1 && month <= 12 && day >= 1 &&
           day <= (is_ordinal ? 365 + skep_is_leap_year(year) : skep_days_in_month(year, month));
}

static bool read_time(const Pattern *pattern, const SkepValue *text, int32_t this_year, SkepMoment *moment) {
    int32_t fields[N_FIELDS] = {0};
    const char *at = text->bytes;
    size_t length = text->length;
    skep_trim_blanks(&at, &length);
    const char *end = at + length;
    for (const Token *token = pattern->tokens; token < pattern->tokens + pattern->n_tokens; token++) {
        size_t n_bytes =
            token->as.field == SEPARATOR && !pattern->is_exact ? count_separators(at, end) : token->length;
        if (token->as.field < N_FIELDS) {
            if (!read_field(pattern, token, &at, end, this_year, &fields[token->as.field]))
                return false;
        } else if (token->as.field == SEPARATOR && !pattern->is_exact
                       ? n_bytes == 0
                       : n_bytes > (size_t)(end - at) || g_ascii_strncasecmp(at, token->text, n_bytes) != 0) {
            return false;
        } else {
            at += n_bytes;
        }
    }
    int32_t hour = fields[HOUR] + fields[HALF_DAY_HOUR] % 12 + (fields[HALF_DAY] == 2 ? 12 : 0);
    moment->second = fields[SECOND_OF_DAY] + hour * 3600 + fields[MINUTE] * 60 + fields[SECOND];
    moment->nanos = fields[FRACTION];
    return at == end && fields[HALF_DAY_HOUR] <= 12 && fields[MINUTE] < 60 && fields[SECOND] < 60 &&
           moment->second < SKEP_SECONDS_PER_DAY && join_date(pattern, fields, &moment->days);
}

static bool is_date_or_timestamp(const SkepType *type) {
    return type->kind == SKEP_TYPE_DATE || type->kind == SKEP_TYPE_TIMESTAMP;
}

static bool resolve_cast_format(SkepSignature *signature, GError **error) {
    const SkepType *from = signature->args[0], *to = signature->args[2];
    bool writes = skep_type_is_text(to) && is_date_or_timestamp(from);
    if (!writes && !(skep_type_is_text(from) && is_date_or_timestamp(to)) && from->kind != SKEP_TYPE_VOID)
        return skep_fail(error, SKEP_ERROR_ARGUMENT_TYPE,
                         "CAST with FORMAT goes between text and a date or timestamp, not from %s to %s",
                         from->name, to->name);
    if (writes)
        signature->args[0] = skep_type(SKEP_TYPE_TIMESTAMP);
    signature->args[1] = skep_type(SKEP_TYPE_STRING);
    signature->result = to;
    return true;
}

SKEP_ROW_FUNCTION(cast_format) {
    static const SkepCompiler compiler = {compile_pattern, g_free};
    const SkepValue *value = &row->args[0], *format = &row->args[1];
    const SkepType *type = row->call->result_type;
    const Pattern *pattern =
        value->is_null || format->is_null ? NULL : skep_compiled(row->call, format, &compiler, &row->error);
    if (!pattern)
        return false;
    if (skep_type_is_text(type)) {
        int32_t fields[N_FIELDS];
        split_time(value->integer, fields);
        for (size_t i = 0; i < pattern->n_tokens; i++)
            append_token(row->text, &pattern->tokens[i], fields);
        return skep_return_copy(row, row->text->str,
                                skep_text_kept_bytes(row->text->str, row->text->len, type));
    }
    SkepMoment moment = skep_moment((SkepInt128)row->call->environment->start_micros * 1000);
    if (!is_readable(pattern))
        return skep_fail(&row->error, SKEP_ERROR_DATA, "The format '%.*s' does not fix one date",
                         (int)skep_utf8_prefix_bytes(format->bytes, format->length, 200), format->bytes);
    if (!read_time(pattern, value, skep_civil_from_days(moment.days).year, &moment))
        return false;
    return skep_return_integer(row, type->kind == SKEP_TYPE_DATE ? moment.days : skep_timestamp(moment));
}

// clang-format off
const SkepFunction skep_cast_format_functions[] = {
    {.name = "cast_format", .flags = SKEP_FN_MAY_FAIL | SKEP_FN_FAILS_ON_PARAMETERS | SKEP_FN_AMBIENT,
     .min_args = 3, .max_args = 3, .resolve = resolve_cast_format,
     .run = run_cast_format, .usage = "CAST(value AS type FORMAT pattern)",
     .summary = "Converts between text and a date or timestamp by a pattern of SQL:2016.",
     .example = "CAST('17 May 2024' AS DATE FORMAT 'DD MON YYYY')", .result = "2024-05-17"},
    {0}};
// clang-format on
