/* Values to text. */
#include "common/value_text.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK_DIGITS = 19, MAX_ZONE_BYTES = 64, TEXT_BLOCK_BYTES = 16384 };

/* The `put_` functions write at `at` and return where they stopped. */

static char *put_text(char *at, const char *text) {
    return mempcpy(at, text, strlen(text));
}

/* Exactly the last `n_digits` digits. */
static char *put_fixed(char *at, uint64_t number, int n_digits) {
    int i = n_digits;
    for (; i >= 2; i -= 2, number /= 100) {
        unsigned pair = number % 100;
        at[i - 2] = (char)('0' + pair / 10);
        at[i - 1] = (char)('0' + pair % 10);
    }
    if (i == 1)
        at[0] = (char)('0' + number % 10);
    return at + n_digits;
}

static char *put_field(char *at, char separator, uint64_t number, int n_digits) {
    *at = separator;
    return put_fixed(at + 1, number, n_digits);
}

/* The magnitude, with zeros before it up to `min_digits`. */
static char *put_digits(char *at, SkepInt128 number, int min_digits) {
    SkepUInt128 magnitude = skep_magnitude(number), chunk = skep_pow10(CHUNK_DIGITS);
    int n_digits = skep_decimal_digits(number);
    n_digits = MAX(n_digits, min_digits);
    if (magnitude < chunk)
        return put_fixed(at, (uint64_t)magnitude, n_digits);
    at = put_fixed(at, (uint64_t)(magnitude / chunk), n_digits - CHUNK_DIGITS);
    return put_fixed(at, (uint64_t)(magnitude % chunk), CHUNK_DIGITS);
}

static char *put_sign(char *at, bool is_negative) {
    *at = '-';
    return at + is_negative;
}

size_t skep_format_integer(char *out, int64_t value) {
    return put_digits(put_sign(out, value < 0), value, 1) - out;
}

size_t skep_format_decimal(char *out, SkepInt128 unscaled, int scale) {
    char *end = put_digits(put_sign(out, unscaled < 0), unscaled, scale + 1);
    if (scale == 0)
        return end - out;
    memmove(end - scale + 1, end - scale, scale);
    end[-scale] = '.';
    return end + 1 - out;
}

static size_t format_real(char *out, double value, bool is_single) {
    if (isnan(value))
        return put_text(out, "NaN") - out;
    char *at = put_sign(out, signbit(value));
    value = fabs(value);
    if (isinf(value))
        return put_text(at, "Infinity") - out;
    SkepDecimal number = skep_decimal_from_double(value, is_single);
    int exponent = value == 0 ? 0 : skep_decimal_digits(number.unscaled) - 1 - number.scale;
    bool is_plain = exponent >= -3 && exponent < 7;
    int scale = is_plain ? number.scale : number.scale + exponent;
    at += skep_format_decimal(at, number.unscaled * skep_pow10(MAX(1 - scale, 0)), MAX(scale, 1));
    if (!is_plain) {
        *at++ = 'E';
        at += skep_format_integer(at, exponent);
    }
    return at - out;
}

size_t skep_format_double(char *out, double value) {
    return format_real(out, value, false);
}

size_t skep_format_float(char *out, double value) {
    return format_real(out, value, true);
}

size_t skep_format_date(char *out, int32_t days) {
    SkepCivil date = skep_civil_from_days(days);
    char *at = out;
    if (date.year >= 0 && date.year <= 9999)
        at = put_fixed(at, date.year, 4);
    else
        at = put_digits(put_text(at, date.year < 0 ? "-" : "+"), date.year, 4);
    return put_field(put_field(at, '-', date.month, 2), '-', date.day, 2) - out;
}

static char *put_clock(char *at, int32_t second) {
    at = put_field(at, ' ', second / 3600, 2);
    return put_field(put_field(at, ':', second / 60 % 60, 2), ':', second % 60, 2);
}

size_t skep_format_timestamp(char *out, SkepInt128 nanos) {
    SkepMoment moment = skep_moment(nanos);
    char *at = put_clock(out + skep_format_date(out, moment.days), moment.second);
    if (moment.nanos != 0)
        for (at = put_field(at, '.', moment.nanos, SKEP_NANO_DIGITS); at[-1] == '0';)
            at--;
    return at - out;
}

size_t skep_format_timestamp_local(char *out, SkepInt128 nanos, GTimeZone *zone) {
    char *at = out + skep_format_timestamp(out, skep_utc_to_local(zone, nanos));
    at = put_text(at, nanos % SKEP_NANOS_PER_SECOND == 0 ? ".0 " : " ");
    const char *name = zone ? g_time_zone_get_identifier(zone) : "UTC";
    if (*name == '+' || *name == '-') /* GLib names a fixed offset "-07:00:00" */
        return (char *)mempcpy(put_text(at, "GMT"), name, strnlen(name, strlen("-07:00"))) - out;
    return (char *)mempcpy(at, name, strnlen(name, MAX_ZONE_BYTES)) - out;
}

size_t skep_format_interval_year_month(char *out, int32_t months) {
    char *at = put_digits(put_sign(out, months < 0), months / 12, 1);
    return put_digits(put_text(at, "-"), months % 12, 1) - out;
}

size_t skep_format_interval_day_time(char *out, SkepInt128 nanos) {
    SkepUInt128 magnitude = skep_magnitude(nanos);
    SkepMoment rest = skep_moment((SkepInt128)(magnitude % SKEP_NANOS_PER_DAY));
    char *at = put_digits(put_sign(out, nanos < 0), (SkepInt128)(magnitude / SKEP_NANOS_PER_DAY), 1);
    return put_field(put_clock(at, rest.second), '.', rest.nanos, SKEP_NANO_DIGITS) - out;
}

size_t skep_format_scalar(char *out, const SkepValue *value, const SkepType *type,
                          const SkepEnvironment *environment) {
    switch (type->kind) {
    case SKEP_TYPE_BOOLEAN:
        return put_text(out, value->integer ? "true" : "false") - out;
    case SKEP_TYPE_DECIMAL:
        return skep_format_decimal(out, value->integer, type->scale);
    case SKEP_TYPE_FLOAT:
        return skep_format_float(out, value->real);
    case SKEP_TYPE_DOUBLE:
        return skep_format_double(out, value->real);
    case SKEP_TYPE_DATE:
        return skep_format_date(out, (int32_t)value->integer);
    case SKEP_TYPE_TIMESTAMP:
        return skep_format_timestamp(out, value->integer);
    case SKEP_TYPE_TIMESTAMP_LOCAL:
        return skep_format_timestamp_local(out, value->integer, environment ? environment->time_zone : NULL);
    case SKEP_TYPE_INTERVAL_YEAR_MONTH:
        return skep_format_interval_year_month(out, (int32_t)value->integer);
    case SKEP_TYPE_INTERVAL_DAY_TIME:
        return skep_format_interval_day_time(out, value->integer);
    default:
        return skep_format_integer(out, (int64_t)value->integer);
    }
}

static void append_primitive(GString *text, const SkepValue *value, const SkepType *type,
                             const SkepEnvironment *environment) {
    if (type->phys != SKEP_PHYS_STRING) {
        char buffer[SKEP_VALUE_TEXT_BYTES];
        g_string_append_len(text, buffer, (gssize)skep_format_scalar(buffer, value, type, environment));
        return;
    }
    g_string_append_len(text, value->bytes, value->length);
    if (type->kind == SKEP_TYPE_CHAR)
        for (size_t n = skep_utf8_length(value->bytes, value->length); n < (size_t)type->length; n++)
            g_string_append_c(text, ' ');
}

char *skep_format_value(SkepArena *arena, const SkepValue *value, const SkepType *type,
                        const SkepEnvironment *environment) {
    if (value->is_null)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    append_primitive(text, value, type, environment);
    return skep_arena_copy(arena, text->str, text->len + 1);
}

static void append_json_string(GString *json, const GString *text) {
    static const char specials[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    g_string_append_c(json, '"');
    for (size_t i = 0; i < text->len; i++) {
        char byte = text->str[i];
        const char *special = memchr(specials, byte, sizeof specials - 1);
        if (special)
            g_string_append_printf(json, "\\%c", letters[special - specials]);
        else if ((uint8_t)byte < ' ')
            g_string_append_printf(json, "\\u%04x", byte);
        else
            g_string_append_c(json, byte);
    }
    g_string_append_c(json, '"');
}

/* Not quite JSON: map keys, BINARY, intervals and NaN go unquoted. */
static void append_json_primitive(GString *json, SkepValue value, const SkepType *type,
                                  const SkepEnvironment *environment) {
    if (skep_type_is_text(type) ||
        (type->kind >= SKEP_TYPE_DATE && type->kind <= SKEP_TYPE_TIMESTAMP_LOCAL)) {
        g_autoptr(GString) text = g_string_new(NULL);
        append_primitive(text, &value, type, environment);
        append_json_string(json, text);
        return;
    }
    append_primitive(json, &value, type, environment);
    if (type->kind == SKEP_TYPE_DECIMAL && type->scale > 0) {
        while (json->str[json->len - 1] == '0')
            g_string_truncate(json, json->len - 1);
        g_string_truncate(json, json->len - (json->str[json->len - 1] == '.'));
    }
}

static void append_json(GString *json, const SkepVector *vector, uint32_t row, const SkepType *type,
                        const SkepEnvironment *environment) {
    if (type->kind == SKEP_TYPE_VOID || skep_vector_is_null(vector, row)) {
        g_string_append(json, "null");
        return;
    }
    if (!skep_type_is_nested(type)) {
        append_json_primitive(json, skep_vector_value(vector, row), type, environment);
        return;
    }
    g_string_append_c(json, type->kind == SKEP_TYPE_ARRAY ? '[' : '{');
    if (type->phys == SKEP_PHYS_LIST) {
        SkepSpan span = ((const SkepSpan *)vector->data)[row];
        for (uint32_t i = 0; i < span.length; i++)
            for (uint32_t child = 0; child < type->n_children; child++) {
                g_string_append(json, child > 0 ? ":" : i > 0 ? "," : "");
                append_json(json, vector->children[child], span.start + i, type->children[child],
                            environment);
            }
    } else if (type->kind == SKEP_TYPE_STRUCT) {
        for (uint32_t child = 0; child < type->n_children; child++) {
            g_string_append_printf(json, "%s\"%s\":", child > 0 ? "," : "", type->child_names[child]);
            append_json(json, vector->children[child], row, type->children[child], environment);
        }
    } else {
        uint32_t tag = (uint32_t)skep_vector_value(vector->children[type->n_children], row).integer;
        g_string_append_printf(json, "%u:", tag);
        append_json(json, vector->children[tag], row, type->children[tag], environment);
    }
    g_string_append_c(json, type->kind == SKEP_TYPE_ARRAY ? ']' : '}');
}

static void format_scalars(SkepArena *arena, SkepString *out, const SkepVector *vector, const SkepType *type,
                           const SkepEnvironment *environment) {
    size_t block_bytes = MIN((size_t)vector->n_rows * SKEP_VALUE_TEXT_BYTES, TEXT_BLOCK_BYTES), room = 0;
    char *at = NULL;
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        if (room < SKEP_VALUE_TEXT_BYTES)
            at = skep_arena_buffer(arena, room = block_bytes);
        SkepValue value = skep_vector_value(vector, row);
        size_t length = value.is_null ? 0 : skep_format_scalar(at, &value, type, environment);
        out[row] = skep_string(at, (uint32_t)length);
        if (length > SKEP_STRING_INLINE_BYTES) {
            at += length;
            room -= length;
        }
    }
}

const SkepVector *skep_format_vector(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                     const SkepEnvironment *environment) {
    if (type->phys == SKEP_PHYS_STRING && type->kind != SKEP_TYPE_CHAR)
        return skep_vector_flatten(arena, vector);
    if (vector->shape == SKEP_SHAPE_DICTIONARY && vector->dictionary->n_rows < vector->n_rows) {
        SkepVector *coded = skep_vector_alias(arena, vector);
        coded->dictionary = skep_format_vector(arena, vector->dictionary, type, environment);
        return skep_vector_flatten(arena, coded);
    }
    SkepVector *result = skep_vector_new(arena, SKEP_PHYS_STRING, vector->n_rows);
    SkepString *out = result->data;
    result->valid = skep_vector_validity(arena, vector);
    if (type->phys < SKEP_PHYS_STRING) {
        format_scalars(arena, out, vector, type, environment);
        return result;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t row = 0; row < vector->n_rows; row++) {
        g_string_truncate(text, 0);
        if (skep_vector_is_null(vector, row)) {
            out[row] = (SkepString){.words = {0, 0}};
            continue;
        }
        if (skep_type_is_nested(type)) {
            append_json(text, vector, row, type, environment);
        } else {
            SkepValue value = skep_vector_value(vector, row);
            append_primitive(text, &value, type, environment);
        }
        out[row] = skep_string(memcpy(skep_arena_buffer(arena, text->len), text->str, text->len), text->len);
    }
    return result;
}

const SkepVector *skep_format_plainly(SkepArena *arena, const SkepVector *vector, const SkepType *type,
                                      const SkepEnvironment *environment) {
    const SkepVector *text = skep_format_vector(arena, vector, type, environment);
    if (type->kind != SKEP_TYPE_DECIMAL || type->scale == 0)
        return text;
    SkepVector *trimmed = skep_vector_new(arena, SKEP_PHYS_STRING, text->n_rows);
    trimmed->valid = text->valid;
    for (uint32_t i = 0; i < text->n_rows; i++) {
        const SkepString *string = (const SkepString *)text->data + i;
        const char *bytes = skep_string_bytes(string);
        uint32_t length = string->length;
        while (length > 0 && bytes[length - 1] == '0')
            length--;
        ((SkepString *)trimmed->data)[i] =
            skep_string(bytes, length - (length > 0 && bytes[length - 1] == '.'));
    }
    return trimmed;
}
