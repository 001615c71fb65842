/* format_number() and printf(), after Java's DecimalFormat and Formatter. */
#include "common/date_pattern.h"
#include "exec/functions/rounding.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_FRACTION_DIGITS = 340, MAX_PRINTF_FIELD = 1 << 20, DEFAULT_PRECISION = 6, THOUSANDS = 3 };

/* How to lay out the digits of a number without its sign. */
typedef struct {
    int min_whole, min_fraction, max_fraction, group_size;
    bool always_has_point;
} Layout;

/* `number` has been rounded to the layout. */
static void append_digits(GString *out, SkepDecimal number, Layout layout) {
    number = skep_decimal_trim(number);
    char digits[SKEP_VALUE_TEXT_BYTES];
    int n_digits = number.unscaled ? (int)skep_format_decimal(digits, number.unscaled, 0) : 0;
    int n_whole = n_digits - number.scale, n_fraction = MAX(number.scale, layout.min_fraction);
    int least_whole = MAX(layout.min_whole, n_fraction == 0);
    for (int place = MAX(n_whole, least_whole) - 1; place >= -n_fraction; place--) {
        int i = n_whole - 1 - place;
        if (place == -1)
            g_string_append_c(out, '.');
        g_string_append_c(out, i >= 0 && i < n_digits ? digits[i] : '0');
        if (place > 0 && layout.group_size > 0 && place % layout.group_size == 0)
            g_string_append_c(out, ',');
    }
    if (layout.always_has_point && n_fraction == 0)
        g_string_append_c(out, '.');
}

static bool is_negative(const SkepValue *x, const SkepType *type) {
    return type->phys == SKEP_PHYS_F64 ? signbit(x->real) != 0 : x->integer < 0;
}

/* `x` is finite. */
static SkepDecimal magnitude_of(const SkepValue *x, const SkepType *type) {
    return type->phys == SKEP_PHYS_F64 ? skep_decimal_from_double(fabs(x->real), false)
                                       : (SkepDecimal){(SkepInt128)skep_magnitude(x->integer), type->scale};
}

static int exponent_of(SkepDecimal number) {
    return number.unscaled ? skep_decimal_digits(number.unscaled) - 1 - number.scale : 0;
}

static void append_exponent(GString *out, const char *mark, const char *plus, int exponent, int min_digits) {
    g_string_append_printf(out, "%s%s%0*d", mark, exponent < 0 ? "-" : plus, min_digits, abs(exponent));
}

/* format_number() */

typedef struct {
    Layout layout;
    int max_whole, exponent_digits, shift; /* a percentage is shifted two digits */
    GString *affixes[2][2];                /* by whether negative, then by whether it follows */
} Pattern;

static void free_pattern(void *data) {
    Pattern *pattern = data;
    for (int i = 0; i < 4; i++)
        g_string_free(pattern->affixes[i / 2][i % 2], true);
    g_free(pattern);
}

static const char *read_affix(Pattern *pattern, GString *affix, const char *at) {
    for (bool is_quoted = false; *at && (is_quoted || !strchr("#0,.;", *at)); at++) {
        if (*at == '\'' && at[1] != '\'') {
            is_quoted = !is_quoted;
            continue;
        }
        at += *at == '\'';
        if (!is_quoted && (*at == '%' || g_str_has_prefix(at, "‰")))
            pattern->shift = *at == '%' ? 2 : 3;
        g_string_append_c(affix, *at);
    }
    return at;
}

static const char *read_layout(Pattern *pattern, const char *at) {
    Layout *layout = &pattern->layout;
    int since_comma = -1;
    for (; *at == '#' || *at == '0' || *at == ','; at++) {
        since_comma = *at == ',' ? 0 : since_comma + (since_comma >= 0);
        pattern->max_whole += *at != ',';
        layout->min_whole += *at == '0';
    }
    layout->group_size = MAX(since_comma, 0);
    if (*at == '.') {
        layout->min_fraction = (int)strspn(++at, "0");
        layout->max_fraction = layout->min_fraction + (int)strspn(at + layout->min_fraction, "#");
        layout->always_has_point = layout->max_fraction == 0;
        at += layout->max_fraction;
        if (layout->min_whole == 0 && layout->min_fraction == 0 && pattern->max_whole > 0)
            layout->min_whole = 1;
    }
    if (at[0] == 'E' && at[1] == '0') {
        pattern->exponent_digits = (int)strspn(++at, "0");
        at += pattern->exponent_digits;
    }
    return at;
}

static void *compile_pattern(const char *bytes, size_t length, GError **error) {
    g_autofree char *text = g_strndup(bytes, length);
    Pattern *pattern = g_new0(Pattern, 1);
    for (int i = 0; i < 4; i++)
        pattern->affixes[i / 2][i % 2] = g_string_new(NULL);
    GString **plus = pattern->affixes[0], **minus = pattern->affixes[1];
    const char *at = read_affix(pattern, plus[1], read_layout(pattern, read_affix(pattern, plus[0], text)));
    if (at[0] == ';' && at[1]) {
        at = read_affix(pattern, minus[1], read_layout(&(Pattern){0}, read_affix(pattern, minus[0], at + 1)));
    } else {
        g_string_append_printf(minus[0], "-%s", plus[0]->str);
        g_string_append(minus[1], plus[1]->str);
        at += *at == ';';
    }
    if (!*at && length > 0 && length <= MAX_FRACTION_DIGITS)
        return pattern;
    free_pattern(pattern);
    skep_set_error(error, SKEP_ERROR_DATA, SKEP_NO_POS, "Invalid number pattern '%.*s'",
                   (int)skep_utf8_prefix_bytes(bytes, length, 200), bytes);
    return NULL;
}

/* A DOUBLE is rounded by its exact binary value, which matters only where its shortest digits are a tie. */
static SkepDecimal round_to_even(const SkepValue *x, const SkepType *type, int scale) {
    SkepDecimal number = magnitude_of(x, type);
    if (type->phys != SKEP_PHYS_F64 || number.scale != scale + 1 || number.unscaled % 10 != 5 || scale < 0)
        return skep_round_decimal(number, scale, SKEP_ROUND_HALF_EVEN);
    g_autofree char *rounded = g_strdup_printf("%.*f", scale, fabs(x->real));
    return skep_decimal_from_double(g_ascii_strtod(rounded, NULL), false);
}

/* With more whole places than it must show, as in "##0.0E0", the exponent is a multiple of them. */
static int exponent_to_show(const Pattern *pattern, SkepDecimal number) {
    if (number.unscaled == 0)
        return 0;
    if (pattern->max_whole > MAX(pattern->layout.min_whole, 1))
        return (int)skep_floor_divide(exponent_of(number), pattern->max_whole) * pattern->max_whole;
    return exponent_of(number) + 1 - pattern->layout.min_whole;
}

static void append_by_pattern(GString *out, const Pattern *pattern, SkepValue x, const SkepType *type) {
    int shift = pattern->shift, scale = pattern->layout.max_fraction;
    if (type->phys == SKEP_PHYS_F64) {
        x.real *= (double)skep_pow10(shift);
        shift = 0;
        if (isinf(x.real)) {
            g_string_append(out, "∞");
            return;
        }
    }
    if (pattern->exponent_digits > 0)
        scale += pattern->max_whole - 1 - exponent_of(magnitude_of(&x, type)) - shift;
    SkepDecimal number = round_to_even(&x, type, scale + shift);
    number.scale -= shift;
    int exponent = pattern->exponent_digits > 0 ? exponent_to_show(pattern, number) : 0;
    append_digits(out, (SkepDecimal){number.unscaled, number.scale + exponent}, pattern->layout);
    if (pattern->exponent_digits > 0)
        append_exponent(out, "E", "", exponent, pattern->exponent_digits);
}

static bool resolve_format_number(SkepSignature *signature, GError **error) {
    if (skep_type_is_text(signature->args[0]))
        return skep_wrong_argument(signature, 0, "a number", error);
    if (!skep_type_is_text(signature->args[1]))
        return skep_want_number(signature, 0, error) && skep_resolve_usage(signature, error);
    signature->result = skep_type(SKEP_TYPE_STRING);
    return skep_want_number(signature, 0, error);
}

SKEP_ROW_FUNCTION(format_number) {
    static const SkepCompiler compiler = {compile_pattern, free_pattern};
    const SkepValue *x = &row->args[0];
    const SkepType *type = row->call->arg_types[0];
    if (type->phys == SKEP_PHYS_F64 && isnan(x->real))
        return skep_return_copy(row, "NaN", 3);
    if (skep_type_is_text(row->call->arg_types[1])) {
        const Pattern *pattern = skep_compiled(row->call, &row->args[1], &compiler, &row->error);
        if (!pattern)
            return false;
        GString *const *affixes = pattern->affixes[is_negative(x, type)];
        append_by_pattern(g_string_append(row->text, affixes[0]->str), pattern, *x, type);
        g_string_append(row->text, affixes[1]->str);
        return skep_return_text(row);
    }
    if (row->args[1].integer < 0)
        return skep_fail(&row->error, SKEP_ERROR_DATA, "Argument 2 of format_number must not be negative");
    int n_fraction = (int)MIN(row->args[1].integer, MAX_FRACTION_DIGITS);
    Pattern plain = {.layout = {1, n_fraction, n_fraction, THOUSANDS, false}};
    append_by_pattern(g_string_append_len(row->text, "-", is_negative(x, type)), &plain, *x, type);
    return skep_return_text(row);
}

/* printf() */

/* %[index$][flags][width][.precision]conversion */
typedef struct {
    char flags[8];
    int index, width, precision;
    char conversion, time_part; /* the second letter of a %t */
} Specifier;

static bool has_flag(const Specifier *specifier, char flag) {
    return memchr(specifier->flags, flag, sizeof specifier->flags) != NULL;
}

static int read_count(const char **at, const char *end) {
    int count = 0;
    for (; *at < end && g_ascii_isdigit(**at); (*at)++)
        count = MIN(count * 10 + (**at - '0'), MAX_PRINTF_FIELD);
    return count;
}

static Specifier read_specifier(const char **at, const char *end) {
    const char *start = *at;
    Specifier specifier = {.index = read_count(at, end), .precision = -1};
    if (*at < end && **at == '$') {
        (*at)++;
    } else {
        specifier.index = 0;
        *at = start;
    }
    for (size_t n = 0; n < sizeof specifier.flags && *at < end && **at && strchr("-#+ 0,(<", **at); n++)
        specifier.flags[n] = *(*at)++;
    specifier.width = read_count(at, end);
    if (*at < end && **at == '.') {
        (*at)++;
        specifier.precision = read_count(at, end);
    }
    if (*at < end)
        specifier.conversion = *(*at)++;
    if (*at < end && g_ascii_tolower(specifier.conversion) == 't')
        specifier.time_part = *(*at)++;
    return specifier;
}

static void append_real(GString *out, const Specifier *specifier, SkepDecimal number) {
    char conversion = g_ascii_tolower(specifier->conversion);
    int precision = specifier->precision < 0 ? DEFAULT_PRECISION : specifier->precision;
    if (conversion == 'g')
        precision = MAX(precision, 1) - 1;
    number = skep_round_decimal(number, precision - (conversion == 'f' ? 0 : exponent_of(number)),
                                SKEP_ROUND_HALF_UP);
    int exponent = exponent_of(number);
    if (conversion == 'g' && exponent >= -4 && exponent <= precision) {
        conversion = 'f';
        precision -= exponent;
    }
    if (conversion != 'f')
        number.scale += exponent;
    append_digits(
        out, number,
        (Layout){1, precision, precision, has_flag(specifier, ',') * THOUSANDS, has_flag(specifier, '#')});
    if (conversion != 'f')
        append_exponent(out, "e", "+", exponent, 2);
}

/* Java's spelling: "0x1.0p0", where C has "0x1p+0". */
static void append_hex_real(GString *out, double magnitude, int precision) {
    precision = precision == 0 ? 1 : precision;
    /* Twice, since C spells a carry "0x2.0p+0". */
    g_autofree char *rounded = g_strdup_printf("%.*a", precision, magnitude);
    g_autofree char *text = g_strdup_printf("%.*a", precision, MIN(g_ascii_strtod(rounded, NULL), DBL_MAX));
    const char *mark = strchr(text, 'p');
    g_string_append_printf(out, "%.*s%sp%s", (int)(mark - text), text, strchr(text, '.') ? "" : ".0",
                           mark + 1 + (mark[1] == '+'));
}

/* False if the conversion does not take the type. */
static bool append_number(GString *out, const Specifier *specifier, const SkepValue *x,
                          const SkepType *type) {
    char conversion = g_ascii_tolower(specifier->conversion);
    bool is_real = type->phys == SKEP_PHYS_F64, is_finite = !is_real || isfinite(x->real);
    if (!skep_type_is_numeric(type) || (strchr("dox", conversion) != NULL) != skep_type_is_integral(type))
        return false;
    bool is_unsigned = conversion == 'o' || conversion == 'x',
         has_minus = !is_unsigned && is_negative(x, type);
    if (is_real && isnan(x->real))
        return g_string_append(out, "NaN");
    if (is_unsigned)
        g_string_append(out, !has_flag(specifier, '#') ? "" : conversion == 'o' ? "0" : "0x");
    else if (has_minus)
        g_string_append(out, has_flag(specifier, '(') ? "(" : "-");
    else
        g_string_append(out, has_flag(specifier, '+') ? "+" : has_flag(specifier, ' ') ? " " : "");
    size_t sign_bytes = out->len;
    if (is_unsigned)
        g_string_append_printf(
            out, conversion == 'o' ? "%" PRIo64 : "%" PRIx64,
            (uint64_t)(x->integer & (((SkepUInt128)1 << 8 * skep_phys_size(type->phys)) - 1)));
    else if (!is_finite)
        g_string_append(out, "Infinity");
    else if (conversion == 'a')
        append_hex_real(out, is_real ? fabs(x->real) : skep_decimal_to_double(magnitude_of(x, type)),
                        specifier->precision);
    else if (conversion == 'd')
        append_digits(out, magnitude_of(x, type),
                      (Layout){.group_size = has_flag(specifier, ',') * THOUSANDS});
    else
        append_real(out, specifier, magnitude_of(x, type));
    g_string_append_len(out, ")", has_minus && has_flag(specifier, '('));
    if (is_finite && has_flag(specifier, '0') && out->len < (size_t)specifier->width) {
        g_autofree char *zeros = g_strnfill(specifier->width - out->len, '0');
        g_string_insert(out, (gssize)sign_bytes, zeros);
    }
    return true;
}

static void append_as_string(GString *out, const SkepRow *row, SkepValue x, const SkepType *type) {
    char text[SKEP_VALUE_TEXT_BYTES];
    if (type->kind == SKEP_TYPE_BINARY) {
        for (uint32_t i = 0; i < x.length; i++)
            g_string_append_printf(out, i > 0 ? " %02x" : "%02x", (uint8_t)x.bytes[i]);
    } else if (type->phys == SKEP_PHYS_STRING) {
        g_string_append_len(out, x.bytes, x.length);
        for (size_t n = skep_utf8_length(x.bytes, x.length);
             type->kind == SKEP_TYPE_CHAR && n < (size_t)type->length; n++)
            g_string_append_c(out, ' ');
    } else if (type->kind == SKEP_TYPE_DECIMAL) {
        append_digits(g_string_append_len(out, "-", x.integer < 0), magnitude_of(&x, type),
                      (Layout){.min_whole = 1});
    } else {
        g_string_append_len(out, text, (gssize)skep_format_scalar(text, &x, type, row->call->environment));
    }
}

/* Hive passes text as a String, a decimal as a Double, and a timestamp as a LocalDateTime. */
static uint32_t java_hash_code(const SkepValue *x, const SkepType *type) {
    uint32_t hash = 0;
    if (type->kind == SKEP_TYPE_BOOLEAN)
        return x->integer ? 1231 : 1237;
    if (type->kind == SKEP_TYPE_DECIMAL)
        return skep_hash_code(
            &(SkepValue){.real = skep_decimal_to_double((SkepDecimal){x->integer, type->scale})},
            skep_type(SKEP_TYPE_DOUBLE));
    if (type->kind == SKEP_TYPE_TIMESTAMP) {
        SkepMoment moment = skep_moment(x->integer);
        SkepCivil date = skep_civil_from_days(moment.days);
        uint64_t nanos = moment.second * SKEP_NANOS_PER_SECOND + moment.nanos;
        uint32_t year = date.year;
        return (year & 0xFFFFF800) ^ ((year << 11) + (date.month << 6) + date.day) ^
               (uint32_t)(nanos ^ nanos >> 32);
    }
    if (!skep_type_is_text(type))
        return skep_hash_code(x, type);
    for (const char *at = x->bytes, *end = at + x->length; at < end;) {
        gunichar character = skep_next_character(&at, end);
        hash = character <= 0xFFFF
                   ? hash * 31 + character
                   : (hash * 31 + 0xD7C0 + (character >> 10)) * 31 + 0xDC00 + (character & 0x3FF);
    }
    return hash;
}

/* False if there is no such part. */
static bool append_time(GString *out, char part, int64_t millis, GTimeZone *zone) {
    // clang-format off
    static const char *const patterns[] = {
        "H HH", "I hh", "k H", "l h", "M mm", "S ss", "L SSS", "N SSSSSSSSS", "p a", "z Z", "Z z", "B MMMM", "b MMM",
        "h MMM", "A EEEE", "a EEE", "C yyyy", "Y yyyy", "y yy", "j DDD", "m MM", "d dd", "e d", "R HH:mm", "T HH:mm:ss",
        "r hh:mm:ss a", "D MM/dd/yy", "F yyyy-MM-dd", "c EEE MMM dd HH:mm:ss z yyyy"};
    // clang-format on
    if (part == 's' || part == 'Q') {
        g_string_append_printf(out, "%" PRId64, part == 's' ? millis / 1000 : millis);
        return true;
    }
    size_t i = 0;
    while (i < G_N_ELEMENTS(patterns) && patterns[i][0] != part)
        i++;
    if (i == G_N_ELEMENTS(patterns) || millis / 1000 / SKEP_SECONDS_PER_DAY / 365 / 1000000 != 0)
        return false;
    SkepDatePattern *pattern = skep_date_pattern_new(patterns[i] + 2, strlen(patterns[i] + 2), NULL);
    g_string_set_size(out, skep_date_pattern_bytes(pattern));
    char *end = skep_date_pattern_format(pattern, skep_utc_to_local(zone, (SkepInt128)millis * 1000000), zone,
                                         out->str);
    g_string_truncate(out, end - out->str - (part == 'C' ? 2 : 0));
    skep_date_pattern_free(pattern);
    if (part == 'p')
        g_string_ascii_down(out);
    return true;
}

static bool append_argument(GString *out, SkepRow *row, const Specifier *specifier, uint32_t i) {
    const SkepValue *x = &row->args[i];
    const SkepType *type = row->call->arg_types[i];
    char conversion = g_ascii_tolower(specifier->conversion);
    bool is_number = !x->is_null && strchr("doxefga", conversion), is_taken = true;
    if (is_number)
        is_taken = append_number(out, specifier, x, type);
    else if (conversion == 'b')
        g_string_append(out,
                        x->is_null || (type->kind == SKEP_TYPE_BOOLEAN && !x->integer) ? "false" : "true");
    else if (x->is_null)
        g_string_append(out, "null");
    else if (conversion == 's')
        append_as_string(out, row, *x, type);
    else if (conversion == 'h')
        g_string_append_printf(out, "%x", java_hash_code(x, type));
    else if (conversion == 't')
        is_taken =
            type->kind == SKEP_TYPE_BIGINT &&
            append_time(out, specifier->time_part, (int64_t)x->integer, row->call->environment->time_zone);
    else if ((is_taken = skep_type_is_integral(type) && g_unichar_validate((gunichar)x->integer)) != 0)
        g_string_append_unichar(out, (gunichar)x->integer);
    if (!is_number && specifier->precision >= 0)
        g_string_truncate(out, skep_utf8_prefix_bytes(out->str, out->len, specifier->precision));
    if (g_ascii_isupper(specifier->conversion) && g_utf8_validate_len(out->str, out->len, NULL)) {
        g_autofree char *upper = g_utf8_strup(out->str, (gssize)out->len);
        g_string_assign(out, upper);
    }
    return is_taken ||
           skep_fail(&row->error, SKEP_ERROR_DATA, "printf cannot show argument %u, of type %s, with %%%c",
                     i + 1, type->name, specifier->conversion);
}

static bool resolve_printf(SkepSignature *signature, GError **error) {
    if (!skep_cast_is_implicit(signature->args[0], skep_type(SKEP_TYPE_STRING)) ||
        skep_type_is_numeric(signature->args[0]))
        return skep_wrong_argument(signature, 0, "text", error);
    for (uint32_t i = 0; i < signature->n_args; i++)
        if (skep_type_is_nested(signature->args[i]))
            return skep_wrong_argument(signature, i, "of a primitive type", error);
    return skep_resolve_usage(signature, error);
}

SKEP_ROW_FUNCTION(printf) {
    if (row->args[0].is_null)
        return false;
    g_autoptr(GString) field = g_string_new(NULL);
    uint32_t n_used = 0, i = 0;
    for (const char *at = row->args[0].bytes, *end = at + row->args[0].length; at < end;) {
        if (*at++ != '%') {
            g_string_append_c(row->text, at[-1]);
            continue;
        }
        Specifier specifier = read_specifier(&at, end);
        char conversion = specifier.conversion;
        if (!conversion || !strchr("%nsSbBcCdoxXeEfgGaAhHtT", conversion))
            return skep_fail(&row->error, SKEP_ERROR_DATA, "printf's format has an unknown conversion");
        g_string_assign(field, conversion == '%' ? "%" : conversion == 'n' ? "\n" : "");
        if (field->len == 0) {
            i = has_flag(&specifier, '<') ? i : specifier.index > 0 ? (uint32_t)specifier.index : ++n_used;
            if (i == 0 || i >= row->call->n_args)
                return skep_fail(&row->error, SKEP_ERROR_DATA, "printf has no argument for a %%%c",
                                 conversion);
            if (!append_argument(field, row, &specifier, i))
                return false;
        }
        int n_spaces = MAX(specifier.width - (int)skep_utf8_length(field->str, field->len), 0);
        g_string_append_printf(row->text, "%*s", has_flag(&specifier, '-') ? 0 : n_spaces, "");
        g_string_append_len(row->text, field->str, (gssize)field->len);
        g_string_append_printf(row->text, "%*s", has_flag(&specifier, '-') ? n_spaces : 0, "");
        if (!skep_check_length(row, row->text->len))
            return false;
    }
    return skep_return_text(row);
}

// clang-format off
const SkepFunction skep_number_text_functions[] = {
    {.name = "format_number", .flags = SKEP_CHECKS_PARAMETERS, .resolve = resolve_format_number,
     .run = run_format_number, .usage = "format_number(number x, int digits) -> string",
     .summary = "x with commas between thousands and so many fraction digits, or by a pattern like '#,##0.0%'.",
     .example = "format_number(1234567.891, 2)", .result = "1,234,567.89"},
    {.name = "printf", .flags = SKEP_FN_MAY_FAIL | SKEP_FN_UNBOUNDED, .resolve = resolve_printf,
     .run = run_printf, .usage = "printf(string format[, any value, ...]) -> string",
     .summary = "Fills in a format, as Java's String.format() does.",
     .example = "printf('%03d: %.1f%%', 7, 99.25)", .result = "007: 99.3%"},
    {0}};
// clang-format on
