/* Each case where ORC differs from CAST is brought to a type from which they agree. */
#include "storage/formats/orc/convert.h"

#include "common/cast.h"
#include "common/value_text.h"

#include <math.h>

#define DATE_BYTES 10
#define TIMESTAMP_BYTES 19

static bool is_time(const SkepType *type) {
    return type->kind == SKEP_TYPE_TIMESTAMP || type->kind == SKEP_TYPE_TIMESTAMP_LOCAL;
}

static bool is_whole(const SkepType *type) {
    return skep_type_is_integral(type) || type->kind == SKEP_TYPE_BOOLEAN;
}

bool skep_orc_can_convert(const SkepType *from, const SkepType *to) {
    if (to->kind == SKEP_TYPE_VOID || to->kind > SKEP_TYPE_TIMESTAMP_LOCAL)
        return false;
    if (from->kind == to->kind || skep_type_is_text(from) || skep_type_is_text(to))
        return true;
    if (from->kind == SKEP_TYPE_BINARY || to->kind == SKEP_TYPE_BINARY)
        return false;
    return (from->kind != SKEP_TYPE_DATE && to->kind != SKEP_TYPE_DATE) || is_time(from) || is_time(to);
}

void skep_orc_fit_strings(SkepString *strings, size_t n_strings, const SkepType *from, const SkepType *to) {
    bool is_cut = skep_type_is_text(from) && (to->kind == SKEP_TYPE_CHAR || to->kind == SKEP_TYPE_VARCHAR);
    bool is_trimmed = (from->kind == SKEP_TYPE_CHAR && to->kind != SKEP_TYPE_BINARY) ||
                      (is_cut && to->kind == SKEP_TYPE_CHAR);
    for (size_t i = 0; (is_cut || is_trimmed) && i < n_strings; i++) {
        const char *text = skep_string_bytes(&strings[i]);
        size_t length = strings[i].length;
        while (is_trimmed && length > 0 && text[length - 1] == ' ')
            length--;
        if (is_cut && length > (size_t)to->length)
            length = skep_text_kept_bytes(text, length, to);
        if (length < strings[i].length)
            strings[i] = skep_string(text, (uint32_t)length);
    }
}

/* As Java's Long.parseLong(): no blanks and no fraction. */
static bool parse_long(const SkepValue *text, SkepInt128 *out) {
    for (size_t i = 0; i < text->length; i++) {
        if (!g_ascii_isdigit(text->bytes[i]) && (i > 0 || (*text->bytes != '-' && *text->bytes != '+')))
            return false;
    }
    int64_t value = 0;
    bool ok = skep_parse_integer(text->bytes, text->length, skep_type(SKEP_TYPE_BIGINT), &value);
    *out = value;
    return ok;
}

static bool whole_part(const SkepValue *value, const SkepType *from, const SkepType *to, SkepInt128 *out) {
    if (skep_type_is_text(from))
        return parse_long(value, out);
    if (from->phys == SKEP_PHYS_F64) {
        bool fits = value->real >= -0x1p63 && value->real < 0x1p63;
        *out = fits ? (int64_t)value->real : 0;
        return fits;
    }
    bool has_fraction = from->kind == SKEP_TYPE_DECIMAL && to->kind != SKEP_TYPE_BOOLEAN;
    *out = is_time(from)  ? skep_timestamp_seconds(value->integer)
           : has_fraction ? value->integer / skep_pow10(from->scale)
                          : value->integer;
    return true;
}

/* Where CAST wraps, ORC gives NULL. */
static const SkepVector *to_whole(const SkepVector *values, const SkepType *from, const SkepType *to,
                                  SkepArena *arena) {
    SkepVector *vector = skep_vector_new(arena, SKEP_PHYS_I64, values->n_rows);
    uint64_t *valid = skep_bits_copy(arena, values->valid, values->n_rows);
    for (uint32_t i = 0; i < values->n_rows; i++) {
        SkepValue value = skep_vector_value(values, i);
        SkepInt128 whole = 0;
        bool ok = !value.is_null && whole_part(&value, from, to, &whole);
        whole = to->kind == SKEP_TYPE_BOOLEAN ? whole != 0 : whole;
        ok = ok && skep_orc_holds(to, whole);
        ((int64_t *)vector->data)[i] = ok ? (int64_t)whole : 0;
        if (!ok)
            skep_bit_clear(valid, i);
    }
    vector->valid = valid;
    return skep_vector_narrow(arena, vector);
}

/* Seconds, as a decimal with three digits of fraction. */
static const SkepVector *round_to_millis(const SkepVector *seconds, SkepArena *arena) {
    SkepVector *millis = skep_vector_new(arena, SKEP_PHYS_F64, seconds->n_rows);
    for (size_t i = 0; i < seconds->n_rows; i++)
        ((double *)millis->data)[i] = floor(((const double *)seconds->data)[i] * 1000 + 0.5);
    return to_whole(millis, skep_type(SKEP_TYPE_DOUBLE), skep_type(SKEP_TYPE_BIGINT), arena);
}

/* A date is no timestamp, and a timestamp no date. */
static const SkepVector *keep_lengths(const SkepVector *texts, size_t min, size_t max, SkepArena *arena) {
    uint64_t *valid = skep_bits_new(arena, texts->n_rows, false);
    for (size_t i = 0; i < texts->n_rows; i++) {
        size_t length = ((const SkepString *)texts->data)[i].length;
        if (length >= min && length <= max)
            skep_bit_set(valid, i);
    }
    return skep_vector_mask(arena, texts, valid);
}

/* "41 42" */
static SkepString spell_bytes(const SkepString *binary, SkepArena *arena) {
    static const char digits[] = "0123456789abcdef";
    const uint8_t *bytes = (const uint8_t *)skep_string_bytes(binary);
    char *text = skep_arena_buffer(arena, (size_t)3 * binary->length), *at = text;
    for (size_t i = 0; i < binary->length; i++)
        at = mempcpy(at, (char[]){digits[bytes[i] >> 4], digits[bytes[i] & 15], ' '}, 3);
    return skep_string(text, (uint32_t)(at - text) - (at > text));
}

static const SkepVector *to_text(const SkepVector *values, const SkepType *from,
                                 const SkepEnvironment *environment, SkepArena *arena) {
    if (from->kind != SKEP_TYPE_BOOLEAN && from->kind != SKEP_TYPE_BINARY)
        return skep_format_plainly(arena, values, from, environment);
    static const SkepString truths[] = {{.inline_length = 5, .inline_bytes = "FALSE"},
                                        {.inline_length = 4, .inline_bytes = "TRUE"}};
    SkepVector *texts = skep_vector_new(arena, SKEP_PHYS_STRING, values->n_rows);
    for (size_t i = 0; i < values->n_rows; i++)
        ((SkepString *)texts->data)[i] = from->kind == SKEP_TYPE_BOOLEAN
                                             ? truths[skep_load(values->data, values->phys, i)]
                                             : spell_bytes((const SkepString *)values->data + i, arena);
    return texts;
}

static bool is_verbatim(const SkepVector *values, const SkepType *from, const SkepType *to) {
    if (is_whole(from) && is_whole(to))
        return skep_orc_holds(to, values->min) && skep_orc_holds(to, values->max);
    return from == to || (skep_type_is_text(from) && to->phys == SKEP_PHYS_STRING) ||
           (is_time(from) && is_time(to));
}

const SkepVector *skep_orc_convert(const SkepVector *values, const SkepType *from, const SkepType *to,
                                   const SkepEnvironment *environment, SkepArena *arena, GError **error) {
    if (is_verbatim(values, from, to))
        return values;
    values = skep_vector_flatten(arena, values);
    if (from->kind == SKEP_TYPE_FLOAT)
        from = skep_type(SKEP_TYPE_DOUBLE);
    if (from->kind == SKEP_TYPE_TIMESTAMP_LOCAL && !skep_type_is_text(to))
        from = skep_type(SKEP_TYPE_TIMESTAMP);
    if (is_whole(to))
        return to_whole(values, from, to, arena);

    if (skep_type_is_text(to)) {
        values = to_text(values, from, environment, arena);
        from = skep_type(SKEP_TYPE_STRING);
    } else if (is_whole(from)) {
        from = skep_type_decimal(19, 0);
    } else if (is_time(from) && to->kind == SKEP_TYPE_DECIMAL) {
        from = skep_type_decimal(SKEP_MAX_PRECISION, SKEP_NANO_DIGITS); /* CAST goes through DOUBLE */
    } else if (from->kind == SKEP_TYPE_DOUBLE && is_time(to)) {
        values = round_to_millis(values, arena);
        from = skep_type_decimal(19, 3);
    } else if (skep_type_is_text(from) && (is_time(to) || to->kind == SKEP_TYPE_DATE)) {
        values = is_time(to) ? keep_lengths(values, TIMESTAMP_BYTES, SIZE_MAX, arena)
                             : keep_lengths(values, DATE_BYTES, DATE_BYTES, arena);
    }
    if (to->kind == SKEP_TYPE_TIMESTAMP_LOCAL && !skep_type_is_text(from))
        to = skep_type(SKEP_TYPE_TIMESTAMP);
    return skep_cast(arena, values, from, to, environment, error);
}
